"""The window's light and dark themes."""

from dataclasses import dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from workbench.core.paths import packaged
from workbench.gui.icons import drawn_icon
from workbench.plots.colours import ON_DARK, ON_LIGHT, Colour


@dataclass(frozen=True, eq=False)
class Theme:
    name: str
    marks: dict[Colour, str]
    window: str
    button: str
    page: str
    stripe: str
    hover: str
    border: str
    muted: str
    accent: str

    @property
    def ink(self) -> str:
        return self.marks["ink"]

    def colour(self, name: Colour, opacity: float = 1.0) -> QColor:
        colour = QColor(self.marks[name])
        colour.setAlphaF(opacity)
        return colour

    def icon(self, name: str, muted: bool = False) -> QIcon:
        return drawn_icon(name, self.muted if muted else self.ink, self.border)


LIGHT = Theme(
    name="light",
    marks=ON_LIGHT,
    window="#eef0f3",
    button="#f6f7f9",
    page="#ffffff",
    stripe="#f6f7f9",
    hover="#e1e5ea",
    border="#c5cad1",
    muted="#59636e",
    accent="#0b6bb5",
)
DARK = Theme(
    name="dark",
    marks=ON_DARK,
    window="#2a2e34",
    button="#343941",
    page="#1b1e22",
    stripe="#22262b",
    hover="#3b414a",
    border="#50565f",
    muted="#a3acb6",
    accent="#2f74ad",
)


def theme_named(name: object) -> Theme:
    """The theme "light" or "dark". Any other name gives the desktop's choice."""
    desktop = DARK if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT
    return next((theme for theme in (LIGHT, DARK) if theme.name == name), desktop)


def apply_theme(theme: Theme, window: QWidget) -> None:
    """Give a window its theme, which its dialogs and menus inherit."""
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    for colour, roles in (
        (theme.ink, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.page, (role.Base, role.ToolTipBase)),
        (theme.stripe, (role.AlternateBase,)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent)),
        (theme.marks["blue"], (role.Link,)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    disabled = QColor(theme.muted)
    disabled.setAlphaF(0.6)
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, disabled)
    if QApplication.style().name() != "fusion":  # the one style that follows a palette everywhere
        QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    window.setStyleSheet(_style_sheet(theme))


def _style_sheet(theme: Theme) -> str:
    resources = packaged("resources")
    template = Template((resources / "theme.qss").read_text(encoding="utf-8"))
    return template.substitute(vars(theme), ink=theme.ink, tick=(resources / "tick.svg").as_posix())
