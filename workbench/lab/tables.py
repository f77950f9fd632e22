"""A result's table, which prints at Python's prompt and shows in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from workbench.plots.plot import Cell, Column, Table

# These classes keep Jupyter from reading dollar signs in a user's names as mathematics.
NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'
_MOST_ROWS_SHOWN = 50


@dataclass(frozen=True, repr=False)
class ResultTable:
    """The numbers of a result. `pandas.DataFrame(table.to_dict())` makes a data frame of them.

    Attributes:
        columns: Each has a `title`, and the `format` of its numbers.
        rows: The cells, with numbers at their full precision and NaN for no value.
        note: What a reader must know to read the numbers correctly.
    """

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    @classmethod
    def of(cls, table: Table) -> "ResultTable":
        """Take the columns, rows and note of a panel's table."""
        return cls(table.columns, list(table.rows), table.note)

    def to_dict(self) -> dict[str, list[Cell]]:
        """Return each column's cells by its title. A column of ± is named after the one before.

        Example:
            >>> list(lab.memory_test("capture", episodes=50).table().to_dict())[2:4]
            ['Return lost', 'Return lost ±']
        """
        titles = [str(column.title) or "Name" for column in self.columns]
        titles = [f"{titles[n - 1]} ±" if own[0] == "±" else own for n, own in enumerate(titles)]
        return {title: [row[n] for row in self.rows] for n, title in enumerate(titles)}

    def __repr__(self) -> str:
        cells = self._texts()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            "  ".join(
                text.rjust(width) if column.numeric else text.ljust(width)
                for text, width, column in zip(row, widths, self.columns, strict=True)
            ).rstrip()
            for row in cells
        ]
        return "\n".join([*lines, *filter(None, [self._note])])

    def _repr_html_(self) -> str:
        titles, *rows = self._texts()
        sides = ["right" if column.numeric else "left" for column in self.columns]
        lines = [
            "".join(
                f'<{tag} style="text-align: {side}">{escape(text)}</{tag}>'
                for text, side in zip(row, sides, strict=True)
            )
            for tag, row in (("th", titles), *(("td", row) for row in rows))
        ]
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<div {NO_MATHS}><table>{table}</table><small>{escape(self._note)}</small></div>"

    def _texts(self) -> list[list[str]]:
        rows = [list(map(Column.text, self.columns, row)) for row in self.rows[:_MOST_ROWS_SHOWN]]
        return [[column.title for column in self.columns], *rows]

    @property
    def _note(self) -> str:
        if len(self.rows) <= _MOST_ROWS_SHOWN:
            return self.note
        return f"The first {_MOST_ROWS_SHOWN} of {len(self.rows):,} rows. {self.note}"
