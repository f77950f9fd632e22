"""Any of the lab's measures at each checkpoint of a run."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import NUMBER_FORMAT
from workbench.analysis.methods import has_installed_methods, measures_of
from workbench.analysis.paired import with_interval
from workbench.compute.jobs import Advance, Job, Steps, analysis, job
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, joined, sentences, translatable
from workbench.core.names import match_name
from workbench.plots.plot import Column, Table, interval_columns
from workbench.runs.study import AnyRun

NOT_KNOWN = Reading(without_interval(np.nan), np.nan, "")


@dataclass(frozen=True, eq=False)
class Course:
    """One measure through training.

    Attributes:
        checkpoints: All the run's, in ascending order.
        readings: By checkpoint, those that have a value. They all have the same `what`.
        gaps: By checkpoint, why it has no value. A checkpoint in neither is yet to be measured.
    """

    checkpoints: Sequence[int]
    readings: Mapping[int, Reading]
    gaps: Mapping[int, str]

    @property
    def rows(self) -> list[Reading]:
        """A reading for each checkpoint, which is `NOT_KNOWN` where there is no value."""
        return [self.readings.get(checkpoint, NOT_KNOWN) for checkpoint in self.checkpoints]

    @property
    def what(self) -> str:
        """Words for what was measured, or "" if no checkpoint has a value."""
        return next((reading.what for reading in self.readings.values()), "")

    def with_reading(self, checkpoint: int, reading: Reading, why_not: str = "") -> "Course":
        """Add a reading, or a gap if it has no value or is of another thing than the others."""
        if not np.isfinite(reading.estimate.value):
            why_not = why_not or sentences(*reading.caveats) or "The measure has no value there."
        elif self.readings and reading.what != self.what:
            why_not = Message("There it would be the {what}.", what=translatable(reading.what))
        else:
            return replace(self, readings={**self.readings, checkpoint: reading})
        return replace(self, gaps={**self.gaps, checkpoint: why_not})


def offered_measures(run: AnyRun) -> dict[str, Measure]:
    """Return the latest checkpoint's measures by name, or raise if the run has none."""
    run.lab_setup.units()
    if not (measures := {measure.name: measure for measure in measures_of(run)}):
        raise WorkbenchError(f"The lab has no measure for {run.full_name}")
    return measures


def measure_named(run: AnyRun, typed: str) -> Measure:
    """Return the measure so named. The default is the first that the run can have now."""
    measures = offered_measures(run)
    if typed:
        return measures[match_name(typed, list(measures), "measure")]
    cannot_play = bool(run.why_no_runner(None))
    return min(measures.values(), key=lambda measure: measure.plays and cannot_play)


def course_job(run: AnyRun, measure: Measure) -> Job[Course]:
    """Make the job that takes a measure at each checkpoint."""
    make_job = job if has_installed_methods() else analysis  # whose key knows only our own code
    access = tuple((checkpoint, run.access(checkpoint)) for checkpoint in run.checkpoints())
    return make_job("Measuring each checkpoint", _course, run, None, measure.name, access)


def _course(
    run: AnyRun, latest: int, name: str, access: Sequence[tuple[int, Hashable]]
) -> Steps[Course]:
    """Measure the latest checkpoint first, since its choices, as of a response, hold for all.

    `access` has the key of each checkpoint's code, so that trusting or editing any of it counts.
    """
    course = Course([checkpoint for checkpoint, _ in access], {}, {})
    first: Any = None
    errors = []
    for done, checkpoint in enumerate(reversed(course.checkpoints)):
        so_far = partial(replace, course) if course.readings else None
        yield Advance(100 * done, 100 * len(access), so_far)
        try:
            measure = next((own for own in measures_of(run, checkpoint) if own.name == name), None)
            if measure is None:
                course = course.with_reading(checkpoint, NOT_KNOWN, "It lacks this measure.")
                continue
            inner = measure.job(run, checkpoint)
            for advance in inner.steps():
                share = 100 * advance.done // advance.total
                yield Advance(100 * done + share, 100 * len(access), so_far)
            result = inner.result()
            why_not = getattr(result, "why_not", "")
            first = result if first is None and not why_not else first
            reading = measure.read(result, result if first is None else first)
        except WorkbenchError as error:
            errors.append(error)
            course = course.with_reading(checkpoint, NOT_KNOWN, f"{str(error).rstrip('.')}.")
            continue
        if measure.plays:
            caveats = [*reading.caveats, run.wording.runner_note(checkpoint)]
            reading = reading._replace(caveats=caveats)
        course = course.with_reading(checkpoint, reading, why_not)
    if errors and not course.readings:  # such as code that is not trusted, which the user can mend
        raise errors[0]
    return course


def limits_of(run: AnyRun, course: Course) -> list[str]:
    """Return each gap's reason and each caveat once, with the checkpoints that it concerns."""
    by_text: dict[tuple[str, str], list[int]] = {}
    for checkpoint, reading in zip(course.checkpoints, course.rows, strict=True):
        if checkpoint in course.gaps:
            by_text.setdefault(("gap", course.gaps[checkpoint]), []).append(checkpoint)
        for caveat in filter(None, dict.fromkeys(reading.caveats)):
            by_text.setdefault(("caveat", caveat), []).append(checkpoint)
    limits: list[str] = []
    for (kind, text), checkpoints in by_text.items():
        why = translatable(text)
        where = joined("; ", *map(run.wording.checkpoint_name, checkpoints))
        if kind == "gap":
            limits.append(Message("No value ({where}): {why}", where=where, why=why))
        elif len(checkpoints) < len(course.readings):
            limits.append(Message("At some checkpoints ({where}): {why}", where=where, why=why))
        else:
            limits.append(why)
    return limits


def course_finding(run: AnyRun, measure: Measure, course: Course) -> str:
    """Give the first and the last value in words, with their controls and all that limits them."""
    known = [at for at, reading in course.readings.items() if not np.isnan(reading.estimate.value)]
    ends = {at: course.readings[at] for at in (min(known), max(known))} if known else {}
    parts = []
    if values := [reading.estimate.value for reading in ends.values()]:
        template = "Through training, the {what} goes from {first:z.3g} to {last:z.3g}."
        if len(ends) == 1:
            template = "The {what} is known at one checkpoint only."
        what = translatable(course.what)
        parts.append(Message(template, what=what, first=values[0], last=values[-1]))
    for end, (checkpoint, reading) in zip(("First", "Last"), ends.items(), strict=False):
        template = "{end} ({where}): {value}."
        if np.isfinite(reading.control):
            template = "{end} ({where}): {value}, against {number:z.3g} for the {control}."
        parts.append(
            Message(
                template,
                end=Message(end),
                where=translatable(run.wording.checkpoint_name(checkpoint)),
                value=with_interval(reading.estimate, ".3g"),
                number=reading.control,
                control=translatable(measure.control or "control"),
            )
        )
    return sentences(*parts, *map(caution, limits_of(run, course)))


def method_note(measure: Measure, course: Course) -> str:
    """Say what the intervals are, if there are any."""
    readings = course.readings.values()
    has_intervals = any(np.isfinite(reading.estimate.low) for reading in readings)
    return sentences(
        "Intervals: 95% over episodes, for each checkpoint on its own." if has_intervals else "",
        measure.interval_note,
        *dict.fromkeys(reading.explanation for reading in readings),
    )


def course_table(run: AnyRun, measure: Measure, course: Course) -> Table:
    """Make a row for each checkpoint, with its value, interval, control and verdict."""
    columns = [
        Column("Checkpoint", ","),
        *interval_columns(NUMBER_FORMAT, "Value", "95% low", "95% high", "Control"),
        Column("Verdict", numeric=False),
    ]
    rows = [
        (at, *row.estimate, row.control, row.verdict or "")
        for at, row in zip(course.checkpoints, course.rows, strict=True)
    ]
    finding = course_finding(run, measure, course)
    note = sentences(finding, method_note(measure, course))
    return Table(columns, rows, note=note, finding=finding)
