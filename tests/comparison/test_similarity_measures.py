"""The three measures against independent references, and the test between groups."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial import distance_matrix, procrustes
from scipy.stats import ortho_group

from workbench.analysis.similarity_measures import (
    METHODS,
    SimilarityMeasure,
    classical_scaling,
    dynamics_eigenvalues,
    wasserstein_distance,
)
from workbench.comparison.permutations import group_test


def driven(seed, units):
    """Return a random network's states [episode, step, neuron], always on the same inputs."""
    inputs = np.random.default_rng(0).normal(size=(30, 20, 3))
    rng = np.random.default_rng(seed)
    recurrent, into = rng.normal(size=(units, units)) / units**0.5, rng.normal(size=(3, units))
    states = [np.zeros((20, units))]
    for seen in inputs:
        states.append(np.tanh(states[-1] @ recurrent + 0.3 * seen @ into))
    return np.stack(states[1:], axis=1)


def measured(first, second, *measure):
    own, lengths = SimilarityMeasure(*measure), np.full(len(first), first.shape[1])
    return own.between(*(own.summarise(np.vstack(part), lengths) for part in (first, second)))


A, B = driven(1, 12), driven(3, 20)


def test_cka_is_the_alignment_of_centred_gram_matrices():
    centring = np.eye(600) - 1 / 600
    k, m = (centring @ rows @ rows.T @ centring for rows in map(np.vstack, (A, B)))
    expected = np.sum(k * m) / np.sqrt(np.sum(k * k) * np.sum(m * m))
    assert measured(A, B, "cka") == pytest.approx(expected)


def test_the_procrustes_distance_is_the_angle_whose_squared_sine_scipy_gives():
    disparity = procrustes(np.pad(np.vstack(A), ((0, 0), (0, 8))), np.vstack(B))[2]
    assert np.sin(measured(A, B, "procrustes")) ** 2 == pytest.approx(disparity)


# From dsa-metric 2.0.2, in float32: DMD(states, n_delays, rank, lamb=0).fit() for each network, and
# then SimilarityTransformDist(score_method="wasserstein").fit_score of the two A_v.
@pytest.mark.parametrize(
    ("first", "second", "delays", "rank", "squared"),
    [
        ((1, 12), (2, 12), 3, 10, 0.1227928),
        ((1, 12), (3, 20), 3, 10, 0.1247575),
        ((4, 8), (5, 6), 2, 5, 0.1032824),
    ],
)
def test_dsa_is_the_root_of_what_dsa_metric_gives(first, second, delays, rank, squared):
    found = measured(driven(*first), driven(*second), "dsa", delays, rank)
    assert found**2 == pytest.approx(squared, rel=1e-4)


def test_dsa_matches_a_plain_calculation():
    def eigenvalues(states):
        windows = np.concatenate([states[:, 2:], states[:, 1:-1], states[:, :-2]], axis=2)
        v = np.linalg.svd(np.vstack(windows), full_matrices=False)[0][:, :5].reshape(20, 28, 5)
        return np.linalg.eigvals(np.linalg.pinv(np.vstack(v[:, :-1])) @ np.vstack(v[:, 1:]))

    a, b = eigenvalues(A), eigenvalues(B)
    expected = min(np.mean(np.abs(a - order) ** 2) for order in permutations(b))
    assert measured(A, B, "dsa", 3, 5) ** 2 == pytest.approx(expected)


def test_dsa_finds_the_true_eigenvalues_of_a_low_rank_state_in_episodes_of_any_length():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 12, 60)
    decays = np.array([0.5, 0.9])
    rows = np.vstack([rng.normal(size=2) * decays ** np.arange(n)[:, None] for n in lengths])
    states = np.float32(rows @ rng.normal(size=(2, 16)))
    assert np.sort(dynamics_eigenvalues(states, lengths, 3, 10)) == pytest.approx(decays, abs=1e-4)


def test_the_wasserstein_distance_splits_the_mass_of_the_smaller_set():
    found = wasserstein_distance(np.array([0, 1]), np.array([0, 0.5, 1]))
    assert found**2 == pytest.approx(0.25 / 3)


@pytest.mark.parametrize("method", METHODS)
def test_a_rotated_and_scaled_copy_is_alike(method):
    copy = np.float32(3 * A @ ortho_group.rvs(12, random_state=0))
    expected = SimilarityMeasure(method).of_equals
    assert measured(A, copy, method) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("dimensions", "is_true"), [(2, True), (6, False)])
def test_the_map_has_no_stress_only_if_the_points_lie_in_a_plane(dimensions, is_true):
    points = np.random.default_rng(0).normal(size=(9, dimensions))
    assert (classical_scaling(distance_matrix(points, points))[1] < 1e-6) == is_true


def test_the_exact_p_is_the_share_of_labellings_that_keep_the_first():
    points, labels = np.random.default_rng(1).normal(size=(7, 2)), np.array([1, 0, 0, 1, 2, 2, 1])
    matrix, pairs = distance_matrix(points, points), np.triu_indices(7, 1)

    def gap(own):
        is_within = np.equal.outer(own, own)[pairs]
        return matrix[pairs][~is_within].mean() - matrix[pairs][is_within].mean()

    gaps = np.array([gap((1, *rest)) for rest in set(permutations(labels[1:]))])
    assert group_test(matrix, labels, True).p == pytest.approx(np.mean(gaps > gap(labels) - 1e-9))


@pytest.mark.parametrize(
    ("sizes", "verdict"),
    [((3, 3), "cannot tell"), ((2, 2, 2), "cannot tell"), ((4, 4), "shown"), ((12, 12), "shown")],
)
def test_distinct_groups_are_shown_unless_they_are_too_small(sizes, verdict):
    labels = np.repeat(range(len(sizes)), sizes)
    assert group_test(np.equal.outer(labels, labels) * 1.0, labels, False).verdict == verdict


def test_a_player_that_is_unlike_all_others_does_not_bias_the_test():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [3, 6])
    shown = 0
    for points in rng.normal(size=(300, 9, 3)):
        points[0] *= rng.choice([0, 10])  # it is the most typical of all, or an outlier
        shown += group_test(distance_matrix(points, points), labels, True).verdict == "shown"
    assert 3 <= shown <= 20
