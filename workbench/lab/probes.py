"""Linear probes: what can be read from the hidden state, beside three controls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

READERS = ("network", "untrained", "elapsed time", "shuffled")

Fit = dict[str, dict[str, float]]  # R² by target and reader

_FOLDS, _FEWEST_EPISODES = 5, 20
_RIDGE = 1e-3  # on standardised features, for each row


@dataclass(frozen=True, eq=False)
class Recording:
    """A row for each step of many episodes."""

    episode: np.ndarray
    step: np.ndarray
    activity: np.ndarray
    untrained: np.ndarray  # an untrained network's activity, given the same inputs
    clock: np.ndarray  # what a network would know that only counted steps
    targets: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Probes:
    steps: np.ndarray  # the middle of each window
    episodes: np.ndarray  # how many reach it
    r2: dict[str, dict[str, np.ndarray]]  # by target and reader


def over_time(recording: Recording, window: int = 1) -> Probes:
    """A probe of its own for each window of steps that enough episodes reach."""
    windows = recording.step // window
    counts = {
        int(each): len(np.unique(recording.episode[windows == each])) for each in np.unique(windows)
    }
    kept = [each for each, count in counts.items() if count >= _FEWEST_EPISODES]
    fits = [probe(recording, windows == each) for each in kept]
    return Probes(
        steps=np.array(kept) * window + (window - 1) / 2,
        episodes=np.array([counts[each] for each in kept], int),
        r2=collated(fits, recording.targets),
    )


def collated(fits: Sequence[Fit], targets: Iterable[str]) -> dict[str, dict[str, np.ndarray]]:
    return {
        target: {reader: np.array([fit[target][reader] for fit in fits]) for reader in READERS}
        for target in targets
    }


def probe(recording: Recording, rows: np.ndarray) -> Fit:
    episode = recording.episode[rows]
    targets = np.column_stack([each[rows] for each in recording.targets.values()])
    shuffled = np.random.default_rng(0).permutation(targets)
    pairs = (
        (recording.activity, targets),
        (recording.untrained, targets),
        (recording.clock, targets),
        (recording.activity, shuffled),
    )
    r2 = np.array(
        [cross_validated_r2(features[rows], labels, episode) for features, labels in pairs]
    )
    return {
        target: dict(zip(READERS, r2[:, index].tolist(), strict=True))
        for index, target in enumerate(recording.targets)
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
