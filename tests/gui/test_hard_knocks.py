import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from benchmarks.monkey_user import brought_into_view, monkey_on
from tests.gui.targets import targets_in
from tests.gui.user import LEFT
from tests.support import TINY
from workbench import studies

pytestmark = pytest.mark.slow


@pytest.mark.no_qt_log
def test_an_error_in_one_panel_stays_there_and_training_goes_on(launch, monkeypatch):
    def broken(run, selection):
        return 1 / 0

    capture = studies.study_named("capture")
    views = tuple(
        replace(view, function=broken) if view.name == "q-values" else view
        for view in capture.views
    )
    monkeypatch.setattr(capture, "views", views)
    user = launch("capture")
    run = user.train(**TINY)
    user.wait(lambda: user.status(run.name) == "finished")
    panels = user.window.panels
    assert [name for name in user.visible_panels() if not panels[name].has_content] == ["q-values"]
    assert "ZeroDivisionError" in panels["q-values"].placeholder.message.text()
    user.qtbot.mouseClick(panels["q-values"].placeholder.button, LEFT)
    assert "in broken\n    return 1 / 0" in QApplication.clipboard().text()


def test_a_folder_deleted_during_training_gets_a_message(user):
    run = user.train(episodes=10**8, curve_points=10_000)
    user.wait(lambda: len(run.events()))
    shutil.rmtree(run.path.rename(run.path.parents[1] / "gone"), ignore_errors=True)
    user.wait(lambda: not user.window.trainers.threads)
    assert run.name in user.dismiss_message()
    assert not run.path.exists()


def test_random_clicks_and_keys_raise_nothing(user, tmp_path):
    user.train(episodes=10**8)
    (scratch := tmp_path / "scratch").mkdir()
    with monkey_on(user.window, scratch, seed=0) as monkey:
        for _ in range(200):
            monkey.act()
    assert not monkey.complaints
    assert monkey.while_training
    assert len(monkey.coverage.used) > 40


def test_the_monkey_can_point_at_every_control_of_a_page(user):
    unreachable = [
        target.name
        for target in targets_in(user.window)
        if target.usable and brought_into_view(target)[1].isEmpty()
    ]
    assert unreachable == []


def test_the_monkey_can_neither_quit_nor_open_a_link(user, tmp_path):
    with monkey_on(user.window, tmp_path, seed=0) as monkey:
        user.menu("File", "Quit")
        assert QDesktopServices.openUrl == monkey.links.append  # before anything could open
        QDesktopServices.openUrl(QUrl.fromLocalFile(tmp_path))
    assert user.window.isVisible()
    assert monkey.links == [QUrl.fromLocalFile(tmp_path)]


def test_dropped_and_chosen_files_are_imported_and_overlay_ours(launch, tmp_path):
    Path("theirs.csv").write_text("Generation;Reward\n1;5,5\n2;70\n")
    np.savez("frames.npz", obs=np.full((60, 64, 64, 3), 100, np.uint8))
    user = launch("racing")
    user.drop(tmp_path / "theirs.csv")
    user.wait(lambda: user.workspace.run.name == "theirs")
    assert list(user.curve("learning-curve")) == [5.5, 70]
    user.window.browser.tick([studies.open_run("racing").path])
    assert {mark.label for mark in user.canvas("learning-curve").plot.marks} == {"racing", "theirs"}

    user.activate()
    user.menu("File", "Import a file…")
    user.answer_file_dialog(tmp_path / "frames.npz")
    user.wait(lambda: user.workspace.run.name == "frames")
    user.activate()
    user.press(Qt.Key.Key_End)
    assert user.workspace.step == 59
    assert (user.picture("frame") == 100).all()
