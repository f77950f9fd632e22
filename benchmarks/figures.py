"""A full lap's video against version 0.2.0, and how soon the preview follows an edit."""

import os
import subprocess
import sys
import time

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder, released_code
from benchmarks.window import pause
from tests.support import ROOT
from workbench import open_run, open_runs
from workbench.export.recipe import Recipe
from workbench.export.request import FigureRequest


def video(folder):
    def seconds(code, views, name):
        command = [sys.executable, "-m", "workbench", "figure", views, "racing", "--out", name]
        started = time.perf_counter()
        subprocess.run(
            command, env=os.environ | {"PYTHONPATH": str(code)}, check=True, capture_output=True
        )
        return time.perf_counter() - started

    old = released_code(folder)
    for views in ("frame,track", "observation", "frame,track,controls,reward"):
        pairs = [
            [
                seconds(code, views, f"{views}-{turn}-{index}.mp4")
                for index, code in enumerate((old, ROOT))
            ]
            for turn in range(3)
        ]
        before, now = np.median(pairs, axis=0)
        figure = f"{now:.1f} s against {before:.1f} s, {before / now:.1f}× as fast"
        report(f"a lap of {views}", figure, before >= 4 * now, "4×")


def preview():
    import pyqtgraph as pg
    from PySide6.QtTest import QTest

    from workbench.gui.figures.export_dialog import ExportDialog
    from workbench.gui.window import MainWindow

    application = pg.mkQApp()
    window = MainWindow(["capture"])
    window.show()
    sweep = open_runs("filter-study")
    figures = {
        "one panel": FigureRequest().panels("q-values", [open_run("capture")]),
        "a filmstrip of six": FigureRequest().panels("filmstrip", [open_run("racing")]),
        "four panels of one run": FigureRequest().panels(
            "field,q-values,activity,learning-curve", [open_run("capture")]
        ),
        "four panels of 40 runs": [
            *FigureRequest().panels("compare-curves,compare-scores,compare-differences", sweep),
            *FigureRequest().panels("learning-curve", sweep[:5]),
        ],
    }

    def until_shown(dialog):
        while dialog.status.text() == "Drawing…":
            application.processEvents()
            time.sleep(0.001)
        assert dialog.save.isEnabled(), dialog.status.text()
        dialog.page.repaint()

    for name, panels in figures.items():
        recipe = Recipe(panels=panels, style="nature-double")
        dialog = ExportDialog(recipe, "x", window.file_jobs, window)
        dialog.show()
        until_shown(dialog)
        while pause(300) or window.workspace.analyst.busy:
            pass
        times = []
        for edit, letter in enumerate("a title of my own"):
            started = time.perf_counter()
            if edit % 3 < 2:
                QTest.keyClicks(dialog.panel_form.labels["title"].line, letter)
            else:
                dialog.page_form.notes.click()
            until_shown(dialog)
            times.append(1000 * (time.perf_counter() - started))
        figure = f"{np.median(times):.0f} ms, at most {max(times):.0f} ms"
        report(f"the preview of {name}", figure, np.median(times) <= 200, "200 ms")
        dialog.accept()
    window.close()


if __name__ == "__main__":
    with private_folder() as folder:
        if "video" not in sys.argv:
            preview()
        if "preview" not in sys.argv:
            video(folder)
    finish()
