"""Runs whose observations are images: what is held in memory, and what waits on disk."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

from tests.gym.tasks import Cue, Wired
from workbench import GymRunner, record
from workbench.cli.workers import workers_for
from workbench.core import tape
from workbench.core.conditions import signal_names
from workbench.core.lazy_columns import row_blocks
from workbench.core.observation_features import reduced_observations
from workbench.gym.replay_check import difference
from workbench.gym.runner import saved_episodes
from workbench.store import hdf5, parts


class Painted(Cue):
    """The cue task's two numbers, as stripes on a plain screen."""

    def __init__(self, dtype=np.uint8, delay=10):
        super().__init__(delay)
        self.observation_space = spaces.Box(0, 255, (100, 80, 3), dtype)

    def reset(self, *, seed=None, options=None):
        seen, info = super().reset(seed=seed)
        return self.painted(seen), info

    def step(self, action):
        seen, *rest = super().step(action)
        return self.painted(seen), *rest

    def painted(self, seen):
        screen = np.zeros(self.observation_space.shape, self.observation_space.dtype)
        screen[:2] = 128 + 20 * seen[:, None, None]
        return screen


class Looking(Wired):
    def update(self, observations, state):
        return super().update((observations[:, :2, 0, 0] - 128.0) / 20, state)


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_images_wait_in_no_more_room_than_their_run_takes(dtype, monkeypatch):
    sizes, close = [], tape.Tape.close
    monkeypatch.setattr(tape, "_BYTES_IN_MEMORY", 2**18)
    monkeypatch.setattr(
        tape.Tape, "close", lambda self: (sizes.append(self._file.seek(0, 2)), close(self))
    )
    run = record(Looking(), lambda: Painted(dtype), "run", 8, rendered=0)
    saved = sum(path.stat().st_size for path in run.path.rglob("steps-*.h5"))
    assert saved < run.episodes()["steps/observation"].nbytes / 20
    assert 0 < max(sizes) < 2 * saved


def test_an_episodes_other_columns_are_read_without_its_images(monkeypatch):
    monkeypatch.setattr(hdf5, "_CHUNK_BYTES", 2**16)
    saved = saved_episodes(record(Looking(), lambda: Painted(delay=150), "run", 1, rendered=0), 1)
    steps, images = saved.episode(0).steps, 151 * 100 * 80 * 3
    reduced_observations(steps)  # which makes the projection
    assert peak_bytes(lambda: (signal_names(saved), steps["hidden"])) < images / 10
    assert peak_bytes(lambda: reduced_observations(steps)) < images / 3


def test_images_are_the_same_in_blocks_as_whole(monkeypatch):
    monkeypatch.setattr(hdf5, "_CHUNK_BYTES", 100_000)
    monkeypatch.setattr(parts, "_PART_BYTES", 600_000)
    saved = saved_episodes(record(Looking(), Painted, "run", 5, rendered=0), 1)
    whole = np.concatenate(list(row_blocks(saved.steps, "observation")))
    for seed in range(5):
        env, steps = Painted(), saved.episode(seed).steps
        seen = [env.reset(seed=seed)[0], *(env.step(0)[0] for _ in range(10))]
        np.testing.assert_equal(np.concatenate(list(row_blocks(steps, "observation"))), seen)
        np.testing.assert_equal(pickle.loads(pickle.dumps(steps))["observation"], seen)
        np.testing.assert_equal(whole[11 * seed : 11 * seed + 11], seen)


def test_some_rows_of_the_images_are_those_of_the_whole_column(monkeypatch):
    monkeypatch.setattr(hdf5, "_CHUNK_BYTES", 100_000)
    monkeypatch.setattr(parts, "_PART_BYTES", 500_000)  # two episodes
    run = record(Looking(), Painted, "run", 7, rendered=0)
    rows = np.r_[0, 9:13, 20:24, 33, 44, 55, 66, 76]
    whole = reduced_observations(saved_episodes(run, 1).steps)["observation"]
    np.testing.assert_equal(run.runner().observed_at(rows)["observation"], whole[rows])
    np.testing.assert_equal(run.runner().steering_episodes.steps["observation"], whole)


def test_steering_reads_only_the_images_around_its_moment(monkeypatch):
    runner = record(Looking(), Painted, "run", 12, rendered=0).runner()
    read, read_blocks = [], hdf5.read_blocks

    def noting(path, name, start, stop):
        read.append(stop - start)
        return read_blocks(path, name, start, stop)

    assert runner.memoryless_activity is not None  # whose check reads two episodes
    monkeypatch.setattr(hdf5, "read_blocks", noting)
    runner.direction("cue", "start", 5)
    assert sum(read) == 12 * 3


@pytest.mark.parametrize(
    ("most", "variable", "workers"), [(10**9, "", 4), (10**5, "", 1), (10**5, "3", 3)]
)
def test_one_process_probes_very_many_images_unless_told_otherwise(
    most, variable, workers, monkeypatch
):
    monkeypatch.setattr("workbench.gym.parts._MANY_OBSERVED", most)
    monkeypatch.setattr("workbench.compute.sharing.cores", lambda: 4)
    monkeypatch.setenv("WORKBENCH_WORKERS", variable)
    assert workers_for(record(Looking(), Painted, "run", 1, rendered=0), None) == workers


def test_a_replay_is_checked_pixel_by_pixel_without_holding_its_images(monkeypatch):
    class Blemished(Painted):
        def painted(self, seen):
            screen = super().painted(seen)
            screen[50, 40, 1] = self.steps == blemished_step
            return screen

    monkeypatch.setattr(hdf5, "_CHUNK_BYTES", 2**16)
    monkeypatch.setattr(tape, "_BYTES_IN_MEMORY", 2**16)
    blemished_step = None
    run = record(Looking(), lambda: Blemished(delay=150), "run", 1, rendered=0)
    check = partial(difference, run.live[1], saved_episodes(run, 1).episode(0), 151, True)
    assert peak_bytes(check) < 151 * 100 * 80 * 3 / 3
    assert check() == ""
    blemished_step = 77
    assert check() == "the observation differs at step 77"


def test_the_labs_own_recordings_hold_no_images():
    runner = GymRunner(Painted, Looking(), episodes=3)
    whole = runner.rollout(runner.lab_starts, record=True).steps
    replayed, baseline = runner.replay(runner.lab_starts).steps, runner.baseline.steps
    assert set(whole) - set(replayed) == {"observation"}
    np.testing.assert_equal(replayed["hidden"], whole["hidden"])
    np.testing.assert_equal(baseline["observation"], reduced_observations(whole)["observation"])


def test_a_network_that_watches_compressed_images_has_the_states_that_it_played_with():
    runner = GymRunner(Painted, Looking(), episodes=3)
    shown = runner.show(runner.lab_starts)
    assert len(pickle.dumps(shown)) < 33 * 100 * 80 * 3 / 20
    watched = runner.watcher().watch(shown)
    np.testing.assert_equal(watched.steps["hidden"], runner.baseline.steps["hidden"])
