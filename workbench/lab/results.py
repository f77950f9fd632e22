"""What every result of the lab has: a finding, a verdict, a plot, a table and plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.core.files import as_json_values
from workbench.core.verdicts import Verdict
from workbench.export.notebook import figure
from workbench.lab.tables import NO_MATHS, ResultTable
from workbench.plots.plot import Table
from workbench.studies import Run

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage

Interval = tuple[float, float]  # the two ends of a 95% interval


@dataclass(frozen=True)
class Display:
    """How a result is shown.

    Attributes:
        run: What was analysed.
        view: The name of the figure that plots the result.
        options: Further arguments of `workbench.figure` that select this very result.
        table: Makes its table.
        values: The values for JSON, which for a `Result` have `finding`, `verdict` and `limits`.
    """

    run: Run
    view: str
    options: Mapping[str, Any]
    table: Callable[[], Table]
    values: Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """Numbers that describe one network, and test nothing. Any that is not known is NaN."""

    display: Display = field(repr=False)

    def plot(self, **edits: Any) -> "PaintedPage":
        """Draw the result as a matplotlib Figure, which shows in a notebook and has `savefig`.

        Args:
            edits: As for `workbench.figure`, such as `style="nature-single"` or `notes=False`.

        Example:
            >>> lab.memory_test("capture", episodes=50).plot(notes=False).savefig("memory.pdf")
        """
        return figure(self.display.view, self.display.run, **{**self.display.options, **edits})

    def table(self) -> ResultTable:
        """Return the result's numbers as a table.

        Example:
            >>> len(lab.ablate("capture", episodes=50).table().rows)
            40
        """
        return ResultTable.of(self.display.table())

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, under the keys that `workbench probe --json` gives it.

        Example:
            >>> lab.memory_test("capture", episodes=50).to_dict()["episodes"]
            50
        """
        return dict(as_json_values(dict(self.display.values)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._numbers()}>"

    def _numbers(self) -> str:
        shown = (own.name for own in fields(self) if own.repr)
        return ", ".join(f"{name}={short_text(getattr(self, name))}" for name in shown)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


@dataclass(frozen=True, eq=False, repr=False)
class Result(Description):
    """One method's result for one network. Any number that is not known is NaN."""

    @property
    def finding(self) -> str:
        """The result in words, with its interval, its control and whatever limits it."""
        return str(self.display.values["finding"])

    @property
    def verdict(self) -> Verdict:
        """One of "shown", "not shown" and "cannot tell"."""
        verdict: Verdict = self.display.values["verdict"]
        return verdict

    @property
    def limits(self) -> Sequence[str]:
        """The sentences of the finding that limit the verdict."""
        return [str(limit) for limit in self.display.values.get("limits", ())]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.verdict}: {self._numbers()}>"

    def _repr_html_(self) -> str:
        return finding_as_html(self.verdict, self.finding, self.table())


def short_text(value: Any) -> str:
    """Write a number, or the ends of an interval, with three significant digits."""
    if isinstance(value, tuple):
        return f"({', '.join(map(short_text, value))})"
    return f"{value:z.3g}" if isinstance(value, float | np.floating) else repr(value)


def finding_as_html(verdict: str, finding: str, table: ResultTable) -> str:
    """Set a verdict and its finding above a table, whose note then does not repeat the finding."""
    rest = replace(table, note=table.note.replace(finding, "").strip())
    words = f"<p {NO_MATHS}><b>{verdict.capitalize()}.</b> {escape(finding)}</p>"
    return words + rest._repr_html_()
