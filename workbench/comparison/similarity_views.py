"""The matrix of similarity between networks, its map in a plane, and their page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis import similarity_measures as measures
from workbench.analysis.plotting import message_plot, named_axis, nearest
from workbench.analysis.similarity_measures import CKA, DSA, METHODS, SimilarityMeasure
from workbench.comparison import notes
from workbench.comparison.arms import counted_name
from workbench.comparison.similarity import Compared, Similarity
from workbench.core.errors import Unanswerable
from workbench.core.messages import Message, Verbatim, caution, sentences, translatable
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice, Control, Number
from workbench.plots.plot import Axis, HeatMap, Line, Mark, Plot, Points, Symbol, padded_limits, xy
from workbench.plots.selection import Knob, Networks, Selection
from workbench.plots.tabs import COMPARE
from workbench.plots.view import Page, View, run_names
from workbench.runs.study import IMPORTED, AnyRun

DELAYS = Knob("delays", 1, measures.MOST_DELAYS, measures.DELAYS, 1)
RANK = Knob("rank", 1, measures.MOST_RANK, measures.RANK, 1)
PAGE = Page(
    "Similarity",
    left={},
    centre={"similarity": 1},
    right={"similarity-map": 1, "transplant": 1},
    lead="similarity",
    tab=COMPARE,
)

_METHOD, CHECKPOINTS = "method", "checkpoints"  # the second names the run whose they are
_METHOD_LABELS = ("CKA", "Procrustes", "DSA")
_SYMBOLS: tuple[Symbol, ...] = ("circle", "square", "diamond", "up", "down")
_MOST_NAMED = 24  # rows of the matrix
_MOST_STRESS = 0.2  # of a map that can be trusted


def _draw(
    plot: Callable[[Similarity, Selection], Plot], runs: Sequence[AnyRun], selection: Selection
) -> Plot:
    runs = [run for run in runs if run.study.name != IMPORTED]
    delays, rank = (int(selection.read(knob)) for knob in (DELAYS, RANK))
    measure = SimilarityMeasure.named(selection.choice(_METHOD) or CKA, delays, rank)
    controls = [_controls(runs, selection, measure)]
    try:
        runs = chosen_runs(runs, selection)
        compared = Compared.of(runs)
    except Unanswerable as error:
        return message_plot(error.args[0], controls)
    if not compared.arms and runs[0].status == "training":
        return message_plot("Checkpoints are compared once training has ended.", controls)
    measured = compared.job(measure).awaited()
    if isinstance(measured, str):
        return message_plot(measured, controls)
    found = Similarity(compared, measure, measured)
    left_out = notes.left_out_by_choice(found.arms)
    return replace(plot(found, selection), controls=controls, left_out=left_out)


def chosen_runs(runs: Sequence[AnyRun], selection: Selection) -> Sequence[AnyRun]:
    """Return the one run whose checkpoints the selection asks for, or else all the runs."""
    if name := selection.choice(CHECKPOINTS):
        runs = [run for run, own in zip(runs, run_names(runs), strict=True) if own == name]
    if not runs:
        raise Unanswerable(Message("“{name}” is not among these runs.", name=Verbatim(name)))
    return runs


def _controls(
    runs: Sequence[AnyRun], selection: Selection, measure: SimilarityMeasure
) -> list[Control]:
    controls: list[Control] = [
        Choice(
            "Method",
            _METHOD_LABELS,
            METHODS.index(measure.name),
            lambda index: selection.with_choices(method=METHODS[index]),
        )
    ]
    chosen = selection.choice(CHECKPOINTS)
    if len(runs) > 1 or chosen:
        names = ["", *run_names(runs)]
        controls.append(
            Choice(
                "Between",
                ["runs", *(Message("checkpoints of {name}", name=name) for name in names[1:])],
                names.index(chosen) if chosen in names else 0,
                lambda index: selection.with_choices(checkpoints=str(names[index])),
            )
        )
    if measure.name == DSA:
        controls += [Number.of("Delays", DELAYS, selection), Number.of("Rank", RANK, selection)]
    return controls


def _opening(found: Similarity, selection: Selection, *indices: int) -> Selection:
    """Ask the window for one of the networks, or for two side by side."""
    networks = [found.compared.networks[index] for index in dict.fromkeys(indices)]
    return Networks.of(selection, [(str(run.path), number) for run, number in networks])


def _matrix(found: Similarity, selection: Selection) -> Plot:
    def open_pair(row: int, column: int) -> Selection:
        return _opening(found, selection, row if row < found.count else column, column)

    controls = {"untrained networks": found.to_untrained, "floor": found.floors}
    highest = float(np.nanmax([*found.matrix, *controls.values()]))
    scale = Scale(found.measure.title, 0, 1.0 if found.measure.name == CKA else highest or 1.0)
    plot = matrix_plot(found.compared, found.matrix, controls, scale, open_pair)
    return replace(plot, note=found.note, finding=found.finding)


def matrix_plot(
    compared: Compared,
    matrix: np.ndarray,
    controls: Mapping[str, np.ndarray],
    scale: Scale,
    opens: Callable[[int, int], Selection],
) -> Plot:
    """Plot a matrix by arm, with its first row at the top and the controls' rows below it.

    Args:
        matrix: [network, network]
        controls: Each [network], by its label. One with no values is left out.
        opens: Gives a click's selection from its row and column. A control's row is past the last.
    """
    count = len(matrix)
    order = np.argsort(compared.labels, kind="stable")
    controls = {name: row for name, row in controls.items() if np.isfinite(row).any()}
    values = np.vstack([matrix[order], *controls.values()])[::-1, order]
    names = [compared.names[index] for index in order]
    rows = [*names, *controls]
    marks: list[Mark] = [HeatMap.of_cells(values, scale, names, rows[::-1])]

    labels, firsts, sizes = np.unique(compared.labels[order], return_index=True, return_counts=True)
    top, right = len(values) - 0.5, count - 0.5
    borders = [([first - 0.5] * 2, [-0.5, top]) for first in firsts[1:]]
    borders += [([-0.5, right], [top - first] * 2) for first in (*firsts[1:], count)]
    marks += [Line(x, y, "white", width=2, name="border") for x, y in borders if max(y) > -0.5]

    numbered = named_axis("", count, lambda index: names[index])
    if len(labels) > 1:
        middles = firsts + (sizes - 1) / 2
        ticks = [
            (float(at), compared.arms[arm].name) for at, arm in zip(middles, labels, strict=True)
        ]
        x = replace(numbered, label="Arm", ticks=ticks)
    elif compared.arms:
        seeds = [str(compared.networks[index][0].manifest.seed) for index in order]
        x = replace(numbered, label="Seed", ticks=named_axis("", count, seeds.__getitem__).ticks)
    else:
        x = replace(numbered, label="Checkpoint", ticks=[(0, names[0]), (count - 1, names[-1])])
    named = list(enumerate(names)) if count <= _MOST_NAMED else list(x.ticks)
    named += list(enumerate(controls, count))[: None if count <= 2 * _MOST_NAMED else 1]
    y = Axis(
        "",
        (-0.5, top),
        [(len(rows) - 1 - at, name) for at, name in reversed(named)],
        lambda at: rows[::-1][nearest(at, len(rows))],
    )

    def clicked(across: float, up: float) -> Selection:
        row, column = len(rows) - 1 - nearest(up, len(rows)), nearest(across, count)
        return opens(order[row] if row < count else row, order[column])

    lines = 1.15 * min(len(rows), _MOST_NAMED + 2)
    return Plot(x, y, marks, clicked=clicked, height_ratio=len(rows) / count, lines=lines)


def _map(found: Similarity, selection: Selection) -> Plot:
    """Plot the networks in a plane, in which their distances are as true as they can be."""
    places, stress = found.map
    compared, marks = found.compared, list[Mark]()

    def points(members: np.ndarray) -> Points:
        return Points(
            *xy(places[members]),
            "blue",
            clicked=lambda index: _opening(found, selection, members[index]),
        )

    if len(untrained := places[found.count :]):
        marks.append(Points(*xy(untrained), "grey", size=9, filled=False, label="untrained"))
    for index, arm in enumerate(found.arms):
        if len(members := np.flatnonzero(compared.labels == index)):
            colour, symbol = series_style(index)[0], _SYMBOLS[index % len(_SYMBOLS)]
            label = counted_name(arm, len(members))
            marks.append(
                replace(points(members), colour=colour, symbol=symbol, label=label, owner=arm.name)
            )
    if not found.arms:
        last = np.array([found.count - 1])
        marks += [
            Line(*xy(places[: found.count]), "blue", width=1, part_of="checkpoints, in order"),
            replace(points(np.arange(found.count - 1)), size=5, label="checkpoints, in order"),
            replace(points(last), colour="red", symbol="square", label=compared.names[-1]),
        ]
    note = sentences(
        Message("{title}.", title=translatable(found.measure.title)),
        Message(
            "Classical scaling: distances on the map are wrong by {stress:.0%} (stress).",
            stress=stress,
        ),
        "They stand for the arccosine of CKA." if found.measure.name == CKA else "",
        caution("The map distorts the distances, so read the matrix.")
        if stress > _MOST_STRESS
        else "",
        *map(caution, found.measured.inputs.caveats),
        notes.left_out_note(found.arms),
    )
    margin = 0.08 * float(np.ptp(places, axis=0).max()) or 0.5
    first = Message("Dimension 1 (stress {stress:.0%})", stress=stress)
    x, y = (
        Axis(label, padded_limits(np.r_[own - margin, own + margin], 0))
        for label, own in zip((first, "Dimension 2"), places.T, strict=True)
    )
    return Plot(x, y, marks, equal_scales=True, note=note)


VIEWS = [
    View(
        name,
        title,
        partial(_draw, plot),
        takes="experiment",
        knobs=(DELAYS, RANK),
        choices=(_METHOD, CHECKPOINTS),
    )
    for name, title, plot in (
        ("similarity", "Similarity between networks", _matrix),
        ("similarity-map", "Map of the networks", _map),
    )
]
