"""What an intervention does to Table 1, beside the same one on random neurons."""

from dataclasses import dataclass

import numpy as np

from workbench.lab.ablations import on_random_neurons
from workbench.lab.paired import mean_difference
from workbench.capture.runner import EPISODES, NONE, Played, subject_of
from workbench.capture.constants import CAUGHT, CONDITIONS
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.compute.jobs import Job, job
from workbench.plots.plot import Cell, Column, Table
from workbench.store import RunFolder

MEASURES = {
    "reward": ("Reward", 1, ".3f"),
    "capture_rate": ("Caught, %", 100, ".2f"),
    "distance": ("Distance", 1, ".2f"),
    "last_step": ("Last step", 1, ".2f"),
}

_COLUMNS = (
    Column(
        "Measure",
        numeric=False,
        help="Last step is that of the catch, or of the escape if the agent is too late.",
    ),
    Column("Cond.", numeric=False),
    Column("Before"),
    Column(
        "Change",
        help="The mean over episodes, each paired with the same start unaltered. "
        "For distance, over the starts that were caught both times.",
    ),
    Column("±", help="Half the width of the change's 95% interval."),
    Column("Others"),
)


@dataclass(frozen=True, eq=False)
class Effects:
    """Each array is [condition, measure], and the random ones have a first axis of choices."""

    intervention: Intervention
    baseline: np.ndarray
    altered: np.ndarray
    random: np.ndarray  # altered in the same way, on other neurons
    change: np.ndarray  # from the baseline, paired by start
    low: np.ndarray  # the ends of the change's 95% interval
    high: np.ndarray
    random_change: np.ndarray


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
            others = effects.random_change[:, row, column]
            typical = np.nanmedian(others) if np.isfinite(others).any() else np.nan
            cells = (
                (effects.baseline[row, column], style),
                (effects.change[row, column], f"+z{style}"),
                (effects.high[row, column] - effects.change[row, column], style),
                (typical, f"+z{style}"),
            )
            texts = [
                "–" if np.isnan(value) else format(unit * value, spec) for value, spec in cells
            ]
            rows.append((title if row == 0 else "", condition, *texts))
    note = (
        f"{EPISODES:,} held-out episodes per condition, paired by start. ±: the 95% interval. "
        f"Others: the median change for random neurons. {_claim(effects)}"
    )
    return Table(_COLUMNS, rows, note=note)


def _claim(effects: Effects) -> str:
    if not effects.intervention:
        return "No intervention is set."
    row, column = CONDITIONS.index("max"), list(MEASURES).index("reward")
    change = effects.change[row, column]
    claim = f"With {effects.intervention.described()}, the reward in max changes by {change:+z.3f}"
    if not len(effects.random):
        return f"{claim}; there are too few other neurons to compare with."
    as_bad = int((effects.random_change[:, row, column] <= change).sum())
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
    values = np.array(  # [intervention, condition, measure, episode]
        [
            [_measures(subject.play(scenarios, lesion)) for scenarios in launches]
            for lesion in (NONE, intervention, *others)
        ]
    )
    means, _, _ = _estimates(values)
    change, low, high = _estimates(values[1:] - values[0])
    return Effects(
        intervention,
        baseline=means[0],
        altered=means[1],
        random=means[2:],
        change=change[0],
        low=low[0],
        high=high[0],
        random_change=change[1:],
    )


def _measures(played: Played) -> np.ndarray:
    """[measure, episode]. The distance is NaN where the object was not caught."""
    endings = played.endings
    caught = endings["outcome"] == CAUGHT
    distance = np.where(caught, endings["distance"], np.nan)
    return np.array([endings["reward"], caught, distance, endings["length"] - 1])


def _estimates(values: np.ndarray) -> np.ndarray:
    """From [..., episode] to [mean or low or high, ...], without the NaNs."""
    estimates = np.apply_along_axis(lambda row: mean_difference(row[~np.isnan(row)]), -1, values)
    return np.moveaxis(estimates, -1, 0)
