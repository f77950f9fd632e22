"""Recordings of PyTorch and Stable-Baselines3 models, against each model's own loop."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from tests.gym import tasks
from tests.gym.tasks import named
from workbench import TorchPolicy, WorkbenchError, open_run, record
from workbench.cli import main

pytestmark = pytest.mark.slow

EPISODES = 8
SHORT = {PPO: {"batch_size": 8, "n_steps": 8}, DQN: {}}
TASKS = {
    "CartPole": ("MlpLstmPolicy", tasks.cartpole_without_velocities, {}),
    "MiniGrid": ("MultiInputLstmPolicy", tasks.minigrid, {"n_lstm_layers": 2}),
}


def own_loop(step, make_env):
    """Actions, states and returns. `step(observation, state)` gives an action and a state."""
    actions, states, returns = [], [], []
    for seed in range(EPISODES):
        env = make_env()
        observation, _ = env.reset(seed=seed)
        state, total, over = None, 0.0, False
        while not over:
            action, state = step(observation, state)
            actions.append(action)
            states.append(np.ravel(state))
            observation, reward, terminated, truncated, _ = env.step(action)
            total += reward
            over = terminated or truncated
        returns.append(total)
    return np.array(actions), np.array(states), returns


def assert_as_its_own_loop(run, expected):
    actions, states, returns = expected
    saved = run.episodes()
    assert saved["episodes/reward"].tolist() == returns
    assert saved["steps/action"].tolist() == actions.tolist()
    np.testing.assert_allclose(saved["steps/hidden"], states, atol=1e-5)


@pytest.fixture(scope="module", params=TASKS)
def trained(request, tmp_path_factory):
    """A RecurrentPPO model, saved as RL Zoo does, and what its `predict` loop gives."""
    kind, make_env, options = TASKS[request.param]
    keys = {"norm_obs_keys": ["image"]} if request.param == "MiniGrid" else {}
    envs = VecNormalize(make_vec_env(make_env, 4, seed=0), **keys)
    layout = {"lstm_hidden_size": 16, **options}
    model = RecurrentPPO(kind, envs, 3e-3, 32, 64, 4, seed=0, policy_kwargs=layout).learn(1024)
    folder = tmp_path_factory.mktemp("zoo")
    (folder / "task").mkdir()
    model.save(folder / "model.zip")
    envs.save(folder / "task/vecnormalize.pkl")

    def step(observation, state):
        return model.predict(envs.normalize_obs(observation), state, deterministic=True)

    return model, folder, make_env, own_loop(step, make_env)


def test_a_live_recurrent_ppo_plays_as_its_own_predict(trained):
    model, _, make_env, expected = trained
    run = record(model, make_env, "run", EPISODES)
    assert_as_its_own_loop(run, expected)
    assert run.checkpoints() == [1024]


def test_a_saved_recurrent_ppo_plays_as_its_own_predict(trained):
    _, folder, make_env, expected = trained
    options = ["--env", named(make_env.__name__), "--episodes", str(EPISODES), "--out", "run"]
    assert main(["record", str(folder / "model.zip"), *options]) == 0
    assert_as_its_own_loop(open_run("run"), expected)
    assert len(open_run("run", trust=True).evaluate(3)["scores"]) == 3


def test_without_its_statistics_it_would_have_played_otherwise(trained):
    model, _, make_env, (_, states, _) = trained
    hidden = record(model, make_env, "run", 1, normalisation="none").episodes()["steps/hidden"]
    assert np.abs(hidden[0] - states[0]).max() > 1e-3


def test_a_model_that_has_lost_its_statistics_is_refused(trained, tmp_path):
    model, folder, make_env, _ = trained
    model.save(tmp_path / "alone.zip")
    for lost in (tmp_path / "alone.zip", RecurrentPPO.load(folder / "model.zip")):
        with pytest.raises(WorkbenchError, match="trained with VecNormalize"):
            record(lost, make_env, "run")


def test_its_probabilities_and_its_value_are_the_models_own(trained):
    model, _, make_env, _ = trained
    saved = record(model, make_env, "run", 1).episodes()
    envs, policy = model.get_vec_normalize_env(), model.policy
    seen, _ = policy.obs_to_tensor(envs.normalize_obs(make_env().reset(seed=0)[0]))
    first = (torch.zeros(policy.lstm_hidden_state_shape),) * 2, torch.ones(1)
    with torch.no_grad():
        probabilities = policy.get_distribution(seen, *first)[0].distribution.probs[0]
        value = envs.unnormalize_reward(policy.predict_values(seen, *first).item())
    np.testing.assert_allclose(saved["steps/probabilities"][0], probabilities, atol=1e-6)
    assert saved["steps/value"][0] == pytest.approx(value, abs=1e-4)


def test_a_model_for_other_spaces_is_refused(trained):
    with pytest.raises(WorkbenchError, match="The model observes"):
        record(trained[0], "Acrobot-v1", "run")


def test_continuous_actions_are_clipped_as_predict_clips_them():
    model = RecurrentPPO("MlpLstmPolicy", "Pendulum-v1", policy_kwargs={"lstm_hidden_size": 8})
    model.policy.action_net.weight.data *= 5000
    saved = record(model, "Pendulum-v1", "run", 1, rendered=0).episodes()
    action, _ = model.predict(saved["steps/observation"][0], deterministic=True)
    assert np.abs(saved["steps/action"]).max() <= 2
    assert saved["steps/action"][0] == pytest.approx(action)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_saved_model_with_no_state_is_recorded(algorithm):
    model = algorithm("MlpPolicy", "CartPole-v1", seed=0, **SHORT[algorithm]).learn(16)
    model.save("model.zip")
    run = record("model.zip", "CartPole-v1", "run", 3, rendered=0, normalisation="none")
    saved = run.episodes()
    expected, _ = model.predict(saved["steps/observation"].copy(), deterministic=True)
    assert "steps/hidden" not in saved
    assert saved["steps/action"].tolist() == expected.tolist()


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_statistics_that_may_be_another_models_are_not_applied(algorithm):
    envs = VecNormalize(make_vec_env("CartPole-v1"))
    model = algorithm("MlpPolicy", envs, **SHORT[algorithm]).learn(16)
    model.save("one.zip")
    model.save("other.zip")
    envs.save("vecnormalize.pkl")
    with pytest.raises(WorkbenchError, match="cannot tell whether"):
        record("one.zip", "CartPole-v1", "run")
    run = record("one.zip", "CartPole-v1", "run", 1, rendered=0, normalisation="vecnormalize.pkl")
    assert "vecnormalize.pkl" in run.study.training_plan.warnings(run)[0]


def test_a_model_that_needs_masks_is_refused():
    model = MaskablePPO("MlpPolicy", "CartPole-v1")
    model.save("model.zip")
    for masked in (model, "model.zip"):
        with pytest.raises(WorkbenchError, match="without its masks"):
            record(masked, "CartPole-v1", "run")


class Model(nn.Module):
    def __init__(self, rnn):
        super().__init__()
        self.rnn = rnn
        self.head = nn.Linear(6, 2, bias=False)

    def top(self, state):
        h = state[0] if isinstance(state, tuple) else state
        return h[-1] if isinstance(self.rnn, nn.RNNBase) else h

    @torch.no_grad()
    def step(self, observation, state):
        seen = torch.tensor(observation)[None]
        state = (
            self.rnn(seen[None], state)[1]
            if isinstance(self.rnn, nn.RNNBase)
            else self.rnn(seen, state)
        )
        return int(self.head(self.top(state)).argmax()), state


MODULES = {
    "two-layer GRU": lambda: nn.GRU(4, 6, num_layers=2),
    "three-layer LSTM": lambda: nn.LSTM(4, 6, num_layers=3, batch_first=True),
    "RNN": lambda: nn.RNN(4, 6),
    "GRUCell": lambda: nn.GRUCell(4, 6),
    "LSTMCell": lambda: nn.LSTMCell(4, 6),
    "RNNCell": lambda: nn.RNNCell(4, 6),
}


@pytest.mark.parametrize("name", MODULES)
def test_a_torch_module_plays_as_its_own_loop(name):
    torch.manual_seed(0)
    model = Model(MODULES[name]())
    policy = TorchPolicy(model.rnn, action=lambda _, state: model.head(model.top(state)).argmax(-1))
    expected = own_loop(model.step, lambda: gymnasium.make("CartPole-v1"))
    assert_as_its_own_loop(record(policy, "CartPole-v1", "run", EPISODES, rendered=0), expected)


def test_a_two_layer_gru_in_a_file_plays_as_its_own_loop(tmp_path, monkeypatch):
    torch.manual_seed(1)
    model = Model(nn.GRU(4, 6, num_layers=2))
    torch.save(model.state_dict(), "weights.pt")
    (tmp_path / "agent.py").write_text(
        "import torch, workbench\n"
        "def make():\n"
        "    parts = {'rnn': torch.nn.GRU(4, 6, 2), 'head': torch.nn.Linear(6, 2, bias=False)}\n"
        "    model = torch.nn.ModuleDict(parts)\n"
        "    model.load_state_dict(torch.load('weights.pt'))\n"
        "    act = lambda obs, h: model.head(h[-1]).argmax(-1)\n"
        "    return workbench.TorchPolicy(model.rnn, action=act)\n"
    )
    options = ["--env", "CartPole-v1", "--episodes", str(EPISODES), "--out", "run"]
    assert main(["record", "agent.py:make", *options]) == 0
    monkeypatch.chdir(tmp_path.parent)  # its weights.pt must still be found
    run = open_run(tmp_path / "run", trust=True)
    assert_as_its_own_loop(run, own_loop(model.step, lambda: gymnasium.make("CartPole-v1")))
    assert run.runner().neuron_names[5:7] == ["h1.5", "h2.0"]
    assert len(run.evaluate(2)["scores"]) == 2


def test_a_step_function_gets_minigrids_dict_with_its_mission():
    torch.manual_seed(0)
    cell, head = nn.GRUCell(148, 6), nn.Linear(6, 3)

    def step(seen, h):
        assert len(seen["mission"]) == len(h)
        return cell(torch.column_stack([seen["image"].flatten(1), seen["direction"]]).float(), h)

    @torch.no_grad()
    def own_step(seen, h):
        h = cell(torch.tensor([[*seen["image"].flat, seen["direction"]]], dtype=torch.float32), h)
        return int(head(h).argmax()), h

    def make_env():
        return gymnasium.make("minigrid:MiniGrid-Empty-Random-5x5-v0", max_steps=15)

    choose = lambda _, h: torch.distributions.Categorical(logits=head(h))  # noqa: E731
    run = record(TorchPolicy(step, torch.zeros(6), action=choose), make_env, "run", EPISODES)
    assert_as_its_own_loop(run, own_loop(own_step, make_env))
    assert run.episodes()["steps/observation/image"].shape[1:] == (7, 7, 3)
    np.testing.assert_allclose(run.episodes()["steps/probabilities"].sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize(
    ("step", "first", "message"),
    [
        (nn.GRU(3, 6), None, "takes 3 inputs, but an observation has 4"),
        (nn.GRU(4, 6, bidirectional=True), None, "reads the future"),
        (lambda seen, h: h, None, "needs first_state"),
        (lambda seen, h: h, torch.zeros(5, 6), "one episode's"),
        (lambda seen, h: (seen, h), torch.zeros(6), "the new state alone"),
    ],
)
def test_a_module_that_does_not_fit_is_explained(step, first, message):
    with pytest.raises(WorkbenchError, match=message):
        record(TorchPolicy(step, first, action=lambda seen, h: h), "CartPole-v1", "run")
