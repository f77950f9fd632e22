"""Tuning: neurons' mean activity in the bins of a signal, beside what the step alone predicts.

The rows of one episode are not independent. So each episode is first averaged within each bin that
it visits, and means and intervals are over those visits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from workbench.analysis.episode_means import EpisodeMeans, episode_means
from workbench.analysis.plotting import is_discrete
from workbench.core.conditions import FEWEST_IN_GROUP, condition_of, fact_names, signal_names
from workbench.core.episodes import Episodes

STEP = "step"
USUAL_SIGNAL_BINS = 15
MOST_LEVELS = 25  # distinct values, up to which each is a bin of its own
NO_BIN = -1

_TAIL = 0.005  # the share of the rows at each end, which has no say in the bins' width


@dataclass(frozen=True, eq=False)
class Bins:
    """A signal's rows, sorted into bins of equal width or by their few distinct values.

    Attributes:
        centres: [bin], in ascending order.
        width: Of each bin, or 0 if each is one value.
        index: [row]: each row's bin, or `NO_BIN`.
        outliers: How many rows have a value, but lie too far out for any bin.
    """

    centres: np.ndarray
    width: float
    index: np.ndarray
    outliers: int = 0

    def __len__(self) -> int:
        return len(self.centres)


def tuning_signals(episodes: Episodes) -> list[str]:
    """Return the names of all that activity can be plotted against: signals, facts and the step."""
    facts = episodes.episodes
    numbers = [n for n in fact_names(episodes) if n not in facts or facts[n].dtype.kind != "U"]
    return list(dict.fromkeys([*signal_names(episodes), *numbers, STEP]))


def rows_of_signal(episodes: Episodes, name: str, steps_per_row: int = 1) -> np.ndarray:
    """Return one of `tuning_signals` as [row]."""
    if name in signal_names(episodes):
        return episodes.steps[name].astype(float)
    if name == STEP:
        return np.asarray(episodes.step_of_row * steps_per_row, float)
    return np.asarray(condition_of(episodes, name).values[episodes.episode_of_row])


def bins_of(values: np.ndarray, count: int | None = None) -> Bins:
    """Sort `values` [row] into bins, leaving out NaN.

    Bins have equal widths, since bins of equal count would crowd where a signal rests, as a road's
    curvature does at 0. One bin is centred on 0, so that a rest there is not split.

    Args:
        count: About how many bins are to span the middle 99% of the rows. By default that is
            `USUAL_SIGNAL_BINS`, and up to `MOST_LEVELS` distinct values each have their own.
    """
    is_known = np.isfinite(values)
    ordered = np.sort(values[is_known])
    levels = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(levels) <= (count or MOST_LEVELS):
        return Bins(levels, 0.0, np.where(is_known, np.searchsorted(levels, values), NO_BIN))
    tail = int(_TAIL * len(ordered))
    low, high = (
        ordered[[tail, -1 - tail]] if ordered[tail] < ordered[-1 - tail] else levels[[0, -1]]
    )
    width, shift = float(f"{(high - low) / (count or USUAL_SIGNAL_BINS):.2g}"), 0.0
    if is_discrete(levels):  # every bin holds equally many whole numbers
        width = float(np.ceil(width))
        shift = 0.0 if width % 2 else 0.5
    spare = (high - low) / 4
    ends = levels[(low - spare <= levels) & (levels <= high + spare)][[0, -1]]
    first, last = np.floor((ends - shift) / width + 0.5)
    places = np.floor((values - shift) / width + 0.5)
    is_inside = (first <= places) & (places <= last)
    index = np.where(is_inside, places - first, NO_BIN).astype(int)
    centres = np.arange(first, last + 1) * width + shift
    return Bins(centres, width, index, int(is_known.sum() - is_inside.sum()))


@dataclass(frozen=True, eq=False)
class Visits:
    """Each visit is all the rows that one episode has in one bin.

    Attributes:
        bins: How many bins there are.
        rows: [used row]: the rows that are in a bin.
        of_row: [used row]: the visit to which each belongs.
        episode: [visit]
        bin: [visit]
        size: [visit]: how many rows each has.
    """

    bins: int
    rows: np.ndarray
    of_row: np.ndarray
    episode: np.ndarray
    bin: np.ndarray
    size: np.ndarray

    @classmethod
    def to(cls, episodes: Episodes, bin_of_row: np.ndarray, bins: int) -> Self:
        """Find the episodes' visits, from each row's bin [row] or `NO_BIN`."""
        rows = np.flatnonzero(bin_of_row != NO_BIN)
        keys = episodes.episode_of_row[rows] * bins + bin_of_row[rows]
        pairs, of_row, size = np.unique(keys, return_inverse=True, return_counts=True)
        return cls(bins, rows, of_row, *np.divmod(pairs, max(bins, 1)), size)

    def means_of(self, values: np.ndarray) -> np.ndarray:
        """Average `values` [row] to [visit]."""
        return np.asarray(np.bincount(self.of_row, values[self.rows], len(self.size)) / self.size)


class Curves(NamedTuple):
    """One neuron's tuning in some groups of episodes.

    Attributes:
        activity: Its means over episodes, as [group, bin].
        control: [group, bin]: the same means of what the step alone predicts for the same rows.
    """

    activity: EpisodeMeans
    control: np.ndarray


def tuning_curves(
    episodes: Episodes, activity: np.ndarray, visits: Visits, members: Sequence[np.ndarray]
) -> Curves:
    """Average a neuron's `activity` [row] in each bin, for each group's `members` [member].

    The control replaces each row by the neuron's mean at that step, over all the episodes. A neuron
    that is only a clock therefore lies on its control.
    """
    group = np.full(len(episodes), -1)
    for number, own in enumerate(members):
        group[own] = number
    cell = group[visits.episode] * visits.bins + visits.bin  # negative for no group
    step = episodes.step_of_row
    clock = (np.bincount(step, activity) / np.bincount(step))[step]
    shape = len(members), visits.bins
    own_means, clock_means = (
        episode_means(visits.means_of(rows), cell, shape[0] * shape[1]).reshape(*shape)
        for rows in (activity, clock)
    )
    return Curves(own_means, clock_means.mean)


def tuning_of_all(episodes: Episodes, visits: Visits) -> tuple[np.ndarray, np.ndarray]:
    """Return every neuron's mean and its control, as in `tuning_curves`, each as [neuron, bin].

    They are z-scores, by each neuron's mean and standard deviation over all rows. A constant
    neuron has 0, and a bin with too few episodes NaN.
    """
    from scipy.sparse import csr_array

    step, rows = episodes.step_of_row, episodes.total_steps
    hidden = episodes.steps["hidden"].astype(np.float32, copy=False)
    hidden = hidden - hidden[0]  # so that a large offset costs no precision
    by_step = csr_array((np.ones(rows, np.float32), (step, np.arange(rows)))) @ hidden
    mean = by_step.sum(axis=0, dtype=float) / rows
    variance = np.einsum("rn,rn->n", hidden, hidden, dtype=float) / rows - mean**2
    deviation = np.sqrt(np.where(variance > 0, variance, np.inf))

    count = np.bincount(visits.bin, minlength=visits.bins)
    weights = (1 / (visits.size * count[visits.bin])).astype(np.float32)[visits.of_row]
    bin_of_row = visits.bin[visits.of_row]

    def z_scores(values: np.ndarray, used: np.ndarray) -> np.ndarray:
        means = csr_array((weights, (bin_of_row, used)), (visits.bins, len(values))) @ values
        return np.where(count >= FEWEST_IN_GROUP, ((means - mean) / deviation).T, np.nan)

    clock = by_step / np.bincount(step)[:, None]
    return z_scores(hidden, visits.rows), z_scores(clock, step[visits.rows])


def typical_row(
    episodes: Episodes, activity: np.ndarray, visits: Visits, members: np.ndarray, bin_: int
) -> tuple[int, int] | None:
    """Return the episode whose visit to a bin is nearest to the group's mean, and a row of it.

    The row is counted within the episode. If no member visits the bin, the result is None.
    """
    own = np.flatnonzero((visits.bin == bin_) & np.isin(visits.episode, members))
    if not len(own):
        return None
    means = visits.means_of(activity)[own]
    visit = own[np.abs(means - means.mean()).argmin()]
    rows = visits.rows[visits.of_row == visit]
    row = rows[np.abs(activity[rows] - means.mean()).argmin()]
    return int(visits.episode[visit]), int(episodes.step_of_row[row])
