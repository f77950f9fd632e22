"""Files that users have saved in format 3. Never make them again: every release must open them."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.export.checks import texts_on
from tests.support import ROOT
from workbench import Force, figure
from workbench.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format-3", tmp_path / "saved")


def heights_of_lines(path):
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    return [float(row["y"]) for row in rows if row["kind"] == "line" and row["y"]]


@pytest.mark.parametrize(("name", "tolerance"), [("s", 0.01), ("branch", 1e-4)])
def test_a_recipe_gives_its_numbers(name, tolerance, saved):
    assert main(["figure", str(saved / f"{name}.recipe.json"), "--out", "again.pdf"]) == 0
    first = heights_of_lines(saved / f"{name}.csv")
    assert len(first) > 20
    # It is played again, on another machine. The direction of steering is also fitted again.
    assert heights_of_lines(Path("again.csv")) == pytest.approx(first, abs=tolerance)


def test_a_session_opens_whole(launch, saved):
    user = launch(saved / "story.session.json")
    user.wait_for_analyses()
    workspace = user.workspace
    assert (workspace.selection.episode, workspace.step, workspace.span) == (5000, 7, (2, 9))
    assert workspace.selection.neurons == (3, 4)
    assert workspace.pair.b.selection.intervention == Force((3,), 2, 6)
    assert workspace.colours.of(workspace.run.manifest.identity) == "green"
    assert "activity" in user.visible_panels()
    assert [figure.name for figure in user.window.tray.kept] == ["branch"]
    user.click(user.window.notes.later)
    user.wait_for_analyses()
    assert (workspace.run.name, workspace.selection.seed, workspace.step) == ("cartpole", 7, 3)
    assert workspace.second is None


def test_a_recipe_keeps_all_its_edits(saved):
    page = figure(saved / "edited.recipe.json")
    shown = {text.get_text() for text in texts_on(page)}
    assert page.notices == []
    assert {r"$\bar{R}$", "Everything (n = 5)", "late", "half", "step 9: vanishes"} <= shown
    assert page.axes[0].get_xscale() == "log"
    assert "#123456" in [line.get_color() for line in page.axes[0].lines]
