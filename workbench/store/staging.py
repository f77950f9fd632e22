"""Building a folder of runs out of sight, so that it appears whole or not at all."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from workbench.core.errors import explain_os_errors, retry_while_busy
from workbench.store.lock import LOCK, has_trainer, sole_trainer
from workbench.store.manifest import MANIFEST
from workbench.store.writer import require_unused

_SUFFIX = ".importing"
_SECONDS_TO_TAKE_LOCK = 60


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """Yield a private folder to fill, which becomes `out` if the block ends without an error."""
    out = Path(os.path.abspath(out))
    with explain_os_errors(f"create {out}"):
        require_unused(out)
        with scratch_beside(out) as scratch:
            built = scratch / "new"
            yield built
            _publish(built, out)


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """Yield a hidden, locked folder on the same disk as `out`."""
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(_SUFFIX, f".{out.name[:40]}.", parent))
    try:
        with sole_trainer(scratch):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Delete what killed imports left in this folder."""
    for scratch in parent.glob(f".*{_SUFFIX}"):
        with suppress(OSError):  # another import may have just removed it
            has_begun = (scratch / LOCK).exists() and (scratch / "new").exists()
            is_old = time.time() - scratch.stat().st_mtime > _SECONDS_TO_TAKE_LOCK
            if (has_begun or is_old) and not has_trainer(scratch):
                shutil.rmtree(scratch)


def _publish(built: Path, out: Path) -> None:
    if not os.path.lexists(out):
        with suppress(OSError):  # another import came first, which the check below says
            retry_while_busy(partial(built.rename, out))
            return
    require_unused(out)
    out.mkdir(exist_ok=True)
    with sole_trainer(out):
        require_unused(out)  # again, now that nobody else can fill it
        for entry in sorted(built.iterdir(), key=lambda entry: entry.name == MANIFEST):
            if entry.name != LOCK:
                retry_while_busy(partial(entry.rename, out / entry.name))
