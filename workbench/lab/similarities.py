"""`lab.similarity`: do these networks do it the same way?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.analysis.similarity_measures import DELAYS, RANK, SimilarityMeasure
from workbench.comparison.leaving_out import SeedNames, leave_out_seeds
from workbench.comparison.similarity import similarity_of
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.observations import as_name
from workbench.core.runner import Runner
from workbench.export.notebook import figure
from workbench.lab.results import Display, Result
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in, runs_of_any_study

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage

Arms = Mapping[str, Iterable[Runner | Episodes]]


@dataclass(frozen=True, eq=False, repr=False)
class SimilarityResult(Result):
    """A measure between each two networks.

    Its `verdict` says whether they are more alike within arms than between them. With one arm, it
    says whether they are more like each other than like untrained networks.

    Attributes:
        method: "cka", "procrustes" or "dsa".
        matrix: [network, network], in the order given: similarities for "cka", else distances.
        names: [network]
        untrained: [network]: each one's mean with the other runs' untrained networks.
        floor: [network]: for "dsa", each against itself on two halves of the episodes.
        within: The mean over pairs of one arm.
        between: The mean over pairs from two arms, or with one arm, with untrained networks.
        p: One-sided, from permuting whole networks.
    """

    method: str
    matrix: np.ndarray = field(repr=False)
    names: Sequence[str] = field(repr=False)
    untrained: np.ndarray = field(repr=False)
    floor: np.ndarray = field(repr=False)
    within: float
    between: float
    p: float
    _runs: Sequence[Run] = field(repr=False)

    def plot(self, **edits: Any) -> "PaintedPage":
        """Draw the matrix. `edits` are those of `workbench.figure`.

        Example:
            >>> lab.similarity("capture").plot(notes=False).savefig("similarity.pdf")
        """
        return figure("similarity", self._runs, **{**self.display.options, **edits})

    def plot_map(self, **edits: Any) -> "PaintedPage":
        """Draw the networks in a plane, by classical scaling.

        Example:
            >>> lab.similarity("capture").plot_map(notes=False).savefig("map.pdf")
        """
        return figure("similarity-map", self._runs, **{**self.display.options, **edits})


def similarity(
    sources: Source | Arms,
    method: str = "cka",
    *,
    delays: int = DELAYS,
    rank: int = RANK,
    episodes: int | None = None,
    leave_out: SeedNames = (),
    trust: bool = False,
) -> SimilarityResult:
    """Compare networks' neurons on the same inputs. The first plays, and the others watch.

    The methods are from Kornblith and others, *Similarity of Neural Network Representations
    Revisited*; Williams and others, *Generalized Shape Metrics on Neural Representations*; and
    Ostrow and others, *Beyond Geometry*.

    Args:
        sources: A sweep, or a list of runs, of runners, or of `Episodes` on the same inputs. A
            single run stands for its checkpoints, of which the last plays. To group runners or
            `Episodes` into arms, give a dict of lists.
        method: "cka", "procrustes" or "dsa".
        delays: For "dsa", how many steps make one embedded state.
        rank: For "dsa", the highest rank of the fitted dynamics.
        episodes: How many to play. The default is as many as give about 3,000 steps, up to 200.
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        trust: Whether the code that a run names may be run.

    Raises:
        WorkbenchError: If the networks' observation spaces or action spaces differ.

    Example:
        >>> result = lab.similarity("prediction-study", "dsa")
        >>> result.matrix.shape, result.verdict
        ((15, 15), 'shown')
    """
    measure = SimilarityMeasure.named(method, delays, rank)
    if isinstance(sources, Mapping):
        runs = runs_in_arms(sources, episodes)
    else:
        runs = runs_of_any_study(sources, episodes, trust)
    runs = leave_out_seeds(runs, leave_out)
    found = similarity_of(runs, measure)
    settings = {"method": measure.name, "delays": measure.delays, "rank": measure.rank}
    within, between, p = found.test[:3] if found.test else (np.nan,) * 3
    return SimilarityResult(
        Display(runs[0], "similarity", {"settings": settings}, found.table, found.as_json()),
        measure.name,
        found.matrix.copy(),
        list(map(str, found.compared.names)),
        found.to_untrained,
        found.floors,
        within,
        between,
        p,
        runs,
    )


def runs_in_arms(arms: Arms, episodes: int | None) -> list[Run]:
    """Present runners or episodes as runs, in a folder for each arm."""
    members = [
        (arm, seed, network)
        for arm, given in arms.items()
        for seed, network in enumerate(given if isinstance(given, Iterable) else [given])
    ]
    if not all(isinstance(network, Runner | Episodes) for *_, network in members):
        raise WorkbenchError(
            "A dict of arms holds runners or Episodes. Give saved runs as a list, since their "
            "folders and settings say which form an arm"
        )
    runs = networks_in([network for *_, network in members], episodes).runs
    for run, (arm, seed, _) in zip(runs, members, strict=True):
        run.path = run.path.parents[1] / as_name(arm) / f"seed-{seed}"
    return runs
