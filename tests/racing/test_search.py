"""What makes the search of `racing` faster than plain CMA-ES, and its pilot."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.racing.small import SMALL, StopIn, assert_same_agent, short_stock_episodes
from tests.support import config_of, plan_of, resumed, swept, trained
from workbench import open_run
from workbench.racing import fast_driving, stock
from workbench.racing.agent import RacingAgent
from workbench.racing.constants import search_track
from workbench.racing.evolution import Evolution
from workbench.racing.pilot import pilot_config, saved_pilot
from workbench.racing.search_tracks import sharpest_right_bends
from workbench.racing.simulator import FastSimulator
from workbench.racing.stages import search
from workbench.racing.tracks import make_tracks
from workbench.racing.whitening import whitening_basis
from workbench.racing.world_model import saved_world_model

PILOTED = SMALL | {"pilot_share": 0.5, "rollout_steps": 120, "generations": 2}


@pytest.fixture(scope="module")
def piloted_run(tmp_path_factory):
    with short_stock_episodes():
        return trained("racing", tmp_path_factory.mktemp("runs") / "piloted", **PILOTED)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_whitened_inputs_are_centred_uncorrelated_and_of_one_size(seed):
    rng = np.random.default_rng(seed)
    rotation, _ = np.linalg.qr(rng.normal(size=(4, 4)))
    inputs = rng.normal(size=(2000, 4)) * (10, 20, 50, 90) @ rotation + rng.normal(0, 9, 4)
    whitened = np.column_stack([inputs, np.ones(2000)]) @ whitening_basis(inputs)[:-1].T
    np.testing.assert_allclose(whitened.T @ whitened / 2000, np.eye(4) / 4, atol=0.002)


def test_inputs_that_never_vary_give_a_finite_basis():
    assert np.isfinite(np.linalg.inv(whitening_basis(np.ones((1, 3))))).all()


def test_a_whitened_search_restarts_from_the_controller_that_it_is_given():
    config = config_of("racing", **SMALL)
    rng = np.random.default_rng(0)
    evolution = Evolution(config, 0, range(4), rng.normal(size=(3, 13, 13)))
    controller = rng.normal(size=config.controller_shape)
    evolution.restart(controller, 0.1)
    np.testing.assert_allclose(evolution.mean, controller)


@pytest.mark.parametrize(("sampling", "is_centred"), [("mirrored", True), ("independent", False)])
def test_mirrored_solutions_are_centred_on_the_mean(sampling, is_centred):
    evolution = Evolution(config_of("racing", **SMALL, sampling=sampling), 0, range(4))
    controllers, _ = evolution.ask()
    assert np.allclose(controllers.mean(axis=0), evolution.mean, atol=1e-6) == is_centred


@pytest.mark.slow
def test_the_search_drives_the_track_of_each_pair_with_the_sharper_right_bend(
    tmp_path, monkeypatch
):
    driven = set()
    ask = Evolution.ask

    def noting(evolution):
        controllers, tracks = ask(evolution)
        driven.update(tracks)
        return controllers, tracks

    monkeypatch.setattr(Evolution, "ask", noting)
    with short_stock_episodes():
        trained("racing", tmp_path / "run", **SMALL | {"tracks_per_solution": 4, "generations": 1})
    pairs = [[search_track(0, 2 * index + own) for own in (0, 1)] for index in range(4)]
    assert driven == {pair[sharpest_right_bends(pair).argmax()] for pair in pairs}


def test_a_right_bend_is_one_that_turns_clockwise():
    centre = make_tracks([3]).pose[0, :, :2] @ (1, 1j)
    directions = np.unwrap(np.angle(np.diff(centre)))
    clockwise = (directions[:-8] - directions[8:]).max()
    assert sharpest_right_bends([3, 4])[0] == pytest.approx(clockwise, abs=0.2)
    assert abs(clockwise - (directions[8:] - directions[:-8]).max()) > 0.4


def test_the_cost_of_grass_ranks_the_solutions_and_is_not_in_the_curve(small_run):
    parts = [small_run.stage("search").load(done) for done in small_run.stage("search").parts()]
    ranked_by = np.concatenate([part["fitness"] for part in parts]).mean(axis=(1, 2))
    cost = small_run.metrics["reward"] - ranked_by
    assert cost.min() > -1e-9
    assert cost.max() > 0.1
    driven = {"score": np.array(900.0), "wheels_on_grass": np.array(10)}
    assert search.fitness_of(driven, small_run.config) == 897


def test_grass_after_the_last_tile_costs_nothing():
    car = FastSimulator.on([0])
    counts = []
    for _ in range(300):  # it drifts into the grass
        (reward,) = car.step([(0.03, 0.3, 0)])
        counts.append((reward > 0, car.wheels_on_grass[0]))
    last_tile = max(step for step, (is_new, _) in enumerate(counts) if is_new)
    assert not car.on_road[0]
    assert last_tile < 280
    assert counts[-1][1] == counts[last_tile][1] > 0


@pytest.mark.slow
def test_a_stock_score_is_the_same_without_the_frames_that_the_agent_skips(monkeypatch):
    monkeypatch.setattr(stock, "EPISODE_STEPS", 90)
    run = open_run("racing")
    agents = [RacingAgent(saved_world_model(run), run.weights()["controller"]) for _ in range(2)]
    actions = []

    def act(observation):
        actions.append(agents[0].act(observation))
        return actions[-1]

    outcome = stock.score(0, act, run.config.training.held_steps, patience=1000)
    whole = stock.drive(0, agents[1].act, most_steps=90)
    assert (np.array(actions) == whole.steps["action"]).all()
    assert outcome.score == pytest.approx(whole.steps["reward"].sum() - 91)  # 910 steps are lacking


def test_the_pilots_noisy_actions_are_those_that_moved_its_cars():
    run = open_run("racing")
    noise = np.random.default_rng(0).normal(0, 0.15, (7, 20, 3))
    driven, replayed, calm = (FastSimulator.on([0] * 7) for _ in range(3))
    agent = saved_world_model(run), run.weights()["controller"]
    actions = fast_driving.noisy_actions(*agent, driven, noise)
    for action in np.repeat(actions, run.config.training.held_steps, axis=1).swapaxes(0, 1):
        replayed.step(action)
    assert (replayed.poses == driven.poses).all()
    first = fast_driving.noisy_actions(*agent, calm, 0 * noise)[:, 0, 0]
    assert np.arctanh(actions[:, 0, 0]) - np.arctanh(first) == pytest.approx(
        noise[:, 0, 0], abs=1e-4
    )


@pytest.mark.slow
def test_the_pilot_drives_its_share_of_the_rollouts(piloted_run):
    record = piloted_run.stage("rollouts").load(36)
    assert 10 < record["episodes/piloted"].sum() < 26
    # Random actions change every 8 steps, and the pilot's every 20.
    steer = np.split(record["steps/action"][:, 0], record["episodes/first_row"][1:])
    assert [rows[0] == rows[19] for rows in steer] == record["episodes/piloted"].tolist()
    assert saved_pilot(piloted_run).controller.any()


@pytest.mark.slow
def test_a_run_that_is_stopped_in_its_pilot_ends_as_if_left_alone(piloted_run, tmp_path):
    folder = tmp_path / "run"
    with short_stock_episodes():
        run = trained("racing", folder, stop=StopIn(folder, "pilot", 2), **PILOTED)
        assert (run.status, run.progress.stage) == ("stopped", "Pilot")
        assert_same_agent(resumed(folder), piloted_run)
    run.verify()


@pytest.mark.slow
def test_arms_that_differ_after_stage_one_share_their_pilot(tmp_path):
    assert pilot_config(
        config_of("racing", vae_data="cut", memory="none", sigma=1)
    ) == pilot_config(config_of("racing"))
    plan = plan_of({"kept": {}, "none": {"memory": "none"}}, 1, "racing", PILOTED)
    with short_stock_episodes():
        assert not swept(tmp_path / "sweep", plan)
    kept, none = (open_run(tmp_path / "sweep" / arm).stage("pilot").lines() for arm in plan.arms)
    assert kept == none, "the same seconds, so it was copied"


@pytest.mark.parametrize(("least_sigma", "falls"), [(0, True), (0.09, False)])
def test_the_step_size_stops_at_its_floor(least_sigma, falls):
    evolution = Evolution(config_of("racing", **SMALL, least_sigma=least_sigma), 0, range(4))
    for _ in range(30):
        controllers, _ = evolution.ask()
        evolution.tell(np.tile(-(controllers**2).sum(axis=(1, 2)), (2, 1)))
    assert (evolution.sigma < 0.09) == falls
