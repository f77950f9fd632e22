"""Journals' page widths and type sizes."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_toml
from workbench.core.paths import packaged

DEFAULT_STYLE = "neurips"
SCREEN = "screen"
DPI = 300
MM_PER_INCH = 25.4
POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Style:
    """A journal's page size and type sizes.

    Attributes:
        width: In inches.
        text: The size of titles and axis labels, in points.
        small: The size of ticks, legends and notes, in points.
        font: The family's name.
        height: In inches. None makes the page as high as the figure needs.
        highest: The most that the journal allows, in inches.
        letters: Of the panels. They are like "(a)", except that "bold" ones have no brackets.
        letter_size: In points, if it is not that of the text.
        thinnest: The least width of a line, in points.
        strict: Whether the journal rejects coloured text, other fonts and a higher figure.
    """

    width: float
    text: float
    small: float
    font: str
    height: float | None = None
    highest: float | None = None
    letters: Literal["above", "bold", "below", "none"] = "above"
    letter_size: float | None = None
    thinnest: float = 0.5
    strict: bool = False

    @property
    def points_per_pixel(self) -> float:
        """The factor that converts a mark's size on the screen to points."""
        return self.text / 12

    @property
    def tick(self) -> float:
        """A tick's length, and the gap before its text, in points."""
        return 0.3 * self.text

    @property
    def gap(self) -> float:
        """The space between the parts of a panel, in points."""
        return 0.45 * self.text

    def line_width(self, pixels: float) -> float:
        """Convert a line's width on the screen to points."""
        return max(pixels * self.points_per_pixel, self.thinnest)

    def panel_label(self, letter: str) -> str:
        """Return a panel's letter as the journal writes it."""
        if not letter or self.letters == "none":
            return ""
        return letter if self.letters == "bold" else f"({letter})"


@cache
def styles() -> dict[str, Style]:
    """All the styles, by name."""
    tables = read_toml(packaged("resources") / "styles.toml")
    return {name: Style(**fields) for name, fields in tables.items()}


def style_named(name: str) -> Style:
    if name not in styles():
        raise WorkbenchError(f"Unknown style {name!r}; choose from {', '.join(styles())}")
    return styles()[name]
