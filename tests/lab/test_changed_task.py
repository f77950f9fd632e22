import json

import gymnasium
import numpy as np
import pytest

import workbench
from tests.gym.tasks import Wired, named
from workbench import WorkbenchError, open_run
from workbench.analysis.generalisation import generalisation_job
from workbench.cli import main


def returns_in(run, seeds, make_env):
    agent, returns = run.agent(), []
    for seed in seeds:
        env = make_env()
        observation, _ = env.reset(seed=seed)
        agent.reset()
        total, over = 0, False
        while not over:
            observation, reward, *endings, _ = env.step(agent.act(observation))
            total, over = total + reward, any(endings)
        returns.append(total)
    return returns


@pytest.mark.slow
def test_a_changed_capture_task_scores_as_in_gymnasium(capsys):
    assert main(["evaluate", "capture", "--set", "Speed=0.8", "--episodes", "2000", "--json"]) == 0
    values = json.loads(capsys.readouterr().out)
    changes = {"condition": "max", "speed_min": 0.8, "speed_max": 0.8}
    plain = returns_in(
        open_run("capture"),
        range(300),
        lambda: gymnasium.make("workbench/ObjectCapture-v0", **changes),
    )
    assert values["max"]["reward"] == pytest.approx(np.mean(plain), abs=0.06)
    assert values["max"]["reward"] < 0.6
    assert values["changes"] == {"Speed": "0.8"}
    assert "speed_min = 0.8" in values["not_comparable"]


def test_the_plot_has_the_numbers_that_evaluate_gives():
    run = open_run("capture")
    found = generalisation_job(run, None, "speed").result()
    scores = run.evaluate(2000, changes={"speed": found.setting.values[6]})
    assert found.returns[6].mean() == pytest.approx(scores["max"]["reward"])
    assert found.ideal[6] == pytest.approx(scores["ideal"]["reward"])


def test_a_changed_attribute_scores_as_in_gymnasium():
    def heavy():
        env = gymnasium.make("CartPole-v1")
        env.unwrapped.gravity = 60.0
        return env

    run = open_run("cartpole")
    scores = run.evaluate(3, changes={"gravity": 60})["scores"]
    assert scores == returns_in(run, range(1_000_000, 1_000_003), heavy)
    assert max(scores) < 500


def test_an_argument_of_the_users_environment_is_offered_and_changed(tmp_path):
    run = workbench.record(Wired(), named("Cue"), out=tmp_path / "run", episodes=3)
    assert generalisation_job(run, None).result().names == ["delay", "max_steps"]
    runner = run.study.changed_runner(run, run.resolve(None), [("delay", "3")])
    assert runner.rollout([1]).lengths.tolist() == [4]
    assert run.runner().rollout([1]).lengths.tolist() == [11]


def test_a_racing_agent_that_decides_seldom_drives_worse():
    run = open_run("racing")
    assert run.evaluate(2, simulator="fast", changes={"held_steps": 20})["mean"] < 500


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("capture", {"neurons": 20}, "cannot be changed after training"),
        ("capture", {"x_units": 20}, "cannot be changed after training"),
        ("capture", {"speed": "fast"}, "must be a number"),
        ("racing", {"latent": 8}, "these can: held_steps"),
        ("cartpole", {"hide": "0"}, "cannot be changed after training"),
        ("cartpole", {"gravity": "nan"}, "must be a number"),
        ("cartpole", {"wind": 3}, "wind"),
    ],
)
def test_what_cannot_be_changed_is_refused(name, changes, message):
    with pytest.raises(WorkbenchError, match=message):
        open_run(name).evaluate(1, changes=changes)
