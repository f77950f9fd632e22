"""The racing preset from scratch on three seeds: its time, its memory and its stock score.

The baseline is one seed of the same preset in version 0.2.0.
Given a folder, it keeps the runs there.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from benchmarks.watching import timed_with_peak_memory
from tests.support import COMMAND


def baseline_seconds(scratch):
    old = released_code(scratch)
    # These compile its kernels, as `scripts/setup` has compiled ours.
    command_seconds("evaluate", "racing", "--simulator", "fast", "--episodes", 1, code=old)
    seconds = command_seconds("train", "racing", "--out", scratch / "old", code=old)
    report("version 0.2.0, seed 0", f"{seconds:.0f} s")
    return seconds


def train(run, seed, baseline):
    seconds, peak = timed_with_peak_memory("train", "racing", "--out", run, "--seed", seed)
    share = seconds / baseline
    report(f"seed {seed}: training", f"{seconds:.0f} s, {share:.2f}×", share <= 0.5, "0.5×")
    report("  peak memory, all processes", f"{peak / 1e9:.2f} GB", peak < 4e9, "4 GB")


def score(run, seed):
    printed = subprocess.run([*COMMAND, "evaluate", run, "--json"], capture_output=True, check=True)
    scores = np.array(json.loads(printed.stdout)["scores"])
    spread = f"{scores.mean():.1f} ± {scores.std():.1f}, median {np.median(scores):.1f}"
    spread += f", lowest {scores.min():.0f}, {(scores < 900).sum()} under 900"
    report(f"seed {seed}: 100 stock tracks", spread, scores.mean() >= 920, "920")


if __name__ == "__main__":
    kept = [Path(folder).resolve() for folder in sys.argv[1:2]]
    with private_folder() as scratch:
        runs = [(kept or [scratch])[0] / f"seed-{seed}" for seed in range(3)]
        baseline = baseline_seconds(scratch)
        for seed, run in enumerate(runs):
            train(run, seed, baseline)
        for seed, run in enumerate(runs):
            score(run, seed)
    finish()
