import gc
import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from tests.support import TINY, plan_of, swept, trained
from tests.warm_workers import warm_context
from workbench.core.garbage import collect_garbage_rarely

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["WORKBENCH_GYM_EPISODES"] = "50"  # for speed; the tests of verdicts take the default
os.environ["WORKBENCH_WORKERS"] = "1"  # the tests already take every core
# Idle threads of torch and numpy would spin, on cores that the other tests need.
os.environ.update(OMP_WAIT_POLICY="PASSIVE", OPENBLAS_THREAD_TIMEOUT="4")
collect_garbage_rarely()

# These have the longest tests. One that started last would leave the other worker idle.
FIRST_FILES = (
    "tests/racing/test_commands.py",
    "tests/test_tutorials.py",
    "tests/studies/test_cluster.py",
    "tests/test_wheel.py",
    "tests/test_examples.py",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(FIRST_FILES))


@pytest.fixture(scope="module", autouse=True)
def small_collections():
    """Keep the libraries out of later searches for garbage, which would take 0.4 s each."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut would show what fsync does, and it takes a tenth of the tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)  # which also refuses a closed file
        yield


@pytest.fixture(autouse=True)
def warm_workers(request, monkeypatch):
    """Workers start without importing the libraries. Forking them is safe only on Linux."""
    if sys.platform == "linux" and not request.node.get_closest_marker("cold_workers"):
        warm = SimpleNamespace(get_context=lambda method: warm_context())
        monkeypatch.setattr("workbench.compute.workers.multiprocessing", warm)


@pytest.fixture(scope="session", autouse=True)
def private_analyses(tmp_path_factory):
    """The tests share what they have computed, also between workers, and read nothing older."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_ANALYSES", str(shared / "analyses"))
        yield


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test touches the user's runs or preferences."""
    monkeypatch.setenv("WORKBENCH_RUNS", str(tmp_path / "my-runs"))
    monkeypatch.setenv("WORKBENCH_TRUSTED", str(tmp_path / "trusted"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))  # the trash is there
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / "config")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    return trained("capture", tmp_path_factory.mktemp("runs") / "tiny", **TINY)


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep") / "study"
    swept(folder, plan_of({"base": {}, "no gap": {"gap": 0}}))
    return folder


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run.path, tmp_path / "copy")
