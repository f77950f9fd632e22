"""Bundled runs that have been trained again still open from the files that name them."""

import json

import pytest

from workbench import figure, open_run, studies
from workbench.core.paths import packaged
from workbench.store import runs_inside
from workbench.studies.opening import retired_folder
from workbench.studies.references import MissingRun, Reference

RELEASE = retired_folder() / "v0-4"


@pytest.mark.parametrize("place", ["racing", "filter-study/cut/seed-3"])
def test_a_reference_finds_the_run_that_it_was_saved_with(place):
    bundled = packaged("models") / place
    for folder in (RELEASE / place, bundled):
        identity = open_run(folder).manifest.identity
        assert Reference(path=bundled, identity=identity).find().path == folder
    assert Reference(path=bundled).find().path == bundled
    with pytest.raises(MissingRun):
        Reference(path=bundled, identity="0123").find()


def test_a_recipe_of_the_first_bundled_agent_draws_that_agent(tmp_path):
    earlier = open_run(RELEASE / "racing")
    recipe = {
        "workbench": "recipe",
        "format": 1,
        "panels": [
            {
                "view": "learning-curve",
                "runs": [{"path": "bundled:racing", "identity": earlier.manifest.identity}],
            }
        ],
    }
    (tmp_path / "old.recipe.json").write_text(json.dumps(recipe))
    longest = max(len(line.get_xdata()) for line in figure("old.recipe.json").axes[0].lines)
    assert longest == earlier.config.controller.generations == 500


def test_they_are_not_listed():
    assert len(runs_inside(retired_folder())) == 41
    assert not any(folder.is_relative_to(retired_folder()) for folder in studies.bundled_folders())


def test_the_bundled_runs_stay_under_60_megabytes():
    assert (
        sum(file.stat().st_size for file in packaged("models").rglob("*") if file.is_file()) < 60e6
    )
