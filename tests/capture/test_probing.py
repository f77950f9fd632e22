"""What the probes read, and what `workbench probe` reports of a capture run."""

import json

import numpy as np
import pytest
from scipy import stats

from tests.support import contents
from workbench import open_run
from workbench.capture.lab import probing
from workbench.cli import main
from workbench.core.interventions import Clamp, Patch


def one_by_one(episodes):
    return [episodes.episode(index) for index in range(len(episodes))]


def test_arrivals_are_where_the_environment_puts_the_object():
    runner = open_run("capture").runner()
    starts = runner.lab_starts[:300]
    episodes = one_by_one(runner.without_catch().rollout(starts, record=True))
    for episode, step, y in zip(episodes, *probing.arrivals(runner.task, starts), strict=True):
        x = episode.steps["object_x"]
        assert step == pytest.approx(np.interp(6, x, episode.step_of_row))
        if 0.5 < y < 2.5:  # nearer a wall, it may bounce between the two steps
            assert y == pytest.approx(np.interp(6, x, episode.steps["object_y"]))


@pytest.mark.slow
def test_the_untrained_control_is_a_network_given_the_same_inputs():
    run = open_run("capture")
    data, _ = probing.recording(run.runner(), run.weights())
    np.testing.assert_allclose(data.controls["untrained"], data.activity, atol=2e-3)


def test_every_episode_reaches_the_step_that_is_probed():
    run = open_run("capture")
    _, unseen_for = probing.recording(run.runner(), run.weights())
    assert (unseen_for == probing.UNSEEN_STEPS).sum() == 2000


@pytest.fixture(scope="module")
def report():
    return open_run("capture-paper").probe()


@pytest.mark.slow
def test_probe_lists_every_neuron(report):
    assert [neuron["neuron"] for neuron in report["neurons"]] == list(range(40))


def test_probe_gives_the_correlation_of_the_papers_figure_9(report):
    pairs = [
        (episode.steps["hidden"][episode.steps["object_x"] < 3][-1, 15], episode.total_steps)
        for episode in one_by_one(open_run("capture-paper").runner().baseline)
        if episode.fact("outcome") == "caught"
    ]
    expected = stats.pearsonr(*np.transpose(pairs)).statistic
    assert report["neurons"][15]["r_steps"] == pytest.approx(expected)


def test_probe_clamps_each_neuron_at_its_mean(report):
    runner = open_run("capture-paper").runner()
    mean = runner.baseline.steps["hidden"][:, 21].mean(dtype=float)
    clamped = runner.rollout(runner.lab_starts, Clamp((21,), value=mean))
    capture_rate = (clamped.episodes["reward"] > 0).mean()
    assert report["neurons"][21]["clamped_capture_rate"] == capture_rate
    assert capture_rate < 0.9


def test_the_trained_network_tells_the_arrival_step_better_than_its_controls(report):
    r2 = report["emergence"]["r2"]["arrival step"]
    assert r2["network"][-1] > 0.95
    assert r2["untrained"][-1] < 0.8
    assert r2["shuffled"][-1] < 0.02


def test_before_training_the_network_is_its_untrained_control(report):
    r2 = report["emergence"]["r2"]["arrival step"]
    assert r2["network"][0] == pytest.approx(r2["untrained"][0], abs=1e-3)


@pytest.mark.slow
def test_probe_measures_a_cut_and_leaves_the_run_untouched(capsys):
    run = open_run("capture-paper")
    before = contents(run.path)
    assert main(["probe", "capture-paper", "--cut", "35:19", "--zero", "--json"]) == 0
    cut = json.loads(capsys.readouterr().out)["intervention"]
    assert contents(run.path) == before
    assert cut["baseline"]["max"]["reward"] == pytest.approx(run.evaluate(2000)["max"]["reward"])
    assert cut["altered"]["max"]["capture_rate"] < 0.6
    assert len(cut["random"]) == 20


def test_a_slow_objects_state_makes_the_agent_catch_late():
    every_neuron = Patch(tuple(range(40)), 0, 8)
    patch = open_run("capture-paper").probe(intervention=every_neuron)["intervention"]
    assert patch["altered"]["max"]["last_step"] > patch["baseline"]["max"]["last_step"] + 2
    assert patch["random"] == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("probe capture --clamp 40", "There is no neuron 40; this network has 0 to 39"),
        ("probe capture --clamp 3 --cut 1:2", "only one of"),
        ("probe capture --steps 3-5", "--steps goes with --clamp, --patch, --forget or --force"),
        ("probe capture --clamp 3 --steps 5-3", "neither a number nor a range"),
        ("probe capture --clamp 3 --at nan", "must be from -1000 to 1000"),
        ("probe capture --clamp 3 --steps 40-50", "No episode reaches step 40"),
        ("figure results capture --out x.md --clamp 19", "results shows no intervention"),
        ("probe capture --cut 3", "SENDERS:RECEIVER"),
        ("probe capture --cut 3:grab", "There is no output 'grab'"),
        ("probe capture --patch 3 --donor-speed 9", "A speed must be above 0 and at most 3"),
        ("probe capture --clamp 3 --zero", "--zero goes with --cut"),
        ("figure activity capture --out x.pdf --neuron -1", "There is no neuron -1"),
        ("figure field capture --out x.pdf --set agent_y=4", "agent_y must be at most 3"),
        ("figure probes capture --out x.pdf --set target=x", "must be speed or arrival step"),
    ],
)
def test_a_mistake_gets_one_line(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
