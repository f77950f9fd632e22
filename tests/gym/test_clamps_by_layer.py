"""A clamp acts before anything reads the neuron. Each is held to a loop written by hand."""

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import RecurrentPPO
from torch import nn

from tests.gym.published import built, pendulum
from tests.gym.test_training import SMALL
from tests.support import trained
from workbench import Clamp, GymRunner, TorchPolicy, record

pytestmark = pytest.mark.slow

SEEDS = np.arange(4)
SIZE = 3


def layer_by_hand(rnn, layer, inputs, h, c, held):
    """One layer's step from its equations. `held(part, values)` applies the clamp."""
    w = {name.split("_l")[0]: p for name, p in rnn.named_parameters() if f"_l{layer}" in name}
    fed = inputs @ w["weight_ih"].T + w.get("bias_ih", 0)
    recurrent = h @ w["weight_hh"].T + w.get("bias_hh", 0)
    if isinstance(rnn, nn.LSTM):
        i, f, g, o = (fed + recurrent).chunk(4)
        c = held("c", f.sigmoid() * c + i.sigmoid() * g.tanh())
        h = o.sigmoid() * c.tanh()
        return held("h", h @ w["weight_hr"].T if rnn.proj_size else h), c
    if isinstance(rnn, nn.GRU):
        reset, keep, _ = (fed + recurrent).sigmoid().chunk(3)
        new = (fed.chunk(3)[2] + reset * recurrent.chunk(3)[2]).tanh()
        return held("h", keep * h + (1 - keep) * new), c
    return held("h", (fed + recurrent).tanh()), c


@torch.no_grad()
def returns_by_hand(rnn, act, clamp=None, encode=lambda seen: seen):
    """`clamp` is a part, a layer, a unit and a value."""
    returns = []
    for seed in SEEDS.tolist():
        env = pendulum()
        seen, _ = env.reset(seed=seed)
        hs = [torch.zeros(rnn.proj_size or rnn.hidden_size)] * rnn.num_layers
        cs = [torch.zeros(rnn.hidden_size)] * rnn.num_layers
        total, over = 0.0, False
        while not over:
            inputs = encode(torch.tensor(seen))
            for layer in range(rnn.num_layers):

                def held(part, values, layer=layer):
                    if clamp and clamp[:2] == (part, layer):
                        values[clamp[2]] = clamp[3]
                    return values

                hs[layer], cs[layer] = layer_by_hand(rnn, layer, inputs, hs[layer], cs[layer], held)
                inputs = hs[layer]
            seen, reward, _, over, _ = env.step(act(inputs).numpy())
            total += reward
        returns.append(total)
    return np.array(returns)


def assert_costs_as_by_hand(runner, rnn, act, **more):
    """Clamp the second unit of each part of each layer."""
    unaltered = runner.rollout(SEEDS).episodes["reward"]
    by_hand = returns_by_hand(rnn, act, **more)
    for part in "hc" if isinstance(rnn, nn.LSTM) else "h":
        for layer in range(rnn.num_layers):
            name = f"{part}{layer + 1}.1" if rnn.num_layers > 1 else f"{part}1"
            clamp = Clamp((runner.neuron_names.index(name),), value=0.7)
            cost = unaltered - runner.rollout(SEEDS, clamp).episodes["reward"]
            expected = by_hand - returns_by_hand(rnn, act, (part, layer, 1, 0.7), **more)
            assert np.abs(expected).max() > 0.02
            np.testing.assert_allclose(cost, expected, atol=1e-3)


STACKS = {
    "GRU": lambda: nn.GRU(3, SIZE, 3),
    "LSTM": lambda: nn.LSTM(3, SIZE, 3),
    "RNN": lambda: nn.RNN(3, SIZE, 2),
    "batch-first GRU without bias": lambda: nn.GRU(3, SIZE, 2, bias=False, batch_first=True),
    "projected LSTM without bias": lambda: nn.LSTM(3, 5, 2, bias=False, proj_size=SIZE),
    "projected LSTM": lambda: nn.LSTM(3, 5, 2, proj_size=SIZE),
}


def glued(how, rnn, head):
    is_lstm, time = isinstance(rnn, nn.LSTM), int(rnn.batch_first)
    h = torch.zeros(rnn.num_layers, 1, SIZE)
    first = (h, torch.zeros(rnn.num_layers, 1, rnn.hidden_size)) if is_lstm else h

    def action(seen, state):
        return head((state[0] if is_lstm else state)[-1])

    def act(seen, state):
        features, state = rnn(seen.unsqueeze(time), state)
        return head(features.squeeze(time)), state

    if how == "module":
        return TorchPolicy(rnn, action=action)
    if how == "step function":
        return TorchPolicy(lambda seen, state: act(seen, state)[1], first, action=action)
    return TorchPolicy.from_forward(act, first, model=rnn)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("how", ["module", "step function", "from_forward"])
@pytest.mark.parametrize("stack", STACKS)
def test_a_stack_is_clamped_at_every_layer(stack, how):
    rnn, head = built(STACKS[stack], gain=2), built(lambda: nn.Linear(SIZE, 1))
    runner = record(glued(how, rnn, head), pendulum, "run", 2, rendered=0).runner()
    assert_costs_as_by_hand(runner, rnn, head)
    assert not runner.reach.note


def test_stable_baselines3_is_clamped_at_every_layer():
    layout = {"lstm_hidden_size": SIZE, "n_lstm_layers": 3, "net_arch": []}
    policy = (model := RecurrentPPO("MlpLstmPolicy", pendulum(), policy_kwargs=layout)).policy
    policy.lstm_actor.load_state_dict(built(STACKS["LSTM"], gain=2).state_dict())
    policy.action_net.load_state_dict(built(lambda: nn.Linear(SIZE, 1)).state_dict())
    runner = record(model, pendulum, "run", 2, rendered=0).runner()
    assert_costs_as_by_hand(runner, policy.lstm_actor, policy.action_net)


def test_c_of_our_own_lstm_is_clamped_before_h_reads_it(tmp_path):
    settings = SMALL | {"env": "Pendulum-v1", "max_steps": 25, "cell": "lstm", "hidden": SIZE}
    run = trained("gym", tmp_path / "run", **settings)
    w = {name: torch.tensor(array) for name, array in run.weights().items()}
    rnn = nn.LSTM(SIZE, SIZE)
    rnn.load_state_dict({name: w[f"rnn.{name}"] for name in rnn.state_dict()})

    def encode(seen):
        scaled = ((seen - w["input_mean"]) / w["input_deviation"]).clamp(-10, 10)
        return (w["encoder.weight"] @ scaled + w["encoder.bias"]).relu()

    def act(h):
        return (2 * (w["actor.weight"] @ h + w["actor.bias"])).clamp(-2, 2)

    assert_costs_as_by_hand(run.runner(), rnn, act, encode=encode)


def test_cells_are_clamped_wherever_the_state_keeps_them():
    """One row holds both layers' h and c, as in several MiniGrid projects."""
    rnn, head = built(lambda: nn.LSTM(3, SIZE, 2), gain=2), built(lambda: nn.Linear(SIZE, 1))
    cells = [nn.LSTMCell(3, SIZE), nn.LSTMCell(SIZE, SIZE)]
    for layer, cell in enumerate(cells):
        cell.load_state_dict({name: getattr(rnn, f"{name}_l{layer}") for name in cell.state_dict()})

    def act(seen, memory):
        c2, h1, c1, h2 = memory.chunk(4, dim=1)
        h1, c1 = cells[0].forward(seen, (h1, c1))
        h2, c2 = cells[1](h1, (h2, c2))
        return head(h2), torch.cat([c2, h1, c1, h2], dim=1)

    runner = GymRunner(pendulum, TorchPolicy.from_forward(act, torch.zeros(4 * SIZE)))
    for place, (part, layer) in enumerate([("c", 1), ("h", 0), ("c", 0), ("h", 1)]):
        played = runner.rollout(SEEDS, Clamp((place * SIZE + 1,), value=0.7))
        expected = returns_by_hand(rnn, head, (part, layer, 1, 0.7))
        np.testing.assert_allclose(played.episodes["reward"], expected, atol=1e-3)


class Report(gymnasium.Env):
    """Shows -1 or 1 at each of 20 steps, and pays 1 for naming it."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.shown(), {}

    def step(self, action):
        self.steps += 1
        reward = float(action == (self.sign > 0))
        return self.shown(), reward, self.steps == 20, False, {}

    def shown(self):
        self.sign = self.np_random.choice([-1.0, 1.0])
        return np.float32([self.sign])


def test_clamping_the_only_path_through_two_layers_costs_half_the_return():
    gru = built(lambda: nn.GRU(1, 4, 2), gain=0)
    for layer in range(2):
        getattr(gru, f"bias_ih_l{layer}").data[4:8] = -20  # it keeps nothing
        getattr(gru, f"weight_ih_l{layer}").data[8, 0] = 3
    policy = TorchPolicy(gru, action=lambda _, h: (h[-1][:, 0] > 0).long())
    neurons = record(policy, Report, "run").probe(only="neurons", episodes=50)["neurons"]
    costs = {neuron["name"]: neuron["return_lost"] for neuron in neurons if neuron["return_lost"]}
    assert costs == {"h1.0": pytest.approx(10.24), "h2.0": pytest.approx(10.24)}


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.sampled_from(["GRU", "LSTM", "RNN"]), st.integers(0, 5), st.integers(0, 24))
def test_a_clamp_at_a_neurons_own_activity_changes_nothing(stack, neuron, step):
    rnn, head = built(STACKS[stack]), built(lambda: nn.Linear(SIZE, 1))
    runner = GymRunner(pendulum, glued("from_forward", rnn, head))
    hidden = runner.rollout([0], record=True).steps["hidden"]
    same = Clamp((neuron,), step, step, float(hidden[step, neuron]))
    np.testing.assert_array_equal(runner.rollout([0], same, record=True).steps["hidden"], hidden)
