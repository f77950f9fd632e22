"""Particular networks on which a method is easily wrong, each with its true answer."""

import json
from collections import Counter

import numpy as np
import pytest
import torch

import workbench
from tests.known_answers.parts import Setting, Trial, Wired, at_start, hold, reporting
from workbench import GymRunner, TorchPolicy, WorkbenchError, open_run
from workbench.analysis.fixed_points import fixed_points
from workbench.analysis.probes import cross_validated_r2
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.network import ElmanPolicy
from workbench.cli import main
from workbench.comparison.lab_report import report_over_seeds
from workbench.core.dynamics import Dynamics
from workbench.gym.threads import one_torch_thread


def plain(units, steps=4, seed=0):
    setting = Setting("plain", seed)
    setting.units, setting.shortest, setting.longest = units, steps, steps
    setting.distractors, setting.noise = 1, 0
    return setting


def recorded(policy, make_env, *signals, out="run", **options):
    readers = {name: lambda env, name=name: env.unwrapped.signal(name) for name in signals}
    return workbench.record(policy, make_env, out, signals=readers, rendered=0, **options)


def binary(rng, steps):
    cue = int(rng.integers(2))
    return Trial(at_start(2 * cue - 1, steps), cue, {"cue": cue})


def graded(rng, steps):
    cue = rng.uniform(-1, 1)
    return Trial(at_start(cue, steps), cue, {"cue": cue})


def cue_run(units, signal="cue", is_discrete=True, seed=0, out="run", **wiring):
    setting = plain(units, seed=seed)
    policy = Wired(setting, 1, hold, reporting(is_discrete), **wiring)
    task = plain(units).task(binary if is_discrete else graded, 2 * is_discrete)
    return recorded(policy, task, signal, out=out)


def steering(run, signal):
    return run.probe(only="steering")["steering"][signal]


def gain(run, signal):
    return run.probe(only="probes")["probes"]["gain"][signal]


@pytest.mark.slow
def test_a_number_that_the_agent_never_sees_moves_nothing():
    found = steering(cue_run(64, "lottery", is_discrete=False), "lottery")
    assert found["verdict"] == "not shown"
    assert not found["follows"]
    assert found["slope_interval"][0] < 0 < found["slope_interval"][1]


@pytest.mark.slow
def test_seeds_on_the_same_episodes_do_not_confirm_a_chance_correlation():
    runs = [
        cue_run(4, "lottery", False, seed, f"seed-{seed}").with_lab_episodes(30)
        for seed in range(5)
    ]
    found = report_over_seeds(runs, None, None, ["steering"]).values["summary"]["steering.lottery"]
    assert len(set(np.sign(found["values"]))) == 1  # they all inherit it
    assert found["interval"][0] < 0 < found["interval"][1]
    assert found["verdict"] == "not shown"


@pytest.mark.slow
def test_steering_a_binary_cue_flips_every_episode():
    found = steering(cue_run(8), "cue")
    assert found["verdict"] == "shown"
    assert found["slope"] == pytest.approx(1, abs=0.01)


@pytest.mark.slow
def test_an_integrators_slope_is_1_at_every_dose():
    found = steering(cue_run(32, is_discrete=False), "cue")
    assert found["slope"] == pytest.approx(1, abs=1e-3)
    assert found["effect"] == pytest.approx(found["asked"], abs=0.02)


def bystander_run(count, spread):
    def draw(rng, steps):
        seen = rng.standard_normal((steps, count))
        return Trial(seen, seen[-1, 0], {"bystander": seen[:, 0] + spread * rng.normal(size=steps)})

    setting = plain(64, steps=20)
    policy = Wired(setting, count, lambda seen, _: seen, reporting(False))
    return recorded(policy, setting.task(draw, 0), "bystander")


def test_a_bystander_to_one_of_17_observations_moves_nothing():
    found = steering(bystander_run(17, 1), "bystander")
    assert found["held_fixed"] == ["observation"]
    assert found["verdict"] == "not shown"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "spread", "why"), [(4, 0.05, "cannot be told apart"), (400, 1, "to hold this fixed")]
)
def test_there_is_no_verdict_where_the_observation_is_not_held(count, spread, why):
    found = steering(bystander_run(count, spread), "bystander")
    assert found["verdict"] == "cannot tell"
    assert why in found["finding"]
    assert why in found["limits"][0]


@pytest.mark.slow
def test_a_pure_clock_does_not_hold_a_fixed_delay_period():
    def draw(_, steps):
        return Trial(np.zeros((steps, 1)), 0, {"delay": np.abs(np.arange(steps) - 20) < 5})

    setting = plain(48, steps=40)
    policy = Wired(setting, 40, lambda _, h: np.c_[1 - h.sum(axis=1), h[:, :-1]], reporting(True))
    found = gain(recorded(policy, setting.task(draw, 2), "delay"), "delay")
    assert found["r2"] > 0.95
    assert found["verdict"] == "not shown"


@pytest.mark.slow
def test_a_network_with_no_recurrence_does_not_hold_the_norm_of_its_observation():
    def draw(rng, steps):
        seen = rng.standard_normal((steps, 2))
        return Trial(seen, 0, {"norm": np.hypot(*seen.T)})

    setting = plain(33, steps=20)
    mix = setting.rng.standard_normal((2, 32))
    policy = Wired(setting, 32, lambda seen, _: np.maximum(seen @ mix, 0), reporting(True))
    run = recorded(policy, setting.task(draw, 2), "norm")
    assert gain(run, "norm")["r2"] > 0.95
    assert gain(run, "norm")["verdict"] == "not shown"
    assert gain(open_run("run"), "norm")["verdict"] == "not shown"


def test_a_perfect_memory_holds_its_cue_although_that_took_no_training():
    found = gain(cue_run(8), "cue")
    assert found["verdict"] == "shown"
    assert found["training"]["verdict"] == "not shown"
    assert "Training is not shown to be needed" in found["finding"]


def test_without_observations_the_sentence_says_that_the_clock_is_the_only_control():
    cue = np.random.default_rng(0).normal(size=(40, 1, 1))
    np.savez("states.npz", hidden=np.tile(cue, (1, 5, 2)), cue=cue[:, 0, 0], lengths=[5] * 40)
    assert not main(["import", "states.npz", "--out", "imported"])
    found = gain(open_run("imported"), "cue")
    assert found["verdict"] == "shown"
    assert "the clock is the only control" in found["finding"]


def test_a_ring_code_of_four_cues_is_read_perfectly():
    ring = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])

    def draw(rng, steps):
        cue = rng.integers(4)
        return Trial(at_start(ring[cue], steps), cue, {"cue": cue})

    setting = plain(32)
    policy = Wired(setting, 2, hold, lambda work, _: (work @ ring.T).argmax(axis=1))
    assert gain(recorded(policy, setting.task(draw, 4), "cue"), "cue")["r2"] > 0.999


def test_a_control_with_many_features_is_not_far_below_0_where_its_subset_is_above():
    rng = np.random.default_rng(0)
    features, episode = rng.normal(size=(100, 75)), np.arange(100)
    target = features[:, :1] + 1.2 * rng.normal(size=(100, 1))
    assert cross_validated_r2(features[:, :1], target, episode)[0] > 0.15
    assert cross_validated_r2(features, target, episode)[0] > -0.1


def test_a_state_that_only_settles_is_needed_and_holds_nothing():
    def draw(rng, steps):
        seen = rng.uniform(-1, 1, (steps, 1))
        return Trial(seen, seen[-1, 0] > 0)

    setting = plain(4, steps=20)
    policy = Wired(
        setting,
        2,
        lambda seen, work: np.c_[seen, work[:, 1] / 2 + 1],
        lambda work, _: (work.sum(axis=1) > 2).astype(int),
    )
    found = recorded(policy, setting.task(draw, 2)).probe(only="memory")["memory"]
    assert found["needs_state"]
    assert found["content_cost"] == 0
    assert found["verdict"] == "not shown"


@pytest.mark.slow
@pytest.mark.parametrize("units", [12, 64, 256])
def test_one_neuron_that_does_everything_is_the_one_needed(units):
    found = cue_run(units, is_rotated=False).probe(only="pruning", episodes=40)["pruning"]
    assert found["neurons_needed"] == 1


def counted(found):
    return Counter(point.stability for point in found.points)


@pytest.mark.parametrize("units", [3, 4])
def test_bistable_units_have_three_levels_each(units):
    visited = np.random.default_rng(0).choice([-1.0, 1.0], (200, units))
    found = fixed_points(Dynamics(lambda h: np.tanh(2 * h).astype(np.float32), visited))
    assert counted(found) == {"stable": 2**units, "unstable": 3**units - 2**units}


@pytest.mark.slow
@one_torch_thread()
def test_a_trained_flip_flop_has_27_fixed_points():
    torch.manual_seed(0)
    gru, head = torch.nn.GRU(3, 16), torch.nn.Linear(16, 3)
    optimiser = torch.optim.Adam([*gru.parameters(), *head.parameters()], 0.02)
    for _ in range(400):
        pulses = torch.randn(48, 32, 3).sign() * (torch.rand(48, 32, 3) < 0.1)
        pulses[0] = torch.randn(32, 3).sign()
        latest = (torch.arange(48)[:, None, None] * (pulses != 0)).cummax(0).values
        loss = (head(gru(pulses)[0]) - pulses.gather(0, latest)).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    def draw(rng, steps):
        return Trial(rng.choice([-1, 0, 0, 0, 0, 0, 1], (steps, 3)), 0)

    def act(observations, state):
        features, state = gru(observations[None, :, :3], state)
        return head(features[0])[:, :1], state

    run = recorded(TorchPolicy.from_forward(act, torch.zeros(1, 1, 16)), plain(4, 30).task(draw, 0))
    points = run.probe(only="fixed_points")["fixed_points"]
    assert Counter(point["stability"] for point in points) == {"stable": 8, "unstable": 19}


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_timer_near_200_does_not_hide_a_bistable_cell(is_rotated):
    basis = plain(8).rotation(2) if is_rotated else np.eye(2)

    def update(states):
        cell, timer = (states @ basis).T
        return (np.c_[np.tanh(3 * cell), 0.99 * timer + 2] @ basis.T).astype(np.float32)

    visited = np.c_[np.tile([-1, 1], 100), np.arange(200)] @ basis.T
    assert counted(fixed_points(Dynamics(update, visited))) == {"stable": 2, "unstable": 1}


class Transformer:
    """Its neurons are computed afresh at each step, from a context that has no neurons."""

    def initial_state(self, n):
        return {"out": np.zeros((n, 2)), "_context": np.zeros((n, 8))}

    def update(self, observations, state):
        context = np.c_[observations[:, 0], state["_context"][:, :-1]]
        return {"out": np.c_[context.sum(axis=1), observations[:, 1]], "_context": context}

    def action(self, observations, state):
        return (state["out"][:, 0] > 0).astype(int)


def test_a_memory_outside_the_neurons_is_found_and_has_no_fixed_points_to_tell():
    report = recorded(Transformer(), plain(4).task(binary, 2)).probe(only="memory,fixed_points")
    assert report["memory"]["verdict"] == "shown"
    assert report["fixed_points"] == []
    assert report["fixed_points_verdict"] == "cannot tell"
    assert "not among its neurons" in report["fixed_points_finding"]


def test_equally_perfect_networks_lose_the_same_whichever_way_they_guess(monkeypatch):
    monkeypatch.delenv("WORKBENCH_GYM_EPISODES")
    setting, reports = plain(4), []
    for name, bias in (("left", -0.5), ("right", 0.5)):
        policy = Wired(setting, 1, hold, lambda work, _, b=bias: (work[:, 0] + b > 0).astype(int))
        reports.append(recorded(policy, setting.task(binary, 2), out=name).probe(only="memory"))
    assert reports[0]["memory"]["episodes"] == 200
    assert reports[0]["memory"]["content_cost"] == reports[1]["memory"]["content_cost"]
    assert all(low < 0.5 < high for low, high in (r["memory_cost_interval"] for r in reports))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture", "cartpole"])
def test_the_command_plays_as_many_episodes_as_it_is_asked_to(name, capsys):
    for count in (20, 30):
        assert not main(["probe", name, "--only", "memory", "--episodes", str(count), "--json"])
        assert json.loads(capsys.readouterr().out)["memory"]["episodes"] == count


@pytest.mark.parametrize("count", [0, 19, 10**6, 50.5, "many"])
def test_a_number_of_episodes_that_will_not_do_is_refused(count):
    with pytest.raises(WorkbenchError, match="episodes must be a whole number from 20 to 20,000"):
        open_run("capture").probe(episodes=count)


def test_a_variable_sets_a_gym_runs_episodes_and_is_named_if_it_will_not_do(monkeypatch):
    run = cue_run(4)
    for count in (20, 30):
        monkeypatch.setenv("WORKBENCH_GYM_EPISODES", str(count))
        assert run.probe(only="memory")["memory"]["episodes"] == count
    monkeypatch.setenv("WORKBENCH_GYM_EPISODES", "lots")
    with pytest.raises(WorkbenchError, match="WORKBENCH_GYM_EPISODES must be a whole number"):
        run.probe(only="memory")


def test_a_corrected_interval_says_so():
    report = cue_run(12, is_rotated=False).probe(only="neurons", episodes=40)
    assert "corrected for 12 tests" in report["clamps"]["finding"]


def test_captures_kernel_swaps_states_as_the_plain_runner_does():
    run = open_run("capture")
    fast = run.runner()
    plain_runner = GymRunner(ObjectCaptureEnv, ElmanPolicy(run.weights()))
    starts, donors = fast.lab_starts[:40], fast.other_starts(40)
    ours, theirs = (
        runner.play_with_memory_of(starts, donors).episodes["reward"]
        for runner in (fast, plain_runner)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert ours.mean() < fast.rollout(starts).episodes["reward"].mean() - 0.1


def test_a_driver_that_is_given_its_own_states_drives_as_before():
    runner = open_run("racing").runner()
    starts = runner.lab_starts[:3]
    own, others = (
        runner.play_with_memory_of(starts, starts + n).episodes["reward"] for n in (0, 3)
    )
    np.testing.assert_allclose(own, runner.rollout(starts).episodes["reward"], atol=1)
    assert np.abs(others - own).max() > 1


def test_large_inputs_do_not_blur_a_bistable_unit_or_hide_a_drift():
    visited = np.random.default_rng(0).normal(0, 300, (200, 1))
    found = fixed_points(Dynamics(lambda h: (1.5 * np.tanh(h)).astype(np.float32), visited))
    assert counted(found) == {"stable": 2, "unstable": 1}
    drifting = Dynamics(lambda h: (h + 1e-3).astype(np.float32), visited)
    assert fixed_points(drifting).verdict == "not shown"


def test_without_its_code_a_parity_of_the_present_inputs_is_not_taken_for_memory():
    def draw(rng, steps):
        seen = rng.choice([-1, 1], (steps, 10))
        return Trial(seen, 0, {"parity": seen[:, :4].prod(axis=1)})

    setting = plain(4)
    policy = Wired(setting, 1, lambda seen, _: seen[:, :4].prod(axis=1)[:, None], reporting(True))
    assert (
        gain(recorded(policy, setting.task(draw, 2), "parity"), "parity")["verdict"] == "not shown"
    )
    assert gain(open_run("run"), "parity")["verdict"] == "cannot tell"


def test_small_returns_that_never_vary_get_their_digits_and_no_interval():
    def draw(_, steps):
        return Trial(np.ones((steps, 1)), steps + 0.05)

    setting = plain(4)
    run = recorded(
        Wired(setting, 1, hold, reporting(False), is_rotated=False), setting.task(draw, 0)
    )
    finding = run.probe(only="memory")["memory"]["finding"]
    assert "(with no spread) of a return of -0.0025." in finding
    assert "rarer than 3 in 50" in finding


def test_a_cue_that_follows_from_the_seed_is_found_by_the_memory_test_and_the_probes():
    setting = plain(8)
    make_env = setting.task(binary, 5)

    def counterbalanced():
        env = make_env()
        reset = env.reset

        def reset_with_cue(*, seed, options=None):
            cue = seed % 5
            env.draw_trial = lambda _, steps: Trial(at_start(cue, steps), cue, {"cue": cue})
            return reset(seed=seed)

        env.reset = reset_with_cue
        return env

    policy = Wired(setting, 1, hold, lambda work, _: work[:, 0].round().clip(0, 4).astype(int))
    report = recorded(policy, counterbalanced, "cue").probe(only="memory,probes")
    assert report["memory"]["content_cost"] == pytest.approx(0.8, abs=0.1)
    assert report["probes"]["gain"]["cue"]["r2"] > 0.99


def test_a_computation_on_an_unchanging_observation_is_not_taken_for_memory():
    def draw(rng, steps):
        seen = rng.standard_normal(3)
        return Trial(np.tile(seen, (steps, 1)), 0, {"sign": np.sign(seen.prod())})

    def update(seen, work):
        return np.c_[np.sign(work[:, 1] * seen[:, 2]), seen[:, 0] * seen[:, 1]]

    setting = plain(4, steps=6)
    run = recorded(Wired(setting, 2, update, reporting(True)), setting.task(draw, 2), "sign")
    assert gain(run, "sign")["verdict"] == "not shown"
    assert gain(open_run("run"), "sign")["verdict"] != "shown"
