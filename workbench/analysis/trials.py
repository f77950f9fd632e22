"""The many episodes over which grouped views average, and their principal components."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.compute.jobs import Job, analysis
from workbench.core.conditions import CHOICE, fact_names, signal_names
from workbench.core.episodes import Episodes, Event
from workbench.core.events import END, START, named_events
from workbench.core.messages import Message
from workbench.core.observations import is_observation
from workbench.core.statistics import Components, components_of
from workbench.plots.selection import Selection
from workbench.runs.lab_types import TrialSource
from workbench.runs.study import AnyRun

PLOTTED_COMPONENTS = 3

_MOST_NUMBERS = 25_000_000  # of activity
_MOST_CONTROLS = 8  # numbers of a continuous action, each of which becomes a signal
_NO_SIGNALS = ("hidden", "probabilities", "step")


@dataclass(frozen=True, eq=False)
class Trials:
    """Many unaltered episodes of one network, with only what grouped views read.

    Attributes:
        episodes: Their steps have `hidden`, if the run has any, and each signal as [row]. A
            discrete action is also the fact `choice`, which names the episode's last action.
        keys: [episode]: the number with which `Selection.with_episode` opens each.
        steps_per_row: For how many of the task's steps each row stands.
        note: A sentence that says which episodes they are.
        events: Each event's row within its episode, as [episode] with -1 for none, by name.
        components: The principal components of `hidden` over all the rows, if there is any.
        projections: [row, component]: `hidden` on the first `PLOTTED_COMPONENTS` of them.
    """

    episodes: Episodes
    keys: np.ndarray
    steps_per_row: int
    note: str
    events: dict[str, np.ndarray]
    components: Components | None
    projections: np.ndarray

    @cached_property
    def signals(self) -> list[str]:
        """The names of the columns that hold one number for each row."""
        return signal_names(self.episodes)

    def opening(self, selection: Selection, episode: int, row: int | None = None) -> Selection:
        """Return the selection that opens one of the episodes, at a row within it if given."""
        step = None if row is None else int(row) * self.steps_per_row
        return replace(selection.with_episode(int(self.keys[episode])), opens_at=step)


def trials_job(run: AnyRun, checkpoint: int | None) -> Job[Trials]:
    """Make the background job that reads or plays the episodes for grouped views."""
    return analysis("Gathering the episodes", _gather_trials, run, checkpoint)


def condition_names(run: AnyRun, checkpoint: int) -> list[str]:
    """Return the names of the conditions to offer. Nothing is played, and no step is read."""
    if (own := run.lab_setup.conditions) is not None:
        return list(own)
    saved = run.study.episodes(run, checkpoint)
    *facts, length = fact_names(saved)
    choice = [CHOICE] if _has_discrete_action(saved.episode(0)) else []
    words = [name for name in facts if name in saved.episodes]
    names = [*words, *run.lab_setup.targets(checkpoint), *choice, *facts, length]
    return list(dict.fromkeys(names))


def _gather_trials(run: AnyRun, checkpoint: int) -> Trials:
    source = run.lab_setup.trials(checkpoint) or _saved_trials(run, checkpoint)
    episodes = with_choice(run, source.episodes)
    components, projections = None, np.zeros((episodes.total_steps, 0))
    if "hidden" in episodes.steps:
        components = components_of(episodes.steps["hidden"], PLOTTED_COMPONENTS)
        projections = components.project(episodes.steps["hidden"]).astype(np.float32)
    events = named_events(episodes)
    return Trials(
        episodes, source.keys, source.steps_per_row, source.note, events, components, projections
    )


def _saved_trials(run: AnyRun, checkpoint: int) -> TrialSource:
    """Read the saved episodes one by one, so that their observations never are all in memory."""
    saved = run.study.episodes(run, checkpoint)
    neurons = max(sum(group.size for group in saved.units), 1)
    count = max(int(np.searchsorted(np.cumsum(saved.lengths) * neurons, _MOST_NUMBERS, "right")), 1)
    names = [name for name in _plotted_columns(saved.episode(0)) if name in saved.steps]
    parts = []
    for index in range(count):
        episode = saved.episode(index)
        steps = {name: np.array(episode.steps[name]) for name in names}
        parts.append(
            Episodes(episode.lengths, steps, episode.episodes, saved.units, episode.events)
        )
    note = Message("From the {count:,} saved episodes.", count=count)
    if count < len(saved):
        words = "From the first {count:,} of the {total:,} saved episodes."
        note = Message(words, count=count, total=len(saved))
    episodes = Episodes.concatenate(parts)
    found = run.lab_setup.events(episodes)  # derived once, and then kept like the named ones
    events = [Event(name, steps) for name, steps in found.items() if name not in (START, END)]
    return TrialSource(replace(episodes, events=events), np.arange(count), note)


def _plotted_columns(episode: Episodes) -> list[str]:
    signals = [name for name in signal_names(episode) if not is_observation(name)]
    return list(dict.fromkeys([*(n for n in signals if n not in _NO_SIGNALS), "action", "hidden"]))


def _has_discrete_action(episodes: Episodes) -> bool:
    actions = episodes.steps.get("action")
    return actions is not None and actions.ndim == 1 and actions.dtype.kind in "iu"


def with_choice(run: AnyRun, episodes: Episodes) -> Episodes:
    """Add the last discrete action as the fact `choice`, or a continuous action as signals."""
    if "action" not in episodes.steps:
        return episodes
    if _has_discrete_action(episodes):
        last = episodes.steps["action"][episodes.first_rows + episodes.lengths - 1]
        names = dict(enumerate(run.browser.discrete_actions()))
        words = np.array([names.get(action, f"action {action}") for action in last.tolist()])
        return replace(episodes, episodes={CHOICE: words, **episodes.episodes})
    steps = dict(episodes.steps)
    controls = steps.pop("action").reshape(episodes.total_steps, -1)
    if controls.shape[1] == 1:
        steps["action"] = controls[:, 0]
    elif controls.shape[1] <= _MOST_CONTROLS:
        steps |= {f"action {index}": values for index, values in enumerate(controls.T)}
    return replace(episodes, steps=steps)
