"""The answers to the lab's questions over seeds, and whether the arms differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.analysis.measure import Reading
from workbench.analysis.method import caveats_of
from workbench.analysis.methods import questions_of
from workbench.analysis.paired import with_interval
from workbench.analysis.question import Question
from workbench.comparison import notes
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.differences import Difference, differences, differences_in_words
from workbench.comparison.lab_report import (
    finished_runs,
    mean_over_seeds,
    readings_of,
    verdict_over_seeds,
)
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.runs.study import AnyRun

ARMS_QUESTION = Message("Do the arms differ in score?")
UNCORRECTED = "Tests between arms are not corrected for the number of questions."

_WITHOUT_DIFFERENCE = {
    "not told apart": "No difference from “{baseline}” is shown for {arms}.",
    "too few seeds": "There are too few seeds to test {arms} against “{baseline}”.",
}
_FOR_SOME_ARMS = {
    SHOWN: "yes for {arms}",
    NOT_SHOWN: "not shown for {arms}",
    CANNOT_TELL: "we cannot tell for {arms}",
}
_FOR_EVERY_ARM = {
    SHOWN: "Yes, in every arm.",
    NOT_SHOWN: "This is not shown in any arm.",
    CANNOT_TELL: "We cannot tell for any arm.",
}
_FOR_ONE_ARM = {
    SHOWN: "Yes, over these seeds.",
    NOT_SHOWN: "This is not shown over these seeds.",
    CANNOT_TELL: "We cannot tell from these seeds.",
}


@dataclass(frozen=True)
class ArmAnswer:
    """One arm's answer to a question. `readings` are by seed."""

    arm: Arm
    readings: dict[int, Reading]
    verdict: Verdict

    @property
    def mean(self) -> Estimate:
        """The mean over seeds, with its 95% interval."""
        return mean_over_seeds(self.readings.values())

    @property
    def control(self) -> float:
        """The mean of the seeds' controls, or NaN if they have none."""
        known = [own.control for own in self.readings.values() if not np.isnan(own.control)]
        return float(np.mean(known)) if known else np.nan

    @property
    def scored(self) -> Arm:
        """The arm with these readings as its scores, as `arms_of` gives it for their measure."""
        known = {seed: r for seed, r in self.readings.items() if not np.isnan(r.estimate.value)}
        arm = replace(self.arm, scores={seed: r.estimate.value for seed, r in known.items()})
        if (first := next(iter(known.values()), None)) is None:
            return arm
        margins = tuple(reading.margin for reading in known.values())
        return replace(arm, measure=first.what, bounds=first.bounds, margins=margins)

    @property
    def shown_seeds(self) -> int:
        """In how many seeds the effect is shown."""
        return sum(reading.verdict == SHOWN for reading in self.readings.values())


def questions_of_seed(run: AnyRun) -> list[Question]:
    """Return a run's questions at its latest checkpoint. One with no network has none."""
    try:
        return questions_of(run)
    except WorkbenchError:
        return []


def questions_over_seeds(runs: Sequence[AnyRun]) -> list[Question]:
    """Return each question that any run has, of those that have finished and are not left out."""
    by_measure: dict[str, Question] = {}
    for run in runs:
        if run.status == "finished" and not run.is_left_out:
            by_measure = {own.measure.name: own for own in questions_of_seed(run)} | by_measure
    return sorted(by_measure.values(), key=lambda question: question.place)


def can_answer(run: AnyRun, question: Question) -> bool:
    """Whether a run has the question's measure now, at its latest checkpoint."""
    return any(own.measure.name == question.measure.name for own in questions_of_seed(run))


def answers_by_arm(question: Question, runs: Sequence[AnyRun]) -> list[ArmAnswer]:
    """Answer a question for each arm, with the numbers and verdicts of `probe` over seeds."""
    arms, measure = arms_of(runs), question.measure
    finished = [run for arm in arms for run in finished_runs(arm) if can_answer(run, question)]
    answers = []
    for arm in arms:
        own = [run for run in finished_runs(arm) if run in finished]
        readings = readings_of(own, finished, None, lambda run: [measure]).get(measure, {})
        verdict = verdict_over_seeds(measure, readings.values()) or CANNOT_TELL
        answers.append(ArmAnswer(arm, readings, verdict))
    return answers


def finding_over_seeds(question: Question, answers: Sequence[ArmAnswer]) -> str:
    """Answer the question for the arms, and then give each arm's evidence and the limits.

    `notes.seeds_note` must go with it, once for all questions.
    """
    readings = [reading for answer in answers for reading in answer.readings.values()]
    known = [reading for reading in readings if not np.isnan(reading.estimate.value)]
    measured = (
        Message("The measure is the {what}.", what=translatable(known[0].what)) if known else ""
    )
    obstacles = {reading.obstacle for reading in readings}
    obstacle = obstacles.pop() if len(obstacles) == 1 else ""
    return sentences(
        obstacle,
        _answer_in_words(question, answers),
        measured,
        "" if obstacle else between_arms(answers),
        *(_evidence(question, answer) for answer in answers if answer.readings),
        *caveats_of(readings),
    )


def differences_of(answers: Sequence[ArmAnswer]) -> list[Difference]:
    """Test each arm against its baseline on a question's measure, as `compare --measure` does."""
    arms = [answer.scored for answer in answers]
    return differences(arms) if any(arm.scores for arm in arms) else []


def between_arms(answers: Sequence[ArmAnswer]) -> str:
    """Give each difference that is shown, and name the other arms. `UNCORRECTED` goes with it."""
    parts = []
    others: dict[tuple[str, str], list[Arm]] = {}
    for found in differences_of(answers):
        if found.verdict in ("higher", "lower"):
            parts.append(
                Message(
                    "The arms differ: “{arm}” minus “{baseline}” is {difference}.",
                    arm=found.arm.name,
                    baseline=found.baseline.name,
                    difference=with_interval(found.estimate, ".3g"),
                )
            )
        else:
            untested = "{arms} cannot be tested against “{baseline}” on this measure."
            template = _WITHOUT_DIFFERENCE.get(found.verdict, untested)
            others.setdefault((template, found.baseline.name), []).append(found.arm)
    for (template, baseline), arms in others.items():
        parts.append(Message(template, baseline=baseline, arms=notes.quoted_names(arms)))
    return sentences(*parts)


def arms_finding(arms: Sequence[Arm]) -> tuple[str, Verdict]:
    """Say whether any arm's score differs from its baseline's, and give the verdict."""
    found = differences(arms)
    verdicts = {difference.verdict for difference in found}
    verdict: Verdict = NOT_SHOWN if verdicts == {"not told apart"} else CANNOT_TELL
    if verdicts & {"higher", "lower"}:
        verdict = SHOWN
    note = notes.differences_note(found)
    return sentences(differences_in_words(found), note, UNCORRECTED), verdict


def _answer_in_words(question: Question, answers: Sequence[ArmAnswer]) -> str:
    verdicts = {answer.verdict for answer in answers}
    has_counts = question.measure.is_count and SHOWN in verdicts
    if len(verdicts) == 1 and not has_counts:
        return (_FOR_EVERY_ARM if answers[1:] else _FOR_ONE_ARM)[verdicts.pop()]
    parts = {
        verdict: Message(template, arms=notes.quoted_names(arms))
        for verdict, template in _FOR_SOME_ARMS.items()
        if (arms := [answer.arm for answer in answers if answer.verdict == verdict])
    }
    if not has_counts:
        return Message("By arm: {parts}.", parts=joined("; ", *parts.values()))
    counts = (
        Message(
            "{mean:.3g} for {arm}", mean=answer.mean.value, arm=notes.quoted_names([answer.arm])
        )
        for answer in answers
        if answer.verdict == SHOWN
    )
    del parts[SHOWN]
    return Message(
        "On average {parts}.", parts=joined("; ", joined(", ", *counts), *parts.values())
    )


def _evidence(question: Question, answer: ArmAnswer) -> str:
    seeds = Message(
        "shown in {shown} of {count} seeds", shown=answer.shown_seeds, count=len(answer.readings)
    )
    if answer.verdict == NOT_SHOWN and 2 * answer.shown_seeds > len(answer.readings):
        seeds = Message("{seeds}, but their interval is too wide", seeds=seeds)
    mean = "" if np.isnan(answer.mean.value) else with_interval(answer.mean, ".3g")
    control = ""
    if not np.isnan(answer.control):
        name = translatable(question.measure.control)
        control = Message("{control} {value:z.3g}", control=name, value=answer.control)
    return Message(
        "{arm}: {facts}.",
        arm=notes.quoted_names([answer.arm]),
        facts=joined("; ", mean, control, seeds),
    )
