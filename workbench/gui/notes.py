"""Notes on steps, in a strip that walks through them."""

from collections.abc import Callable
from dataclasses import replace
from textwrap import shorten

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QInputDialog, QLineEdit, QSizePolicy, QToolBar, QWidget

from workbench.core.files import full_name
from workbench.core.paths import same_place
from workbench.export.session import Moment, Note
from workbench.gui import dialogs
from workbench.gui.playback.marks import StepMark
from workbench.gui.theme import Theme
from workbench.gui.widgets import new_action, plain_label, plain_tip
from workbench.plots.selection import Selection


def _same_run(note: Note, now: Moment) -> bool:
    return note.run.identity in ("", now.run.identity) and same_place(note.run.path, now.run.path)


def subject_of(moment: Moment) -> tuple[object, ...]:
    """Return all that a moment shows of its run, to compare even after a run has moved."""
    beside = moment.beside
    second = beside and (beside.run.identity, beside.checkpoint, beside.intervention)
    return moment.page.strip().lower(), moment.selection, moment.step, moment.span, second


class _Editor(QInputDialog):
    def __init__(self, text: str, parent: QWidget) -> None:
        super().__init__(parent)
        self._saved = text
        self.setTextValue(text)

    def reject(self) -> None:
        dialogs.ask_to_discard(self, "the text", self.textValue().strip() not in ("", self._saved))


class NoteBar(QToolBar):
    changed = Signal()
    visited = Signal(Moment)

    def __init__(
        self, now: Callable[[], Moment | None], latest_checkpoint: Callable[[], int | None]
    ) -> None:
        """Make the bar. `now` returns what is on show, with its checkpoint always named."""
        super().__init__("Notes", movable=False)
        self.setObjectName("notes")
        self.toggleViewAction().setVisible(False)
        self._now = now
        self._index = 0
        self._latest_checkpoint = latest_checkpoint
        self.notes: list[Note] = []
        self.write = new_action(self, "Note on this step…", self._ask, "Ctrl+T")
        self.earlier = new_action(self, "Previous note", lambda: self._visit(-1), "Ctrl+PgUp")
        self.later = new_action(self, "Next note", lambda: self._visit(1), "Ctrl+PgDown")
        self.edit = new_action(self, "Edit", self._edit)
        self.count = plain_label(muted=True)
        self.text = plain_label(wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.text.setMaximumHeight(2 * self.fontMetrics().height() + 2)
        self.text.setIndent(10)
        self.addActions([self.earlier, self.later])
        for widget in (self.count, self.text):
            self.addWidget(widget)
        self.addAction(self.edit)

    def hold(self, notes: list[Note], index: int = 0) -> None:
        self.notes = notes
        self._index = min(index, len(notes) - 1)
        self.show_note()
        self.changed.emit()

    def follow(self) -> None:
        """Show the note on the step that the window has come to, if it has one."""
        if (
            self.notes
            and (here := self._here() or self._on_this_step())
            and self._index not in here
        ):
            self._index = here[0]
        if self.notes:
            self.show_note()

    def show_note(self) -> None:
        self.setVisible(bool(self.notes))
        for action in (self.earlier, self.later):
            action.setEnabled(bool(self.notes))
        if self.notes:
            note = self.notes[self._index]
            place = f"{full_name(note.run.path)}, step {note.step}"
            self.count.setText(f"{self._index + 1} of {len(self.notes)}: {place}")
            now = self._now()
            self.text.setText(note.text if now and _same_run(note, now) else "")
            self.text.setToolTip(plain_tip(note.text))

    def marks(self) -> list[StepMark]:
        """Return the timeline's marks for the notes on the episode that is on show."""
        now = self._now() if self.notes else None
        return [
            StepMark(note.step, f"note: {shorten(note.text, 28, placeholder='…')}", "green")
            for note in self.notes
            if now
            and _same_run(note, now)
            and self._selection_of(note).bare_episode == now.selection.bare_episode
        ]

    def restyle(self, theme: Theme) -> None:
        self.earlier.setIcon(theme.icon("back"))
        self.later.setIcon(theme.icon("forward"))

    def keep_typed(self) -> None:
        """Keep the text of a note that is still being typed, as the window is about to close."""
        for editor in self.window().findChildren(_Editor):
            if editor.isVisible() and editor.textValue().strip():
                editor.accept()

    def _on_this_step(self) -> list[int]:
        """Return the indices of the notes on this step and selection, on any page or branch."""
        now = self._now()
        return [
            index
            for index, note in enumerate(self.notes)
            if now
            and (self._selection_of(note), note.step) == (now.selection, now.step)
            and _same_run(note, now)
        ]

    def _here(self) -> list[int]:
        """Return the indices of the notes that would bring back exactly what is on show."""
        now = self._now()
        return [
            index
            for index in self._on_this_step()
            if now
            and subject_of(self.notes[index].model_copy(update={"selection": now.selection}))
            == subject_of(now)
        ]

    def _selection_of(self, note: Note) -> Selection:
        if note.selection.checkpoint is None:  # it was written before the first, or in format 1
            return replace(note.selection, checkpoint=self._latest_checkpoint())
        return note.selection

    def _visit(self, by: int) -> None:
        self._index = (self._index + by) % len(self.notes)
        self.show_note()
        self.visited.emit(self.notes[self._index])

    def _ask(self) -> None:
        if here := self._here():
            self._index = self._index if self._index in here else here[0]
            self._edit()
        elif now := self._now():
            self._open_editor(Note(**dict(now), text=""), len(self.notes))

    def _edit(self) -> None:
        self._open_editor(self.notes[self._index], self._index)

    def _open_editor(self, note: Note, index: int) -> None:
        is_new = index == len(self.notes)

        def keep(text: str) -> None:
            text = text.strip()
            written = [note.model_copy(update={"text": text})] if text else []
            rest = index if is_new else index + 1  # another window's notes may have come meanwhile
            self.hold([*self.notes[:index], *written, *self.notes[rest:]], index)

        dialog = _Editor(note.text, self.window())
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("New note" if is_new else "Edit the note")
        dialog.setLabelText(f"On step {note.step}. An empty note is removed.")
        dialog.resize(640, dialog.sizeHint().height())
        dialog.textValueSelected.connect(keep)
        dialog.open()
        for field in dialog.findChildren(QLineEdit):
            field.end(False)  # Qt selects the old text, so that the first key would replace it
