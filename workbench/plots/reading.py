"""The value under the mouse, in any plot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.plots.pairs import position_name
from workbench.plots.plot import Axis, HeatMap, Image, Line, Mark, Plot, Points

_REACH = 14  # pixels within which a point counts as pointed at
PATH_REACH = 40  # the same for the path on a map


class PointedValue(NamedTuple):
    """The value that lies under the mouse in a plot.

    Attributes:
        point: The x and y to ring, if it is a point of a curve.
        run: The folder of the run that it belongs to, among several.
    """

    text: str
    point: tuple[float, float] | None = None
    run: str = ""


class Reader:
    """Finds the values under the mouse in one plot.

    It remembers which lines run from left to right, and so can be searched.
    """

    def __init__(self, plot: Plot) -> None:
        self._plot = plot
        self._ascends: dict[int, bool] = {}

    def read(
        self, marks: Sequence[Mark], x: float, y: float, pixel: Sequence[float]
    ) -> PointedValue | None:
        """Return the value of the mark at (x, y), if any.

        `pixel` is a pixel's width and height in the units of the axes.
        """
        plot = self._plot
        for mark in reversed(marks):
            if isinstance(mark, HeatMap | Image) and (text := self._cell(mark, x, y)):
                return PointedValue(text)
        if plot.path is not None:
            step, away = self.step_near(x, y, pixel)
            place = plot.path[step]
            text = f"step {step}" + (
                f": x {place[0]:.3g}, y {place[1]:.3g}" if plot.has_axes else ""
            )
            return PointedValue(text, (place[0], place[1])) if away <= PATH_REACH else None
        if not plot.has_axes:
            return None
        found = [
            (*self._nearest(mark, x, y, pixel), mark)
            for mark in marks
            if isinstance(mark, Line | Points) and len(mark.x)
        ]
        if not found:
            return None
        away, index, mark = min(found, key=lambda candidate: candidate[0])
        return self._point(mark, index) if np.isfinite(away) else None

    def step_near(self, x: float, y: float, pixel: Sequence[float]) -> tuple[int, float]:
        """The step of the plot's path that is nearest, and how many pixels away it is."""
        assert self._plot.path is not None
        away = np.hypot(*((self._plot.path - (x, y)) / pixel).T)
        return int(away.argmin()), float(away.min())

    def _nearest(
        self, mark: Line | Points, x: float, y: float, pixel: Sequence[float]
    ) -> tuple[float, int]:
        """Return the distance to a mark's nearest point, and that point's index.

        A curve is read at the mouse's x, however far above or below it the mouse is.
        """
        xs, ys = np.asarray(mark.x), np.asarray(mark.y)
        first, end = 0, len(xs)
        is_curve = isinstance(mark, Line) and len(xs) > 2 and self._is_ascending(mark)
        if is_curve:
            first, end = np.searchsorted(
                xs, np.array([x - pixel[0], x + pixel[0]]).astype(xs.dtype)
            )
            first, end = max(first - 1, 0), min(end + 1, len(xs))
        across = np.abs(xs[first:end] - x) / pixel[0]
        away = np.nan_to_num(np.hypot(across, (ys[first:end] - y) / pixel[1]), nan=np.inf)
        if is_curve:
            index = int(np.where(across <= across.min() + 1, away, np.inf).argmin())
            is_over = xs[0] - _REACH * pixel[0] <= x <= xs[-1] + _REACH * pixel[0]
            return (float(away[index]) if is_over else np.inf), first + index
        index = int(away.argmin())
        return (float(away[index]) if away[index] <= _REACH else np.inf), index

    def _is_ascending(self, line: Line) -> bool:
        if not any(line is fixed for fixed in self._plot.marks):
            return False  # it follows the step, and is short
        if id(line) not in self._ascends:
            self._ascends[id(line)] = bool((np.diff(line.x) >= 0).all())
        return self._ascends[id(line)]

    def _point(self, mark: Line | Points, index: int) -> PointedValue:
        x, y = float(mark.x[index]), float(mark.y[index])
        name, run = mark.label or mark.name, ""
        value = position_name(self._plot.y, y)
        if isinstance(mark, Line):
            run = mark.run
            if mark.values is not None:
                value = f"{mark.values[index]:z.4g}"
        across = x
        if isinstance(mark, Points) and mark.exact_x is not None:
            across = float(mark.exact_x[index])
        if self._plot.cursor and x % 1 == 0.5:  # the corner of a stair, which belongs to its tread
            across += 0.5 if index + 1 < len(mark.x) and mark.x[index + 1] > x else -0.5
        parts = [_value_with_label(self._plot.x, position_name(self._plot.x, across))]
        parts.append(f"{name}: {value}" if name else _value_with_label(self._plot.y, value))
        return PointedValue("\n".join(parts), (x, y), run)

    def _cell(self, mark: HeatMap | Image, x: float, y: float) -> str:
        (left, right), (bottom, top) = mark.x, mark.y
        if not (left <= x < right and bottom <= y < top):
            return ""
        rows, columns = (mark.values if isinstance(mark, HeatMap) else mark.pixels).shape[:2]
        width, height = (right - left) / columns, (top - bottom) / rows
        column, row = (
            min(int((x - left) / width), columns - 1),
            min(int((y - bottom) / height), rows - 1),
        )
        if isinstance(mark, Image):
            red, green, blue = mark.pixels[rows - 1 - row, column]
            return f"row {rows - 1 - row}, column {column}\nRGB {red}, {green}, {blue}"
        plot = self._plot
        across = position_name(plot.x, left + (column + 0.5) * width)
        if plot.cursor and width > 1:  # a column is the mean of several steps
            first = left + column * width + 0.5
            across = f"{first:,.0f} to {first + width - 1:,.0f}, mean"
        up = position_name(plot.y, bottom + (row + 0.5) * height)
        value = float(mark.values[row, column])
        shown = "no value" if np.isnan(value) else f"{value:z.4g}"
        place = f"{_value_with_label(plot.x, across)}, {_value_with_label(plot.y, up)}"
        return f"{place}\n{mark.scale.label}: {shown}"


def _value_with_label(axis: Axis, value: str) -> str:
    return f"{axis.label} {value}".strip()
