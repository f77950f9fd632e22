"""`probe` of a Gymnasium task beside commit 8ba6ad6, and a sweep on one worker and on all.

Give `cartpole`, `acrobot`, `popgym` or `sweep` to measure only that.
"""

import compileall
import sys
from itertools import count

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from tests.support import ROOT

SIX_METHODS = "memory,neurons,probes,steering,pruning,fixed-points"  # all that 8ba6ad6 had
REPEATS = 3

_caches = count()


def probe_seconds(run, *options, code=ROOT):
    """The time of a new process that finds no kept result."""
    cache = f"analyses-{next(_caches)}"
    return command_seconds("probe", run, "--json", *options, code=code, WORKBENCH_ANALYSES=cache)


def against_release(name, run, old, *options):
    """The median of pairs that are timed in turn. That commit always played 50 episodes."""
    pairs = [
        (
            probe_seconds(run, *options, code=old),
            probe_seconds(run, "--only", SIX_METHODS, "--episodes", 50, *options),
        )
        for _ in range(REPEATS)
    ]
    before, now = np.median(pairs, axis=0)
    report(f"probe {name}, 8ba6ad6", f"{before:.1f} s")
    figure = f"{now:.1f} s, {before / now:.2f}× as fast"
    report(f"probe {name}, the same methods", figure, before >= 3 * now, "3×")


def cartpole(old):
    against_release("cartpole", old / "models/cartpole", old)
    report("probe cartpole, all methods", f"{probe_seconds('cartpole'):.1f} s")


def trained_task(name, old, *settings):
    options = [word for setting in (*settings, "steps=100000") for word in ("--set", setting)]
    command_seconds("train", "gym", "--out", name, *options, code=old)
    against_release(name, name, old, "--trust")


def acrobot(old):
    """A slower task with long episodes, whose two velocities are hidden."""
    trained_task("Acrobot", old, "env=Acrobot-v1", "hide=4, 5")


def popgym(old):
    """A memory task to which nothing was tuned."""
    trained_task("RepeatPrevious", old, "env=popgym:popgym-RepeatPreviousEasy-v0")


def sweep(_):
    alone, shared = (probe_seconds("delayed-cue", *options) for options in (["--workers", 1], []))
    report("probe delayed-cue, 9 networks, one worker", f"{alone:.1f} s")
    report("probe delayed-cue, every core", f"{shared:.1f} s, {alone / shared:.2f}× as fast")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cartpole, acrobot, popgym, sweep)}
    with private_folder() as folder:
        release = released_code(folder, "8ba6ad6")
        for code in (release, ROOT):  # as an installation does, even if Python may write no cache
            compileall.compile_dir(code / "workbench", quiet=1)
        for name in sys.argv[1:] or parts:
            parts[name](release)
    finish()
