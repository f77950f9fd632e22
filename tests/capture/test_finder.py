"""Finding a chain of a detector, a relay and a trigger, and judging it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.capture.wired import DETECTOR, RELAY, TRIGGER, wired, with_a_late_alarm
from tests.support import config_of
from workbench import open_run
from workbench.capture import network
from workbench.capture.lab.finder import find, finder_job
from workbench.capture.lab.timing import timing_of
from workbench.capture.runner import CaptureRunner
from workbench.core.interventions import Clamp
from workbench.export.translation import japanese


@pytest.fixture(scope="module")
def findings():
    """In a network whose one chain was wired by hand."""
    return find(wired())


@pytest.mark.slow
def test_the_finder_names_the_chain_that_was_wired(findings):
    assert [chain.neurons for chain in findings.chains] == [(DETECTOR, RELAY, TRIGGER)]


def test_the_wired_chain_is_causal(findings):
    assert findings.chains[0].causal
    assert findings.summary.startswith("The best chain is 30 → 13 → 38: causal.")


def test_the_summary_has_japanese(findings):
    assert japanese(findings.summary).startswith("最良の連鎖は 30 → 13 → 38")


def test_the_wired_detector_predicts_the_catch_and_carries_the_whole_delay(findings):
    detector, *_ = findings.chains[0].members
    assert detector.r_steps < -0.95
    assert detector.delay_carried == 1


def test_only_the_chains_neurons_carry_any_delay(findings):
    assert set(np.flatnonzero(findings.delay_carried)) == {DETECTOR, RELAY, TRIGGER}


@pytest.mark.slow
def test_a_network_that_catches_without_a_relay_has_no_chain():
    findings = find(wired(with_relay=False))
    assert findings.capture_rate > 0.8
    assert not findings.chains
    assert findings.summary.startswith("No chain: no speed detector reaches")


@pytest.mark.parametrize("preset", ["capture", "capture-paper"])
@pytest.mark.parametrize("seed", range(5))
def test_an_untrained_network_has_no_chain(preset, seed):
    config = config_of(preset)
    findings = find(CaptureRunner(config.task, network.initial_parameters(config, seed)))
    assert not findings.chains
    assert findings.summary.startswith("No chain")


@pytest.mark.slow
def test_a_chain_is_causal_though_no_lesion_of_it_loses_a_catch():
    chain = find(with_a_late_alarm()).chains[0]
    assert chain.neurons == (DETECTOR, RELAY, TRIGGER)
    assert {(member.clamp_cost, member.cut_cost) for member in chain.members} == {(0, 0)}
    assert chain.causal


@pytest.mark.slow
def test_the_finders_intervals_allow_for_every_chain_that_it_tried():
    run = open_run("capture")
    runner = run.runner()
    findings = finder_job(run, None).result()
    detector, *_ = findings.chains[0].members
    clamped = runner.rollout(runner.lab_starts, Clamp((detector.neuron,)))
    paired = stats.ttest_rel(runner.baseline.episodes["reward"], clamped.episodes["reward"])
    expected = paired.confidence_interval(1 - 0.05 / (7 * len(findings.tried)))
    assert len(findings.tried) > len(findings.chains)
    assert detector.clamp.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("weakness", [{"interval": (0.01, 0.9)}, {"control": 0.9}])
def test_one_doubtful_lesion_denies_a_chain_its_verdict(findings, weakness):
    detector, relay, trigger = findings.chains[0].members
    relay = replace(relay, cut=replace(relay.cut, **weakness))
    chain = replace(findings.chains[0], members=(detector, relay, trigger))
    assert chain.verdict == "not shown to be needed, as only 5 of its 6 lesions matter"


def test_a_doubtful_delay_leaves_a_chain_needed_but_not_causal(findings):
    detector, *others = findings.chains[0].members
    doubtful = replace(detector, delay_interval=(0.4, 1))
    chain = replace(findings.chains[0], members=(doubtful, *others))
    assert chain.verdict == "needed, but its detector is not shown to time the catch"


def test_a_neuron_that_counts_steps_has_no_r_once_the_step_of_vanishing_is_fixed():
    timing = timing_of(wired())
    assert timing.wiring.r[DETECTOR] < -0.95
    assert not abs(timing.r_given_vanishing[DETECTOR]) > 0.1  # it may be NaN


def test_r_with_the_step_of_vanishing_fixed_is_the_partial_correlation():
    runner = open_run("capture").runner()
    timing = timing_of(runner)
    episodes = runner.rollout(timing.caught, record=True)
    seen = np.bincount(episodes.episode_of_row, episodes.steps["object_x"] < 3).astype(int)
    design = np.eye(seen.max() + 1)[seen]
    pair = np.column_stack([timing.early[:, 7], timing.catch_step])
    residuals = pair - design @ np.linalg.lstsq(design, pair)[0]
    assert timing.r_given_vanishing[7] == pytest.approx(stats.pearsonr(*residuals.T).statistic)
