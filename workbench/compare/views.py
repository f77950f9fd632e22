"""Views that set a study's runs beside imported logs, or show another series or axis."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

from workbench.compare import comparison
from workbench.compare import curves
from workbench.compare import smoothing
from workbench.compare.arms import Measures
from workbench.compare.timelines import AGAINST
from workbench.logs import curve as logs
from workbench.logs.views import IMPORTED
from workbench.plots.plot import Plot
from workbench.plots.selection import Selection
from workbench.store import RunFolder
from workbench.store.series import REWARD
from workbench.plots.view import View, distinct_names


def with_imports(own: Measures) -> Measures:
    """Measures that also serve imported logs."""
    imported = replace(logs.MEASURES, curve_source=lambda run: "an imported log")

    def by_study(name: str) -> Callable[[RunFolder], Any]:
        def measure(run: RunFolder) -> Any:
            return getattr(imported if run.manifest.study == IMPORTED else own, name)(run)

        return measure

    functions = [field.name for field in fields(own) if callable(getattr(own, field.name))]
    return replace(own, **{name: by_study(name) for name in functions})  # type: ignore[arg-type]


def shared_views(
    measures: Measures, own_curve: Callable[[Sequence[RunFolder], Selection], Plot] | None = None
) -> tuple[View, ...]:
    """The learning curve and the comparisons. A study's own curve is used where it can be."""
    measures = with_imports(measures)

    def learning_curve(runs: Sequence[RunFolder], selection: Selection) -> Plot:
        any_imported = any(run.manifest.study == IMPORTED for run in runs)
        is_usual = selection.series == REWARD and not selection.read(AGAINST)
        if own_curve and is_usual and not any_imported:
            plot = own_curve(runs, selection)
        else:
            plot = curves.overlay(runs, measures, selection)
            notes = [plot.note]
            if selection.series == REWARD and any_imported and len(runs) > 1:
                notes.append("Rewards are as each run's own tool measured them.")
            notes += comparison.origin_notes(runs, measures)
            labels = distinct_names([run.path for run in runs])
            tasks = map(measures.task_in_training, runs)
            notes += comparison.task_notes(list(zip(labels, tasks, strict=True)))
            plot = replace(plot, note=" ".join(filter(None, notes)))
        plot, slider = smoothing.smoothed(plot, selection)
        offers_axes = any_imported or len(runs) > 1 or bool(selection.read(AGAINST))
        return curves.with_controls(plot, slider, runs, measures, selection, offers_axes)

    view = View(
        "learning-curve",
        "Learning curve",
        learning_curve,
        takes="overlay",
        knobs=curves.KNOBS,
        reads_series=True,
    )
    return (view, *comparison.views(measures))
