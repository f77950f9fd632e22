"""A report's sections. Each has a question, its answer, and the panel that shows the evidence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.analysis.paired import with_interval
from workbench.analysis.question import Question
from workbench.comparison import findings
from workbench.compute.jobs import Job
from workbench.core.messages import Message, sentences
from workbench.core.verdicts import Verdict
from workbench.export.recipe import Panel
from workbench.export.reports.subject import Subject
from workbench.plots.selection import Selection
from workbench.runs.study import AnyRun
from workbench.studies import study_of

_LEARNING = Message("How did it learn?")
_SCORES = Message("How well does each arm score?")
_LONGEST_NAME = 60  # characters, of a figure's files


@dataclass(frozen=True)
class Evidence:
    """The view that shows an answer, with its runs and its selection."""

    view: str
    runs: Sequence[AnyRun]
    selection: Selection = field(default_factory=Selection)

    @property
    def panel(self) -> Panel:
        """The view as a recipe has it."""
        return Panel.of(self.view, self.runs, self.selection)


@dataclass(frozen=True)
class Section:
    """One question of a report.

    Attributes:
        name: Of its figure's files, and of its place in the page.
        finding: The answer with its evidence, in the words of `probe` and of the window.
        verdict: None if nothing was tested, or if each arm has its own.
        arms: By arm, the JSON values of its verdict over seeds.
    """

    name: str
    question: str
    evidence: Evidence
    finding: str = ""
    verdict: Verdict | None = None
    arms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        """Return the values that `report --json` prints for the section."""
        values = {"name": self.name, "question": self.question, "finding": self.finding}
        return values | {"verdict": self.verdict, "arms": self.arms}


def jobs_of(subject: Subject) -> list[Job[Any]]:
    """Return every analysis that the answers and their figures will ask for."""
    jobs = []
    for question, runs in subject.questions.items():
        evidence = _evidence(subject, question)
        needs = study_of(evidence.runs).view(evidence.view).needs
        jobs += [subject.job(question, run) for run in runs]
        jobs += [job for run in runs if needs and (job := needs(run, evidence.selection))]
    return jobs


def sections_of(subject: Subject) -> list[Section]:
    """Answer the questions: first of the learning and the scores, and then of the lab."""
    sections = list(_of_arms(subject) if subject.are_several else _of_learning(subject.runs[0]))
    for question in subject.questions:
        name = _free_name(question, [section.name for section in sections])
        sections.append(_answer(subject, question, name))
    return sections


def _has_curve(run: AnyRun) -> bool:
    return (timeline := run.timeline()) is not None and len(timeline.values) > 1


def _of_learning(run: AnyRun) -> Iterator[Section]:
    finding = ""
    if run.status == "finished" and _has_curve(run):
        score, measure = run.study.final_score(run)
        finding = f"At the end, its mean {measure} is {score:z.4g}."
    if _has_curve(run):
        yield Section("learning-curve", _LEARNING, Evidence("learning-curve", [run]), finding)


def _of_arms(subject: Subject) -> Iterator[Section]:
    runs, arms = subject.runs, subject.arms
    if any(_has_curve(run) for run in runs if not run.is_left_out):
        yield Section("learning-curve", _LEARNING, Evidence("compare-curves", runs))
    if not subject.counted:
        return
    each = [f"“{arm.name}”: {with_interval(arm.estimate(), '.4g')}." for arm in arms if arm.scores]
    yield Section("scores", _SCORES, Evidence("compare-scores", runs), sentences(*each))
    if len(arms) > 1:
        evidence = Evidence("compare-differences", runs)
        yield Section("differences", findings.ARMS_QUESTION, evidence, *findings.arms_finding(arms))


def _answer(subject: Subject, question: Question, name: str) -> Section:
    evidence = _evidence(subject, question)
    if not subject.are_several:
        (run,) = subject.runs
        values = question.as_json(run, run.resolve(subject.checkpoint))
        return Section(name, question.text, evidence, values["finding"], values["verdict"])
    answers = findings.answers_by_arm(question, subject.runs)
    arms = {
        str(answer.arm.name): {
            "verdict": answer.verdict,
            "shown_seeds": answer.shown_seeds,
            "seeds": len(answer.readings),
        }
        for answer in answers
    }
    finding = findings.finding_over_seeds(question, answers)
    return Section(name, question.text, evidence, finding, None, arms)


def _evidence(subject: Subject, question: Question) -> Evidence:
    """Choose a question's figure. Over seeds, a view with no such form gives way to its measure."""
    selection = question.subject(Selection(subject.checkpoint))
    if not subject.are_several:
        return Evidence(question.view, subject.runs, selection)
    able = subject.questions[question]
    runs = [run for run in subject.runs if run in able or run not in subject.counted]
    study = able[0].study
    over_seeds = study.view(question.view).over_seeds
    if over_seeds and study.view(over_seeds).kind == "plot":
        return Evidence(over_seeds, runs, selection)
    return Evidence("compare-scores", runs, Selection().with_choices(measure=question.measure.name))


def _free_name(question: Question, taken: Sequence[str]) -> str:
    """Name a question's files by its view and its signal, in letters that any system allows."""
    words = re.findall("[a-z0-9]+", f"{question.view} {question.measure.name.partition('.')[2]}")
    name = "-".join(words)[:_LONGEST_NAME]
    reserved = (*taken, "overview", "table", "methods", "report")
    return f"{name}-{len(taken) + 1}" if name in reserved else name
