"""The fast learner's optimiser: Adam, run in the eigenbasis of the gradients' covariance.

The method is from Vyas and others, "SOAP: Improving and Stabilizing Shampoo using Adam". It suits
this network because neighbouring inputs, and many hidden neurons, move together.
"""

import numpy as np

from workbench.capture import network
from workbench.capture.config import FastLearnerConfig
from workbench.capture.constants import ACTION_COUNT
from workbench.capture.schedule import Schedule

OptimiserState = dict[str, np.ndarray]

# Rows of the table of weights (see `network.py`).
_TO_HIDDEN, _TO_OUTPUT = slice(-1 - ACTION_COUNT), slice(-1 - ACTION_COUNT, -1)
_SIDES = ("sender", "receiver", "output")
_COVARIANCE_EVERY = 4  # updates; they change slowly


def first_state(table: np.ndarray) -> OptimiserState:
    senders, neurons = table[_TO_HIDDEN].shape
    state = {"mean": np.zeros_like(table), "mean_square": np.zeros_like(table)}
    for side, size in zip(_SIDES, (senders, neurons, neurons), strict=True):
        state[f"{side}_covariance"] = np.zeros((size, size), np.float32)
        state[f"{side}_basis"] = np.eye(size, dtype=np.float32)
    return state


def update(
    table: np.ndarray,
    downhill: np.ndarray,
    state: OptimiserState,
    learner: FastLearnerConfig,
    now: Schedule,
    updates: int,
) -> None:
    """Move `table` one step, in place. `updates` counts the steps before this one."""
    downhill = downhill * (
        learner.gradient_limit / max(float(np.linalg.norm(downhill)), learner.gradient_limit)
    )
    if learner.rotate_every and updates % _COVARIANCE_EVERY == 0:
        _follow_covariances(downhill, state, learner.memory)
    if learner.rotate_every and updates % learner.rotate_every == 0:
        _renew_bases(state)

    rotated = _into_bases(downhill, state)
    mean, mean_square = state["mean"], state["mean_square"]
    mean += (1 - learner.momentum) * (rotated - mean)
    mean_square += (1 - learner.memory) * (rotated**2 - mean_square)
    count = updates + 1
    typical = np.sqrt(mean_square / (1 - learner.memory**count)) + 1e-8
    step = _out_of_bases(mean / typical, state) / (1 - learner.momentum**count)

    warmed = count / max(count, learner.warm_up)
    changes, weights = network.named(step), network.named(table)
    for name, rate, decay in (
        ("input", now.input_rate, learner.input_decay),
        ("recurrent", now.feedback_rate, learner.feedback_decay),
        ("hidden_bias", now.input_rate, 0.0),
        ("output", now.output_rate, 0.0),
        ("output_bias", now.output_rate, 0.0),
    ):
        weights[name] += warmed * rate * (changes[name] - decay * weights[name])


def _follow_covariances(downhill: np.ndarray, state: OptimiserState, memory: float) -> None:
    to_hidden, to_output = downhill[_TO_HIDDEN], downhill[_TO_OUTPUT]
    for side, part in zip(_SIDES, (to_hidden, to_hidden.T, to_output.T), strict=True):
        covariance = state[f"{side}_covariance"]
        covariance += (1 - memory) * (part @ part.T - covariance)


def _renew_bases(state: OptimiserState) -> None:
    mean = _out_of_bases(state["mean"], state)
    for side in _SIDES:
        state[f"{side}_basis"][:] = np.linalg.eigh(state[f"{side}_covariance"]).eigenvectors
    state["mean"][:] = _into_bases(mean, state)


def _into_bases(table: np.ndarray, state: OptimiserState) -> np.ndarray:
    to_hidden = state["sender_basis"].T @ table[_TO_HIDDEN] @ state["receiver_basis"]
    return np.concatenate([to_hidden, table[_TO_OUTPUT] @ state["output_basis"], table[-1:]])


def _out_of_bases(table: np.ndarray, state: OptimiserState) -> np.ndarray:
    to_hidden = state["sender_basis"] @ table[_TO_HIDDEN] @ state["receiver_basis"].T
    return np.concatenate([to_hidden, table[_TO_OUTPUT] @ state["output_basis"].T, table[-1:]])
