"""Linear probes and correlations: what can be read from the hidden state, beside controls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from workbench.analysis.probe_data import OBSERVED, PRESENT, UNTRAINED, probe_data
from workbench.analysis.probe_verdicts import Decoding, Errors, by_step_note, judge, untrained_note
from workbench.analysis.ridge import FEWEST_EPISODES, fold_of, predictions
from workbench.compute.jobs import Advance, Job, Steps, analysis, run_to_completion
from workbench.compute.sharing import Preparation, shared_results
from workbench.core.messages import sentences
from workbench.core.moments import START
from workbench.core.names import match_name
from workbench.core.statistics import centred_within, correlations
from workbench.runs.lab_types import ProbeData
from workbench.runs.study import AnyRun

Fit = dict[str, dict[str, float]]  # R² by target, and by what it was read from

_LEAST_SHARE = 0.2  # of all episodes, that must reach a step for it to be probed
MOST_CATEGORIES = 16
_WORTH_SHARING = 1500  # rows and neurons, from which a fit takes longer than starting a helper


@dataclass(frozen=True, eq=False)
class Correlations:
    """Pearson's r with one target. Each array may have a first axis for windows of steps.

    Attributes:
        r: [neuron]
        given_clock: [neuron]: only between rows in which a clock reads the same.
        control: The largest |r| of any untrained unit, with the clock held fixed; NaN if none.
    """

    r: np.ndarray
    given_clock: np.ndarray
    control: np.ndarray


@dataclass(frozen=True, eq=False)
class Readout:
    """What is read from one network's activity, with all steps together.

    Attributes:
        correlations: By target.
        whole: The R² of one probe that is fitted to all steps.
        decodings: By target, in the rows that `focus_name` describes.
        note: Sentences on how the rows were made.
        episodes: How many episodes have such rows.
    """

    correlations: dict[str, Correlations]
    whole: Fit
    decodings: dict[str, Decoding]
    focus_name: str
    note: str
    episodes: int


@dataclass(frozen=True, eq=False)
class Probes:
    """A probe for each window of steps.

    Attributes:
        steps: [window]: its middle, counted from the event.
        episodes: [window]: how many reach it.
        r2: [window], by target and by what it was read from.
        correlations: By target.
    """

    event: str
    steps: np.ndarray
    episodes: np.ndarray
    r2: dict[str, dict[str, np.ndarray]]
    correlations: dict[str, Correlations]


@dataclass(frozen=True, eq=False)
class ProbesOverTime:
    """All that the panels of probes need. `events` are those to which they can be aligned."""

    aligned: Probes
    events: Sequence[str]
    readout: Readout


def readout_job(run: AnyRun, checkpoint: int | None) -> Job[Readout]:
    """Make the background job that fits one probe to all steps, and judges each signal."""
    return analysis("Fitting the probes", _readout, run, checkpoint)


def over_time_job(run: AnyRun, checkpoint: int | None, event: str = "") -> Job[ProbesOverTime]:
    """Make the background job that probes each window of steps.

    The windows are aligned to `event`, by default the study's first.
    """
    return analysis("Fitting the probes", _over_time, run, checkpoint, event)


def probe_remark(target: str, readouts: Sequence[Readout]) -> str:
    """Return what must go with one target's R² in these networks, beside its usual control."""
    decodings = [r.decodings[target] for r in readouts if target in r.decodings]
    return sentences(by_step_note(target, decodings), untrained_note(target, decodings))


def _data(run: AnyRun, checkpoint: int) -> ProbeData:
    return Job("Reading the episodes", probe_data, run, checkpoint, large=True).result()


def _readout(run: AnyRun, checkpoint: int) -> Readout:
    return read_out(_data(run, checkpoint))


def read_out(data: ProbeData) -> Readout:
    """Fit one probe to all steps, and judge each target in the rows that the data focus on."""
    everything = np.ones(len(data.step), bool)
    whole = _test_errors(data, everything)
    focused = whole if data.focus is None else _test_errors(data, data.focus)
    by_step = _mean_r2_by_step(data) if data.focus is None else {}
    return Readout(
        correlate(data, everything),
        {name: errors.r2 for name, errors in whole.items()},
        {
            name: replace(judge(data, errors), r2_by_step=by_step.get(name, np.nan))
            for name, errors in focused.items()
        },
        data.focus_name,
        data.note,
        len(np.unique(data.episode[everything if data.focus is None else data.focus])),
    )


def _mean_r2_by_step(data: ProbeData) -> dict[str, float]:
    """Return the mean R² of a probe for each window, for each target that varies within one."""
    probes = over_time(replace(data, controls={}, untrained_units=None))
    return {
        name: float(np.average(r2["network"][known], weights=probes.episodes[known]))
        for name, r2 in probes.r2.items()
        if (known := np.isfinite(r2["network"])).any()
    }


def _over_time(run: AnyRun, checkpoint: int, event: str) -> Steps[ProbesOverTime]:
    data = _data(run, checkpoint)
    events = list(dict.fromkeys([*data.events, START]))
    aligned = yield from _probe_windows(data, match_name(event or events[0], events, "event"))
    return ProbesOverTime(aligned, events, readout_job(run, checkpoint).result())


def over_time(data: ProbeData, event: str = START) -> Probes:
    """Fit a separate probe to each window of steps that enough episodes reach."""
    return run_to_completion(_probe_windows(data, event))


def _probe_windows(data: ProbeData, event: str) -> Steps[Probes]:
    at_event = np.zeros_like(data.step) if event == START else data.events[event][data.episode]
    window_of_row = (data.step - at_event) // data.window
    fewest = max(FEWEST_EPISODES, _LEAST_SHARE * len(np.unique(data.episode[at_event >= 0])))
    windows = np.unique(window_of_row[at_event >= 0]).tolist()
    kept, counts, fits, correlated = [], [], [], []
    for done, window in enumerate(windows):
        yield Advance(done, len(windows))
        rows = (window_of_row == window) & (at_event >= 0)
        if (count := len(np.unique(data.episode[rows]))) >= fewest:
            kept.append(window * data.window + (data.window - 1) / 2)
            counts.append(count)
            fits.append(probe(data, rows))
            correlated.append(correlate(data, rows))
    by_target = {
        name: Correlations(
            np.array([window[name].r for window in correlated]),
            np.array([window[name].given_clock for window in correlated]),
            np.array([window[name].control for window in correlated]),
        )
        for name in data.targets
    }
    return Probes(event, np.array(kept, float), np.array(counts, int), stack_fits(fits), by_target)


def stack_fits(fits: Sequence[Fit]) -> dict[str, dict[str, np.ndarray]]:
    """Stack several fits into arrays of R² [fit], by target and source."""
    return {
        target: {source: np.array([fit[target][source] for fit in fits]) for source in sources}
        for target, sources in (fits[0] if fits else {}).items()
    }


def correlate(data: ProbeData, rows: np.ndarray) -> dict[str, Correlations]:
    """Correlate each neuron with each target, in the `rows` where the target is not NaN."""
    by_target = {}
    for known, names in _by_known_rows(data, rows):
        clock = (data.step if data.clock is None else data.clock)[known]
        activity = data.activity[known]
        centred = centred_within(activity, clock)
        untrained = None
        if data.untrained_units is not None:
            untrained = centred_within(data.untrained_units[known], clock)
        for name in names:
            target = data.targets[name][known]
            centred_target = centred_within(target, clock)
            control = (
                np.nan if untrained is None else np.abs(correlations(untrained, centred_target))
            )
            by_target[name] = Correlations(
                correlations(activity, target),
                correlations(centred, centred_target),
                np.fmax.reduce(np.ravel(control)),
            )
    return {name: by_target[name] for name in data.targets}


def probe(data: ProbeData, rows: np.ndarray) -> Fit:
    """Fit the network, each control, and the network with shuffled labels, on these rows.

    A target is fitted where it is not NaN, together with those that have the same rows.
    """
    return {name: errors.r2 for name, errors in _test_errors(data, rows).items()}


def _by_known_rows(data: ProbeData, rows: np.ndarray) -> list[tuple[np.ndarray | slice, list[str]]]:
    """Group the targets by the rows in which they are known. A slice, for all, copies nothing."""
    alike: dict[bytes, list[str]] = {}
    for name, target in data.targets.items():
        alike.setdefault((rows & np.isfinite(target)).tobytes(), []).append(name)
    masks = [(np.frombuffer(known, bool), names) for known, names in alike.items()]
    return [(slice(None) if known.all() else known, names) for known, names in masks]


def _test_errors(data: ProbeData, rows: np.ndarray) -> dict[str, Errors]:
    """Return each target's probe errors. Each source gets the best readout that is tried for it."""
    by_target = {}
    for known, names in _by_known_rows(data, rows):
        _, episode = np.unique(data.episode[known], return_inverse=True)
        targets = np.column_stack([data.targets[name][known] for name in names])
        clock = (data.step if data.clock is None else data.clock)[known]
        readouts = _Readouts(targets, episode, clock, data.clips)
        errors, activity = {}, data.activity[known]
        controls = list(data.controls.items())
        if PRESENT in data.controls and data.memoryless_activity is not None:
            controls.append((PRESENT, data.memoryless_activity))
        of_controls = (
            partial(readouts.errors, features[known], source not in (OBSERVED, UNTRAINED))
            for source, features in controls
        )
        fits = _results_of(
            chain([partial(readouts.with_shuffled, activity)], of_controls),
            data.memoryless_activity is not None and min(activity.shape) >= _WORTH_SHARING,
        )
        errors["network"], shuffled = next(fits)
        for (source, _), fit in zip(controls, fits, strict=True):
            errors[source] = _best([errors[source], fit]) if source in errors else fit
        errors["shuffled"] = shuffled
        for index, name in enumerate(names):
            target = targets[:, index]
            spread = target - target.mean() if len(target) and np.ptp(target) else target * np.nan
            by_source = {source: squared[index] for source, squared in errors.items()}
            by_target[name] = Errors(by_source, np.bincount(episode, spread**2))
    return {name: by_target[name] for name in data.targets}


def _results_of(fits: Iterable[Callable[[], Any]], is_shared: bool) -> Iterator[Any]:
    """Yield each fit's result. With `is_shared`, helpers may make some of the fits."""
    if not is_shared:
        return (fit() for fit in fits)
    calls = list(fits)
    imports = Preparation(__name__, partial(len, [_Readouts]))  # to unpickle it imports this module
    return shared_results(lambda index: calls[index](), calls, imports)


class _Readouts:
    """Predicts the same targets from one source after another, and gives the squared errors.

    The errors are [target, test or training, episode]. A target with 3 to 16 values may be a
    category, whose code need not be linear. It is also classified, and then predicted as its mean
    under the classifier's probabilities.

    Args:
        targets: [row, target]
        episode: [row], counted from 0.
        clock: [row]: equal where a clock reads the same.
        clips: Whether to keep predictions within the range of the fitted targets. Otherwise one
            unusual episode among few can be extrapolated so far that it decides the result.
    """

    def __init__(
        self, targets: np.ndarray, episode: np.ndarray, clock: np.ndarray, clips: bool
    ) -> None:
        self._targets, self._episode = targets, episode
        coded = [np.unique(target, return_inverse=True) for target in targets.T]
        self._classified = [
            n for n, (levels, _) in enumerate(coded) if 2 < len(levels) <= MOST_CATEGORIES
        ]
        self._values = [coded[n][0] for n in self._classified]
        codes = [coded[n][1] for n in self._classified]
        self._codes = np.column_stack(codes) if codes else None
        self._by_clock = np.zeros(targets.shape)
        self._low, self._high = np.full((2, *targets.shape), [[[-np.inf]], [[np.inf]]])
        _, reading = np.unique(clock, return_inverse=True)
        for fold in np.unique(fold_of(episode)) if episode.max(initial=0) else ():
            test = fold_of(episode) == fold
            self._by_clock[test] = _means_by(reading[~test], targets[~test], reading[test])
            if clips:
                self._low[test], self._high[test] = targets[~test].min(0), targets[~test].max(0)

    def errors(self, features: np.ndarray, has_clock: bool) -> np.ndarray:
        """Return the squared errors of the best readout from `features` [row, feature].

        With `has_clock`, one readout predicts each step's mean, and fits only the residual.
        """
        if not has_clock:
            return self._errors(features, self._targets[:, :0])[0]
        plain, beyond_clock = self._errors(features, self._targets - self._by_clock)
        return _best([plain, self._squared(self._by_clock + beyond_clock)])

    def with_shuffled(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the errors, and those when the targets' rows are shuffled."""
        shuffled = np.random.default_rng(0).permutation(self._targets)
        errors, predicted = self._errors(features, shuffled)
        return errors, self._squared(predicted, shuffled)

    def _errors(self, features: np.ndarray, further: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets' errors, and the predictions of `further` [row, column] too."""
        columns = np.hstack([self._targets, further])
        predicted, probabilities = predictions(features, columns, self._episode, self._codes)
        linear, of_further = np.split(predicted, [self._targets.shape[1]], axis=2)
        classified = linear.copy()
        for place, (index, values) in enumerate(zip(self._classified, self._values, strict=True)):
            classified[:, :, index] = probabilities[:, :, place, : len(values)] @ values
        return _best([self._squared(linear), self._squared(classified)]), of_further

    def _squared(self, predicted: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
        truth = self._targets if truth is None else truth
        errors = (np.clip(predicted, self._low, self._high) - truth) ** 2
        return np.array(
            [
                [np.bincount(self._episode, rows) for rows in of_target]
                for of_target in errors.transpose(2, 0, 1)
            ]
        )


def _best(tried: list[np.ndarray]) -> np.ndarray:
    """Return, for each target, the errors of the readout with the lowest test error."""
    errors = np.array(tried)
    return np.asarray(
        errors[errors[:, :, 0].sum(axis=2).argmin(axis=0), np.arange(errors.shape[1])]
    )


def _means_by(groups: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the mean of `values` [row, column] in each `wanted` group, or else in the next."""
    occurring, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(group, column) / counts for column in values.T])
    return np.asarray(means[np.minimum(np.searchsorted(occurring, wanted), len(occurring) - 1)])


def cross_validated_r2(
    features: np.ndarray, targets: np.ndarray, episode: np.ndarray
) -> np.ndarray:
    """Return the R² [target] of a ridge regression. No episode is both fitted and tested."""
    _, rank = np.unique(episode, return_inverse=True)
    errors = (targets - predictions(features, targets, rank)[0][0]) ** 2
    variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.nan)
    return np.asarray(1 - errors.mean(axis=0) / variance)
