"""Slow points, time constants and the flow, in systems whose answer is known."""

import json

import numpy as np
import pytest

from tests.lab.wired import Integrator, runner_of
from workbench import lab, open_run
from workbench.analysis import damped_steps
from workbench.analysis.fixed_points import fixed_points
from workbench.analysis.flow import flow_at
from workbench.analysis.slow_dynamics import slow_dynamics
from workbench.compute.jobs import run_to_completion
from workbench.core.dynamics import Dynamics
from workbench.core.statistics import Components
from workbench.export.translation import missing_phrases

VISITED = np.random.default_rng(0).uniform(-1, 1, (200, 2))
TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])


def found_in(update, steps_per_update=1):
    dynamics = Dynamics(update, VISITED, steps_per_update=steps_per_update)
    return run_to_completion(slow_dynamics(dynamics, fixed_points(dynamics)))


def test_a_leaky_units_time_constant_is_in_the_tasks_steps():
    found = found_in(lambda x: x * np.exp([-1 / 40, -1 / 2]), steps_per_update=4)
    assert found.fixed.points[0].time_constants == pytest.approx([160, 8], rel=1e-3)
    assert found.fixed.slowest_decay == pytest.approx(160, rel=1e-3)
    assert 80 < found.fading <= 164


@pytest.fixture(params=["plainly", "as if wide"])
def searched(request, monkeypatch):
    if request.param == "as if wide":
        monkeypatch.setattr(damped_steps, "WIDE", 0)


def test_the_ghost_of_a_saddle_node_is_the_slowest_point(searched):
    found = found_in(lambda x: x * [1, 0.5] + [1, 0] * (0.01 + np.tanh(x - 0.3) ** 2 / 2))
    assert not found.fixed.points
    assert found.points[0].state == pytest.approx([0.3, 0], abs=0.01)
    assert found.points[0].speed == pytest.approx(0.01, rel=0.01)


def test_a_drifting_line_attractor_has_slow_points_all_along_it(searched):
    states, speeds = zip(
        *(
            (point.state, point.speed)
            for point in found_in(lambda x: x * [1, 0.5] + [2e-3, 0]).points
        ),
        strict=True,
    )
    assert np.ptp(states, axis=0) == pytest.approx([1.8, 0], abs=0.2)
    assert speeds == pytest.approx([2e-3] * len(speeds), rel=1e-3)


@pytest.mark.parametrize(
    ("update", "fate", "has_slow_points"),
    [
        (lambda x: 0.8 * x @ TURN, "fades", False),
        (lambda x: np.tanh(3 * x), "rests apart", False),
        (lambda x: x * [1, 0.5], "rests apart", False),
        (lambda x: x * [0.99, 0.5], "fades slowly", True),
        (lambda x: x * [1, 0.5] + [2e-3, 0], "drifts", True),
        (lambda x: np.tanh(1.5 * x @ TURN), "keeps moving", False),
        (lambda x: 1.2 * x, "diverges", False),
    ],
)
def test_the_fate_of_visited_states_is_told(update, fate, has_slow_points):
    found = found_in(update)
    assert (found.fate, bool(found.points)) == (fate, has_slow_points)
    assert missing_phrases(found.finding) + missing_phrases(found.table().note) == []


def test_the_flow_of_a_linear_system_is_exact_and_is_not_drawn_far_from_visited_states():
    plane, places = Components(np.ones(2), TURN, np.ones(2)), np.array([[0, -1], [-1, -1], [9, 9]])
    moves = flow_at(Dynamics(lambda x: x * [0.9, 0.5], VISITED), plane, places, [])
    states = places[:2] @ TURN.T + 1
    assert moves[:2] == pytest.approx(states * [-0.1, -0.5] @ TURN)
    assert np.isnan(moves[2]).all()


def test_the_flow_takes_the_rest_of_the_state_from_the_nearest_visited_one():
    visited = np.array([[-1, 0, -5], [1, 0, 5]])
    dynamics = Dynamics(lambda x: x + x[:, [2, 1, 1]] * [1, 0, 0], visited)
    plane = Components(np.zeros(3), np.eye(3, 2), np.ones(2))
    assert flow_at(dynamics, plane, np.array([[-0.5, 0], [0.5, 0]]), [])[:, 0].tolist() == [-5, 5]


@pytest.mark.slow
def test_a_mode_that_is_too_slow_to_measure_gives_no_number():
    result = lab.fixed_points(runner_of(Integrator(), episodes=20))
    assert np.isnan(result.slowest_time_constant)
    assert "too slow to measure" in result.finding
    assert "Infinity" not in json.dumps(result.to_dict())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "drifts"), [("gru/seed-1", True), ("elman/seed-1", True), ("gru/seed-0", False)]
)
def test_a_cue_that_no_fixed_points_hold_is_said_to_be_in_a_slow_drift(name, drifts):
    result = lab.fixed_points(f"delayed-cue/{name}")
    assert ("lies in a slow drift" in result.finding) == drifts
    assert bool(result.slow_points) == drifts


@pytest.mark.slow
def test_the_drivers_update_stands_for_the_steps_that_it_holds_an_action():
    run = open_run("racing")
    assert run.runner().dynamics(None, 0).steps_per_update == run.config.training.held_steps > 1
