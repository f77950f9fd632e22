"""The study through the command line, with real worker processes and whole stock episodes."""

import json
import os
import signal
import subprocess

import gymnasium
import numpy as np
import pytest

from tests.racing.small import lines_in
from tests.support import start, wait_until
from workbench import open_run
from workbench.cli import main
from workbench.racing.stages.common import vae_passes

pytestmark = pytest.mark.slow


def processes_in_group(group):
    listed = subprocess.run(
        ["ps", "-A", "-ww", "-o", "pid=,pgid=,stat=,args="], capture_output=True, text=True
    )
    rows = [line.split(maxsplit=3) for line in listed.stdout.splitlines()]
    return {
        int(pid): command
        for pid, pgid, state, command in rows
        if int(pgid) == group and "Z" not in state
    }


def test_killed_in_each_stage_the_smoke_run_finishes_and_has_learnt(tmp_path):
    folder = tmp_path / "run"
    command = ("train", "racing-smoke", "--out", folder)
    for stage, lines in (("rollouts", 2), ("vae", 8), ("encoding", 1), ("rnn", 2), ("search", 6)):
        trainer = start(*command, start_new_session=True)
        wait_until(lambda: lines_in(folder, stage) >= lines or trainer.poll() is not None)  # noqa: B023
        if stage == "vae":  # this time the workers die, and not the trainer
            for pid, line in processes_in_group(trainer.pid).items():
                if "spawn_main" in line:
                    os.kill(pid, signal.SIGKILL)
            assert "A worker process died" in trainer.communicate()[1]
            assert trainer.returncode == 2
        else:
            trainer.kill()
            errors = trainer.communicate()[1]
            assert trainer.returncode == -signal.SIGKILL, errors
            assert ("Expected time: about" in errors) == (stage == "rollouts")
        wait_until(lambda: not processes_in_group(trainer.pid), seconds=30)  # noqa: B023
        assert open_run(folder).status == ("failed" if stage == "vae" else "interrupted")
        open_run(folder).verify()
        command = ("resume", folder)

    output, errors = start(*command, "--json").communicate()
    assert json.loads(output)["status"] == "finished", errors
    run = open_run(folder)
    assert run.metrics["generation"].tolist() == list(range(1, 31))
    passes = np.cumsum([count for _, count in vae_passes(run.config, 0)])
    assert run.stage("vae").log("done")["done"].tolist() == passes.tolist()
    losses = run.stage("rnn").log("z_loss", "baseline")
    assert losses["z_loss"][-1] < losses["baseline"][-1]
    assert np.nanmax(run.metrics["validation"]) > 500


def test_the_bundled_agent_laps_in_gymnasium_and_evaluate_gives_that_score(capsys):
    evaluating = start("evaluate", "racing", "--episodes", 1, "--seed", 7, "--json")
    agent = open_run("racing").agent()
    score = 0.0
    over = False
    with gymnasium.make("CarRacing-v3") as env:
        observation, _ = env.reset(seed=70_000)
        agent.reset()
        while not over:
            action = agent.act(observation)
            assert env.action_space.contains(action)
            observation, reward, terminated, truncated, _ = env.step(action)
            score = score + reward
            over = terminated or truncated
    report = json.loads(evaluating.communicate()[0])
    assert score > 880
    assert report["tracks"] == [70_000]
    assert report["simulator"] == "gymnasium"
    assert [*report["scores"], report["mean"], report["std"]] == pytest.approx(
        [score, score, 0], abs=1
    )


def test_the_bundled_agent_solves_the_fast_simulator_too():
    report = open_run("racing").evaluate(120, simulator="fast")
    assert report["mean"] == np.mean(report["scores"]) > 900
    assert len(report["scores"]) == 120
    assert report["measured_in"] == "the fast simulator"


def test_filter_reports_on_all_the_rollouts(capsys):
    assert main(["filter", "racing", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["rollouts"] == open_run("racing").config.rollouts.rollouts
    assert report["precision"] == pytest.approx(0.9976, abs=1e-4)
    assert report["recall"] == pytest.approx(0.9472, abs=1e-4)
    assert report["wrong_cuts"] == 40


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("filter capture", "capture run, which has no filter"),
        ("evaluate capture --simulator fast", "Only a racing run"),
        ("evaluate racing --episodes 0", "episodes must be at least 1"),
        ("train racing --out run --workers 0", "workers must be at least 1"),
        ("train racing --out run --set population=2", "population must be at least 4"),
        ("figure learning-curve racing capture --out x.pdf", "different studies"),
        ("figure dream racing --out x.pdf --set temperature=9", "from 0 to 2, not '9'"),
        ("figure dream racing --out x.pdf --set heat=1", "it takes temperature"),
        ("figure latent racing --out x.pdf --set z40=1", "z0 to z31"),
        ("figure frame racing --out x.pdf --episode 99999", "There is no episode 99999"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(command, message, capsys, tmp_path):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
