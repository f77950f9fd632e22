"""A report's sections. Each has a question, its answer, and the panel that shows the evidence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.analysis.paired import with_interval
from workbench.analysis.question import Question
from workbench.comparison import findings, notes
from workbench.comparison.arms import measures_of
from workbench.comparison.differences import differences, differences_in_words
from workbench.compute.jobs import Job
from workbench.core.messages import Message, cautions_in, sentences
from workbench.core.moments import START
from workbench.core.verdicts import Verdict
from workbench.export.recipe import Panel
from workbench.export.reports.subject import Subject
from workbench.plots.selection import Selection
from workbench.studies import Run, study_of

_LEARNING = Message("How did it learn?")
_SCORE = Message("How well does it score?")
_SCORES = Message("How well does each arm score?")
_LONGEST_NAME = 60  # characters, of a figure's files


@dataclass(frozen=True)
class Evidence:
    """The view that shows an answer, with its runs and its selection."""

    view: str
    runs: Sequence[Run]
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
        evidence: None if there is nothing to plot.
        finding: The answer with its evidence, in the words of `probe` and of the window.
        verdict: None if nothing was tested, or if each arm has its own.
        plain: The sentences of `finding` that stand at the top of the page.
        measure: The title of what `arms` have measured.
        arms: Each arm's answer over its seeds.
    """

    name: str
    question: str
    evidence: Evidence | None
    finding: str = ""
    verdict: Verdict | None = None
    plain: Sequence[str] = ()
    measure: str = ""
    arms: Sequence[findings.ArmAnswer] = ()

    def as_json(self) -> dict[str, Any]:
        """Return the values that `report --json` prints for the section."""
        values = {"name": self.name, "question": self.question, "finding": self.finding}
        arms = {str(answer.arm.name): answer.verdict for answer in self.arms}
        return values | ({"verdicts": arms} if arms else {"verdict": self.verdict})


def split_sentences(text: str) -> list[str]:
    """Split a finding or a note into its sentences. A quoted name stays whole."""
    return re.findall(r"(?=\S)(?>“[^”]*”|.)+?(?:\.(?= |$)|$)", text, re.S)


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
        sections.append(_answer(subject, question, [section.name for section in sections]))
    return sections


def _has_curve(run: Run) -> bool:
    return (timeline := run.timeline()) is not None and len(timeline.values) > 1


def _of_learning(run: Run) -> Iterator[Section]:
    finding = ""
    evidence = Evidence("learning-curve", [run]) if _has_curve(run) else None
    if run.status == "finished":
        score, measure = run.study.final_score(run)
        finding = f"{'At the end, its' if evidence else 'Its'} mean {measure} is {score:z.4g}."
    if finding or evidence:
        question = _LEARNING if evidence else _SCORE
        yield Section("learning-curve", question, evidence, finding, plain=[finding])


def _of_arms(subject: Subject) -> Iterator[Section]:
    runs, arms = subject.runs, subject.arms
    if any(_has_curve(run) for run in runs if not run.is_left_out):
        yield Section("learning-curve", _LEARNING, Evidence("compare-curves", runs))
    if not subject.counted:
        return
    each = [f"“{arm.name}”: {with_interval(arm.estimate(), '.3g')}." for arm in arms if arm.scores]
    finding = sentences(*each, notes.length_note(arms), notes.arms_task_note(arms))
    if len(measures_of(arms)) > 1:
        finding = sentences(finding, "These were measured differently, and do not compare.")
    plain = split_sentences(finding)
    yield Section("scores", _SCORES, Evidence("compare-scores", runs), finding, plain=plain)
    if len(arms) > 1:
        finding, verdict = findings.arms_finding(arms)
        plain = split_sentences(differences_in_words(differences(arms)))
        evidence = Evidence("compare-differences", runs)
        yield Section("differences", findings.ARMS_QUESTION, evidence, finding, verdict, plain)


def _answer(subject: Subject, question: Question, taken: Sequence[str]) -> Section:
    evidence = _evidence(subject, question)
    name = _free_name(question, evidence, taken)
    if subject.are_several:
        answers = findings.answers_by_arm(question, evidence.runs)
        finding = findings.finding_over_seeds(question, answers)
        title = question.measure.title
        return Section(name, question.text, evidence, finding, measure=title, arms=answers)
    (run,) = subject.runs
    values = question.as_json(run, run.resolve(subject.checkpoint))
    finding = values["finding"]
    plain = dict.fromkeys([*split_sentences(finding)[:1], *split_sentences(cautions_in(finding))])
    return Section(name, question.text, evidence, finding, values["verdict"], list(plain))


def _evidence(subject: Subject, question: Question) -> Evidence:
    """Choose a question's figure. Over seeds, a view with no such form gives way to its measure."""
    selection = question.subject(Selection(subject.checkpoint))
    able = subject.questions[question]
    if question.view == "probes" and able[0].lab_setup.has_own_signals:
        selection = selection.with_choices(event=START)  # which `probe` has computed already
    if not subject.are_several:
        return Evidence(question.view, subject.runs, selection)
    study = able[0].study
    named = [run for run in subject.runs if run not in subject.counted and run.study is study]
    runs = [run for run in subject.runs if run in able or run in named]
    over_seeds = study.view(question.view).over_seeds
    if over_seeds and study.view(over_seeds).kind == "plot":
        return Evidence(over_seeds, runs, selection)
    return Evidence("compare-scores", runs, Selection().with_choices(measure=question.measure.name))


def _free_name(question: Question, evidence: Evidence, taken: Sequence[str]) -> str:
    """Name a question's files by what they show, in letters that any system allows."""
    shown = f"{question.view} {question.measure.name.partition('.')[2]}"
    words = re.findall("[a-z0-9]+", evidence.selection.choice("measure") or shown)
    name = "-".join(words)[:_LONGEST_NAME]
    return f"{name}-{len(taken) + 1}" if name in (*taken, "overview", "table") else name
