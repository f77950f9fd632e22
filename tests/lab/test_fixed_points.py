import numpy as np
import pytest
from scipy.optimize import brentq

from tests.gym.tasks import Cue
from tests.lab.wired import FeedForward, Integrator, Pair, runner_of
from workbench import GymRunner, open_run
from workbench.analysis import damped_steps
from workbench.analysis.fixed_points import fixed_points, fixed_points_job
from workbench.compute.blas import one_thread
from workbench.core import paused
from workbench.core.dynamics import Dynamics


def found_in(policy, start=None, step=0):
    return fixed_points(runner_of(policy, episodes=10).dynamics(start, step))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_bistable_pair_has_two_stable_points_and_a_saddle_between_them(dtype):
    level = brentq(lambda x: np.tanh(2 * x) - x, 0.5, 1)
    *stable, saddle = found_in(Pair(2, dtype)).points
    states = sorted(point.state.tolist() for point in stable)
    np.testing.assert_allclose(states, [[-level, level], [level, -level]], atol=1e-4)
    assert [point.spectral_radius for point in stable] == pytest.approx(
        [2 * (1 - level**2)] * 2, abs=1e-3
    )
    assert [point.stability for point in (*stable, saddle)] == ["stable", "stable", "unstable"]
    np.testing.assert_allclose(saddle.eigenvalues, [2, 0], atol=1e-3)


def test_with_a_weak_gain_the_pair_has_only_its_rest():
    (point,) = found_in(Pair(0.5)).points
    assert point.spectral_radius == pytest.approx(0.5, abs=1e-3)


def test_a_feed_forward_network_rests_where_its_input_puts_it():
    policy, start = FeedForward(), np.array([3])
    (point,) = found_in(policy, start, 4).points
    recorded = runner_of(policy).rollout(start, record=True)
    np.testing.assert_allclose(point.state, recorded.steps["hidden"][4], atol=1e-6)
    assert point.spectral_radius == 0


@pytest.mark.slow
def test_an_integrators_points_are_neither_stable_nor_unstable():
    assert {point.stability for point in found_in(Integrator()).points} == {"marginal"}


def test_a_slow_point_is_not_taken_for_a_fixed_one():
    never_still = Dynamics(lambda x: x + 1e-3 + x**2, np.linspace(-1, 1, 9)[:, None])
    assert fixed_points(never_still).finding.startswith("No resting point was found, in 96")


def test_a_state_past_the_limit_is_refused_at_once():
    assert "up to 1,024" in fixed_points(Dynamics(None, np.zeros((5, 2000)))).finding


def test_captures_points_and_radii_follow_from_its_weights():
    run = open_run("capture")
    weights = run.weights()
    points = fixed_points_job(run, None).result().points
    assert len(points) == 3
    for point in points:
        output = 1 / (1 + np.exp(-weights["recurrent"] @ point.state - weights["hidden_bias"]))
        jacobian = (output * (1 - output))[:, None] * weights["recurrent"]
        np.testing.assert_allclose(output - 0.5, point.state, atol=1e-6)
        assert point.spectral_radius == pytest.approx(max(abs(np.linalg.eigvals(jacobian))), 1e-4)


@pytest.mark.slow
def test_a_wide_networks_search_finds_the_plain_ones_points_from_fewer_updates(monkeypatch):
    rng, units = np.random.default_rng(0), 130
    bits = rng.choice([-1, 1], (units, 2))
    weights = 2 * bits @ bits.T / units + rng.normal(0, 0.3 / units**0.5, (units, units))
    updated = []

    def update(states):
        updated[-1] += len(states)
        return np.tanh(states @ weights)

    def search(wide):
        monkeypatch.setattr(damped_steps, "WIDE", wide)
        updated.append(0)
        points = fixed_points(Dynamics(update, visited)).points
        return np.array(sorted((point.state for point in points), key=lambda x: x[0].round(4)))

    visited = np.tanh(rng.normal(size=(100, 2)) @ bits.T)
    with one_thread():
        plain, wide = search(units), search(units - 1)
    assert len(plain) == 9
    np.testing.assert_allclose(wide, plain, atol=1e-4)
    assert updated[1] < 0.7 * updated[0]


class ToldItsAction:
    """A leaky unit, which rests at its last action plus 1, or at 0 if there was none."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 1))}

    def update(self, observations, state, previous):
        return {"h": (state["h"] + (previous.exists * (previous.action + 1))[:, None]) / 2}

    def action(self, observations, state):
        return np.ones(len(observations), int)


@pytest.mark.parametrize(("start", "step", "rest"), [(None, 0, 0), (np.array([3]), 4, 2)])
def test_the_last_action_is_held_like_any_other_input(start, step, rest):
    dynamics = GymRunner(Cue, ToldItsAction(), episodes=2).dynamics(start, step)
    (point,) = fixed_points(dynamics).points
    assert point.state == pytest.approx([rest], abs=1e-5)


def test_states_that_are_updated_a_few_at_a_time_move_as_they_do_together(monkeypatch):
    runner, states = runner_of(Pair(2), episodes=2), np.linspace(-1, 1, 14).reshape(7, 2)
    together = runner.dynamics(None, 0).update(states)
    monkeypatch.setattr(paused, "_MOST_NUMBERS", 3)
    np.testing.assert_array_equal(runner.dynamics(None, 0).update(states), together)
