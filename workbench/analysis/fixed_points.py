"""Fixed points under a constant input, after Sussillo and Barak, "Opening the Black Box"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from workbench.analysis.fixed_point_search import Solver
from workbench.compute.jobs import Advance, Job, Steps, analysis, run_to_completion
from workbench.core.dynamics import Dynamics
from workbench.core.errors import Unanswerable
from workbench.core.messages import Message, joined, sentences
from workbench.core.verdicts import CANNOT_TELL, Verdict, shown_if
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

STABILITIES = ("stable", "marginal", "unstable")
MOST_VARIABLES = 1024
ON_KINK = "A point on a kink has no eigenvalues, and its radius is how fast a small nudge grows."

_FIRST_SEARCHES, _FIRST_IF_LARGE = 96, 12
_LARGE = 128  # variables
_MOST_SEARCHES = 3000
_WORK = 4_000_000  # searches, times the square of their variables
_BATCH_NUMBERS = 250_000  # in the Jacobians of the searches that are made at once
MARGIN = 1e-3  # a spectral radius this near to 1 decides nothing
_MOST_PAIRED = 500  # points


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A state that the update leaves as it is.

    Attributes:
        state: [variable]
        activity: [neuron]
        eigenvalues: [variable], of the update's Jacobian there, with the largest first.
        is_on_kink: Whether the update has no Jacobian there, as a ReLU has none at 0.
            `eigenvalues` then has one number: the factor by which the worst nudge grows in a step.
        steps_per_update: For how many of the task's steps each update stands.
    """

    state: np.ndarray
    activity: np.ndarray
    eigenvalues: np.ndarray
    is_on_kink: bool = False
    steps_per_update: int = 1

    @property
    def time_constants(self) -> np.ndarray:
        """For each eigenvalue, the task's steps in which its mode falls to 1/e. A kink has none.

        A mode that grows has a negative one, and a marginal mode an infinite one.
        """
        sizes = np.abs(self.eigenvalues[: 0 if self.is_on_kink else None])
        with np.errstate(divide="ignore"):
            steps = -self.steps_per_update / np.log(sizes)
        return np.where(np.abs(sizes - 1) <= MARGIN, np.inf, steps)

    @property
    def spectral_radius(self) -> float:
        """The magnitude of the largest eigenvalue."""
        return float(np.abs(self.eigenvalues[0]))

    @property
    def stability(self) -> str:
        """The point's class among `STABILITIES`, judged by its spectral radius."""
        if abs(self.spectral_radius - 1) <= MARGIN:
            return "marginal"
        return "stable" if self.spectral_radius < 1 else "unstable"


@dataclass(frozen=True, eq=False)
class FixedPoints:
    """The fixed points that a search found, with the most stable first. There may be others.

    Attributes:
        searches: How many searches were made.
        converged: How many of those searches ended at a fixed point.
        is_cut_short: Whether they reached their limit while they were still finding points.
        why_not: Why no search could be made; empty if one was.
        steps_per_update: For how many of the task's steps each update stands.
    """

    points: Sequence[FixedPoint] = ()
    searches: int = 0
    converged: int = 0
    is_cut_short: bool = False
    why_not: str = ""
    steps_per_update: int = 1

    @property
    def _longest_decays(self) -> list[float]:
        return [float(point.time_constants.max(initial=-1)) for point in self.points]

    @property
    def slowest_decay(self) -> float:
        """The longest time constant of a decaying mode at any point, or NaN if none is measured."""
        longest = max(self._longest_decays, default=-1)
        return longest if 0 <= longest < np.inf else np.nan

    @property
    def slowest_decay_note(self) -> str:
        """A sentence that gives `slowest_decay`, or says why there is none."""
        if np.inf in self._longest_decays:
            return Message(
                "A fixed point has a mode that is too slow to measure, with a time constant of "
                "over {steps:,.0f} steps.",
                steps=self.steps_per_update / MARGIN,
            )
        if np.isnan(self.slowest_decay):
            return (
                Message("No fixed point was found to have a decaying mode.") if self.points else ""
            )
        return Message(
            "The slowest decay takes {steps:.3g} steps (its time constant), at a fixed point that "
            "is {stability}.",
            steps=self.slowest_decay,
            stability=Message(self.points[int(np.argmax(self._longest_decays))].stability),
        )

    def count(self, stability: str) -> int:
        """Return how many of the points have this stability."""
        return sum(point.stability == stability for point in self.points)

    @property
    def verdict(self) -> Verdict:
        """Whether the network has any fixed point."""
        return CANNOT_TELL if self.why_not else shown_if(self.points)

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        if self.why_not:
            return [self.why_not]
        limits = ["There may be others."] if self.points else []
        if self.is_cut_short:
            limits = ["The search stopped at its limit, so there are probably others."]
        if self.count("marginal") > 1:
            limits.append("Marginal points may lie on a continuum, so their count means nothing.")
        if any(point.is_on_kink for point in self.points):
            limits.append(ON_KINK)
        return limits

    @property
    def finding(self) -> str:
        """The result in words, with its caveats."""
        if self.why_not:
            return sentences("We cannot tell where the state would rest.", self.why_not)
        if not self.points:
            template = "No resting point was found, in {count} searches for a fixed point."
            return Message(template, count=self.searches)
        answer = "With a constant input, the state can rest, but no stable point was found."
        if (stable := self.count("stable")) == 1:
            answer = "With a constant input, the state has a stable resting point."
        elif stable:
            answer = "With a constant input, the state has at least {count} stable resting points."
        counts = [
            Message("{count} {stability}", count=count, stability=Message(stability))
            for stability in STABILITIES
            if (count := self.count(stability))
        ]
        radii = [f"{self.points[end].spectral_radius:#.3g}".rstrip(".") for end in (0, -1)]
        evidence = Message(
            "Fixed points found, by {converged} of {searches} searches: {counts} "
            "(spectral radius {radii}).",
            converged=self.converged,
            searches=self.searches,
            counts=joined(", ", *counts),
            radii="–".join(dict.fromkeys(radii)),
        )
        return sentences(Message(answer, count=stable), evidence, *self.limits)


def fixed_points_job(
    run: AnyRun, checkpoint: int | None, episode: Selection | None = None, step: int = 0
) -> Job[FixedPoints]:
    """Make the background job that searches for fixed points.

    The input is held at that of `step` in the selected `episode`, or at 0 if that is None.
    """
    run.lab_setup.require_runner(run.resolve(checkpoint))
    run.lab_setup.units()
    if episode:
        episode = replace(episode.bare_episode, checkpoint=run.resolve(checkpoint))
    return analysis("Looking for fixed points", _fixed_points, run, checkpoint, episode, step)


def fixed_points(dynamics: Dynamics) -> FixedPoints:
    """Solve update(state) = state, from visited states, noisy ones, and between points found."""
    return run_to_completion(_search(dynamics))


def held_dynamics(run: AnyRun, checkpoint: int, episode: Selection | None, step: int) -> Dynamics:
    """Return the network's update, with its input held as in `fixed_points_job`."""
    runner = run.runner_on(checkpoint, episode.task_changes if episode else ())
    start = runner.start_of(run.study.episode(run, episode)) if episode else None
    return runner.dynamics(start, step)


def _fixed_points(
    run: AnyRun, checkpoint: int, episode: Selection | None, step: int
) -> Steps[FixedPoints]:
    try:
        dynamics = held_dynamics(run, checkpoint, episode, step)
    except Unanswerable as error:
        return FixedPoints(why_not=error.args[0])
    return (yield from _search(dynamics))


def _search(dynamics: Dynamics) -> Steps[FixedPoints]:
    variables = dynamics.visited.shape[1]
    if variables > MOST_VARIABLES:
        template = "The state has {count:,} variables, and the search takes up to {most:,}."
        return FixedPoints(why_not=Message(template, count=variables, most=MOST_VARIABLES))
    solver = Solver(dynamics)
    guesses = _first_guesses(dynamics.visited)
    most = int(np.clip(_WORK // variables**2, 2 * len(guesses), _MOST_SEARCHES))
    points: list[FixedPoint] = []
    states = np.zeros((0, variables))
    searches = converged = 0
    paired: set[tuple[int, int]] = set()
    while len(guesses) and searches < most:
        before = len(points)
        for batch in np.array_split(guesses, -(-len(guesses) * variables**2 // _BATCH_NUMBERS)):
            yield Advance(
                searches, most, partial(_most_stable_first, points[:], searches, converged)
            )
            with dynamics.context():
                with np.errstate(all="ignore"):  # the network may never have a guessed state
                    solved = solver.solve(batch) if len(batch) else batch
                searches, converged = searches + len(batch), converged + len(solved)
                for state in solved:
                    if solver.is_new(state, states):
                        states = np.vstack([states, state])
                        point = linearised(state, solver, dynamics)
                        if point.stability != "marginal" or not solver.drifts(state):
                            points.append(point)
        count = min(4 * _FIRST_SEARCHES, most - searches)
        guesses = _midpoints(points, solver, paired, count) if len(points) > before else states[:0]
    is_cut_short = searches >= most and len(points) > before
    found = _most_stable_first(points, searches, converged)
    return replace(found, is_cut_short=is_cut_short, steps_per_update=dynamics.steps_per_update)


def _first_guesses(visited: np.ndarray) -> np.ndarray:
    """Return visited states, of which half have noise added, and the mean of them all."""
    count = _FIRST_SEARCHES if visited.shape[1] <= _LARGE else _FIRST_IF_LARGE
    rng = np.random.default_rng(0)
    guesses = visited[rng.integers(len(visited), size=count)].astype(float)
    # An unstable point may lie in the middle of the paths, where no state is visited.
    guesses[0] = visited.mean(axis=0)
    guesses[1] = 0  # where a network with no bias rests
    noisy = guesses[count // 2 :]
    noisy += rng.normal(0, visited.std(axis=0), noisy.shape) * rng.uniform(0, 1.5, (len(noisy), 1))
    noisy[::4] *= -1  # many networks are nearly symmetric about 0
    return guesses


def _midpoints(
    points: list[FixedPoint], solver: Solver, paired: set[tuple[int, int]], most: int
) -> np.ndarray:
    """Return the midpoints of the nearest pairs that are not yet in `paired`, which gains them.

    A saddle usually lies between two attractors. Pairs of stable points come first.
    """
    kept = [n for n, point in enumerate(points[:_MOST_PAIRED]) if point.stability != "marginal"]

    def priority(pair: tuple[int, int]) -> tuple[bool, float]:
        first, second = (points[number] for number in pair)
        distance = np.linalg.norm((first.state - second.state) / solver.scale)
        return not first.stability == second.stability == "stable", float(distance)

    pairs = sorted(set(combinations(kept, 2)) - paired, key=lambda pair: (priority(pair), pair))
    paired.update(pairs := pairs[:most])
    return np.array([(points[first].state + points[second].state) / 2 for first, second in pairs])


def linearised(state: np.ndarray, solver: Solver, dynamics: Dynamics) -> FixedPoint:
    """Return a state with the eigenvalues of the update there."""
    with np.errstate(all="ignore"):
        eigenvalues = solver.eigenvalues(state)
        if is_on_kink := eigenvalues is None:
            eigenvalues = np.array([solver.growth(state)])
    assert eigenvalues is not None
    largest_first = eigenvalues[np.argsort(-np.abs(eigenvalues), kind="stable")]
    activity = dynamics.activity(state[None])[0]
    return FixedPoint(state, activity, largest_first, is_on_kink, dynamics.steps_per_update)


def _most_stable_first(points: list[FixedPoint], searches: int, converged: int) -> FixedPoints:
    return FixedPoints(sorted(points, key=lambda point: point.spectral_radius), searches, converged)


def inf_as_unknown(values: np.ndarray) -> np.ndarray:
    """Return the values with NaN in place of infinity, which JSON does not have."""
    return np.where(np.isinf(values), np.nan, values)


def as_json(search: FixedPoints) -> list[dict[str, Any]]:
    """Return the JSON values of each fixed point."""
    return [
        {
            "state": point.state,
            "spectral_radius": point.spectral_radius,
            "stability": point.stability,
            "time_constants": inf_as_unknown(point.time_constants),
            "eigenvalues": []
            if point.is_on_kink
            else np.column_stack([point.eigenvalues.real, point.eigenvalues.imag]),
        }
        for point in search.points
    ]
