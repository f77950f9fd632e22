"""100 SIGKILLs at random moments. What was saved must stay, and runs must end as if left alone."""

import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from benchmarks.report import finish, report
from tests.support import set_options, start
from workbench import open_run

KILLS = 25  # in each of these; the number is the latest moment of a kill, in seconds
TRAININGS = (
    ("capture", {"episodes": 640_000, "checkpoints": 30}, 4),
    ("capture-paper", {"episodes": 200_000, "checkpoints": 30}, 4),
    ("racing-smoke", {"held_out_tracks": 1, "saved_episodes": 1}, 9),
    ("racing-smoke", {"held_out_tracks": 1, "saved_episodes": 1, "rnn_data": "all"}, 14),
)


def saved(folder):
    """Every checkpoint that a reader could see, with its episodes and its part of the curve."""
    if not (folder / "run.json").exists():
        return {}
    run = open_run(folder)
    numbers = run.checkpoints()
    files = {
        (kind, number): (folder / kind / f"{number:010}.h5").read_bytes()
        for number in numbers
        for kind in ("checkpoints", "episodes")
    }
    counts = run.metrics[next(iter(run.metrics))]
    rewards = run.metrics["reward"]
    points = dict(zip(counts.tolist(), rewards.tolist(), strict=True))
    stages = {
        (stage.name, "done"): max(run.stage(stage.name).parts(), default=0)
        for stage in folder.glob("stages/*")
    }
    return (
        files
        | {at: reward for at, reward in points.items() if at <= max(numbers, default=0)}
        | stages
    )


def kept(before, after):
    return all(
        after.get(key, -1) >= value if isinstance(value, int) else after.get(key) == value
        for key, value in before.items()
    )


def outcome(folder):
    run = open_run(folder)
    return {name: array.tobytes() for name, array in (run.weights() | run.metrics).items()}


def kill_often(number, scratch):
    preset, changes, latest = TRAININGS[number]
    rng = random.Random(number)
    tally = Counter()

    def trainer(folder):
        if (folder / "run.json").exists():
            return start("resume", folder)
        return start("train", preset, "--out", folder, *set_options(changes))

    trainer(scratch / "alone").communicate()
    for folder in (scratch / f"killed-{attempt}" for attempt in count()):
        before = {}
        finished = False
        while not finished:
            process = trainer(folder)
            if tally["kills"] < KILLS:
                time.sleep(rng.uniform(0, latest))
                during = saved(folder)
                tally["lost"] += not kept(before, during)
                before = during
                process.kill()
            errors = process.communicate(timeout=600)[1]
            assert process.returncode in (0, -9), errors
            tally["kills"] += process.returncode == -9
            tally["lost"] += not kept(before, saved(folder))
            if (folder / "run.json").exists():
                open_run(folder).verify()
                finished = open_run(folder).status == "finished"
        tally["runs"] += 1
        tally["different"] += outcome(folder) != outcome(scratch / "alone")
        if tally["kills"] >= KILLS:
            return tally


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as executor:
        numbers = range(len(TRAININGS))
        total = sum(
            executor.map(kill_often, numbers, (Path(folder, str(number)) for number in numbers)),
            Counter(),
        )
    report("kills, and the runs that took them", f"{total['kills']}, {total['runs']}")
    report("kills that lost anything saved", total["lost"], not total["lost"], "none")
    report("runs that ended differently", total["different"], not total["different"], "none")
    finish()
