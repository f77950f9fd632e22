"""The window's docks and panels. A panel computes nothing: it shows what its view returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal, qCritical
from PySide6.QtGui import QAction, QPalette, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QHBoxLayout,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.core.messages import cautions_in
from workbench.export.tables import as_spreadsheet_text
from workbench.export.tidying import without_repeats
from workbench.gui import dialogs
from workbench.gui.drawing import Waiting
from workbench.gui.panels.canvas import PlotCanvas, ready_to_paint
from workbench.gui.panels.controls import ControlStrip
from workbench.gui.panels.placeholder import Placeholder, ProgressStrip
from workbench.gui.panels.table_view import TableView, same_cells, widest_texts
from workbench.gui.theme import Theme
from workbench.gui.turns import Task
from workbench.gui.veil import Veil
from workbench.gui.widgets import (
    ElidedLabel,
    new_action,
    plain_label,
    plain_tip,
    show_explanation,
    smaller,
    tight_column,
    tool_button,
)
from workbench.gui.workspace import Workspace
from workbench.plots.logarithmic import with_linear_x
from workbench.plots.plot import Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View

_ROW_PADDING = 4  # pixels
_LINES_BESIDE_ROWS = 7  # for the title, the header, a caution and a few more rows


class Dock(QDockWidget):
    """A dock with buttons in its title bar."""

    def __init__(self, name: str, title: str, content: QWidget) -> None:
        super().__init__(title)
        self.setObjectName(name)
        self.setWidget(content)
        self._buttons: list[tuple[QAction, str]] = []
        self._heading = heading = ElidedLabel()
        heading.setText(title)
        heading.setToolTip("")
        heading.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.setTitleBarWidget(bar := QWidget())
        bar.setObjectName("title-bar")
        self._bar = QHBoxLayout(bar)
        self._bar.setContentsMargins(6, 0, 0, 0)
        self._bar.setSpacing(0)
        self._bar.addWidget(heading, stretch=1)
        self.add_button(
            new_action(self, "Hide (the View menu brings it back)", self.close), "close"
        )

    def add_button(self, action: QAction, icon: str, *, with_text: bool = False) -> QToolButton:
        button = tool_button(action, with_text=with_text)
        button.setIconSize(QSize(14, 14))
        button.setFixedHeight(20)
        self._bar.insertWidget(1, button)
        self._buttons.append((action, icon))
        return button

    def restyle(self, theme: Theme) -> None:
        for action, icon in self._buttons:
            action.setIcon(theme.icon(icon, muted=True))


class ViewPanel(Dock):
    """Shows a view of the selection, or why it cannot. A hidden panel catches up when shown.

    Attributes:
        on_page: Whether it is on the page on show. Any other may belong to another study than the
            run's, and must not draw if Qt shows it while restoring a layout.
        leads: Whether the page opens with its finding.
        explanation: The view's whole note, which its help mark shows.
        caution: The part of it that stays in sight.
    """

    reported = Signal(str)
    exporting = Signal(View, bool)  # and whether straight to the tray

    def __init__(self, view: View, workspace: Workspace, content: QWidget) -> None:
        self._pages = QStackedWidget()
        self.progress = ProgressStrip(workspace.analyst)
        self.caution = plain_label(wrap=True)
        self.caution.setFont(smaller(self.caution.font()))
        self.caution.setContentsMargins(6, 0, 6, 3)
        self.caution.hide()
        holder = QWidget(autoFillBackground=True)
        holder.setBackgroundRole(QPalette.ColorRole.Base)
        tight_column(holder, self._pages, self.caution, self.progress).setStretch(0, 1)
        super().__init__(view.name, view.title, holder)
        self.view = view
        self.on_page = False
        self.leads = False
        self._workspace = workspace
        self.veil = Veil(holder, workspace, "Drawing…")
        self._drawn_subject: object = None
        self.placeholder = Placeholder(workspace.analyst)
        self.placeholder.undo.clicked.connect(lambda: workspace.select(self._without_choices()))
        self._pages.addWidget(content)
        self._pages.addWidget(self.placeholder)
        self._pages.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.export = new_action(self, "Export…", lambda: self.exporting.emit(view, False))
        self._export_button = self.add_button(self.export, "export")
        self.explanation = ""
        self.help = new_action(self, "What this shows", self._explain)
        self._help_button = self.add_button(self.help, "help")
        self._help_button.hide()
        to_tray = new_action(
            self, "Add to the figure tray", lambda: self.exporting.emit(view, True)
        )
        self._pages.addActions([self.export, to_tray])
        self.to_tray = to_tray
        to_tray.setIconText("Collect")
        to_tray.setToolTip("Collect this plot in the figure tray, to combine it with others")
        self._tray_button = self.add_button(to_tray, "tray")
        self._tray_button.setVisible(view.kind == "plot")
        workspace.changed.connect(self.redraw)
        workspace.restyled.connect(self._restyle)
        workspace.pointed.connect(self._follow_pointer)
        self.blank()

    def set_main(self, is_main: bool) -> None:
        """Mark the page's main panel, by a bold title and by words on its Export button."""
        font = self._heading.font()
        font.setBold(is_main)
        self._heading.setFont(font)
        roles, styles = QPalette.ColorRole, Qt.ToolButtonStyle
        self._heading.setForegroundRole(roles.WindowText if is_main else roles.PlaceholderText)
        style = styles.ToolButtonTextBesideIcon if is_main else styles.ToolButtonIconOnly
        self._export_button.setToolButtonStyle(style)
        self._tray_button.setToolButtonStyle(style)

    @property
    def has_content(self) -> bool:
        return self._pages.currentWidget() is not self.placeholder

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.redraw()

    def redraw(self) -> None:
        if self.on_page and self.isVisible():
            if not self.veil.isHidden():
                self.veil.lower_soon()  # so that it says why it is there
            self._workspace.turns.do(self._draw_now)

    def blank(self) -> None:
        """Empty the panel until it is next drawn, so that it never shows another run's numbers."""
        self.placeholder.clear()
        self._pages.setCurrentWidget(self.placeholder)
        self._set_note("", "")
        self._set_title("")
        self.progress.hide()
        self.veil.lower_soon(at_once=True)

    def _draw_now(self) -> Task[None]:
        if self.on_page and self.isVisible():
            with self._contain_faults():
                yield from self._draw()
                self._pages.setCurrentIndex(0)
                self._follow_pointer()
            self._drawn_subject = self._workspace.subject
            self.veil.lift()

    def _draw(self) -> Task[None]:
        drawn, is_complete = yield from self._draw_so_far()
        yield from self._show(drawn, is_complete)
        self._show_note(drawn, is_complete)
        self._set_title(drawn.title if isinstance(drawn, Plot) else "")

    def _draw_so_far(self) -> Task[tuple[Plot | Table, bool]]:
        """Draw the view as far as its analysis has come, and say whether it is complete."""
        try:
            drawn = yield from self._workspace.draw(self.view, self.redraw)
        except Waiting as waiting:
            if waiting.so_far is None:
                raise
            self.progress.follow(waiting)
            return waiting.so_far, False
        self.progress.hide()
        return drawn, True

    def _show_note(self, drawn: Plot | Table, is_complete: bool) -> None:
        """Show the note and the finding of a plot or a table.

        An incomplete result has no finding yet. The leading panel's stands above the page.
        """
        note = drawn.note if is_complete else drawn.note.replace(drawn.finding, "", 1)
        cautions = cautions_in(drawn.note)
        if self.leads:
            cautions = cautions.replace(drawn.finding, "", 1)
        if isinstance(drawn, Table) and not drawn.rows:  # its note says why
            cautions = note
        self._set_note(note.strip(), cautions.strip())

    def _set_title(self, title: str) -> None:
        self.setWindowTitle(title or self.view.title)
        self._heading.setText(title or self.view.title)
        self._heading.setToolTip("")

    def _set_note(self, explanation: str, caution: str) -> None:
        self.explanation = explanation
        self.help.setToolTip(plain_tip(explanation))
        self._help_button.setVisible(bool(explanation))
        self.caution.setText(caution)
        self.caution.setVisible(bool(caution))

    def _explain(self) -> None:
        show_explanation(self._help_button, self.explanation)

    def _follow_pointer(self) -> None:
        if self.isVisible() and self.has_content:
            self._mark(self._workspace.pointed_neuron, self._workspace.pointed_run)

    @contextmanager
    def _contain_faults(self) -> Iterator[None]:
        """Show any fault of the block in this panel, in place of the last selection's numbers."""
        try:
            yield
        except Exception as error:
            self.progress.hide()
            self._set_note("", "")
            self._set_title("")
            self.placeholder.explain(error, self._without_choices() != self._workspace.selection)
            self._pages.setCurrentWidget(self.placeholder)
            if not isinstance(error, WorkbenchError):
                qCritical(ascii(error))

    def _without_choices(self) -> Selection:
        """Return the selection without the choices that were made in this panel.

        A choice that leads to an error, or to a long wait, takes its own control away.
        """
        selection = self._workspace.selection
        return selection.with_choices(**dict.fromkeys(self.view.choices, ""))

    def _restyle(self) -> None:
        self.restyle(self._workspace.theme)
        self.redraw()

    def _show(self, drawn: Plot | Table, is_complete: bool) -> Task[None]:
        raise NotImplementedError

    def _mark(self, neuron: int | None, run: str) -> None:
        raise NotImplementedError


class PlotPanel(ViewPanel):
    scrubbed = Signal()

    def __init__(self, view: View, workspace: Workspace) -> None:
        self.canvas = PlotCanvas()
        self.controls = ControlStrip()
        content = QWidget()
        tight_column(content, self.canvas, self.controls).setStretch(0, 1)
        super().__init__(view, workspace, content)
        self._pages.addAction(new_action(self, "Reset zoom", self.canvas.show_all))
        self.canvas.cursor_moved.connect(self._cursor_moved)
        self.canvas.selected.connect(workspace.select)
        self.canvas.path_clicked.connect(self._scrub_to)
        self.canvas.pointed.connect(workspace.point_at)
        self.controls.selected.connect(workspace.select)
        workspace.stepped.connect(self._follow_step)

    def _show(self, drawn: Plot | Table, is_complete: bool) -> Task[None]:
        assert isinstance(drawn, Plot)
        workspace, step = self._workspace, self._workspace.step
        plot = with_linear_x(without_repeats(drawn))
        marks = yield from workspace.compute(lambda: ready_to_paint(plot.marks_at(step)))
        self.controls.show_controls(plot.controls)
        self.canvas.show_plot(plot, workspace.theme, marks[len(plot.marks) :])
        self.canvas.show_cursors(workspace.step, workspace.checkpoint_index)
        if step != workspace.step:
            workspace.turns.do(self._draw_frame)

    def _mark(self, neuron: int | None, run: str) -> None:
        self.canvas.mark(neuron, run)

    def _scrub_to(self, step: int) -> None:
        self.scrubbed.emit()
        self._workspace.go_to_step(step)

    def _follow_step(self) -> None:
        if self.isVisible() and self.has_content:
            self.canvas.show_cursors(self._workspace.step, self._workspace.checkpoint_index)
            if self.canvas.plot and self.canvas.plot.frames:
                self.veil.lower_soon()
                self._workspace.turns.do(self._draw_frame)

    def _draw_frame(self) -> Task[None]:
        workspace, plot, step = self._workspace, self.canvas.plot, self._workspace.step
        if plot and plot.frames and self.has_content and self._drawn_subject is workspace.subject:
            with self._contain_faults():
                frame = yield from workspace.compute(lambda: ready_to_paint(plot.frame(step)))
                self.canvas.show_frame(frame)
            self.veil.lift()

    def _cursor_moved(self, index: int) -> None:
        cursor = self.canvas.plot.cursor if self.canvas.plot else None
        assert cursor is not None
        now = self._workspace.selection
        if cursor.opens_episode is not None and now.seed is None and not now.task_changes:
            self._workspace.select_episode(cursor.opens_episode)
        if cursor.sets == "step":
            self._scrub_to(index)
        else:
            self._workspace.select_checkpoint(index)


class TablePanel(ViewPanel):
    """Shows a table.

    Attributes:
        filled: Emitted with a height that is enough for the panel, once its table is complete.
    """

    filled = Signal(int)

    def __init__(self, view: View, workspace: Workspace) -> None:
        self.table = TableView()
        super().__init__(view, workspace, self.table)
        self.copy = new_action(self, "Copy", lambda: workspace.do_for_run(self._copy))
        self.copy.setToolTip("Copy the table, ready to paste into a spreadsheet")
        self.add_button(self.copy, "copy")
        self._pages.addAction(self.copy)
        self.table.chosen.connect(self._row_chosen)
        self.table.pointed.connect(workspace.point_at)
        self.table.worst_chosen.connect(
            workspace.open_at_failure, Qt.ConnectionType.QueuedConnection
        )
        self.table.tools.seed_typed.connect(
            lambda text: workspace.do_for_run(partial(self._open_seed, text))
        )

    def _show(self, drawn: Plot | Table, is_complete: bool) -> Task[None]:
        assert isinstance(drawn, Table)
        workspace, before = self._workspace, self.table.model.table
        widest = yield from workspace.compute(
            lambda: None if same_cells(drawn, before) else widest_texts(drawn)
        )
        self.table.show_table(drawn, widest, workspace.selection, is_complete)
        if is_complete and not drawn.selects:
            line = self.fontMetrics().height() + _ROW_PADDING
            warned = self.fontMetrics().horizontalAdvance(cautions_in(drawn.note)) // self.width()
            self.filled.emit(line * (len(drawn.rows) + warned + _LINES_BESIDE_ROWS))
        if workspace.run:
            study = workspace.run.study
            self.table.tools.offer_seed(study.wording.seed_name if study.has("runner") else "")

    def restyle(self, theme: Theme) -> None:
        super().restyle(theme)
        self.table.tools.histogram.theme = theme

    def _mark(self, neuron: int | None, run: str) -> None:
        self.table.mark(neuron)

    def _open_seed(self, text: str) -> Task[None]:
        with dialogs.report_errors(self):
            if not text.isdecimal() or len(text) > 20:
                raise WorkbenchError(f"{text[:30]!r} is not a whole number from 0 up")
            yield from self._workspace.open_seed(int(text))

    def _row_chosen(self, part: str, keys: list[int]) -> None:
        now, before = self._workspace.selection, self._workspace.subject
        self._workspace.select(
            now.with_episode(keys[0]) if part == "episode" else now.with_neurons(keys)
        )
        if self._drawn_subject is before:  # choosing a row changes none, and the next may follow
            self._drawn_subject = self._workspace.subject
            self.veil.lift()

    def _copy(self) -> Task[None]:
        with dialogs.report_errors(self):
            table = yield from self._workspace.draw(self.view)
            assert isinstance(table, Table)
            lines = [
                "\t".join(column.title for column in table.columns),
                *("\t".join(map(as_spreadsheet_text, row)) for row in table.texts()),
            ]
            QApplication.clipboard().setText("\n".join([*lines, table.note]))
            self.reported.emit(f"Copied {self.view.title}")
