"""A reproduction as one HTML page that needs no other file."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from workbench.core.paths import packaged
from workbench.core.version import __version__
from workbench.plots.plot import Table
from workbench.runs.paper import PaperFigure, PaperTable, Reproduction, claims_table

_SCREEN_ZOOM = 1.25  # a figure is shown this much wider than it prints


def is_ours(path: Path, study: str) -> bool:
    """Whether an earlier reproduction of this study wrote the report at `path`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _signature(study).encode() in file.read(200)


def as_html(
    study: str,
    paper: Reproduction,
    pictures: Mapping[str, bytes],
    not_drawn: Mapping[str, str],
    inches: float,
) -> str:
    """Return the report of a reproduction as HTML.

    Args:
        study: The study's name, by which a later report knows this one.
        paper: What to report.
        pictures: Each figure as PNG, by its name.
        not_drawn: For each other figure, why the runs cannot give it.
        inches: The figures' width.
    """
    counts = Counter(claim.verdict for claim in paper.claims)
    results = [table for table in paper.tables if table.name != "assumptions"]
    assumptions = [table for table in paper.tables if table.name == "assumptions"]
    figures = [
        _figure(figure, pictures.get(figure.name), not_drawn.get(figure.name, ""), inches)
        for figure in paper.figures
    ]
    parts = [
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{_signature(study)}',
        '<meta name="viewport" content="width=device-width">',
        f"<title>Reproducing {escape(paper.authors)}</title>",
        f"<style>{(packaged('resources') / 'report.css').read_text('utf-8')}</style>",
        f"<h1>Reproducing {escape(paper.authors)}</h1>",
        f'<p class="cited">{escape(paper.title)}</p>',
        *(f"<p>{escape(paragraph)}</p>" for paragraph in paper.summary),
        "<h2>Published and ours</h2>",
        f"<p>Of {len(paper.claims)} claims: "
        f"{', '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}.</p>",
        _table(claims_table(paper), [claim.verdict for claim in paper.claims]),
        f'<p class="note">{escape(paper.method)}</p>',
        '<h2>Figures</h2>\n<div class="figures">',
        *figures,
        "</div>\n<h2>Tables</h2>",
        *map(_captioned_table, results),
        "<h2>Assumptions</h2>\n<ul>",
        *(f"<li>{escape(reading)}</li>" for reading in paper.readings),
        "</ul>",
        *map(_captioned_table, assumptions),
        f'<p class="note">Written by workbench {__version__}. '
        "Each figure and table is also a file beside this page.</p>\n</html>\n",
    ]
    return "\n".join(parts)


def _signature(study: str) -> str:
    return f'<meta name="generator" content="workbench reproduce {study}">'


def _figure(figure: PaperFigure, png: bytes | None, why_not_drawn: str, inches: float) -> str:
    number = figure.name.removeprefix("figure-")
    title = f"Figure {int(number)}. " if number.isdecimal() else ""
    if png is None:
        image = f'<p class="missing">Not drawn. {escape(why_not_drawn)}</p>'
    else:
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        image = f'<img alt="{escape(title + figure.caption)}" src="{source}">'
    return (
        f'<figure style="width: {_SCREEN_ZOOM * inches:.2f}in">{image}<figcaption><b>{title}</b>'
        f"{escape(figure.caption)}</figcaption></figure>"
    )


def _captioned_table(captioned: PaperTable) -> str:
    return (
        f"<h3>{escape(captioned.caption)}</h3>\n{_table(captioned.table)}\n"
        f'<p class="note">{escape(captioned.table.note)}</p>'
    )


def _table(table: Table, verdicts: Sequence[str] = ()) -> str:
    """Return a table as HTML. For the claims, `verdicts` gives each row's colour class."""

    def cells(tag: str, texts: Sequence[str]) -> str:
        parts = []
        for column, text in zip(table.columns, texts, strict=True):
            style = ' class="number"' if column.numeric else ""
            parts.append(f"<{tag}{style}>{escape(text)}</{tag}>")
        return "".join(parts)

    rows = [f"<tr>{cells('th', [column.title for column in table.columns])}</tr>"]
    for index, texts in enumerate(table.texts()):
        verdict = f' data-verdict="{verdicts[index]}"' if verdicts else ""
        rows.append(f"<tr{verdict}>{cells('td', texts)}</tr>")
    return "\n".join(["<table>", *rows, "</table>"])
