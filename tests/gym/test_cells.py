"""The recurrent cells that are trained here, against torch's own and against their equations."""

from typing import get_args

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp

from tests.gym import tasks
from workbench.gym.cells import CELLS, Cell
from workbench.gym.coding import Coding
from workbench.gym.config import GymNetworkConfig
from workbench.gym.network import ActorCritic


def random_cell(name, **settings):
    torch.manual_seed(0)
    cell = CELLS[name](GymNetworkConfig(hidden=5, **settings))
    for weights in cell.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    return cell


def test_the_setting_offers_every_cell():
    assert get_args(GymNetworkConfig.model_fields["cell"].annotation) == tuple(CELLS)


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_trains_the_network_that_it_acts_with(name):
    cell = random_cell(name)
    inputs, state = torch.randn(7, 3, 5), torch.randn(3, 5 * len(cell.groups))
    fast, by_steps = cell.unroll(inputs, state), Cell.unroll(cell, inputs, state)
    torch.testing.assert_close(fast, by_steps)
    gradients = [torch.autograd.grad(h.square().sum(), cell.weights) for h in (fast, by_steps)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "kind"), [("elman", torch.nn.RNN), ("gru", torch.nn.GRU), ("lstm", torch.nn.LSTM)]
)
def test_a_cells_weights_load_into_torchs_module(name, kind):
    cell, module, inputs = random_cell(name), kind(5, 5), torch.randn(7, 3, 5)
    module.load_state_dict(cell.state_dict())
    first = torch.zeros(3, 5 * len(cell.groups))
    torch.testing.assert_close(cell.unroll(inputs, first), module(inputs)[0])


@torch.no_grad()
def test_the_leaky_cell_follows_its_differential_equation():
    cell, inputs = random_cell("leaky", time_constant=200.0), torch.randn(1, 5)
    u, w, bias, other_bias = (weights.numpy() for weights in cell.weights)
    drive = u @ inputs[0].numpy() + bias + other_bias
    exact = solve_ivp(lambda _, h: (np.tanh(w @ h + drive) - h) / 200, (0, 400), np.zeros(5))
    stepped = cell.unroll(inputs.expand(400, 1, 5), torch.zeros(1, 5))
    np.testing.assert_allclose(stepped[-1, 0], exact.y[:, -1], atol=0.005)


def test_a_new_cell_needs_only_its_step(monkeypatch):
    class Sum(Cell):
        def step(self, inputs, state):
            return state + inputs

    monkeypatch.setitem(CELLS, "gru", Sum)
    network = ActorCritic(GymNetworkConfig(hidden=5), Coding.of(tasks.Cue(), []))
    inputs, first = torch.randn(4, 3, 2), network.first_state(3)
    steps = torch.stack([network.step(row, first) for row in inputs])
    torch.testing.assert_close(network.unroll(inputs, first), steps.cumsum(0))


@pytest.mark.parametrize("name", ["gru", "lstm"])
@torch.no_grad()
def test_untrained_gated_units_forget_in_1_to_first_memory_steps(name):
    cell = CELLS[name](GymNetworkConfig(hidden=5, first_memory=99))
    cell.initialise(torch.Generator().manual_seed(0))
    cell.weight_hh_l0.zero_()
    kept = cell.step(torch.zeros(1, 5), torch.ones(1, 5 * len(cell.groups)))[0, -5:]
    assert kept[[0, -1]].tolist() == pytest.approx([0.5, 0.99])
