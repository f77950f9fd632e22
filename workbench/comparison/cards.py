"""The Findings page's cards, for one network and over seeds, and the same as a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.methods import questions_of
from workbench.analysis.question import Bar, Question
from workbench.comparison import findings, plots
from workbench.comparison.arms import arms_of
from workbench.comparison.measures import SCORE_TITLE
from workbench.comparison.notes import seeds_note
from workbench.comparison.views import COMPARE_PAGE
from workbench.compute.jobs import Job
from workbench.compute.shared_jobs import compute_now, job_for_all
from workbench.core.errors import WorkbenchError
from workbench.core.messages import translatable
from workbench.plots.cards import Card, CardAnswer, in_a_phrase
from workbench.plots.plot import Axis, Column, Line, Mark, Plot, Table, Text, boxes, padded_limits
from workbench.plots.selection import Selection
from workbench.plots.tabs import FINDINGS
from workbench.plots.view import Page, View
from workbench.runs.study import AnyRun

_HALF_BAR = 0.32  # of a lane, which is 1 high
_ROOM_FOR_NUMBERS = 0.22  # as a share of the bars' range


def cards_of_network(runs: Sequence[AnyRun], selection: Selection) -> list[Card]:
    """Return a card for each question that can be answered for the first run."""
    run = runs[0]
    checkpoint = run.resolve(selection.checkpoint)
    first = Selection(checkpoint, run.browser.first_episode())

    def answer(question: Question) -> CardAnswer:
        values = question.as_json(run, checkpoint)
        bars = question.bars(question.job(run, checkpoint).result())
        return CardAnswer(values["finding"], [values["verdict"]], bar_plot(bars, question.axis))

    def example(question: Question) -> Selection:
        result = question.job(run, checkpoint).result()
        return question.example(run, question.subject(first), result)

    return [
        Card(
            question.text,
            question.view,
            [question.job(run, checkpoint)],
            partial(answer, question),
            partial(example, question),
            "See it in an episode",
        )
        for question in questions_of(run, checkpoint)
    ]


def cards_over_seeds(runs: Sequence[AnyRun], selection: Selection) -> list[Card]:
    """Return a card on whether the arms differ, and one for each question over the seeds."""
    finished = [run for run in runs if run.status == "finished" and not run.is_left_out]
    if not finished:
        raise WorkbenchError("The findings over seeds begin once a seed has finished training.")
    arms = arms_of(runs)

    def whether_arms_differ() -> CardAnswer:
        finding, verdict = findings.arms_finding(arms)
        means = [arm.estimate() for arm in arms]
        return CardAnswer(finding, [verdict], plots.seeds_and_means(arms, means, SCORE_TITLE))

    def answer(question: Question) -> CardAnswer:
        answers, measure = findings.answers_by_arm(question, runs), question.measure
        scored = [own.scored for own in answers]
        means, controls = [own.mean for own in answers], [own.control for own in answers]
        controls = controls if question.plots_control else []
        plot = plots.seeds_and_means(scored, means, measure.title, controls, measure.control)
        if plot and not question.plots_control:
            zero = Line([0, 0], plot.y.limits, "grey", "dashed", 1, label="no effect")
            x = replace(plot.x, limits=padded_limits([0, *plot.x.limits]))
            plot = replace(plot, x=x, marks=[zero, *plot.marks])
        finding = findings.finding_over_seeds(question, answers)
        differ = any(own.verdict in ("higher", "lower") for own in findings.differences_of(answers))
        highlight = findings.between_arms(answers) if differ else ""
        return CardAnswer(finding, [own.verdict for own in answers], plot, highlight)

    def card(
        text: str, view: str, jobs: list[object], give: Callable[[], CardAnswer], measure: str = ""
    ) -> Card:
        compared = partial(Selection().with_choices, measure=measure)
        link = "Compare the arms" if arms[1:] else "Compare the seeds"
        return Card(text, view, jobs, give, compared, link, COMPARE_PAGE.lead)

    first = card(findings.ARMS_QUESTION, COMPARE_PAGE.lead, [], whether_arms_differ)
    cards = [first] if arms[1:] else []
    measured = {
        run: {own.measure.name for own in findings.questions_of_seed(run)} for run in finished
    }
    for question in findings.questions_over_seeds(runs):
        measure = question.measure
        jobs = [measure.job(run, None) for run in finished if measure.name in measured[run]]
        view = next(own for own in finished if measured[own]).study.view(question.view).over_seeds
        cards.append(card(question.text, view, list(jobs), partial(answer, question), measure.name))
    return cards


def bar_plot(bars: Sequence[Bar], label: str) -> Plot | None:
    """Plot the bars that have a value, from the top down, with the controls in grey."""
    bars = [bar for bar in bars if np.isfinite(bar.estimate.value)]
    if not bars:
        return None
    ends = np.array([bar.estimate for bar in bars])
    ends = np.where(np.isfinite(ends), ends, ends[:, :1])
    left, right = min(ends.min(), 0.0), max(ends.max(), 0.0)
    span = right - left or 1.0
    decimals = max(1 - int(np.floor(np.log10(span / 2))), 0) if (ends[:, 0] % 1).any() else 0
    marks: list[Mark] = []
    for lane, (bar, (value, low, high)) in enumerate(zip(bars, ends, strict=True)):
        bottom, top = -lane - _HALF_BAR, -lane + _HALF_BAR
        number = f"{value:z,.{decimals}f}"
        marks += [
            boxes(0, value, bottom, top, "grey" if bar.is_control else "blue", 0.7),
            Line([low, high], [-lane] * 2, "ink", width=1.2),
            Text(max(high, 0) + 0.02 * span, -lane, number.replace("-", "−"), align="left"),
        ]
    return Plot(
        Axis(label, (left, right + _ROOM_FOR_NUMBERS * span)),
        Axis("", (0.5 - len(bars), 0.5), [(-lane, bar.label) for lane, bar in enumerate(bars)]),
        marks,
    )


def _as_table(cards: Sequence[Card], note: str = "") -> Table:
    compute_now(job for card in cards for job in card.jobs)
    answers = [card.answer() for card in cards]
    return Table(
        [Column(title, numeric=False) for title in ("Question", "Verdict", "Finding")],
        [
            (card.question, translatable(in_a_phrase(answer.verdicts)), answer.finding)
            for card, answer in zip(cards, answers, strict=True)
        ],
        note=note,
    )


def _needs_of_network(run: AnyRun, selection: Selection) -> Job[None] | None:
    jobs = [job for card in cards_of_network([run], selection) for job in card.jobs]
    return job_for_all(jobs) if jobs else None


def _needs_of_seed(run: AnyRun, selection: Selection) -> Job[None] | None:
    jobs = [question.measure.job(run, None) for question in findings.questions_of_seed(run)]
    return job_for_all(jobs) if jobs else None


VIEWS = (
    View(
        "findings",
        "Findings",
        lambda run, selection: _as_table(cards_of_network([run], selection)),
        "table",
        needs=_needs_of_network,
        over_seeds="findings-seeds",
        cards=cards_of_network,
    ),
    View(
        "findings-seeds",
        "Findings over seeds",
        lambda runs, selection: _as_table(
            cards_over_seeds(runs, selection), seeds_note(arms_of(runs))
        ),
        "table",
        "experiment",
        needs=_needs_of_seed,
        cards=cards_over_seeds,
    ),
)
PAGES = (
    Page(FINDINGS, {}, {"findings": 1}, {}, tab=FINDINGS, label="This network"),
    Page("All seeds", {}, {"findings-seeds": 1}, {}, tab=FINDINGS, needs_seeds=True),
)
