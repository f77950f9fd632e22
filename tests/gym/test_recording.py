"""Recording a policy: what is saved, and what a mistake leaves behind."""

import json
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from tests.gym import tasks
from tests.gym.tasks import Cue, Wired, named
from tests.support import contents
from workbench import WorkbenchError, open_run, record
from workbench.cli import main
from workbench.comparison.arms import arms_of
from workbench.core import gym_runner, tape
from workbench.store import parts


def test_a_row_holds_what_was_seen_the_state_from_it_and_what_followed():
    saved = record(Wired(), Cue, "run", episodes=3, seed=5).episodes()
    seen, info = Cue().reset(seed=6)
    row = saved["episodes/first_row"][1]
    assert saved["episodes/seed"].tolist() == [5, 6, 7]
    assert saved["steps/observation"][row].tolist() == seen.tolist()
    assert saved["steps/hidden"][row, 2] == saved["steps/cue"][row] == info["cue"]
    assert saved["steps/reward"][:11].tolist() == [0] * 10 + [1]
    assert saved["episodes/terminated"].all()


def test_a_signal_describes_the_observation_of_its_row():
    velocity = {"velocity": lambda env: env.unwrapped.state[1]}
    saved = record(tasks.Stateless(), "CartPole-v1", "run", 4, signals=velocity).episodes()
    np.testing.assert_allclose(saved["steps/velocity"], saved["steps/observation"][:, 1], atol=1e-6)


def test_the_first_episodes_have_the_frame_of_each_row():
    frames = record(Wired(), Cue, "run", episodes=5, rendered=4).episodes()["steps/frames"]
    assert frames[:, 0, 0, 0].tolist() == list(range(11)) * 4


def test_a_task_that_cannot_render_is_recorded_without_frames():
    class Broken(Cue):
        def render(self):
            raise RuntimeError("no OpenGL")

    run = record(Wired(), Broken, "run", episodes=2)
    assert "steps/frames" not in run.episodes()
    assert run.study.training_plan.warnings(run) == ["Rendering failed: RuntimeError: no OpenGL"]


def test_numbers_in_info_are_signals_where_they_are_present():
    class Telling(Cue):
        def step(self, action):
            *outcome, _ = super().step(action)
            return *outcome, {"reward": 7, "a/b": np.array([1, 2]), "text": "x", "won": outcome[2]}

    saved = record(Wired(), Telling, "run", episodes=1).episodes()
    np.testing.assert_equal(saved["steps/env_reward"][:3], [np.nan, 7, 7])
    assert saved["steps/a.b_1"][1] == 2
    assert saved["steps/reward"].sum() == 1
    assert saved["episodes/final_won"].tolist() == [1]


@pytest.mark.slow
@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(1, 70), st.integers(1, 9), st.integers(50, 3000))
def test_how_it_is_split_into_batches_and_files_changes_nothing(
    tmp_path_factory, count, batch, size
):
    folder = tmp_path_factory.mktemp("split")
    whole = record(Wired(), Cue, folder / "whole", count).episodes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gym_runner, "BATCH", batch)
        patch.setattr(tape, "_BYTES_IN_MEMORY", size)
        patch.setattr(parts, "_PART_BYTES", size)
        split = record(Wired(), Cue, folder / "split", count)
    np.testing.assert_equal(dict(split.episodes()), dict(whole))
    last = split.study.episodes(split, 1).episode(count - 1)
    np.testing.assert_equal(last.steps["hidden"], whole["steps/hidden"][-11:])


@pytest.mark.parametrize("as_function", [False, True])
def test_one_environment_is_never_shared_between_episodes(as_function):
    env = Cue()
    shared = record(Wired(), (lambda: env) if as_function else env, "shared", 9, rendered=0)
    apart = record(Wired(), Cue, "apart", 9, rendered=0)
    np.testing.assert_equal(dict(shared.episodes()), dict(apart.episodes()))


def test_a_later_recording_adds_a_checkpoint_and_a_point_of_the_curve():
    record(tasks.FeedForward(), Cue, "run", 20, checkpoint=1000)
    run = record(Wired(), Cue, "run", 20, checkpoint=5000)
    assert run.metrics["steps"].tolist() == run.checkpoints() == [1000, 5000]
    assert run.metrics["reward"][0] < run.metrics["reward"][1] == 1


def test_recordings_that_give_no_steps_are_numbered():
    assert [record(Wired(), Cue, "run", 1).checkpoints() for _ in range(2)] == [[1], [1, 2]]
    with pytest.raises(WorkbenchError, match="gave no checkpoint"):
        record(Wired(), Cue, "run", 1, checkpoint=5000)


def test_an_argument_of_the_users_own_class_makes_another_task():
    assert record(Wired(), lambda: Cue(delay=4), "run", 1).config.task.env == "Cue with delay=4"


@pytest.mark.parametrize(
    ("policy", "env", "options", "message"),
    [
        (Wired(), Cue, {"checkpoint": 10}, "already has a checkpoint after 10 steps"),
        (Wired(), Cue, {}, "count steps"),
        (tasks.Stateless(), Cue, {"checkpoint": 20}, "other units"),
        (Wired(), tasks.Unseeded, {"checkpoint": 20}, "was recorded in Cue"),
        (tasks.Failing(), Cue, {"checkpoint": 20}, "ZeroDivisionError"),
    ],
)
def test_a_refused_checkpoint_leaves_the_run_as_it_was(policy, env, options, message, tmp_path):
    before = contents(record(Wired(), Cue, "run", 2, checkpoint=10).path)
    with pytest.raises(WorkbenchError, match=message):
        record(policy, env, "run", 2, **options)
    assert contents(tmp_path / "run") == before


class Changed(Wired):
    def __init__(self, **methods):
        vars(self).update(methods)


def test_a_policy_may_keep_anything_under_the_name_weights():
    assert record(Changed(weights=np.zeros(3)), Cue, "bare", 2).evaluate(2)["mean"] == 1
    named_weights = record(
        Changed(weights={"w": np.ones(2), "note": "x"}), Cue, "named", 1
    ).weights()
    assert {name: array.tolist() for name, array in named_weights.items()} == {"w": [1, 1]}


class Never(Cue):
    def step(self, action):
        return np.zeros(2, np.float32), 0.0, False, False, {}


def cue_with(**attributes):
    return type("Odd", (Cue,), attributes)


def late_nan(observations, state):
    return {"h": np.where(state["h"] > 2, np.nan, state["h"] + 1)}


@pytest.mark.parametrize(
    ("policy", "env", "message"),
    [
        (Wired(), "absent_package:Task-v0", "needs the package absent_package"),
        (Wired(), "Nowhere-v0", "write PACKAGE:Nowhere-v0"),
        (Wired(), "absent.py:make", "Cannot read .*absent.py"),
        (Wired(), named("absent"), "defines no absent"),
        (Wired(), lambda: 5, "not a single gymnasium.Env"),
        (Wired(), cue_with(observation_space=spaces.Text(5)), "space Text is not supported"),
        (Wired(), cue_with(action_space=spaces.Dict()), "action space Dict is not supported"),
        (Wired(), Never, "has not ended after 300 steps|100,000 steps"),
        (Wired(), "CartPole-v1", r"policy raised ValueError.*\(tasks.py, line \d+\)"),
        (object(), Cue, "no method initial_state"),
        ("weights.pt", Cue, "returns a TorchPolicy"),
        (Changed(update=lambda seen, state: state["h"]), Cue, "must give a dict"),
        (Changed(update=lambda seen, state: {"h": seen}), Cue, r"shape \(1, 2\).*need \(1, 4\)"),
        (Changed(action=lambda seen, state: seen), Cue, r"shape \(1, 2\).*shape \(1,\)"),
        (Changed(action=lambda seen, state: np.array([2])), Cue, "chose 2, which is not in"),
        (Changed(update=late_nan), Cue, "'h' is NaN or infinite at step 3 .* seed 0"),
        (Changed(outputs=lambda seen, state: {"reward": seen}), Cue, "cannot be called 'reward'"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(policy, env, message, tmp_path, monkeypatch):
    monkeypatch.setattr(gym_runner, "MOST_STEPS", 300)
    with pytest.raises(WorkbenchError, match=message):
        record(policy, env, "runs/run", 3)
    assert not list(tmp_path.glob("runs/*"))


def test_an_episode_that_never_ends_can_be_cut_off():
    saved = record(Wired(), Never, "run", 2, max_steps=40).episodes()
    assert saved["episodes/length"].tolist() == [40, 40]
    assert saved["episodes/truncated"].all()


def test_a_signal_that_fails_is_named():
    with pytest.raises(WorkbenchError, match="signal 'speed' raised AttributeError"):
        record(Wired(), Cue, "run", signals={"speed": lambda env: env.speed})


@pytest.mark.slow
def test_the_command_shows_the_users_own_traceback(capsys, tmp_path):
    assert main(["record", named("Failing"), "--env", named("Cue"), "--out", "run"]) == 2
    errors = capsys.readouterr().err
    assert "return 1 / 0" in errors
    assert "gym_runner.py" not in errors
    assert errors.splitlines()[-1].startswith("workbench: The policy raised ZeroDivisionError")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_outlives_a_crash_of_the_users_code(capsys, tmp_path):
    assert main(["record", named("Crashing"), "--env", named("Cue"), "--out", "run"]) == 2
    assert "crashed" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_records_what_python_does(capsys):
    arguments = [
        "--env",
        named("Cue"),
        "--out",
        "there",
        "--episodes",
        "4",
        "--seed",
        "3",
        "--json",
    ]
    assert main(["record", named("Wired"), *arguments]) == 0
    assert json.loads(capsys.readouterr().out)["status"] == "finished"
    here = record(Wired(), Cue, "here", 4, 3)
    np.testing.assert_equal(dict(open_run("there").episodes()), dict(here.episodes()))


def test_two_recordings_are_seeds_of_one_arm_only_by_their_names():
    for name in ("gru", "lstm", "seeds/seed-0", "seeds/seed-1"):
        record(Wired(), Cue, f"runs/{name}", 2)
    arms = arms_of(workbench.open_runs("runs"))
    assert sorted(len(arm.scores) for arm in arms) == [1, 1, 2]


def test_a_wrapper_or_an_option_makes_another_task():
    plain = record(tasks.Stateless(), "CartPole-v1", "plain", 1, rendered=0)
    masked = record(tasks.Stateless(), tasks.cartpole_without_velocities, "masked", 1, rendered=0)
    other = record(
        tasks.Stateless(), lambda: gymnasium.make("CartPole-v1", sutton_barto_reward=True), "o", 1
    )
    assert [run.config.task.env for run in (plain, masked, other)] == [
        "CartPole-v1",
        "CartPole-v1 with TransformObservation",
        "CartPole-v1 with sutton_barto_reward=True",
    ]


def test_a_missing_part_is_named(tmp_path):
    run = record(Wired(), Cue, "run", 2)
    shutil.rmtree(run.path / "episodes/0000000001")
    with pytest.raises(WorkbenchError, match="steps-000000"):
        run.verify()
