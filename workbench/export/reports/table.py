"""A report's table: one network's measures, or each arm's score and measures in a column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.analysis.measure import Measure, without_interval
from workbench.analysis.method import NUMBER_FORMAT, row_notes_of
from workbench.analysis.methods import method_names
from workbench.analysis.summary import summary_measures
from workbench.comparison import notes
from workbench.comparison.findings import ArmAnswer
from workbench.comparison.lab_report import (
    LAB_EPISODES,
    finished_runs,
    readings_of,
    score_explanation,
)
from workbench.comparison.measures import SCORE_TITLE
from workbench.comparison.tables import with_seeds_left_out
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL
from workbench.export.edits import TableLayout
from workbench.export.paper_table import PaperTables, for_paper
from workbench.export.reports.subject import Subject
from workbench.export.translation import translator
from workbench.plots.plot import Column, Table, interval_columns
from workbench.plots.row_notes import note_on_rows
from workbench.runs.study import AnyRun

_Row = tuple[str, list[Estimate]]  # its title, and a value for each arm


def table_of(subject: Subject, language: str) -> PaperTables | None:
    """Make the table, unless there is neither a score nor a measure."""
    if subject.questions and not subject.are_several:
        summary = subject.summary_jobs()[0].result()
        if summary.rows:
            return for_paper(_without_finding(summary), say=translator(language))
    if not any(arm.scores for arm in subject.arms):
        return None
    return for_paper(_of_arms(subject), TableLayout(arms_as_columns=True), translator(language))


def _without_finding(table: Table) -> Table:
    """Take the finding, which has a section of its own, out of a table's note."""
    parts = table.note.slots.values() if isinstance(table.note, Message) else [table.note]
    return replace(table, note=sentences(*(part for part in parts if part != table.finding)))


def _of_arms(subject: Subject) -> Table:
    arms, answers = subject.arms, _answers(subject) if subject.are_several else {}
    rows: list[_Row] = [
        (Message("Seeds"), [without_interval(len(arm.scores)) for arm in arms]),
        (SCORE_TITLE, [arm.estimate() for arm in arms]),
        *(row for measure, own in answers.items() for row in _rows_of(measure, own)),
    ]
    readings = [one for own in answers.values() for arm in own for one in arm.readings.values()]
    known = [reading for reading in readings if not np.isnan(reading.estimate.value)]
    has_intervals = any(len(arm.scores) > 1 for arm in arms)
    on_rows = [(SCORE_TITLE, score_explanation(arm, arms)) for arm in arms if arm.scores]
    for measure, own in answers.items():
        on_rows += row_notes_of(measure.title, [r for arm in own for r in arm.readings.values()])
    titles = [title for title, _ in rows]
    note = sentences(
        "95% intervals over seeds, by Student's t." * has_intervals,
        LAB_EPISODES * (has_intervals and any(reading.margin for reading in known)),
        note_on_rows(pair for pair in on_rows if pair[0] in titles),
        notes.length_note(arms),
        notes.arms_task_note(arms),
        notes.left_out_note(arms),
    )
    columns = [
        Column("Arm", numeric=False, role="arm"),
        Column("Measure", numeric=False),
        *interval_columns(NUMBER_FORMAT, "Mean", "95% low", "95% high"),
    ]
    cells = [
        (arm.name, title, *value)
        for title, own in rows
        for arm, value in zip(arms, own, strict=True)
    ]
    return with_seeds_left_out(Table(columns, cells, note=note), arms)


def _answers(subject: Subject) -> dict[Measure, list[ArmAnswer]]:
    """Return each arm's readings of the summary's measures, and of the questions' others."""

    def measures(run: AnyRun) -> list[Measure]:
        asked = [question.measure for question, runs in subject.questions.items() if run in runs]
        summary = summary_measures(run, None, method_names(subject.only))
        return [*summary, *(measure for measure in asked if not measure.is_summarised)]

    by_name: dict[str, tuple[Measure, list[ArmAnswer]]] = {}
    for index, arm in enumerate(subject.arms):
        own = [run for run in finished_runs(arm) if run in subject.networks]
        for measure, readings in readings_of(own, subject.networks, None, measures).items():
            blank = [ArmAnswer(each, {}, CANNOT_TELL) for each in subject.arms]
            answers = by_name.setdefault(measure.name, (measure, blank))[1]
            answers[index] = replace(answers[index], readings=readings)
    return dict(by_name.values())


def _rows_of(measure: Measure, answers: list[ArmAnswer]) -> Iterator[_Row]:
    """Yield a measure's row, its control's, and its number of seeds if some have no value."""
    counts = [
        sum(not np.isnan(reading.estimate.value) for reading in answer.readings.values())
        for answer in answers
    ]
    if not any(counts):
        return
    yield measure.title, [answer.mean for answer in answers]
    if not np.isnan(controls := [answer.control for answer in answers]).all():
        title = Message("— against {control}", control=translatable(measure.control))
        yield title, list(map(without_interval, controls))
    if counts != [len(answer.arm.scores) for answer in answers]:
        yield Message("— seeds with a value"), list(map(without_interval, counts))
