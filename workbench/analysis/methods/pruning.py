"""The pruning curve, as a method of the lab."""

from typing import Any

import numpy as np

from workbench.analysis import pruning
from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import NEURON_LIST, Method, with_runner_note
from workbench.analysis.pruning import Pruning, pruning_job
from workbench.analysis.question import Question, beside_control
from workbench.analysis.views import curves
from workbench.core.messages import Message
from workbench.core.verdicts import NOT_SHOWN
from workbench.plots.selection import Selection
from workbench.plots.tabs import NEURONS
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
    is_count=True,
)


def as_json(run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Return the JSON values of the pruning curve."""
    curve = pruning_job(run, checkpoint).result()
    values = pruning.as_json(curve, run.runner(checkpoint).metrics[0].format)
    return with_runner_note(values, run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    report.values["pruning"] = as_json(run, checkpoint)
    report.add_findings(report.values["pruning"]["finding"])


def _example(run: AnyRun, selection: Selection, curve: Pruning) -> Selection:
    if np.isnan(curve.neurons_needed):
        return selection
    return curves.with_only_best(selection, curve, int(curve.neurons_needed))


_QUESTION = Question(
    Message("How many neurons does it need?"),
    90,
    "pruning",
    NEURONS_NEEDED,
    as_json,
    "Neurons needed",
    beside_control(NEURONS_NEEDED, "best neurons", "random neurons"),
    _example,
)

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
    Page(
        "Prune",
        NEURON_LIST,
        {"pruning": 1},
        {"effects": 1, "activity": 1},
        lead="pruning",
        tab=NEURONS,
        label="Pruning",
    ),
    lambda run, checkpoint: [_QUESTION],
    seeds_panel="pruning-seeds",
    changes_neurons=True,
)
