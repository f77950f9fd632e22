"""One worker, two workers and a Dask cluster on this machine give the same weights."""

import asyncio
import json
import os
import re
import signal
import socket
from threading import Thread, Timer

import dask
import pytest
from distributed import Client, LocalCluster

from tests.gym.test_training import SMALL as SMALL_GYM
from tests.racing.small import SMALL, assert_same_agent, lines_in
from tests.support import assert_same_result, has_points, set_options, start, trained, wait_until
from workbench import open_run
from workbench.cli import main
from workbench.compute.cluster import dask_executor

pytestmark = pytest.mark.slow

SETTINGS = set_options(SMALL | {"checkpoints": 1, "held_out_simulator": "fast", "population": 14})


def local_cluster(**options):
    return LocalCluster(
        host="127.0.0.1", scheduler_port=0, dashboard_address=None, silence_logs=50, **options
    )


def test_the_executor_changes_nothing_even_when_a_dask_worker_is_killed(tmp_path):
    def train(out, *options):
        return start("train", "racing", "--out", out, "--seeds", 1, *SETTINGS, *options)

    for count in (1, 2):
        trainer = train(f"by-{count}", "--workers", count)
        assert "Finished 1 of 1" in "".join(trainer.communicate())
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        trainer = train("by-dask", "--dask", cluster.scheduler_address)
        wait_until(
            lambda: lines_in(tmp_path / "by-dask/seed-0", "vae") or trainer.poll() is not None
        )
        busy = []
        wait_until(
            lambda: (
                busy.extend(worker for worker, jobs in client.processing().items() if jobs) or busy
            )
        )
        os.kill(workers[busy[0]], signal.SIGKILL)
        assert "Finished 1 of 1" in "".join(trainer.communicate())
    for name in ("by-2", "by-dask"):
        assert_same_agent(open_run(tmp_path / name), open_run(tmp_path / "by-1"))


def test_a_gym_run_trains_and_is_probed_on_a_cluster_as_it_is_here(tmp_path, capsys):
    probing = ["--only", "memory", "--episodes", "20", "--json"]
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        options = [*set_options(SMALL_GYM), "--dask", cluster.scheduler_address]
        assert main(["train", "gym", "--out", "there", *options]) == 0
        capsys.readouterr()
        assert main(["probe", "there", "delayed-cue/gru/seed-0", *probing, *options[-2:]]) == 0
    printed = capsys.readouterr()
    assert_same_result(open_run("there"), here := trained("gym", tmp_path / "here", **SMALL_GYM))
    assert "Dask worker failed" not in printed.err
    memories = [run["memory"] for run in json.loads(printed.out)["runs"]]
    assert here.probe(only="memory", episodes=20)["memory"] in memories


def test_a_worker_that_is_still_starting_is_waited_for():
    with local_cluster(
        n_workers=0, threads_per_worker=1, processes=False, protocol="tcp"
    ) as cluster:
        Timer(0.5, cluster.scale, [1]).start()
        with dask_executor(cluster.scheduler_address) as executor:
            assert executor.submit(abs, -2).result() == 2


def test_an_address_where_nothing_listens_is_named(tmp_path, capsys):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main(["train", "capture", "--out", "run", "--dask", address]) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("workers", "message"), [(0, "has no workers"), (1, "--nthreads 1")])
def test_an_unfit_cluster_is_refused(workers, message, capsys, monkeypatch):
    monkeypatch.setattr("workbench.compute.cluster._JOIN_SECONDS", 0)
    with local_cluster(
        n_workers=workers, threads_per_worker=2, processes=False, protocol="tcp"
    ) as cluster:
        assert main(["train", "capture", "--out", "run", "--dask", cluster.scheduler_address]) == 2
    assert message in capsys.readouterr().err


def kill_every_worker_that_tries(cluster):
    cluster.scheduler.allowed_failures = 0
    remove_the_workers(cluster, expected=False)


def remove_the_workers(cluster, expected=True):
    scheduler = cluster.scheduler

    async def remove():
        while not any(worker.processing for worker in scheduler.workers.values()):
            await asyncio.sleep(0.001)
        for address in list(scheduler.workers):
            await scheduler.remove_worker(address, stimulus_id="test", expected=expected)

    cluster.sync(remove)


def close_the_scheduler(cluster):
    cluster.sync(cluster.scheduler.close)


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (kill_every_worker_that_tries, "Every Dask worker that tried one job died"),
        (remove_the_workers, "has had no workers"),
        (close_the_scheduler, "Dask (lost a job|scheduler was lost)"),
    ],
)
def test_a_sweep_that_loses_its_jobs_says_why_and_keeps_its_summary(
    mishap, message, tmp_path, capsys, monkeypatch
):
    for name, seconds in (("JOIN", 0), ("POLL", 0.2), ("DESERTED", 1)):
        monkeypatch.setattr(f"workbench.compute.cluster._{name}_SECONDS", seconds, raising=False)

    def strike():
        wait_until(lambda: has_points(tmp_path / "sweep/seed-0"))
        mishap(cluster)

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),  # to a closed scheduler
        local_cluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp"
        ) as cluster,
    ):
        striker = Thread(target=strike)
        striker.start()
        options = ["--seeds", "2", "--dask", cluster.scheduler_address]
        options += set_options({"episodes": 10**8, "curve_points": 10_000})
        status = main(["train", "capture", "--out", "sweep", *options])
        striker.join()
    printed = capsys.readouterr()
    assert status == 2
    assert "Finished 0 of 2" in printed.out
    assert "2 of 2 runs failed" in printed.err
    assert re.search(f"seed-0: [^;]*{message}", printed.err)


def test_a_jobs_own_error_is_not_taken_for_a_lost_job(monkeypatch):
    monkeypatch.setattr("workbench.compute.cluster._JOIN_SECONDS", 0)
    with (
        local_cluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp"
        ) as cluster,
        dask_executor(cluster.scheduler_address) as executor,
        pytest.raises(FileNotFoundError),
    ):
        executor.submit(os.stat, "absent").result()
