"""Long imported logs: Compare beside release 0.2.0, the launch, and a million scalars of events."""

import json
import os
import subprocess
import sys
import time

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder, released_code
from benchmarks.window import OURS
from tests.support import COMMAND, ROOT

POINTS = 200_000

# From listing five runs to the painted Compare page, all on the window's thread.
COMPARE = """
import sys, time
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from workbench.gui.window import MainWindow

if __name__ == "__main__":
    application = QApplication([])
    window = MainWindow([sys.argv[1]])
    window.show()
    window.pages.turn_to(lambda page: page.compares)
    QTimer.singleShot(3000, application.exit)
    application.exec()
    started, folder = time.perf_counter(), Path(sys.argv[2])
    window.catalogue.add([folder])
    window.browser.blockSignals(True)  # so that the five ticks draw once
    window.browser.tick(sorted(folder.glob("seed-*")))
    window.browser.blockSignals(False)
    window.browser.ticked.emit()
    while hasattr(window.workspace, "turns") and window.workspace.turns.busy:  # not in 0.2.0
        application.processEvents()
    for _ in range(3):
        application.processEvents()
    assert "n = 5" in window.panels["compare-curves"].canvas.legend.accessibleName()
    print(time.perf_counter() - started)
    window.close()
"""
THEIR_READER = """
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

events = EventAccumulator(sys.argv[1], {"scalars": 0}).Reload()
assert sum(len(events.Scalars(tag)) for tag in events.Tags()["scalars"]) == 10**6
"""


def write_monitors(folder, count):
    folder.mkdir()
    for seed in range(count):
        rng = np.random.default_rng(seed)
        rewards = 400 * (1 - np.exp(-4 * np.linspace(0, 1, POINTS))) + rng.normal(0, 120, POINTS)
        lengths = rng.integers(20, 500, POINTS)
        rows = np.column_stack([rewards, lengths, np.cumsum(lengths) / 5000])
        header = f"#{json.dumps({'t_start': 1.7e9, 'env_id': 'Maze-v1'})}\nr,l,t"
        file = folder / f"seed{seed}.monitor.csv"
        np.savetxt(file, rows, ["%.4f", "%d", "%.4f"], ",", header=header, comments="")
    return folder


def write_events(path):
    from google_crc32c import value as crc32c
    from tensorboard.compat.proto.event_pb2 import Event

    def with_checksum(data):
        checksum = crc32c(data)
        masked = ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF
        return data + masked.to_bytes(4, "little")

    tags = ["charts/episodic_return", *(f"losses/loss_{number}" for number in range(4))]
    with path.open("wb") as file:
        for index, value in enumerate(np.random.default_rng(0).normal(size=10**6)):
            event = Event(wall_time=1.7e9 + index / 100, step=index // 5)
            event.summary.value.add(tag=tags[index % 5], simple_value=value)
            record = event.SerializeToString()
            file.write(with_checksum(len(record).to_bytes(8, "little")) + with_checksum(record))
    return path


def run(*command, **environment):
    """Seconds, peak memory in MB, and what it printed."""
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024, printed


def compare_page(scratch):
    release = released_code(scratch)
    monitors = write_monitors(scratch / "five", 5)
    (scratch / "tiny.csv").write_text("r,l,t\n1,1,1\n2,1,2\n")
    (scratch / "compare.py").write_text(COMPARE)
    importing = {}
    for name, code in (("old", release), ("new", ROOT)):
        run(*COMMAND, "import", "tiny.csv", "--out", f"{name}/tiny", PYTHONPATH=str(code))
        arguments = ("import", monitors, "--out", f"{name}/five")
        importing[name] = run(*COMMAND, *arguments, PYTHONPATH=str(code))[0]

    def seconds(code, name):
        script = (sys.executable, "compare.py", scratch / name / "tiny", scratch / name / "five")
        homes = (scratch / f"config-{time.monotonic()}" for _ in range(3))
        runs = (run(*script, PYTHONPATH=str(code), XDG_CONFIG_HOME=str(home)) for home in homes)
        return np.median([float(printed) for *_, printed in runs])

    old, new, saved = seconds(release, "old"), seconds(ROOT, "new"), seconds(ROOT, "old")
    report("importing five monitors, 0.2.0", f"{importing['old']:.1f} s")
    ratio = importing["old"] / importing["new"]
    report("importing five monitors", f"{importing['new']:.1f} s, {ratio:.1f}× as fast")
    report("Compare on five curves, 0.2.0", f"{old:.2f} s")
    report(
        "Compare on five curves", f"{new:.2f} s, {old / new:.0f}× as fast", old >= 20 * new, "20×"
    )
    report("the same, on what 0.2.0 imported", f"{saved:.2f} s, {old / saved:.0f}× as fast")


def launch(scratch):
    monitors = write_monitors(scratch / "ten", 10)
    run(*COMMAND, "import", monitors, "--out", "new-runs")
    run(*COMMAND, "import", monitors, "--out", "old-runs", PYTHONPATH=str(scratch / "release"))
    figures = {name: [] for name in ("no-runs", "new-runs", "old-runs")}
    for _ in range(9):  # in turn, since the machine's speed drifts
        for name, measured in figures.items():
            measured.append(run(sys.executable, "-c", OURS, WORKBENCH_RUNS=str(scratch / name))[:2])
    none, new, old = (np.median(measured, axis=0) for measured in figures.values())
    report("launch with no runs", f"{none[0]:.2f} s, {none[1]:.0f} MB")
    for name, figure in (("with ten long runs", new), ("with ten that 0.2.0 imported", old)):
        seconds, memory = figure / none
        ratios = f"{seconds:.2f}× the time, {memory:.2f}× the memory"
        report(f"launch {name}", ratios, max(seconds, memory) <= 1.2, "1.2×")


def events(scratch):
    file = write_events(scratch / "events.out.tfevents.1")
    theirs = run(sys.executable, "-c", THEIR_READER, file)[0]
    ours = run(*COMMAND, "import", file, "--out", "events")[0]
    report("a million scalars, TensorBoard's reader", f"{theirs:.1f} s")
    met = ours <= 1.25 * theirs
    report("a million scalars, imported", f"{ours:.1f} s, {ours / theirs:.2f}×", met, "1.25×")


if __name__ == "__main__":
    with private_folder() as scratch:
        compare_page(scratch)
        launch(scratch)
        events(scratch)
    finish()
