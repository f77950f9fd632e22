"""The parts of a report's HTML page, which needs no other file. Every text is escaped here."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from workbench.core.files import readable
from workbench.core.paths import packaged
from workbench.core.version import __version__
from workbench.plots.plot import Table

_SCREEN_ZOOM = 1.25  # a figure is shown this much wider than it prints


def signature(command: str) -> str:
    """Return the line by which a later `command`, such as "report", knows its own page."""
    return f'<meta name="generator" content="workbench {command}">'


def whole_page(command: str, title: str, parts: Iterable[str]) -> bytes:
    """Return the file of a page that has this title, and then these parts, which are HTML."""
    last = f"Written by workbench {__version__}. Each figure and table is also a file of its own."
    lines = [
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n{signature(command)}',
        '<meta name="viewport" content="width=device-width">',
        element("title", title),
        f"<style>{(packaged('resources') / 'report.css').read_text('utf-8')}</style>",
        element("h1", title),
        *filter(None, parts),
        element("p", last, "note"),
        "</html>\n",
    ]
    return readable("\n".join(lines)).encode()


def element(tag: str, text: str, kind: str = "") -> str:
    """Return an element of the class `kind` that holds a text, or nothing if the text is empty."""
    opening = f'{tag} class="{kind}"' if kind else tag
    return text and f"<{opening}>{escape(text)}</{tag}>"


def bullets(texts: Sequence[str]) -> str:
    """Return a list with an item for each text."""
    return "\n".join(["<ul>", *(element("li", text) for text in texts), "</ul>"])


def figure(picture: bytes | str, title: str, caption: str, inches: float) -> str:
    """Return a figure with its caption.

    Args:
        picture: As PNG, or else a sentence on why it was not drawn.
        title: Begins the caption, in bold.
        caption: The rest of it.
        inches: Its width in print.
    """
    if isinstance(picture, str):
        image = element("p", f"Not drawn. {picture}", "missing")
    else:
        source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
        image = f'<img alt="{escape(title + caption)}" src="{source}">'
    return (
        f'<figure style="width: {_SCREEN_ZOOM * inches:.2f}in">{image}'
        f"<figcaption>{element('b', title)}{escape(caption)}</figcaption></figure>"
    )


def table(content: Table, verdicts: Sequence[str] = ()) -> str:
    """Return a table and its note. For a paper's claims, `verdicts` colour the rows."""

    def cells(tag: str, texts: Sequence[str]) -> str:
        return "".join(
            f"<{tag}{' class=number' * column.numeric}>{escape(text)}</{tag}>"
            for column, text in zip(content.columns, texts, strict=True)
        )

    rows = [f"<tr>{cells('th', [column.title for column in content.columns])}</tr>"]
    for index, texts in enumerate(content.texts()):
        verdict = f' data-verdict="{verdicts[index]}"' if verdicts else ""
        rows.append(f"<tr{verdict}>{cells('td', texts)}</tr>")
    return "\n".join(["<table>", *rows, "</table>", element("p", content.note, "note")])
