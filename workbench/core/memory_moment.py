"""When an experiment on the memory edits the carried state: at every step, or once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.arguments import as_whole_number
from workbench.core.edits import StateMap
from workbench.core.errors import Unanswerable
from workbench.core.events import START, events_of
from workbench.core.messages import Message
from workbench.core.moments import moment_name, moments_in
from workbench.core.names import match_name
from workbench.core.runner import Runner, Starts

EVERY_STEP = "every step"


@dataclass(frozen=True)
class When:
    """Every step, or the one step that lies `step` after an event.

    The edit changes the state that is carried into that step, whose observation still enters.

    Attributes:
        event: `EVERY_STEP`, an event's name, or empty for the runner's `memory_event`.
        step: With no `event`, 0 stands for the runner's `memory_step`.
    """

    event: str = ""
    step: int = 0

    def resolved(self, runner: Runner) -> "When":
        """Return the moment with its default filled in, or raise if its event is unknown."""
        step = as_whole_number(self.step, "step")
        if not self.event and not step:
            step = runner.memory_step
        event = self.event or runner.memory_event or (START if step else EVERY_STEP)
        if event not in (EVERY_STEP, START, runner.memory_event):
            event = match_name(event, [EVERY_STEP, *events_of(runner.steering_episodes)], "event")
        if event == START and step < 1:
            raise Unanswerable("Nothing is carried into step 0. Choose a later step.")
        return When(event, 0 if event == EVERY_STEP else step)

    @property
    def is_every_step(self) -> bool:
        """Whether a resolved moment stands for all steps."""
        return self.event == EVERY_STEP

    def steps_in(self, runner: Runner, starts: Starts) -> np.ndarray | None:
        """Return a resolved moment as a `StateMap`'s `only_at`: [episode] with -1 for never."""
        if self.is_every_step:
            return None
        if self.event == START:
            return np.full(len(starts), self.step)
        if self.event in runner.events:
            steps = runner.moments(starts, self.event, self.step).steps
        else:  # an event at which the runner cannot pause, such as the end of a drive
            steps = moments_in(runner.cached_replay(starts), self.event, self.step).steps
        return np.where(steps > 0, steps, -1)

    @property
    def words(self) -> str:
        """A resolved moment in words, such as "at every step" or "at vanishing +2"."""
        if self.is_every_step:
            return Message("at every step")
        return moment_name(self.event, self.step)


class CarriedRows(NamedTuple):
    """The states that unaltered episodes carry into the steps of a moment.

    Attributes:
        episode: [row]
        step: [row]: the step into which the state is carried. It was computed one step earlier.
        states: [row, variable]
    """

    episode: np.ndarray
    step: np.ndarray
    states: np.ndarray


def carried_rows(runner: Runner, starts: Starts, when: When) -> CarriedRows:
    """Return the states at a resolved moment, with a row for each episode and step that has one."""
    states = runner.carried_states(starts)
    exists = np.isfinite(states[:, :, 0])
    exists[:, :-1] &= exists[:, 1:]  # an episode's last state is carried into no step
    if (only_at := when.steps_in(runner, starts)) is not None:
        exists &= only_at[:, None] == np.arange(states.shape[1])
    if not exists.any():
        raise Unanswerable(Message("No episode carries a state {when}.", when=when.words))
    episode, step = np.nonzero(exists)
    return CarriedRows(episode, step, states[exists])


def returns_with_other_memory(
    runner: Runner, starts: Starts, when: When, averaged: bool = False
) -> np.ndarray:
    """Return what `starts` earn [episode] with another episode's state at a resolved moment.

    With `averaged`, which is for every step, the state is the mean of those of all the donors.
    """
    if when.is_every_step:
        # Donors from among the starts themselves would make the episodes' losses dependent. They
        # are shuffled, because a task may take its condition from the seed, as in seed % 2.
        donors = np.random.default_rng(0).permutation(runner.other_starts(len(starts)))
        played = runner.play_with_memory_of(starts, donors, averaged)
    else:
        played = runner.rollout(starts, _from_other_episodes(runner, starts, when))
    return runner.metrics[0].values(played)


def _from_other_episodes(runner: Runner, starts: Starts, when: When) -> StateMap:
    """Return the map that gives each episode another's state, once at a resolved moment."""
    donated = carried_rows(runner, runner.other_starts(len(starts)), when).states
    order = np.resize(np.random.default_rng(0).permutation(len(donated)), len(starts))
    return StateMap(offset=donated[order], only_at=when.steps_in(runner, starts))
