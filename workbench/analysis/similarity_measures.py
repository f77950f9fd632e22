"""Three measures of how alike two networks' states are, on the same inputs.

- Linear CKA, from Kornblith and others, *Similarity of Neural Network Representations Revisited*.
- The angular Procrustes distance, from Williams and others, *Generalized Shape Metrics on Neural
  Representations*.
- DSA, from Ostrow and others, *Beyond Geometry*, with the Wasserstein distance between eigenvalues.

Each reduces every network's states [row, neuron] to a summary once, and then compares summaries.
"""

import math
from dataclasses import dataclass

import numpy as np

from workbench.compute.blas import one_scipy_thread
from workbench.core.arguments import as_whole_number
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.messages import Message
from workbench.core.names import match_name

CKA, PROCRUSTES, DSA = METHODS = ("cka", "procrustes", "dsa")
TITLES = {CKA: "Linear CKA", PROCRUSTES: "Procrustes distance, radians", DSA: "DSA distance"}
DELAYS, MOST_DELAYS = 3, 20
RANK, MOST_RANK = 10, 30

_ROUNDING = 1e-5  # a singular value below this share of the largest comes from float32's rounding
_STEPS_PER_RANK = 2  # the fewest to which dynamics are fitted


@dataclass(frozen=True)
class SimilarityMeasure:
    """One of `METHODS`, with the number of delays and the highest rank that DSA uses."""

    name: str = CKA
    delays: int = DELAYS
    rank: int = RANK

    @classmethod
    def named(cls, method: object, delays: int = DELAYS, rank: int = RANK) -> "SimilarityMeasure":
        """Return the measure that a user asks for, or raise `WorkbenchError`."""
        if not isinstance(method, str):
            raise WorkbenchError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        for what, value, most in (("delays", delays, MOST_DELAYS), ("rank", rank, MOST_RANK)):
            if not 1 <= as_whole_number(value, what) <= most:
                raise WorkbenchError(f"{what} must be from 1 to {most}, not {value}")
        name = match_name(method, METHODS, "method")
        return cls(name, int(delays), int(rank)) if name == DSA else cls(name)

    @property
    def title(self) -> str:
        return TITLES[self.name]

    @property
    def of_equals(self) -> float:
        """The measure's value for a network and itself."""
        return float(self.name == CKA)

    def summarise(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return what `between` compares, from states [row, neuron] in episodes of `lengths`."""
        if self.name == DSA:
            return dynamics_eigenvalues(states, lengths, self.delays, self.rank)
        centred = states - states.mean(axis=0, dtype=float)
        if self.name == CKA:
            return np.asarray(centred / np.sqrt(np.linalg.norm(centred.T @ centred)))
        return np.asarray(centred / np.linalg.norm(centred))

    def between(self, first: np.ndarray, second: np.ndarray) -> float:
        """Return the measure for two networks, from their summaries."""
        if self.name == DSA:
            return wasserstein_distance(first, second)
        products = first.T @ second
        if self.name == CKA:
            return min(float(np.square(products).sum()), 1.0)
        return math.acos(min(np.linalg.svd(products, compute_uv=False).sum(), 1.0))

    def as_distances(self, values: np.ndarray) -> np.ndarray:
        """Return distances that obey the triangle inequality. CKA is the cosine of one."""
        return np.arccos(values) if self.name == CKA else values


@one_scipy_thread()
def dynamics_eigenvalues(
    states: np.ndarray, lengths: np.ndarray, delays: int, rank: int
) -> np.ndarray:
    """Fit linear dynamics to the states' delay embedding, and return their eigenvalues.

    No window and no transition crosses an episode's end. As in the package dsa-metric, the states
    are not centred. There are fewer than `rank` eigenvalues if the embedding has a lower rank.
    """
    from scipy.linalg import eigh

    step = np.arange(len(states)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    rows = np.flatnonzero(step >= delays - 1)
    later = np.flatnonzero(step[rows] >= delays)
    if len(later) < _STEPS_PER_RANK * rank or not states[rows].any():
        raise Unanswerable(
            Message(
                "These episodes are too short or too few for DSA with {delays} delays and "
                "rank {rank}.",
                delays=delays,
                rank=rank,
            )
        )
    windows = np.hstack([states[rows - lag] for lag in range(delays)], dtype=float)
    # Both products have the same eigenvalues, and a wide network's is the larger over its columns.
    is_wide = windows.shape[1] > len(windows)
    products = windows @ windows.T if is_wide else windows.T @ windows
    size = len(products)
    powers, directions = eigh(products, subset_by_index=(max(size - rank, 0), size - 1))
    is_real = powers > _ROUNDING**2 * powers[-1]
    whitened = directions[:, is_real]
    if not is_wide:
        whitened = windows @ (whitened / np.sqrt(powers[is_real]))
    dynamics = np.linalg.lstsq(whitened[later - 1], whitened[later], rcond=_ROUNDING)[0]
    return np.linalg.eigvals(dynamics)


def wasserstein_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the 2-Wasserstein distance between two sets of complex numbers, of any two sizes."""
    from scipy.optimize import linear_sum_assignment

    size = math.lcm(len(first), len(second))  # equal masses make the transport an assignment
    first, second = (np.repeat(points, size // len(points)) for points in (first, second))
    costs = np.abs(first[:, None] - second) ** 2
    return math.sqrt(costs[linear_sum_assignment(costs)].mean())


def classical_scaling(distances: np.ndarray) -> tuple[np.ndarray, float]:
    """Place points in a plane from their distances [point, point].

    Returns:
        The places [point, 2], and the stress: the root mean square error of the distances in the
        plane, as a share of the true distances' own.
    """
    centring = np.eye(len(distances)) - 1 / len(distances)
    powers, directions = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    places = (directions * np.sqrt(np.maximum(powers, 0)))[:, :-3:-1]
    places *= np.where(places[np.abs(places).argmax(axis=0), [0, 1]] < 0, -1, 1)
    errors = np.linalg.norm(places[:, None] - places, axis=2) - distances
    return places, float(np.linalg.norm(errors) / (np.linalg.norm(distances) or 1))
