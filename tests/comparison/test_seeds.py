import numpy as np
import pytest
from scipy import stats

from workbench.comparison import seeds
from workbench.comparison.arms import Arm
from workbench.comparison.differences import differences
from workbench.core import statistics


def arm_of(scores, first_seed=0, measure="reward"):
    return Arm("arm", None, [], dict(enumerate(scores, first_seed)), measure, {}, {})


def coverage(estimates, truth):
    return np.mean([low <= truth <= high for _, low, high in estimates])


@pytest.mark.parametrize("count", [2, 5, 30])
def test_the_tests_are_scipys(count):
    rng = np.random.default_rng(count)
    ours, theirs = rng.gamma(3, size=count).tolist(), rng.gamma(5, size=count + 3).tolist()
    for test, expected in (
        (seeds.paired_test(ours), stats.ttest_1samp(ours, 0)),
        (seeds.unpaired_test(ours, theirs), stats.ttest_ind(ours, theirs, equal_var=False)),
    ):
        assert test.p_value == pytest.approx(expected.pvalue)
        assert test.estimate[1:] == pytest.approx(tuple(expected.confidence_interval()))
    assert seeds.interquartile_mean(ours).value == pytest.approx(stats.trim_mean(ours, 0.25))


@pytest.mark.slow
@pytest.mark.parametrize("statistic", [seeds.mean, seeds.interquartile_mean])
@pytest.mark.parametrize("count", [3, 5, 10])
def test_an_arms_interval_covers_the_truth(statistic, count):
    samples = np.random.default_rng(count).normal(800, 60, (5000, count)).tolist()
    assert 0.94 <= coverage(map(statistic, samples), 800) <= 0.975


@pytest.mark.slow
@pytest.mark.parametrize("count", [3, 5, 10])
def test_an_unpaired_interval_covers_the_truth(count):
    samples = np.random.default_rng(count).normal([[820], [800]], [[90], [60]], (5000, 2, count))
    estimates = (seeds.unpaired_test(*sample).estimate for sample in samples.tolist())
    assert 0.94 <= coverage(estimates, 20) <= 0.975


@pytest.mark.slow
@pytest.mark.parametrize("seeds_apart", [0, 100], ids=["paired", "unpaired"])
def test_eight_equal_arms_seldom_get_any_verdict(seeds_apart):
    def has_a_verdict(trial):
        arms = [arm_of(scores, seeds_apart * index) for index, scores in enumerate(trial)]
        return any(found.verdict != "not told apart" for found in differences(arms))

    trials = np.random.default_rng(0).normal(800, 60, (1000, 8, 5)).tolist()
    assert np.mean([has_a_verdict(trial) for trial in trials]) <= 0.055


@pytest.mark.parametrize(("score", "p_value"), [(500.0, 0), (0.0, 1)])
def test_seeds_with_one_score_have_an_interval_of_no_width(score, p_value):
    assert seeds.paired_test([score] * 3) == ((score, score, score), p_value)
    assert seeds.unpaired_test([score] * 3, [0.0] * 4) == ((score, score, score), p_value)


def test_holms_correction_steps_down_and_skips_what_was_not_tested():
    corrected = seeds.holm([0.04, np.nan, 0.01, 0.03, 0.6])
    assert corrected == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)


def test_a_clear_difference_gets_its_verdict():
    arms = [arm_of([1, 2, 3, 4, 5]), arm_of([11, 13, 12, 15, 14]), arm_of([-9, -7, -8, -5, -6])]
    assert [found.verdict for found in differences(arms)] == ["higher", "lower"]


def test_arms_that_share_no_seed_are_unpaired():
    (found,) = differences([arm_of([1, 2, 3, 4, 5]), arm_of([11, 13, 12, 15, 14], first_seed=9)])
    assert (found.paired, found.estimate.value, found.verdict) == (False, 10, "higher")


def test_identical_arms_are_not_told_apart():
    (found,) = differences([arm_of([1, 2, 3, 4, 5])] * 2)
    assert found.verdict == "not told apart"


def test_other_measures_are_not_subtracted():
    (found,) = differences([arm_of([1, 2]), arm_of([3, 4], measure="another")])
    assert found.verdict == "measured differently"
    assert np.isnan(found.estimate.value)


def test_one_seed_has_no_interval():
    assert seeds.mean([3.0]) == pytest.approx((3, np.nan, np.nan), nan_ok=True)
    assert np.isnan(seeds.mean([])).all()


def test_the_reports_intervals_are_scipys():
    values = np.random.default_rng(0).normal(size=5)
    expected = stats.t.interval(0.95, 4, values.mean(), stats.sem(values))
    assert statistics.mean_interval(values.mean(), values.std(), 5)[1:] == pytest.approx(expected)
