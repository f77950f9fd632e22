"""The fast simulator and the nine-point filter against stock CarRacing-v3, on random rollouts."""

import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import gymnasium
import numpy as np

from benchmarks.report import finish, report
from tests.racing.stock import at_random, drive_fast, drive_stock, pixel_error
from workbench import NinePointFilter
from workbench.racing.random_policy import random_actions
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks

SEEDS, STEPS, CARS = range(1000, 1030), 300, 64


def stock_rate():
    with gymnasium.make("CarRacing-v3") as env:
        env.reset(seed=0)
        started = time.perf_counter()
        for action in random_actions(STEPS, np.random.default_rng(0)):
            env.step(action)
        return STEPS / (time.perf_counter() - started)


def envpool_rate():
    """One thread, and 96×96 frames. EnvPool is no dependency of ours: `pip install envpool`."""
    import envpool

    pool = envpool.make("CarRacing-v3", env_type="gymnasium", num_envs=8, num_threads=1, seed=0)
    actions = np.stack(
        [random_actions(STEPS, np.random.default_rng(car)) for car in range(8)], axis=1
    )
    pool.reset()
    started = time.perf_counter()
    for row in actions:
        pool.step(row)
    return 8 * STEPS / (time.perf_counter() - started)


def fast_rate(tracks, threads):
    actions = np.stack(
        [random_actions(STEPS, np.random.default_rng(car)) for car in range(CARS)], axis=1
    )

    def drive(_):
        simulator = FastSimulator(tracks, np.arange(CARS) % len(SEEDS))
        steps = 0
        for row in actions:
            steps += len(simulator.frames(np.flatnonzero(~simulator.terminated)))
            simulator.step(row)
        return steps

    drive(None)  # compiles
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        return sum(pool.map(drive, range(8))) / (time.perf_counter() - started)


def compare():
    errors = []
    drifts = []
    said = []
    truth = []
    nine_points = NinePointFilter()
    for seed in SEEDS:
        stock, fast = (drive(seed, at_random(seed), STEPS) for drive in (drive_stock, drive_fast))
        both = min(len(stock.frames), len(fast.frames))
        errors.append(pixel_error(stock.frames[:both], fast.frames[:both]))
        drifts.append(np.hypot(*(stock.poses[:both] - fast.poses[:both])[[100, -1], :2].T))
        said.extend(nine_points.off_road(stock.frames)[nine_points.exempt_steps :])
        truth.extend(~stock.on_road[nine_points.exempt_steps :])
    mean = np.mean(errors)
    report(
        "pixel error, same actions",
        f"{mean:.2f} of 255, worst rollout {max(errors):.2f}",
        mean <= 1,
        "1",
    )
    for name, drift in zip(("after 100 steps", "at the end"), np.transpose(drifts), strict=True):
        report(f"drift {name}", f"median {np.median(drift):.2f}, worst {drift.max():.2f}")
    said, truth = np.array(said), np.array(truth)
    precision, recall = truth[said].mean(), said[truth].mean()
    report("frames judged", f"{len(truth):,}, of which {truth.sum():,} off the road")
    report("filter precision", f"{precision:.4f}", precision >= 0.99, "0.99")
    report("filter recall", f"{recall:.4f}", recall >= 0.95, "0.95")


if __name__ == "__main__":
    tracks = make_tracks(SEEDS)
    stock = stock_rate()
    one = fast_rate(tracks, 1)
    two = fast_rate(tracks, 2)
    report("stock", f"{stock:.0f} steps/s")
    report(
        "fast, one thread", f"{one:,.0f} steps/s, {one / stock:.0f}×", one / stock >= 400, "400×"
    )
    if find_spec("envpool"):
        peer = envpool_rate()
        figure = f"{peer:,.0f} steps/s; ours is {one / peer:.0f}× as fast"
        report("EnvPool, one thread", figure, one >= 2 * peer, "2×")
    else:
        report("EnvPool", "not installed; pip install envpool")
    report("fast, two threads", f"{two:,.0f} steps/s, {two / one:.2f}× one thread")
    compare()
    finish()
