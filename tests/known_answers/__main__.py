"""Runs the suite of known answers on every core, and prints the tables of docs/error-rates.md."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from scipy.stats import binomtest

from tests.known_answers.checks import COVERS, FALSE_VERDICT, FAMILIES, FOUND, outcomes_of

PUBLISHED_SEED = 10_000  # the methods are developed on seeds below this
# A family whose published seeds have led to a fix is scored on later ones.
LATER_SEEDS = {
    "sums_beside_a_larger_unused_one": 10_000,
    "correlate_of_a_choice_by_context": 10_000,
}


def misses_target(kind, count, total):
    """At most 5% false and at least 95% covered, within sampling error, and 90% found."""
    if kind == FOUND:
        return count < 0.9 * total
    errors = count if kind == FALSE_VERDICT else total - count
    return binomtest(errors, total, 0.05, alternative="greater").pvalue < 0.01


def print_table(kind, tally):
    """Print a row for each check, and return whether any family, or any total, misses."""
    print(f"\n| check | {kind} | by family |\n|---|---|---|")
    any_misses = False
    for check, by_family in tally.items():
        counts = {name: (sum(happened), len(happened)) for name, happened in by_family.items()}
        count, total = map(sum, zip(*counts.values(), strict=True))
        low, high = binomtest(count, total).proportion_ci(method="wilson")
        cells = ", ".join(f"{name} {some}/{of}" for name, (some, of) in counts.items())
        misses = any(misses_target(kind, *pair) for pair in [(count, total), *counts.values()])
        any_misses |= misses
        rate = f"{count} of {total}: {count / total:.1%} ({low:.1%} to {high:.1%})"
        print(f"| {check} | {rate}{' MISSED' * misses} | {cells} |")
    return any_misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="some of the families, by their functions")
    parser.add_argument("--networks", type=int, default=50, help="the fewest in each family")
    parser.add_argument("--seed", type=int, default=PUBLISHED_SEED, help="the first")
    options = parser.parse_args()
    jobs = [
        (family, options.seed + LATER_SEEDS.get(family.__name__, 0) + number)
        for family, times in FAMILIES.items()
        if family.__name__ in options.families or not options.families
        for number in range(times * options.networks)
    ]
    tallies = {
        kind: defaultdict(lambda: defaultdict(list)) for kind in (FALSE_VERDICT, FOUND, COVERS)
    }
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as kept, ProcessPoolExecutor(mp_context=context) as pool:
        os.environ.update(WORKBENCH_ANALYSES=kept, OMP_NUM_THREADS="1")
        played = pool.map(outcomes_of, *zip(*jobs, strict=True))
        for (family, seed), outcomes in zip(jobs, played, strict=True):
            for check, kind, happened, said in outcomes:
                tallies[kind][check][family.__name__.replace("_", " ")].append(happened)
                if happened == (kind == FALSE_VERDICT):
                    print(f"{family.__name__} {seed}, {check}: {said}", file=sys.stderr)
    misses = [print_table(kind, tally) for kind, tally in tallies.items()]
    sys.exit(any(misses))


if __name__ == "__main__":
    main()
