"""The page that compares networks."""

import pytest

from workbench.plots.plot import HeatMap
from workbench.studies import folder_named

pytestmark = pytest.mark.slow

VIEW = "similarity"


def test_a_method_is_chosen_and_a_cell_opens_its_two_networks(launch):
    user = launch(folder_named("prediction-study"))
    user.turn_to("Similarity")
    user.wait(lambda: user.window.panels[VIEW].has_content)
    user.choose(user.control(VIEW, "Method").input, "DSA")
    user.wait(lambda: user.marks(VIEW, HeatMap)[0].scale.label == "DSA distance")
    user.drag(VIEW, (12, 15))  # the second of 17 rows
    user.wait(lambda: user.workspace.pair is not None)
    sides = user.workspace.pair.a, user.workspace.pair.b
    assert [side.run.full_name for side in sides] == ["capture/seed-11", "capture-paper/seed-12"]
    assert "field" in user.visible_panels()
