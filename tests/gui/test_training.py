import multiprocessing
import os
import signal
from threading import Timer

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tests.gui.user import LEFT
from tests.support import TINY, assert_same_result, contents, has_points, start, trained
from workbench import open_run
from workbench.core.paths import user_runs
from workbench.core.settings import describe
from workbench.studies import load_preset

pytestmark = pytest.mark.slow


def test_a_run_from_the_form_equals_one_from_the_library(user, finished_run):
    run = user.train(**TINY)
    assert run.path == user_runs() / "capture-seed0"
    user.wait(lambda: user.status(run.name) == "finished")
    assert_same_result(run, finished_run)
    assert (user.curve("learning-curve") == run.metrics["reward"]).all()
    assert user.workspace.checkpoint == TINY["episodes"]
    assert all(panel.has_content for panel in user.window.panels.values())
    assert user.fill_new_run().folder.text().endswith("capture-seed0-2")


def test_the_form_has_every_setting_of_the_chosen_preset_with_its_help(user, qtbot):
    dialog = user.fill_new_run()
    for _ in range(2):  # past capture-long
        qtbot.keyClick(dialog.preset, Qt.Key.Key_Down)
    preset = load_preset("capture-paper")
    assert preset.changed(dialog.form.values()) == preset
    labels = {label.text() for label in dialog.form.findChildren(QLabel)}
    for setting in describe(preset.config):
        assert setting.key in dialog.form.fields
        assert setting.help in labels


def test_stop_resume_close_and_resume_again(launch, tmp_path):
    changes = TINY | {"episodes": 800_000, "curve_points": 100}
    user = launch()
    browser = user.window.browser
    run = user.train(**changes)
    user.wait(lambda: "left" in browser.detail.text())
    assert user.status(run.name).startswith("training")
    assert len(user.curve("learning-curve"))
    user.click(browser.stop)
    user.wait(browser.resume.isEnabled)
    assert user.status(run.name).startswith("stopped")

    points = len(user.curve("learning-curve"))
    user.click(browser.resume)
    user.wait(lambda: len(user.curve("learning-curve")) > points)
    user.window.close()
    assert (run.status, run.checkpoints()[-1]) == ("stopped", run.progress.done)
    assert not multiprocessing.active_children()

    user = launch()
    user.choose_run(run.name)
    user.click(user.window.browser.resume)
    user.wait(lambda: user.status(run.name) == "finished")
    assert_same_result(run, trained("capture", tmp_path / "alone", **changes))


def test_a_run_from_a_terminal_is_followed_live(user):
    folder = user_runs() / "elsewhere"
    trainer = start("train", "capture", "--out", folder)
    try:
        user.wait(lambda: has_points(folder) and user.status("elsewhere").startswith("training"))
        user.choose_run("elsewhere")
        points = len(user.curve("learning-curve"))
        user.wait(lambda: len(user.curve("learning-curve")) > points)
        assert not user.window.browser.resume.isEnabled()
    finally:
        trainer.kill()
        trainer.communicate()
    user.wait(lambda: user.status("elsewhere").startswith("interrupted"))
    assert user.window.browser.resume.isEnabled()


def test_a_bad_setting_keeps_the_form_and_writes_nothing(user, qtbot):
    dialog = user.fill_new_run(discount=7, episodes=1234)
    assert "discount must be above 0 and at most 1" in dialog.problem.text()
    qtbot.mouseClick(dialog.train, LEFT)
    assert "discount must be" in user.dismiss_message()
    assert dialog.isVisible()
    assert dialog.form.fields["training.episodes"].text() == "1234"
    assert not user_runs().exists()


def test_a_folder_that_holds_a_run_is_refused(user, qtbot, run_copy):
    before = contents(run_copy)
    dialog = user.fill_new_run()
    user.type_into(dialog.folder, run_copy)
    qtbot.mouseClick(dialog.train, LEFT)
    assert "already holds a run" in user.dismiss_message()
    assert contents(run_copy) == before


def end_the_analyses(user):
    """So that every worker process is a trainer's. The table of episodes would start another."""
    user.window.panels["episodes"].close()
    user.workspace.analyst.close()


def test_a_failure_in_training_gets_a_dialog(user):
    end_the_analyses(user)
    run = user.train()
    user.wait(lambda: has_points(run.path))
    multiprocessing.active_children()[0].kill()
    user.wait(user.window.browser.resume.isEnabled)
    assert "worker process died" in user.dismiss_message()
    assert open_run(run.path).status == "failed"


def test_enter_in_the_form_starts_training(user, qtbot):
    dialog = user.fill_new_run(**TINY)
    qtbot.keyClick(dialog.form.fields["training.episodes"], Qt.Key.Key_Return)
    assert user.workspace.run.config.training.episodes == TINY["episodes"]


def test_closing_does_not_wait_for_ever_on_a_frozen_worker(user, monkeypatch):
    monkeypatch.setattr("workbench.gui.runs.stopping._SAVING_MS", 500)
    monkeypatch.setattr("workbench.compute.workers.cores", lambda: 1)
    end_the_analyses(user)
    run = user.train(episodes=10**8, curve_points=10_000)
    user.wait(lambda: has_points(run.path, 2))
    (worker,) = multiprocessing.active_children()
    os.kill(worker.pid, signal.SIGSTOP)
    rescue = Timer(30, worker.kill)
    rescue.start()
    user.window.close()
    closed_by_itself = not rescue.finished.is_set()
    rescue.cancel()
    assert closed_by_itself
    assert not multiprocessing.active_children()
    open_run(run.path).verify()


def tag_beside(field):
    grid = field.parentWidget().layout()
    row, column, *_ = grid.getItemPosition(grid.indexOf(field))
    return grid.itemAtPosition(row, column + 1).widget().text()


def test_the_form_does_not_tag_a_presets_own_value_as_the_papers(user):
    assert tag_beside(user.fill_new_run("racing-smoke").form.fields["rnn.iterations"]) == "changed"


@pytest.mark.parametrize(
    ("key", "typed", "tag"),
    [
        ("network.neurons", "41", "changed"),
        ("network.neurons", "forty", "changed"),
        ("network.neurons", "4e1", "paper"),
        ("task.max_steps", "31", "changed"),
        ("task.max_steps", "30", "assumed"),
        ("learner.batch", "7", "ours"),
    ],
)
def test_the_tag_follows_what_is_typed(key, typed, tag, user):
    field = user.fill_new_run().form.fields[key]
    user.type_into(field, typed)
    assert tag_beside(field) == tag
