"""A map of swaps in words, as a table and as JSON values."""

from itertools import groupby
from typing import Any

import numpy as np

from workbench.analysis.paired import with_interval
from workbench.analysis.swap import Place, SwapMap
from workbench.analysis.swap_pairs import CHANCE
from workbench.core.events import START
from workbench.core.messages import Message, Verbatim, joined, sentences, translatable
from workbench.core.moments import moment_name, steps_from
from workbench.plots.plot import Column, Table, interval_columns

_MOST_NAMED = 6  # rows in a finding


def followed_words(found: SwapMap) -> str:
    """Name the number that each cell has."""
    if found.is_discrete:
        return Message("share of choices that follow the donor")
    return Message("share of the gap to the donor's choice that is moved")


def steps_label(found: SwapMap) -> str:
    """Name the map's steps, for an axis or a column."""
    return steps_from(found.design.event if found.design else START)


def swap_limits(found: SwapMap) -> list[str]:
    """Return the sentences that limit the verdict."""
    return [*filter(None, [found.why_not]), *(found.design.limits if found.design else ())]


def telling_cell(found: SwapMap) -> Place | None:
    """Return the cell that the finding quotes: the narrowest that is shown, or else the highest."""
    if found.design is None or np.isnan(followed := found.followed).all():
        return None
    if found.is_shown.any():
        return _narrowest_shown(found)
    row, column = np.unravel_index(np.nanargmax(followed), followed.shape)
    return int(row), int(column)


def swap_finding(found: SwapMap) -> str:
    """Say where and when the condition is held, and then give the evidence of one cell."""
    design, place = found.design, telling_cell(found)
    if design is None or place is None:
        return sentences(*swap_limits(found))
    if found.is_shown.any():
        answer = _where_held(found, design.title)
    else:
        answer = found.why_not or sentences(
            Message(
                "The state is not shown to carry “{name}” into the agent's choice.",
                name=design.title,
            ),
            "Choices follow a swapped state, but its donor's group is not shown to matter."
            if found.score(*place).beats_chance
            else Message(
                "No swap that was tried is shown to beat the {chance:.0%} of a mere disruption.",
                chance=CHANCE,
            ),
        )
    choice = Message("The choice is {choice}.", choice=design.choice)
    return sentences(answer, _evidence(found, place, design.event), choice, *design.limits)


def _where_held(found: SwapMap, name: str) -> str:
    shown = found.is_shown
    rows = np.flatnonzero(shown.any(axis=1)).tolist()
    places = [
        Message("in {part} {when}", part=found.parts[row].label, when=_when(found, shown[row]))
        for row in rows[:_MOST_NAMED]
    ]
    if len(rows) > _MOST_NAMED:
        places.append(Message("and in {count} more rows", count=len(rows) - _MOST_NAMED))
    played = {row for row, _ in found.cells}
    others = [part for row, part in enumerate(found.parts) if row in played - set(rows)]
    groups = joined(", ", *(part.label for part in others if not part.is_block))
    has_block = any(found.parts[row].is_block for row in rows)
    return sentences(
        Message("The state carries “{name}” into the agent's choice.", name=name),
        Message("Swaps from a donor episode find it {places}.", places=joined("; ", *places)),
        groups and Message("It is not shown for {parts} alone.", parts=groups),
        "No single unit or block of units is shown to be enough."
        if not has_block and any(part.is_block for part in others)
        else "",
    )


def _when(found: SwapMap, is_shown: np.ndarray) -> str:
    """Name the stretches of neighbouring columns for which `is_shown` [step] holds."""
    assert found.design
    event = found.design.event
    if is_shown.sum() == 1:
        return moment_name(event, found.steps[int(is_shown.argmax())])
    texts = [str(step).replace("-", "−") for step in found.steps]
    stretches = [
        [texts[column] for column in columns]
        for shown, columns in groupby(range(len(texts)), lambda column: bool(is_shown[column]))
        if shown
    ]
    spans = (
        Message("{low} to {high}", low=own[0], high=own[-1]) if own[1:] else Verbatim(own[0])
        for own in stretches
    )
    template = "at steps {steps}" if event == START else "at steps {steps} from {event}"
    return Message(template, steps=joined(", ", *spans), event=translatable(event))


def _narrowest_shown(found: SwapMap) -> Place:
    """Return the middle shown cell of the smallest part that has one."""
    shown = found.is_shown
    rows = np.flatnonzero(shown.any(axis=1)).tolist()
    row = min(rows, key=lambda row: (len(found.parts[row].variables), -shown[row].sum()))
    columns = np.flatnonzero(shown[row])
    return row, int(columns[len(columns) // 2])


def _evidence(found: SwapMap, place: Place, event: str) -> str:
    score = found.score(*place)
    followed = Message(
        "With {part} swapped {when}, {share} of choices follow the donor, in {pairs:,} pairs "
        "that chose differently."
        if found.is_discrete
        else "With {part} swapped {when}, the choice moves {share} of the way to the donor's, in "
        "{pairs:,} pairs that chose differently.",
        part=found.parts[place[0]].label,
        when=moment_name(event, found.steps[place[1]]),
        share=with_interval(score.followed, ".0%", found.tests),
        pairs=score.pairs,
    )
    words = (
        "A donor from another group changes {changed:.0%} of all choices, against {control:.0%} "
        "from the same group."
        if found.is_discrete
        else "A donor from another group moves it by {changed:.0%} of the mean gap, against "
        "{control:.0%} from the same group."
    )
    control = Message(words, changed=score.changed, control=score.control)
    return sentences(followed, "" if np.isnan(score.control) else control)


def method_note(found: SwapMap) -> str:
    """Say what a cell's verdict rests on."""
    words = (
        "Shown: above {chance:g}, and more change than with a donor of the same group, corrected "
        "for {count} cells. Donors also differ in all that goes with the condition."
    )
    return Message(words, chance=CHANCE, count=found.tests) if found.cells else ""


def swap_table(found: SwapMap) -> Table:
    """Make the table with a row for each cell."""
    numbers = (
        "Follows the donor",
        "95% low",
        "95% high",
        "Changed by another group",
        "Changed by the same group",
    )
    columns = [
        Column("Swapped", numeric=False),
        Column(steps_label(found)),
        Column("Pairs"),
        *interval_columns("z.2f", *numbers[:3]),
        *(Column(title, "z.2f") for title in numbers[3:]),
        Column("Verdict", numeric=False),
    ]
    rows = [
        (
            *(found.parts[row].label, found.steps[column], score.pairs, *score.followed),
            *(score.changed, score.control, found.verdict_at(row, column)),
        )
        for (row, column), (score, _) in sorted(found.cells.items())
    ]
    finding = swap_finding(found)
    return Table(columns, rows, note=sentences(finding, method_note(found)), finding=finding)


def as_json(found: SwapMap) -> dict[str, Any]:
    """Return the JSON values of a map. Each row has a list over the map's `steps`."""
    values = {
        "finding": swap_finding(found),
        "verdict": found.verdict,
        "limits": swap_limits(found),
    }
    if (design := found.design) is None:
        return values
    columns, rows = range(len(found.steps)), []
    for row, part in enumerate(found.parts):
        scores = [found.score(row, column) for column in columns]
        rows.append(
            {
                "name": part.label,
                "neurons": part.variables,
                "followed": [score.followed.value for score in scores],
                "intervals": [score.followed.interval for score in scores],
                "pairs": [score.pairs for score in scores],
                "changed": [score.changed for score in scores],
                "control": [score.control for score in scores],
                "verdicts": [found.verdict_at(row, column) for column in columns],
            }
        )
    names = {"condition": design.condition, "choice": design.choice, "event": design.event}
    return values | names | {"episodes": len(design.starts), "steps": found.steps, "rows": rows}
