"""`lab.ablate` and `lab.intervene`: what does a neuron, or any other change, do to the return?"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.ablations import Effects, effects_job, scan_job
from workbench.analysis.effects_table import effects_table
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.methods.neurons import LARGEST_CLAMP, as_json
from workbench.analysis.neuron_table import neuron_table_job
from workbench.analysis.progress import with_progress
from workbench.analysis.report import intervention_as_json
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class AblationResult(Result):
    """The mean return that is lost when each neuron in turn is held at its mean.

    Attributes:
        costliest: The neuron whose clamp costs most, among those that matter if any do.
        largest_loss: What that clamp costs.
        interval: The 95% interval of `largest_loss`, corrected for the number of neurons.
        control: What the median neuron's clamp costs.
        return_lost: [neuron]
        intervals: [neuron, low or high], uncorrected.
        matters: [neuron]: whether its loss is above 0, after Bonferroni's correction.
    """

    costliest: int
    largest_loss: float
    interval: Interval
    control: float
    return_lost: np.ndarray = field(repr=False)
    intervals: np.ndarray = field(repr=False)
    matters: np.ndarray = field(repr=False)


def ablate(
    source: Source, *, checkpoint: int | None = None, episodes: int | None = None
) -> AblationResult | OverSeeds[AblationResult]:
    """Clamp each neuron in turn at its mean, and measure the return that is lost.

    The verdict is shown if any single neuron matters. To clamp a group, use `intervene`.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        Each neuron's loss. Over seeds, the main number is the largest loss.

    Example:
        >>> lab.ablate("capture", episodes=50).return_lost.shape
        (40,)
    """
    return analyse_source(source, checkpoint, episodes, _ablate, lambda _: (LARGEST_CLAMP,))


def _ablate(run: Run, checkpoint: int) -> AblationResult:
    run.lab_setup.require_runner(checkpoint)
    scan = with_progress(scan_job(run, checkpoint), run)
    judged, neurons = as_json(run, checkpoint)
    table = neuron_table_job(run, checkpoint).result
    costliest, loss = scan.costliest
    return AblationResult(
        Display(
            run, "clamp-costs", {"checkpoint": checkpoint}, table, judged | {"neurons": neurons}
        ),
        costliest,
        loss.value,
        loss.interval,
        scan.median_loss,
        np.array([own.return_lost for own in scan.losses]),
        np.array([own.interval for own in scan.losses]),
        np.array(scan.matters),
    )


@dataclass(frozen=True, eq=False, repr=False)
class InterventionResult(Result):
    """How an intervention changes the mean return, paired by start.

    Attributes:
        mean_return: With no intervention.
        change: Negative for a loss.
        interval: The 95% interval of `change`.
        control: The median change when the same is done to other neurons or in other directions.
    """

    mean_return: float
    change: float
    interval: Interval
    control: float


def intervene(
    source: Source,
    intervention: Intervention,
    *,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> InterventionResult | OverSeeds[InterventionResult]:
    """Play the held-out episodes under an intervention, and measure how the return changes.

    The verdict is shown if the change's interval excludes 0. The plot is of one neuron's activity.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        intervention: A `Clamp`, a `Patch`, a `Cut`, `Forget`, `Force` or a `Steer`. Over seeds it
            can name no neurons, since a neuron's number means nothing in another network.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Example:
        >>> lab.intervene("capture", workbench.Cut(38, "catch"), episodes=50).change < -0.5
        True
    """
    if not isinstance(intervention, Intervention):
        raise WorkbenchError(f"An intervention is such as Clamp(3), and not {intervention!r}")

    def measures(_: Run) -> list[Measure]:
        if intervention.neurons:
            raise WorkbenchError(
                "A neuron's number means nothing in another network, so give one run to alter it"
            )
        job = partial(effects_job, intervention=intervention)
        return [Measure("change", "Change in return", "control", job, _read_change, least=None)]

    return analyse_source(source, checkpoint, episodes, partial(_intervene, intervention), measures)


def _read_change(effects: Effects, _: Effects) -> Reading:
    others = effects.random_return_changes
    return Reading(
        effects.return_change,
        float(np.median(others)) if len(others) else np.nan,
        effects.reach.qualify_measure("change in return"),
        [effects.reach.note],
        effects.verdict,
    )


def _intervene(intervention: Intervention, run: Run, checkpoint: int) -> InterventionResult:
    job = effects_job(run, checkpoint, intervention)
    intervention.require_valid(len(run.runner(checkpoint).neuron_names))
    effects = with_progress(job, run)
    reading = _read_change(effects, effects)
    return InterventionResult(
        Display(
            run,
            "intervention",
            {
                "checkpoint": checkpoint,
                "intervention": intervention,
                "neuron": next(iter(intervention.neurons), 0),
            },
            partial(effects_table, run, checkpoint, intervention, effects),
            intervention_as_json(run, checkpoint, intervention),
        ),
        float(effects.baseline[-1, 0].mean()),
        reading.estimate.value,
        reading.estimate.interval,
        reading.control,
    )
