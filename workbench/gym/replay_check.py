"""Checks that a policy and a task play as the user's own loop does, and as they did before."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.gym_runner import GymRunner
from workbench.core.lazy_columns import row_blocks, row_shape
from workbench.core.observation_features import MOST_NUMBERS, Columns
from workbench.core.observations import is_observation
from workbench.core.playing import Recorder
from workbench.core.policy_trials import require_sound
from workbench.gym.player import Player
from workbench.gym.torch_modules import refusing_changed_modules
from workbench.gym.wrappers import Env, OwnRewards, Wrapper, layers_of

_TOLERANCE = 1e-3  # another processor rounds differently
_OPENING_STEPS = 30
_NAMES = {"hidden": "hidden state", "action": "action of the policy"}


def require_sound_policy(player: Player, seed: int) -> None:
    """Raise `WorkbenchError` if the policy's glue makes another agent of the user's model."""
    with player.running(), refusing_changed_modules():
        runner = player.runner()
        with player.make_env() as env:
            scalers = [layer for layer in layers_of(env) if isinstance(layer, OwnRewards)]
        if runner.actor.takes_previous and scalers and not scalers[0].has_statistics:
            raise WorkbenchError(
                "The policy takes the previous reward, which NormalizeReward scaled in training, "
                "but that wrapper has no statistics yet. Give the environment of training, or set "
                "its return_rms. If the policy does not read the reward, leave the wrapper out"
            )
        require_sound(runner.actor, runner.trials(np.array([seed])))


def require_independent_episodes(player: Player, seed: int) -> None:
    """Refuse a task that carries something from one episode to the next.

    Each episode is played in a new environment, so none would get what the ones before it left.
    """

    def opening(env: Env, start: int) -> Mapping[str, np.ndarray]:
        runner = _runner_in(player, _CutOff(env, _OPENING_STEPS))
        steps = runner.rollout(np.array([start]), record=True).steps
        return {name: rows for name, rows in steps.items() if _is_of_task(name)}

    with player.running(), player.make_env() as env:
        first, _, again = (opening(env, start) for start in (seed, seed + 1, seed))
        # Box2D's solver has a history too, whose rounding shows in later observations alone.
        how = _first_difference({n: again[n][:1] for n in filter(is_observation, again)}, first)
        if not how and all(
            np.array_equal(again[n], first[n]) for n in filter(is_observation, first)
        ):
            how = _first_difference(again, first)
        if not how:
            return
        with player.make_env() as other:
            if _first_difference(opening(other, seed), first):
                return  # it is random beyond its seed, which the lab says when it checks a replay
    raise WorkbenchError(
        f"The environment carries something from one episode to the next: played again from the "
        f"same seed, {how}. Freeze any running statistics, and let reset(seed=…) fix the episode. "
        "Or give record the environment itself, which then plays all episodes in turn"
    )


def difference(player: Player, episode: Episodes, most_steps: int, of_policy: bool) -> str:
    """Replay a saved episode, and say how it differs, or return "" if it does not.

    The task is given the saved actions, so that rounding cannot snowball. Without `of_policy`,
    only the observations and the rewards are compared.
    """
    steps = min(most_steps, int(episode.lengths[0]))
    with player.running(), refusing_changed_modules(), player.make_env() as env:
        recorder = Recorder(imitated=episode.steps["action"])
        runner = _runner_in(player, cut_off := _CutOff(env, steps))
        (again,) = runner.one_by_one(episode.episodes["seed"], recorder=recorder)
        is_scaled = any(isinstance(layer, OwnRewards) for layer in layers_of(env))
        space = env.action_space
    again = player.as_saved(again)
    if again.lengths[0] != steps:
        return f"it ends after {again.lengths[0]} steps, and not {episode.lengths[0]}"
    if "terminated" in episode.episodes and steps == episode.lengths[0] and cut_off.had_to:
        return f"it does not end after {steps} steps"
    if ("hidden" in again.steps) != ("hidden" in episode.steps):
        return "only one of them has a hidden state"
    compared = [
        name
        for name in again.steps
        # `info` may hold a clock.
        if (of_policy or _is_of_task(name)) and name not in recorder.signal_names
    ]
    how = _first_difference(again.steps, episode.steps, compared)
    if how.startswith("the action of the policy differs") and isinstance(space, spaces.Box):
        # Some runs hold a distribution's mode unclipped. That is sound if the task clips it.
        clipped = np.clip(episode.steps["action"], space.low, space.high)
        if np.any(clipped != episode.steps["action"]):
            as_clipped = replace(episode, steps={**episode.steps, "action": clipped})
            return difference(player, as_clipped, most_steps, of_policy)
    if is_scaled and how.startswith("the reward"):
        return f"{how}, as it does if the saved rewards were scaled by NormalizeReward"
    return how


def _is_of_task(name: str) -> bool:
    return name == "reward" or is_observation(name)


def _first_difference(now: Columns, before: Columns, names: Iterable[str] | None = None) -> str:
    """Compare the steps and the columns that two episodes both have, or only those `names`."""
    shared = (name for name in (now if names is None else names) if name in before)
    for name in sorted(shared, key="action".__eq__):  # causes first
        what, shape, earlier = _NAMES.get(name, name), row_shape(now, name), row_shape(before, name)
        if shape != earlier:
            return f"the {what} has the shape {shape}, and not {earlier}"
        pairs = zip(_in_pieces(now, name), _in_pieces(before, name), strict=False)
        for first, (ours, theirs) in enumerate(pairs):
            steps = min(len(ours), len(theirs))
            if np.array_equal(ours[:steps], theirs[:steps]):
                continue
            same = np.isclose(ours[:steps], theirs[:steps], _TOLERANCE, _TOLERANCE, equal_nan=True)
            if not (is_same := same.reshape(steps, -1).all(axis=1)).all():
                return f"the {what} differs at step {first + np.argmin(is_same)}"
    return ""


def _in_pieces(columns: Columns, name: str) -> Iterable[np.ndarray]:
    """Give a column [step, ...] whole, or step by step if its rows are large, as images are."""
    if math.prod(row_shape(columns, name)) <= MOST_NUMBERS:
        return [columns[name]]
    return (row[None] for block in row_blocks(columns, name) for row in block)


def _runner_in(player: Player, env: Env) -> GymRunner:
    return GymRunner(lambda: env, player.policy, sample=player.task.samples)


class _CutOff(Wrapper):
    """Ends one episode after `steps` steps, and leaves the environment open."""

    def __init__(self, env: Env, steps: int) -> None:
        super().__init__(env)
        self._steps_left = steps
        self.had_to = False

    def step(self, action: object) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps_left -= 1
        self.had_to = not (self._steps_left or terminated or truncated)
        return observation, reward, terminated, truncated or self.had_to, info

    def close(self) -> None:
        pass
