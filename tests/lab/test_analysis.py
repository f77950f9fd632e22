from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from workbench.analysis import ablations, probes
from workbench.capture.lab.circuit import Wiring, chains, chance_of_a_chain
from workbench.core import statistics
from workbench.core.episodes import UnitGroup
from workbench.core.interventions import Clamp, Cut
from workbench.runs.lab_types import ProbeData


def test_r_and_its_interval_are_scipys():
    rng = np.random.default_rng(0)
    target = rng.normal(size=50)
    columns = np.column_stack([target + rng.normal(size=50), -target, np.full(50, 0.3)]).astype(
        np.float32
    )
    r, expected = statistics.correlations(columns, target), stats.pearsonr(columns[:, 0], target)
    assert r[:2] == pytest.approx([expected.statistic, -1])
    assert np.isnan(r[2])
    assert statistics.correlation_interval(r[0], 50)[1:] == pytest.approx(
        tuple(expected.confidence_interval())
    )
    assert np.isnan(statistics.correlations(columns[:2], target[:2])).all()


def test_the_components_are_those_of_the_svd():
    rows = np.random.default_rng(0).normal(size=(60, 5)) * [1, 5, 2, 1, 1] + 7
    left, sizes, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    components = statistics.components_of(rows, 2)
    points, shares = components.project(rows), components.shares[:2]
    np.testing.assert_allclose(np.abs(points), np.abs(left * sizes)[:, :2], atol=1e-9)
    np.testing.assert_allclose(shares, sizes[:2] ** 2 / (sizes**2).sum())


@pytest.mark.parametrize("rank", [0, 1, 40])
def test_the_leading_components_of_many_features_need_no_decomposition(rank, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, rank)) @ rng.normal(size=(rank, 600)) + 7
    whole = statistics.components_of(rows, 2)
    if rank:
        monkeypatch.delattr(np.linalg, "eigh")
    leading = statistics.components_of(rows, 2, all_shares=False)
    np.testing.assert_allclose(leading.project(rows), whole.project(rows), atol=1e-8)
    np.testing.assert_allclose(leading.shares[:2], whole.shares[:2], atol=1e-12)


def test_a_probe_finds_what_is_there_and_cannot_learn_episodes_by_heart():
    rng, episode = np.random.default_rng(0), np.repeat(np.arange(40), 25)
    fingerprints, label = rng.normal(size=(40, 60))[episode], rng.normal(size=40)[episode]
    assert probes.cross_validated_r2(fingerprints, label[:, None], episode) < 0.1
    assert probes.cross_validated_r2(fingerprints, label[:, None], np.arange(1000)) > 0.99, (
        "by row it would"
    )

    signal = rng.normal(size=(1000, 3))
    noisy = 5 + signal[:, :1] + rng.normal(size=(1000, 1))
    assert probes.cross_validated_r2(signal, noisy, episode) == pytest.approx(0.5, abs=0.05)


def test_each_control_reads_its_own_features_and_thin_steps_are_left_out():
    rng = np.random.default_rng(0)
    episode, step = np.r_[np.repeat(np.arange(200), 2), 0], np.r_[np.tile([0, 1], 200), 2]
    activity, untrained, clock = rng.normal(size=(3, 401, 1))
    targets = {"a": activity[:, 0], "u": untrained[:, 0], "c": clock[:, 0]}
    controls = {"untrained": untrained, "elapsed time": clock}
    found = probes.over_time(ProbeData(episode, step, activity, controls, targets))
    assert found.steps.tolist() == [0, 1]
    assert found.episodes.tolist() == [200, 200]
    high = {
        target: [source for source, r2 in sources.items() if r2.max() > 0.1]
        for target, sources in found.r2.items()
    }
    assert high == {"a": ["network"], "u": ["untrained"], "c": ["elapsed time"]}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sets(st.integers(0, 9), min_size=1), st.sampled_from([Clamp((), 2, 5, 0.5), Cut((), 3)]))
def test_random_controls_are_the_same_intervention_on_other_neurons(neurons, kind):
    asked = replace(kind, neurons=tuple(sorted(neurons)))
    others = ablations.on_random_neurons(asked, [UnitGroup("h", 10)])
    assert len(set(others)) == len(others) <= ablations.CONTROLS
    assert others or len(neurons) >= 5
    spared = neurons | {3} if isinstance(kind, Cut) else neurons
    for other in others:
        assert len(other.neurons) == len(neurons)
        assert not spared & set(other.neurons)
        assert replace(other, neurons=()) == kind


def test_random_controls_stay_in_the_same_group_of_units():
    others = ablations.on_random_neurons(Clamp((4,)), [UnitGroup("z", 3), UnitGroup("h", 3)])
    assert [other.neurons for other in others] == [(3,), (5,)]


def test_a_chain_needs_all_three_links_and_is_rare_by_chance_in_sparse_wiring():
    recurrent, r, rise = np.zeros((30, 30)), np.zeros(30), np.zeros(30)
    recurrent[7, 3], recurrent[9, 7], r[3], rise[9] = -2, 2, -0.9, 1
    wiring = Wiring(recurrent, np.ones(30), r, rise)
    assert chains(wiring) == [(3, 7, 9)]
    assert chance_of_a_chain(wiring) < 0.05
    assert not chains(Wiring(recurrent.T, np.ones(30), r, rise))
    assert not chains(Wiring(recurrent, np.ones(30), r / 2, rise))
