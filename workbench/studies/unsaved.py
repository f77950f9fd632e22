"""A runner, or episodes in memory, presented as a run, so that the whole lab works on it."""

import os
import secrets
from collections.abc import Sequence
from copy import copy
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from workbench.analysis.probe_data import probe_data_of, probe_data_with
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.observations import is_observation
from workbench.core.runner import Runner
from workbench.core.settings import Settings
from workbench.core.signals import OWN_COLUMNS
from workbench.runs.browser import Browser
from workbench.runs.lab_setup import LabSetup
from workbench.runs.lab_types import ProbeData
from workbench.runs.scoring import Scoring
from workbench.runs.study import Study
from workbench.runs.wording import Wording
from workbench.store.manifest import FORMAT, Manifest
from workbench.studies.opening import Run
from workbench.studies.registry import with_shared_views

_NO_SIGNALS = (*OWN_COLUMNS, "value", "probabilities", "step")


class UnsavedRun(Run):
    """A finished run of one checkpoint that has no folder. It keeps its own analyses in memory.

    Args:
        source: A runner, or recorded episodes.
        seed: The network's number among the networks of one experiment.
        episodes: How many the lab plays. None keeps the runner's own number.
    """

    def __init__(self, source: Runner | Episodes, seed: int | None, episodes: int | None) -> None:
        name = "runner" if isinstance(source, Runner) else "episodes"
        self.source = _fresh_copy(source, episodes) if isinstance(source, Runner) else source
        self.path = Path(os.path.abspath(os.sep), "not saved", name)
        if seed is not None:
            self.path = self.path.parent / "networks" / f"seed-{seed}"
        self.study, self.config, self.live, self.own_results = _study(), Settings(), {}, {}
        self.lab_episodes = episodes
        self._manifest = Manifest(
            format=FORMAT,
            id=secrets.token_hex(16),
            study=self.study.name,
            preset="",
            seed=seed or 0,
            status="finished",
            created="",
            versions={},
            config={},
        )

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    def require_same_run(self) -> None:
        """Do nothing, since no other run can take its place."""

    def checkpoints(self) -> list[int]:
        return [0]


def _fresh_copy(runner: Runner, episodes: int | None) -> Runner:
    """Copy a runner without what it has played, since its model may have trained since then."""
    fresh = copy(runner)
    for name in list(vars(fresh)):
        is_own_choice = name == "test_starts" and episodes is None
        if isinstance(getattr(type(fresh), name, None), cached_property) and not is_own_choice:
            delattr(fresh, name)
    return fresh


class _UnsavedScoring(Scoring):
    scores_its_curve = False

    def has_real_seed(self) -> bool:
        return False


class _UnsavedWording(Wording):
    def checkpoint_name(self, checkpoint: int) -> str:
        """Give no name, since nothing says how long the network has trained."""
        return ""


class _UnsavedBrowser(Browser):
    run: UnsavedRun

    def discrete_actions(self) -> Sequence[str]:
        names = self.run.source.action_names if isinstance(self.run.source, Runner) else ()
        return names if len(names) > 1 else ()  # one name is that of a continuous action


class _UnsavedLabSetup(LabSetup):
    run: UnsavedRun
    has_own_signals = True

    def units(self) -> Sequence[UnitGroup]:
        source = self.run.source
        if not source.units or (isinstance(source, Episodes) and "hidden" not in source.steps):
            raise WorkbenchError(
                "There are no hidden states to analyse. A rollout keeps them only with record=True"
            )
        return source.units

    def require_runner(self, checkpoint: int) -> None:
        if isinstance(self.run.source, Episodes):
            raise WorkbenchError(
                "This method plays the task again, so it takes a run or a runner, and not Episodes"
            )

    def targets(self, checkpoint: int) -> Sequence[str]:
        return [
            name
            for name, rows in self.run.study.episodes(self.run, checkpoint).steps.items()
            if rows.ndim == 1
            and rows.dtype.kind in "biuf"
            and name not in _NO_SIGNALS
            and not is_observation(name)
        ]

    def probe_data(self, checkpoint: int) -> ProbeData:
        episodes, targets = self.run.study.episodes(self.run, checkpoint), self.targets(checkpoint)
        if isinstance(self.run.source, Runner):
            return probe_data_with(self.run.source, episodes, targets)
        return probe_data_of(episodes, targets)


class _UnsavedStudy(Study[Settings]):
    name = "unsaved"
    config_type = Settings
    scoring = _UnsavedScoring
    browser = _UnsavedBrowser
    wording = _UnsavedWording
    lab_setup = _UnsavedLabSetup

    def final_score(self, run: Any) -> tuple[float, str]:
        """Count the run as a finished seed. It has no score, and none is ever shown."""
        return 0.0, ""

    def episodes(self, run: Any, checkpoint: int) -> Episodes:
        source: Runner | Episodes = run.source
        if isinstance(source, Episodes):
            return source
        if run.lab_episodes and "baseline" not in vars(source):
            source.use_episodes(run.lab_episodes)
        return source.steering_episodes

    def runner(self, run: Any, checkpoint: int) -> Runner:
        runner: Runner = run.source
        return runner


@cache
def _study() -> Study[Any]:
    return with_shared_views(_UnsavedStudy())
