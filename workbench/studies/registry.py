"""What the clients may know about a study."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from threading import Event
from typing import Any, NoReturn, Protocol

import numpy as np

import workbench.capture.config
import workbench.capture.curve
import workbench.capture.evaluation
import workbench.capture.lab.replay
import workbench.capture.lab.report
import workbench.capture.network
import workbench.capture.paper
import workbench.capture.training
import workbench.capture.views
import workbench.racing.agent
import workbench.racing.audit
import workbench.racing.browsing
import workbench.racing.config
import workbench.racing.curve
import workbench.racing.diagnostics
import workbench.racing.evaluation
import workbench.racing.importing
import workbench.racing.lab.report
import workbench.racing.paper
import workbench.racing.plan
import workbench.racing.sharing
import workbench.racing.training
import workbench.racing.views
from workbench.compare import comparison
from workbench.compare.arms import Measures
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.logs import curve as logs
from workbench.logs.views import IMPORTED, SOURCES
from workbench.runs.paper import Reproduction
from workbench.plots.plot import Table
from workbench.core.progress import Progress
from workbench.plots.selection import Selection
from workbench.core.settings import Settings
from workbench.store import RunFolder, RunWriter
from workbench.compare.views import shared_views, with_imports
from workbench.core.evaluation import EvaluationOptions
from workbench.plots.view import Page, View

Weights = dict[str, np.ndarray]
Report = tuple[dict[str, Any], Table]  # as JSON values, and for people


class Agent(Protocol):
    def reset(self) -> None: ...

    def act(self, observation: np.ndarray) -> Any: ...


def _absent(run: RunFolder, *_: object) -> NoReturn:
    what = (
        "an imported learning curve"
        if run.manifest.study == IMPORTED
        else f"a {run.manifest.study} run"
    )
    raise WorkbenchError(f"{run.name} is {what}, which has nothing for this")


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    unit: str  # what checkpoints count
    config_type: type[Settings]
    curve: Callable[[RunFolder], dict[str, np.ndarray]]
    progress: Callable[[RunFolder], Progress]
    measures: Measures
    views: tuple[View, ...]
    pages: tuple[Page, ...]
    # A study may leave out any of these.
    train: Callable[[RunWriter, Event, Executor], None] = _absent
    evaluate: Callable[[RunFolder, EvaluationOptions], Report] = _absent
    weights: Callable[[RunFolder, int | None], Weights] = _absent
    agent: Callable[[RunFolder, int | None], Agent] = _absent
    probe: Callable[[RunFolder, int | None, Intervention], tuple[dict[str, Any], list[Table]]] = (
        _absent
    )
    steps: Callable[[RunFolder, Selection], int] = _absent  # in the selected episode
    first_episode: Callable[[RunFolder], int] = lambda run: 0  # to show
    steps_per_second: float = 6  # in playback
    alteration: Callable[[RunFolder, Selection], str] = lambda run, selection: (
        ""
    )  # of the saved episode
    paper: Callable[[Sequence[RunFolder], Sequence[RunFolder]], Reproduction] | None = None
    examples: tuple[str, ...] = ()  # the bundled runs that `paper` is given beside the user's
    expected_seconds: Callable[[Any, int], float] | None = None  # for a config and workers
    warnings: Callable[[RunFolder], list[str]] = lambda run: []  # about how training went
    audit: Callable[[RunFolder], Report] | None = None  # of its data filter
    share: Callable[[RunWriter, Sequence[RunFolder]], None] | None = None  # stages, between arms
    importer: tuple[Callable[..., Any], Callable[[RunWriter, Any], None]] | None = None

    def view(self, name: str) -> View:
        for view in self.views:
            if view.name == name:
                return view
        names = ", ".join(view.name for view in self.views)
        raise WorkbenchError(f"Unknown figure {name!r} for a {self.name} run; choose from {names}")


_CAPTURE = Study(
    name="capture",
    unit="episodes",
    config_type=workbench.capture.config.CaptureConfig,
    train=workbench.capture.training.train,
    curve=workbench.capture.curve.read_curve,
    progress=workbench.capture.curve.progress,
    evaluate=workbench.capture.evaluation.evaluate,
    weights=workbench.capture.network.saved_weights,
    agent=workbench.capture.network.saved_agent,
    probe=workbench.capture.lab.report.probe,
    steps=workbench.capture.lab.replay.count_steps,
    alteration=workbench.capture.lab.replay.alteration,
    views=(
        *workbench.capture.views.VIEWS,
        *shared_views(
            workbench.capture.evaluation.MEASURES, workbench.capture.views.learning.learning_curve
        ),
    ),
    pages=workbench.capture.views.PAGES,
    measures=with_imports(workbench.capture.evaluation.MEASURES),
    paper=workbench.capture.paper.reproduction,
    examples=("capture-paper", "capture"),
)

_RACING = Study(
    name="racing",
    unit="generations",
    config_type=workbench.racing.config.RacingConfig,
    train=workbench.racing.training.train,
    curve=workbench.racing.curve.read_curve,
    progress=workbench.racing.plan.progress,
    evaluate=workbench.racing.evaluation.evaluate,
    weights=workbench.racing.agent.saved_weights,
    agent=workbench.racing.agent.saved_agent,
    probe=workbench.racing.lab.report.probe,
    steps=workbench.racing.browsing.count_steps,
    first_episode=workbench.racing.browsing.first_episode,
    alteration=workbench.racing.lab.report.alteration,
    steps_per_second=50,
    views=(
        *workbench.racing.views.VIEWS,
        *shared_views(
            workbench.racing.evaluation.MEASURES, workbench.racing.views.learning.learning_curve
        ),
    ),
    pages=workbench.racing.views.PAGES,
    expected_seconds=workbench.racing.plan.expected_seconds,
    warnings=workbench.racing.diagnostics.warnings,
    audit=workbench.racing.audit.audit,
    share=workbench.racing.sharing.share_stages,
    measures=with_imports(workbench.racing.evaluation.MEASURES),
    importer=(workbench.racing.importing.settings_for, workbench.racing.importing.write_stage),
    paper=workbench.racing.paper.reproduction,
    examples=("racing", "filter-study"),
)

_LOGS = Study(
    name=IMPORTED,
    unit="points",
    config_type=logs.LogConfig,
    curve=logs.read_curve,
    progress=logs.progress,
    measures=with_imports(logs.MEASURES),
    views=(*shared_views(logs.MEASURES), SOURCES),
    pages=(
        Page("Curve", left={"sources": 400}, centre={"learning-curve": 1}, right={}),
        replace(comparison.PAGE, left={"sources": 400}),
    ),
)

STUDIES = {study.name: study for study in (_CAPTURE, _RACING, _LOGS)}


def study_named(name: str) -> Study:
    if name not in STUDIES:
        raise WorkbenchError(f"Unknown study {name!r}; this version has {', '.join(STUDIES)}")
    return STUDIES[name]


def leading(studies: Iterable[Study]) -> Study:
    """The study whose views can show runs of all these. Imported curves go with any."""
    own = {study.name: study for study in studies if study.name != IMPORTED}
    if len(own) > 1:
        raise WorkbenchError("These runs are of different studies, whose scores do not compare")
    return next(iter(own.values()), _LOGS)
