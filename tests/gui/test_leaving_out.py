"""Unticking a seed leaves it out of the pages that compare seeds."""

import shutil

import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.user import LEFT
from workbench import figure

pytestmark = pytest.mark.slow

NAMED = "Left out: “base” seed 0, by choice."


@pytest.fixture
def sweep(launch, experiment, tmp_path):
    user = launch(shutil.copytree(experiment, tmp_path / "study"))
    user.choose_run("study")
    user.wait_for_analyses()
    return user


def click_box(user, name):
    tree, item = user.window.browser.tree, user.runs()[name]
    tree.scrollToItem(item)
    row = tree.visualRect(tree.indexFromItem(item))
    user.qtbot.mouseClick(tree.viewport(), LEFT, pos=QPoint(row.left() + 9, row.center().y()))
    user.wait_for_analyses()


def ticked(user):
    return [name for name, row in user.runs().items() if row.checkState(0) == Qt.CheckState.Checked]


def counts(user):
    return [row[1] for row in user.cells("compare-table")]


def test_an_unticked_seed_is_left_out_of_compare_until_it_is_ticked_again(sweep):
    assert len(ticked(sweep)) == 4
    click_box(sweep, "base/seed-0")
    assert counts(sweep) == ["1", "2"]
    assert sweep.status("base/seed-0") == "left out"
    for panel in sweep.window.panels.values():
        assert NAMED in panel.caution.text()
    click_box(sweep, "base/seed-0")
    assert counts(sweep) == ["2", "2"]


def test_an_unticked_seed_is_left_out_of_seeds(sweep):
    for name in ("base/seed-0", "no gap/seed-0", "no gap/seed-1"):
        click_box(sweep, name)
    sweep.window.pages.turn_to(lambda page: page.title == "Seeds")  # which has four such panels
    sweep.wait_for_analyses()
    sweep.wait(lambda: all(NAMED in one.caution.text() for one in sweep.window.panels.values()))


def test_a_seed_that_was_only_overlaid_is_not_left_out(sweep):
    sweep.choose_run("base/seed-1")
    sweep.wait(lambda: not ticked(sweep))
    for _ in range(2):
        click_box(sweep, "base/seed-0")
    sweep.turn_to("Compare")
    sweep.wait_for_analyses()
    assert counts(sweep) == ["2", "2"]


def test_the_session_and_its_figures_keep_the_choice(sweep, launch, tmp_path):
    click_box(sweep, "base/seed-0")
    sweep.window.panels["compare-scores"].exporting.emit(
        sweep.window.panels["compare-scores"].view, True
    )
    sweep.window.close()
    again = launch()
    again.wait_for_analyses()
    assert counts(again) == ["1", "2"]
    file = tmp_path / "x.recipe.json"
    file.write_bytes(again.window.tray.kept[0].recipe.as_bytes(file))
    assert NAMED in figure(file).caption


def test_the_panel_is_titled_after_its_measure(sweep):
    sweep.choose(sweep.control("compare-scores", "Measure").input, "reward in max")
    sweep.wait(lambda: sweep.window.panels["compare-scores"].windowTitle() != "Final scores")
    assert sweep.window.panels["compare-scores"].windowTitle() == "reward in max"
