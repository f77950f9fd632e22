"""The paper's nine-point filter: has the car left the road?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.racing.frames import SIZE, STOCK_SIZE, shrink

Layout = Literal["full", "cropped"]

# The car's centre as (row, column), and the points' distance from it along and across.
_GEOMETRY = {"full": ((48, 32), 4, 2), "cropped": ((55, 32), 5, 2)}
_KERB_RED = 225  # the car is red too, but darker


@dataclass(frozen=True)
class NinePointFilter:
    """Reads the colour at the car's centre and eight points round it.

    The car is off the road when none of them is road. Every value here is our assumption.
    """

    layout: Layout = "full"  # "cropped": the status bar was cut away before resizing
    exempt_steps: int = 50  # in the opening zoom the road is too thin to read
    grey_tolerance: int = 30  # most that a grey's channels may differ, of 255
    darkest_grey: int = 60  # anything darker is a tyre, or the void beyond the grass
    points: tuple[tuple[int, int], ...] = ()  # (row, column); empty for the layout's own nine
    grace_steps: int = 0  # no cut if the car is back on the road within this many

    def __post_init__(self) -> None:
        if self.layout not in _GEOMETRY:
            raise WorkbenchError(f"layout must be full or cropped, not {self.layout!r}")
        for name in ("exempt_steps", "grace_steps"):
            if (steps := getattr(self, name)) < 0:
                raise WorkbenchError(f"{name} must be at least 0, not {steps}")
        if not (0 <= self.grey_tolerance <= 255 and 0 <= self.darkest_grey <= 255):
            raise WorkbenchError("grey_tolerance and darkest_grey must be from 0 to 255")
        if not all(0 <= index < SIZE for point in self.points for index in point):
            raise WorkbenchError(f"points must be (row, column) pairs from 0 to {SIZE - 1}")

    @property
    def positions(self) -> np.ndarray:
        """The points that are read, as [point, row or column]."""
        (row, column), along, across = _GEOMETRY[self.layout]
        grid = [
            (row + down * along, column + right * across)
            for down in (-1, 0, 1)
            for right in (-1, 0, 1)
        ]
        return np.array(self.points or grid)

    def on_road(self, frames: np.ndarray) -> np.ndarray:
        """Whether each point reads grey road or a red or white kerb, as [frame, point]."""
        return self.is_road(*np.moveaxis(self.colours(frames), -1, 0))

    def is_road(self, red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
        """Whether each colour is road or kerb. The channels are signed numbers from 0 to 255."""
        least = np.minimum(np.minimum(red, green), blue)
        most = np.maximum(np.maximum(red, green), blue)
        grey = (most - least <= self.grey_tolerance) & (least >= self.darkest_grey)
        kerb = (red >= _KERB_RED) & (np.abs(green - blue) <= self.grey_tolerance)
        return np.asarray(grey | kerb)

    def off_road(self, frames: np.ndarray, first_step: int = 0) -> np.ndarray:
        """Whether the car is off the road at each step. The arguments are those of `cut`."""
        off = np.asarray(~self.on_road(frames).any(axis=1))
        off[: max(self.exempt_steps - first_step, 0)] = False
        return off

    def cut(self, frames: np.ndarray, first_step: int = 0) -> int | None:
        """Return the first frame to drop, with all after it, or None if the car stays on the road.

        Args:
            frames: [step, 64, 64, 3] of one episode, as whole numbers to 255 or floats to 1.
                Gymnasium's 96×96 observations are accepted too.
            first_step: The step of the episode that `frames[0]` shows.
        """
        (kept,) = self.kept(self.off_road(frames, first_step), np.array([len(frames)]))
        return int(kept) if kept < len(frames) else None

    def kept(self, off: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return how many frames each episode keeps, given `off` [row] for episodes end to end."""
        ends = np.cumsum(lengths)
        rows = np.arange(len(off))
        episode = np.repeat(np.arange(len(lengths)), lengths)
        back = np.minimum.accumulate(np.where(off, len(off), rows)[::-1])[::-1]
        for_good = np.flatnonzero(
            off & ((back - rows > self.grace_steps) | (back >= ends[episode]))
        )
        first = ends.copy()
        np.minimum.at(first, episode[for_good], for_good)
        return np.asarray(first - (ends - lengths))

    def colours(self, frames: np.ndarray) -> np.ndarray:
        """Return the colours at the points, from 0 to 255, as [frame, point, RGB]."""
        frames = np.asarray(frames)
        in_unit_range = frames.dtype.kind == "f"
        is_in_range = frames.dtype == np.uint8 or not frames.size
        if not is_in_range and not 0 <= frames.min() <= frames.max() <= (
            1 if in_unit_range else 255
        ):
            raise WorkbenchError(
                "frames must be whole numbers from 0 to 255, or floats from 0 to 1"
            )
        scale = 255 if in_unit_range else 1
        if frames.shape[1:] == (STOCK_SIZE, STOCK_SIZE, 3) and self.layout == "full":
            frames = shrink(scale * frames)
            scale = 1
        if frames.shape[1:] != (SIZE, SIZE, 3):
            raise WorkbenchError(f"frames must have shape (steps, 64, 64, 3), not {frames.shape}")
        rows, columns = self.positions.T
        return np.asarray(np.rint(scale * frames[:, rows, columns].astype(np.float32)))
