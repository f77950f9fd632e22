"""Every command, and every page's first display, on the bundled runs and on tenfold ones.

*Cold* is after `scripts/setup`, with no analysis kept. *Warm* is the same again in a new process.
`everywhere pages` or `everywhere commands` runs one half.
"""

import gc
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.large_runs import tenfold_capture, tenfold_racing
from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder
from benchmarks.window import pause
from tests.support import ROOT, TINY, set_options
from workbench import studies
from workbench.cli.app import app

_READING_MS = 1000  # on a run's first page, before the first click
_LONGEST_WAIT = 5  # seconds; a longer wait is given as this


def commands_on(run, study):
    """`OUT` stands for a new path."""
    episodes = ["--episodes", 4] if study == "racing" else []
    view = {"capture": "q-values", "racing": "track", "gym": "activity"}[study]
    yield ["info", run]
    yield ["evaluate", run, *episodes]
    yield ["probe", run]
    yield ["figure", view, run, "--out", "OUT.pdf"]
    yield ["resume", run]
    if study == "racing":
        yield ["filter", run]
    if study != "gym":
        yield ["reproduce", study, run, "--out", "OUT"]


def commands(scratch, large):
    sweep = scratch / "sweep.toml"
    sweep.write_text("preset = 'capture'\nseeds = 2\n[arms.base]\n[arms.plain]\ngap = 0\n")
    policy = f"{ROOT}/tests/fixtures/format-2/leaning.py:Leaning"
    recording = ["record", policy, "--env", "CartPole-v1", "--out"]
    recorded = scratch / "recorded"
    command_seconds(*recording, recorded)
    timed = [
        ["settings", "racing"],
        ["train", "capture", "--out", "OUT"],
        ["sweep", sweep, "--out", "OUT", *set_options(TINY)],
        [*recording, "OUT"],
        ["source", recorded, "--policy", policy],
        ["import", ROOT / "tests/fixtures/logs/02-zoo-folder", "--out", "OUT"],
        ["compare", "filter-study"],
        ["compare", "prediction-study"],
    ]
    for run in ("capture", "racing", "cartpole", *large):
        timed += commands_on(run, studies.open_run(run).study.name)
    untimed = {name for name in app if name[0] != "-"} - {words[0] for words in timed}
    assert not untimed, f"no timing of {untimed}"

    baseline = command_seconds("--version")
    report("workbench --version", f"{baseline:.2f} s")
    for number, words in enumerate(timed):
        analyses = scratch / f"analyses-{number}"
        cold, warm = (
            command_seconds(
                *(str(word).replace("OUT", out) for word in words), WORKBENCH_ANALYSES=analyses
            )
            for out in (f"cold-{number}", f"warm-{number}")
        )
        name = " ".join(os.path.basename(str(word)) for word in words[:3] if str(word)[0] != "-")
        report(name, f"cold {cold:.1f} s, {cold / baseline:.1f}×; warm {warm:.1f} s")


def seconds_to_first_content(runs):
    """By run and page, in a new window: until any panel shows something, and one in the centre."""
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    _collector = GarbageCollector()
    window = MainWindow(["capture-paper"])
    window.show()
    gc.freeze()  # as `launch` does
    tabs = window.pages.tabs

    def timed(action):
        started = time.perf_counter()
        action()
        waits = []
        for only_centre in (False, True):
            while time.perf_counter() - started < _LONGEST_WAIT:
                application.processEvents()
                centre = window.pages.page.centre
                panels = [
                    window.panels[name] for name in (centre if only_centre else window.panels)
                ]
                if any(panel.has_content and panel.veil.isHidden() for panel in panels):
                    break
                time.sleep(0.002)
            waits.append(time.perf_counter() - started)
        return waits

    seconds = {}
    for run in runs:
        name = os.path.basename(run)
        pause(_READING_MS)
        waited = timed(lambda run=run: window.open_path(run))
        first = tabs.currentIndex()
        seconds[name, tabs.tabText(first)] = waited
        pause(_READING_MS)
        for index in range(tabs.count()):
            if index != first:
                place = tabs.tabRect(index).center()
                seconds[name, tabs.tabText(index)] = timed(
                    lambda place=place: QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=place)
                )
    window.close()
    return seconds


def pages(scratch, large):
    runs = [*studies.bundled_folders(), *large]
    launches = []
    for _ in ("cold", "warm"):
        os.environ["XDG_CONFIG_HOME"] = str(scratch / f"config-{len(launches)}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            launches.append(process.submit(seconds_to_first_content, runs).result())
    cold, warm = launches
    for (run, page), (first, centre) in cold.items():
        figure = f"cold {first:.2f} s, its centre {centre:.2f} s; "
        figure += "warm {:.2f} s, its centre {:.2f} s".format(*warm[run, page])
        report(f"{run}, {page}", figure, first <= 1, "1 s")


if __name__ == "__main__":
    with private_folder() as folder:
        tenfold = [
            tenfold_capture(folder / "capture-tenfold"),
            tenfold_racing(folder / "racing-tenfold"),
        ]
        for half in sys.argv[1:] or ("commands", "pages"):
            {"commands": commands, "pages": pages}[half](folder, tenfold)
    finish()
