"""A stranger's run runs none of its code until it is trusted."""

import json
import os
import shutil
from contextlib import suppress

import pytest

from tests.gym.strangers import KINDS, strangers_run, strangers_sweep
from tests.support import contents
from workbench import Clamp, WorkbenchError, open_run, studies
from workbench.cli import main
from workbench.cli.app import app
from workbench.plots.selection import Selection
from workbench.runs import trust
from workbench.studies.recording import code_of

pytestmark = pytest.mark.slow


@pytest.fixture(params=KINDS)
def stranger(request, tmp_path, monkeypatch):
    return strangers_run(request.param, tmp_path / "theirs", monkeypatch)


def commands_on(run):
    return {
        "info": [run],
        "evaluate": [run],
        "probe": [run],
        "filter": [run],
        "compare": [run],
        "similarity": [run, run, "--method", "transplant"],
        "resume": [run],
        "source": [run, "--env", "CartPole-v1", "--checkpoint", "99"],
        "figure": ["memory", run, "--out", "memory.csv"],
        "reproduce": ["capture", run, "--out", "paper"],
        "report": [run, "--only", "memory", "--out", "report"],
        "import": [run, "--out", "imported"],
        "settings": [f"{run}/run.json"],
        "train": ["gym", "--out", run],
        "sweep": [f"{run}/run.json", "--out", run],
        "record": [run, "--env", "CartPole-v1", "--out", run],
    }


def test_every_command_is_tried():
    assert set(commands_on("run")) == {name for name in app if not name.startswith("-")}


def test_no_command_runs_its_code_or_changes_it(stranger):
    run, canary = stranger
    before = contents(run)
    for command, arguments in commands_on(str(run)).items():
        main([command, *arguments])
    main(["probe", str(run), "--forget"])
    assert not canary.exists()
    assert contents(run) == before


def test_no_view_and_no_python_call_runs_its_code(stranger):
    folder, canary = stranger
    run = open_run(folder)
    calls = [run.evaluate, run.probe, run.agent, run.episodes, lambda: run.runner().rollout([0])]
    for view in studies.study_named("gym").views:
        for selection in (Selection(), Selection(intervention=Clamp((0,)))):
            calls.append(lambda view=view, selection=selection: view.draw([run], selection))
    for call in calls:
        with suppress(WorkbenchError):
            call()
    assert not canary.exists()


def test_the_refusal_names_the_code_and_trust_then_runs_it_in_a_worker(stranger, capsys):
    run, canary = stranger
    assert main(["evaluate", str(run)]) == 2
    assert code_of(open_run(run), None)[0].name in capsys.readouterr().err
    main(["--trust", "evaluate", str(run), "--episodes", "2"])
    assert str(os.getpid()) not in canary.read_text().split()


def test_trust_does_not_outlast_its_command_or_its_run_object(tmp_path, monkeypatch):
    run, _ = strangers_run("policy", tmp_path / "theirs", monkeypatch)
    assert main(["evaluate", str(run), "--episodes", "1", "--trust"]) == 0
    assert "memory_cost" in open_run(run, trust=True).probe(only="memory")
    assert "memory_cost" not in open_run(run).probe()


def test_an_answer_holds_for_one_folder_and_for_the_file_as_it_was(tmp_path, monkeypatch):
    run, _ = strangers_run("policy", tmp_path / "theirs", monkeypatch)
    code = code_of(open_run(run), None)
    before = contents(run)
    trust.remember(run, code)
    assert contents(run) == before
    assert open_run(run).why_no_runner(None) == ""
    assert "trust" in open_run(shutil.copytree(run, tmp_path / "copy")).why_no_runner(None)
    code[0].file.write_text(code[0].file.read_text() + "# changed\n")
    assert "trust" in open_run(run).why_no_runner(None)


def test_trusting_some_folders_trusts_no_other(tmp_path, monkeypatch):
    run, _ = strangers_run("policy", tmp_path / "theirs", monkeypatch)
    with trust.trust_within([tmp_path / "theirs/ru"]):
        assert open_run(run).why_no_runner(None)
    with trust.trust_within([tmp_path / "theirs"]):
        assert not open_run(run).why_no_runner(None)


def test_a_strangers_sweep_resumes_only_with_trust(tmp_path):
    sweep, canary = strangers_sweep(tmp_path / "theirs")
    assert main(["resume", str(sweep)]) == 2
    assert not canary.exists()
    assert main(["resume", str(sweep), "--trust", "--workers", "1"]) == 0


def test_a_run_that_names_no_file_does_not_choose_the_working_folder(tmp_path):
    run = shutil.copytree(open_run("cartpole").path, tmp_path / "run")
    (run / "sources.json").write_text(json.dumps({open_run(run).resolve(None): {"folder": "run"}}))
    assert open_run(run).runner().player().folder == ""
