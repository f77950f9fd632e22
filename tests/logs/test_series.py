"""Plotting, smoothing and comparing any series."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.logs.support import case, import_, run_command, scores, write, write_curve
from tests.support import ROOT
from workbench import open_run, studies
from workbench.comparison.smoothing import SMOOTH, moving_average
from workbench.export import translation
from workbench.export.recipe import Recipe
from workbench.plots.plot import Line, thin_line
from workbench.plots.selection import Selection

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def drawn(view, *names, **selection):
    runs = studies.open_runs(names)
    return studies.study_of(runs).view(view).draw(runs, Selection(**selection))


def labelled(plot):
    return {mark.label: np.asarray(mark.y).tolist() for mark in plot.marks if mark.label}


@QUICK
@given(st.lists(st.integers(-99, 99), min_size=1, max_size=20), st.integers(1, 45))
def test_the_moving_average_is_centred_and_shorter_at_the_ends(values, window):
    starts = np.arange(len(values)) - window // 2
    expected = [np.mean(values[max(start, 0) : start + window]) for start in starts]
    assert moving_average(np.array(values, float), window) == pytest.approx(expected)


@QUICK
@given(st.integers(0, 10**6))
def test_a_thinned_line_keeps_its_extremes_and_its_order(seed):
    rng = np.random.default_rng(seed)
    line = Line(np.cumsum(rng.integers(0, 3, 900)), rng.standard_cauchy(900), "blue")
    x, y = thin_line(line, (0, 2000), 20)
    assert (y.min(), y.max()) == (line.y.min(), line.y.max())
    assert (x[0], x[-1]) == (line.x[0], line.x[-1])
    assert len(x) <= 40
    assert (np.diff(x) >= 0).all()


@pytest.mark.parametrize("view", ["learning-curve", "compare-curves"])
def test_smoothing_shows_the_raw_curve_faint_and_names_its_method(view):
    import_(write_curve("log.csv", 0, 3, 0, 9))
    plot = drawn(view, "out", knobs=(("smooth", 3),))
    raw, smooth = (mark for mark in plot.marks if isinstance(mark, Line))
    assert (raw.y.tolist(), smooth.y.tolist()) == ([0, 3, 0, 9], [1.5, 1, 4, 4.5])
    assert raw.opacity < 0.3
    assert "centred moving average of 3 points" in plot.note
    assert translation.japanese(plot.note)


def test_only_long_noisy_curves_are_smoothed_by_default():
    import_(case(29), out="noisy")
    import_(write_curve("short.csv", 0, 1, 0, 1), out="short")
    import_(write_curve("calm.csv", *range(1000)), out="calm")
    plot = drawn("learning-curve", "noisy", "short", "calm")
    assert labelled(plot)["short"] == [0, 1, 0, 1]
    assert labelled(plot)["calm"] == list(range(1000))
    assert max(labelled(plot)["noisy"]) < 1
    assert "Long, noisy curves are smoothed" in plot.note


def test_smooth_1_gives_the_raw_curve():
    import_(case(29))
    plot = drawn("learning-curve", "out", knobs=(("smooth", 1),))
    assert set(labelled(plot)["out"]) == {0, 1}
    assert plot.y.label == "Episode reward"


def test_a_score_never_comes_from_the_smoothed_curve():
    import_(write_curve("log.csv", 0, 0, 0, 9))
    assert drawn("compare-table", "out", knobs=(("smooth", 3),)).rows[0][2] == "9.00"


@pytest.mark.parametrize(
    ("steps", "expected"), [(range(1, 101), 95.5), (range(1, 11), 10), ([1, 95, 100], 97.5)]
)
def test_the_final_score_is_the_mean_over_the_last_tenth(steps, expected):
    import_(write("log.csv", "step,reward\n" + "".join(f"{step},{step}\n" for step in steps)))
    assert scores() == {"out": {0: expected}}


def test_a_running_mean_is_not_averaged_over_its_last_100_episodes():
    rows = "".join(f"{episode},{episode}\n" for episode in range(1, 101))
    import_(write("log.csv", "episode,avg_reward\n" + rows))
    assert scores() == {"out": {0: 95.5}}


def test_a_series_is_exported_by_its_name_in_any_letter_case():
    import_(case(22))
    run_command(
        "figure", "learning-curve", "out", "--set", "series=Eval/Mean_Reward", "--out", "e.svg"
    )
    rows = [line.split(",")[4:6] for line in Path("e.csv").read_text("utf-8-sig").splitlines()[1:]]
    assert rows == [["1.5", "8.0"], ["3.0", "9.0"]], "thousands of steps"
    assert open_run("out").series("rollout/ep_rew_mean")["values"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("view", ["learning-curve", "compare-scores"])
def test_an_unknown_series_lists_the_choices(view):
    arguments = ["figure", view, "capture", "--set", "series=los", "--out", "x.svg"]
    assert "reward, validation_random" in run_command(*arguments, status=2)


def test_our_own_runs_series_are_plotted():
    assert labelled(drawn("learning-curve", "racing", series="sigma")) == {
        "racing": open_run("racing").metrics["sigma"].tolist()
    }
    plot = drawn("learning-curve", "racing", series="vae/kl")
    assert plot.x.label == "Iteration"
    assert labelled(plot)["racing"] == open_run("racing").stage("vae").log("kl")["kl"].tolist()


def test_our_own_runs_series_are_compared(experiment):
    report = run_command("compare", experiment, "--series", "validation_max", "--json")
    base = json.loads(report)["arms"][0]
    assert base["scores"][1] == open_run(experiment / "base/seed-1").metrics["validation_max"][-1]


def test_a_run_that_lacks_the_series_is_named():
    import_(case(22), out="with")
    import_(case(8), out="without")
    for view in ("learning-curve", "compare-curves"):
        note = drawn(view, "with", "without", series="eval/mean_reward").note
        assert "“without” has no “eval/mean_reward”" in note
    assert "not logged" in drawn("compare-table", "with", "without", series="eval/mean_reward").note


def test_a_recipe_of_format_1_is_not_smoothed():
    saved = shutil.copytree(ROOT / "tests/fixtures/format-1", "saved")
    text = Path(saved, "q.recipe.json").read_text().replace("q-values", "learning-curve")
    assert Recipe.read(write("saved/c.recipe.json", text)).panels[0].selection.read(SMOOTH) == 1


def test_a_million_points_import():
    values = np.arange(1_000_001.0)
    np.savez("long.npz", steps=values, reward=values % 7)
    import_("long.npz")
    assert np.array_equal(open_run("out").metrics["reward"], values % 7)
