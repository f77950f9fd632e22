"""How often the intervals over seeds cover the truth, and how often equal arms get a verdict."""

import numpy as np

from benchmarks.report import finish, report
from tests.comparison.test_seeds import arm_of, coverage
from workbench.comparison import seeds
from workbench.comparison.differences import differences

TRIALS = 20_000


def share_with_a_verdict(trials, seeds_apart):
    verdicts = []
    for trial in trials.tolist():
        arms = [arm_of(scores, seeds_apart * index) for index, scores in enumerate(trial)]
        verdicts.append(any(found.verdict in ("higher", "lower") for found in differences(arms)))
    return np.mean(verdicts)


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    for count in (3, 5, 10):
        pairs = rng.normal([[820], [800]], [[90], [60]], (TRIALS, 2, count))
        for name, estimates, truth in (
            ("mean", map(seeds.mean, pairs[:, 0].tolist()), 820),
            ("interquartile mean", map(seeds.interquartile_mean, pairs[:, 0].tolist()), 820),
            ("paired", (seeds.paired_test(a - b).estimate for a, b in pairs), 20),
            ("unpaired", (seeds.unpaired_test(*pair).estimate for pair in pairs.tolist()), 20),
        ):
            share = coverage(estimates, truth)
            report(f"{count} seeds, {name}", f"{share:.1%}", 0.94 <= share <= 0.975, "94-97.5%")
    for count in (5, 10):
        for name, seeds_apart in (("paired", 0), ("unpaired", 100)):
            share = share_with_a_verdict(rng.normal(800, 60, (TRIALS // 2, 8, count)), seeds_apart)
            title = f"8 equal arms of {count}, {name}: any verdict"
            report(title, f"{share:.1%}", share <= 0.055, "about 5%")
    finish()
