"""`compare`."""

import os
from pathlib import Path

from workbench import studies
from workbench.cli.printing import print_json, print_table
from workbench.compare import comparison
from workbench.core.errors import WorkbenchError
from workbench.store.finding import broken_links


def compare(*runs: str, series: str = "reward", json: bool = False) -> None:
    """Set arms side by side, with intervals over their seeds. The first is the baseline.

    Parameters
    ----------
    runs
        Sweeps, folders of seeds or single runs, or the name of a bundled one.
    series
        Compare the final value of this series, in place of the score.
    json
        Print JSON.
    """
    if not runs:
        raise WorkbenchError("compare needs runs, as in: compare filter-study")
    opened = studies.open_runs(runs)
    folders = [Path(os.path.abspath(studies.folder_named(name))) for name in runs]
    links = [link for folder in folders for link in broken_links(folder)]
    report, tables = comparison.report(opened, series, links)
    if json:
        print_json(report)
        return
    for table in tables:
        if table.rows:
            print_table(table)
            print()
