"""The same hypotheses about the memory, in every seed of each arm."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.analysis.measure import Reading
from workbench.analysis.methods.rebuild import REBUILT_SHARE, best_sets_note, reading_of
from workbench.analysis.paired import with_interval
from workbench.analysis.plotting import message_plot
from workbench.analysis.rebuild import sets_text
from workbench.analysis.rebuild_results import label_of
from workbench.analysis.views import rebuild as view
from workbench.analysis.views.shares import share_axes
from workbench.comparison import notes
from workbench.comparison.arms import Arm, arms_of, counted_name
from workbench.comparison.lab_plots import for_any_seed
from workbench.comparison.lab_report import finished_runs, mean_over_seeds, verdict_over_seeds
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, sentences, translatable
from workbench.core.verdicts import SHOWN
from workbench.plots.colours import series_style
from workbench.plots.plot import Labelled, Line, Plot, Points
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun

_ROW_HEIGHT = 0.7  # of the room that a hypothesis has, for all its arms
_SAME_SETS = (
    "The verdict is about the first row. The other rows give every seed the same sets, which were "
    "chosen for the first seed."
)


def rebuild_over_seeds(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Plot each arm's mean share for each hypothesis, and a dot for each seed.

    Where the selection names no signals, the first row and the finding are of each seed's own best
    set, as in the summary. The other rows give all seeds the sets of the first seed's search.
    """
    arms, chosen = arms_of(runs), for_any_seed(selection)
    if not (finished := [run for arm in arms for run in finished_runs(arm)]):
        raise WorkbenchError("There are no finished runs to compare yet.")
    asked = {run: view.needs(run, chosen).awaited() for run in finished}
    first_run = next((run for run in finished if asked[run].scores), finished[0])
    first = asked[first_run]
    controls = view.rebuild_controls(first_run, selection, first)
    if not first.scores:
        return message_plot(first.finding, controls)
    chosen = chosen.with_choices(**{view.SIGNALS: sets_text(first.sets)})
    results = {run: view.needs(run, chosen).awaited() for run in finished}
    rows = view.in_order(first)
    labels = [Message("each seed's best set")] if first.was_searched else list[str]()
    labels += [label_of(first.scores[signals].change) for signals in rows]

    marks: list[Labelled] = []
    means, findings, caveats = [], [], list[str]()
    for index, arm in enumerate(arms):
        if not (own := finished_runs(arm)):
            continue
        readings = [[reading_of(results[run], signals) for run in own] for signals in rows]
        if first.was_searched:
            readings.insert(0, [reading_of(asked[run], asked[run].main) for run in own])
        places = -np.arange(len(labels)) - _ROW_HEIGHT * ((index + 0.5) / len(arms) - 0.5)
        marks += _arm_marks(arm, index, readings, places)
        means.append(mean_over_seeds(readings[0]).value)
        findings += [_arm_finding(arm, readings[0]), best_sets_note([asked[run] for run in own])]
        for run in own:
            name = Message("{arm} seed {seed}", arm=arm.name, seed=run.manifest.seed)
            limits = sentences(*asked[run].limits)
            caveats += [joined(": ", name, limits)] if limits else []
    plot = share_axes(labels, np.concatenate([mark.x for mark in marks]))
    answer = notes.mean_over_arms(reading_of(first, first.main).what, means, ".2f")
    finding = sentences(answer, *findings, *caveats)
    method = "Large dots: the mean over seeds, with its 95% interval. Small dots: each seed."
    searched = _SAME_SETS if first.was_searched else ""
    return replace(
        plot,
        marks=[*plot.marks, *marks],
        lines=max(plot.lines, 0.7 * len(arms) * len(labels)),
        controls=controls,
        note=sentences(finding, method, searched, notes.seeds_note(arms)),
        finding=finding,
        left_out=notes.left_out_by_choice(arms),
    )


def _arm_marks(
    arm: Arm, index: int, readings: Sequence[Sequence[Reading]], places: np.ndarray
) -> list[Labelled]:
    """Draw one arm's `readings` [row][seed] at the heights `places` [row]."""
    colour, _ = series_style(index)
    shares = np.array([[reading.estimate.value for reading in row] for row in readings])
    mean, low, high = np.array([mean_over_seeds(row) for row in readings]).T
    ends = np.ravel([np.clip(low, -1, 2), np.clip(high, -1, 2), np.nan * low], "F")
    label = counted_name(arm, int(np.isfinite(shares).any(axis=0).sum()))
    marks: list[Labelled] = [
        Line(ends, places.repeat(3), colour, width=1.2, name=joined(", ", arm.name, "95% interval"))
    ]
    for run, own in zip(finished_runs(arm), shares.T, strict=True):
        name = Message("{arm} seed {seed}", arm=arm.name, seed=run.manifest.seed)
        marks.append(Points(own, places, colour, size=3.5, opacity=0.5, name=name))
    marks.append(Points(mean, places, colour, size=7, label=label))
    return [replace(mark, owner=arm.name) for mark in marks]


def _arm_finding(arm: Arm, readings: Sequence[Reading]) -> str:
    if np.isnan((mean := mean_over_seeds(readings)).value):
        return Message("“{arm}”: not known.", arm=arm.name)
    return Message(
        "“{arm}”: {value}; {verdict}. On their own, {shown} of {count} seeds show it.",
        value=with_interval(mean, ".2f"),
        arm=arm.name,
        verdict=translatable(verdict_over_seeds(REBUILT_SHARE, readings) or ""),
        shown=sum(reading.verdict == SHOWN for reading in readings),
        count=len(readings),
    )
