"""The map of swaps follows the bar's condition, and a click plays a swap beside the original."""

import pytest

from tests.gui.test_conditions import choose
from workbench.core.swap import Swap
from workbench.export.session import Session

pytestmark = pytest.mark.slow


def test_a_click_on_the_map_plays_that_swap_and_a_session_keeps_it(launch, tmp_path):
    user = launch("capture")
    user.turn_to("Conditions")
    user.add_panel("Where a condition is held")
    choose(user, "Group by", "arrival step")
    assert "The state carries “arrival step at start” into" in user.canvas("swap").plot.finding

    user.choose(user.control("swap", "Look into").input, "neurons 5–9")
    user.wait_for_analyses()
    rows = [name for _, name in user.canvas("swap").plot.y.ticks]
    assert rows == [*(f"neuron {n}" for n in (9, 8, 7, 6, 5)), "neurons 5–9"]

    user.drag("swap", (6, 5))
    swap = user.workspace.second.saved.intervention
    assert isinstance(swap, Swap)
    assert swap.variables == (5, 6, 7, 8, 9)
    assert user.workspace.pair

    user.menu("File", "Save session…")
    user.answer_file_dialog(tmp_path / "kept.session.json")
    assert Session.read(tmp_path / "kept.session.json").shown.beside.intervention == swap
