"""Views that set a study's runs beside imported curves, or on another axis than their own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.analysis import comparison, timelines
from workbench.analysis.arms import Measures
from workbench.analysis.timelines import AGAINST
from workbench.controls import Choice
from workbench.logs import curve as logs
from workbench.plot import Plot, Table
from workbench.selection import Selection
from workbench.store import RunFolder
from workbench.view import View, run_labels

IMPORTED = "log"


def with_imports(own: Measures) -> Measures:
    def of(run: RunFolder) -> Measures:
        return logs.MEASURES if run.manifest.study == IMPORTED else own

    return Measures(
        lambda run: of(run).config_of(run),
        lambda run: of(run).timeline(run),
        lambda run: of(run).final_score(run),
        own.decimals,
        lambda run: of(run).origin(run),
        lambda run: of(run).task(run),
    )


def shared_views(
    measures: Measures, own_curve: Callable[[Sequence[RunFolder], Selection], Plot] | None = None
) -> tuple[View, ...]:
    """The learning curve and the comparisons. A study's own curve is used where it can be."""
    measures = with_imports(measures)

    def learning_curve(runs: Sequence[RunFolder], selection: Selection) -> Plot | Table:
        imported = [run.manifest.study == IMPORTED for run in runs]
        if own_curve and not any(imported) and not selection.read(AGAINST):
            plot = own_curve(runs, selection)
            return replace(
                plot, controls=[[Choice.of("Against", AGAINST, selection)]] * (len(runs) > 1)
            )
        named = dict.fromkeys(filter(None, map(measures.origin, runs)))
        note = (
            "Rewards in training, each as its own tool measured them."
            if len(runs) > 1 and any(imported)
            else ""
        )
        return timelines.overlay(
            run_labels(runs, [{}] * len(runs)),
            list(map(measures.timeline, runs)),
            selection,
            " ".join([note, *named]),
        )

    return (
        View("learning-curve", "Learning curve", learning_curve, takes="overlay", knobs=(AGAINST,)),
        *comparison.views(measures),
    )
