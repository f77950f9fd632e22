"""The recurrent layers that the preset `gym` trains.

To add one, subclass `Cell`, write its `step`, and name it in `CELLS` and in the setting `cell`.
Acting and training both use that `step`, unless the cell also has a faster `unroll`.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from workbench.gym.config import GymNetworkConfig

# The last arguments of torch's kernels: biases, one layer, no dropout, training, one way, and
# time first.
_ONE_LAYER = (True, 1, 0.0, True, False, False)


class Cell(nn.Module, ABC):
    """One recurrent layer, with as many inputs as units. Its weights are laid out as torch's are.

    Attributes:
        groups: The parts of its state [episode, unit], side by side. The first is h, its output.
        gates: How many blocks of rows each weight has. With one, a weight joins two units.
        keep_gate: Which block's gate keeps the old state, if any does.
    """

    groups: ClassVar[tuple[str, ...]] = ("h",)
    gates: ClassVar[int] = 1
    keep_gate: ClassVar[int | None] = None

    def __init__(self, config: GymNetworkConfig) -> None:
        super().__init__()
        self.config = config
        rows = self.gates * config.hidden
        self.weight_ih_l0 = nn.Parameter(torch.zeros(rows, config.hidden))
        self.weight_hh_l0 = nn.Parameter(torch.zeros(rows, config.hidden))
        self.bias_ih_l0 = nn.Parameter(torch.zeros(rows))
        self.bias_hh_l0 = nn.Parameter(torch.zeros(rows))

    @property
    def weights(self) -> list[Tensor]:
        """The four parameters, in the order that torch's kernels take."""
        return [self.weight_ih_l0, self.weight_hh_l0, self.bias_ih_l0, self.bias_hh_l0]

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        """Draw orthogonal weights, and give gated units memories of different lengths.

        A gate with the bias log T keeps the state for about T steps (Tallec and Ollivier, *Can
        recurrent neural networks warp time?*). A third of the units keep the bias 0, since slow
        units learn a quick task slowly.
        """
        for block in (*self.weight_ih_l0.chunk(self.gates), *self.weight_hh_l0.chunk(self.gates)):
            nn.init.orthogonal_(block, generator=generator)
        self.weight_hh_l0.mul_(self.config.recurrent_gain)
        if self.keep_gate is not None:
            shares = torch.linspace(-0.5, 1, self.config.hidden).clamp(min=0)
            biases = shares * math.log(self.config.first_memory)
            self.bias_hh_l0.chunk(self.gates)[self.keep_gate].copy_(biases)

    @abstractmethod
    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Return the state [episode, unit] that follows `state`, for `inputs` [episode, input]."""

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Return h [step, episode, unit] for `inputs` [step, episode, input], from `state` on."""
        states = []
        for row in inputs:
            state = self.step(row, state)
            states.append(state)
        return torch.stack(states)[..., : self.config.hidden]


class ElmanCell(Cell):
    """h ← tanh(U x + W h + b)"""

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.rnn_tanh_cell(inputs, state, *self.weights)

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.rnn_tanh(inputs, state[None], self.weights, *_ONE_LAYER)[0]


class LeakyCell(Cell):
    """A continuous-time rate network, τ dh/dt = −h + tanh(U x + W h + b), by Euler steps of 1."""

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        from_inputs = linear(inputs, self.weight_ih_l0, self.bias_ih_l0)
        from_state = linear(state, self.weight_hh_l0, self.bias_hh_l0)
        return state.lerp((from_inputs + from_state).tanh(), 1 / self.config.time_constant)


class GRUCell(Cell):
    """The gated recurrent unit of `torch.nn.GRU`."""

    gates = 3
    keep_gate = 1

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.gru_cell(inputs, state, *self.weights)

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.gru(inputs, state[None], self.weights, *_ONE_LAYER)[0]


class LSTMCell(Cell):
    """The long short-term memory of `torch.nn.LSTM`."""

    groups = ("h", "c")
    gates = 4
    keep_gate = 1

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.cat(torch.lstm_cell(inputs, state.chunk(2, dim=1), *self.weights), dim=1)

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        first = [part[None].contiguous() for part in state.chunk(2, dim=1)]
        return torch.lstm(inputs, first, self.weights, *_ONE_LAYER)[0]


CELLS: dict[str, type[Cell]] = {
    "elman": ElmanCell,
    "leaky": LeakyCell,
    "gru": GRUCell,
    "lstm": LSTMCell,
}
