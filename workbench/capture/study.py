"""The object-capture study of Goto, Matsumoto and Shibata."""

from collections.abc import Mapping, Sequence

from workbench.capture import (
    changed_task,
    evaluation,
    learning,
    network,
    scored,
    table_one,
    training,
)
from workbench.capture.config import CaptureConfig, CaptureRun
from workbench.capture.constants import ACTIONS
from workbench.capture.curve import progress, read_curve
from workbench.capture.episodes import read_episodes, with_last_seen
from workbench.capture.lab import probing, replay, report
from workbench.capture.paper import STUDY, reproduction
from workbench.capture.runner import STEERED, CaptureRunner, compile_job, units_of
from workbench.capture.views import PAGES, VIEWS, what_if
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.messages import Message
from workbench.plots.selection import Knob, Selection
from workbench.runs.lab_types import ProbeData, Trajectories
from workbench.runs.study import Study


class CaptureStudy(Study[CaptureConfig]):
    """An Elman network learns by Q-learning to catch an object that it cannot always see."""

    name = "capture"
    config_type = CaptureConfig
    unit = "episodes"
    views = VIEWS
    pages = PAGES
    steps_per_second = 6
    decimals = 3
    activity_label = "Output"
    probe_targets = probing.TARGETS
    weight_maps = ("recurrent", "output")
    episode_knobs = replay.SCENARIO_KNOBS
    replays_episode = True
    seed_name = "launch"
    examples = ("capture-paper", "capture", STUDY)
    scores_its_curve = False
    further_scores = evaluation.FURTHER_SCORES
    further_bounds = evaluation.FURTHER_BOUNDS

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    curve = staticmethod(read_curve)
    progress = staticmethod(progress)
    evaluate = staticmethod(table_one.evaluate)
    final_score = staticmethod(evaluation.final_score)
    further_score = staticmethod(evaluation.further_score)
    changed_runner = staticmethod(changed_task.changed_runner)
    task_settings = staticmethod(changed_task.task_settings)
    weights = staticmethod(network.saved_weights)
    episodes = staticmethod(read_episodes)
    paper = staticmethod(reproduction)
    prepare = staticmethod(compile_job)
    same_start = staticmethod(replay.same_start)
    picture = "field"
    landmarks = staticmethod(replay.landmarks)
    alteration = staticmethod(replay.alteration)
    neuron_columns = staticmethod(report.neuron_columns)
    lab_episodes_name = staticmethod(report.lab_episodes_name)
    lab_report = staticmethod(report.lab_report)

    def compile_kernels(self, config: CaptureConfig) -> None:
        state, _ = learning.advance(config, 0, learning.untrained(config, 0), 1)
        runner = CaptureRunner(config.task, state.parameters)
        runner.rollout(runner.lab_starts[:1])

    def task(self, run: CaptureRun) -> Mapping[str, object]:
        return dict(run.config.task)

    def agent(self, run: CaptureRun, checkpoint: int | None) -> network.Agent:
        return network.Agent(network.saved_weights(run, checkpoint))

    def episode(self, run: CaptureRun, selection: Selection) -> Episodes:
        return with_last_seen(replay.episode_of(run, selection))

    def opening_seed(self, run: CaptureRun, selection: Selection, seed: int) -> Selection:
        return selection.with_episode(scored.number_of(seed))

    def discrete_actions(self, run: CaptureRun) -> Sequence[str]:
        return ACTIONS

    def units(self, run: CaptureRun) -> Sequence[UnitGroup]:
        return units_of(run.config.network.neurons)

    def runner(self, run: CaptureRun, checkpoint: int) -> CaptureRunner:
        parameters = network.saved_parameters(run.config, run.checkpoint(checkpoint))
        return CaptureRunner(run.config.task, parameters)

    def steered(self, run: CaptureRun, checkpoint: int) -> Sequence[str]:
        return list(STEERED)

    def donor(self, run: CaptureRun, selection: Selection) -> Knob:
        return Knob("speed", 0.01, run.config.task.field_height, run.config.task.speed_min)

    def donor_name(self, donor: float | None) -> str:
        if donor is None:
            return Message("the slowest launch")
        return Message("speed {speed:g}", speed=donor)

    def probe_data(self, run: CaptureRun, checkpoint: int) -> ProbeData:
        return probing.recording_at(run, checkpoint)[0]

    def trajectories(self, run: CaptureRun, selection: Selection) -> Trajectories:
        episodes, labels = what_if.swept_episodes(run, selection, "speed")
        return Trajectories(episodes, labels, "The hidden state at four speeds.")
