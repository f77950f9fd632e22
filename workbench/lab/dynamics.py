"""`lab.fixed_points`: where would the hidden state rest?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.analysis.fixed_points import FixedPoint
from workbench.analysis.methods.fixed_points import COUNT, SLOWEST, as_json
from workbench.analysis.progress import with_progress
from workbench.analysis.slow_dynamics import slow_dynamics_job
from workbench.analysis.slow_points import SlowPoint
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
            `time_constants`, `spectral_radius` and `stability`. The most stable is first.
        slow_points: Each has its `state`, `activity`, `eigenvalues`, `time_constants` and `speed`.
            The slowest is first.
        slowest_time_constant: The longest of a decaying mode at any fixed point, in the task's
            steps. It is NaN if there is none, or if it is too long to measure.
        fate: What visited states do under this input: "rests apart", "drifts", "fades slowly",
            "fades", "keeps moving" or "diverges". It is None if that is not known.
    """

    stable: int
    marginal: int
    unstable: int
    points: Sequence[FixedPoint] = field(repr=False)
    slow_points: Sequence[SlowPoint] = field(repr=False)
    slowest_time_constant: float
    fate: str | None


def fixed_points(
    source: Source, *, checkpoint: int | None = None, episodes: int | None = None
) -> FixedPointsResult | OverSeeds[FixedPointsResult]:
    """Find the fixed points and slow points of the network's update, with its input held at 0.

    The method is that of Sussillo and Barak, "Opening the Black Box". The verdict is shown if any
    fixed point is found. The plot sets the points among the trajectories.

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
    return analyse_source(source, checkpoint, episodes, _search, lambda _: (SLOWEST, COUNT))


def _search(run: Run, checkpoint: int) -> FixedPointsResult:
    slow = with_progress(slow_dynamics_job(run, checkpoint), run)
    found, values = slow.fixed, as_json(slow, run, checkpoint)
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
        slow.points,
        found.slowest_decay,
        slow.fate,
    )
