"""The transport bar: the step within the episode, and the checkpoint within training."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QSlider,
    QToolBar,
    QWidget,
)

from workbench.compute.jobs import NotReady
from workbench.core.errors import WorkbenchError
from workbench.gui import dialogs
from workbench.gui.playback.branch import BranchDialog, read_options
from workbench.gui.playback.marks import StepMark
from workbench.gui.playback.pair_bar import PairBar
from workbench.gui.playback.timeline import TimelineSlider
from workbench.gui.turns import Task
from workbench.gui.veil import Veil
from workbench.gui.widgets import JumpingSlider, new_action, plain_label, tight_column, tool_button
from workbench.gui.workspace import Workspace
from workbench.runs.trust import NeedsUser

_SHORTEST_TICK_MS = 20
_PLAYBACK_RATES = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_PAUSE_BEFORE_LOOP = 0.7  # seconds, to read how the episode ended


class TransportBar(QToolBar):
    """The bar that plays an episode, and chooses the step and the checkpoint.

    `notes` gives the marks of the user's notes on the episode that is on show.
    """

    span_exporting = Signal()
    needs_user = Signal(NeedsUser)

    def __init__(self, workspace: Workspace, notes: Callable[[], Sequence[StepMark]]) -> None:
        super().__init__("Transport", movable=False)
        self.setObjectName("transport")
        self._workspace = workspace
        self._notes = notes
        self._moved_at = 0.0  # when playback was due to reach this step
        self.toggleViewAction().setVisible(False)
        self.timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)

        self.first = new_action(self, "First step", lambda: self._go_to(0), "Home")
        self.back = new_action(self, "Step back", lambda: self._go_to(workspace.step - 1), "Left")
        self.play = new_action(self, "Play or pause", self._play_or_pause, "Space")
        self.forward = new_action(
            self, "Step forward", lambda: self._go_to(workspace.step + 1), "Right"
        )
        self.last = new_action(self, "Last step", lambda: self._go_to(workspace.steps), "End")
        self.loop = new_action(self, "Loop", lambda: None, "Ctrl+L")
        self.loop.setCheckable(True)
        self.earlier = new_action(
            self, "Earlier checkpoint", lambda: self._shift_checkpoint(-1), "Shift+Left"
        )
        self.later = new_action(
            self, "Later checkpoint", lambda: self._shift_checkpoint(1), "Shift+Right"
        )
        self.step_actions = [self.first, self.back, self.play, self.forward, self.last, self.loop]
        self.step_slider = timeline = TimelineSlider()
        self.mark_actions = [
            new_action(self, "Previous mark", lambda: self._go_to_mark(-1), "["),
            new_action(self, "Next mark", lambda: self._go_to_mark(1), "]"),
            new_action(self, "Zoom the timeline in", lambda: timeline.zoom(2), "+", "="),
            new_action(self, "Zoom the timeline out", lambda: timeline.zoom(-2), "-"),
        ]
        self.range_actions = [
            new_action(self, "Begin the range at this step", self._begin_span, "I"),
            new_action(self, "End the range at this step", self._end_span, "O"),
        ]
        self.export_span = new_action(self, "Export the range…", self.span_exporting.emit)
        self.clear_span = new_action(self, "Clear the range", lambda: workspace.set_span(0, 0))
        self.pin = new_action(self, "Pin to compare", workspace.pin, "P")
        self.pin.setIconText("Pin")
        self.pin.setToolTip("Keep this beside another checkpoint, run or intervention (P)")
        self.branch = new_action(
            self, "Branch from this step…", lambda: workspace.turns.do(self._ask_to_branch), "B"
        )
        self.branch.setIconText("Branch…")
        self.branch.setToolTip("Do something else from this step, and see what follows (B)")
        self.pair = PairBar(workspace)
        self._veil = Veil(timeline, workspace)

        self.speed = QComboBox()
        self.speed.setToolTip("Playback speed")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.addItems([f"{speed:g}×" for speed in _PLAYBACK_RATES])
        self.speed.currentIndexChanged.connect(self._set_speed)
        self.speed.setCurrentIndex(_PLAYBACK_RATES.index(1))
        self.checkpoint_slider = JumpingSlider("Checkpoint")
        self.step_slider.valueChanged.connect(self._go_to)
        self.checkpoint_slider.valueChanged.connect(workspace.select_checkpoint)
        timeline.spanned.connect(workspace.set_span)
        timeline.addActions(
            [*self.mark_actions, *self.range_actions, self.export_span, self.clear_span]
        )
        timeline.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.checkpoint_slider.setFixedWidth(200)
        self.checkpoint_slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.checkpoint_slider.setToolTip(
            "The same episode at each stage of learning (Shift+Left, Shift+Right)"
        )
        self.step_label = self._label("step 00000 of 00000")
        self.checkpoint_label = self._label("after 00,000,000 episodes")

        self.span_label = plain_label()
        self._span_parts = [
            self.span_label,
            tool_button(self.export_span, with_text=True),
            tool_button(self.clear_span),
        ]
        self._lay_out()

        workspace.span_changed.connect(self._show_span)
        workspace.changed.connect(self._show_selection)
        workspace.stepped.connect(self._show_step)
        workspace.restyled.connect(self._restyle)

    def pause(self) -> None:
        if self.timer.isActive():
            self._play_or_pause()

    def show_marks(self) -> None:
        marks = self._workspace.marks.marks
        self.step_slider.marks = [*marks[:1], *self._notes(), *marks[1:]]
        self.step_slider.update()

    def _lay_out(self) -> None:
        row = QHBoxLayout()
        row.setSpacing(2)
        for action in self.step_actions:
            row.addWidget(tool_button(action))
        row.addWidget(self.speed)
        row.addWidget(self.step_label)
        for action in (self.pin, self.branch):
            row.addWidget(tool_button(action, with_text=True))
        row.addStretch()
        for widget in self._span_parts:
            row.addWidget(widget)
        row.addStretch()
        for widget in (self._label("Checkpoint"), self.checkpoint_slider, self.checkpoint_label):
            row.addWidget(widget)
        holder = QWidget()
        holder.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        tight_column(holder, self.pair, self.step_slider).addLayout(row)
        holder.setMinimumWidth(600)  # or the toolbar would fold all of it away in a narrow window
        self.addWidget(holder)

    def _go_to_mark(self, direction: int) -> None:
        now = self._workspace.step
        ahead = [mark.step for mark in self.step_slider.marks if (mark.step - now) * direction > 0]
        if ahead:
            self._go_to(min(ahead, key=lambda step: abs(step - now)))

    @property
    def _played_steps(self) -> tuple[int, int]:
        return self._workspace.span or (0, self._workspace.steps - 1)

    def _begin_span(self) -> None:
        step, last = self._workspace.step, self._played_steps[1]
        self._workspace.set_span(step, last if step < last else self._workspace.steps)

    def _end_span(self) -> None:
        step, first = self._workspace.step, self._played_steps[0]
        self._workspace.set_span(first if first < step else 0, step)

    def _ask_to_branch(self) -> Task[None]:
        self.pause()
        workspace = self._workspace
        if workspace.run is None:
            return
        with dialogs.report_errors(self.window()):
            try:
                reading = partial(read_options, workspace.run, workspace.pinned)
                options = yield from workspace.compute(reading)
                BranchDialog(workspace, options, self.window()).open()
            except NeedsUser as need:
                self.needs_user.emit(need)
            except NotReady:
                raise WorkbenchError(
                    "The episode is still being played. Branch once it shows"
                ) from None

    def _label(self, widest: str) -> QLabel:
        label = plain_label(widest)
        label.setContentsMargins(6, 0, 6, 0)
        label.setFixedWidth(label.sizeHint().width())  # or the sliders would move under the mouse
        return label

    def _go_to(self, step: int) -> None:
        self.pause()
        self._workspace.go_to_step(step)

    def _shift_checkpoint(self, by: int) -> None:
        self._workspace.select_checkpoint(self._workspace.checkpoint_index + by)

    @property
    def _steps_per_second(self) -> float:
        run = self._workspace.run
        return (run.browser.steps_per_second if run else 1) * _PLAYBACK_RATES[
            self.speed.currentIndex()
        ]

    def _set_speed(self) -> None:
        interval = max(round(1000 / self._steps_per_second), _SHORTEST_TICK_MS)
        if interval != self.timer.interval():
            self.timer.setInterval(interval)

    def _play_or_pause(self) -> None:
        if self.timer.isActive():
            self.timer.stop()
        else:
            first, last = self._played_steps
            if not first <= self._workspace.step < last:
                self._workspace.go_to_step(first)
            self._moved_at = time.monotonic()
            self.timer.start()
        self._restyle()

    def _tick(self) -> None:
        workspace = self._workspace
        waited = time.monotonic() - self._moved_at
        first, last = self._played_steps
        if workspace.step < last:
            steps = max(round(waited * self._steps_per_second), 1)  # skips what it cannot draw
            self._moved_at += min(steps / self._steps_per_second, waited)
            workspace.go_to_step(min(workspace.step + steps, last))
        elif not self.loop.isChecked():
            self.pause()
        elif waited > _PAUSE_BEFORE_LOOP:
            self._moved_at += waited
            workspace.go_to_step(first)

    def _show_selection(self) -> None:
        workspace = self._workspace
        self._set_speed()
        for action in (*self.step_actions, *self.mark_actions, *self.range_actions):
            action.setEnabled(workspace.steps > 0)
        for action in (self.pin, self.branch):
            action.setEnabled(workspace.steps > 0 and workspace.checkpoint is not None)
        self.checkpoint_slider.show_position(workspace.checkpoint_index, len(workspace.checkpoints))
        if workspace.run is None or workspace.checkpoint is None:
            self.checkpoint_label.clear()
        else:
            name = workspace.run.wording.checkpoint_name(workspace.checkpoint)
            self.checkpoint_label.setText(name)
        self._show_step()
        self._show_span()
        self.show_marks()
        self._veil.lift()

    def _show_span(self) -> None:
        span = self.step_slider.span = self._workspace.span
        self.span_label.setText(f"steps {span[0]:,} to {span[1]:,} " if span else "")
        for part in self._span_parts:
            part.setVisible(span is not None)
        for action in (self.export_span, self.clear_span):
            action.setEnabled(span is not None)
        self.step_slider.update()

    def _show_step(self) -> None:
        step = self._workspace.step
        steps = self._workspace.steps
        self.step_slider.show_position(step, steps)
        self.step_label.setText(f"step {step} of {steps - 1}" if steps else "")

    def _restyle(self) -> None:
        playing = self.timer.isActive()
        icons = (
            "first",
            "back",
            "pause" if playing else "play",
            "forward",
            "last",
            "loop",
        )
        for action, icon in zip(self.step_actions, icons, strict=True):
            action.setIcon(self._workspace.theme.icon(icon))
        for action, icon in (
            (self.pin, "pin"),
            (self.branch, "branch"),
            (self.pair.unpin, "close"),
            (self.export_span, "export"),
            (self.clear_span, "close"),
        ):
            action.setIcon(self._workspace.theme.icon(icon))
        self.step_slider.theme = self._workspace.theme
        self.step_slider.update()
