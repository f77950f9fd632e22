"""Environments that play one episode each, side by side."""

from collections.abc import Callable, Container, Generator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from workbench.core.env_calls import reset, running_environment
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.observations import Observations, stack_observations
from workbench.core.previous import Previous
from workbench.core.signals import OWN_COLUMNS, Signals, numbers_in, read_signals
from workbench.core.user_errors import user_code


class EnvBatch:
    """Plays one episode in each environment: `reset` them once, and then `step` until all end.

    Args:
        envs: [episode]
        starts: [episode]

    Attributes:
        infos: The `info` that came with each one's latest observation.
        playing: The indices of the episodes that have not ended.
        lengths: [episode]: how many steps each has taken.
    """

    def __init__(self, envs: list[Any], starts: np.ndarray) -> None:
        self.envs, self.starts = envs, starts
        self.action_space = getattr(envs[0], "action_space", None)
        self._seen: list[Any] = []
        self.infos: list[Any] = []
        self.playing = np.arange(len(envs))
        self.lengths, self._returns = np.zeros(len(envs), int), np.zeros(len(envs))
        self._terminated, self._truncated = np.zeros((2, len(envs)), bool)
        self._last_step: tuple[np.ndarray, np.ndarray] | None = None  # its actions and rewards

    def __len__(self) -> int:
        return len(self.envs)

    def reset(self) -> None:
        """Begin each episode from its start."""
        with running_environment():
            begun = list(map(reset, self.envs, self.starts))
        self._seen, self.infos = map(list, zip(*begun, strict=True))

    def observations(self) -> Observations:
        """Return the latest observations [episode, ...]. An ended episode keeps its last one."""
        with running_environment():
            return stack_observations(self._seen)

    def previous(self) -> Previous:
        """Return the step before, with the rewards as the policy saw them in training."""
        if self._last_step is None:
            return Previous.at_start(self.action_space, self.infos)
        actions, rewards = self._last_step
        told = list(map(_reward_as_trained, self.envs, rewards))
        return Previous.of(actions, np.array(told, float), self.infos)

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Give `actions` [episode, ...] to those that play, and return the rewards [episode]."""
        envs, seen, infos, playing = self.envs, self._seen, self.infos, self.playing
        rewards, terminated, truncated = np.zeros(len(envs)), self._terminated, self._truncated
        given = actions[playing]  # a copy, since an environment may clip its action in place
        with running_environment():
            for i, action in zip(playing.tolist(), given, strict=True):
                seen[i], rewards[i], terminated[i], truncated[i], infos[i] = envs[i].step(action)
        self._last_step = actions, rewards
        self.lengths[playing] += 1
        self._returns += rewards
        self.playing = (~(terminated | truncated)).nonzero()[0]
        return rewards

    def signals(self, functions: Signals, taken: Container[str]) -> dict[str, np.ndarray]:
        """Return the numbers from `functions` and from `info`, each [episode] with NaN for none.

        A name that is `taken` gains a prefix.
        """
        columns: dict[str, np.ndarray] = {}
        for index in self.playing.tolist():
            if not self.infos[index] and not functions:
                continue
            read = read_signals(functions, self.envs[index])
            for name, value in (read | numbers_in(self.infos[index] or {}) | read).items():
                if name in taken or name in OWN_COLUMNS:
                    name = f"env_{name}"
                if name not in columns:
                    columns[name] = np.full(len(self), np.nan)
                columns[name][index] = value
        return columns

    def endings(self, units: Sequence[UnitGroup], which: slice = np.s_[:]) -> Episodes:
        """Return some of the episodes without their steps, and with their last `info`'s numbers."""
        starts, names = self.starts[which], self.starts.dtype.names
        facts = {name: starts[name] for name in names} if names else {"seed": starts}
        facts |= {
            "reward": self._returns[which],
            "terminated": self._terminated[which],
            "truncated": self._truncated[which],
        }
        finals = [numbers_in(info or {}, "final_") for info in self.infos[which]]
        for name in dict.fromkeys(name for numbers in finals for name in numbers):
            facts[name] = np.array([numbers.get(name, np.nan) for numbers in finals])
        copies = {name: values.copy() for name, values in facts.items()}
        return Episodes(self.lengths[which].copy(), {}, copies, units)


def env_batches(
    make_env: Callable[[], Any], starts: np.ndarray, size: int
) -> Generator[tuple[EnvBatch, slice]]:
    """Yield batches of up to `size` new environments, and which of the `starts` each one plays.

    A batch's environments are closed when the next is asked for, or when the generator is closed.
    """
    done = 0
    while done < len(starts):
        with ExitStack() as stack:
            envs = open_envs(make_env, min(size, len(starts) - done), stack)
            which = slice(done, done + len(envs))
            yield EnvBatch(envs, starts[which]), which
        done += len(envs)


def open_envs(make_env: Callable[[], Any], count: int, stack: ExitStack) -> list[Any]:
    """Open `count` environments, or just one if `make_env` always gives the same object."""
    envs: list[Any] = []
    while len(envs) < count:
        with user_code("Making the environment"):
            env = make_env()
        if not hasattr(env, "__enter__"):  # a vector environment, for example
            raise WorkbenchError(
                "GymRunner's function must return a single gymnasium.Env, "
                f"and not a {type(env).__name__}"
            )
        if envs and env.unwrapped is envs[0].unwrapped:
            break
        envs.append(stack.enter_context(env))
    return envs


def _reward_as_trained(env: Any, reward: float) -> float:
    """Return the reward as the policy saw it in training, which a wrapper may have scaled."""
    is_scaled = env.has_wrapper_attr("scaled_reward")
    return float(env.get_wrapper_attr("scaled_reward") if is_scaled else reward)
