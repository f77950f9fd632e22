"""Saving the window's state, opening a saved one, and bringing back the last."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from workbench import studies
from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.paths import last_session_file
from workbench.core.progress import format_count
from workbench.export.formats import design_hash
from workbench.export.session import SUFFIX, Note, Session, TrayFigure
from workbench.gui import dialogs
from workbench.gui.autosave import AutosaveFile, abandoned_spares, new_spare
from workbench.gui.figures.tray import Tray
from workbench.gui.navigator import Navigator
from workbench.gui.notes import NoteBar, subject_of
from workbench.gui.notice import Banner
from workbench.store.atomic import write_whole
from workbench.store.destinations import destination
from workbench.studies.references import MissingRun, Reference

_AUTOSAVE_MS = 2000
_FILTER = f"Sessions (*{SUFFIX});;All files (*)"
_SECOND_WINDOW = (
    "Another window is saving the last session. "
    "Until it closes, this one saves only its new notes and figures, in case of a crash."
)


class Sessions(QObject):
    """Gathers a `Session` from the window's parts, and puts one back into them."""

    reported = Signal(str)

    def __init__(
        self, navigator: Navigator, notes: NoteBar, tray: Tray, banner: Banner, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._navigator = navigator
        self._notes = notes
        self._tray = tray
        self._owner = parent
        self._title = ""
        self.unsaved = False  # whether the notes or the tray have changed since a file held them
        self.autosaves = False  # whether the latest attempt saved it as the last session
        self.banner = banner
        self._last = AutosaveFile(last_session_file())
        self._recovery_file = new_spare()
        self._inherited = Session()  # what the last session held at launch
        self._merged_recovery_files: list[
            AutosaveFile
        ] = []  # spare files to remove after the next save
        self._closed = False
        self.timer = QTimer(self, interval=_AUTOSAVE_MS)
        self.timer.timeout.connect(self.autosave)
        for holder in (self._notes, self._tray):
            holder.changed.connect(self._update_unsaved)

    def current(self) -> Session:
        navigator = self._navigator
        layouts = navigator.pages.remembered_layouts()
        return Session(
            title=self._title,
            shown=navigator.moment(),
            opened=tuple(navigator.catalogue.opened),
            ticked=tuple(sorted(navigator.browser.overlaid)),
            left_out=tuple(sorted(navigator.browser.ticks.left_out)),
            notes=tuple(self._notes.notes),
            tray=tuple(self._tray.kept),
            added={page: views for page, views in navigator.pages.added.items() if views},
            colours=dict(navigator.workspace.colours.chosen),
        ).model_copy(update={"layouts": layouts})

    def resume(self, showing: bool) -> bool:
        """Bring back the last session; False if there has never been one.

        With `showing`, also go to the run that it displayed, and ask about any missing runs.
        """
        returning = os.path.exists(self._last.path)
        with suppress(WorkbenchError):  # `_merge_other_windows` deals with an unreadable one
            last = self._inherited = Session.read(self._last.path)
            if not showing:
                last = last.model_copy(update={"shown": None})
            self._apply(last, near=[], asking=showing)
            self.unsaved = False
        with suppress(WorkbenchError):  # the first autosave tries again, and reports it
            if self._last.claim():
                self._merge_other_windows()
                self.autosaves = True
        self.timer.start()
        return returning

    def autosave(self) -> None:
        """Save what can be saved. Each call starts afresh, so a passing fault mends itself."""
        if self._closed:
            return
        try:
            if self._last.claim():
                self._save_as_last()
                self.autosaves = True
                self.banner.say("")
            else:
                self.autosaves = False
                self._save_as_spare()
                self.banner.say(_SECOND_WINDOW)
        except (WorkbenchError, ValueError) as error:  # the second: it exceeds a session's limits
            self.autosaves = False  # so closing asks about unsaved notes
            reason = str(error).splitlines()[0]
            self.banner.say(
                f"The session is not being saved. {reason}. "
                "Use File > Save session to keep it elsewhere.",
                problem=True,
            )

    def close(self) -> None:
        """Save the last session, and give up its files.

        By now the user has saved or discarded whatever the last session does not hold.
        """
        self.timer.stop()
        self.autosave()
        self._closed = True
        self._recovery_file.remove()
        for file in (self._last, *self._merged_recovery_files):
            file.release()

    def open(self, path: Path) -> None:
        with dialogs.report_errors(self._owner):
            Session.read(path)  # so that nothing is asked for the sake of a damaged file
            self.after_saving(partial(self._open, path))

    def follow_rename(self, old: Path, new: Path) -> None:
        """Move the notes, figures and ticks of a folder of runs that has just been renamed."""

        def moved(path: Path) -> Path:
            return new / path.relative_to(old) if path.is_relative_to(old) else path

        session = self.current()
        for reference in session.references():
            if reference.path.is_relative_to(old):
                session = session.with_run_moved(reference, moved(reference.path))
        unsaved = self.unsaved
        catalogue = self._navigator.catalogue
        catalogue.opened = list(map(moved, catalogue.opened))
        ticks = {name: tuple(map(moved, getattr(session, name))) for name in ("ticked", "left_out")}
        self._apply(session.model_copy(update={"opened": (), **ticks}), [new], asking=False)
        self.unsaved = unsaved

    def ask_to_open(self) -> None:
        dialogs.ask_for_file(self._owner, "Open a session", "session_folder", self.open, _FILTER)

    def ask_to_save(self, then: Callable[[], object] = lambda: None) -> None:
        def save(path: Path) -> None:
            with dialogs.report_errors(self._owner):
                with explain_os_errors(f"write {path}"):
                    write_whole(destination(path), self.current().as_bytes(path))
                self.unsaved = False
                self.reported.emit(f"Saved {path}")
                then()

        def chosen(file: str) -> None:
            path = Path(file if file.lower().endswith(".json") else file + SUFFIX)
            with dialogs.report_errors(self._owner):
                if os.path.exists(destination(path)):
                    question = dialogs.replace_question([path])
                    dialogs.ask(self._owner, question, {"Replace": partial(save, path)})
                else:
                    save(path)

        dialog = dialogs.file_dialog(self._owner, "Save the session", "session_folder")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setNameFilter(_FILTER)
        dialog.fileSelected.connect(chosen)
        dialog.open()

    def after_saving(self, then: Callable[[], object]) -> None:
        """Call `then`, which drops the notes and the tray, once they are saved or discarded."""
        if not self.unsaved:
            then()
            return
        answers: dict[str, Callable[[], object]] = {
            "Save…": partial(self.ask_to_save, then),
            "Discard": then,
        }
        dialogs.ask(
            self._owner, "This session's notes and figure tray are not saved in a file.", answers
        )

    def _save_as_last(self) -> None:
        if not self.autosaves or self._last.changed_on_disk():
            self._merge_other_windows()
        self._last.write(self.current().model_copy(update={"unsaved": self.unsaved}))
        for spare in (self._recovery_file, *self._merged_recovery_files):
            spare.remove()
        self._merged_recovery_files = []

    def _save_as_spare(self) -> None:
        notes, tray = _missing_work(self._inherited, self.current())
        if self.unsaved and (notes or tray):
            self._recovery_file.claim()
            self._recovery_file.write(Session(notes=tuple(notes), tray=tuple(tray), unsaved=True))
        else:
            self._recovery_file.remove()

    def _merge_other_windows(self) -> None:
        """Take up the notes and figures that other windows left, before writing over them."""
        if self._last.changed_on_disk():
            try:
                self._merge_unsaved(self._last.read())
            except WorkbenchError as error:
                aside = self._last.set_aside()
                dialogs.show_error(
                    self._owner, WorkbenchError(f"{error}. It is kept as {aside.name}")
                )
        for spare, session in abandoned_spares().items():
            self._merge_unsaved(session)
            self._merged_recovery_files.append(spare)

    def _merge_unsaved(self, other: Session) -> None:
        if not other.unsaved:
            return
        notes, tray = _missing_work(self.current(), other)
        if notes or tray:
            self._notes.hold([*self._notes.notes, *notes])
            self._tray.hold([*self._tray.kept, *tray])
            self.reported.emit("Added the unsaved notes and figures of another window")
        self._update_unsaved()

    def _update_unsaved(self) -> None:
        self.unsaved = bool(self._notes.notes or self._tray.kept)

    def _open(self, path: Path) -> None:
        with dialogs.report_errors(self._owner):
            session = Session.read(path)  # only now, as the user may just have saved over it
            self._apply(session, [path.resolve().parent])
            self.unsaved &= session.unsaved  # as an automatic file is, which will be overwritten

    def _apply(self, session: Session, near: list[Path], asking: bool = True) -> None:
        """Open all of a session that can be found, then ask about the rest."""
        missing: dict[tuple[Path, str], tuple[Reference, str]] = {}
        for key, reference in {_key(run): run for run in session.references()}.items():
            try:
                if (found := reference.find(near).path) != reference.path:
                    session = session.with_run_moved(reference, found)
            except MissingRun as error:
                missing[key] = (reference, str(error))
            except WorkbenchError:
                pass  # it is there, and the list of runs says what is wrong with it
        navigator = self._navigator
        self._title = session.title
        navigator.browser.use_colours(session.colours)
        navigator.pages.use_layouts(session.layouts, session.added)
        navigator.catalogue.add(session.opened)
        navigator.browser.tick(session.ticked, session.left_out)
        self._notes.hold(list(session.notes))
        self._tray.hold(list(session.tray))
        if session.shown and _key(session.shown.run) not in missing:
            navigator.go_to(session.shown)
        if missing and asking:
            self._ask_where(session, *next(iter(missing.values())), len(missing) - 1)

    def _ask_where(self, session: Session, reference: Reference, why: str, others: int) -> None:
        def found(folder: Path) -> None:
            with dialogs.report_errors(self._owner):
                try:
                    run = reference.find([folder])
                except MissingRun:
                    studies.find_runs(folder)  # or say that it holds no run at all
                    raise WorkbenchError(
                        f"{folder} holds other runs, and not {reference.path.name}"
                    ) from None
                near = [folder, run.path.parent, run.path.parent.parent]
                # What the window holds by now, which may be more or other than this session.
                waiting = (
                    session.shown
                    if session.shown and _key(session.shown.run) == _key(reference)
                    else None
                )
                now = self.current().model_copy(update={"shown": waiting})
                self._apply(now.with_run_moved(reference, run.path), near)

        title = f"Where is {reference.path.name}?"
        browse = partial(dialogs.ask_for_folder, self._owner, title, "session_folder", found)
        more = f" {format_count(others, 'other runs')} could not be found either." if others else ""
        dialogs.ask(
            self._owner,
            f"{why}.{more} The rest of the session is open. Where did it go?",
            {"Find it…": browse},
        )


def _missing_work(session: Session, other: Session) -> tuple[list[Note], list[TrayFigure]]:
    """Return the notes and figures that only `other` has. Their runs may have moved."""

    def note_key(note: Note) -> object:
        return note.text, note.run.identity, subject_of(note)

    def figure_key(kept: TrayFigure) -> object:
        return kept.name, design_hash(kept.recipe)

    notes = set(map(note_key, session.notes))
    figures = set(map(figure_key, session.tray))
    return (
        [note for note in other.notes if note_key(note) not in notes],
        [kept for kept in other.tray if figure_key(kept) not in figures],
    )


def _key(reference: Reference) -> tuple[Path, str]:
    """Return a key for a run: its folder and its identity, since two may have had one folder."""
    return reference.path, reference.identity
