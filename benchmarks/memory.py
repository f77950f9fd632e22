"""How long the experiments on a memory take, once the run is loaded and its kernels have run."""

import time
from functools import partial
from itertools import product

import numpy as np

from benchmarks.report import finish, report
from benchmarks.scratch import private_folder
from workbench import lab, open_run, open_runs
from workbench.analysis.similarity_measures import METHODS
from workbench.capture.runner import CaptureRunner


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
    # Naming the usual count keeps it from sharing the memory test above.
    timed("capture: rebuild", lambda: lab.rebuild(capture, episodes=2000), 2)
    similarity()


def similarity():
    """Time 15 networks, and then many: copies of ten of them, with noise in their weights."""
    study = open_runs("prediction-study")
    for method in METHODS:
        timed(f"15 networks: {method}", partial(lab.similarity, study, method), 3)

    rng, task = np.random.default_rng(0), study[0].config.task
    many = [study[index % 10].runner().parameters for index in range(200)]
    many = [CaptureRunner(task, np.float32(own + rng.normal(0, 0.02, own.shape))) for own in many]
    for count, method in product((100, 200), METHODS):  # 100 runs bring 100 untrained networks
        arms = {"a": many[:count:2], "b": many[1:count:2]}
        timed(f"{count} networks: {method}", partial(lab.similarity, arms, method), 60)


if __name__ == "__main__":
    with private_folder():
        measure()
    finish()
