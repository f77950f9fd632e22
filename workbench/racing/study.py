"""The CarRacing study of Yamachi, Kamaya, Kudoh and Hara."""

from collections.abc import Mapping, Sequence

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.messages import Message, caution, sentences
from workbench.plots.selection import Selection
from workbench.racing import (
    browsing,
    changed_task,
    diagnostics,
    evaluation,
    format_1,
    importing,
    plan,
    sharing,
    training,
)
from workbench.racing.agent import saved_agent, saved_weights
from workbench.racing.audit import audit
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.curve import read_curve
from workbench.racing.editing import FILTER_KNOBS
from workbench.racing.lab import recording, report
from workbench.racing.landmarks import landmarks
from workbench.racing.methods_draft import methods_draft, methods_in_brief
from workbench.racing.paper import reproduction
from workbench.racing.replaying import simulator_for
from workbench.racing.runner import RacingRunner
from workbench.racing.views import PAGES, VIEWS
from workbench.racing.world_model import saved_world_model
from workbench.runs.paper import Paper
from workbench.runs.study import Study
from workbench.runs.training_plan import RolloutImporter, TrainingPlan
from workbench.runs.wording import Wording


class RacingWording(Wording):
    """Calls an episode a drive on a track, or a rollout that the agent only watches."""

    run: RacingRun
    seed_name = "track"
    parts_in = "paths"
    replay_note = "The agent on this track again, in the fast simulator."
    forget_note = "The LSTM's h and cell are reset. Its inputs stay, the last action among them."
    probes_note = "These were drives in the fast simulator, and z stood for the observation."

    def methods_draft(self) -> Mapping[str, Sequence[str]]:
        return methods_draft(self.run)

    def methods_in_brief(self) -> str:
        return methods_in_brief(self.run)

    def alteration(self, selection: Selection) -> str:
        edited = "The filter is edited." if selection.reset(*FILTER_KNOBS) != selection else ""
        if selection.intervention is None:
            return edited
        change = self.intervention_name(selection.intervention)
        words = (
            "Where it is driven again: {change}."
            if selection.seed is None
            else "What if: {change}."
        )
        return sentences(edited, Message(words, change=change))

    def episode_note(self, selection: Selection) -> str:
        if selection.seed is not None:
            return self.alteration(selection)
        if selection.episode >= self.run.config.training.saved_episodes:
            return caution("The agent watches this rollout, unaltered.")
        saved = "The saved episode, unaltered."
        return caution(saved) if selection.intervention else saved

    def simulator_note(self, selection: Selection) -> str:
        track = selection.seed
        if track is None or simulator_for(self.run, track, selection.task_changes) == "fast":
            return ""
        return Message(
            "This is stock CarRacing-v3. In the lab's fast simulator, it may end otherwise."
        )

    def donor_name(self, donor: float | None) -> str:
        return (
            Message("the next track") if donor is None else Message("track {seed:.0f}", seed=donor)
        )

    def lab_episodes_name(self, count: int, each_condition: bool) -> str:
        return Message("{count} held-out tracks in the fast simulator", count=count)


def _compile_kernels(config: RacingConfig) -> None:
    from workbench.racing import fast_driving

    model = recording.untrained_model(config)
    cars = fast_driving.drive(model, np.zeros((1, *config.controller_shape)), [0], 1)
    cars.step([(0, 0, 0)])
    _ = cars.frames(), cars.on_road


class RacingStudy(Study[RacingConfig]):
    """World Models on CarRacing, with a filter that drops off-road training data."""

    name = "racing"
    config_type = RacingConfig
    unit = "generations"
    probe_targets = recording.TARGETS
    weight_maps = ("controller",)
    views = VIEWS
    pages = PAGES
    upgrade_arrays = staticmethod(format_1.upgrade_arrays)

    scoring = evaluation.RacingScoring
    browser = browsing.RacingBrowser
    wording = RacingWording
    lab_setup = report.RacingLabSetup
    training_plan = TrainingPlan(
        warnings=diagnostics.warnings,
        expected_seconds=plan.expected_seconds,
        compile_kernels=_compile_kernels,
        share_stages=sharing.share_stages,
        importer=RolloutImporter(importing.settings_for, importing.write_stage),
    )
    paper = Paper(reproduction, ("racing", "filter-study", "paper-networks"), audit)

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    progress = staticmethod(plan.progress)
    curve = staticmethod(read_curve)
    final_score = staticmethod(evaluation.final_score)
    evaluate = staticmethod(evaluation.evaluate)
    weights = staticmethod(saved_weights)
    agent = staticmethod(saved_agent)
    episode = staticmethod(browsing.for_the_lab)
    landmarks = staticmethod(landmarks)
    changed_runner = staticmethod(changed_task.changed_runner)
    task_settings = staticmethod(changed_task.task_settings)

    def episodes(self, run: RacingRun, checkpoint: int) -> Episodes:
        """Return the agent's drives in stock CarRacing-v3, without their frames."""
        numbers = range(run.config.training.saved_episodes)
        return Episodes.concatenate([self.episode(run, Selection(checkpoint, n)) for n in numbers])

    def runner(self, run: RacingRun, checkpoint: int) -> RacingRunner:
        return RacingRunner(saved_world_model(run), saved_weights(run, checkpoint)["controller"])
