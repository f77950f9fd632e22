"""Arrays of any layout, seen as [stream, step, ...].

A stream is a sequence of steps in time: a row of [episode, step], a column of [step, environment],
or all of a flat file. It holds one episode, perhaps padded, or several that follow each other.
"""

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from workbench.core.observations import OBSERVATION
from workbench.importers.episode_questions import Layout
from workbench.importers.episode_roles import ENDINGS, NEXT_OBSERVATION, OF_STEPS, has_role

Table = Mapping[str, Any]  # arrays that have a shape and a dtype, and can be sliced

_WIDEST_DIGESTED = 4096  # numbers in a row. Wider arrays, such as images, are not read twice.
_NUMBERS_READ_AT_ONCE = 2**22


class Streams:
    """A file's arrays, named by their roles, as one layout would read them.

    Attributes:
        count: How many streams there are.
        steps: How many steps each has, with its padding.
        main: The names of the reward, the action, the hidden state and the observation.
    """

    def __init__(self, arrays: Table, layout: Layout) -> None:
        self.arrays = arrays
        self.layout = layout
        self.axes = 1 if layout == "flat" else 2
        main = [name for role in OF_STEPS for name in arrays if has_role(name, role)]
        # A reward of [episode] is the return.
        self.main = [n for n in main if n != "reward" or len(arrays[n].shape) >= self.axes] or main
        self.count, self.steps = self.size_of(self.main[0])
        self._digests: dict[str, np.ndarray] = {}

    def size_of(self, name: str) -> tuple[int, int]:
        """How many streams and steps an array has. They are 0 if it has too few axes."""
        shape = self.arrays[name].shape
        if len(shape) < self.axes:
            return 0, 0
        if self.layout == "flat":
            return 1, shape[0]
        return (shape[0], shape[1]) if self.layout == "episode-step" else (shape[1], shape[0])

    def has_steps(self, name: str) -> bool:
        """Whether an array exists, with a row for each step and perhaps one after the last."""
        sizes = (self.count, self.steps), (self.count, self.steps + 1)
        return name in self.arrays and self.size_of(name) in sizes

    def width_of(self, name: str) -> int:
        """How many numbers an array has for each step."""
        return int(prod(self.arrays[name].shape[self.axes :]))

    def rows(self, name: str, stream: int, steps: slice) -> np.ndarray:
        """Read some steps of one stream, as [step, ...]."""
        index = {"flat": steps, "episode-step": (stream, steps)}.get(self.layout, (steps, stream))
        return np.asarray(self.arrays[name][index])

    def digest(self, name: str) -> np.ndarray:
        """Reduce an array to [stream, step], such that equal rows give equal numbers.

        A row of one number gives that number, a row of zeros gives 0, and a NaN gives NaN.
        """
        if name not in self._digests:
            array, width = self.arrays[name], self.width_of(name)
            weights = np.r_[1, np.random.default_rng(0).uniform(1, 2, width)][:width]
            block = 1 + _NUMBERS_READ_AT_ONCE // (1 + prod(array.shape[1:]))
            parts = (np.asarray(array[at : at + block]) for at in range(0, array.shape[0], block))
            with np.errstate(invalid="ignore"):
                sums = np.concatenate(
                    [(p.reshape(*p.shape[: self.axes], width) * weights).sum(-1) for p in parts]
                )
            in_order = sums.T if self.layout == "step-environment" else np.atleast_2d(sums)
            self._digests[name] = in_order[:, : self.steps]
        return self._digests[name]

    def digests(self, *roles: str) -> list[np.ndarray]:
        """The digests of the arrays that have these roles, without those that are slow to read."""
        names = [
            n for role in roles for n in self.arrays if has_role(n, role) and self.has_steps(n)
        ]
        return [
            self.digest(name)
            for name in names
            if name == self.main[0] or self.width_of(name) <= _WIDEST_DIGESTED
        ]

    def marks(self, *roles: str) -> np.ndarray:
        """Return a mask [stream, step] of where any of the arrays with these roles is true."""
        found = [np.nan_to_num(digest) != 0 for digest in self.digests(*roles)]
        return np.asarray(np.any([np.zeros((self.count, self.steps), bool), *found], axis=0))

    @cached_property
    def ends(self) -> np.ndarray:
        """A mask [stream, step] of where `dones`, or an array like it, is true."""
        return self.marks(*ENDINGS)

    @cached_property
    def is_padding(self) -> np.ndarray:
        """A mask [stream, step] of the padding: by the lengths, the mask, or rows of NaN or 0.

        Zeros count only with a hidden state, since a real step's other numbers may all be zero.
        """
        if self.layout == "flat":
            return np.zeros((1, self.steps), bool)
        if "length" in self.arrays and not self.has_steps("length"):
            return np.asarray(np.arange(self.steps) >= np.reshape(self.arrays["length"], (-1, 1)))
        if self.has_steps("mask"):
            return ~self.marks("mask")
        is_nan = np.isnan(self.digest(self.main[0]))
        if is_nan.any() or not self.digests("hidden"):
            return np.asarray(is_nan)
        is_blank = ~self.marks(*OF_STEPS)
        return np.asarray(np.logical_and.accumulate(is_blank[:, ::-1], axis=1)[:, ::-1])

    @cached_property
    def is_padded_after_ends(self) -> bool:
        """Whether each stream is one episode, after whose end the marks stay or the rows are 0."""
        after = np.cumsum(self.ends, axis=1) > self.ends
        if self.layout == "flat" or not after.any() or self.marks("reward")[after].any():
            return False
        return bool(self.ends[after].all() or not self.marks(*OF_STEPS, *ENDINGS)[after].any())

    @cached_property
    def jumps(self) -> np.ndarray | None:
        """A mask [stream, step - 1] of where `next_observations` is not the next observation."""
        for name in filter(NEXT_OBSERVATION.match, self.arrays):
            if (seen := self.digests(OBSERVATION)) and (following := self.digests(name)):
                return np.asarray(following[0][:, :-1] != seen[0][:, 1:])
        return None
