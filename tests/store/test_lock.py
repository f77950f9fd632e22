import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from workbench import open_run
from workbench.store import lock, reopen_run


def test_a_lock_taken_on_one_thread_is_released_on_another(tmp_path, monkeypatch):
    kept = []
    make_lock = lock.FileLock

    def as_in_filelock_3(*arguments, thread_local=True, **options):
        """There, a lock is thread-local by default. Keeping it stops its finaliser from helping."""
        kept.append(make_lock(*arguments, thread_local=thread_local, **options))
        return kept[-1]

    monkeypatch.setattr(lock, "FileLock", as_in_filelock_3)
    held = ExitStack()
    held.enter_context(lock.sole_trainer(tmp_path))
    with ThreadPoolExecutor(1) as training_thread:
        training_thread.submit(held.close).result()
    assert not lock.has_trainer(tmp_path)


@pytest.fixture
def make_read_only(run_copy, monkeypatch):
    """Permissions would not stop root."""
    real_open = os.open

    def refusing_writes(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR) and Path(path).absolute().is_relative_to(run_copy):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return real_open(path, flags, *rest, **options)

    manifest = run_copy / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"status": "training"}))
    return lambda: monkeypatch.setattr(os, "open", refusing_writes)


def test_a_crashed_run_in_a_read_only_folder_is_interrupted(run_copy, make_read_only):
    make_read_only()
    assert open_run(run_copy).status == "interrupted"


def test_a_live_run_in_a_read_only_folder_is_training(run_copy, make_read_only):
    with reopen_run(open_run(run_copy)):
        make_read_only()
        assert open_run(run_copy).status == "training"
