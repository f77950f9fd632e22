"""What helps PPO to learn: the step before as an input, staggered episodes, and a calm rate."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeReward

from tests.gym import tasks
from tests.gym.tasks import named
from tests.support import config_of, trained
from workbench import WorkbenchError, open_run
from workbench.gym import learning
from workbench.gym.coding import Coding
from workbench.gym.config import TrainedConfig
from workbench.gym.episode_batch import EpisodeBatch
from workbench.gym.player import Player
from workbench.gym.ppo import PPO, recompute_hidden
from workbench.gym.reward_prediction import RewardPrediction
from workbench.gym.trained_policy import TrainedPolicy


def config_with(**changes):
    return TrainedConfig.of(config_of("gym", **{"hidden": 8, "rollout_steps": 16} | changes))


@pytest.mark.slow
@pytest.mark.parametrize(("previous", "low", "high"), [("auto", 9, 10), ("none", 4, 6)])
def test_a_bandit_is_learnt_only_from_the_last_action_and_reward(previous, low, high, tmp_path):
    options = {"hidden": 8, "rollout_steps": 16, "steps": 10_000, "checkpoints": 1}
    trained("gym", tmp_path / "run", env=named("Bandit"), previous=previous, **options)
    assert low < open_run("run", trust=True).evaluate(400)["mean"] < high


@pytest.mark.parametrize(
    ("env", "previous", "expected"),
    [
        ("CartPole-v1", "auto", [False, False]),
        ("popgym:popgym-MultiarmedBanditEasy-v0", "auto", [True, True]),
        ("popgym:popgym-MultiarmedBanditEasy-v0", "none", [False, False]),
        ("CartPole-v1", "action", [True, False]),
        ("CartPole-v1", "reward", [False, True]),
    ],
)
def test_the_step_before_is_an_input_only_if_it_is_asked_for(env, previous, expected):
    assert Coding.of(gymnasium.make(env), [], previous).previous.tolist() == expected


@pytest.mark.parametrize("env", ["Pendulum-v1", "popgym:popgym-MineSweeperEasy-v0", "CartPole-v1"])
@pytest.mark.parametrize("previous", ["action", "both"])
@torch.no_grad()
def test_training_and_playing_give_the_network_the_same_inputs(env, previous):
    config = config_with(env=env, previous=previous, max_steps=6, environments=2)
    state = learning.untrained_state(config, 0)
    learner = PPO(config, Coding.from_arrays(state), 0)
    runner = Player(TrainedPolicy(config, state), config.task).runner()
    episodes, rng = (
        EpisodeBatch(config.task, learner.coding, np.array([5])),
        np.random.default_rng(0),
    )
    for _ in range(2):  # the second episode must not be told of the first
        played = runner.rollout(episodes.as_arrays()["under_way/seed"], record=True).steps
        h = learner.network.first_state(1)
        for action, expected in zip(played["action"], played["hidden"], strict=True):
            h = learner.network.step(learner.network.standardise(episodes.inputs), h)
            np.testing.assert_allclose(h[0], expected, atol=1e-5)
            episodes.step(np.array([action]), rng)


def test_a_reward_that_a_wrapper_scales_is_refused_as_an_input(monkeypatch):
    monkeypatch.setattr(gymnasium, "make", lambda *_, **__: NormalizeReward(tasks.Bandit()))
    with pytest.raises(WorkbenchError, match="leave NormalizeReward out"):
        learning.untrained_state(config_with(), 0)


@pytest.mark.parametrize(("stagger", "lengths"), [("true", [0, 50, 100, 150]), ("false", [0] * 4)])
def test_episodes_of_one_length_start_evenly_apart(stagger, lengths):
    config = config_with(env="Pendulum-v1", environments=4, stagger=stagger)
    assert learning.untrained_state(config, 0)["under_way/length"].tolist() == lengths


def test_noise_in_the_advantages_barely_moves_the_weights():
    def distance_moved(**changes):
        config = config_with(env=named("Cue"), stagger="false", **changes)
        learner = PPO(config, Coding.of(tasks.Cue(), []), 0)
        learner.network.critic[-1].weight.data *= 1e-4
        episodes = EpisodeBatch(config.task, learner.coding, np.arange(32))
        before = learner.network.rnn.weight_hh_l0.detach().clone()
        learner.update(episodes)
        return (learner.network.rnn.weight_hh_l0 - before).norm().item()

    # No episode ends within a rollout, so no reward has come, and there is nothing to learn.
    calm = distance_moved(options="delay=99")
    assert calm < 0.01 * distance_moved(options="delay=99", small_advantage=0)
    assert distance_moved(options="delay=3") == distance_moved(options="delay=3", small_advantage=0)


def test_the_reward_is_predicted_by_the_terms_of_the_actions_that_were_taken():
    prediction = RewardPrediction(
        1, Coding.of(gymnasium.make("popgym:popgym-MineSweeperEasy-v0"), [])
    )
    prediction.weight.data[:, 0] = 2.0 ** torch.arange(9)
    loss = prediction.loss(torch.ones(1, 1), torch.tensor([[1, 2]]), torch.zeros(1))
    assert loss.item() == (2 + 64 + 256) ** 2


@pytest.mark.parametrize(("limit", "least", "most"), [(0, 0.1, np.inf), (0.06, 0, 0.06)])
def test_an_update_ends_within_the_limit_on_its_kl_divergence(limit, least, most, monkeypatch):
    config = config_with(learning_rate=0.3, kl_limit=limit)
    learner = PPO(config, Coding.of(gymnasium.make("CartPole-v1"), []), 0)
    episodes = EpisodeBatch(config.task, learner.coding, np.arange(32))
    with torch.no_grad():
        rollout = learner._collect(episodes, np.random.default_rng(0))
    monkeypatch.setattr(learner, "_collect", lambda *_: rollout)
    learner.update(episodes)
    h = recompute_hidden(learner.network, rollout.inputs, rollout.states[0], rollout.ends)
    new, _ = learner.network.log_likelihood(h, rollout.actions.flatten(0, 1))
    log_ratio = new - rollout.log_likelihoods.flatten()
    assert least <= (log_ratio.exp() - 1 - log_ratio).mean().item() + 1e-6 <= most
