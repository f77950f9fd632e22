"""The part of a `Runner` that steering uses: fitted directions, and episodes paused at a moment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from workbench.core.directions import Direction, fit_direction
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.episodes import Episodes
from workbench.core.events import events_of
from workbench.core.moments import START, Moments, moments_in
from workbench.core.names import match_name
from workbench.core.observation_features import Columns, observations_at


class SteeringSupport(ABC):
    """Finds the direction along which the state carries a signal, and pushes the state along it.

    Attributes:
        signals: The names of those, among `steering_episodes.steps`, that are held fixed when the
            direction of another is fitted.
        activity_limit: The largest activity, either way, that a neuron can have.
    """

    signals: Sequence[str] = ()
    activity_limit = np.inf

    @abstractmethod
    def cached_replay(self, starts: np.ndarray, edits: Edits = NO_EDITS) -> Episodes:
        """Return the episodes from these starts, with every step."""

    @cached_property
    @abstractmethod
    def steering_episodes(self) -> Episodes:
        """The recorded episodes to which directions are fitted."""

    @cached_property
    def memoryless_activity(self) -> np.ndarray | None:
        """The activity [row, neuron] of `steering_episodes` with no memory, if it is known."""
        return None

    def memoryless_at(self, rows: np.ndarray) -> np.ndarray | None:
        """Return some rows, given in rising order, of `memoryless_activity`."""
        return None if self.memoryless_activity is None else self.memoryless_activity[rows]

    def observed_at(self, rows: np.ndarray) -> Columns:
        """Return the reduced observations in some rising rows of `steering_episodes`."""
        return observations_at(self.steering_episodes.steps, rows)

    def usual_outcome(self, quantity: str) -> str:
        """Name the one of `outcomes` that should follow a quantity, or none for the lab to pick."""
        return ""

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        """The events at which it can steer, each with its step [episode] in `steering_episodes`."""
        return events_of(self.steering_episodes)

    @property
    def usual_event(self) -> str:
        """The event at which it steers unless told otherwise."""
        return next((event.name for event in self.steering_episodes.events), START)

    def moment_of(self, event: str | None, step: int | None) -> tuple[str, int]:
        """Return an event and a step, with the defaults that `Steer` describes filled in."""
        episodes = self.steering_episodes
        event = self._known_event(event or self.usual_event)
        if step is None:
            step = int(np.median(episodes.lengths)) // 2 if event == START else 0
        return event, step

    def direction(self, quantity: str, event: str, step: int) -> Direction:
        """Return the direction along which the state carries a signal, `step` after an event."""
        event = self._known_event(event)
        if (key := (quantity, event, step)) not in self._directions:
            self._directions[key] = fit_direction(
                self.steering_episodes,
                quantity,
                self.signals,
                event,
                step,
                self.memoryless_at,
                self.observed_at,
            )
        return self._directions[key]

    def moments(
        self, starts: np.ndarray, event: str, step: int, edits: Edits = NO_EDITS
    ) -> Moments:
        """Return the episodes from these starts, paused `step` steps after an event."""
        event = self._known_event(event)
        if edits:
            return self._moments(starts, event, step, edits)
        if (key := (starts.tobytes(), event, step)) not in self._recent_moments:
            self._recent_moments[key] = self._moments(starts, event, step, edits)
        return self._recent_moments[key]

    def pushed_activity(
        self, moments: Moments, amounts: np.ndarray, vector: np.ndarray
    ) -> np.ndarray:
        """Return [episode, neuron]: each moment's activity plus `amounts` [episode] of `vector`."""
        pushed = moments.activity + amounts[:, None] * vector
        return np.asarray(np.clip(pushed, -self.activity_limit, self.activity_limit))

    def _known_event(self, typed: str) -> str:
        return typed if typed == START else match_name(typed, list(self.events), "event")

    def _moments(self, starts: np.ndarray, event: str, step: int, edits: Edits) -> Moments:
        return moments_in(self.cached_replay(starts, edits), event, step)

    @cached_property
    def _directions(self) -> LRUCache[tuple[str, str, int], Direction]:
        return LRUCache(16)

    @cached_property
    def _recent_moments(self) -> LRUCache[tuple[bytes, str, int], Moments]:
        return LRUCache(4)
