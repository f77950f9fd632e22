"""The MDN-RNN: from z, the action and the last reward to the next z and the next reward."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_SHUT = -30.0  # a gate's bias that closes it


class MdnRnn(nn.Module):
    """An LSTM with a mixture of Gaussians for each dimension of z, as in World Models.

    Args:
        latent: Dimensions of z.
        hidden: Units of the LSTM.
        gaussians: In each mixture.
        action_comes_late: The LSTM is given the action before, and this one enters after it.
        takes_reward: If not, the weights of that input stay at 0.
        has_memory: If not, the recurrent weights stay at 0, and the forget gates shut.
    """

    def __init__(
        self,
        latent: int,
        hidden: int,
        gaussians: int,
        action_comes_late: bool = False,
        takes_reward: bool = True,
        has_memory: bool = True,
    ) -> None:
        super().__init__()
        self._takes_reward = takes_reward
        self._has_memory = has_memory
        features = 2 * hidden if action_comes_late else hidden
        self.lstm = nn.LSTM(latent + 4, hidden, batch_first=True)
        self.transition = nn.Linear(hidden + 3, features) if action_comes_late else None
        self.mixture = nn.Linear(features, 3 * gaussians * latent)  # logits, means, log deviations
        self.reward = nn.Linear(hidden, 1)
        # These never get a gradient, so the agent and the kernel need no special case.
        weights = {name: weight.detach() for name, weight in self.lstm.named_parameters()}
        if not takes_reward:
            weights["weight_ih_l0"][:, -1] = 0
        if not has_memory:
            weights["weight_hh_l0"][:] = 0
            weights["bias_hh_l0"][hidden : 2 * hidden] = _SHUT

    def hidden_states(self, z: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        """Return h [episode, step, unit], from each step's z, action and following reward."""
        given_actions = (
            functional.pad(actions[:, :-1], (0, 0, 1, 0)) if self.transition else actions
        )
        last_rewards = functional.pad(rewards[:, :-1], (1, 0)) * self._takes_reward
        inputs = torch.cat([z, given_actions, last_rewards[..., None]], dim=-1)
        if self._has_memory:
            return torch.as_tensor(self.lstm(inputs)[0])
        h: Tensor = self.lstm(inputs.flatten(0, 1)[:, None])[0]
        return h.reshape(*inputs.shape[:2], -1)

    def losses(
        self,
        z: Tensor,
        actions: Tensor,
        rewards: Tensor,
        valid: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the negative log likelihoods of the next z, per dimension, and of the reward.

        All are [episode, step, …]. `valid` marks the steps whose next frame may be used.
        """
        h = features = self.hidden_states(z[:, :-1], actions[:, :-1], rewards[:, :-1])[valid]
        if self.transition:
            features = self.transition(torch.cat([h, actions[:, :-1][valid]], dim=-1)).relu()
        target = z[:, 1:][valid][:, None]
        logits, means, log_deviations = (
            self.mixture(features).float().view(len(h), 3, -1, z.shape[-1]).unbind(1)
        )
        log_densities = -(((target - means) * torch.exp(-log_deviations)) ** 2) / 2 - log_deviations
        likelihood = torch.logsumexp(logits.log_softmax(dim=1) + log_densities, dim=1)
        reward_loss = functional.binary_cross_entropy_with_logits(
            self.reward(h)[:, 0].float(), rewards[:, :-1][valid]
        )
        return math.log(2 * math.pi) / 2 - likelihood.mean(), reward_loss
