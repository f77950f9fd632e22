"""A plot's or a table's words in Japanese. The views write English, and know nothing of this."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from workbench.core.files import read_toml, readable
from workbench.core.messages import Message, Name, Verbatim
from workbench.core.paths import packaged
from workbench.export.markup import Typeset, markup_of
from workbench.plots.plot import (
    Axis,
    Caption,
    Frames,
    HeatMap,
    Labelled,
    Line,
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


def translator(language: str, names: Mapping[Path, str] | None = None) -> Say:
    """Return the function that every printed text passes through.

    What the phrase book lacks stays in English, and a user's own text stays `Verbatim`.

    Args:
        language: "en" or "ja".
        names: What to print for runs and arms, by their folders.
    """

    def say(text: str) -> str:
        said = _translate(text, language == "ja", names or {})
        if isinstance(said, Typeset):
            return said
        return Verbatim(readable(said)) if isinstance(text, Verbatim) else readable(said).strip()

    return say


def japanese(text: str) -> str | None:
    """Translate a text, or return None if the phrase book lacks any part of it."""
    return None if missing_phrases(text) else _translate(text, translates=True, names={})


def missing_phrases(text: str) -> list[str]:
    """List the keys that the phrase book would need to translate all of a text."""
    if isinstance(text, Verbatim):
        return []
    key = text.template if isinstance(text, Message) else text
    missing = [key] if _look_up(key) is None else []
    for slot in text.slots.values() if isinstance(text, Message) else ():
        if isinstance(slot, Message):
            missing += missing_phrases(slot)
    return missing


def _translate(text: str, translates: bool, names: Mapping[Path, str]) -> str:
    """Look up a `Message` by its template, and any other text as it is."""
    if isinstance(text, Name):
        return names.get(text.folder, text)
    if isinstance(text, Verbatim):
        return text
    if not isinstance(text, Message):
        return (translates and _look_up(text)) or text
    translated = _look_up(text.template) if translates else None
    template = text.template if translated is None else translated
    slots = dict(text.slots)
    for name, slot in text.slots.items():
        if isinstance(slot, Message | Verbatim):
            slots[name] = _translate(slot, translated is not None, names)
            if slots[name].endswith("。"):  # no space follows a Japanese sentence
                template = template.replace(f"{{{name}}} ", f"{{{name}}}")
    said = template.format_map(slots)
    if not any(isinstance(slot, Typeset) for slot in slots.values()):
        return said
    markup = markup_of(template).format_map({name: markup_of(slot) for name, slot in slots.items()})
    return Typeset(readable(said), readable(markup))


def _look_up(template: str) -> str | None:
    """Look a template up in the phrase book, whole or sentence by sentence."""
    template = template.strip()
    if template in _phrase_book():
        return _phrase_book()[template]
    if _SYMBOLS.fullmatch(template):
        return re.sub(r"(?<=\})[;:,] ", lambda mark: _PUNCTUATION[mark[0]], template)
    if (capitalised := template[0].upper() + template[1:]) in _phrase_book():
        return _phrase_book()[capitalised]
    first, space, rest = template.partition(". ")
    if space and (head := _look_up(f"{first}.")) and (tail := _look_up(rest)):
        return head + tail
    return None


def reword_plot(plot: Plot, say: Say, say_label: Say) -> Plot:
    """Prepare a plot for paper: reword it, and drop the rings that are only there to be dragged.

    Args:
        plot: As a view gave it.
        say: Rewords axis labels, captions and the note.
        say_label: Rewords legend entries, ticks, texts and the labels of colour bars.
    """

    def reworded_marks(marks: Sequence[Mark]) -> list[Mark]:
        printed = (mark for mark in marks if not (isinstance(mark, Points) and mark.dragged))
        return [_reworded_mark(mark, say, say_label) for mark in printed]

    def reworded_axis(axis: Axis) -> Axis:
        ticks = [(at, say_label(text)) for at, text in axis.ticks]
        return replace(axis, label=say(axis.label), ticks=ticks)

    def reworded_frames(frames: Frames) -> Frames:
        return replace(frames, marks=lambda step: reworded_marks(frames[step]))

    return replace(
        plot,
        x=reworded_axis(plot.x),
        y=reworded_axis(plot.y),
        marks=reworded_marks(plot.marks),
        frames=reworded_frames(plot.frames) if plot.frames else None,
        note=say(_with_minus_signs(plot.note)),
        scale_bar=say(plot.scale_bar),
    )


def reword_table(table: Table, say: Say) -> Table:
    """Pass a table's titles, its cells of text and its note through `say`."""
    return replace(
        table,
        columns=[replace(column, title=say(column.title)) for column in table.columns],
        rows=[[say(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows],
        note=say(table.note),
    )


def _with_minus_signs(text: str) -> str:
    """Replace the hyphens of negative numbers by minus signs, in a message's slots."""
    if not isinstance(text, Message):
        return text
    slots = {
        name: re.sub(r"^-(?=\d[\d.,]*$)", "−", slot)
        if type(slot) is str
        else _with_minus_signs(slot)
        for name, slot in text.slots.items()
    }
    return Message(text.template, **slots)


def _reworded_mark(mark: Mark, say: Say, say_label: Say) -> Mark:
    if isinstance(mark, Line | Points) and mark.name and not mark.label:
        return replace(
            mark, name=say_label(mark.name) if isinstance(mark.name, Message | Name) else mark.name
        )
    if isinstance(mark, Labelled) and mark.label:
        return replace(mark, label=say_label(mark.label))
    if isinstance(mark, Text):
        return replace(mark, text=say_label(mark.text))
    if isinstance(mark, Caption):
        return replace(mark, text=say(_with_minus_signs(mark.text)))
    if isinstance(mark, HeatMap):
        return replace(mark, scale=replace(mark.scale, label=say_label(mark.scale.label)))
    return mark


@cache
def _phrase_book() -> dict[str, str]:
    files = sorted((packaged("resources") / "japanese").glob("*.toml"))
    return {english: said for file in files for english, said in read_toml(file).items()}
