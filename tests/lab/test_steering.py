from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lab.wired import STEPS, Counting, Deaf, Integrator, runner_of
from workbench import Episodes, GymRunner, Steer, WorkbenchError, open_run
from workbench.analysis.ablations import effects
from workbench.analysis.steering import NEXT_ACTION, WHOLE_EPISODE, steering, steering_job
from workbench.capture.network import ElmanPolicy
from workbench.core.directions import fit_direction, shaped_directions
from workbench.core.statistics import fit_readout

LAST_ACTION = "action 0 at the end"


@pytest.fixture(scope="module")
def integrator():
    return runner_of(Integrator())


@pytest.fixture(scope="module")
def steered(integrator):
    return steering(integrator, "total", step=2, watch=WHOLE_EPISODE)


@pytest.mark.slow
def test_the_direction_is_the_integrators_own(steered):
    np.testing.assert_allclose(steered.direction.vector, Integrator.SUM, atol=1e-6)


def test_the_report_at_the_end_moves_by_what_was_asked(steered):
    assert steered.responses[LAST_ACTION].slope.value == pytest.approx(1, abs=0.02)


def test_no_control_direction_does_as_much(steered):
    assert steered.verdict(LAST_ACTION) == "shown"
    assert steered.responses[LAST_ACTION].steepest_random < 0.6


def test_the_response_to_show_is_the_one_that_the_quantity_goes_with(steered):
    assert steered.usual == LAST_ACTION


@pytest.mark.slow
def test_a_quantity_that_is_held_and_not_used_moves_nothing(integrator):
    found = steering(integrator, "distraction", step=2, watch=WHOLE_EPISODE)
    assert abs(found.responses[LAST_ACTION].slope.value) < 0.02
    assert found.verdict(LAST_ACTION) == "not shown"


def test_a_network_that_ignores_its_sum_is_not_said_to_follow():
    found = steering(runner_of(Deaf(), episodes=30), "total")
    assert found.responses["action 0"].slope.value == 0
    assert "is not shown to move" in found.finding()


def test_the_next_action_is_what_playing_gives(integrator):
    found = steering(integrator, "total", step=4, watch=NEXT_ACTION)
    before, after = (
        integrator.rollout(integrator.test_starts, steer, record=True).steps["action"][4::STEPS]
        for steer in (None, Steer(tuple(found.direction.vector), found.asked[-1], 4))
    )
    assert found.responses["action 0"].effect[0, -1] == pytest.approx(
        (after - before).mean(), rel=0.02
    )


def test_it_is_tested_on_other_episodes_than_it_was_fitted_to(integrator):
    assert not set(integrator.test_starts) & set(integrator.steering_episodes.episodes["seed"])


def test_a_clock_cannot_be_steered(integrator):
    assert "the same in every episode" in steering(integrator, "clock").finding()


def test_a_moment_that_no_episode_reaches_is_explained(integrator):
    assert "Only 0 episodes reach" in steering(integrator, "total", step=STEPS).finding()


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, STEPS - 1), st.floats(-0.5, 0.5), st.integers(1, 70))
def test_a_push_changes_nothing_before_its_step_and_adds_once(integrator, step, amount, count):
    starts = integrator.test_starts[:count]
    steer = Steer(tuple(Integrator.SUM), amount, step)
    before, after = (
        integrator.rollout(starts, change, record=True).steps["action"].reshape(-1, STEPS)
        for change in (None, steer)
    )
    added = np.median(after - before, axis=0)
    np.testing.assert_allclose(added, amount * (np.arange(STEPS) >= step), atol=1e-5)


def test_a_push_stops_where_the_signals_range_ends_and_keeps_its_direction(integrator):
    before, after = (
        integrator.rollout(integrator.lab_starts, steer, record=True).steps
        for steer in (None, Steer("total", 1e3, 9))
    )
    np.testing.assert_allclose(after["action"][9::STEPS], before["total"][9::STEPS].max(), 1e-4)
    other = [steps["hidden"] @ Integrator.OTHER for steps in (before, after)]
    np.testing.assert_allclose(*other, atol=1e-4)


def test_one_shared_environment_is_steered_like_many(integrator):
    env = Counting()
    shared = GymRunner(lambda: env, Integrator(), episodes=100)
    steer = Steer(tuple(Integrator.SUM), 1, 3)
    returns = [runner.rollout([5, 6], steer).episodes["reward"] for runner in (shared, integrator)]
    np.testing.assert_allclose(*returns)


def test_an_interventions_control_is_the_same_push_in_other_directions(integrator):
    found = effects(integrator, Steer("total", 2, 3))
    assert found.change[0, 0, 0] < 2 * found.random_change.min() <= 0


def test_a_confounds_share_stays_out_of_the_direction():
    rng = np.random.default_rng(0)
    confound = rng.normal(size=300)
    quantity = confound + rng.normal(size=300)
    steps = {"hidden": np.column_stack([quantity, confound]), "q": quantity, "c": confound}
    episodes = Episodes(np.ones(300, int), steps, {})
    assert fit_direction(episodes, "q", ["c"], "start", 0).vector == pytest.approx([1, 0])
    assert fit_direction(episodes, "q", [], "start", 0).vector[1] > 0.4
    twins = replace(episodes, steps=steps | {"c": 2 * quantity})
    assert fit_direction(twins, "q", ["c"], "start", 0).entangled == ["c"]


def test_the_controls_of_a_users_own_vector_are_as_long_and_lie_where_the_activity_does():
    activity = np.random.default_rng(0).normal(size=(50, 3)) * [1, 1, 0]
    directions = shaped_directions(activity, 5)
    np.testing.assert_allclose(np.linalg.norm(directions[:, :2], axis=1), 5)


def test_a_confound_that_was_logged_only_once_is_still_held_fixed():
    cue, noise = np.random.default_rng(0).normal(size=(2, 200, 1))
    steps = {
        "hidden": cue.repeat(2, 0),
        "cue": np.ravel(cue * [1, np.nan]),
        "q": (cue + noise).repeat(2),
    }
    found = fit_direction(Episodes(np.full(200, 2), steps, {}), "q", ["cue"], "start", 1)
    assert found.held_fixed == ["cue"]
    assert found.vector == pytest.approx([0])


@pytest.mark.parametrize(
    ("steer", "message"),
    [
        (Steer("sum", 1), "no signal 'sum'; choose from total"),
        (Steer((1.0, 2.0), 1), "needs 24 numbers"),
        (Steer("total", np.nan), "finite"),
        (Steer("total", 1, event="dawn"), "no event 'dawn'"),
    ],
)
def test_a_push_that_does_not_fit_is_explained(integrator, steer, message):
    with pytest.raises(WorkbenchError, match=message):
        integrator.rollout([1], steer)


def test_captures_effect_is_that_of_a_plain_network_pushed_as_the_object_vanishes():
    run = open_run("capture")
    found = steering_job(run, None, "arrival_step").result()
    runner, policy = run.runner(), ElmanPolicy(run.weights())
    played = runner.rollout(runner.test_starts, record=True)
    seen = played.by_episode(played.steps["observation"]).any(axis=2)
    vanishes = seen.argmin(axis=1)
    hidden = played.steps["hidden"][played.first_rows + vanishes]
    state = {"hidden": np.clip(hidden + 2 * found.direction.vector, -0.5, 0.5)}
    catches = []
    for _ in range(30):
        catches.append(policy.action(None, state) == 0)
        state = policy.update(np.zeros((len(hidden), 84)), state)
    moved = vanishes + np.argmax(catches, axis=0) - (played.lengths - 1)
    effect = found.responses["the step of the catch"].effect[0, list(found.asked).index(2)]
    is_in_range = found.direction.within_range(hidden, 2) > 1.96
    assert effect == pytest.approx(moved[is_in_range].mean(), abs=0.01)


@pytest.mark.slow
def test_a_pole_believed_to_fall_right_is_answered_by_a_push_to_the_right():
    found = steering_job(open_run("cartpole"), None, "pole angular velocity").result()
    response = found.responses["the share of push right"]
    assert found.verdict("the share of push right") == "shown"
    assert response.slope.low > 0


@pytest.mark.parametrize(("rows", "features", "rank"), [(30, 50, 50), (60, 40, 40), (200, 20, 5)])
def test_a_readout_is_the_regression_on_the_main_components(rows, features, rank):
    rng = np.random.default_rng(0)
    activity = 3 + rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, features))
    activity, values = activity.astype(np.float32), 7 + rng.normal(size=rows)
    centred = activity - activity.mean(axis=0, dtype=float)
    main = np.linalg.svd(centred)[0][:, : min(rows // 3, rank)]
    expected = values.mean() + main @ (values @ main)
    np.testing.assert_allclose(fit_readout(activity, values).of(activity), expected, atol=1e-8)
