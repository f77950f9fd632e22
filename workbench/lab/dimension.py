"""`lab.memory_dimension`: how many dimensions does the memory need?"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.dimension import dimension_job
from workbench.analysis.method import NUMBER_FORMAT
from workbench.analysis.methods.dimension import as_json, dimensions_needed
from workbench.analysis.progress import with_progress
from workbench.analysis.views.shares import WHEN, WHEN_STEP
from workbench.core.arguments import as_whole_number
from workbench.core.memory_moment import When
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Result
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class DimensionResult(Result):
    """The mean return when only some principal components of the carried state are kept.

    Attributes:
        needed: The fewest that earn 90% of what lies between none and all. A smaller subspace may
            exist. It is 0 if no memory is shown, and NaN if we cannot tell; the arrays are then
            empty.
        needed_range: The fewest that may be enough, and the fewest that are shown to be.
        order: "variance" or "effect", whichever needed fewer on the fitting episodes.
        dimensions: [size]: how many are kept, rising from none to all.
        returns: [size]: the mean return in that order, on other episodes than the fitting ones.
        random: [size]: the mean return in random subspaces.
    """

    needed: float
    needed_range: tuple[float, float]
    order: str
    dimensions: np.ndarray = field(repr=False)
    returns: np.ndarray = field(repr=False)
    random: np.ndarray = field(repr=False)


def memory_dimension(
    source: Source,
    *,
    when: str | None = None,
    step: int = 0,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> DimensionResult | OverSeeds[DimensionResult]:
    """Keep only k components of the carried state, and find how few still earn the return.

    The verdict is shown if the return needs any. The rest of the state is set to its mean.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        when: "every step", or the event at which the state is edited once. The default is one
            step after the vanishing for capture, and every step elsewhere.
        step: How many steps after that event, or after the start.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The curve. Over seeds, the main number is how many dimensions are needed.

    Example:
        >>> lab.memory_dimension("delayed-cue/gru/seed-0", episodes=50).needed
        1
    """
    moment = When(when or "", as_whole_number(step, "step"))
    measure = dimensions_needed(moment)
    count = partial(_count, moment)
    return analyse_source(source, checkpoint, episodes, count, lambda _: (measure,))


def _count(when: When, run: Run, checkpoint: int) -> DimensionResult:
    found = with_progress(dimension_job(run, checkpoint, when), run)
    values = as_json(run, checkpoint, when)
    returns, by_variance, by_effect, random = (
        values.get(name, np.zeros(0)) for name in ("returns", "by_variance", "by_effect", "random")
    )
    titles = ("Dimensions kept", "By variance", "By effect", "In random subspaces")
    table = Table(
        [Column(title, NUMBER_FORMAT) for title in titles],
        list(zip(found.dimensions.tolist(), by_variance, by_effect, random, strict=True)),
        note=f"{values['finding']} Each value is a mean return.",
    )
    settings = {WHEN: found.worth.when.event, WHEN_STEP.name: found.worth.when.step}
    options = {"checkpoint": checkpoint, "settings": settings}
    return DimensionResult(
        Display(run, "dimension", options, lambda: table, values),
        int(found.needed) if np.isfinite(found.needed) else np.nan,
        found.plausible,
        found.chosen,
        found.dimensions,
        returns,
        random,
    )
