import shutil

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from tests.support import TINY, trained
from workbench.studies import bundled_folders


def test_it_fits_1280_by_720_with_no_table_cut_off(user):
    assert user.window.size().toTuple() == (1280, 690)
    user.menu("View", "Reset layout")
    for name in ("episodes", "results"):
        assert user.window.panels[name].table.rows.horizontalScrollBar().maximum() == 0
    assert user.window.panels["results"].table.rows.verticalScrollBar().maximum() == 0


def test_the_layout_is_remembered_and_can_be_reset(launch):
    user = launch("capture")
    user.menu("View", "Reset layout")
    default = [dock.geometry() for dock in user.window.docks]
    user.menu("View", "Field")
    user.window.panels["results"].setFloating(True)
    user.window.close()

    user = launch()
    assert not user.window.panels["field"].isVisible()
    assert user.window.panels["results"].isFloating()
    user.menu("View", "Reset layout")
    assert [dock.geometry() for dock in user.window.docks] == default


def test_dark_reaches_the_plots_and_is_remembered(launch):
    def lightness(user):
        return user.canvas("field").graph.grab().toImage().pixelColor(1, 1).lightness()

    user = launch()
    assert lightness(user) > 200
    user.menu("View", "Dark theme")
    assert lightness(user) < 50
    assert lightness(launch()) < 50


def test_dark_reaches_a_page_that_was_seen_before_and_keeps_its_layout(user):
    user.menu("View", "Field")
    QApplication.processEvents()
    places = [dock.geometry() for dock in user.window.docks if dock.isVisible()]
    user.turn_to("Compare")
    user.menu("View", "Dark theme")
    user.turn_to("Episode")
    title_bar = user.window.panels["results"].titleBarWidget()
    assert title_bar.grab().toImage().pixelColor(1, 1).lightness() < 50
    assert [dock.geometry() for dock in user.window.docks if dock.isVisible()] == places


def test_opened_and_dropped_folders_are_listed_and_remembered(launch, finished_run, tmp_path):
    for name in ("one", "group/a", "group/<b>b"):
        shutil.copytree(finished_run.path, tmp_path / name)
    user = launch()
    user.click(user.window.browser.open)
    user.answer_file_dialog(tmp_path / "one")
    assert user.workspace.run.name == "one"
    user.drop(tmp_path / "group")
    assert user.workspace.run.name == "<b>b"
    user.window.catalogue.forget(tmp_path / "group/a")
    user.window.close()
    listed = {name for name in launch().runs() if "/seed-" not in name}
    assert listed == {*(folder.name for folder in bundled_folders()), "one", "<b>b"}


def test_a_folder_that_is_no_run_gets_a_dialog(user, tmp_path):
    (tmp_path / "empty").mkdir()
    user.drop(tmp_path / "empty")
    user.wait_for_file_jobs()
    assert "workbench imports" in user.dismiss_message()
    assert user.workspace.run.name == "capture"


def test_a_damaged_file_is_named_and_the_rest_still_shows(launch, run_copy):
    (run_copy / "episodes/0000007680.h5").write_bytes(b"rubbish")
    user = launch(run_copy)
    panels = user.window.panels
    assert "0000007680.h5 is damaged" in user.dismiss_message()
    assert not panels["field"].has_content
    assert "is damaged" in panels["field"].placeholder.message.text()
    assert panels["learning-curve"].has_content
    assert panels["results"].has_content
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    assert panels["field"].has_content


def test_a_lost_last_checkpoint_is_not_passed_over(launch, run_copy):
    (run_copy / "checkpoints/0000007680.h5").unlink()
    assert "0000007680.h5 is missing" in launch(run_copy).dismiss_message()


@pytest.mark.slow
def test_a_run_that_is_deleted_and_made_again_never_shows_old_numbers(launch, run_copy):
    user = launch(run_copy)
    shutil.rmtree(run_copy)
    user.wait(lambda: "copy" not in user.runs())
    assert not any(panel.has_content for panel in user.window.panels.values())
    assert (
        "copy has been moved or deleted" in user.window.panels["field"].placeholder.message.text()
    )
    again = trained("capture", run_copy, seed=5, **TINY)
    user.wait(lambda: user.status("copy") == "finished")
    assert (user.curve("learning-curve") == again.metrics["reward"]).all()


def test_the_results_copy_as_they_are_shown(user):
    user.click(user.window.panels["results"].copy)
    lines = QApplication.clipboard().text().splitlines()
    assert [line.split("\t") for line in lines[1:10]] == user.cells("results")


def test_a_panel_that_qt_shows_by_itself_is_not_given_another_studys_run(user):
    field = user.window.panels["field"]
    user.choose_run("racing")
    field.show()
    assert "nexpected" not in field.placeholder.message.text()


def test_a_title_bars_menu_offers_only_the_panels_of_the_page(user):
    user.choose_run("cartpole")
    title_bar = user.window.panels["frame"].titleBarWidget()
    place = QPoint(20, 5)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, title_bar.mapToGlobal(place))
    QApplication.sendEvent(title_bar, event)
    menu = QApplication.activePopupWidget()
    offered = {action.text() for action in menu.actions()}
    menu.close()
    assert offered == {dock.windowTitle() for dock in user.window.docks}


def test_panels_that_are_made_ahead_stay_out_of_sight(user, monkeypatch):
    monkeypatch.setattr("workbench.gui.panels.supply.AHEAD_AFTER_MS", 0)
    made = []
    user.window.pages.supply.created.connect(made.append)
    user.choose_run("racing")
    user.wait(lambda: "racing/dream" in [panel.objectName() for panel in made])
    assert user.visible_panels() == set(user.window.panels)
    user.turn_to("World model")
    assert user.window.panels["dream"].has_content
