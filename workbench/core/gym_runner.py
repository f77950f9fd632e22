"""The plain runner: any policy in any Gymnasium environment."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.policy import Policy, State, Weights
from workbench.core.runner import Override, Runner, Starts

FIRST_HELD_OUT_SEED = 1_000_000
_BATCH = 32  # episodes that are played side by side

Row = dict[str, Any]


class GymRunner(Runner):
    """Each study's fast runner is tested against this one.

    A start is a seed for `reset`, or a record whose fields are its `options`. The numbers in an
    environment's `info` are recorded as signals, beside the observation that they came with.

    Args:
        make_env: Gives a new environment.
        policy: What plays it.
        units: The groups of the policy's state that are neurons; all of them unless given.
        episodes: How many held-out episodes the lab plays. Their seeds begin at 1,000,000.
    """

    def __init__(
        self,
        make_env: Callable[[], Any],
        policy: Policy,
        units: Sequence[UnitGroup] = (),
        episodes: int = 50,
    ) -> None:
        self.make_env = make_env
        self.policy = policy
        first_state = policy.initial_state(1)
        self.units = units or [
            UnitGroup(name, group.shape[1]) for name, group in first_state.items()
        ]
        self.held_out = {"": FIRST_HELD_OUT_SEED + np.arange(episodes)}
        self.weights = getattr(policy, "weights", {})
        self.connections = getattr(policy, "connections", ())

    def play(
        self, starts: Starts, override: Override | None, weights: Weights | None, record: bool
    ) -> Episodes:
        policy = self.policy.with_weights(weights) if weights else self.policy  # type: ignore[attr-defined]
        batches = []
        for first in range(0, len(starts), _BATCH):
            batch = slice(first, first + _BATCH)
            own = override
            if override and len(override.values) > 1:
                own = replace(override, values=override.values[batch])
            batches.append(self._play_batch(starts[batch], policy, own, record))
        return Episodes.concatenate(batches)

    def _play_batch(
        self, starts: Starts, policy: Policy, override: Override | None, record: bool
    ) -> Episodes:
        lengths, returns = np.zeros(len(starts), int), np.zeros(len(starts))
        rows: list[list[Row]] = [[] for _ in starts]
        with ExitStack() as stack:
            envs = [stack.enter_context(self.make_env()) for _ in starts]
            seen, infos = map(list, zip(*map(_reset, envs, starts), strict=True))
            state, playing, step = policy.initial_state(len(starts)), list(range(len(starts))), 0
            while playing:
                observations = np.array(seen)
                state = self._update(
                    policy if step else self.policy, observations, state, override, step
                )
                actions = policy.action(observations, state)
                columns = self._columns(policy, observations, state, actions) if record else {}
                for index in list(playing):
                    signals = infos[index]
                    seen[index], reward, terminated, truncated, infos[index] = envs[index].step(
                        actions[index]
                    )
                    lengths[index] += 1
                    returns[index] += reward
                    if record:
                        own = {name: values[index] for name, values in columns.items()}
                        rows[index].append(_numbers_in(signals) | own | {"reward": float(reward)})
                    if terminated or truncated:
                        playing.remove(index)
                step += 1
        fields = (
            {name: starts[name] for name in starts.dtype.names}
            if starts.dtype.names
            else {"seed": starts}
        )
        return Episodes(lengths, _as_columns(rows), fields | {"reward": returns}, self.units)

    def _update(
        self,
        policy: Policy,
        observations: np.ndarray,
        state: State,
        override: Override | None,
        step: int,
    ) -> State:
        imposed = override.at(np.array([step]), len(self.neuron_names))[:, 0] if override else None
        for stage in getattr(policy, "stages", [policy.update]):
            state = impose(stage(observations, state), imposed, self.units)
        return state

    def _columns(
        self, policy: Policy, observations: np.ndarray, state: State, actions: np.ndarray
    ) -> Mapping[str, np.ndarray]:
        outputs = policy.outputs(observations, state) if hasattr(policy, "outputs") else {}
        hidden = np.hstack([state[group.name] for group in self.units])
        return {**outputs, "observation": observations, "hidden": hidden, "action": actions}


def impose(state: State, values: np.ndarray | None, units: Sequence[UnitGroup]) -> State:
    """The state with `values` [episode or 1, neuron] put in, where they are not NaN."""
    if values is None:
        return state
    groups = np.split(values, np.cumsum([group.size for group in units])[:-1], axis=1)
    return {**state} | {
        group.name: np.where(np.isnan(imposed), state[group.name], imposed)
        for group, imposed in zip(units, groups, strict=True)
    }


def _reset(env: Any, start: Any) -> tuple[np.ndarray, Row]:
    if start.dtype.names:
        observation, info = env.reset(
            seed=0, options=dict(zip(start.dtype.names, start, strict=True))
        )
    else:
        observation, info = env.reset(seed=int(start))
    return observation, info


def _numbers_in(info: Row) -> Row:
    return {
        name: value for name, value in info.items() if isinstance(value, int | float | np.number)
    }


def _as_columns(episodes: list[list[Row]]) -> dict[str, np.ndarray]:
    """A signal that some rows lack is left out."""
    columns = defaultdict(list)
    for row in (row for rows in episodes for row in rows):
        for name, value in row.items():
            columns[name].append(value)
    count = sum(map(len, episodes))
    return {name: np.array(values) for name, values in columns.items() if len(values) == count}
