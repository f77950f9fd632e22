"""The views that every study has: the learning curve, and arms side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.compare import comparison, curves, smoothing
from workbench.compare.arms import Arm, arms_of
from workbench.compare.timelines import AGAINST
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import Page, View, distinct_names
from workbench.runs.study import IMPORTED, AnyRun
from workbench.store.series import REWARD

COMPARE_PAGE = Page(
    "Compare",
    left={"compare-settings": 400},
    centre={"compare-curves": 430, "compare-table": 250},
    right={"compare-scores": 335, "compare-differences": 305},
    compares=True,
)


def shared_views(own_curve: View | None) -> list[View]:
    """A study's own learning curve is used wherever it can show what is asked for."""
    of_series = partial(View, reads_series=True, knobs=curves.KNOBS)

    def of_arms(
        name: str, title: str, draw: Callable[[list[Arm]], Plot | Table], **kind: Any
    ) -> View:
        def function(runs: Sequence[AnyRun], selection: Selection) -> Plot | Table:
            return draw(arms_of(runs, selection.series))

        return View(name, title, function, takes="experiment", reads_series=True, **kind)

    return [
        of_series(
            "learning-curve", "Learning curve", partial(_learning_curve, own_curve), takes="overlay"
        ),
        of_series(
            "compare-curves", "Curves over seeds", comparison.curves_over_seeds, takes="experiment"
        ),
        of_arms("compare-scores", "Final scores", comparison.final_scores),
        of_arms("compare-differences", "Differences", comparison.differences_plot),
        of_arms("compare-verdicts", "Verdicts", comparison.verdict_table, kind="table"),
        of_arms("compare-table", "Arms", comparison.summary_table, kind="table"),
        of_arms(
            "compare-settings", "Settings that differ", comparison.settings_table, kind="table"
        ),
    ]


def _learning_curve(own_curve: View | None, runs: Sequence[AnyRun], selection: Selection) -> Plot:
    any_imported = any(run.study.name == IMPORTED for run in runs)
    is_usual = selection.series == REWARD and not selection.read(AGAINST)
    if own_curve and is_usual and not any_imported:
        plot = own_curve.draw(runs, selection)
        assert isinstance(plot, Plot)
    else:
        plot = curves.overlay(runs, selection)
        notes = [plot.note]
        if selection.series == REWARD and any_imported and len(runs) > 1:
            notes.append("Rewards are as each run's own tool measured them.")
        notes += comparison.origin_notes(runs)
        labels = distinct_names([run.path for run in runs])
        tasks = [run.task_in_training() for run in runs]
        notes += comparison.task_notes(list(zip(labels, tasks, strict=True)))
        plot = replace(plot, note=" ".join(filter(None, notes)))
    plot, slider = smoothing.smoothed(plot, selection)
    offers_axes = any_imported or len(runs) > 1 or bool(selection.read(AGAINST))
    return curves.with_controls(plot, slider, runs, selection, offers_axes)
