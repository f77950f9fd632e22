"""The preview of a table, with serif type and rules as booktabs sets them."""

import re
from collections.abc import Sequence
from html import escape

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QTextBrowser

from workbench.plots.plot import Table

_HEAVY, _LIGHT = "2px solid black", "1px solid black"
_LONGEST_UNBROKEN = 26  # characters in a cell of numbers
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")


class TableSheet(QTextBrowser):
    """A white sheet with one table on it, in either theme."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the table")
        self.setStyleSheet("QTextBrowser { background: white; color: black }")
        font = QFont(["Times New Roman", "Liberation Serif", "serif"], self.font().pointSize() + 2)
        font.setStyleHint(QFont.StyleHint.Serif)
        self.setFont(font)
        self.document().setDocumentMargin(20)

    def show_table(self, table: Table) -> None:
        def row(texts: Sequence[str], rules: str) -> str:
            cells = []
            for column, text in zip(table.columns, texts, strict=True):
                side = "right" if column.numeric else "left"
                is_whole = column.numeric and len(text) <= _LONGEST_UNBROKEN
                style = f"padding: 2px 7px; {rules}" + "white-space: nowrap" * is_whole
                cells.append(f'<td align="{side}" style="{style}">{_as_html(text)}</td>')
            return f"<tr>{''.join(cells)}</tr>"

        titles = [column.title for column in table.columns]
        rows = [row(titles, f"border-top: {_HEAVY}; border-bottom: {_LIGHT};")]
        for place, texts in enumerate(table.texts(), start=1):
            rows.append(row(texts, f"border-bottom: {_HEAVY};" * (place == len(table.rows))))
        position = self.verticalScrollBar().value()
        self.setHtml(
            f'<table align="center" style="border-collapse: collapse">{"".join(rows)}</table>'
            f"<p><small>{_as_html(table.note)}</small></p>"
        )
        self.verticalScrollBar().setValue(position)


def _as_html(text: str) -> str:
    return escape(_MINUS.sub("−", text))
