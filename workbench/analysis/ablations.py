"""What an intervention changes, paired by start, beside the same one on random neurons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from math import comb

import numpy as np

from workbench.analysis.paired import mean_difference, mean_estimates, rarity_note
from workbench.compute.jobs import Advance, Job, Steps, analysis, job, run_to_completion
from workbench.core.directions import CONTROLS, shaped_directions
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import (
    Clamp,
    Cut,
    Intervention,
    OverSteps,
    Patch,
    Steer,
)
from workbench.core.reach import FULL_REACH, Reach
from workbench.core.runner import Runner
from workbench.core.statistics import Estimate
from workbench.core.verdicts import Verdict, is_above_rounding, shown_if
from workbench.runs.study import AnyRun


@dataclass(frozen=True)
class Loss:
    """The return that a lesion costs.

    Attributes:
        return_lost: The mean over episodes, each paired with the same start unaltered.
        interval: The mean's 95% interval.
        control: The median loss when the same is done to other neurons; NaN if there are too few.
    """

    return_lost: float
    interval: tuple[float, float]
    control: float

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return self.interval[1] - self.return_lost


class Ablations:
    """A cache of lesions played from the lab's starts, since one is the control of many others."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._played: dict[Intervention | None, np.ndarray] = {}

    def metrics(self, lesion: Intervention | None = None) -> np.ndarray:
        """Return the metrics [metric, episode] under a lesion. The first metric is the return."""
        if lesion not in self._played:
            episodes = self._runner.rollout(self._runner.lab_starts, lesion)
            self._played[lesion] = _metrics_of(self._runner, episodes)
        return self._played[lesion]

    def metrics_in_turn(self, lesions: Sequence[Intervention]) -> Iterator[np.ndarray]:
        """Yield the `metrics` of each lesion, while letting the runner play several at once."""
        unplayed = [lesion for lesion in dict.fromkeys(lesions) if lesion not in self._played]
        played = zip(
            unplayed, self._runner.rollouts(self._runner.lab_starts, unplayed), strict=True
        )
        for lesion in lesions:
            while lesion not in self._played:
                next_lesion, episodes = next(played)
                self._played[next_lesion] = _metrics_of(self._runner, episodes)
            yield self._played[lesion]

    def loss(self, lesion: Intervention, comparisons: int = 1) -> Loss:
        """Return what a lesion costs, beside the same lesion of random neurons.

        `comparisons` is how many intervals must all hold at 95%.
        """
        mean, low, high = mean_difference(self.return_lost(lesion), comparisons)
        others = on_random_neurons(lesion, self._runner.units)
        controls = [self.return_lost(other).mean() for other in others]
        return Loss(mean, (low, high), float(np.median(controls)) if controls else np.nan)

    def return_lost(self, lesion: Intervention) -> np.ndarray:
        """Return the unaltered return less the lesioned one, as [episode]."""
        return np.asarray(self.metrics()[0] - self.metrics(lesion)[0])


@dataclass(frozen=True, eq=False)
class AblationScan:
    """The effect of holding each neuron in turn at its mean.

    Attributes:
        baseline: [metric, episode]
        clamped: [neuron, metric, episode]
        losses: The return that each neuron's clamp loses.
        reach: How far a clamp reaches in this network.
    """

    baseline: np.ndarray
    clamped: np.ndarray
    losses: list[Loss]
    reach: Reach = FULL_REACH

    @cached_property
    def matters(self) -> list[bool]:
        """Whether each neuron's loss is above 0, with intervals that all hold together at 95%."""
        lost = self.baseline[0] - self.clamped[:, 0]
        scale = np.abs(self.baseline[0]).mean()
        return [is_above_rounding(mean_difference(row, len(lost)).low, scale) for row in lost]

    @property
    def verdict(self) -> Verdict:
        """Whether any single neuron matters."""
        return self.reach.limit_verdict(shown_if(any(self.matters)))

    @property
    def costliest(self) -> tuple[int, Estimate]:
        """The neuron whose clamp costs most, and its loss.

        Neurons that matter are preferred. The interval is corrected for the number of neurons.
        """
        lost = self.baseline[0] - self.clamped[:, 0]
        neuron = int(np.lexsort((-lost.mean(axis=1), np.logical_not(self.matters)))[0])
        return neuron, mean_difference(lost[neuron], len(lost))

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        lost = self.baseline[0] - self.clamped[self.costliest[0], 0]
        return list(filter(None, [rarity_note(lost) if any(self.matters) else "", self.reach.note]))

    @property
    def median_loss(self) -> float:
        """The median over neurons of the return that a clamp loses."""
        return float(np.median([loss.return_lost for loss in self.losses]))


def scan(runner: Runner) -> AblationScan:
    """Clamp each neuron in turn."""
    return run_to_completion(_clamp_each_neuron(runner, Ablations(runner)))


def _clamp_each_neuron(runner: Runner, ablations: Ablations) -> Steps[AblationScan]:
    """Clamp each neuron. The partial result is the losses of the neurons clamped so far."""
    clamps = [Clamp((neuron,)) for neuron in range(len(runner.neuron_names))]

    def losses_of_first(count: int) -> list[Estimate]:
        return [mean_difference(ablations.return_lost(clamp)) for clamp in clamps[:count]]

    yield Advance(0, len(clamps), list)
    for done, _ in enumerate(ablations.metrics_in_turn(clamps), start=1):
        yield Advance(done, len(clamps), partial(losses_of_first, done))
    clamped = np.array([ablations.metrics(clamp) for clamp in clamps])
    losses = [ablations.loss(clamp) for clamp in clamps]
    return AblationScan(ablations.metrics(), clamped, losses, runner.reach)


def ablations_of(run: AnyRun, checkpoint: int) -> Ablations:
    """Return this process's cache of played lesions for a checkpoint."""
    return job("Reading the network", _ablations, run, checkpoint).result()


def scan_job(run: AnyRun, checkpoint: int | None) -> Job[AblationScan]:
    """Make the background job that clamps each neuron in turn."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Clamping each neuron", _scan, run, checkpoint)


@dataclass(frozen=True, eq=False)
class Effects:
    """The metrics with and without an intervention, in each held-out condition.

    Each array ends in [condition, metric, episode].

    Attributes:
        random: The same intervention on other neurons, or in other directions, with a first axis
            for the choice of them.
        reach: How far the intervention reaches, if it changes neurons.
    """

    baseline: np.ndarray
    altered: np.ndarray
    random: np.ndarray
    reach: Reach = FULL_REACH

    @property
    def change(self) -> np.ndarray:
        """The paired change with its 95% interval, as [mean or low or high, condition, metric]."""
        return mean_estimates(self.altered - self.baseline)

    @property
    def return_change(self) -> Estimate:
        """The change in the return, which is the first metric, in the last condition."""
        return Estimate(*self.change[:, -1, 0].tolist())

    @property
    def random_return_changes(self) -> np.ndarray:
        """The mean change in that same return for each random control, as [control]."""
        return self.random_change[:, -1, 0]

    @property
    def verdict(self) -> Verdict:
        """Whether the intervention changes the return, in the last condition."""
        _, low, high = self.return_change
        scale = np.abs(self.baseline[-1, 0]).mean()
        return self.reach.limit_verdict(shown_if(is_above_rounding(max(low, -high), scale)))

    @property
    def random_change(self) -> np.ndarray:
        """The mean change under each control, as [choice, condition, metric]."""
        return np.asarray(mean_estimates(self.random - self.baseline)[0])


def effects(runner: Runner, intervention: Intervention | None) -> Effects:
    """Play an intervention and its controls in each held-out condition."""
    return run_to_completion(_measure_effects(runner, intervention))


def _measure_effects(runner: Runner, intervention: Intervention | None) -> Steps[Effects]:
    def in_each_condition(lesion: Intervention | None) -> np.ndarray:
        played = (runner.rollout(starts, lesion) for starts in runner.held_out.values())
        return np.array([_metrics_of(runner, episodes) for episodes in played])

    baseline = in_each_condition(None)
    if intervention is None:
        return Effects(baseline, baseline, np.empty((0, *baseline.shape)))
    if isinstance(intervention, OverSteps) and intervention.first_step:
        longest = max(runner.rollout(starts).lengths.max() for starts in runner.held_out.values())
        if intervention.first_step >= longest:
            raise WorkbenchError(
                f"No episode reaches step {intervention.first_step}; the longest has {longest}"
            )
    others: Sequence[Intervention]
    if isinstance(intervention, Steer):
        intervention.require_valid(len(runner.neuron_names))
        others = in_control_directions(intervention, runner)
    else:
        others = on_random_neurons(intervention, runner.units)
    played: list[np.ndarray] = []
    for lesion in (intervention, *others):
        yield Advance(len(played), 1 + len(others))
        played.append(in_each_condition(lesion))
    return Effects(baseline, played[0], np.array(played)[1:], runner.reach_of(intervention))


def effects_job(
    run: AnyRun, checkpoint: int | None, intervention: Intervention | None
) -> Job[Effects]:
    """Make the background job that measures an intervention's `effects`."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Playing the altered episodes", _effects, run, checkpoint, intervention)


def on_random_neurons(
    intervention: Intervention, units: Sequence[UnitGroup], most: int = CONTROLS
) -> list[Intervention]:
    """Return up to `most` controls: the intervention on as many other neurons of its groups."""
    if not isinstance(intervention, Clamp | Patch | Cut):  # the rest single out no neurons
        return []
    group_of = np.repeat(np.arange(len(units)), [group.size for group in units])
    alike = np.flatnonzero(np.isin(group_of, group_of[list(intervention.neurons)])).tolist()
    spared = {
        *intervention.neurons,
        intervention.receiver if isinstance(intervention, Cut) else None,
    }
    others = [neuron for neuron in alike if neuron not in spared]
    size = len(intervention.neurons)
    ways = comb(len(others), size)
    choices: set[tuple[int, ...]] = set(combinations(others, size)) if ways <= most else set()
    rng = np.random.default_rng(0)
    while len(choices) < min(ways, most):
        choices.add(tuple(sorted(rng.choice(others, size, replace=False).tolist())))
    return [replace(intervention, neurons=neurons) for neurons in sorted(choices)]


def in_control_directions(steer: Steer, runner: Runner) -> list[Steer]:
    """Return the same push along a signal's control directions.

    For the user's own vector they are random directions as long, and shaped like the activity.
    """
    if isinstance(steer.along, str):
        moment = runner.moment_of(steer.event, steer.step)
        directions = runner.direction(steer.along, *moment).controls
    else:
        length = float(np.linalg.norm(steer.along))
        directions = shaped_directions(runner.steering_episodes.steps["hidden"], length)
    return [replace(steer, along=tuple(direction)) for direction in directions.tolist()]


def _metrics_of(runner: Runner, episodes: Episodes) -> np.ndarray:
    return np.array([metric.values(episodes) for metric in runner.metrics], float)


def _scan(run: AnyRun, checkpoint: int) -> Steps[AblationScan]:
    return _clamp_each_neuron(run.runner(checkpoint), ablations_of(run, checkpoint))


def _ablations(run: AnyRun, checkpoint: int) -> Ablations:
    return Ablations(run.runner(checkpoint))


def _effects(run: AnyRun, checkpoint: int, intervention: Intervention | None) -> Steps[Effects]:
    return _measure_effects(run.runner(checkpoint), intervention)
