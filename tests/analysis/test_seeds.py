import numpy as np
import pytest
from scipy import stats

from workbench.analysis import seeds, statistics


@pytest.mark.parametrize("count", [5, 8, 30])
def test_the_estimates_are_scipys_at_the_expanded_level(count):
    values = np.random.default_rng(count).gamma(3, size=count)
    level = 2 * stats.norm.cdf(np.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1)) - 1
    for ours, theirs in (
        (seeds.mean, np.mean),
        (seeds.interquartile_mean, lambda x, axis=0: stats.trim_mean(x, 0.25, axis)),
    ):
        expected = stats.bootstrap(
            [values], theirs, confidence_level=level, method="percentile", n_resamples=50_000, rng=0
        ).confidence_interval
        value, *interval = seeds.estimate(tuple(values), ours)
        assert value == pytest.approx(theirs(values))
        assert interval == pytest.approx(expected, abs=0.08 * (expected.high - expected.low))


@pytest.mark.parametrize("statistic", [seeds.mean, seeds.interquartile_mean])
@pytest.mark.parametrize(("count", "least"), [(5, 0.89), (12, 0.92)])
def test_the_intervals_cover_the_truth(statistic, count, least, monkeypatch):
    monkeypatch.setattr(seeds, "_RESAMPLES", 1000)
    samples = np.random.default_rng(0).normal(800, 60, (800, count))
    covered = [
        low <= 800 <= high
        for _, low, high in (seeds.estimate(tuple(each), statistic) for each in samples)
    ]
    assert least <= np.mean(covered) <= 0.985


def test_one_seed_has_no_interval_and_order_does_not_matter():
    assert np.isnan(seeds.estimate((3.0,))[1:]).all() and np.isnan(seeds.estimate(())).all()
    assert seeds.estimate((1.0, 5.0, 2.0, 9.0)) == seeds.estimate((9.0, 2.0, 5.0, 1.0))


def test_the_reports_intervals_are_scipys():
    for hits in (0, 37, 100):
        expected = stats.binomtest(hits, 100).proportion_ci(method="wilson")
        assert statistics.share_interval(hits, 100)[1:] == pytest.approx(tuple(expected), abs=1e-6)
    values = np.random.default_rng(0).normal(size=5)
    expected = stats.t.interval(0.95, 4, values.mean(), stats.sem(values))
    assert statistics.mean_interval(values.mean(), values.std(), 5)[1:] == pytest.approx(expected)
