"""What a reviewer looks for first in the papers' figures."""

import numpy as np
import pytest

from tests.export.checks import texts_on
from workbench import figure, open_run, open_runs
from workbench.capture.flight import bounces
from workbench.capture.lab.timing import lagged_correlation
from workbench.capture.runner import runner_of
from workbench.plots.plot import Points, Polygon
from workbench.plots.selection import Selection


def view_of(name, runs, selection=Selection()):  # noqa: B008
    return runs[0].study.view(name).draw(runs, selection)


@pytest.mark.parametrize("name", ["field", "agent-path", "input-map"])
def test_the_objects_path_meets_the_wall_where_geometry_says(name):
    lines = [line.get_xydata() for line in figure(name, "capture").axes[0].lines]
    (path,) = [points for points in lines if len(points) == 20]
    assert path[path[:, 1].argmin()] == pytest.approx((1.5 / np.tan(np.radians(30)), 0), abs=1e-5)


def test_every_bounce_lies_on_a_wall_between_its_steps():
    run = open_run("capture")
    episodes = run.study.episodes(run, run.resolve(None))
    count = 0
    for episode in map(episodes.episode, range(len(episodes))):
        x = episode.steps["object_x"]
        for step, (across, up) in bounces(run.config.task, episode).items():
            assert x[step - 1] <= across <= x[step]
            assert up in (0, 3)
            count += 1
    assert count > 20


@pytest.mark.parametrize(("clock", "words"), [(0, "r = {:.3f} (95%"), (1, "r = {:.3f}.")])
def test_figure_9s_points_give_the_correlation_that_its_note_states(clock, words):
    plot = view_of(
        "neuron-steps", [open_run("capture")], Selection(neuron=14, knobs=(("clock", clock),))
    )
    groups = [mark for mark in plot.marks if mark.label]
    x, exact, y = (
        np.concatenate([getattr(mark, name) for mark in groups]) for name in ("x", "exact_x", "y")
    )
    assert words.format(np.corrcoef(exact, y)[0, 1]) in plot.note
    assert len(set(x)) == len(x)
    assert np.abs(x - exact).max() < 0.5


def test_a_relay_follows_its_detector_more_than_other_neurons_do():
    runner = runner_of(open_run("capture"), None)
    hidden = runner.baseline.by_episode(runner.baseline.steps["hidden"])
    earlier, later = hidden[:, :-1, 14], hidden[:, 1:, 30]
    earlier = np.where(np.isnan(later), np.nan, earlier)
    pairs = [(values - np.nanmean(values, axis=0))[~np.isnan(later)] for values in (earlier, later)]
    r, control = lagged_correlation(runner, 14, 30)
    assert r == pytest.approx(np.corrcoef(*pairs)[0, 1], abs=1e-4)
    assert control < r / 2


@pytest.mark.parametrize("name", ["encoder", "mdn-rnn"])
def test_our_small_networks_do_not_pass_for_the_papers(name):
    assert "and not the paper's" in view_of(name, [open_run("racing")]).note


def test_a_corner_has_a_scale_bar_of_the_length_that_it_says():
    page = figure("corner", "racing")
    (axes,) = page.axes
    (words,) = [text.get_text() for text in texts_on(page) if "units of length" in text.get_text()]
    share = axes.lines[-1].get_xdata()[1]
    assert share * np.ptp(axes.get_xlim()) == pytest.approx(float(words.split()[0]))


def test_the_nine_points_are_neither_red_nor_orange_and_have_rims():
    points = [
        mark
        for mark in view_of("frame", [open_run("racing")]).frame(100)
        if isinstance(mark, Points)
    ]
    assert {mark.colour for mark in points} == {"sky", "white", "yellow"}
    assert all(mark.has_rim for mark in points)


def test_eight_arms_have_eight_colours_and_bars_that_stand_apart():
    runs = open_runs("filter-study")
    plot = view_of("compare-curves", runs)
    bars = [mark for mark in plot.marks if not mark.label]
    assert len({colour for _, colour in plot.owners}) == 8
    assert Polygon not in map(type, plot.marks)
    assert len({x for mark in bars for x in mark.x}) == sum(len(mark.x) // 3 for mark in bars)
    rewards = [run.metrics["reward"][int(bars[0].x[0]) - 1] for run in runs[:10]]
    assert list(bars[0].y[:2]) == [min(rewards), max(rewards)]
