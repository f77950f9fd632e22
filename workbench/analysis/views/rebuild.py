"""Rival hypotheses about the memory, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.plotting import message_plot
from workbench.analysis.rebuild import (
    MOST_HYPOTHESES,
    matched_sets,
    parse_sets,
    rebuild_job,
    sets_text,
    signal_names,
)
from workbench.analysis.rebuild_results import CONTROLS, Rebuilding, label_of
from workbench.analysis.views.shares import (
    ShareRow,
    beside_original,
    selected_when,
    share_plot,
    when_controls,
)
from workbench.compute.jobs import Job
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.core.rebuilt_state import MOST_SIGNALS, Signals
from workbench.core.verdicts import SHOWN
from workbench.plots.controls import Button, Choice, Control, Ticks
from workbench.plots.plot import Cell, Column, Plot, Table, interval_columns
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

SIGNALS = "signals"  # the selection's choice, such as "a+b,c". The first set is the ticked one
TERMS = Knob.choice("terms", "linear", "products")


def needs(run: AnyRun, selection: Selection) -> Job[Rebuilding]:
    """Make the job for the selection's hypotheses, or for the search if it has none."""
    sets, products = parse_sets(selection.choice(SIGNALS)), bool(selection.read(TERMS))
    return rebuild_job(run, selection.checkpoint, sets, products, selected_when(selection))


def rebuild(run: AnyRun, selection: Selection) -> Plot:
    """Plot the share that each hypothesis and each control recovers."""
    result = needs(run, selection).awaited()
    controls = rebuild_controls(run, selection, result)
    finding = run.with_caveat(result.finding, selection.checkpoint)
    if not result.scores:
        return message_plot(finding, controls)

    def row(signals: Signals) -> ShareRow:
        score, is_control = result.scores[signals], signals in CONTROLS
        opens = partial(
            beside_original,
            run,
            selection,
            result.worth,
            score.returns,
            score.change,
            result.starts,
        )
        label = label_of(score.change)
        if result.verdict_on(signals) == SHOWN:
            label = Message("{signals} (shown)", signals=label)
        return ShareRow(label, result.share(signals), is_control, opens)

    plot = share_plot([row(own) for own in in_order(result) if not result.scores[own].why_not])
    note = sentences(finding, *map(caution, _rivals_limits(result)), _method(result))
    return replace(plot, controls=controls, note=note, finding=finding)


def in_order(result: Rebuilding) -> list[Signals]:
    """Return the main set, its rivals and the controls. A search's rivals go from the best down."""
    rivals = [signals for signals in result.sets[1:] if signals not in CONTROLS]
    if result.was_searched:
        rivals.sort(key=lambda signals: -np.nan_to_num(result.share(signals).value, nan=-np.inf))
    return list(dict.fromkeys([result.main, *rivals, *CONTROLS]))


def rebuild_controls(run: AnyRun, selection: Selection, result: Rebuilding) -> list[list[Control]]:
    """Return the controls that tick a set, keep it as a rival, and move the moment."""
    names = signal_names(run, selection.checkpoint)
    typed = parse_sets(selection.choice(SIGNALS))
    sets = [matched_sets(run, selection.checkpoint, [own])[0] for own in typed]
    ticked, *kept = sets or [result.main]

    def with_sets(*chosen: Signals) -> Selection:
        return selection.with_choices(**{SIGNALS: sets_text(chosen)})

    def with_ticks(indices: Sequence[int]) -> Selection:
        return with_sets(tuple(names[index] for index in indices[:MOST_SIGNALS]), *kept)

    can_keep = bool(ticked) and ticked not in kept and len(kept) + 1 < MOST_HYPOTHESES
    return [
        [
            Ticks("Signals", names, [names.index(name) for name in ticked], with_ticks, "none"),
            Button("Keep as a rival", with_sets(ticked, ticked, *kept) if can_keep else None),
            Button("Search", with_sets() if sets else None),
        ],
        [Choice.of("Terms", TERMS, selection), *when_controls(run, selection, result.worth.when)],
    ]


def rebuild_table(run: AnyRun, checkpoint: int | None, result: Rebuilding) -> Table:
    """Tabulate each hypothesis and each control."""
    style = f"z{result.worth.style}"
    columns = [
        Column("Rebuilt from", numeric=False),
        Column("Return", style),
        *interval_columns("z.2f", "Share recovered", "95% low", "95% high"),
        *(Column(title, "z.2f") for title in ("Same action", "Lowest R²")),
        Column("Verdict", numeric=False),
    ]
    rows: list[tuple[Cell, ...]] = [
        (
            label_of((score := result.scores[signals]).change),
            score.returns.mean(),
            *result.share(signals),
            score.agreement,
            result.least_r2(signals),
            "control" if signals in CONTROLS else result.verdict_on(signals),
        )
        for signals in (in_order(result) if result.scores else ())
    ]
    finding = run.with_caveat(result.finding, checkpoint)
    note = finding
    if result.scores:
        meaning = (
            "Same action: the share of steps of unaltered episodes at which it would take the same "
            "action. Lowest R²: of the set's signal that is worst decoded from the real state."
        )
        note = sentences(finding, *_rivals_limits(result), _method(result), meaning)
    return Table(columns, rows, note=note, finding=finding)


def _rivals_limits(result: Rebuilding) -> list[str]:
    """Say why a rival was not played, or why it is not shown although its share is enough."""
    limits = []
    for signals in result.sets[1:]:
        score = result.scores[signals]
        reasons = [translatable(score.why_not)] if score.why_not else []
        reasons += result.objections(signals) if result.has_enough_share(signals) else []
        limits += [joined(": ", label_of(score.change), sentences(*reasons))] if reasons else []
    return limits


def _method(result: Rebuilding) -> str:
    return Message(
        "The share is 0 with another episode's state and 1 with the agent's own, with a 95% "
        "interval over {count:,} episodes. The state was fitted on {fitted:,} others. The rivals' "
        "verdicts are not corrected for their number.",
        count=len(result.starts),
        fitted=result.fitted_on,
    )
