"""The fast runner, against the plain `GymRunner` and against the saved episodes."""

from functools import cache, partial

import numpy as np
import pytest

from tests.capture.wired import in_gymnasium
from workbench import GymRunner, WorkbenchError, open_run
from workbench.capture.constants import CATCH
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.lab import replay
from workbench.capture.network import ElmanPolicy
from workbench.capture.runner import CaptureRunner
from workbench.core.edits import StateMap
from workbench.core.interventions import Clamp, Cut, Force, Forget, Patch
from workbench.plots.selection import Selection

NEURONS = (19, 35)  # the trigger and the relay of the best chain in capture-paper
RNG = np.random.default_rng(0)
MATRIX = 0.8 * np.eye(40) + RNG.normal(0, 0.05, (40, 40))
OFFSETS = RNG.normal(0, 0.1, (36, 9, 40))
OFFSETS[::5, 4] = np.nan
INTERVENTIONS = {
    "clamp at the mean": Clamp(NEURONS, 4, 8),
    "clamp at a value": Clamp(NEURONS, 4, 8, value=-0.3),
    "patch": Patch(NEURONS, donor=0.45),
    "patch from shorter episodes": Patch((19,), 2, donor=0.9),
    "forgetting": Forget(),
    "forgetting once": Forget(6, 6),
    "cut": Cut((35,), 19),
    "cut to an output": Cut((19,), "catch"),
    "zeroed cut": Cut((35,), 19, zero=True),
    "zeroed cut to an output": Cut((19,), "catch", zero=True),
    "map": StateMap(MATRIX),
    "map with offsets by step": StateMap(MATRIX, OFFSETS, first_step=2, last_step=12),
    "map at each episode's moment": StateMap(MATRIX, OFFSETS[:, 0], only_at=np.arange(36) % 9 - 1),
    "several at once": [
        Forget(3, 3),
        StateMap(MATRIX, OFFSETS[0, 0], first_step=3, last_step=5),
        Clamp(7, value=0.2),
        Cut(35, 19),
        Cut(19, "catch"),
        Force(1, 0, 1),
        Force(2, 2, 3),
    ],
}


class PlainRunner(GymRunner):
    """Plays in Gymnasium and numpy. It computes its own means, and records its own donors."""

    def __init__(self, run, starts):
        super().__init__(
            partial(ObjectCaptureEnv, **dict(run.config.task)), ElmanPolicy(run.weights())
        )
        self.held_out = {"": starts}

    def donor_starts(self, starts, donor):
        donors = starts.copy()
        donors["speed"] = donor
        return donors


@cache
def both_runners():
    """They hold out the same 36 starts, 12 in each condition."""
    run = open_run("capture-paper")
    fast = CaptureRunner(run.config.task, run.runner().parameters)
    starts = np.concatenate([scenarios[:12] for scenarios in fast.held_out.values()])
    fast.held_out = {"": starts}
    return fast, PlainRunner(run, starts)


@pytest.mark.parametrize("name", ["unaltered", *INTERVENTIONS])
def test_the_fast_runner_plays_as_the_plain_one(name):
    fast, plain = (
        runner.rollout(runner.lab_starts, INTERVENTIONS.get(name), record=True)
        for runner in both_runners()
    )
    np.testing.assert_array_equal(fast.lengths, plain.lengths)
    np.testing.assert_allclose(fast.episodes["reward"], plain.episodes["reward"], atol=1e-9)
    np.testing.assert_allclose(fast.steps["hidden"], plain.steps["hidden"], atol=2e-4)
    np.testing.assert_allclose(fast.steps["q"], plain.steps["q"], atol=2e-4)


@pytest.mark.parametrize("name", INTERVENTIONS)
def test_each_intervention_of_that_comparison_changes_some_returns(name):
    fast, _ = both_runners()
    altered = fast.rollout(fast.lab_starts, INTERVENTIONS[name])
    assert (altered.episodes["reward"] != fast.baseline.episodes["reward"]).sum() >= 4


@pytest.mark.parametrize(
    "name", ["clamp at a value", "patch", "zeroed cut", "zeroed cut to an output"]
)
def test_an_intervention_runs_closed_loop_as_in_plain_numpy(name):
    """`in_gymnasium` shares none of the code with which both runners prepare an intervention."""
    run = open_run("capture-paper")
    runner = run.runner()
    intervention = Patch(NEURONS, 4, 8, donor=0.45) if name == "patch" else INTERVENTIONS[name]
    weights = run.weights()
    if name == "zeroed cut":
        weights["recurrent"][19, 35] = 0
    elif name == "zeroed cut to an output":
        weights["output"][CATCH, 19] = 0
    changed = 0
    for scenario in runner.lab_starts[:6]:
        slow = scenario.copy()
        slow["speed"] = 0.45
        donor, _ = in_gymnasium(runner.task, slow, weights)

        def impose(step, hidden, donor=donor):
            if not isinstance(intervention, Cut) and 4 <= step <= 8:
                hidden[[19, 35]] = donor[step, [19, 35]] if name == "patch" else -0.3

        states, reward = in_gymnasium(runner.task, scenario, weights, impose)
        episode = runner.rollout(np.array([scenario]), intervention, record=True)
        np.testing.assert_allclose(episode.steps["hidden"], states, atol=1e-3)
        assert episode.fact("reward") == pytest.approx(reward)
        changed += episode.fact("reward") != runner.rollout(np.array([scenario])).fact("reward")
    assert changed >= 2


def test_two_cuts_to_one_receiver_are_one_cut_of_both_senders():
    fast, _ = both_runners()
    apart, together = (
        fast.rollout(fast.lab_starts, cuts, record=True).steps["hidden"]
        for cuts in ([Cut(35, 19, zero=True), Cut(7, 19, zero=True)], Cut([7, 35], 19, zero=True))
    )
    np.testing.assert_array_equal(apart, together)


def as_bytes(episodes):
    return {name: values.tobytes() for name, values in episodes.as_arrays().items()}


@pytest.mark.parametrize("nothing", [None, Clamp((1, 2), 500, 600), Patch((), donor=0.5)], ids=repr)
def test_an_empty_intervention_gives_the_baseline_bit_for_bit(nothing):
    runner = open_run("capture").runner()
    starts = runner.held_out["random"]
    baseline = runner.rollout(starts, record=True)
    assert as_bytes(runner.rollout(starts, nothing, record=True)) == as_bytes(baseline)


@pytest.mark.parametrize("index", range(12))
def test_an_unedited_scenario_replays_the_saved_episode_bit_for_bit(finished_run, index):
    selection = Selection(episode=index)
    saved = replay.episode_of(finished_run, selection)
    again = replay.episode_of(finished_run, selection.with_knob(replay.SPEED, saved.fact("speed")))
    assert "condition" not in again.episodes, "only a saved episode has one"
    assert again.steps["hidden"].tobytes() == saved.steps["hidden"].tobytes()
    assert again.steps["q"].tobytes() == saved.steps["q"].tobytes()


def test_a_scenario_outside_the_field_is_refused():
    with pytest.raises(WorkbenchError, match="A speed must be"):
        replay.episode_of(open_run("capture"), Selection().with_knob(replay.SPEED, 50))
