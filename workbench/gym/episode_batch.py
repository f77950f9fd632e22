"""The training episodes that are under way, which can be saved and taken up again.

An environment cannot be saved without pickling it. We save each episode's seed and its actions so
far, and play them again.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.core.env_calls import reset, running_environment
from workbench.core.episodes import MOST_STEPS, never_ends
from workbench.core.errors import WorkbenchError
from workbench.core.observations import stack_observations
from workbench.core.previous import Previous
from workbench.gym.coding import Coding
from workbench.gym.config import GymTaskConfig
from workbench.gym.environments import make_env

TRAINING_SEEDS = (2**31, 2**32)  # every held-out episode's seed is below them

_MOST_AHEAD = 1000  # steps by which `stagger` plays an episode ahead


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
        no_actions = coding.actions(np.zeros((len(seeds), len(coding.choices))))
        self._previous = Previous(no_actions, np.zeros(len(seeds)), {}, np.zeros(len(seeds), bool))
        with running_environment():
            self._seen = [self._begin(index, seed) for index, seed in enumerate(seeds)]
            self._show()

    def step(
        self, actions: np.ndarray, rng: np.random.Generator, only: Iterable[int] | None = None
    ) -> StepOutcome:
        """Take `actions` [episode, ...], in all episodes or `only` some.

        New episodes draw their seeds from `rng`.
        """
        outcome = StepOutcome(np.zeros(len(actions)), [], {}, [])
        rows = list(range(len(actions)) if only is None else only)
        recorded = actions.tolist()  # an environment may clip its action in place
        self._previous.action[rows] = actions[rows]
        cut_off = []
        with running_environment():
            for index in rows:
                self._actions[index].append(recorded[index])
                step = self._envs[index].step(actions[index])
                self._seen[index], outcome.rewards[index], terminated, truncated, _ = step
                if terminated or truncated:
                    outcome.ended.append(index)
                    if not terminated:
                        cut_off.append(index)
                elif len(self._actions[index]) >= MOST_STEPS:
                    raise never_ends(self._seeds[index])
            if not np.isfinite(outcome.rewards).all():
                raise WorkbenchError("The environment gave a reward that is NaN or infinite")
            self._returns += outcome.rewards
            self._previous.reward[rows] = outcome.rewards[rows]
            self._previous.exists[rows] = True
            if cut_off:
                last_inputs = self._inputs_of(cut_off)
                outcome.last_inputs.update(zip(cut_off, last_inputs, strict=True))
            for index in outcome.ended:
                outcome.returns.append(self._returns[index])
                self._seen[index] = self._begin(index, rng.integers(*TRAINING_SEEDS))
        self._show()
        return outcome

    def stagger(self, rng: np.random.Generator) -> None:
        """Play each episode ahead at random, by its own share of one episode's length.

        Episodes of one length would otherwise stay in step, and each update would see only one
        part of the task.
        """
        count, coding = len(self._envs), self._coding
        shape = (count, len(coding.choices))

        def random_actions() -> np.ndarray:
            if coding.is_discrete:
                return coding.actions(rng.integers(coding.choices, size=shape))
            return coding.actions(rng.uniform(-1, 1, shape))

        length = 1
        while length < _MOST_AHEAD and not self.step(random_actions(), rng, [0]).ended:
            length += 1
        ahead = np.arange(count) * length // count
        for step in range(ahead[-1]):
            self.step(random_actions(), rng, np.flatnonzero(ahead > step))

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
        with running_environment():
            for index, actions in enumerate(np.split(saved["under_way/actions"][1:], ends[:-1])):
                self._seen[index] = self._begin(index, self._seeds[index])
                self._actions[index] = actions.tolist()
                for action in actions.copy():
                    self._previous.action[index], self._previous.exists[index] = action, True
                    step = self._envs[index].step(action)
                    self._seen[index], self._previous.reward[index], terminated, truncated, _ = step
                    if terminated or truncated:
                        return False
        self._returns = saved["under_way/return"].copy()
        self._show()
        return np.array_equal(self.inputs, saved["under_way/inputs"])

    def close(self) -> None:
        """Close every environment."""
        for env in self._envs:
            env.close()

    def _begin(self, index: int, seed: Any) -> Any:
        self._seeds[index] = seed
        self._actions[index] = []
        self._returns[index] = self._previous.reward[index] = 0
        self._previous.exists[index] = False
        return reset(self._envs[index], seed)[0]

    def _inputs_of(self, rows: list[int]) -> np.ndarray:
        before = self._previous
        previous = Previous(before.action[rows], before.reward[rows], {}, before.exists[rows])
        return self._coding.inputs(stack_observations([self._seen[row] for row in rows]), previous)

    def _show(self) -> None:
        self.inputs = self._coding.inputs(stack_observations(self._seen), self._previous)
        if not np.isfinite(self.inputs).all():
            raise WorkbenchError("The environment gave an observation that is NaN or infinite")
