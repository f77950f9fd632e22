import multiprocessing

import numpy as np
import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT
from tests.support import contents
from workbench.compute import jobs
from workbench.plots.plot import HeatMap


def open_page(user, title):
    user.turn_to(title)
    user.wait_for_analyses()
    assert all(panel.has_content for panel in user.window.panels.values())


def highlighted(user, name):
    (row,) = user.window.panels[name].table.rows.selectionModel().selectedRows()
    return user.cells(name)[row.row()]


def test_a_neuron_chosen_anywhere_is_chosen_everywhere(launch):
    user = launch("capture-paper")
    open_page(user, "Neurons")
    user.drag("activity", (6, 25))
    assert (user.workspace.selection.neuron, user.workspace.step) == (25, 6)
    assert highlighted(user, "neurons")[0] == "25"
    assert user.canvas("neuron-trace").plot.y.label == "Neuron 25"
    user.sort_by("neurons", 2)
    user.sort_by("neurons", 2)
    user.click_row("neurons", 0)
    assert user.workspace.selection.neuron == 35, "its clamp loses the most reward"
    assert highlighted(user, "neurons")[2] == "0.829"

    open_page(user, "Circuit")
    assert highlighted(user, "candidates")[1:3] == ["relay", "35"]
    user.click_row("candidates", 0)
    assert user.workspace.selection.neuron == 34
    user.click_row("lesions", 2)
    assert user.workspace.selection.neuron == 35
    user.drag("circuit", (3, 1))
    assert user.workspace.selection.neuron == 19
    user.drag("recurrent-weights", (12, 30))
    assert (user.workspace.selection.neuron, user.workspace.selection.draft.receiver) == (
        12,
        30,
    )


def test_a_point_of_the_scatter_opens_its_episode(launch):
    user = launch("capture-paper")
    open_page(user, "Neurons")
    cloud = user.canvas("neuron-steps").plot.marks[0]
    last = int(np.argmax(cloud.x))
    user.drag("neuron-steps", (cloud.x[last], cloud.y[last]))
    assert user.workspace.steps - 1 == cloud.x[last]
    assert "edited" in user.window.pages.alteration.text()
    assert len(user.canvas("neuron-steps").plot.marks[1].x) == 1, "it is ringed"


def last_caption(user):
    user.click(user.window.transport.last)
    return user.canvas("scenario").caption.text()


def test_dragging_and_typing_edit_the_scenario(user):
    open_page(user, "What if")
    arrow = next(ring for ring in user.rings("scenario") if ring.label == "drag")
    user.drag("scenario", (arrow.x[0], arrow.y[0]), (1.5, 1.5), (1.8, 1.5))
    user.drag("scenario", (6, 0.25), (6, 2))
    user.drag("scenario", (3, 0), (4.5, 0.2))
    edited = dict(user.workspace.selection.scenario)
    assert abs(edited.pop("angle")) <= 1
    assert edited == pytest.approx({"speed": 0.6, "agent_y": 2, "invisible_from": 4.5}, abs=0.05)
    assert user.workspace.steps in (10, 11, 12)
    assert len(user.curve("q-values")) == user.workspace.steps

    speed = user.control("scenario", "Speed").input
    assert speed.value() == edited["speed"]
    user.qtbot.mouseClick(speed, LEFT)
    user.type_into(speed, "0.45")
    user.qtbot.keyClick(speed, Qt.Key.Key_Return)
    assert dict(user.workspace.selection.scenario)["speed"] == 0.45
    assert user.workspace.steps > 12

    (cell,) = user.marks("success-map", HeatMap)
    user.drag("success-map", (0.55, 0))
    assert f"reward {cell.values[16, 16]:.3f}" in last_caption(user)
    user.click_row("episodes", 5)
    assert not user.workspace.selection.scenario
    assert not user.window.pages.alteration.text()


def test_a_clamp_by_mouse_shows_both_episodes_and_the_table(user):
    before = contents(user.workspace.run.path)
    open_page(user, "Intervene")
    user.sort_by("neurons", 2)
    user.sort_by("neurons", 2)
    user.click_row("neurons", 0)
    neuron = user.workspace.selection.neuron
    cost = float(user.cells("neurons")[0][2])
    user.qtbot.mouseClick(user.control("intervention", f"Clamp {neuron}"), LEFT)
    assert not user.window.panels["effects"].has_content, "the old numbers are gone at once"
    open_page(user, "Intervene")
    assert float(user.cells("effects")[2][3]) == pytest.approx(-cost, abs=0.0011)
    assert "of 20 random choices" in user.window.panels["effects"].table.note.text()
    legend = user.canvas("intervention").legend.accessibleName()
    assert "baseline: caught" in legend
    assert "altered" in legend

    user.turn_to("Episode")
    assert f"{neuron} clamped" in user.window.pages.alteration.text()
    user.click(user.window.pages.restore)
    assert user.workspace.selection.intervention is None
    assert contents(user.workspace.run.path) == before


def reward_left_in_max(user):
    open_page(user, "Intervene")
    _, _, before, change, *_ = user.cells("effects")[2]
    return float(before) + float(change)


def test_cut_keeps_the_mean_until_zero_is_chosen(user):
    open_page(user, "Intervene")
    user.drag("activity", (6, 38))
    user.qtbot.mouseClick(user.control("intervention", "Cut 38"), LEFT)
    assert reward_left_in_max(user) == pytest.approx(0.02, abs=0.01)

    user.qtbot.keyClick(user.control("intervention", "Cut leaves").input, Qt.Key.Key_Down)
    assert reward_left_in_max(user) == pytest.approx(0.78, abs=0.01)
    assert "38 → catch zeroed" in user.window.pages.alteration.text()


def is_running(user, name):
    """Whether the worker is on the analysis that this panel waits for."""
    needed = user.window.panels[name].view.needs(user.workspace.run, user.workspace.pinned)
    return user.workspace.analyst.analysis == needed


def test_a_long_analysis_can_be_cancelled_and_started_again(launch):
    jobs._results.clear()
    user = launch("racing")
    user.turn_to("Neurons")
    table = user.window.panels["neurons"]
    user.wait(
        lambda: user.window.panels["probes"].has_content and user.window.panels["clamp"].has_content
    )
    user.wait(lambda: is_running(user, "neurons"))
    user.qtbot.mouseClick(table.placeholder.button, LEFT)
    assert "cancelled" in table.placeholder.message.text()
    assert not multiprocessing.active_children()

    user.qtbot.mouseClick(table.placeholder.button, LEFT)
    user.wait(multiprocessing.active_children)
    multiprocessing.active_children()[0].kill()
    user.wait(lambda: "worker process died" in table.placeholder.message.text())
    user.qtbot.mouseClick(table.placeholder.button, LEFT)
    user.wait(multiprocessing.active_children)
    user.window.close()
    assert not multiprocessing.active_children()
