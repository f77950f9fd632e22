"""The table of neurons, with each one's clamp, as a method of the lab."""

from typing import Any

from workbench.analysis.ablations import AblationScan, scan_job
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import EPISODE_VIEWS, NEURON_LIST, Method, with_runner_note
from workbench.analysis.neuron_table import (
    clamps_finding,
    neuron_table_job,
    preliminary_neuron_table,
)
from workbench.analysis.paired import typical_loss
from workbench.analysis.progress import with_progress
from workbench.analysis.question import Question, beside_control
from workbench.analysis.views import costs
from workbench.analysis.views.shares import branch_at
from workbench.core.interventions import Clamp
from workbench.core.messages import Message
from workbench.plots.plot import Table
from workbench.plots.selection import Selection
from workbench.plots.tabs import NEURONS
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study


def _read_costliest(scan: AblationScan, _: AblationScan) -> Reading:
    what = scan.reach.qualify_measure("return lost by its costliest clamp")
    return Reading(scan.costliest[1], scan.median_loss, what, [scan.reach.note], scan.verdict)


LARGEST_CLAMP = Measure(
    "largest_clamp",
    "Return lost by the costliest neuron",
    "loss for the median neuron",
    scan_job,
    _read_costliest,
    interval_note="The costliest clamp's is corrected for the number of neurons.",
    shares_episodes=True,
)


def as_json(run: AnyRun, checkpoint: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the JSON values of the verdict on all clamps, and those of each neuron's clamp."""
    scan = scan_job(run, checkpoint).result()
    finding = clamps_finding(scan, run.runner(checkpoint))
    judged = {"finding": finding, "verdict": scan.verdict, "limits": scan.limits}
    return with_runner_note(judged, run, checkpoint), [
        {
            "matters": matters,
            "return_lost": loss.return_lost,
            "return_lost_interval": loss.interval,
            "return_lost_control": loss.control,
        }
        for loss, matters in zip(scan.losses, scan.matters, strict=True)
    ]


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    if not run.why_no_runner(checkpoint):
        returns = scan_job(run, checkpoint).result().baseline[0]
        report.values.update(episodes=len(returns), reward=returns.mean())
        report.values["clamps"], clamps = as_json(run, checkpoint)
        for neuron, clamp in zip(report.values["neurons"], clamps, strict=True):
            neuron.update(clamp)
    report.tables["neurons"] = with_progress(neuron_table_job(run, checkpoint), run)


def _example(run: AnyRun, selection: Selection, scan: AblationScan) -> Selection:
    neuron, _ = scan.costliest
    episode = typical_loss(scan.baseline[0] - scan.clamped[neuron, 0])
    return branch_at(run, selection.with_neuron(neuron), episode, Clamp((neuron,)))


_QUESTION = Question(
    Message("Does any single neuron matter?"),
    80,
    "clamp-costs",
    LARGEST_CLAMP,
    lambda run, checkpoint: as_json(run, checkpoint)[0],
    "Return lost when a neuron is held still",
    beside_control(LARGEST_CLAMP, "costliest neuron", "median neuron"),
    _example,
)


def _neuron_table(run: AnyRun, selection: Selection) -> Table:
    return neuron_table_job(run, selection.checkpoint).as_far_as_known()


def _views(study: Study[Any]) -> list[View]:
    table = View(
        "neurons",
        "Neurons",
        _neuron_table,
        "table",
        needs=at_checkpoint(neuron_table_job),
        shows_incomplete=True,
        meanwhile=preliminary_neuron_table,
    )
    plot = View(
        "clamp-costs", "What each clamp costs", costs.clamp_costs, needs=at_checkpoint(scan_job)
    )
    return [table, plot] if study.has("runner") else [table]


METHOD = Method(
    "neurons",
    _views,
    lambda run, checkpoint: (LARGEST_CLAMP,),
    _add_to_report,
    Page(
        "Clamps",
        NEURON_LIST,
        {"clamp-costs": 1},
        EPISODE_VIEWS,
        lead="clamp-costs",
        tab=NEURONS,
    ),
    lambda run, checkpoint: [_QUESTION],
    plays=False,
    changes_neurons=True,
)
