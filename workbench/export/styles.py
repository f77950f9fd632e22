"""Journals' page widths and type sizes."""

from dataclasses import dataclass
from functools import cache

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_toml
from workbench.core.paths import packaged

DEFAULT_STYLE = "neurips"
MM_PER_INCH = 25.4
POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Style:
    """A journal's page.

    Attributes:
        width: In inches.
        text: The size of titles and axis labels, in points.
        small: The size of ticks, legends and notes, in points.
        font: The family's name.
        height: In inches. None makes the page as high as the figure needs.
    """

    width: float
    text: float
    small: float
    font: str
    height: float | None = None

    @property
    def points_per_pixel(self) -> float:
        """For the marks' sizes, which are those of the screen."""
        return self.text / 12


@cache
def styles() -> dict[str, Style]:
    """All the styles, by name."""
    tables = read_toml(packaged("resources") / "styles.toml")
    return {name: Style(**fields) for name, fields in tables.items()}


def style_named(name: str) -> Style:
    if name not in styles():
        raise WorkbenchError(f"Unknown style {name!r}; choose from {', '.join(styles())}")
    return styles()[name]
