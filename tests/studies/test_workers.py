import multiprocessing
import os
import threading
import time

import pytest

from tests.support import has_points, wait_until
from workbench import WorkbenchError, open_run, studies
from workbench.compute.workers import Workers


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
