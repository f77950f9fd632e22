"""Linear probes: what can be read from the hidden state, beside controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes, joined_columns
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences
from workbench.core.observations import is_observation
from workbench.core.statistics import correlations
from workbench.runs.lab_types import ProbeData
from workbench.runs.study import AnyRun

Fit = dict[str, dict[str, float]]  # R² by target, and by what it was read from

_FOLDS = 5
FEWEST_EPISODES = 20
_RIDGE = 1e-3  # on standardised features, for each row
_MOST_WINDOWS = 25
_MOST_EPISODES = 500
_MOST_ROWS = 100_000
_MOST_NUMBERS = 10_000_000  # of activity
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
    r = {}
    for name, target in data.targets.items():
        known = np.isfinite(target)
        r[name] = correlations(data.activity[known], target[known])
    return Readout(r, over_time(data), probe(data, data.step >= 0), data.note)


def _from_episodes(run: AnyRun, checkpoint: int) -> ProbeData:
    study = run.study
    episodes = (
        run.runner(checkpoint).baseline if study.has("runner") else study.episodes(run, checkpoint)
    )
    for name in study.probe_targets:
        if name not in episodes.steps:
            raise WorkbenchError(f"The episodes of {run.name} have no signal {name!r} to probe")
    return probe_data_of(episodes, study.probe_targets)


def probe_data_of(episodes: Episodes, targets: Sequence[str]) -> ProbeData:
    """Rows for probing these signals. Of many long episodes, only a sample is read.

    The controls ask whether the observation, or a clock, would have told as much.
    """
    lengths = episodes.lengths[:_MOST_EPISODES]
    most_rows = _MOST_NUMBERS // sum(group.size for group in episodes.units)
    stride = math.ceil(lengths.sum() / min(most_rows, _MOST_ROWS))
    parts = []
    for index, length in enumerate(lengths):
        columns = episodes.episode(index).steps
        steps = np.arange(min(index % stride, length - 1), length, stride)
        seen = [rows for name, rows in columns.items() if is_observation(name)]
        part = {name: columns[name][steps] for name in ("hidden", *targets)}
        if sum(rows[0].size for rows in seen) <= _MOST_OBSERVED:
            part |= {name: rows[steps] for name, rows in columns.items() if is_observation(name)}
        parts.append(part | {"/step": steps, "/episode": np.full(len(steps), index)})
    rows = joined_columns(parts)

    longest = int(lengths.max())
    controls = {"elapsed time": (rows["/step"][:, None] / longest) ** [1, 2, 3]}
    notes = []
    if seen := [_as_features(values) for name, values in rows.items() if is_observation(name)]:
        controls["observation"] = np.hstack(seen)
    else:
        notes.append("The observation is no control here, since it is absent or too large.")
    if stride > 1 or len(lengths) < len(episodes):
        sample = "From one step in {stride} of the first {count} saved episodes."
        notes.append(Message(sample, stride=stride, count=len(lengths)))
    return ProbeData(
        rows["/episode"],
        rows["/step"],
        rows["hidden"],
        controls,
        {name: rows[name].astype(float) for name in targets},
        math.ceil(longest / _MOST_WINDOWS),
        sentences(*notes),
        clips=True,
    )


def _as_features(observations: np.ndarray) -> np.ndarray:
    """[row, feature]. Whole numbers may be categories, so they are coded one-hot if few enough."""
    flat = observations.reshape(len(observations), -1)
    if flat.dtype.kind == "f":
        return flat
    values = [np.unique(column) for column in flat.T]
    if sum(map(len, values)) > 2 * _MOST_OBSERVED:
        return flat
    return np.hstack([column[:, None] == own for column, own in zip(flat.T, values, strict=True)])


def over_time(data: ProbeData) -> Probes:
    """A probe of its own for each window of steps that enough episodes reach."""
    window_of_row = data.step // data.window
    counts = {
        int(window): len(np.unique(data.episode[window_of_row == window]))
        for window in np.unique(window_of_row)
    }
    kept = [window for window, count in counts.items() if count >= FEWEST_EPISODES]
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
    """Fit the network, each control, and the network with shuffled labels, on these rows.

    A target is fitted where it is not NaN, together with those that have the same rows.
    """
    alike: dict[bytes, list[str]] = {}
    for name, target in data.targets.items():
        alike.setdefault((rows & np.isfinite(target)).tobytes(), []).append(name)
    fits: Fit = {}
    for known, names in alike.items():
        fits |= _probe(data, np.frombuffer(known, bool), names)
    return {name: fits[name] for name in data.targets}


def _probe(data: ProbeData, rows: np.ndarray, names: Sequence[str]) -> Fit:
    targets = np.column_stack([data.targets[name][rows] for name in names])
    shuffled = np.random.default_rng(0).permutation(targets)
    r2 = {
        source: cross_validated_r2(features[rows], targets, data.episode[rows], data.clips)
        for source, features in {"network": data.activity, **data.controls}.items()
    }
    r2["shuffled"] = cross_validated_r2(
        data.activity[rows], shuffled, data.episode[rows], data.clips
    )
    return {
        target: {source: float(values[index]) for source, values in r2.items()}
        for index, target in enumerate(names)
    }


def cross_validated_r2(
    features: np.ndarray, targets: np.ndarray, episode: np.ndarray, clips: bool = False
) -> np.ndarray:
    """Ridge regression for each column of `targets`. No episode is both fitted and tested.

    With `clips`, predictions stay within the range of the fitted targets. Otherwise one unusual
    episode among few can be extrapolated so far that it decides the result.
    """
    episodes, rank = np.unique(episode, return_inverse=True)
    if len(episodes) < FEWEST_EPISODES:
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
        if clips:
            fitted = targets[~test]
            predicted[test] = np.clip(predicted[test], fitted.min(axis=0), fitted.max(axis=0))
    variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.nan)
    return np.asarray(1 - ((targets - predicted) ** 2).mean(axis=0) / variance)
