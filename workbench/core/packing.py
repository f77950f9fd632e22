"""Cutting rollouts into parts that can be played anywhere, and putting their episodes together.

A step of a small network costs about as much for 200 episodes as for 20, so several clamps share a
part. How the parts are cut never depends on how many workers play them, since a network may round
otherwise in another batch.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from workbench.core.edits import Edits, NeuronValues
from workbench.core.episodes import Episodes

_ROLLOUTS_AHEAD = 128  # that are cut into parts at once
_FEWEST_IN_HALF = 32  # episodes, below which it does not pay to have two workers play a rollout


class Part(NamedTuple):
    """Some `starts` [episode], and the edits for those episodes: a rollout, or one batch."""

    starts: np.ndarray
    edits: Edits

    @property
    def is_local(self) -> bool:
        """Whether it calls functions of this process, which must see a whole rollout in order."""
        return bool(self.edits.functions or self.edits.followers)

    @property
    def is_clamp(self) -> bool:
        """Whether it only holds some neurons, or none, at one value in every episode and step."""
        return not replace(self.edits, values=()) and all(
            edit.values.shape[:2] == (1, 1)
            and (edit.first_step, edit.last_step) == (0, None)
            and edit.only_at is None
            for edit in self.edits.values
        )


def play_in_parts(
    rollouts: Iterable[Part],
    neurons: int,
    size: int,
    play_parts: Callable[[list[Part]], Iterable[Episodes]],
) -> Iterator[Episodes]:
    """Yield each rollout's episodes, without their steps.

    Args:
        neurons: How many the network has.
        size: The most episodes in a part.
        play_parts: Gives each part's episodes, in order.
    """
    remaining = iter(rollouts)
    while ahead := list(islice(remaining, _ROLLOUTS_AHEAD)):
        played = play_parts(list(_parts_of(ahead, neurons, size)))
        yield from _regrouped(played, [len(rollout.starts) for rollout in ahead])


def _parts_of(rollouts: Sequence[Part], neurons: int, size: int) -> Iterator[Part]:
    """Yield parts that hold the first rollout's episodes, then the second's, and so on."""
    for are_clamps, group in groupby(rollouts, lambda rollout: rollout.is_clamp):
        alike = list(group)
        if are_clamps and len(alike) > 1:
            values = np.concatenate([edits.at(np.zeros(1, int), neurons) for _, edits in alike])
            starts = np.concatenate([starts for starts, _ in alike])
            owners = np.repeat(range(len(alike)), [len(starts) for starts, _ in alike])
            for which in _slices(len(starts), size):
                held = NeuronValues(range(neurons), values[owners[which]])
                yield Part(starts[which], Edits(values=(held,)))
            continue
        for rollout in alike:
            for which in [np.s_[:]] if rollout.is_local else _slices(len(rollout.starts), size):
                yield Part(rollout.starts[which], rollout.edits.of_episodes(which))


def _regrouped(played: Iterable[Episodes], counts: Sequence[int]) -> Iterator[Episodes]:
    """Yield the parts' episodes, which have no steps, as rollouts of these many episodes."""
    pieces, lacking = [], deque(counts)
    for part in played:
        first = 0
        while first < len(part):
            which = slice(first, first + lacking[0])
            facts = {name: values[which] for name, values in part.episodes.items()}
            pieces.append(replace(part, lengths=part.lengths[which], episodes=facts))
            first = which.stop
            lacking[0] -= len(pieces[-1])
            if not lacking[0]:
                yield Episodes.concatenate(pieces)
                pieces = []
                lacking.popleft()


def _slices(count: int, size: int) -> list[slice]:
    """Divide `count` episodes evenly, among as few parts as hold them, or else two if that pays."""
    parts = max(-(-count // size), 2 if count >= 2 * _FEWEST_IN_HALF else 1)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
