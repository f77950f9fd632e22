"""Small parts of the lab's plots, which studies also use in their own."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from workbench.analysis.probe_data import CLOCK, PRESENT
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, translatable
from workbench.core.names import match_name
from workbench.plots.colours import Colour, Dash, Scale, series_style
from workbench.plots.controls import Choice, Control
from workbench.plots.plot import (
    Axis,
    HeatMap,
    Line,
    Mark,
    Plot,
    Points,
    Text,
    padded_limits,
    visible,
)
from workbench.plots.selection import Selection

_MOST_CELLS = 300_000  # colouring more would stall the window
_FEWEST_COLUMNS = 500
_LONG_EPISODE = 200  # steps
_MOST_LEVELS = 20  # of a discrete value that has its own ticks


def nearest(position: float, cells: int) -> int:
    """Return the index of the cell that holds `position`. Cells are centred on 0, 1, 2…"""
    return min(max(round(position), 0), cells - 1)


def whole_ticks(
    cells: int, name: Callable[[int], str] = str, most: int = 10
) -> list[tuple[float, str]]:
    """Return at most `most` ticks, at round numbers from 0 to `cells`."""
    spacings = (digit * 10**power for power in count() for digit in (1, 2, 5))
    spacing = next(spacing for spacing in spacings if cells <= most * spacing)
    return [(index, name(index)) for index in range(0, cells, spacing)]


def named_axis(label: str, cells: int, name: Callable[[int], str], most: int = 10) -> Axis:
    """Make an axis of named rows or columns, with ticks for at most `most` of them."""
    ticks = whole_ticks(cells, name, most)
    return Axis(label, (-0.5, cells - 0.5), ticks, lambda at: name(nearest(at, cells)))


def step_axis(steps: int) -> Axis:
    """Make the x axis for an episode that is `steps` long."""
    return Axis("Step", (-0.5, steps - 0.5), whole_ticks(steps))


def component_axis(index: int, share: float, values: np.ndarray) -> Axis:
    """Make the axis of a principal component, from its index, variance and plotted values."""
    label = Message("PC {number} ({share:.0%} of variance)", number=index + 1, share=share)
    return Axis(label, padded_limits(values))


def is_discrete(values: np.ndarray) -> bool:
    """Whether all the values are whole numbers, also if they are stored as floats."""
    return values.dtype.kind in "biu" or bool(
        np.all((values == np.rint(values)) | np.isnan(values))
    )


def trace_line(values: np.ndarray, colour: Colour, dash: Dash, label: str = "") -> Line:
    """Make the line of `values` [step]. Discrete values are drawn as steps, not slopes."""
    x, y = np.arange(len(values)), values.astype(float)
    return Line(x, y, colour, dash, 1, label=label, is_stepped=is_discrete(values))


def value_axis(label: str, values: np.ndarray) -> Axis:
    """Make an axis that holds `values`. A few discrete values get no ticks between them."""
    axis = Axis(label, padded_limits(values))
    finite = values[np.isfinite(values)].astype(float)
    if not len(finite) or np.ptp(finite) >= _MOST_LEVELS or not is_discrete(finite):
        return axis
    levels = range(int(finite.min()), int(finite.max()) + 1, 1 + int(np.ptp(finite)) // 7)
    return replace(axis, ticks=[(float(at), str(at).replace("-", "−")) for at in levels])


def legible(line: Line) -> Mark:
    """Return the line thin and solid if it is long, since dashes would blur and draw slowly."""
    if len(line.x) > _LONG_EPISODE:
        return replace(line, dash="solid", width=1, opacity=0.6)
    return visible(line)


def level_note(level: Line | None) -> str:
    """Say that a dashed level is one mean, and not a value at each x."""
    if level is None or len(level.x) == 1:
        return ""
    return Message(
        "“{label}” is one mean over the range that it spans.", label=translatable(level.label)
    )


def level_mark(level: Line) -> Line | Points:
    """Draw one value where it was measured: as a diamond at one x, or dashed over a range."""
    if len(level.x) > 1:
        return replace(level, dash="dashed", width=1.5)
    return Points(
        level.x,
        level.y,
        level.colour,
        "diamond",
        11,
        filled=False,
        label=level.label,
        name=level.name,
    )


def hidden_of(episodes: Episodes) -> np.ndarray:
    """Return the episodes' hidden states [row, neuron], or raise if they have none."""
    if "hidden" not in episodes.steps or not episodes.units:
        raise WorkbenchError("These episodes have no hidden states.")
    return episodes.steps["hidden"]


def message_plot(text: str, controls: Sequence[Sequence[Control]]) -> Plot:
    """Make an empty plot that says why there is no result, and keeps the controls at hand."""
    blank = Axis("", (0, 1))
    marks = [Text(0.5, 0.5, "No result", "grey")]
    return Plot(
        blank, blank, marks, controls=controls, has_axes=False, note=caution(text), finding=text
    )


def heat_map_over_steps(rows: np.ndarray, scale: Scale, features: int = 0) -> tuple[HeatMap, str]:
    """Return a heat map of `rows` [step, feature], and a note if steps had to be averaged.

    `features` is how many there are in all, if this map is one of several.
    """
    cells = len(rows) * (features or rows.shape[1])
    width = min(math.ceil(cells / _MOST_CELLS), len(rows) // _FEWEST_COLUMNS)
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
    """Return the selected signal among `names`, and the control that chooses another.

    The first name is the default. It is also used while the selection names one of `others`, which
    another panel offers.
    """
    name = selection.signal
    if name not in names and (not name or name in others):
        name = names[0]
    if name not in names:
        raise WorkbenchError(f"There is no signal {name!r}; choose from {', '.join(names)}")
    return name, Choice(
        label, names, names.index(name), lambda index: replace(selection, signal=names[index])
    )


def named_choice(
    label: str, key: str, names: Sequence[str], selection: Selection, usual: str = ""
) -> tuple[str, Choice]:
    """Return the name that the selection has under `key`, and the control that changes it.

    The default is `usual`, or else the first name.
    """
    name = match_name(selection.choice(key) or usual or names[0], names, key)
    return name, Choice(
        label, names, names.index(name), lambda index: selection.with_choices(**{key: names[index]})
    )


def r2_axis(target: str, r2: dict[str, np.ndarray]) -> Axis:
    """Make the axis for R². It extends below 0, where a probe that fits noise scores."""
    lowest = np.nanmin([0, *np.concatenate(list(r2.values()))])
    label = Message("R² for {target}", target=translatable(target))
    return Axis(label, (max(float(lowest), -2) - 0.05, 1.04))


def r2_lines(x: np.ndarray, r2: dict[str, np.ndarray]) -> list[Line]:
    """Return a line of R² for each source. The network and its main control are heavy and first."""
    heavy = "network", PRESENT if PRESENT in r2 else CLOCK
    sources = sorted(r2, key=lambda source: source not in heavy)
    return [
        Line(
            x,
            r2[source],
            *series_style(index),
            width=2 if source in heavy else 1,
            label=source,
        )
        for index, source in enumerate(sources)
    ]
