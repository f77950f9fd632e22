"""Aligning the panels of one episode to an event, by mouse."""

import pytest

from tests.gym.tasks import Wired, Worded
from workbench import record


@pytest.mark.slow
def test_a_click_in_an_aligned_panel_goes_to_the_step_and_the_neuron_under_it(launch):
    user = launch(record(Wired(), Worded, "run", episodes=3).path)
    user.turn_to("Episode")
    user.click_row("episodes", 1)  # its go comes at step 3
    controls = user.window.pages.grouping.controls.widgets
    user.choose(next(box for box in controls if box.control.label == "Align to").input, "go")
    user.drag("activity", (2, 3))
    assert (user.workspace.step, user.workspace.selection.neuron) == (5, 3)
    assert user.canvas("reward").cursor_line.value() == 2
    assert user.hover("reward", 7, 1).startswith("Steps from go 7")
