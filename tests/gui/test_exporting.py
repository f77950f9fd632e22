import json

import pytest
from PySide6.QtCore import QModelIndex, QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QProgressDialog, QPushButton

from tests.gui.user import LEFT
from workbench.cli import main

pytestmark = pytest.mark.slow


def test_the_file_is_the_preview_with_the_users_edits(user, tmp_path):
    user.drag_in_plot("q-values", 5)
    dialog = user.export_dialog("q-values")
    assert dialog.status.text().startswith("139.7 ×")
    labels, (x_low, _) = dialog.panel_form.labels, dialog.panel_form.ranges["x"]
    assert labels["x_label"].line.placeholderText() == "Step"
    user.qtbot.keyClick(dialog.page_form.style_name, Qt.Key.Key_Home)
    user.type_into(labels["y_label"].line, "$Q$ & co")
    user.type_into(dialog.series_form.rows["catch"].name.line, "grab")
    user.type_into(x_low, "1,5")
    assert "use a decimal point" in user.export_dialog().status.text()
    assert not dialog.save.isEnabled()
    user.type_into(x_low, "2")
    assert user.export_dialog().status.text().startswith("89.0 ×")

    user.qtbot.mouseClick(dialog.copy, LEFT)
    user.wait_for_file_jobs()
    page = QApplication.clipboard().image().convertToFormat(QImage.Format.Format_RGB32)
    QApplication.clipboard().clear()
    user.qtbot.mouseClick(dialog.save, LEFT)
    user.answer_file_dialog(tmp_path / "q.png")
    user.wait_for_file_jobs()
    assert QImage(str(tmp_path / "q.png")).convertToFormat(page.format()) == page
    (panel,) = json.loads((tmp_path / "q.recipe.json").read_text())["panels"]
    assert (panel["step"], panel["y_label"], panel["x_range"][0]) == (5, "$Q$ & co", 2)
    assert "grab" in (tmp_path / "q.csv").read_text("utf-8-sig")

    (tmp_path / "gamma0.98.csv").write_text("mine")
    dialog = user.export_dialog("field")
    assert dialog.page_form.style_name.currentText() == "nature-single"
    for answer in ("Cancel", "Replace"):
        assert (tmp_path / "gamma0.98.csv").read_text() == "mine"
        user.qtbot.mouseClick(dialog.save, LEFT)
        user.answer_file_dialog(tmp_path / "gamma0.98")
        user.wait_for_file_jobs()
        assert "Replace gamma0.98.csv in" in user.answer(answer)
        user.wait_for_file_jobs()
    assert (tmp_path / "gamma0.98.pdf").read_bytes().startswith(b"%PDF")

    dialog = user.export_dialog("results")
    assert "Reward\nrandom" in dialog.sheet.toPlainText()
    (tmp_path / "t.recipe.json").mkdir()
    user.qtbot.mouseClick(dialog.save, LEFT)
    user.answer_file_dialog(tmp_path / "t.tex")
    user.wait_for_file_jobs()
    assert "Is a directory" in user.dismiss_message()
    assert not (tmp_path / "t.tex").exists()


def test_the_tray_collects_combines_and_exports_all(user, tmp_path):
    tray = user.window.tray
    for name, run in (("field", "capture"), ("results", "capture"), ("track", "racing")):
        user.choose_run(run)
        user.qtbot.mouseClick(user.export_dialog(name).keep, LEFT)
    user.menu("Figures", "Figure tray")
    for row, keys in (
        (2, Qt.KeyboardModifier.NoModifier),
        (0, Qt.KeyboardModifier.ControlModifier),
    ):
        user.qtbot.mouseClick(
            tray.list.viewport(), LEFT, keys, tray.list.visualItemRect(tray.list.item(row)).center()
        )
    user.qtbot.mouseClick(tray.combine, LEFT)
    dialog = user.export_dialog()
    user.qtbot.keyClick(dialog.panel, Qt.Key.Key_Down)
    user.type_into(dialog.panel_form.labels["title"].line, "The catch")
    user.qtbot.mouseClick(user.export_dialog().keep, LEFT)
    assert [(panel.view, panel.title) for panel in tray.kept[3].recipe.panels] == [
        ("track", ""),
        ("field", "The catch"),
    ]

    tray.list.item(0).setText("../up")
    (tmp_path / "out").mkdir()
    user.qtbot.mouseClick(tray.export, LEFT)
    user.answer_file_dialog(tmp_path / "out")
    user.wait_for_file_jobs()
    written = {
        path.name for path in (tmp_path / "out").iterdir() if path.suffix in (".pdf", ".tex")
    }
    assert written == {"-up.pdf", "capture-results.tex", "racing-track.pdf", "combined.pdf"}


def test_the_menu_reproduces_a_paper_and_that_can_be_cancelled(user, tmp_path):
    user.menu("Figures", "Reproduce a paper", "The racing paper…")
    user.answer_file_dialog(tmp_path)
    user.qtbot.mouseClick(user.dialog(QProgressDialog).findChild(QPushButton), LEFT)
    assert not user.window.file_jobs.busy
    assert not (tmp_path / "racing-paper").exists()

    user.menu("Figures", "Reproduce a paper", "From the run on show…")
    user.answer_file_dialog(tmp_path)
    user.wait_for_file_jobs()
    assert "capture-paper" in user.answer("Close")
    assert (tmp_path / "capture-paper/figure-11.pdf").exists()


def test_the_window_says_what_an_export_would_lose(user, tmp_path):
    assert main(["figure", "q-values", "capture", "--out", "a.pdf"]) == 0
    recipe = (tmp_path / "a.recipe.json").read_bytes()
    user.qtbot.mouseClick(user.export_dialog("field").save, LEFT)
    user.answer_file_dialog(tmp_path / "a.png")
    user.wait_for_file_jobs()
    assert "a.pdf is another figure" in user.answer("Cancel")
    assert (tmp_path / "a.recipe.json").read_bytes() == recipe


@pytest.mark.parametrize("name", ["con", "NUL", "aux.old", "com1"])
def test_the_tray_avoids_names_that_windows_reserves(user, name):
    panel = user.window.panels["field"]
    panel.exporting.emit(panel.view, True)
    user.window.tray.list.item(0).setText(name)
    assert user.window.tray.kept[0].name == f"figure-{name}"


def tick_row(user, names, text):
    (item,) = names.list.findItems(text, Qt.MatchFlag.MatchExactly)
    box = names.list.visualItemRect(item)
    user.qtbot.mouseClick(names.list.viewport(), LEFT, pos=QPoint(box.left() + 8, box.center().y()))


def test_a_table_s_preview_and_file_follow_the_ticks(launch, tmp_path):
    user = launch("delayed-cue")
    dialog = user.export_dialog("compare-table")
    form = dialog.table_form
    assert form.lists["columns"].ticked == ["Seeds", "Mean"]
    user.qtbot.mouseClick(form.lists["arms"].none, LEFT)
    assert user.export_dialog().status.text() == "Tick at least one of the arms"
    for arm in ("gru", "lstm"):
        tick_row(user, form.lists["arms"], arm)
    tick_row(user, form.lists["columns"], "Seeds")
    user.tick(form.by_arm)
    cells = ["gru", "lstm", "Mean", "0.97 [0.90, 1.03]", "0.97 [0.89, 1.04]"]
    assert "\n".join(cells) in user.export_dialog().sheet.toPlainText()
    user.qtbot.mouseClick(dialog.save, LEFT)
    user.answer_file_dialog(tmp_path / "t")
    user.wait_for_file_jobs()
    assert " & gru & lstm \\\\" in (tmp_path / "t.tex").read_text()


def test_collected_plots_combine_with_no_selection(launch):
    user = launch("delayed-cue")
    tray, names = user.window.tray, ["compare-curves", "compare-differences"]
    assert not tray.open_button.isVisible()
    for name in names:
        user.click(user.window.panels[name].to_tray)
    user.qtbot.mouseClick(tray.open_button, LEFT)
    tray.list.model().moveRow(QModelIndex(), 1, QModelIndex(), 0)  # as a drag does
    user.qtbot.mouseClick(tray.combine, LEFT)
    user.qtbot.mouseClick(user.export_dialog().keep, LEFT)
    assert [panel.view for panel in tray.kept[-1].recipe.panels] == names[::-1]
    assert not tray.kept[-1].recipe.notes
