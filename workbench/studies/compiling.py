"""Compiling the studies' kernels before anything needs them. `scripts/setup` runs this module."""

from concurrent.futures import Executor, Future, wait
from pathlib import Path

from workbench.compute import kept_results
from workbench.compute.workers import Workers
from workbench.studies.presets import load_preset, preset_names
from workbench.studies.registry import all_studies


def start_compiling(executor: Executor) -> list[Future[None]]:
    """Give the executor a job for each study whose kernels this installation has not compiled."""
    names = [study.name for study in all_studies() if study.training_plan.compile_kernels]
    waiting = [name for name in names if not kept_results.load(_marker(name))]
    return [executor.submit(_compile, name) for name in waiting]


def _compile(name: str) -> None:
    for preset in map(load_preset, preset_names()):
        if preset.study.name == name and preset.study.training_plan.compile_kernels:
            preset.study.training_plan.compile_kernels(preset.config)
    kept_results.save(_marker(name), True)


def _marker(name: str) -> Path:
    return kept_results.file_for("compiled", name)


if __name__ == "__main__":
    with Workers() as workers:
        # A study that cannot run here, as racing without Box2D, says so when it is used.
        wait(start_compiling(workers))
