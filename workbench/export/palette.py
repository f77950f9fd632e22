"""Dealing out a figure's colours, so that each means one thing in all its panels."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.core.files import readable
from workbench.core.messages import Message
from workbench.export.recipe import Panel
from workbench.plots.colours import SERIES_COLOURS, Colour
from workbench.plots.plot import Image, Labelled, Mark, Plot, Points, Polygon

NEUTRAL = ("ink", "grey", "white")


class Shown(NamedTuple):
    """A panel, its plot as the view gave it, and the marks of the step on show."""

    panel: Panel
    plot: Plot
    marks: Sequence[Mark]


def colours_of_owners(panels: Sequence[Shown]) -> dict[Path, Colour]:
    """A colour for each run and arm, by its folder.

    Each keeps the one from the window, or else from its first panel, unless that is taken. A seed
    beside its arm has the arm's.
    """
    wanted = []
    for shown in sorted(panels, key=lambda shown: not shown.panel.selection.colours):
        from_window = dict(shown.panel.selection.colours)
        wanted.append(
            {name.folder: from_window.get(name.key, colour) for name, colour in shown.plot.owners}
        )
    seeds = seeds_beside_their_arms({folder for in_panel in wanted for folder in in_panel})
    all_wanted = {colour for in_panel in wanted for colour in in_panel.values()}

    colours: dict[Path, Colour] = {}
    for in_panel in wanted:
        for folder, colour in in_panel.items():
            if folder in colours or folder in seeds:
                continue
            # Those that share a colour in this panel may go on sharing it.
            taken = {colours[other] for other in colours if in_panel.get(other) != colour}
            if colour in taken:
                colour = _spare(set(colours.values()), all_wanted) or colour
            colours[folder] = colour
    return colours | {seed: colours[seed.parent] for seed in seeds}


def seeds_beside_their_arms(owners: Collection[Path]) -> set[Path]:
    """Return the runs, among a figure's runs and arms, whose arms are in the figure too."""
    return {run for run in owners if run.parent in owners and run.parent.parent not in owners}


def colours_of_others(
    panels: Sequence[Shown], of_owners: set[Colour]
) -> tuple[list[dict[Colour, Colour]], list[str]]:
    """Move the colours that already mean something else in an earlier panel.

    Args:
        panels: Of the figure.
        of_owners: The colours of the runs and arms.

    Returns:
        For each panel, what becomes of each of its colours; and a sentence for each colour of a
        run or an arm that had to be used again.
    """
    groups = [_labels_by_colour(shown.marks) if len(panels) > 1 else {} for shown in panels]
    all_wanted = {colour for by_colour in groups for colour in by_colour}
    taken = set(of_owners)
    by_label: dict[str, Colour] = {}
    moves, notices = [], []
    for by_colour in groups:
        moved: dict[Colour, Colour] = {}
        earlier = set(taken)
        for colour, labels in by_colour.items():
            used_here = set(moved.values())
            known = [by_label[label] for label in labels if label in by_label]
            new = next(
                (known_colour for known_colour in known if known_colour not in used_here), None
            )
            # A mark with no label explains no colour, and gives way only to a run or an arm.
            if new is None and colour in used_here | (earlier if labels else of_owners):
                new = _spare(taken | used_here | by_colour.keys(), all_wanted)
                if new is None and colour in of_owners:
                    notices.append(f"There are too few colours, so {colour} has two meanings.")
            moved[colour] = new or colour
            if labels:
                by_label = dict.fromkeys(labels, moved[colour]) | by_label
                taken.add(moved[colour])
        moves.append(moved)
    return moves, notices


def _spare(taken: set[Colour], wanted: set[Colour]) -> Colour | None:
    """Return a colour that is free, and if possible one that no later series has."""
    free = [colour for colour in SERIES_COLOURS if colour not in taken]
    return min(free, key=lambda colour: colour in wanted, default=None)


def _labels_by_colour(marks: Sequence[Mark]) -> dict[Colour, list[str]]:
    """Return the labels of the marks that belong to no run, by colour.

    The colours on a picture must stay, to be seen on it.
    """
    found: dict[Colour, list[str]] = {}
    for mark in () if Image in map(type, marks) else marks:
        if isinstance(mark, Labelled) and not mark.owner and mark.colour not in NEUTRAL:
            if mark.label and not (isinstance(mark, Points) and mark.dragged):
                found.setdefault(mark.colour, []).append(readable(_without_count(mark.label)))
            elif not isinstance(mark, Polygon):
                found.setdefault(mark.colour, [])
    return found


def _without_count(label: str) -> str:
    """Return the value in a group's label, since its count and heading can differ by panel."""
    if isinstance(label, Message) and "group" in label.slots:
        name = label.slots["group"]
        return name.slots.get("value", name) if isinstance(name, Message) else name
    return label
