"""Measuring text, breaking it into lines and choosing its font. All lengths are in points.

Every text here is markup, as `markup.py` describes it. Call these inside `fonts.styled`.
"""

import re
import warnings
from bisect import bisect
from functools import cache, lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.patheffects import Normal
from matplotlib.text import Text

from workbench.core.errors import WorkbenchError
from workbench.export.fonts import (
    SHIPPED_SANS,
    SPARE_FONT,
    characters_of,
    japanese_font,
    text_font,
)
from workbench.export.markup import FORMULA, has_maths
from workbench.export.styles import POINTS_PER_INCH, Style

_JAPANESE = r"\u3000-\u9fff\uff00-\uffef"
# A line may break after a space, except in "n = 5", or between Japanese characters unless
# punctuation follows.
_PIECES = re.compile(
    rf"[{_JAPANESE}][、。）：ー]* *|(?:{FORMULA}| = |[^\s{_JAPANESE}])+[、。）：]* *|\s"
)
_ATOMS = re.compile(rf"{FORMULA}|\\\$|.")
_PIECES_AT_ONCE = 200  # so that wrapping a long text takes linear time
_FINENESS = 4  # pixels in a point, when measuring


class Size(NamedTuple):
    width: float
    height: float


@lru_cache(50_000)
def size_of(markup: str, style: Style, size: float, bold: bool = False) -> Size:
    """The box round a text of `size` points. Raises `WorkbenchError` for bad mathematics."""
    if not markup:
        return Size(0, 0)
    text = Text(0, 0, markup, size=size, weight="bold" if bold else "normal")
    text.set_figure(_measuring_figure())
    try:
        dress(text, style)
        with warnings.catch_warnings(action="ignore"):  # `font_notice` names missing characters
            box = text.get_window_extent()
    except (ValueError, RecursionError) as error:
        raise _bad_maths(markup, error) from error
    return Size(float(box.width) / _FINENESS, float(box.height) / _FINENESS)


@lru_cache(5000)
def wrap_text(markup: str, style: Style, size: float, width: float) -> str:
    """Break a text into lines that are at most `width` wide. A formula is never broken."""

    def fits(line: str) -> bool:
        return size_of(line.strip(), style, size).width <= width

    if fits(markup):
        return markup.strip()
    widest = size_of(markup.strip(), style, size).width or 1
    usual_length = max(map(len, markup.split("\n"))) * width / widest

    def count_fitting(line: str, following: list[str]) -> int:
        """How many pieces fit after `line`. Measuring is slow, so it starts from a guess."""
        longer = list(accumulate(takewhile("\n".__ne__, following), initial=line))
        count = max(bisect(longer, usual_length, key=len) - 1, 0)
        while count and not fits(longer[count]):
            count -= 1
        while count + 1 < len(longer) and fits(longer[count + 1]):
            count += 1
        return count

    lines, pieces = [""], _PIECES.findall(markup)
    while pieces:
        if lines[-1] and (count := count_fitting(lines[-1], pieces[:_PIECES_AT_ONCE])):
            lines[-1] += "".join(pieces[:count])
            del pieces[:count]
            continue
        piece = pieces.pop(0)
        for part in [piece] if fits(piece) else _ATOMS.findall(piece):
            if part == "\n" or (lines[-1] and not fits(lines[-1] + part)):
                lines.append("")
            lines[-1] += part.strip("\n")
    return "\n".join(line.strip() for line in lines)


def dress(text: Text, style: Style) -> Text:
    """Give a text the font that its characters need, and return it."""
    markup = text.get_text()
    if has_maths(markup):  # matplotlib then sets the words around the formulas in one font
        words = set(re.sub(FORMULA, "", markup))
        families = (text_font(style), japanese_font(), SPARE_FONT)
        text.set_fontfamily(max(families, key=lambda family: len(words & characters_of(family))))
    elif set(markup) <= characters_of(text_font(style)):  # which is quicker without fallbacks
        text.set_fontfamily(text_font(style))
    else:
        text.set_fontfamily(rcParams["font.family"])
    if _needs_outlines(markup, style):
        text.set_path_effects([Normal()])
    return text


def font_notice(markup: str, style: Style) -> str:
    """Return a sentence if the text cannot be set in the style's font, and else ""."""
    words = re.sub(FORMULA, "", markup)
    shown = " ".join(markup.split())
    if lacking := set(words) - _printable(style):
        return f"No font has {''.join(sorted(lacking))!r} in “{shown}”, so it prints as boxes."
    if _needs_outlines(markup, style):
        return f"“{shown}” has a symbol that Arial lacks, so it is drawn as shapes and not as text."
    return ""


@cache
def _printable(style: Style) -> frozenset[str]:
    return characters_of(text_font(style)).union(*map(characters_of, (japanese_font(), SPARE_FONT)))


@lru_cache(5000)
def _needs_outlines(markup: str, style: Style) -> bool:
    """Whether a text would bring a font into the file that a strict style forbids."""
    if not style.strict or (markup.isascii() and "$" not in markup):
        return False
    foreign = set(re.sub(FORMULA, "", markup)) - characters_of(text_font(style))
    if foreign and not (
        re.search(f"[{_JAPANESE}]", markup) and foreign <= characters_of(japanese_font())
    ):
        return True
    font = FontProperties(family=[SHIPPED_SANS])
    return any(
        glyph[0].family_name != SHIPPED_SANS
        for formula in re.findall(FORMULA, markup)
        for glyph in MathTextParser("path").parse(formula, POINTS_PER_INCH, font).glyphs
    )


def _bad_maths(markup: str, error: Exception) -> WorkbenchError:
    why = "it is nested too deeply"
    if isinstance(error, ValueError):
        last_line = str(error).strip().splitlines()[-1]
        why = re.sub(r"^\w+: |\s*\(at char.*", "", last_line)
        if why.startswith(("Expected end of text", "Expected {")):
            why = "a brace or an argument is missing"
    return WorkbenchError(f"The mathematics in “{markup}” cannot be read: {why}")


@cache
def _measuring_figure() -> Figure:
    figure = Figure((1, 1), dpi=_FINENESS * POINTS_PER_INCH)
    FigureCanvasAgg(figure)
    return figure
