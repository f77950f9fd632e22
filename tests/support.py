"""Helpers that several test files share."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from workbench import studies
from workbench.store import reopen_run
from workbench.studies import sweeps

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared/data"
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.exists(), reason="other projects' files are not ours to ship"
)
RETIRED = ROOT / "models/retired/v0-4"  # runs of format 1
CRASHING_DRIVER = RETIRED / "racing"  # at generation 256, and on track 75
COMMAND = (sys.executable, "-m", "workbench")
TINY = {"episodes": 7680, "curve_points": 8, "checkpoints": 3, "validation_episodes": 20}


def config_of(preset, **changes):
    return studies.load_preset(preset).changed(changes.items()).config


def trained(preset, folder, seed=0, stop=None, **changes):
    chosen = studies.load_preset(preset).changed(changes.items())
    with studies.new_run(chosen, folder, seed) as writer, ThreadPoolExecutor(1) as executor:
        studies.train(writer, stop or Event(), executor)
    return studies.Run(folder)


def resumed(folder):
    with reopen_run(studies.Run(folder)) as writer, ThreadPoolExecutor(1) as executor:
        studies.train(writer, Event(), executor)
    return studies.Run(folder)


def swept(folder, plan=None, stop=None):
    with sweeps.open_experiment(folder, plan) as experiment, ThreadPoolExecutor(1) as executor:
        return sweeps.sweep(experiment, stop or Event(), executor)


def plan_of(arms, seeds=2, preset="capture", common=TINY):
    base = studies.load_preset(preset).changed(common.items())
    return sweeps.new_plan(base, {name: changes.items() for name, changes in arms.items()}, seeds)


class StopAfter(Event):
    """A stop flag that sets itself once the run's curve has this many points."""

    def __init__(self, folder, points):
        super().__init__()
        self.events = folder / "events.jsonl"
        self.points = points

    def is_set(self):
        return self.events.read_text().count("\n") >= self.points


def set_options(changes):
    return [word for key, value in changes.items() for word in ("--set", f"{key}={value}")]


def start(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def has_points(folder, count=1):
    events = folder / "events.jsonl"
    return events.exists() and events.read_text().count("\n") >= count


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_result(one, other):
    for ours, theirs in (
        (one.checkpoint(), other.checkpoint()),
        (one.episodes(), other.episodes()),
        (one.metrics, other.metrics),
    ):
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert np.asarray(ours[name]).tobytes() == np.asarray(theirs[name]).tobytes(), name


def resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def examples_in(page, language):
    found = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert found
    return found
