"""`lab.fixed_points`: where would the hidden state rest?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.analysis.fixed_points import FixedPoint, fixed_points_job
from workbench.analysis.methods.fixed_points import COUNT, as_json
from workbench.analysis.progress import with_progress
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Result
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class FixedPointsResult(Result):
    """The states that the update leaves as they are under an input of 0. There may be others.

    Attributes:
        stable: How many have a spectral radius below 0.999.
        marginal: How many have one near 1. Many suggest a line attractor.
        unstable: How many have one above 1.001.
        points: Each has its `state` [variable], `activity` [neuron], `eigenvalues`,
            `spectral_radius` and `stability`. The most stable is first.
    """

    stable: int
    marginal: int
    unstable: int
    points: Sequence[FixedPoint] = field(repr=False)


def fixed_points(
    source: Source, *, checkpoint: int | None = None, episodes: int | None = None
) -> FixedPointsResult | OverSeeds[FixedPointsResult]:
    """Find the fixed points of the network's update, with its input held at 0.

    The method is that of Sussillo and Barak, "Opening the Black Box". The verdict is shown if any
    point is found. The plot sets the points among the trajectories.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for the states from which the searches start.

    Returns:
        The points, with their stability. Over seeds, the main number is how many were found.

    Example:
        >>> result = lab.fixed_points("capture", episodes=50)
        >>> result.points[0].state.shape
        (40,)
    """
    return analyse_source(source, checkpoint, episodes, _search, lambda _: (COUNT,))


def _search(run: Run, checkpoint: int) -> FixedPointsResult:
    found = with_progress(fixed_points_job(run, checkpoint), run)
    values = as_json(found, run, checkpoint)
    table = Table(
        [Column("Point"), Column("Stability", numeric=False), Column("Spectral radius", ".4f")],
        [(n, point.stability, point.spectral_radius) for n, point in enumerate(found.points)],
        note=values["finding"],
    )
    return FixedPointsResult(
        Display(run, "fixed-points", {"checkpoint": checkpoint}, lambda: table, values),
        found.count("stable"),
        found.count("marginal"),
        found.count("unstable"),
        found.points,
    )
