import multiprocessing
import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT
from tests.support import contents
from workbench import Clamp
from workbench.compute import jobs
from workbench.core.paths import packaged
from workbench.plots.plot import HeatMap, Points

pytestmark = pytest.mark.slow


@pytest.fixture
def nothing_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_ANALYSES", str(tmp_path / "analyses"))
    jobs._analyses.clear()


def open_page(user, title):
    user.turn_to(title)
    user.wait_for_analyses()
    assert all(panel.has_content for panel in user.window.panels.values())


def highlighted(user, name):
    row, *_ = user.window.panels[name].table.rows.selectionModel().selectedRows()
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
    assert user.workspace.steps - 1 == cloud.exact_x[last]
    assert "edited" in user.window.pages.alteration.text()
    assert len(user.canvas("neuron-steps").plot.marks[-1].x) == 1, "it is ringed"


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
    assert len(user.canvas("scenario").plot.frames) == user.workspace.steps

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
    effects = user.window.panels["effects"]
    assert not effects.has_content or len(user.cells("effects")[2]) > 3, "nothing is stale"
    open_page(user, "Intervene")
    assert float(user.cells("effects")[2][3]) == pytest.approx(-cost, abs=0.0011)
    assert "Of 20 random choices" in finding(user)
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


def test_a_long_analysis_can_be_cancelled_and_started_again(launch, nothing_kept):
    user = launch("racing")
    user.turn_to("Prune")
    curve = user.window.panels["pruning"]
    user.wait(lambda: is_running(user, "pruning") and multiprocessing.active_children())
    (worker,) = multiprocessing.active_children()
    user.qtbot.mouseClick(curve.placeholder.button, LEFT)
    assert "cancelled" in curve.placeholder.message.text()
    user.wait(lambda: worker not in multiprocessing.active_children())

    user.qtbot.mouseClick(curve.placeholder.button, LEFT)
    user.wait(lambda: is_running(user, "pruning") and multiprocessing.active_children())
    multiprocessing.active_children()[0].kill()
    user.wait(lambda: "worker process died" in curve.placeholder.message.text())
    user.qtbot.mouseClick(curve.placeholder.button, LEFT)
    user.wait(multiprocessing.active_children)
    user.window.close()
    assert not multiprocessing.active_children()


def test_an_incomplete_table_says_so_and_cannot_be_copied(launch, nothing_kept):
    user = launch("cartpole")
    user.turn_to("Neurons")
    table = user.window.panels["neurons"]
    user.wait(lambda: table.progress.isVisible() and table.progress.bar.value() > 0)
    clamps = [row[1] for row in user.cells("neurons")]
    assert clamps[0] != "–" == clamps[-1]
    user.click(table.copy)
    assert "Clamping each neuron" in user.dismiss_message()
    user.qtbot.mouseClick(table.progress.cancel, LEFT)
    assert "cancelled" in table.progress.label.text()
    assert "Spread of activity" in [column.title for column in table.table.model.table.columns], (
        "and no clamp"
    )


def test_a_later_launch_shows_an_analysis_without_a_worker(launch):
    open_page(launch("capture"), "Prune")
    jobs._analyses.clear()
    user = launch("capture")
    user.turn_to("Prune")
    assert user.window.panels["pruning"].has_content
    assert "only 32 of its 40" in finding(user)


def finding(user):
    return user.window.pages.finding.label.text()


def test_each_lab_page_opens_with_its_finding(user):
    for title in ("Neurons", "Circuit", "Probes", "What if", "Intervene", "Steer", "Prune"):
        open_page(user, title)
        assert "95% interval" in finding(user), title
    user.turn_to("Episode")
    assert not user.window.pages.finding.isVisible()


def test_it_opens_on_the_costliest_neuron_until_another_is_chosen(user):
    open_page(user, "Neurons")
    assert highlighted(user, "neurons")[0] == "38"
    user.click_row("neurons", 37)
    user.press(Qt.Key.Key_Left, Qt.KeyboardModifier.ShiftModifier)
    assert user.workspace.selection.neuron == 37


def test_a_group_is_selected_and_clamped_together(user):
    open_page(user, "Intervene")
    user.drag("activity", (6, 3))
    rows = user.window.panels["neurons"].table.rows
    place = rows.visualRect(rows.model().index(5, 1)).center()
    user.qtbot.mouseClick(rows.viewport(), LEFT, Qt.KeyboardModifier.ShiftModifier, place)
    assert "3 neurons" in user.canvas("activity").legend.accessibleName()
    user.qtbot.mouseClick(user.control("intervention", "Clamp these 3"), LEFT)
    assert user.workspace.selection.intervention == Clamp((3, 4, 5))


def test_a_point_of_the_pruning_curve_clamps_the_neurons_that_have_gone(user):
    open_page(user, "Prune")
    (points,) = user.marks("pruning", Points)
    user.drag("pruning", (points.x[10], points.y[10]))
    assert len(user.workspace.selection.intervention.neurons) == 10


def test_dragging_the_slider_moves_the_catch_without_a_wait(user):
    open_page(user, "Steer")
    slider = user.control("steering", "Steer this episode by").input
    lengths = []
    for share in (0, 0.5, 0.8):
        user.click_slider(slider, share)
        assert all(panel.has_content for panel in user.window.panels.values())
        lengths.append(user.workspace.steps)
    assert lengths[0] < lengths[1] < lengths[2]
    user.qtbot.keyClick(user.control("steering", "Steer").input, Qt.Key.Key_Down)
    assert user.workspace.selection.intervention is None
    user.wait_for_analyses()
    assert "the agent's y at the catch" in finding(user)


def test_a_click_on_a_fixed_point_shows_its_eigenvalues(user):
    open_page(user, "Fixed points")
    unstable = next(mark for mark in user.marks("fixed-points", Points) if mark.label == "unstable")
    user.drag("fixed-points", (unstable.x[2], unstable.y[2]))
    assert "spectral radius of 1.252" in user.canvas("eigenvalues").caption.text()


def test_a_choice_that_gives_an_error_can_be_taken_back(user):
    user.turn_to("Steer")
    user.workspace.select(user.workspace.selection.with_choices(quantity="wind"))
    user.qtbot.mouseClick(user.window.panels["steering"].placeholder.undo, LEFT)
    open_page(user, "Steer")


def test_seeds_are_steered_and_compared_on_the_slope(launch, tmp_path):
    for seed in ("seed-10", "seed-11"):
        shutil.copytree(
            packaged("models") / "prediction-study/capture" / seed, tmp_path / "runs/two" / seed
        )
    user = launch(tmp_path / "runs")
    user.choose_run("two")
    measure = user.control("compare-scores", "Measure").input
    measure.setCurrentText("Steering slope for arrival step")
    user.wait_for_analyses()
    assert user.cells("compare-table")[0][2].startswith("0.84")
    user.turn_to("Steering over seeds")
    assert "0.84" in finding(user)
    assert "(n = 2)" in finding(user)
