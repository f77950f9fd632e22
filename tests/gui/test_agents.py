"""Users' own agents in the window: recording, training, trusting, and every page."""

import os
import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QProgressBar, QProgressDialog, QPushButton

from tests.gui.user import LEFT
from tests.gym import published, tasks
from tests.gym.projects import edit, project
from tests.gym.strangers import KINDS, strangers_run
from tests.gym.tasks import Cue, Wired, named
from tests.gym.test_training import SMALL
from workbench import Clamp, open_run, record
from workbench.gui.runs.recording import RecordDialog, SourceDialog, TrustDialog
from workbench.studies import folder_named

pytestmark = pytest.mark.slow


def start_recording(user, policy, env=None, episodes=20):
    user.menu("File", "Record a policy…")
    dialog = user.dialog(RecordDialog)
    user.type_into(dialog.policy, named(policy))
    user.type_into(dialog.env, env or named("Cue"))
    user.type_into(dialog.episodes, episodes)
    user.qtbot.mouseClick(dialog.submit, LEFT)
    return dialog


def titles(user):
    return [page.title for page in user.window.pages.offered if page.is_listed]


def visit_every_page(user):
    for title in titles(user):
        user.turn_to(title)
        user.wait_for_analyses()


def test_a_recording_opens_scrubs_and_is_trusted(user):
    start_recording(user, "Wired")
    user.wait_for_file_jobs()
    user.activate()
    assert user.workspace.run.name == "recording"
    for _ in range(3):
        user.press(Qt.Key.Key_Right)
    assert user.picture("frame")[0, 0].tolist() == [3, 3, 3]
    user.turn_to("Intervene")
    user.wait_for_analyses()
    assert user.cells("memory")[0][:2] == ["as it plays", "1.00"]


def record_files(user, policy, env, sample=False):
    user.menu("File", "Record a policy…")
    dialog = user.dialog(RecordDialog)
    user.type_into(dialog.policy, policy)
    user.type_into(dialog.env, env)
    user.type_into(dialog.episodes, 6)
    if sample:
        user.tick(dialog.sample)
    user.qtbot.mouseClick(dialog.submit, LEFT)
    user.wait_for_file_jobs()
    user.activate()
    return user.workspace.run


def test_an_edit_to_an_imported_file_is_recorded_and_asked_about(user):
    folder = project("mine")
    files = f"{folder}/agent.py:Policy", f"{folder}/task.py:Task"
    first = record_files(user, *files)
    assert first.why_no_runner(None) == ""
    edit(folder / "model.py", "GAIN = 1", "GAIN = 2")
    assert abs(record_files(user, *files).episodes()["steps/hidden"][0, 0]) == 2
    assert "model.py, which is code" in first.why_no_runner(None)


def test_the_form_records_a_policy_that_samples(user):
    run = record_files(user, published.named("conv_lstm"), published.named("Blinks"), sample=True)
    own = published.conv_lstm_loop(published.Blinks(), 0)
    assert run.episodes()["steps/action"][: len(own)].tolist() == own


def test_each_published_agent_is_clamped_in_a_later_launch(launch, tmp_path):
    for name in published.IN_PYTORCH:
        task, _, samples = published.AGENTS[name]
        glue = published.named(name), published.named(task)
        record(*glue, f"runs/{name}", 4, rendered=0, sample=samples)
    user = launch(tmp_path / "runs")
    for name in published.IN_PYTORCH:
        user.choose_run(name)
        user.turn_to("Intervene")
        user.qtbot.mouseClick(user.window.panels["memory"].placeholder.button, LEFT)
        user.qtbot.mouseClick(user.dialog(TrustDialog).trust, LEFT)
        user.wait_for_analyses()
        user.click_row("neurons", 1)
        neuron = user.workspace.run.runner().neuron_names[1]
        user.qtbot.mouseClick(user.control("intervention", f"Clamp {neuron}"), LEFT)
        user.wait_for_analyses()
        report = open_run(f"runs/{name}").probe(intervention=Clamp((1,)), only="memory")
        shown = float(user.cells("effects")[0][2].replace("−", "-"))
        assert shown == pytest.approx(report["intervention"]["change"]["reward"], abs=0.0051)
        assert shown != 0


def test_recording_shows_how_many_episodes_are_done(user):
    start_recording(user, "Wired", episodes=100_000)
    progress = user.dialog(QProgressDialog)
    bar = progress.findChild(QProgressBar)
    user.wait(lambda: bar.value() > 0)
    assert bar.maximum() == 100_000


def test_a_users_exception_is_shown_with_its_traceback_and_the_form_stays(user):
    dialog = start_recording(user, "Failing")
    user.wait_for_file_jobs()
    assert "return 1 / 0" in user.dialog(QMessageBox).detailedText()
    assert "ZeroDivisionError" in user.dismiss_message()
    assert dialog.policy.text() == named("Failing")


def test_a_crash_leaves_the_window_alive_and_no_run(user, tmp_path):
    start_recording(user, "Crashing")
    user.wait_for_file_jobs()
    assert "crashed" in user.dismiss_message()
    assert not list((tmp_path / "my-runs").iterdir())


def test_an_endless_loop_can_be_cancelled(user, tmp_path):
    start_recording(user, "Endless")
    user.wait(lambda: list(tmp_path.glob("my-runs/.*/new/run.json")))
    user.qtbot.mouseClick(user.dialog(QProgressDialog).findChild(QPushButton), LEFT)
    user.wait_for_file_jobs()
    assert not list((tmp_path / "my-runs").iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_a_strangers_run_runs_no_code_until_it_is_trusted(kind, launch, tmp_path, monkeypatch):
    run, canary = strangers_run(kind, tmp_path / "theirs", monkeypatch)
    user = launch(run)
    visit_every_page(user)
    user.turn_to("Intervene")
    button = user.window.panels["memory"].placeholder.button
    user.qtbot.mouseClick(button, LEFT)
    user.qtbot.keyClick(user.dialog(TrustDialog), Qt.Key.Key_Return)  # which cancels
    user.wait_for_analyses()
    assert not canary.exists()

    user.qtbot.mouseClick(button, LEFT)
    dialog = user.dialog(TrustDialog)
    assert ("class Cue" in dialog.code.toPlainText()) == (kind in ("policy", "env file"))
    user.qtbot.mouseClick(dialog.trust, LEFT)
    user.wait_for_analyses()
    assert str(os.getpid()) not in canary.read_text().split()
    assert user.window.panels["memory"].has_content == (kind != "archive")


def test_resuming_a_strangers_run_asks_first(launch, tmp_path, monkeypatch):
    run, canary = strangers_run("env file", tmp_path / "theirs", monkeypatch)
    user = launch(run)
    user.click(user.window.browser.resume)
    user.wait(lambda: user.window.findChildren(TrustDialog))
    assert not canary.exists()
    user.qtbot.mouseClick(user.dialog(TrustDialog).trust, LEFT)
    user.wait(lambda: user.status("run") == "finished")


def test_a_run_from_live_objects_is_given_its_source(launch):
    user = launch(record(Wired(), Cue, "run", 20).path)
    user.turn_to("Intervene")
    user.qtbot.mouseClick(user.window.panels["intervention"].placeholder.button, LEFT)
    dialog = user.dialog(SourceDialog)
    user.type_into(dialog.policy, named("Wired"))
    user.type_into(dialog.env, named("Cue"))
    user.qtbot.mouseClick(dialog.submit, LEFT)
    user.wait_for_analyses()
    user.qtbot.mouseClick(user.control("intervention", "Forget"), LEFT)
    user.wait_for_analyses()
    assert float(user.cells("effects")[0][2]) < -0.3


def test_a_run_has_only_the_panels_that_it_has_something_for(launch, tmp_path):
    np.savez(
        tmp_path / "states.npz",
        hidden=np.random.default_rng(0).normal(size=(3, 9, 4)),
        lengths=[9] * 3,
    )
    user = launch(record(tasks.Stateless(), Cue, "plain", 2).path)
    assert titles(user) == ["Episode", "Training", "Conditions", "Generalise", "Compare"]
    assert user.visible_panels() == {
        "episodes",
        "reward",
        "frame",
        "observations",
        "signals",
        "actions",
    }
    user.drop(tmp_path / "states.npz")
    user.wait_for_file_jobs()
    user.turn_to("Neurons")
    user.wait_for_analyses()
    assert user.window.panels["activity"].has_content


def test_a_gym_run_trains_from_the_window_and_fills_every_panel(user):
    settings = SMALL | {"hide": "1, 3", "saved_episodes": 20, "rendered_episodes": 1}
    run = user.train("gym", **settings)
    user.wait(lambda: user.status(run.name) == "finished")
    assert user.window.pages.title == "Training"
    for title in titles(user):
        user.turn_to(title)
        user.wait_for_analyses()
        empty = {name for name, panel in user.window.panels.items() if not panel.has_content}
        assert empty <= {"compare-differences"}


def test_a_task_that_cannot_be_made_is_explained_and_leaves_no_run(user, tmp_path):
    user.train("gym", env="absent:Task-v0")
    user.wait(lambda: user.window.findChildren(QMessageBox))
    assert "needs the package absent" in user.dismiss_message()
    assert not list((tmp_path / "my-runs").iterdir())


def test_the_neurons_fill_in_while_a_clamp_is_answered(launch, tmp_path):
    user = launch(shutil.copytree(folder_named("cartpole"), tmp_path / "copy"))  # nothing is kept
    user.turn_to("Intervene")
    panels = user.window.panels
    user.wait(lambda: panels["neurons"].has_content and panels["intervention"].has_content)
    user.wait(lambda: user.cells("neurons")[-1][1] == "–")  # until then it has only the SD
    user.click_row("neurons", 0)
    user.qtbot.mouseClick(user.control("intervention", "Clamp 0"), LEFT)
    user.wait(lambda: panels["intervention"].has_content)
    assert user.cells("neurons")[-1][1] == "–"
    user.wait(lambda: user.cells("neurons")[0][1] == "0.00")
