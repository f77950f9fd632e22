"""How soon the preset `gym` and sb3-contrib reach a score, each with one LSTM of 64 units.

The whole race takes up to three hours of one core. `--keep FILE` lets it be stopped and resumed.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import torch

from benchmarks import race_sb3
from benchmarks.race_tasks import HIDDEN, PATIENCE, TUNED_ON, UNTOUCHED, Judge
from benchmarks.report import finish, report
from tests.support import config_of
from workbench.gym import learning
from workbench.gym.config import TrainedConfig
from workbench.gym.player import Player
from workbench.gym.trained_policy import TrainedPolicy

SEEDS = (10, 11, 12)  # the defaults were chosen on others
STEPS = 5_000_000  # over which our learning rate falls to 0; all else is the preset's


def our_race(task, seed):
    """Run the jobs of training until the judge stops them. Return it, and the steps taken."""
    changes = {"env": task.env, "hide": task.hide, "cell": "lstm", "hidden": HIDDEN, "steps": STEPS}
    config = TrainedConfig.of(config_of("gym", **changes))

    def mean_return(seeds):
        runner = Player(TrainedPolicy(config, state), config.task).runner(with_outputs=False)
        return runner.rollout(np.array(seeds)).episodes["reward"].mean()

    judge = Judge(task.score)
    state, steps = learning.untrained_state(config, seed), 0
    while steps < STEPS and not judge.is_over():
        state, events = learning.advance(config, seed, state, config.updates)
        steps = events[-1]["steps"]
        judge.look(mean_return)
    return judge, steps


class Results:
    """Runs each training once, and keeps its outcome as a line of `file`, if there is one."""

    def __init__(self, file):
        self.file = file
        lines = file.read_text().splitlines() if file and file.exists() else []
        self.rows = {(r["task"], r["seed"], r["side"]): r for r in map(json.loads, lines)}

    def seconds(self, name, seed, side, race, *arguments):
        if (name, seed, side) not in self.rows:
            judge, steps = race((UNTOUCHED | TUNED_ON)[name], seed, *arguments)
            row = {"task": name, "seed": seed, "side": side, "seconds": judge.seconds}
            row |= {"latest": float(judge.latest), "steps": steps}
            self.rows[name, seed, side] = row
            if self.file:
                with self.file.open("a") as kept:
                    print(json.dumps(row), file=kept)
        row = self.rows[name, seed, side]
        figure = f"{row['seconds']:.1f} s, {row['steps']:,} steps, last score {row['latest']:.3g}"
        report(f"{name}, seed {seed}, {side}", figure)
        return row["seconds"]


def untouched(results):
    """On each seed sb3-contrib has the better of its two settings."""
    ratios = []
    for name in UNTOUCHED:
        for seed in SEEDS:
            ours = results.seconds(name, seed, "workbench", our_race)
            theirs = PATIENCE
            for side, settings in ("tuned", race_sb3.TUNED[name]), ("defaults", race_sb3.DEFAULTS):
                theirs = results.seconds(name, seed, side, race_sb3.race, settings, theirs)
            ratios.append(theirs / ours)
        report(f"{name}, sooner by", f"{geometric_mean(ratios[-len(SEEDS) :]):.1f}×")
    mean = geometric_mean(ratios)
    report("the geometric mean", f"{mean:.1f}×", mean >= 5, "5×")


def tuned_on(results):
    for name in TUNED_ON:
        for seed in SEEDS:
            results.seconds(name, seed, "workbench", our_race)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (untouched, tuned_on)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="untouched")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    # So that neither side is timed while it imports.
    race_sb3.new_model(TUNED_ON["CartPole"], 0, 1, normalize=False).learn(256)
    our_race(TUNED_ON["CartPole"]._replace(score=0), 0)
    parts[options.part](Results(options.keep))
    finish()
