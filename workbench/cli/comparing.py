"""The command `workbench compare`."""

from functools import partial

from workbench import studies
from workbench.cli.changes import LeaveOut
from workbench.cli.printing import print_json, print_table
from workbench.cli.workers import apart_if_trusting
from workbench.comparison.leaving_out import leave_out_seeds
from workbench.comparison.report import comparison_report
from workbench.core.errors import WorkbenchError
from workbench.studies.opening import broken_links_in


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
