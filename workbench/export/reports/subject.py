"""What a report is about: its runs, the questions that they can answer, and what they cannot."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from workbench.analysis.method import MOST_SUMMARISED, Method
from workbench.analysis.methods import (
    all_methods,
    method_faults,
    method_names,
    probe_options,
    questions_of,
    swap,
)
from workbench.analysis.question import Question
from workbench.analysis.summary import summary_job
from workbench.analysis.swap import swap_job
from workbench.analysis.swap_design import SwapRequest
from workbench.comparison import notes
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.lab_report import finished_runs
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.core.files import full_name
from workbench.plots.selection import Selection
from workbench.runs.wording import listed
from workbench.studies import Run


@dataclass(frozen=True)
class Subject:
    """The runs of a report, with the options that `probe` takes too.

    Attributes:
        runs: With those that the user has left out, which are only named.
        are_several: Whether they are summed up over seeds. Otherwise there is one.
    """

    runs: Sequence[Run]
    are_several: bool
    checkpoint: int | None = None
    only: str | Sequence[str] | None = None
    condition: str | None = None

    def check(self) -> None:
        """Raise a `WorkbenchError` if an option is wrong, before anything slow is done."""
        probe_options(self.only, condition=self.condition)
        if self.checkpoint is not None and self.are_several:
            raise WorkbenchError(
                "A report of several runs shows each at its latest checkpoint, so name one run to "
                "choose another"
            )
        if self.checkpoint is not None:
            self.runs[0].resolve(self.checkpoint)

    @property
    def name(self) -> str:
        """The run's name, or that of the folder which holds them all."""
        if not self.are_several:
            return self.runs[0].full_name
        folders = {run.path.parent for run in self.runs}
        if len(self.arms) > 1 and len({folder.parent for folder in folders}) > 1:
            return listed([str(arm.name) for arm in self.arms])
        return full_name(Path(os.path.commonpath(folders)))

    @cached_property
    def arms(self) -> list[Arm]:
        """The runs, grouped by their settings. The first arm is the baseline."""
        return arms_of(self.runs)

    @cached_property
    def counted(self) -> list[Run]:
        """The runs whose results count. Among several, those are the finished ones."""
        if not self.are_several:
            return list(self.runs)
        finished = [run for arm in self.arms for run in finished_runs(arm)]
        return cast(list[Run], finished)

    @cached_property
    def networks(self) -> list[Run]:
        """The counted runs that have hidden states to analyse."""
        return [run for run in self.counted if not _why_no_network(run)]

    @cached_property
    def questions(self) -> dict[Question, list[Run]]:
        """Each question that is asked, in its order, with the runs that can answer it."""
        chosen = method_names(self.only)
        by_name: dict[str, tuple[Question, list[Run]]] = {}
        for run in self.networks:
            for question in questions_of(run, self.checkpoint):
                if self.method_of(question, run).name in chosen:
                    by_name.setdefault(question.measure.name, (question, []))[1].append(run)
        ordered = sorted(by_name.values(), key=lambda pair: pair[0].place)
        return {self._as_probe_asks(question): runs for question, runs in ordered}

    def method_of(self, question: Question, run: Run) -> Method:
        """Return the method that answers one of a run's questions."""
        views = ((method, method.views(run.study)) for method in all_methods())
        return next(method for method, own in views if any(v.name == question.view for v in own))

    def job(self, question: Question, run: Run) -> Job[Any]:
        """Make the analysis that answers a question for one of the runs."""
        make = question.measure.job if self.are_several else question.job
        return make(run, self.checkpoint)

    def summary_jobs(self) -> list[Job[Any]]:
        """Make the analyses with which `probe` begins, which give most of the answers."""
        names = method_names(self.only)
        return [summary_job(run, self.checkpoint, names) for run in self.networks]

    def not_done(self) -> list[str]:
        """Say what the report lacks, and why."""
        return list(dict.fromkeys(filter(None, self._omissions())))

    def _omissions(self) -> Iterator[str]:
        if self.are_several:
            yield notes.left_out_note(self.arms)
            yield "" if self.counted else "No run has finished, so there are only their curves."
        elif (status := self.runs[0].status) != "finished":
            yield f"Its training has not finished (its status is “{status}”), so it has no score."
        yield from self._for_some("No network was analysed", self.counted, _why_no_network)
        yield from self._for_some(
            "The task was not played again, so only probes could be fitted, and the memory test "
            "and all interventions are missing",
            self.networks,
            lambda run: run.why_no_runner(self.checkpoint),
        )
        if self.networks and self.only is not None:
            yield f"Only these methods were asked for: {listed(method_names(self.only))}."
        if self.networks and {"probes", "steering"} & set(method_names(self.only)):
            first = self.networks[0]
            targets = first.lab_setup.targets(first.resolve(self.checkpoint))
            if not targets:
                yield "The episodes have no signals, so nothing could be probed or steered."
            elif further := [f"“{name}”" for name in targets[MOST_SUMMARISED:]]:
                yield f"These further signals are not reported: {listed(further)}."
        yield from method_faults()

    @staticmethod
    def _for_some(lead: str, runs: Sequence[Run], why: Callable[[Run], str]) -> Iterator[str]:
        """Yield one sentence for all the runs for which `why` gives a reason, with the first's."""
        reasons = {run: reason for run in runs if (reason := why(run))}
        if reasons:
            which = f" in {listed([run.full_name for run in reasons])}" * (len(reasons) < len(runs))
            first = next(iter(reasons.values())).rstrip(".")
            yield f"{lead}{which}. {'For example, ' * (len(reasons) > 1)}{first}."

    def _as_probe_asks(self, question: Question) -> Question:
        """Give the swaps' question the condition and the detail that `probe` would."""
        if question.view != "swap":
            return question
        options = probe_options(self.only, condition=self.condition)
        is_whole = "swap" in options.named or self.are_several
        request = SwapRequest(options.condition, detail="units" if is_whole else "groups")
        job = partial(swap_job, request=request)
        return replace(
            question,
            measure=swap.measure_for(SwapRequest(options.condition)),
            own_job=job,
            as_json=lambda run, number: swap.as_json(run, number, job(run, number).result()),
            subject=partial(
                Selection.with_choices,
                condition=options.condition,
                detail="groups" * (not is_whole),
            ),
        )


def _why_no_network(run: Run) -> str:
    try:
        run.lab_setup.units()
        run.resolve(None)
        if run.manifest.pruned:
            run.checkpoint()  # which says that it keeps only its curves
    except WorkbenchError as error:
        return str(error)
    return ""
