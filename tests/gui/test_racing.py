import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.user import LEFT
from tests.racing.small import SMALL
from workbench.plots.plot import Line
from workbench.racing.browsing import read_episode

pytestmark = pytest.mark.slow

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_each_study_shows_its_own_pages(user):
    user.choose_run("racing")
    for page, view in (("Driving", "frame"), ("World model", "dream"), ("Training", "stages")):
        user.turn_to(page)
        assert view in user.window.panels
        assert user.visible_panels() == set(user.window.panels)
        user.wait(lambda: all(panel.has_content for panel in user.window.panels.values()))
    for page in ("World model", "Driving", "Training"):
        user.turn_to(page)
        assert user.visible_panels() == set(user.window.panels), "no other page's come back with it"
    user.choose_run("capture")
    assert "field" in user.visible_panels()
    assert "stages" not in user.visible_panels()
    user.choose_run("racing")
    assert "stages" in user.visible_panels()
    user.press(Qt.Key.Key_1, CONTROL)
    assert "frame" in user.visible_panels()


def test_the_frame_on_screen_is_the_steps_and_playback_keeps_time(launch):
    user = launch("racing")
    user.drag_in_plot("controls", 100, 300)
    step = user.workspace.step
    frames = read_episode(user.workspace.run, None, 0).frames
    assert abs(step - 300) <= 3
    assert (user.picture("frame") == frames[step]).all()
    user.press(Qt.Key.Key_Right)
    assert (user.picture("frame") == frames[step + 1]).all()
    assert user.canvas("frame").caption.text().startswith("On the road")

    canvas = user.canvas("frame")
    bar, grass = (
        canvas.graph.grab().toImage().pixelColor(canvas.graph.pixel_of(50, y)) for y in (1, 60)
    )
    assert bar.green() < 20 < grass.green(), "it is the right way up"
    user.window.transport.speed.setCurrentText("8×")
    user.press(Qt.Key.Key_Space)
    user.wait(lambda: not user.window.transport.timer.isActive())
    assert user.workspace.step == len(frames) - 1


def test_clicking_a_generation_opens_its_drive(launch):
    user = launch("racing")
    user.click_row("episodes", 4)
    assert user.workspace.steps == 96
    second = user.workspace.checkpoints[1]
    user.add_panel("Learning curve")
    user.drag_in_plot("learning-curve", second + 5)
    assert (user.workspace.checkpoint, user.workspace.selection.episode) == (second, 0)
    assert user.workspace.steps == read_episode(user.workspace.run, second, 0).total_steps


def test_dragging_z_and_the_temperature_changes_the_pictures(launch):
    user = launch("racing")
    user.turn_to("World model")
    user.click_slider(user.window.transport.step_slider, 0.3)
    (handles,) = user.rings("latent")
    k = int(np.abs(handles.y).argmax())
    user.drag("latent", (k, handles.y[k]), (k, 0), (k + 3, -2 * np.sign(handles.y[k])))
    ((name, value),) = user.workspace.selection.knobs
    assert name == f"z{k}"
    assert abs(abs(value) - 2) < 0.2
    assert (user.picture("reconstruction", 2) != user.picture("reconstruction", 1)).any()
    user.qtbot.mouseClick(user.control("latent", "Undo the changes to z"), LEFT)
    assert not user.workspace.selection.knobs

    before = user.picture("dream", 3)
    user.click_slider(user.control("dream", "Temperature").input, 1)
    assert user.workspace.selection.knobs == (("temperature", 2),)
    assert (user.picture("dream", 3) != before).any()


def test_a_patch_by_mouse_on_the_dynamics_page_plays_the_drive_again(launch):
    user = launch("racing")
    user.turn_to("Dynamics")
    for name in ("neurons", "effects", "trajectories"):  # their analyses take long
        user.window.panels[name].close()
    user.workspace.refresh()
    panel = user.window.panels["intervention"]
    user.wait(lambda: panel.has_content)
    user.qtbot.mouseClick(user.control("intervention", "Patch all"), LEFT)
    user.wait(lambda: panel.has_content)
    baseline, altered = user.marks("intervention", Line)
    assert "patched" in user.window.pages.alteration.text()
    assert not np.array_equal(baseline.y, altered.y)


def test_ticked_runs_of_the_same_study_are_overlaid(launch, tmp_path):
    other = shutil.copytree(launch("racing").workspace.run.path, tmp_path / "other")
    user = launch("racing", other)
    tree = user.window.browser.tree
    for name in ("capture", "other", "racing"):
        tree.scrollToItem(user.runs()[name])
        box = tree.visualItemRect(user.runs()[name]).topLeft() + QPoint(9, 10)
        user.qtbot.mouseClick(tree.viewport(), LEFT, pos=box)
    user.turn_to("Training")
    labels = [mark.label for mark in user.canvas("learning-curve").plot.marks if mark.label]
    assert labels == ["racing", "other"]


def test_a_racing_run_trains_from_the_window(user):
    dialog = user.fill_new_run("racing-paper")
    assert "Expected time: about" in dialog.expected.text()
    dialog.reject()
    settings = {name: value for name, value in SMALL.items() if name != "rnn_data"}
    run = user.train("racing", **settings | {"checkpoints": 1, "held_out_tracks": 1})
    assert "stages" in user.visible_panels()
    user.wait(lambda: user.window.panels["vae-loss"].has_content)
    user.wait(lambda: user.status(run.name) == "finished")
    user.wait(lambda: user.window.panels["through-training"].has_content)
    assert all(panel.has_content for panel in user.window.panels.values())
    assert (user.curve("learning-curve") == run.metrics["reward"]).all()


def test_axis_labels_stay_within_their_panels_when_a_pin_takes_room(user):
    user.choose_run("racing")
    user.turn_to("Driving")
    user.menu("View", "Reset layout")
    user.workspace.select_checkpoint(1)
    user.workspace.pin()
    user.workspace.select_checkpoint(len(user.workspace.checkpoints) - 1)
    user.wait_for_analyses()

    def label(name):
        return user.canvas(name).graph.axes["left"].label

    user.wait(lambda: label("speed").toPlainText().strip().endswith("…"))
    for name in ("speed", "reward"):
        room = user.canvas(name).graph.sceneRect().adjusted(-10, -1, 0, 1)
        assert room.contains(label(name).sceneBoundingRect())
    user.window.resize(1900, 1400)
    user.wait(lambda: label("speed").toPlainText().strip() == "Speed (units a second)")
