import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.capture import local_code, scenarios
from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import CATCH, DOWN, UP, WAIT
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.planner import ideal_distances

EXAMPLE = {"speed": 0.4, "angle": -30, "agent_y": 1.5}


def after(actions, condition="max", options=EXAMPLE, **task):
    """What the last of these steps returns."""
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


@pytest.mark.parametrize(
    ("actions", "launch", "expected"),
    [
        pytest.param([CATCH], EXAMPLE, (-0.1, True, False), id="missed"),
        pytest.param([WAIT] * 11, {"speed": 0.7, "angle": 0}, (0.0, True, False), id="escaped"),
        pytest.param([WAIT] * 30, {"speed": 0.1, "angle": 0}, (0.0, False, True), id="timed out"),
    ],
)
def test_a_failure_ends_the_episode_with_its_own_reward(actions, launch, expected):
    _, reward, terminated, truncated, _ = after(actions, options=launch)
    assert (reward, terminated, truncated) == expected


def test_the_agent_stops_at_the_walls():
    assert after([UP] * 9)[-1]["agent_y"] == 3
    assert after([DOWN] * 9 + [UP])[-1]["agent_y"] == pytest.approx(0.2)


def test_every_input_is_0_while_the_object_is_invisible():
    observation, *_ = after([WAIT] * 12)
    assert not observation.any()


def test_blanking_only_the_object_leaves_the_agents_own_y():
    observation, *_ = after([WAIT] * 12, blank="object")
    assert not observation[:60].any()
    assert np.count_nonzero(observation[60:]) == 4


def test_nothing_is_blanked_without_an_invisible_region():
    observation, *_ = after([WAIT] * 12, condition="none")
    assert np.count_nonzero(observation) == 12


def test_an_unknown_action_is_refused():
    with pytest.raises(ValueError, match="action must be"):
        after([4])


def test_a_step_after_the_end_is_refused():
    with pytest.raises(gymnasium.error.ResetNeeded):
        after([CATCH, WAIT])


def test_an_unknown_condition_is_refused():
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


def scenarios_from(stream):
    return scenarios.draw_conditions(CaptureTaskConfig(), 2000, stream, 0)


def test_the_conditions_share_their_launches():
    held_out = scenarios_from(scenarios.CaptureStream.HELD_OUT)
    assert (held_out["max"]["speed"] == held_out["none"]["speed"]).all()


@pytest.mark.parametrize(
    ("name", "low", "high"), [("speed", 0.4, 0.7), ("angle", -45, 45), ("agent_y", 0.25, 2.75)]
)
def test_launches_fill_the_papers_ranges(name, low, high):
    values = scenarios_from(scenarios.CaptureStream.HELD_OUT)["random"][name]
    assert (values.min(), values.max()) == pytest.approx((low, high), abs=(high - low) / 100)


def test_a_random_regions_ends_are_two_sorted_uniform_draws():
    held_out = scenarios_from(scenarios.CaptureStream.HELD_OUT)["random"]
    assert held_out["invisible_from"].mean() == pytest.approx(4.5, abs=0.1)
    assert held_out["invisible_to"].mean() == pytest.approx(6.0, abs=0.1)


@pytest.mark.parametrize(
    "stream", [scenarios.CaptureStream.TRAINING, scenarios.CaptureStream.VALIDATION]
)
def test_no_other_stream_repeats_a_held_out_launch(stream):
    held_out = scenarios_from(scenarios.CaptureStream.HELD_OUT)["max"]
    assert not np.isin(scenarios_from(stream)["max"]["speed"], held_out["speed"]).any()


def closest_by_search(env):
    """Try every sequence of moves in the environment, merging those that end in the same place."""
    best = env._info()["distance"]
    reachable = [env]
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


@pytest.mark.slow
@pytest.mark.parametrize("task", [{}, {"agent_step": 0.7}, {"agent_step": 0.07, "max_steps": 12}])
def test_the_planner_equals_an_exhaustive_search(task):
    env = ObjectCaptureEnv(**task)
    starts = scenarios.draw(env.task, "none", 25, np.random.default_rng(1))
    for scenario, planned in zip(starts, ideal_distances(env.task, starts), strict=True):
        env.reset(options=dict(zip(starts.dtype.names, scenario, strict=True)))
        assert planned == pytest.approx(closest_by_search(env), abs=1e-9)
