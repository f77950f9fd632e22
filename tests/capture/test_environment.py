import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.capture import local_code, scenarios
from workbench.capture.config import TaskConfig
from workbench.capture.constants import CATCH, DOWN, UP, WAIT
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.planner import ideal_distances

EXAMPLE = {"speed": 0.4, "angle": -30, "agent_y": 1.5}


def after(actions, condition="max", options=EXAMPLE, **task):
    env = ObjectCaptureEnv(condition, **task)
    env.reset(seed=0, options=options)
    return [env.step(action) for action in actions][-1]


def test_passes_gymnasiums_checks():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make("workbench/ObjectCapture-v0").unwrapped)


@pytest.mark.parametrize(("moves", "position"), [(14, (4.642, 1.18)), (18, (5.889, 1.90))])
def test_the_papers_example_follows_its_path(moves, position):
    info = after([WAIT] * moves)[-1]
    assert (info["object_x"], info["object_y"]) == pytest.approx(position, abs=1e-3)


def test_a_catch_is_judged_on_the_state_just_seen():
    _, reward, terminated, truncated, _ = after([WAIT] * 18 + [CATCH])
    assert reward == pytest.approx(0.45 * (1 - np.hypot(0.111, 0.4)) + 0.45, abs=1e-3)
    assert (terminated, truncated) == (True, False)


def test_the_three_ways_to_fail():
    assert after([CATCH])[1:4] == (-0.1, True, False)
    assert after([WAIT] * 11, options={"speed": 0.7, "angle": 0})[1:4] == (0.0, True, False)
    assert after([WAIT] * 30, options={"speed": 0.1, "angle": 0})[1:4] == (0.0, False, True)


def test_the_agent_stops_at_the_walls():
    assert after([UP] * 9)[-1]["agent_y"] == 3
    assert after([DOWN] * 9 + [UP])[-1]["agent_y"] == pytest.approx(0.2)


def test_what_is_blanked():
    assert not after([WAIT] * 12)[0].any()
    own_y_only = after([WAIT] * 12, blank="object")[0]
    assert not own_y_only[:60].any() and np.count_nonzero(own_y_only[60:]) == 4
    assert np.count_nonzero(after([WAIT] * 12, condition="none")[0]) == 12


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match="action must be"):
        after([4])
    with pytest.raises(gymnasium.error.ResetNeeded):
        after([CATCH, WAIT])
    with pytest.raises(ValueError, match="condition must be"):
        ObjectCaptureEnv("maximum")


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 7.5), st.integers(4, 40))
def test_the_local_code_has_at_most_four_active_units_that_sum_to_two(value, units):
    code = local_code.encode(value, 7.5, units)
    assert np.count_nonzero(code > 1e-12) in (3, 4)
    assert code.sum() == pytest.approx(2)
    assert code[np.abs(local_code.centres(7.5, units) - value).argmin()] == pytest.approx(
        code.max()
    )


def test_the_conditions_share_launches_and_streams_share_nothing():
    task = TaskConfig()
    drawn = scenarios.draw_conditions(task, 2000, scenarios.Stream.HELD_OUT, 0)
    assert (drawn["max"]["speed"] == drawn["none"]["speed"]).all()
    for name, low, high in (("speed", 0.4, 0.7), ("angle", -45, 45), ("agent_y", 0.25, 2.75)):
        values = drawn["random"][name]
        assert (values.min(), values.max()) == pytest.approx((low, high), abs=(high - low) / 100)
    assert drawn["random"]["invisible_from"].mean() == pytest.approx(4.5, abs=0.1)
    assert drawn["random"]["invisible_to"].mean() == pytest.approx(6.0, abs=0.1)
    for stream in (scenarios.Stream.TRAINING, scenarios.Stream.VALIDATION):
        other = scenarios.draw_conditions(task, 2000, stream, 0)
        assert not np.isin(other["max"]["speed"], drawn["max"]["speed"]).any()


def closest_by_search(env):
    """Try every sequence of moves in the environment, merging those that end in the same place."""
    best, reachable = env._info()["distance"], [env]
    while reachable:
        following = {}
        for before in reachable:
            for action in (UP, DOWN, WAIT):
                moved = copy.copy(before)
                _, _, terminated, truncated, info = moved.step(action)
                if not (terminated or truncated):
                    following[round(info["agent_y"], 9)] = moved
                    best = min(best, info["distance"])
        reachable = list(following.values())
    return best


@pytest.mark.parametrize("task", [{}, {"agent_step": 0.7}, {"agent_step": 0.07, "max_steps": 12}])
def test_the_planner_equals_an_exhaustive_search(task):
    env = ObjectCaptureEnv(**task)
    drawn = scenarios.draw(env.task, "none", 25, np.random.default_rng(1))
    for scenario, planned in zip(drawn, ideal_distances(env.task, drawn), strict=True):
        env.reset(options=dict(zip(drawn.dtype.names, scenario, strict=True)))
        assert planned == pytest.approx(closest_by_search(env), abs=1e-9)
