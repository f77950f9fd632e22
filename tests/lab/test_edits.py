"""Maps of the state, several interventions at once, and runners that know only some edits."""

import numpy as np
import pytest

from tests.lab.wired import STEPS, Counting, Integrator, runner_of
from workbench import Clamp, Force, Forget, Patch, Steer, WorkbenchError
from workbench.core.edits import StateMap
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import Unanswerable
from workbench.core.gym_runner import BATCH, GymRunner
from workbench.core.runner import Runner

STARTS = np.arange(3)
HALVING = np.eye(24) / 2


def hidden(changes, starts=STARTS):
    """[episode, step, neuron] of the integrator, whose update only adds its input."""
    episodes = runner_of(Integrator()).rollout(starts, changes, record=True)
    return episodes.steps["hidden"].reshape(len(starts), STEPS, -1)


def inputs(starts=STARTS):
    return np.diff(hidden(None, starts), axis=1, prepend=0)


def test_a_map_changes_the_carried_state_and_the_observation_still_enters():
    rng = np.random.default_rng(0)
    matrix, offset = rng.normal(0, 0.2, (24, 24)), rng.normal(size=(3, STEPS, 24))
    mapped = hidden(StateMap(matrix, offset))
    expected = mapped[:, :-1] @ matrix.T + offset[:, 1:] + inputs()[:, 1:]
    np.testing.assert_allclose(mapped[:, 1:], expected, atol=1e-9)


def test_nothing_is_carried_into_the_first_step():
    np.testing.assert_array_equal(hidden(StateMap(offset=np.ones(24)))[:, 0], hidden(None)[:, 0])


def test_each_episode_of_several_batches_has_its_own_offset_and_moment():
    starts = np.arange(BATCH + 3)
    moments, offsets = starts % 4 + 1, np.outer(starts + 1, np.ones(24))
    moments[-1] = -1
    added = hidden(StateMap(np.eye(24), offsets, only_at=moments), starts) - hidden(None, starts)
    is_after = (np.arange(STEPS) >= moments[:, None]) & (moments[:, None] > 0)
    np.testing.assert_allclose(added[:, :, 0], is_after * offsets[:, :1], atol=1e-9)


def test_a_map_does_not_act_where_its_offset_has_nan():
    offsets = np.zeros((3, 24))
    offsets[1, 5] = np.nan
    is_same = (hidden(StateMap(HALVING, offsets)) == hidden(None)).all(axis=(1, 2))
    assert is_same.tolist() == [False, True, False]


def test_an_episodes_own_carried_states_change_nothing():
    states = runner_of(Integrator()).carried_states(STARTS)
    np.testing.assert_allclose(hidden(StateMap(offset=states)), hidden(None), atol=1e-5)


def test_maps_act_in_the_order_given():
    shift = StateMap(np.eye(24), np.ones(24))
    difference = hidden([Forget(), shift]) - hidden([shift, Forget()])
    np.testing.assert_allclose(difference[:, 1:], 1)


def test_a_function_of_the_state_does_what_the_same_map_does():
    def halve(step, state):
        return {"h": state["h"] / 2} if step >= 4 else {}

    np.testing.assert_allclose(hidden(halve), hidden(StateMap(HALVING, first_step=4)))


def test_two_clamps_each_hold_their_own_neurons_and_steps():
    held = hidden([Clamp(0, 0, 4, value=1), Clamp(0, 5, value=2), Clamp(1, value=3)])
    assert held[0, :, :2].T.tolist() == [[1] * 5 + [2] * 5, [3] * STEPS]


def test_two_actions_are_forced_in_turn():
    changes = [Force(1, 0, 4), Force(2, 5)]
    actions = runner_of(Integrator()).rollout(0, changes, record=True).steps["action"]
    assert actions.tolist() == [1] * 5 + [2] * 5


def test_steering_pushes_the_state_that_the_other_interventions_leave():
    added = hidden([Steer(np.ones(24), 1, 5), Forget(3, 3)]) - hidden(Forget(3, 3))
    np.testing.assert_allclose(added[0, :, 0], np.arange(STEPS) >= 5, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([Clamp([1, 2], 0, 5), Patch([2, 3], 5)], "set neuron 2 at the same step"),
        ([Clamp(7), Steer(np.ones(24), 1, 5)], "set neuron 7 at the same step"),
        ([Force(1), Force(2, 3, 3)], "force an action at the same step"),
        ([Steer("total", 1, 2), Steer("total", 1, 5)], "steer only once"),
        (Forget, "is not an intervention"),
        ("clamp", "'clamp' is not an intervention"),
        (StateMap(np.eye(3)), r"matrix must have the shape \(24, 24\)"),
        (StateMap(offset=np.zeros((2, 24))), r"offset must have the shape \(24,\), \(3, 24\)"),
        (StateMap(HALVING * np.nan), "must be finite"),
        (StateMap(HALVING, only_at=[1, 2]), "a whole step for each of 3 episodes"),
        (lambda step, state: state["h"], "must return a dict of its groups"),
        (lambda step, state: {"h": state["h"][0]}, r"gave 'h' the shape \(24,\)"),
        (lambda step, state: 1 / 0, "The function of the state raised ZeroDivisionError"),
    ],
)
def test_what_cannot_be_played_is_refused_with_its_cause(changes, cause):
    with pytest.raises(WorkbenchError, match=cause):
        hidden(changes)


class OwnRunner(Runner):
    """A user's runner, which obeys only `at`, `resets_at` and `forces_at`. Its neuron counts."""

    units = (UnitGroup("h", 1),)
    forces_actions = True

    def __init__(self):
        self.held_out = {"": STARTS}

    def play(self, starts, override, weights, record):
        count, rows = 0, []
        for step in range(4):
            count = 1 if override and override.resets_at(step) else count + 1
            if override and not np.isnan(value := override.at(np.array([step]), 1)[0, 0, 0]):
                count = value
            is_forced = override and override.forces_at(step)
            rows.append((count, override.action[0] if is_forced else 0))
        counts, actions = np.transpose(rows)
        return Episodes.single({"hidden": counts[:, None], "action": actions}, reward=count)


def test_a_users_runner_obeys_several_interventions():
    steps = OwnRunner().rollout(0, [Clamp(0, 0, 0, value=7), Forget(2, 2), Force(5, 3)]).steps
    assert (steps["hidden"].ravel().tolist(), steps["action"].tolist()) == (
        [7, 8, 1, 2],
        [0, 0, 0, 5],
    )


@pytest.mark.parametrize(
    "change", [StateMap(np.eye(1)), StateMap(only_at=[2]), lambda step, state: state]
)
def test_a_users_runner_never_ignores_an_edit_that_it_does_not_know(change):
    with pytest.raises(Unanswerable, match="cannot apply"):
        OwnRunner().rollout(0, change)


def test_a_users_runner_never_takes_one_forced_action_for_another():
    with pytest.raises(WorkbenchError, match="two different actions"):
        OwnRunner().rollout(0, [Force(1, 0, 0), Force(2, 1, 1)])


def test_a_subclass_with_its_own_play_does_not_inherit_the_claim_to_apply_maps():
    class Subclass(GymRunner):
        play = OwnRunner.play

    with pytest.raises(Unanswerable, match="cannot apply"):
        Subclass(Counting, Integrator()).rollout(0, StateMap(HALVING))
