"""Arms side by side as tables: their scores, their verdicts and their settings."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.comparison import notes
from workbench.comparison.arms import Arm, differing_settings, environments_differ, measures_of
from workbench.comparison.differences import Difference, differences_to_show, share_one_baseline
from workbench.core.messages import Message, Verbatim, caution, joined, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.plots.plot import Cell, Column, Formatted, Table

_LEFT_OUT = "Seeds left out"


def summary_table(arms: list[Arm]) -> Table:
    """A row for each arm, with its mean and interquartile mean over seeds and their intervals."""
    columns = (
        Column("Arm", numeric=False, role="arm"),
        Column("Seeds"),
        Column("Mean"),
        Column("Interquartile mean", is_extra=not any(arm.is_trimmed for arm in arms)),
    )
    caveats = _caveat_columns(arms)
    rows: list[tuple[Cell, ...]] = [
        (
            arm.name,
            len(arm.scores),
            format_estimate(arm.estimate(), _decimals(arms)),
            format_estimate(arm.interquartile_mean(), _decimals(arms)),
            *(cells[index] for cells in caveats.values()),
        )
        for index, arm in enumerate(arms)
    ]
    further = (Column(title, numeric=False, role="caveat") for title in caveats)
    return with_seeds_left_out(
        Table((*columns, *further), rows, note=notes.scores_note(arms)), arms
    )


def verdict_table(arms: list[Arm]) -> Table:
    """A row for each arm but the first, with its difference from the baseline and the verdict."""
    columns = (
        Column("Arm", numeric=False, role="arm"),
        Column("Seeds"),
        Column("Difference"),
        Column("Corrected p", ".2g", role="p"),
        Column("Verdict", numeric=False),
    )
    found = differences_to_show(arms)
    rows: list[tuple[Cell, ...]] = [
        (
            difference.arm.name,
            _seed_count(difference),
            format_estimate(difference.estimate, _decimals(arms)),
            difference.p_value,
            difference.verdict_text,
        )
        for difference in found
    ]
    note = notes.differences_note(found)
    if share_one_baseline(found):
        note = sentences(Message("Against “{baseline}”.", baseline=arms[0].name), note)
    table = Table(columns, rows, note=note)
    if arms[0].title:
        table = _with_column(table, "Measure", [arms[0].title] * len(rows))
    if any(arm.left_out for arm in arms):
        cells = [_seeds_left_out([one.baseline, one.arm]) for one in found]
        table = _with_column(table, _LEFT_OUT, cells)
    return table


def settings_table(arms: list[Arm]) -> Table:
    """The first arm's value of each setting that differs, then each other arm's changes to it."""
    titled: list[tuple[str, list[Any]]] = [
        (Verbatim(key.partition(".")[2]), values)
        for key, values in differing_settings(arms).items()
    ]
    for (setting, name), values in notes.differing_consequences(arms).items():
        title = Message("{name} (follows from {setting})", name=translatable(name), setting=setting)
        titled.append((title, values))
    rows = [
        (arm.name, title, value if isinstance(value := values[index], Message) else Verbatim(value))
        for index, arm in enumerate(arms)
        for title, values in titled
        if values[index] is not None and (index == 0 or values[index] != values[0])
    ]
    columns = [Column("Arm", numeric=False, role="arm")]
    columns += [Column(title, numeric=False) for title in ("Setting", "Value")]
    note = "Each arm lists what differs from the first."
    table = Table(columns, rows, note=note if rows else "No setting that they share differs.")
    if rows and (left_out := notes.left_out_by_choice(arms)):
        return with_seeds_left_out(
            replace(table, note=sentences(table.note, caution(left_out))), arms
        )
    return table


def with_seeds_left_out(table: Table, arms: Sequence[Arm]) -> Table:
    """Add a column of the seeds that are left out, if any are. A CSV file has no note to name them.

    Args:
        table: Each row begins with its arm's name.
        arms: One that has no row gets an empty one, if it has seeds left out.
    """
    seeds: dict[Cell, str] = {
        # A bare number would read as a count.
        arm.name: joined(
            ", ", *(Message("seed {seed}", seed=seed) for seed in sorted(arm.left_out))
        )
        for arm in arms
    }
    if not any(seeds.values()):
        return table
    listed = {row[0] for row in table.rows}
    blank = [""] * (len(table.columns) - 1)
    rowless = [arm.name for arm in arms if arm.left_out and arm.name not in listed]
    rows = [*table.rows, *((name, *blank) for name in rowless)]
    return _with_column(replace(table, rows=rows), _LEFT_OUT, [seeds[row[0]] for row in rows])


def _with_column(table: Table, title: str, cells: Sequence[str]) -> Table:
    rows = [(*row, cell) for row, cell in zip(table.rows, cells, strict=True)]
    column = Column(title, numeric=False, role="caveat")
    return replace(table, columns=[*table.columns, column], rows=rows)


def _seeds_left_out(arms: Sequence[Arm]) -> str:
    named = [(arm.name, seed) for arm in arms for seed in sorted(arm.left_out)]
    return joined(", ", *(Message("{arm} seed {seed}", arm=arm, seed=seed) for arm, seed in named))


def format_estimate(estimate: Estimate, decimals: int) -> str:
    """Write an estimate as "1.2 [0.9, 1.5]", as "1.2" if it has no interval, or else as a dash."""
    if np.isnan(estimate.value):
        return Formatted("–", *estimate)
    value, low, high = (f"{number:z.{decimals}f}" for number in estimate)
    return Formatted(value if np.isnan(estimate.low) else f"{value} [{low}, {high}]", *estimate)


def _caveat_columns(arms: list[Arm]) -> dict[str, list[str]]:
    """Return columns for what sets the arms' scores apart, since a CSV file has no note."""
    columns: dict[str, list[str]] = {}
    if arms[0].title or len(measures_of(arms)) > 1:
        columns["Measure"] = [arm.measure for arm in arms]
    if environments_differ(arms):
        columns["Environment"] = [Verbatim(arm.environment) for arm in arms]
    if changes := notes.task_changes([(arm.name, arm.task) for arm in arms]):
        changed = {change.setting for change in changes}
        columns["Task"] = [_task_settings(arm, changed) for arm in arms]
    if notes.length_note(arms):
        columns["Length"] = [_length_range(arm) for arm in arms]
    return columns


def _task_settings(arm: Arm, names: set[str]) -> str:
    return Verbatim(", ".join(f"{name} = {arm.task[name]}" for name in arm.task if name in names))


def _length_range(arm: Arm) -> str:
    lengths = sorted(length for _, length in arm.ends)
    return "–".join(dict.fromkeys(f"{length:,.10g}" for length in lengths[:1] + lengths[-1:]))


def _seed_count(difference: Difference) -> Cell:
    if difference.paired:
        return len(difference.by_seed)
    return f"{len(difference.arm.scores)}, {len(difference.baseline.scores)}"


def _decimals(arms: list[Arm]) -> int:
    """Return the number of decimals that shows three digits of the largest score."""
    largest = max((abs(score) for arm in arms for score in arm.scores.values()), default=0)
    fewest = max(arm.runs[0].study.scoring.decimals for arm in arms)
    return max(fewest, 2 - math.floor(math.log10(largest or 1)))
