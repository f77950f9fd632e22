"""The CarRacing study of Yamachi, Kamaya, Kudoh and Hara."""

from collections.abc import Sequence

import numpy as np

from workbench.comparison.views import COMPARE_PAGE
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.messages import Message, caution, sentences
from workbench.plots.selection import Knob, Selection
from workbench.plots.view import Page
from workbench.racing import (
    browsing,
    changed_task,
    diagnostics,
    evaluation,
    importing,
    plan,
    sharing,
    training,
)
from workbench.racing.agent import saved_agent, saved_weights, units_of
from workbench.racing.audit import audit
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.curve import read_curve
from workbench.racing.editing import FILTER_KNOBS
from workbench.racing.lab import recording, report
from workbench.racing.landmarks import landmarks, parting
from workbench.racing.paper import reproduction
from workbench.racing.runner import RacingRunner, runner_of
from workbench.racing.views import PAGES, VIEWS, WITHOUT_NETWORKS
from workbench.racing.world_model import saved_world_model
from workbench.runs.lab_types import ProbeData
from workbench.runs.study import RolloutImporter, Study

_LAST_DONOR = 9999


class RacingStudy(Study[RacingConfig]):
    name = "racing"
    config_type = RacingConfig
    unit = "generations"
    views = VIEWS
    pages = PAGES
    picture = "observation"
    steps_per_second = 50
    seed_name = "track"
    parts_in = "paths"
    probe_targets = recording.TARGETS
    weight_maps = ("controller",)
    replay_note = "The agent on this track again, in the fast simulator."
    examples = ("racing", "filter-study", "paper-networks")
    importer = RolloutImporter(importing.settings_for, importing.write_stage)
    scores_its_curve = False

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    progress = staticmethod(plan.progress)
    expected_seconds = staticmethod(plan.expected_seconds)
    warnings = staticmethod(diagnostics.warnings)
    share_stages = staticmethod(sharing.share_stages)
    curve = staticmethod(read_curve)
    series_tables = staticmethod(evaluation.series_tables)
    curve_origin = staticmethod(evaluation.curve_origin)
    curve_task = staticmethod(evaluation.curve_task)
    evaluate = staticmethod(evaluation.evaluate)
    final_score = staticmethod(evaluation.final_score)
    changed_runner = staticmethod(changed_task.changed_runner)
    task_settings = staticmethod(changed_task.task_settings)
    weights = staticmethod(saved_weights)
    agent = staticmethod(saved_agent)
    audit = staticmethod(audit)
    paper = staticmethod(reproduction)
    episode = staticmethod(browsing.for_the_lab)
    same_start = staticmethod(browsing.same_start)
    opening_seed = staticmethod(browsing.opening_track)
    logged_score = staticmethod(browsing.logged_score)
    first_step = staticmethod(browsing.first_step)
    landmarks = staticmethod(landmarks)
    parting = staticmethod(parting)
    first_episode = staticmethod(browsing.first_episode)
    neuron_columns = staticmethod(report.neuron_columns)
    lab_report = staticmethod(report.lab_report)

    def compile_kernels(self, config: RacingConfig) -> None:
        from workbench.racing import fast_driving

        model = recording.untrained_model(config)
        cars = fast_driving.drive(model, np.zeros((1, *config.controller_shape)), [0], 1)
        cars.step([(0, 0, 0)])
        _ = cars.frames(), cars.on_road

    def pages_of(self, run: RacingRun) -> Sequence[Page]:
        if not run.manifest.pruned:
            return self.pages
        training = next(page for page in self.pages if page.follows_training)
        return [training.with_only(WITHOUT_NETWORKS), COMPARE_PAGE]

    def episodes(self, run: RacingRun, checkpoint: int) -> Episodes:
        """The agent's drives in stock CarRacing-v3, without their frames."""
        numbers = range(run.config.training.saved_episodes)
        return Episodes.concatenate([self.episode(run, Selection(checkpoint, n)) for n in numbers])

    def steps(self, run: RacingRun, selection: Selection) -> int:
        return browsing.selected_episode(run, selection).total_steps

    def steps_per_decision(self, run: RacingRun) -> int:
        return run.config.training.held_steps

    def units(self, run: RacingRun) -> Sequence[UnitGroup]:
        return units_of(run.config)

    def runner(self, run: RacingRun, checkpoint: int) -> RacingRunner:
        return RacingRunner(saved_world_model(run), saved_weights(run, checkpoint)["controller"])

    def alteration(self, run: RacingRun, selection: Selection) -> str:
        edited = "The filter is edited." if selection.reset(*FILTER_KNOBS) != selection else ""
        if selection.intervention is None:
            return edited
        change = run.described(selection.intervention)
        words = (
            "Where it is driven again: {change}."
            if selection.seed is None
            else "What if: {change}."
        )
        return sentences(edited, Message(words, change=change))

    def episode_note(self, run: RacingRun, selection: Selection) -> str:
        if selection.seed is not None:
            return self.alteration(run, selection)
        if selection.episode >= run.config.training.saved_episodes:
            return caution("The agent watches this rollout, unaltered.")
        saved = "The saved episode, unaltered."
        return caution(saved) if selection.intervention else saved

    def donor(self, run: RacingRun, selection: Selection) -> Knob:
        track = browsing.selected_on_a_track(run, selection.bare_episode).fact("track")
        return Knob("track", 0, _LAST_DONOR, min(track + 1, _LAST_DONOR), step=1)

    def donor_name(self, donor: float | None) -> str:
        return (
            Message("the next track") if donor is None else Message("track {seed:.0f}", seed=donor)
        )

    def forget_note(self, run: RacingRun) -> str:
        return "The LSTM's h and cell are reset. Its inputs stay, the last action among them."

    def lab_episodes_name(self, count: int, each_condition: bool) -> str:
        return Message("{count} held-out tracks in the fast simulator", count=count)

    def probe_data(self, run: RacingRun, checkpoint: int) -> ProbeData:
        return recording.probe_data_from(runner_of(run, checkpoint).lab_drives, run.config)
