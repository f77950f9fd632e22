import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from workbench.analysis.paired import mean_difference, median_difference

_samples = given(st.integers(0, 1000), st.integers(15, 200), st.integers(1, 100))


@settings(derandomize=True, max_examples=20, deadline=None)
@_samples
def test_the_means_interval_is_scipys(seed, count, comparisons):
    differences = np.random.default_rng(seed).exponential(size=count)
    expected = stats.ttest_1samp(differences, 0).confidence_interval(1 - 0.05 / comparisons)
    assert mean_difference(differences, comparisons)[1:] == pytest.approx(tuple(expected))


@settings(derandomize=True, max_examples=20, deadline=None)
@_samples
def test_the_medians_interval_is_scipys(seed, count, comparisons):
    differences = np.random.default_rng(seed).exponential(size=count)
    expected = stats.quantile_test(differences).confidence_interval(1 - 0.05 / comparisons)
    assert median_difference(differences, comparisons)[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("estimate", [mean_difference, median_difference])
@pytest.mark.parametrize("count", [0, 1])
def test_too_few_episodes_give_no_interval(estimate, count):
    assert np.isnan(estimate(np.ones(count))[1:]).all()
