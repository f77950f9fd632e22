import time
from functools import partial
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QObject

from workbench.gui.analyst import Analyst
from workbench.gui.drawing import Waiting
from workbench.gui.job_runner import Cancelled
from workbench.gui.turns import Turns

pytestmark = pytest.mark.slow

ENDLESS = partial(time.sleep, 600)


@pytest.fixture
def runner(qapp):
    parent = QObject()
    runner = Analyst(Turns(parent), parent)
    yield runner
    runner.cancel()


def test_results_and_errors_arrive_in_the_order_of_the_work(runner, qtbot):
    outcomes = []
    for text in ("1", "two", "3"):
        runner.start(
            partial(int, text), outcomes.append, lambda error: outcomes.append(type(error))
        )
    qtbot.waitUntil(lambda: not runner.busy, timeout=60_000)
    assert outcomes == [1, ValueError, 3]


def test_cancelling_tells_all_the_queued_work(runner):
    errors = []
    for _ in range(2):
        runner.start(ENDLESS, print, errors.append)
    runner.cancel()
    assert [type(error) for error in errors] == [Cancelled, Cancelled]


def test_an_analysis_that_nothing_requires_is_ended(runner, qtbot, monkeypatch):
    monkeypatch.setattr("workbench.gui.analyst._GRACE_SECONDS", 0)
    scan = Mock(work_a_moment=ENDLESS)
    runner.require(Waiting(scan), print)
    qtbot.waitUntil(lambda: runner.analysis is scan)
    runner.forget_required()
    qtbot.waitUntil(lambda: not runner.busy)


def test_an_export_does_not_wait_behind_an_analysis(user):
    user.workspace.analyst.start(ENDLESS, print, print)
    assert user.export_dialog("results").save.isEnabled()
    assert user.workspace.analyst.busy


def test_cancelling_an_export_leaves_the_analysis_running(user):
    for runner in (user.workspace.analyst, user.window.file_jobs):
        runner.start(ENDLESS, print, print)
    user.window.file_jobs.cancel()
    assert user.workspace.analyst.busy
