"""The class that a study extends, and a run together with its study."""

from abc import ABC
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, Generic, NoReturn, Protocol, Self, TypeVar

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.compute.kept_results import code_stamp
from workbench.core import interventions
from workbench.core.episodes import Episodes, UnitGroup, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes, EvaluationOptions
from workbench.core.interventions import Force, Intervention, Patch
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.policy import Weights
from workbench.core.progress import Progress, counted
from workbench.core.runner import Runner
from workbench.core.settings import Settings, saved_config
from workbench.importers import names
from workbench.plots.plot import Table
from workbench.plots.selection import Knob, Selection
from workbench.plots.view import Page, View
from workbench.runs import replays
from workbench.runs.lab_types import (
    LabReport,
    Landmark,
    NeuronColumns,
    ProbeData,
    TaskSetting,
    Trajectories,
)
from workbench.runs.paper import Reproduction
from workbench.runs.timeline import Timeline, series_names, timeline_in
from workbench.runs.trust import Code
from workbench.store import RunFolder, RunWriter
from workbench.store.series import REWARD, SeriesTable

IMPORTED = "log"  # the study of imported logs, whose curves go beside any other study's

Config = TypeVar("Config", bound=Settings)
Report = tuple[dict[str, Any], Table]  # as JSON values, and for people


class Agent(Protocol):
    """Plays one episode at a time, and keeps its own state."""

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
        self.config: Config = study.config_of(self)

    def runner(self, checkpoint: int | None = None) -> Runner:
        """What plays the task again with a checkpoint's network; the latest unless given."""
        self.study.require_runner(self, self.resolve(checkpoint))
        return job("Reading the network", _runner, self, checkpoint).result()

    def why_no_runner(self, checkpoint: int | None) -> str:
        """Why the task cannot be played again with a checkpoint's network; empty if it can."""
        try:
            self.study.require_runner(self, self.resolve(checkpoint))
        except WorkbenchError as error:
            return str(error)
        return ""

    def access(self, checkpoint: int) -> Hashable:
        return self.study.access(self, checkpoint), self.lab_episodes

    def with_lab_episodes(self, count: int | None) -> Self:
        """Return this run, with a lab that plays so many episodes. None keeps the usual number."""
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
        return finding and sentences(
            finding, self.study.runner_note(self, self.resolve(checkpoint))
        )

    def stamp(self, checkpoint: int) -> object:
        return super().stamp(checkpoint), code_stamp(type(self.study).__module__)

    def timeline(self, series: str = REWARD) -> Timeline | None:
        """One series through training, or None if the run has not logged it."""
        return timeline_in(self.study.series_tables(self), series, self.study.reward_name(self))

    def task_in_training(self) -> dict[str, object]:
        """The settings that define the task of its curves and series."""
        return {**self.study.task(self), **self.study.curve_task(self)}

    @property
    def curve_source(self) -> str:
        """Words for what logged its series. Those of two sources are never subtracted."""
        if self.study.name == IMPORTED:
            return Message("an imported log")
        return Message("{study} training", study=self.study.name)

    def described(self, intervention: Intervention) -> str:
        """An intervention in words, with this run's names for its neurons."""
        donor = intervention.donor if isinstance(intervention, Patch) else None
        neurons = neuron_names(self.study.units(self))
        actions = self.study.discrete_actions(self) if isinstance(intervention, Force) else ()
        return interventions.described(intervention, neurons, self.study.donor_name(donor), actions)


AnyRun = StudyRun[Any]


def series_of(runs: Sequence[AnyRun]) -> list[str]:
    """The names of the series that any of these runs has."""
    return series_names([table for run in runs for table in run.study.series_tables(run)])


def _runner(run: AnyRun, checkpoint: int) -> Runner:
    runner = run.study.runner(run, checkpoint)
    if run.lab_episodes:
        runner.use_episodes(run.lab_episodes)
    runner.signals = runner.signals or run.study.steered(run, checkpoint)
    return runner


@dataclass(frozen=True)
class RolloutImporter:
    """How other tools' rollouts become a run.

    Attributes:
        settings_for: From the files' outlines and the user's changes, the settings that follow.
        write: Puts the files into a new run.
    """

    settings_for: Callable[..., list[tuple[str, object]]]
    write: Callable[[RunWriter, Any], None]


class Study(ABC, Generic[Config]):
    """One kind of run: how it trains, and what can be read from it.

    Set `name` and `config_type`, and override what the study has. What its runs offer follows:

    - `train` puts its presets in New run, and gives curves, sweeps and comparisons.
    - `episodes` gives scrubbing. With `hidden` among their steps, there are also the heat map,
      trajectories and, for its `probe_targets`, probes.
    - `runner` gives the memory test, clamps, patches, pruning, steering and fixed points, and with
      `weight_maps` also cuts.
    - `changed_runner` and `task_settings` give the score on a changed task.

    A study is made with no arguments and holds no state, since each worker makes its own.

    Attributes:
        name: As `run.json` records it.
        config_type: Its settings, in sections.
        presets: A folder of TOML files that each name this study.
        unit: What its checkpoints count.
        views: Its own views. One replaces any shared view of the same name.
        pages: Its own pages. Without any, it gets those of the shared views.
        steps_per_second: In playback.
        decimals: The fewest to show of a score.
        picture: The name of the view that `workbench figure filmstrip` shows.
        activity_label: Of the heat map's colour bar.
        probe_targets: The names of the signals, among its episodes' steps, that probes read.
        weight_maps: The names of the weight matrices of its runner's `connections`.
        episode_knobs: Those that edit the episode on show.
        replays_episode: Whether `episode` plays the selection's intervention.
        parts_in: What `parting` compares, in the plural.
        seed_name: What its users call the number that fixes an episode.
        replay_note: A sentence on how the runner plays the episode on show again.
        examples: The bundled runs that `paper` is given beside the user's.
        importer: If it can train on other tools' rollouts.
        scores_its_curve: Whether `final_score` is from the end of the curve, however long that is.
        further_scores: Titles for what `further_score` gives, by name.
        further_bounds: The lowest and the highest that each of those can be, where known.
    """

    name: str
    config_type: type[Config]
    presets: Path | None = None
    unit = "steps"
    views: Sequence[View] = ()
    pages: Sequence[Page] = ()
    steps_per_second = 30.0
    decimals = 1
    picture = "frame"
    activity_label = "Activity"
    probe_targets: Sequence[str] = ()
    weight_maps: Sequence[str] = ()
    episode_knobs: tuple[Knob, ...] = ()
    replays_episode = False
    seed_name = "seed"
    parts_in = "actions"
    replay_note = "The start of the episode on show, played again."
    examples: Sequence[str] = ()
    importer: RolloutImporter | None = None
    scores_its_curve = True
    further_scores: Mapping[str, str] = {}
    further_bounds: Mapping[str, tuple[float, float]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def has(self, method: str) -> bool:
        """Whether this study overrides that method."""
        return getattr(type(self), method) is not getattr(Study, method)

    def config_of(self, run: RunFolder) -> Config:
        """A run's settings. `train` needs this, since its run is not a `StudyRun`."""
        return saved_config(self.config_type, run.manifest.config, run.path)

    def view(self, name: str) -> View:
        for view in self.views:
            if view.name == name:
                return view
        choices = ", ".join(view.name for view in self.views)
        raise WorkbenchError(
            f"Unknown figure {name!r} for a {self.name} run; choose from {choices}"
        )

    def pages_of(self, run: StudyRun[Config]) -> Sequence[Page]:
        """Its pages, without the panels for which this run has nothing."""
        return self.pages

    def checkpoint_name(self, run: StudyRun[Config], checkpoint: int) -> str:
        """Words for a checkpoint, such as "after 5,000 steps"."""
        if not checkpoint:
            return "untrained"
        count, unit = counted(checkpoint, self.unit).split(" ", 1)
        return Message("after {count} {unit}", count=count, unit=translatable(unit))

    # Training

    def training_code(self, config: Config) -> Sequence[Code]:
        """The user's code that these settings name. A saved run resumes only if it is trusted."""
        return ()

    def train(self, run: RunWriter, stop: Event, executor: Executor) -> None:
        """Start or resume the run. Raise `Stopped`, after saving, once `stop` is set."""
        self._lacks(run, "training")

    def progress(self, run: StudyRun[Config]) -> Progress:
        """How far it has trained."""
        done = max(run.checkpoints(), default=0)
        finished = run.manifest.status == "finished"
        return Progress(done, done, self.unit, 0.0, 0.0 if finished else None, 100 * finished)

    def expected_seconds(self, config: Config, workers: int) -> float:
        """How long a run would train. A study that never takes long need not say."""
        return 0.0

    def compile_kernels(self, config: Config) -> None:
        """Run each compiled function that these settings need, so that no later work waits."""

    def warnings(self, run: StudyRun[Config]) -> list[str]:
        """Sentences about what went wrong in training, though it did not fail."""
        return []

    def share_stages(self, run: RunWriter, others: Sequence[RunFolder]) -> None:
        """Before a sweep trains a run, copy what runs of the same seed have already computed."""

    # Curves and comparisons

    def curve(self, run: StudyRun[Config]) -> dict[str, np.ndarray]:
        """The columns of the learning curve: `reward`, an axis such as `steps`, and any others."""
        return {name: column.copy() for name, column in run.event_columns().items()}

    def series_tables(self, run: StudyRun[Config]) -> Sequence[SeriesTable]:
        """All its series through training. The first table has the reward."""
        series = {name: values.astype(float) for name, values in self.curve(run).items()}
        axes = {name: series.pop(name) for name in names.AXES if name in series}
        return [SeriesTable(axes, series)] if axes else []

    def final_score(self, run: StudyRun[Config]) -> tuple[float, str]:
        """A finished run's score, and words for what it is. Only equal words are subtracted."""
        timeline = run.timeline()
        if timeline is None:
            self._lacks(run, "learning curve")
        return timeline.final_value, Message("reward {span} of training", span=timeline.final_span)

    def further_score(self, run: StudyRun[Config], name: str) -> tuple[float, str]:
        """Like `final_score`, for one of `further_scores`."""
        self._lacks(run, f"score {name}")

    def task(self, run: StudyRun[Config]) -> Mapping[str, object]:
        """The settings that define the task. Arms that differ in them are compared with a note."""
        return {}

    def curve_task(self, run: StudyRun[Config]) -> Mapping[str, object]:
        """Further settings that change what its series measure, but not its final score."""
        return {}

    def environment(self, run: StudyRun[Config]) -> str:
        """The name of the task, if it can differ. Arms that differ in it are not subtracted."""
        return ""

    def curve_origin(self, run: StudyRun[Config]) -> str:
        """A sentence on where the curve was measured, for use beside another tool's."""
        return ""

    def reward_name(self, run: StudyRun[Config]) -> str:
        """What the run's own log calls the reward."""
        return REWARD

    def arm_settings(self, run: StudyRun[Config]) -> tuple[Settings, str]:
        """What the seeds of one arm have in common: their settings, and any further key."""
        return run.config, ""

    def has_real_seed(self, run: StudyRun[Config]) -> bool:
        """Whether its seed is the one that it trained with, so that it can be paired."""
        return True

    # The trained agent

    def evaluate(self, run: StudyRun[Config], options: EvaluationOptions) -> Report:
        """Score it on episodes that training never saw."""
        self._lacks(run, "evaluation")

    def weights(self, run: StudyRun[Config], checkpoint: int | None) -> Weights:
        """Copies of its arrays, by name."""
        self._lacks(run, "weights")

    def agent(self, run: StudyRun[Config], checkpoint: int | None) -> Agent:
        self._lacks(run, "agent")

    def audit(self, run: StudyRun[Config]) -> Report:
        """What its data filter cuts."""
        self._lacks(run, "filter")

    def paper(self, given: Sequence[AnyRun], bundled: Sequence[AnyRun]) -> Reproduction:
        """A paper's figures and claims, from the user's runs or else from the bundled ones."""
        raise WorkbenchError(f"The study {self.name} has no paper to reproduce")

    # Episodes and the lab

    def episodes(self, run: StudyRun[Config], checkpoint: int) -> Episodes:
        """Those that were saved with a checkpoint."""
        self._lacks(run, "episodes")

    def runner(self, run: StudyRun[Config], checkpoint: int) -> Runner:
        """What plays the task again with a checkpoint's network."""
        self._lacks(run, "way to play its task again")

    def require_runner(self, run: StudyRun[Config], checkpoint: int) -> None:
        """Raise `WorkbenchError` if this run cannot play its task again, as it is now."""
        if not self.has("runner"):
            self._lacks(run, "way to play its task again")

    def access(self, run: StudyRun[Config], checkpoint: int) -> Hashable:
        """Differs whenever the user's code that may be run for a checkpoint does."""
        return None

    def targets(self, run: StudyRun[Config], checkpoint: int) -> Sequence[str]:
        """What probes read, where that differs from run to run."""
        return self.probe_targets

    def steered(self, run: StudyRun[Config], checkpoint: int) -> Sequence[str]:
        """The signals, among its runner's `steering_episodes`, that the lab offers to steer."""
        return self.targets(run, checkpoint)

    def changed_runner(self, run: StudyRun[Config], checkpoint: int, changes: Changes) -> Runner:
        """The same network on a task with these settings. `evaluate` must obey them too."""
        self._lacks(run, "way to change its task")

    def task_settings(self, run: StudyRun[Config], checkpoint: int) -> Sequence[TaskSetting]:
        """Those against which to plot the score. It is called in a worker, and may run code."""
        return ()

    def units(self, run: StudyRun[Config]) -> Sequence[UnitGroup]:
        """The groups of its hidden state."""
        if not self.has("episodes") or not (units := self.episodes(run, run.resolve(None)).units):
            self._lacks(run, "hidden states")
        return units

    def episode(self, run: StudyRun[Config], selection: Selection) -> Episodes:
        """The one episode that is on show."""
        if selection.seed is not None:
            return replays.played_again(run, selection)
        return self.episodes(run, run.resolve(selection.checkpoint)).episode(selection.episode)

    def play_episode(
        self, run: StudyRun[Config], checkpoint: int, seed: int, intervention: Intervention | None
    ) -> Episodes:
        """One that was not saved, with all that its views need. It is called in a worker."""
        return run.runner(checkpoint).rollout(np.array([seed]), intervention, record=True)

    def opening_seed(self, run: StudyRun[Config], selection: Selection, seed: int) -> Selection:
        """The selection that shows the episode from a seed that the user has typed."""
        return replays.with_seed(run, selection, seed)

    def same_start(
        self, run: StudyRun[Config], selection: Selection, other: StudyRun[Config], shown: Selection
    ) -> Selection:
        """`selection` of `run`, moved to the start of the episode that `other` has on show."""
        return replays.same_start(run, selection, other, shown)

    def logged_score(self, run: StudyRun[Config], checkpoint: int, seed: int) -> float | None:
        """What the episode from this seed scored when the run was made, if it was played then."""
        return replays.saved_score(run, checkpoint, seed)

    def landmarks(self, run: StudyRun[Config], selection: Selection) -> list[Landmark]:
        """What happens in the episode on show."""
        return replays.landmarks_of(self.episode(run, selection))

    def parting(self, one: Episodes, other: Episodes) -> int | None:
        """The first step at which two episodes from one start differ, if they ever do."""
        return replays.first_difference(one, other, "action", 1e-4)

    def discrete_actions(self, run: StudyRun[Config]) -> Sequence[str]:
        """Their names, if its actions are discrete and have any."""
        return ()

    def steps_per_decision(self, run: StudyRun[Config]) -> int:
        """For how many steps its agent repeats each action."""
        return 1

    def first_step(self, run: StudyRun[Config], selection: Selection) -> int:
        """The one to show when the run is opened."""
        return 0

    def steps(self, run: StudyRun[Config], selection: Selection) -> int:
        """How long that episode is."""
        return int(self.episode(run, selection).lengths[0])

    def first_episode(self, run: StudyRun[Config]) -> int:
        """The one to show when the run is opened."""
        return 0

    def alteration(self, run: StudyRun[Config], selection: Selection) -> str:
        """A sentence on how the selection departs from what was saved; empty if it does not."""
        if selection.intervention is None:
            return ""
        is_played = self.replays_episode or selection.seed is not None
        words = "What if: {change}." if is_played else "On the Intervene page: {change}."
        return Message(words, change=run.described(selection.intervention))

    def episode_note(self, run: StudyRun[Config], selection: Selection) -> str:
        """What to know when reading the hidden state of the episode on show."""
        if self.replays_episode or selection.seed is not None:
            return self.alteration(run, selection)
        return caution("The saved episode, unaltered.") if selection.intervention else ""

    def donor(self, run: StudyRun[Config], selection: Selection) -> Knob:
        """The control for a patch's `donor`, whose default is what None stands for here."""
        start = run.runner(selection.checkpoint).start_of(self.episode(run, selection))
        return Knob("seed", 0, 2**31 - 1, min(int(start[0]) + 1, 2**31 - 1), step=1)

    def donor_name(self, donor: float | None) -> str:
        """Words for the episode from which a patch copies."""
        return Message("the next seed") if donor is None else Message("seed {seed:.0f}", seed=donor)

    def runner_note(self, run: StudyRun[Config], checkpoint: int) -> str:
        """Sentences that must go with any number for which the task was played again."""
        return ""

    def clamp_note(self, run: StudyRun[Config]) -> str:
        """A sentence on what a clamp means in this run's network, if that is not plain."""
        return ""

    def forget_note(self, run: StudyRun[Config]) -> str:
        """The same for what `Forget` resets."""
        return ""

    def lab_episodes_name(self, count: int, each_condition: bool) -> str:
        """Words for `count` held-out episodes: in each condition, or in the lab's alone."""
        return Message("{count:,} held-out episodes", count=count)

    def prepare(self, run: StudyRun[Config]) -> Job[Any] | None:
        """What a worker should do, such as compiling, before `trajectories` can be quick."""
        return None

    def probe_data(self, run: StudyRun[Config], checkpoint: int) -> ProbeData | None:
        """What probes are fitted to, if not simply the held-out or the saved episodes."""
        return None

    def neuron_columns(self, run: StudyRun[Config], checkpoint: int) -> NeuronColumns | None:
        """For the table of neurons, in place of the correlations with `probe_targets`."""
        return None

    def trajectories(self, run: StudyRun[Config], selection: Selection) -> Trajectories | None:
        """The episodes to draw beside the one on show, if not the first saved ones."""
        return None

    def lab_report(self, run: StudyRun[Config], checkpoint: int, shared: LabReport) -> LabReport:
        """What `workbench probe` gives: the lab's `shared` results, with any of the study's own."""
        return shared

    def _lacks(self, run: RunFolder, what: str) -> NoReturn:
        kind = "an imported learning curve" if self.name == IMPORTED else f"a {self.name} run"
        raise WorkbenchError(f"{run.name} is {kind}, which has no {what}")
