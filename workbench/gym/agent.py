"""A policy as an agent for a plain Gymnasium loop."""

import numpy as np

from workbench.core.observations import batched
from workbench.core.policy import Policy


class Agent:
    """Plays one episode at a time in a Gymnasium loop, and keeps its own state.

    Attributes:
        state: Its groups of units, each [1, unit].
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self.state = self._policy.initial_state(1)

    def act(self, observation: object) -> np.ndarray:
        """The action for the environment's own, whole observation."""
        observations = batched([observation])
        self.state = self._policy.update(observations, self.state)
        action: np.ndarray = np.asarray(self._policy.action(observations, self.state))[0]
        return action

    @property
    def hidden(self) -> np.ndarray:
        """[neuron], as in a row of `steps/hidden`."""
        groups = [group[0] for name, group in self.state.items() if not name.startswith("_")]
        return np.concatenate([np.zeros(0, np.float32), *groups])
