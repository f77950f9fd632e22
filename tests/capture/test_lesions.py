"""What a cut removes, and how lesions and chains are judged."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.capture.wired import (
    DETECTOR,
    RELAY,
    STEADY,
    TRIGGER,
    in_gymnasium,
    wired,
    with_a_late_alarm,
    with_a_steady_sender,
)
from workbench import open_run
from workbench.capture.lab import effects, report
from workbench.capture.lab.finder import find
from workbench.capture.lab.timing import survey
from workbench.capture.runner import subject_of
from workbench.cli import main
from workbench.core.interventions import Intervention


def rewards(subject, *intervention):
    return subject.play(subject.held_out(), *intervention).endings["reward"]


def findings_of(subject):
    return find(subject, survey(subject))


def probed(capsys, *arguments):
    assert main(["probe", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def causal_chain():
    return findings_of(wired()).chains[0]


@pytest.mark.parametrize("receiver", [TRIGGER, "catch"])
def test_cutting_a_link_with_no_signal_changes_no_reward(receiver):
    subject = with_a_steady_sender(receiver)
    cut = Intervention("cut", (STEADY,), receiver=receiver)
    np.testing.assert_array_equal(rewards(subject, cut), rewards(subject))


@pytest.mark.parametrize("receiver", [TRIGGER, "catch"])
def test_zeroing_that_link_takes_its_steady_drive_and_the_reward(receiver):
    subject = with_a_steady_sender(receiver)
    zeroed = Intervention("zero", (STEADY,), receiver=receiver)
    assert rewards(subject).mean() > 0.5
    assert rewards(subject, zeroed).mean() == 0


def test_a_cut_adds_no_drive_at_the_first_step():
    subject = wired()
    scenario = subject.held_out()[:1]
    cut = Intervention("cut", (RELAY, TRIGGER), receiver=0)
    baseline = subject.play(scenario, record=True).steps.hidden
    np.testing.assert_array_equal(
        subject.play(scenario, cut, record=True).steps.hidden[0], baseline[0]
    )


@pytest.mark.parametrize(
    ("run", "sender", "receiver"),
    [(None, RELAY, 0), ("capture-paper", 35, 19), ("capture", 38, "catch")],
)
def test_a_cut_link_carries_its_senders_mean_as_in_plain_numpy(run, sender, receiver):
    subject = subject_of(open_run(run), None) if run else wired()
    mean = subject.play(subject.held_out(), record=True).steps.hidden[:, sender].mean(dtype=float)
    cut = Intervention("cut", (sender,), receiver=receiver)
    for scenario in subject.held_out()[:4]:
        states, _ = in_gymnasium(
            subject.task, scenario, subject.weights, carried=(sender, receiver, mean)
        )
        played = subject.play(np.array([scenario]), cut, record=True)
        np.testing.assert_allclose(played.steps.hidden, states, atol=1e-3)


def test_cutting_the_bundled_trigger_leaves_almost_no_reward(capsys):
    altered = probed(capsys, "capture", "--cut", "38:catch")["intervention"]["altered"]
    assert altered["max"]["reward"] == pytest.approx(0.02, abs=0.01)


def test_zeroing_the_bundled_trigger_leaves_most_of_the_reward(capsys):
    altered = probed(capsys, "capture", "--cut", "38:catch", "--zero")["intervention"]["altered"]
    assert altered["max"]["reward"] == pytest.approx(0.78, abs=0.01)


def test_a_chain_is_causal_though_no_lesion_of_it_loses_a_catch():
    chain = findings_of(with_a_late_alarm()).chains[0]
    assert chain.neurons == (DETECTOR, RELAY, TRIGGER)
    assert {(member.clamp_cost, member.cut_cost) for member in chain.members} == {(0, 0)}
    assert chain.causal


def test_the_neuron_table_ranks_by_reward_when_every_object_is_still_caught():
    subject = with_a_late_alarm()
    table = report.neuron_table(survey(subject), np.zeros(subject.neurons))
    clamp = [column.title for column in table.columns].index("Clamp")
    assert {row[0] for row in table.rows if row[clamp] > 0.1} == {DETECTOR, RELAY, TRIGGER}


def test_random_controls_are_compared_by_reward(monkeypatch):
    monkeypatch.setattr(effects, "subject_of", lambda *_: with_a_late_alarm())
    found = effects.effects_job(open_run("capture"), None, Intervention("clamp", (RELAY,)))()
    as_bad = re.search(r"(\d+) of 20 random choices", effects.effects_table(found).note)[1]
    assert int(as_bad) <= 2, "only the detector and the trigger can do as much harm"


def test_probe_gives_a_clamps_loss_of_reward_with_the_paired_interval(capsys):
    neuron = probed(capsys, "capture")["neurons"][7]
    subject = subject_of(open_run("capture"), None)
    before, after = rewards(subject), rewards(subject, Intervention("clamp", (7,)))
    interval = stats.ttest_rel(before, after).confidence_interval()
    assert neuron["return_lost"] == pytest.approx(before.mean() - after.mean())
    assert neuron["return_lost_interval"] == pytest.approx(list(interval))


def test_the_effects_agree_with_the_neurons_own_entry(capsys):
    found = probed(capsys, "capture", "--clamp", "7")
    neuron, clamp = found["neurons"][7], found["intervention"]
    low, high = clamp["change_interval"]["max"]["reward"]
    control = np.median([other["max"]["reward"] for other in clamp["random_change"]])
    assert [-high, -low] == pytest.approx(neuron["return_lost_interval"])
    assert -control == pytest.approx(neuron["return_lost_control"])


def test_the_change_in_distance_is_over_starts_that_were_caught_both_times():
    run, clamp = open_run("capture"), Intervention("clamp", (30,))
    subject = subject_of(run, None)
    before, after = (subject.play(subject.held_out(), *how).endings for how in ((), (clamp,)))
    both = (before["reward"] > 0) & (after["reward"] > 0)
    change = effects.effects_job(run, None, clamp).result().change
    distance = list(effects.MEASURES).index("distance")
    assert change[-1, distance] == pytest.approx(
        (after["distance"] - before["distance"])[both].mean()
    )


def test_the_finders_intervals_allow_for_every_chain_that_it_tried():
    subject = subject_of(open_run("capture"), None)
    findings = findings_of(subject)
    detector = findings.chains[0].members[0]
    clamped = rewards(subject, Intervention("clamp", (detector.neuron,)))
    level = 1 - 0.05 / (7 * len(findings.tried))
    expected = stats.ttest_rel(rewards(subject), clamped).confidence_interval(level)
    assert len(findings.tried) > len(findings.chains)
    assert detector.clamp.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("weakness", [{"interval": (0.01, 0.9)}, {"control": 0.9}])
def test_one_doubtful_lesion_denies_a_chain_its_verdict(causal_chain, weakness):
    detector, relay, trigger = causal_chain.members
    relay = replace(relay, cut=replace(relay.cut, **weakness))
    chain = replace(causal_chain, members=(detector, relay, trigger))
    assert chain.verdict == "not shown to be needed, as only 5 of its 6 lesions matter"


def test_a_doubtful_delay_leaves_a_chain_needed_but_not_causal(causal_chain):
    detector, *others = causal_chain.members
    chain = replace(causal_chain, members=(replace(detector, delay_interval=(0.4, 1)), *others))
    assert chain.verdict == "needed, but its detector is not shown to time the catch"


def test_a_neuron_that_counts_steps_has_no_r_once_the_step_of_vanishing_is_fixed():
    found = survey(wired())
    assert found.wiring.r[DETECTOR] < -0.95
    assert not abs(found.r_given_vanishing[DETECTOR]) > 0.1


def test_r_with_the_step_of_vanishing_fixed_is_the_partial_correlation():
    found = survey(subject_of(open_run("capture"), None))
    subject = subject_of(open_run("capture"), None)
    played = subject.play(found.caught, record=True)
    seen = np.bincount(played.episode_of_row, played.steps.object_x < 3).astype(int)
    design = np.eye(seen.max() + 1)[seen]
    pair = np.column_stack([found.early[:, 7], found.catch_step])
    residuals = pair - design @ np.linalg.lstsq(design, pair)[0]
    assert found.r_given_vanishing[7] == pytest.approx(stats.pearsonr(*residuals.T).statistic)
