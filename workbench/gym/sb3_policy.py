"""A Stable-Baselines3 model as a `Policy`, which acts as its `predict` does."""

from copy import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import SquashedDiagGaussianDistribution
from torch.distributions import TanhTransform, TransformedDistribution

from workbench.core.distributions import ActionDistribution, from_torch
from workbench.core.nests import group_names
from workbench.core.observations import Observations
from workbench.core.policy import State
from workbench.gym.torch_modules import EvalMode


class SB3Policy:
    """A model with no recurrent state, such as PPO, SAC or DQN.

    Args:
        model: The algorithm, with its `policy`.
        normaliser: The `VecNormalize` to apply to its observations, if any. It is only read.
        value_scale: Turns the critic's output into the task's own units of reward. If it is None,
            no value is recorded.
    """

    def __init__(self, model: Any, normaliser: Any, value_scale: float | None) -> None:
        self.steps_trained = int(model.num_timesteps)
        self._policy = model.policy
        self._normaliser = normaliser
        self._value_scale = value_scale if hasattr(self._policy, "predict_values") else None
        self._eval_mode = EvalMode([self._policy])

    def without_outputs(self) -> "SB3Policy":
        """Return a copy that acts the same, but does not run the critic."""
        actor = copy(self)
        actor._value_scale = None
        return actor

    def initial_state(self, n: int) -> State:
        return {}

    def update(self, observations: Observations, state: State) -> State:
        return state

    def action(self, observations: Observations, state: State) -> Any:
        """Return the distribution, or for a model that has none, such as DQN, the actions."""
        with torch.no_grad(), self._eval_mode:
            if (distribution := self._distribution(observations, state)) is not None:
                return _convert_distribution(distribution).then(self._in_action_space)
            actions = self._policy._predict(self._tensors(observations), deterministic=True)
        return self._in_action_space(actions.cpu().numpy())

    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        if self._value_scale is None:
            return {}
        with torch.no_grad(), self._eval_mode:
            values = self._values(observations, state)
        return {"value": values[:, 0].cpu().numpy() * self._value_scale}

    def _distribution(self, observations: Observations, state: State) -> Any:
        if hasattr(self._policy, "get_distribution"):
            return self._policy.get_distribution(self._tensors(observations))
        actor = getattr(self._policy, "actor", None)
        if actor is None or not hasattr(actor, "get_action_dist_params"):
            return None
        mean, log_std, more = actor.get_action_dist_params(self._tensors(observations))
        return actor.action_dist.proba_distribution(mean, log_std, **more)

    def _values(self, observations: Observations, state: State) -> Any:
        return self._policy.predict_values(self._tensors(observations))

    def _tensors(self, observations: Observations) -> Any:
        if isinstance(observations, dict):
            observations = {key: observations[key] for key in self._policy.observation_space}
        if self._normaliser:
            observations = self._normaliser.normalize_obs(observations)
        return self._policy.obs_to_tensor(observations)[0]

    def _in_action_space(self, actions: np.ndarray) -> np.ndarray:
        space = self._policy.action_space
        actions = actions.reshape(-1, *space.shape)
        if not isinstance(space, spaces.Box):
            return actions
        if self._policy.squash_output:
            return np.asarray(self._policy.unscale_action(actions))
        return np.asarray(np.clip(actions, space.low, space.high))


class RecurrentSB3Policy(SB3Policy):
    """sb3-contrib's RecurrentPPO. The neurons are the actor's h and c."""

    def __init__(self, model: Any, normaliser: Any, value_scale: float | None) -> None:
        super().__init__(model, normaliser, value_scale)
        layers = self._policy.lstm_actor.num_layers
        self._actor_groups = [*group_names("h", layers), *group_names("c", layers)]
        self._top = group_names("h", layers)[-1]

    @property
    def _critic_groups(self) -> list[str]:
        """The groups of the critic's LSTM. It takes half the time, so it runs only for a value."""
        is_run = self._policy.lstm_critic is not None and self._value_scale is not None
        return [f"_{name}" for name in self._actor_groups if is_run]

    def initial_state(self, n: int) -> State:
        shape = (n, self._policy.lstm_actor.hidden_size)
        return {
            name: np.zeros(shape, np.float32) for name in self._actor_groups + self._critic_groups
        }

    def update(self, observations: Observations, state: State) -> State:
        with torch.no_grad(), self._eval_mode:
            actor, critic = self._features(observations)
            after = self._advance(self._policy.lstm_actor, actor, state, self._actor_groups)
            if self._critic_groups:
                after |= self._advance(self._policy.lstm_critic, critic, state, self._critic_groups)
        return after

    def _distribution(self, observations: Observations, state: State) -> Any:
        latent = self._policy.mlp_extractor.forward_actor(self._tensor(state[self._top]))
        return self._policy._get_action_dist_from_latent(latent)

    def _values(self, observations: Observations, state: State) -> Any:
        policy = self._policy
        if self._critic_groups or policy.shared_lstm:
            latent = self._tensor(state[f"_{self._top}" if self._critic_groups else self._top])
        else:
            latent = policy.critic(self._features(observations)[1])
        return policy.value_net(policy.mlp_extractor.forward_critic(latent))

    def _features(self, observations: Observations) -> Any:
        """Return the actor's features and the critic's."""
        features = self._policy.extract_features(self._tensors(observations))
        return (features, features) if self._policy.share_features_extractor else features

    def _advance(self, lstm: Any, features: Any, state: State, names: list[str]) -> dict[str, Any]:
        before = self._tensor(np.array([state[name] for name in names])).chunk(2)
        after = torch.cat(lstm(features[None], before)[1])
        return dict(zip(names, after.cpu().numpy(), strict=True))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._policy.device)


def _convert_distribution(distribution: Any) -> ActionDistribution:
    """Convert an SB3 distribution, which wraps one of torch's and applies any tanh itself."""
    is_squashed = isinstance(distribution, SquashedDiagGaussianDistribution)
    if is_squashed or getattr(distribution, "bijector", None):
        return from_torch(TransformedDistribution(distribution.distribution, TanhTransform()))
    return from_torch(distribution.distribution)
