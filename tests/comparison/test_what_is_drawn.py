"""Figures over seeds draw only what was measured, under the name of what it is."""

from dataclasses import replace

import numpy as np
import pytest

import workbench
from tests.logs.support import import_, write
from workbench.analysis.measure import Measure
from workbench.comparison import lab_plots, plots
from workbench.comparison.arms import arms_of
from workbench.comparison.lab_report import summary_table
from workbench.comparison.swept import against_setting
from workbench.export import translation
from workbench.plots.plot import Axis, Comparable, Line, Plot, Points, Polygon
from workbench.plots.selection import Selection
from workbench.plots.view import View


@pytest.fixture
def runs(experiment):
    return workbench.open_runs(experiment)


def drawn(name, runs, **choices):
    return runs[0].study.view(name).draw(runs, Selection().with_choices(**choices))


def over_seeds(runs, *curves):
    """Draw one arm, whose seeds have these x and y."""

    def draw(run, selection):
        line = Line(*np.array(curves[run.manifest.seed], float), "blue", label="effect")
        return Plot(Axis("x", (0, 1)), Axis("y", (0, 1)), [line], comparable=Comparable([line]))

    return lab_plots.over_seeds(View("", "", draw), runs[:2], Selection())


def labelled(plot, label):
    return next(mark for mark in plot.marks if mark.label == label)


def segments(line):
    pairs = zip(line.x[:-1], line.x[1:], strict=True)
    return [pair for pair in pairs if np.isfinite(pair).all()]


@pytest.mark.parametrize("view", ["generalisation", "generalisation-seeds"])
@pytest.mark.parametrize("setting", ["speed", "bounce"])
def test_as_trained_is_only_where_it_trained(view, setting, runs):
    task = runs[0].config.task
    trained = {task.speed_min, task.speed_max} if setting == "speed" else {task.bounce}
    marks = drawn(view, runs[:2], setting=setting).marks
    named = [mark for mark in marks if "as trained" in mark.label + getattr(mark, "name", "")]
    assert {x for mark in named for x in mark.x} == trained


def test_the_mean_does_not_bridge_a_stretch_where_the_seeds_have_other_points(runs):
    plot = over_seeds(runs, ([10, 5, 1, 0], [9, 9, 9, 0]), ([10, 5, 2, 0], [7, 7, 7, 0]))
    assert segments(labelled(plot, "base (n = 2)")) == [(5, 10)]
    assert [min(mark.x) for mark in plot.marks if isinstance(mark, Polygon)] == [5]
    assert [list(mark.x) for mark in plot.marks if isinstance(mark, Points)] == [[0]]


@pytest.mark.parametrize("x", [[0, 1, 2, 3, 4], [0, 1, np.nan, 3, 4]])
def test_the_mean_keeps_a_gap_that_every_seed_has(x, runs):
    curve = x, [1, 1, np.nan, 1, 1]
    assert segments(labelled(over_seeds(runs, curve, curve), "base (n = 2)")) == [(0, 1), (3, 4)]


def test_a_band_runs_from_the_lowest_seed_to_the_highest_as_on_compare(runs):
    plot = over_seeds(runs, ([0, 1], [0.1, 0.99]), ([0, 1], [0.9, 0.2]))
    (band,) = [mark for mark in plot.marks if isinstance(mark, Polygon)]
    assert list(band.y) == [0.1, 0.2, 0.99, 0.9]
    for note in (plot.note, drawn("compare-curves", runs).note):
        assert "Bands: the lowest to the highest seed." in note


@pytest.mark.slow
def test_no_interval_of_r2_passes_one(runs, monkeypatch):
    real = Measure.of

    def far_apart(self, runs, checkpoint=None):
        readings = zip(real(self, runs, checkpoint), (0.2, 0.9), strict=True)
        return [one._replace(estimate=one.estimate._replace(value=r2)) for one, r2 in readings]

    monkeypatch.setattr(Measure, "of", far_apart)
    assert summary_table(runs[:2], ["probes"]).rows[0][5] == 1
    assert arms_of(runs[:2], measure="r2.speed")[0].estimate().high == 1


def test_no_interval_of_a_capture_rate_passes_zero_or_one(runs):
    arm = arms_of(runs, measure="capture_rate.max")[0]
    assert replace(arm, scores={0: 0.2, 1: 0.9}).estimate()[1:] == (0, 1)


@pytest.mark.parametrize("view", ["scores", "differences", "swept"])
def test_tied_seeds_each_have_their_own_dot(view, runs):
    tied = [replace(arm, scores=dict.fromkeys(range(5), 0.5)) for arm in arms_of(runs)]
    plot = {
        "scores": plots.final_scores,
        "differences": plots.differences_plot,
        "swept": lambda arms: against_setting(arms, "learner.gap", "Score"),
    }[view](tied)
    dots = [m for m in plot.marks if isinstance(m, Points) and "a seed" in (m.label, m.name)]
    x, y = (np.concatenate([getattr(own, axis) for own in dots]) for axis in "xy")
    assert len(set(zip(x, y, strict=True))) == len(x) >= 5
    assert len(set(y if view == "swept" else x)) == 1


def test_tied_seeds_stay_in_their_arms_lane_and_have_its_colour(runs):
    tied = [replace(arm, scores=dict.fromkeys(range(5), 0.5)) for arm in arms_of(runs)]
    marks = [mark for mark in plots.final_scores(tied).marks if isinstance(mark, Points)]
    for lane, arm in enumerate(tied):
        dots, mean, _ = (mark for mark in marks if mark.owner == arm.name)
        assert dots.colour == mean.colour
        assert np.abs(dots.y + lane).max() < 0.5


@pytest.mark.parametrize("view", ["compare-scores", "compare-differences"])
def test_another_measure_is_not_called_a_score(view, runs):
    page = workbench.figure(view, runs, settings={"measure": "capture_rate.max"})
    for text in (page.caption, page.axes[0].get_xlabel().replace("\n", " ")):
        assert "capture rate in max" in text.lower()
        assert "score" not in text
    plot = drawn(view, runs, measure="capture_rate.max")
    assert translation.missing_phrases(plot.x.label) + translation.missing_phrases(plot.note) == []


@pytest.mark.parametrize("view", ["compare-table", "compare-verdicts"])
def test_a_table_of_another_measure_names_it_in_a_column(view, runs):
    assert "capture rate in max" in " ".join(
        drawn(view, runs, measure="capture_rate.max").texts()[0]
    )


def test_another_series_is_not_called_a_score():
    write("source/seed-0.csv", "episode,reward,loss\n1,0,3\n2,1,2\n")
    import_("source", out="logs")
    page = workbench.figure("compare-scores", "logs", settings={"series": "loss"})
    assert page.axes[0].get_xlabel() == "Final “loss”"
    assert page.caption.startswith("Final “loss”")
