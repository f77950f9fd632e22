"""Folders that cannot be written, libraries that load late, and what a killed process leaves."""

import errno
import os
import subprocess
import sys
import tempfile

import gymnasium
import numpy as np
import pytest

from tests.gym.tasks import Cue, Wired
from tests.support import ROOT
from workbench import WorkbenchError, record
from workbench.core.tape import Tape
from workbench.gym.coding import Coding
from workbench.gym.task_label import label_of


def output_of(code, folder, **variables):
    kept = {n: v for n, v in os.environ.items() if not n.endswith(("_THREADS", "_CACHE_DIR"))}
    variables = kept | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=variables, capture_output=True, text=True
    )
    return done.stdout.strip() or done.stderr


@pytest.mark.slow
def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "adding.py").write_text(
        "from workbench.compute.jit import kernel\n@kernel\ndef add(x): return x + 1\n"
    )
    no_folder = str(tmp_path / "__pycache__")
    code = "import adding; print(adding.add(1))"
    assert output_of(code, tmp_path, XDG_CACHE_HOME=no_folder, HOME=no_folder) == "2"


def test_a_blas_that_is_loaded_later_is_limited_too(tmp_path):
    code = """
import numpy, threadpoolctl
from workbench.compute.blas import one_thread
with one_thread(): pass
import scipy.linalg
threadpoolctl.threadpool_limits(2)
threads = lambda: {library["num_threads"] for library in threadpoolctl.threadpool_info()}
with one_thread(): print(threads())
print(threads())
"""
    assert output_of(code, tmp_path).split() == ["{1}", "{2}"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_largest_float_as_an_actions_bound_is_no_bound(dtype):
    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Discrete(2)
    env.action_space = gymnasium.spaces.Box(-np.finfo(dtype).max, np.finfo(dtype).max, (2,), dtype)
    assert Coding.of(env, []).actions(np.array([[0.5, -2]])).tolist() == [[0.5, -2]]


def test_the_next_recording_removes_what_a_killed_one_left(tmp_path):
    run = record(Wired(), Cue, "run", 2, rendered=0, checkpoint=10)
    (left := run.path / "episodes/0000000020").mkdir()
    (left / "steps-000000.h5").touch()
    record(Wired(), Cue, "run", 2, rendered=0, checkpoint=30)
    assert not left.exists()


def test_a_full_temporary_folder_is_named(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    tape = Tape()
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", full)
    with pytest.raises(WorkbenchError, match=f"{tempfile.gettempdir()}.*No space left"):
        tape.add(np.array([0]), {"frames": np.zeros((1, 9 * 2**20), np.uint8)})
    tape.close()


def test_a_constant_that_is_set_on_a_registered_task_makes_another_task():
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    while not env.step(0)[2]:
        pass
    assert label_of(env) == "CartPole-v1"
    env.unwrapped.gravity = 20
    assert label_of(env) == "CartPole-v1 with gravity=20"
