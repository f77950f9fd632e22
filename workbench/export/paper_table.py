"""A view's table as a paper prints it: chosen rows and columns, arms as columns, and rounding.

All of it follows from the columns' roles, so nothing here knows any one view.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, cast

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.messages import Message, Verbatim, sentences, translatable, uncapitalised
from workbench.core.statistics import Estimate
from workbench.export import rounding
from workbench.export.edits import TableLayout
from workbench.export.translation import Say, reword_table, translator
from workbench.plots.plot import Cell, Column, Formatted, Table
from workbench.plots.row_notes import quoted, with_notes_of

_OF_INTERVAL = ("low", "high", "margin")
_MOST_NAMED = 12


class PaperTables(NamedTuple):
    """One table twice: `printed` is for a page, Markdown or LaTeX, and `exact` for CSV."""

    printed: Table
    exact: Table


class TableChoices(NamedTuple):
    """The names that a `TableLayout` may list for one table.

    Attributes:
        columns: Without those that are always there, and those that are part of another's cell.
        usual_columns: Those among `columns` that are printed unless the layout lists its own.
    """

    rows: list[str]
    arms: list[str]
    columns: list[str]
    usual_columns: list[str]


def for_paper(
    table: Table, layout: TableLayout | None = None, say: Say | None = None
) -> PaperTables:
    """Choose, arrange and round a table.

    Args:
        table: As a view gave it, in English.
        layout: What to show. The default is every row, and the usual columns.
        say: A `translator`. The default leaves the table in English.

    Raises:
        WorkbenchError: If the layout names a row, an arm or a column that the table lacks.
    """
    layout = layout or TableLayout()
    parts = _Parts(table)
    rows = parts.chosen_rows(layout)
    fields = parts.chosen_fields(layout)
    shown = parts.with_values(fields, rows) if layout.arms_as_columns else rows
    note = with_notes_of(table, {parts.row_names[row] for row in shown}).note
    if empty := [parts.title(row) for row in rows if row not in shown]:
        lacking = Message("There is no value for {rows}.", rows=quoted(dict.fromkeys(empty)))
        note = sentences(note, lacking)
    printed = [parts.printed(field, shown, layout) for field in fields]
    key = _interval_key(fields, table.note)
    if layout.columns is None and not layout.arms_as_columns:
        fields = parts.fields  # the numbers file has room for the extra ones
    exact = [column for field in fields for column in parts.exact(field, rows)]
    order = rows if layout.arms or not parts.naming else sorted(rows)
    if layout.arms_as_columns:
        printed, counts = parts.with_seed_counts(printed, shown)
        tables = [
            parts.by_arm(printed, shown, order, note, counts),
            parts.by_arm(exact, rows, order, note, {}),
        ]
        tables[0] = _without_repeats(tables[0], len(parts.naming))
    else:
        tables = [parts.by_row(printed, note), parts.by_row(exact, note)]
    if key:
        tables[0] = replace(tables[0], note=sentences(tables[0].note, key))
    return PaperTables(*(reword_table(one, say or translator("en")) for one in tables))


def table_choices(table: Table, layout: TableLayout) -> TableChoices:
    """List what a layout can choose in a table."""
    parts = _Parts(table)
    free = [field for field in parts.fields if not field.is_fixed]
    usual = parts.usual_fields(layout)
    return TableChoices(
        _distinct(parts.row_names) if parts.naming or parts.arm is None else [],
        _distinct(parts.arm_names),
        [field.name for field in free],
        [field.name for field in free if field in usual],
    )


@dataclass(frozen=True)
class _Field:
    """A column at the index `at`, with the indices of its interval and of its control."""

    name: str
    at: int
    is_fixed: bool
    interval: tuple[int, ...]
    control: int | None


class _Filled(NamedTuple):
    """A column of the result, with its cell for each chosen row. It comes from the index `at`."""

    at: int
    column: Column
    cells: Sequence[Cell]


class _Parts:
    """A table, taken apart by its columns' roles.

    Attributes:
        arm: The index of the column of arms, if there is one.
        naming: The indices of the other columns that tell its rows apart.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._roles = roles = [column.role for column in table.columns]
        self._cells = [list(cells) for cells in zip(*table.rows, strict=True)] or [
            [] for _ in roles
        ]
        for cells in (self._cells[at] for at, role in enumerate(roles) if role == "heading"):
            for row in range(1, len(cells)):
                cells[row] = cells[row] or cells[row - 1]
        self.arm = roles.index("arm") if "arm" in roles else None
        self.arm_names = [] if self.arm is None else self._names([self.arm])
        self.naming = self._naming_columns()
        numbered = (f"row {row + 1}" for row in range(len(table.rows)))
        self.row_names = self._names(self.naming) or self.arm_names or list(numbered)
        self.fields = [self._field(at) for at, role in enumerate(roles) if role not in _OF_INTERVAL]

    def _names(self, indices: Sequence[int]) -> list[str]:
        rows = zip(*(self._cells[at] for at in indices), strict=True)
        return [str(readable(", ".join(str(cell) for cell in row if cell != ""))) for row in rows]

    def _naming_columns(self) -> list[int]:
        """Find the leading columns of words or of whole numbers that name the rows."""
        naming: list[int] = []
        for at, column in enumerate(self._table.columns):
            if at == self.arm:
                continue
            is_count = self.arm is None and all(isinstance(c, Integral) for c in self._cells[at])
            is_words = not column.numeric and column.role in ("", "heading")
            names = self._names([*naming, *([] if self.arm is None else [self.arm])])
            is_named = naming and len(set(names)) == len(names)
            if not (is_words or is_count) or (is_named and column.title):
                break
            naming.append(at)
        return naming

    def _field(self, at: int) -> _Field:
        end = at + 1
        while end < len(self._roles) and self._roles[end] in _OF_INTERVAL:
            end += 1
        return _Field(
            str(readable(self._table.columns[at].title)) or f"column {at + 1}",
            at,
            at in (self.arm, *self.naming) or self._roles[at] == "caveat",
            tuple(range(at + 1, end)),
            end if self._roles[end : end + 1] == ["control"] else None,
        )

    def chosen_rows(self, layout: TableLayout) -> list[int]:
        """Return the indices of the rows that the layout shows, in its order."""
        if self.arm is None and (layout.arms_as_columns or layout.arms):
            raise WorkbenchError("This table has no column of arms")
        rows = list(range(len(self._table.rows)))
        for kind, wanted, names in (
            ("row", layout.rows, self.row_names),
            ("arm", layout.arms, self.arm_names),
        ):
            if wanted is not None:
                places = {name: place for place, name in enumerate(_found(kind, wanted, names))}
                ranked = sorted(
                    (places[names[row]], place, row)
                    for place, row in enumerate(rows)
                    if names[row] in places
                )
                rows = [row for *_, row in ranked]
        if self._table.rows and not rows:
            raise WorkbenchError("None of the chosen arms has any of the chosen rows")
        return rows

    def usual_fields(self, layout: TableLayout) -> list[_Field]:
        """Return the fields that are printed if the layout lists no columns."""
        usual = [field for field in self.fields if not self._table.columns[field.at].is_extra]
        if layout.arms_as_columns and self.naming and any(map(self._has_interval, usual)):
            return [field for field in usual if field.is_fixed or self._has_interval(field)]
        return usual

    def chosen_fields(self, layout: TableLayout) -> list[_Field]:
        """Return the fields that name the rows, then the layout's, then the caveats."""
        if layout.columns is None:
            return self.usual_fields(layout)
        names = _found("column", layout.columns, [field.name for field in self.fields])
        chosen = [one for name in names for one in self.fields if one.name == name]
        leading = [field for field in self.fields if field.at in (self.arm, *self.naming)]
        fixed = [field for field in self.fields if field.is_fixed]
        return list(dict.fromkeys([*leading, *chosen, *fixed]))

    def title(self, row: int) -> str:
        """Return a row's name, which can be translated if it is one cell."""
        cells = [self._cells[at][row] for at in self.naming]
        return cells[0] if len(cells) == 1 and isinstance(cells[0], str) else self.row_names[row]

    def with_values(self, fields: Sequence[_Field], rows: Sequence[int]) -> list[int]:
        """Leave out the rows that would be dashes for every arm, unless all would be."""
        free = [self._cells[field.at] for field in fields if not field.is_fixed]
        named = {self.row_names[row] for row in rows if any(own[row] == own[row] for own in free)}
        return [row for row in rows if not (self.naming and named) or self.row_names[row] in named]

    def with_seed_counts(
        self, filled: Sequence[_Filled], rows: Sequence[int]
    ) -> tuple[list[_Filled], dict[str, int]]:
        """Count each arm's seeds unless they are printed, and mark the cells that have fewer."""
        at = self._roles.index("seeds") if "seeds" in self._roles else None
        if at is None or any(one.at == at for one in filled):
            return list(filled), {}
        seeds = [int(cell or 0) for cell in self._cells[at]]
        counts: dict[str, int] = {}
        for arm, count in zip(self.arm_names, seeds, strict=True):
            counts[arm] = max(count, counts.get(arm, 0))

        def marked(cell: Cell, row: int) -> Cell:
            is_short = 0 < seeds[row] < counts[self.arm_names[row]] and cell != "–"
            return Verbatim(f"{cell} (n = {seeds[row]})") if is_short else cell

        return [
            one._replace(cells=list(map(marked, one.cells, rows))) if one.column.numeric else one
            for one in filled
        ], counts

    def _has_interval(self, field: _Field) -> bool:
        cells = self._cells[field.at]
        return bool(field.interval) or any(len(_numbers(cell)) == 3 for cell in cells)

    def _estimate(self, field: _Field, row: int) -> Estimate | None:
        """Return a cell's value and interval, or None if it has only words."""
        numbers = [n for at in (field.at, *field.interval) for n in _numbers(self._cells[at][row])]
        if len(numbers) == 2:
            value, margin = numbers
            return Estimate(value, value - margin, value + margin)
        return Estimate(*[*numbers, math.nan, math.nan][:3]) if numbers else None

    def exact(self, field: _Field, rows: Sequence[int]) -> list[_Filled]:
        """Return a field's columns with all their digits. An interval's ends each get a column."""
        filled = []
        for at in (field.at, *field.interval):
            column, cells = self._table.columns[at], [self._cells[at][row] for row in rows]
            own = [cell.numbers if isinstance(cell, Formatted) else [cell] for cell in cells]
            title = translatable(column.title)
            ends = (Message("{title}, low", title=title), Message("{title}, high", title=title))
            for part in range(max(map(len, own), default=1)):
                numbers = [cell[part] if part < len(cell) else "" for cell in own]
                titled = replace(column, title=(column.title, *ends)[part])
                filled.append(_Filled(at, titled, numbers))
        return filled

    def printed(self, field: _Field, rows: Sequence[int], layout: TableLayout) -> _Filled:
        """Return a field as one column of text."""
        column, cells = self._table.columns[field.at], self._cells[field.at]
        owner = next((one for one in self.fields if one.control == field.at), field)
        numbers = {row: cell for row in rows if not isinstance(cell := cells[row], str)}
        rounded, decimals = {}, layout.decimals
        if self._has_interval(owner):
            rounded = self._with_intervals(owner, rows, layout, of_control=owner is not field)
        elif column.role == "p":
            rounded = {row: rounding.p_text(p) for row, p in numbers.items()}
        elif not all(isinstance(number, Integral) for number in numbers.values()) and (
            decimals is not None or not column.has_fixed_decimals
        ):
            usual = rounding.plain_decimals(numbers.values()) if decimals is None else decimals
            rounded = {row: rounding.number_text(float(n), usual) for row, n in numbers.items()}
        texts = [
            Verbatim(rounded[row])
            if row in rounded and _numbers(cells[row])
            else column.text(cells[row])
            for row in rows
        ]
        if column.role == "heading" and self.arm is None:
            texts = [text if text != above else "" for above, text in pairwise(["", *texts])]
        return _Filled(field.at, column, texts)

    def _with_intervals(
        self, field: _Field, rows: Sequence[int], layout: TableLayout, of_control: bool
    ) -> dict[int, str]:
        """Write each row's value with its interval, or else its control."""
        decimals = layout.decimals
        estimates = {row: found for row in rows if (found := self._estimate(field, row))}
        # The arms of one measure are read together, and so is a column of one kind of number.
        is_alike = self._table.columns[field.at].has_fixed_decimals or not self.naming
        groups: dict[str, dict[int, Estimate]] = defaultdict(dict)
        for row, estimate in estimates.items():
            groups["" if is_alike else self.row_names[row]][row] = estimate
        places = {row: n for group in groups.values() for row, n in _decimals_of(group).items()}

        def write(row: int) -> str:
            controls = () if field.control is None else _numbers(self._cells[field.control][row])
            control = controls[0] if controls else math.nan
            estimate = estimates.get(row, Estimate(math.nan, math.nan, math.nan))
            fewest = places.get(row, 0) if decimals is None else decimals
            if math.isnan(estimate.low) and decimals is None:
                fewest = max(fewest, rounding.plain_decimals([control]))
            if len(field.interval) == 1:
                margin = (*_numbers(self._cells[field.interval[0]][row]), math.nan)[0]
                return rounding.margin_texts(estimate.value, margin, control, fewest)[of_control]
            return rounding.interval_texts(estimate, control, fewest)[of_control]

        texts = {row: write(row) for row in rows}
        if layout.arms_as_columns and decimals is None:  # a printed row has the same decimals
            names = {row: self.row_names[row] if self.naming else "" for row in rows}
            most: dict[str, int] = defaultdict(int)
            for row, text in texts.items():
                written = re.findall(r"\.(\d+)", text)
                most[names[row]] = max([most[names[row]], *map(len, written)])
            places = {row: max(places.get(row, 0), most[names[row]]) for row in rows}
            texts = {row: write(row) for row in rows}
        return texts

    def by_row(self, filled: Sequence[_Filled], note: str) -> Table:
        """Make a table with the view's own rows."""
        cells = list(zip(*(one.cells for one in filled), strict=True))
        return Table([one.column for one in filled], cells, note=note)

    def by_arm(
        self,
        filled: Sequence[_Filled],
        rows: Sequence[int],
        order: Sequence[int],
        note: str,
        counts: dict[str, int],
    ) -> Table:
        """Make a table with a column for each arm. Each other column becomes a row.

        The arms stand as they first come in `order`, which has all of `rows`. Those in
        `counts` have that number of seeds in their heads.
        """
        assert self.arm is not None
        naming = [one for one in filled if one.at in self.naming]
        values = [one for one in filled if one.at not in (self.arm, *self.naming)]
        arms = {self.arm_names[row]: cast(str, self._cells[self.arm][row]) for row in order}
        # For each row of the result, its place in the cells of `filled` for each arm.
        places: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        seen: Counter[tuple[str, str]] = Counter()
        for place, row in enumerate(rows):
            name, arm = self.row_names[row] if naming else "", self.arm_names[row]
            places[name, seen[name, arm]][arm] = place
            seen[name, arm] += 1
        caveats = [one for one in values if one.column.role == "caveat" and naming]
        values = [one for one in values if one not in caveats]
        is_single = len(values) == 1 and bool(naming)
        lines: list[Sequence[Cell]] = []
        for (name, _), of_arm in places.items():
            first = next(iter(of_arm.values()))
            for one in values if name or not naming else ():
                cells = (one.cells[of_arm[arm]] if arm in of_arm else math.nan for arm in arms)
                title = [] if is_single else [one.column.title]
                lines.append([*(names.cells[first] for names in naming), *title, *cells])
        for one in caveats:  # which are the same in all of an arm's rows
            cell_of = {self.arm_names[row]: cell for row, cell in zip(rows, one.cells, strict=True)}
            blanks = [""] * (len(naming) - is_single)
            lines.append([one.column.title, *blanks, *(cell_of[arm] for arm in arms)])
        are_numbers = any(one.column.numeric for one in values)
        columns = [one.column for one in naming] + [Column("", numeric=False)] * (not is_single)
        for name, arm in arms.items():
            head = Message("{arm} (n = {count})", arm=arm, count=counts[name]) if counts else arm
            columns.append(Column(head, numeric=are_numbers))
        note = sentences("The number of seeds is n." if counts else "", note)
        if is_single:
            held = uncapitalised(values[0].column.title)
            note = sentences(Message("Each cell gives the {title}.", title=held), note)
        return Table(columns, lines, note=note)


def _interval_key(fields: Sequence[_Field], note: str) -> str:
    """Say what the intervals are whose own titles are not printed, unless the note does."""
    sizes = {len(field.interval) for field in fields}
    return sentences(
        "± is half the width of the 95% interval." if 1 in sizes and "±" not in note else "",
        "Brackets hold the 95% interval." if 2 in sizes and "95%" not in note else "",
    )


def _without_repeats(table: Table, count: int) -> Table:
    """Name each group of rows once, in the first `count` cells, and drop its empty further rows."""
    rows: list[Sequence[Cell]] = []
    for before, row in pairwise([(), *table.texts()]):
        if not count or row[:count] != before[:count] or table.columns[count].title:
            rows.append(row)
        elif set(row[count + 1 :]) - {"", "–"}:
            rows.append([*[""] * count, *row[count:]])
    return replace(table, rows=rows)


def _decimals_of(group: dict[int, Estimate]) -> dict[int, int]:
    """Give estimates the same decimals, but none over one more than its interval supports."""
    own = {row: rounding.supported_decimals(estimate) for row, estimate in group.items()}
    most = max((n for n in own.values() if n is not None), default=None)
    if most is None:
        return dict.fromkeys(own, rounding.plain_decimals(one.value for one in group.values()))
    return {row: most if n is None else min(most, n + 1) for row, n in own.items()}


def _numbers(cell: Cell) -> Sequence[float]:
    if isinstance(cell, Formatted):
        return cell.numbers
    return () if isinstance(cell, str) else (float(cell),)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _found(kind: str, wanted: Sequence[str], names: Iterable[str]) -> list[str]:
    """Return the table's own spelling of each name, which may be given in any letter case."""
    known = _distinct(names)
    spelling = {name.casefold(): name for name in known} | {name: name for name in known}
    found = []
    for name in wanted:
        if (own := spelling.get(name) or spelling.get(name.strip().casefold())) is None:
            listed = ", ".join(f"“{one}”" for one in known[:_MOST_NAMED]) or "none to choose"
            if len(known) > _MOST_NAMED:
                listed += f" and {len(known) - _MOST_NAMED:,} more"
            raise WorkbenchError(f"This table has no {kind} “{name}”; it has {listed}")
        found.append(own)
    return _distinct(found)
