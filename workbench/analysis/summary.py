"""The lab's summary of one network: a row for each measure, with its interval and its control."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.memory import memory_table
from workbench.analysis.method import NUMBER_FORMAT, row_notes_of
from workbench.analysis.methods import has_installed_methods, measures_of, method_names
from workbench.analysis.methods.memory import MEMORY_COST
from workbench.compute.jobs import Advance, Job, Steps, analysis, job
from workbench.compute.shared_jobs import compute_all
from workbench.core.messages import sentences
from workbench.plots.plot import Cell, Column, Table, interval_columns
from workbench.plots.row_notes import note_on_rows
from workbench.runs.study import AnyRun

_FIRST_PERCENT = 5  # of the progress bar, for the first measure


def summary_measures(run: AnyRun, checkpoint: int | None, methods: Sequence[str]) -> list[Measure]:
    """Return the summary's measures that these methods give, and that the run can have now."""
    can_play = not run.why_no_runner(checkpoint)
    measures = measures_of(run, checkpoint, methods)
    return [
        measure for measure in measures if measure.is_summarised and (can_play or not measure.plays)
    ]


def summary_job(
    run: AnyRun, checkpoint: int | None, methods: Sequence[str] | None = None
) -> Job[Table]:
    """Make the job that runs these methods, or all, and gives the table of their measures."""
    run.lab_setup.units()
    names = method_names(methods)
    make_job = job if has_installed_methods() else analysis  # whose key knows only our own code
    return make_job("Running the lab's tests", _summary, run, checkpoint, names)


def _summary(run: AnyRun, checkpoint: int, methods: Sequence[str]) -> Steps[Table]:
    measures = summary_measures(run, checkpoint, methods)

    def table_of(known: Iterable[Measure]) -> Table:
        readings = [measure.of([run], checkpoint)[0] for measure in known]
        return _summary_table(run, checkpoint, measures, readings)

    def so_far() -> Table:
        return table_of(takewhile(lambda measure: measure.job(run, checkpoint).ready, measures))

    # The first play may find further files of the user's, which go into the key of every later job.
    for some, first, last in ((measures[:1], 0, _FIRST_PERCENT), (measures, _FIRST_PERCENT, 100)):
        jobs = {measure: measure.job(run, checkpoint) for measure in some}
        here = [jobs[measure] for measure in some if measure.shares_episodes]
        for advance in compute_all(jobs.values(), here):
            yield Advance.within(first, last, advance.done, advance.total, so_far)
    return table_of(measures)


def _summary_table(
    run: AnyRun, checkpoint: int, measures: Sequence[Measure], readings: Sequence[Reading]
) -> Table:
    columns = [
        Column("Measure", numeric=False),
        *interval_columns(NUMBER_FORMAT, "Value", "95% low", "95% high", "Control"),
        Column("The control is", numeric=False),
        Column("Verdict", numeric=False),
    ]
    rows: list[tuple[Cell, ...]] = [
        (measure.title, *reading.estimate, reading.control, measure.control, reading.verdict or "")
        for measure, reading in zip(measures, readings, strict=False)
    ]
    finding = ""
    if readings and measures[0] is MEMORY_COST:
        finding = memory_table(run, checkpoint).finding
    pairs = zip(measures, readings, strict=False)
    on_rows = [note for own, reading in pairs for note in row_notes_of(own.title, [reading])]
    method = sentences(
        "The 95% interval is over episodes, and says nothing of other seeds.",
        *(measure.interval_note for measure in measures),
    )
    caveat = "" if run.why_no_runner(checkpoint) else run.wording.runner_note(checkpoint)
    caveat = "" if caveat in finding else caveat
    remarks = (measure.remark_on([run], checkpoint) for measure in measures[: len(readings)])
    note = sentences(finding, method, note_on_rows(on_rows), *dict.fromkeys(remarks), caveat)
    return Table(columns, rows, note=note, finding=finding, row_notes=on_rows)
