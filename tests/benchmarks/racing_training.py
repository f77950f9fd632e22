"""The racing preset from scratch on three seeds: its time, its memory and its stock score.

Given a folder, it keeps the runs there.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.racing import stock_rate
from tests.benchmarks.report import finish, report
from tests.benchmarks.watching import timed_with_peak_memory
from tests.support import COMMAND


def train(run, seed):
    before = stock_rate()
    seconds, peak = timed_with_peak_memory("train", "racing", "--out", run, "--seed", seed)
    rates = (before, stock_rate())
    share = seconds * np.mean(rates) / 100_000
    report(f"seed {seed}: stock before and after", f"{rates[0]:.0f} and {rates[1]:.0f} steps/s")
    report("training", f"{seconds:.0f} s, {share:.2f}× 100,000 stock steps", share <= 1, "1×")
    report("peak memory, all processes", f"{peak / 1e9:.2f} GB", peak < 4e9, "4 GB")


def score(run, seed):
    printed = subprocess.run([*COMMAND, "evaluate", run, "--json"], capture_output=True, check=True)
    scores = np.array(json.loads(printed.stdout)["scores"])
    spread = f"{scores.mean():.1f} ± {scores.std():.1f}, median {np.median(scores):.1f}"
    spread += f", lowest {scores.min():.0f}, {(scores < 900).sum()} under 900"
    report(f"seed {seed}: 100 stock tracks", spread, scores.mean() >= 860, "860")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for step in (train, score):
            for seed in range(3):
                step(Path(*sys.argv[1:2] or [scratch]) / f"seed-{seed}", seed)
    finish()
