"""The code that runs is the code on disk, and results follow every file that it reads."""

import json
import multiprocessing
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from tests.gym.projects import edit, project
from tests.gym.test_training import SMALL
from tests.support import COMMAND, ROOT, StopAfter, assert_same_result, trained
from workbench import WorkbenchError, give_source, open_run, record
from workbench.cli import main
from workbench.plots.selection import Selection
from workbench.runs import trust
from workbench.studies.recording import code_of


def recorded(folder, out="run"):
    return record(f"{folder}/agent.py:Policy", f"{folder}/task.py:Task", out, 4)


def gain(run):
    return abs(run.episodes()["steps/hidden"][0, 0])


def command(*arguments):
    """Run it in a process of its own, as a later launch does, and return its JSON."""
    done = subprocess.run([*COMMAND, *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_edit_to_an_imported_file_is_recorded():
    folder = project("a")
    assert gain(recorded(folder)) == 1
    edit(folder / "model.py", "GAIN = 1", "GAIN = 2")
    assert gain(recorded(folder, "again")) == 2


def test_weights_that_are_loaded_at_the_top_of_a_file_are_loaded_again():
    folder = project("a")
    recorded(folder)
    np.save(folder / "weights.npy", [5.0])
    assert gain(recorded(folder, "again")) == 5


def test_two_projects_each_have_their_own_modules():
    first, second = project("a"), project("b")
    edit(second / "model.py", "GAIN = 1", "GAIN = 2")
    edit(second / "physics.py", "PRIZE = 1", "PRIZE = 7")
    assert [gain(recorded(folder, f"run-{folder.name}")) for folder in (first, second)] == [1, 2]
    runs = [open_run(name, trust=True) for name in ("run-a", "run-b")]
    assert [run.evaluate(2)["mean"] for run in runs * 2] == [1, 7, 1, 7]


def test_two_projects_may_register_one_id():
    for name, prize in (("a", 1), ("b", 7)):
        edit(project(name) / "physics.py", "PRIZE = 1", f"PRIZE = {prize}")
        record(f"{name}/agent.py:Policy", f"{name}/task.py:registered", f"run-{name}", 2)
    runs = [open_run(name, trust=True) for name in ("run-a", "run-b")]
    assert [run.evaluate(2)["mean"] for run in runs * 2] == [1, 7, 1, 7]


def test_a_notebooks_own_import_is_neither_used_nor_changed(monkeypatch):
    folder = project("a")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setitem(sys.modules, "model", None)
    del sys.modules["model"]  # so that it is removed again afterwards
    theirs, path = import_module("model"), list(sys.path)
    edit(folder / "model.py", "GAIN = 1", "GAIN = 2")
    assert gain(recorded(folder)) == 2
    assert (sys.modules["model"], theirs.GAIN, sys.path) == (theirs, 1, path)


def test_a_policy_and_a_task_with_modules_of_one_name_are_refused():
    edit(project("a") / "task.py", "import gymnasium", "import gymnasium, model")
    with pytest.raises(WorkbenchError, match=r"b.model.py has been imported.*Rename"):
        record(f"{project('b')}/agent.py:Policy", "a/task.py:Task", "run")


@pytest.mark.slow
def test_a_file_may_set_the_start_method_and_parse_its_arguments():
    folder, before = project("a"), multiprocessing.get_start_method(allow_none=True)
    setting = "import argparse, multiprocessing\nmultiprocessing.set_start_method('spawn')\n"
    edit(folder / "model.py", "GAIN", f"{setting}argparse.ArgumentParser().parse_args()\nGAIN")
    assert main(["record", "a/agent.py:Policy", "--env", "a/task.py:Task", "--out", "run"]) == 0
    assert open_run("run", trust=True).evaluate(2)["mean"] == 1
    assert command("probe", "run", "--only", "memory", "--trust")["memory_cost"] > 0.3
    assert multiprocessing.get_start_method(allow_none=True) == before


@pytest.mark.slow
def test_what_the_users_code_prints_stays_out_of_json():
    folder = project("a")
    edit(folder / "physics.py", "PRIZE", "import os\nprint('hello')\nos.write(1, b'from C')\nPRIZE")
    saved = command("record", "a/agent.py:Policy", "--env", "a/task.py:Task", "--out", "run")
    assert saved["status"] == "finished"
    trust.remember(Path("run"), code_of(open_run("run"), None))  # so it runs in the command itself
    assert "memory_cost" in command("probe", "run", "--only", "memory")


def with_source_given(folder):
    """A run that does not list the files which its code imports."""
    run = recorded(folder)
    (run.path / "sources.json").unlink()
    give_source(open_run("run"), f"{folder}/agent.py:Policy", f"{folder}/task.py:Task")


@pytest.mark.slow
@pytest.mark.parametrize("make_run", [recorded, with_source_given])
def test_a_kept_result_does_not_outlive_an_edit_to_an_imported_file(make_run):
    """No saved episode is answered wrongly, so the replay check cannot see the penalty."""
    make_run(folder := project("a"))
    edit(folder / "physics.py", "PENALTY = 0", "PENALTY = 9")
    edited = command("probe", "run", "--only", "memory", "--trust")
    edit(folder / "physics.py", "PENALTY = 9", "PENALTY = 0")
    undone = command("probe", "run", "--only", "memory", "--trust")
    assert edited["memory_cost"] == pytest.approx(10 * undone["memory_cost"])


def test_an_edit_to_an_imported_file_is_said_until_it_is_accepted():
    recorded(folder := project("a"))
    run = open_run("run", trust=True)
    assert "caveat" not in run.probe(only="memory")
    edit(folder / "physics.py", "PENALTY = 0", "PENALTY = 9")
    assert "has been edited" in run.probe(only="memory")["caveat"]
    give_source(run, env="a/task.py:Task")
    assert "caveat" not in run.probe(only="memory")


def test_kept_results_are_not_given_for_other_weights():
    recorded(folder := project("a"))
    open_run("run", trust=True).probe(only="memory")
    np.save(folder / "weights.npy", [5.0])
    with pytest.raises(WorkbenchError, match="hidden state differs"):
        open_run("run", trust=True).probe(only="memory")


@pytest.mark.parametrize("make_run", [recorded, with_source_given])
def test_trust_covers_the_imported_files(make_run):
    make_run(folder := project("a"))
    trust.remember(Path("run"), code_of(open_run("run"), None))
    assert open_run("run").evaluate(2)["mean"] == 1
    assert open_run("run").why_no_runner(None) == ""
    edit(folder / "physics.py", "PENALTY = 0", "PENALTY = 9")
    assert "physics.py, which is code" in open_run("run").why_no_runner(None)


def test_imported_files_move_with_their_run():
    recorded(project("old"), "old/run")
    shutil.move("old", "new")
    assert "caveat" not in open_run("new/run", trust=True).evaluate(2)


def test_a_log_that_the_users_code_writes_is_no_edit():
    edit(project("a") / "model.py", "GAIN", "open('log', 'a').write('x')\nopen('log').read()\nGAIN")
    recorded("a")
    assert "caveat" not in open_run("run", trust=True).evaluate(2)


@pytest.mark.slow
def test_resuming_after_an_edit_to_an_imported_file_is_refused(tmp_path, capsys):
    folder, run = project("a"), tmp_path / "run"
    settings = SMALL | {"env": "a/task.py:Task"}
    whole = trained("gym", tmp_path / "whole", **settings)
    trained("gym", run, 0, StopAfter(run, 1), **settings)
    edit(folder / "physics.py", "PENALTY = 0", "PENALTY = 9")
    assert main(["resume", "run", "--trust", "--workers", "1"]) == 2
    assert "physics.py has been edited" in capsys.readouterr().err
    edit(folder / "physics.py", "PENALTY = 9", "PENALTY = 0")
    assert main(["resume", "run", "--trust", "--workers", "1"]) == 0
    assert_same_result(open_run(run), whole)


@pytest.mark.slow
def test_an_edit_during_training_does_not_reach_it(tmp_path):
    folder, run = project("a"), tmp_path / "run"
    settings = SMALL | {"env": "a/task.py:Task"}
    whole = trained("gym", tmp_path / "whole", **settings)

    class Editing(StopAfter):
        def is_set(self):
            if super().is_set():
                (folder / "physics.py").write_text("PRIZE = PENALTY = 99\n")
            return False

    assert_same_result(trained("gym", run, 0, Editing(run, 1), **settings), whole)


@pytest.fixture
def older(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/recorded-0.5.0", tmp_path / "older")


def test_an_older_run_with_sound_glue_still_passes_its_replay_check(older):
    report = open_run(older / "sound", trust=True).probe(only="memory")
    assert np.isfinite(report["memory_cost"])
    assert "caveat" not in report


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("updating-twice", "update the state twice"),
        ("scaled-rewards", "scaled by NormalizeReward"),
        ("scaled-observations", "NormalizeObservation has no statistics"),
    ],
)
def test_an_older_run_with_unsound_glue_opens_and_says_why_it_gives_no_numbers(older, name, cause):
    run = open_run(older / name, trust=True)
    run.verify()
    assert run.study.view("activity").draw([run], Selection(episode=1)).marks
    with pytest.raises(WorkbenchError, match=cause):
        run.probe(only="memory")
