import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lab.wired import STEPS, Integrator, runner_of
from workbench.analysis import probes
from workbench.analysis.probe_data import STRONG_CONTROL, LeakyUnits, probe_data_of
from workbench.core.statistics import centred_within
from workbench.runs.lab_types import ProbeData


def test_the_strong_control_holds_a_sum_that_the_weak_ones_cannot():
    data = probe_data_of(runner_of(Integrator()).baseline, ["total"])
    r2 = probes.probe(data, data.step == STEPS - 1)["total"]
    assert r2[STRONG_CONTROL] > 0.85
    assert max(r2["observation"], r2["elapsed time"]) < 0.3


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_leaky_units_are_the_plain_recurrence_within_each_episode(lengths):
    inputs = np.random.default_rng(0).normal(size=(sum(lengths) + 2, 3))
    step = np.concatenate([np.arange(length) for length in (*lengths, 2)])
    units = LeakyUnits(inputs, 4, 40)
    expected = units.activity(inputs, np.zeros_like(step))
    for row in np.flatnonzero(step):
        expected[row] += (1 - 1 / np.geomspace(1, 160, 32)) * expected[row - 1]
    np.testing.assert_allclose(units.activity(inputs, step), expected, atol=1e-4)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_each_group_is_centred_on_its_own_mean(groups):
    groups = np.array(groups)
    values = np.random.default_rng(0).normal(size=(len(groups), 2))
    expected = [
        row - values[groups == own].mean(axis=0) for row, own in zip(values, groups, strict=True)
    ]
    np.testing.assert_allclose(centred_within(values, groups), expected, atol=1e-12)


def rows(episodes, steps):
    return np.repeat(np.arange(episodes), steps), np.tile(np.arange(steps), episodes)


def test_a_neuron_that_counts_steps_loses_its_correlation_with_the_clock_fixed():
    episode, step = rows(50, 20)
    noise, own = np.random.default_rng(0).normal(size=(2, len(step)))
    activity = np.column_stack([step + noise, own])
    data = ProbeData(episode, step, activity, {}, {"x": step + own})
    found = probes.correlate(data, step >= 0)["x"]
    assert found.r[0] > 0.95
    assert found.given_clock == pytest.approx([0, 1], abs=0.1)


def test_a_signal_that_comes_with_an_event_shows_only_when_aligned_to_it():
    rng = np.random.default_rng(0)
    episode, step = rows(200, 20)
    cue_step, cue = rng.integers(5, 15, 200), rng.normal(size=200)
    activity = np.where(step == cue_step[episode] + 2, cue[episode], rng.normal(size=len(step)))
    data = ProbeData(
        episode, step, activity[:, None], {}, {"cue": cue[episode]}, events={"cue": cue_step}
    )
    aligned = probes.over_time(data, "cue")
    assert aligned.steps[aligned.r2["cue"]["network"] > 0.9].tolist() == [2]
    assert probes.over_time(data).r2["cue"]["network"].max() < 0.2


def test_probes_stop_where_few_of_the_episodes_remain():
    episode, step = rows(500, 3)
    kept = (step < 2) | (episode < 22)
    values = np.random.default_rng(0).normal(size=kept.sum())
    data = ProbeData(episode[kept], step[kept], values[:, None], {}, {"x": values})
    assert probes.over_time(data).steps.tolist() == [0, 1]


@pytest.mark.slow
def test_the_gains_interval_covers_no_gain_between_equally_good_sources():
    rng = np.random.default_rng(0)
    episode, step = rows(60, 5)
    covered = 0
    for _ in range(60):
        target, own, other = rng.normal(size=(3, 60, 1))[:, episode]
        data = ProbeData(episode, step, target + own, {"c": target + other}, {"x": target[:, 0]})
        _, low, high = probes.read_out(data).decodings["x"].held.difference
        covered += low < 0 < high
    assert covered >= 52
