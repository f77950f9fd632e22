"""Replacing one network's carried state by an affine map of another's, which watches it play."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from workbench.core.edits import Edits, StateMap
from workbench.core.episodes import MOST_STEPS, Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.files import full_name
from workbench.core.followers import Witnessed
from workbench.core.memory_moment import When
from workbench.core.messages import Message, Verbatim, joined
from workbench.core.places import RunPlace
from workbench.core.runner import BaseIntervention, Runner, Starts
from workbench.core.state_components import MOST_VARIABLES
from workbench.core.watching import Shown, Watcher, compare_tasks

if TYPE_CHECKING:
    from workbench.core.interventions import Names

_FEWEST_EPISODES = 10  # on which a map is fitted
_JUDGING = 4  # one episode in this many chooses the penalties
_PENALTIES = np.array([1e-7, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 1e3])  # standardised, for each row
_ROUNDING = 1e-6  # a variable that varies by less of its size is constant


class AffineMap(NamedTuple):
    """Gives `states @ matrix + offset`, from a donor's variables to a receiver's."""

    matrix: np.ndarray
    offset: np.ndarray

    def of(self, states: np.ndarray) -> np.ndarray:
        """Map states [row, variable]."""
        return np.asarray(_require_finite(states) @ self.matrix + self.offset)


def fit_map(given: np.ndarray, wanted: np.ndarray, episode: np.ndarray) -> AffineMap:
    """Fit a ridge regression, in which each wanted variable has the penalty that suits it best.

    Args:
        given: [row, variable]: the donor's states.
        wanted: [row, variable]: the receiver's.
        episode: [row]. The penalties are judged on whole episodes that their fits leave out.
    """
    given, wanted = _require_finite(given).astype(float), wanted.astype(float)
    mean, spread = given.mean(axis=0), given.std(axis=0)
    spread[spread <= _ROUNDING * np.abs(mean)] = np.inf
    standard = (given - mean) / spread
    _, number = np.unique(episode, return_inverse=True)
    judges = np.random.default_rng(0).permutation(number.max() + 1)[number] % _JUDGING == 0
    errors = [
        ((trial.of(standard[judges]) - wanted[judges]) ** 2).sum(axis=0)
        for trial in _ridges(standard[~judges], wanted[~judges])
    ]
    matrices = np.array([fitted.matrix for fitted in _ridges(standard, wanted)])
    best = np.argmin(errors, axis=0)
    matrix = matrices[best, :, np.arange(len(best))].T / spread[:, None]
    return AffineMap(matrix, wanted.mean(axis=0) - mean @ matrix)


def _ridges(given: np.ndarray, wanted: np.ndarray) -> list[AffineMap]:
    """Return the regression for each of `_PENALTIES`."""
    centred = given - (mean := given.mean(axis=0))
    variances, axes = np.linalg.eigh(centred.T @ centred / len(given))
    along = axes.T @ (centred.T @ wanted / len(given))
    matrices = [axes @ (along / (variances + penalty)[:, None]) for penalty in _PENALTIES]
    return [AffineMap(matrix, wanted.mean(axis=0) - mean @ matrix) for matrix in matrices]


def _require_finite(states: np.ndarray) -> np.ndarray:
    """Refuse NaN, which would leave the receiver's own state and so look like a success."""
    if not np.isfinite(states).all():
        raise Unanswerable("The donor's state does not stay finite on these episodes.")
    return states


class ShownAt:
    """Some of a receiver's unaltered episodes, played once, for donors to watch up to a moment.

    Attributes:
        only_at: The moment, as in `StateMap`.
    """

    def __init__(self, receiver: Runner, starts: Starts, when: When) -> None:
        self._receiver, self._starts = receiver, starts
        self.only_at = when.steps_in(receiver, starts)
        # The update whose result is carried into the moment, or -1.
        self._updates = None if self.only_at is None else (self.only_at - 1) // receiver.held_steps

    @cached_property
    def shown(self) -> Shown:
        """The episodes' inputs, as far as the moment needs them."""
        most = MOST_STEPS if self._updates is None else max(int(self._updates.max()), 0) + 2
        return self._receiver.show(self._starts, most)

    def states_of(self, watcher: Watcher) -> Episodes:
        """Return the episodes with `carried`, and `is_used`: whether a row enters the moment."""
        watched = watcher.watch(self.shown)
        step, episode = watched.step_of_row, watched.episode_of_row
        is_used = step < watched.lengths[episode] - 1
        if self._updates is not None:
            is_used &= step == self._updates[episode]
        steps = {"carried": watched.steps["carried"], "is_used": is_used}
        return Episodes(watched.lengths, steps, {})


class Receiver:
    """A network that is to be given others' states at a resolved moment.

    Maps are fitted on its test starts, which are played once, however many donors there are.

    Args:
        starts: The episodes in which its state is replaced.
    """

    def __init__(self, runner: Runner, when: When, starts: Starts) -> None:
        self._runner, self._when, self._starts = runner, when, starts
        self._fitting = ShownAt(runner, runner.test_starts, when)
        self._scored = ShownAt(runner, starts, when)
        self._own = own = self._fitting.states_of(runner.watcher())
        if len(np.unique(own.episode_of_row[own.steps["is_used"]])) < _FEWEST_EPISODES:
            words = "Fewer than {count} episodes carry a state {when}."
            raise Unanswerable(Message(words, count=_FEWEST_EPISODES, when=when.words))

    def edits_from(self, donor: Watcher) -> tuple[Edits, StateMap]:
        """Fit the map from a donor, and return two replacements of the receiver's state.

        Returns:
            The transplant, in which the donor watches the very episode. And its control, in which
            the mapped state is that of another episode.
        """
        is_used, episode = self._own.steps["is_used"], self._own.episode_of_row
        given = self._fitting.states_of(donor).steps["carried"][is_used]
        wanted = self._own.steps["carried"][is_used]
        if (count := max(given.shape[1], wanted.shape[1])) > MOST_VARIABLES:
            words = "The state has {count:,} variables, and a transplant takes up to {most:,}."
            raise Unanswerable(Message(words, count=count, most=MOST_VARIABLES))
        fitted = fit_map(given, wanted, episode[is_used])
        return self._transplant(donor, fitted), self._from_others(fitted.of(given))

    def _transplant(self, donor: Watcher, fitted: AffineMap) -> Edits:
        if self._when.is_every_step:

            def follow(now: Witnessed) -> np.ndarray:
                supplied = np.full(now.carried.shape, np.nan)
                supplied[now.playing] = fitted.of(donor.see(now).carried[now.playing])
                return supplied

            return Edits(followers=(follow,))
        watched = self._scored.states_of(donor)
        is_used = watched.steps["is_used"]
        offset = np.full((len(self._starts), len(fitted.offset)), np.nan)
        offset[watched.episode_of_row[is_used]] = fitted.of(watched.steps["carried"][is_used])
        return Edits(maps=(StateMap(offset=offset, only_at=self._scored.only_at),))

    def _from_others(self, mapped: np.ndarray) -> StateMap:
        """Deal out the fitting episodes' `mapped` states [used row, variable] to the starts."""
        own, rng = self._own, np.random.default_rng(0)
        if not self._when.is_every_step:
            order = np.resize(rng.permutation(len(mapped)), len(self._starts))
            return StateMap(offset=mapped[order], only_at=self._scored.only_at)
        is_used = own.steps["is_used"]
        states = np.full((len(own), own.lengths.max() + 1, mapped.shape[1]), np.nan, np.float32)
        states[own.episode_of_row[is_used], own.step_of_row[is_used] + 1] = mapped
        order = np.resize(rng.permutation(len(own)), len(self._starts))
        held = self._runner.held_steps
        decisions = -(-np.arange((states.shape[1] - 1) * held + 1) // held)
        return StateMap(offset=states[order[:, None], decisions])


@dataclass(frozen=True)
class Transplant(BaseIntervention):
    """Replaces the carried state by an affine map of that of a donor, which watches the episode.

    At a single moment, the donor has watched the episode without any other intervention.

    Attributes:
        donor: A saved run.
        checkpoint: The donor's.
        event: With `step`, the moment, as in `When`.
    """

    donor: RunPlace
    checkpoint: int
    event: str = ""
    step: int = 0
    kind: Literal["transplant"] = field(default="transplant", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def require_valid(self, count: int) -> None:
        """Do nothing, since the map is fitted to a receiver of any size."""

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        if runner.open_runner is None:
            raise WorkbenchError("Only a saved run's runner can open a donor. Use lab.transplant")
        donor = runner.open_runner(self.donor, self.checkpoint)
        compare_tasks({"The donor": donor.describe_task(), "the receiver": runner.describe_task()})
        when = When(self.event, self.step).resolved(runner)
        return Receiver(runner, when, starts).edits_from(donor.watcher())[0]

    def words(self, names: "Names") -> str:
        """Describe the transplant in words."""
        source = Message(
            "state from {donor}, checkpoint {checkpoint:,}",
            donor=Verbatim(full_name(self.donor.path)),
            checkpoint=self.checkpoint,
        )
        return joined(", ", source, When(self.event, self.step).words if self.event else "")
