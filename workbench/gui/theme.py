"""Light and dark."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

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

    def icon(self, name: str) -> QIcon:
        return drawn_icon(name, self.ink, self.border)


LIGHT = Theme(
    "light", ON_LIGHT, "#eef0f3", "#eef0f3", "#ffffff", "#f6f7f9", "#c5cad1", "#59636e", "#0b6bb5"
)
DARK = Theme(
    "dark", ON_DARK, "#2a2e34", "#4a515b", "#1b1e22", "#22262b", "#50565f", "#a3acb6", "#2f74ad"
)


def theme_named(name: object) -> Theme:
    """Any other name gives the desktop's choice."""
    desktop = DARK if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT
    return next((theme for theme in (LIGHT, DARK) if theme.name == name), desktop)


def apply_theme(theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    for colour, roles in (
        (theme.ink, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.page, (role.Base, role.ToolTipBase)),
        (theme.stripe, (role.AlternateBase,)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    disabled = QColor(theme.muted)
    disabled.setAlphaF(0.6)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, disabled)
    if QApplication.style().name() != "fusion":  # the one style that follows a palette everywhere
        QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
