"""Episodes of any task, with the rows of all of them end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.trials import events_of_trials, rows_of_trials, words_of_trials

MOST_STEPS = 100_000  # in one episode
MOST_EPISODE_BYTES = 512 * 2**20
START, END = "start", "end"  # the events that every episode has


@dataclass(frozen=True)
class UnitGroup:
    """A part of the hidden state, such as an LSTM's h.

    Attributes:
        name: The group's key in a policy's state.
        size: How many units it has.
        limit: The group's activity is drawn on a scale from -limit to limit.
    """

    name: str
    size: int
    limit: float = 1.0


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens once in an episode, such as "last seen".

    Attributes:
        steps: [episode]: when it happens, or -1 if it does not.
    """

    name: str
    steps: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """Episodes of any task, with the steps of all of them end to end as rows.

    Row t holds what was seen, the state computed from it, the action and the reward after it.

    Attributes:
        lengths: [episode]: how many steps each has.
        steps: Arrays of [row, ...], such as `observation`, `hidden`, `action` and `reward`. It is
            empty if the steps were not recorded.
        episodes: Arrays of [episode], such as `seed`, or a word such as an outcome. `reward` is
            the return.
        units: The groups whose units, in order, are the columns of `hidden`.
        events: Moments to mark in plots.
    """

    lengths: np.ndarray
    steps: Mapping[str, np.ndarray]
    episodes: Mapping[str, np.ndarray]
    units: Sequence[UnitGroup] = ()
    events: Sequence[Event] = ()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], units: Sequence[UnitGroup] = ()) -> Self:
        """Make episodes from what `as_arrays` gave, such as a saved run's `episodes()`.

        Without `units`, the columns of any `hidden` are one group.
        """
        steps, episodes = (
            {name.removeprefix(group): arrays[name] for name in arrays if name.startswith(group)}
            for group in ("steps/", "episodes/")
        )
        facts = {name: episodes[name] for name in episodes if name not in ("length", "first_row")}
        if not units and "hidden" in steps:
            units = [UnitGroup("hidden", steps["hidden"].shape[1])]
        events = []
        if "events/name" in arrays:
            events = list(map(Event, arrays["events/name"].tolist(), arrays["events/step"]))
        return cls(arrays["episodes/length"], steps, facts, units, events)

    @classmethod
    def single(cls, steps: Mapping[str, np.ndarray], **facts: Any) -> Self:
        """Return one episode, from its arrays [step, ...] and one value for each of its facts."""
        length = len(next(iter(steps.values())))
        return cls(np.array([length]), steps, {name: np.array([facts[name]]) for name in facts})

    @classmethod
    def from_trials(
        cls,
        *,
        hidden: Any,
        signals: Mapping[str, Any] | None = None,
        observations: Any = None,
        actions: Any = None,
        rewards: Any = None,
        lengths: Any = None,
        events: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make episodes for the lab from numpy arrays or tensors of [episode, step, ...].

        PyTorch's recurrent layers give [step, episode, ...] unless `batch_first=True`. Swap the
        first two axes of such an array first.

        Args:
            hidden: [episode, step, neuron]: the state that was computed from each observation.
            signals: What probes read, by name. Each is [episode, step], or [episode] if it is
                constant within an episode, as a cue is. An [episode] array of words, such as
                outcomes, becomes a fact in `episodes`, by which episodes can be grouped.
            observations: [episode, step, ...]. Without them, a probe's only control is the clock.
            actions: [episode, step, ...]
            rewards: [episode, step]
            lengths: [episode]: how many steps each has. By default, trailing NaN is padding.
            events: Each event's step [episode] by its name, with -1 where it does not happen.

        Example:
            >>> trials = workbench.Episodes.from_trials(
            ...     hidden=np.ones((30, 10, 8)), signals={"cue": np.arange(30) % 2}
            ... )
            >>> len(trials), trials.steps["cue"].shape
            (30, (300,))
        """
        others = {"observation": observations, "action": actions, "reward": rewards}
        words, numbers = words_of_trials({} if signals is None else signals)
        lengths, steps = rows_of_trials(hidden, numbers, others, lengths)
        for name, values in words.items():
            if values.shape != lengths.shape:
                raise WorkbenchError(
                    f"{name} holds words, so it must have one for each of the {len(lengths)} "
                    f"episodes, and not the shape {values.shape}"
                )
        at_events = events_of_trials({} if events is None else events, lengths, (START, END))
        returns = np.full(len(lengths), np.nan)
        if "reward" in steps:
            returns = np.add.reduceat(steps["reward"], np.cumsum(lengths) - lengths)
        scale = float(np.abs(steps["hidden"]).max()) or 1.0
        return cls(
            lengths,
            steps,
            {"reward": returns, **words},
            [UnitGroup("hidden", steps["hidden"].shape[1], scale)],
            [Event(name, at) for name, at in at_events.items()],
        )

    def __repr__(self) -> str:
        columns = ", ".join(self.steps) or "no steps recorded"
        return f"<Episodes: {len(self):,} with {self.total_steps:,} steps in all; {columns}>"

    def as_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays under the names that they have in a run's HDF5 files."""
        episodes = {**self.episodes, "length": self.lengths, "first_row": self.first_rows}
        arrays = {f"episodes/{name}": values for name, values in episodes.items()}
        if self.events:
            arrays["events/name"] = np.array([event.name for event in self.events])
            arrays["events/step"] = np.array([event.steps for event in self.events])
        return arrays | {f"steps/{name}": values for name, values in self.steps.items()}

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join several `Episodes` end to end. The units are the first's."""
        events = [{event.name: event.steps for event in part.events} for part in parts]

        def steps_of(name: str) -> np.ndarray:
            return np.concatenate(
                [
                    own[name] if name in own else np.full(len(part), -1)
                    for part, own in zip(parts, events, strict=True)
                ]
            )

        names = dict.fromkeys(name for own in events for name in own)
        return replace(
            parts[0],
            lengths=np.concatenate([part.lengths for part in parts]),
            steps=joined_columns([part.steps for part in parts]),
            episodes=joined_columns([part.episodes for part in parts]),
            events=[Event(name, steps_of(name)) for name in names],
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def require_episode(self, index: int) -> None:
        """Raise `WorkbenchError` unless there is an episode `index`."""
        if not 0 <= index < len(self):
            raise WorkbenchError(
                f"There is no episode {index}; the saved ones are 0 to {len(self) - 1}"
            )

    def episode(self, index: int) -> Self:
        """Return episode `index` as an `Episodes` of length one."""
        self.require_episode(index)
        one = slice(index, index + 1)
        rows = slice(self.first_rows[index], self.first_rows[index] + self.lengths[index])
        return replace(
            self,
            lengths=self.lengths[one],
            steps={name: values[rows] for name, values in self.steps.items()},
            episodes={name: values[one] for name, values in self.episodes.items()},
            events=[Event(event.name, event.steps[one]) for event in self.events],
        )

    @property
    def total_steps(self) -> int:
        """The number of steps in all the episodes together."""
        return int(self.lengths.sum())

    def fact(self, name: str) -> Any:
        """Return the value `episodes[name]` of a single episode, as a Python scalar."""
        return self.episodes[name].item()

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row at which each episode begins, as [episode]."""
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def episode_of_row(self) -> np.ndarray:
        """The episode to which each row belongs, as [row]."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def step_of_row(self) -> np.ndarray:
        """Each row's step within its episode, as [row]."""
        return np.asarray(np.arange(self.total_steps) - self.first_rows[self.episode_of_row])

    def mean_by_step(self, rows: np.ndarray) -> np.ndarray:
        """Average `rows` [row, ...] to [step, ...], over the episodes that reach each step."""
        sums = np.zeros((self.lengths.max(), *rows.shape[1:]))
        for first, length in zip(self.first_rows.tolist(), self.lengths.tolist(), strict=True):
            sums[:length] += rows[first : first + length]
        return np.asarray((sums.T / np.bincount(self.step_of_row)).T, np.float32)

    def by_episode(self, rows: np.ndarray) -> np.ndarray:
        """Reshape `rows` [row, ...] to [episode, step, ...], with NaN after an episode's end."""
        dense = np.full((len(self), self.lengths.max(), *rows.shape[1:]), np.nan, np.float32)
        dense[self.episode_of_row, self.step_of_row] = rows
        return dense


def joined_columns(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Join tables of columns [row, ...] end to end. A missing column gives NaN, or "" for words."""
    examples = {name: part[name] for part in parts for name in part}

    def column(part: Mapping[str, np.ndarray], name: str) -> np.ndarray:
        if name in part:
            return part[name]
        shape = (len(next(iter(part.values()))), *examples[name].shape[1:])
        return np.full(shape, "" if examples[name].dtype.kind == "U" else np.nan)

    return {name: np.concatenate([column(part, name) for part in parts]) for name in examples}


def too_large_episode() -> WorkbenchError:
    """Make the error for an episode that takes too much memory."""
    return WorkbenchError(
        f"One episode takes more than {MOST_EPISODE_BYTES // 2**20} MiB, which is the limit"
    )


def never_ends(start: object) -> WorkbenchError:
    """Make the error for an episode that has not ended after `MOST_STEPS`."""
    return WorkbenchError(
        f"The episode from seed {start} has not ended after {MOST_STEPS:,} steps, which is the "
        "limit. Set max_steps to cut episodes off. For a stream of trials, end the episode with "
        "each trial, as docs/agents.md shows"
    )


def neuron_names(units: Sequence[UnitGroup]) -> list[str]:
    """Name each column of `hidden`: "13" if there is one group, and otherwise such as "h13".

    A full stop follows a group's name that ends in a digit, as in "h2.13" for a second layer.
    """
    names = [f"{group.name}." if group.name[-1:].isdigit() else group.name for group in units]
    prefixes = names if len(units) > 1 else [""] * len(units)
    return [
        f"{prefix}{index}"
        for prefix, group in zip(prefixes, units, strict=True)
        for index in range(group.size)
    ]
