"""One run is never taken for another, by a reader, a writer or a saved figure."""

import json
import os
import shutil
from pathlib import Path
from threading import Event

import pytest

from tests.support import ROOT, TINY, contents, plan_of, resumed, swept, trained
from workbench import WorkbenchError, open_run, store
from workbench.cli import main
from workbench.export.recipe import Recipe
from workbench.export.session import Moment, Session
from workbench.studies.references import MissingRun, Reference

FORMAT_1 = ROOT / "tests/fixtures/format-1"


class OnceItHasACheckpoint(Event):
    """A stop flag that is never set, but acts once when the trainer asks after a checkpoint."""

    def __init__(self, folder, action):
        super().__init__()
        self.folder = folder
        self.action = action

    def is_set(self):
        if self.action and list(self.folder.glob("checkpoints/*.h5")):
            action = self.action
            self.action = None
            action()
        return False


def test_runs_that_are_created_together_have_different_identities(tmp_path):
    identities = set()
    for name in "abc":
        with store.create_run(tmp_path / name, "log", "", 0, {}) as run:
            identities.add(run.manifest.identity)
    assert len(identities) == 3


def test_a_saved_run_keeps_its_identity_when_it_is_written_to(tmp_path):
    run = open_run(shutil.copytree(FORMAT_1 / "capture", tmp_path / "old"))
    with store.reopen_run(run) as writer:
        writer.set_status("stopped")
    assert open_run(run.path).manifest.identity == "7e11e9378a53f393"


@pytest.mark.parametrize("newcomer", ["another run", "a copy", "nothing"])
def test_a_trainer_whose_folder_is_moved_writes_nowhere_else(newcomer, finished_run, tmp_path):
    folder = tmp_path / "x"
    moved = tmp_path / "moved"
    after_the_move = {}

    def move():
        folder.rename(moved)
        if newcomer != "nothing":
            shutil.copytree(moved if newcomer == "a copy" else finished_run.path, folder)
        after_the_move.update(contents(tmp_path))

    with pytest.raises(WorkbenchError, match="was moved or deleted during training"):
        trained("capture", folder, stop=OnceItHasACheckpoint(folder, move), **TINY)
    assert contents(tmp_path) == after_the_move
    assert (resumed(moved).weights()["input"] == finished_run.weights()["input"]).all()


def test_a_sweep_whose_folder_is_moved_starts_no_run_in_its_place(tmp_path):
    folder = tmp_path / "sweep"
    stop = OnceItHasACheckpoint(folder / "a/seed-0", lambda: folder.rename(tmp_path / "moved"))
    assert len(swept(folder, plan_of({"a": {}}), stop)) == 2
    assert not folder.exists()


def test_a_sweep_does_not_take_a_strange_run_for_its_own(experiment, tmp_path):
    folder = shutil.copytree(experiment, tmp_path / "sweep")
    shutil.rmtree(folder / "no gap/seed-0")
    shutil.copytree(folder / "base/seed-0", folder / "no gap/seed-0")
    assert "other settings than the sweep's" in swept(folder)[folder / "no gap/seed-0"]


def test_an_open_run_does_not_answer_for_one_that_took_its_folder(run_copy, experiment):
    run = open_run(run_copy)
    shutil.rmtree(run_copy)
    shutil.copytree(experiment / "base/seed-1", run_copy)
    for read in (run.weights, lambda: run.weights(0), lambda: run.metrics):
        with pytest.raises(WorkbenchError, match="another run has taken its place"):
            read()


def test_a_figure_follows_its_own_import_when_the_folder_is_renamed(tmp_path):
    runs = tmp_path / "my-runs"
    for name, reward in (("first", 1), ("second", 900)):
        Path(f"{name}.csv").write_text(f"episode,reward\n1,{reward}\n2,{reward}\n")
        assert main(["import", f"{name}.csv", "--out", str(runs / name)]) == 0
    reference = Reference.to(open_run(runs / "first"))
    (runs / "first").rename(runs / "zebra")
    assert reference.find().name == "zebra"


@pytest.fixture
def twins(tmp_path):
    """Two curves that format 1 imported in the same second, which have one identity."""
    first, second = (
        shutil.copytree(FORMAT_1 / "log", tmp_path / "my-runs" / name) for name in ("a", "b")
    )
    (second / "events.jsonl").write_text((first / "events.jsonl").read_text().replace("70", "900"))
    return first, second


def test_where_an_old_import_has_a_twin_the_user_is_asked(twins):
    reference = Reference.to(open_run(twins[0]))
    renamed = twins[0].rename(twins[0].with_name("zebra"))
    with pytest.raises(MissingRun):
        reference.find()
    assert reference.find([renamed]).path == renamed


def test_a_recipe_tells_an_old_import_from_its_twin_by_its_contents(twins):
    assert main(["figure", "learning-curve", str(twins[0]), "--out", "curve.svg"]) == 0
    twins[0].rename(twins[0].with_name("zebra"))
    assert Recipe.read(Path("curve.recipe.json")).panels[0].runs[0].find().name == "zebra"


def test_moving_a_run_leaves_the_notes_of_another_that_had_its_folder():
    old, new = (Reference(path=Path("/runs/x"), identity=identity) for identity in "ab")
    notes = [{"run": run, "text": run.identity} for run in (old, new)]
    moved = Session(notes=notes).with_run_moved(old, Path("/runs/y"))
    assert [note.run.path.name for note in moved.notes] == ["y", "x"]


def test_a_session_keeps_a_folder_name_that_is_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode("実験".encode("shift-jis"))
    session = Session(shown=Moment(run=Reference(path=folder)), opened=(folder,))
    file = tmp_path / "x.session.json"
    file.write_bytes(session.as_bytes(file))
    assert json.loads(file.read_text("utf-8"))["workbench"] == "session"
    assert Session.read(file) == session


def test_a_recipe_stays_relative_in_a_project_that_is_reached_through_a_link(run_copy, tmp_path):
    (tmp_path / "project").mkdir()
    run_copy.rename(tmp_path / "project/run")
    (tmp_path / "link").symlink_to("project")
    assert main(["figure", "results", "link/run", "--out", "link/results.md"]) == 0
    recipe = json.loads(Path("project/results.recipe.json").read_text())
    assert recipe["panels"][0]["runs"][0]["path"] == "run"
