"""The Elman network: one step forward, and back-propagation through time."""

import math
from typing import NamedTuple

import numpy as np

from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import ACTION_COUNT
from workbench.compute.jit import inline
from workbench.compute.vectors import Rows, Vector, clip, load, store, total, zero_rows

MOST_ACTIVE_INPUTS = 12


class Layers(NamedTuple):
    """Views into the parameters (see `network.py`), or into their gradient."""

    input: Rows  # row i: from input i to every neuron
    recurrent: Rows  # row j: from neuron j to every neuron
    hidden_bias: Rows  # one row
    output: Rows  # row a: from every neuron to action a
    output_bias: Rows  # one row, of which the first four values are used


class Trace(NamedTuple):
    """One episode's activity, which BPTT walks back through. Row t belongs to step t."""

    active: np.ndarray  # how many inputs are not zero
    units: np.ndarray  # which ones
    values: np.ndarray  # and their values
    hidden: Rows
    q: np.ndarray
    action: np.ndarray
    output_error: np.ndarray  # -dLoss/du at the chosen action's output
    hidden_error: Rows  # -dLoss/du at the hidden neurons
    feedback: Rows  # the recurrent weights with row = receiver, as errors travel


def new_trace(task: CaptureTaskConfig, neurons: int) -> Trace:
    """Allocate a trace for the longest episode, since a kernel allocates nothing itself."""
    return trace_of_length(task.max_steps + 1, neurons)


def trace_of_length(steps: int, neurons: int) -> Trace:
    """Allocate a trace with so many rows."""
    return Trace(
        active=np.zeros(steps, np.uint32),
        units=np.zeros((steps, MOST_ACTIVE_INPUTS), np.uint32),
        values=np.zeros((steps, MOST_ACTIVE_INPUTS), np.float32),
        hidden=zero_rows(steps, neurons),
        q=np.zeros((steps, ACTION_COUNT), np.float32),
        action=np.zeros(steps, np.uint32),
        output_error=np.zeros(steps, np.float32),
        hidden_error=zero_rows(steps, neurons),
        feedback=zero_rows(neurons, neurons),
    )


@inline
def layers_of(parameters: Rows) -> Layers:
    """Return each layer's view into the parameters."""
    output = len(parameters) - 1 - ACTION_COUNT
    bias = output - 1
    recurrent = bias - len(parameters[0].unit)
    return Layers(
        parameters[:recurrent],
        parameters[recurrent:bias],
        parameters[bias:output],
        parameters[output:-1],
        parameters[-1:],
    )


@inline
def centred_sigmoid(u: Vector) -> Vector:
    """Return sigmoid(u) - 0.5 to float32 precision, by arithmetic that stays in registers."""
    x = clip(u, -18, 18) * (1 / 64)
    m = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(6):  # m is exp(x) - 1, and each pass doubles x
        m *= m + 2
    return m / (2 * m + 4)


@inline
def with_inputs(net: Layers, trace: Trace, t: int, u: Vector) -> Vector:
    """Return u plus what step t's inputs send to each neuron."""
    for k in range(trace.active[t]):
        u += trace.values[t, k] * load(net.input, trace.units[t, k])
    return u


@inline
def forward(net: Layers, trace: Trace, t: int) -> None:
    """Compute step t's hidden outputs and Q values from its inputs and the step before."""
    u = with_inputs(net, trace, t, load(net.hidden_bias, 0))
    if t > 0:  # an episode starts with every neuron at 0
        previous = trace.hidden[t - 1].unit
        for sender in range(len(previous)):
            u += previous[sender] * load(net.recurrent, sender)
    store(trace.hidden, t, centred_sigmoid(u))
    read_out(net, trace, t)


@inline
def output_drive(net: Layers, hidden: Vector, action: int) -> np.float32:
    """Return an action's Q value before its sigmoid."""
    drive: np.float32 = total(hidden * load(net.output, action)) + net.output_bias[0].unit[action]
    return drive


@inline
def read_out(net: Layers, trace: Trace, t: int) -> None:
    """Compute step t's Q values from its hidden outputs."""
    hidden = load(trace.hidden, t)
    for action in range(ACTION_COUNT):
        trace.q[t, action] = 1 / (1 + math.exp(-output_drive(net, hidden, action)))


@inline
def best_action(trace: Trace, t: int) -> int:
    """Return the action with the highest Q value at step t."""
    best = 0
    for action in range(1, ACTION_COUNT):
        if trace.q[t, action] > trace.q[t, best]:
            best = action
    return best


@inline
def explore(trace: Trace, t: int, epsilon: float, noise: float, rng: np.random.Generator) -> int:
    """Choose an action as the paper does: noise on each Q value, then ε-greedy."""
    if rng.random() < epsilon:
        return int(rng.random() * ACTION_COUNT)
    best, best_value = 0, -math.inf
    for action in range(ACTION_COUNT):
        value = trace.q[t, action] + noise * (2 * rng.random() - 1)
        if value > best_value:
            best, best_value = action, value
    return best


@inline
def prepare_feedback(net: Layers, trace: Trace) -> None:
    """Transpose the recurrent weights for `backpropagate`. Call this after they change."""
    neurons = len(net.recurrent[0].unit)
    for receiver in range(neurons):
        for sender in range(neurons):
            trace.feedback[receiver].unit[sender] = net.recurrent[sender].unit[receiver]


@inline
def backpropagate(net: Layers, trace: Trace, steps: int) -> None:
    """Carry the output errors of the first `steps` steps back to the start of the episode."""
    for t in range(steps - 1, -1, -1):
        error = trace.output_error[t] * load(net.output, trace.action[t])
        if t + 1 < steps:
            later = trace.hidden_error[t + 1].unit
            for receiver in range(len(later)):
                error += later[receiver] * load(trace.feedback, receiver)
        hidden = load(trace.hidden, t)
        store(trace.hidden_error, t, error * (0.25 - hidden * hidden))


@inline
def add_to_row(rows: Rows, index: int, change: Vector) -> None:
    """Add `change` to one row, in place."""
    store(rows, index, load(rows, index) + change)


@inline
def descend_in_and_out(
    into: Layers, trace: Trace, t: int, input_rate: float, output_rate: float
) -> None:
    """Do what `descend` does for step t alone, and for all but the recurrent weights."""
    error = input_rate * load(trace.hidden_error, t)
    add_to_row(into.hidden_bias, 0, error)
    for k in range(trace.active[t]):
        add_to_row(into.input, trace.units[t, k], trace.values[t, k] * error)
    output_error = output_rate * trace.output_error[t]
    if output_error != 0:
        add_to_row(into.output, trace.action[t], output_error * load(trace.hidden, t))
        into.output_bias[0].unit[trace.action[t]] += output_error


@inline
def descend(
    into: Layers,
    trace: Trace,
    steps: int,
    input_rate: float,
    feedback_rate: float,
    output_rate: float,
) -> None:
    """Add each layer's negative gradient over `steps` steps, times its rate, to `into`."""
    for t in range(steps):
        descend_in_and_out(into, trace, t, input_rate, output_rate)
    if steps == 1:
        return
    for sender in range(len(into.recurrent)):
        change = trace.hidden[0].unit[sender] * load(trace.hidden_error, 1)
        for t in range(2, steps):
            change += trace.hidden[t - 1].unit[sender] * load(trace.hidden_error, t)
        add_to_row(into.recurrent, sender, feedback_rate * change)
