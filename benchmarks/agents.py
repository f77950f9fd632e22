"""Users' own agents: how reliably they train, and how fast they are recorded."""

import argparse
import gc
import resource
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import workbench
from benchmarks.race_sb3 import ZOO_HEADS
from benchmarks.race_tasks import HIDDEN, TUNED_ON
from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from benchmarks.window import until_drawn
from tests.support import ROOT, config_of, trained
from workbench.core.gym_runner import FIRST_HELD_OUT_SEED
from workbench.gym import learning
from workbench.gym.config import TrainedConfig
from workbench.gym.player import Player
from workbench.gym.trained_policy import TrainedPolicy
from workbench.studies.sweeps import read_sweep_file

SEEDS = (10, 11, 12)  # the defaults were chosen on others


def masked_cartpole():
    env = gymnasium.make("CartPole-v1")
    space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    return gymnasium.wrappers.TransformObservation(env, lambda whole: whole[[0, 2]], space)


def falls():
    """How far seeds end below their own best score, in the delayed-cue example and by default."""
    base, arms, _ = read_sweep_file(ROOT / "resources/delayed-cue.toml")
    for arm, changes in arms.items():
        report_falls(f"the example, {arm}", base.changed(changes).config, range(400, 430))
    for cell in arms:
        config = config_of("gym", env=base.config.task.env, cell=cell)
        first = 500 if cell == "elman" else 400  # seed 409 led to the setting ungated_share
        report_falls(f"the defaults, {cell}", config, range(first, first + 10))


def report_falls(name, config, seeds):
    """Score each seed at eight points of its training, on the same 300 unseen episodes."""
    config, unseen = TrainedConfig.of(config), FIRST_HELD_OUT_SEED + np.arange(300)
    scores = np.zeros((len(seeds), 8))
    for row, seed in zip(scores, seeds, strict=True):
        state = learning.untrained_state(config, seed)
        for point, update in enumerate(np.linspace(0, config.updates, 9)[1:]):
            while state["learner/updates"][0] < update:
                state, _ = learning.advance(config, seed, state, update)
            runner = Player(TrainedPolicy(config, state), config.task).runner()
            row[point] = runner.rollout(unseen).episodes["reward"].mean()
    last, fall = scores[:, -1], (scores.max(axis=1) - scores[:, -1]).max()
    report(f"{name}: last scores", f"{last.min():.3f} to {last.max():.3f}")
    report("  the largest fall", f"{fall:.3f}", fall <= 0.2, "0.2")


def scores():
    """The mean return of each whole run, with the preset's defaults, on 100 unseen episodes."""
    for name, (env, hide, _) in TUNED_ON.items():
        means = []
        for seed in SEEDS:
            trained("gym", folder := Path(f"{name}-{seed}"), seed, env=env, hide=hide)
            means.append(workbench.open_run(folder, trust=True).evaluate(seed=1)["mean"])
        report(name, ", ".join(f"{mean:.3g}" for mean in means))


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
    zoo = {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
    zoo |= {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left}
    envs = VecNormalize(make_vec_env(masked_cartpole, 8, 0), gamma=0.98)
    network = ZOO_HEADS | {"lstm_hidden_size": HIDDEN}
    model = RecurrentPPO("MlpLstmPolicy", envs, seed=0, policy_kwargs=network, **zoo).learn(20_000)
    env = make_vec_env(masked_cartpole)
    reset = env.envs[0].reset
    seeds = iter(range(101))
    env.envs[0].reset = lambda **_: reset(seed=next(seeds))
    env = VecNormalize(env, training=False, norm_reward=False)
    env.obs_rms = model.get_vec_normalize_env().obs_rms
    started = time.perf_counter()
    returns, _ = evaluate_policy(model, env, 100, return_episode_rewards=True)
    theirs = time.perf_counter() - started

    def make_env(render_mode=None):
        env = masked_cartpole()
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


PARTS = {part.__name__: part for part in (falls, scores, capture, recording, long_recordings)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    part = PARTS[parser.parse_args().part]
    torch.set_num_threads(1)
    with private_folder():
        part()
    finish()
