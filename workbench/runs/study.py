"""The class that a study extends, and a run together with its study."""

from abc import ABC
from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from copy import copy
from pathlib import Path
from threading import Event
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from workbench.compute.jobs import job
from workbench.compute.kept_results import code_stamp
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes, EvaluationOptions
from workbench.core.messages import Message, sentences
from workbench.core.places import RunPlace
from workbench.core.policy import Weights
from workbench.core.progress import Progress
from workbench.core.runner import Runner
from workbench.core.settings import Settings, saved_config
from workbench.plots.plot import Table
from workbench.plots.selection import Selection
from workbench.plots.view import Page, View
from workbench.runs.browser import Browser
from workbench.runs.lab_setup import LabSetup
from workbench.runs.lab_types import Landmark, TaskSetting
from workbench.runs.landmarks import landmarks_of
from workbench.runs.paper import Paper
from workbench.runs.parts import IMPORTED as IMPORTED
from workbench.runs.parts import lack_error
from workbench.runs.scoring import Scoring
from workbench.runs.timeline import Timeline, series_names, timeline_in
from workbench.runs.training_plan import TrainingPlan
from workbench.runs.wording import Wording
from workbench.store import RunFolder, RunWriter
from workbench.store.hdf5 import Upgrade
from workbench.store.series import REWARD

Config = TypeVar("Config", bound=Settings)
Report = tuple[dict[str, Any], Table]  # as JSON values, and for people


class Agent(Protocol):
    """An agent that plays one episode at a time, and keeps its own state."""

    def reset(self) -> None: ...

    def act(self, observation: np.ndarray) -> Any: ...


_FEWEST_PLAYED, _MOST_PLAYED = 20, 20_000


def checked_episodes(count: object, name: str) -> int:
    """Return a number of episodes for the lab to play. An error calls it `name`."""
    if not isinstance(count, int | np.integer) or not _FEWEST_PLAYED <= count <= _MOST_PLAYED:
        raise WorkbenchError(
            f"{name} must be a whole number from {_FEWEST_PLAYED} to {_MOST_PLAYED:,}, "
            f"not {count!r}"
        )
    return int(count)


class StudyRun(RunFolder, Generic[Config]):
    """A run folder that knows its study and its settings. Views and analyses take one.

    Attributes:
        live: By checkpoint, the policy and the task that this very process has just recorded.
        lab_episodes: How many episodes the lab plays, or None for the study's own number.
        is_left_out: Whether the user has left this seed out. Comparisons then only name it.
    """

    lab_episodes: int | None = None
    is_left_out = False

    def __init__(self, path: Path, study: "Study[Config]") -> None:
        super().__init__(path)
        self.live: dict[int, Any] = {}
        self.study = study
        self.upgrade = study.upgrade_arrays
        self.config: Config = study.config_of(self)

    @property
    def is_portable(self) -> bool:
        return super().is_portable and not self.live

    @property
    def scoring(self) -> Scoring:
        """What this run's curves and scores measure."""
        return self.study.scoring(self)

    @property
    def browser(self) -> Browser:
        """What finds and plays this run's episodes."""
        return self.study.browser(self)

    @property
    def wording(self) -> Wording:
        """The study's words for the things of this run."""
        return self.study.wording(self)

    @property
    def lab_setup(self) -> LabSetup:
        """What the lab is told of this run's network."""
        return self.study.lab_setup(self)

    def runner(self, checkpoint: int | None = None) -> Runner:
        """Return a runner, which plays the task again with a checkpoint's network.

        Args:
            checkpoint: Which saved network to use. The default is the latest.

        Example:
            >>> runner = workbench.open_run("capture").runner()
            >>> len(runner.rollout(runner.lab_starts[:5]))
            5
        """
        self.lab_setup.require_runner(self.resolve(checkpoint))
        return job("Reading the network", _runner, self, checkpoint).result()

    def runner_on(self, checkpoint: int | None, changes: Changes) -> Runner:
        """Return a runner for the task with these settings changed. With none, it is `runner`."""
        if not changes:
            return self.runner(checkpoint)
        self.lab_setup.require_runner(self.resolve(checkpoint))
        texts = tuple((name, str(value)) for name, value in changes)
        return job("Changing the task", _runner, self, checkpoint, texts).result()

    @staticmethod
    def _open_runner(place: RunPlace, checkpoint: int) -> Runner:
        """Return the runner of another run. Its code needs a trust of its own."""
        raise NotImplementedError

    def why_no_runner(self, checkpoint: int | None) -> str:
        """Say why the task cannot be played with a checkpoint's network, or return ""."""
        try:
            self.lab_setup.require_runner(self.resolve(checkpoint))
        except WorkbenchError as error:
            return str(error)
        return ""

    def access(self, checkpoint: int) -> Hashable:
        return self.lab_setup.access(checkpoint), self.lab_episodes

    def with_lab_episodes(self, count: int | None) -> Self:
        """Return this run, with a lab that plays `count` episodes. None keeps the default."""
        if count is None:
            return self
        other = copy(self)
        other.lab_episodes = checked_episodes(count, "episodes")
        return other

    def as_left_out(self) -> Self:
        """Return this run, marked as left out of comparisons."""
        other = copy(self)
        other.is_left_out = True
        return other

    def with_caveat(self, finding: str, checkpoint: int | None) -> str:
        """Return a finding for which the task was played again, and what must go with it."""
        return finding and sentences(finding, self.wording.runner_note(self.resolve(checkpoint)))

    def stamp(self, checkpoint: int) -> object:
        return super().stamp(checkpoint), code_stamp(type(self.study).__module__)

    def timeline(self, series: str = REWARD) -> Timeline | None:
        """Return one series through training, or None if the run has not logged it."""
        return timeline_in(self.scoring.series_tables(), series, self.scoring.reward_name())

    def task_in_training(self) -> dict[str, object]:
        """Return the settings that define the task of the run's curves and series."""
        return {**self.scoring.task(), **self.scoring.curve_task()}

    @property
    def curve_source(self) -> str:
        """Words for what logged the series. Series of two sources are never subtracted."""
        if self.study.name == IMPORTED:
            return Message("an imported log")
        return Message("{study} training", study=self.study.name)


AnyRun = StudyRun[Any]


def series_of(runs: Sequence[AnyRun]) -> list[str]:
    """Return the names of the series that any of these runs has."""
    return series_names([table for run in runs for table in run.scoring.series_tables()])


def _runner(run: AnyRun, checkpoint: int, changes: Changes = ()) -> Runner:
    study = run.study
    runner = (
        study.changed_runner(run, checkpoint, changes) if changes else study.runner(run, checkpoint)
    )
    if run.lab_episodes:
        runner.use_episodes(run.lab_episodes)
    runner.open_runner = run._open_runner
    runner.signals = runner.signals or run.lab_setup.steerable_signals(checkpoint)
    return runner


class Study(ABC, Generic[Config]):
    """One kind of run: how it trains, and what can be read from it.

    Set `name` and `config_type`, and override what the study has. What its runs offer follows:

    - `train` puts its presets in New run, and gives curves, sweeps and comparisons.
    - `episodes` gives scrubbing. With `hidden` among their steps, there are also the heat map,
      trajectories and, for its `probe_targets`, probes.
    - `runner` gives the memory test, clamps, patches, pruning, steering and fixed points, and with
      `weight_maps` also cuts.
    - `changed_runner` and `task_settings` give the score on a changed task.

    All else is optional, and is grouped into the parts that the last six attributes name. A study
    is made with no arguments and holds no state, since each worker makes its own.

    Attributes:
        name: The study's name, as `run.json` records it.
        config_type: The class of its settings, which are in sections.
        presets: A folder of TOML files that each name this study.
        unit: What its checkpoints count.
        probe_targets: The names of the signals, among its episodes' steps, that probes read.
        weight_maps: The names of the weight matrices of its runner's `connections`.
        views: The study's views. A view replaces any shared view of the same name.
        pages: The study's pages. Without any, it gets those of the shared views.
        upgrade_arrays: A static method that corrects the arrays of a file in an older format.
        scoring: The class that says what its curves measure, and which runs can be compared.
        browser: The class that finds and plays its episodes.
        wording: The class that supplies its own words.
        lab_setup: The class that tells the lab of its network.
        training_plan: What its training needs and costs.
        paper: The paper that it implements, if any.
    """

    name: str
    config_type: type[Config]
    presets: Path | None = None
    unit = "steps"
    probe_targets: Sequence[str] = ()
    weight_maps: Sequence[str] = ()
    views: Sequence[View] = ()
    pages: Sequence[Page] = ()
    upgrade_arrays: Upgrade | None = None

    scoring: type[Scoring] = Scoring
    browser: type[Browser] = Browser
    wording: type[Wording] = Wording
    lab_setup: type[LabSetup] = LabSetup
    training_plan = TrainingPlan()
    paper: Paper | None = None

    def __init_subclass__(cls) -> None:
        """Refuse a method that belongs to one of the parts, since nothing would call it here."""
        super().__init_subclass__()
        for part in (Scoring, Browser, Wording, LabSetup, TrainingPlan):
            for name in vars(cls).keys() & vars(part).keys():
                if not name.startswith("_"):
                    raise TypeError(f"{cls.__name__}.{name} belongs in its {part.__name__}")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def has(self, method: str) -> bool:
        """Whether this study overrides the method of that name."""
        return getattr(type(self), method) is not getattr(Study, method)

    def config_of(self, run: RunFolder) -> Config:
        """Return a run's settings. `train` needs this, since its run is not a `StudyRun`."""
        return saved_config(self.config_type, run.manifest.config, run.path)

    def view(self, name: str) -> View:
        """Return the view of that name, or raise a `WorkbenchError` that lists the names."""
        for view in self.views:
            if view.name == name:
                return view
        choices = ", ".join(view.name for view in self.views)
        raise WorkbenchError(
            f"Unknown figure {name!r} for a {self.name} run; choose from {choices}"
        )

    # Training and its results

    def train(self, run: RunWriter, stop: Event, executor: Executor) -> None:
        """Start or resume a run. Once `stop` is set, save and raise `Stopped`."""
        raise lack_error(run, "training")

    def progress(self, run: StudyRun[Config]) -> Progress:
        """Return how far a run has trained."""
        done = max(run.checkpoints(), default=0)
        finished = run.manifest.status == "finished"
        return Progress(done, done, self.unit, 0.0, 0.0 if finished else None, 100 * finished)

    def curve(self, run: StudyRun[Config]) -> dict[str, np.ndarray]:
        """Return the learning curve's columns: `reward`, an axis such as `steps`, and others."""
        return {name: column.copy() for name, column in run.event_columns().items()}

    def final_score(self, run: StudyRun[Config]) -> tuple[float, str]:
        """Return a finished run's score, and words for it. Only equal words are subtracted."""
        timeline = run.timeline()
        if timeline is None:
            raise lack_error(run, "learning curve")
        return timeline.final_value, Message("reward {span} of training", span=timeline.final_span)

    def evaluate(self, run: StudyRun[Config], options: EvaluationOptions) -> Report:
        """Score a run's agent on episodes that training never saw."""
        raise lack_error(run, "evaluation")

    def weights(self, run: StudyRun[Config], checkpoint: int | None) -> Weights:
        """Return copies of a network's arrays, by name."""
        raise lack_error(run, "weights")

    def agent(self, run: StudyRun[Config], checkpoint: int | None) -> Agent:
        """Return the trained agent, for a user's own Gymnasium loop."""
        raise lack_error(run, "agent")

    # Episodes and the lab

    def episodes(self, run: StudyRun[Config], checkpoint: int) -> Episodes:
        """Return the episodes that were saved with a checkpoint."""
        raise lack_error(run, "episodes")

    def episode(self, run: StudyRun[Config], selection: Selection) -> Episodes:
        """Return the selected episode, which is played now if it is selected by its seed."""
        if selection.seed is not None:
            return run.browser.episode_from_seed(selection)
        return self.episodes(run, run.resolve(selection.checkpoint)).episode(selection.episode)

    def landmarks(self, run: StudyRun[Config], selection: Selection) -> list[Landmark]:
        """Return the timeline's marks for the selected episode."""
        return landmarks_of(self.episode(run, selection))

    def runner(self, run: StudyRun[Config], checkpoint: int) -> Runner:
        """Return a runner, which plays the task again with a checkpoint's network."""
        raise lack_error(run, "way to play its task again")

    def changed_runner(self, run: StudyRun[Config], checkpoint: int, changes: Changes) -> Runner:
        """Return the same network on a task with these settings. `evaluate` must obey them too."""
        raise lack_error(run, "way to change its task")

    def task_settings(self, run: StudyRun[Config], checkpoint: int) -> Sequence[TaskSetting]:
        """Return the settings against which to plot the score. A worker calls this."""
        return ()
