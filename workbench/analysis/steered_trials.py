"""The episodes that steering is tested on, played unaltered so that they can be grouped."""

from dataclasses import replace

import numpy as np

from workbench.analysis.trials import with_choice
from workbench.compute.jobs import Job, analysis
from workbench.core.conditions import Groups, condition_of, signal_names
from workbench.core.errors import WorkbenchError
from workbench.plots.selection import key_of_seed
from workbench.runs.lab_types import TrialSource
from workbench.runs.study import AnyRun


def steered_trials_job(run: AnyRun, checkpoint: int | None) -> Job[TrialSource]:
    """Make the background job that plays the runner's `test_starts`, and keeps their signals."""
    return analysis("Grouping the steered episodes", _play_unaltered, run, checkpoint)


def _play_unaltered(run: AnyRun, checkpoint: int) -> TrialSource:
    source = run.lab_setup.steered_trials(checkpoint)
    if source is None:
        runner = run.runner(checkpoint)
        starts = runner.test_starts
        is_seeds = starts.dtype.kind in "iu"  # other starts cannot be opened
        keys = [key_of_seed(seed) for seed in starts.tolist()] if is_seeds else []
        source = TrialSource(runner.rollout(starts, record=True), np.array(keys, int), "")
    episodes = with_choice(run, source.episodes)
    steps = {name: np.array(episodes.steps[name]) for name in signal_names(episodes)}
    return replace(source, episodes=replace(episodes, steps=steps))


def groups_of_steered(steered: TrialSource, groups: Groups) -> np.ndarray | None:
    """Return each steered episode's group [episode], or None if they lack the condition."""
    try:
        condition = condition_of(steered.episodes, groups.condition.name)
    except WorkbenchError:
        return None
    is_same = condition.name == groups.condition.name and condition.is_known.any()
    return groups.index_of(condition.values) if is_same else None
