"""What a table's rows are counted by: generations, episodes, steps, time or a column of its own."""

import re
from dataclasses import replace

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import format_count
from workbench.importers import Unclear, names
from workbench.importers.logs import LogTable

ROW = "row"  # for --x: count the rows as episodes
_EARLIEST_DATE = 1e9  # seconds since 1970. No run lasts that long, so a larger time is a date.
_SURELY_TOTALS = 10  # the lengths of episodes would not rise for this many rows on end


def find_axes(table: LogTable) -> dict[str, str]:
    """The column of each axis that the table has, with the most usual axis first."""
    if table.axes is not None:
        return table.axes
    own = [name for name in table.names if name != names.WANDB_STEP]
    found = {axis: names.first_named(own, meanings) for axis, meanings in names.AXES.items()}
    if names.WANDB_STEP in table.names and not (found["steps"] or found["frames"]):
        found["steps"] = names.WANDB_STEP
    order = ["steps", "frames", *found] if table.from_trainer else found
    return {axis: name for axis in order if (name := found[axis])}


def possible_axes(table: LogTable) -> list[str]:
    """Return what --x may name: the table's axes, then any other column that never falls."""
    axes = {axis: name for axis, name in find_axes(table).items() if name in table.numbers}
    rising = [
        name
        for name, column in table.numbers.items()
        if name not in axes.values()
        and not _falls(column).size
        and not np.isnan(column).all()
        and not names.possible_rewards([name])
    ]
    return [*axes, *rising, ROW]


def with_axes(table: LogTable, reward: str | None, x: str | None, remarks: list[str]) -> LogTable:
    """Put the rows in order, and keep as axes only the columns that never fall.

    Args:
        table: Of one run.
        reward: The column of the reward, if this table has it.
        x: The user's choice of axis, if any.
        remarks: Gains a sentence for whatever is left out or read in a special way.

    Returns:
        A table whose `axes` are set, with the one to plot against first.
    """
    has_reward = ~np.isnan(table.numbers[reward]) if reward else np.ones(len(table), bool)
    table = _with_first_axis(table, reward, x, has_reward)
    assert table.axes
    first, name = next(iter(table.axes.items()))
    has_x = np.isfinite(table.numbers[name])
    if lost := int((has_reward & ~has_x).sum()):
        remarks.append(f"Left out {format_count(lost, 'rows')} with no {first}.")
    table = table.rows(has_x)
    if first in names.AXES and (table.numbers[name] < 0).any():
        raise WorkbenchError(f"{table.path}: the {first} are negative, so they count no training")

    if first == "episodes" and x is None and reward:
        _require_a_row_for_each_episode(table, name)
    table = _in_order(table, name)
    table = _with_clock(table, remarks)
    if first != "steps":
        table = _with_total_steps(table, remarks)
    if _falls(table.numbers[name]).size:
        table = _after_a_fall(table, chosen=x is not None, remarks=remarks)
    axes = {
        axis: name
        for axis, name in find_axes(table).items()
        if not _falls(table.numbers[name]).size
    }
    return replace(table, axes=axes)


def running_count(counts: np.ndarray) -> np.ndarray:
    """Return a running count that goes on from where it was whenever `counts` starts again."""
    return np.asarray(counts + np.r_[0, np.cumsum(np.where(np.diff(counts) < 0, counts[:-1], 0))])


def _with_first_axis(
    table: LogTable, reward: str | None, x: str | None, has_reward: np.ndarray
) -> LogTable:
    """Choose the axis to plot against, and put it first in the table's `axes`."""
    axes = {axis: name for axis, name in find_axes(table).items() if name != reward}
    for axis, name in axes.items():
        if name in table.problems and axis != "seconds" and x is None and reward:
            raise WorkbenchError(table.problems[name])
    filled = {
        axis: int((has_reward & ~np.isnan(table.numbers[name])).sum())
        for axis, name in axes.items()
        if name in table.numbers
    }
    axes = {axis: axes[axis] for axis, count in filled.items() if count}

    if x is not None:
        first = _chosen_axis(table, axes, x)
    elif axes:
        usable = [axis for axis in axes if 2 * filled[axis] >= max(filled.values())]
        moving = [axis for axis in usable if not _stands_still(table.numbers[axes[axis]])]
        if moving and (moving[0] != "seconds" or moving == usable):
            first = moving[0], axes[moving[0]]
        else:  # as when add_scalar is given no step
            first = "episodes", ROW
    else:
        first = _only_counter(table, reward)
    if first is None and reward and (x is not None or len(table.numbers) > 1):
        asked = f"has no column {x!r}" if x is not None else "has no column of episodes or steps"
        choices = ", ".join(name for name in possible_axes(table) if name != reward)
        raise Unclear(f"{table.path} {asked}; choose its x axis with --x: {choices}")
    if first is None and axes:
        return replace(table, axes=axes)
    if first is None or first[1] == ROW:
        first = "episodes", "row number"
        table = replace(table, numbers=table.numbers | {first[1]: np.arange(1.0, len(table) + 1)})
    others = {axis: name for axis, name in axes.items() if axis != first[0]}
    return replace(table, axes={first[0]: first[1]} | others)


def _stands_still(column: np.ndarray) -> bool:
    return len(column) > 2 and bool((column == column[0]).all())


def _require_a_row_for_each_episode(table: LogTable, name: str) -> None:
    """Refuse a table whose steps start again with each episode.

    With several rows in which the steps rise, a trial may be a whole run.
    """
    steps = find_axes(table).get("steps")
    if steps is None or table.from_trainer:
        return
    repeats = np.diff(table.numbers[name]) == 0
    rises = np.diff(table.numbers[steps]) > 0
    if repeats.any() and not repeats.all() and (repeats == rises).all():
        raise Unclear(
            f"{table.path} has several rows for each {name}, and {steps} starts again with each. "
            "If they are separate runs, name that column seed. If the rows are the steps of "
            f"episodes, add up each episode's rewards. --x {name} takes the rows as they are."
        )


def _chosen_axis(table: LogTable, axes: dict[str, str], x: str) -> tuple[str, str] | None:
    """The axis and the column that the user's `x` names, or None if it names neither."""
    name = names.first_named(table.names, [names.tidy(x)])
    if name in table.problems:
        raise WorkbenchError(table.problems[name])
    if name:
        known = next((axis for axis in axes if axes[axis] == name), names.axis_named(name))
        return known or name, name
    if (axis := names.axis_named(x)) in axes:
        return axis, axes[axis]
    return ("episodes", ROW) if names.tidy(x) == ROW else None


def _only_counter(table: LogTable, reward: str | None) -> tuple[str, str] | None:
    """The one column of rising whole numbers, if there are enough rows to be sure of it."""
    counters = [
        name
        for name, column in table.numbers.items()
        if name != reward
        and len(column) >= 3
        and (np.diff(column) > 0).all()
        and not (column % 1).any()
    ]
    if len(counters) != 1:
        return None
    (name,) = counters
    numbers_the_rows = name == "column 1" and (np.diff(table.numbers[name]) == 1).all()
    return "episodes" if numbers_the_rows else name, name


def _in_order(table: LogTable, name: str) -> LogTable:
    """Undo a spreadsheet's sorting, where it cannot be mistaken for several runs."""
    x = table.numbers[name]
    if not _falls(x).size:
        return table
    if (np.diff(x) <= 0).all():
        return table.rows(slice(None, None, -1))
    gaps = np.unique(np.diff(np.sort(x)))
    is_shuffled = len(gaps) == 1 and gaps[0] > 0 and not table.from_trainer
    return table.rows(np.argsort(x)) if is_shuffled else table


def _with_clock(table: LogTable, remarks: list[str]) -> LogTable:
    """Make a table's time start at 0, and go on where a trainer's clock started again."""
    name = find_axes(table).get("seconds")
    if name is None or np.isnan(table.numbers[name]).all():
        return table
    seconds = table.numbers[name].copy()
    known = seconds[~np.isnan(seconds)]
    if known.min() > _EARLIEST_DATE:
        in_milliseconds = known.min() > 1000 * _EARLIEST_DATE
        known = (known - known.min()) / (1000 if in_milliseconds else 1)
    elif table.from_trainer and _falls(known).size and table.axes and len(table.axes) > 1:
        known = running_count(known)
        remarks.append("The clock starts again, so training was taken as continued.")
    seconds[~np.isnan(seconds)] = known
    return replace(table, numbers=table.numbers | {name: seconds})


def _with_total_steps(table: LogTable, remarks: list[str]) -> LogTable:
    """Make sure that a table's axis of steps holds the total so far.

    Beside episodes, a column called steps may be each episode's length or the total so far.
    """
    axes = dict(find_axes(table))
    name = axes.get("steps")
    if (
        table.from_trainer
        or "episodes" not in axes
        or name is None
        or re.search("total|global", names.tidy(name))
    ):
        return table
    steps = table.numbers[name]
    always_rises = (np.diff(steps) > 0).all()
    if always_rises and (len(steps) >= _SURELY_TOTALS or "time" in names.tidy(name)):
        return table

    row_per_episode = (np.diff(table.numbers[axes["episodes"]]) == 1).all() and (steps >= 0).all()
    if row_per_episode and 10 * _falls(steps).size >= len(steps):
        remarks.append(f"{name} falls, so it was read as each episode's length, and added up.")
        totals = {"total steps": np.cumsum(steps)}
        return replace(table, numbers=table.numbers | totals, axes=axes | {"steps": "total steps"})
    if always_rises and not row_per_episode:
        return table
    del axes["steps"]
    remarks.append(
        f"{name} may be lengths or totals, so the axis is episodes; --x steps takes them as totals."
    )
    return replace(table, axes=axes)


def _after_a_fall(table: LogTable, chosen: bool, remarks: list[str]) -> LogTable:
    """Handle a first axis that goes back: a resumed run, a restarted count, or several runs."""
    axes = find_axes(table)
    first, name = next(iter(axes.items()))
    x = table.numbers[name]
    falls = _falls(x)
    fall = f"{first} fall from {x[falls[0]]:,.10g} to {x[falls[0] + 1]:,.10g}"
    # The first episode of a new start may end a little later than the old one's did.
    near_start = max(np.median(np.abs(np.diff(x))), (x.max() - x[0]) / 100)
    if table.from_trainer and (x[falls + 1] - x[0] >= near_start).all():
        restarts = np.where(np.diff(x) < 0, x[1:], np.inf)
        kept = x < np.minimum.accumulate(np.r_[restarts, np.inf][::-1])[::-1]
        remarks.append(
            f"The {fall}, as when training resumes from a checkpoint. "
            "The points that it then repeated were left out."
        )
        return table.rows(kept)

    for axis, other in axes.items():
        column = table.numbers[other]
        usable = not _falls(column).size and not np.isnan(column).any()
        if usable and not chosen and (axis != "seconds" or table.from_trainer):
            remarks.append(f"The {fall}, so the axis is {axis}.")
            return replace(table, axes={axis: other} | axes)
    raise Unclear(
        f"{table.path}: {fall}. If it holds several runs, number them in a column named seed; "
        f"or choose another axis with --x: {', '.join(possible_axes(table.without([name])))}"
    )


def _falls(column: np.ndarray) -> np.ndarray:
    """Return the places where a value is larger than the next. Empty cells are passed over."""
    return np.flatnonzero(np.diff(column[~np.isnan(column)]) < 0)
