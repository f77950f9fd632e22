"""What a saved recipe says when today's numbers are not the ones that it recorded."""

import json
import math
import re
from pathlib import Path

import pytest

from tests.export.checks import rebuild
from tests.support import TINY, StopAfter, resumed, trained
from workbench import figure
from workbench.cli import main
from workbench.export.formats import short_hash

pytestmark = pytest.mark.slow


def as_if_an_earlier_version_had(change, *command, out="old.png"):
    """Export, and then alter the numbers and their record."""
    assert main(["figure", *map(str, command), "--out", out]) == 0
    numbers = change(Path("old.csv").read_bytes())
    Path("old.csv").write_bytes(numbers)
    recipe = json.loads(Path("old.recipe.json").read_text())
    recipe["numbers"] = recipe["written"]["numbers"] = short_hash(numbers)
    Path("old.recipe.json").write_text(json.dumps(recipe))
    return Path("old.recipe.json")


def without_its_last_row(numbers):
    return b"".join(numbers.splitlines(keepends=True)[:-1])


def test_a_corrected_number_is_drawn_right_and_named():
    def wrong(numbers):
        return numbers.replace(b",interquartile mean,", b",interquartile mean,1", 1)

    recipe = as_if_an_earlier_version_had(wrong, "compare-scores", "filter-study")
    (notice,) = rebuild(recipe, Path("new.png")).notices
    assert "the numbers differ in “interquartile mean” of panel a:" in notice
    assert Path("new.png").read_bytes() == Path("old.png").read_bytes()


def with_each_number_changed(change):
    def changed(numbers):
        cell = rb"(?<=,)\d+\.\d+(?=[,\r])"
        return re.sub(cell, lambda found: b"%r" % change(float(found[0])), numbers)

    return changed


@pytest.mark.parametrize(
    ("view", "runs", "suffix"),
    [("compare-scores", "filter-study", "png"), ("episodes", "capture", "md")],
)
def test_a_difference_in_the_last_digit_is_no_change(view, runs, suffix):
    change = with_each_number_changed(lambda number: math.nextafter(number, math.inf))
    recipe = as_if_an_earlier_version_had(change, view, runs, out=f"old.{suffix}")
    assert rebuild(recipe, Path(f"new.{suffix}")).notices == []


def test_a_corrected_number_of_a_table_is_reported():
    change = with_each_number_changed(lambda number: number * 1.000001)
    recipe = as_if_an_earlier_version_had(change, "episodes", "capture", out="old.md")
    assert "the numbers differ" in rebuild(recipe, Path("new.md")).notices[0]


def test_a_column_s_new_title_is_no_change():
    def retitled(numbers):
        return numbers.replace(b"Measure", b"What", 1)

    recipe = as_if_an_earlier_version_had(retitled, "results", "capture", out="old.md")
    assert rebuild(recipe, Path("new.md")).notices == []


def test_a_mark_that_has_been_added_since_is_no_change():
    recipe = as_if_an_earlier_version_had(without_its_last_row, "field", "capture")
    assert rebuild(recipe, Path("new.png")).notices == []


def test_without_the_earlier_numbers_a_difference_cannot_be_checked():
    recipe = as_if_an_earlier_version_had(without_its_last_row, "field", "capture")
    Path("old.csv").unlink()
    assert "could not be checked" in rebuild(recipe, Path("new.png")).notices[0]


def test_further_training_does_not_stop_an_episodes_figure_that_has_gained_a_mark(tmp_path):
    run = trained("capture", tmp_path / "run", stop=StopAfter(tmp_path / "run", 3), **TINY)
    recipe = as_if_an_earlier_version_had(without_its_last_row, "field", run.path)
    resumed(run.path)
    assert rebuild(recipe, Path("new.png")).notices == []


def test_an_older_recipe_of_eight_arms_keeps_its_bands():
    assert main(["figure", "compare-curves", "filter-study", "--out", "x.png"]) == 0
    recipe = json.loads(Path("x.recipe.json").read_text()) | {"format": 2, "numbers": ""}
    Path("old.recipe.json").write_text(json.dumps(recipe))
    assert len(figure("old.recipe.json").axes[0].patches) == 8
