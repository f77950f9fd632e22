"""Five seeds of a preset, each held to Table 1: `seeds PRESET [--set KEY=VALUE ...]`."""

import subprocess
import sys
import tempfile
import time

from tests.support import COMMAND
from workbench import open_run
from workbench.capture.constants import CONDITIONS


def cells_met(ours, paper):
    return (
        (ours["reward"] >= paper["reward"])
        + (ours["capture_rate"] >= paper["capture_rate"])
        + (ours["distance"] <= paper["distance"])
    )


if __name__ == "__main__":
    print("| seed | reward | caught, % | distance | cells met | seconds |\n" + "|---" * 6 + "|")
    for seed in range(5):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            command = [*COMMAND, "train", *sys.argv[1:], "--seed", str(seed), "--out", folder]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - started
            scores = open_run(folder).evaluate()
        columns = [
            " / ".join(f"{scale * scores[name][measure]:.{decimals}f}" for name in CONDITIONS)
            for measure, scale, decimals in (
                ("reward", 1, 3),
                ("capture_rate", 100, 2),
                ("distance", 1, 3),
            )
        ]
        met = sum(cells_met(scores[name], scores["paper"][name]) for name in CONDITIONS)
        verdict = "not comparable" if scores["not_comparable"] else f"{met} of 9"
        print(f"| {seed} | {' | '.join(columns)} | {verdict} | {seconds:.0f} |", flush=True)
