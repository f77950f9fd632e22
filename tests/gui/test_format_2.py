"""Files that users have saved in format 2. Never make them again: every release must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT
from workbench import Clamp, Patch, open_run
from workbench.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-2", tmp_path / "saved")


@pytest.mark.parametrize(
    ("name", "last_reward", "size_of_weights"),
    [
        ("capture", -0.08210266159202725, 220.6187075),
        ("racing", -32.211777293744554, 9012.0557037),
        ("sweep/b/seed-0", -0.012, 104.5650544),
    ],
)
def test_a_run_opens_whole(name, last_reward, size_of_weights, saved):
    run = open_run(saved / name)
    run.verify()
    size = sum(np.abs(array).sum(dtype=float) for array in run.weights().values())
    assert run.metrics["reward"][-1] == last_reward
    assert size == pytest.approx(size_of_weights)


def test_a_stopped_run_resumes(saved):
    before = open_run(saved / "stopped").metrics["reward"].tolist()
    assert main(["resume", str(saved / "stopped"), "--workers", "1"]) == 0
    run = open_run(saved / "stopped")
    assert run.status == "finished"
    assert run.metrics["reward"][: len(before)].tolist() == before


def test_a_recorded_run_opens_whole_and_finds_its_source(saved):
    run = open_run(saved / "recorded", trust=True)
    run.verify()
    episodes = run.episodes()
    assert run.checkpoints() == [100, 200]
    assert episodes["steps/hidden"].shape == (episodes["episodes/length"].sum(), 2)
    assert len(episodes["steps/frames"]) == episodes["episodes/length"][0]
    assert run.evaluate(1)["scores"] == [9]


def test_a_stopped_gym_run_resumes(saved):
    before = open_run(saved / "stopped-gym").metrics["steps"].tolist()
    assert main(["resume", str(saved / "stopped-gym"), "--workers", "1"]) == 0
    assert before == [64, 128]
    assert open_run(saved / "stopped-gym").metrics["steps"].tolist() == [64, 128, 192, 256]


def test_a_recipe_with_forgetting_is_drawn_again(saved):
    assert main(["figure", str(saved / "forget.recipe.json"), "--out", "again.csv"]) == 0
    again, first = (
        path.read_text().splitlines() for path in (Path("again.csv"), saved / "forget.csv")
    )
    assert again[1:] == first[1:]  # the columns have plainer titles now


def test_a_log_has_all_its_series_and_its_seed(saved):
    run = open_run(saved / "log")
    assert run.metrics["reward"].tolist() == [5.5, 70]
    assert run.series("loss")["values"].tolist() == [2, 1]
    assert run.manifest.seed == 3


def test_a_recipe_with_a_cut_gives_its_numbers(saved):
    assert main(["figure", str(saved / "q.recipe.json"), "--out", "again.pdf"]) == 0
    again, first = (
        np.genfromtxt(path, delimiter=",", skip_header=1)[:, -2]
        for path in (Path("again.csv"), saved / "q.csv")
    )
    assert np.isfinite(first).any()
    np.testing.assert_allclose(again, first, atol=1e-5)  # it is played again, on another machine


def test_a_session_opens_whole(launch, saved):
    user = launch(saved / "story.session.json")
    window = user.window
    assert window.pages.title == "Intervene"
    assert user.workspace.selection.intervention == Patch((3,), 1, None, 0.5)
    assert window.browser.overlaid == {saved / "log"}
    assert [figure.name for figure in window.tray.kept] == ["racing-frame"]
    user.click(window.notes.later)
    assert user.workspace.run.path == saved / "racing"
    assert user.workspace.selection.intervention == Clamp((1,), 4, 7, 0.25)


def test_a_recipe_of_the_episodes_has_only_the_saved_ones(saved):
    recipe = json.loads((saved / "forget.recipe.json").read_text())
    panel = {"view": "episodes", "runs": [{"path": "bundled:capture"}]}
    Path("table.recipe.json").write_text(
        json.dumps({"workbench": "recipe", "format": recipe["format"], "panels": [panel]})
    )
    assert main(["figure", "table.recipe.json", "--out", "again.csv"]) == 0
    assert len(Path("again.csv").read_text().splitlines()) == 1 + 64
