"""Imported logs, as a study that has curves and scores but trains nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from workbench.comparison.views import COMPARE_PAGE
from workbench.core.messages import Message
from workbench.core.settings import Settings, setting
from workbench.importers import names
from workbench.logs.curve import LogConfig, progress, read_curve, tables_of
from workbench.logs.views import SOURCES
from workbench.plots.view import Page
from workbench.runs.scoring import Scoring
from workbench.runs.study import IMPORTED, Study, StudyRun
from workbench.runs.wording import Wording, to_do
from workbench.store.experiment import seed_in_name
from workbench.store.series import SeriesTable

LogRun = StudyRun[LogConfig]


class _SharedSource(Settings):
    """The settings that the imported seeds of one arm have in common."""

    environment: str = setting("", "As the files name it.", "ours", form="text")
    reward: str = setting("", "The series that was taken as the reward.", "ours", form="text")


class _ArmConfig(Settings):
    source: _SharedSource


class LogScoring(Scoring):
    """An imported log is described by what its files and their names say."""

    run: LogRun

    def series_tables(self) -> Sequence[SeriesTable]:
        return tables_of(self.run)

    def environment(self) -> str:
        return self.run.config.source.environment

    def curve_origin(self) -> str:
        environment = self.run.config.source.environment
        return Message("Environment: “{name}”.", name=environment) if environment else ""

    def reward_name(self) -> str:
        return self.run.config.source.reward

    def arm_settings(self) -> tuple[Settings, str]:
        """Return the settings and the name by which imported runs are grouped into arms.

        Logs say little of their settings, so only their names can show that they are seeds.
        """
        source = self.run.config.source
        shared = _ArmConfig(
            source=_SharedSource(environment=source.environment, reward=source.reward)
        )
        if seed_in_name(self.run.path) is not None:
            return shared, ""
        return shared, source.pattern or str(self.run.path)

    def has_real_seed(self) -> bool:
        return bool(self.run.config.source.seed)


class LogWording(Wording):
    """A log says little of how it was made, so its methods are mostly for the author to write."""

    run: LogRun

    def methods_draft(self) -> Mapping[str, Sequence[str]]:
        source = self.run.config.source
        task = f" on “{source.environment}”" * bool(source.environment)
        series = f", whose series “{source.reward}” was taken as the reward" * bool(source.reward)
        return {
            "Task and training": [
                f"The curves of training{task} were imported from another tool's logs{series}.",
                to_do("describe the task, the agent and its training"),
            ]
        }


class LogStudy(Study[LogConfig]):
    """Other tools' logs, which have curves and scores but no network."""

    name = IMPORTED
    config_type = LogConfig
    unit = "points"
    views = (SOURCES,)
    pages = (
        Page("Curve", left={"sources": 400}, centre={"learning-curve": 1}, right={}),
        replace(COMPARE_PAGE, left={"sources": 400}),
    )

    scoring = LogScoring
    wording = LogWording

    curve = staticmethod(read_curve)
    progress = staticmethod(progress)

    def final_score(self, run: LogRun) -> tuple[float, str]:
        source = run.config.source
        timeline = run.timeline()
        assert timeline is not None
        measure = "reward {span} of an imported log"
        if source.kind == "evaluations" or names.is_evaluation(source.reward):
            measure = "evaluation reward {span} of an imported log"
        return timeline.final_value, Message(measure, span=timeline.final_span)
