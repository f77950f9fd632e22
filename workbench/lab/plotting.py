"""The plots and controls that both studies' labs show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from workbench.lab.probes import READERS, Fit, Probes
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Button, Choice, Control, Number
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import LAST_STEP, Intervention, Kind, require_neuron
from workbench.plots.plot import Axis, Column, Cursor, HeatMap, Line, Mark, Plot, Table, outline, visible
from workbench.plots.selection import Knob, Selection


def nearest(position: float, count: int) -> int:
    return min(max(round(position), 0), count - 1)


def whole_ticks(
    count: int, name: Callable[[int], str] = str, most: int = 10
) -> list[tuple[float, str]]:
    spacing = next(each for each in (1, 2, 5, 10, 20, 50, 100, 200) if count <= most * each)
    return [(index, name(index)) for index in range(0, count, spacing)]


def activity_map(
    activity: np.ndarray, scale: Scale, selection: Selection, name: Callable[[int], str], note: str
) -> Plot:
    steps, count = activity.shape
    neuron = require_neuron(selection.neuron, count)
    return Plot(
        x=Axis("Step", (-0.5, steps - 0.5), whole_ticks(steps)),
        y=Axis("Neuron", (-0.5, count - 0.5), whole_ticks(count, name)),
        marks=[
            HeatMap.of_cells(activity.T, scale),
            outline(-0.5, steps - 0.5, neuron - 0.5, neuron + 0.5, f"neuron {name(neuron)}"),
        ],
        cursor=Cursor("step", np.arange(steps)),
        clicked=lambda x, y: selection.with_neuron(nearest(y, count)),
        note=note,
    )


def r2_axis(name: str, r2: dict[str, np.ndarray]) -> Axis:
    """A probe that fits noise scores below 0, and that must show."""
    lowest = np.nanmin([0, *np.concatenate(list(r2.values()))])
    return Axis(f"R² for {name}", (max(float(lowest), -2) - 0.05, 1.04))


def reader_lines(x: np.ndarray, r2: dict[str, np.ndarray]) -> list[Mark]:
    return [
        visible(Line(x, r2[reader], *series_style(index), width=1.2 if index else 2, label=reader))
        for index, reader in enumerate(READERS)
    ]


def probes_over_time(probes: Probes, target: Knob, selection: Selection, note: str) -> Plot:
    if not len(probes.steps):
        raise WorkbenchError("Too few episodes to probe.")
    name = selection.chosen(target)
    counts = f"{probes.episodes.max():,} episodes at first, {probes.episodes.min():,} at last"
    return Plot(
        x=Axis("Step", (-0.5, probes.steps[-1] + probes.steps[0] + 0.5)),
        y=r2_axis(name, probes.r2[name]),
        marks=reader_lines(probes.steps, probes.r2[name]),
        controls=[[Choice.of("Read out", target, selection)]],
        note=f"Cross-validated by episode; {counts}. {note}",
    )


def r2_table(fit: Fit, when: str) -> Table:
    return Table(
        (
            Column("Read out", numeric=False),
            *(Column(each.capitalize(), "z.3f") for each in READERS),
        ),
        [(target, *(r2[reader] for reader in READERS)) for target, r2 in fit.items()],
        note=f"R² of linear probes {when}, cross-validated by episode.",
    )


def adding(selection: Selection, kind: Kind, neurons: Sequence[int]) -> Selection:
    """Add neurons to the intervention. One of another kind is replaced, though its steps stay."""
    now = selection.intervention
    kept = now.neurons if now.kind == kind else ()
    changed = replace(now, kind=kind, neurons=tuple(sorted({*kept, *neurons})))
    return replace(selection, intervention=changed)


def changing(selection: Selection, **changes: object) -> Selection:
    return replace(selection, intervention=replace(selection.intervention, **changes))  # type: ignore[arg-type]


def clear_button(selection: Selection) -> Button:
    return Button(
        "Clear", replace(selection, intervention=Intervention()) if selection.intervention else None
    )


def step_controls(selection: Selection, last: int) -> list[Control]:
    now = selection.intervention

    def from_step(step: float) -> Selection:
        return changing(selection, first_step=int(step), last_step=max(now.last_step, int(step)))

    def to_step(step: float) -> Selection:
        end = LAST_STEP if step >= last else int(step)
        return changing(selection, last_step=end, first_step=min(now.first_step, end))

    timed = not now.on_connections
    return [
        Number("Steps", now.first_step, 0, last, 1, from_step if timed else None),
        Number("to", min(now.last_step, last), 0, last, 1, to_step if timed else None),
    ]


def level_choice(selection: Selection, levels: Sequence[float]) -> Choice:
    now = selection.intervention
    values = list(dict.fromkeys([None, *levels, now.value]))
    return Choice(
        "Clamp at",
        ["the mean" if value is None else f"{value:g}" for value in values],
        values.index(now.value),
        (lambda index: changing(selection, value=values[index])) if now.kind == "clamp" else None,
    )
