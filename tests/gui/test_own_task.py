"""From a user's task file to a sweep, by mouse alone."""

import pytest
from PySide6.QtWidgets import QDialog, QInputDialog, QLabel, QLineEdit

from tests.gui.user import LEFT
from tests.gym.test_recorded_attributes import MAZE
from workbench.gui.runs.catalogue import BUNDLED
from workbench.gui.runs.recording import RecordDialog

pytestmark = pytest.mark.slow


@pytest.fixture
def form(user, tmp_path):
    (file := tmp_path / "maze.py").write_text(MAZE)
    dialog = user.fill_new_run()
    user.qtbot.mouseClick(dialog.own_task, LEFT)
    user.answer_file_dialog(file)
    return dialog


def test_ticks_make_a_sweep_over_cells_that_records_the_cue(user, form, tmp_path):
    user.tick(form.form.picker.signals.boxes["cue"])
    for cell in ("lstm", "leaky", "elman", "leaky"):
        user.tick(form.form.compared["network.cell"].boxes[cell])
    _, plan = form._preset_and_plan()
    assert {name: arm["network"]["cell"] for name, arm in plan.arms.items()} == {
        "lstm": "lstm",
        "elman": "elman",
    }
    assert plan.arms["lstm"]["task"]["env"].endswith("maze.py:Maze")
    assert plan.arms["lstm"]["task"]["record"] == "cue"
    assert len(plan.seeds_of("elman")) == 5


def test_the_form_for_a_task_folds_rare_settings_and_names_no_paper(user, form):
    tabs = form.form
    assert [tabs.tabText(at) for at in range(tabs.count()) if tabs.isTabVisible(at)] == [
        "Basics",
        "Arms",
    ]
    texts = [label.text() for label in form.findChildren(QLabel) if label.isVisible()]
    assert not [text for text in texts if text == "ours" or "paper" in text]
    user.tick(tabs.more)
    assert all(map(tabs.isTabVisible, range(tabs.count())))


def test_the_users_runs_stand_above_the_folded_bundled_ones(user, finished_run):
    user.window.open_path(finished_run.path)
    tree = user.window.browser.tree
    own, bundled = tree.topLevelItem(0), tree.topLevelItem(1)
    assert (bundled.text(0), own.isExpanded(), bundled.isExpanded()) == (BUNDLED, True, False)
    user.qtbot.mouseClick(tree.viewport(), LEFT, pos=tree.visualItemRect(bundled).center())
    assert bundled.isExpanded()


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        (("File", "Record a policy…"), RecordDialog),
        (("Playback", "Note on this step…"), QInputDialog),
    ],
)
def test_cancel_asks_before_it_discards_typed_text(user, entry, kind):
    user.menu(*entry)
    dialog = user.dialog(kind)
    user.type_into(dialog.findChild(QLineEdit), "typed")
    dialog.reject()
    assert dialog.isVisible()
    user.answer("Discard")
    assert not [one for one in user.window.findChildren(QDialog) if one.isVisible()]
