"""Small parts of the lab's plots, which studies also use in their own."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, translatable
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, HeatMap, Line, Mark, visible
from workbench.plots.selection import Selection

_MOST_CELLS = 300_000  # colouring more would stall the window
_FEWEST_COLUMNS = 500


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


def heat_map_over_steps(rows: np.ndarray, scale: Scale) -> tuple[HeatMap, str]:
    """A map of `rows` [step, feature], and a sentence if it is so large that steps are averaged."""
    width = min(math.ceil(rows.size / _MOST_CELLS), len(rows) // _FEWEST_COLUMNS)
    if width < 2:
        return HeatMap.of_cells(rows.T, scale), ""
    starts = np.arange(0, len(rows), width)
    means = (
        np.add.reduceat(rows, starts, dtype=np.float32) / np.diff(starts, append=len(rows))[:, None]
    )
    heat_map = HeatMap(
        means.T, (-0.5, len(starts) * width - 0.5), (-0.5, rows.shape[1] - 0.5), scale
    )
    return heat_map, Message("Each column is the mean of {count} steps.", count=width)


def chosen_signal(
    label: str, names: Sequence[str], selection: Selection, others: Container[str] = ()
) -> tuple[str, Choice]:
    """The selected one of these signals, and the control that chooses among them.

    While one of `others` is selected, which another panel offers, it is the first.
    """
    name = selection.signal
    if name not in names and (not name or name in others):
        name = names[0]
    if name not in names:
        raise WorkbenchError(f"There is no signal {name!r}; choose from {', '.join(names)}")
    return name, Choice(
        label, names, names.index(name), lambda index: replace(selection, signal=names[index])
    )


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
