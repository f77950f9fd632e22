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

# Rows of the parameters (see `network.py`).
_TO_HIDDEN = slice(-1 - ACTION_COUNT)
_TO_OUTPUT = slice(-1 - ACTION_COUNT, -1)
_SIDES = ("sender", "receiver", "output")
_COVARIANCE_EVERY = 4  # updates; they change slowly


def initial_state(parameters: np.ndarray) -> OptimiserState:
    """Return Adam's two moments, and a covariance and eigenbasis for each side of the weights."""
    senders, neurons = parameters[_TO_HIDDEN].shape
    state = {"mean": np.zeros_like(parameters), "mean_square": np.zeros_like(parameters)}
    for side, size in zip(_SIDES, (senders, neurons, neurons), strict=True):
        state[f"{side}_covariance"] = np.zeros((size, size), np.float32)
        state[f"{side}_basis"] = np.eye(size, dtype=np.float32)
    return state


def update(
    parameters: np.ndarray,
    negative_gradient: np.ndarray,
    state: OptimiserState,
    learner: FastLearnerConfig,
    schedule: Schedule,
    updates: int,
) -> None:
    """Take one step, changing `parameters` and `state` in place.

    Args:
        parameters: All the weights, as `network.py` lays them out.
        negative_gradient: The loss's negative gradient, in the same shape.
        state: From `initial_state`.
        learner: The optimiser's settings.
        schedule: The present learning rates.
        updates: How many steps came before this one.
    """
    norm = float(np.linalg.norm(negative_gradient))
    clipping = learner.gradient_limit / max(norm, learner.gradient_limit)
    negative_gradient = negative_gradient * clipping
    if learner.rotate_every and updates % _COVARIANCE_EVERY == 0:
        _follow_covariances(negative_gradient, state, learner.memory)
    if learner.rotate_every and updates % learner.rotate_every == 0:
        _renew_bases(state)

    rotated = _into_bases(negative_gradient, state)
    mean, mean_square = state["mean"], state["mean_square"]
    mean += (1 - learner.momentum) * (rotated - mean)
    mean_square += (1 - learner.memory) * (rotated**2 - mean_square)
    count = updates + 1
    root_mean_square = np.sqrt(mean_square / (1 - learner.memory**count)) + 1e-8
    step = _out_of_bases(mean / root_mean_square, state) / (1 - learner.momentum**count)

    warm_up_factor = count / max(count, learner.warm_up)
    changes = network.named_weights(step)
    weights = network.named_weights(parameters)
    for name, rate, decay in (
        ("input", schedule.input_rate, learner.input_decay),
        ("recurrent", schedule.feedback_rate, learner.feedback_decay),
        ("hidden_bias", schedule.input_rate, 0.0),
        ("output", schedule.output_rate, 0.0),
        ("output_bias", schedule.output_rate, 0.0),
    ):
        weights[name] += warm_up_factor * rate * (changes[name] - decay * weights[name])


def _follow_covariances(
    negative_gradient: np.ndarray, state: OptimiserState, memory: float
) -> None:
    to_hidden, to_output = negative_gradient[_TO_HIDDEN], negative_gradient[_TO_OUTPUT]
    for side, part in zip(_SIDES, (to_hidden, to_hidden.T, to_output.T), strict=True):
        covariance = state[f"{side}_covariance"]
        covariance += (1 - memory) * (part @ part.T - covariance)


def _renew_bases(state: OptimiserState) -> None:
    mean = _out_of_bases(state["mean"], state)
    for side in _SIDES:
        state[f"{side}_basis"][:] = np.linalg.eigh(state[f"{side}_covariance"]).eigenvectors
    state["mean"][:] = _into_bases(mean, state)


def _into_bases(array: np.ndarray, state: OptimiserState) -> np.ndarray:
    to_hidden = state["sender_basis"].T @ array[_TO_HIDDEN] @ state["receiver_basis"]
    return np.concatenate([to_hidden, array[_TO_OUTPUT] @ state["output_basis"], array[-1:]])


def _out_of_bases(array: np.ndarray, state: OptimiserState) -> np.ndarray:
    to_hidden = state["sender_basis"] @ array[_TO_HIDDEN] @ state["receiver_basis"].T
    return np.concatenate([to_hidden, array[_TO_OUTPUT] @ state["output_basis"].T, array[-1:]])
