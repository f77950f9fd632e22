"""Whether a policy and a task are still those that played a run's saved episodes."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.gym_runner import GymRunner, Recorder
from workbench.core.observations import Observations, is_observation
from workbench.core.policy import Policy, State
from workbench.gym.environments import Env
from workbench.gym.loading import Player
from workbench.gym.threads import one_torch_thread

_OWN_ACTION = "action of the policy"
_TOLERANCE = 1e-3  # another processor rounds differently


@dataclass
class _Imitator:
    """Takes the saved actions and records the policy's own, so that rounding cannot snowball."""

    policy: Policy
    actions: np.ndarray  # [step, ...]
    step: int = -1

    def initial_state(self, n: int) -> State:
        return self.policy.initial_state(n)

    def update(self, observations: Observations, state: State) -> State:
        self.step += 1
        return self.policy.update(observations, state)

    def action(self, observations: Observations, state: State) -> np.ndarray:
        return self.actions[[self.step]]

    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        policy = self.policy
        outputs = policy.outputs(observations, state) if hasattr(policy, "outputs") else {}
        return {**outputs, _OWN_ACTION: self.policy.action(observations, state)}


@one_torch_thread()
def difference(player: Player, episode: Episodes, most_steps: int, of_policy: bool) -> str:
    """In words, how playing a saved episode again departs from it; empty if it does not.

    Without `of_policy`, only the observations and the rewards are compared.
    """
    steps = min(most_steps, int(episode.lengths[0]))
    imitator = _Imitator(player.policy, episode.steps["action"])
    runner = GymRunner(lambda: _CutOff(player.make_env(), steps), imitator)
    recorder = Recorder()
    (again,) = runner.one_by_one(episode.episodes["seed"], recorder=recorder)
    again = player.as_saved(again)
    if again.lengths[0] != steps:
        return f"it ends after {again.lengths[0]} steps, and not {episode.lengths[0]}"
    was_ended_by_task = "terminated" in episode.episodes and steps == episode.lengths[0]
    if was_ended_by_task and again.fact("final_workbench_cut_off"):
        return f"it does not end after {steps} steps"
    if ("hidden" in again.steps) != ("hidden" in episode.steps):
        return "only one of them has a hidden state"
    for name, rows in again.steps.items():
        before = episode.steps.get("action" if name == _OWN_ACTION else name)
        if before is None or name in recorder.signal_names:  # `info` may hold a clock
            continue
        if not (of_policy or name == "reward" or is_observation(name)):
            continue
        if rows.shape != before[:steps].shape:
            return f"the {name} has the shape {rows.shape[1:]}, and not {before.shape[1:]}"
        same = np.isclose(rows, before[:steps], _TOLERANCE, _TOLERANCE, equal_nan=True)
        if not same.all():
            step = np.argmin(same.reshape(steps, -1).all(axis=1))
            return f"the {'hidden state' if name == 'hidden' else name} differs at step {step}"
    return ""


class _CutOff(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Ends an episode after so many steps, and says in `info` whether it had to."""

    def __init__(self, env: Env, steps: int) -> None:
        super().__init__(env)
        self._steps_left = steps

    def step(self, action: object) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self._steps_left -= 1
        cut_off = not (self._steps_left or terminated or truncated)
        return observation, reward, terminated, truncated or cut_off, {"workbench_cut_off": cut_off}
