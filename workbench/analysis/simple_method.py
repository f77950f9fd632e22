"""A method of the lab that is made from one function, as another package would write it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import EPISODE_LIST, NUMBER_FORMAT, Method
from workbench.analysis.question import Question, beside_control
from workbench.compute.jobs import Job, analysis, job
from workbench.compute.kept_results import code_stamp
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.messages import sentences
from workbench.core.statistics import Estimate
from workbench.core.user_errors import user_code
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.plots.plot import Column, Comparable, Line, Plot, Table, interval_columns
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun

_LAST_PLACE = 100  # among the questions


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What the function of `define_method` returns for one network.

    Attributes:
        finding: The result in a sentence, with its interval and its control.
        verdict: "shown", "not shown" or "cannot tell".
        value: The number that sums the result up. Compare and the summary give it.
        interval: The 95% interval of `value` over episodes, if there is one.
        control: The same number for the control, if there is one.
        limits: Sentences that must go with the finding.
        plot: For the method's panel. Its first `Line` is averaged over seeds.
        details: Further values for JSON, by name.

    Example:
        >>> lab.Answer(finding="Two neurons are silent.", verdict="shown", value=2).value
        2
    """

    finding: str
    verdict: Verdict
    value: float
    interval: tuple[float, float] = (np.nan, np.nan)
    control: float = np.nan
    limits: Sequence[str] = ()
    plot: Plot | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class SimpleAnalysis:
    """The arguments of `define_method`, with all that follows from them."""

    name: str
    title: str
    function: Callable[[Any], Answer]
    takes: Literal["episodes", "runner"]
    control: str

    def __repr__(self) -> str:
        """Name the function and its code, which is the key of a result that is kept on disk."""
        return f"{self.name} of {code_stamp(self.function.__module__)}"

    def job(self, run: AnyRun, checkpoint: int | None) -> Job[Answer]:
        """Make the job that calls the function. A notebook's own is not kept between launches."""
        run.lab_setup.units()
        if self.takes == "runner":
            run.lab_setup.require_runner(run.resolve(checkpoint))
        make_job = job if self.function.__module__ == "__main__" else analysis
        return make_job(self.title, _answer, run, checkpoint, self)

    def measures(self, run: AnyRun | None = None, checkpoint: int = 0) -> list[Measure]:
        """Return the method's one measure, which has the method's name."""
        plays = self.takes == "runner"
        return [
            Measure(
                self.name, self.title, self.control, self.job, self._read, least=None, plays=plays
            )
        ]

    def as_json(self, run: AnyRun, checkpoint: int) -> dict[str, Any]:
        """Return the answer's JSON values."""
        answer = self.job(run, checkpoint).result()
        names = ("finding", "verdict", "limits", "value", "interval", "control")
        return {**answer.details, **{name: getattr(answer, name) for name in names}}

    def add_to_report(self, report: LabReport, run: AnyRun, checkpoint: int) -> None:
        """Add the answer to the report of `workbench probe`, under the method's name."""
        report.values[self.name] = self.as_json(run, checkpoint)
        report.add_findings(report.values[self.name]["finding"])

    def table(self, run: AnyRun, selection: Selection) -> Table:
        """Show the answer's value, interval and control in one row."""
        answer = self.job(run, selection.checkpoint).result()
        numbers = interval_columns(NUMBER_FORMAT, "Value", "95% low", "95% high", "Control")
        return Table(
            [Column("Measure", numeric=False), *numbers, Column("Verdict", numeric=False)],
            [(self.title, answer.value, *answer.interval, answer.control, answer.verdict)],
            note=answer.finding,
            finding=answer.finding,
        )

    def plot(self, run: AnyRun, selection: Selection) -> Plot:
        """Show the answer's own plot, with its finding as the note."""
        answer = self.job(run, selection.checkpoint).result()
        if (plot := answer.plot) is None:
            raise WorkbenchError(answer.finding)
        lines = [mark for mark in plot.marks if isinstance(mark, Line)][:1]
        margin = self._read(answer, answer).margin
        comparable = Comparable(lines, self.title, answer.value, answer.control, margin=margin)
        note = sentences(answer.finding, plot.note)
        return replace(
            plot, note=note, finding=answer.finding, comparable=comparable if lines else None
        )

    def _read(self, answer: Answer, _: Answer) -> Reading:
        estimate = Estimate(answer.value, *answer.interval)
        return Reading(estimate, answer.control, self.title, answer.limits, answer.verdict)


@dataclass(frozen=True, kw_only=True)
class SimpleMethod(Method):
    """A `Method` that `define_method` made."""

    analysis: SimpleAnalysis


def define_method(
    name: str,
    title: str,
    function: Callable[[Any], Answer],
    *,
    takes: Literal["episodes", "runner"] = "episodes",
    control: str = "",
    has_plot: bool = True,
) -> Method:
    """Make a method of the lab from one function. docs/extending.md says how to install it.

    Args:
        name: In lower case with underscores, for `probe --only`, JSON and `compare --measure`.
            With hyphens it names the method's figure.
        title: The label of its panel and of its measure.
        function: Takes one network's `Episodes` or its runner, and returns an `Answer`. It must be
            defined at the top of a module, so that a worker process can import it.
        takes: "episodes" for the saved ones, or "runner" if it plays the task again.
        control: Words for the answer's control.
        has_plot: Whether its answers have a `plot`. Otherwise its panel is a table.

    Example:
        >>> def peak(episodes):
        ...     value = float(episodes.steps["hidden"].max())
        ...     return lab.Answer(finding=f"It peaks at {value:.1f}.", verdict="shown", value=value)
        >>> method = lab.define_method("peak", "Peak activity", peak, has_plot=False)
        >>> lab.apply(method, "capture").finding
        'It peaks at 0.5.'
    """
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise WorkbenchError(f"A method's name is in lower case with underscores, not {name!r}")
    if takes not in ("episodes", "runner"):
        raise WorkbenchError(f'A method takes "episodes" or "runner", not {takes!r}')
    simple = SimpleAnalysis(name, title, function, takes, control)
    view_name = name.replace("_", "-")
    make_view = partial(
        View, view_name, title, needs=at_checkpoint(simple.job), over_seeds=f"{view_name}-seeds"
    )
    view = make_view(simple.plot) if has_plot else make_view(simple.table, "table")
    (measure,) = simple.measures()
    bars = beside_control(measure, "this network", control or "control")
    question = Question(title, _LAST_PLACE, view_name, measure, simple.as_json, title, bars)
    return SimpleMethod(
        name,
        lambda study: (view,),
        simple.measures,
        simple.add_to_report,
        Page(title, EPISODE_LIST, {view_name: 1}, {}, lead=view_name, tab=MEMORY),
        lambda run, checkpoint: [question],
        seeds_panel=view.over_seeds,
        plays=takes == "runner",
        analysis=simple,
    )


def _answer(run: AnyRun, checkpoint: int, simple: SimpleAnalysis) -> Answer:
    plays = simple.takes == "runner"
    given = run.runner(checkpoint) if plays else run.study.episodes(run, checkpoint)
    with user_code(f"The method {simple.name}"):
        try:
            answer = simple.function(given)
        except Unanswerable as error:
            answer = Answer(finding=str(error), verdict=CANNOT_TELL, value=np.nan)
    if not isinstance(answer, Answer) or answer.verdict not in (SHOWN, NOT_SHOWN, CANNOT_TELL):
        raise WorkbenchError(
            f"The method {simple.name} must return an Answer whose verdict is "
            f"{SHOWN!r}, {NOT_SHOWN!r} or {CANNOT_TELL!r}"
        )
    note = run.wording.runner_note(checkpoint) if plays else ""
    limits = [*answer.limits, *filter(None, [note])]
    return replace(answer, finding=sentences(answer.finding, *limits), limits=limits)
