"""Tuning curves and maps, against plain loops and on neurons whose tuning is known."""

import json

import numpy as np
import pytest
from scipy import stats

from workbench import Episodes, WorkbenchError, lab
from workbench.analysis.tuning import NO_BIN, bins_of
from workbench.export.request import apply_settings
from workbench.export.translation import missing_phrases
from workbench.plots.plot import HeatMap, Line, Points
from workbench.plots.selection import Selection
from workbench.studies.sources import networks_in

COUNT, STEPS = 60, 30
TUNED, CLOCK, NOISE, SILENT = range(4)


def trials_of(seed):
    """Position drifts with time, so that a clock looks tuned to it."""
    rng = np.random.default_rng(seed)
    step = np.broadcast_to(np.arange(STEPS), (COUNT, STEPS))
    position = 0.1 * step + rng.normal(size=(COUNT, 1)) + 0.2 * rng.normal(size=step.shape)
    position[rng.random(step.shape) < 0.05] = np.nan
    bump = np.exp(-((np.nan_to_num(position) - 1) ** 2))
    noise = rng.normal(size=(COUNT, 1)) + 0.1 * rng.normal(size=step.shape)
    signals = {
        "position": position,
        "lane": rng.choice([-1, 0.25, 0.5], step.shape),
        "cue": np.arange(COUNT) % 2,
        "rare": np.arange(COUNT) < 2,
        "fixed": np.ones(COUNT),
    }
    hidden = np.stack([bump, 100 + np.tanh(step / 10), noise, 0 * noise + 0.3], axis=2)
    return Episodes.from_trials(
        hidden=hidden, signals=signals, lengths=rng.integers(8, STEPS + 1, COUNT)
    )


TRIALS = trials_of(0)
EACH = [TRIALS.episode(index).steps for index in range(COUNT)]


@pytest.fixture(scope="module")
def draw():
    (run,) = networks_in(TRIALS).runs

    def draw(name, neuron=TUNED, **settings):
        view = run.study.view(name)
        return view.draw([run], apply_settings(Selection(neuron=neuron), [view], settings))

    return draw


def plain_means(neuron, is_inside, episodes=EACH, of_clock=False):
    """Each episode's mean over its steps that are inside a bin."""
    means = []
    for steps in episodes:
        activity = steps["hidden"][:, neuron].astype(float)
        if of_clock:
            activity = np.array([clock_at(neuron, step) for step in range(len(activity))])
        if is_inside(steps).any():
            means.append(activity[is_inside(steps)].mean())
    return means


def clock_at(neuron, step):
    return np.mean([float(own["hidden"][step, neuron]) for own in EACH if step < len(own["cue"])])


def mean_or_nan(means):
    return np.mean(means) if len(means) >= 3 else np.nan


def near(centre, width):
    return lambda steps: np.abs(steps["position"] - centre) < width / 2


def heat_map(plot):
    (found,) = [mark for mark in plot.marks if isinstance(mark, HeatMap)]
    return found


def centres_of(ends, cells):
    return np.linspace(*ends, 2 * cells + 1)[1::2], np.ptp(ends) / cells


def test_each_groups_means_intervals_and_counts_are_those_of_a_loop():
    curve = lab.tuning(TRIALS, "position", neuron=NOISE, condition="cue")
    width = np.diff(curve.values)[0]
    for cue in (0, 1):
        for at, centre in enumerate(curve.values):
            means = plain_means(NOISE, near(centre, width), EACH[cue::2])
            interval = [np.nan] * 2
            if len(means) >= 3:
                interval = stats.t.interval(0.95, len(means) - 1, np.mean(means), stats.sem(means))
            found = [curve.counts[cue, at], curve.mean[cue, at], *curve.interval[cue, at]]
            np.testing.assert_allclose(found, [len(means), mean_or_nan(means), *interval])


def test_the_control_is_the_mean_at_each_step_over_the_same_rows():
    curve = lab.tuning(TRIALS, "lane", condition="cue")
    plain = plain_means(TUNED, lambda steps: steps["lane"] == 0.25, EACH[1::2], of_clock=True)
    assert curve.control[1, 1] == pytest.approx(np.mean(plain))


def test_the_view_draws_the_results_numbers(draw):
    curve = lab.tuning(TRIALS, "position", condition="cue")
    lines = [mark for mark in draw("tuning", condition="cue").marks if isinstance(mark, Line)]
    np.testing.assert_array_equal([line.y for line in lines if line.label], curve.mean)
    controls = [line.y for line in lines if line.name.endswith("the step alone")]
    np.testing.assert_array_equal(controls, curve.control)


def test_a_known_tuning_is_found_and_the_step_does_not_explain_it():
    curve = lab.tuning(TRIALS, "position")
    is_known = np.isfinite(curve.mean[0])
    truth = np.exp(-((curve.values - 1) ** 2))
    np.testing.assert_allclose(curve.mean[0, is_known], truth[is_known], atol=0.05)
    assert np.nanmax(curve.control) < 0.6


def test_a_clock_looks_tuned_and_lies_on_its_control():
    curve = lab.tuning(TRIALS, "position", neuron=CLOCK)
    assert np.nanmax(curve.mean) - np.nanmin(curve.mean) > 0.5
    np.testing.assert_allclose(curve.mean, curve.control)


def test_the_band_covers_the_truth_although_an_episodes_steps_are_alike():
    curves = [lab.tuning(trials_of(seed), "position", neuron=NOISE) for seed in range(30)]
    low, high = np.concatenate([curve.interval[np.isfinite(curve.mean)] for curve in curves]).T
    assert 0.9 < np.mean((low < 0) & (high > 0)) < 0.99


def test_at_an_event_each_episode_gives_its_one_row():
    curve = lab.tuning(TRIALS, "lane", at="end")
    plain = [
        np.mean([own["hidden"][-1, TUNED] for own in EACH if own["lane"][-1] == lane], dtype=float)
        for lane in (-1, 0.25, 0.5)
    ]
    np.testing.assert_allclose(curve.mean[0], plain)


@pytest.mark.parametrize("neuron", [TUNED, CLOCK, NOISE])
def test_the_map_of_all_neurons_has_each_ones_z_scores(draw, neuron):
    found = heat_map(draw("tuning-all", condition="cue", group="1"))
    centres, width = centres_of(found.x, found.values.shape[1])
    plain = [mean_or_nan(plain_means(neuron, near(at, width), EACH[1::2])) for at in centres]
    rows = TRIALS.steps["hidden"][:, neuron].astype(float)
    expected = (np.array(plain) - rows.mean()) / rows.std()
    np.testing.assert_allclose(found.values[neuron], expected, atol=1e-4)


def test_beyond_the_step_only_true_tuning_is_left(draw):
    sizes = np.nanmax(np.abs(heat_map(draw("tuning-all", show="beyond the step")).values), axis=1)
    assert sizes[TUNED] > 1
    assert sizes[[CLOCK, SILENT]].max() < 1e-4


def test_a_click_on_a_sorted_row_selects_the_neuron_of_that_row(draw):
    unsorted, plot = heat_map(draw("tuning-all")), draw("tuning-all", sort="peak")
    neurons = [plot.clicked(0, row).neuron for row in range(4)]
    assert neurons != sorted(neurons)
    np.testing.assert_array_equal(heat_map(plot).values, unsorted.values[neurons])


def test_the_map_of_two_signals_is_that_of_a_loop_with_gaps_where_few_go(draw):
    found = heat_map(draw("tuning-map", second_signal="step", signal_bins="6"))
    xs, width = centres_of(found.x, found.values.shape[1])
    ys, height = centres_of(found.y, len(found.values))

    def inside(x, y):
        return lambda own: near(x, width)(own) & (abs(np.arange(len(own["cue"])) - y) < height / 2)

    plain = [[mean_or_nan(plain_means(TUNED, inside(x, y))) for x in xs] for y in ys]
    assert np.isnan(plain).any()
    np.testing.assert_allclose(found.values, plain)


def test_a_click_on_a_cell_opens_an_episode_where_it_is_in_that_cell(draw):
    opened = draw("tuning-map", second_signal="lane").clicked(1.0, 2)
    steps = EACH[opened.episode]
    assert steps["position"][opened.opens_at] == pytest.approx(1, abs=0.4)
    assert steps["lane"][opened.opens_at] == 0.5


def test_a_click_on_a_point_opens_an_episode_of_its_group_in_its_bin(draw):
    marks = draw("tuning", condition="cue", signal="lane").marks
    *_, points = (mark for mark in marks if isinstance(mark, Points) and mark.clicked)
    for index, lane in enumerate(points.x):
        opened = points.clicked(index)
        steps = EACH[opened.episode]
        assert (steps["cue"][0], steps["lane"][opened.opens_at]) == (1, lane)


def test_a_small_group_is_named_and_has_no_curve(draw):
    plot = draw("tuning", condition="rare")
    assert "rare: 1 (n = 2)" in plot.note
    assert [mark.label for mark in plot.marks if mark.label] == [
        "rare: 0 (n = 58)",
        "the step alone",
    ]


@pytest.mark.parametrize("name", ["tuning", "tuning-all", "tuning-map"])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"signal": "fixed"}, "do not differ in fixed"),
        ({"condition": "rare", "group": "1"}, "No bin"),
    ],
)
def test_with_nothing_to_plot_a_view_says_why_and_keeps_its_controls(draw, name, settings, words):
    plot = draw(name, **settings)
    assert words in plot.finding
    assert plot.controls


def test_a_name_that_other_panels_lack_does_not_become_their_signal(draw):
    choice = draw("tuning").controls[0][1]
    assert choice.gives(choice.options.index("length")).signal == ""
    assert choice.gives(choice.options.index("lane")).signal == "lane"


@pytest.mark.parametrize("name", ["tuning-all", "tuning-map"])
@pytest.mark.parametrize("show", ["the step alone", "beyond the step"])
def test_the_maps_notes_have_japanese(draw, name, show):
    plot = draw(name, show=show, condition="cue")
    missing = missing_phrases(plot.note) + missing_phrases(heat_map(plot).scale.label)
    assert set(missing) <= {"position", "lane"}


@pytest.mark.parametrize("seed", range(20))
def test_every_row_lies_in_its_bin_or_is_counted_as_an_outlier(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(1 + seed % 4, 500) * 10.0 ** rng.integers(-6, 6) + rng.normal()
    values = np.rint(values) if seed % 3 == 0 else values
    bins = bins_of(values, int(rng.integers(2, 50)))
    is_inside = bins.index != NO_BIN
    away = np.abs(values[is_inside] - bins.centres[bins.index[is_inside]])
    assert away.max() <= bins.width / 2 * (1 + 1e-6)
    assert bins.outliers == (~is_inside).sum() <= 5


def test_a_signal_that_mostly_rests_at_zero_keeps_its_range():
    values = np.r_[np.zeros(8000), np.random.default_rng(0).uniform(-1, 1, 2000)]
    bins = bins_of(values)
    assert bins.centres[bins.index[0]] == 0
    assert (bins.centres > 0.05).sum() >= 6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"signal": "height"}, "no signal 'height'"),
        ({"neuron": 4}, "4"),
        ({"neuron": 1.5}, "whole number"),
        ({"condition": "fixed"}, "the same fixed"),
        ({"at": "lunch"}, "no event 'lunch'"),
        ({"signal_bins": 1000}, "from 2 to 50"),
        ({"source": [TRIALS, trials_of(1)]}, "one run"),
    ],
)
def test_a_bad_argument_is_named(arguments, words):
    with pytest.raises(WorkbenchError, match=words):
        lab.tuning(**{"source": TRIALS, "signal": "position", **arguments})


def test_the_table_and_the_json_have_the_means():
    curve = lab.tuning(TRIALS, "lane", condition="cue")
    assert curve.table().to_dict()["Mean"] == curve.mean.ravel().tolist()
    assert json.loads(json.dumps(curve.to_dict()))["mean"] == curve.mean.tolist()


@pytest.mark.slow
def test_the_result_plots_its_own_neuron_and_event():
    (axes, *_) = lab.tuning(TRIALS, "lane", neuron="2", at="end").plot().axes
    drawn = [text.get_text() for text in axes.figure.findobj(lambda a: hasattr(a, "get_text"))]
    assert {"lane at end", "Mean activity of neuron 2"} <= set(drawn)
