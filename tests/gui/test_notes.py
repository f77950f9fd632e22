import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLineEdit

from tests.support import TINY, StopAfter, resumed, trained

pytestmark = pytest.mark.slow


def write_note(user, text):
    """By the shortcut, where `User.write_note` takes the menu."""
    user.press(Qt.Key.Key_T, Qt.KeyboardModifier.ControlModifier)
    field = user.dialog(QInputDialog).findChild(QLineEdit)
    user.type_into(field, text)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    user.activate()


def test_a_note_on_the_latest_checkpoint_stays_on_that_network(launch, tmp_path):
    folder = tmp_path / "run"
    (*_, noted) = trained("capture", folder, stop=StopAfter(folder, 3), **TINY).checkpoints()
    user = launch(folder)
    write_note(user, "It misses here.")
    resumed(folder)
    user.wait(lambda: user.workspace.checkpoint == TINY["episodes"])
    user.click(user.window.notes.later)
    assert user.workspace.checkpoint == noted


def test_a_note_is_not_shown_on_a_run_that_took_the_folder(launch, run_copy, experiment):
    user = launch(run_copy)
    write_note(user, "About the first run.")
    shutil.rmtree(run_copy)
    shutil.copytree(experiment / "base/seed-1", run_copy)
    user.window.catalogue.poll()
    assert user.workspace.run.manifest.seed == 1
    assert not user.window.notes.text.text()


def test_a_note_follows_its_own_import_to_a_renamed_folder(launch, tmp_path):
    user = launch()
    for name, reward in (("first", 1), ("second", 900)):
        (tmp_path / f"{name}.csv").write_text(f"episode,reward\n1,{reward}\n2,{reward}\n")
        user.drop(tmp_path / f"{name}.csv")
    user.wait_for_file_jobs()
    user.activate()
    user.choose_run("first")
    write_note(user, "About the first.")
    user.window.close()
    (tmp_path / "my-runs/first").rename(tmp_path / "my-runs/zebra")

    user = launch()
    user.click(user.window.notes.later)
    assert user.workspace.run.name == "zebra"
