"""Saving the window's state, opening a saved one, and bringing back the last."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QFileDialog

from workbench import studies
from workbench.errors import WorkbenchError, explaining
from workbench.gui import dialogs
from workbench.paths import last_session_file
from workbench.session import SUFFIX, Session
from workbench.store.atomic import write_whole
from workbench.store.destinations import destination
from workbench.studies.references import MissingRun, Reference

if TYPE_CHECKING:
    from workbench.gui.window import MainWindow

_AUTOSAVE_MS = 2000
_FILTER = f"Sessions (*{SUFFIX});;All files (*)"


class Sessions(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._title, self._written = window, "", b""
        self.unsaved = False  # whether the notes or the tray have changed since a file held them
        with suppress(OSError):
            last_session_file().parent.mkdir(parents=True, exist_ok=True)
        # With two windows open, the second must not write over the first one's notes.
        self._lock = QLockFile(f"{last_session_file()}.lock")
        self._lock.setStaleLockTime(0)
        self.autosaves = self._lock.tryLock(0)
        self.timer = QTimer(self, interval=_AUTOSAVE_MS)
        self.timer.timeout.connect(self.autosave)
        for holder in (window.notes, window.tray):
            holder.changed.connect(self._note_change)

    def current(self) -> Session:
        window = self._window
        return Session(
            title=self._title,
            shown=window.moment(),
            opened=tuple(window.catalogue.opened),
            ticked=tuple(sorted(window.browser.overlaid)),
            notes=tuple(window.notes.notes),
            tray=tuple(window.tray.kept),
        ).model_copy(update={"layouts": window.pages.remembered_layouts()})

    def resume(self, showing: bool) -> bool:
        """Bring back the last session; False if there has never been one."""
        path = last_session_file()
        if self.autosaves:
            self.timer.start()
        if not path.exists():
            return False
        try:
            last = Session.read(path)
        except WorkbenchError as error:
            aside = path.with_name(f"unreadable-{int(path.stat().st_mtime)}{SUFFIX}")
            if self.autosaves:
                path.replace(aside)
                dialogs.show_error(
                    self._window, WorkbenchError(f"{error}. It is kept as {aside.name}")
                )
            return True
        self._apply(
            last if showing else last.model_copy(update={"shown": None}), [], asking=showing
        )
        self.unsaved = last.unsaved and self.autosaves
        return True

    def autosave(self) -> None:
        path = last_session_file()
        content = self.current().model_copy(update={"unsaved": self.unsaved}).as_bytes(path)
        if self.autosaves and content != self._written:
            try:
                write_whole(path, content)
                self._written = content
            except WorkbenchError as error:
                self.autosaves = False  # so closing asks about unsaved notes
                self._window.notice.announce(str(error))

    def close(self) -> None:
        self.timer.stop()
        self.autosave()
        self._lock.unlock()

    def open(self, path: Path) -> None:
        with dialogs.reporting(self._window):
            self.after_saving(partial(self._open, Session.read(path), path.resolve().parent))

    def ask_to_open(self) -> None:
        dialog = dialogs.file_dialog(self._window, "Open a session", "session_folder")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setNameFilter(_FILTER)
        dialog.fileSelected.connect(lambda file: self.open(Path(file)))
        dialog.open()

    def ask_to_save(self, then: Callable[[], object] = lambda: None) -> None:
        def save(path: Path) -> None:
            with dialogs.reporting(self._window), explaining(f"write {path}"):
                write_whole(destination(path), self.current().as_bytes(path))
                self.unsaved = False
                self._window.notice.announce(f"Saved {path}")
                then()

        def chosen(file: str) -> None:
            path = Path(file if file.lower().endswith(".json") else file + SUFFIX)
            with dialogs.reporting(self._window):
                if os.path.exists(destination(path)):
                    question = dialogs.replace_question([path])
                    dialogs.ask(self._window, question, {"Replace": partial(save, path)})
                else:
                    save(path)

        dialog = dialogs.file_dialog(self._window, "Save the session", "session_folder")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setNameFilter(_FILTER)
        dialog.fileSelected.connect(chosen)
        dialog.open()

    def after_saving(self, then: Callable[[], object]) -> None:
        """For anything that would drop the notes and the tray."""
        if not self.unsaved:
            then()
            return
        answers: dict[str, Callable[[], object]] = {
            "Save…": partial(self.ask_to_save, then),
            "Discard": then,
        }
        dialogs.ask(
            self._window, "This session's notes and figure tray are not saved in a file.", answers
        )

    def _note_change(self) -> None:
        self.unsaved = bool(self._window.notes.notes or self._window.tray.kept)

    def _open(self, session: Session, folder: Path) -> None:
        self._apply(session, [folder])
        self.unsaved = False

    def _apply(self, session: Session, near: list[Path], asking: bool = True) -> None:
        """Open all that can be found, then ask about the rest."""
        missing: dict[tuple[Path, str], tuple[Reference, str]] = {}
        for key, reference in {_key(run): run for run in session.references()}.items():
            try:
                if (found := reference.find(near).path) != reference.path:
                    session = session.moved(reference, found)
            except MissingRun as error:
                missing[key] = (reference, str(error))
            except WorkbenchError:
                pass  # it is there, and the list of runs says what is wrong with it
        window, self._title = self._window, session.title
        window.pages.use_layouts(session.layouts)
        window.catalogue.add(session.opened)
        window.browser.tick(session.ticked)
        window.notes.hold(list(session.notes))
        window.tray.hold(list(session.tray))
        if session.shown and _key(session.shown.run) not in missing:
            window.go_to(session.shown)
        if missing and asking:
            self._ask_where(session, *next(iter(missing.values())), len(missing) - 1)

    def _ask_where(self, session: Session, reference: Reference, why: str, others: int) -> None:
        def found(folder: str) -> None:
            with dialogs.reporting(self._window):
                try:
                    run = reference.find([Path(folder)])
                except MissingRun:
                    studies.find_runs(folder)  # or say that it holds no run at all
                    raise WorkbenchError(
                        f"{folder} holds other runs, and not {reference.path.name}"
                    ) from None
                near = [Path(folder), run.path.parent, run.path.parent.parent]
                # What the window holds by now, which may be more or other than this session.
                waiting = (
                    session.shown
                    if session.shown and _key(session.shown.run) == _key(reference)
                    else None
                )
                now = self.current().model_copy(update={"shown": waiting})
                self._apply(now.moved(reference, run.path), near)

        def browse() -> None:
            dialog = dialogs.file_dialog(
                self._window, f"Where is {reference.path.name}?", "session_folder"
            )
            dialog.setFileMode(QFileDialog.FileMode.Directory)
            dialog.fileSelected.connect(found)
            dialog.open()

        more = f" So have {others} more." if others else ""
        dialogs.ask(
            self._window,
            f"{why}.{more} The rest of the session is open. Where did it go?",
            {"Find it…": browse},
        )


def _key(reference: Reference) -> tuple[Path, str]:
    """Two runs may have had the same folder, one after the other."""
    return reference.path, reference.identity
