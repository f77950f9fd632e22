"""The carried state as a linear function of true signals: its fit, and the edit that imposes it.

The state that is carried into step t is rebuilt from the signals of step t - 1, at which it was
computed. So it is told nothing of the present or the future.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from workbench.core.arguments import as_whole_number
from workbench.core.edits import NO_EDITS, Edits, StateMap
from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.followers import Witnessed
from workbench.core.memory_moment import When
from workbench.core.messages import Message, joined, translatable
from workbench.core.observations import is_observation
from workbench.core.runner import BaseIntervention, Runner, Starts
from workbench.core.traces import CLOCK, Place, signal_columns, signals_now, trace

if TYPE_CHECKING:
    from workbench.core.interventions import Names

Signals = tuple[str, ...]
Kept = TypeVar("Kept")

FEWEST_EPISODES = 20  # to fit on, and to score on
MOST_SIGNALS = 16  # in one set

_MOST_FITTED_STEPS = 20_000
_ROUNDING = 1e-6  # of float32 signals, as a share of their size

_recent: WeakKeyDictionary[Runner, LRUCache[Hashable, Any]] = WeakKeyDictionary()


def remembered(runner: Runner, key: Hashable, compute: Callable[[], Kept]) -> Kept:
    """Return `compute()`, which is kept with the runner for the next few rebuilds."""
    cache = _recent.setdefault(runner, LRUCache(16))
    if key not in cache:
        cache[key] = compute()
    kept: Kept = cache[key]
    return kept


def set_name(signals: Sequence[str]) -> str:
    """Return a set of signals in words, such as "arrival step + arrival offset"."""
    return joined(" + ", *map(translatable, signals)) if signals else Message("a constant")


def saved_only(runner: Runner, names: Sequence[str]) -> Signals:
    """Return the signals whose saved values a new play of the first saved episode does not give."""
    if not runner.has_saved_signals:
        return ()
    episodes = runner.steering_episodes
    signals = {name: episodes.steps[name] for name in episodes.steps if not is_observation(name)}
    saved = replace(episodes, steps=signals).episode(0)
    played = unaltered(runner, saved.episodes["seed"], names)
    then = signal_columns(names, saved.steps, saved.step_of_row)
    if then.shape != (now := played.steps["signals"]).shape:
        return tuple(name for name in names if name != CLOCK)
    is_same = np.isclose(now, then, 1e-4, equal_nan=True).all(axis=0) & np.isfinite(now).any(axis=0)
    return tuple(
        name
        for name, same in zip(names, is_same, strict=True)
        if name in saved.steps and name != CLOCK and not same
    )


def split_starts(runner: Runner, saved: Signals) -> tuple[Starts, Starts]:
    """Return the starts to fit on and to score on. With any `saved` signals, they are saved."""
    episodes = runner.steering_episodes
    enough = max(int(_MOST_FITTED_STEPS / episodes.lengths.mean()), FEWEST_EPISODES)
    if not saved:
        few = len(runner.test_starts) < FEWEST_EPISODES
        fitted = runner.other_starts(FEWEST_EPISODES) if few else runner.test_starts
        return fitted[:enough], runner.lab_starts
    seeds = np.unique(episodes.episodes["seed"])
    if len(seeds) < 2 * FEWEST_EPISODES:
        raise Unanswerable(
            Message(
                "Only the saved episodes have {name}, and at least {count} of them are needed.",
                name=set_name(saved),
                count=2 * FEWEST_EPISODES,
            )
        )
    seeds = np.random.default_rng(0).permutation(seeds)  # a task may take its cue from the seed
    count = int(np.clip(len(seeds) // 3, FEWEST_EPISODES, enough))
    return seeds[:count], seeds[count:][: len(runner.lab_starts)]


def unaltered(
    runner: Runner, starts: Starts, names: Sequence[str], saved: Signals = (), states: bool = False
) -> Episodes:
    """Return `trace` of unaltered episodes, with the `saved` signals read from the saved ones."""
    key = (starts.tobytes(), saved)
    known: Signals
    known, played = remembered(runner, key, lambda: ((), None))
    if played is None or not set(names) <= set(known) or states > ("carried" in played.steps):
        known = tuple(dict.fromkeys([*known, *names]))
        states |= played is not None and "carried" in played.steps
        played = trace(runner, starts, NO_EDITS, known, states=states, checksums=bool(saved))
        if saved:
            _fill_from_saved(played, runner.steering_episodes, starts, known, saved)
        _recent[runner][key] = known, played
    columns = played.steps["signals"][:, [known.index(name) for name in names]]
    return replace(played, steps={**played.steps, "signals": columns})


def _fill_from_saved(
    played: Episodes, episodes: Episodes, starts: Starts, names: Signals, saved: Signals
) -> None:
    places = {seed: index for index, seed in enumerate(episodes.episodes["seed"].tolist())}
    index = np.array([places.get(seed, -1) for seed in starts.tolist()])
    if index.min() < 0 or not (
        np.array_equal(episodes.lengths[index], played.lengths)
        and np.allclose(episodes.episodes["reward"][index], played.episodes["return"], 1e-3, 1e-4)
    ):
        words = "Only the saved episodes have {name}, and the episodes played do not repeat them."
        raise Unanswerable(Message(words, name=set_name(saved)))
    rows = episodes.first_rows[index][played.episode_of_row] + played.step_of_row
    columns = [column for column, name in enumerate(names) if name in saved]
    values = signal_columns([names[at] for at in columns], episodes.steps, episodes.step_of_row)
    played.steps["signals"][:, columns] = values[rows]


def rows_before(played: Episodes, only_at: np.ndarray | None) -> np.ndarray:
    """Return the rows whose states are carried into a moment, or with None into any step."""
    episode = played.episode_of_row
    if only_at is None:
        return np.flatnonzero(played.step_of_row + 1 < played.lengths[episode])
    earlier = np.bincount(episode, played.steps["step"] < only_at[episode]).astype(int)
    return np.asarray((played.first_rows + earlier - 1)[earlier > 0])


def steps_of(runner: Runner, starts: Starts, when: When) -> np.ndarray | None:
    """Return `when.steps_in`, which is remembered, since finding an event may play the task."""
    return remembered(runner, (starts.tobytes(), when), lambda: when.steps_in(runner, starts))


class Sample(NamedTuple):
    """The `signals` [row, signal] and the `states` [row, variable] to which a rebuild is fitted.

    Attributes:
        episode: [row], counted from 0.
        is_late: [row]: whether it lies in the later half of its episode.
    """

    signals: np.ndarray
    states: np.ndarray
    episode: np.ndarray
    is_late: np.ndarray


def fitting_sample(runner: Runner, names: Sequence[str], when: When, saved: Signals) -> Sample:
    """Return the rows before a resolved moment, in the episodes that are kept for fitting."""
    starts, _ = split_starts(runner, saved)
    played = unaltered(runner, starts, names, saved, states=True)
    rows = rows_before(played, steps_of(runner, starts, when))
    reached, episode = np.unique(played.episode_of_row[rows], return_inverse=True)
    if len(reached) < FEWEST_EPISODES:
        words = "Fewer than {count} of the episodes for fitting carry a state {when}."
        raise Unanswerable(Message(words, count=FEWEST_EPISODES, when=when.words))
    is_late = 2 * (played.step_of_row + 1) >= played.lengths[played.episode_of_row]
    steps = played.steps
    return Sample(steps["signals"][rows], steps["carried"][rows], episode, is_late[rows])


class Standardiser:
    """Turns signals into z-scores. One that has no value, or was constant, stands at its mean."""

    def __init__(self, signals: np.ndarray) -> None:
        known = np.ma.masked_invalid(signals)
        self._mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self.varies = spread > _ROUNDING * np.abs(self._mean)
        self._spread = np.where(self.varies, spread, np.inf)

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        return np.asarray(np.nan_to_num((signals - self._mean) / self._spread))


class LinearState:
    """The least-squares fit of `states` [row, variable] on `signals` [row, signal] and a constant.

    Args:
        products: Whether the signals' squares and pairwise products are also regressors.
    """

    def __init__(self, signals: np.ndarray, states: np.ndarray, products: bool) -> None:
        self._standardise = Standardiser(signals)
        self._pairs = np.triu_indices(signals.shape[1] * products)
        self._weights = np.linalg.pinv(self._features(signals), 10 * _ROUNDING) @ states

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        """Return the states [row, variable] that stand for some signals [row, signal]."""
        return np.asarray(self._features(signals) @ self._weights)

    def _features(self, signals: np.ndarray) -> np.ndarray:
        scores, (left, right) = self._standardise(signals), self._pairs
        return np.column_stack([np.ones(len(scores)), scores, scores[:, left] * scores[:, right]])


@dataclass(frozen=True)
class Rebuild(BaseIntervention):
    """Overwrites the whole carried state with a linear function of some true signals.

    The function is fitted on other episodes than those that the lab scores.

    Attributes:
        signals: Their exact names. With none, the state is a constant.
        products: Whether their squares and products are used too.
        event: With `step`, the moment, as in `When`.
        saved: The signals, of this set or of its rivals, that only the saved episodes have. If
            there are any, only saved episodes can be played.
    """

    signals: Signals
    products: bool = False
    event: str = ""
    step: int = 0
    saved: Signals = ()
    kind: Literal["rebuild"] = field(default="rebuild", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # it singles none out

    def require_valid(self, count: int) -> None:
        as_whole_number(self.step, "step")
        if len(self.signals) > MOST_SIGNALS:
            raise WorkbenchError(
                f"A state is rebuilt from at most {MOST_SIGNALS} signals, not {len(self.signals)}"
            )

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        when = When(self.event, self.step).resolved(runner)
        if when.is_every_step:
            return Edits(followers=(self._follower(runner, starts, self._fit(runner, when)),))
        # An episode is unaltered up to its moment, so its signals are known beforehand.
        played, rows, rebuilt = self._rebuilt_rows(runner, starts)
        states = np.full((len(starts), rebuilt.shape[1]), np.nan)
        states[played.episode_of_row[rows]] = rebuilt
        return Edits(maps=(StateMap(offset=states, only_at=steps_of(runner, starts, when)),))

    def states_along(self, runner: Runner, starts: Starts) -> np.ndarray:
        """Return what each step of unaltered episodes would hand on: [row, variable], or NaN."""
        played, rows, rebuilt = self._rebuilt_rows(runner, starts)
        states = np.full((played.total_steps, rebuilt.shape[1]), np.nan)
        states[rows] = rebuilt
        return states

    def _rebuilt_rows(
        self, runner: Runner, starts: Starts
    ) -> tuple[Episodes, np.ndarray, np.ndarray]:
        """Return the unaltered episodes, the rows that are edited, and their new states."""
        when = When(self.event, self.step).resolved(runner)
        played = unaltered(runner, starts, self.signals, self.saved)
        rows = rows_before(played, steps_of(runner, starts, when))
        return played, rows, self._fit(runner, when)(played.steps["signals"][rows])

    def _fit(self, runner: Runner, when: When) -> LinearState:
        sample = fitting_sample(runner, self.signals, when, self.saved)
        for name, is_lacking in zip(self.signals, np.isnan(sample.signals).all(0), strict=True):
            if is_lacking:
                words = "{name} has no value from which to rebuild the state {when}."
                raise Unanswerable(Message(words, name=translatable(name), when=when.words))
        return LinearState(sample.signals, sample.states, self.products)

    def _follower(
        self, runner: Runner, starts: Starts, state_of: LinearState
    ) -> Callable[[Witnessed], np.ndarray]:
        is_saved = np.array([name in self.saved for name in self.signals], bool)
        played = unaltered(runner, starts, self.signals, self.saved) if is_saved.any() else None
        place = Place()

        def rebuild(now: Witnessed) -> np.ndarray:
            signals = signals_now(self.signals, now)
            if played is not None:
                place.move_to(now)
                episodes = place.episodes % len(starts)  # the same edits may be played again
                row = np.minimum(place.row, played.lengths[episodes] - 1)
                then = played.steps["signals"][played.first_rows[episodes] + row]
                signals = np.where(is_saved, then, signals)
            return state_of(signals)

        return rebuild

    def words(self, names: "Names") -> str:
        """Describe the rebuild in words, without a moment that is left to the runner."""
        template = "the state rebuilt from {signals}"
        template += " and their products" if self.products and self.signals else ""
        when = When(self.event, self.step).words if self.event else ""
        return joined(", ", Message(template, signals=set_name(self.signals)), when)
