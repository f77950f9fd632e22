"""A plot's or a table's words in Japanese. The views write English, and know nothing of this."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from workbench.core.files import read_toml, readable
from workbench.core.messages import Message, Verbatim
from workbench.core.paths import packaged
from workbench.plots.plot import (
    Axis,
    Caption,
    Frames,
    HeatMap,
    Labelled,
    Mark,
    Plot,
    Points,
    Table,
    Text,
)

Say = Callable[[str], str]

LANGUAGES = {"en": "English", "ja": "日本語"}

# Numbers, single letters and abbreviations read the same in both languages.
_SYMBOLS = re.compile(r"(?:[^A-Za-z]|\b(?:[A-Za-z]|[zh]\d+|VAE|MDN|RNN|KL|SE|PC|I+|IV)\b|\{\w+\})*")
_PUNCTUATION = {"; ": "、", ": ": "：", ", ": "、"}


def translator(language: str) -> Say:
    """Return the function that every printed text passes through."""

    def say(text: str) -> str:
        if isinstance(text, Verbatim):
            return readable(text)
        return readable((japanese(text) if language == "ja" else None) or text).strip()

    return say


def japanese(text: str) -> str | None:
    """Look up a `Message` by its template, and any other text as it is.

    Returns:
        None if the phrase book lacks it, or a message in one of its slots.
    """
    if isinstance(text, Verbatim):
        return text
    if not isinstance(text, Message):
        return _looked_up(text)
    slots = {
        name: japanese(slot) if isinstance(slot, Message) else slot
        for name, slot in text.slots.items()
    }
    template = _looked_up(text.template)
    if template is None or None in slots.values():
        return None
    return template.format_map(slots).replace("。 ", "。")


def _looked_up(template: str) -> str | None:
    """The book may hold a note's sentences one by one."""
    template, book = template.strip(), _phrase_book()
    if template in book:
        return book[template]
    if _SYMBOLS.fullmatch(template):
        return re.sub(r"(?<=\})[;:,] ", lambda mark: _PUNCTUATION[mark[0]], template)
    first, space, rest = template.partition(". ")
    if space and (head := _looked_up(f"{first}.")) and (tail := _looked_up(rest)):
        return head + tail
    return None


def reworded(plot: Plot, say: Say, say_label: Say) -> Plot:
    """For paper, so without the rings that are only there to be dragged."""

    def each(marks: Sequence[Mark]) -> list[Mark]:
        printed = (mark for mark in marks if not (isinstance(mark, Points) and mark.dragged))
        return [_reworded_mark(mark, say, say_label) for mark in printed]

    def axis(given: Axis) -> Axis:
        return replace(
            given, label=say(given.label), ticks=[(at, say(text)) for at, text in given.ticks]
        )

    frames = plot.frames
    return replace(
        plot,
        x=axis(plot.x),
        y=axis(plot.y),
        marks=each(plot.marks),
        frames=Frames(frames.count, lambda step: each(frames[step]), frames.poster)
        if frames
        else None,
        note=say(plot.note),
    )


def reworded_table(table: Table, say: Say) -> Table:
    return replace(
        table,
        columns=[replace(column, title=say(column.title)) for column in table.columns],
        rows=[[say(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows],
        note=say(table.note),
    )


def _reworded_mark(mark: Mark, say: Say, say_label: Say) -> Mark:
    if isinstance(mark, Labelled) and mark.label:
        return replace(mark, label=say_label(mark.label))
    if isinstance(mark, Text | Caption):
        return replace(mark, text=say(mark.text))
    if isinstance(mark, HeatMap):
        return replace(mark, scale=replace(mark.scale, label=say_label(mark.scale.label)))
    return mark


@cache
def _phrase_book() -> dict[str, str]:
    files = sorted((packaged("resources") / "japanese").glob("*.toml"))
    return {english: said for file in files for english, said in read_toml(file).items()}
