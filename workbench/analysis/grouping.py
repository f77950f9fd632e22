"""From the selection's one choice of condition to the groups that every grouped view draws."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.analysis.alignment import ALIGN as ALIGN
from workbench.analysis.trials import Trials, trials_job
from workbench.compute.jobs import Job
from workbench.core.conditions import (
    FEWEST_IN_GROUP,
    MOST_GROUPS,
    NO_GROUP,
    Groups,
    condition_of,
    group_named,
    groups_of,
    too_small_note,
    with_count,
)
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.names import match_name
from workbench.plots.colours import Colour, Dash, group_style
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

CONDITION, GROUP = "condition", "group"  # the selection's choices
BINS = Knob("bins", 2, MOST_GROUPS, step=1)
THIS_EPISODE = Knob.choice("this_episode", "hidden", "shown")  # among the groups
GROUPING_CHOICES = (CONDITION, GROUP)
ALIGNED_CHOICES = (*GROUPING_CHOICES, ALIGN)

_MOST_NAMED_IN_FULL = 3  # groups


class Group(NamedTuple):
    """One group as every view draws it.

    Attributes:
        number: Its index in `Groups`.
        name: Its label without a count.
        members: [member]: its episodes, as indices into the trials.
        short_name: What a crowded legend has in place of `name`, if anything.
    """

    number: int
    name: str
    members: np.ndarray
    colour: Colour
    dash: Dash
    short_name: str = ""

    @property
    def label(self) -> str:
        """The group's name with its number of episodes, for a legend."""
        return with_count(self.short_name or self.name, len(self.members))

    @property
    def has_mean(self) -> bool:
        """Whether it has enough episodes to be averaged."""
        return len(self.members) >= FEWEST_IN_GROUP


@dataclass(frozen=True, eq=False)
class Grouping:
    """A run's trials, sorted by the selected condition.

    Attributes:
        groups: All the condition's groups, or None if no condition is chosen.
        shown: The groups to draw: all of them, or the one that the selection picks out. With no
            condition, there is one group of all the episodes.
        note: Sentences on which episodes these are, and on any that no group shows.
    """

    trials: Trials
    groups: Groups | None
    shown: list[Group]
    note: str

    @property
    def title(self) -> str:
        """The condition's name, for an axis or a column."""
        return condition_title(self.groups) if self.groups else ""

    def having(self, event: str) -> "Grouping":
        """Return the grouping with only those episodes in which an event happens."""
        happens = self.trials.events[event] >= 0
        shown = [
            group._replace(members=group.members[happens[group.members]]) for group in self.shown
        ]
        lacking = sum(len(group.members) for group in self.shown) - sum(
            len(g.members) for g in shown
        )
        words = "{count:,} episodes have no “{event}”, and are left out."
        left_out = Message(words, count=lacking, event=translatable(event)) if lacking else ""
        return Grouping(self.trials, self.groups, shown, sentences(self.note, caution(left_out)))

    def too_small(self) -> str:
        """Return a caution that names each group with too few episodes for a mean."""
        names = [group.name for group in self.shown]
        return caution(too_small_note(names, [len(group.members) for group in self.shown]))


def condition_title(groups: Groups) -> str:
    """Return the name of the groups' condition, as a label that can be translated."""
    source, event = translatable(groups.condition.source), groups.condition.event
    return (
        Message("{signal} at {event}", signal=source, event=translatable(event))
        if event
        else source
    )


def needs_trials(run: AnyRun, selection: Selection) -> Job[Trials]:
    """Return the job that every grouped view needs, for use as its `needs`."""
    return trials_job(run, selection.checkpoint)


def grouping_of(run: AnyRun, selection: Selection) -> Grouping:
    """Sort a run's trials by the selected condition. A bad condition raises `WorkbenchError`."""
    trials = needs_trials(run, selection).awaited()
    is_altered = selection.intervention or selection.scenario
    unaltered = "The groups' episodes are unaltered." if is_altered else ""
    if not (name := selection.choice(CONDITION)):
        everything = Group(0, Message("all episodes"), np.arange(len(trials.keys)), "blue", "solid")
        return Grouping(trials, None, [everything], sentences(trials.note, caution(unaltered)))
    bins = selection.read(BINS)
    groups = groups_of(condition_of(trials.episodes, name), None if np.isnan(bins) else int(bins))
    title = condition_title(groups)
    shown = [
        Group(
            number,
            Message(
                "{condition}: {value}", condition=title, value=_value_name(run, groups, number)
            ),
            np.flatnonzero(groups.index == number),
            *group_style(number, len(groups), groups.is_numeric),
        )
        for number in range(len(groups))
    ]
    if only := selection.choice(GROUP):
        shown = [shown[group_named(groups, only)]]
    if len(shown) > _MOST_NAMED_IN_FULL:  # the first entry of the legend names the condition
        shown[1:] = [
            own._replace(short_name=_value_name(run, groups, own.number)) for own in shown[1:]
        ]
    without = int((groups.index == NO_GROUP).sum())
    words = "{count:,} episodes have no {name}, and are left out."
    left_out = Message(words, count=without, name=title) if without else ""
    note = sentences(trials.note, caution(left_out), caution(unaltered))
    return Grouping(trials, groups, shown, note)


def _value_name(run: AnyRun, groups: Groups, number: int) -> str:
    """Return a group's label. A study's own word can be translated, and a user's cannot."""
    is_our_word = not (groups.is_numeric or run.lab_setup.has_own_signals)
    return translatable(str(groups.labels[number])) if is_our_word else groups.labels[number]


def aligned_event(trials: Trials, selection: Selection) -> str:
    """Return the name of the event to which the selection aligns, which is at first the start."""
    return match_name(
        selection.choice(ALIGN) or next(iter(trials.events)), list(trials.events), "event"
    )


def opening(trials: Trials, selection: Selection, episode: int, row: int) -> Selection:
    """Return the selection that opens a clicked episode at a row, and draws it among the groups."""
    return trials.opening(selection.with_knob(THIS_EPISODE, 1), episode, row)


def typical_member(values: np.ndarray, members: np.ndarray) -> int:
    """Return the one of `members` whose row of `values` [member, ...] is nearest to their mean."""
    rows = values.reshape(len(members), -1).astype(float)
    known = np.isfinite(rows)
    means = np.where(known, rows, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    squares = np.where(known, rows - means, 0) ** 2
    distances = np.where(
        known.any(axis=1), squares.sum(axis=1) / np.maximum(known.sum(axis=1), 1), np.inf
    )
    return int(members[distances.argmin()])
