"""Rival hypotheses about a memory, by mouse."""

import pytest
from PySide6.QtCore import Qt

from workbench.core.rebuilt_state import Rebuild
from workbench.plots.plot import Points

pytestmark = pytest.mark.slow


def test_ticked_signals_stand_beside_a_kept_rival_and_open_an_episode(launch):
    user = launch("delayed-cue/gru/seed-0")
    user.turn_to("Rebuild")
    user.wait_for_analyses()
    user.qtbot.mouseClick(user.control("rebuild", "Keep as a rival"), Qt.MouseButton.LeftButton)
    user.wait_for_analyses()
    ticks = user.control("rebuild", "Signals")
    user.choose_from(ticks.input, "clock")
    assert ticks.menu.isVisible()
    user.qtbot.keyClick(ticks.menu, Qt.Key.Key_Escape)
    user.wait_for_analyses()
    first, second, *_ = user.marks("rebuild", Points)
    assert first.name.startswith("cue: right + clock")
    assert second.name == "cue: right (shown)"

    user.drag("rebuild", (second.x[0], second.y[0]))
    user.wait_for_analyses()
    played = user.workspace.pair.b.selection.intervention
    assert played == Rebuild(("cue: right",), event="every step")
