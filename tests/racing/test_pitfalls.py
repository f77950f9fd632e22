"""What has gone wrong in other World Models code, and that no other file tests."""

import io
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

from tests.racing.small import SMALL, StopIn
from tests.support import ROOT, config_of, trained
from workbench import open_run
from workbench.plots.plot import Text
from workbench.plots.selection import Selection
from workbench.racing import diagnostics
from workbench.racing.evolution import Evolution
from workbench.store import hdf5

RESETS = """
from tests.support import resident_megabytes
from workbench.racing import stock

memory = []
for track in range(220):
    frame = stock.drive(track, lambda frame: [0, 1, 0], most_steps=1).steps["frames"][0]
    assert frame[:56].std() > 5, "blank"
    if track in (10, 20, 30, 199, 209, 219):
        memory.append(resident_megabytes())
print(min(memory[3:]) / max(memory[:3]))  # single readings vary by a few megabytes
"""


def drawn(name, run):
    return run.study.view(name).draw([run], Selection())


@pytest.fixture(scope="module")
def collapsed_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "collapsed"
    changes = SMALL | {"kl_weight": 1000, "rollouts": 14}
    return trained("racing", folder, stop=StopIn(folder, "rnn"), **changes)


@pytest.mark.slow
def test_a_collapsed_vae_is_called_so(collapsed_run):
    note = drawn("vae-loss", collapsed_run).note
    assert "0 of 5 dimensions of z are active: the VAE has collapsed" in note
    assert "collapsed" not in drawn("vae-loss", open_run("racing")).note


def test_a_collapsed_vae_gives_a_warning(collapsed_run):
    (warning,) = diagnostics.warnings(collapsed_run)
    assert warning.startswith("The VAE has collapsed: 0 of 5 dimensions of z are active")


def test_a_sound_vae_gives_no_warning():
    assert diagnostics.warnings(open_run("racing")) == []


def test_a_vae_that_has_encoded_nothing_gives_no_warning(tmp_path):
    run = trained("racing", tmp_path / "run", stop=StopIn(tmp_path / "run", "rollouts", 0), **SMALL)
    assert diagnostics.warnings(run) == []


def test_the_mdn_loss_stands_beside_its_baseline():
    lines = {line.label: line.y for line in drawn("rnn-loss", open_run("racing")).marks}
    assert lines["next z"][-1] < lines["baseline: next z = this z"][-1]


def test_every_stage_shows_its_progress_and_its_time_left(tmp_path):
    run = trained("racing", tmp_path / "run", stop=StopIn(tmp_path / "run", "rollouts"), **SMALL)
    words = [mark.text for mark in drawn("stages", run).marks if isinstance(mark, Text)]
    assert (words[0], words[8]) == ("14 of 36 rollouts", "0 of 6 generations")
    assert [time.split()[-1] for time in words[1::2]] == ["left", *["expected"] * 5]
    assert run.progress.stage == "I. Rollouts"
    assert run.progress.seconds_left > 0


@pytest.mark.slow
def test_with_no_display_frames_are_drawn_and_resets_leak_nothing():
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    assert (
        float(subprocess.check_output([sys.executable, "-c", RESETS], env=headless, cwd=ROOT))
        < 1.05
    )


def test_cma_takes_no_seed_from_the_clock_or_numpy_and_sets_none_and_touches_no_file(tmp_path):
    (tmp_path / "cma_signals.in").write_text("{'verb_disp': 1 / 0}")
    means = []
    for global_seed in range(2):
        np.random.seed(global_seed)
        evolution = Evolution(config_of("racing", **SMALL), 0, range(4))
        controllers, tracks = evolution.ask()
        evolution.tell(np.tile(controllers.sum(axis=(1, 2)), (len(tracks), 1)))
        means.append(evolution.mean)
        # cma draws one number from it, to round a count that is already whole.
        assert np.random.random() in np.random.RandomState(global_seed).random(2)
    assert means[0].any()
    assert (means[0] == means[1]).all()
    assert os.listdir(tmp_path) == ["cma_signals.in"]


class CountingFile(io.FileIO):
    bytes_read = 0

    def readinto(self, buffer):
        count = super().readinto(buffer)
        self.bytes_read += count
        return count


@pytest.fixture
def saved_frames(tmp_path):
    """A file that holds 400 frames of a real drive, and those frames."""
    frames = open_run("racing").episodes()["steps/frames"][:400]
    hdf5.write(tmp_path / "drive.h5", {"steps/frames": frames})
    return tmp_path / "drive.h5", frames


def test_any_hdf5_tool_can_read_one_frame_without_the_rest(saved_frames):
    path, frames = saved_frames
    with CountingFile(path) as source, h5py.File(source) as file:
        assert (file["steps/frames"][200] == frames[200]).all()
        assert 0 < source.bytes_read < path.stat().st_size / 10


def test_saved_frames_are_compressed(saved_frames):
    path, frames = saved_frames
    assert path.stat().st_size < frames.nbytes / 4


def test_any_hdf5_tool_notices_a_damaged_frame(saved_frames):
    path, _ = saved_frames
    with h5py.File(path) as file:
        chunk = file["steps/frames"].id.get_chunk_info(0)
    content = bytearray(path.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    path.write_bytes(content)
    with h5py.File(path) as file, pytest.raises(OSError):
        file["steps/frames"][0]
