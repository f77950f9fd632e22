"""Imported logs, as a study that has curves and scores but trains nothing."""

from dataclasses import replace

from workbench.comparison.views import COMPARE_PAGE
from workbench.core.messages import Message
from workbench.core.settings import Settings, setting
from workbench.importers import names
from workbench.logs.curve import LogConfig, progress, read_curve, tables_of
from workbench.logs.views import SOURCES
from workbench.plots.view import Page
from workbench.runs.study import IMPORTED, Study, StudyRun
from workbench.store.experiment import seed_in_name

LogRun = StudyRun[LogConfig]


class _SharedSource(Settings):
    """What the seeds of one arm have in common."""

    environment: str = setting("", "As the files name it.", "ours", form="text")
    reward: str = setting("", "The series that was taken as the reward.", "ours", form="text")


class _ArmConfig(Settings):
    source: _SharedSource


class LogStudy(Study[LogConfig]):
    name = IMPORTED
    config_type = LogConfig
    unit = "points"
    views = (SOURCES,)
    pages = (
        Page("Curve", left={"sources": 400}, centre={"learning-curve": 1}, right={}),
        replace(COMPARE_PAGE, left={"sources": 400}),
    )

    curve = staticmethod(read_curve)
    progress = staticmethod(progress)
    series_tables = staticmethod(tables_of)

    def final_score(self, run: LogRun) -> tuple[float, str]:
        source = run.config.source
        timeline = run.timeline()
        assert timeline is not None
        measure = "reward {span} of an imported log"
        if source.kind == "evaluations" or names.is_evaluation(source.reward):
            measure = "evaluation reward {span} of an imported log"
        return timeline.final_value, Message(measure, span=timeline.final_span)

    def environment(self, run: LogRun) -> str:
        return run.config.source.environment

    def curve_origin(self, run: LogRun) -> str:
        environment = run.config.source.environment
        return Message("Environment: “{name}”.", name=environment) if environment else ""

    def reward_name(self, run: LogRun) -> str:
        return run.config.source.reward

    def arm_settings(self, run: LogRun) -> tuple[Settings, str]:
        """Logs say little of their settings, so only their names can show that they are seeds."""
        source = run.config.source
        shared = _ArmConfig(
            source=_SharedSource(environment=source.environment, reward=source.reward)
        )
        if seed_in_name(run.path) is not None:
            return shared, ""
        return shared, source.pattern or str(run.path)

    def has_real_seed(self, run: LogRun) -> bool:
        return bool(run.config.source.seed)
