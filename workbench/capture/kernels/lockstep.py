"""The Elman network's steps and its BPTT, for a group of episodes that advance together.

One episode's steps must wait for each other, which leaves most of the processor idle. Here all of a
group's episodes take step 0, then those that go on take step 1, and so on. Each step of an episode
has a row of the trace. Read `elman.py` first, which does the same for a single episode.

Weights are applied to two rows at a time, and the Q values' sigmoid to four. Blank rows therefore
bring each step's number of rows up to a multiple of four.
"""

from typing import NamedTuple

import numpy as np

from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import ACTION_COUNT
from workbench.capture.kernels import elman
from workbench.capture.kernels.elman import Layers, Trace, add_to_row, centred_sigmoid
from workbench.compute.jit import inline
from workbench.compute.vectors import Rows, as_rows, load, store

EPISODES = 40  # in a group; a multiple of four
NO_ROW = 0  # it stays 0, and stands for the step before an episode's first or after its last
FIRST_ROW = 4


class Links(NamedTuple):
    """How the rows of a trace belong together."""

    before: np.ndarray  # [row]: the row of the same episode's step before
    after: np.ndarray  # [row]: and of its step after
    first_row: np.ndarray  # [step]: a step's rows run from here to the next step's first
    q_rows: Rows  # the trace's Q values, as one vector for four rows


def new_trace(task: CaptureTaskConfig, neurons: int) -> tuple[Trace, Links]:
    """Allocate a trace and its links for a group of the longest episodes."""
    rows = FIRST_ROW + EPISODES * task.max_steps
    trace = elman.trace_of_length(rows, neurons)
    links = Links(
        before=np.zeros(rows, np.uint32),
        after=np.zeros(rows, np.uint32),
        first_row=np.full(task.max_steps + 1, FIRST_ROW),
        q_rows=as_rows(trace.q.reshape(-1, 4 * ACTION_COUNT)),
    )
    return trace, links


@inline
def link(links: Links, row: int, before: int) -> None:
    """Make `row` the newest step of the episode that was last at the row `before`."""
    links.before[row] = before
    links.after[row] = NO_ROW
    links.after[before] = row


@inline
def end_step(trace: Trace, links: Links, step: int, count: int) -> None:
    """Pad a step with blank rows, once its `count` rows are linked and have their inputs."""
    first = links.first_row[step]
    links.first_row[step + 1] = first + count + -count % 4
    for blank in range(first + count, links.first_row[step + 1]):
        link(links, blank, NO_ROW)
        trace.active[blank] = 0
        trace.output_error[blank] = 0


@inline
def _rows_of(links: Links, step: int, stride: int) -> range:
    """Return a step's rows, unsigned so that numba adds no test for a negative index."""
    first, end = links.first_row[step], links.first_row[step + 1]
    return range(np.uint64(first), np.uint64(end), np.uint64(stride))


@inline
def _multiply(values: Rows, linked: np.ndarray, weights: Rows, links: Links, step: int) -> None:
    """Set values[row] = values[linked[row]] @ weights, for each of a step's rows."""
    for row in _rows_of(links, step, 2):
        next_row = row + np.uint64(1)
        x, next_x = values[linked[row]].unit, values[linked[next_row]].unit
        product = next_product = load(values, NO_ROW)
        for k in range(len(weights)):
            w = load(weights, k)
            product += x[k] * w
            next_product += next_x[k] * w
        store(values, row, product)
        store(values, next_row, next_product)


@inline
def forward(net: Layers, trace: Trace, links: Links, step: int) -> None:
    """Compute the hidden outputs and Q values of a step's rows, from their inputs."""
    _multiply(trace.hidden, links.before, net.recurrent, links, step)
    for row in _rows_of(links, step, 1):
        u = load(trace.hidden, row) + load(net.hidden_bias, 0)
        store(trace.hidden, row, elman.with_inputs(net, trace, row, u))
    for row in _rows_of(links, step, 1):
        store(trace.hidden, row, centred_sigmoid(load(trace.hidden, row)))
    for row in _rows_of(links, step, 1):
        hidden = load(trace.hidden, row)
        for action in range(ACTION_COUNT):
            trace.q[row, action] = elman.output_drive(net, hidden, action)
    for k in range(links.first_row[step] // 4, links.first_row[step + 1] // 4):
        store(links.q_rows, k, centred_sigmoid(load(links.q_rows, k)) + 0.5)


@inline
def backpropagate(net: Layers, trace: Trace, links: Links, steps: int) -> None:
    """Carry the output errors of the first `steps` steps back to the start of the episodes."""
    for step in range(steps - 1, -1, -1):
        _multiply(trace.hidden_error, links.after, trace.feedback, links, step)
        for row in _rows_of(links, step, 1):
            error = load(trace.hidden_error, row)
            error += trace.output_error[row] * load(net.output, trace.action[row])
            hidden = load(trace.hidden, row)
            store(trace.hidden_error, row, error * (0.25 - hidden * hidden))


@inline
def add_negative_gradient(into: Layers, trace: Trace, links: Links, steps: int) -> None:
    """Add each layer's negative gradient over the first `steps` steps to `into`."""
    end = np.uint64(links.first_row[steps])
    for row in range(np.uint64(FIRST_ROW), end):
        elman.descend_in_and_out(into, trace, row, 1.0, 1.0)

    neurons = len(into.recurrent)
    for sender in range(0, neurons, 2):
        next_sender = min(sender + 1, neurons - 1)
        change = next_change = load(trace.hidden, NO_ROW)
        for row in range(np.uint64(links.first_row[1]), end):
            error = load(trace.hidden_error, row)
            sent = trace.hidden[links.before[row]].unit
            change += sent[sender] * error
            next_change += sent[next_sender] * error
        add_to_row(into.recurrent, sender, change)
        if next_sender != sender:
            add_to_row(into.recurrent, next_sender, next_change)
