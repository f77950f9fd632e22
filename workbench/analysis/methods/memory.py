"""The memory test, as a method of the lab."""

from typing import Any

from workbench.analysis import memory
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.memory import MemoryTest, memory_job
from workbench.analysis.method import EPISODE_LIST, EPISODE_VIEWS, Method, with_runner_note
from workbench.analysis.paired import mean_difference, typical_loss
from workbench.analysis.question import Bar, Question
from workbench.analysis.views import costs, intervening
from workbench.analysis.views.shares import branch_at
from workbench.core.interventions import Forget
from workbench.core.messages import Message
from workbench.core.verdicts import shown_if
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study


def _read_memory_cost(test: MemoryTest, _: MemoryTest) -> Reading:
    what = "return lost without memory"
    return Reading(test.cost, test.unaltered.mean(), what, verdict=shown_if(test.needs_state))


def _read_content_cost(test: MemoryTest, _: MemoryTest) -> Reading:
    what = "return lost with another episode's state"
    return Reading(test.content_cost, test.unaltered.mean(), what, [test.why_not], test.verdict)


MEMORY_COST = Measure(
    "memory_cost",
    "Return lost without memory",
    "unaltered return",
    memory_job,
    _read_memory_cost,
    shares_episodes=True,
)
CONTENT_COST = Measure(
    "content_cost",
    "Return lost with a swapped memory",
    "unaltered return",
    memory_job,
    _read_content_cost,
)


def as_json(run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Return the JSON values of the memory test."""
    return with_runner_note(memory.as_json(memory_job(run, checkpoint).result()), run, checkpoint)


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    cost = memory_job(run, checkpoint).result().cost
    report.values.update(memory_cost=cost.value, memory_cost_interval=cost.interval)
    report.values["memory"] = as_json(run, checkpoint)
    report.tables["memory"] = memory.memory_table(run, checkpoint)


def _bars(test: MemoryTest) -> list[Bar]:
    return [
        Bar("as it plays", mean_difference(test.unaltered), is_control=True),
        Bar("memory erased", mean_difference(test.reset)),
        Bar("another episode's memory", mean_difference(test.swapped)),
    ]


def _example(run: AnyRun, selection: Selection, test: MemoryTest) -> Selection:
    episode = typical_loss(test.unaltered - test.reset)
    return branch_at(run, selection, episode, Forget())


_QUESTION = Question(
    Message("Does it use its memory?"),
    10,
    "memory-costs",
    CONTENT_COST,
    as_json,
    "Mean return",
    _bars,
    _example,
    plots_control=False,
)


def _views(study: Study[Any]) -> list[View]:
    needs = at_checkpoint(memory_job)
    return [
        View(
            "memory",
            "Memory test",
            intervening.memory,
            "table",
            needs=needs,
            over_seeds="memory-seeds",
        ),
        View("memory-costs", "What the memory is worth", costs.memory_costs, needs=needs),
    ]


METHOD = Method(
    "memory",
    _views,
    lambda run, checkpoint: (MEMORY_COST, CONTENT_COST),
    _add_to_report,
    Page(
        "Memory test",
        EPISODE_LIST,
        {"memory-costs": 3, "memory": 2},
        EPISODE_VIEWS,
        lead="memory-costs",
        tab=MEMORY,
    ),
    lambda run, checkpoint: [_QUESTION],
)
