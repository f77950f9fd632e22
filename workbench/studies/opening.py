"""Opening runs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from workbench.analysis.report import lab_report
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import EvaluationOptions, Simulator
from workbench.core.files import as_json_values
from workbench.core.interventions import Intervention
from workbench.core.messages import Message, sentences
from workbench.core.paths import packaged
from workbench.core.places import RunPlace
from workbench.core.policy import Weights
from workbench.core.progress import Progress
from workbench.core.runner import Runner
from workbench.runs.describing import as_html, as_text
from workbench.runs.study import IMPORTED, Agent, Report, Study, StudyRun, series_of
from workbench.runs.timeline import no_such_series
from workbench.store import RunFolder, runs_inside
from workbench.store.events import EVENTS
from workbench.store.experiment import holds_experiment
from workbench.store.finding import broken_links, not_a_run
from workbench.store.folder import CHECKPOINTS
from workbench.store.manifest import checked_seed
from workbench.studies.registry import leading_study, study_named

RunName = str | os.PathLike[str]


class Run(StudyRun[Any]):
    """A saved run. Wherever `checkpoint` is None, the latest is used.

    Attributes:
        config: The run's settings, in sections, such as `config.network.neurons`.
        study: The `Study` that it belongs to.
    """

    def __init__(self, path: Path, trust: bool = False) -> None:
        super().__init__(path, study_named(RunFolder(path).manifest.study))
        self.trusted = trust

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    @staticmethod
    def _open_runner(place: RunPlace, checkpoint: int) -> Runner:
        from workbench.studies.references import Reference  # which imports this module

        return Reference(path=place.path, identity=place.identity).find().runner(checkpoint)

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """The learning curve's columns by name, each as [point].

        The same seed gives the same values, so our own runs' `seconds` are left out.
        """
        curve = self.study.curve(self)
        if self.study.name == IMPORTED:
            return curve
        return {name: column for name, column in curve.items() if name != "seconds"}

    def series(self, name: str = "reward") -> dict[str, np.ndarray]:
        """Return one series through training.

        Args:
            name: Any that the run has logged; an error lists them.

        Returns:
            Its `values`, and where each lies on the axes that it has, such as `steps`.

        Example:
            >>> sorted(workbench.open_run("capture").series("reward"))
            ['episodes', 'seconds', 'values']
        """
        if (timeline := self.timeline(name)) is None:
            raise no_such_series(name, series_of([self]))
        columns = {"values": timeline.values, **timeline.axes}
        return {key: column.copy() for key, column in columns.items()}

    @property
    def progress(self) -> Progress:
        """How far the run has trained."""
        return self.study.progress(self)

    def weights(self, checkpoint: int | None = None) -> Weights:
        """Return copies of the network's arrays, by name.

        Example:
            >>> workbench.open_run("capture").weights()["recurrent"].shape
            (40, 40)
        """
        return self.study.weights(self, checkpoint)

    def agent(self, checkpoint: int | None = None) -> Agent:
        """Return the trained agent, with `reset()` and `act(observation)` for a Gymnasium loop.

        Example:
            >>> agent = workbench.open_run("capture").agent()
            >>> agent.reset()
            >>> int(agent.act(np.zeros(84))) in range(4)
            True
        """
        return self.study.agent(self, checkpoint)

    def evaluate(
        self,
        episodes: int | None = None,
        seed: int = 0,
        checkpoint: int | None = None,
        *,
        simulator: Simulator | None = None,
        changes: Mapping[str, object] | None = None,
    ) -> dict[str, Any]:
        """Score the agent on episodes that training never saw. They are played in this process.

        Args:
            episodes: How many to play. The default depends on the study.
            seed: Chooses the set of held-out episodes.
            checkpoint: Which saved network to use.
            simulator: For a racing run: "gymnasium", which is the default, or "fast".
            changes: Settings of the task to change, as `--set` takes them.

        Returns:
            The values that `workbench evaluate --json` prints.

        Example:
            >>> round(workbench.open_run("capture").evaluate(episodes=200)["max"]["reward"], 1)
            0.8
        """
        if simulator not in (None, *get_args(Simulator)):
            raise WorkbenchError(f"simulator must be fast or gymnasium, not {simulator!r}")
        with ThreadPoolExecutor(1) as here:
            options = EvaluationOptions(
                checkpoint,
                episodes,
                checked_seed(seed),
                simulator,
                here,
                changes=tuple((changes or {}).items()),
            )
            values, _ = evaluation(self, options)
        return dict(as_json_values(values))

    def probe(
        self,
        checkpoint: int | None = None,
        intervention: Intervention | None = None,
        *,
        only: str | Sequence[str] | None = None,
        condition: str | None = None,
        episodes: int | None = None,
    ) -> dict[str, Any]:
        """Run the lab's methods on this network.

        Args:
            checkpoint: Which saved network to use.
            intervention: A `Clamp`, a `Patch`, a `Cut`, `Forget` or a `Steer`, whose effect is
                measured too.
            only: The methods to run, such as "memory", "steering", "swap" or "fixed_points".
            condition: What "swap" sorts the episodes by. The default is the task's first.
            episodes: How many to play for each measurement. The default depends on the study.

        Returns:
            The values that `workbench probe --json` prints.

        Example:
            >>> workbench.open_run("capture").probe(only="memory", episodes=50)["memory"]["verdict"]
            'shown'
        """
        run = self.with_lab_episodes(episodes)
        report = lab_report(run, checkpoint, intervention, only, condition=condition)
        return dict(as_json_values(report.values))


def evaluation(run: Run, options: EvaluationOptions) -> Report:
    """Return the study's evaluation of a run, with a note in front if the task was changed."""
    if options.changes and not run.study.has("changed_runner"):
        raise WorkbenchError(f"The task of a {run.study.name} run cannot be changed")
    values, table = run.study.evaluate(run, options)
    if not options.changes:
        return values, table
    changes = {key.strip(): str(value).strip() for key, value in options.changes}
    listed = ", ".join(f"{key} = {value}" for key, value in changes.items())
    note = sentences(Message("On a changed task: {changes}.", changes=listed), table.note)
    return values | {"changes": changes}, replace(table, note=note)


def bundled_folders() -> list[Path]:
    """Return the folders of the runs and sweeps that come with the program."""
    folders = (folder for folder in packaged("models").iterdir() if folder.is_dir())
    return sorted(folder for folder in folders if folder != retired_folder())


def retired_folder() -> Path:
    """Return the folder of the superseded bundled runs, which only saved files still name."""
    return packaged("models") / "retired"


def folder_named(name: RunName) -> Path:
    """Return the user's folder if it holds anything of a run, or else the bundled one so named."""
    if not isinstance(name, str | os.PathLike):
        raise WorkbenchError(f"A run is named by its folder, and not by a {type(name).__name__}")
    path = Path(name).expanduser()
    # What is left of a user's own run must never be answered with the bundled run's numbers.
    remains = os.path.exists(path / CHECKPOINTS) or os.path.exists(path / EVENTS)
    if remains or holds_experiment(path) or runs_inside(path):
        return path
    if len(path.parts) > 1 and not os.path.exists(path.parts[0]) and ".." not in path.parts:
        inside = folder_named(path.parts[0]).joinpath(*path.parts[1:])  # a bundled arm or seed
        return inside if runs_inside(inside) else path
    return next((folder for folder in bundled_folders() if folder.name == name), path)


def find_runs(name: RunName) -> list[Path]:
    """Return the folder of the run of that name, or those of the runs in or below that folder."""
    path = folder_named(name)
    if paths := runs_inside(path):
        return paths
    if holds_experiment(path):
        raise WorkbenchError(f"The sweep in {path} has not started a run yet")
    if not os.path.exists(path):
        names = ", ".join(folder.name for folder in bundled_folders())
        raise WorkbenchError(f"{name} is neither a folder nor a bundled run ({names})")
    raise not_a_run(path)


def open_run(name: RunName, *, trust: bool = False) -> Run:
    """Open one run.

    Args:
        name: The run's folder, or the name of a bundled run such as "capture".
        trust: Whether the code that the run names may be run, when its task is played again.

    Raises:
        WorkbenchError: If there is no such run, or the folder holds several.

    Example:
        >>> workbench.open_run("capture").status
        'finished'
    """
    first, *others = find_runs(name)
    if others:
        raise WorkbenchError(
            f"{name} holds {len(others) + 1} runs; name one of them, such as {first}"
        )
    return Run(first, trust)


def study_of(runs: Iterable[Run]) -> Study[Any]:
    """Return the study whose views can show all these runs. Imported curves go with any study."""
    return leading_study(run.study for run in runs)


def open_runs(names: Run | RunName | Iterable[Run | RunName], *, trust: bool = False) -> list[Run]:
    """Open all the runs of a sweep or of a folder of seeds.

    Args:
        names: A folder or a bundled name, or several of them. Their runs must be of one study. A
            `Run` among them is kept as it is.
        trust: As for `open_run`.

    Example:
        >>> len(workbench.open_runs("prediction-study"))
        15
    """
    runs: list[Run] = []
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        runs += [name] if isinstance(name, Run) else [Run(path, trust) for path in find_runs(name)]
    study_of(runs)
    return runs


def broken_links_in(names: Iterable[Run | RunName]) -> list[Path]:
    """Return the symbolic links in these folders that lead nowhere. Each may have been a run."""
    folders = (folder_named(name) for name in names if not isinstance(name, Run))
    return [link for folder in folders for link in broken_links(Path(os.path.abspath(folder)))]
