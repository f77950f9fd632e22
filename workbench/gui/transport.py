"""The transport bar: the step within the episode, and the checkpoint within training."""

import time

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QLabel, QSlider, QToolBar

from workbench.gui.widgets import JumpingSlider, new_action, plain_label
from workbench.gui.workspace import Workspace

_SHORTEST_TICK_MS = 20
_PLAYBACK_RATES = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_PAUSE_BEFORE_LOOP = 0.7  # seconds, to read how the episode ended


class TransportBar(QToolBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Transport", movable=False)
        self.setObjectName("transport")
        self._workspace = workspace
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

        self.speed = QComboBox()
        self.speed.setToolTip("Playback speed")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.addItems([f"{speed:g}×" for speed in _PLAYBACK_RATES])
        self.speed.currentIndexChanged.connect(self._set_speed)
        self.speed.setCurrentIndex(_PLAYBACK_RATES.index(1))
        self.step_slider = JumpingSlider("Step")
        self.checkpoint_slider = JumpingSlider("Checkpoint")
        self.step_slider.valueChanged.connect(self._go_to)
        self.checkpoint_slider.valueChanged.connect(workspace.select_checkpoint)
        self.checkpoint_slider.setMaximumWidth(240)
        self.checkpoint_slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.checkpoint_slider.setToolTip(
            "The same episode at each stage of learning (Shift+Left, Shift+Right)"
        )
        self.step_label = self._label("step 00000 of 00000")
        self.checkpoint_label = self._label("after 00,000,000 episodes")

        self.addActions(self.step_actions)
        for widget in (self.speed, self._label(""), self.step_slider, self.step_label):
            self.addWidget(widget)
        self.addSeparator()
        for widget in (self._label("Checkpoint"), self.checkpoint_slider, self.checkpoint_label):
            self.addWidget(widget)

        workspace.changed.connect(self._show_selection)
        workspace.stepped.connect(self._show_step)
        workspace.restyled.connect(self._restyle)

    def pause(self) -> None:
        if self.timer.isActive():
            self._play_or_pause()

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
        return (run.study.steps_per_second if run else 1) * _PLAYBACK_RATES[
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
            if self._workspace.step == self._workspace.steps - 1:
                self._workspace.go_to_step(0)
            self._moved_at = time.monotonic()
            self.timer.start()
        self._restyle()

    def _tick(self) -> None:
        workspace = self._workspace
        waited = time.monotonic() - self._moved_at
        if workspace.step < workspace.steps - 1:
            steps = max(round(waited * self._steps_per_second), 1)  # skips what it cannot draw
            self._moved_at += min(steps / self._steps_per_second, waited)
            workspace.go_to_step(workspace.step + steps)
        elif not self.loop.isChecked():
            self.pause()
        elif waited > _PAUSE_BEFORE_LOOP:
            self._moved_at += waited
            workspace.go_to_step(0)

    def _show_selection(self) -> None:
        workspace = self._workspace
        self._set_speed()
        for action in self.step_actions:
            action.setEnabled(workspace.steps > 0)
        self.checkpoint_slider.show_position(workspace.checkpoint_index, len(workspace.checkpoints))
        if workspace.run is None or workspace.checkpoint is None:
            self.checkpoint_label.clear()
        else:
            name = workspace.run.study.checkpoint_name(workspace.run, workspace.checkpoint)
            self.checkpoint_label.setText(name)
        self._show_step()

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
