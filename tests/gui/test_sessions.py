import json
import shutil
from dataclasses import replace
from typing import NamedTuple

import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT
from workbench import Steer
from workbench.analysis.ablations import effects_job
from workbench.analysis.probes import readout_job
from workbench.analysis.views.intervening import replays_job
from workbench.core import paths
from workbench.export import session
from workbench.export.session import Session
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow


def explore(user):
    user.click_row("episodes", 7)
    user.window.panels["results"].exporting.emit(user.window.panels["results"].view, True)
    user.turn_to("What if")
    user.wait_for_analyses()
    user.drag("success-map", (0.45, 10))
    user.turn_to("Intervene")
    user.wait_for_analyses()
    user.click_row("neurons", 3)
    user.qtbot.mouseClick(user.control("intervention", "Clamp 3"), LEFT)
    user.window.panels["activity"].close()
    user.press(Qt.Key.Key_Right)
    user.write_note("<b>here</b>")


class State(NamedTuple):
    run: str
    selection: Selection
    step: int
    panels: set[str]
    notes: list[str]
    tray: list[str]


def state_of(user):
    return State(
        user.workspace.run.name,
        user.workspace.selection,
        user.workspace.step,
        user.visible_panels(),
        [note.text for note in user.window.notes.notes],
        [kept.name for kept in user.window.tray.kept],
    )


def test_the_last_session_comes_back_even_after_a_crash(launch, run_copy):
    user = launch(run_copy)
    explore(user)
    before = state_of(user)
    assert before.selection.scenario
    assert before.selection.intervention
    assert before.notes == ["<b>here</b>"]
    assert before.tray == ["copy-results"]
    user.wait(
        lambda: (
            paths.last_session_file().exists() and "here" in paths.last_session_file().read_text()
        )
    )
    crashed = paths.last_session_file().read_bytes()
    user.window.close()
    paths.last_session_file().write_bytes(crashed)  # as if it had never got to close

    user = launch()
    assert state_of(user) == before
    assert not user.window.welcome.isVisible()
    user.window.close()
    user = launch("racing")
    assert state_of(user).run == "racing"
    assert state_of(user).notes == before.notes
    assert state_of(user).tray == before.tray
    assert not user.window.notes.text.text(), "it is about another run"
    user.click(user.window.notes.later)
    before = before._replace(selection=replace(before.selection, checkpoint=7680))  # as noted
    assert state_of(user) == before
    assert user.window.notes.text.text() == "<b>here</b>"

    user.menu("Help", "Guided tours", "The invisible catch")
    assert "not saved" in user.answer("Cancel")
    assert state_of(user) == before
    user.menu("Help", "Guided tours", "The invisible catch")
    user.answer("Discard")
    assert user.workspace.run.name == "capture"
    assert not user.window.tray.kept


def test_a_session_moves_with_its_runs_and_asks_for_one_that_did_not(
    launch, finished_run, tmp_path
):
    user = launch(shutil.copytree(finished_run.path, tmp_path / "work/runs/mine"))
    explore(user)
    before = state_of(user)
    user.menu("File", "Save session…")
    user.answer_file_dialog(tmp_path / "work/story")
    user.window.close()
    moved = (tmp_path / "work").rename(tmp_path / "ほかの 場所") / "story.session.json"
    assert str(tmp_path) not in moved.read_text("utf-8")

    shutil.rmtree(paths.last_session_file().parent)
    user = launch(moved)
    assert state_of(user) == before
    user.window.close()

    away = (moved.parent / "runs").rename(tmp_path / "away")
    user = launch(moved)
    assert state_of(user).notes == before.notes
    assert state_of(user).tray == before.tray
    assert user.workspace.run.name == "capture"
    assert "mine has gone" in user.answer("Find it…")
    user.answer_file_dialog(away)
    assert state_of(user) == before
    assert user.window.tray.kept[0].recipe.panels[0].runs[0].path == away / "mine"


def test_a_second_window_leaves_the_first_ones_notes_alone(launch):
    first = launch()
    first.write_note("first")
    first.window.sessions.autosave()
    second = launch()
    second.press(Qt.Key.Key_End)
    second.write_note("second")
    second.window.close()
    assert "not saved" in second.answer("Discard")
    assert not second.window.isVisible()
    assert [note.text for note in Session.read(paths.last_session_file()).notes] == ["first"]


def test_an_unreadable_last_session_is_kept_aside(launch):
    paths.last_session_file().parent.mkdir()
    paths.last_session_file().write_text(json.dumps({"workbench": "session", "format": 9}))
    user = launch()
    assert "upgrade workbench" in user.dismiss_message()
    assert user.workspace.run.name == "capture"
    assert len(list(paths.last_session_file().parent.glob("unreadable-*"))) == 1


def walk_through(user, title):
    """Open an example from the welcome strip, and yield the workspace at each of its notes."""
    user.click(next(action for action in user.window.welcome.actions() if action.text() == title))
    assert not user.window.welcome.isVisible()
    for _ in user.window.notes.notes:
        user.wait_for_analyses()
        assert all(panel.has_content for panel in user.window.panels.values())
        yield user.workspace
        user.click(user.window.notes.later)


def captions_of(user, title, views):
    """For each note of an example, the caption of the first of `views` that is on its page."""
    captions = []
    for _ in walk_through(user, title):
        shown = [name for name in views if name in user.window.panels]
        captions.append(user.canvas(shown[0]).caption.text() if shown else "")
    return captions


def test_the_examples_come_in_teaching_order():
    assert [Session.read(path).title for path in session.examples()] == [
        "The invisible catch",
        "Does it predict?",
        "The nine-point filter",
        "Learning to corner",
        "A velocity in memory",
        "Grouping by a cue",
    ]


def test_the_cue_example_shows_what_its_notes_say(monkeypatch):
    monkeypatch.delenv("WORKBENCH_GYM_EPISODES")
    notes = Session.read(session.examples()[-1]).notes
    run = notes[0].run.find()

    def draw(number, view):
        (page,) = [page for page in run.browser.pages_of() if page.title == notes[number].page]
        assert view in page.views
        return run.study.view(view).draw([run], notes[number].selection)

    at_go = [mark.y[-1] for mark in draw(2, "group-means").marks if mark.label]
    assert [round(value, 2) for value in at_go] == [0.87, -0.41]
    shares = [mark.y[0] for mark in draw(3, "psychometric").marks if mark.label]
    assert shares[:3] + shares[-3:] == [0, 0, 0, 1, 1, 1]
    assert "2 stable, 1 unstable" in draw(4, "fixed-points").finding
    assert "a return of 0.95" in draw(5, "generalisation").finding


def test_the_velocity_example_shows_what_its_notes_say(user):
    seen = []
    for now in walk_through(user, "A velocity in memory"):
        checkpoint, selection = now.selection.checkpoint, now.selection
        readout = readout_job(now.run, checkpoint).result()
        if isinstance(selection.intervention, Steer):
            unaltered, altered = replays_job(now.run, selection).result()
            continue
        effects = effects_job(now.run, None, selection.intervention).result()
        r = readout.correlations[selection.signal].r[selection.neuron]
        seen.append(readout.whole[selection.signal] | {"r": r, "return": effects.altered.mean()})
    _, trained, untrained, clamped, forgetting = seen
    assert round(trained["r"], 2) == -0.62
    assert (round(trained["network"], 2), round(trained["observation"], 2)) == (0.88, 0.05)
    assert round(untrained["network"], 2) == 0.87
    assert clamped["return"] == trained["return"] == 500
    assert abs(forgetting["return"] - 41) < 1
    assert (unaltered.steps["action"][250], altered.steps["action"][250]) == (1, 0)


def test_the_catch_example_shows_what_its_notes_say(user):
    captions = captions_of(user, "The invisible catch", ["field", "scenario"])
    assert ["caught" in caption for caption in captions] == [False, True, True, False, True]


def test_the_prediction_example_shows_what_its_notes_say(user):
    title = "Does it predict?"
    user.click(next(action for action in user.window.welcome.actions() if action.text() == title))
    findings, steps = {}, {}
    for _ in user.window.notes.notes:
        user.wait_for_analyses()
        page = user.window.pages.title
        findings[page], steps[page] = user.window.pages.finding.label.text(), user.workspace.steps
        user.click(user.window.notes.later)
    assert "fits in 3 of the state's 40" in findings["Dimensions"]
    assert "earns 0.794 in place of 0.825" in findings["Rebuild"]
    assert "R² 0.99, against 0.95" in findings["Probes"]
    assert "untrained units reach 0.99" in findings["Probes"]
    assert (steps["Probes"] - 1, steps["Steer"] - 1) == (18, 20)
    assert "only 32 of its 40" in findings["Prune"]
    assert "34 → 35 → 19" in findings["Circuit"]
    assert "weakest lesion costs 0.009" in findings["Circuit"]


def test_the_filter_example_shows_what_its_notes_say(user):
    captions = captions_of(user, "The nine-point filter", ["frame", "filter-editor"])
    verdicts = [caption.split(".")[0] for caption in captions]
    assert verdicts == ["On the road: kept", "Off the road: cut here", "Off the road: cut here"]


def test_the_corner_example_shows_what_its_notes_say(user):
    captions = captions_of(user, "Learning to corner", ["frame"])
    assert [caption.split(",")[0] for caption in captions[:2]] == ["Off the road", "On the road"]
