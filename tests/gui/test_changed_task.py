"""The user's own values in the window, and the episodes that a click on the plot opens."""

import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT

pytestmark = pytest.mark.slow

PLOT = "generalisation"


def dots(user, name=PLOT):
    return [mark for mark in user.canvas(name).plot.marks if getattr(mark, "clicked", None)]


def click_last(user, name, points):
    user.qtbot.wait(30)  # for the layout
    graph = user.canvas(name).graph
    user.qtbot.mouseClick(graph.viewport(), LEFT, pos=graph.pixel_of(points.x[-1], points.y[-1]))


def test_typed_values_are_plotted_and_a_click_opens_their_episode(user):
    user.choose_run("capture")
    user.turn_to("What if")
    user.wait_for_analyses()
    box = user.control(PLOT, "Values").input
    user.type_into(box, "0.1 2.5")
    user.qtbot.keyClick(box, Qt.Key.Key_Return)
    user.wait_for_analyses()
    assert 10 ** dots(user)[0].x == pytest.approx([0.1, 2.5])

    click_last(user, PLOT, dots(user)[0])
    assert user.window.pages.alteration.text().endswith("changed task: speed = 2.5.")
    user.wait_for_analyses()
    user.qtbot.wait(30)  # for the layout
    user.click(user.window.pages.restore)
    assert user.workspace.selection.task_changes == ()

    user.type_into(box, "1, 1")
    user.qtbot.keyClick(box, Qt.Key.Key_Return)
    assert "given twice" in user.dismiss_message()
    assert user.workspace.selection.choice("values") == "0.1 2.5"


def test_a_sweep_reaches_far_values_and_a_seeds_episode_by_mouse(user, experiment):
    name = "generalisation-seeds"
    user.window.open_path(experiment)
    user.add_panel("Score on a changed task, over seeds")
    user.wait_for_analyses()
    user.choose(user.control(name, "Range").input, "up to 10×")
    user.wait_for_analyses()
    assert user.workspace.selection.choice("values").endswith("4.9, 7")

    points = dots(user, name)[-1]
    wanted = points.clicked(len(points.x) - 1)
    click_last(user, name, points)
    user.wait(lambda: user.workspace.selection.task_changes == wanted.task_changes)
    assert str(user.workspace.run.path) == wanted.opens_run
    user.turn_to("Episode")
    user.wait_for_analyses()
    user.click_row("episodes", 0)
    assert user.workspace.selection.task_changes == ()
