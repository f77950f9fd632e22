"""Labels and notes that can be translated, although they hold numbers and users' own words."""

import re
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Self


class Verbatim(str):
    """A user's own text, which is never translated."""


class Name(Verbatim):
    """The name of a run or an arm. A figure can rename it, also where it fills a slot.

    Attributes:
        folder: The run's, or the one that holds the arm's runs.
        key: Under which its colour is kept. It stays the same when the folder moves.
    """

    folder: Path
    key: str

    def __new__(cls, text: str, folder: Path, key: str) -> Self:
        name = super().__new__(cls, text)
        name.folder, name.key = folder, key
        return name

    def __getnewargs__(self) -> tuple[str, Path, str]:  # type: ignore[override]
        return str(self), self.folder, self.key


class Message(str):
    """English text that remembers the template that it was made from.

    `Message("R² for {target}", target=name)` is an ordinary string. To translate it, the template
    is looked up and its slots are filled again. A slot is translated too if it is a `Message`, and
    otherwise stays as it is. A label with no slots can be a plain string.

    Attributes:
        template: The text with its named slots, without their format specifications.
        slots: The text of each slot.
    """

    template: str
    slots: Mapping[str, str]

    def __new__(cls, template: str, /, **values: object) -> Self:
        bare = ""
        slots: dict[str, str] = {}
        for literal, name, specification, _ in Formatter().parse(template):
            bare += literal
            if name:
                value = values[name]
                if isinstance(value, Message | Verbatim):
                    slots[name] = value
                else:
                    slots[name] = format(value, specification or "")
                bare += f"{{{name}}}"
        message = super().__new__(cls, bare.format_map(slots))
        message.template, message.slots = bare, slots
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], Mapping[str, str]]:
        return (self.template,), self.slots


class _Caution(Message):
    pass


def caution(text: str) -> str:
    """Mark a part of a note that must stay in sight. The window folds the others away."""
    return _Caution("{text}", text=translatable(text)) if text else ""


def cautions_in(note: str) -> str:
    """Return the parts of a note that `caution` has marked."""
    if isinstance(note, _Caution):
        return str(note)
    parts = map(cautions_in, note.slots.values()) if isinstance(note, Message) else ()
    return " ".join(filter(None, parts))


class _Aside(Message):
    pass


def aside(text: str) -> str:
    """Mark a sentence that many notes repeat. A figure has it once, in its caption."""
    return _Aside("{text}", text=translatable(text)) if text else ""


def asides_in(note: str) -> list[str]:
    """Return the parts of a note that `aside` has marked."""
    if isinstance(note, _Aside):
        return [note]
    slots = note.slots.values() if isinstance(note, Message) else ()
    return [found for slot in slots for found in asides_in(slot)]


def without_asides(note: str) -> str:
    """Return a note without the parts that `aside` has marked."""
    if not (isinstance(note, Message) and asides_in(note)):
        return note
    if isinstance(note, _Aside):
        return ""
    slots = {name: without_asides(slot) for name, slot in note.slots.items()}
    gone = {f"{{{name}}}" for name, slot in slots.items() if not slot}
    template = " ".join(word for word in note.template.split(" ") if word not in gone)
    return type(note)(template, **slots) if template else ""


def joined(separator: str, *parts: str) -> str:
    """Join the parts that are not empty with the separator. Each is translated on its own."""
    kept = {f"part{index}": translatable(part) for index, part in enumerate(parts) if part}
    return Message(separator.join(f"{{{name}}}" for name in kept), **kept) if kept else ""


def sentences(*parts: str) -> str:
    """Join the sentences of a note."""
    return joined(" ", *parts)


def split_note(note: str) -> list[str]:
    """Split a note into the sentences from which `sentences` joined it."""
    if isinstance(note, Message) and note.template.split() == [f"{{{key}}}" for key in note.slots]:
        return list(note.slots.values())
    return [note]


def uncapitalised(text: str) -> str:
    """Begin a text in lower case, to follow other words. Names and abbreviations stay as is."""
    if not isinstance(text := translatable(text), Message):
        return text
    template, slots = text.template, dict(text.slots)
    if leading := re.match(r"\{(\w+)\}", template):
        if isinstance(first := slots[leading[1]], Message):
            slots[leading[1]] = uncapitalised(first)
    elif re.match(r"A |[A-Z][a-z]+\b", template):
        template = template[0].lower() + template[1:]
    return type(text)(template, **slots)


def translatable(text: str) -> str:
    """Mark text for a slot, such as a signal's name, to be translated if a translation exists."""
    is_plain = type(text) is str and "{" not in text and "}" not in text
    return Message(text) if is_plain else text
