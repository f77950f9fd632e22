import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.racing.stock import (
    ReferenceDrive,
    at_random,
    drive_fast,
    drive_stock,
    following_the_road,
    pixel_error,
)
from workbench import WorkbenchError
from workbench.racing import stock
from workbench.racing.frames import shrink
from workbench.racing.kernels.car import _TILE_LENGTH
from workbench.racing.random_policy import random_actions
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks


@pytest.fixture(scope="module")
def tracks():
    return make_tracks([0, 1])


def test_frames_are_resized_bilinearly():
    pixels = np.random.default_rng(0).integers(0, 256, (2, 96, 96, 3), np.uint8)
    resized = torch.nn.functional.interpolate(
        torch.tensor(pixels).permute(0, 3, 1, 2).float(), 64, mode="bilinear"
    )
    assert np.abs(shrink(pixels) - resized.permute(0, 2, 3, 1).numpy()).max() <= 0.501


@pytest.mark.slow
def test_the_same_actions_give_stocks_motion_frames_and_rewards(stock_rollouts):
    for seed, reference in stock_rollouts.items():
        fast = drive_fast(seed, at_random(seed), 220)
        assert len(fast.rewards) == pytest.approx(len(reference.rewards), abs=1)
        assert fast.rewards[-1] == pytest.approx(reference.rewards[-1])
        both = min(len(fast.rewards), len(reference.rewards)) - 1
        fast, reference = (
            ReferenceDrive(*(column[:both] for column in drive[:-1])) for drive in (fast, reference)
        )
        drift = np.hypot(*(fast.poses - reference.poses)[:, :2].T)
        assert drift[:100].max() < 0.15
        assert drift.max() < 0.7
        assert pixel_error(fast.frames[:50], reference.frames[:50]) < 0.7, "the opening zoom"
        assert pixel_error(fast.frames[50:], reference.frames[50:]) < 0.5
        assert pixel_error(fast.frames[:, 56:], reference.frames[:, 56:]) < 0.25, "the status bar"
        assert np.isclose(fast.rewards, reference.rewards).mean() > 0.98
        assert fast.rewards.sum() == pytest.approx(reference.rewards.sum())
        assert (fast.on_road == reference.on_road).mean() > 0.99
    assert stock_rollouts[2].rewards[-1] == -100, "one of them leaves the playfield"


@pytest.mark.slow
def test_a_whole_lap_ends_and_scores_as_in_stock():
    stock, fast = (drive(1, following_the_road(1), 1000) for drive in (drive_stock, drive_fast))
    assert len(stock.rewards) < 1000
    assert len(fast.rewards) == pytest.approx(len(stock.rewards), abs=10)
    for lap in (stock, fast):
        assert lap.rewards.sum() == pytest.approx(1000 - 0.1 * len(lap.rewards))


def test_running_out_of_time_is_not_finishing(tracks):
    simulator = FastSimulator(tracks, [0])
    rewards = [simulator.step([(0, 0, 0)])[0] for _ in range(1001)]
    assert (simulator.terminated[0], simulator.truncated[0]) == (False, True)
    assert rewards[-2:] == pytest.approx([-0.1, 0])
    assert simulator.scores[0] == pytest.approx(sum(rewards))


def test_cars_in_a_batch_do_not_affect_each_other(tracks):
    on_track, starts = [0, 1, 0], [0, 40, 120]
    actions = np.stack(
        [random_actions(150, np.random.default_rng(car)) for car in range(3)], axis=1
    )
    together = FastSimulator(tracks, on_track, starts)
    assert together.on_road.all()
    assert together.poses[2] == pytest.approx(tracks.pose[0, 120])
    for row in actions:
        together.step(row)
    for car in range(3):
        alone = FastSimulator(tracks, [on_track[car]], [starts[car]])
        for row in actions:
            alone.step(row[[car]])
        assert alone.scores[0] == together.scores[car]
        assert (alone.frames() == together.frames([car])).all()


def test_bad_input_never_reaches_a_kernel(tracks):
    simulator = FastSimulator(tracks, [0, 1])
    for mistake, message in (
        (lambda: FastSimulator(tracks, [2]), "no track 2"),
        (lambda: FastSimulator(tracks, [0.5]), "by its number"),
        (lambda: FastSimulator(tracks, [0], tracks.tiles[0]), "no start tile"),
        (lambda: simulator.frames([-1]), "no car -1"),
        (lambda: simulator.step([(0, 1, 0)]), r"shape \(2, 3\)"),
        (lambda: simulator.step([(0, 1, 0), (np.nan, 0, 0)]), "finite"),
    ):
        with pytest.raises(WorkbenchError, match=message):
            mistake()


def test_a_tracks_points_are_no_further_apart_than_the_kernels_assume():
    steps = np.diff(make_tracks(range(20)).pose[:, :, :2], axis=1)
    assert np.nanmax(np.linalg.norm(steps, axis=2)) < _TILE_LENGTH


_FIRST_FRAMES_IN_FOUR_THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from workbench.racing import stock
from workbench.racing.simulator import FastSimulator

sys.setswitchinterval(1e-6)
together = threading.Barrier(4)

def first_frame(_):
    simulator = FastSimulator.on([7])
    together.wait(120)
    return {frames}.tobytes()

with ThreadPoolExecutor(4) as threads:
    print(len(set(threads.map(first_frame, range(4)))))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "frames", ["simulator.frames()", "stock.drive(7, lambda frame: (0, 0, 0), 1).steps['frames']"]
)
def test_threads_can_draw_the_first_frames_of_a_process_together(frames):
    program = _FIRST_FRAMES_IN_FOUR_THREADS.format(frames=frames)
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout == "1\n", ran.stderr


@pytest.mark.slow
@pytest.mark.parametrize("track", [0, 1])
def test_a_stock_drive_has_the_frames_and_rewards_of_untouched_gymnasium(track):
    """The car zooms in, takes off along the road, and spins across the grass."""
    actions = np.array([(0, 1, 0)] * 110 + [(0.6 - track, 1, 0)] * 70, np.float32)
    remaining = iter(actions)
    drive = stock.drive(track, lambda _: next(remaining), len(actions))
    with stock.open_environment() as env:
        observations = [env.reset(seed=track)[0]]
        results = [env.step(action) for action in actions]
    observations += [observation for observation, *_ in results[:-1]]
    assert (drive.steps["frames"] == [shrink(observation) for observation in observations]).all()
    assert drive.steps["reward"].tolist() == [reward for _, reward, *_ in results]


@pytest.mark.parametrize("track", range(5))
def test_a_track_starts_the_car_where_untouched_gymnasium_does(track):
    with stock.open_environment() as env:
        env.reset(seed=track)
        hull = env.unwrapped.car.hull
        assert make_tracks([track]).start[0, :3].tolist() == [*hull.position, hull.angle]


def test_a_flying_start_whose_score_passes_1000_shows_it_as_stock_does():
    simulator = FastSimulator.on([0])
    simulator.set_flying(np.array([True]), np.array([50.0]), np.array([900.0]))
    choose = following_the_road(0)
    for step in range(600):
        simulator.step([choose(step, simulator.poses[0], simulator.speeds[0])])
    shown = simulator.scores[0] + 0.1  # it is drawn before the step's cost is charged
    assert shown > 1400
    with stock.open_environment() as env:
        env.reset(seed=0)
        env.unwrapped.reward = shown
        expected = shrink(env.unwrapped._render("state_pixels"))
    corner = np.s_[58:62, :8]
    assert pixel_error(simulator.frames()[0][corner], expected[corner]) < 3


@pytest.mark.parametrize("score", [-1.0, 901.0, np.nan])
def test_a_flying_start_is_refused_a_score_that_could_not_be_drawn(score):
    with pytest.raises(WorkbenchError, match="from 0 to 900"):
        FastSimulator.on([0]).set_flying(np.array([True]), np.array([50.0]), np.array([score]))
