"""The limits, ticks and logarithmic scales that the user has asked of a panel's axes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, caution, sentences
from workbench.export.edits import Tick, as_typed
from workbench.export.markup import text_of
from workbench.export.recipe import Panel, Range
from workbench.plots.plot import Axis, HeatMap, Image, Labelled, Mark, Plot, Polygon, padded_limits

_FAR = 5  # lengths of an axis


def is_category(tick: str) -> bool:
    """Whether a tick's text is a name, and not a number."""
    return (
        isinstance(tick, Verbatim)
        or not tick.lstrip("-−+").replace(".", "").replace(",", "").isdecimal()
    )


def rescale_plot(plot: Plot, panel: Panel, marks: Sequence[Mark]) -> Plot:
    """Apply a panel's ranges, ticks and scales. `marks` are those on show."""
    note = plot.note
    axes = {}
    for name in "xy":
        axis: Axis = getattr(plot, name)
        wanted: Range | None = getattr(panel, f"{name}_range")
        if name == "x":
            wanted = wanted or _limits_of_span(plot, panel)
        added = [at for annotation in panel.annotations for at in annotation.along(name)]
        if getattr(panel, f"{name}_log") or (axis.is_logarithmic and (wanted or added)):
            values = _coordinates(marks, name)
            _require_numbers(plot, axis, name, marks, panel.view)
            limits = _log_limits(
                np.r_[_coordinates(marks, name, with_areas=True), added], wanted, name
            )
            axis = Axis(axis.label, limits, is_logarithmic=True)
            if count := int((values <= 0).sum()):
                hidden = (
                    "The logarithmic {axis} axis leaves out the points at 0 or below ({count:,})."
                )
                note = sentences(note, caution(Message(hidden, axis=name, count=count)))
            bands = [mark for mark in marks if isinstance(mark, Polygon) and mark.colour != "grey"]
            if (_coordinates(bands, name, with_areas=True) <= 0).any():
                note = sentences(note, caution("A band that reaches 0 runs off the axis."))
        elif wanted:
            axis = replace(axis, limits=wanted)
        elif added and not axis.limits[0] <= min(added) <= max(added) <= axis.limits[1]:
            low, high = padded_limits([*axis.limits, *added], 0.06)
            low = low if min(added) < axis.limits[0] else axis.limits[0]
            axis = replace(
                axis, limits=(low, high if max(added) > axis.limits[1] else axis.limits[1])
            )
        if ticks := getattr(panel, f"{name}_ticks"):
            axis = replace(axis, ticks=list(map(_tick, ticks)))
        axes[name] = axis
    return replace(plot, x=axes["x"], y=axes["y"], note=note)


def doubts_about(panel: Panel, original: Plot, shown: Plot) -> list[str]:
    """Return sentences on annotations that are out of sight or far out, and on a lost unit."""
    doubts = []
    for name in "xy":
        own: Axis = getattr(original, name)
        low, high = getattr(shown, name).limits
        for annotation in panel.annotations:
            if not (ends := annotation.along(name)):
                continue
            which = f"The {annotation.kind} at {name} = {ends[0]:g} in {panel.view}"
            if max(ends) < low or min(ends) > high:
                doubts.append(f"{which} lies outside its axis, and is not drawn.")
            elif max(abs(end - np.mean(own.limits)) for end in ends) > _FAR * np.ptp(own.limits):
                doubts.append(f"{which} lies far from the data. The axis is “{own.label}”.")
        unit = re.search(r"\((thousand|million|minute|hour|day)s\)$", own.label)
        label = getattr(panel, f"{name}_label")
        if (
            unit
            and label
            and not re.search(rf"{unit[1]}|[(\uff08\[]|10", as_typed(label), re.IGNORECASE)
        ):
            doubts.append(
                f"The {name} axis of {panel.view} is in {unit[1]}s, "
                "and its new label does not say so."
            )
    return doubts


def with_shared_axis(
    plots: Sequence[Plot], originals: Sequence[Plot], panels: Sequence[Panel], name: str
) -> list[Plot] | None:
    """Give the same limits to the "x" or "y" axes that show one quantity on one scale.

    The labels of the `originals` decide that, since the user's own may leave out a unit. A range
    that the user has set for one of them holds for them all. Returns None if no two are alike.
    """
    groups: dict[object, list[int]] = {}
    for index, (plot, original) in enumerate(zip(plots, originals, strict=True)):
        own: Axis = getattr(original, name)
        categories = tuple(tick for tick in own.ticks if is_category(tick[1]))
        if plot.has_axes and (own.label or categories):
            kind = own.label, getattr(plot, name).is_logarithmic, categories
            groups.setdefault(kind, []).append(index)
    shared = list(plots)
    for group in groups.values():
        typed = [index for index in group if getattr(panels[index], f"{name}_range")]
        axes: list[Axis] = [getattr(plots[index], name) for index in typed or group]
        limits = min(axis.limits[0] for axis in axes), max(axis.limits[1] for axis in axes)
        widest = max(axes, key=lambda axis: axis.limits[1] - axis.limits[0])
        for index in group:
            axis = replace(getattr(plots[index], name), limits=limits)
            if not getattr(panels[index], f"{name}_ticks"):
                axis = replace(axis, ticks=widest.ticks)
            shared[index] = (
                replace(plots[index], x=axis) if name == "x" else replace(plots[index], y=axis)
            )
    return shared if any(len(group) > 1 for group in groups.values()) else None


def _limits_of_span(plot: Plot, panel: Panel) -> Range | None:
    if (span := panel.span) is None:
        return None
    if span[1] >= (count := plot.steps) > 0:
        raise WorkbenchError(f"There is no step {span[1]}; this episode has 0 to {count - 1}")
    if not plot.cursor or plot.cursor.sets != "step":
        return None
    first, last = (float(plot.cursor.positions[step]) for step in span)
    half_a_step = (last - first) / (span[1] - span[0]) / 2
    return max(first - half_a_step, 0.5) if panel.x_log else first - half_a_step, last + half_a_step


def _tick(tick: Tick) -> tuple[float, str]:
    return (tick[0], text_of(tick[1])) if isinstance(tick, tuple) else (tick, f"{tick:.10g}")


def _coordinates(marks: Sequence[Mark], name: str, with_areas: bool = False) -> np.ndarray:
    chosen = [
        mark
        for mark in marks
        if isinstance(mark, Labelled) and (with_areas or not isinstance(mark, Polygon))
    ]
    return np.concatenate([[], *(np.asarray(getattr(mark, name), float) for mark in chosen)])


def _require_numbers(plot: Plot, axis: Axis, name: str, marks: Sequence[Mark], view: str) -> None:
    if plot.equal_scales or not plot.has_axes or {Image, HeatMap} & set(map(type, marks)):
        raise WorkbenchError(f"{view} is a picture or a map, so its axes cannot be logarithmic")
    if any(is_category(text) for _, text in axis.ticks):
        raise WorkbenchError(f"The {name} axis of {view} has names, so it cannot be logarithmic")


def _log_limits(values: np.ndarray, wanted: Range | None, name: str) -> Range:
    if wanted and wanted[0] <= 0:
        raise WorkbenchError(f"The range of a logarithmic {name} axis must begin above 0")
    if not (values > 0).any():
        raise WorkbenchError(f"No {name} is above 0, so that axis cannot be logarithmic")
    low, high = np.exp(padded_limits(np.log(values[values > 0]), 0.04))
    return wanted or (float(low), float(high))
