"""Opening runs."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np

from workbench.compare.timelines import no_such_series
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.logs.views import IMPORTED
from workbench.core.paths import packaged
from workbench.plots.plot import Table
from workbench.core.progress import Progress
from workbench.core.settings import Settings, saved_config
from workbench.store import RunFolder, runs_inside
from workbench.store.events import EVENTS
from workbench.store.experiment import holds_experiment
from workbench.store.finding import not_a_run
from workbench.store.folder import CHECKPOINTS
from workbench.store.manifest import checked_seed
from workbench.studies.registry import Agent, Study, Weights, leading, study_named
from workbench.core.evaluation import EvaluationOptions


class Run(RunFolder):
    """A run folder and its study. Where `checkpoint` is None, the latest is used."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        manifest = self.manifest
        self.study = study_named(manifest.study)
        self.config: Settings = saved_config(self.study.config_type, manifest.config, self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """The curve's columns. The same seed gives the same values, so our time is not one."""
        curve, timed = self.study.curve(self), self.study.name == IMPORTED
        return {name: each for name, each in curve.items() if timed or name != "seconds"}

    def series(self, name: str = "reward") -> dict[str, np.ndarray]:
        """One series through training.

        Args:
            name: Any that the run has logged; an error lists them.

        Returns:
            Its `values`, and where each lies on the axes that it has, such as `steps`.
        """
        measures = self.study.measures
        if (timeline := measures.timeline(self, name)) is None:
            raise no_such_series(name, measures.series_of([self]))
        columns = {"values": timeline.values, **timeline.axes}
        return {key: column.copy() for key, column in columns.items()}

    @property
    def progress(self) -> Progress:
        return self.study.progress(self)

    def weights(self, checkpoint: int | None = None) -> Weights:
        return self.study.weights(self, checkpoint)

    def agent(self, checkpoint: int | None = None) -> Agent:
        return self.study.agent(self, checkpoint)

    def evaluate(
        self,
        episodes: int | None = None,
        seed: int = 0,
        checkpoint: int | None = None,
        *,
        simulator: Literal["fast", "gymnasium"] | None = None,
        executor: Executor | None = None,
        report: Callable[[int, int], None] = lambda done, total: None,
    ) -> tuple[dict[str, Any], Table]:
        """Without an executor, the episodes are played in this process, one by one."""
        if simulator not in (None, "fast", "gymnasium"):
            raise WorkbenchError(f"simulator must be fast or gymnasium, not {simulator!r}")
        with ThreadPoolExecutor(1) as here:
            trial = EvaluationOptions(
                checkpoint,
                episodes,
                checked_seed(seed),
                simulator,
                executor or here,
                Event(),
                report,
            )
            return self.study.evaluate(self, trial)

    def probe(
        self, checkpoint: int | None = None, intervention: Intervention | None = None
    ) -> tuple[dict[str, Any], list[Table]]:
        return self.study.probe(self, checkpoint, intervention or Intervention())


def bundled() -> list[Path]:
    """Runs and experiments."""
    return sorted(each for each in packaged("models").iterdir() if each.is_dir())


def folder_named(name: str | os.PathLike[str]) -> Path:
    """The user's folder if it holds anything of a run; else the bundled one of that name."""
    path = Path(name).expanduser()
    # What is left of a user's own run must never be answered with the bundled run's numbers.
    remains = os.path.exists(path / CHECKPOINTS) or os.path.exists(path / EVENTS)
    if remains or holds_experiment(path) or runs_inside(path):
        return path
    return next((each for each in bundled() if each.name == name), path)


def find_runs(name: str | os.PathLike[str]) -> list[Path]:
    """The run of that name, or the runs in or below the folder of that name."""
    path = folder_named(name)
    if found := runs_inside(path):
        return found
    if holds_experiment(path):
        raise WorkbenchError(f"The sweep in {path} has not started a run yet")
    if not os.path.exists(path):
        names = ", ".join(each.name for each in bundled())
        raise WorkbenchError(f"{name} is neither a folder nor a bundled run ({names})")
    raise not_a_run(path)


def open_run(name: str | os.PathLike[str]) -> Run:
    """Open a run folder, or a bundled run by its name."""
    first, *others = find_runs(name)
    if others:
        raise WorkbenchError(
            f"{name} holds {len(others) + 1} runs; name one of them, such as {first}"
        )
    return Run(first)


def study_of(runs: Iterable[Run]) -> Study:
    return leading(run.study for run in runs)


def open_runs(names: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """All the runs that these name, which must be of one study."""
    runs = [Run(path) for name in names for path in find_runs(name)]
    study_of(runs)
    return runs
