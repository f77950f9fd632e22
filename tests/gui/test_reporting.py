"""Writing a report from the Figures menu."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLineEdit, QProgressDialog, QPushButton

from tests.gui.test_leaving_out import click_box
from tests.gui.user import LEFT
from workbench.core.paths import packaged
from workbench.gui import dialogs
from workbench.gui.figures.reporting import ReportDialog
from workbench.runs.trust import HOW_TO_TRUST

pytestmark = pytest.mark.slow


def test_a_report_can_be_cancelled(user, tmp_path):
    user.menu("Figures", "Report and methods for this run…")
    user.answer_file_dialog(tmp_path)
    user.qtbot.mouseClick(user.dialog(QProgressDialog).findChild(QPushButton), LEFT)
    assert not user.window.file_jobs.busy
    assert not (tmp_path / "capture-report").exists()


def test_a_sweeps_methods_can_be_read_and_copied_and_name_an_unticked_seed(launch, tmp_path):
    for arm in ("all-data", "cut"):  # which keep only their curves, and so are quick
        shutil.copytree(packaged("models") / "paper-networks" / arm, tmp_path / "study" / arm)
    for name in ("sweep.json", "sweep.toml"):
        shutil.copy(packaged("models") / "paper-networks" / name, tmp_path / "study")
    user = launch(tmp_path / "study")
    user.choose_run("study")
    click_box(user, "cut/seed-0")
    user.menu("Figures", "Report and methods for its sweep…")
    user.answer_file_dialog(tmp_path)
    user.wait_for_file_jobs()
    dialog = user.dialog(ReportDialog)
    user.qtbot.mouseClick(dialog.copy, LEFT)
    assert (tmp_path / "study-report/overview.pdf").exists()
    assert "“cut” seed 0, by choice" in dialog.text.toPlainText()
    assert QGuiApplication.clipboard().text().startswith("For the main text. For CarRacing")


def test_the_dialog_says_what_to_click_to_trust_a_run(qtbot):
    written = {"report": "r.html", "not_done": [f"If so, {HOW_TO_TRUST}."], "methods_text": {}}
    qtbot.addWidget(dialog := ReportDialog(written, None))
    assert "click “Show the code…”" in dialog.text.toPlainText()
    assert "--trust" not in dialog.text.toPlainText()


def test_a_save_dialog_remembers_the_folder_of_a_typed_path(user, qtbot, tmp_path):
    first = dialogs.file_dialog(user.window, "Save as", "export_folder")
    first.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    first.open()
    (folder := tmp_path / "paper").mkdir()
    first.findChild(QLineEdit).setText(str(folder / "table.tex"))
    qtbot.keyClick(first.findChild(QLineEdit), Qt.Key.Key_Return)
    second = dialogs.file_dialog(user.window, "Save as", "export_folder")
    assert second.directory().path() == str(folder)
