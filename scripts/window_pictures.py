"""Pictures of the window, for `scripts/doc-pictures`. It takes an empty folder to work in."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.window import pause
from tests.tutorials import follow
from workbench.export.figures import export
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.window import MainWindow

DOCS = Path(__file__).resolve().parents[1] / "docs"
EARLY_CHECKPOINT = 144_000


def picture_of(widget):
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB")


def save(widget, name):
    picture_of(widget).quantize(255, dither=Image.Dither.NONE).save(
        DOCS / f"tutorial/{name}.png", optimize=True
    )


def save_page(pdf, name):
    subprocess.run(
        ["pdftoppm", "-r", "170", "-png", "-singlefile", pdf, DOCS / "tutorial" / name], check=True
    )


class Walk:
    def __init__(self):
        self.window = MainWindow(["capture"])
        self.window.showNormal()
        self.window.resize(1280, 720)
        self.workspace = self.window.workspace
        self.settle()

    def settle(self):
        while pause(400) or self.workspace.analyst.busy or self.window.file_jobs.busy:
            pass

    def turn_to(self, title):
        self.window.pages.turn_to(lambda page: page.title == title)
        self.settle()

    def dialog(self, view=None):
        if view:
            self.window.panels[view].export.trigger()
        self.settle()
        return next(child for child in self.window.findChildren(ExportDialog) if child.isVisible())

    def open_worst(self):
        self.window.panels["episodes"].table.tools.worst.click()
        self.settle()

    def combine_tray(self):
        tray = self.window.tray
        tray.combine.click()
        dialog = self.dialog()
        dialog.resize(1280, 720)
        dialog.page_form.style_name.setCurrentText("nature-double")
        return self.dialog()


def tutorial(walk):
    """The steps of docs/tutorial.md. Returns the export dialog, with the finished figure."""
    window, workspace = walk.window, walk.workspace
    workspace.go_to_step(13)
    save(window, "launch")

    new_run = window.browser.ask_for_new_run()
    new_run.seed.setValue(1)
    folder = Path(new_run.folder.text()).with_name("first")
    new_run.folder.setText("~/Documents/workbench-runs/first")  # as a reader would see it
    walk.settle()
    save(new_run, "train")
    new_run.folder.setText(str(folder))
    new_run.train.click()
    while pause(1000) or workspace.run.status != "finished":
        pass
    walk.settle()

    workspace.select_checkpoint(workspace.checkpoints.index(EARLY_CHECKPOINT))
    walk.settle()
    walk.open_worst()
    workspace.pin()
    workspace.select_checkpoint(len(workspace.checkpoints) - 1)
    walk.settle()
    save(window, "failure")
    workspace.unpin()

    walk.turn_to("Intervene")
    buttons = window.panels["intervention"].controls.widgets
    next(button for button in buttons if button.control.label.startswith("Clamp")).click()
    walk.settle()
    save(window, "clamp")
    print(
        "The tutorial's episode and neuron:",
        workspace.selection.episode,
        workspace.selection.neuron,
    )
    workspace.select(replace(workspace.selection, intervention=None))

    walk.turn_to("Episode")
    strip = walk.dialog("field").panel_form.strip
    QTest.keyClicks(strip, "events")
    walk.dialog().keep.click()
    window.panels["learning-curve"].to_tray.trigger()
    walk.turn_to("Findings")
    window.notice.hide()
    save(window, "findings")
    walk.turn_to("Neurons")
    window.panels["neuron-trace"].to_tray.trigger()
    walk.settle()
    dialog = walk.combine_tray()
    dialog.draft.turn_to(1)
    dialog.panel_form.labels["y_label"].formulas.actions()[0].trigger()
    QTest.keyClicks(dialog.series_form.rows["max"].name.line, "longest")
    dialog.forms.setCurrentIndex(3)
    form = dialog.annotation_form
    form.tools["Horizontal line"].click()
    QTest.keyClicks(form.text.line, "the paper")
    form.places["y"].selectAll()
    QTest.keyClicks(form.places["y"], "0.76")
    save(walk.dialog(), "dialog")
    return dialog


def animation(walk, figure_dialog):
    window, workspace = walk.window, walk.workspace
    scenes = []  # the pictures of each, and the milliseconds for each picture

    def play(steps, milliseconds):
        walk.settle()
        pictures = []
        for step in steps:
            workspace.go_to_step(step)
            pause(20)
            pictures.append(picture_of(window))
        scenes.append((pictures, milliseconds))

    last_scene = [picture_of(figure_dialog)], 3500
    figure_dialog.accept()
    window.notice.hide()
    window.open_path("capture")
    walk.turn_to("Episode")
    play([*range(19), *[18] * 4], 150)
    walk.turn_to("Findings")
    play([18], 4000)
    window.panels["findings"].cards[0].link.click()
    walk.settle()
    play([*range(workspace.steps), *[workspace.steps - 1] * 4], 110)
    workspace.unpin()
    window.open_path("racing")
    walk.turn_to("Driving")
    workspace.select_checkpoint(1)
    workspace.pin()
    workspace.select_checkpoint(len(workspace.checkpoints) - 1)
    play(range(60, 200, 4), 90)
    workspace.unpin()
    window.open_path("filter-study")
    walk.turn_to("Compare")
    play([0], 2500)

    frames, durations = [], []
    for pictures, milliseconds in (*scenes, last_scene):
        # One palette for a scene, so that a frame stores only what has changed.
        palette = pictures[-1].quantize(255, Image.Quantize.FASTOCTREE)
        frames += [
            picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures
        ]
        durations += [milliseconds] * len(pictures)
    frames[0].save(
        DOCS / "figures/window.gif",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        loop=0,
    )


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    application = QApplication()
    walk = Walk()
    dialog = tutorial(walk)
    export(dialog.shown, Path("figure.pdf"))
    save_page("figure.pdf", "figure")
    animation(walk, dialog)
    walk.window.sessions.unsaved = False
    walk.window.close()
    follow("tutorial-your-agent.md")
    save_page("pole.pdf", "own-agent")
