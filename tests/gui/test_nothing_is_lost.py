"""Nothing that a user has typed is lost or overwritten unasked."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLineEdit

from tests.gui.user import LEFT
from workbench import Force, Forget
from workbench.core import paths
from workbench.export.session import Session
from workbench.gui.figures.export_dialog import ExportDialog
from workbench.gui.panels.controls import ControlStrip
from workbench.gui.playback.branch import BranchDialog
from workbench.plots.controls import Number
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow

Key = Qt.Key


def type_note(user, text):
    """Press Ctrl+T and type straight away, without selecting what the field holds."""
    user.press(Key.Key_T, Qt.KeyboardModifier.ControlModifier)
    field = user.dialog(QInputDialog).findChild(QLineEdit)
    user.qtbot.keyClicks(field, text)
    return field


def write_note(user, text):
    user.qtbot.keyClick(type_note(user, text), Key.Key_Return)
    user.activate()


def branch(user, kind):
    user.click(user.window.transport.branch)
    dialog = user.dialog(BranchDialog)
    dialog.kind.setCurrentText(kind)
    user.qtbot.mouseClick(dialog.branch, LEFT)
    user.activate()


def texts(user):
    return [note.text for note in user.window.notes.notes]


def test_each_branch_from_one_step_has_its_own_note(user):
    user.workspace.go_to_step(3)
    branch(user, "Force an action")
    write_note(user, "forced")
    branch(user, "Reset the memory")
    write_note(user, "reset")
    notes = [(note.text, type(note.beside.intervention)) for note in user.window.notes.notes]
    assert notes == [("forced", Force), ("reset", Forget)]


@pytest.mark.parametrize(
    "move",
    [
        lambda user: user.turn_to("Compare"),
        lambda user: user.workspace.set_span(0, 5),
        lambda user: user.press(Key.Key_P),
    ],
    ids=["page", "range", "pin"],
)
def test_a_note_on_another_view_of_the_step_is_a_new_note(move, user):
    write_note(user, "first")
    move(user)
    write_note(user, "second")
    assert texts(user) == ["first", "second"]


def test_typing_adds_to_the_note_that_is_already_there(user):
    write_note(user, "It misses.")
    write_note(user, " Why?")
    assert texts(user) == ["It misses. Why?"]


def test_two_windows_keep_the_same_words_on_two_branches(launch):
    first, second = launch(), launch()
    for user, kind in ((first, "Force an action"), (second, "Reset the memory")):
        user.activate()
        user.workspace.go_to_step(3)
        branch(user, kind)
        write_note(user, "It misses.")
    first.window.close()
    second.window.sessions.autosave()
    assert len(Session.read(paths.last_session_file()).notes) == 2


def test_a_session_that_is_saved_on_the_way_to_opening_it_has_the_new_notes(user, tmp_path):
    file = tmp_path / "story.session.json"
    file.write_bytes(Session().as_bytes(file))
    write_note(user, "mine")
    user.drop(file)
    user.answer("Save…")
    user.answer_file_dialog(file)
    user.answer("Replace")
    assert texts(user) == ["mine"]


def test_notes_are_still_unsaved_after_opening_the_automatic_file(user):
    write_note(user, "mine")
    user.window.sessions.autosave()
    user.drop(paths.last_session_file())
    user.answer("Discard")
    user.menu("Help", "Guided tours", "The invisible catch")
    assert "not saved" in user.answer("Cancel")


def test_a_note_that_is_being_typed_outlasts_a_logout(user):
    type_note(user, "half a thou")
    user.window.close()
    assert [note.text for note in Session.read(paths.last_session_file()).notes] == ["half a thou"]


def test_a_figure_that_is_being_edited_outlasts_a_logout(user):
    user.click(user.window.panels["q-values"].export)
    user.dialog(ExportDialog).draft.change_panel(title="Mine")
    user.window.close()
    (kept,) = Session.read(paths.last_session_file()).tray
    assert kept.recipe.panels[0].title == "Mine"


def test_the_tray_asks_before_it_removes_an_edited_figure(user):
    tray = user.window.tray
    user.window.exporter.export_view(user.window.panels["q-values"].view, straight_to_tray=True)
    plain = tray.kept[0].recipe
    titled = plain.panels[0].model_copy(update={"title": "Mine"})
    tray.add("edited", plain.model_copy(update={"panels": (titled,)}))
    tray.show()
    for _ in range(2):
        tray.list.setCurrentRow(0)
        user.qtbot.mouseClick(tray.remove, LEFT)
    assert [figure.name for figure in tray.kept] == ["edited"]
    user.answer("Remove")
    assert not tray.kept


def test_typed_settings_come_back_with_their_preset(user):
    dialog = user.fill_new_run(episodes=1234)
    user.qtbot.keyClick(dialog.preset, Key.Key_Down)
    assert dialog.form.fields["training.episodes"].text() != "1234"
    user.qtbot.keyClick(dialog.preset, Key.Key_Up)
    assert dialog.form.fields["training.episodes"].text() == "1234"


def test_escape_asks_before_it_discards_typed_settings(user):
    dialog = user.fill_new_run(episodes=1234)
    user.qtbot.keyClick(dialog, Key.Key_Escape)
    assert dialog.isVisible()
    user.answer("Discard")
    assert not dialog.isVisible()


def test_a_redraw_leaves_a_half_typed_number_alone(qtbot):
    strip = ControlStrip()
    qtbot.addWidget(strip)
    rows = [[Number("Value", 0.0, -9.0, 9.0, 0.01, lambda value: Selection())]]
    strip.show_controls(rows)
    field = strip.widgets[0].input
    field.selectAll()
    qtbot.keyClicks(field, "1.5")
    strip.show_controls(rows)
    assert field.text() == "1.5"
