"""The delayed-cue task, and the bundled sweep that was trained on it."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.stats import norm

from workbench import WorkbenchError, open_run, open_runs
from workbench.core.delayed_cue import CUE_STEPS, STRENGTHS
from workbench.core.events import events_of
from workbench.studies import folder_named
from workbench.studies.sweeps import plan_from_file

TASK = "workbench/DelayedCue-v0"


def play_best(env, seed):
    """Report the sign of the cue's sum. Return the observations, infos and rewards."""
    observation, info = env.reset(seed=seed)
    observations, infos, rewards, is_over = [observation], [info], [], False
    while not is_over:
        action = int(sum(seen[0] for seen in observations[:CUE_STEPS]) > 0)
        observation, reward, is_over, truncated, info = env.step(action)
        assert not truncated
        observations.append(observation)
        infos.append(info)
        rewards.append(reward)
    return np.array(observations), infos, rewards


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_gymnasium_accepts_the_task():
    check_env(gymnasium.make(TASK).unwrapped)


def test_the_best_policy_earns_what_the_docstring_says():
    env = gymnasium.make(TASK, delay=0).unwrapped
    exact = np.mean(2 * norm.cdf(np.array(STRENGTHS) * np.sqrt(CUE_STEPS) / env.noise) - 1)
    played = np.mean([sum(play_best(env, seed)[2]) for seed in range(2000)])
    assert round(exact, 2) == 0.96
    assert played == pytest.approx(exact, abs=0.02)  # three standard errors


def test_the_delay_is_blank_and_varies_by_the_jitter():
    env = gymnasium.make(TASK)
    delays = {len(play_best(env, seed)[2]) - CUE_STEPS - 1 for seed in range(80)}
    assert delays == set(range(7, 14))
    assert not play_best(env, 0)[0][CUE_STEPS:-2].any()


def test_events_come_with_their_observations():
    observations, infos, rewards = play_best(gymnasium.make(TASK, jitter=0), seed=0)
    events = {info["event"]: step for step, info in enumerate(infos) if "event" in info}
    assert events == {"cue off": 3, "go": 13}
    assert np.flatnonzero(observations[:, 1]).tolist() == [13]
    assert np.flatnonzero(rewards).tolist() == [13]


def test_the_words_and_the_numbers_agree():
    env = gymnasium.make(TASK, noise=2.0)
    ends = [
        (infos[-1], sum(rewards)) for _, infos, rewards in (play_best(env, n) for n in range(40))
    ]
    assert {(info["outcome"], reward) for info, reward in ends} == {("correct", 1), ("wrong", -1)}
    sides = {(info["cue"], np.sign(info["signed_strength"])) for info, _ in ends}
    assert sides == {("left", -1), ("right", 1)}


def test_a_long_delay_is_not_cut_off_and_keeps_the_cue():
    usual, _, _ = play_best(gymnasium.make(TASK), seed=5)
    long, _, rewards = play_best(gymnasium.make(TASK, delay=400), seed=5)
    assert len(rewards) > 400
    assert np.array_equal(long[:CUE_STEPS], usual[:CUE_STEPS])


@pytest.mark.parametrize(
    "arguments", [{"delay": -1}, {"delay": 2.5}, {"jitter": "x"}, {"noise": -1}, {"noise": np.nan}]
)
def test_a_bad_argument_is_refused_by_name(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        gymnasium.make(TASK, **arguments)


def test_the_bundled_sweep_is_under_3_megabytes():
    folder = folder_named("delayed-cue")
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 3e6


def test_the_bundled_sweeps_file_gives_the_settings_that_it_was_trained_with():
    plan = plan_from_file(folder_named("delayed-cue") / "sweep.toml", [], None, 0)
    for name, settings in plan.arms.items():
        assert settings == open_run(f"delayed-cue/{name}/seed-0").config.model_dump()


@pytest.mark.slow
def test_each_bundled_network_repeats_its_saved_episodes():
    runs = open_runs("delayed-cue")
    assert len(runs) == 9
    for run in runs:
        saved = run.study.episodes(run, run.resolve(None))
        played = run.runner().rollout(saved.episodes["seed"])
        assert np.array_equal(played.episodes["reward"], saved.episodes["reward"])
        assert np.array_equal(events_of(saved)["go"], saved.lengths - 1)


def test_a_bundled_arm_or_seed_opens_by_name():
    assert len(open_runs("delayed-cue/lstm")) == 3
    assert open_run("delayed-cue/gru/seed-1").manifest.seed == 1


def test_a_seed_that_the_users_own_folder_lacks_is_not_taken_from_the_bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "delayed-cue").mkdir()
    with pytest.raises(WorkbenchError, match="neither a folder"):
        open_run("delayed-cue/gru/seed-1")
