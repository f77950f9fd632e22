"""The lab over seeds, on three of the bundled study's networks and on a small sweep."""

import json
import shutil

import h5py
import numpy as np
import pytest
from scipy import stats

import workbench
from tests.support import plan_of, swept
from workbench import open_runs
from workbench.capture import prediction
from workbench.capture.evaluation import saved_scores
from workbench.cli import main
from workbench.core.paths import packaged
from workbench.core.statistics import Estimate
from workbench.export.recipe import Recipe
from workbench.plots.plot import Line, Points, Polygon
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow

STUDY = packaged("models") / "prediction-study"
SEEDS = [str(STUDY / "capture" / f"seed-{seed}") for seed in (10, 11, 12)]


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def drawn(name, runs, **choices):
    return runs[0].study.view(name).draw(runs, Selection().with_choices(**choices))


@pytest.fixture(scope="module")
def report():
    return workbench.probe(SEEDS, only="memory,steering")


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    """Each size compiles the kernels again, so these are sizes that other tests use too."""
    folder = tmp_path_factory.mktemp("sizes") / "sweep"
    swept(folder, plan_of({"big": {"neurons": 40}, "small": {"neurons": 11}}))
    return folder


def test_the_summary_is_the_seeds_mean_with_the_error_of_their_shared_episodes(report):
    slopes = [run["steering"]["arrival_step"]["slope"] for run in report["runs"]]
    summary = report["summary"]["steering.arrival_step"]
    assert summary["mean"] == pytest.approx(np.mean(slopes))
    own = [run["steering"]["arrival_step"]["slope_interval"] for run in report["runs"]]
    width = np.hypot(
        np.ptp(stats.ttest_1samp(slopes, 0).confidence_interval()), np.diff(own).mean()
    )
    assert summary["interval"] == pytest.approx(np.mean(slopes) + np.array([-0.5, 0.5]) * width)
    assert summary["verdict"] == "shown"


def test_the_command_prints_what_python_gives(report, capsys):
    assert printed(capsys, "probe", *SEEDS, "--only", "Memory, steering") == report


def test_arms_of_other_settings_are_not_pooled(sizes, capsys):
    values = printed(capsys, "probe", sizes, "--only", "memory")
    assert values["summary"] == {}
    assert [list(arm["summary"]) for arm in values["arms"]] == [["memory_cost", "content_cost"]] * 2


def test_a_neuron_cannot_be_clamped_over_seeds(capsys):
    assert main(["probe", *SEEDS, "--clamp", "3"]) == 2
    assert "means nothing in another network" in capsys.readouterr().err


def test_the_figure_has_each_seed_and_their_mean_and_range(report):
    plot = drawn("steering-seeds", open_runs(SEEDS))
    effects = np.array([run["steering"]["arrival_step"]["effect"] for run in report["runs"]])
    lines = {mark.label or mark.name: mark for mark in plot.marks if isinstance(mark, Line)}
    (band,) = [mark for mark in plot.marks if isinstance(mark, Polygon)]
    np.testing.assert_allclose(np.delete(lines["capture seed 11"].y, 3), effects[1])
    np.testing.assert_allclose(np.delete(lines["capture (n = 3)"].y, 3), effects.mean(axis=0))
    assert (band.y[0], band.y[-1]) == pytest.approx((effects[:, 0].min(), effects[:, 0].max()))


def test_a_figure_of_the_lab_takes_a_sweep(tmp_path):
    assert (
        main(["figure", "steering", *SEEDS, "--set", "quantity=arrival_y", "--out", "y.pdf"]) == 0
    )
    assert Recipe.read(tmp_path / "y.recipe.json").panels[0].view == "steering-seeds"
    assert "seed 12" in (tmp_path / "y.csv").read_text()


def test_a_seed_that_cannot_be_steered_is_named(tmp_path):
    runs = open_runs(shutil.copytree(STUDY / "capture", tmp_path / "arm"))[:2]
    last = max((runs[1].path / "checkpoints").iterdir())
    with h5py.File(last, "r+") as file:
        file["weights/output_bias"][0] = 100  # it catches at once
    assert "Left out: “arm” seed 11. We cannot tell" in drawn("steering-seeds", runs).note


def test_arms_are_compared_on_one_conditions_reward(sizes, capsys):
    first = printed(capsys, "compare", sizes, "--measure", "reward.max")["arms"][0]
    rewards = [saved_scores(run.checkpoint())["max"].reward for run in open_runs(sizes / "big")]
    assert first["scores"] == rewards


def test_arms_are_compared_on_the_steering_slope(report, capsys):
    (arm,) = printed(capsys, "compare", *SEEDS, "--measure", "steering.arrival_step")["arms"]
    assert arm["scores"] == report["summary"]["steering.arrival_step"]["values"]


def test_an_unknown_measure_lists_those_that_there_are(capsys):
    assert main(["compare", *SEEDS, "--measure", "slope"]) == 2
    assert "r2.speed" in capsys.readouterr().err


def test_a_measure_is_plotted_against_a_swept_setting(sizes):
    plot = drawn("compare-scores", open_runs(sizes), measure="reward.none", swept="neurons")
    (means,) = [mark for mark in plot.marks if isinstance(mark, Points) and mark.label == "mean"]
    expected = [
        np.mean([saved_scores(run.checkpoint())["none"].reward for run in open_runs(sizes / arm)])
        for arm in ("small", "big")
    ]
    assert (list(means.x), list(means.y)) == ([11, 40], pytest.approx(expected))


@pytest.mark.parametrize(
    ("slopes", "answer"),
    [
        ([0.8, 0.7, 0.8, 0.7, 0.8], "yes"),
        ([0.8, 0.7, 0.8, 0.7], "too few seeds"),
        ([0.8, 0.8, 0.8, 0.8, np.nan], "not shown"),
        ([0.9] * 7 + [0.45] * 3, "not shown"),
    ],
)
def test_the_papers_question_needs_most_seeds_and_their_interval(slopes, answer):
    outcomes = [
        prediction.NetworkOutcome(Estimate(slope, slope, slope), 0, slope > 0.5) for slope in slopes
    ]
    assert prediction.Answer(prediction.WHEN, outcomes).in_words == answer
