import json

import numpy as np
import pytest
from scipy import stats
from workbench.capture.lab.effects import effects_job

from tests.capture.wired import DETECTOR, RELAY, TRIGGER, in_gymnasium, wired
from tests.support import config_of, contents
from workbench import WorkbenchError, open_run
from workbench.capture import network
from workbench.capture.constants import CATCH
from workbench.capture.lab import probing, replay
from workbench.capture.lab.finder import find
from workbench.capture.lab.timing import survey
from workbench.capture.local_code import centres
from workbench.capture.runner import Subject, subject_of
from workbench.cli import main
from workbench.core.interventions import Intervention
from workbench.plots.selection import Selection


def test_the_finder_names_a_chain_that_was_wired_by_hand():
    subject = wired()
    findings = find(subject, survey(subject))
    (chain,) = findings.chains
    assert chain.neurons == (DETECTOR, RELAY, TRIGGER) and chain.causal
    assert chain.members[0].r_steps < -0.95 and chain.members[0].delay_carried == 1
    assert findings.summary.startswith("The best chain is 30 → 13 → 38: causal.")
    assert np.flatnonzero(findings.delay_carried).tolist() == [RELAY, DETECTOR, TRIGGER]


def test_a_network_that_catches_without_a_relay_has_no_chain():
    subject = wired(with_relay=False)
    findings = find(subject, survey(subject))
    assert findings.capture_rate > 0.8 and not findings.chains
    assert findings.summary.startswith("No chain: no speed detector reaches")


@pytest.mark.parametrize("preset", ["capture", "capture-paper"])
def test_untrained_networks_have_no_chain(preset):
    config = config_of(preset)
    for seed in range(5):
        subject = Subject(config.task, network.first_table(config, seed))
        findings = find(subject, survey(subject))
        assert not findings.chains and findings.summary.startswith("No chain")


@pytest.mark.parametrize(
    "nothing",
    [
        Intervention(),
        Intervention("clamp", (1, 2), 500, 600),  # takes the path that imposes values
        Intervention("patch", (), donor_speed=0.5),
    ],
)
def test_the_empty_intervention_is_the_baseline_bit_for_bit(nothing):
    subject = subject_of(open_run("capture"), None)
    baseline, again = (
        subject.play(subject.held_out("random"), *each, record=True) for each in ((), (nothing,))
    )
    assert baseline.endings.tobytes() == again.endings.tobytes()
    assert all(
        one.tobytes() == other.tobytes()
        for one, other in zip(baseline.steps, again.steps, strict=True)
    )


def test_an_unedited_scenario_replays_the_saved_episode_bit_for_bit(finished_run):
    for episode in range(0, 12):
        saved = replay.episode_of(finished_run, Selection(episode=episode))
        again = replay.episode_of(
            finished_run, Selection(episode=episode).turned(replay.SPEED, saved.speed)
        )
        assert again.condition == "edited"
        assert (
            again.hidden.tobytes() == saved.hidden.tobytes()
            and again.q.tobytes() == saved.q.tobytes()
        )


@pytest.mark.parametrize("kind", ["clamp", "patch", "zero", "zero an output"])
def test_an_intervention_runs_closed_loop_as_in_plain_numpy(kind):
    run = open_run("capture-paper")
    subject, weights, changed = subject_of(run, None), run.weights(), 0
    for scenario in subject.held_out()[:6]:
        slow = scenario.copy()
        slow["speed"] = 0.45
        donor = in_gymnasium(subject.task, slow, run.weights())[0]

        def impose(step, hidden, donor=donor):
            if kind in ("clamp", "patch") and 4 <= step <= 8:
                hidden[[19, 35]] = -0.3 if kind == "clamp" else donor[step, [19, 35]]

        intervention = Intervention(kind, (19, 35), 4, 8, -0.3, donor_speed=0.45)
        if kind == "zero":
            weights["recurrent"][19, 35], intervention = 0, Intervention("zero", (35,), receiver=19)
        elif kind == "zero an output":
            weights["output"][CATCH, 19], intervention = (
                0,
                Intervention("zero", (19,), receiver="catch"),
            )
        states, reward = in_gymnasium(subject.task, scenario, weights, impose)
        played = subject.play(np.array([scenario]), intervention, record=True)
        np.testing.assert_allclose(played.steps.hidden, states, atol=1e-3)
        assert played.endings["reward"] == pytest.approx(reward)
        changed += played.endings["reward"] != subject.play(np.array([scenario])).endings["reward"]
    assert changed >= 2


def test_a_slow_objects_state_makes_the_agent_catch_late():
    effects = effects_job(
        open_run("capture-paper"), None, Intervention("patch", tuple(range(40)), 0, 8)
    ).result()
    assert effects.altered[2, 3] > effects.baseline[2, 3] + 2 and len(effects.random) == 0


def test_arrivals_are_where_the_environment_puts_the_object():
    subject = subject_of(open_run("capture"), None)
    scenarios = subject.held_out()[:300]
    played, (step, y) = (
        subject.without_catch().play(scenarios, record=True),
        probing.arrivals(subject.task, scenarios),
    )
    for index, episode in enumerate(replay.episodes_in(played)):
        assert step[index] == pytest.approx(np.interp(6, episode.object_x, np.arange(len(episode))))
        if 0.5 < y[index] < 2.5:  # nearer a wall, it may bounce between the two steps
            assert y[index] == pytest.approx(np.interp(6, episode.object_x, episode.object_y))


def test_the_untrained_control_is_the_network_given_the_same_inputs():
    run = open_run("capture")
    rows, unseen_for = probing.recording(subject_of(run, None), run.weights())
    np.testing.assert_allclose(rows.untrained, rows.activity, atol=2e-3)
    assert (unseen_for == probing.UNSEEN_STEPS).sum() == 2000


def test_probe_gives_the_papers_figure_9_and_the_clamps(capsys):
    run = open_run("capture-paper")
    before = contents(run.path)
    assert main(["probe", "capture-paper", "--cut", "35:19", "--zero", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert contents(run.path) == before and [each["neuron"] for each in report["neurons"]] == list(
        range(40)
    )

    subject = subject_of(run, None)
    episodes = replay.episodes_in(subject.play(subject.held_out(), record=True))
    pairs = [
        (each.hidden[each.object_x < 3][-1, 15], len(each))
        for each in episodes
        if each.outcome == "caught"
    ]
    assert report["neurons"][15]["r_steps"] == pytest.approx(
        stats.pearsonr(*np.transpose(pairs)).statistic
    )
    mean = np.vstack([each.hidden for each in episodes])[:, 21].mean(dtype=float)
    clamped = subject.play(subject.held_out(), Intervention("clamp", (21,), value=mean))
    assert (
        report["neurons"][21]["clamped_capture_rate"]
        == (clamped.endings["reward"] > 0).mean()
        < 0.9
    )

    r2 = report["emergence"]["r2"]["arrival step"]
    assert r2["network"][-1] > 0.95 and r2["untrained"][-1] < 0.8 and r2["shuffled"][-1] < 0.02
    assert r2["network"][0] == pytest.approx(r2["untrained"][0], abs=1e-3)
    cut = report["intervention"]
    assert cut["baseline"]["max"]["reward"] == pytest.approx(run.evaluate(2000)[0]["max"]["reward"])
    assert cut["altered"]["max"]["capture_rate"] < 0.6 and len(cut["random"]) == 20


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("probe capture --clamp 40", "There is no neuron 40; this network has 0 to 39"),
        ("probe capture --clamp 3 --cut 1:2", "only one of"),
        ("probe capture --steps 3-5", "--steps goes with --clamp or --patch"),
        ("probe capture --clamp 3 --steps 5-3", "neither a number nor a range"),
        ("probe capture --clamp 3 --at nan", "must be from -1000 to 1000"),
        ("probe capture --clamp 3 --steps 40-50", "No episode reaches step 40"),
        ("figure results capture --out x.md --clamp 19", "results shows no intervention"),
        ("probe capture --cut 3", "SENDERS:RECEIVER"),
        ("probe capture --cut 3:grab", "There is no output 'grab'"),
        ("probe capture --patch 3 --donor-speed 9", "A speed must be above 0 and at most 3"),
        ("probe capture --clamp 3 --zero", "--zero goes with --cut"),
        ("probe racing --cut 1:2", "can be clamped"),
        ("probe racing --cut 1:2 --zero", "can be clamped"),
        ("figure activity capture --out x.pdf --neuron -1", "There is no neuron -1"),
        ("figure field capture --out x.pdf --set agent_y=4", "agent_y must be at most 3"),
        ("figure probes capture --out x.pdf --set target=x", "must be speed or arrival step"),
    ],
)
def test_a_mistake_gets_one_line(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


def test_the_weights_are_plotted_against_their_inputs_centres():
    run = open_run("capture")
    draw = {view.name: view for view in run.study.views}["input-weights"]
    curve = draw.draw([run], Selection(neuron=5).turned(draw.knobs[0], 2)).marks[-1]
    assert (curve.y == run.weights()["input"][5, 60:]).all() and (curve.x == centres(3, 24)).all()


def test_every_figure_says_whether_it_shows_the_intervention():
    run, altered = open_run("capture"), Selection(intervention=Intervention("clamp", (7,)))
    for view in run.study.views:
        if view.takes == "run":
            said = "7 clamped at the mean" if view.intervenes else "Without the what-if"
            assert said in view.draw([run], altered).note, view.name


def test_a_scenario_outside_the_field_is_refused():
    with pytest.raises(WorkbenchError, match="A speed must be"):
        replay.episode_of(open_run("capture"), Selection().turned(replay.SPEED, 50))
