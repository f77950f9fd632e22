"""Tests on a matrix between networks. They permute whole networks, since its pairs share them.

The first network played the episodes that the others watched, so it is not like them and keeps its
label. Given its episodes, the others are exchangeable if the labels mean nothing.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from workbench.core.verdicts import CANNOT_TELL, Verdict, shown_if

ALPHA = 0.05
_MOST_PERMUTATIONS = 10_000
_SMALLEST_GAP = 1e-3  # less may be rounding, as between a network and its rotated copy
_TIE = 1e-12


class GroupTest(NamedTuple):
    """Whether pairs within groups are more alike than pairs between them.

    Attributes:
        within: The mean over pairs within groups.
        between: The mean over pairs from two groups.
        p: One-sided.
        smallest_p: The lowest that groups of these sizes allow.
        permutations: How many labellings were tried, with the true one.
        is_exact: Whether those are all that there are.
    """

    within: float
    between: float
    p: float
    smallest_p: float
    permutations: int
    is_exact: bool

    @property
    def verdict(self) -> Verdict:
        if self.smallest_p >= ALPHA:
            return CANNOT_TELL
        return shown_if(self.p < ALPHA and abs(self.within - self.between) > _SMALLEST_GAP)


def group_test(
    matrix: np.ndarray,
    labels: np.ndarray,
    is_distance: bool,
    counted: np.ndarray | None = None,
    only_first_group: bool = False,
) -> GroupTest:
    """Test whether networks are more alike within groups than between them.

    Args:
        matrix: [network, network], symmetric.
        labels: [network]: each one's group. There are at least two, and a pair within one.
        is_distance: Whether a lower value means more alike.
        counted: [network, network]: which pairs count. By default, all do.
        only_first_group: Whether "within" is only the first network's group.
    """
    weights = (~np.eye(len(labels), dtype=bool) & (True if counted is None else counted)) * 1.0
    sizes = Counter(labels[1:].tolist())
    count = math.factorial(len(labels) - 1) // math.prod(map(math.factorial, sizes.values()))
    if is_exact := count <= _MOST_PERMUTATIONS:
        others = np.array(list(_arrangements(len(labels) - 1, list(sizes.items()))))
    else:
        drawn = np.tile(labels[1:], (_MOST_PERMUTATIONS, 1))
        others = np.vstack([labels[1:], np.random.default_rng(0).permuted(drawn[1:], axis=1)])
    tried = np.column_stack([np.full(len(others) + 1, labels[0]), np.vstack([labels[1:], others])])

    sums = np.stack([matrix * weights, weights])  # of the values, and of the pairs
    inside, in_all = np.zeros((2, 2, len(tried)))
    for group in np.unique(labels):
        members = (tried == group) * 1.0
        own = ((members @ sums) * members).sum(axis=2)
        in_all += own
        inside += own if group == labels[0] or not only_first_group else 0
    outside = sums.sum(axis=(1, 2))[:, None] - in_all
    with np.errstate(invalid="ignore"):  # a labelling may leave no pair that counts
        within, between = inside[0] / inside[1], outside[0] / outside[1]
    gaps = between - within if is_distance else within - between
    p = float(np.mean(~(gaps[1:] < gaps[0] - _TIE)))

    # Groups of one size can trade their labels without any change, unless one is the first's.
    equals = Counter(size for group, size in sizes.items() if group != labels[0])
    smallest_p = max(math.prod(map(math.factorial, equals.values())) / count, 1 / len(others))
    return GroupTest(float(within[0]), float(between[0]), p, smallest_p, len(others), is_exact)


def _arrangements(places: int, sizes: Sequence[tuple[int, int]]) -> Iterator[np.ndarray]:
    """Yield every distinct order of labels [place], given each label and how often it occurs."""
    (label, size), *others = sizes
    if not others:
        yield np.full(places, label)
        return
    rests = list(_arrangements(places - size, others))
    for chosen in combinations(range(places), size):
        is_free = np.ones(places, bool)
        is_free[list(chosen)] = False
        for rest in rests:
            order = np.full(places, label)
            order[is_free] = rest
            yield order
