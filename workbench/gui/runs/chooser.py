"""The dialog that asks for a log's reward and axis, and shows what each choice would give."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.panels.canvas import PlotCanvas
from workbench.gui.theme import Theme
from workbench.gui.widgets import plain_label
from workbench.importers.axes import ROW
from workbench.importers.seeds import Grouping
from workbench.plots.plot import Axis, Line, Plot, padded_limits, visible
from workbench.studies.importing import Choices, Options

_GROUPINGS: dict[Grouping, str] = {
    "names": "runs whose names differ only in a seed",
    "all": "all runs",
    "none": "none: keep every run apart",
}


class Chooser(QDialog):
    chosen = Signal(Options)

    def __init__(
        self, name: str, choices: Choices, before: Options, theme: Theme, parent: QWidget
    ) -> None:
        """Make the dialog. `before` is what was chosen last time, if anything was."""
        super().__init__(parent)
        self.setWindowTitle("Import")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(820, 480)
        self._previews = choices.previews
        self._theme = theme

        self.series = QListWidget()
        self.series.addItems(list(choices.previews))
        self.series.setAccessibleName("Reward")
        self.series.setFixedWidth(260)
        self.preview = PlotCanvas()
        self.axis = QComboBox()
        self.grouping = QComboBox()
        self.grouping.addItems(list(_GROUPINGS.values()))
        self.grouping.setCurrentIndex(list(_GROUPINGS).index(before.grouping or "names"))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)

        middle = QHBoxLayout()
        middle.addWidget(self.series)
        middle.addWidget(self.preview, stretch=1)
        form = QFormLayout()
        form.addRow("Plot it &against", self.axis)
        form.addRow("&Seeds of one arm", self.grouping)
        column = QVBoxLayout(self)
        heading = f"Which series of {name} is the reward? All the others are kept too."
        column.addWidget(plain_label(heading, wrap=True))
        column.addLayout(middle, stretch=1)
        column.addLayout(form)
        if choices.question:
            column.addWidget(plain_label(choices.question, wrap=True, muted=True))
        column.addWidget(buttons)
        self.start.setDefault(True)

        self.series.currentTextChanged.connect(self._offer_axes)
        self.axis.currentIndexChanged.connect(self._show_preview)
        buttons.accepted.connect(self._import)
        buttons.rejected.connect(self.reject)
        names = list(choices.previews)
        self.series.setCurrentRow(names.index(before.reward) if before.reward in names else 0)
        self.axis.setCurrentIndex(max(self.axis.findData(before.x), 0))
        self.start.setEnabled(bool(names))

    def _offer_axes(self, series: str) -> None:
        before = self.axis.currentData()
        with QSignalBlocker(self.axis):
            self.axis.clear()
            for axis in self._previews[series]:
                self.axis.addItem("the row's number, as episodes" if axis == ROW else axis, axis)
            self.axis.setCurrentIndex(max(self.axis.findData(before), 0))
        self._show_preview()

    def _show_preview(self) -> None:
        series = self.series.currentItem().text()
        x, y = self._previews[series][self.axis.currentData()]
        plot = Plot(
            x=Axis(self.axis.currentText(), padded_limits(x, 0.02)),
            y=Axis(series, padded_limits(y)),
            marks=[visible(Line(x, y, "blue", width=1))],
            note="A sample of the points of one run.",
        )
        self.preview.show_plot(plot, self._theme)

    def _import(self) -> None:
        grouping = list(_GROUPINGS)[self.grouping.currentIndex()]
        options = Options(self.series.currentItem().text(), self.axis.currentData(), grouping)
        self.accept()
        self.chosen.emit(options)
