"""One series of a run through training, and its final value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message
from workbench.importers import names
from workbench.store.series import REWARD, SeriesTable

LAST_EPISODES = 100


@dataclass(frozen=True, eq=False)
class Timeline:
    """A series' finite values [point], and where each lies on the axes of its table.

    Attributes:
        axes: The usual one is first.
        per_episode: Whether each value is that of a single episode.
    """

    values: np.ndarray
    axes: Mapping[str, np.ndarray]
    per_episode: bool

    @property
    def usual_axis(self) -> str:
        """The name of the axis to plot against by default."""
        return next(iter(self.axes))

    @property
    def final_value(self) -> float:
        """The mean of the last 100 single episodes, or else over the last tenth of training."""
        if self.per_episode:
            return float(self.values[-LAST_EPISODES:].mean())
        x = self.axes[self.usual_axis]
        in_last_tenth = (10 * (x[-1] - x) < x[-1] - x[0]) | (x == x[-1])
        return float(self.values[in_last_tenth].mean())

    @property
    def final_span(self) -> str:
        """Words for the part of training that `final_value` averages."""
        if self.per_episode:
            return Message("in the last {count} episodes", count=LAST_EPISODES)
        return Message("over the last tenth")


def series_names(tables: Sequence[SeriesTable]) -> list[str]:
    """Return the names of the series in these tables, with the reward first."""
    return list(dict.fromkeys([REWARD, *(name for table in tables for name in table.series)]))


def timeline_in(tables: Sequence[SeriesTable], series: str, reward_name: str) -> Timeline | None:
    """Return a series from these tables, or None if they lack it.

    The reward is also found by `reward_name`, which is its name in its own log.
    """
    known = series_names(tables)
    if series not in known:
        series = names.first_named([*known, reward_name], [names.tidy(series)]) or ""
    if series and series not in known:
        series = REWARD
    table = next((table for table in tables if series in table.series), None)
    if table is None:
        return None

    logged = np.isfinite(table.series[series])
    rows = slice(None) if logged.all() else logged
    axes = {name: values[rows] for name, values in table.axes.items()}
    own_name = (reward_name or REWARD) if series == REWARD else series
    gaps = np.diff(axes["episodes"]) if "episodes" in axes else np.zeros(1)
    counts_episodes = 2 * np.count_nonzero(gaps == 1) >= len(gaps)
    per_episode = names.is_episode_reward(own_name) or (
        counts_episodes and not names.is_mean(own_name)
    )
    return Timeline(table.series[series][rows], axes, bool(per_episode))


def no_such_series(series: str, choices: Sequence[str]) -> WorkbenchError:
    """Make the error for a series that no run has logged."""
    if series in choices:
        return WorkbenchError("No run has a learning curve yet.")
    return WorkbenchError(
        f"No run has the series {series!r}; choose from {', '.join(choices[:40])}"
    )
