import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor

import pytest

from tests.support import ROOT, has_points, wait_until
from workbench import WorkbenchError, open_run, studies
from workbench.compute.workers import Workers

pytestmark = [pytest.mark.slow, pytest.mark.cold_workers]


def test_a_dead_worker_ends_the_run_with_a_message(tmp_path):
    folder = tmp_path / "run"

    def kill_worker():
        wait_until(lambda: has_points(folder))
        multiprocessing.active_children()[0].kill()

    killer = threading.Thread(target=kill_worker)
    killer.start()
    with (
        studies.new_run(studies.load_preset("capture"), folder, 0) as writer,
        Workers() as executor,
        pytest.raises(WorkbenchError, match="worker process died"),
    ):
        studies.train(writer, threading.Event(), executor)
    killer.join()
    assert open_run(folder).status == "failed"
    open_run(folder).verify()


def test_a_busy_worker_does_not_hold_up_the_end():
    with Workers() as executor:
        executor.submit(abs, 1).result()
        executor.submit(time.sleep, 3600)
    assert not multiprocessing.active_children()


def pid_after(seconds):
    time.sleep(seconds)
    return os.getpid()


def test_jobs_one_at_a_time_go_to_one_worker_whichever_finished_last():
    with Workers(2) as executor:
        alone = set()
        for waits in ([0.3, 0.3], [0.1, 0.4], [0.4, 0.1], [0.4, 0.1]):
            assert len(set(executor.map(pid_after, waits))) == 2
            alone.add(executor.submit(os.getpid).result())
    assert len(alone) == 1


def ends_within(seconds, executor):
    """Whether `shutdown` returns. If not, the workers are killed, so that the tests can go on."""
    ending = threading.Thread(target=executor.shutdown, daemon=True)
    ending.start()
    ending.join(seconds)
    ended = not ending.is_alive()
    if not ended:
        for process in multiprocessing.active_children():
            process.kill()
    return ended


@pytest.fixture
def pipes_as_on_windows(tmp_path, monkeypatch):
    """Simulated in new processes: polling a pipe raises once its other end has been closed."""
    (tmp_path / "sitecustomize.py").write_text(
        "from multiprocessing.connection import Connection\n"
        "real_poll = Connection.poll\n"
        "def poll(self, timeout=0.0):\n"
        "    real_poll(self, timeout)\n"
        "    raise BrokenPipeError(109, 'The pipe has been ended')\n"
        "Connection.poll = poll\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))


def test_cancelling_while_a_worker_starts_ends_it_on_windows(pipes_as_on_windows):
    executor = Workers(1)
    executor.submit(time.sleep, 3600)
    wait_until(multiprocessing.active_children)
    assert ends_within(20, executor)
    assert not multiprocessing.active_children()


def test_a_busy_worker_follows_its_dead_parent_on_windows(pipes_as_on_windows):
    program = (
        "import os, time; from workbench.compute.workers import Workers; workers = Workers(1); "
        "workers.submit(os.getpid).result(); workers.submit(time.sleep, 90); time.sleep(0.5); "
        "os._exit(0)"
    )
    # The worker holds the output open, so this returns only when it has ended too.
    parent = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert parent.returncode == 0


def test_a_frozen_worker_does_not_hold_up_the_end():
    executor = Workers(1)
    os.kill(executor.submit(os.getpid).result(), signal.SIGSTOP)
    job = executor.submit(abs, 1)
    wait_until(job.running)
    assert ends_within(20, executor)
    assert isinstance(job.exception(timeout=20), BrokenExecutor)
