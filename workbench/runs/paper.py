"""What reproducing a paper yields: its figures as views, its tables, and each claim beside ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.core.messages import Verbatim, sentences
from workbench.core.settings import Settings, describe
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.store import RunFolder

Verdict = Literal["exceeded", "reproduced", "not reproduced", "not comparable"]


@dataclass(frozen=True)
class Shot:
    """One panel of a paper's figure: a view's name, and what it is to show.

    Attributes:
        published: The y of each published value to draw a line at, with its label.
    """

    view: str
    runs: Sequence[RunFolder]
    selection: Selection = field(default_factory=Selection)
    step: int | None = None
    title: str = ""
    y_range: tuple[float, float] | None = None
    published: Sequence[tuple[float, str]] = ()


@dataclass(frozen=True)
class PaperFigure:
    """One figure of a paper, as panels with a caption."""

    name: str  # of its files
    caption: str
    shots: Sequence[Shot]
    caveat: str = ""  # why it is not comparable with the paper's; printed in the figure itself

    @property
    def warning(self) -> str:
        """The title of a figure that has a caveat."""
        return sentences("Not comparable with the paper.", self.caveat)


@dataclass(frozen=True)
class PaperTable:
    """One table of a paper, with its caption."""

    name: str
    caption: str
    table: Table


@dataclass(frozen=True)
class Claim:
    """A published result beside ours. `reason` says what the verdict rests on, or what bars one."""

    what: str
    published: str
    ours: str
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Reproduction:
    """All that `workbench reproduce` writes for one paper."""

    title: str
    authors: str
    summary: Sequence[str]  # paragraphs
    claims: Sequence[Claim]
    method: str  # of the intervals and the verdicts; it goes wherever the claims go
    figures: Sequence[PaperFigure]
    tables: Sequence[PaperTable]
    readings: Sequence[str]  # our assumptions that are not settings


@dataclass(frozen=True)
class Paper:
    """The paper that a study implements.

    Attributes:
        reproduce: Makes its figures and claims, from the user's runs and the bundled `examples`.
        examples: The names of those bundled runs.
        audit: From a run, what the paper's data filter cuts, as JSON values and as a table.
    """

    reproduce: Callable[[Sequence[Any], Sequence[Any]], Reproduction]
    examples: Sequence[str]
    audit: Callable[[Any], tuple[dict[str, Any], Table]] | None = None


def verdict_against(
    low: float, high: float, published: str, higher_is_better: bool = True
) -> Verdict:
    """Judge a result of ours on the paper's own task and measure.

    Args:
        low: The lower end of our interval, corrected for the number of comparisons.
        high: The upper end of our interval.
        published: The number as the paper prints it. "0.30" stands for 0.295 to 0.305.
        higher_is_better: False for an error or a distance.
    """
    rounding = 0.5 * 10.0 ** -len(published.partition(".")[2])
    if low > float(published) + rounding:
        return "exceeded" if higher_is_better else "not reproduced"
    if high < float(published) - rounding:
        return "not reproduced" if higher_is_better else "exceeded"
    return "reproduced"


def claims_table(paper: Reproduction) -> Table:
    """Tabulate a paper's claims beside our results, with the method as the note."""
    rows = [
        (claim.what, claim.published, claim.ours, claim.verdict, claim.reason)
        for claim in paper.claims
    ]
    columns = _text_columns("Claim", "Published", "Ours", "Verdict", "Reason")
    return Table(columns, rows, note=paper.method)


def assumptions_table(config: Settings, paper: Settings | None = None) -> Table:
    """List what the paper leaves open, and where a run departs from the paper.

    Args:
        config: The run's settings.
        paper: Our version of the paper's method, to list departures in settings of ours too.
    """
    baseline = {setting.key: setting.value for setting in describe(paper or config)}
    rows = []
    for setting in describe(config):
        if setting.source == "changed" and setting.origin == "paper":
            meaning = f"The paper has {setting.origin_values[0]}. {setting.help}"
        elif setting.source == "changed":
            meaning = f"For the paper we assume {setting.origin_values[0]}. {setting.help}"
        elif setting.origin == "ours" and setting.value != baseline[setting.key]:
            meaning = (
                "The paper has no such setting; our version of its method uses "
                f"{baseline[setting.key]}. {setting.help}"
            )
        elif setting.origin == "assumed":
            meaning = setting.help
        else:
            continue
        rows.append((Verbatim(setting.key), Verbatim(setting.value), meaning))
    return Table(_text_columns("Setting", "Value", "Meaning"), rows)


def _text_columns(*titles: str) -> list[Column]:
    return [Column(title, numeric=False) for title in titles]
