import os
import random
import signal
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import (
    TINY,
    StopAfter,
    assert_same_result,
    config_of,
    has_points,
    resumed,
    set_options,
    start,
    trained,
    wait_until,
)
from workbench import WorkbenchError, open_run
from workbench.capture import learning, schedule

PRESETS = ["capture", "capture-paper"]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**9), st.integers(1, 300), st.integers(1, 100), st.integers(1, 4096))
def test_any_schedule_ends_on_a_point_with_a_checkpoint(episodes, points, checkpoints, batch):
    config = config_of(
        "capture", episodes=episodes, curve_points=points, checkpoints=checkpoints, batch=batch
    )
    curve = schedule.curve_points(config)
    assert curve[0] > 0
    assert curve[-1] == episodes
    assert len(curve) <= points
    assert all(point % batch == 0 for point in curve[:-1])
    assert {episodes} <= schedule.checkpoint_points(config.training, curve) <= set(curve)


def test_rates_fall_linearly_and_exploration_geometrically():
    changes = {"input_rate": 0.2, "rate_end": 0.5, "epsilon_start": 0.4, "epsilon_end": 0.1}
    config = config_of("capture", episodes=100, noise_start=0.2, noise_end=0, **changes)
    halfway = schedule.schedule_at(config, 50)
    assert (halfway.input_rate, halfway.epsilon, halfway.noise) == pytest.approx((0.15, 0.2, 0.1))


def test_a_finished_run_has_its_whole_curve_and_checkpoints(finished_run):
    first, *_, last = finished_run.checkpoints()
    assert (first, last, finished_run.status) == (0, TINY["episodes"], "finished")
    assert finished_run.metrics["episodes"].tolist() == list(range(960, 7681, 960))


def test_every_checkpoint_saves_the_same_scenarios(finished_run):
    first, *_, last = finished_run.checkpoints()
    early, late = finished_run.episodes(first), finished_run.episodes(last)
    assert (early["episodes/angle"] == late["episodes/angle"]).all()


def test_the_saved_episodes_have_a_row_for_each_step(finished_run):
    saved = finished_run.episodes()
    rows = saved["episodes/length"].sum()
    shapes = [saved[f"steps/{name}"].shape for name in ("observation", "hidden", "q")]
    assert shapes == [(rows, 84), (rows, 40), (rows, 4)]


@pytest.mark.slow
def test_seeds_differ(finished_run, tmp_path):
    other = trained("capture", tmp_path / "other", seed=1, **TINY)
    assert (other.weights()["input"] != finished_run.weights()["input"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_stopping_and_resuming_changes_nothing(preset, tmp_path):
    folder = tmp_path / "stopped"
    stopped = trained(preset, folder, stop=StopAfter(folder, 5), **TINY)
    assert (stopped.status, stopped.checkpoints()[-1]) == ("stopped", 4800)
    assert_same_result(resumed(folder), trained(preset, tmp_path / "alone", **TINY))


def test_resuming_clears_what_a_crash_left(finished_run, tmp_path):
    folder = tmp_path / "crashed"
    trained("capture", folder, stop=StopAfter(folder, 5), **TINY)
    (folder / "checkpoints/0000004800.h5").rename(folder / "checkpoints/.0000004800.h5.partial")
    with (folder / "events.jsonl").open("a") as events:
        events.write('{"episodes": 30')
    assert len(open_run(folder).metrics["reward"]) == 5
    assert_same_result(resumed(folder), finished_run)
    for part in ("checkpoints", "episodes"):
        names = [
            {path.name for path in (run / part).iterdir()} for run in (folder, finished_run.path)
        ]
        assert names[0] == names[1]


def test_a_curve_that_lost_lines_is_not_resumed_over(tmp_path):
    folder = tmp_path / "run"
    trained("capture", folder, stop=StopAfter(folder, 5), **TINY)
    lines = (folder / "events.jsonl").read_text().splitlines(keepends=True)
    (folder / "events.jsonl").write_text("".join(lines[1:]))
    with pytest.raises(WorkbenchError, match=r"events\.jsonl is damaged"):
        resumed(folder)
    assert (folder / "events.jsonl").read_text() == "".join(lines[1:])


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "episodes"), [("capture", 150_000), ("capture-paper", 60_000)])
def test_sigkill_at_random_moments_changes_nothing(preset, episodes, tmp_path):
    changes = TINY | {"episodes": episodes, "curve_points": 40, "checkpoints": 12}
    alone = trained(preset, tmp_path / "alone", **changes)
    folder = tmp_path / "killed"
    rng = random.Random(0)
    command = ["train", preset, "--out", folder, *set_options(changes)]
    for points in [0, *sorted(rng.sample(range(1, 32), 4))]:
        trainer = start(*command)
        wait_until(
            lambda points=points: (folder / "run.json").exists() and has_points(folder, points)
        )
        time.sleep(rng.uniform(0, 0.05))
        trainer.kill()
        trainer.communicate(timeout=30)  # returns only once the worker has let go of the pipes too
        assert open_run(folder).status == "interrupted"
        open_run(folder).verify()
        command = ["resume", folder]
    last = start(*command)
    last.communicate(timeout=180)
    assert last.returncode == 0
    assert_same_result(open_run(folder), alone)
    assert open_run(folder).checkpoints() == alone.checkpoints()


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_saves_and_stops(sent, tmp_path):
    folder = tmp_path / "run"
    trainer = start("train", "capture", "--out", folder, start_new_session=True)
    wait_until(lambda: has_points(folder, 2))
    os.killpg(trainer.pid, sent)
    out, errors = trainer.communicate(timeout=60)
    run = open_run(folder)
    assert (trainer.returncode, run.status) == (130, "stopped")
    assert run.checkpoints()[-1] == run.progress.done
    assert "workbench resume" in out
    assert "Traceback" not in errors


def test_weights_that_overflow_end_the_run_and_are_not_saved(tmp_path, monkeypatch):
    advance = learning.advance

    def overflowing(config, seed, state, until):
        state, rewards = advance(config, seed, state, until)
        state.parameters[0, 0] = float("nan") if until > 3840 else 0
        return state, rewards

    monkeypatch.setattr(learning, "advance", overflowing)
    with pytest.raises(WorkbenchError, match="overflowed before episode 4,800"):
        trained("capture", tmp_path / "run", **TINY)
    run = open_run(tmp_path / "run")
    assert (run.status, run.checkpoints()[-1]) == ("failed", 3840)
