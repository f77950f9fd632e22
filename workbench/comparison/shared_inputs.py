"""Several networks' states on the same inputs, and a measure between each two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from workbench.analysis.similarity_measures import CKA, DSA, SimilarityMeasure
from workbench.comparison.permutations import GroupTest, group_test
from workbench.compute.jobs import Advance, Job, OtherNetwork, Steps, analysis
from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.observations import is_observation
from workbench.core.runner import Runner
from workbench.core.watching import Shown, compare_tasks
from workbench.plots.view import distinct_names
from workbench.runs.study import AnyRun

Network = tuple[AnyRun, int]  # a run and a checkpoint

MOST_STEPS = 500  # that are compared of each episode
_FIRST_EPISODES, _MOST_EPISODES = 8, 200
_ENOUGH_ROWS = 3000
_FIRST_TASK = "All were given the playing network's task, which may itself set the others apart."
_UNCHECKED = "The episodes have no observations, so only their lengths were checked to be equal."


@dataclass(frozen=True, eq=False)
class SharedStates:
    """The neurons of several networks, along the episodes that the first one played.

    Attributes:
        lengths: [episode]
        states: Each network's [row, neuron], and then each untrained network's.
        first_weights: Pairs of indices into `states`: a network, and itself before training.
        was_played: False if the states came with the user's own `Episodes`.
        caveats: Sentences that must go with any result.
        has_other_memory: Whether any policy also remembers outside its neurons.
    """

    lengths: np.ndarray
    states: Sequence[np.ndarray]
    first_weights: Sequence[tuple[int, int]] = ()
    was_played: bool = False
    caveats: Sequence[str] = ()
    has_other_memory: bool = False


@dataclass(frozen=True, eq=False)
class Measured:
    """A measure between each two networks.

    Attributes:
        matrix: [network, network], with the untrained ones last.
        floors: [network]: each against itself on two halves of the episodes, or NaN.
        counted: [network, network]: false for a network and itself or its own first weights.
        test: Between arms, or with one arm, of the trained networks against the untrained.
        inputs: What was compared, without the states.
        largest_eigenvalue: In size, of the dynamics that DSA fitted to the compared networks.
    """

    matrix: np.ndarray
    floors: np.ndarray
    counted: np.ndarray
    test: GroupTest | None
    inputs: SharedStates
    largest_eigenvalue: float = 0.0


def measure_job(
    networks: Sequence[Network], measure: SimilarityMeasure, arms: tuple[int, ...]
) -> Job[Measured | str]:
    """Make the job that compares these networks. The first plays, and the others watch.

    `arms` has each network's, or is empty if they are one run's checkpoints. Where the measure
    does not apply, the job's result is the reason.
    """
    first, *others = networks
    watchers = [OtherNetwork(*network) for network in others]
    return analysis("Comparing the networks", _measure, *first, measure, arms, *watchers)


def _measure(
    run: AnyRun,
    checkpoint: int,
    measure: SimilarityMeasure,
    arms: tuple[int, ...],
    *others: OtherNetwork,
) -> Steps[Measured | str]:
    watching: Job[SharedStates] = Job("Watching", _states, run, checkpoint, others, large=True)
    for advance in watching.steps():
        yield Advance(advance.done, 2 * advance.total)
    shared = watching.result()
    count = len(shared.states)
    matrix, floors = np.full((count, count), measure.of_equals), np.full(len(others) + 1, np.nan)
    summaries: list[np.ndarray] = []
    for index, states in enumerate(shared.states):
        try:
            own = measure.summarise(states, shared.lengths)
        except Unanswerable as error:
            return cast(str, error.args[0])
        for other, summary in enumerate(summaries):
            matrix[index, other] = matrix[other, index] = measure.between(own, summary)
        summaries.append(own)
        if measure.name == DSA and index < len(floors):
            floors[index] = _floor(measure, states, shared.lengths)
        yield Advance(count**2 + index**2, 2 * count**2)
    counted = ~np.eye(count, dtype=bool)
    for trained, untrained in shared.first_weights:
        counted[trained, untrained] = counted[untrained, trained] = False
    test = _test(matrix, counted, np.array(arms, int), is_distance=measure.name != CKA)
    fitted = summaries[: len(floors)] if measure.name == DSA else []
    largest = max((float(np.abs(eigenvalues).max()) for eigenvalues in fitted), default=0.0)
    return Measured(matrix, floors, counted, test, replace(shared, states=()), largest)


def _test(
    matrix: np.ndarray, counted: np.ndarray, arms: np.ndarray, is_distance: bool
) -> GroupTest | None:
    count = len(arms)
    if len(set(arms)) == count:  # no arm has a pair
        return None
    if np.ptp(arms):
        return group_test(matrix[:count, :count], arms, is_distance)
    if not counted[:count, count:].any():
        return None
    is_untrained = np.arange(len(matrix)) >= count
    return group_test(matrix, is_untrained.astype(int), is_distance, counted, only_first_group=True)


def _floor(measure: SimilarityMeasure, states: np.ndarray, lengths: np.ndarray) -> float:
    """Compare a network with itself on the even and the odd episodes, if there are enough."""
    is_even = np.arange(len(lengths)) % 2 == 0
    try:
        halves = [
            measure.summarise(states[np.repeat(half, lengths)], lengths[half])
            for half in (is_even, ~is_even)
        ]
    except Unanswerable:
        return np.nan
    return measure.between(*halves)


def _states(run: AnyRun, checkpoint: int, *others: OtherNetwork) -> Steps[SharedStates]:
    networks = [(run, checkpoint), *((cast(AnyRun, o.run), o.checkpoint) for o in others)]
    names = distinct_names([own.path for own, _ in networks])
    if len(set(names)) == 1:
        names = [f"{names[0]} at checkpoint {number}" for _, number in networks]
    if any(map(holds_only_episodes, (own for own, _ in networks))):
        return _states_of_episodes(networks, names)

    runners, tasks = [], {}
    for name, (own, number) in zip(names, networks, strict=True):
        own.lab_setup.units()
        runners.append(own.runner(number))
        tasks[name] = runners[-1].describe_task()
        yield Advance(len(runners), 4 * len(networks))
    caveats = [own.wording.runner_note(number) for own, number in networks]
    if differences := compare_tasks(tasks):
        caveats[:0] = differences, _FIRST_TASK
    shown = _play(runners[0], every_start=bool(run.lab_episodes))
    states, untrained, first_weights = [], list[np.ndarray](), []
    is_one_run = len({own.path for own, _ in networks}) == 1  # whose first checkpoint is there
    for index, (name, (own, _), runner) in enumerate(zip(names, networks, runners, strict=True)):
        states.append(_checked(runner.watch(shown).steps["hidden"], name))
        first = None if is_one_run else own.lab_setup.untrained_runner()
        if first and _varies(activity := first.watch(shown).steps["hidden"]):
            first_weights.append((index, len(networks) + _place_among(untrained, activity)))
        yield Advance(len(networks) + 3 * index, 4 * len(networks))
    return SharedStates(
        shown.lengths,
        [*states, *untrained],
        first_weights,
        True,
        list(dict.fromkeys(filter(None, caveats))),
        any(runner.reach.has_other_memory for runner in runners),
    )


def _place_among(known: list[np.ndarray], states: np.ndarray) -> int:
    """Return the index of these states, which are added if new. Arms may share first weights."""
    for index, other in enumerate(known):
        if np.array_equal(other, states):
            return index
    known.append(states)
    return len(known) - 1


def holds_only_episodes(run: AnyRun) -> bool:
    """Whether a run stands for a user's `Episodes`, and so has no folder and no runner."""
    return run.own_results is not None and bool(run.why_no_runner(None))


def _play(runner: Runner, every_start: bool) -> Shown:
    """Play each of the lab's starts, or else as many of them as give enough steps."""
    starts = runner.lab_starts
    if every_start or len(starts) <= _FIRST_EPISODES:
        return runner.show(starts, MOST_STEPS)
    first = runner.show(starts[:_FIRST_EPISODES], MOST_STEPS)
    more = starts[_FIRST_EPISODES : min(int(_ENOUGH_ROWS / first.lengths.mean()), _MOST_EPISODES)]
    return Shown([*first.batches, *runner.show(more, MOST_STEPS).batches]) if len(more) else first


def _states_of_episodes(networks: Sequence[Network], names: Sequence[str]) -> SharedStates:
    if not all(holds_only_episodes(run) for run, _ in networks):
        raise WorkbenchError("Give runners or Episodes, but not both")
    recorded: list[Episodes] = []
    for run, checkpoint in networks:
        run.lab_setup.units()
        recorded.append(run.study.episodes(run, checkpoint))
    seen: dict[str, tuple[str, Any]] = {}  # each input, and who had it first
    for name, episodes in zip(names, recorded, strict=True):
        inputs = {key: rows for key, rows in episodes.steps.items() if is_observation(key)}
        for key, rows in {"lengths": episodes.lengths, **inputs}.items():
            other, usual = seen.setdefault(key, (name, rows))
            if rows.shape != usual.shape or not np.allclose(rows, usual, equal_nan=True):
                what = key if key == "lengths" else "observations"
                raise WorkbenchError(
                    f"The episodes of {other} and {name} are not on the same inputs, since their "
                    f"{what} differ. Give runs or runners, so that one plays and the others watch"
                )
    states = [
        _checked(own.steps["hidden"], name) for name, own in zip(names, recorded, strict=True)
    ]
    is_checked = all(seen.keys() - {"lengths"} <= own.steps.keys() for own in recorded)
    caveats = [] if is_checked and len(seen) > 1 else [_UNCHECKED]
    return SharedStates(recorded[0].lengths, states, caveats=caveats)


def _varies(states: np.ndarray) -> bool:
    return bool(np.isfinite(states).all() and (states != states[0]).any())


def _checked(states: np.ndarray, name: str) -> np.ndarray:
    if not _varies(states):
        fault = "never change" if np.isfinite(states).all() else "are not all finite"
        raise Unanswerable(f"The neurons of {name} {fault} on these episodes.")
    return states
