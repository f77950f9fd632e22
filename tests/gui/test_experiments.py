import shutil

import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT
from tests.support import TINY
from workbench.gui.runs.new_run import NewRunDialog
from workbench.plots.plot import Text
from workbench.studies.opening import find_runs, folder_named

pytestmark = pytest.mark.slow


def test_the_bundled_study_opens_on_its_comparison(user):
    user.choose_run("filter-study")
    assert user.window.pages.title == "Compare"
    assert len(user.cells("compare-table")) == 8
    assert all(panel.has_content for panel in user.window.panels.values())
    assert [page.title for page in user.window.pages.offered] == ["Training", "Compare"]
    user.turn_to("Training")
    user.wait_for_analyses()
    assert all(panel.has_content for panel in user.window.panels.values())
    user.turn_to("Compare")
    user.choose_run("racing")
    assert user.window.pages.title == "Driving"


def test_experiments_are_set_up_queued_stopped_and_resumed(user):
    def queue(folder, **settings):
        dialog = user.fill_new_run(**TINY | settings)
        user.qtbot.keyClick(dialog.seeds, Qt.Key.Key_Up)
        dialog.form.setCurrentIndex(dialog.form.count() - 1)
        for _ in range(2):
            user.qtbot.mouseClick(dialog.arms.add, LEFT)
        name, changes = dialog.arms.rows[1]
        user.type_into(changes, "gap = 0; discount = 2")
        assert "needs a name" in dialog.problem.text()
        user.type_into(name, "other")
        assert "arm other: learner.discount must be" in dialog.problem.text()
        user.type_into(changes, "gap = 0; discount = 0.9")
        assert dialog.expected.text().startswith("4 runs")
        user.type_into(dialog.folder, folder)
        user.qtbot.mouseClick(dialog.train, LEFT)

    queue("long", episodes=10**8)
    queue("short")
    assert user.status("short") == "queued 0%"
    user.choose_run("long")
    user.click(user.window.browser.stop)
    user.choose_run("short")
    user.wait(lambda: user.status("short") == "finished" and not user.window.trainers.threads)
    assert [row[:2] for row in user.cells("compare-table")] == [["baseline", "2"], ["other", "2"]]
    assert ["other", "discount", "0.9"] in user.cells("compare-settings")
    user.choose_run("other/seed-1")
    assert user.workspace.run.config.learner.gap == 0
    assert "field" in user.visible_panels()

    user.choose_run("long")
    assert user.status("long") == "stopped 0%"
    user.click(user.window.browser.resume)
    user.wait(lambda: user.status("long") == "training 0%")


@pytest.mark.parametrize("name", ["run.json", "events.jsonl"])
def test_a_damaged_seed_is_reported_in_the_comparison(name, launch, tmp_path):
    folder = shutil.copytree(folder_named("filter-study"), tmp_path / "study")
    broken = find_runs(folder)[2]
    (broken / name).write_text("rubbish\n")
    panel = launch(str(folder)).window.panels["compare-table"]
    assert [row[1] for row in panel.table.model.table.rows] == [9, 10, 5, 10, 5, 5, 5, 5]
    assert f"Left out: “{broken.parent.name}” seed 2, damaged." in panel.caution.text()


def test_the_filter_is_edited_rescored_browsed_and_offered_for_training(launch):
    user = launch("racing")
    user.turn_to("Filter")
    user.wait_for_analyses()
    own = user.cells("filter-scores")
    assert all(row[1] == row[2] for row in own)

    (handles,) = user.rings("filter-editor")
    user.drag("filter-editor", (handles.x[0], handles.y[0]), (handles.x[0] - 4, handles.y[0] + 2))
    user.qtbot.keyClick(user.control("filter-editor", "Grace steps").input, Qt.Key.Key_PageUp)
    edited = user.cells("filter-scores")
    assert [row[1] for row in edited] == [row[1] for row in own]
    assert float(edited[0][2]) > float(own[0][1])
    assert float(edited[2][2]) < float(own[2][1])

    user.qtbot.keyClick(user.control("gallery", "Show").input, Qt.Key.Key_Down)
    labels = [mark for mark in user.canvas("gallery").plot.marks if isinstance(mark, Text)]
    user.drag("gallery", (labels[-1].x, labels[-1].y + 0.5))
    assert f"#{user.workspace.selection.episode}" == labels[-1].text
    assert user.workspace.step > 0
    assert user.window.panels["timeline"].has_content

    user.qtbot.mouseClick(user.control("filter-editor", "Train with this filter…"), LEFT)
    dialog = user.dialog(NewRunDialog)
    arms = {
        name: {key.strip(): value.strip() for key, value in changes}
        for name, changes in dialog.arms.arms().items()
    }
    assert arms["edited"]["vae_data"] == "cut", "the run itself applied no filter"
    assert arms["baseline"] == {}
    assert arms["edited"]["grace_steps"] == "10"
    assert arms["edited"]["points"].startswith("42,26 44,32")
    assert dialog.expected.text().startswith("10 runs")
    assert dialog.form.fields["rollouts.rollouts"].text() == "6,000", "the run's own settings"
    dialog.reject()
