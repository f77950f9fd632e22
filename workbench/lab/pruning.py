"""`lab.prune`: how few neurons are enough?"""

from dataclasses import dataclass, field

import numpy as np

from workbench.analysis.method import NUMBER_FORMAT
from workbench.analysis.methods.pruning import NEURONS_NEEDED, as_json
from workbench.analysis.paired import mean_estimates
from workbench.analysis.progress import with_progress
from workbench.analysis.pruning import pruning_job
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Result
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class PruningResult(Result):
    """The mean return as more and more neurons are held at their means, the cheapest first.

    Attributes:
        needed: The fewest neurons that earn 90% of what lies between none and all. A smaller set
            may exist. It is NaN if clamping them all is not shown to cost anything.
        control: The median of the same number when neurons go in random orders.
        order: [neuron], with the first to go first.
        left: [round]: how many neurons are still free.
        returns: [round]: the mean return, on other episodes than those that chose the order.
    """

    needed: float
    control: float
    order: np.ndarray = field(repr=False)
    left: np.ndarray = field(repr=False)
    returns: np.ndarray = field(repr=False)


def prune(
    source: Source, *, checkpoint: int | None = None, episodes: int | None = None
) -> PruningResult | OverSeeds[PruningResult]:
    """Clamp the cheapest neuron again and again, and find how few still earn the return.

    The verdict is shown if the return needs any of the neurons.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The pruning curve. Over seeds, the main number is how many neurons are needed.

    Example:
        >>> result = lab.prune("capture", episodes=50)
        >>> int(result.left[0]), int(result.left[-1])
        (40, 0)
    """
    return analyse_source(source, checkpoint, episodes, _prune, lambda _: (NEURONS_NEEDED,))


def _prune(run: Run, checkpoint: int) -> PruningResult:
    found = with_progress(pruning_job(run, checkpoint), run)
    values = as_json(run, checkpoint)
    curve, random = np.zeros((3, 0)), np.zeros(0)
    if not found.why_not:
        curve, random = mean_estimates(found.returns), np.median(found.random, axis=0)
    titles = ("Neurons left", "Mean return", "95% low", "95% high", "In random orders")
    table = Table(
        [Column(title, NUMBER_FORMAT) for title in titles],
        list(zip(found.left.tolist(), *curve.tolist(), random.tolist(), strict=True)),
        note=values["finding"],
    )
    return PruningResult(
        Display(run, "pruning", {"checkpoint": checkpoint}, lambda: table, values),
        found.neurons_needed,
        found.randomly_needed,
        found.order,
        found.left,
        curve[0],
    )
