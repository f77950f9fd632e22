"""How long the experiments on a memory take, once the run is loaded and its kernels have run."""

import time

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from workbench import lab, open_run


def timed(name, call, target):
    """Report the seconds of the first call, which finds no result in any cache."""
    started, cpu = time.perf_counter(), time.process_time()
    call()
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    report(name, f"{seconds:.2f} s ({cpu:.2f} s of CPU)", seconds <= target, f"{target} s")


def measure():
    capture = open_run("capture")
    lab.memory_test("capture-paper", episodes=50)  # loads the kernels and scipy
    timed("capture: dimension", lambda: lab.memory_dimension(capture), 2)


if __name__ == "__main__":
    with private_folder():
        measure()
    finish()
