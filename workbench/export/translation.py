"""A plot's or a table's words in Japanese. The views write English, and know nothing of this."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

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
    Verbatim,
)
from workbench.core.files import read_toml, readable

Say = Callable[[str], str]

LANGUAGES = {"en": "English", "ja": "日本語"}

_SYMBOLS = re.compile(
    r"(?:[^A-Za-z“]|\b(?:[A-Za-z]|[zh]\d+|VAE|MDN|RNN|KL|SE|PC|I+|IV)\b|“[^”]*”)*"
)
_DURATION = re.compile(r"\d+ s")
_SLOTS = {"#": r"([^A-Za-z“]+?|[zh]\d+|“[^”]*”)", "@": r"(.+?)", "$": r"([\w.-]+)"}
_JOINS = {". ": "", "\n": "\n", "; ": "、", ": ": "：", ", ": "、"}


def translator(language: str) -> Say:
    """Return the function that every printed text passes through."""

    def say(text: str) -> str:
        text = _readable(text)
        if isinstance(text, Verbatim):
            return text
        if language == "en":
            return text.strip()
        return japanese(text.strip()) or text

    return say


@lru_cache(maxsize=4096)
def japanese(text: str) -> str | None:
    """None if the phrase book lacks any part of it."""
    if _SYMBOLS.fullmatch(text) and not _DURATION.fullmatch(text):
        return text
    for pattern, slots, translation in _phrase_book():
        if found := pattern.fullmatch(text):
            parts = [
                japanese(part) if slot == "@" else part
                for slot, part in zip(slots, found.groups(), strict=True)
            ]
            if None not in parts:
                return translation.format(*parts)
    for mark, join in _JOINS.items():
        for found in re.finditer(re.escape(mark), text):
            before = japanese(text[: found.start() + (mark == ". ")])
            if before is not None and (after := japanese(text[found.end() :].strip())) is not None:
                return before + (join or " " * before.endswith(".")) + after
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


def _readable(text: str) -> str:
    return Verbatim(readable(text)) if isinstance(text, Verbatim) else readable(text)


def _reworded_mark(mark: Mark, say: Say, say_label: Say) -> Mark:
    if isinstance(mark, Labelled) and mark.label:
        return replace(mark, label=say_label(_readable(mark.label)))
    if isinstance(mark, Text | Caption):
        return replace(mark, text=say(mark.text))
    if isinstance(mark, HeatMap):
        return replace(
            mark, scale=replace(mark.scale, label=say_label(_readable(mark.scale.label)))
        )
    return mark


@cache
def _phrase_book() -> list[tuple[re.Pattern[str], list[str], str]]:
    """The longest phrases first, so that a general one never takes a particular one's text."""
    phrases: dict[str, str] = {}
    for file in sorted((packaged("resources") / "japanese").glob("*.toml")):
        phrases |= read_toml(file)
    return [
        (
            re.compile(
                "".join(
                    _SLOTS.get(part) or re.escape(part) for part in re.split("([#@$])", english)
                )
            ),
            re.findall("[#@$]", english),
            phrases[english],
        )
        for english in sorted(phrases, key=len, reverse=True)
    ]
