"""How long each click holds the window, and how much CPU the window uses while it waits.

A timer ticks every few milliseconds. A hold is the time between two ticks, in which the window
could not have answered the mouse. Each click is followed until its panels are drawn, and a tab's
first visit also while the results of its analyses arrive.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QPushButton

from benchmarks.report import finish, report
from benchmarks.scale import image_run, wide_run
from benchmarks.scratch import private_folder
from benchmarks.viewer import Bench
from workbench.gui.findings.panel import CardsPanel
from workbench.gui.panels.docks import TablePanel
from workbench.gui.theme import DARK, LIGHT
from workbench.plots.controls import Button
from workbench.runs.trust import trust_within

BUNDLED = ("cartpole", "capture", "capture-paper", "racing", "delayed-cue")
BUNDLED += ("filter-study", "paper-networks", "prediction-study")
LARGE = {"wide-2048": partial(wide_run, units=2048), "images": image_run}
LONGEST_MS = 100
TICK_MS = 4
SCHEDULER = Path("/proc/thread-self/schedstat")
WAITED_SECONDS = 60  # over which the CPU is counted


class Click(NamedTuple):
    """A click's longest hold, and the time until its panels are drawn.

    `unqueued_ms` leaves out of each hold the time for which the window's thread waited for a core.
    Where it is much the smaller, the machine was busy.
    """

    hold_ms: float
    unqueued_ms: float
    drawn_ms: float


def clocks():
    """The time in seconds, with and without this thread's waits for a core, which Linux counts."""
    queued = int(SCHEDULER.read_text().split()[1]) / 1e9 if SCHEDULER.exists() else 0
    return (now := time.perf_counter()), now - queued


def run_until(is_done, tick_ms):
    """Run the event loop until `is_done`, and return the `clocks` at each tick."""
    ticks = []
    loop = QEventLoop()

    def tick():
        ticks.append(clocks())
        if is_done():
            loop.quit()

    timer = QTimer(interval=tick_ms, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return ticks


class Clicker(Bench):
    def __init__(self, patience):
        super().__init__()
        self.patience = patience
        self.clicks = {}

    def follow(self, name, action, patience=0.0):
        """Act, and follow the window until it has drawn, or for `patience` while it analyses."""
        started = clocks()
        action()
        calm, drawn = 0, None

        def is_done():
            nonlocal calm, drawn
            seconds = time.perf_counter() - started[0]
            if drawn is None and not self.workspace.turns.busy:
                drawn = seconds
            is_waiting = self.workspace.analyst.busy and seconds < patience
            calm = 0 if self.workspace.turns.busy or is_waiting else calm + 1
            return calm > 4  # the layout, the scene and the screen each take a turn

        holds = 1000 * np.diff([started, *run_until(is_done, TICK_MS)], axis=0)
        self.clicks[name] = Click(*holds.max(axis=0), 1000 * drawn)

    def time_click(self, name, widget, place=None, patience=0.0):
        self.follow(name, partial(self.click, widget, place), patience)

    def open(self, name):
        self.time_click(f"{name}: opening it", *self.row_of(name), patience=self.patience)

    def turn_to(self, name, page, patience=0.0):
        """Click a page's tab, and then its entry at the side."""
        pages = self.window.pages
        index = next(index for index, held in enumerate(pages.by_tab.values()) if page in held)
        if index != pages.tabs.currentIndex():
            self.time_click(name, pages.tabs, pages.tabs.tabRect(index).center(), patience)
        if page != pages.page:
            button = pages.side.buttons[pages.side.pages.index(page)]
            self.time_click(f"{name}, at the side", button, patience=patience)

    def use_panel(self, name, panel):
        """Click a row of a table, or use each list and the first button of a plot."""
        if isinstance(panel, TablePanel):
            if panel.table.model.table.selects:
                self.time_click(f"{name}, a row", panel.table.rows.viewport(), QPoint(60, 30))
                self.time_click(f"{name}, sorting", panel.table.header.viewport(), QPoint(70, 8))
            return
        if isinstance(panel, CardsPanel):
            page = self.window.pages.page
            for card in [card for card in panel.cards if card.is_answered][:1]:
                self.time_click(f"{name}, a card", card, QPoint(20, 20))
                self.follow(f"{name}, back", partial(self.window.pages.open, page))
                self.follow(f"{name}, unpinned", self.workspace.unpin)
            return
        self.use_lists(name, panel.controls)
        for button in panel.controls.findChildren(QPushButton):
            if isinstance(getattr(button, "control", None), Button) and button.isEnabled():
                label = f"{name}, {button.text()}"
                self.time_click(label, button, patience=self.patience / 4)
                self.follow(f"{label}, undone", self.window.pages.restore.trigger)
                return

    def use_lists(self, name, strip):
        """Choose the next option of each list, and then go back."""
        for index in range(len(strip.findChildren(QComboBox))):
            before = self.workspace.selection
            for box in strip.findChildren(QComboBox)[index : index + 1]:
                label = f"{name}, {box.accessibleName()}"
                self.follow(label, partial(self.test.keyClick, box, Qt.Key.Key_Down))
                self.follow(f"{label}, back", partial(self.workspace.select, before))

    def use_transport(self, name):
        transport = self.window.transport
        self.time_click(f"{name}: another step", transport.step_slider)
        self.time_click(f"{name}: Pin", self.button_of(transport.pin))
        self.time_click(f"{name}: another checkpoint", transport.checkpoint_slider, QPoint(40, 8))
        self.follow(f"{name}: the last checkpoint", partial(self.workspace.select_checkpoint, 999))
        self.time_click(f"{name}: Unpin", self.button_of(transport.pair.unpin))
        if episodes := self.window.panels.get("episodes"):
            self.time_click(f"{name}: Worst first", episodes.table.tools.worst, None, self.patience)
            self.follow(f"{name}: the first episode", partial(self.workspace.select_episode, 0))

    def tour(self, name, pictures=None):
        self.open(name)
        pages = self.window.pages
        listed = [page for held in pages.by_tab.values() for page in held if page.is_listed]
        for index, offered in enumerate(listed):
            page = f"{name}: {offered.title}"
            self.turn_to(page, offered, self.patience)
            if pictures:
                self.window.grab().save(str(pictures / f"{page.replace(': ', '-')}.png"))
            if index == 0 and self.workspace.steps:
                self.use_transport(name)
            if pages.grouping.isVisible():
                self.use_lists(page, pages.grouping.controls)
            for view, panel in list(self.window.panels.items()):
                if panel.has_content:
                    self.use_panel(f"{page}, {view}", panel)
        self.turn_to(f"{name}: the first page again", listed[0])

    def change_theme(self):
        for theme in (DARK, LIGHT):
            self.follow(f"the {theme.name} theme", partial(self.window.choose_theme, theme))

    def share_of_a_core(self, name, page):
        """Open a page, and return this process's CPU time over the time that it waits there."""
        self.click(*self.row_of(name))
        self.window.pages.turn_to(lambda offered: offered.title == page)
        run_until(lambda: not self.workspace.turns.busy, 200)
        wall, cpu = time.perf_counter(), time.process_time()
        analyst = self.workspace.analyst
        run_until(lambda: not analyst.busy or time.perf_counter() - wall > WAITED_SECONDS, 200)
        return (time.process_time() - cpu) / (time.perf_counter() - wall)


def report_clicks(name, clicks):
    holds, unqueued, drawn = np.transpose(list(clicks.values()))

    def figure(times):
        over = f"{(times > LONGEST_MS).sum()} of {len(times)} over {LONGEST_MS} ms"
        return f"median {np.median(times):.0f} ms, longest {times.max():.0f} ms, {over}"

    is_met = holds.max() <= LONGEST_MS
    report(f"{name}: a click's longest hold", figure(holds), is_met, f"{LONGEST_MS} ms")
    report("  without waits for a core", figure(unqueued))
    report("  until its panels are drawn", figure(drawn))
    for label, click in clicks.items():
        if click.hold_ms > LONGEST_MS:
            report(f"  {label} ", f"{click.hold_ms:.0f} ms, {click.unqueued_ms:.0f} without waits")


def measure(folder, options):
    large = [
        options.large / name if options.large else make(folder)
        for name, make in LARGE.items()
        if name in options.parts
    ]
    clicker = Clicker(options.patience)
    clicker.window.catalogue.add(large)
    if "waiting" in options.parts:
        for name, page in (("delayed-cue", "All seeds"), ("cartpole", "Findings")):
            share = clicker.share_of_a_core(name, page)
            report(f"{name}: waiting on {page}", f"{share:.1%} of a core", share < 0.1, "10%")
    for name in options.parts:
        clicker.clicks = {}
        if name == "theme":
            clicker.change_theme()
        elif name != "waiting":
            clicker.tour(name, options.pictures)
        if clicker.clicks:
            report_clicks(name, clicker.clicks)
    clicker.window.close()


def absolute(name):
    return Path(name).resolve()


def main():
    parts = ("waiting", *BUNDLED, *LARGE, "theme")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"among {', '.join(parts)}")
    parser.add_argument("--patience", type=float, default=20, help="seconds for a page's analyses")
    parser.add_argument("--large", type=absolute, help="a folder that has the large runs already")
    parser.add_argument("--pictures", type=absolute, help="a folder for a picture of each page")
    options = parser.parse_args()
    with private_folder() as scratch, trust_within():
        measure(scratch, options)
    finish()


if __name__ == "__main__":
    main()
