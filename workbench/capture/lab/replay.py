"""The selected episode: the saved one, or its edited scenario under the intervention."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.capture.changed_task import changed_task
from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.constants import ACTIONS, CONDITIONS
from workbench.capture.episodes import read_episodes
from workbench.capture.flight import bounces
from workbench.capture.runner import check_speed, ready_runner, unseen
from workbench.capture.scenarios import FIELDS, NEVER, SCENARIO, examples
from workbench.capture.scored import EXAMPLES, number_of, scenario_numbered
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, joined
from workbench.plots.selection import Knob, Selection
from workbench.runs.browser import Browser
from workbench.runs.lab_types import Landmark

STEEPEST = 85.0  # launch angle, in degrees
SPEED = Knob("speed", 0.001, 100, of_scenario=True)
ANGLE = Knob("angle", -STEEPEST, STEEPEST, of_scenario=True)
AGENT_Y, INVISIBLE_FROM, INVISIBLE_TO = (
    Knob(name, 0, 100, of_scenario=True) for name in FIELDS[2:]
)
SCENARIO_KNOBS = (SPEED, ANGLE, AGENT_Y, INVISIBLE_FROM, INVISIBLE_TO)


def task_of(run: CaptureRun, selection: Selection) -> CaptureTaskConfig:
    """Return the task on which the selected episode is played."""
    changes = selection.task_changes
    return changed_task(run, changes) if changes else run.config.task


def scenario_of(run: CaptureRun, selection: Selection) -> np.ndarray:
    """Return the selected scenario in an array of one. A region whose ends meet is no region."""
    task = task_of(run, selection)
    values = scenario_values(run, selection)
    check_speed(task, values["speed"])
    if values["agent_y"] > task.field_height:
        raise WorkbenchError(
            f"agent_y must be at most {task.field_height:g}, not {values['agent_y']:g}"
        )
    left, right = sorted([values["invisible_from"], values["invisible_to"]])
    if left == right:
        left = right = NEVER
    values.update(invisible_from=left, invisible_to=right)
    return np.array([tuple(values[name] for name in FIELDS)], SCENARIO)


def with_scenario(selection: Selection, task: CaptureTaskConfig, scenario: np.void) -> Selection:
    """Return the selection with its knobs set to this scenario."""
    for knob in SCENARIO_KNOBS:
        selection = selection.with_knob(
            knob, np.nan_to_num(scenario[knob.name], nan=task.field_width)
        )
    return selection


def scenario_values(run: CaptureRun, selection: Selection) -> dict[str, float]:
    """Return the scenario's values as the editor shows them. The region's ends are unsorted."""
    if _is_saved(run, selection):
        saved = _saved_episode(run, selection).episodes
        scenario = {name: saved[name][0] for name in FIELDS}
    elif 0 <= selection.episode < EXAMPLES:
        scenario = examples(task_of(run, selection))[selection.episode]
    else:
        scenario = scenario_numbered(task_of(run, selection), selection.episode)[0]
    width = task_of(run, selection).field_width
    values = {name: float(np.nan_to_num(scenario[name], nan=width)) for name in FIELDS}
    return values | dict(selection.scenario)


def episode_of(run: CaptureRun, selection: Selection) -> Episodes:
    """Return the selected episode, played again only if it departs from what was saved."""
    if not selection.scenario and not selection.intervention and _is_saved(run, selection):
        return _saved_episode(run, selection)
    runner = ready_runner(run, selection.checkpoint, selection.task_changes)
    return runner.rollout(scenario_of(run, selection), selection.intervention, record=True)


def baseline_of(run: CaptureRun, selection: Selection) -> Episodes | None:
    """Return the selected episode without its intervention, or None if it has none."""
    if selection.intervention is None:
        return None
    return episode_of(run, replace(selection, intervention=None))


def vary_scenario(run: CaptureRun, selection: Selection, name: str, values: np.ndarray) -> Episodes:
    """Play the selected episode once with each of `values` for the scenario's field `name`."""
    scenarios = np.repeat(scenario_of(run, selection), len(values))
    scenarios[name] = values
    runner = ready_runner(run, selection.checkpoint, selection.task_changes)
    return runner.rollout(scenarios, selection.intervention, record=True)


def alteration(run: CaptureRun, selection: Selection) -> str:
    """Say how the selection departs from what was saved, or return "" if it does not."""
    edits: str = Verbatim(", ".join(f"{name} = {value:.3g}" for name, value in selection.scenario))
    if len(selection.scenario) > 2:
        edits = "edited scenario"
    change = joined(
        "; ",
        edits,
        run.wording.intervention_name(selection.intervention) if selection.intervention else "",
    )
    return Message("What if: {change}.", change=change) if change else ""


def landmarks(run: CaptureRun, selection: Selection) -> list[Landmark]:
    """Mark where the object vanishes, reappears and bounces, and how the episode ends."""
    episode = episode_of(run, selection)
    changes = np.diff(unseen(episode).astype(int), prepend=0)
    marks = [Landmark(step, "vanishes") for step in np.flatnonzero(changes > 0).tolist()]
    marks += [Landmark(step, "reappears") for step in np.flatnonzero(changes < 0).tolist()]
    marks += [Landmark(step, "bounces") for step in bounces(task_of(run, selection), episode)]
    return [*marks, Landmark(episode.total_steps - 1, episode.fact("outcome"), is_failure=True)]


def _is_saved(run: CaptureRun, selection: Selection) -> bool:
    saved = EXAMPLES + len(CONDITIONS) * run.config.training.saved_episodes
    return selection.episode < saved and not selection.task_changes


def _saved_episode(run: CaptureRun, selection: Selection) -> Episodes:
    return read_episodes(run, selection.checkpoint).episode(selection.episode)


class CaptureBrowser(Browser):
    """Finds a capture run's episodes, which are launches that the user can edit."""

    run: CaptureRun
    steps_per_second = 6
    picture = "field"
    episode_knobs = SCENARIO_KNOBS
    replays_episode = True

    def opening_seed(self, selection: Selection, seed: int) -> Selection:
        return selection.with_episode(number_of(seed))

    def discrete_actions(self) -> Sequence[str]:
        return ACTIONS

    def same_start(self, selection: Selection, other: CaptureRun, shown: Selection) -> Selection:
        """Select the other run's launch: by number, and by its values if the tasks differ."""
        selection = replace(selection, episode=shown.episode, scenario=shown.scenario)
        wanted = scenario_values(other, shown)
        if scenario_values(self.run, selection) == wanted:
            return selection
        return replace(selection, scenario=tuple(sorted(wanted.items())))
