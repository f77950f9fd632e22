"""The time until `train capture` reaches a reward of 0.82, against version 0.2.0."""

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from tests.support import ROOT
from workbench import open_run

REWARD = 0.82
CONDITIONS = ("random", "none", "max")


def trained_by(code, folder, seed):
    """The seconds of training until the curve first has the reward in every condition, the seconds
    of the whole command, and the lowest of the finished agent's held-out rewards.
    """
    whole = command_seconds("train", "capture", "--out", folder, "--seed", seed, code=code)
    run = open_run(folder)
    lowest = np.min([run.metrics[f"validation_{name}"] for name in CONDITIONS], axis=0)
    seconds = np.array([event["seconds"] for event in run.events()])
    reached = np.min(seconds[lowest >= REWARD], initial=np.inf)
    held_out = run.evaluate()
    return reached, whole, min(held_out[name]["reward"] for name in CONDITIONS)


def measure(folder):
    versions = {"version 0.2.0": released_code(folder), "workbench": ROOT}
    for name, code in versions.items():  # compiles
        command_seconds(
            "train", "capture", "--out", folder / name, "--set", "episodes=1000", code=code
        )
    results = {name: [] for name in versions}
    for seed in range(5):
        for name, code in versions.items():
            results[name].append(trained_by(code, folder / f"{name}, {seed}", seed))
    for name, rows in results.items():
        reached, whole, reward = np.transpose(rows)
        report(f"{name}: seconds to {REWARD}", ", ".join(f"{time:.1f}" for time in reached))
        report("  the whole command", f"median {np.median(whole):.1f} s")
        figure = ", ".join(f"{value:.3f}" for value in reward)
        report("  held-out reward, lowest condition", figure, min(reward) >= REWARD, f"{REWARD}")
    before, now = (np.median([row[0] for row in rows]) for rows in results.values())
    report("median time to the reward", f"{now / before:.2f}×", now <= before / 2, "0.5×")


if __name__ == "__main__":
    with private_folder() as scratch:
        measure(scratch)
    finish()
