"""A figure draws only what was measured and asked for, and its labels name it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.export.subjects import recipe_of
from workbench import figure, open_run, open_runs
from workbench.core.interventions import Forget
from workbench.export.drawing import apply_edits, draw, notices_of
from workbench.export.edits import Series
from workbench.export.page import paint_page
from workbench.export.recipe import Beside, Panel, Recipe
from workbench.export.tables import plotted_numbers
from workbench.gym.views.traces import over_steps
from workbench.plots.plot import Labelled, Line, Points
from workbench.plots.selection import Selection


@pytest.fixture(scope="module")
def seeds():
    """The runs of filter-study, by arm and seed, as in "cut/seed-0"."""
    return {f"{run.path.parent.name}/{run.path.name}": run for run in open_runs("filter-study")}


def with_series(recipe, drawn, series):
    return apply_edits(
        recipe.model_copy(update={"series": series}), [one.unedited for one in drawn]
    )


def marks_of(drawn):
    marks = (mark for shown in drawn for mark in shown.plot.marks_at(shown.step))
    return [mark for mark in marks if isinstance(mark, Labelled) and len(mark.x)]


def left_without(recipe, keys=None):
    drawn = draw(recipe)
    hidden = dict.fromkeys(keys or drawn[0].looks, Series(shown=False))
    return marks_of(with_series(recipe, drawn, hidden))


@pytest.mark.parametrize(
    ("study", "view"),
    [("capture", "fixed-points"), ("capture", "neuron-steps"), ("gym", "trajectories")],
)
def test_nothing_is_left_when_no_series_is_drawn(study, view):
    assert left_without(recipe_of(study, view, selection=Selection())) == []


def test_this_episode_takes_its_grey_path_along():
    left = left_without(recipe_of("capture", "fixed-points"), ["this episode"])
    assert "grey" not in {mark.colour for mark in left}


@pytest.mark.parametrize("view", ["sweep", "trajectories"])
def test_a_line_that_is_not_drawn_takes_its_markers_along(view):
    left = left_without(recipe_of("capture", view, selection=Selection()), ["0.50"])
    lines = [mark for mark in left if isinstance(mark, Line)]
    on_lines = {point for line in lines for point in zip(line.x, line.y, strict=True)}
    (rings,) = [mark for mark in left if isinstance(mark, Points) and mark.label == "last seen"]
    assert set(zip(rings.x, rings.y, strict=True)) <= on_lines


def test_a_series_is_left_out_of_both_episodes_of_a_pair():
    recipe = recipe_of("capture", "activity", selection=Selection())
    (panel,) = recipe.panels
    beside = Beside(run=panel.runs[0], checkpoint=panel.runs[0].find().checkpoints()[1])
    pair = recipe.model_copy(update={"panels": (panel.model_copy(update={"beside": beside}),)})
    assert left_without(pair) == []


def test_giving_a_series_any_others_colour_changes_no_other(seeds):
    capture = [open_run("capture")]
    views = [("compare-curves", [seeds["all-data/seed-0"], seeds["cut/seed-0"]])]
    views += [("q-values", capture), ("learning-curve", capture)]
    recipe = Recipe(panels=[Panel.of(view, runs, Selection()) for view, runs in views])
    drawn = draw(recipe)

    def colours(panels):
        return {str(mark.owner or mark.label): mark.colour for mark in marks_of(panels)}

    before = colours(drawn)
    for key in ("cut", "catch"):
        for colour in set(before.values()):
            after = colours(with_series(recipe, drawn, {key: Series(colour=colour)}))
            assert after | {"": ""} == before | {key: colour, "": ""}


def test_the_user_is_told_when_two_series_come_to_share_a_colour():
    recipe = recipe_of("capture", "q-values")
    drawn = draw(recipe)
    shared = with_series(recipe, drawn, {"catch": Series(colour=drawn[0].looks["up"].colour)})
    assert notices_of(shared) == ["'catch' now has the colour of 'up'."]


def slopes(x, y):
    return bool(np.any((np.diff(x) != 0) & (np.diff(y) != 0)))


def test_a_discrete_action_is_painted_in_steps_and_exported_as_measured():
    recipe = recipe_of("gym", "steered-episode", selection=Selection(intervention=Forget(20, 40)))
    drawn = draw(recipe)
    lines = paint_page(recipe, drawn).axes[0].lines
    assert [slopes(*line.get_data()) for line in lines] == [False, False]
    assert b".5," not in plotted_numbers(drawn)


@pytest.mark.parametrize(
    ("rows", "is_sloped"),
    [
        ([0, 2, 1], False),
        ([0.0, 2.0, 1.0], False),
        ([True, False, True], False),
        ([[0, 1], [2, 0], [1, 1]], False),
        ([0.0, 0.5, 1.0], True),
    ],
)
def test_only_a_continuous_value_slopes(rows, is_sloped):
    recipe = recipe_of("gym", "reward", selection=Selection())
    (drawn,) = draw(recipe)
    page = paint_page(recipe, [replace(drawn, content=over_steps(np.array(rows), "Action"))])
    assert {slopes(*line.get_data()) for line in page.axes[0].lines} == {is_sloped}


def test_a_caption_names_a_seed_with_its_arm(finished_run, tmp_path):
    folder = shutil.copytree(finished_run.path, tmp_path / "no gap/seed-0")
    assert figure("q-values", folder).caption.startswith("Q values (no gap/seed-0, ")


def test_a_legend_names_seeds_with_their_arms(seeds):
    runs = [seeds["all-data/seed-0"], seeds["cut/seed-1"]]
    (drawn,) = draw(recipe_of("racing", "learning-curve", runs=runs))
    assert [name for name, _ in drawn.plot.owners] == ["all-data/seed-0", "cut/seed-1"]


def test_a_recipe_that_names_a_seed_without_its_arm_keeps_its_edit(seeds):
    runs = [seeds["cut/seed-0"], seeds["cut/seed-1"]]
    series = {"seed-1": Series(colour="#123456")}
    (drawn,) = draw(recipe_of("racing", "learning-curve", runs=runs, series=series))
    assert drawn.plot.owners[1][1] == "#123456"
