"""The training episodes that are under way, which can be saved and taken up again.

An environment cannot be saved without pickling it. We save each episode's seed and its actions so
far, and play them again.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.core.env_calls import reset, running_environment
from workbench.core.episodes import MOST_STEPS, never_ends
from workbench.core.errors import WorkbenchError
from workbench.core.observations import stack_observations
from workbench.gym.coding import Coding
from workbench.gym.config import GymTaskConfig
from workbench.gym.environments import make_env

TRAINING_SEEDS = (2**31, 2**32)  # every held-out episode's seed is below them


class StepOutcome(NamedTuple):
    """What one step of all the episodes gave.

    Attributes:
        rewards: [episode]
        ended: The episodes that ended, each of which has been begun anew.
        last_inputs: [input] after the last step, for each of those that a time limit cut off.
        returns: The returns of the episodes that ended.
    """

    rewards: np.ndarray
    ended: list[int]
    last_inputs: dict[int, np.ndarray]
    returns: list[float]


class EpisodeBatch:
    """Steps several environments in a plain loop.

    Attributes:
        inputs: [episode, input]: what each shows now.
    """

    def __init__(self, task: GymTaskConfig, coding: Coding, seeds: np.ndarray) -> None:
        self._coding = coding
        self._envs = [make_env(task) for _ in seeds]
        if len({id(env.unwrapped) for env in self._envs}) < len(seeds):
            raise WorkbenchError(f"{task.title} must make a new environment at each call")
        self._seeds = seeds.copy()
        self._actions: list[list[Any]] = [[] for _ in seeds]
        self._returns = np.zeros(len(seeds))
        with running_environment():
            self._show([self._begin(index, seed) for index, seed in enumerate(seeds)])

    def step(self, actions: np.ndarray, rng: np.random.Generator) -> StepOutcome:
        """Take `actions` [episode, ...]. New episodes draw their seeds from `rng`."""
        seen = []
        recorded = actions.tolist()  # an environment may clip its action in place
        outcome = StepOutcome(np.empty(len(actions)), [], {}, [])
        with running_environment():
            for index, action in enumerate(actions):
                self._actions[index].append(recorded[index])
                observation, reward, terminated, truncated, _ = self._envs[index].step(action)
                outcome.rewards[index] = reward
                if terminated or truncated:
                    outcome.ended.append(index)
                    outcome.returns.append(self._returns[index] + outcome.rewards[index])
                    if not terminated:
                        outcome.last_inputs[index] = self._coding.inputs(
                            stack_observations([observation])
                        )[0]
                    observation = self._begin(index, rng.integers(*TRAINING_SEEDS))
                elif len(self._actions[index]) >= MOST_STEPS:
                    raise never_ends(self._seeds[index])
                seen.append(observation)
        self._returns += outcome.rewards
        self._returns[outcome.ended] = 0
        self._show(seen)
        if not np.isfinite(outcome.rewards).all():
            raise WorkbenchError("The environment gave a reward that is NaN or infinite")
        return outcome

    def as_arrays(self) -> dict[str, np.ndarray]:
        """Return each episode's seed, actions, return and inputs so far, for a checkpoint."""
        first = self._coding.actions(np.zeros((1, len(self._coding.choices))))  # HDF5 needs a row
        taken = [action for actions in self._actions for action in actions]
        return {
            "under_way/seed": self._seeds.copy(),
            "under_way/length": np.array(list(map(len, self._actions))),
            "under_way/actions": np.array(first.tolist() + taken, first.dtype),
            "under_way/return": self._returns.copy(),
            "under_way/inputs": self.inputs,
        }

    def replay(self, saved: Mapping[str, np.ndarray]) -> bool:
        """Play a new batch on to where `as_arrays` left it, and say whether it arrived there."""
        ends = np.cumsum(saved["under_way/length"])
        seen = []
        with running_environment():
            for index, actions in enumerate(np.split(saved["under_way/actions"][1:], ends[:-1])):
                observation = self._begin(index, self._seeds[index])
                self._actions[index] = actions.tolist()
                for action in actions.copy():
                    observation, _, terminated, truncated, _ = self._envs[index].step(action)
                    if terminated or truncated:
                        return False
                seen.append(observation)
        self._returns = saved["under_way/return"].copy()
        self._show(seen)
        return np.array_equal(self.inputs, saved["under_way/inputs"])

    def close(self) -> None:
        """Close every environment."""
        for env in self._envs:
            env.close()

    def _begin(self, index: int, seed: Any) -> Any:
        self._seeds[index] = seed
        self._actions[index] = []
        return reset(self._envs[index], seed)[0]

    def _show(self, observations: list[Any]) -> None:
        self.inputs = self._coding.inputs(stack_observations(observations))
        if not np.isfinite(self.inputs).all():
            raise WorkbenchError("The environment gave an observation that is NaN or infinite")
