"""The network's weights, and the network as an agent in plain numpy.

Training keeps all weights in one table with a column for each hidden neuron. Its rows are the
inputs, the sending neurons, the hidden bias, the four actions, and the output bias.
"""

import numpy as np

from workbench.capture.config import CaptureConfig, config_of
from workbench.capture.scenarios import Stream, generator
from workbench.capture.constants import ACTION_COUNT
from workbench.store import Arrays, RunFolder

Weights = dict[str, np.ndarray]


def named(table: np.ndarray) -> Weights:
    """Views into the table under their public names. In each matrix, row = receiver."""
    neurons = table.shape[1]
    inputs = len(table) - neurons - ACTION_COUNT - 2
    return {
        "input": table[:inputs].T,
        "recurrent": table[inputs : inputs + neurons].T,
        "hidden_bias": table[inputs + neurons],
        "output": table[-1 - ACTION_COUNT : -1],
        "output_bias": table[-1, :ACTION_COUNT],
    }


def empty_table(config: CaptureConfig) -> np.ndarray:
    neurons = config.network.neurons
    return np.zeros((config.task.inputs + neurons + ACTION_COUNT + 2, neurons), np.float32)


def first_table(config: CaptureConfig, seed: int) -> np.ndarray:
    rng = generator(Stream.FIRST_WEIGHTS, seed)
    table = empty_table(config)
    weights = named(table)
    for name, spread in (
        ("input", config.network.input_spread),
        ("output", config.network.output_spread),
    ):
        weights[name][:] = rng.uniform(-spread, spread, weights[name].shape)
    np.fill_diagonal(weights["recurrent"], config.network.self_weight)
    return table


def saved_table(config: CaptureConfig, checkpoint: Arrays) -> np.ndarray:
    table = empty_table(config)
    for name, part in named(table).items():
        part[:] = checkpoint.shaped(f"weights/{name}", part.shape)
    return table


def saved_weights(run: RunFolder, checkpoint: int | None) -> Weights:
    table = saved_table(config_of(run), run.checkpoint(checkpoint))
    return {name: part.copy() for name, part in named(table).items()}


def _sigmoid(u: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(u / 2))


class Agent:
    """Acts greedily on Gymnasium's observations. `hidden` and `q` hold the last step's activity."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.reset()

    def reset(self) -> None:
        self.hidden = np.zeros_like(self._weights["hidden_bias"])
        self.q = np.full(ACTION_COUNT, np.nan)

    def act(self, observation: np.ndarray) -> int:
        w = self._weights
        self.hidden = (
            _sigmoid(w["input"] @ observation + w["recurrent"] @ self.hidden + w["hidden_bias"])
            - 0.5
        )
        self.q = _sigmoid(w["output"] @ self.hidden + w["output_bias"])
        return int(np.argmax(self.q))


def saved_agent(run: RunFolder, checkpoint: int | None) -> Agent:
    return Agent(saved_weights(run, checkpoint))
