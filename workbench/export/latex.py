"""A table as LaTeX that fits the page and needs only the package booktabs.

Widths are estimated in ems, from those of Computer Modern, which is wider than Times.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from workbench.plots.plot import Column, Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or the end of the row before would take it for an argument
    "*": "{*}",
    "\n": " ",
    "–": "--",
    "“": "``",
    "”": "''",
    "²": "$^2$",
    **{
        character: f"${name}$"
        for character, name in {
            "−": "-",
            "±": r"\pm",
            "×": r"\times",
            "→": r"\rightarrow",
            "μ": r"\mu",
            "γ": r"\gamma",
            "ε": r"\varepsilon",
            "λ": r"\lambda",
            "✓": r"\surd",
            "≤": r"\leq",
            "≥": r"\geq",
            "≈": r"\approx",
            "∞": r"\infty",
            "\N{GREEK SMALL LETTER ALPHA}": r"\alpha",
            "β": r"\beta",
            "\N{GREEK SMALL LETTER SIGMA}": r"\sigma",
            "τ": r"\tau",
            "Δ": r"\Delta",
        }.items()
    },
}

# The text of LaTeX's class article, in points. A conference's single column is wider.
_LINE, _HEIGHT = 345, 520
_EMS = {10: 10.0, 9: 9.25, 8: 8.5, 7: 8.0}  # points in an em, by the size of the type
_USUAL_GAP, _TIGHT_GAP = 1.2, 0.7  # between columns
_NARROWEST_TEXT = 5.5  # to which a column wraps
_LONGEST_NUMBERS = 14  # a longer cell of numbers is a list, and may wrap
_CHARACTERS = {
    **dict.fromkeys(".,:;![]'|ijl", 0.28),
    **dict.fromkeys(" -fI", 0.34),
    **dict.fromkeys("()rst", 0.4),
    **dict.fromkeys("0123456789acegovz–", 0.51),
    **dict.fromkeys("bdhknpquxy_", 0.56),
    **dict.fromkeys("MW→∞", 1.03),
}
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
# What cannot be broken: a character of Japanese, or a word up to its hyphen or its 30th letter.
_PIECE = re.compile(r"(?:[\u2e80-\uffff]|-?[^\s\u2e80-\uffff-]{1,30}-*|-+)\s*|\s+")


@dataclass(frozen=True)
class _Measured:
    """A column's texts, and the widths that it has when wrapped most and when not wrapped."""

    column: Column
    cells: Sequence[str]
    least: float
    most: float

    @property
    def need(self) -> float:
        """The column's claim on spare width. It grows with the text that does not fit `least`."""
        beyond = sum(max(_width(cell) - self.least, 0) for cell in self.cells)
        return float((beyond / max(len(self.cells), 1)) ** 0.5)

    @classmethod
    def of(cls, column: Column, cells: Sequence[str]) -> "_Measured":
        title = _longest_piece(column.title)
        most = max([title, *map(_width, set(cells))])
        if most <= (_LONGEST_NUMBERS if column.numeric else _NARROWEST_TEXT):
            return cls(column, cells, most, most)
        least = max(_NARROWEST_TEXT, title, *map(_longest_piece, set(cells)))
        return cls(column, cells, least, most)

    @property
    def letter(self) -> str:
        return "r" if self.column.numeric else "l"


def as_latex(table: Table) -> bytes:
    """Write a table as one booktabs `tabular`, or as several if a page cannot hold it.

    A table that is too wide wraps its titles and its long texts, and then takes smaller type.
    If that is not enough, its last columns follow below, with the first ones repeated.
    """
    texts = table.texts()
    columns = [
        _Measured.of(column, [row[index] for row in texts])
        for index, column in enumerate(table.columns)
    ]
    unwrapped = [max(column.most, _width(column.column.title)) for column in columns]
    if sum(unwrapped) + _USUAL_GAP * len(columns) <= _LINE / _EMS[10]:
        letters = "".join(column.letter for column in columns)
        body = "\n\n".join(_tabulars(columns, unwrapped, letters, 10))
    else:
        parts = _split(columns)
        size = min(map(_size_for, parts))
        tabulars = [tabular for part in parts for tabular in _fit_columns(part, size)]
        body = (
            f"{{\\fontsize{{{size}}}{{{size + 2}}}\\selectfont"
            f"\\setlength{{\\tabcolsep}}{{{_TIGHT_GAP / 2}em}}%\n"
            + "\n\n\\medskip\n".join(tabulars)
            + "\\par}"
        )
    lines = [r"% Needs \usepackage{booktabs}.", body]
    if table.note:
        lines += ["", r"\smallskip", f"{{\\footnotesize\\raggedright {_escape(table.note)}\\par}}"]
    return "\n".join([*lines, ""]).encode()


def _room(columns: Sequence[_Measured], size: int) -> float:
    """Return the width that is left of the line when every column is at its narrowest."""
    gaps = _TIGHT_GAP * (len(columns) - 1)
    return _LINE / _EMS[size] - gaps - sum(column.least for column in columns)


def _size_for(columns: Sequence[_Measured]) -> int:
    """The largest type in which long texts are not squeezed to a word on each line."""
    wanted = 2 * sum(column.need for column in columns)
    return next((size for size in _EMS if _room(columns, size) >= wanted), min(_EMS))


def _split(columns: list[_Measured]) -> list[list[_Measured]]:
    """Split the columns into sets that fit the line. Each starts with those that name rows."""
    are_words = [not column.column.numeric for column in columns[:2]]
    names = columns[: 2 if all(are_words) else 1]
    parts = [list(names)]
    for column in columns[len(names) :]:
        if len(parts[-1]) > len(names) and _room([*parts[-1], column], min(_EMS)) < 0:
            parts.append(list(names))
        parts[-1].append(column)
    return parts


def _fit_columns(columns: Sequence[_Measured], size: int) -> Iterator[str]:
    """Yield the LaTeX for columns fitted to the line. Columns that wrap share the spare width."""
    widths = [column.least for column in columns]
    room = max(_room(columns, size), 0)
    weights = [column.need for column in columns]
    wanting = sorted(
        range(len(columns)), key=lambda at: (columns[at].most - widths[at]) / (weights[at] or 1)
    )
    for place, at in enumerate(wanting):
        share = weights[at] and weights[at] / sum(weights[later] for later in wanting[place:])
        widths[at] = min(columns[at].most, widths[at] + share * room)
        room -= widths[at] - columns[at].least
    wraps = [width < column.most for column, width in zip(columns, widths, strict=True)]
    for at, column in enumerate(columns):  # what is left keeps titles on fewer lines
        if 0 < (lacking := _width(column.column.title) - widths[at]) <= room:
            widths[at] += lacking
            room -= lacking
    wrapped = sum(width for width, is_wrapped in zip(widths, wraps, strict=True) if is_wrapped)
    others = sum(widths) - wrapped + _TIGHT_GAP * (len(columns) - 1)
    letters = "".join(
        f"p{{{width / wrapped - 0.0005:.3f}\\dimexpr\\linewidth-{others:.2f}em\\relax}}"
        if is_wrapped
        else column.letter
        for column, width, is_wrapped in zip(columns, widths, wraps, strict=True)
    )
    return _tabulars(columns, widths, f"@{{}}{letters}@{{}}", size)


def _tabulars(
    columns: Sequence[_Measured], widths: Sequence[float], letters: str, size: int
) -> Iterator[str]:
    """Return a `tabular` for each page of rows, since LaTeX cannot split a `tabular`."""
    wraps = [width < column.most for column, width in zip(columns, widths, strict=True)]
    titles = [_lines(column.column.title, at) for column, at in zip(columns, widths, strict=True)]
    heading = " & ".join(
        _stack_lines(lines, "l" if is_wrapped else column.letter)
        for lines, column, is_wrapped in zip(titles, columns, wraps, strict=True)
    )
    end = r" \tabularnewline\addlinespace[2pt]" if any(wraps) else r" \\"
    pages: list[list[str]] = [[]]
    used = top = (size + 2) * max(map(len, titles))
    for row in zip(*(column.cells for column in columns), strict=True):
        cells = list(zip(row, widths, wraps, strict=True))
        lines = max(len(_lines(cell, width)) if wrap else 1 for cell, width, wrap in cells)
        height = (size + 2) * lines + 2 * any(wraps)
        if pages[-1] and used + height > _HEIGHT:
            pages.append([])
            used = top
        used += height
        texts = (_allow_breaks(cell) if wrap else _escape(cell) for cell, _, wrap in cells)
        pages[-1].append(" & ".join(texts) + end)
    for rows in pages:
        start = [f"\\noindent\\begin{{tabular}}{{{letters}}}", r"\toprule", heading + r" \\"]
        yield "\n".join([*start, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])


def _stack_lines(lines: Sequence[str], letter: str) -> str:
    text = r"\\".join(map(_escape, lines))
    if len(lines) == 1:
        return text
    return f"\\begin{{tabular}}[b]{{@{{}}{letter}@{{}}}}{text}\\end{{tabular}}"


def _allow_breaks(cell: str) -> str:
    """Let a cell also break inside a very long word, such as a path."""
    marked = re.sub(r"([^\s\u2e80-\uffff-]{30})(?=[^\s-])", "\\1\0", cell)
    return r"\raggedright " + _escape(marked).replace("\0", r"\allowbreak{}")


def _lines(text: str, width: float) -> list[str]:
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1] and _width((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _longest_piece(text: str) -> float:
    return max((_width(piece.rstrip()) for piece in _PIECE.findall(text)), default=0)


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    letters = _MINUS.sub("−", text)
    return sum(_CHARACTERS.get(letter, 1 if letter >= "\u2e80" else 0.84) for letter in letters)


def _escape(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in _MINUS.sub("−", text))
