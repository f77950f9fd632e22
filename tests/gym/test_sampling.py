"""Agents that sample their actions."""

import json
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from scipy import stats
from stable_baselines3 import DQN, PPO, SAC
from torch import distributions

from tests.gym.published import cartpole, pendulum
from tests.gym.tasks import Cue
from tests.gym.test_clamps_by_layer import Report
from tests.gym.test_training import SMALL
from tests.support import trained
from workbench import Clamp, TorchPolicy, WorkbenchError, open_run, record
from workbench.cli import main
from workbench.core.distributions import from_torch


class Corridor(gymnasium.Env):
    """Example 13.1 of Sutton and Barto's book. The best policy goes right 59% of the time."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.steps = 0
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        self.place = max(0, self.place + (1 if (action == 1) != (self.place == 1) else -1))
        return self.np_random.random(1, np.float32), -1.0, self.place == 3, self.steps == 200, {}


def fixed(*probabilities, choose=lambda distribution: distribution):
    def act(seen, h):
        given = torch.tensor(probabilities).expand(len(seen), -1)
        return choose(distributions.Categorical(given)), h + seen[:, :1]

    return TorchPolicy.from_forward(act, torch.zeros(1))


def best_in_corridor():
    return fixed(0.41, 0.59)


def test_a_sampled_policy_earns_its_known_value():
    returns = record(best_in_corridor(), Corridor, "run", 1500, sample=True).episodes()
    assert returns["episodes/reward"].mean() == pytest.approx(-11.66, abs=0.8)


def test_record_says_when_sampling_scores_clearly_higher():
    with pytest.warns(UserWarning, match="against -200 .* sample=True"):
        run = record(best_in_corridor(), Corridor, "run", 2)
    assert "scores higher when it samples" in run.study.training_plan.warnings(run)[0]


def test_record_says_nothing_when_it_does_not():
    with warnings.catch_warnings(action="error"):
        run = record(fixed(0.4, 0.6), Cue, "run", 40)
    assert run.study.training_plan.warnings(run) == []


@pytest.mark.parametrize("sample", [False, True])
def test_a_policy_that_samples_for_itself_is_told_to_return_the_distribution(sample):
    nearly_sure = fixed(0.002, 0.998, choose=lambda distribution: distribution.sample())
    with pytest.raises(WorkbenchError, match=r"(?i)return the (torch.)?distribution"):
        record(nearly_sure, Cue, "run", sample=sample)


def test_a_sample_that_is_drawn_and_not_used_does_no_harm():
    policy = fixed(0.4, 0.6, choose=lambda distribution: (distribution.sample(), distribution)[1])
    assert record(policy, Cue, "run", 2, sample=True).status == "finished"


def test_an_episode_depends_on_its_seed_and_not_on_its_batch():
    alone = record(fixed(0.5, 0.5), Cue, "alone", 1, 70, sample=True).episodes()
    among = record(fixed(0.5, 0.5), Cue, "among", 71, sample=True).episodes()
    assert among["steps/action"][-11:].tolist() == alone["steps/action"].tolist()


def test_the_actions_do_not_share_the_tasks_random_numbers():
    saved = record(fixed(0.5, 0.5), Corridor, "run", 400, sample=True, max_steps=1).episodes()
    assert abs(np.corrcoef(saved["steps/action"], saved["steps/observation"][:, 0])[0, 1]) < 0.15


@pytest.mark.slow
def test_altered_and_unaltered_episodes_share_their_random_numbers():
    def guess(seen, h):
        return distributions.Categorical(logits=torch.cat([-h[:, :1], h[:, :1]], dim=1))

    policy = TorchPolicy(lambda seen, h: seen.repeat(1, 2), torch.zeros(2), action=guess)
    signals = {"sign": lambda env: env.unwrapped.sign}
    run = record(policy, Report, "run", 20, signals=signals, sample=True)
    report = run.probe(only="memory,neurons,steering")
    assert report["reward"] == pytest.approx(20 * torch.tensor(2.0).sigmoid().item(), abs=0.6)
    assert report["memory_cost_interval"] == [0, 0]
    assert report["neurons"][1]["return_lost_interval"] == [0, 0]
    assert report["neurons"][0]["matters"]
    assert report["steering"]["sign"]["slope"] > 0


@pytest.mark.slow
def test_the_command_samples_and_a_later_process_does_too(capsys):
    arguments = [f"{__file__}:best_in_corridor", "--env", f"{__file__}:Corridor", "--out", "run"]
    assert main(["record", *arguments, "--sample"]) == 0
    capsys.readouterr()
    assert main(["evaluate", "run", "--trust", "--json", "--workers", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] > -20


def test_sampled_and_most_likely_recordings_are_not_mixed_in_one_run():
    record(fixed(0.5, 0.5), Cue, "run", 2, sample=True)
    with pytest.raises(WorkbenchError, match=r"sample = true.*sample = false"):
        record(fixed(0.5, 0.5), Cue, "run", 2)


ONES = torch.ones(3000, 2)
LAWS = {
    "Normal": distributions.Normal(ONES, 2),
    "Laplace": distributions.Laplace(ONES, 2),
    "Beta": distributions.Beta(2 * ONES, 5 * ONES),
    "LogNormal": distributions.LogNormal(ONES, 0.5),
    "Bernoulli": distributions.Bernoulli(0.3 * ONES),
    "Categorical": distributions.Categorical(torch.tensor([0.2, 0, 0.8]).expand(3000, 2, 3)),
    "MultivariateNormal": distributions.MultivariateNormal(
        ONES, torch.tensor([[1, 1.5], [1.5, 4]])
    ),
    "tanh-Normal": distributions.TransformedDistribution(
        distributions.Normal(ONES, 1), distributions.TanhTransform()
    ),
}


@pytest.mark.parametrize("name", LAWS)
def test_our_draws_follow_the_law_of_torchs_own(name):
    torch.manual_seed(0)
    theirs = LAWS[name].sample().numpy()
    ours = from_torch(LAWS[name]).sample(np.random.default_rng(0).random((3000, 2)))
    for weights in ([1, 0], [0, 1], [1, -1]):
        assert stats.ks_2samp(ours @ weights, theirs @ weights, method="asymp").pvalue > 0.001


def test_a_distribution_that_samples_in_a_way_of_its_own_is_refused():
    class Squashed(distributions.Normal):
        def sample(self, sample_shape=()):
            return super().sample(sample_shape).tanh()

    policy = TorchPolicy.from_forward(lambda seen, h: (Squashed(h, 1), h), torch.zeros(1))
    with pytest.raises(WorkbenchError, match=r"cannot sample from a Squashed.*icdf"):
        record(policy, pendulum, "run", sample=True)


SB3_MODELS = {
    "RecurrentPPO": lambda: RecurrentPPO("MlpLstmPolicy", cartpole(), seed=0),
    "PPO": lambda: PPO("MlpPolicy", pendulum(), seed=0),
    "SAC": lambda: SAC("MlpPolicy", pendulum(), buffer_size=1, seed=0),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SB3_MODELS)
def test_stable_baselines3_samples_as_its_own_predict_does(name):
    model = SB3_MODELS[name]()
    if name == "RecurrentPPO":
        model.policy.action_net.bias.data[0] = 1
    task = cartpole if name == "RecurrentPPO" else pendulum
    saved = record(model, task, "run", 500, sample=True, max_steps=1, rendered=0).episodes()
    theirs, _ = model.predict(saved["steps/observation"].copy(), deterministic=False)
    assert np.ptp(saved["steps/action"]) > 0
    assert (
        stats.ks_2samp(saved["steps/action"].ravel(), theirs.ravel(), method="asymp").pvalue > 0.01
    )


def test_a_model_with_no_distribution_cannot_be_sampled():
    with pytest.raises(WorkbenchError, match="nothing to sample from"):
        record(DQN("MlpPolicy", cartpole(), buffer_size=1), cartpole, "run", sample=True)


def drawn_by_hand(saved):
    """The first episode's actions, from its saved probabilities."""
    rng = np.random.default_rng([saved["episodes/seed"][0], 1])
    rows = saved["steps/probabilities"][: saved["episodes/length"][0]].astype(float)
    return [rng.choice(2, p=row / row.sum()) for row in rows]


@pytest.mark.slow
def test_a_run_that_is_trained_to_sample_has_the_whole_lab(tmp_path):
    run = trained("gym", tmp_path / "run", **SMALL, sample=True)
    expected = drawn_by_hand(run.episodes())
    assert run.episodes()["steps/action"][: len(expected)].tolist() == expected
    assert "intervention" in run.probe(intervention=Clamp((0,)), only="memory")


@pytest.mark.slow
def test_a_trained_run_can_be_recorded_and_scored_by_sampling(capsys):
    pole = open_run("cartpole")
    run = record(pole, "CartPole-v1", "run", 2, sample=True, rendered=0, max_steps=60)
    saved, expected = run.episodes(), drawn_by_hand(run.episodes())
    assert saved["steps/action"][: len(expected)].tolist() == expected
    assert saved["steps/observation"].shape[1] == 2  # the velocities stay hidden
    assert open_run("run", trust=True).evaluate(2)["mean"] == 60
    assert main(["evaluate", "cartpole", "--sample", "--episodes", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"] == {"sample": "true"}
