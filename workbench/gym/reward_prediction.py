"""A second loss for PPO: predict from h the reward that each action brings.

Its gradient is much less noisy than the policy's, and does not vanish once the policy is sure of
itself. The prediction is used for nothing else, and is no part of the saved network.
"""

import torch
from torch import Tensor, nn

from workbench.gym.coding import Coding, one_hot


class RewardPrediction(nn.Module):
    """A linear readout of h, with one term for each of the actor's outputs and one for none."""

    def __init__(self, hidden: int, coding: Coding) -> None:
        super().__init__()
        self._coding = coding
        self.weight = nn.Parameter(torch.zeros(coding.outputs + 1, hidden))
        self.bias = nn.Parameter(torch.zeros(coding.outputs + 1))

    def loss(self, h: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        """Return the mean squared error of the predictions.

        Args:
            h: [row, unit]
            actions: [row, component], as the network chose them.
            rewards: [row], standardised.
        """
        if self._coding.is_discrete:
            actions = torch.from_numpy(one_hot(actions.numpy(), self._coding.choices))
        terms = nn.functional.linear(h, self.weight, self.bias)
        predicted = (terms[:, :-1] * actions).sum(dim=1) + terms[:, -1]
        return (predicted - rewards).square().mean()
