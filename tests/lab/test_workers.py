"""The lab on several workers gives what it gives on one, and works where a worker cannot help."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest

import workbench
from tests.support import ROOT, wait_until
from workbench import Clamp, Forget, GymRunner, WorkbenchError, lab, open_run
from workbench.analysis import probes, pruning
from workbench.compute import cluster, sharing
from workbench.compute.jobs import Advance, Unfinished, job
from workbench.compute.shared_jobs import work_a_moment_ahead
from workbench.compute.sharing import Offer, Preparation, shared_results
from workbench.compute.workers import Workers
from workbench.core.delayed_cue import DelayedCueEnv
from workbench.core.distributions import categorical
from workbench.core.runner import Runner
from workbench.gym.config import GymTaskConfig
from workbench.gym.environments import make_env
from workbench.gym.runner import SavedRunner

NOTHING = Preparation(None, int)

PROJECT = '''
import gymnasium
import numpy as np

GAIN = 1.0

class Sum(gymnasium.Env):
    """Each action should be the sum so far, and pushes the next number a little."""
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), float)
    action_space = gymnasium.spaces.Box(-np.inf, np.inf, (), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.total, self.steps = self.np_random.normal(), 0
        return np.array([self.total]), {"total": self.total}

    def step(self, action):
        reward, number = -abs(action - self.total), self.np_random.normal() + action / 10
        self.total, self.steps = self.total + number, self.steps + 1
        return np.array([number]), reward, self.steps == 5, False, {"total": self.total}

class Policy:
    """It rounds otherwise in a batch of another size, as a real network may."""
    def initial_state(self, n):
        return {"h": np.zeros((n, 3))}

    def update(self, observations, state, previous):
        told = previous.reward[:, None] / 100 + 1e-12 * len(observations)
        return {"h": state["h"] + GAIN * observations * [0.6, 0.3, 0.1] + told}

    def action(self, observations, state):
        return state["h"].sum(axis=1)
'''


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (file := folder / "agent.py").write_text(PROJECT)
    workbench.record(f"{file}:Policy", f"{file}:Sum", folder / "run", episodes=40, rendered=0)
    return folder / "run"


@pytest.fixture
def only_helpers(monkeypatch):
    """A block in which a worker process stands for a cluster, and so takes all that it can."""

    def started(address):
        (worker := Workers(1)).start()
        return worker

    monkeypatch.setattr(cluster, "dask_executor", started)
    return partial(lab.workers, dask="stand-in")


@pytest.fixture
def helped(monkeypatch):
    """The results that helpers have sent back."""
    results, collect = [], Offer.collect

    def noting(offer):
        results.extend((collected := collect(offer)).values())
        return collected

    monkeypatch.setattr(Offer, "collect", noting)
    return results


def probed(recording, name):
    """Probe a copy, for which no result is cached."""
    run = open_run(shutil.copytree(recording, name), trust=True)
    return run.probe(only="memory,neurons,probes,pruning,dimension", episodes=70) | {"run": ""}


@pytest.mark.slow
def test_a_runs_results_do_not_depend_on_the_workers(recording, only_helpers, helped):
    alone = probed(recording, "alone")
    with only_helpers():
        assert probed(recording, "by helpers") == alone
    assert {type(result).__name__ for result in helped} == {"Episodes", "list"}  # parts and jobs
    with lab.workers(3):
        assert probed(recording, "by three") == alone


@pytest.mark.slow
def test_helpers_replay_and_fit_a_wide_networks_probes(
    recording, only_helpers, helped, monkeypatch
):
    def readout(name):
        run = open_run(shutil.copytree(recording, name), trust=True)
        data = run.lab_setup.probe_data(1)
        return data.memoryless_activity.tolist(), probes.read_out(data).whole

    monkeypatch.setattr("workbench.gym.runner._WIDE", 3)
    monkeypatch.setattr("workbench.gym.runner._NUMBERS_IF_WIDE", 200)
    monkeypatch.setattr(probes, "_WORTH_SHARING", 3)
    alone = readout("alone")
    with only_helpers():
        assert readout("by helpers") == alone
    assert {type(result).__name__ for result in helped} == {"list", "tuple", "ndarray"}


@pytest.mark.slow
def test_a_sweeps_seeds_go_to_the_workers_and_come_back_the_same(only_helpers, monkeypatch):
    def probed_seeds(name):
        shutil.copytree(ROOT / "models/delayed-cue/elman", name)
        values = workbench.probe(name, only="memory", episodes=20)
        return values["summary"], [run["memory"] for run in values["runs"]]

    alone = probed_seeds("alone")
    monkeypatch.setattr(SavedRunner, "player_of_task", None)  # so that this process cannot play
    monkeypatch.setattr("workbench.compute.kept_results.load", lambda file: [])  # no shared cache
    with only_helpers():
        assert probed_seeds("shared") == alone


@pytest.mark.slow
def test_a_task_that_only_this_process_knows_is_played_here(only_helpers, helped, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("OnlyHere-v0", DelayedCueEnv)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    for name in ("alone", "shared"):
        shutil.copytree(ROOT / "models/delayed-cue/elman/seed-0", name)
        manifest = Path(name, "run.json")
        manifest.write_text(manifest.read_text().replace("workbench/DelayedCue-v0", spec.id))
    alone = lab.ablate("alone", episodes=70).to_dict()
    with only_helpers():
        assert lab.ablate("shared", episodes=70).to_dict() == alone
    assert helped == []


@pytest.mark.slow
def test_a_helper_never_plays_other_code_than_its_caller_loaded(tmp_path, only_helpers, helped):
    (file := tmp_path / "agent.py").write_text(PROJECT)
    workbench.record(f"{file}:Policy", f"{file}:Sum", "run", episodes=20, rendered=0)
    runner = open_run("run", trust=True).runner()
    alone = runner.rollout(np.arange(70)).episodes["reward"]
    file.write_text(PROJECT.replace("GAIN = 1.0", "GAIN = 1.000001"))  # which repeats the episodes
    with only_helpers():
        assert runner.rollout(np.arange(70)).episodes["reward"].tolist() == alone.tolist()
    assert helped == []


@pytest.mark.slow
def test_a_file_that_the_first_play_finds_makes_no_later_method_run_twice(tmp_path, monkeypatch):
    (file := tmp_path / "agent.py").write_text(PROJECT)
    workbench.record(f"{file}:Policy", f"{file}:Sum", "run", episodes=20, rendered=0)
    (tmp_path / "extra.py").write_text("")
    file.write_text(f"import extra\n{PROJECT}")
    monkeypatch.setattr(pruning, "_measure_curve", measure := Mock(wraps=pruning._measure_curve))
    open_run("run", trust=True).probe(only="memory,pruning", episodes=20)
    assert measure.call_count == 1


@pytest.mark.slow
def test_live_objects_play_in_the_calling_process(monkeypatch):
    monkeypatch.setattr(sharing, "Workers", None)
    exec(PROJECT, names := {})
    run = workbench.record(names["Policy"](), names["Sum"], "run", episodes=20, rendered=0)
    with lab.workers(2):
        for source in (run, GymRunner(names["Sum"], names["Policy"]())):
            values = workbench.probe(source, only="memory,neurons,probes", episodes=70)
            assert values.get("runs", [values])[0]["memory"]["verdict"] == "shown"


@pytest.mark.slow
def test_a_script_needs_no_main_guard(recording):
    Path("script.py").write_text(
        "import numpy, time, workbench\n"
        "from workbench.compute.sharing import Offer\n"
        "print('began')\n"
        "Offer.take = lambda offer: offer.advertise() or time.sleep(0.05)  # a helper does all\n"
        f"runner = workbench.open_run({str(recording)!r}, trust=True).runner()\n"
        "with workbench.lab.workers(2):\n"
        "    print(len(runner.rollout(numpy.arange(70))))\n"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, env=variables, timeout=120
    )
    assert (done.stdout.split(), done.stderr) == (["began", "70"], "")


def die_after_touching(file):
    Path(file).touch()
    os._exit(1)


@pytest.mark.slow
def test_the_work_of_a_helper_that_dies_goes_back_to_the_caller(tmp_path):
    def here(index):
        wait_until(taken.exists)
        return index

    calls = [partial(die_after_touching, taken := tmp_path / "taken")] * 3
    with lab.workers(2):
        assert list(shared_results(here, calls, NOTHING)) == [0, 1, 2]


def process_of(run, checkpoint, folder, number):
    """The first job waits until the last has been done, so that must be done elsewhere."""
    Path(folder, str(number)).touch()
    while not Path(folder, "2").exists():
        time.sleep(0.01)
        yield Advance(0, 1)
    if number == 1:
        raise WorkbenchError("the second seed's fault")
    return os.getpid()


@pytest.mark.slow
def test_helpers_begin_on_the_seeds_that_the_window_needs_next(tmp_path, monkeypatch):
    def result_of(first, *later):
        wait_until(lambda: not isinstance(work_a_moment_ahead(first, later), Unfinished))
        return first.result()

    run = open_run("capture")
    jobs = [job("", process_of, run, None, tmp_path, number) for number in range(3)]
    with lab.workers(2):
        monkeypatch.setattr(sharing, "_lasting_pool", lambda: (sharing._pool.get(), []))
        assert result_of(*jobs) == os.getpid()
        with pytest.raises(WorkbenchError, match="second seed"):
            result_of(*jobs[1:])


@pytest.mark.parametrize("count", [0, 257, 1.5, "2"])
def test_a_bad_number_of_workers_is_refused(count):
    with pytest.raises(WorkbenchError, match="from 1 to 256"), lab.workers(count):
        pass


def test_a_bad_number_in_the_variable_is_named(monkeypatch):
    monkeypatch.setenv("WORKBENCH_WORKERS", "many")
    with pytest.raises(WorkbenchError, match="WORKBENCH_WORKERS must be"), lab.workers():
        pass


class Hesitant:
    """Sums the cue, its last action and its last reward, and gives the odds of each side."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 3))}

    def update(self, observations, state, previous):
        return {"h": state["h"] + np.c_[observations[:, 0], previous.action - 0.5, previous.reward]}

    def action(self, observations, state):
        right = 1 / (1 + np.exp(-state["h"].sum(axis=1)))
        return categorical(np.c_[1 - right, right])


def test_rollouts_that_share_batches_are_those_of_each_alone():
    runner = GymRunner(partial(DelayedCueEnv, 2), Hesitant(), episodes=10, sample=True)
    changes = [Clamp(0), None, Clamp([1, 2], value=3), Forget(), Clamp(1, 4), Clamp(0), Clamp(1)]
    rollouts = [(np.arange(count) + count, one) for count, one in enumerate(changes, start=68)]
    for together, (starts, change) in zip(runner.rollouts_from(rollouts), rollouts, strict=True):
        alone = runner.rollout(starts, change, record=True)
        np.testing.assert_equal(together.lengths, alone.lengths)
        np.testing.assert_equal(
            together.episodes, {n: alone.episodes[n] for n in together.episodes}
        )


def test_outcomes_without_recording_are_those_of_a_recording():
    runner = GymRunner(partial(DelayedCueEnv, 2), Hesitant(), episodes=70, sample=True)
    edits = runner.edits_for(starts := runner.lab_starts, Clamp(1, value=1))
    recorded = Runner.outcomes(runner, starts, edits)
    np.testing.assert_equal(runner.outcomes(starts, edits), recorded)


def test_the_quicker_check_of_an_action_is_gymnasiums():
    space = make_env(GymTaskConfig(env="CartPole-v1")).action_space
    space.start = np.int64(-1)
    for action in [*np.arange(-3, 3), 0, 1, np.int8(0), np.float64(0), np.array(0), np.array([0])]:
        assert (action in space) == (action in gymnasium.spaces.Discrete(2, start=-1))
