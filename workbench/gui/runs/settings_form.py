"""A form made from a config: a field for each setting, and a tab for each section."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import groupby

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabWidget,
    QWidget,
)

from workbench.core.settings import Setting, Settings, Source, describe, explain_sources
from workbench.gui.number_field import NumberField
from workbench.gui.runs.arms_form import ArmsForm
from workbench.gui.runs.task_picker import TaskPicker
from workbench.gui.runs.tick_row import TickRow
from workbench.gui.widgets import plain_label, plain_tip

Field = QLineEdit | NumberField | QComboBox

_SOURCE, _RECORDED = "task.env", "task.record"
_ACRONYMS = {"vae": "VAE", "rnn": "MDN-RNN", "ppo": "PPO"}
_WORDS = _ACRONYMS | {
    "kl": "KL",
    "gae": "GAE",
    "bptt": "BPTT",
    "env": "environment",
    "envs": "environments",
}
_SYMBOLS = ("z", "h", "x", "y")
_LABELS = {
    "training.steps": "Training steps",
    _RECORDED: "Record signals",
    "network.hidden": "Hidden units",
}


def label_for(name: str) -> str:
    """Words for a setting's name, as "KL weight" for kl_weight."""
    words = [_WORDS.get(word, word) for word in name.split("_")]
    label = " ".join(words)
    return label if words[0] in _SYMBOLS else label[0].upper() + label[1:]


class SettingsForm(QTabWidget):
    """The tabs of settings, and last that of the arms.

    If a config names its `COMMON` settings, they come first, and the other sections are folded.

    Attributes:
        more: Unfolds those sections.
        picker: Chooses a task from a file, if the config takes one.
        compared: For each common setting with choices, the boxes that make arms of them.
    """

    edited = Signal()
    arm_ticked = Signal()

    def __init__(self, arms: ArmsForm) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self.picker: TaskPicker | None = None
        self.compared: dict[str, TickRow] = {}
        self._arms = arms
        self._has_common = self._has_tags = False
        self.more = QCheckBox("Show all settings")
        self.more.toggled.connect(self._fold)
        self.setCornerWidget(self.more)
        arms.edited.connect(self._follow_arms)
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
        self._has_common, self._has_tags = bool(config.COMMON), bool(explain_sources(config))
        settings = list(describe(config))
        self.fields = {setting.key: self._field(setting) for setting in settings}
        self.picker, self.compared = None, {}
        if common := [setting for setting in settings if setting.key in config.COMMON]:
            self.insertTab(0, self._page(common, self._aids(common)), "Basics")
        rare = (setting for setting in settings if setting not in common)
        for section, members in groupby(rare, key=lambda setting: setting.section):
            title = _ACRONYMS.get(section, section.capitalize())
            self.insertTab(self.count() - 1, self._page(list(members), {}), title)
        self._fold()
        self._follow_arms()
        titles = [self.tabText(at) if self.isTabVisible(at) else "" for at in range(self.count())]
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

    def _fold(self) -> None:
        self.more.setVisible(self._has_common)
        for index in range(self.count() - 1):
            self.setTabVisible(index, not index or self.more.isChecked() or not self._has_common)

    def _aids(self, common: list[Setting]) -> dict[str, QWidget]:
        """Make the widgets that fill in common settings by mouse, by those settings' keys."""
        aids: dict[str, QWidget] = {}
        env, record = map(self.fields.get, (_SOURCE, _RECORDED))
        if isinstance(env, QLineEdit) and isinstance(record, QLineEdit):
            self.picker = TaskPicker(env, record)
            aids |= {_SOURCE: self.picker, _RECORDED: self.picker.signals}
        for setting in common:
            if setting.choices:
                self.compared[setting.key] = ticks = TickRow(setting.choices)
                ticks.toggled.connect(partial(self._arms.set_arm, setting.key))
                ticks.toggled.connect(self.arm_ticked)
                aids[setting.key] = QWidget()
                row = QHBoxLayout(aids[setting.key])
                row.setContentsMargins(0, 0, 0, 0)
                row.addWidget(plain_label("or compare"))
                row.addWidget(ticks, stretch=1)
        return aids

    def _follow_arms(self) -> None:
        for key, ticks in self.compared.items():
            ticks.tick([value for value in ticks.boxes if self._arms.has_arm(key, value)])
            ticked = sum(box.isChecked() for box in ticks.boxes.values())
            self.fields[key].setEnabled(not 0 < ticked == len(self._arms.rows))

    def _page(self, settings: list[Setting], aids: Mapping[str, QWidget]) -> QScrollArea:
        page = QWidget()
        grid = QGridLayout(page)
        for setting in settings:
            row, field = grid.rowCount(), self.fields[setting.key]
            grid.addWidget(plain_label(_LABELS.get(setting.key) or label_for(setting.name)), row, 0)
            grid.addWidget(field, row, 1)
            if self._has_tags:
                grid.addWidget(_source_tag(setting, field), row, 2)
            if aid := aids.get(setting.key):
                grid.addWidget(aid, row + 1, 1, Qt.AlignmentFlag.AlignTop)
            help_text = plain_label(setting.help, wrap=True, muted=True)
            grid.addWidget(help_text, row, 3, 2 if aid else 1, 1)
        grid.setColumnMinimumWidth(0, 135)
        grid.setColumnStretch(3, 1)
        grid.setHorizontalSpacing(12)
        grid.setRowStretch(grid.rowCount(), 1)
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
