"""The automatic save recovers by itself, says when it fails, and loses no window's notes."""

import errno
import os
import shutil

import pytest
from filelock import FileLock
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLabel

from workbench.core import paths
from workbench.export.session import Session

pytestmark = pytest.mark.slow


def saved_notes():
    path = paths.last_session_file()
    return [note.text for note in Session.read(path).notes] if path.exists() else []


def shown_notes(user):
    return [note.text for note in user.window.notes.notes]


def warns(user):
    labels = user.window.findChildren(QLabel)
    return any(label.isVisible() and "not being saved" in label.text() for label in labels)


def full_disk(descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def two_windows(launch):
    """Each has a note of its own."""
    first = launch()
    first.window.sessions.timer.stop()  # the tests choose when each saves
    first.write_note("first")
    first.window.sessions.autosave()
    second = launch()
    second.window.sessions.timer.stop()
    second.press(Qt.Key.Key_End)
    second.write_note("second")
    second.window.sessions.autosave()
    return first, second


@pytest.mark.parametrize(
    "leave",
    [
        lambda lock: lock.write_text(""),
        lambda lock: lock.write_text("4321\nworkbench\nanother-host\n"),
        lambda lock: lock.mkdir(),
    ],
    ids=["empty", "another host's", "cannot be opened"],
)
def test_a_lock_that_nobody_holds_does_not_stop_it(leave, launch):
    paths.last_session_file().parent.mkdir(exist_ok=True)
    leave(paths.last_session_file().with_name("last.session.json.lock"))
    user = launch()
    user.write_note("mine")
    user.window.sessions.autosave()
    assert saved_notes() == ["mine"]


def test_it_warns_for_as_long_as_it_fails_and_then_saves(user, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full_disk)
        user.write_note("mine")
        user.window.sessions.autosave()
        user.window.notice.hide()  # as it does after a few seconds
        assert warns(user)
    user.window.sessions.autosave()
    assert saved_notes() == ["mine"]
    assert not warns(user)


def test_it_starts_once_its_folder_can_be_made(launch):
    folder = paths.last_session_file().parent
    folder.write_text("in the way")
    user = launch()
    user.write_note("mine")
    user.window.sessions.autosave()
    assert warns(user)
    folder.unlink()
    user.window.sessions.autosave()
    assert saved_notes() == ["mine"]


def test_closing_asks_if_the_very_last_save_fails(user, monkeypatch):
    monkeypatch.setattr(os, "fsync", full_disk)
    user.write_note("mine")
    user.window.close()
    assert "not saved" in user.answer("Cancel")


def test_a_deleted_note_stays_deleted(launch):
    user = launch()
    user.write_note("mine")
    user.window.close()
    user = launch()
    user.window.notes.hold([])
    user.window.close()
    assert saved_notes() == []


def test_the_second_window_takes_over_with_the_notes_of_both(two_windows):
    first, second = two_windows
    first.activate()
    first.press(Qt.Key.Key_Right)
    first.write_note("later")
    first.window.close()
    second.window.sessions.autosave()
    assert saved_notes() == ["first", "second", "later"]


def test_windows_keep_each_others_notes_where_there_are_no_locks(monkeypatch, request):
    def no_locks(lock):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(FileLock, "acquire", no_locks)
    first, _ = request.getfixturevalue("two_windows")
    first.activate()
    first.press(Qt.Key.Key_Right)
    first.write_note("later")
    first.window.sessions.autosave()
    assert sorted(saved_notes()) == ["first", "later", "second"]


def test_a_second_windows_notes_come_back_after_a_crash(two_windows, launch, tmp_path):
    folder = paths.last_session_file().parent
    crashed = shutil.copytree(folder, tmp_path / "crashed", ignore=shutil.ignore_patterns("*.lock"))
    for user in reversed(two_windows):
        user.window.sessions.unsaved = False
        user.window.close()
    shutil.copytree(crashed, folder, dirs_exist_ok=True)  # as if neither had got to close
    assert shown_notes(launch()) == ["first", "second"]


def test_notes_that_a_second_window_discarded_do_not_come_back(two_windows, launch):
    first, second = two_windows
    second.window.close()
    second.answer("Discard")
    first.window.close()
    assert shown_notes(launch()) == ["first"]


def test_a_session_is_saved_through_a_link(user, tmp_path):
    (tmp_path / "real.session.json").write_text("old")
    (tmp_path / "link.session.json").symlink_to("real.session.json")
    user.write_note("mine")
    user.menu("File", "Save session…")
    user.answer_file_dialog(tmp_path / "link.session.json")
    user.answer("Replace")
    assert Session.read(tmp_path / "real.session.json").notes[0].text == "mine"


def test_a_session_is_never_saved_over_a_runs_manifest(user, run_copy):
    user.menu("File", "Save session…")
    user.answer_file_dialog(run_copy / "run.json")
    assert "would change the run" in user.dismiss_message()


def test_a_note_that_is_being_typed_does_not_replace_another_windows(two_windows):
    first, second = two_windows
    first.activate()
    first.press(Qt.Key.Key_Right)
    first.write_note("later")
    second.activate()
    second.press(Qt.Key.Key_Left)
    second.window.notes.write.trigger()
    first.window.close()
    second.window.sessions.autosave()
    editor = second.dialog(QInputDialog)
    editor.setTextValue("typed")
    editor.accept()
    assert sorted(shown_notes(second)) == ["first", "later", "second", "typed"]
