"""The mean over some episodes at each step before and after an event."""

from typing import NamedTuple

import numpy as np

from workbench.core.conditions import FEWEST_IN_GROUP
from workbench.core.episodes import Episodes


class AlignedMean(NamedTuple):
    """A mean over episodes, at each offset from an event that some of them reach.

    Attributes:
        offsets: [offset]: rows since the event, which are negative before it.
        mean: [offset], with NaN where too few episodes have a value to stand for them all:
            fewer than `FEWEST_IN_GROUP`, or than a quarter of them.
        margin: [offset]: half the width of the mean's 95% t interval.
        counts: [offset]: how many episodes have a value there.
    """

    offsets: np.ndarray
    mean: np.ndarray
    margin: np.ndarray
    counts: np.ndarray


class AlignedRows:
    """The rows of some episodes, each with its offset from its own episode's event.

    Args:
        members: [member]: the episodes to use. The event happens in each of them.
        event: [episode]: the event's step in every episode.

    Attributes:
        rows: [row]: indices into the episodes' rows.
        member: [row]: each row's index into `members`.
        offset: [row]
    """

    def __init__(self, episodes: Episodes, members: np.ndarray, event: np.ndarray) -> None:
        lengths = episodes.lengths[members]
        self.members = members
        self.member = np.repeat(np.arange(len(members)), lengths)
        step = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths)[self.member]
        self.rows = episodes.first_rows[members][self.member] + step
        self.offset = step - event[members][self.member]
        self._first = int(self.offset.min(initial=0))
        self._places = int(self.offset.max(initial=0)) - self._first + 1

    def mean(self, column: np.ndarray) -> AlignedMean:
        """Average a column [row] of the episodes at each offset. NaN is left out."""
        from scipy.special import stdtrit

        values = column[self.rows].astype(float)
        is_known = np.isfinite(values)
        values, place = values[is_known], self.offset[is_known] - self._first
        counts = np.bincount(place, minlength=self._places)
        fewest = max(FEWEST_IN_GROUP, len(self.members) / 4)
        enough = np.where(counts >= fewest, counts, np.nan)
        mean = np.bincount(place, values, self._places) / enough
        variance = np.bincount(place, (values - mean[place]) ** 2, self._places) / (enough - 1)
        distinct, back = np.unique(np.maximum(counts, 2), return_inverse=True)
        margin = stdtrit(distinct - 1, 0.975)[back] * np.sqrt(variance / enough)
        return AlignedMean(self._first + np.arange(self._places), mean, margin, counts)

    def nearest_to_mean(self, columns: np.ndarray, offset: int) -> int:
        """Return the episode that reaches `offset`, and lies nearest to the mean over its steps.

        Args:
            columns: [row, column] of the episodes.
        """
        place = self.offset - self._first
        away = sum((column[self.rows] - self.mean(column).mean[place]) ** 2 for column in columns.T)
        is_known = np.isfinite(away)
        count = len(self.members)
        total = np.bincount(self.member, np.where(is_known, away, 0), count)
        distance = total / np.maximum(np.bincount(self.member, is_known, count), 1)
        reaching = self.member[self.offset == offset]
        return int(self.members[reaching[distance[reaching].argmin()]])
