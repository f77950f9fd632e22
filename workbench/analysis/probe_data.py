"""The rows that probes are fitted to, and the controls that are probed beside the network."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from workbench.core.episodes import Episodes, joined_columns
from workbench.core.errors import WorkbenchError
from workbench.core.events import event_columns, events_of
from workbench.core.lazy_columns import row_shape
from workbench.core.messages import Message
from workbench.core.observation_features import MOST_NUMBERS, ObservationCoder, reduced_observations
from workbench.core.observations import is_observation
from workbench.core.previous_inputs import previous_columns, previous_inputs_of
from workbench.core.runner import Runner
from workbench.runs.lab_types import ProbeData
from workbench.runs.study import AnyRun

# The controls. The first three know only the present, and the others have an untrained memory.
CLOCK, OBSERVED, PRESENT = "elapsed time", "observation", "observation and clock"
UNTRAINED, STRONG_CONTROL = UNTRAINED_CONTROLS = "untrained", "leaky units and clock"
MOST_EPISODES = 500

_MOST_WINDOWS = 25
_FEWEST_ROWS, _MOST_ROWS = 2_500, 100_000  # with fewer, too few episodes would reach each window
_MOST_NUMBERS = 10_000_000  # of activity, or of observations
_NONLINEAR_UNITS = 160
_MOST_LAGS, _MOST_LAGGED = 4, 128  # steps and numbers, of past observations
_SAMPLE_ROWS, _SAMPLE_NUMBERS = (
    20_000,
    2_000_000,
)  # that give the observation's scale and categories
_FEWEST_LEAKY, _MOST_LEAKY = 32, 256


class LeakyUnits:
    """An untrained network with a usable memory. Each unit sums a random mix of the inputs.

    Its time constants are spread from one step to four times the longest episode.

    Args:
        sample: [row, feature]: inputs, from which their scale is taken.
        neurons: How many the network under test has. This one has as many, from 32 to 256.
        longest: The steps of the longest episode.
    """

    def __init__(self, sample: np.ndarray, neurons: int, longest: int) -> None:
        count = min(max(neurons, _FEWEST_LEAKY), _MOST_LEAKY)
        deviation = sample.std(axis=0, dtype=float)
        gain = 0.5 / np.sqrt(sample.shape[1]) / np.where(deviation > 0, deviation, np.inf)
        weights = gain[:, None] * np.random.default_rng(0).standard_normal((len(gain), count))
        self._weights = weights.astype(np.float32)
        self._bias = -sample.mean(axis=0, dtype=np.float32) @ self._weights
        self._retention = (1 - 1 / np.geomspace(1, 4 * longest, count)).astype(np.float32)

    def activity(self, inputs: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Return the activity [row, unit] of whole episodes, from `inputs` and `step` [row]."""
        activity: np.ndarray = np.tanh(inputs.astype(np.float32) @ self._weights + self._bias)
        # This is x[t] += retention * x[t - 1], in rounds that each double how far back it reaches.
        reach = 1
        while reach <= step.max():
            rows = np.flatnonzero(step >= reach)
            activity[rows] += self._retention**reach * activity[rows - reach]
            reach *= 2
        return activity


def clock_of(step: np.ndarray, longest: float) -> np.ndarray:
    """Return the features [row, feature] of a clock: the first three powers of elapsed time."""
    return np.asarray((step[:, None] / longest) ** [1, 2, 3])


def nonlinear_features(seen: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """Return [row, feature]: what a network with no memory could make of `seen` and `clock`.

    Those two are its first columns.
    """
    inputs = np.hstack([seen, clock[:, :1]], dtype=np.float32)
    inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-12)
    rng = np.random.default_rng(0)
    # Each unit mixes about three inputs, since a signal usually depends on few.
    shape = inputs.shape[1], _NONLINEAR_UNITS
    weights = rng.standard_normal(shape) * (rng.random(shape) < 3 / len(inputs.T))
    drive = inputs @ weights.astype(np.float32) + rng.standard_normal(shape[1], np.float32)
    squares = inputs[:, :_NONLINEAR_UNITS] ** 2
    return np.hstack([seen, clock, squares, np.maximum(drive, 0)], dtype=np.float32)


def probe_data(run: AnyRun, checkpoint: int) -> ProbeData:
    """Return the rows to probe: the study's own, or else from held-out or saved episodes."""
    study = run.study
    if study_data := run.lab_setup.probe_data(checkpoint):
        return study_data
    runner = run.runner(checkpoint) if study.has("runner") else None
    episodes = runner.baseline if runner else study.episodes(run, checkpoint)
    for name in study.probe_targets:
        if name not in episodes.steps:
            raise WorkbenchError(
                f"The episodes of {run.full_name} have no signal {name!r} to probe"
            )
    if runner and runner.steering_episodes is episodes:
        return probe_data_with(runner, episodes, study.probe_targets)
    return probe_data_of(episodes, study.probe_targets)


def probe_data_with(runner: Runner, episodes: Episodes, targets: Sequence[str]) -> ProbeData:
    """Return `probe_data_of` a runner's `steering_episodes`, with the controls that it can give."""
    previous = previous_inputs_of(runner, runner.lab_starts[:1])
    if runner.memoryless_activity is None:
        return probe_data_of(episodes, targets, previous=previous)
    memoryless = np.split(runner.memoryless_activity, episodes.first_rows[1:])
    return probe_data_of(episodes, targets, lambda wanted: memoryless, previous=previous)


def probe_data_of(
    episodes: Episodes,
    targets: Sequence[str],
    memoryless: Callable[[np.ndarray], Iterable[np.ndarray]] | None = None,
    untrained: Iterable[np.ndarray] | None = None,
    previous: Sequence[str] = (),
) -> ProbeData:
    """Return the rows for probing these signals. Of many long episodes, only a sample is read.

    Args:
        episodes: Recorded episodes, with `hidden`.
        targets: The names of signals among their steps.
        memoryless: Takes which rows [step, episode] are wanted, and gives each episode's activity
            [step, neuron] in turn, as in `Runner.memoryless_activity`. Without it, only our own
            features read the observation.
        untrained: Each episode's activity in the network before training, with its memory.
        previous: The columns, of "action" and "reward", whose last value the network is given.
            The controls take them for a part of the observation.
    """

    def inputs_of(index: int) -> dict[str, np.ndarray]:
        steps = episodes.episode(index).steps
        return reduced_observations(steps) | previous_columns(steps, previous)

    lengths = episodes.lengths[:MOST_EPISODES]
    longest = int(lengths.max())
    neurons = sum(group.size for group in episodes.units)
    observed_names = list(filter(is_observation, episodes.steps))
    sizes = [math.prod(row_shape(episodes.steps, name)) for name in observed_names]
    observed = max(sum(min(size, MOST_NUMBERS) for size in sizes), 1)
    sample_rows = min(_SAMPLE_ROWS, _SAMPLE_NUMBERS // observed)
    sampled = max(int(np.searchsorted(np.cumsum(lengths), sample_rows)), 1)
    sample = list(map(inputs_of, range(sampled)))
    if is_observed := bool(sample[0]):
        coder = ObservationCoder(joined_columns(sample))
        leaky = LeakyUnits(coder.features(joined_columns(sample)), neurons, longest)
    # The controls hold each of the observation's numbers more than once.
    most_rows = np.clip(_MOST_NUMBERS // max(neurons, 2 * observed), _FEWEST_ROWS, _MOST_ROWS)
    stride = math.ceil(lengths.sum() / most_rows)
    kept = [_sampled_steps(episodes.episode(n), targets, stride, n) for n in range(len(lengths))]

    replays = {"/untrained": iter(untrained)} if untrained else {}
    if memoryless:
        wanted = np.column_stack([np.isin(np.arange(longest), steps) for steps in kept])
        replays["/memoryless"] = iter(memoryless(wanted))
    parts, for_events, is_still = [], [], bool(sizes)
    for index, length in enumerate(lengths):
        episode = episodes.episode(index)
        copies = {name: rows.copy() for name, rows in event_columns(episode).items()}
        for_events.append(Episodes(episode.lengths, copies, {}, events=episode.events))
        columns = {name: episode.steps[name] for name in ("hidden", *targets)}
        columns |= {"/step": np.arange(length), "/episode": np.full(length, index)}
        if is_observed:
            seen = sample[index] if index < sampled else inputs_of(index)
            is_still = is_still and all(_never_changes(seen[name]) for name in observed_names)
            features = columns["/seen"] = coder.features(seen)
            columns["/leaky"] = leaky.activity(features, columns["/step"])
            columns["/past"] = _past(features)
        columns |= {name: next(activities) for name, activities in replays.items()}
        parts.append({name: column[kept[index]] for name, column in columns.items()})
    rows = joined_columns(parts)
    del parts, sample

    clock = clock_of(rows["/step"], longest)
    controls = {CLOCK: clock} | ({UNTRAINED: rows["/untrained"]} if untrained else {})
    if is_observed:
        # The three controls overlap, and so are views of one array.
        seen_now, memory = rows.pop("/seen"), np.hstack([rows["/leaky"], rows.pop("/past")])
        together = np.hstack([memory, nonlinear_features(seen_now, clock)], dtype=np.float32)
        first, last = memory.shape[1], memory.shape[1] + seen_now.shape[1]
        controls[OBSERVED] = together[:, first:last]
        controls[PRESENT] = together[:, first:]
        controls[STRONG_CONTROL] = together[:, : last + clock.shape[1]]
    note = ""
    if stride > 1 or len(lengths) < len(episodes):
        some = "From one step in {stride} of the first {count} saved episodes."
        note = Message(some, stride=stride, count=len(lengths))
    is_large = max(sizes, default=0) > MOST_NUMBERS
    return ProbeData(
        rows["/episode"],
        rows["/step"],
        rows["hidden"],
        controls,
        {name: rows[name].astype(float) for name in targets},
        math.ceil(longest / _MOST_WINDOWS),
        note,
        clips=True,
        events=events_of(Episodes.concatenate(for_events)),
        untrained_units=rows.get("/leaky"),
        memoryless_activity=rows.get("/memoryless"),
        needs_code=is_large or is_still,
        previous_inputs=previous,
    )


def _sampled_steps(
    episode: Episodes, targets: Sequence[str], stride: int, index: int
) -> np.ndarray:
    """Return one step in `stride` of episode `index`, and a step of each signal that those miss."""
    length = int(episode.lengths[0])
    steps = np.arange(min(index % stride, length - 1), length, stride)
    for name in targets if stride > 1 else ():
        known = np.flatnonzero(np.isfinite(episode.steps[name]))
        if len(known) and not np.isin(known, steps).any():
            steps = np.union1d(steps, [known[index % len(known)]])
    return steps


def _never_changes(rows: np.ndarray) -> bool:
    return not np.any(np.ptp(rows.astype(np.float32), axis=0) > 2e-6)


def _past(features: np.ndarray) -> np.ndarray:
    """Return one episode's `features` [step, feature] of the last few steps, side by side."""
    lags = min(_MOST_LAGS, _MOST_LAGGED // features.shape[1])
    padded = np.pad(features, ((lags, 0), (0, 0)))
    return np.hstack([features[:, :0], *(padded[n : n + len(features)] for n in range(lags))])
