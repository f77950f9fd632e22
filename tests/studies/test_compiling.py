"""Compiling the kernels before they are needed."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.studies.compiling import start_compiling

pytestmark = pytest.mark.slow

USE_THEM = """
from numba.core import event
from workbench import Clamp, open_run

with event.install_recorder("numba:run_pass") as compiled:
    for name in ("capture", "racing"):
        runner = open_run(name).runner()
        runner.rollout(runner.lab_starts[:1], Clamp((0,), value=0.0), record=True)
print(len(compiled.buffer))
"""


def test_it_is_done_once_and_the_lab_then_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_ANALYSES", str(tmp_path / "analyses"))
    with ThreadPoolExecutor(1) as executor:
        assert [future.result() for future in start_compiling(executor)] == [None, None]
        assert start_compiling(executor) == []
    assert subprocess.check_output([sys.executable, "-c", USE_THEM], text=True) == "0\n"
