"""Fonts, and text broken into lines that fit."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from workbench.export.styles import Style

# A line may break after a space, or between Japanese characters unless punctuation follows.
_PIECES = re.compile(
    r"[\u3000-\u9fff\uff00-\uffef][、。）：ー]* *|[^\s\u3000-\u9fff\uff00-\uffef]+[、。）：]* *|\s"
)


@contextmanager
def lettered(style: Style) -> Iterator[None]:
    """Only fonts that are installed with the program, so a page is the same on every machine."""
    thin = 0.7 * style.points_per_pixel
    settings: Any = {
        "font.family": [style.font, "DejaVu Sans", _japanese_font()],
        "font.size": style.text,
        "text.parse_math": False,  # a run called $x$ prints as typed
        "text.hinting": "no_hinting",  # or text would be wider at one resolution than another
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "workbench",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": thin,
        "axes.labelpad": 0.3 * style.text,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-7, 8),
        "legend.frameon": False,
        "legend.fontsize": style.small,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0,
        "legend.labelspacing": 0.25,
        "legend.columnspacing": 1.0,
        "legend.handlelength": 1.7,
        "legend.handletextpad": 0.4,
    }
    for axis in "xy":
        settings |= {f"{axis}tick.labelsize": style.small, f"{axis}tick.major.width": thin}
        settings |= {f"{axis}tick.major.{name}": 0.3 * style.text for name in ("size", "pad")}
    with matplotlib.style.context(["default", settings]):
        yield


def width_of(text: str, size: float) -> float:
    """In points."""
    return float(
        text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]
    )


def wrapped(text: str, size: float, width: float) -> str:
    """Break text of `size` points into lines that are at most `width` points wide."""
    lines = [""]
    for piece in _PIECES.findall(text):
        for part in piece if width_of(piece.strip(), size) > width else [piece]:
            if part == "\n" or (lines[-1] and width_of(lines[-1] + part.rstrip(), size) > width):
                lines.append("")
            lines[-1] += part.strip("\n")
    return "\n".join(line.rstrip() for line in lines)


@cache
def _japanese_font() -> str:
    """IPAexGothic. Its package is not imported, since that would change matplotlib's defaults."""
    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    font_manager.fontManager.addfont(path)
    return FontProperties(fname=path).get_name()
