import json
import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLineEdit
from workbench.capture.lab.effects import effects_job

from tests.gui.user import LEFT
from workbench.capture.lab.timing import survey_job
from workbench.core import paths
from workbench.export import session
from workbench.export.session import Session


def write_note(user, text):
    user.menu("Playback", "Note on this step…")
    field = user.dialog(QInputDialog).findChild(QLineEdit)
    user.type_into(field, text)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    user.activate()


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
    write_note(user, "<b>here</b>")


def state_of(user):
    workspace, window = user.workspace, user.window
    texts, names = (
        [note.text for note in window.notes.notes],
        [kept.name for kept in window.tray.kept],
    )
    return (
        workspace.run.name,
        workspace.selection,
        workspace.step,
        user.visible_panels(),
        texts,
        names,
    )


def test_the_last_session_comes_back_even_after_a_crash(launch, run_copy):
    user = launch(run_copy)
    explore(user)
    before = state_of(user)
    assert (
        before[1].scenario
        and before[1].intervention
        and before[4:] == (["<b>here</b>"], ["copy-results"])
    )
    user.wait(
        lambda: (
            paths.last_session_file().exists() and "here" in paths.last_session_file().read_text()
        )
    )
    crashed = paths.last_session_file().read_bytes()
    user.window.close()
    paths.last_session_file().write_bytes(crashed)  # as if it had never got to close

    user = launch()
    assert state_of(user) == before and not user.window.welcome.isVisible()
    user.window.close()
    user = launch("racing")
    assert state_of(user)[0] == "racing" and state_of(user)[4:] == before[4:], (
        "the notes and tray stay"
    )
    assert not user.window.notes.text.text(), "it is about another run"
    user.click(user.window.notes.later)
    before = (before[0], replace(before[1], checkpoint=7680), *before[2:])  # a note is pinned
    assert state_of(user) == before
    assert user.window.notes.text.text() == "<b>here</b>"

    user.menu("Help", "The invisible catch")
    assert "not saved" in user.answer("Cancel") and state_of(user) == before
    user.menu("Help", "The invisible catch")
    user.answer("Discard")
    assert user.workspace.run.name == "capture" and not user.window.tray.kept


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
    assert state_of(user)[4:] == before[4:] and user.workspace.run.name == "capture", (
        "the rest is open"
    )
    assert "mine has gone" in user.answer("Find it…")
    user.answer_file_dialog(away)
    assert state_of(user) == before
    assert user.window.tray.kept[0].recipe.panels[0].runs[0].path == away / "mine"


def test_a_second_window_leaves_the_first_ones_notes_alone(launch):
    first = launch()
    write_note(first, "first")
    first.window.sessions.autosave()
    second = launch()
    second.press(Qt.Key.Key_End)
    write_note(second, "second")
    second.window.close()
    assert "not saved" in second.answer("Discard") and not second.window.isVisible()
    assert [note.text for note in Session.read(paths.last_session_file()).notes] == ["first"]


def test_an_unreadable_last_session_is_kept_aside(launch):
    paths.last_session_file().parent.mkdir()
    paths.last_session_file().write_text(json.dumps({"workbench": "session", "format": 9}))
    user = launch()
    assert "upgrade workbench" in user.dismiss_message() and user.workspace.run.name == "capture"
    assert len(list(paths.last_session_file().parent.glob("unreadable-*"))) == 1


def walk(user):
    """What each note shows, in turn."""
    for _ in user.window.notes.notes:
        user.wait_for_analyses()
        assert all(panel.has_content for panel in user.window.panels.values())
        yield user.workspace
        user.click(user.window.notes.later)


@pytest.mark.parametrize("number", range(4))
def test_each_example_is_offered_at_first_and_shows_what_its_notes_say(user, number):
    titles = [
        "The invisible catch",
        "The prediction circuit",
        "The nine-point filter",
        "Learning to corner",
    ]
    assert [Session.read(path).title for path in session.examples()] == titles
    user.click(
        next(each for each in user.window.welcome.actions() if each.text() == titles[number])
    )
    assert not user.window.welcome.isVisible()
    seen = []
    for now in walk(user):
        if number == 0:
            seen.append(
                user.canvas("field" if "field" in user.window.panels else "scenario")
                .plot.frame(now.step)[-1]
                .text
            )
        elif number == 1:
            effects, survey = (
                effects_job(now.run, None, now.selection.intervention).result(),
                survey_job(now.run, None).result(),
            )
            seen.append((abs(survey.wiring.r[now.selection.neuron]), *effects.altered[2, [1, 3]]))
        else:
            seen.append(
                next(
                    (
                        user.canvas(name).caption.text()
                        for name in ("frame", "filter-editor")
                        if name in user.window.panels
                    ),
                    "",
                )
            )
    if number == 0:
        assert ["caught" in each for each in seen] == [False, True, True, False, True]
    elif number == 1:
        (_, _, usual), _, (r18, caught18, _), (r19, caught19, _), (_, _, late) = seen
        assert r18 > r19 and caught18 > 0.98 and caught19 == 0 and late > usual + 2
    elif number == 2:
        assert [each.split(".")[0] for each in seen] == [
            "On the road: kept",
            *["Off the road: cut here"] * 2,
        ]
    else:
        assert [each.split(".")[0] for each in seen[:2]] == ["Off the road", "On the road"]
