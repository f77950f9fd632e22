"""Pinning, branching, the timeline, and reading values, by mouse and keys."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

from tests.gui.user import LEFT
from tests.gym.tasks import Cue, Stateless
from workbench import Force, record
from workbench.gui.playback.branch import BranchDialog
from workbench.gui.runs.recording import SourceDialog
from workbench.plots.plot import HeatMap, Image

pytestmark = pytest.mark.slow

Key = Qt.Key
SHIFT = Qt.KeyboardModifier.ShiftModifier


def pair_text(user):
    user.wait_for_analyses()
    return user.window.transport.pair.label.text()


def on_timeline(user, step, y=9):
    return QPoint(round(user.window.transport.step_slider.x_of(step)), y)


def mark_names(user):
    return {mark.name: mark.step for mark in user.window.transport.step_slider.marks}


def test_two_checkpoints_play_one_start_under_one_cursor(user):
    late = user.curve("q-values")
    user.press(Key.Key_P)
    assert "Pinned" in pair_text(user)
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    assert "B: after 4,800,000 episodes; it scores 0.816" in pair_text(user)
    (beside,) = [
        line
        for line in user.canvas("q-values").plot.marks
        if getattr(line, "name", "") == "B: catch"
    ]
    assert (beside.y == late).all()
    user.press(Key.Key_End)
    assert user.workspace.step == len(late) - 1
    assert "B: step 18: catch; caught" in user.field_text()
    user.click(user.window.transport.pair.unpin)
    assert "B:" not in user.field_text()


def test_another_run_keeps_the_start_and_the_step(user):
    user.click_row("episodes", 8)
    user.press(Key.Key_Right)
    user.click(user.window.transport.pin)
    user.choose_run("capture-paper")
    assert pair_text(user).startswith("A: capture-paper")
    assert (user.workspace.selection.episode, user.workspace.step) == (8, 1)
    user.choose_run("racing")
    assert "different studies" in pair_text(user)
    assert user.window.panels["frame"].has_content


def test_two_heat_maps_share_a_scale_and_two_frames_stand_apart(launch):
    user = launch("cartpole")
    user.click(user.window.transport.pin)
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.wait_for_analyses()
    one, other = user.marks("activity", HeatMap)
    assert one.scale == other.scale
    right, left = user.marks("frame", Image)
    assert left.x[1] < right.x[0]


def test_a_branch_is_the_same_until_its_step(user):
    user.qtbot.mouseClick(user.window.transport.step_slider, LEFT, pos=on_timeline(user, 6))
    user.wait_for_analyses()
    user.click(user.window.transport.branch)
    dialog = user.dialog(BranchDialog)
    dialog.action.setCurrentText("catch")
    user.qtbot.mouseClick(dialog.branch, LEFT)
    assert (
        "B: action catch forced, step 6; it scores -0.1. Their actions part at step 6."
        in pair_text(user)
    )
    assert user.workspace.second.saved.intervention == Force((0,), 6, 6)
    assert mark_names(user)["B: missed"] == 6


def test_an_action_that_is_no_number_keeps_the_dialog_open(launch):
    user = launch("racing")
    user.click(user.window.transport.branch)
    dialog = user.dialog(BranchDialog)
    user.type_into(dialog.numbers, "left")
    user.qtbot.mouseClick(dialog.branch, LEFT)
    assert "'left' is not an action" in user.dismiss_message()
    assert dialog.isVisible()
    assert user.workspace.second is None


def test_a_racing_branch_covers_whole_decisions(launch, monkeypatch):
    user = launch("racing")
    branches = []
    monkeypatch.setattr(user.workspace, "branch", branches.append)
    user.click(user.window.transport.branch)
    dialog = user.dialog(BranchDialog)
    user.type_into(dialog.duration, 10)
    user.qtbot.mouseClick(dialog.branch, LEFT)
    assert (branches[0].first_step, branches[0].last_step) == (48, 59)


def test_a_click_in_a_branched_panel_leaves_the_saved_episode_selected(launch):
    user = launch("cartpole")
    user.click_row("episodes", 2)
    user.workspace.branch(Force((1,), 3))
    user.wait_for_analyses()
    user.drag("activity", (5, 12))
    selection = user.workspace.selection
    assert (selection.episode, selection.seed, selection.neuron) == (2, None, 12)


def test_a_run_that_cannot_be_played_asks_for_its_source_before_a_branch(launch):
    user = launch(record(Stateless(), Cue(), "live", 2).path)
    user.click(user.window.transport.branch)
    assert user.dialog(SourceDialog).isVisible()


def test_a_random_rollout_cannot_be_branched(launch):
    user = launch("racing")
    user.click_row("episodes", 4)
    user.click(user.window.transport.branch)
    assert "No agent drove this rollout" in user.dismiss_message()


def test_keys_and_names_go_to_the_marks(user):
    user.press(Key.Key_Right)
    user.write_note("look")
    marks = mark_names(user)
    assert marks == {"caught": 18, "note: look": 1, "vanishes": 9, "bounces": 8}
    visited = []
    for key in (*[Key.Key_BracketRight] * 4, Key.Key_BracketLeft):
        user.press(key)
        visited.append(user.workspace.step)
    assert visited == [8, 9, 18, 18, 9]
    timeline = user.window.transport.step_slider
    box = next(box for box, mark in timeline.labels() if mark.name == "bounces")
    user.qtbot.mouseClick(timeline, LEFT, pos=box.topLeft().toPoint() + QPoint(2, 5))
    assert user.workspace.step == 8


def test_the_wheel_zooms_until_each_step_can_be_clicked(launch):
    user = launch("racing")
    timeline = user.window.transport.step_slider
    place = QPointF(on_timeline(user, 400))
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        timeline, QWheelEvent(place, place, QPoint(), QPoint(0, 1200), *none, False)
    )
    assert 390 < timeline.shown[0] < 400 < timeline.shown[1] < 410
    user.qtbot.mouseClick(timeline, LEFT, pos=on_timeline(user, 403))
    assert user.workspace.step == 403
    user.press(Key.Key_Home)
    assert timeline.shown[0] == 0


def test_a_range_loops_and_is_exported(user):
    transport = user.window.transport
    timeline = transport.step_slider
    user.qtbot.mousePress(timeline, LEFT, SHIFT, on_timeline(user, 9))
    user.qtbot.mouseMove(timeline, on_timeline(user, 4))
    user.qtbot.mouseRelease(timeline, LEFT, SHIFT, on_timeline(user, 4))
    assert user.workspace.span == (4, 9)
    seen = []
    user.workspace.stepped.connect(lambda: seen.append(user.workspace.step))
    user.click(transport.loop)
    user.click(transport.play)
    user.wait(lambda: 4 in seen)
    user.click(transport.play)
    assert (min(seen), max(seen)) == (4, 9)
    user.click(transport.export_span)
    (panel,) = user.export_dialog().shown.panels
    assert (panel.view, panel.span) == ("field", (4, 9))


def test_a_pair_a_range_and_an_added_panel_come_back_at_the_next_launch(launch):
    user = launch("capture")
    user.add_panel("Hidden activity")
    user.press(Key.Key_P)
    user.click_slider(user.window.transport.checkpoint_slider, 0.5)
    for key in (Key.Key_Right, Key.Key_I):
        user.press(key)
    before = pair_text(user), user.workspace.span, user.visible_panels()
    user.window.close()
    user = launch()
    assert (pair_text(user), user.workspace.span, user.visible_panels()) == before
    assert "activity" in before[2]
    user.window.panels["activity"].close()
    for page in ("Neurons", "Episode"):
        user.turn_to(page)
    assert "activity" not in user.window.panels


def test_a_pair_exports_as_it_is_shown(user):
    user.press(Key.Key_P)
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.press(Key.Key_End)
    dialog = user.export_dialog("field")
    assert dialog.shown.panels[0].beside.checkpoint == 4_800_000
    assert "B: after 4,800,000 episodes" in dialog.series_form.rows


def test_the_mouse_reads_a_curve_a_heat_map_and_a_frame(launch):
    user = launch("racing")
    episode = user.workspace.run.study.episode(user.workspace.run, user.workspace.pinned)
    where, value = user.hover("controls", 300, 1.7).splitlines()
    step = int(where.removeprefix("Step "))
    assert abs(step - 300) <= 3
    assert value == f"gas: {episode.steps['action'][step, 1]:.4g}"
    red, green, blue = user.picture("frame")[3, 10]
    assert user.hover("frame", 10.5, 60.5) == f"row 3, column 10\nRGB {red}, {green}, {blue}"
    user.choose_run("capture")
    user.turn_to("Neurons")
    user.wait_for_analyses()
    hidden = user.workspace.run.episodes()["steps/hidden"]
    assert user.hover("activity", 6, 25).endswith(f": {hidden[6, 25]:.4g}")
    assert user.window.panels["neurons"].table.model.marked == 25


def test_pointing_at_a_curve_marks_its_run_in_the_list(user):
    user.window.browser.tick([user.workspace.run.path.with_name("capture-paper")])
    line = next(
        mark
        for mark in user.canvas("learning-curve").plot.marks
        if mark.label.startswith("capture-paper")
    )
    assert "capture-paper" in user.hover("learning-curve", line.x[40], line.y[40])
    assert user.runs()["capture-paper"].font(0).bold()
    assert not user.runs()["capture"].font(0).bold()


@pytest.mark.parametrize(
    ("run", "view", "step"), [("capture", "field", 5), ("racing", "track", 400)]
)
def test_a_click_on_the_path_goes_to_that_step(launch, run, view, step):
    user = launch(run)
    path = user.canvas(view).plot.path
    user.drag(view, path[step])
    assert np.hypot(*(path[user.workspace.step] - path[step])) <= np.ptp(path) / 100
    assert user.workspace.step > 0


def test_the_help_mark_explains_and_only_a_caution_stays_in_sight(user):
    panel = user.window.panels["results"]
    assert not panel.caution.isVisible()
    user.click(panel.help)
    popup = QApplication.activePopupWidget()
    assert "10,000" in popup.findChild(QLabel).text()
    user.qtbot.keyClick(popup, Key.Key_Escape)
    assert QApplication.activePopupWidget() is None
    user.click(panel.help)
    user.qtbot.mouseClick(QApplication.activePopupWidget(), LEFT, pos=QPoint(-50, -50))
    assert QApplication.activePopupWidget() is None
    assert "Not plain Q values" in user.window.panels["q-values"].caution.text()
