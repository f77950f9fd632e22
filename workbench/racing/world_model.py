"""The trained VAE and MDN-RNN in plain numpy, for the agent and the views."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.core.errors import WorkbenchError
from workbench.racing.architecture import decoder_layers, encoder_layers, vae_shapes
from workbench.racing.config import RacingConfig, config_of
from workbench.store import RunFolder

ACTIVE_DEVIATION = 0.3  # a dimension whose μ varies less than this carries almost nothing
UNKNOWN_REWARD = 0.5  # what the MDN-RNN is given where imported rollouts have none


class LSTMState(NamedTuple):
    """The LSTM's output and cell, each [..., unit]."""

    h: np.ndarray
    cell: np.ndarray


def sigmoid(x: np.ndarray) -> np.ndarray:
    """Return the logistic function of `x`, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


@dataclass(frozen=True, eq=False)
class NumpyVae:
    """A trained VAE's encoder and decoder."""

    config: RacingConfig
    weights: Mapping[str, np.ndarray]

    def encode(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return μ and the log variance [frame, latent] of bytes [frame, 64, 64, 3]."""
        x = frames.astype(np.float32) / 255 - 0.5
        layers = encoder_layers(self.config.vae.architecture, self.config.vae.latent)
        for index, (kernel, stride, inputs, channels, size) in enumerate(layers):
            x = np.maximum(x, 0) if index else x
            patches = sliding_window_view(x, (kernel, kernel, inputs), axis=(1, 2, 3))
            patches = patches[:, ::stride, ::stride]
            weight = self.weights[f"encoder/{index}/weight"].reshape(-1, channels)
            x = patches.reshape(-1, len(weight)) @ weight + self.weights[f"encoder/{index}/bias"]
            x = x.reshape(len(frames), size, size, channels)
        mean, log_variance = np.split(x[:, 0, 0], 2, axis=1)
        return mean, log_variance

    def decode(self, z: np.ndarray) -> np.ndarray:
        """Return the bytes [frame, 64, 64, 3] that an unscaled z [frame, latent] decodes to."""
        x = z.astype(np.float32)[:, None, None]
        for index, (kernel, stride, inputs, channels, size) in enumerate(
            decoder_layers(self.config.vae.architecture, self.config.vae.latent)
        ):
            x = np.maximum(x, 0) if index else x
            count, side = x.shape[:2]
            weight = self.weights[f"decoder/{index}/weight"]
            reach = stride * (side - 1) + 1
            spread = (x.reshape(-1, inputs) @ weight).reshape(kernel, kernel, count, side, side, -1)
            x = np.zeros((count, size, size, channels), np.float32)
            for row, column in np.ndindex(kernel, kernel):
                x[:, row : row + reach : stride, column : column + reach : stride] += spread[
                    row, column
                ]
            x += self.weights[f"decoder/{index}/bias"]
        return np.asarray(np.rint(255 * sigmoid(x)), np.uint8)


@dataclass(frozen=True, eq=False)
class WorldModel(NumpyVae):
    """A trained VAE and MDN-RNN. The MDN-RNN and the controller work on the scaled z."""

    def scale_z(self, z: np.ndarray) -> np.ndarray:
        """Return the VAE's z as the MDN-RNN and the controller take it."""
        return np.asarray((z - self.weights["z/centre"]) / self.weights["z/scale"])

    def unscale_z(self, z: np.ndarray) -> np.ndarray:
        """Return a scaled z as the VAE's decoder takes it."""
        return np.asarray(z * self.weights["z/scale"] + self.weights["z/centre"])

    def initial_lstm_state(self) -> LSTMState:
        """Return the zero state with which an episode begins."""
        return LSTMState(*np.zeros((2, self.config.rnn.hidden), np.float32))

    def lstm_step(
        self, lstm: LSTMState, z: np.ndarray, action: np.ndarray, reward: float | np.ndarray
    ) -> LSTMState:
        """Return the LSTM's next state, from a scaled z [latent], an action and a reward.

        All of them may have the same further axes in front, for several episodes.
        """
        weights = self.weights
        inputs = np.concatenate([z, action, np.expand_dims(reward, -1)], axis=-1, dtype=np.float32)
        gates = inputs @ weights["lstm/weight_ih_l0"].T + lstm.h @ weights["lstm/weight_hh_l0"].T
        gates = gates + weights["lstm/bias_ih_l0"] + weights["lstm/bias_hh_l0"]
        by_gate = gates.reshape(*gates.shape[:-1], 4, -1)
        input_gate, forget_gate, candidate, output_gate = np.moveaxis(by_gate, -2, 0)
        cell = sigmoid(forget_gate) * lstm.cell + sigmoid(input_gate) * np.tanh(candidate)
        return LSTMState(sigmoid(output_gate) * np.tanh(cell), cell)

    def expected_reward(self, h: np.ndarray) -> np.ndarray:
        """Return the reward [...] that the MDN-RNN predicts from h [..., unit]."""
        return sigmoid(h @ self.weights["reward/weight"].T + self.weights["reward/bias"])[..., 0]

    def activity(self, z: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return what the controller would be given, had the agent taken these actions.

        Args:
            z: [episode, decision, latent], scaled.
            actions: [episode, decision, control]

        Returns:
            [episode, decision, z then h]
        """
        h = self.lstm_states(z, actions)[:, :, : self.config.rnn.hidden]
        return np.concatenate([z, h], axis=2)

    def lstm_states(self, z: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return [episode, decision, h then cell], for the same arguments as `activity`."""
        lstm = LSTMState(*np.zeros((2, len(z), self.config.rnn.hidden), np.float32))
        last_action = np.zeros_like(actions[:, 0])
        reward = np.zeros(len(z))
        states = []
        for decision in range(z.shape[1]):
            if self.config.controller.h_after == "this-frame":
                lstm = self.lstm_step(lstm, z[:, decision], last_action, reward)
            elif decision:
                lstm = self.lstm_step(lstm, z[:, decision - 1], last_action, reward)
            last_action = actions[:, decision]
            reward = self.expected_reward(lstm.h)
            states.append(np.hstack(lstm))
        return np.stack(states, axis=1)

    def imagine(
        self, lstm: LSTMState, action: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample the z that follows this action [control].

        Temperature 1 follows the mixture; 0 takes its likeliest Gaussian's mean.
        """
        weights = self.weights
        features = lstm.h
        if self.config.action_comes_late:  # otherwise the LSTM has had it already
            features = (
                weights["transition/weight"] @ np.r_[lstm.h, action] + weights["transition/bias"]
            )
            features = np.maximum(features, 0)
        outputs = weights["mixture/weight"] @ features + weights["mixture/bias"]
        logits, means, log_deviations = outputs.reshape(3, -1, self.config.vae.latent)
        component = (logits + temperature * rng.gumbel(size=logits.shape)).argmax(axis=0)
        chosen = component, np.arange(len(component))
        noise = np.sqrt(temperature) * rng.standard_normal(len(component))
        return np.asarray(means[chosen] + np.exp(log_deviations[chosen]) * noise)

    def for_driving(self) -> "WorldModel":
        """Return the model without the weights that only dreams need, to send to a worker."""
        unused = ("decoder/", "transition/", "mixture/")
        kept = {name: array for name, array in self.weights.items() if not name.startswith(unused)}
        return WorldModel(self.config, kept)


def reward_signal(rewards: np.ndarray, held_steps: int) -> np.ndarray:
    """Return the MDN-RNN's reward: the share of each action's steps that reached a new tile."""
    hits = np.pad(np.heaviside(rewards, 0), (0, -len(rewards) % held_steps))  # NaN stays NaN
    return np.asarray(hits.reshape(-1, held_steps).mean(axis=1), np.float32)


def saved_vae(run: RunFolder) -> NumpyVae:
    """Return a run's trained VAE, which exists after stage II."""
    config = config_of(run)
    done = config.vae.epochs * config.vae_rollouts
    shapes = vae_shapes(config.vae.architecture, config.vae.latent)
    return NumpyVae(
        config, _final_weights(run, "vae", done, shapes, "The VAE is ready after stage II.")
    )


def saved_world_model(run: RunFolder) -> WorldModel:
    """Return a run's trained VAE and MDN-RNN, which exist after stage IV."""
    config = config_of(run)
    waiting = "The MDN-RNN is ready after stage IV."
    rnn = _final_weights(run, "rnn", config.rnn.iterations, config.rnn_shapes, waiting)
    return WorldModel(config, {**saved_vae(run).weights, **rnn})


def _final_weights(
    run: RunFolder, name: str, done: int, shapes: dict[str, tuple[int, ...]], waiting: str
) -> dict[str, np.ndarray]:
    if run.manifest.pruned:
        raise WorkbenchError(f"{run.full_name} keeps only its curves and scores")
    stage = run.stage(name)
    if not run.checkpoints() and done not in stage.parts():
        raise WorkbenchError(waiting)
    part = stage.part(done)
    return {name: part.require_shape(f"weights/{name}", shape) for name, shape in shapes.items()}
