"""One choice of condition, made by mouse in the window's bar, drives every panel."""

import pytest

from workbench.export.session import Session
from workbench.plots.plot import Line

pytestmark = pytest.mark.slow


def choose(user, label, option):
    widgets = user.window.pages.grouping.controls.widgets
    user.choose(next(w for w in widgets if w.control.label == label).input, option)
    user.wait_for_analyses()


def legend(user, name):
    return {line.label: line.colour for line in user.marks(name, Line) if line.label}


def test_one_condition_drives_every_panel_and_is_kept_in_a_session(launch, tmp_path):
    user = launch("capture")
    user.turn_to("Conditions")
    choose(user, "Group by", "occlusion")
    assert list(legend(user, "group-means")) == [
        f"occlusion: {word} (n = 300)" for word in ("max", "none", "random")
    ]
    assert legend(user, "trajectories") == legend(user, "group-means")

    choose(user, "Show", "max (n = 300)")
    choose(user, "Align to", "vanishing")
    assert user.canvas("group-means").plot.x.label == "Steps from vanishing"
    assert user.window.panels["episodes"].table.model.rowCount() == 300

    user.drag("group-means", (2, 0))
    episode = user.workspace.run.study.episode(user.workspace.run, user.workspace.pinned)
    assert episode.fact("invisible_from") == 3
    assert user.workspace.step == episode.events[0].steps[0] + 3  # after the last step in sight
    assert "this episode" in legend(user, "trajectories")

    user.menu("File", "Save session…")
    user.answer_file_dialog(tmp_path / "kept.session.json")
    kept = Session.read(tmp_path / "kept.session.json").shown.selection
    assert dict(kept.choices) == {"condition": "occlusion", "group": "max", "align": "vanishing"}

    choose(user, "Group by", "outcome")
    assert (
        "have the same outcome, caught"
        in user.window.panels["group-means"].placeholder.message.text()
    )
    user.turn_to("Compare")
    assert not user.window.pages.grouping.isVisible()
