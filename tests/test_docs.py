import numpy as np
import pytest

import workbench
from tests.support import ROOT, examples_in
from workbench import open_run
from workbench.capture.constants import CONDITIONS
from workbench.studies import authoring, load_preset
from workbench.studies.sweeps import read_sweep_file


def names_defined_by(page):
    names = {}
    for example in examples_in(page, "python"):
        exec(example, names)
    return names


def test_the_capture_example_catches_the_object():
    assert names_defined_by("capture.md")["reward"] > 0.7


def test_the_references_cut_costs_reward():
    names = names_defined_by("python.md")
    assert names["scores"]["max"]["reward"] > 0.8
    assert names["without_signal"].episodes["reward"].mean() < 0.2


@pytest.mark.slow
def test_the_examples_of_recording_run():
    names = names_defined_by("agents.md")
    assert names["hidden"].shape[1] == 64
    assert "steps/value" in open_run("runs/lstm").episodes()


def test_the_reference_names_all_that_dir_shows():
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    public = [name for name in dir(workbench) if not name.startswith("_")]
    assert [
        name for name in public if f"`{name}" not in reference.replace("`workbench.", "`")
    ] == []


@pytest.fixture(scope="module")
def racing_example():
    return names_defined_by("racing.md")


def test_the_racing_examples_cars_never_steer_and_so_leave_the_road(racing_example):
    assert racing_example["cars"].on_road.tolist() == [False] * 3


def test_the_racing_example_collects_frames_that_the_filter_cuts(racing_example):
    frames = np.array(racing_example["seen"])
    nine_points = racing_example["workbench"].NinePointFilter()
    assert nine_points.exempt_steps < nine_points.cut(frames) < len(frames)


@pytest.mark.parametrize("name", ["capture", "capture-paper"])
def test_the_results_page_gives_the_bundled_runs_rewards(name):
    scores = open_run(name).evaluate()
    rewards = " / ".join(f"{scores[condition]['reward']:.3f}" for condition in CONDITIONS)
    assert f"| 0 | {rewards} |" in (ROOT / "docs/capture.md").read_text("utf-8")


def test_the_sweep_file_example_loads(tmp_path):
    (tmp_path / "gap.toml").write_text(examples_in("experiments.md", "toml")[0])
    assert read_sweep_file(tmp_path / "gap.toml")[1:] == (
        {"baseline": [], "no-gap": [("gap", 0)]},
        5,
    )


def test_the_settings_file_example_loads(tmp_path):
    (tmp_path / "mine.toml").write_text(examples_in("commands.md", "toml")[0])
    assert load_preset("mine.toml").config.task.blank == "all"


def test_the_figure_example_saves_its_page(tmp_path):
    assert names_defined_by("figures.md")["page"].axes[0].texts[-1].get_fontsize() == 7
    assert (tmp_path / "q.pdf").exists()


def test_the_recipe_example_draws_without_a_warning(tmp_path):
    (tmp_path / "mine.recipe.json").write_text(examples_in("recipes.md", "json")[0])
    assert workbench.figure("mine.recipe.json").notices == []


@pytest.mark.parametrize("fact", ["pilot", "wheel", "earlier agents", "adds nothing", "we tuned"])
def test_the_readme_says_how_its_headlines_were_reached(fact):
    assert (
        fact
        in (ROOT / "README.md")
        .read_text("utf-8")
        .partition("## Results")[2]
        .partition("## Limits")[0]
    )


def test_the_names_that_authors_were_promised_are_there():
    promised = """Axis Column Connection Dynamics Event Line Message Metric Page Plot Points
    Progress Runner Settings Stopped Table TaskSetting UnitGroup View padded setting"""
    assert [name for name in promised.split() if not hasattr(authoring, name)] == []
