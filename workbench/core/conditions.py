"""Conditions: a number or a word for each episode, and the groups into which it sorts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.events import events_of, named_events
from workbench.core.lazy_columns import number_columns
from workbench.core.messages import Message, Verbatim, joined
from workbench.core.names import as_key, match_name

RETURN, LENGTH, CHOICE = "return", "length", "choice"
MOST_GROUPS = 10
USUAL_BINS = 4
FEWEST_IN_GROUP = 3  # episodes, below which a group has no mean
NO_GROUP = -1

_LEAST_SPREAD = 0.01  # of a signal's range, below which episodes count as alike at an event
_NOT_CONDITIONS = ("seed", "reward", "terminated", "truncated")


class ConstantCondition(WorkbenchError):
    """All of one network's episodes have the same value, though another network's may not."""


@dataclass(frozen=True, eq=False)
class Condition:
    """A number or a word for each of some episodes.

    Attributes:
        source: The name of the fact or the signal that gives it.
        values: [episode]: numbers with NaN for none, or words with "" for none.
        event: If the signal changes within episodes, the event at which it was read.
    """

    source: str
    values: np.ndarray
    event: str = ""

    @property
    def name(self) -> str:
        """The name by which `condition_of` finds it, such as "cue" or "position at end"."""
        return f"{self.source} at {self.event}" if self.event else self.source

    @cached_property
    def is_known(self) -> np.ndarray:
        """Whether each episode has a value, as [episode]."""
        is_words = self.values.dtype.kind == "U"
        return np.asarray(self.values != "" if is_words else np.isfinite(self.values))

    @cached_property
    def levels(self) -> np.ndarray:
        """The distinct values, in ascending order."""
        return np.unique(self.values[self.is_known])


@dataclass(frozen=True, eq=False)
class Groups:
    """Episodes sorted by a condition: one group for each word or number, or for each bin.

    Attributes:
        labels: The name of each group, such as "left" or "0.25 to 0.5".
        edges: [group + 1] for bins. A bin holds its lower edge, and the last also its upper one.
    """

    condition: Condition
    labels: Sequence[str]
    edges: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_numeric(self) -> bool:
        """Whether the groups stand for numbers, and so have an order."""
        return self.condition.values.dtype.kind != "U"

    @cached_property
    def index(self) -> np.ndarray:
        """Each episode's group, as [episode], with `NO_GROUP` where it has no value."""
        return self.index_of(self.condition.values)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many episodes each group has, as [group]."""
        return np.bincount(self.index[self.index != NO_GROUP], minlength=len(self))

    @cached_property
    def centres(self) -> np.ndarray:
        """Where to plot each group, as [group]: at its mean value, or for words at 0, 1, 2…"""
        if not self.is_numeric:
            return np.arange(len(self), dtype=float)
        return np.array([self.condition.values[self.index == n].mean() for n in range(len(self))])

    def index_of(self, values: np.ndarray) -> np.ndarray:
        """Return the group [episode] of other episodes, from their values of the same condition."""
        if self.edges is not None:
            is_inside = (self.edges[0] <= values) & (values <= self.edges[-1])
            return np.where(is_inside, np.searchsorted(self.edges[1:-1], values, "right"), NO_GROUP)
        levels = self.condition.levels
        places = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
        return np.where(levels[places] == values, places, NO_GROUP)


def signal_names(episodes: Episodes) -> list[str]:
    """Return the names of the columns that hold one number for each step."""
    return list(number_columns(episodes.steps))


def fact_names(episodes: Episodes) -> list[str]:
    """Return the names of the conditions that are known without reading any step."""
    facts = episodes.episodes
    names = [name for name in facts if name not in _NOT_CONDITIONS and facts[name].ndim == 1]
    has_return = "reward" in facts and np.isfinite(facts["reward"]).any()
    return list(dict.fromkeys([*names, *([RETURN] if has_return else []), LENGTH]))


def condition_of(episodes: Episodes, name: str) -> Condition:
    """Return the condition that `name` stands for, in any letter case and with _ for spaces.

    Args:
        name: A fact of the episodes, "return", "length", a signal, or "SIGNAL at EVENT". A signal
            that changes within episodes is read at the first event at which episodes differ in it.
    """
    facts, signals = fact_names(episodes), signal_names(episodes)
    known = list(dict.fromkeys([*facts, *signals]))
    source, at, event = as_key(name).lower().partition("_at_")
    if at and not _is_among(name, known) and _is_among(source, signals):
        events = events_of(episodes)
        event = match_name(event, list(events), "event")
        return _at_event(episodes, match_name(source, signals, "signal"), event, events[event])
    source = match_name(name, known, "condition")
    if source in facts:
        derived = {RETURN: episodes.episodes.get("reward"), LENGTH: episodes.lengths}
        values = np.asarray(episodes.episodes.get(source, derived.get(source)))
        return Condition(source, values if values.dtype.kind == "U" else values.astype(float))
    rows = episodes.steps[source].astype(float)
    lowest, highest = (edge.reduceat(rows, episodes.first_rows) for edge in (np.fmin, np.fmax))
    if np.array_equal(lowest, highest, equal_nan=True):
        return Condition(source, lowest)
    at_events = [_at_event(episodes, source, *event) for event in named_events(episodes).items()]
    least = _LEAST_SPREAD * (np.nanmax(highest) - np.nanmin(lowest))
    differing = (read for read in at_events if len(read.levels) and np.ptp(read.levels) > least)
    return next(differing, at_events[0])


def _is_among(typed: str, names: Sequence[str]) -> bool:
    return as_key(typed).lower() in (as_key(name).lower() for name in names)


def _at_event(episodes: Episodes, signal: str, event: str, steps: np.ndarray) -> Condition:
    values = episodes.steps[signal][episodes.first_rows + np.maximum(steps, 0)]
    return Condition(signal, np.where(steps >= 0, values.astype(float), np.nan), event)


def groups_of(condition: Condition, bins: int | None = None) -> Groups:
    """Sort episodes into groups, or raise `WorkbenchError` if the condition cannot sort them.

    Args:
        bins: Into how many bins of about equal count to sort a number. By default, up to
            `MOST_GROUPS` distinct values are each a group, and more go into `USUAL_BINS` bins.
    """
    levels, name = condition.levels, Verbatim(condition.name)
    is_words = levels.dtype.kind == "U"
    if not len(levels):
        raise WorkbenchError(f"No episode has a value of {name}, so it cannot group them")
    if len(levels) == 1:
        value = str(levels[0]) if is_words else f"{levels[0]:g}"
        raise ConstantCondition(
            f"All {condition.is_known.sum():,} episodes have the same {name}, {value}, "
            "so it cannot group them"
        )
    if is_words and len(levels) > MOST_GROUPS:
        raise WorkbenchError(
            f"The condition {name} has {len(levels):,} different words, and a plot can tell at "
            f"most {MOST_GROUPS} groups apart. Give the task a condition with fewer words"
        )
    if is_words:
        return Groups(condition, [Verbatim(word) for word in levels.tolist()])
    if len(levels) <= (bins or MOST_GROUPS):
        return Groups(condition, _distinct_texts(levels))
    return _in_bins(condition, bins or USUAL_BINS)


def _in_bins(condition: Condition, bins: int) -> Groups:
    """Cut at values that occur, so that no bin is empty and equal values stay together."""
    levels, values = condition.levels, condition.values[condition.is_known]
    cuts = np.quantile(values, np.arange(1, bins) / bins, method="higher")
    cuts = np.unique(np.maximum(cuts, levels[1]))
    firsts = np.r_[0, np.searchsorted(levels, cuts), len(levels)]  # of each bin, among levels
    lows, highs = levels[firsts[:-1]], levels[firsts[1:] - 1]
    decimals = 1 - int(np.floor(np.log10(np.diff(lows).min())))  # two digits of the narrowest bin
    style = "z.0f" if _are_whole(levels) else f"z.{max(decimals, 0)}f" if decimals < 6 else "z.3g"
    labels = [
        _text(low, style)
        if low == high
        else Message("{low} to {high}", low=_text(low, style), high=_text(high, style))
        for low, high in zip(lows, highs, strict=True)
    ]
    return Groups(condition, labels, np.r_[levels[0], cuts, levels[-1]])


def _distinct_texts(numbers: np.ndarray) -> list[str]:
    """Write distinct numbers whole, or with the fewest digits from three that tell them apart."""
    for style in ["z.0f"] if _are_whole(numbers) else [f"z.{digits}g" for digits in range(3, 18)]:
        texts = [_text(number, style) for number in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.rint(numbers)).all() and np.abs(numbers).max() < 1e9)


def _text(number: float, style: str) -> str:
    return Verbatim(format(number, style).replace("-", "−"))


def group_named(groups: Groups, typed: str) -> int:
    """Return the index of the group with this label. A number also names the bin that holds it."""
    plain = [label.replace("−", "-") for label in groups.labels]
    typed = typed.replace("−", "-")
    if groups.is_numeric and typed not in plain:
        try:
            (index,) = groups.index_of(np.array([float(typed)]))
        except ValueError:
            index = NO_GROUP
        if index != NO_GROUP:
            return int(index)
    return plain.index(match_name(typed, plain, "group"))


def too_small_note(labels: Sequence[str], counts: Sequence[int] | np.ndarray) -> str:
    """Name the groups that have too few episodes for a mean, or return "" if none has."""
    small = [
        with_count(label, count)
        for label, count in zip(labels, counts, strict=True)
        if count < FEWEST_IN_GROUP
    ]
    words = "Too few episodes to average, as that takes {fewest}: {groups}."
    return Message(words, fewest=FEWEST_IN_GROUP, groups=joined(", ", *small)) if small else ""


def with_count(label: str, count: int) -> str:
    """Return a group's label with its number of episodes, as in "left (n = 98)"."""
    return Message("{group} (n = {count:,})", group=label, count=int(count))
