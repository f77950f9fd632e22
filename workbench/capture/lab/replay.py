"""The selected episode: the saved one, or its edited scenario under the intervention."""

import numpy as np

from workbench.capture.config import TaskConfig, config_of
from workbench.capture.episodes import Episode, read_episode
from workbench.capture.runner import NONE, Played, check_speed, subject_of
from workbench.capture.scenarios import FIELDS, NEVER, SCENARIO
from workbench.capture.constants import OUTCOMES
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.plots.selection import Knob, Selection
from workbench.store import RunFolder

STEEPEST = 85.0
SPEED = Knob("speed", 0.001, 100, of_scenario=True)
ANGLE = Knob("angle", -STEEPEST, STEEPEST, of_scenario=True)
AGENT_Y, INVISIBLE_FROM, INVISIBLE_TO = (
    Knob(name, 0, 100, of_scenario=True) for name in FIELDS[2:]
)
SCENARIO_KNOBS = (SPEED, ANGLE, AGENT_Y, INVISIBLE_FROM, INVISIBLE_TO)


def scenario_of(run: RunFolder, selection: Selection) -> np.ndarray:
    """An array of one. Where the invisible region's ends meet, there is none."""
    config, values = config_of(run), editable(run, selection)
    check_speed(config.task, values["speed"])
    if values["agent_y"] > config.task.field_height:
        raise WorkbenchError(
            f"agent_y must be at most {config.task.field_height:g}, not {values['agent_y']:g}"
        )
    ends = sorted(values[name] for name in FIELDS[3:])
    values |= zip(FIELDS[3:], (NEVER, NEVER) if ends[0] == ends[1] else ends, strict=True)
    return np.array([tuple(values[name] for name in FIELDS)], SCENARIO)


def opening(selection: Selection, task: TaskConfig, scenario: np.void) -> Selection:
    """The selection that shows this scenario."""
    for knob in SCENARIO_KNOBS:
        selection = selection.turned(knob, np.nan_to_num(scenario[knob.name], nan=task.field_width))
    return selection


def editable(run: RunFolder, selection: Selection) -> dict[str, float]:
    """The scenario's values as the editor shows them, with the region's ends in either order."""
    config = config_of(run)
    saved = read_episode(run.episodes(selection.checkpoint), config, selection.episode)
    ends = np.nan_to_num([saved.invisible_from, saved.invisible_to], nan=config.task.field_width)
    values = map(float, (saved.speed, saved.angle, saved.agent_y[0], *ends))
    return dict(zip(FIELDS, values, strict=True)) | dict(selection.scenario)


def episode_of(
    run: RunFolder, selection: Selection, intervention: Intervention | None = None
) -> Episode:
    intervention = selection.intervention if intervention is None else intervention
    if not selection.scenario and not intervention:
        return read_episode(run.episodes(selection.checkpoint), config_of(run), selection.episode)
    subject = subject_of(run, selection.checkpoint)
    return episodes_in(subject.play(scenario_of(run, selection), intervention, record=True))[0]


def baseline_of(run: RunFolder, selection: Selection) -> Episode | None:
    """The same scenario without the intervention, if there is one."""
    return episode_of(run, selection, NONE) if selection.intervention else None


def varied(run: RunFolder, selection: Selection, name: str, values: np.ndarray) -> list[Episode]:
    scenarios = np.repeat(scenario_of(run, selection), len(values))
    scenarios[name] = values
    subject = subject_of(run, selection.checkpoint)
    return episodes_in(subject.play(scenarios, selection.intervention, record=True))


def episodes_in(played: Played) -> list[Episode]:
    return [
        Episode(
            condition="edited",
            outcome=OUTCOMES[ending["outcome"]],
            distance=float(ending["distance"]),
            speed=float(scenario["speed"]),
            angle=float(scenario["angle"]),
            invisible_from=float(scenario["invisible_from"]),
            invisible_to=float(scenario["invisible_to"]),
            **{
                name: rows[first : first + ending["length"]]
                for name, rows in played.steps._asdict().items()
            },
        )
        for scenario, ending, first in zip(
            played.scenarios, played.endings, played.first_rows, strict=True
        )
    ]


def count_steps(run: RunFolder, selection: Selection) -> int:
    return len(episode_of(run, selection))


def alteration(run: RunFolder, selection: Selection) -> str:
    edited = ", ".join(f"{name} = {value:.3g}" for name, value in selection.scenario)
    parts = ["edited scenario" if len(selection.scenario) > 2 else edited] * bool(
        selection.scenario
    )
    parts += [selection.intervention.described()] * bool(selection.intervention)
    return f"What if: {'; '.join(parts)}." if parts else ""
