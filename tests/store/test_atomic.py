"""Files appear whole or not at all. Windows's refusals are simulated."""

import errno
import os
from pathlib import Path

import pytest

from workbench import WorkbenchError, open_run
from workbench.store.atomic import write_together, write_whole


def refuse(monkeypatch, method, name, times):
    """Make a method of `Path` fail for one file, as Windows does while another process has it."""
    real = getattr(Path, method)
    refusals = []

    def refusing(*paths):
        if paths[-1].name == name and len(refusals) < times:
            refusals.append(name)
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(*paths)

    monkeypatch.setattr(Path, method, refusing)
    return refusals


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path, monkeypatch):
    refusals = refuse(monkeypatch, "replace", "run.json", times=3)
    write_whole(tmp_path / "run.json", b"new")
    assert len(refusals) == 3
    assert (tmp_path / "run.json").read_bytes() == b"new"


def test_a_file_that_is_being_replaced_is_read(finished_run, monkeypatch):
    refusals = refuse(monkeypatch, "read_bytes", "run.json", times=3)
    assert open_run(finished_run.path).status == "finished"
    assert len(refusals) == 3


@pytest.mark.slow
def test_a_file_that_stays_open_leaves_the_others_as_they_were(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_bytes(b"old")
    refuse(monkeypatch, "replace", "a.pdf", times=10**6)
    with pytest.raises(WorkbenchError, match=r"a\.pdf: Access is denied"):
        write_together({tmp_path / name: b"new" for name in ("a.csv", "a.txt", "a.pdf")})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.csv": b"old"}


def test_two_writers_of_one_file_do_not_share_a_partial_one(tmp_path, monkeypatch):
    path = tmp_path / "file"

    def write_meanwhile(descriptor):
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        write_whole(path, b"second")

    monkeypatch.setattr(os, "fsync", write_meanwhile)
    write_whole(path, b"first")
    assert path.read_bytes() == b"first"
    assert list(tmp_path.iterdir()) == [path]


def test_the_store_never_writes_through_a_link(tmp_path):
    (tmp_path / "mine").write_bytes(b"mine")
    (tmp_path / "run.json").symlink_to("mine")
    write_whole(tmp_path / "run.json", b"new")
    assert (tmp_path / "mine").read_bytes() == b"mine"
