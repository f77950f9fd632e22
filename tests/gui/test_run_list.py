"""The run list's search, colours and menu, the settings' fields, and the window's look."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QInputDialog, QLineEdit, QMessageBox

from tests.support import RETIRED
from workbench import open_run
from workbench.gui.number_field import NumberField
from workbench.gui.runs.managing import SettingsDialog
from workbench.gui.runs.new_run import NewRunDialog
from workbench.gui.theme import DARK, LIGHT

pytestmark = pytest.mark.slow


def offered(user):
    return [getattr(entry, "text", None) for entry in user.window.browser.menu_entries()]


def rename(user, name):
    user.menu("Run", "Rename…")
    field = user.dialog(QInputDialog).findChild(QLineEdit)
    user.type_into(field, name)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)


def test_the_search_hides_other_runs_but_never_the_one_on_show(user):
    user.type_into(user.window.browser.search, "STUDY fin")
    shown = {name for name, item in user.runs().items() if not item.isHidden() and "/" not in name}
    assert shown == {"capture", "filter-study", "prediction-study"}


def test_a_renamed_run_keeps_its_notes_its_figures_and_its_place(launch, run_copy):
    user = launch(run_copy)
    user.press(Qt.Key.Key_Right)
    user.write_note("here")
    user.window.exporter.export_view(user.window.panels["field"].view, True)
    rename(user, "best one")
    new = run_copy.with_name("best one")
    assert not run_copy.exists()
    assert (user.workspace.run.path, user.workspace.step) == (new, 1)
    assert user.window.notes.notes[0].run.path == new
    assert user.window.tray.kept[0].recipe.panels[0].runs[0].path == new
    assert user.window.sessions.unsaved


@pytest.mark.parametrize(
    ("name", "message"),
    [("other", "already"), ("../up", "cannot be"), ("CON", "cannot be"), (".x", "cannot be")],
)
def test_a_bad_name_changes_nothing(launch, run_copy, name, message):
    run_copy.with_name("other").mkdir()
    user = launch(run_copy)
    rename(user, name)
    assert message in user.dismiss_message()
    assert (run_copy / "run.json").exists()


def test_a_run_that_is_training_elsewhere_is_not_renamed(launch, run_copy, monkeypatch):
    user = launch(run_copy)
    monkeypatch.setattr("workbench.gui.runs.managing.has_trainer", lambda path: path == run_copy)
    rename(user, "new")
    assert "Stop it first" in user.dismiss_message()


def test_the_trash_asks_first_and_keeps_the_files(launch, run_copy, tmp_path):
    assert not (tmp_path / "data").exists()  # as ~/.local/share may not in a new account
    user = launch(run_copy)
    user.menu("Run", "Move to the trash…")
    user.answer("Cancel")
    assert run_copy.exists()
    user.menu("Run", "Move to the trash…")
    user.answer("Move to the trash")
    assert "copy" not in user.runs()
    open_run(tmp_path / "data/Trash/files/copy").verify()


def test_without_a_trash_nothing_is_deleted(launch, run_copy, tmp_path):
    (tmp_path / "data").touch()  # a file, where the trash's folder would be
    user = launch(run_copy)
    user.menu("Run", "Move to the trash…")
    user.answer("Move to the trash")
    assert "is still there. Its disk has no trash" in user.dismiss_message()
    assert run_copy.exists()


def test_bundled_runs_and_the_seeds_of_a_sweep_cannot_be_moved(launch, experiment, tmp_path):
    user = launch(shutil.copytree(experiment, tmp_path / "study"))
    assert "Rename…" in offered(user)
    for name in ("base/seed-0", "capture"):
        user.choose_run(name)
        assert not {"Rename…", "Move to the trash…"} & {*offered(user)}


@pytest.mark.parametrize("place", ["racing", "filter-study"])
def test_a_retired_bundled_run_cannot_be_moved(launch, place):
    assert not {"Rename…", "Move to the trash…"} & {*offered(launch(RETIRED / place))}


def test_only_the_case_of_a_name_can_change_on_a_disk_that_ignores_case(
    launch, run_copy, monkeypatch
):
    user = launch(run_copy)
    monkeypatch.setattr(os.path, "lexists", lambda path: Path(path).name.lower() == "copy")
    rename(user, "Copy")
    assert user.workspace.run.path.name == "Copy"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a disk that tells cases apart")
def test_a_folder_whose_name_differs_only_in_case_is_not_replaced(launch, run_copy):
    run_copy.with_name("Copy").mkdir()
    user = launch(run_copy)
    rename(user, "Copy")
    assert "already" in user.dismiss_message()


def test_a_desktop_that_refuses_to_show_a_folder_is_reported(launch, run_copy, monkeypatch):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: False)
    user = launch(run_copy)
    user.menu("Run", "Show in the file manager")
    assert user.dismiss_message() == f"No program on this desktop could open {run_copy}"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has xdg-open")
def test_a_file_manager_that_fails_after_starting_is_reported(
    launch, run_copy, tmp_path, monkeypatch
):
    user = launch(run_copy)
    (tmp_path / "xdg-open").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "xdg-open").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(QGuiApplication, "platformName", lambda: "xcb")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    user.menu("Run", "Show in the file manager")
    user.qtbot.waitUntil(lambda: bool(user.window.findChildren(QMessageBox)), timeout=20_000)
    assert str(run_copy) in user.dismiss_message()


def test_a_runs_settings_are_shown_and_start_another(launch, run_copy):
    user = launch(run_copy)
    episodes = user.workspace.run.config.training.episodes
    user.menu("Run", "Show settings")
    dialog = user.dialog(SettingsDialog)
    assert ("training.episodes", str(episodes)) in [
        row[:2] for row in dialog.table.model.table.rows
    ]
    dialog.close()
    user.menu("Run", "New run from these settings…")
    dialog = user.dialog(NewRunDialog)
    assert dialog.form.fields["training.episodes"].number() == episodes
    assert dialog.seed.value() == user.workspace.run.manifest.seed + 1


def test_a_chosen_colour_is_the_curves_also_in_an_export_and_after_a_launch(launch):
    user = launch("capture")
    user.window.browser.tick([user.workspace.run.path.with_name("capture-paper")])
    colours = next(
        entry
        for entry in user.window.browser.menu_entries()
        if getattr(entry, "title", "") == "Colour"
    )
    next(command for command in colours.entries if command.text == "Red").run()
    own, _ = user.canvas("learning-curve").plot.marks
    assert own.colour == "red"
    recipe = user.export_dialog("learning-curve").shown
    assert dict(recipe.panels[0].selection.colours)[user.workspace.run.manifest.identity] == "red"
    user.window.close()
    assert launch().canvas("learning-curve").plot.marks[0].colour == "red"


@pytest.mark.parametrize(
    ("value", "up"),
    [(0.001, "0.0011"), (0.96, "0.97"), (4_800_000, "4,900,000"), (0, "1"), (8, "9")],
)
def test_a_number_field_steps_in_its_last_digit(qtbot, value, up):
    qtbot.addWidget(field := NumberField(value))
    qtbot.keyClick(field, Qt.Key.Key_Up)
    assert field.text() == up


def test_a_number_field_keeps_what_is_typed(qtbot):
    qtbot.addWidget(field := NumberField(0.5))
    field.selectAll()
    qtbot.keyClicks(field, "1.2345678e-9\r")
    assert field.text() == "1.2345678e-9"


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_an_unticked_box_can_be_seen(user, theme):
    user.window.choose_theme(theme)
    tree = user.window.browser.tree
    row = tree.visualItemRect(user.runs()["cartpole"])
    pixels = tree.viewport().grab().toImage()
    across = [pixels.pixelColor(row.left() + x, row.center().y()).lightness() for x in range(17)]
    assert max(across) - min(across) > 100


def test_shrinking_the_window_keeps_the_panels_shares(user):
    def share():
        user.qtbot.wait(50)
        field, below = (user.window.panels[name] for name in ("field", "q-values"))
        return field.height() / (field.height() + below.height())

    before = share()
    for size in ((1440, 900), (1280, 696), (1900, 1050), (1280, 690)):
        user.window.resize(*size)
        assert share() == pytest.approx(before, abs=0.03)


def test_the_tray_shows_thumbnails(user):
    user.window.exporter.export_view(user.window.panels["field"].view, True)
    user.menu("Figures", "Figure tray")
    item = user.window.tray.list.item(0)
    waiting = item.icon().pixmap(150, 90).toImage()
    user.wait_for_file_jobs()
    image = item.icon().pixmap(150, 90).toImage()
    assert image != waiting
    assert any(image.pixelColor(x, 55).saturation() > 30 for x in range(image.width()))
