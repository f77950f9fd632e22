"""Greedy episodes, for scoring and for saving."""

import math
from typing import NamedTuple

import numpy as np

from workbench.capture.config import TaskConfig
from workbench.capture.constants import ACTION_COUNT, CATCH, CAUGHT, ESCAPED, MISSED, TIMED_OUT
from workbench.capture.kernels import elman, world
from workbench.capture.kernels.records import task_record
from workbench.compute.jit import kernel
from workbench.compute.vectors import Rows, aligned, as_rows

ENDING = np.dtype([("reward", "f8"), ("distance", "f8"), ("length", "i8"), ("outcome", "i8")])


class Steps(NamedTuple):
    """The steps of many episodes, end to end."""

    observation: np.ndarray
    hidden: np.ndarray
    q: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    object_x: np.ndarray
    object_y: np.ndarray
    agent_y: np.ndarray


@kernel
def _play(
    table: Rows,
    first_bias: Rows,
    task: world.Task,
    trace: elman.Trace,
    scenarios: np.ndarray,
    held: np.ndarray,
    lingering: bool,
    endings: np.ndarray,
    steps: Steps,
) -> None:
    net = elman.layers_of(table)
    first_net = elman.Layers(net.input, net.recurrent, first_bias, net.output, net.output_bias)
    row = 0
    for episode in range(len(scenarios)):
        scenario, ending = scenarios[episode], endings[episode]
        state, t, over = world.launch(task, scenario), 0, False
        while not over:
            trace.active[t] = world.observe(task, scenario, state, trace.units[t], trace.values[t])
            elman.forward(first_net if t == 0 else net, trace, t)
            if len(held):
                hidden = trace.hidden[t].unit
                for neuron, value in enumerate(held[episode % len(held), t]):
                    hidden[neuron] = hidden[neuron] if math.isnan(value) else value
                elman.read_out(net, trace, t)
            action = elman.best_action(trace, t)
            seen = state
            state, reward, over = world.act(task, seen, action, t)
            if lingering and action != CATCH:  # the object waits, unseen, at the field's end
                state = world.State(
                    min(state.x, task.field_width),
                    state.y,
                    state.velocity_x,
                    state.velocity_y,
                    state.agent_y,
                )
                over = t + 1 == task.max_steps
            if row < len(steps.action):
                for k in range(trace.active[t]):
                    steps.observation[row, trace.units[t, k]] = trace.values[t, k]
                for neuron, output in enumerate(trace.hidden[t].unit):
                    steps.hidden[row, neuron] = output
                for choice in range(ACTION_COUNT):
                    steps.q[row, choice] = trace.q[t, choice]
                steps.action[row], steps.reward[row] = action, reward
                steps.object_x[row], steps.object_y[row], steps.agent_y[row] = (
                    seen.x,
                    seen.y,
                    seen.agent_y,
                )
            row, t = row + 1, t + 1

        ending.reward, ending.distance, ending.length = reward, world.distance(task, seen), t
        if action == CATCH:
            ending.outcome = CAUGHT if reward > 0 else MISSED
        else:
            ending.outcome = ESCAPED if state.x > task.field_width else TIMED_OUT


def play(
    table: np.ndarray,
    task: TaskConfig,
    scenarios: np.ndarray,
    record: bool = False,
    held: np.ndarray | None = None,
    lingering: bool = False,
    first_bias: np.ndarray | None = None,
) -> tuple[np.ndarray, Steps]:
    """How each episode ended, and every step if `record` is set.

    `held` is [episode or all, step, neuron]: outputs to impose, and NaN elsewhere.
    `first_bias` is [neuron]: the hidden bias at step 0, if it is not the table's.
    """
    rows, neurons = record * len(scenarios) * task.max_steps, table.shape[1]
    steps = Steps(
        observation=np.zeros((rows, task.inputs), np.float32),
        hidden=np.zeros((rows, neurons), np.float32),
        q=np.zeros((rows, ACTION_COUNT), np.float32),
        action=np.zeros(rows, np.int8),
        reward=np.zeros(rows),
        object_x=np.zeros(rows),
        object_y=np.zeros(rows),
        agent_y=np.zeros(rows),
    )
    held = np.zeros((0, task.max_steps, neurons)) if held is None else held
    assert held.shape[1:] == (task.max_steps, neurons)
    if first_bias is None:
        first_bias = table[-2 - ACTION_COUNT]  # the hidden bias; see network.py
    endings = np.zeros(len(scenarios), ENDING)
    _play(
        as_rows(aligned(table)),
        as_rows(aligned(first_bias[None])),
        task_record(task),
        elman.new_trace(task, neurons),
        scenarios,
        np.ascontiguousarray(held, np.float32),
        lingering,
        endings,
        steps,
    )
    return endings, Steps(*(column[: endings["length"].sum()] for column in steps))
