"""Seeded random clicks, drags and keys, drawn towards what has not been tried yet.

Events enter through a widget's window, as the window system's do, so focus, pop-ups and modal
dialogs work as they do for a user. Uniform choices would seldom get several steps into a dialog.
"""

import os
import random
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from unittest import mock

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QThread, QTimer
from PySide6.QtGui import QContextMenuEvent, QDesktopServices, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QListWidget,
    QScrollArea,
    QTabWidget,
)
from shiboken6 import isValid

from benchmarks.window import pause
from tests.gui.targets import name_of, targets_in
from tests.gui.user import LEFT, drop
from tests.gym import tasks
from workbench import record, studies
from workbench.core.paths import last_session_file, user_runs
from workbench.export import session
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.runs.new_run import NewRunDialog
from workbench.gui.runs.recording import RecordDialog
from workbench.studies.importing import import_files

Key = Qt.Key
Modifier = Qt.KeyboardModifier

KEYS = (
    *(Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End),
    *(Key.Key_Space, Key.Key_Escape, Key.Key_Return, Key.Key_Tab, Key.Key_Backspace),
    *(Key.Key_Delete, Key.Key_PageUp, Key.Key_PageDown, Key.Key_F1, Key.Key_F2),
    *(Key.Key_1, Key.Key_2, Key.Key_3, Key.Key_5, Key.Key_0, Key.Key_Minus, Key.Key_Period),
    *(Key.Key_A, Key.Key_E, Key.Key_N, Key.Key_O, Key.Key_R, Key.Key_S, Key.Key_T),
    *(Key.Key_Dollar, Key.Key_Less),
)
MODIFIERS = (*[Modifier.NoModifier] * 3, Modifier.ShiftModifier, Modifier.ControlModifier)
# None of these leads out of a folder, as they are also typed as a run's name.
TEXTS = ("", "0", "1", "2", "5", "40", "0.5", "-1", "1e99", "nan", "a", "<b>$x_", "episodes = 640")

NEVER_TRIED = 40
LEADS_TO_UNTRIED = 10
NOT_TRIED_HERE = 4  # odds, beside 1 for any other target
PLOT = 5  # a further factor, as one plot holds many things to click and drag
TRAINING_EVENTS = 200  # after which a run is stopped, as some presets take days


class Coverage:
    """What the monkey has met and used. A scene is a window with the page or tab that it shows."""

    def __init__(self):
        self.windows = Counter()
        self.pages = set()
        self.presets = set()
        self.met = set()
        self.used = set()
        self._offered = defaultdict(set)
        self._used_in = set()
        self._leads_to = {}

    def meet(self, scene, targets):
        self.met |= {target.name for target in targets}
        self._offered[scene] = {target.name for target in targets if target.usable}

    def use(self, scene, name):
        self.used.add(name)
        self._used_in.add((scene, name))

    def link(self, name, scene):
        self._leads_to[name] = scene

    def has_untried(self, scene):
        return bool(self._offered[scene] - self.used)

    def odds(self, scene, name):
        if name not in self.used:
            return NEVER_TRIED
        beyond = self._leads_to.get(name, scene)
        if beyond != scene and self.has_untried(beyond):
            return LEADS_TO_UNTRIED
        return 1 if (scene, name) in self._used_in else NOT_TRIED_HERE


class _StaysOpen(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Close:
            event.ignore()
            return True
        return False


@contextmanager
def monkey_on(window, scratch, seed):
    """A monkey that cannot quit, start another program, or name a file outside `scratch`."""
    (scratch / "theirs.csv").write_text("generation,reward\n1,5\n2,70\n3,300\n")
    (scratch / "sweep.toml").write_text(
        'preset = "capture"\nseeds = 2\nepisodes = 6400\n[arms.base]\n[arms.flat]\ngap = 0\n'
    )
    import_files(scratch / "theirs.csv", user_runs() / "imported-curve")
    policy = tasks.named("Wired")
    record(policy, tasks.named("Cue"), user_runs() / "untrusted", 20)
    record(tasks.Wired(), tasks.Cue, user_runs() / "without-source", 20)
    np.savez(scratch / "frames.npz", obs=np.full((60, 64, 64, 3), 100, np.uint8))
    shutil.copy(session.examples()[0], scratch)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    monkey = Monkey(window, scratch, seed)
    window.installEventFilter(monkey.stays_open)
    try:
        with (
            mock.patch.object(QDesktopServices, "openUrl", monkey.links.append),
            mock.patch("workbench.gui.desktop._xdg_open", lambda: None),
        ):
            yield monkey
    finally:
        monkey.nested.stop()
        window.removeEventFilter(monkey.stays_open)


def run_and_find_leftovers(command, timeout=None, **options):
    """Run a program in a session of its own, and kill any process of it that outlasts it.

    Returns:
        Its exit code, or None if it ran past `timeout`, and the commands of those processes.
    """
    program = subprocess.Popen(command, start_new_session=True, **options)
    try:
        with suppress(subprocess.TimeoutExpired):
            program.wait(timeout)
        deadline = time.monotonic() + 3  # Python's resource tracker follows its parent by a moment
        while _in_session(program.pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        return program.poll(), list(_in_session(program.pid).values())
    finally:
        for process in _in_session(program.pid):
            with suppress(psutil.Error):
                process.kill()
        program.wait()


def _in_session(session_id):
    """An orphan loses its parent, but stays in its session."""
    found = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session_id:
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    found[process] = " ".join(process.cmdline())
    return found


class Monkey:
    def __init__(self, window, scratch, seed):
        self.window = window
        self.scratch = scratch
        self.chance = random.Random(seed)
        self.coverage = Coverage()
        self.complaints = set()
        self.links = []
        self.stays_open = _StaysOpen()
        self.while_training = 0
        self.slowest = (0.0, "")  # seconds, and the control
        self.log = lambda line: None
        self._trained_for = Counter()
        self._last_used = None
        # Qt runs some menus and questions in a loop of their own, which the click has to wait for.
        self._loop_levels = []  # at which the gestures under way began
        self.nested = QTimer(interval=30, singleShot=True)
        self.nested.timeout.connect(self._act_in_nested_loop)

    def act(self):
        """One gesture, then a moment for the window to answer."""
        self._limit_training()
        if self.chance.random() < 0.02:  # or its panels would all end up closed
            self.window.pages.reset_layout()
        started = time.perf_counter()
        self.nested.start()
        self._gesture()
        self.nested.stop()
        pause(self.chance.choice((0, 0, 5, 20)))
        self.slowest = max(
            self.slowest, (time.perf_counter() - started, self._last_used or "a key or a file")
        )
        self._wait_for_workers()
        self.complaints |= {
            label.text()
            for label in self.window.findChildren(QLabel)
            if "nexpected error" in label.text()
        }

    def quit(self):
        """Close the window, and let whatever was queued have its turn."""
        self.window.removeEventFilter(self.stays_open)
        self.window.close()
        pause(500)
        if self.window.isVisible():
            self.complaints.add("The window did not close")
        elif list(session.Session.read(last_session_file()).notes) != self.window.notes.notes:
            self.complaints.add("The last session does not give back the window's notes")

    def never_reached(self):
        """Pages, presets and dialogs that the program has, and controls met but not used."""
        pages = {
            f"{study.name}/{page.title}"
            for study in studies.all_studies()
            for page in study.pages
            if page.is_listed
        }
        dialogs = {
            kind.__name__
            for kind in QDialog.__subclasses__()
            if kind.__module__.startswith("workbench") and not kind.__name__.startswith("_")
        }
        return {
            "pages": sorted(pages - self.coverage.pages),
            "presets": sorted(set(studies.preset_names()) - self.coverage.presets),
            "dialogs": sorted(dialogs - set(self.coverage.windows)),
            "controls": sorted(self.coverage.met - self.coverage.used),
        }

    def _wait_for_workers(self):
        """Now and then, as some controls only appear with a preview or an analysis."""
        dialog = QApplication.activeModalWidget()
        draw = self.chance.random()
        if isinstance(dialog, ExportDialog):
            never_saved = "file dialog (Save as)" not in self.coverage.windows
            if never_saved or draw < 0.3:
                _pause_while(lambda: isValid(dialog) and dialog.status.text() == "Drawing…", 10)
        elif dialog and draw < 0.3:
            _pause_while(lambda: self.window.file_jobs.busy, 3)
        elif draw < 0.02:
            _pause_while(lambda: self.window.workspace.analyst.busy, 2)

    def _limit_training(self):
        threads = self.window.trainers.threads
        self.while_training += bool(threads)
        self._trained_for = Counter({folder: self._trained_for[folder] + 1 for folder in threads})
        for position, folder in enumerate(list(threads)):
            if position > 1 or self._trained_for[folder] == TRAINING_EVENTS:
                self.window.trainers.stop(folder)

    def _act_in_nested_loop(self):
        self.nested.start()
        if QThread.currentThread().loopLevel() > self._loop_levels[-1]:
            self._gesture()

    def _gesture(self):
        self._loop_levels.append(QThread.currentThread().loopLevel())
        self._choose_and_send()
        self._loop_levels.pop()

    def _choose_and_send(self):
        top = self._top()
        scene = self._scene(top)
        self.coverage.windows[name_of(top)] += 1
        if self._last_used:
            self.coverage.link(self._last_used, scene)
        self._last_used = None
        draw = self.chance.random()
        if isinstance(top, QFileDialog):
            self._answer(top)
        elif draw < 0.15:
            key = self.chance.choice(KEYS)
            modifier = self.chance.choice(MODIFIERS)
            self.log(f"{scene}: {modifier.name} {key.name}")
            _press_and_release(top.windowHandle(), key, modifier)
        elif draw < 0.2 and top is self.window.tray:
            self.log("close the tray")
            top.close()
        elif draw < 0.155 and top is self.window:
            path = self.chance.choice(self._paths())
            self.log(f"drop {path}")
            drop(self.window, path)
        elif draw < 0.16 and top is self.window:
            self.log("resize")
            top.resize(self.chance.randint(1000, 1500), self.chance.randint(650, 900))
        else:
            self._use_a_target(top, scene)

    def _top(self):
        beside = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        for dialog in beside:
            if isinstance(dialog, NewRunDialog | RecordDialog):
                dialog.folder.setReadOnly(True)  # one deleted letter could lead anywhere
            if isinstance(dialog, RecordDialog) and not dialog.policy.text():
                dialog.policy.setText(tasks.named("Wired"))  # or it would never record
                dialog.env.setText(tasks.named("Cue"))
            if isinstance(dialog, NewRunDialog):
                self.coverage.presets.add(dialog.preset.currentText())
        if popup := QApplication.activePopupWidget():
            return popup
        top = QApplication.activeModalWidget() or self.chance.choice([self.window] * 3 + beside)
        if not top.isActiveWindow():
            top.activateWindow()
        return top

    def _scene(self, top):
        if top is self.window:
            page = f"{top.pages.study.name}/{top.pages.title}"
            self.coverage.pages.add(page)
            return page
        tabs = top.findChild(QTabWidget)
        return f"{name_of(top)}/{tabs.tabText(tabs.currentIndex())}" if tabs else name_of(top)

    def _paths(self):
        paths = [*self.scratch.glob("*"), *self.scratch.glob("*runs/*")]
        return sorted(path for path in paths if not path.name.startswith("."))

    def _answer(self, dialog):
        """Only by typing a path, as the dialog's own lists reach the whole disk."""
        paths = self._paths()
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            paths = [self.scratch / f"new-{self.chance.randrange(4)}"]
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            paths = [self.scratch, *(path for path in paths if path.is_dir())]
        else:
            endings = tuple(word.strip("()*") for word in dialog.selectedNameFilter().split()[1:])
            files = [path for path in paths if path.is_file()]
            paths = files + 5 * [path for path in files if path.name.endswith(endings)]
        kinds = dialog.findChild(QComboBox, "fileTypeCombo")
        for _ in range(self.chance.randint(0, kinds.count())):
            QTest.keyClick(kinds, Key.Key_Down)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setCompleter(None)
        field.setText(str(self.chance.choice(paths)))
        key = self.chance.choice([Key.Key_Return] * 4 + [Key.Key_Escape])
        self.log(f"{name_of(dialog)}: {field.text()} {key.name}")
        QTest.keyClick(field, key)

    def _use_a_target(self, top, scene):
        targets = targets_in(top)
        self.coverage.meet(scene, targets)
        if not (usable := [target for target in targets if target.usable]):
            QTest.keyClick(top.windowHandle(), Key.Key_Escape)
            return
        namesakes = Counter(target.name for target in usable)
        # A dialog is explored for as long as it has something new, and then soon left.
        leaving = 0.3 if self.coverage.has_untried(scene) else 5
        odds = [
            self.coverage.odds(scene, target.name)
            / namesakes[target.name]
            * (PLOT if isinstance(target.widget, QGraphicsView) else 1)
            * (leaving if isinstance(target.widget.parentWidget(), QDialogButtonBox) else 1)
            for target in usable
        ]
        for target in self.chance.choices(usable, odds, k=20):
            surface, area = brought_into_view(target)
            if not area.isEmpty():  # as it is for a panel behind another one's tab
                break
        else:
            QTest.keyClick(top.windowHandle(), Key.Key_Escape)
            return
        self.log(f"{scene}: {target.name}")
        self.coverage.use(scene, target.name)
        self._last_used = target.name
        window = surface.window().windowHandle()
        try:
            self._work(target, surface, area)
        except RuntimeError:
            if isValid(window):  # a floating dock loses its own when a click docks it
                raise

    def _work(self, target, surface, area):
        widget = target.widget
        window = surface.window()
        handle = window.windowHandle()
        start, end = (surface.mapTo(window, self._point_in(area)) for _ in range(2))
        middle = surface.mapTo(window, area.center())
        draw = self.chance.random()
        is_entry = target.area is not None or target.row is not None
        if target.right_click:
            _right_click(window, start)
        elif is_entry and isinstance(widget, QListWidget):  # select several, or rename one
            click = QTest.mouseDClick if draw < 0.2 else QTest.mouseClick
            click(handle, LEFT, self.chance.choice(MODIFIERS[-3:]), middle)
            if draw > 0.5:
                key = self.chance.choice((Key.Key_Up, Key.Key_Down))
                QTest.keyClick(handle, key, Modifier.ShiftModifier)
        elif is_entry or isinstance(widget, QAbstractButton | QComboBox):
            if isinstance(widget, QAbstractButton):  # a check box may be wider than what it hears
                middle = surface.mapTo(window, QPoint(area.left() + 8, area.center().y()))
            QTest.mouseMove(handle, middle)
            if isValid(handle):  # a progress dialog, for one, goes by itself
                QTest.mouseClick(handle, LEFT, pos=middle)
        elif isinstance(widget, QLineEdit | QAbstractSpinBox) and draw < 0.8:
            self._type_into(widget, handle, middle)
        elif draw < 0.4:
            modifier = self.chance.choice(MODIFIERS)
            QTest.mouseClick(handle, LEFT, modifier, start)
        elif draw < 0.75:
            button = self.chance.choice((LEFT, LEFT, LEFT, Qt.MouseButton.MiddleButton))
            QTest.mousePress(handle, button, pos=start)
            QTest.mouseMove(handle, (start + end) / 2)
            QTest.mouseMove(handle, end)
            QTest.mouseRelease(handle, button, pos=end)
        elif draw < 0.85:
            QTest.mouseDClick(handle, LEFT, pos=start)
        elif draw < 0.95:
            _turn_wheel(window, start, self.chance.choice((-360, -120, 120, 360)))
        else:
            _right_click(window, start)

    def _type_into(self, field, handle, position):
        text = self.chance.choice(TEXTS)
        self.log(f"  type {text!r}")
        QTest.mouseClick(handle, LEFT, pos=position)
        if not isValid(field):
            return
        if isinstance(dialog := field.window(), NewRunDialog) and field is dialog.folder:
            field.setReadOnly(False)
        field.selectAll()
        QTest.keyClick(field, Key.Key_Delete)
        QTest.keyClicks(field, text)
        # Half of the time it is taken back, or no dialog would ever be fit to accept.
        if isinstance(field, QLineEdit) and self.chance.random() < 0.5:
            for _ in range(2):
                QTest.keyClick(field, Key.Key_Z, Modifier.ControlModifier)
        QTest.keyClick(field, Key.Key_Tab)

    def _point_in(self, area):
        return QPoint(
            self.chance.randint(area.left(), area.right()),
            self.chance.randint(area.top(), area.bottom()),
        )


def _press_and_release(window, key, modifier):
    """`QTest.keyClick` crashes if a key closes the window before the modifier is released."""
    QTest.keyPress(window, key, modifier)
    if isValid(window):
        QTest.keyRelease(window, key)
    modifier_key = {
        Modifier.ShiftModifier: Key.Key_Shift,
        Modifier.ControlModifier: Key.Key_Control,
    }
    if modifier in modifier_key and isValid(window):
        QTest.keyRelease(window, modifier_key[modifier])


def _pause_while(condition, seconds):
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        pause(20)


def brought_into_view(target):
    """The widget that takes the mouse, and the part of it that shows the target."""
    widget = parent = target.widget
    while parent := parent.parentWidget():
        if isinstance(parent, QScrollArea) and parent.window() is widget.window():
            parent.ensureWidgetVisible(widget)
    surface = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
    area = surface.rect()
    outer = surface  # visibleRegion would leave out what its children cover
    while not outer.isWindow():
        outer = outer.parentWidget()
        area &= outer.rect().translated(surface.mapFrom(outer, QPoint()))
    if target.row is not None:
        widget.scrollTo(target.row)
        return surface, area & widget.visualRect(target.row)
    return surface, area if target.area is None else area & target.area


def _right_click(window, position):
    reason = QContextMenuEvent.Reason.Mouse
    event = QContextMenuEvent(reason, position, window.mapToGlobal(position))
    QApplication.sendEvent(window.windowHandle(), event)


def _turn_wheel(window, position, angle):
    event = QWheelEvent(
        position,
        window.mapToGlobal(position),
        QPoint(),
        QPoint(0, angle),
        Qt.MouseButton.NoButton,
        Modifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(window.windowHandle(), event)
