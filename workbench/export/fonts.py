"""Each style's fonts, and matplotlib's settings for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties

from workbench.core.paths import packaged
from workbench.export.styles import DPI, Style

SHIPPED_SANS = "Liberation Sans"  # its letters are as wide as Arial's and Helvetica's
SPARE_FONT = "DejaVu Sans"
_MATHS_FONTS = {"Arial": "custom", "STIXGeneral": "stix", "DejaVu Sans": "dejavusans"}

# In multiples of the type size.
KEY_LENGTH = 1.9
KEY_GAP = 0.4  # between a legend's symbol and its label; all three gaps are in font sizes
COLUMN_GAP = 1.0
ROW_GAP = 0.25


@contextmanager
def use_style(style: Style) -> Iterator[None]:
    """Use a style's settings in place of matplotlib's, and of any that the user has set."""
    with matplotlib.style.context(["default", _settings(style)]):
        yield


@cache
def _settings(style: Style) -> Any:
    thin = style.line_width(0.7)
    sans = _shipped_sans()
    settings: dict[str, object] = {
        "font.family": [text_font(style), japanese_font(), SPARE_FONT],
        "font.size": style.text,
        "mathtext.fontset": _MATHS_FONTS[style.font],
        "mathtext.fallback": "stixsans",
        **dict.fromkeys(("mathtext.rm", "mathtext.sf"), sans),
        "mathtext.it": f"{sans}:italic",
        "mathtext.bf": f"{sans}:bold",
        "mathtext.bfit": f"{sans}:italic:bold",
        "mathtext.cal": "cmsy10",
        "text.hinting": "no_hinting",  # or text would be wider at one resolution than another
        "pdf.fonttype": 42,
        "ps.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "workbench",
        "savefig.dpi": DPI,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": thin,
        "axes.titlesize": style.text,
        "lines.solid_capstyle": "butt",
        "lines.linewidth": style.line_width(1.5),
        "legend.frameon": False,
        "legend.fontsize": style.small,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0,
        "legend.labelspacing": ROW_GAP,
        "legend.columnspacing": COLUMN_GAP,
        "legend.handlelength": KEY_LENGTH,
        "legend.handletextpad": KEY_GAP,
    }
    if style.font == "STIXGeneral":  # otherwise its symbols would come from the Japanese font
        settings["font.family"] = [style.font, SPARE_FONT, japanese_font()]
    for tick in ("xtick", "ytick"):
        settings |= {
            f"{tick}.labelsize": style.small,
            f"{tick}.major.width": thin,
            f"{tick}.minor.width": thin,
            f"{tick}.major.size": style.tick,
            f"{tick}.minor.size": 0.6 * style.tick,
            f"{tick}.major.pad": style.tick,
        }
    return settings


@cache
def text_font(style: Style) -> str:
    """Return a style's font. Arial means it or Helvetica if installed, and else our own."""
    if style.font != "Arial":
        return style.font
    for family in ("Arial", "Helvetica"):
        installed = font_manager.fontManager.ttflist
        faces = {
            (font.weight, font.style)
            for font in installed
            if font.name == family and font.fname.lower().endswith(".ttf")
        }
        if {(400, "normal"), (700, "normal")} <= faces:
            return family
    return _shipped_sans()


@cache
def characters_of(family: str) -> frozenset[str]:
    font = font_manager.get_font(font_manager.findfont(FontProperties(family=[family])))
    return frozenset(map(chr, font.get_charmap())) | {"\n"}


@cache
def japanese_font() -> str:
    """Return the Japanese font, IPAexGothic.

    Its package is not imported, since that would change matplotlib's defaults.
    """
    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    font_manager.fontManager.addfont(path)
    return FontProperties(fname=path).get_name()


@cache
def _shipped_sans() -> str:
    """Register the sans-serif font that comes with the program, and return its name.

    Our copy takes the place of any installed one, whose older versions lack accents.
    """
    manager = font_manager.fontManager
    manager.ttflist = [font for font in manager.ttflist if font.name != SHIPPED_SANS]
    for path in sorted((packaged("resources") / "fonts").glob("*.ttf")):
        manager.addfont(path)
    return SHIPPED_SANS
