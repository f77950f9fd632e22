"""What a cut removes, and how a lesion is measured."""

import json
import re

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
from workbench.capture.study import CaptureStudy
from workbench.cli import main
from workbench.core.interventions import Clamp, Cut
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow


def rewards(runner, intervention=None):
    return runner.rollout(runner.lab_starts, intervention).episodes["reward"]


def probed(capsys, *arguments):
    assert main(["probe", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def run_with_a_late_alarm(run_copy, monkeypatch):
    monkeypatch.setattr(CaptureStudy, "runner", lambda *_: with_a_late_alarm())
    return open_run(run_copy)


@pytest.mark.parametrize("receiver", [TRIGGER, "catch"])
def test_cutting_a_link_with_no_signal_changes_no_reward(receiver):
    runner = with_a_steady_sender(receiver)
    cut = Cut((STEADY,), receiver)
    np.testing.assert_array_equal(rewards(runner, cut), rewards(runner))


@pytest.mark.parametrize("receiver", [TRIGGER, "catch"])
def test_zeroing_that_link_takes_its_steady_drive_and_the_reward(receiver):
    runner = with_a_steady_sender(receiver)
    zeroed = Cut((STEADY,), receiver, zero=True)
    assert rewards(runner).mean() > 0.5
    assert rewards(runner, zeroed).mean() == 0


def test_a_cut_adds_no_drive_at_the_first_step():
    runner = wired()
    scenario = runner.lab_starts[:1]
    cut = Cut((RELAY, TRIGGER), receiver=0)
    baseline = runner.rollout(scenario, record=True).steps["hidden"]
    np.testing.assert_array_equal(
        runner.rollout(scenario, cut, record=True).steps["hidden"][0], baseline[0]
    )


@pytest.mark.parametrize(
    ("run", "sender", "receiver"),
    [(None, RELAY, 0), ("capture-paper", 35, 19), ("capture", 38, "catch")],
)
def test_a_cut_link_carries_its_senders_mean_as_in_plain_numpy(run, sender, receiver):
    runner = open_run(run).runner() if run else wired()
    mean = (
        runner.rollout(runner.lab_starts, record=True).steps["hidden"][:, sender].mean(dtype=float)
    )
    cut = Cut((sender,), receiver=receiver)
    for scenario in runner.lab_starts[:4]:
        states, _ = in_gymnasium(
            runner.task, scenario, runner.weights, carried=(sender, receiver, mean)
        )
        episode = runner.rollout(np.array([scenario]), cut, record=True)
        np.testing.assert_allclose(episode.steps["hidden"], states, atol=1e-3)


def test_cutting_the_bundled_trigger_leaves_almost_no_reward(capsys):
    altered = probed(capsys, "capture", "--cut", "38:catch")["intervention"]["altered"]
    assert altered["max"]["reward"] == pytest.approx(0.02, abs=0.01)


def test_zeroing_the_bundled_trigger_leaves_most_of_the_reward(capsys):
    altered = probed(capsys, "capture", "--cut", "38:catch", "--zero")["intervention"]["altered"]
    assert altered["max"]["reward"] == pytest.approx(0.78, abs=0.01)


def test_the_neuron_table_ranks_by_reward_when_every_object_is_still_caught(run_with_a_late_alarm):
    run = run_with_a_late_alarm
    table = run.study.view("neurons").draw([run], Selection())
    clamp = [column.title for column in table.columns].index("Return lost if held")
    assert {row[0] for row in table.rows if row[clamp] > 0.1} == {DETECTOR, RELAY, TRIGGER}


def test_random_controls_are_compared_by_reward(run_with_a_late_alarm):
    run = run_with_a_late_alarm
    table = run.study.view("effects").draw([run], Selection(intervention=Clamp((RELAY,))))
    as_bad = re.search(r"Of 20 random choices, (\d+)", table.note)[1]
    assert int(as_bad) <= 2, "only the detector and the trigger can do as much harm"


def test_probe_gives_a_clamps_loss_of_reward_with_the_paired_interval(capsys):
    neuron = probed(capsys, "capture")["neurons"][7]
    runner = open_run("capture").runner()
    before, after = rewards(runner), rewards(runner, Clamp((7,)))
    interval = stats.ttest_rel(before, after).confidence_interval()
    assert neuron["return_lost"] == pytest.approx(before.mean() - after.mean())
    assert neuron["return_lost_interval"] == pytest.approx(list(interval))


def test_the_effects_agree_with_the_neurons_own_entry(capsys):
    found = probed(capsys, "capture", "--clamp", "7")
    neuron = found["neurons"][7]
    clamp = found["intervention"]
    low, high = clamp["change_interval"]["max"]["reward"]
    control = np.median([other["max"]["reward"] for other in clamp["random_change"]])
    assert [-high, -low] == pytest.approx(neuron["return_lost_interval"])
    assert -control == pytest.approx(neuron["return_lost_control"])


def test_the_change_in_distance_is_over_starts_that_were_caught_both_times():
    run = open_run("capture")
    runner = run.runner()
    clamp = Clamp((30,))
    before = runner.rollout(runner.lab_starts).episodes
    after = runner.rollout(runner.lab_starts, clamp).episodes
    both = (before["reward"] > 0) & (after["reward"] > 0)
    change = run.probe(intervention=clamp)["intervention"]["change"]["max"]["distance"]
    assert change == pytest.approx((after["distance"] - before["distance"])[both].mean())
