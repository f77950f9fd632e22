"""`lab.generalise`: does the agent still work on a changed task?"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.generalisation import Generalisation, generalisation_job
from workbench.analysis.method import NUMBER_FORMAT, Measure, Reading, with_runner_note
from workbench.analysis.paired import mean_difference, mean_estimates
from workbench.analysis.progress import with_progress
from workbench.core.errors import WorkbenchError
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, is_above_rounding, shown_if
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisationResult(Result):
    """The mean return as one setting of the task is changed.

    Attributes:
        setting: The name of the setting that was changed.
        loss: The return lost, on average over the values that lie outside training.
        interval: The 95% interval of `loss`, paired by start.
        control: The mean return on the task as it was trained.
        trained: The lowest and the highest value that training had.
        values: [value]: those that were tried.
        returns: [value]: the mean return, or NaN where the task could not be played.
    """

    setting: str
    loss: float
    interval: Interval
    control: float
    trained: Interval = field(repr=False)
    values: np.ndarray = field(repr=False)
    returns: np.ndarray = field(repr=False)


def generalise(
    source: Source, setting: str = "", *, checkpoint: int | None = None, episodes: int | None = None
) -> GeneralisationResult | OverSeeds[GeneralisationResult]:
    """Score the agent at several values of one setting of its task, also beyond those of training.

    The verdict is shown if the return *falls* outside training. That may be because the changed
    task is harder for any agent, which the plot shows where an ideal agent is known.

    Args:
        source: A saved run or its name; or a list of them, or a sweep.
        setting: Such as "speed" for capture, or "gravity" for CartPole. The default is the first.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The return at each value. Over seeds, the main number is the loss outside training.

    Example:
        >>> result = lab.generalise("capture", "speed", episodes=50)
        >>> result.setting, result.verdict
        ('speed', 'shown')
    """
    job = partial(generalisation_job, name=str(setting))
    measure = Measure("loss", "Return lost outside training", "return as trained", job, _read_loss)
    return analyse_source(
        source, checkpoint, episodes, partial(_generalise, str(setting)), lambda _: (measure,)
    )


def _read_loss(found: Generalisation, _: Generalisation) -> Reading:
    what = f"return lost with {found.setting.name} outside training"
    control = float(found.as_trained.mean())
    if not len(found.outside):
        return Reading(Estimate(np.nan, np.nan, np.nan), control, what, verdict=CANNOT_TELL)
    loss = mean_difference(found.as_trained - found.returns[found.outside].mean(axis=0))
    verdict = shown_if(is_above_rounding(loss.low, np.abs(found.as_trained).mean()))
    return Reading(loss, control, what, verdict=verdict)


def _generalise(setting: str, run: Run, checkpoint: int) -> GeneralisationResult:
    if not run.study.has("task_settings"):
        raise WorkbenchError(
            "The lab can change only the task of a saved run whose study says how. For a runner, "
            "make another GymRunner with the changed task"
        )
    found = with_progress(generalisation_job(run, checkpoint, setting), run)
    reading, name = _read_loss(found, found), found.setting.name
    mean, low, high = mean_estimates(found.returns)
    values = {
        "finding": found.finding(run.runner(checkpoint).metrics[0].format),
        "verdict": reading.verdict,
        "limits": [
            f"At {value:g} it cannot be played: {why}." for value, why in found.refused.items()
        ],
        "setting": name,
        "trained": found.setting.trained,
        "values": found.setting.values,
        "return": mean,
        "return_interval": np.column_stack([low, high]),
        "ideal": found.ideal,
        "as_trained": reading.control,
        "loss": reading.estimate.value,
        "loss_interval": reading.estimate.interval,
    }
    values = with_runner_note(values, run, checkpoint)
    table = Table(
        [Column(title, NUMBER_FORMAT) for title in (name, "Mean return", "Low", "High")],
        np.column_stack([found.setting.values, mean, low, high]).tolist(),
        note=f"{values['finding']} Low and High: the 95% interval, uncorrected.",
    )
    options = {"checkpoint": checkpoint, "settings": {"setting": setting} if setting else {}}
    return GeneralisationResult(
        Display(run, "generalisation", options, lambda: table, values),
        name,
        reading.estimate.value,
        reading.estimate.interval,
        reading.control,
        found.setting.trained,
        np.array(found.setting.values),
        mean,
    )
