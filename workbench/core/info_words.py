"""The words in an environment's `info`: events, and texts that describe the episode."""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.core.episodes import END, START, Episodes, Event
from workbench.core.observations import as_name

EVENT = "event"  # the key of `info` that names events
MOST_EVENTS = 32  # different ones, in all the episodes that are recorded together
MOST_TEXTS = 16  # keys of `info`
LONGEST_TEXT = 80  # characters
WORD_SIGN = ": "  # between a text's name and one of its words

_MOST_WORDS = 10  # of a text that gives signals


@dataclass
class Vocabulary:
    """The names of the events and texts that are kept, in episodes that are recorded together.

    Attributes:
        remarks: Sentences on what was left out.
    """

    events: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    remarks: dict[str, None] = field(default_factory=dict)

    def admits(self, name: str, is_event: bool) -> bool:
        """Add a name unless the limit has been reached, and say whether it is kept."""
        names, most = (self.events, MOST_EVENTS) if is_event else (self.texts, MOST_TEXTS)
        if len(names) < most:
            names.add(name)
        if name not in names:
            what = "different events" if is_event else "entries that hold text"
            remark = f"Of the environment's info, only the first {most} {what} are kept."
            self.remarks[remark] = None
        return name in names


class EpisodeWords:
    """Collects the first step of each event in one episode, and the last text under each key."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._steps: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def read(self, info: Mapping[Any, Any] | None, step: int) -> None:
        """Take the words from the `info` that came with a step's observation."""
        if not info:
            return
        for word in _event_words(info.get(EVENT)):
            name = _shortened(word)
            name = f"env_{name}" if name in (START, END) else name
            if self._vocabulary.admits(name, is_event=True):
                self._steps.setdefault(name, step)
        for name, text in _texts_in(info):
            if name != EVENT and self._vocabulary.admits(name, is_event=False):
                self._texts[name] = text

    def events(self) -> list[Event]:
        """Return the episode's events, in the order in which they happened."""
        return [Event(name, np.array([step])) for name, step in self._steps.items()]

    def facts(self, taken: Collection[str]) -> dict[str, np.ndarray]:
        """Return each text as an array of length one. A `taken` name gains a prefix."""
        taken = {*taken, "length", "first_row"}
        return {
            f"env_{name}" if name in taken else name: np.array([_shortened(text)])
            for name, text in self._texts.items()
        }


def word_signals(episodes: Episodes) -> list[str]:
    """Name a signal of 0 or 1, such as "cue: right", for each word of a text but its first."""
    texts = {name: facts for name, facts in episodes.episodes.items() if facts.dtype.kind == "U"}
    words = {name: np.unique(facts[facts != ""]).tolist() for name, facts in texts.items()}
    few = (name for name in words if len(words[name]) <= _MOST_WORDS)
    return [f"{name}{WORD_SIGN}{word}" for name in few for word in words[name][1:]]


def texts_now(infos: Sequence[Mapping[Any, Any] | None]) -> dict[str, np.ndarray]:
    """Return each text [episode] in one step's `infos`, with "" where an episode has none."""
    texts = [dict(_texts_in(info or {})) for info in infos]
    names = {name for own in texts for name in own}
    return {name: np.array([_shortened(own.get(name, "")) for own in texts]) for name in names}


def _event_words(value: object) -> list[str]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
        value = value.ravel().tolist()
    elif isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    words = value if isinstance(value, list | tuple) else [value]
    return [word for word in words if isinstance(word, str) and word.strip()]


def _texts_in(info: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in info.items():
        if isinstance(value, str):
            if value:
                yield _shortened(prefix + as_name(key)), value
        elif isinstance(value, dict):
            yield from _texts_in(value, f"{prefix}{as_name(key)}.")


def _shortened(text: str) -> str:
    """Return a text as one short line. A long one ends in a checksum, so that two stay unequal."""
    line = text[:LONGEST_TEXT]
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    if len(text) <= LONGEST_TEXT:
        return line
    return f"{line[: LONGEST_TEXT - 10]}… {zlib.crc32(text.encode(errors='replace')):08x}"
