"""What reproducing a paper yields: its figures as views, its tables, and each claim beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from workbench.plot import Column, Table, Verbatim
from workbench.selection import Selection
from workbench.settings import Settings, describe
from workbench.store import RunFolder

Verdict = Literal["exceeded", "reproduced", "partly", "not reproduced", "not tested"]


@dataclass(frozen=True)
class Shot:
    view: str
    runs: Sequence[RunFolder]
    selection: Selection = field(default_factory=Selection)
    step: int | None = None


@dataclass(frozen=True)
class PaperFigure:
    name: str  # of its files
    caption: str
    shots: Sequence[Shot]


@dataclass(frozen=True)
class PaperTable:
    name: str
    caption: str
    table: Table


@dataclass(frozen=True)
class Claim:
    what: str
    published: str
    ours: str
    verdict: Verdict


@dataclass(frozen=True)
class Reproduction:
    title: str
    authors: str
    summary: Sequence[str]  # paragraphs
    claims: Sequence[Claim]
    figures: Sequence[PaperFigure]
    tables: Sequence[PaperTable]
    readings: Sequence[str]  # our assumptions that are not settings


def against(low: float, high: float, published: float, higher_is_better: bool = True) -> Verdict:
    if low != low:
        return "not tested"
    if low <= published <= high:
        return "reproduced"
    return "exceeded" if (low > published) == higher_is_better else "not reproduced"


def claims_table(claims: Sequence[Claim]) -> Table:
    columns = [Column(title, numeric=False) for title in ("Claim", "Published", "Ours", "Verdict")]
    return Table(columns, [(each.what, each.published, each.ours, each.verdict) for each in claims])


def assumptions_table(config: Settings, paper: Settings | None = None) -> Table:
    """What the paper leaves open; and, given its own settings, where the run departs from them."""
    given = {each.key: each.value for each in describe(paper or config)}
    rows = [
        (
            Verbatim(each.key),
            Verbatim(each.value),
            each.help
            if each.source == "assumed"
            else f"The paper's method has {given[each.key]}. {each.help}",
        )
        for each in describe(config)
        if each.source == "assumed" or each.value != given.get(each.key, each.value)
    ]
    return Table([Column(title, numeric=False) for title in ("Setting", "Value", "Meaning")], rows)
