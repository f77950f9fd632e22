"""Users' own agents: training and recording beside sb3-contrib, and a very long recording."""

import argparse
import gc
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median
from threading import Event

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import workbench
from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import until_drawn
from tests.support import trained

SEEDS = (10, 11, 12)  # the defaults were chosen on others
PATIENCE = 300  # seconds, after which a seed is stopped and counted as that long
HIDDEN = 64
TASKS = {  # the environment, the entries that are hidden, and the score to reach
    "CartPole": ("CartPole-v1", [1, 3], 475),
    "RepeatPrevious": ("popgym:popgym-RepeatPreviousEasy-v0", [], 0.9),
    "Pendulum": ("Pendulum-v1", [2], -220),
}
_ZOO_NETWORK = {
    "ortho_init": False,
    "activation_fn": torch.nn.ReLU,
    "lstm_hidden_size": HIDDEN,
    "net_arch": {"pi": [64], "vf": [64]},
}
# RL Zoo's settings for CartPoleNoVel-v1 and PendulumNoVel-v1, with a network of our size. It has
# none for POPGym. Each has the number of environments, and the steps over which a rate falls to 0.
THEIR_SETTINGS = {
    "CartPole": (
        8,
        100_000,
        {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
        | {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left}
        | {"policy_kwargs": _ZOO_NETWORK},
    ),
    "RepeatPrevious": (
        32,
        500_000,
        {"n_steps": 64, "batch_size": 1024, "n_epochs": 4, "gamma": 0.98, "gae_lambda": 0.9}
        | {"learning_rate": lambda left: 3e-3 * left, "policy_kwargs": _ZOO_NETWORK},
    ),
    "Pendulum": (
        4,
        10_000_000,
        {"n_steps": 1024, "n_epochs": 10, "gamma": 0.9, "gae_lambda": 0.95, "learning_rate": 1e-3}
        | {"use_sde": True, "sde_sample_freq": 4, "policy_kwargs": _ZOO_NETWORK},
    ),
}


def masked(task):
    name, hide, _ = TASKS[task]
    env = gymnasium.make(name)
    if not hide:
        return env
    seen = np.delete(np.arange(env.observation_space.shape[0]), hide)
    space = gymnasium.spaces.Box(-np.inf, np.inf, seen.shape)
    return gymnasium.wrappers.TransformObservation(env, lambda whole: whole[seen], space)


class UntilScore(BaseCallback):
    def __init__(self, score):
        super().__init__()
        self.score = score
        self.started = time.perf_counter()
        self.seconds = PATIENCE

    def _on_step(self):
        elapsed = time.perf_counter() - self.started
        last = [episode["r"] for episode in self.model.ep_info_buffer][-50:]
        if len(last) == 50 and np.mean(last) >= self.score:
            self.seconds = min(elapsed, PATIENCE)
            return False
        return elapsed < PATIENCE


def their_model(task, seed):
    count, steps, settings = THEIR_SETTINGS[task]
    envs = make_vec_env(lambda: masked(task), count, seed)
    envs = VecNormalize(envs, norm_obs=bool(TASKS[task][1]), gamma=settings["gamma"])
    return RecurrentPPO("MlpLstmPolicy", envs, seed=seed, device="cpu", **settings), steps


def their_seconds(task, seed):
    watcher = UntilScore(TASKS[task][2])
    model, steps = their_model(task, seed)
    model.learn(steps, watcher)
    return watcher.seconds


class StopAtScore(Event):
    """Notes when the curve on disk first shows the score, as a user who watched it would."""

    def __init__(self, folder, score):
        super().__init__()
        self.events = folder / "events.jsonl"
        self.score = score
        self.started = time.perf_counter()
        self.seconds = PATIENCE

    def is_set(self):
        elapsed = time.perf_counter() - self.started
        rewards = (json.loads(line)["reward"] for line in self.events.read_text().splitlines())
        if any(reward is not None and reward >= self.score for reward in rewards):
            self.seconds = min(self.seconds, elapsed)
        return elapsed >= self.seconds


def our_settings(task, cell):
    env, hide, _ = TASKS[task]
    return {"env": env, "hide": hide, "cell": cell, "hidden": HIDDEN}


def our_seconds(task, seed):
    """With the preset's defaults, and all that a run does: checkpoints, episodes and frames."""
    folder = Path(f"race-{task}-{seed}").absolute()
    watcher = StopAtScore(folder, TASKS[task][2])
    trained("gym", folder, seed, watcher, **our_settings(task, "lstm"))
    return watcher.seconds


def race():
    """Seconds until the last 50 training episodes reach the score, on one core."""
    their_model("CartPole", 0)[0].learn(256)  # so that neither side is timed while it imports
    trained("gym", Path("warm-up"), steps=1, checkpoints=1)
    ratios = []
    for task in TASKS:
        ours = [our_seconds(task, seed) for seed in SEEDS]
        report(f"{task}, workbench", ", ".join(f"{seconds:.1f}" for seconds in ours))
        theirs = [their_seconds(task, seed) for seed in SEEDS]
        report(f"{task}, sb3-contrib", ", ".join(f"{seconds:.1f}" for seconds in theirs))
        ratios.append(median(theirs) / median(ours))
        report("  sooner by the median", f"{ratios[-1]:.1f}×", ratios[-1] >= 3, "3×")
    mean = geometric_mean(ratios)
    report("the geometric mean", f"{mean:.1f}×", mean >= 5, "5×")


def cells():
    """The mean return of each whole run, with the preset's defaults, on 100 unseen episodes."""
    for task in ("CartPole", "RepeatPrevious"):
        for cell in ("elman", "gru", "lstm"):
            means = []
            for seed in SEEDS:
                folder = Path(f"{task}-{cell}-{seed}")
                trained("gym", folder, seed, **our_settings(task, cell))
                means.append(workbench.open_run(folder, trust=True).evaluate(seed=1)["mean"])
            score = TASKS[task][2]
            figures = ", ".join(f"{mean:.4g}" for mean in means)
            report(f"{task}, {cell}", figures, min(means) >= score, f"{score}")


def capture():
    """A GRU on the paper's task, on 2,000 unseen episodes of the condition `random`."""
    for seed in SEEDS:
        folder = Path(f"capture-{seed}")
        run = trained("gym", folder, seed, env="workbench/ObjectCapture-v0", steps=1_000_000)
        scores = run.evaluate(2000, seed=1)
        figure = f"{scores['mean']:.3f} ± {scores['std']:.3f} in {run.progress.seconds:.0f} s"
        report(f"capture, GRU, seed {seed}", figure)


def recording():
    """The same 100 episodes of a trained model. Ours also saves them, with three rendered."""
    model, _ = their_model("CartPole", 0)
    model.learn(20_000)
    env = make_vec_env(lambda: masked("CartPole"))
    reset = env.envs[0].reset
    seeds = iter(range(101))
    env.envs[0].reset = lambda **_: reset(seed=next(seeds))
    env = VecNormalize(env, training=False, norm_reward=False)
    env.obs_rms = model.get_vec_normalize_env().obs_rms
    started = time.perf_counter()
    returns, _ = evaluate_policy(model, env, 100, return_episode_rewards=True)
    theirs = time.perf_counter() - started

    def make_env(render_mode=None):
        env = masked("CartPole")
        env.unwrapped.render_mode = render_mode
        return env

    started = time.perf_counter()
    run = workbench.record(model, make_env, "recorded")
    ours = time.perf_counter() - started
    same = np.mean(run.episodes()["episodes/reward"] == returns)
    report(f"evaluate_policy, {sum(returns):,.0f} steps", f"{theirs:.2f} s")
    report("record", f"{ours:.2f} s, {theirs / ours:.1f}× as fast", theirs >= 2 * ours, "2×")
    report("  episodes with the same return", f"{same:.0%}", same == 1, "all")


def record_steps(steps, length):
    """In a process of its own, whose peak memory it prints."""
    lstm, head = torch.nn.LSTM(3, 256), torch.nn.Linear(256, 1)
    policy = workbench.TorchPolicy(lstm, action=lambda _, state: head(state[0][-1]))
    signals = {"speed": lambda env: env.unwrapped.state[1]}
    workbench.record(
        policy,
        lambda: gymnasium.make("Pendulum-v1", max_episode_steps=length),
        f"steps-{steps}-{length}",
        steps // length,
        signals=signals,
    )
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def long_recordings():
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector
    from PySide6.QtTest import QTest

    from benchmarks.window import median_redraw_ms
    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    window = MainWindow(["cartpole"])
    window.show()
    gc.freeze()
    workspace = window.workspace

    def measure(steps, length):
        code = f"from benchmarks.agents import record_steps; record_steps({steps}, {length})"
        root = str(Path(__file__).parents[1])
        command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r}); {code}"]
        memory = float(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        started = time.perf_counter()
        window.open_path(f"steps-{steps}-{length}")
        until_drawn(application, window)
        opening = 1000 * (time.perf_counter() - started)
        QTest.qWait(300)
        scrub = median_redraw_ms(application, lambda step: workspace.go_to_step(step % length))
        switch = median_redraw_ms(application, lambda step: workspace.select_episode(step % 10))
        return memory, opening, scrub, switch

    names = ("peak memory, MB", "opening, ms", "a scrub step, ms", "another episode, ms")
    for length in (200, 10_000):
        short, long = (measure(steps, length) for steps in (100_000, 1_000_000))
        for name, few, many in zip(names, short, long, strict=True):
            figure = f"{few:.4g}, and {many:.4g} with a million: {many / few:.2f}×"
            report(f"episodes of {length:,}: {name}", figure, many <= 1.5 * few, "1.5×")
    window.close()


PARTS = {part.__name__: part for part in (race, cells, capture, recording, long_recordings)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    part = PARTS[parser.parse_args().part]
    torch.set_num_threads(1)
    with private_folder():
        part()
    finish()
