"""The network that is trained here: an encoder, one recurrent layer, an actor and a critic."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from workbench.gym.cells import CELLS
from workbench.gym.coding import Coding
from workbench.gym.config import GymNetworkConfig

HIDDEN_MATRICES = ["encoder.weight", "rnn.weight_ih_l0", "rnn.weight_hh_l0", "critic.0.weight"]

_CRITIC_UNITS = 64
_LARGEST_INPUT = 10  # in standard deviations


class ActorCritic(nn.Module):
    """A recurrent actor-critic network, whose actor reads h linearly.

    A state is [episode, unit]: h, and for an LSTM then c.

    Attributes:
        input_mean: [input], with `input_deviation`, standardises the inputs.
        return_scale: [1]: the critic's output times this is the value in units of reward.
    """

    input_mean: Tensor
    input_deviation: Tensor
    return_scale: Tensor

    def __init__(self, config: GymNetworkConfig, coding: Coding) -> None:
        super().__init__()
        inputs = len(coding.is_standardised)
        self.hidden = config.hidden
        self.choices: list[int] = coding.choices.tolist() if coding.is_discrete else []
        self.encoder = nn.Linear(inputs, config.hidden)
        self.rnn = CELLS[config.cell](config)
        self.actor = nn.Linear(config.hidden, coding.outputs)
        self.critic = nn.Sequential(
            nn.Linear(config.hidden, _CRITIC_UNITS), nn.ReLU(), nn.Linear(_CRITIC_UNITS, 1)
        )
        if not self.choices:
            self.log_deviation = nn.Parameter(torch.full((coding.outputs,), -0.5))
        self.register_buffer("input_mean", torch.zeros(inputs))
        self.register_buffer("input_deviation", torch.ones(inputs))
        self.register_buffer("return_scale", torch.ones(1))

    def initialise(self, seed: int) -> None:
        """Draw orthogonal weights, with an actor that starts with almost no preference."""
        generator = torch.Generator().manual_seed(seed)
        # With few inputs, the usual gain would leave the encoder almost silent, and learning slow.
        encoder_gain = max(self.hidden / self.encoder.in_features, 2) ** 0.5
        _draw_orthogonal(self.encoder, encoder_gain, generator)
        self.rnn.initialise(generator)
        _draw_orthogonal(self.actor, 0.01, generator)
        for layer in (self.critic[0], self.critic[-1]):
            _draw_orthogonal(layer, 1, generator)

    def first_state(self, episodes: int) -> Tensor:
        """Return the zero state [episode, unit] with which episodes begin."""
        return torch.zeros(episodes, self.hidden * len(self.rnn.groups))

    def standardise(self, inputs: np.ndarray) -> Tensor:
        """Return `inputs` [episode, input] as clipped z-scores."""
        scaled = (torch.from_numpy(inputs) - self.input_mean) / self.input_deviation
        return scaled.clamp(-_LARGEST_INPUT, _LARGEST_INPUT)

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Return h [step, episode, unit] for standardised inputs [step, episode, input]."""
        return self.rnn.unroll(self.encoder(inputs).relu(), state)

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Return the next state for standardised inputs [episode, input]."""
        return self.rnn.step(self.encoder(inputs).relu(), state)

    def value(self, h: Tensor) -> Tensor:
        """Return the critic's output [...] for h [..., unit]."""
        value: Tensor = self.critic(h)[..., 0]
        return value

    def choose(self, h: Tensor, noise: Tensor) -> Tensor:
        """Sample the actions [episode, component].

        Args:
            h: [episode, unit]
            noise: [episode, output]: Gumbel noise for discrete actions and normal noise otherwise.
        """
        outputs: Tensor = self.actor(h)
        if not self.choices:
            return outputs + self.log_deviation.exp() * noise
        logits = outputs + noise
        return torch.stack([part.argmax(dim=1) for part in logits.split(self.choices, 1)], dim=1)

    def log_probabilities(self, h: Tensor) -> list[Tensor]:
        """Return log-probabilities [episode, choice] for each component of a discrete action."""
        return [logits.log_softmax(dim=1) for logits in self.actor(h).split(self.choices, dim=1)]

    def log_likelihood(self, h: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Return log π [row] of `actions` [row, component], and the policy's mean entropy."""
        if not self.choices:
            normal = torch.distributions.Normal(
                self.actor(h), self.log_deviation.exp(), validate_args=False
            )
            return normal.log_prob(actions).sum(dim=1), normal.entropy().sum(dim=1).mean()
        components = self.log_probabilities(h)
        taken = [log_p.gather(1, actions[:, [index]]) for index, log_p in enumerate(components)]
        log_p = torch.cat(components, dim=1)
        return torch.cat(taken, dim=1).sum(dim=1), -(log_p.exp() * log_p).sum(dim=1).mean()

    def as_arrays(self) -> dict[str, np.ndarray]:
        """Return copies of the weights and buffers, for a checkpoint."""
        return {
            f"weights/{name}": array.numpy().copy() for name, array in self.state_dict().items()
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Load the weights and buffers that `as_arrays` saved."""
        self.load_state_dict(
            {name: torch.tensor(arrays[f"weights/{name}"]) for name in self.state_dict()}
        )


def _draw_orthogonal(layer: nn.Module, gain: float, generator: torch.Generator) -> None:
    weight, bias = layer.parameters()
    nn.init.orthogonal_(weight, gain, generator)
    nn.init.zeros_(bias)
