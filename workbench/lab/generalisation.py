"""`lab.generalise`: does the agent still work on a changed task?"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.generalisation import Generalisation, generalisation_job
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import NUMBER_FORMAT, with_runner_note
from workbench.analysis.paired import mean_estimates
from workbench.analysis.progress import with_progress
from workbench.analysis.views.generalisation import CHOICES
from workbench.core.errors import WorkbenchError
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.plots.plot import Column, Table
from workbench.runs.task_values import Value, value_text, values_text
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
        trained: The lowest and the highest value that training had, or twice its category.
        values: [value]: those that were tried. If any is a category, all are words.
        returns: [value]: the mean return, or NaN where the task could not be played.
    """

    setting: str
    loss: float
    interval: Interval
    control: float
    trained: tuple[Value, Value] = field(repr=False)
    values: np.ndarray = field(repr=False)
    returns: np.ndarray = field(repr=False)


def generalise(
    source: Source,
    setting: str = "",
    values: Iterable[object] | str = (),
    *,
    max_steps: int | None = None,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> GeneralisationResult | OverSeeds[GeneralisationResult]:
    """Score the agent at several values of one setting of its task, also beyond those of training.

    The verdict is shown if the return *falls* outside training. That may be because the changed
    task is harder for any agent, which the plot shows where an ideal agent is known. If it falls
    only in episodes that a time limit cut short, the verdict is "cannot tell".

    Args:
        source: A saved run or its name; or a list of them, or a sweep.
        setting: Such as "speed" for capture, or "gravity" for CartPole. The default is the first.
        values: Up to 40 numbers or categories to try. The default is some near training.
        max_steps: A time limit for all these episodes, in place of the task's own.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The return at each value. Over seeds, the main number is the loss outside training.

    Example:
        >>> result = lab.generalise("capture", "speed", episodes=50)
        >>> result.setting, result.verdict
        ('speed', 'shown')
        >>> lab.generalise("capture", "speed", [0.3, 0.9], episodes=50).values.tolist()
        [0.3, 0.9]
    """
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    typed = values_text(values) if is_list else value_text(values)
    texts = str(setting), typed, str(max_steps or "")
    job = partial(generalisation_job, name=texts[0], values=texts[1], time_limit=texts[2])
    choices = {key: text for key, text in zip(CHOICES, texts, strict=True) if text}
    measure = Measure("loss", "Return lost outside training", "return as trained", job, _read_loss)
    return analyse_source(
        source, checkpoint, episodes, partial(_generalise, choices), lambda _: (measure,)
    )


def _read_loss(found: Generalisation, _: Generalisation) -> Reading:
    what = f"return lost with {found.setting.name} outside training"
    control = float(found.as_trained.mean())
    return Reading(found.loss, control, what, found.limits, found.verdict)


def _generalise(choices: dict[str, str], run: Run, checkpoint: int) -> GeneralisationResult:
    if not run.study.has("task_settings"):
        raise WorkbenchError(
            "The lab can change only the task of a saved run whose study says how. For a runner, "
            "make another GymRunner with the changed task"
        )
    texts = [choices.get(key, "") for key in CHOICES]
    found = with_progress(generalisation_job(run, checkpoint, *texts), run)
    reading, name = _read_loss(found, found), found.setting.name
    mean, low, high = mean_estimates(found.returns)
    values = {
        "finding": found.finding(run.runner(checkpoint).metrics[0].format),
        "verdict": reading.verdict,
        "limits": found.limits,
        "setting": name,
        "trained": found.setting.trained,
        "values": found.setting.values,
        "return": mean,
        "return_interval": np.column_stack([low, high]),
        "cut_short": found.cut_short.mean(axis=1),
        "ideal": found.ideal,
        "as_trained": reading.control,
        "loss": reading.estimate.value,
        "loss_interval": reading.estimate.interval,
    }
    values = with_runner_note(values, run, checkpoint)
    tried = [value_text(at) if found.setting.is_categorical else at for at in found.setting.values]
    table = Table(
        [Column(title, NUMBER_FORMAT) for title in (name, "Mean return", "95% low", "95% high")],
        list(zip(tried, mean.tolist(), low.tolist(), high.tolist(), strict=True)),
        note=f"{values['finding']} The table's intervals are uncorrected.",
    )
    options = {"checkpoint": checkpoint, "settings": choices}
    return GeneralisationResult(
        Display(run, "generalisation", options, lambda: table, values),
        name,
        reading.estimate.value,
        reading.estimate.interval,
        reading.control,
        found.setting.trained,
        np.array(tried),
        mean,
    )
