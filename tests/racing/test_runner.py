"""The fast runner against the plain one, and the lab's patches, cuts and trajectories."""

import math
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest

from tests.support import RETIRED
from workbench import open_run
from workbench.core.edits import Edits, StateMap
from workbench.core.gym_runner import GymRunner
from workbench.core.interventions import Clamp, Cut, Force, Forget, Patch, Steer
from workbench.core.memory_moment import EVERY_STEP, When, carried_rows
from workbench.plots.plot import Line
from workbench.plots.selection import Selection
from workbench.racing import stock
from workbench.racing.agent import WorldModelPolicy
from workbench.racing.episodes import record_drive
from workbench.racing.road import SIGNALS
from workbench.racing.runner import RacingRunner
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import saved_world_model

TRACK = np.array([7])
Z, H = tuple(range(5)), tuple(range(5, 12))  # of the small run
REPEAT = 20  # its held_steps
RNG = np.random.default_rng(0)
MATRIX = RNG.normal(0, 0.3, (14, 14))  # of h, then the cell
OFFSETS = RNG.normal(0, 1, (1, 8 * REPEAT + 1, 14))
INTERVENTIONS = {
    "clamp of z": Clamp(Z, first_step=2 * REPEAT, last_step=4 * REPEAT, value=1.5),
    "clamp of h": Clamp(H, first_step=2 * REPEAT, last_step=4 * REPEAT, value=-1.0),
    "patch": Patch(Z + H, first_step=REPEAT, donor=3),
    "steering": Steer((1.0,) * 12, 0.5, 3 * REPEAT),
    "forgetting": Forget(),
    "forgetting for a while": Forget(2 * REPEAT, 9 * REPEAT),
    "cut": Cut(Z + H, "steer"),
    "cut to zero": Cut(Z + H, "gas", zero=True),
    "forced action": Force((0.1, 0.5, 0), 2 * REPEAT, 4 * REPEAT),
    "map": StateMap(MATRIX, OFFSETS, first_step=2 * REPEAT),
    "map at a moment": StateMap(MATRIX, OFFSETS[:, 0], only_at=np.array([3 * REPEAT])),
}


class DecisionEnv(gymnasium.Env):
    """One car in the fast simulator. A step is one decision, whose action is repeated."""

    def reset(self, *, seed=None, options=None):
        self.car = FastSimulator(make_tracks([seed]), [0])
        return self.car.frames()[0], {}

    def step(self, action):
        reward = sum(self.car.step([action])[0] for _ in range(REPEAT))
        return self.car.frames()[0], reward, self.car.terminated[0], self.car.truncated[0], {}


def in_decisions(intervention):
    """The same intervention, with its steps counted as `DecisionEnv` counts them."""
    if isinstance(intervention, Steer):
        return replace(intervention, step=intervention.step // REPEAT)
    if isinstance(intervention, StateMap):
        offset, only_at = intervention.offset, intervention.only_at
        offset = offset[:, ::REPEAT] if offset.ndim == 3 else offset
        only_at = None if only_at is None else only_at // REPEAT
        intervention = replace(intervention, offset=offset, only_at=only_at)
    elif not isinstance(intervention, Clamp | Patch | Forget | Force):
        return intervention
    first, last = intervention.first_step, intervention.last_step
    return replace(intervention, first_step=first // REPEAT, last_step=last and last // REPEAT)


@pytest.fixture(scope="module")
def fast(small_run):
    """It steers gently, so that differences in rounding do not grow into a spin."""
    controller = np.random.default_rng(0).normal(0, 0.3, (3, 13)).astype(np.float32)
    controller[0] /= 10
    controller[:, -1] = (0, -1, -1)
    return RacingRunner(saved_world_model(small_run), controller)


@pytest.fixture(scope="module")
def plain(fast):
    runner = GymRunner(DecisionEnv, WorldModelPolicy(fast.model, fast.controller), fast.units)
    runner.held_out = fast.held_out  # the tracks over which a neuron's mean is taken
    return runner


def with_h_after(model, h_after):
    search = model.config.controller.model_copy(update={"h_after": h_after})
    return replace(model, config=model.config.model_copy(update={"controller": search}))


def score(runner, intervention=None):
    return runner.rollout(TRACK, intervention).fact("reward")


@pytest.mark.parametrize("name", ["unaltered", *INTERVENTIONS])
def test_the_kernel_scores_as_the_plain_runner_does(name, fast, plain):
    intervention = INTERVENTIONS.get(name)
    expected = score(plain, in_decisions(intervention))
    assert score(fast, intervention) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["unaltered", *INTERVENTIONS])
def test_a_recorded_drive_has_the_plain_runners_activity(name, fast, plain):
    intervention = INTERVENTIONS.get(name)
    expected = plain.rollout(TRACK, in_decisions(intervention), record=True).steps["hidden"]
    recorded = fast.rollout(TRACK, intervention, record=True).steps["hidden"]
    np.testing.assert_allclose(recorded[::REPEAT], expected, atol=1e-2)


@pytest.mark.parametrize("name", INTERVENTIONS)
def test_each_of_those_interventions_changes_the_drive(name, fast):
    ends = (
        fast.rollout(TRACK, change, record=True).steps["position"][-1]
        for change in (INTERVENTIONS[name], None)
    )
    assert math.dist(*ends) > 0.1


@pytest.mark.parametrize("h_after", ["this-frame", "last-frame"])
def test_the_kernel_maps_each_cars_state_as_the_plain_runner_does(h_after, fast):
    model = with_h_after(fast.model, h_after)
    policy = WorldModelPolicy(model, fast.controller)
    tracks = np.arange(8)  # more than the kernel drives at once
    offsets = np.random.default_rng(1).normal(size=(len(tracks), 14))
    edit = StateMap(MATRIX, offsets, only_at=(tracks % 3 + 1) * REPEAT)
    ours = RacingRunner(model, fast.controller).rollout(tracks, edit, record=True)
    plain = GymRunner(DecisionEnv, policy).rollout(tracks, in_decisions(edit), record=True)
    np.testing.assert_allclose(
        ours.by_episode(ours.steps["hidden"])[:, : 5 * REPEAT : REPEAT],
        plain.by_episode(plain.steps["hidden"])[:, :5],
        atol=1e-2,
    )


def test_patching_all_neurons_from_the_same_track_changes_nothing():
    runner = open_run("racing").runner()
    unaltered = runner.rollout(TRACK, record=True)
    patch = Patch(tuple(range(96)), donor=7)
    patched = runner.rollout(TRACK, patch, record=True)
    np.testing.assert_array_equal(patched.steps["position"], unaltered.steps["position"])


def test_patching_all_neurons_from_another_track_costs_the_lap():
    runner = open_run("racing").runner()
    assert score(runner, Patch(tuple(range(96)), donor=8)) < score(runner) - 300


def test_cutting_every_connection_to_the_steering_leaves_it_constant():
    cut = Cut(tuple(range(96)), "steer", zero=True)
    actions = open_run("racing").runner().rollout(TRACK, cut, record=True).steps["action"]
    assert (np.ptp(actions[:, :2], axis=0) > 0).tolist() == [False, True]


def test_the_trajectories_have_a_point_for_each_step_of_a_saved_drive():
    run = open_run("racing")
    plot = run.study.view("trajectories").draw([run], Selection())
    lengths = {np.isfinite(mark.x).sum() for mark in plot.marks if isinstance(mark, Line)}
    assert lengths >= set(run.episodes()["episodes/length"].tolist())


def test_forgetting_leaves_the_lstms_inputs_so_an_agent_that_needs_no_memory_drives_on():
    runner = open_run(RETIRED / "racing").runner()
    assert runner.rollout(runner.lab_starts, Forget()).episodes["reward"].mean() > 850


def test_interventions_played_side_by_side_score_as_each_does_alone(fast):
    starts = fast.lab_starts[:3]
    interventions = [None, *(own for name, own in INTERVENTIONS.items() if "moment" not in name)]
    alone = [fast.rollout(starts, lesion).episodes["reward"].tolist() for lesion in interventions]
    together = fast.rollouts(starts, interventions)
    assert [episodes.episodes["reward"].tolist() for episodes in together] == alone


def from_signals(now):
    """A state that depends on the true signals, the step, the frame and the action."""
    told = [*now.signals().values(), now.actions[:, 1], now.inputs.observations.mean((1, 2, 3))]
    scaled = np.column_stack(told) / (50, 0.1, 5, 1, 100)
    return scaled @ MATRIX[:5] + now.step / 1000


@pytest.mark.parametrize("h_after", ["this-frame", "last-frame"])
@pytest.mark.parametrize("record", [False, True])
def test_followers_drive_exactly_as_the_maps_that_they_equal(h_after, record, fast):
    runner = RacingRunner(with_h_after(fast.model, h_after), fast.controller)
    tracks = np.arange(8)
    for follower, same in (
        (lambda now: None, None),
        (lambda now: now.carried / 2, StateMap(np.eye(14) / 2)),
    ):
        ours = runner.rollout(tracks, Edits(followers=(follower,)), record=record)
        np.testing.assert_equal(
            ours.as_arrays(), runner.rollout(tracks, same, record=record).as_arrays()
        )


def test_a_follower_is_shown_the_signals_and_the_states_that_a_replay_has(fast):
    shown = []
    watching = Edits(followers=(lambda now: shown.append((now, now.signals())),))
    tracks = np.arange(8)
    fast.rollout(tracks, watching)
    replayed, carried = fast.replay(tracks), fast.carried_states(tracks)
    assert [now.step for now, _ in shown[:3]] == [0, REPEAT, 2 * REPEAT]
    for now, signals in shown:
        rows = replayed.first_rows[now.playing] + now.step
        for name in SIGNALS:
            np.testing.assert_array_equal(signals[name][now.playing], replayed.steps[name][rows])
    for now, _ in shown[:5]:
        for step in (now.step + 1, now.step + REPEAT):
            np.testing.assert_allclose(now.carried, carried[:, step], atol=1e-3)


def test_a_moment_may_be_counted_back_from_a_drives_end(fast):
    steps = When("end", -50).resolved(fast).steps_in(fast, TRACK)
    assert steps == fast.rollout(TRACK).lengths - 51


def test_no_state_is_carried_past_a_drives_last_decision(fast):
    assert carried_rows(fast, TRACK, When(EVERY_STEP)).step.max() <= 1000 - REPEAT


@pytest.mark.slow
@pytest.mark.parametrize("simulator", ["fast", "gymnasium"])
def test_the_drive_that_the_window_plays_obeys_followers_as_the_kernel_does(
    simulator, fast, monkeypatch
):
    edits = Edits(followers=(from_signals,))
    expected, unaltered = (fast.replay(TRACK, e).steps["hidden"][:, H] for e in (edits, None))
    monkeypatch.setattr(stock, "drive", partial(stock.drive, most_steps=3 * REPEAT))  # it is slow
    h = record_drive(fast.model, fast.controller, 7, simulator, edits).steps["h"]
    first = slice(3 * REPEAT)
    assert np.abs(h[first] - expected[first]).max() < 0.01
    assert np.abs(h[first] - unaltered[first]).max() > 0.1
