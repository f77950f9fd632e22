"""The views that every study has: the learning curve, and arms side by side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.analysis.methods import all_methods, method_names
from workbench.comparison import curves, notes, plots, smoothing, tables
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.generalisation import generalisation_over_seeds
from workbench.comparison.lab_plots import for_any_seed, over_seeds
from workbench.comparison.lab_report import summary_table
from workbench.comparison.measures import measure_job
from workbench.comparison.rebuilding import rebuild_over_seeds
from workbench.comparison.spread import SPREAD
from workbench.comparison.timelines import X_AXIS
from workbench.compute.shared_jobs import compute_now
from workbench.core.errors import WorkbenchError
from workbench.core.messages import caution, sentences
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.tabs import COMPARE
from workbench.plots.view import Page, View, run_names
from workbench.runs.study import IMPORTED, AnyRun
from workbench.store.series import REWARD

COMPARE_PAGE = Page(
    "Compare",
    left={"compare-settings": 400},
    centre={"compare-curves": 430, "compare-table": 250},
    right={"compare-scores": 335, "compare-differences": 305},
    compares=True,
    lead="compare-differences",
    label="Scores",
)


def pages_over_seeds(views: Mapping[str, View]) -> list[Page]:
    """Return a page for each of the lab's results over seeds, given a study's views by name."""
    titles = {"summary-seeds": "All numbers"}
    for page in (method.page for method in all_methods() if method.page):
        name = views[page.lead].over_seeds if page.lead in views else ""
        if name and name not in page.views:
            titles[name] = page.label or page.title
    titles["through-training-seeds"] = "Through training"
    page_of = partial(Page, left={}, right={}, tab=COMPARE, needs_seeds=True)
    pages = [
        page_of(f"{title} over seeds", centre={name: 1}, lead=name, label=title)
        for name, title in titles.items()
    ]
    # Saved sessions and notes may name this page, and must still lead to the same panels.
    centre = {"steering-seeds": 3, "summary-seeds": 2}
    names = [*(method.seeds_panel for method in all_methods()), "through-training-seeds"]
    right = {name: 1 for name in names if name not in centre}
    former = Page("Seeds", {}, centre, right, lead="steering-seeds", tab=COMPARE, is_listed=False)
    return [*pages, former]


def shared_views(own_curve: View | None) -> list[View]:
    """Return the views that every study has.

    A study's own learning curve is used wherever it can show what is asked for.
    """
    of_series = partial(View, reads_series=True, knobs=curves.KNOBS)

    of_measure = partial(
        View, takes="experiment", reads_series=True, choices=("measure",), needs=_measure_job
    )

    def of_arms(
        name: str, title: str, draw: Callable[[list[Arm]], Plot | Table], **kind: Any
    ) -> View:
        def function(runs: Sequence[AnyRun], selection: Selection) -> Plot | Table:
            return draw(arms_of(runs, selection.series, selection.choice("measure")))

        return of_measure(name, title, function, **kind)

    return [
        of_series(
            "learning-curve", "Learning curve", partial(_learning_curve, own_curve), takes="overlay"
        ),
        of_series(
            "compare-curves",
            "Curves over seeds",
            plots.curves_over_seeds,
            takes="experiment",
            knobs=(*curves.KNOBS, SPREAD),
        ),
        of_measure("compare-scores", "Final scores", plots.scores, choices=("measure", "swept")),
        of_arms("compare-differences", "Differences", plots.differences_plot),
        of_arms("compare-verdicts", "Verdicts", tables.verdict_table, kind="table"),
        of_arms("compare-table", "Arms", tables.summary_table, kind="table"),
        View(
            "compare-settings",
            "Settings that differ",
            _settings,
            "table",
            "experiment",
            reads_series=True,
        ),
    ]


def views_over_seeds(views: Iterable[View]) -> list[View]:
    """Return the version over seeds of each view that names one in `over_seeds`."""
    return [_over_seeds(view) for view in views if view.over_seeds]


def _over_seeds(view: View) -> View:
    def needs(run: AnyRun, selection: Selection) -> Any:
        of_seed = view.needs_of_seed or view.needs
        return of_seed and of_seed(run, for_any_seed(selection))

    def table(runs: Sequence[AnyRun], selection: Selection) -> Table:
        name = view.name.replace("-", "_")
        if name in method_names():
            return summary_table(runs, [name])
        return summary_table(runs, with_score=selection.choice("score") != "hidden")

    plot = generalisation_over_seeds if view.varies_task else partial(over_seeds, view)
    plot = rebuild_over_seeds if view.name == "rebuild" else plot

    def draw(runs: Sequence[AnyRun], selection: Selection) -> Plot | Table:
        with suppress(WorkbenchError):  # which the view raises again, or else allows for
            compute_now(
                filter(
                    None,
                    (
                        needs(run, selection)
                        for run in runs
                        if run.status == "finished" and not run.is_left_out
                    ),
                )
            )
        return table(runs, selection) if view.kind == "table" else plot(runs, selection)

    return replace(
        view,
        name=view.over_seeds,
        title=f"{view.title}, over seeds",
        function=draw,
        takes="experiment",
        intervenes=False,
        needs=needs,
        over_seeds="",
    )


def _measure_job(run: AnyRun, selection: Selection) -> Any:
    return measure_job(run, selection.choice("measure"))


def _settings(runs: Sequence[AnyRun], selection: Selection) -> Table:
    return tables.settings_table(arms_of(runs, selection.series))


def _learning_curve(own_curve: View | None, runs: Sequence[AnyRun], selection: Selection) -> Plot:
    left_out = notes.left_out_by_choice(arms_of(runs)) if any(r.is_left_out for r in runs) else ""
    runs = [run for run in runs if not run.is_left_out]
    any_imported = any(run.study.name == IMPORTED for run in runs)
    is_usual = selection.series == REWARD and not selection.read(X_AXIS)
    if own_curve and is_usual and not any_imported:
        plot = own_curve.draw(runs, selection)
        assert isinstance(plot, Plot)
    else:
        plot = curves.overlay(runs, selection)
        plot = replace(plot, note=sentences(plot.note, _overlay_note(runs, selection.series)))
    if left_out:
        plot = replace(plot, note=sentences(plot.note, caution(left_out)), left_out=left_out)
    plot, slider = smoothing.smooth_plot(plot, selection)
    offers_axes = any_imported or len(runs) > 1 or bool(selection.read(X_AXIS))
    return curves.with_controls(plot, slider, runs, selection, offers_axes)


def _overlay_note(runs: Sequence[AnyRun], series: str) -> str:
    parts = [notes.curve_note(runs)] if series == REWARD else []
    if series == REWARD and len(runs) > 1 and any(run.study.name == IMPORTED for run in runs):
        parts.append("Rewards are as each run's own tool measured them.")
    tasks = [
        (name, run.task_in_training()) for name, run in zip(run_names(runs), runs, strict=True)
    ]
    return sentences(*parts, notes.origin_note(runs), notes.task_note(tasks))
