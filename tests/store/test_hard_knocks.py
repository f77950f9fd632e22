"""Other people's files, damaged ones, and awkward places."""

import errno
import json
import os
import shutil
from pathlib import Path

import h5py
import pytest

from tests.support import TINY, StopAfter, contents, set_options, trained
from workbench import WorkbenchError, open_run
from workbench.cli import main
from workbench.export.session import Session, examples
from workbench.plots.selection import Selection
from workbench.store import hdf5


@pytest.mark.parametrize(
    "name", ["run.json", "events.jsonl", "trainer.lock", "episodes", "checkpoints/0000000000.h5"]
)
def test_a_link_cannot_make_us_read_or_write_outside_a_run(name, tmp_path, capsys):
    folder = tmp_path / "run"
    outside = tmp_path / "outside"
    trained("capture", folder, stop=StopAfter(folder, 2), **TINY)
    outside.mkdir()
    (folder / name).symlink_to((folder / name).rename(outside / "private"))
    before = contents(outside)
    for command in ("info", "resume"):
        assert main([command, "run"]) == 2
        assert f"{name} is a link" in capsys.readouterr().err
    assert contents(outside) == before


@pytest.mark.parametrize("arm", ["../outside", "/outside", ".."])
def test_a_sweeps_arms_stay_inside_it(arm, experiment, tmp_path):
    plan = json.loads((experiment / "sweep.json").read_text())
    Path("sweep").mkdir()
    Path("sweep/sweep.json").write_text(json.dumps(plan | {"arms": {arm: plan["arms"]["base"]}}))
    assert main(["resume", "sweep"]) == 2
    assert {path.name for path in tmp_path.rglob("*")} <= {"sweep", "sweep.json", "trainer.lock"}


@pytest.mark.parametrize(("name", "limit"), [("run.json", "1 MiB"), ("events.jsonl", "64 MiB")])
def test_a_huge_or_endless_file_is_not_read(name, limit, run_copy):
    os.truncate(run_copy / name, 2**34)
    with pytest.raises(WorkbenchError, match=f"{name} is too large.*{limit}"):
        open_run(run_copy).verify()
    (run_copy / name).unlink()
    os.mkfifo(run_copy / name)
    with pytest.raises(WorkbenchError, match=name):
        open_run(run_copy).verify()


def test_a_small_array_cannot_hide_a_huge_chunk(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (4,), "u1", maxshape=(None,), chunks=(2**31,), compression="gzip")
    with pytest.raises(WorkbenchError, match="limit of 1 GiB"):
        hdf5.read(tmp_path / "x.h5")


@pytest.mark.parametrize("bundled", ["capture", "racing"])
def test_any_one_file_cut_short_is_named_and_the_rest_still_opens(bundled, tmp_path):
    folder = shutil.copytree(open_run(bundled).path, tmp_path / "run")
    last_in_folder = {path.parent: path for path in sorted(folder.rglob("*.h5"))}
    for path in last_in_folder.values():
        whole = path.read_bytes()
        run = open_run(folder)
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(WorkbenchError, match=f"{path.name} is damaged"):
            run.verify()
        shown = set()
        for view in run.study.views:
            if view.needs or view.takes == "experiment":
                continue
            try:
                view.draw([run], Selection())
                shown.add(view.name)
            except WorkbenchError as error:
                assert str(path) in str(error), view.name
        assert len(shown) > 5
        path.write_bytes(whole)


@pytest.mark.slow
def test_spaces_and_japanese_in_a_path_are_ordinary(finished_run):
    folder = "実験 1/my run (2)"
    assert main(["train", "capture", "--out", folder, *set_options(TINY)]) == 0
    assert main(["figure", "q-values", folder, "--out", "図 1.png"]) == 0
    assert main(["figure", "図 1.recipe.json", "--out", "again.png"]) == 0
    assert Path("again.png").read_bytes() == Path("図 1.png").read_bytes()
    assert (open_run(folder).weights()["input"] == finished_run.weights()["input"]).all()


def test_a_read_only_run_opens_and_resuming_it_says_why_not(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "run"
    real_open = os.open
    trained("capture", folder, stop=StopAfter(folder, 2), **TINY)

    def read_only(path, flags, *rest, **options):  # permissions would not stop root
        if flags & (os.O_WRONLY | os.O_RDWR) and Path(path).absolute().is_relative_to(folder):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return real_open(path, flags, *rest, **options)

    before = contents(folder)
    monkeypatch.setattr(os, "open", read_only)
    assert main(["info", "run"]) == main(["figure", "field", "run", "--out", "field.png"]) == 0
    assert main(["resume", "run"]) == 2
    assert "Read-only file system" in capsys.readouterr().err
    assert contents(folder) == before


def session_with(**changes):
    Path("x.session.json").write_text(json.dumps(json.loads(examples()[0].read_text()) | changes))
    return Path("x.session.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 5, "other": 1}, "upgrade"),
        ({"format": "one"}, "its format is 'one'"),
        ({"opened": ["bundled:../../.."]}, "not a path"),
        ({"opened": ["a"] * 5001}, "at most 5000"),
        ({"layouts": {"a": "AAAA" * 20_000}}, "at most 32768"),
        ({"title": "a" * 2**24}, "16 MiB"),
        ({"run": "import os"}, "run"),
    ],
)
def test_a_session_past_a_limit_or_from_a_newer_release_is_refused(changes, message):
    with pytest.raises(WorkbenchError, match=message):
        Session.read(session_with(**changes))


def test_a_session_saved_again_by_an_editor_reads_the_same():
    text = (
        examples()[1]
        .read_text()
        .replace('"session"', '"Session"')
        .replace('"format": 1,', '"format": 1.0,')
        .replace('"format": 2,', '"format": 2.0,')
    )
    for key in ("workbench", "shown", "selection", "neuron", "intervention", "last_step", "path"):
        text = text.replace(f'"{key}":', f'"{key.title()}" :')
    Path("x.json").write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert Session.read(Path("x.json")) == Session.read(examples()[1])
