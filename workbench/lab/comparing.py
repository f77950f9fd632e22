"""`workbench.compare`: arms side by side, with intervals over their seeds."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from workbench.comparison.leaving_out import SeedNames, leave_out_seeds
from workbench.comparison.report import comparison_report
from workbench.core.files import as_json_values
from workbench.export.notebook import figure
from workbench.lab.tables import ResultTable
from workbench.studies import Run, open_runs
from workbench.studies.opening import RunName, broken_links_in

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage


class Comparison(Mapping[str, Any]):
    """A comparison of arms. It reads like the dict that `workbench compare --json` prints."""

    def __init__(
        self, given: list[Run | RunName], runs: list[Run], series: str, measure: str
    ) -> None:
        values, tables = comparison_report(runs, series, broken_links_in(given), measure)
        self._values: dict[str, Any] = as_json_values(values)
        self._tables = [ResultTable.of(table) for table in tables if table.rows]
        self._runs = runs
        self._settings = {"measure": measure} if measure else {"series": series}

    def plot(self, **edits: Any) -> "PaintedPage":
        """Draw each seed's value, with each arm's mean. `edits` are those of `workbench.figure`."""
        return figure("compare-scores", self._runs, **{"settings": self._settings, **edits})

    def table(self) -> ResultTable:
        """Return a row for each arm, with its mean and its interval."""
        return self._tables[0]

    def to_dict(self) -> dict[str, Any]:
        """Return the values as a plain dict."""
        return dict(self._values)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._tables))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self._tables)


def compare(
    *runs: Run | RunName | Iterable[Run | RunName],
    series: str = "reward",
    measure: str = "",
    leave_out: SeedNames = (),
    trust: bool = False,
) -> Comparison:
    """Group runs into arms and compare each arm with the first, as `workbench compare` does.

    Args:
        runs: Runs, sweeps, folders of seeds or bundled names, or lists of those.
        series: A logged series whose final value is compared in place of the score.
        measure: A measure of the lab to compare in place of the score, such as "memory_cost".
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        trust: Whether the code that a run names may be run.

    Example:
        >>> [arm["name"] for arm in workbench.compare("prediction-study")["arms"]]
        ['capture', 'capture-paper']
    """
    given: list[Any] = []
    for item in runs:
        given += item if isinstance(item, Iterable) and not isinstance(item, str) else [item]
    opened = leave_out_seeds(open_runs(given, trust=trust), leave_out)
    return Comparison(given, opened, series, measure)
