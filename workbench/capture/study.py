"""The object-capture study of Goto, Matsumoto and Shibata."""

from collections.abc import Mapping, Sequence

import numpy as np

from workbench.capture import (
    changed_task,
    evaluation,
    learning,
    network,
    table_one,
    training,
)
from workbench.capture.config import CaptureConfig, CaptureRun
from workbench.capture.curve import progress, read_curve
from workbench.capture.episodes import read_episodes, with_last_seen
from workbench.capture.lab import probing, replay, report, trials
from workbench.capture.methods_draft import methods_draft, methods_in_brief
from workbench.capture.paper import STUDY, reproduction
from workbench.capture.runner import STEERED, CaptureRunner, compile_job, units_of, with_vanishing
from workbench.capture.signals import TRUE_SIGNALS
from workbench.capture.views import PAGES, VIEWS, what_if
from workbench.compute.jobs import Job
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.events import named_events
from workbench.core.messages import Message
from workbench.plots.selection import Knob, Selection
from workbench.runs.lab_setup import LabSetup
from workbench.runs.lab_types import LabReport, NeuronColumns, ProbeData, Trajectories, TrialSource
from workbench.runs.paper import Paper
from workbench.runs.scoring import Scoring
from workbench.runs.study import Study
from workbench.runs.training_plan import TrainingPlan
from workbench.runs.wording import Wording


class CaptureScoring(Scoring):
    """A capture run is scored by the paper's Table 1, on held-out episodes."""

    run: CaptureRun
    decimals = 3
    scores_its_curve = False
    further_scores = evaluation.FURTHER_SCORES
    further_bounds = evaluation.FURTHER_BOUNDS

    def further_score(self, name: str) -> tuple[float, str]:
        return evaluation.further_score(self.run, name)

    def task(self) -> Mapping[str, object]:
        return dict(self.run.config.task)


class CaptureWording(Wording):
    """Calls an episode a launch, and names a patch's donor by its speed."""

    activity_label = "Output"
    seed_name = "launch"

    def methods_draft(self) -> Mapping[str, Sequence[str]]:
        return methods_draft(self.run)

    def methods_in_brief(self) -> str:
        return methods_in_brief(self.run)

    def alteration(self, selection: Selection) -> str:
        return replay.alteration(self.run, selection)

    def lab_episodes_name(self, count: int, each_condition: bool) -> str:
        return report.lab_episodes_name(count, each_condition)

    def donor_name(self, donor: float | None) -> str:
        if donor is None:
            return Message("the slowest launch")
        return Message("speed {speed:g}", speed=donor)


class CaptureLabSetup(LabSetup):
    """The lab reads the unseen object's speed and arrival, and looks for the paper's circuit."""

    run: CaptureRun
    conditions = trials.CONDITION_NAMES

    def units(self) -> Sequence[UnitGroup]:
        return units_of(self.run.config.network.neurons)

    def steerable_signals(self, checkpoint: int) -> Sequence[str]:
        return list(STEERED)

    def true_signals(self, checkpoint: int) -> Sequence[str]:
        return TRUE_SIGNALS

    def events(self, episodes: Episodes) -> dict[str, np.ndarray]:
        return named_events(with_vanishing(episodes))

    def prepare(self) -> Job[None] | None:
        return compile_job(self.run)

    def probe_data(self, checkpoint: int) -> ProbeData:
        return probing.recording_at(self.run, checkpoint)[0]

    def neuron_columns(self, checkpoint: int) -> NeuronColumns:
        return report.neuron_columns(self.run, checkpoint)

    def trajectories(self, selection: Selection) -> Trajectories:
        episodes, labels = what_if.swept_episodes(self.run, selection, "speed")
        return Trajectories(episodes, labels, "The hidden state at four speeds.")

    def trials(self, checkpoint: int) -> TrialSource:
        return trials.held_out_trials(self.run, checkpoint)

    def steered_trials(self, checkpoint: int) -> TrialSource:
        return trials.steered_trials(self.run, checkpoint)

    def donor(self, selection: Selection) -> Knob:
        task = self.run.config.task
        return Knob("speed", 0.01, task.field_height, task.speed_min)

    def lab_report(self, checkpoint: int, shared: LabReport) -> LabReport:
        return report.lab_report(self.run, checkpoint, shared)


def _compile_kernels(config: CaptureConfig) -> None:
    state, _ = learning.advance(config, 0, learning.untrained_state(config, 0), 1)
    runner = CaptureRunner(config.task, state.parameters)
    runner.rollout(runner.lab_starts[:1])


class CaptureStudy(Study[CaptureConfig]):
    """An Elman network learns by Q-learning to catch an object that it cannot always see."""

    name = "capture"
    config_type = CaptureConfig
    unit = "episodes"
    probe_targets = probing.TARGETS
    weight_maps = ("recurrent", "output")
    views = VIEWS
    pages = PAGES

    scoring = CaptureScoring
    browser = replay.CaptureBrowser
    wording = CaptureWording
    lab_setup = CaptureLabSetup
    training_plan = TrainingPlan(compile_kernels=_compile_kernels)
    paper = Paper(reproduction, ("capture-paper", "capture", STUDY))

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    progress = staticmethod(progress)
    curve = staticmethod(read_curve)
    final_score = staticmethod(evaluation.final_score)
    evaluate = staticmethod(table_one.evaluate)
    weights = staticmethod(network.saved_weights)
    episodes = staticmethod(read_episodes)
    landmarks = staticmethod(replay.landmarks)
    changed_runner = staticmethod(changed_task.changed_runner)
    task_settings = staticmethod(changed_task.task_settings)

    def agent(self, run: CaptureRun, checkpoint: int | None) -> network.CaptureAgent:
        return network.CaptureAgent(network.saved_weights(run, checkpoint))

    def episode(self, run: CaptureRun, selection: Selection) -> Episodes:
        return with_last_seen(replay.episode_of(run, selection))

    def runner(self, run: CaptureRun, checkpoint: int) -> CaptureRunner:
        parameters = network.saved_parameters(run.config, run.checkpoint(checkpoint))
        return CaptureRunner(run.config.task, parameters)
