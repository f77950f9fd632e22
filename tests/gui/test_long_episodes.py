"""The heat map and scrubbing, on an episode that is longer than the screen is wide."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from workbench import studies
from workbench.core.episodes import Episodes, UnitGroup

pytestmark = pytest.mark.slow

STEPS = 5000
SWITCH = 4000  # the step at which every neuron goes from -1 to 1


@pytest.fixture
def user(launch, monkeypatch):
    hidden = np.where(np.arange(STEPS)[:, None] < SWITCH, -1.0, 1.0).repeat(40, axis=1)
    episode = Episodes(np.array([STEPS]), {"hidden": hidden}, {}, [UnitGroup("h", 40)])
    user = launch("capture")
    user.turn_to("Neurons")
    for name, panel in user.window.panels.items():
        panel.setVisible(name == "activity")
    study = studies.study_named("capture")
    monkeypatch.setattr(study, "episode", lambda run, selection: episode)
    monkeypatch.setattr(study.browser, "steps", lambda self, selection: STEPS)
    monkeypatch.setattr(study, "landmarks", lambda run, selection: [])
    user.workspace.refresh()
    return user


def test_the_heat_map_shows_late_steps_where_they_belong(user):
    graph = user.canvas("activity").graph
    screen = graph.grab().toImage()
    early, before, after = (
        screen.pixelColor(graph.pixel_of(step, 20)) for step in (500, SWITCH - 100, SWITCH + 100)
    )
    assert early == before
    assert before != after


def test_dragging_in_the_heat_map_reaches_a_late_step(user):
    user.drag("activity", (100, 20), (4500, 20))
    assert user.workspace.step == pytest.approx(4500, abs=20)


def test_the_transport_bar_has_room_for_the_last_step(user):
    user.press(Qt.Key.Key_End)
    label = user.window.transport.step_label
    assert label.text() == "step 4999 of 4999"
    assert label.sizeHint().width() <= label.width()
