"""Rebuild, as a method of the lab."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import (
    EPISODE_LIST,
    EPISODE_VIEWS,
    Method,
    has_signals,
    with_runner_note,
)
from workbench.analysis.question import Bar, Question
from workbench.analysis.rebuild import rebuild_job
from workbench.analysis.rebuild_results import CONTROLS, Rebuilding, as_json, label_of
from workbench.analysis.recovery import ENOUGH_SHARE
from workbench.analysis.views import rebuild
from workbench.analysis.views.shares import SHARE_LABEL, WHEN, WHEN_STEP, beside_original
from workbench.core.messages import Message, joined, sentences
from workbench.core.rebuilt_state import Signals, set_name
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study


def reading_of(result: Rebuilding, signals: Signals) -> Reading:
    """Return the share of one of a result's sets.

    A search's best set is scored on other episodes than it was chosen on. Its share is therefore
    the same measure in every network, whichever signals it has. Other sets must be equal.
    """
    name = label_of(result.scores[signals].change) if result.scores else set_name(signals)
    if signals == result.main and (result.was_searched or not result.sets):
        name = Message("each network's own best set of signals")
    what = Message(
        "share of the return due to memory that is recovered with {signals} {when}",
        signals=name,
        when=result.worth.when.words,
    )
    control = np.nan if result.why_not else max(result.share(own).value for own in CONTROLS)
    return Reading(
        result.share(signals),
        control,
        what,
        [joined(": ", "Rebuilt share", sentences(*result.limits))] if result.limits else [],
        result.verdict_on(signals),
        explanation=Message("“Rebuilt share” is the {what}.", what=what),
    )


def _read_share(result: Rebuilding, _: Rebuilding) -> Reading:
    return reading_of(result, result.main)


def best_sets_note(results: Sequence[Rebuilding]) -> str:
    """Name the sets that the searches of these networks chose."""
    chosen = Counter(
        Message("“{name}”", name=label_of(result.scores[result.main].change))
        for result in results
        if result.was_searched
    )
    if not chosen:
        return ""
    template = "{signals} in {count} of {all} seeds" if results[1:] else "{signals}"
    sets = (
        Message(template, signals=name, count=count, all=len(results))
        for name, count in chosen.most_common()
    )
    return Message("The best set to rebuild from is {sets}.", sets=joined(", ", *sets))


def measure_for(**arguments: Any) -> Measure:
    """Return the measure of the main set's share, given more arguments of `rebuild_job`."""
    return Measure(
        "rebuilt_share",
        "Rebuilt share",
        "a clock or a constant",
        partial(rebuild_job, **arguments),
        _read_share,
        least=ENOUGH_SHARE,
        remark=best_sets_note,
    )


REBUILT_SHARE = measure_for()


def _measures(run: AnyRun, checkpoint: int) -> list[Measure]:
    # The targets are asked first, since naming a gym run's other signals can import torch.
    has_any = run.lab_setup.targets(checkpoint) or run.lab_setup.true_signals(checkpoint)
    return [REBUILT_SHARE] if has_any else []


def _as_json(run: AnyRun, checkpoint: int) -> dict[str, Any]:
    return with_runner_note(as_json(rebuild_job(run, checkpoint).result()), run, checkpoint)


def _bars(result: Rebuilding) -> list[Bar]:
    return [
        Bar(label_of(result.scores[signals].change), result.share(signals), signals in CONTROLS)
        for signals in (() if result.why_not else dict.fromkeys([result.main, *CONTROLS]))
    ]


def _example(run: AnyRun, selection: Selection, result: Rebuilding) -> Selection:
    if result.why_not:
        return selection
    score = result.scores[result.main]
    return beside_original(run, selection, result.worth, score.returns, score.change, result.starts)


_QUESTION = Question(
    Message("Can known signals stand in for its memory?"),
    60,
    "rebuild",
    REBUILT_SHARE,
    _as_json,
    SHARE_LABEL,
    _bars,
    _example,
)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    result = rebuild_job(run, checkpoint).result()
    report.values["rebuild"] = values = _as_json(run, checkpoint)
    if result.scores:
        report.tables["rebuild"] = rebuild.rebuild_table(run, checkpoint, result)
    else:
        report.add_findings(values["finding"])


def _views(study: Study[Any]) -> list[View]:
    if not has_signals(study):
        return []
    return [
        View(
            "rebuild",
            "Rebuild",
            rebuild.rebuild,
            knobs=(WHEN_STEP, rebuild.TERMS),
            choices=(WHEN, rebuild.SIGNALS),
            needs=rebuild.needs,
            over_seeds="rebuild-seeds",
        )
    ]


METHOD = Method(
    "rebuild",
    _views,
    _measures,
    _add_to_report,
    Page("Rebuild", EPISODE_LIST, {"rebuild": 1}, EPISODE_VIEWS, lead="rebuild", tab=MEMORY),
    lambda run, checkpoint: [_QUESTION] if _measures(run, checkpoint) else [],
)
