"""A network that was trained here, as a `Policy`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from gymnasium import spaces

from workbench.core.distributions import ActionDistribution, categorical, from_torch, side_by_side
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.observations import (
    OBSERVATION,
    Observations,
    is_observation,
    named_arrays,
)
from workbench.core.policy import Connection, State, Weights
from workbench.core.previous import Previous
from workbench.gym.coding import Coding
from workbench.gym.config import TrainedConfig
from workbench.gym.names import signal_entries
from workbench.gym.network import ActorCritic


class TrainedPolicy:
    """A network that was trained here, as a `Policy`.

    It takes the environment's whole observation, and leaves out the hidden entries itself.

    Attributes:
        weights: The matrices whose senders are all the neurons, and their biases. The actor reads
            only h, so its columns for an LSTM's c are 0.
        hidden_entries: The names of the entries that it does not see.
        action_space: A space with the shape and the type of its actions.
        takes_previous: Whether the last action or its reward is an input.
    """

    def __init__(self, config: TrainedConfig, checkpoint: Mapping[str, np.ndarray]) -> None:
        self._config = config
        self._checkpoint = checkpoint
        self._coding = coding = Coding.from_arrays(checkpoint)
        self._network = network = ActorCritic(config.network, coding).requires_grad_(False)
        try:
            network.load_arrays(checkpoint)
        except RuntimeError as error:
            raise WorkbenchError(
                "The checkpoint's weights do not fit the run's settings"
            ) from error
        self._groups = network.rnn.groups
        self._signal_entries = entries = signal_entries(checkpoint, config.task.env)
        self.hidden_entries = [name for name in entries if not coding.is_seen[entries[name]]]
        shape = () if coding.is_single[0] else coding.action_low.shape
        self.action_space = spaces.Space[np.ndarray](shape, coding.action_low.dtype)
        self.takes_previous = bool(coding.previous.any())

        unread = network.hidden * (len(network.rnn.groups) - 1)
        self.weights = {
            "actor": np.pad(checkpoint["weights/actor.weight"], ((0, 0), (0, unread))),
            "actor_bias": checkpoint["weights/actor.bias"],
        }
        outputs = [f"action{index}" for index in range(coding.outputs)]
        self.connections = [Connection("actor", "actor_bias", outputs)]
        if network.rnn.gates == 1:  # a gated cell has no single weight between two neurons
            self.weights["recurrent"] = checkpoint["weights/rnn.weight_hh_l0"]
            self.weights["recurrent_bias"] = checkpoint["weights/rnn.bias_hh_l0"]
            self.connections.append(
                Connection("recurrent", "recurrent_bias", range(network.hidden))
            )

    def with_weights(self, weights: Weights) -> "TrainedPolicy":
        """Return a copy with these `weights`."""
        changed = {
            "weights/actor.weight": weights["actor"][:, : self._network.hidden],
            "weights/actor.bias": weights["actor_bias"],
        }
        if "recurrent" in weights:
            changed["weights/rnn.weight_hh_l0"] = weights["recurrent"]
            changed["weights/rnn.bias_hh_l0"] = weights["recurrent_bias"]
        return TrainedPolicy(self._config, {**self._checkpoint, **changed})

    def initial_state(self, n: int) -> State:
        return self._as_groups(self._network.first_state(n))

    def update(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> State:
        network = self._network
        before = torch.from_numpy(np.concatenate([state[name] for name in self._groups], axis=1))
        inputs = network.standardise(self._coding.inputs(observations, previous))
        return self._as_groups(network.step(inputs, before))

    def action(self, observations: Observations, state: State) -> ActionDistribution:
        network, h = self._network, torch.from_numpy(state["h"])
        if network.choices:
            parts = network.actor(h).split_with_sizes(network.choices, dim=1)
            distribution = side_by_side(
                [categorical(logits.softmax(dim=1).numpy(), logits.numpy()) for logits in parts]
            )
        else:
            deviation = network.log_deviation.exp()
            distribution = from_torch(
                torch.distributions.Normal(network.actor(h), deviation, validate_args=False)
            )
        return distribution.then(self._coding.actions)

    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        network = self._network
        return {
            "value": (network.value(torch.from_numpy(state["h"])) * network.return_scale).numpy()
        }

    def entries_as_signals(self, observations: Observations) -> dict[str, np.ndarray]:
        """Return the `signal_entries` of the environment's observations, each as [episode]."""
        if not self._signal_entries:
            return {}
        entries = self._coding.entries(named_arrays(observations))
        return {name: entries[:, entry] for name, entry in self._signal_entries.items()}

    def as_seen(self, episode: Episodes) -> Episodes:
        """Return the episode with its hidden entries moved from the observation to the signals."""
        if not self.hidden_entries:
            return episode
        entries, is_seen = self._coding.entries(episode.steps), self._coding.is_seen
        steps = {name: rows for name, rows in episode.steps.items() if not is_observation(name)}
        steps |= {f"env_{name}": steps[name] for name in self.hidden_entries if name in steps}
        steps |= zip(self.hidden_entries, entries[:, ~is_seen].T, strict=True)
        return replace(episode, steps={OBSERVATION: entries[:, is_seen], **steps})

    def _as_groups(self, state: torch.Tensor) -> State:
        groups = state.numpy().reshape(len(state), len(self._groups), -1)
        return {name: groups[:, index] for index, name in enumerate(self._groups)}
