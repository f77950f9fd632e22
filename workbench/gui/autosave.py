"""The files that sessions are saved to automatically, and which window may write each.

The window that holds the lock writes the last session. Any other keeps its new notes and figures
in a spare file, which the lock's next holder takes up if that window crashes. The locks are the
system's, so a crash frees them and what a lock file contains does not matter.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.paths import last_session_file
from workbench.export.session import SUFFIX, Session
from workbench.store.atomic import write_whole


class AutosaveFile:
    """A session file and its lock. Failures are raised as `WorkbenchError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock_path = Path(f"{path}.lock")
        self._lock: BaseFileLock = FileLock(self._lock_path, blocking=False)
        self._known: bytes | None = None  # what this window last read or wrote

    def claim(self) -> bool:
        """Take or keep the lock. Return False if another window has it."""
        with explain_os_errors(f"write to {self.path.parent}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self._lock.is_locked and self._lock_path.exists():
                return True
            self.release()
            self._clear_unusable_lock()
        try:
            self._lock.acquire()
        except Timeout:
            return False
        except (OSError, NotImplementedError):
            pass  # there are no locks here, but `changed_on_disk` still protects others' notes
        return True

    def release(self) -> None:
        self._lock.release()

    def changed_on_disk(self) -> bool:
        """Whether the file has something that this window has neither read nor written."""
        return self._content() not in (None, self._known)

    def read(self) -> Session:
        content = self._content()
        session = Session.read(self.path)
        self._known = content
        return session

    def write(self, session: Session) -> None:
        """Write the session, unless the file already holds it."""
        content = session.as_bytes(self.path)
        if content != self._known or not os.path.exists(self.path):
            write_whole(self.path, content)
            self._known = content

    def set_aside(self) -> Path:
        """Give an unreadable file another name, and return it."""
        with explain_os_errors(f"move {self.path} aside"):
            name = f"unreadable-{int(self.path.stat().st_mtime)}{SUFFIX}"
            return self.path.replace(self.path.with_name(name))

    def remove(self) -> None:
        """Remove a spare file and its lock. If that fails, a later launch takes it up again."""
        with suppress(OSError):
            self.path.unlink()
        self.release()
        with suppress(OSError):
            self._lock_path.unlink()

    def _clear_unusable_lock(self) -> None:
        """Move away a lock that cannot be opened, such as another user's."""
        lock = self._lock_path
        is_usable = lock.is_file() and not lock.is_symlink() and os.access(lock, os.W_OK)
        if os.path.lexists(lock) and not is_usable:
            lock.replace(f"{lock}.{secrets.token_hex(4)}.unusable")

    def _content(self) -> bytes | None:
        """Return the file's bytes: empty if it is unreadable, and None if it is missing."""
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError:
            return b""


def new_spare() -> AutosaveFile:
    return AutosaveFile(last_session_file().with_name(f"spare-{secrets.token_hex(4)}{SUFFIX}"))


def abandoned_spares() -> dict[AutosaveFile, Session]:
    """Claim and read the spare files of windows that crashed."""
    abandoned = {}
    for path in sorted(last_session_file().parent.glob(f"spare-*{SUFFIX}")):
        spare = AutosaveFile(path)
        with suppress(WorkbenchError):  # an unreadable one stays where it is
            if spare.claim():
                abandoned[spare] = spare.read()
    return abandoned
