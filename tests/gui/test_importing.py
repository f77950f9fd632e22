import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.gui.user import LEFT
from tests.logs.support import case, write_curve
from workbench.gui.runs.chooser import Chooser
from workbench.gui.runs.episode_chooser import EpisodeChooser

pytestmark = pytest.mark.slow


def dropped(user, path):
    user.drop(path)
    user.wait_for_file_jobs()


def from_the_runs_menu(user, name, entry):
    user.choose_run(name)
    tree = user.window.browser.tree
    tree.customContextMenuRequested.emit(tree.visualItemRect(tree.currentItem()).center())
    menu = QApplication.activePopupWidget()
    action = next(action for action in menu.actions() if action.text() == entry)
    user.qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
    user.wait_for_file_jobs()


def test_a_dropped_folder_of_methods_and_seeds_opens_on_its_comparison(user):
    dropped(user, case(42))
    assert user.window.pages.title == "Compare"
    assert [row[:2] for row in user.cells("compare-table")] == [["dqn", "6"], ["ppo", "6"]]
    assert user.cells("sources")[0] == ["dqn/seed-1", "reward", "steps", "2"]
    assert all(panel.has_content for panel in user.window.panels.values())


def test_the_chooser_previews_each_series_and_imports_the_chosen_one(user):
    dropped(user, case(26))
    chooser = user.dialog(Chooser)
    assert chooser.preview.plot.marks[0].y.tolist() == [-300, -200, -100]
    user.qtbot.keyClick(chooser.series, Qt.Key.Key_Down)
    assert chooser.preview.plot.marks[0].y.tolist() == [-3, -2, -1]
    user.qtbot.mouseClick(chooser.start, LEFT)
    user.wait_for_file_jobs()
    assert user.curve("learning-curve").tolist() == [-3, -2, -1]

    user.qtbot.keyClick(user.control("learning-curve", "Show").input, Qt.Key.Key_Down)
    assert user.curve("learning-curve").tolist() == [-300, -200, -100]


def test_the_slider_sets_the_smoothing(user):
    dropped(user, case(29))
    assert "moving average of 51 points" in user.window.panels["learning-curve"].explanation
    user.click_slider(user.control("learning-curve", "Smoothing").input, 1)
    assert "moving average of 1,001 points" in user.window.panels["learning-curve"].explanation
    user.click_slider(user.control("learning-curve", "Smoothing").input, 0)
    assert "moving average" not in user.window.panels["learning-curve"].explanation


def test_the_same_source_updates_its_run_and_a_changed_one_makes_another(user, tmp_path):
    dropped(user, write_curve(tmp_path / "mine.csv", 1, 2))
    dropped(user, write_curve(tmp_path / "mine.csv", 1, 2, 3))
    assert user.curve("learning-curve").tolist() == [1, 2, 3]
    write_curve(tmp_path / "mine.csv", 1, 2, 3, 4)
    from_the_runs_menu(user, "mine", "Import it again")
    assert user.curve("learning-curve").tolist() == [1, 2, 3, 4]

    dropped(user, write_curve(tmp_path / "mine.csv", 7, 8))
    assert sorted(path.name for path in (tmp_path / "my-runs").iterdir()) == ["mine", "mine-2"]


def test_runs_can_be_grouped_afterwards(user):
    dropped(user, case(39))
    from_the_runs_menu(user, "39-two-algorithms", "Choose the reward and seeds…")
    chooser = user.dialog(Chooser)
    user.qtbot.keyClick(chooser.grouping, Qt.Key.Key_Down)
    user.qtbot.mouseClick(chooser.start, LEFT)
    user.wait_for_file_jobs()
    assert [row[1] for row in user.cells("compare-table")] == ["2"]


def test_the_run_on_show_is_the_one_that_is_highlighted(user):
    dropped(user, case(42))
    for name in ("ppo/seed-1", "racing", "dqn/seed-7"):
        user.choose_run(name)
        assert [item.text(0) for item in user.window.browser.tree.selectedItems()] == [name]


def answer(user, row):
    chooser = user.dialog(EpisodeChooser)
    assert not chooser.start.isEnabled()
    place = chooser.choices.visualItemRect(chooser.choices.item(row)).center()
    user.qtbot.mouseClick(chooser.choices.viewport(), LEFT, pos=place)
    user.qtbot.mouseClick(chooser.start, LEFT)
    user.wait_for_file_jobs()


def test_the_window_asks_which_array_is_the_hidden_state_and_which_axis_is_time(user, tmp_path):
    states = np.random.default_rng(0).normal(size=(5, 6, 4))
    np.savez(tmp_path / "trials.npz", u=states[..., :2], x=states)
    dropped(user, tmp_path / "trials.npz")
    user.qtbot.keyClick(user.dialog(EpisodeChooser).roles["observation"], Qt.Key.Key_Down)
    answer(user, 1)
    answer(user, 2)
    episodes = user.window.workspace.run.episodes()
    assert episodes["episodes/length"].tolist() == [5] * 6
    np.testing.assert_array_equal(episodes["steps/observation"][:5], states[:, 0, :2])
    np.testing.assert_allclose(episodes["steps/hidden"][:5], states[:, 0], rtol=1e-6)
