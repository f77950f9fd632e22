"""The series of a figure. Each has one name and one look in all the panels.

A series is a run, an arm or an entry of a legend, together with the marks that go with it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.messages import Message, Name
from workbench.export.edits import Series
from workbench.export.markup import text_of
from workbench.export.palette import (
    NEUTRAL,
    Shown,
    colours_of_others,
    colours_of_owners,
    seeds_beside_their_arms,
)
from workbench.plots.colours import Colour, Dash
from workbench.plots.plot import Labelled, Line, Mark, Plot, Points, Polygon, Text
from workbench.plots.view import distinct_names


@dataclass(frozen=True)
class Look:
    """How a series looks before the user's edits. It has no `dash` if it has no line.

    A key, such as "mean", explains a symbol that each arm has in its own colour. It can only be
    renamed or left out.
    """

    colour: Colour
    dash: Dash | None
    has_entry: bool
    is_key: bool = False
    is_owner: bool = False  # a run or an arm


class FigureSeries:
    """Works out the series of all the panels, and restyles each panel's plot.

    Attributes:
        looks: By each series' key, which is how a recipe names it.
        names: What to print for each run or arm, by its folder.
        notices: Sentences on edits that name no series, and on colours that had to be shared.
    """

    def __init__(self, panels: Sequence[Shown], edits: Mapping[str, Series]) -> None:
        self._panels = panels
        self._keys = _keys_of_folders(name for shown in panels for name in _names_in(shown))
        self._edits = edits = _with_todays_keys(edits, self._keys)
        self._leaders = [_leaders_in(shown.marks) for shown in panels]
        chosen = {key: cast(Colour, edit.colour) for key, edit in edits.items() if edit.colour}
        # Colours are dealt as if the user had chosen none, so a choice changes no other series.
        self._owned = colours_of_owners(panels)
        self._moved, self.notices = colours_of_others(panels, set(self._owned.values()))
        for seed in seeds_beside_their_arms(self._owned.keys()):
            self._owned[seed] = chosen.get(self._keys[seed.parent], self._owned[seed])

        self.looks: dict[str, Look] = {}
        for index, shown in enumerate(panels):
            marks = [mark for mark in shown.marks if isinstance(mark, Labelled)]
            for mark in sorted(marks, key=lambda mark: (not mark.owner, not mark.label)):
                if key := self._key_of(index, mark):
                    self._add_look(key, index, mark)
        for key in self._keys.values():  # a baseline may be only named
            self.looks.setdefault(
                key, Look("ink", None, has_entry=False, is_key=True, is_owner=True)
            )
        self.names = {
            folder: text_of(edits[key].name or key) if key in edits else text_of(key)
            for folder, key in self._keys.items()
        }
        for key in self._keys.values():
            if key in edits and not edits[key].shown:
                raise WorkbenchError(
                    f"{key!r} is a run or an arm, whose scores and comparisons would stay. "
                    "To leave it out, make the figure without its runs"
                )
        self.notices += self._shared_colours(chosen)
        if unknown := [key for key in edits if key not in self.looks]:
            known = ", ".join(map(repr, self.looks)) or "none"
            self.notices.append(
                f"This figure has no series {unknown[0]!r} to restyle; it has {known}."
            )

    def restyle(self, index: int, plot: Plot) -> Plot:
        """The plot of the panel with this index, in its series' colours, lines and names."""
        first_lines: dict[str, Mark] = {}
        for mark in plot.marks:
            if isinstance(mark, Line | Points):
                first_lines.setdefault(self._key_of(index, mark), mark)

        def restyle(mark: Mark) -> Mark:
            if isinstance(mark, Text):
                return replace(mark, colour=self._moved[index].get(mark.colour, mark.colour))
            if not isinstance(mark, Labelled) or not (key := self._key_of(index, mark)):
                return mark
            edit = self._edits.get(key, Series())
            look = self.looks.get(key, Look(mark.colour, None, has_entry=False))
            if look.is_key:
                other = self._edits.get(self._stands_for(index, mark), Series())
                edit = Series(
                    name=edit.name, legend=edit.legend, colour=other.colour, shown=other.shown
                )
            if not edit.shown:
                return Line((), (), mark.colour)
            if isinstance(mark, Points) and mark.lie_on:
                kept = [self._edits.get(readable(on), Series()).shown for on in mark.lie_on]
                if not any(kept):
                    return Line((), (), mark.colour)
                x, y = np.compress(kept, mark.x), np.compress(kept, mark.y)
                exact_x = None if mark.exact_x is None else np.compress(kept, mark.exact_x)
                mark = replace(mark, x=x, y=y, exact_x=exact_x)
            is_main = bool(mark.label) or not (look.has_entry or mark.owner)
            label = mark.label
            if (
                edit.name
                and not mark.owner
                and (label or (is_main and mark is first_lines.get(key)))
            ):
                label = text_of(edit.name)
            colour = cast(Colour, edit.colour) or self._colour_of(index, mark)
            mark = replace(mark, colour=colour, label=label if edit.legend else "")
            if isinstance(mark, Line):
                usual = look.dash if mark.owner else None
                dash = (edit.line or usual or mark.dash) if is_main or mark.part_of else mark.dash
                return replace(
                    mark, dash=dash, width=edit.weight * mark.width, name=mark.name or label
                )
            if isinstance(mark, Points):
                return replace(mark, size=edit.weight * mark.size, name=mark.name or label)
            return mark

        return plot.with_each_mark(restyle)

    def _shared_colours(self, chosen: Mapping[str, Colour]) -> list[str]:
        """A sentence for each series whose colour the user has given to another."""
        usual = {
            key: look.colour
            for key, look in self.looks.items()
            if not look.is_key and self._edits.get(key, Series()).shown
        }
        seeds = seeds_beside_their_arms(self._owned.keys())
        with_arm = {self._keys[seed] for seed in seeds}
        return [
            f"{key!r} now has the colour of {other!r}."
            for key, colour in chosen.items()
            if usual.get(key, colour) != colour
            for other in usual
            if usual[other] == chosen.get(other, colour) == colour and other not in with_arm
        ]

    def _add_look(self, key: str, index: int, mark: Labelled) -> None:
        """Note a series' look: its first mark's colour, and its first plain line's dash."""
        is_main = isinstance(mark, Line) and (mark.label or not mark.owner)
        dash = mark.dash if isinstance(mark, Line) and is_main else None
        is_key = bool(self._stands_for(index, mark)) or (mark.colour == "ink" and not len(mark.x))
        look = self.looks.get(key) or Look(
            self._colour_of(index, mark),
            dash,
            has_entry=False,
            is_key=is_key,
            is_owner=bool(mark.owner),
        )
        self.looks[key] = replace(
            look, dash=look.dash or dash, has_entry=look.has_entry or bool(mark.label)
        )

    def _stands_for(self, index: int, mark: Labelled) -> str:
        """Return the series whose colour a line that is only in the legend shows, if any."""
        leader = self._leaders[index].get(mark.colour)
        if isinstance(mark, Line) and not len(mark.x) and leader and leader.label != mark.label:
            return self._key_of(index, leader)
        return ""

    def _key_of(self, index: int, mark: Labelled) -> str:
        """Return the key of a mark's series, or "" for a guide such as a line at zero."""
        if mark.owner:
            return self._keys[mark.owner.folder]
        if mark.label:
            return str(readable(mark.label))
        if mark.part_of:
            return str(readable(mark.part_of))
        if mark.colour in NEUTRAL or (isinstance(mark, Points) and mark.dragged):
            return ""
        if leader := self._leaders[index].get(mark.colour):
            return self._key_of(index, leader)
        return f"{self._panels[index].panel.view}: {mark.colour}"

    def _colour_of(self, index: int, mark: Labelled) -> Colour:
        if mark.owner:
            return self._owned[mark.owner.folder]
        return self._moved[index].get(mark.colour, mark.colour)


def _leaders_in(marks: Sequence[Mark]) -> dict[Colour, Labelled]:
    """Return, for each colour, the labelled mark to which its unlabelled marks belong."""
    labelled = [
        mark for mark in marks if isinstance(mark, Labelled) and mark.label and not mark.owner
    ]
    not_areas = [mark for mark in labelled[::-1] if not isinstance(mark, Polygon)]
    return {mark.colour: mark for mark in (*labelled, *not_areas)}


def _names_in(shown: Shown) -> Iterable[Name]:
    plot = shown.plot
    texts = [plot.x.label, plot.y.label, plot.note]
    texts += [text for axis in (plot.x, plot.y) for _, text in axis.ticks]
    texts += [mark.label for mark in shown.marks if isinstance(mark, Labelled)]
    yield from (name for name, _ in plot.owners)
    while texts:
        text = texts.pop(0)
        if isinstance(text, Name):
            yield text
        elif isinstance(text, Message):
            texts += text.slots.values()


def _with_todays_keys(edits: Mapping[str, Series], keys: Mapping[Path, str]) -> dict[str, Series]:
    """Return the edits of series under the keys that the figure has today.

    A recipe may name a seed without its arm, where no other arm has that seed in the figure.
    """
    counts = Counter(folder.name for folder in keys)
    longer = {
        folder.name: key
        for folder, key in keys.items()
        if counts[folder.name] == 1 and folder.name not in keys.values()
    }
    renamed = {longer[key]: edit for key, edit in edits.items() if key in longer}
    return renamed | {key: edit for key, edit in edits.items() if key not in longer}


def _keys_of_folders(names: Iterable[Name]) -> dict[Path, str]:
    """Return a key for each folder: its name in the views, unless that is ambiguous."""
    pairs = list(dict.fromkeys((name.folder, str(name)) for name in names))
    keys = dict(pairs)
    if len(pairs) == len(keys) == len(set(keys.values())):
        return keys
    return dict(zip(keys, distinct_names(list(keys)), strict=True))
