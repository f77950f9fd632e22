"""Files that users have saved. Never make these fixtures again: every release must open them."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT
from workbench import open_run
from workbench.cli import main
from workbench.core.interventions import Clamp, Cut
from workbench.export.recipe import Recipe
from workbench.export.session import Moment, Session
from workbench.plots.selection import Draft, Selection

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "saved")


@pytest.mark.parametrize(
    ("name", "last_reward", "size_of_weights"),
    [
        ("capture", -0.09650909485481907, 1080.1262766),
        ("racing", -32.211777293744554, 9012.0557037),
        ("sweep/b/seed-0", -0.012, 104.5650544),
    ],
)
def test_a_run_of_format_1_opens_whole(name, last_reward, size_of_weights, saved):
    run = open_run(saved / name)
    run.verify()
    assert run.metrics["reward"][-1] == last_reward
    assert sum(np.abs(array).sum(dtype=float) for array in run.weights().values()) == pytest.approx(
        size_of_weights
    )
    run.agent().reset()
    for view in run.study.views:
        if view.takes != "experiment" and not view.needs:
            view.draw([run], Selection())


def test_a_recipe_a_sweep_and_a_log_of_format_1_give_their_numbers(saved, capsys):
    assert main(["figure", str(saved / "q.recipe.json"), "--out", "again.pdf"]) == 0
    assert Path("again.csv").read_bytes() == (saved / "q.csv").read_bytes()
    assert open_run(saved / "log").metrics["reward"].tolist() == [5.5, 70]
    assert main(["resume", str(saved / "sweep")]) == 0
    assert "2 of 2 runs" in capsys.readouterr().out


def test_a_stopped_run_of_format_1_resumes(saved):
    before = open_run(saved / "stopped").metrics["reward"].tolist()
    assert main(["resume", str(saved / "stopped"), "--workers", "1"]) == 0
    run = open_run(saved / "stopped")
    run.verify()
    assert run.status == "finished"
    assert run.metrics["reward"][: len(before)].tolist() == before


def test_a_session_of_format_1_opens_whole(launch, saved):
    user = launch(saved / "story.session.json")
    window = user.window
    clamp = Clamp((3,), 1, 9, 0.25)
    assert (user.workspace.run.path, window.pages.title) == (saved / "capture", "What if")
    draft = Draft(first_step=1, last_step=9, value=0.25, receiver="catch")
    assert user.workspace.selection == Selection(0, 2, 3, (("speed", 0.5),), clamp, draft=draft)
    assert window.browser.overlaid == {saved / "log"}
    assert [kept.name for kept in window.tray.kept] == ["racing-frame"]
    user.click(window.notes.later)
    assert (user.workspace.run.path, user.workspace.step) == (saved / "racing", 5)
    assert window.notes.text.text() == "最初の rollout"


@pytest.mark.parametrize(
    ("document", "name"), [(Session, "story.session.json"), (Recipe, "q.recipe.json")]
)
def test_a_cut_in_format_1_still_zeroes_the_weight(document, name, saved):
    text = (saved / name).read_text("utf-8")
    text = re.sub(r'"neurons": \[\s*\]', '"neurons": [3]', text)
    (saved / name).write_text(text.replace('"kind": "clamp"', '"Kind": "cut"'), "utf-8")
    read = document.read(saved / name)
    shown = read.shown if document is Session else read.panels[0]
    assert shown.selection.intervention == Cut((3,), "catch", zero=True)


def test_a_cut_to_the_mean_is_still_one_when_it_is_saved_and_opened(saved):
    path = saved / "story.session.json"
    story = Session.read(path)
    selection = Selection(intervention=Cut((3,), "catch"))
    shown = story.shown.model_copy(update={"selection": selection})
    path.write_bytes(story.model_copy(update={"shown": shown}).as_bytes(path))
    assert Session.read(path).shown.selection == selection


def test_a_page_that_the_session_had_arranged_keeps_its_former_panels(launch, saved):
    user = launch(saved / "story.session.json")
    user.choose_run("racing")
    user.turn_to("Driving")
    assert {"timeline", "learning-curve", "speed", "frame"} <= user.visible_panels()


@pytest.mark.parametrize("at_launch", [False, True])
def test_a_panel_that_a_saved_layout_lacks_goes_into_its_usual_column(at_launch, launch, saved):
    path = saved / "story.session.json"
    if at_launch:
        story = Session.read(path)
        driving = Moment(run=story.notes[0].run, page="Driving")
        path.write_bytes(story.model_copy(update={"shown": driving}).as_bytes(path))
    user = launch(path)
    if not at_launch:
        user.choose_run("racing")
        user.turn_to("Driving")
    runs, *_ = user.window.docks
    speed, track = (user.window.panels[name].geometry() for name in ("speed", "track"))
    assert runs.x() == 0
    assert speed.left() == track.left()
    assert speed.top() > track.bottom()


def test_a_sweep_of_format_2_keeps_each_arms_seeds(tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/fixtures/sweep-format-2", tmp_path / "sweep")
    assert main(["resume", str(folder), "--workers", "1"]) == 0
    assert "3 of 3 runs" in capsys.readouterr().out
    assert not (folder / "few/seed-1").exists()
