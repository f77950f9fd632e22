"""The network's weights, and the network as a policy in plain numpy.

Training keeps all weights in one array, `parameters`, with a column for each hidden neuron. Its
rows are the inputs, the sending neurons, the hidden bias, the four actions, and the output bias.
"""

from typing import Any

import numpy as np

from workbench.capture.config import CaptureConfig, CaptureRun
from workbench.capture.constants import ACTION_COUNT, ACTIONS
from workbench.capture.scenarios import CaptureStream, generator
from workbench.core.agent import Agent
from workbench.core.policy import Connection, State, Weights
from workbench.store import Arrays


def named_weights(parameters: np.ndarray) -> Weights:
    """Return views into `parameters`, under their public names.

    Returns:
        `input` [neuron, input], `recurrent` [receiver, sender], `hidden_bias` [neuron],
        `output` [action, neuron] and `output_bias` [action].
    """
    neurons = parameters.shape[1]
    inputs = len(parameters) - neurons - ACTION_COUNT - 2
    return {
        "input": parameters[:inputs].T,
        "recurrent": parameters[inputs : inputs + neurons].T,
        "hidden_bias": parameters[inputs + neurons],
        "output": parameters[-1 - ACTION_COUNT : -1],
        "output_bias": parameters[-1, :ACTION_COUNT],
    }


def zero_parameters(config: CaptureConfig) -> np.ndarray:
    """Return an array of zeros in the layout of `parameters`."""
    neurons = config.network.neurons
    return np.zeros((config.task.inputs + neurons + ACTION_COUNT + 2, neurons), np.float32)


def initial_parameters(config: CaptureConfig, seed: int) -> np.ndarray:
    """Draw the first weights: random in and out, and only self-weights between neurons."""
    rng = generator(CaptureStream.FIRST_WEIGHTS, seed)
    parameters = zero_parameters(config)
    weights = named_weights(parameters)
    for name, spread in (
        ("input", config.network.input_spread),
        ("output", config.network.output_spread),
    ):
        weights[name][:] = rng.uniform(-spread, spread, weights[name].shape)
    np.fill_diagonal(weights["recurrent"], config.network.self_weight)
    return parameters


def saved_parameters(config: CaptureConfig, checkpoint: Arrays) -> np.ndarray:
    """Read a checkpoint's weights into the layout of `parameters`."""
    parameters = zero_parameters(config)
    for name, part in named_weights(parameters).items():
        part[:] = checkpoint.require_shape(f"weights/{name}", part.shape)
    return parameters


def saved_weights(run: CaptureRun, checkpoint: int | None) -> Weights:
    """Return copies of a checkpoint's arrays, as `named_weights` names them."""
    parameters = saved_parameters(run.config, run.checkpoint(checkpoint))
    return {name: part.copy() for name, part in named_weights(parameters).items()}


def _sigmoid(u: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(u / 2))


def connections(neurons: int) -> list[Connection]:
    """Return the connections that can be cut: to the Q values, and between the hidden neurons."""
    return [
        Connection("output", "output_bias", ACTIONS),
        Connection("recurrent", "hidden_bias", range(neurons)),
    ]


class ElmanPolicy:
    """The network as a `Policy`, greedy in its Q values. `kernels/elman.py` is the fast version."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.connections = connections(len(weights["hidden_bias"]))

    def with_weights(self, weights: Weights) -> "ElmanPolicy":
        return ElmanPolicy(weights)

    def initial_state(self, n: int) -> State:
        return {"hidden": np.zeros((n, len(self.weights["hidden_bias"])), np.float32)}

    def update(self, observations: np.ndarray, state: State) -> State:
        w = self.weights
        drive = observations @ w["input"].T + state["hidden"] @ w["recurrent"].T + w["hidden_bias"]
        return {"hidden": _sigmoid(drive) - 0.5}

    def outputs(self, observations: np.ndarray, state: State) -> State:
        w = self.weights
        return {"q": _sigmoid(state["hidden"] @ w["output"].T + w["output_bias"])}

    def action(self, observations: np.ndarray, state: State) -> np.ndarray:
        return np.asarray(self.outputs(observations, state)["q"].argmax(axis=1))


class CaptureAgent(Agent):
    """The network in a Gymnasium loop. Its `hidden` lies between -0.5 and 0.5."""

    def __init__(self, weights: Weights) -> None:
        self._policy = ElmanPolicy(weights)
        super().__init__(self._policy)

    def act(self, observation: object, *told: Any, **named: Any) -> int:
        """Update the hidden state from `observation` [input], and return the greedy action."""
        # This policy needs none of `Agent`'s checks, which cost over half as much as its step.
        self.state = self._policy.update(np.asarray(observation)[None], self.state)
        return int(self.q.argmax())

    @property
    def q(self) -> np.ndarray:
        """The last step's Q values, as [action]."""
        return np.asarray(self._policy.outputs(np.empty(0), self.state)["q"][0])
