"""The pruning curve, as a method of the lab."""

from typing import Any

from workbench.analysis import pruning
from workbench.analysis.method import (
    NEURON_LIST,
    Measure,
    Method,
    Reading,
    with_runner_note,
    without_interval,
)
from workbench.analysis.pruning import Pruning, pruning_job
from workbench.analysis.views import curves
from workbench.core.verdicts import NOT_SHOWN
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun


def _read_needed(curve: Pruning, _: Pruning) -> Reading:
    return Reading(
        without_interval(curve.neurons_needed),
        curve.randomly_needed,
        curve.reach.qualify_measure("number of neurons needed"),
        [
            curve.reach.note,
            "No neuron is shown to be needed." if curve.verdict == NOT_SHOWN else "",
        ],
        curve.verdict,
        (0, len(curve.order)),
    )


NEURONS_NEEDED = Measure(
    "neurons_needed",
    "Neurons needed",
    "random order",
    pruning_job,
    _read_needed,
    shares_episodes=True,
)


def as_json(run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Return the JSON values of the pruning curve."""
    curve = pruning_job(run, checkpoint).result()
    values = pruning.as_json(curve, run.runner(checkpoint).metrics[0].format)
    return with_runner_note(values, run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    report.values["pruning"] = as_json(run, checkpoint)
    report.add_findings(report.values["pruning"]["finding"])


_VIEW = View(
    "pruning",
    "Pruning curve",
    curves.pruning,
    needs=at_checkpoint(pruning_job),
    over_seeds="pruning-seeds",
    shows_incomplete=True,
)

METHOD = Method(
    "pruning",
    lambda study: (_VIEW,),
    lambda run, checkpoint: (NEURONS_NEEDED,),
    _add_to_report,
    Page("Prune", NEURON_LIST, {"pruning": 1}, {"effects": 1, "activity": 1}, lead="pruning"),
    seeds_panel="pruning-seeds",
    changes_neurons=True,
)
