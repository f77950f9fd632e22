"""The commands `workbench compare` and `workbench similarity`."""

from functools import partial
from typing import Any

from workbench import studies
from workbench.analysis.similarity_measures import CKA, DELAYS, RANK, SimilarityMeasure
from workbench.cli.changes import LeaveOut
from workbench.cli.printing import print_json, print_table
from workbench.cli.workers import apart_if_trusting
from workbench.comparison.leaving_out import leave_out_seeds
from workbench.comparison.report import comparison_report
from workbench.comparison.similarity import similarity_of
from workbench.comparison.transplants import transplants_of
from workbench.core.errors import WorkbenchError
from workbench.core.memory_moment import When
from workbench.plots.plot import Table
from workbench.studies.opening import broken_links_in
from workbench.studies.sources import runs_of_any_study


def compare(
    *runs: str,
    series: str = "reward",
    measure: str = "",
    leave_out: LeaveOut = None,
    json: bool = False,
) -> None:
    """Set arms side by side, with intervals over their seeds. The first is the baseline.

    Parameters
    ----------
    runs
        Sweeps, folders of seeds or single runs, or the name of a bundled one.
    series
        Compare the final value of this series, in place of the score.
    measure
        Compare this in place of the score, such as reward.max, memory_cost, r2.speed or
        steering.arrival_step. An unknown name lists them all.
    leave_out
        A seed to leave out: its number, for every arm, or one run such as no-gap/seed-3. Give it
        once for each.
    json
        Print JSON.
    """
    if not runs:
        raise WorkbenchError("compare needs runs, as in: compare filter-study")
    opened = leave_out_seeds(studies.open_runs(runs), leave_out or ())
    work = partial(comparison_report, opened, series, broken_links_in(runs), measure)
    report, tables = apart_if_trusting(work) if measure else work()
    if json:
        print_json(report)
        return
    for table in tables:
        if table.rows:
            print_table(table)
            print()


def similarity(
    *runs: str,
    method: str = CKA,
    checkpoints: bool = False,
    delays: int = DELAYS,
    rank: int = RANK,
    episodes: int | None = None,
    leave_out: LeaveOut = None,
    json: bool = False,
) -> None:
    """Compare networks' neurons on the same inputs, and test whether arms differ.

    Parameters
    ----------
    runs
        Sweeps, folders of seeds or single runs, or the name of a bundled one. The first run plays,
        and the others watch.
    method
        cka, procrustes, dsa or transplant. The first is a similarity, and the next two are
        distances. The last is the share of a receiver's memory that a donor's state recovers.
    checkpoints
        Compare one run's checkpoints, which is the default for a single run.
    delays
        For dsa, how many steps make one embedded state.
    rank
        For dsa, the highest rank of the fitted dynamics.
    episodes
        How many to play. The default is as many as give about 3,000 steps, up to 200.
    leave_out
        A seed to leave out: its number, for every arm, or one run such as no-gap/seed-3. Give it
        once for each.
    json
        Print JSON.
    """
    if not runs:
        raise WorkbenchError("similarity needs runs, as in: similarity prediction-study")
    is_transplant = method.strip().lower() == "transplant"
    measure = None if is_transplant else SimilarityMeasure.named(method, delays, rank)
    opened = leave_out_seeds(runs_of_any_study(runs, episodes), leave_out or ())
    values, table = apart_if_trusting(partial(_similarity_report, opened, measure, checkpoints))
    if json:
        print_json(values)
        return
    # A terminal would fold a wide table's numbers beyond reading.
    rows = [[column.title for column in table.columns], *table.texts()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, table.columns, strict=True)
        print(*(cell.rjust(n) if column.numeric else cell.ljust(n) for cell, n, column in cells))
    print(f"\n{table.note}")


def _similarity_report(
    runs: list[studies.Run], measure: SimilarityMeasure | None, checkpoints: bool
) -> tuple[dict[str, Any], Table]:
    """Return the JSON values and the table of a measure, or with None of the transplants."""
    found = (
        similarity_of(runs, measure, checkpoints)
        if measure
        else transplants_of(runs, When(), checkpoints)
    )
    return found.as_json(), found.table()
