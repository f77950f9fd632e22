"""Quit ends every process, and never leaves the window frozen."""

import multiprocessing
import os
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.monkey_user import run_and_find_leftovers
from tests.gui.user import LEFT
from tests.gym.test_training import SMALL
from tests.support import ROOT, has_points
from workbench import open_run
from workbench.gui.drawing import Waiting

pytestmark = pytest.mark.slow

ENDLESS = partial(time.sleep, 600)
HANGING_TASK = """
import os, pathlib, time
from tests.gym.tasks import Cue

class Hanging(Cue):
    def step(self, action):
        if os.path.exists({flag!r}):
            pathlib.Path({flag!r} + "ing").touch()
            time.sleep(600)
        return super().step(action)
"""


def test_a_redraw_that_is_queued_at_quit_starts_no_worker(user, monkeypatch):
    def redraw():
        user.workspace.analyst.require(Waiting(Mock(work_a_moment=ENDLESS)), print)

    with monkeypatch.context() as patch:
        patch.setattr("workbench.gui.turns.TURN_SECONDS", 0)  # as after a slow panel
        user.workspace.turns.do(redraw)
        user.press(Qt.Key.Key_Q, Qt.KeyboardModifier.ControlModifier)
    assert not user.window.isVisible()
    user.qtbot.wait(500)
    try:
        assert not multiprocessing.active_children()
    finally:
        user.workspace.analyst.cancel()


def test_work_that_follows_a_cancelled_export_starts_no_worker(user):
    jobs = user.window.file_jobs
    jobs.start(ENDLESS, print, lambda _: jobs.start(ENDLESS, print, print))  # as a preview does
    user.window.close()
    user.qtbot.wait(300)
    try:
        assert not multiprocessing.active_children()
    finally:
        jobs.cancel()


@pytest.mark.parametrize("ending", ["workers.shutdown()", "os._exit(0)"])
def test_a_program_that_a_worker_started_ends_with_it(ending):
    program = (
        "import os; from workbench.compute.workers import Workers; workers = Workers(1); "
        f"workers.submit(os.spawnlp, os.P_NOWAIT, 'sleep', 'sleep', '60').result(); {ending}"
    )
    assert run_and_find_leftovers([sys.executable, "-c", program], 60, cwd=ROOT) == (0, [])


def test_the_monkeys_check_finds_a_process_that_is_left():
    assert run_and_find_leftovers(["sh", "-c", "sleep 60 &"]) == (0, ["sleep 60"])


def test_quitting_while_an_environment_hangs_says_so_and_can_be_cut_short(user, tmp_path):
    flag = tmp_path / "hang"
    Path("task.py").write_text(HANGING_TASK.format(flag=os.fspath(flag)))
    settings = SMALL | {"env": f"{tmp_path / 'task.py'}:Hanging", "steps": 10**7}
    run = user.train("gym", **settings)
    user.wait(lambda: has_points(run.path))
    flag.touch()
    user.wait((tmp_path / "hanging").exists)
    seen = []

    def answer():
        if dialog := QApplication.activeModalWidget():
            user.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
            seen.append((dialog.isVisible(), run.name in dialog.message.text()))
            user.qtbot.mouseClick(dialog.quit, LEFT)

    timer = QTimer(user.window, interval=50)
    timer.timeout.connect(answer)
    timer.start()
    user.window.close()
    timer.stop()
    assert seen == [(True, True)]
    assert not multiprocessing.active_children()
    assert open_run(run.path).status == "stopped"
    open_run(run.path).verify()
