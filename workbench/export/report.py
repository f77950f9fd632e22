"""A reproduction as one HTML page that needs no other file."""

import base64
from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path

from workbench import __version__
from workbench.paper import PaperFigure, PaperTable, Reproduction, claims_table
from workbench.paths import packaged
from workbench.plot import Table

_VERDICTS = (
    "Exceeded: our whole interval is better than the published number. Reproduced: "
    "it contains that "
    "number, or the stated behaviour appears. Partly: it appears, but fails a stricter test."
)


def is_ours(path: Path, study: str) -> bool:
    """Whether an earlier reproduction of this study wrote it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _signature(study).encode() in file.read(200)


def as_html(
    study: str, paper: Reproduction, figures: Sequence[tuple[PaperFigure, bytes]], inches: float
) -> str:
    counts = Counter(claim.verdict for claim in paper.claims)
    results, assumptions = (
        [each for each in paper.tables if (each.name == "assumptions") == wanted]
        for wanted in (False, True)
    )
    parts = [
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{_signature(study)}',
        '<meta name="viewport" content="width=device-width">',
        f"<title>Reproducing {escape(paper.authors)}</title>",
        f"<style>{(packaged('resources') / 'report.css').read_text('utf-8')}</style>",
        f"<h1>Reproducing {escape(paper.authors)}</h1>",
        f'<p class="cited">{escape(paper.title)}</p>',
        *(f"<p>{escape(each)}</p>" for each in paper.summary),
        "<h2>Published and ours</h2>",
        f"<p>Of {len(paper.claims)} claims: "
        f"{', '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}.</p>",
        _table(claims_table(paper.claims), "claims"),
        f'<p class="note">{_VERDICTS}</p>',
        '<h2>Figures</h2>\n<div class="figures">',
        *(_figure(figure, png, inches) for figure, png in figures),
        "</div>\n<h2>Tables</h2>",
        *map(_captioned, results),
        "<h2>Assumptions</h2>\n<ul>",
        *(f"<li>{escape(each)}</li>" for each in paper.readings),
        "</ul>",
        *map(_captioned, assumptions),
        f'<p class="note">Written by workbench {__version__}. '
        "Each figure and table is also a file beside this page.</p>\n</html>\n",
    ]
    return "\n".join(parts)


def _signature(study: str) -> str:
    return f'<meta name="generator" content="workbench reproduce {study}">'


def _figure(figure: PaperFigure, png: bytes, inches: float) -> str:
    number = figure.name.removeprefix("figure-")
    title = f"Figure {int(number)}. " if number.isdecimal() else ""
    image = (
        f'<img alt="{escape(title)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )
    return (
        f'<figure style="width: {1.25 * inches:.2f}in">{image}<figcaption><b>{title}</b>'
        f"{escape(figure.caption)}</figcaption></figure>"
    )


def _captioned(each: PaperTable) -> str:
    return (
        f'<h3>{escape(each.caption)}</h3>\n{_table(each.table)}\n<p class="note">'
        f"{escape(each.table.note)}</p>"
    )


def _table(table: Table, kind: str = "") -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = (' class="number"' * column.numeric for column in table.columns)
        verdict = f' data-verdict="{escape(cells[-1])}"' * (kind == "claims")
        each = (
            f"<{tag}{side}>{escape(cell)}</{tag}>" for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr{verdict}>{''.join(each)}</tr>"

    rows = [
        row("th", [column.title for column in table.columns]),
        *(row("td", cells) for cells in table.texts()),
    ]
    return "\n".join(["<table>", *rows, "</table>"])
