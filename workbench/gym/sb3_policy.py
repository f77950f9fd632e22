"""A Stable-Baselines3 model as a `Policy`, played deterministically, as its `predict` does."""

from copy import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from workbench.core.errors import WorkbenchError
from workbench.core.observations import Observations
from workbench.core.policy import State
from workbench.gym.environments import Env, array_spaces
from workbench.gym.torch_policy import group_names


class SB3Policy:
    """A model with no recurrent state, such as PPO, SAC or DQN.

    Args:
        model: The algorithm, with its `policy`.
        normaliser: The `VecNormalize` that it was trained with, if any. It is only read.
    """

    def __init__(self, model: Any, normaliser: Any) -> None:
        self.steps_trained = int(model.num_timesteps)
        self.is_normalised = normaliser is not None
        self._policy = model.policy
        self._normaliser = normaliser
        self._policy.set_training_mode(False)

    def require_fit(self, env: Env) -> None:
        """Raise `WorkbenchError` unless the model was made for this environment's spaces."""
        ours = dict(array_spaces(self._policy.observation_space))
        theirs = dict(array_spaces(env.observation_space))
        # SB3 puts an image's channels first, so only the sizes must agree.
        if any(name not in theirs or _sizes(theirs[name]) != _sizes(ours[name]) for name in ours):
            raise WorkbenchError(
                f"The model observes {self._policy.observation_space}, but the environment gives "
                f"{env.observation_space}. Give the environment with the wrappers of its training"
            )
        if _sizes(env.action_space) != _sizes(self._policy.action_space):
            raise WorkbenchError(
                f"The model acts in {self._policy.action_space}, "
                f"but the environment takes {env.action_space}"
            )

    def initial_state(self, n: int) -> State:
        return {}

    def update(self, observations: Observations, state: State) -> State:
        return state

    def action(self, observations: Observations, state: State) -> np.ndarray:
        actions, _ = self._policy.predict(self._as_trained(observations), deterministic=True)
        return np.asarray(actions)

    @torch.no_grad()
    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        if not hasattr(self._policy, "predict_values"):
            return {}
        seen = self._tensors(observations)
        return self._outputs(self._policy.get_distribution(seen), self._policy.predict_values(seen))

    def _as_trained(self, observations: Observations) -> Observations:
        if isinstance(observations, dict):
            observations = {key: observations[key] for key in self._policy.observation_space}
        return self._normaliser.normalize_obs(observations) if self._normaliser else observations

    def _tensors(self, observations: Observations) -> Any:
        return self._policy.obs_to_tensor(self._as_trained(observations))[0]

    def _outputs(self, distribution: Any, values: torch.Tensor) -> dict[str, np.ndarray]:
        """The value is in the task's own units of reward, even if it was trained on scaled ones."""
        value = values[:, 0].cpu().numpy()
        outputs = {
            "value": self._normaliser.unnormalize_reward(value) if self._normaliser else value
        }
        if isinstance(self._policy.action_space, spaces.Discrete):
            outputs["probabilities"] = distribution.distribution.probs.cpu().numpy()
        return outputs


class RecurrentSB3Policy(SB3Policy):
    """sb3-contrib's RecurrentPPO. The neurons are the actor's h and c."""

    def __init__(self, model: Any, normaliser: Any) -> None:
        super().__init__(model, normaliser)
        layers = self._policy.lstm_actor.num_layers
        self._actor_groups = [*group_names("h", layers), *group_names("c", layers)]
        self._top = group_names("h", layers)[-1]
        has_own_lstm = self._policy.lstm_critic is not None
        self._critic_groups = [f"_{name}" for name in self._actor_groups if has_own_lstm]

    def without_outputs(self) -> "RecurrentSB3Policy":
        """It acts the same, but does not run the critic's LSTM, which takes half the time."""
        actor = copy(self)
        actor._critic_groups = []
        return actor

    def initial_state(self, n: int) -> State:
        shape = (n, self._policy.lstm_actor.hidden_size)
        return {
            name: np.zeros(shape, np.float32) for name in self._actor_groups + self._critic_groups
        }

    @torch.no_grad()
    def update(self, observations: Observations, state: State) -> State:
        actor, critic = self._features(observations)
        after = self._advance(self._policy.lstm_actor, actor, state, self._actor_groups)
        if self._critic_groups:
            after |= self._advance(self._policy.lstm_critic, critic, state, self._critic_groups)
        return after

    @torch.no_grad()
    def action(self, observations: Observations, state: State) -> np.ndarray:
        space = self._policy.action_space
        chosen = self._distribution(state).get_actions(deterministic=True)
        actions = np.asarray(chosen.cpu()).reshape(-1, *space.shape)
        if not isinstance(space, spaces.Box):
            return actions
        if self._policy.squash_output:
            return np.asarray(self._policy.unscale_action(actions))
        return np.asarray(np.clip(actions, space.low, space.high))

    @torch.no_grad()
    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        policy = self._policy
        if self._critic_groups or policy.shared_lstm:
            latent = self._tensor(state[f"_{self._top}" if self._critic_groups else self._top])
        else:
            latent = policy.critic(self._features(observations)[1])
        values = policy.value_net(policy.mlp_extractor.forward_critic(latent))
        return self._outputs(self._distribution(state), values)

    def _features(self, observations: Observations) -> Any:
        """The actor's and the critic's."""
        features = self._policy.extract_features(self._tensors(observations))
        return (features, features) if self._policy.share_features_extractor else features

    def _advance(self, lstm: Any, features: Any, state: State, names: list[str]) -> dict[str, Any]:
        before = self._tensor(np.array([state[name] for name in names])).chunk(2)
        after = torch.cat(lstm(features[None], before)[1])
        return dict(zip(names, after.cpu().numpy(), strict=True))

    def _distribution(self, state: State) -> Any:
        latent = self._policy.mlp_extractor.forward_actor(self._tensor(state[self._top]))
        return self._policy._get_action_dist_from_latent(latent)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._policy.device)


def _sizes(space: Any) -> object:
    """What a network for this space depends on."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return "discrete", np.ravel(getattr(space, "nvec", getattr(space, "n", 0))).tolist()
    return "numbers", sorted(space.shape)
