"""Not stepping an environment for as long as an episode repeats one that has been played.

If its seed fixes a task, the same actions give the same steps. Many interventions change no action
in most episodes, or break the agent in the same way as others did. The policy always runs, so it
may sample its actions or read the last reward, and only the environment's answers are looked up.
"""

import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np

from workbench.compute.workers import Result
from workbench.core.errors import WorkbenchError
from workbench.core.global_generators import generator_states, keeping_global_generators
from workbench.core.gym_runner import GymRunner
from workbench.gym.wrappers import Env

Outcome = tuple[Any, ...]  # what `reset` or `step` gave
Branches = dict[Hashable, tuple[Outcome, "Branches"]]  # by seed at the root, and then by action

_MOST_BYTES = 96 * 2**20
_MOST_BYTES_OF_STEP = 4096  # images are not kept
_BYTES_OF_BRANCH = 400  # besides the data
_WEIGHED_EVERY = 31  # steps that are kept
# Keeping a step takes as long as a simple task's own, so beyond the first few it must be earned.
_FIRST_STEPS, _FOR_EACH_SPARED, _FOR_EACH_EPISODE = 20_000, 4, 5

_UNCHANGING = (bool, int, float, str, bytes, np.number, np.bool_, type(None))


class _NotRepeatable(WorkbenchError):
    """A task's steps cannot be kept, or it did not repeat them. Play it again without."""


class KnownSteps:
    """The steps that a task has given so far, as a tree.

    Args:
        usual_length: The mean number of steps in an episode.

    Attributes:
        allowance: How many more steps it pays to keep.
    """

    def __init__(self, make_env: Callable[[], Env], usual_length: float) -> None:
        self.make_env, self.usual_length = make_env, usual_length
        with make_env() as env:
            self.spaces = env.observation_space, env.action_space
            # A wrapper's scaled reward is told to the policy, and no step gives it.
            self._is_sound = not env.has_wrapper_attr("scaled_reward")
        self.root: Branches = {}
        self.allowance: float = _FIRST_STEPS
        self._kept = self._bytes = 0

    def sparing(self, runner: GymRunner, play: Callable[[GymRunner], Result]) -> Result:
        """Return `play(runner)`, with known steps looked up. It may read no environment."""
        if self._is_sound:
            looking_up, generators = copy(runner), generator_states()
            looking_up.make_env = partial(_LookedUp, self)
            with suppress(_NotRepeatable), keeping_global_generators():
                result = play(looking_up)
                if generator_states() == generators:  # or one episode could affect another
                    return result
            self._is_sound, self.root = False, {}
        return play(runner)

    def add(self, branches: Branches, key: Hashable, outcome: Outcome) -> Branches:
        """Keep a copy of a step, and return the branches that follow it."""
        if key not in branches:
            branches[key] = _copy_of(outcome), {}
            if not self._kept % _WEIGHED_EVERY:
                self._weigh(branches[key][0])
            self._kept += 1
        return branches[key][1]

    def _weigh(self, outcome: Outcome) -> None:
        if (size := len(pickle.dumps(outcome))) > _MOST_BYTES_OF_STEP:
            raise _NotRepeatable("A step is too large to keep")
        self._bytes += _WEIGHED_EVERY * (size + _BYTES_OF_BRANCH)
        if self._bytes > _MOST_BYTES:
            self.root, self._bytes = {}, 0


class _LookedUp:
    """One episode. At its first unknown step, a real environment catches up and takes over."""

    def __init__(self, known: KnownSteps) -> None:
        self._known, self._branches = known, known.root
        self.observation_space, self.action_space = known.spaces
        self._looked_up: list[tuple[Any, Outcome]] = []  # the seed, and then each action
        self._env: Env | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._env is None:
            self._known.allowance += _FOR_EACH_SPARED * len(self._looked_up)
        else:
            self._known.allowance += _FOR_EACH_EPISODE
            vars(self).pop("step", None)
            self._env.close()

    @property
    def unwrapped(self) -> Self:
        return self

    def has_wrapper_attr(self, name: str) -> bool:
        return False

    def reset(self, *, seed: int) -> Outcome:
        return self._answer(seed, seed)

    def step(self, action: Any) -> Outcome:
        return self._answer(action, _key_of(action))

    def _answer(self, given: Any, key: Hashable) -> Outcome:
        if key in self._branches:
            outcome, self._branches = self._branches[key]
            self._looked_up.append((given, outcome))
            return outcome
        self._env = env = self._known.make_env()
        for number, (earlier, expected) in enumerate(self._looked_up):
            outcome = env.step(earlier) if number else env.reset(seed=earlier)
            if not _are_same(outcome[:-1], expected[:-1]):  # `info` may hold a clock
                raise _NotRepeatable("The same seed and actions gave other steps")
        outcome = env.step(given) if self._looked_up else env.reset(seed=given)
        # From here on, the batch calls one of these in place of our own `step`.
        vars(self)["step"] = env.step
        if self._known.allowance > 0:
            self._known.allowance -= self._known.usual_length
            self._branches = self._known.add(self._branches, key, outcome)
            vars(self)["step"] = self._step_and_keep
        return outcome

    def _step_and_keep(self, action: Any) -> Outcome:
        assert self._env is not None
        key = _key_of(action)  # first, since an environment may clip its action in place
        outcome = self._env.step(action)
        self._branches = self._known.add(self._branches, key, outcome)
        return outcome


def _key_of(action: Any) -> Hashable:
    return action if isinstance(action, np.integer) else (action.dtype.char, action.tobytes())


def _copy_of(value: Any) -> Any:
    """Copy plain data, which an environment may overwrite at its next step."""
    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy()
    if type(value) in (tuple, list):
        return type(value)(map(_copy_of, value))
    if isinstance(value, dict):
        return {key: _copy_of(part) for key, part in value.items()}
    raise _NotRepeatable(f"A {type(value).__name__} cannot be kept")


def _are_same(one: Any, other: Any) -> bool:
    """Whether plain data equals a copy of some other, bit for bit where it is an array."""
    if isinstance(other, np.ndarray):
        return np.asarray(one).tobytes() == other.tobytes()
    if isinstance(other, dict):
        return one.keys() == other.keys() and all(_are_same(one[key], other[key]) for key in other)
    if isinstance(other, tuple | list):
        return len(one) == len(other) and all(map(_are_same, one, other))
    return bool(one == other)
