"""Journals' page widths and type sizes."""

from dataclasses import dataclass
from functools import cache

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_toml
from workbench.core.paths import packaged

DEFAULT_STYLE = "neurips"
MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Style:
    width: float  # inches
    text: float  # points
    small: float
    font: str
    height: float | None = None  # None: as the figure needs

    @property
    def points_per_pixel(self) -> float:
        """For the marks' sizes, which are those of the screen."""
        return self.text / 12


@cache
def styles() -> dict[str, Style]:
    return {
        name: Style(**each)
        for name, each in read_toml(packaged("resources") / "styles.toml").items()
    }


def style_named(name: str) -> Style:
    if name not in styles():
        raise WorkbenchError(f"Unknown style {name!r}; choose from {', '.join(styles())}")
    return styles()[name]
