"""The MDN-RNN: from z, the action and the last reward to the next z and the next reward."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class MdnRnn(nn.Module):
    """Each dimension of z has a mixture of its own, as in World Models."""

    def __init__(self, latent: int, hidden: int, gaussians: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(latent + 4, hidden, batch_first=True)
        self.mixture = nn.Linear(hidden, 3 * gaussians * latent)  # logits, means, log deviations
        self.reward = nn.Linear(hidden, 1)

    def losses(
        self, z: Tensor, actions: Tensor, rewards: Tensor, valid: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Negative log likelihoods of the next z, for each dimension, and of the reward.

        All are [episode, step, …]. `valid` marks the steps whose next frame may be used.
        """
        last_rewards = functional.pad(rewards[:, :-1], (1, 0))
        h, _ = self.lstm(torch.cat([z, actions, last_rewards[..., None]], dim=-1)[:, :-1])
        h = h[valid]
        target = z[:, 1:][valid][:, None]
        logits, means, log_deviations = self.mixture(h).view(len(h), 3, -1, z.shape[-1]).unbind(1)
        log_densities = -(((target - means) * torch.exp(-log_deviations)) ** 2) / 2 - log_deviations
        likelihood = torch.logsumexp(logits.log_softmax(dim=1) + log_densities, dim=1)
        reward_loss = functional.binary_cross_entropy_with_logits(
            self.reward(h)[:, 0], rewards[:, :-1][valid]
        )
        return math.log(2 * math.pi) / 2 - likelihood.mean(), reward_loss
