"""Linear probes: what can be read from the hidden state, beside controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.core.errors import WorkbenchError
from workbench.core.statistics import correlations
from workbench.runs.lab_types import ProbeData
from workbench.runs.study import AnyRun

Fit = dict[str, dict[str, float]]  # R² by target, and by what it was read from

_FOLDS = 5
_FEWEST_EPISODES = 20
_RIDGE = 1e-3  # on standardised features, for each row
_MOST_WINDOWS = 25
_MOST_OBSERVED = 512  # numbers in an observation that is probed as a control


@dataclass(frozen=True, eq=False)
class Probes:
    """A probe for each window of steps.

    Attributes:
        steps: [window]: its middle.
        episodes: [window]: how many reach it.
        r2: [window], by target and by what it was read from.
    """

    steps: np.ndarray
    episodes: np.ndarray
    r2: dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Readout:
    """All that is read from one network's activity.

    Attributes:
        r: [neuron]: Pearson's correlation with each target.
        whole: Of one probe for all steps.
        note: Sentences on how the rows were made.
    """

    r: dict[str, np.ndarray]
    over_time: Probes
    whole: Fit
    note: str


def readout_job(run: AnyRun, checkpoint: int | None) -> Job[Readout]:
    return job("Fitting the probes", _readout, run, checkpoint)


def _readout(run: AnyRun, checkpoint: int) -> Readout:
    data = run.study.probe_data(run, checkpoint) or _from_episodes(run, checkpoint)
    r = {name: correlations(data.activity, target) for name, target in data.targets.items()}
    return Readout(r, over_time(data), probe(data, data.step >= 0), data.note)


def _from_episodes(run: AnyRun, checkpoint: int) -> ProbeData:
    """The controls ask whether the observation, or a clock, would have told as much."""
    study = run.study
    episodes = (
        run.runner(checkpoint).baseline if study.has("runner") else study.episodes(run, checkpoint)
    )
    for name in study.probe_targets:
        if name not in episodes.steps:
            raise WorkbenchError(f"The episodes of {run.name} have no signal {name!r} to probe")
    step, longest = episodes.step_of_row, int(episodes.lengths.max())
    controls = {"elapsed time": (step[:, None] / longest) ** [1, 2, 3]}
    seen = episodes.steps.get("observation")
    if seen is not None and seen[0].size <= _MOST_OBSERVED:
        controls["observation"] = seen.reshape(len(seen), -1)
    return ProbeData(
        episodes.episode_of_row,
        step,
        episodes.steps["hidden"],
        controls,
        {name: episodes.steps[name].astype(float) for name in study.probe_targets},
        window=math.ceil(longest / _MOST_WINDOWS),
    )


def over_time(data: ProbeData) -> Probes:
    """A probe of its own for each window of steps that enough episodes reach."""
    window_of_row = data.step // data.window
    counts = {
        int(window): len(np.unique(data.episode[window_of_row == window]))
        for window in np.unique(window_of_row)
    }
    kept = [window for window, count in counts.items() if count >= _FEWEST_EPISODES]
    return Probes(
        steps=np.array(kept) * data.window + (data.window - 1) / 2,
        episodes=np.array([counts[window] for window in kept], int),
        r2=stacked([probe(data, window_of_row == window) for window in kept]),
    )


def stacked(fits: Sequence[Fit]) -> dict[str, dict[str, np.ndarray]]:
    """Like one fit, but with an array of the R² of them all."""
    return {
        target: {source: np.array([fit[target][source] for fit in fits]) for source in sources}
        for target, sources in (fits[0] if fits else {}).items()
    }


def probe(data: ProbeData, rows: np.ndarray) -> Fit:
    """Fit the network, each control, and the network with shuffled labels, on these rows."""
    targets = np.column_stack([target[rows] for target in data.targets.values()])
    shuffled = np.random.default_rng(0).permutation(targets)
    r2 = {
        source: cross_validated_r2(features[rows], targets, data.episode[rows])
        for source, features in {"network": data.activity, **data.controls}.items()
    }
    r2["shuffled"] = cross_validated_r2(data.activity[rows], shuffled, data.episode[rows])
    return {
        target: {source: float(values[index]) for source, values in r2.items()}
        for index, target in enumerate(data.targets)
    }


def cross_validated_r2(
    features: np.ndarray, targets: np.ndarray, episode: np.ndarray
) -> np.ndarray:
    """Ridge regression for each column of `targets`. No episode is both fitted and tested."""
    episodes, rank = np.unique(episode, return_inverse=True)
    if len(episodes) < _FEWEST_EPISODES:
        return np.full(targets.shape[1], np.nan)
    predicted = np.empty(targets.shape)
    for fold in range(_FOLDS):
        test = rank % _FOLDS == fold
        known, centre = features[~test].astype(float), targets[~test].mean(axis=0)
        mean, spread = known.mean(axis=0), np.maximum(known.std(axis=0), 1e-4)
        x = (known - mean) / spread
        weights = np.linalg.solve(
            x.T @ x + _RIDGE * len(x) * np.eye(x.shape[1]), x.T @ (targets[~test] - centre)
        )
        predicted[test] = (features[test] - mean) / spread @ weights + centre
    variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.nan)
    return np.asarray(1 - ((targets - predicted) ** 2).mean(axis=0) / variance)
