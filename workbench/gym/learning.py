"""The jobs of training, which run in a worker. Each takes arrays and returns arrays."""

import hashlib
import time
from collections.abc import Mapping

import numpy as np
from cachetools import LRUCache

from workbench.core.errors import WorkbenchError
from workbench.core.gym_runner import FIRST_HELD_OUT_SEED
from workbench.gym.coding import Coding
from workbench.gym.config import RESTARTS, TrainedConfig
from workbench.gym.environments import make_env
from workbench.gym.episode_batch import TRAINING_SEEDS, EpisodeBatch
from workbench.gym.names import names_as_arrays
from workbench.gym.player import Player
from workbench.gym.ppo import PPO
from workbench.gym.saving import Arrays, connections_as_arrays, play_and_save
from workbench.gym.threads import one_torch_thread
from workbench.gym.trained_policy import TrainedPolicy
from workbench.gym.wrappers import OwnRewards
from workbench.store.events import Event

_JOB_SECONDS = 0.5  # the results do not depend on it

# The episodes that the last jobs left here, so that the next need not play them again.
_under_way: LRUCache[tuple[TrainedConfig, bytes], EpisodeBatch] = LRUCache(4)


@one_torch_thread()
def untrained_state(config: TrainedConfig, seed: int) -> Arrays:
    """Return the learner's state before its first update."""
    with make_env(config.task) as env:
        coding = Coding.of(env, config.task.hidden_entries, config.network.previous)
        if coding.previous.any() and isinstance(env, OwnRewards):
            raise WorkbenchError(
                "The network would be given the step before, so leave NormalizeReward out of the "
                "environment. The preset gym scales rewards itself"
            )
    learner = PPO(config, coding, seed)
    episodes = _new_episodes(learner)
    return _save_state(learner, episodes, restarts=0)


@one_torch_thread()
def advance(
    config: TrainedConfig, seed: int, state: Arrays, last_update: int
) -> tuple[Arrays, list[Event]]:
    """Train for about half a second, but not beyond `last_update`.

    Returns:
        The new state, and a point of the curve for each update. Its `seconds` count from the
        job's start.
    """
    started = time.perf_counter()
    learner = PPO(config, Coding.from_arrays(state), seed)
    learner.load_arrays(state)
    restarts = int(state[RESTARTS][0])
    episodes = _under_way.pop((config, _key_of(state)), None)
    if episodes is None:
        episodes = EpisodeBatch(config.task, learner.coding, state["under_way/seed"])
        if not episodes.replay(state):  # the task has randomness that its seed does not fix
            episodes.close()
            episodes = _new_episodes(learner)
            learner.state.zero_()
            restarts += 1

    events: list[Event] = []
    deadline = time.perf_counter() + _JOB_SECONDS
    while learner.updates < last_update and (not events or time.perf_counter() < deadline):
        losses = learner.update(episodes)
        finished = learner.recent_returns[~np.isnan(learner.recent_returns)]
        events.append(
            {
                "steps": learner.updates * config.ppo.steps_per_update,
                "reward": float(finished.mean()) if len(finished) else None,
                **losses,
                "seconds": time.perf_counter() - started,
            }
        )
    return _save_state(learner, episodes, restarts), events


def snapshot(config: TrainedConfig, state: Arrays) -> tuple[Arrays, Arrays, dict[str, bytes]]:
    """Return a checkpoint, the index of its held-out episodes, and their files by name."""
    with make_env(config.task) as env:
        state = state | names_as_arrays(env)  # the policy names its hidden entries by them
    policy = TrainedPolicy(config, state)
    seeds = FIRST_HELD_OUT_SEED + np.arange(config.training.saved_episodes)
    files: dict[str, bytes] = {}
    is_last = state["learner/updates"][0] == config.updates
    rendered = config.training.rendered_episodes
    rendered = rendered if is_last else min(rendered, 1)  # rendering is slower than training
    index = play_and_save(Player(policy, config.task), seeds, rendered, files.__setitem__)
    returns = {"returns": index["episodes/reward"]}
    return state | connections_as_arrays(policy) | returns, index, files


def _new_episodes(learner: PPO) -> EpisodeBatch:
    rng = np.random.default_rng([learner.seed, learner.updates, 1])
    seeds = rng.integers(*TRAINING_SEEDS, learner.config.ppo.environments)
    episodes = EpisodeBatch(learner.config.task, learner.coding, seeds)
    if learner.config.ppo.stagger == "true":
        episodes.stagger(rng)
    return episodes


def _save_state(learner: PPO, episodes: EpisodeBatch, restarts: int) -> Arrays:
    """Return the learner's state, and cache its episodes in this worker for the next job."""
    state = learner.as_arrays() | episodes.as_arrays() | {RESTARTS: np.array([restarts])}
    _under_way[learner.config, _key_of(state)] = episodes
    return state


def _key_of(state: Mapping[str, np.ndarray]) -> bytes:
    parts = (state[f"under_way/{name}"].tobytes() for name in ("seed", "length", "actions"))
    return hashlib.sha256(b"".join(parts)).digest()
