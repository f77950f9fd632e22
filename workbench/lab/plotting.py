"""Small parts of the lab's plots, which studies also use in their own."""

from collections.abc import Callable
from itertools import count

import numpy as np

from workbench.core.messages import Message, translatable
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Line, Mark, visible


def nearest(position: float, cells: int) -> int:
    """Which of so many cells, centred on 0, 1, 2…, a click is in."""
    return min(max(round(position), 0), cells - 1)


def whole_ticks(
    cells: int, name: Callable[[int], str] = str, most: int = 10
) -> list[tuple[float, str]]:
    """At most `most` ticks, at round numbers from 0 to `cells`."""
    spacings = (digit * 10**power for power in count() for digit in (1, 2, 5))
    spacing = next(spacing for spacing in spacings if cells <= most * spacing)
    return [(index, name(index)) for index in range(0, cells, spacing)]


def step_axis(steps: int) -> Axis:
    return Axis("Step", (-0.5, steps - 0.5), whole_ticks(steps))


def r2_axis(target: str, r2: dict[str, np.ndarray]) -> Axis:
    """A probe that fits noise scores below 0, and that must show."""
    lowest = np.nanmin([0, *np.concatenate(list(r2.values()))])
    label = Message("R² for {target}", target=translatable(target))
    return Axis(label, (max(float(lowest), -2) - 0.05, 1.04))


def r2_lines(x: np.ndarray, r2: dict[str, np.ndarray]) -> list[Mark]:
    """The network's line, which comes first, is heavier than its controls'."""
    return [
        visible(Line(x, values, *series_style(index), width=1.2 if index else 2, label=source))
        for index, (source, values) in enumerate(r2.items())
    ]
