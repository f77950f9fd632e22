"""The sentences of a table's note that concern single rows, and go when those rows do."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from workbench.core.messages import (
    Message,
    caution,
    cautions_in,
    joined,
    sentences,
    translatable,
    uncapitalised,
)
from workbench.plots.plot import Table

RowNote = tuple[str, str]  # a row's name, and a sentence on it

_OWN_SIGNAL = Message("the row's signal")


def note_on_rows(row_notes: Iterable[RowNote]) -> str:
    """Say each sentence once, with the rows that it concerns.

    Sentences count as equal if they differ only in the signal that their rows are named after.
    This text must be one of the parts from which `sentences` joins the table's note.
    """
    groups: dict[str, dict[str, str]] = {}
    for row, text in row_notes:
        groups.setdefault(_for_any_signal(text, row), {})[row] = text
    parts = []
    for general, by_row in groups.items():
        (row, own), *others = by_row.items()
        text = own if len(set(by_row.values())) == 1 else general
        if others or f"“{row}”" not in text:
            text = Message("For {rows}, {text}", rows=quoted(by_row), text=uncapitalised(text))
        parts.append(caution(text) if cautions_in(own) else text)
    return sentences(*parts)


def with_notes_of(table: Table, rows: Collection[str]) -> Table:
    """Take the sentences on all other rows out of a table's note."""
    if not (table.row_notes and isinstance(table.note, Message)):
        return table
    kept = [pair for pair in table.row_notes if pair[0] in rows]
    whole = note_on_rows(table.row_notes)
    parts = (note_on_rows(kept) if part == whole else part for part in table.note.slots.values())
    return replace(table, note=sentences(*parts), row_notes=kept)


def quoted(rows: Iterable[str]) -> str:
    """List some rows' names, as in “a”, “b” and “c”."""
    *others, last = (Message("“{name}”", name=translatable(row)) for row in rows)
    return Message("{one} and {other}", one=joined(", ", *others), other=last) if others else last


def _for_any_signal(text: str, row: str) -> str:
    signals: Sequence[str] = list(row.slots.values()) if isinstance(row, Message) else ()
    if text in signals:
        return _OWN_SIGNAL
    if not isinstance(text, Message):
        return text
    slots = {name: _for_any_signal(slot, row) for name, slot in text.slots.items()}
    return type(text)(text.template, **slots)
