"""What an intervention does to Table 1, beside the same one on random neurons."""

from dataclasses import dataclass

import numpy as np

from workbench.analysis.lesions import on_random_neurons
from workbench.capture.lab.subject import EPISODES, NONE, Played, subject_of
from workbench.capture.terms import CAUGHT, CONDITIONS
from workbench.errors import WorkbenchError
from workbench.intervention import Intervention
from workbench.jobs import Job, job
from workbench.plot import Cell, Column, Table
from workbench.store import RunFolder

MEASURES = {
    "reward": ("Reward", 1, ".3f"),
    "capture_rate": ("Caught, %", 100, ".2f"),
    "distance": ("Distance", 1, ".2f"),
    "last_step": ("Last step", 1, ".2f"),
}


@dataclass(frozen=True, eq=False)
class Effects:
    """Each array is [condition, measure]."""

    intervention: Intervention
    baseline: np.ndarray
    altered: np.ndarray
    random: np.ndarray  # with a first axis for each choice of other neurons


def effects_job(run: RunFolder, checkpoint: int | None, intervention: Intervention) -> Job[Effects]:
    return job(
        "Playing the altered episodes",
        _effects,
        run,
        checkpoint,
        intervention if intervention else NONE,
    )


def effects_table(effects: Effects) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for column, (title, unit, style) in enumerate(MEASURES.values()):
        for row, condition in enumerate(CONDITIONS):
            before, after = (
                unit * each[row, column] for each in (effects.baseline, effects.altered)
            )
            others = unit * effects.random[:, row, column] - before
            typical = (
                np.median(others[np.isfinite(others)]) if np.isfinite(others).any() else np.nan
            )
            cells = ((before, style), (after - before, f"+z{style}"), (typical, f"+z{style}"))
            texts = ["–" if np.isnan(value) else format(value, spec) for value, spec in cells]
            rows.append((title * (row == 0), condition, *texts))
    columns = (
        Column(
            "Measure",
            numeric=False,
            help="Last step is that of the catch, or of the escape if the agent is too late.",
        ),
        Column("Cond.", numeric=False),
        Column("Before"),
        Column("Change"),
        Column("Others"),
    )
    return Table(
        columns,
        rows,
        note=(
            f"{EPISODES:,} held-out episodes per condition. Others: "
            f"the median change for random neurons. {_claim(effects)}"
        ),
    )


def _claim(effects: Effects) -> str:
    if not effects.intervention:
        return "No intervention is set."
    at = CONDITIONS.index("max"), list(MEASURES).index("capture_rate")
    caught = 100 * effects.altered[at]
    claim = f"With {effects.intervention.described()}, {caught:.2f}% are caught in max"
    if not len(effects.random):
        return f"{claim}; there are too few other neurons to compare with."
    as_bad = int((effects.random[:, at[0], at[1]] <= effects.altered[at]).sum())
    return f"{claim}; {as_bad} of {len(effects.random)} random choices did as much harm."


def _effects(run: RunFolder, checkpoint: int, intervention: Intervention) -> Effects:
    subject = subject_of(run, checkpoint)
    if intervention and intervention.first_step >= subject.task.max_steps:
        raise WorkbenchError(
            f"No episode reaches step {intervention.first_step}; "
            f"max_steps is {subject.task.max_steps}"
        )
    launches = [subject.held_out(condition) for condition in CONDITIONS]
    others = on_random_neurons(intervention, range(subject.neurons)) if intervention else []
    tables = np.array(
        [
            [_measures(subject.play(each, change)) for each in launches]
            for change in (NONE, intervention, *others)
        ]
    )
    return Effects(intervention, tables[0], tables[1], tables[2:])


def _measures(played: Played) -> list[float]:
    endings = played.endings
    caught = endings["outcome"] == CAUGHT
    columns = (endings["reward"], caught, endings["distance"][caught], endings["length"] - 1)
    return [float(each.mean()) if len(each) else np.nan for each in columns]
