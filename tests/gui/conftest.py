import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.gui.user import User
from workbench.gui.window import MainWindow


@pytest.fixture
def launch(qtbot, monkeypatch):
    """Opens windows as `workbench` does, and checks that none leaves a thread behind."""
    windows = []
    # So that what a click has drawn does not depend on the machine's speed.
    monkeypatch.setattr("workbench.gui.turns.TURN_SECONDS", 600)
    monkeypatch.setattr("workbench.gui.panels.supply.AHEAD_AFTER_MS", 10**8)
    monkeypatch.setattr("workbench.gui.panels.page_list.VERDICTS_AFTER_MS", 10**8)

    def open_window(*runs):
        window = MainWindow([str(run) for run in runs])
        windows.append(window)
        window.showNormal()
        window.resize(1280, 690)
        qtbot.waitExposed(window)
        user = User(qtbot, window)
        user.activate()
        return user

    gc.disable()  # as in the application: never collect on the training thread
    yield open_window
    for window in windows:
        window.sessions.unsaved = False
        window.close()
        assert not any(thread.isRunning() for thread in window.trainers.threads.values())
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    gc.collect()


@pytest.fixture
def user(launch):
    return launch()
