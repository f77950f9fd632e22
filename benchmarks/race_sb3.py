"""sb3-contrib's side of the race: RecurrentPPO with one LSTM that actor and critic share."""

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.race_tasks import HIDDEN, AsWeSeeIt, Judge

SHARED_LSTM = {"lstm_hidden_size": HIDDEN, "shared_lstm": True, "enable_critic_lstm": False}
ZOO_HEADS = {"ortho_init": False, "activation_fn": torch.nn.ReLU, "net_arch": [64]}

DEFAULTS = {"n_envs": 1, "normalize": False, "n_timesteps": 10**7}
# RL Zoo 2.9's settings for Acrobot-v1 and LunarLanderNoVel. It has none for POPGym, whose tasks
# get the settings that we found for sb3-contrib on RepeatPreviousEasy.
_POPGYM = (
    {"n_envs": 32, "n_timesteps": 5 * 10**6, "n_steps": 64, "batch_size": 1024, "n_epochs": 4}
    | {"gamma": 0.98, "gae_lambda": 0.9, "learning_rate": lambda left: 3e-3 * left}
    | {"heads": ZOO_HEADS}
)
TUNED = {
    "Acrobot": {"n_envs": 16, "n_timesteps": 10**7, "n_steps": 256, "n_epochs": 4}
    | {"gamma": 0.99, "gae_lambda": 0.94},
    "LunarLander": {"n_envs": 32, "n_timesteps": 10**7, "n_steps": 512, "n_epochs": 4}
    | {"gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01, "heads": ZOO_HEADS},
    "CountRecallEasy": _POPGYM,
    "MineSweeperEasy": _POPGYM,
}


def new_model(task, seed, n_envs, normalize=True, heads=None, **settings):
    envs = make_vec_env(lambda: AsWeSeeIt(task), n_envs, seed)
    if normalize:  # one-hot codes are left as they are
        envs = VecNormalize(envs, norm_obs=bool(task.hide), gamma=settings["gamma"])
    network = SHARED_LSTM | (heads or {})
    return RecurrentPPO(
        "MlpLstmPolicy", envs, seed=seed, device="cpu", policy_kwargs=network, **settings
    )


def mean_return(model, task, seeds):
    envs = [AsWeSeeIt(task) for _ in seeds]
    seen = np.array([env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)])
    statistics = model.get_vec_normalize_env()
    playing, state, total = set(range(len(envs))), None, 0.0
    while playing:
        inputs = statistics.normalize_obs(seen) if statistics else seen
        actions, state = model.predict(inputs, state, deterministic=True)
        for index in sorted(playing):
            seen[index], reward, terminated, truncated, _ = envs[index].step(actions[index])
            total += reward
            if terminated or truncated:
                playing.remove(index)
    return total / len(envs)


class Judged(BaseCallback):
    def __init__(self, task, judge):
        super().__init__()
        self.task, self.judge = task, judge

    def _on_rollout_start(self):
        self.judge.look(lambda seeds: mean_return(self.model, self.task, seeds))

    def _on_step(self):
        return not self.judge.is_over()


def race(task, seed, settings, patience):
    """Train until the judge stops it, and return the judge and the steps that were taken."""
    settings = dict(settings)
    steps = settings.pop("n_timesteps")
    model = new_model(task, seed, **settings)
    judge = Judge(task.score, patience)
    model.learn(steps, Judged(task, judge))
    return judge, model.num_timesteps
