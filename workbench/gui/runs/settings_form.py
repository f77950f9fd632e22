"""A form made from a config: a tab for each section, a field for each setting."""

from collections.abc import Iterable
from itertools import groupby

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QGridLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabWidget,
    QWidget,
)

from workbench.core.settings import Setting, Settings, Source, describe
from workbench.gui.number_field import NumberField
from workbench.gui.widgets import plain_label, plain_tip

Field = QLineEdit | NumberField | QComboBox

_ACRONYMS = {"vae": "VAE", "rnn": "MDN-RNN", "ppo": "PPO"}
_WORDS = _ACRONYMS | {
    "kl": "KL",
    "gae": "GAE",
    "bptt": "BPTT",
    "env": "environment",
    "envs": "environments",
}
_SYMBOLS = ("z", "h", "x", "y")


def label_for(name: str) -> str:
    """Words for a setting's name, as "KL weight" for kl_weight."""
    words = [_WORDS.get(word, word) for word in name.split("_")]
    label = " ".join(words)
    return label if words[0] in _SYMBOLS else label[0].upper() + label[1:]


class SettingsForm(QTabWidget):
    edited = Signal()

    def __init__(self, arms: QWidget) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        # This tab is never rebuilt. A scroll area goes on resizing a widget that has moved to
        # another, and the two then undo each other's sizes until the stack overflows.
        self.addTab(_scroll_area(arms), "Arms")

    def show_config(self, config: Settings) -> None:
        """Replace the tabs before Arms. The tab on show keeps its place if it has one."""
        shown = self.tabText(self.currentIndex()) if self.fields else None
        for old in [self.widget(index) for index in range(self.count() - 1)]:
            assert old is not None
            self.removeTab(0)
            old.deleteLater()
        self.fields = {}
        for section, members in groupby(describe(config), key=lambda setting: setting.section):
            title = _ACRONYMS.get(section, section.capitalize())
            self.insertTab(self.count() - 1, self._page(list(members)), title)
        titles = [self.tabText(index) for index in range(self.count())]
        self.setCurrentIndex(titles.index(shown) if shown in titles else 0)

    def values(self) -> list[tuple[str, str]]:
        return [
            (key, field.currentText() if isinstance(field, QComboBox) else field.text())
            for key, field in self.fields.items()
        ]

    def show_values(self, values: Iterable[tuple[str, str]]) -> None:
        """Put back the texts that `values` returned for a config of the same kind."""
        for key, text in values:
            field = self.fields[key]
            if isinstance(field, QComboBox):
                field.setCurrentText(text)
            else:
                (field.lineEdit() if isinstance(field, NumberField) else field).setText(text)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel:  # scrolling the page must not change a setting
            event.ignore()
            return True
        return False

    def _page(self, settings: list[Setting]) -> QScrollArea:
        page = QWidget()
        grid = QGridLayout(page)
        for row, setting in enumerate(settings):
            field = self._field(setting)
            help_text = plain_label(setting.help, wrap=True, muted=True)
            for column, widget in enumerate(
                (
                    plain_label(label_for(setting.name)),
                    field,
                    _source_tag(setting, field),
                    help_text,
                )
            ):
                grid.addWidget(widget, row, column)
        grid.setColumnMinimumWidth(0, 135)
        grid.setColumnStretch(3, 1)
        grid.setHorizontalSpacing(12)
        grid.setRowStretch(len(settings), 1)
        return _scroll_area(page)

    def _field(self, setting: Setting) -> Field:
        field: Field
        if setting.choices:
            field = QComboBox()
            field.addItems(setting.choices)
            field.setCurrentText(setting.value)
            field.setEnabled(len(setting.choices) > 1)
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.installEventFilter(self)
            field.currentTextChanged.connect(self.edited)
        elif isinstance(setting.value, str):
            field = QLineEdit(setting.value)
            field.setCursorPosition(0)
            field.textChanged.connect(self.edited)
        else:
            field = NumberField(setting.value)
            field.installEventFilter(self)
            field.textChanged.connect(self.edited)
        fitting = max(125, min(12 + 8 * len(str(setting.value)), 230))
        field.setFixedWidth(280 if setting.keeps_case else fitting)  # such text may be a path
        field.setAccessibleName(setting.key)
        field.setToolTip(plain_tip(f"{setting.key} must be {setting.allowed}."))
        self.fields[setting.key] = field
        return field


def _source_tag(setting: Setting, field: Field) -> QLabel:
    """Make the label that says, as the user types, whether a value is the paper's."""
    tag = plain_label(muted=True)
    tag.setMinimumWidth(tag.fontMetrics().horizontalAdvance("assumed "))

    def show_source(source: Source) -> None:
        whose = "The paper has" if setting.origin == "paper" else "We assume"
        values = " or ".join(map(str, setting.origin_values))
        tag.setText(source)
        tag.setToolTip(plain_tip(f"{whose} {values}." if source == "changed" else ""))

    show_source(setting.source)
    edited = field.currentTextChanged if isinstance(field, QComboBox) else field.textChanged
    edited.connect(lambda typed: show_source(setting.source_of(typed)))
    return tag


def _scroll_area(page: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(page)
    return area
