"""A policy as an agent for a plain Gymnasium loop."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from workbench.core.actor import Actor, Inputs
from workbench.core.carried_state import edited_state, followed_state
from workbench.core.distributions import RandomStreams
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.followers import Witnessed
from workbench.core.observations import stack_observations
from workbench.core.policy import Policy
from workbench.core.previous import Previous


class Agent:
    """Plays one episode at a time in a Gymnasium loop, and keeps its own state.

    Args:
        policy: The policy to play.
        action_space: The task's action space.
        sample: Whether it draws its actions from the policy's distribution.
        running: Gives the context in which the policy's code must run.
        edits: What to change in its state and its actions in each episode.
        signals: Returns the true signals [1] behind the present observation, for followers.

    Attributes:
        state: The agent's groups of units, each [1, unit].
    """

    def __init__(
        self,
        policy: Policy,
        action_space: Any = None,
        sample: bool = False,
        running: Callable[[], AbstractContextManager[Any]] = nullcontext,
        edits: Edits = NO_EDITS,
        signals: Callable[[], Mapping[str, np.ndarray]] | None = None,
    ) -> None:
        self._space = action_space
        self._samples = sample
        self._running = running
        self._edits = edits
        self._signals = signals or _no_signals
        with running():
            self._actor = Actor(policy)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. With its `seed`, an agent that samples acts as in a recording."""
        seeds = [secrets.randbits(64) if seed is None else seed]
        self._streams = RandomStreams(seeds, self._space) if self._samples else None
        self._last_actions: np.ndarray | None = None
        self._impositions = enumerate(self._edits.each_step(sum(g.size for g in self._actor.units)))
        with self._running():
            self.state = self._actor.first_state(1)

    def act(
        self,
        observation: object,
        reward: float | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> Any:
        """Return the action for the environment's own, whole observation.

        A policy that takes `previous` also needs the `reward` and the `info` that came with it.
        """
        previous = self._previous(reward, info) if self._actor.takes_previous else None
        uniforms = self._streams.next_uniforms() if self._streams else None
        inputs = Inputs(1, stack_observations([observation]), previous, self._space, uniforms)
        step, imposed = next(self._impositions)
        with self._running():
            before = edited_state(self._actor, self._edits, step, self.state, 1)
            made = self._actor.step(inputs, before, imposed, forced=self._edits.action_at(step))
            self.state, self._last_actions = made.state, made.actions
            if self._edits.followers:
                carried, playing = self._actor.carried(made.state), np.arange(1)
                now = Witnessed(step, inputs, made.actions, carried, playing, self._signals)
                self.state = followed_state(self._actor, self._edits, now, made.state)
        return made.actions.copy()[0]

    @property
    def hidden(self) -> np.ndarray:
        """The last step's activity [neuron], as in a row of `steps/hidden`."""
        return self._actor.activity(self.state)[0] if self._actor.units else np.zeros(0, np.float32)

    def _previous(self, reward: float | None, info: Mapping[str, Any] | None) -> Previous:
        if self._last_actions is None:
            return Previous.at_start(self._space, [info])
        if reward is None:
            raise WorkbenchError(
                "This policy takes `previous`: call act(observation, reward, info)"
            )
        return Previous.of(self._last_actions, np.array([reward], float), [info])


def _no_signals() -> Mapping[str, np.ndarray]:
    raise Unanswerable("An agent in your own loop is not told the task's true signals.")
