"""Greedy episodes, for scoring and for saving."""

import math
from typing import NamedTuple

import numpy as np

from workbench.capture import network
from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import ACTION_COUNT, CATCH, CAUGHT, ESCAPED, MISSED, TIMED_OUT
from workbench.capture.kernels import elman, world
from workbench.capture.kernels.records import task_record
from workbench.compute.jit import kernel
from workbench.compute.vectors import Rows, aligned_copy, as_rows

ENDING = np.dtype(
    [("reward", "f8"), ("distance", "f8"), ("agent_y", "f8"), ("length", "i8"), ("outcome", "i8")]
)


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
    parameters: Rows,
    first_bias: Rows,
    task: world.Task,
    trace: elman.Trace,
    scenarios: np.ndarray,
    imposed: np.ndarray,
    resets: np.ndarray,
    carried: np.ndarray,
    forced: np.ndarray,
    lingering: bool,
    endings: np.ndarray,
    steps: Steps,
) -> None:
    net = elman.layers_of(parameters)
    first_net = elman.Layers(net.input, net.recurrent, first_bias, net.output, net.output_bias)
    row = 0
    for episode in range(len(scenarios)):
        scenario = scenarios[episode]
        state = world.launch(task, scenario)
        t = 0
        over = False
        while not over:
            trace.active[t] = world.observe(task, scenario, state, trace.units[t], trace.values[t])
            if t > 0 and resets[t]:
                trace.hidden[t - 1].unit[:] = 0
            if t > 0 and len(carried) and not math.isnan(carried[episode, t - 1, 0]):
                for neuron, value in enumerate(carried[episode, t - 1]):
                    trace.hidden[t - 1].unit[neuron] = value
            elman.forward(first_net if t == 0 else net, trace, t)
            if len(imposed):
                hidden = trace.hidden[t].unit
                for neuron, value in enumerate(imposed[episode % len(imposed), t]):
                    hidden[neuron] = hidden[neuron] if math.isnan(value) else value
                elman.read_out(net, trace, t)
            action = elman.best_action(trace, t) if forced[t] < 0 else forced[t]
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
                steps.action[row] = action
                steps.reward[row] = reward
                steps.object_x[row] = seen.x
                steps.object_y[row] = seen.y
                steps.agent_y[row] = seen.agent_y
            row += 1
            t += 1

        ending = endings[episode]
        ending.reward = reward
        ending.distance = world.distance(task, seen)
        ending.agent_y = seen.agent_y
        ending.length = t
        if action == CATCH:
            ending.outcome = CAUGHT if reward > 0 else MISSED
        else:
            ending.outcome = ESCAPED if state.x > task.field_width else TIMED_OUT


def play(
    parameters: np.ndarray,
    task: CaptureTaskConfig,
    scenarios: np.ndarray,
    record: bool = False,
    imposed: np.ndarray | None = None,
    lingering: bool = False,
    first_bias: np.ndarray | None = None,
    resets: np.ndarray | None = None,
    forced: np.ndarray | None = None,
    carried: np.ndarray | None = None,
) -> tuple[np.ndarray, Steps]:
    """Play one episode in each scenario, always taking the action with the highest Q value.

    Args:
        parameters: All the weights, as `network.py` lays them out.
        task: The rules.
        scenarios: [episode]
        record: Whether to keep every step.
        imposed: [episode or 1, step, neuron]: outputs to impose, with NaN where a neuron is free.
        lingering: Whether the object waits unseen at the field's end, instead of escaping.
        first_bias: [neuron]: the hidden bias at step 0, if it is not that of `parameters`.
        resets: [step]: whether every neuron goes back to 0 before that step.
        forced: [step]: the action to take, or -1 where the network chooses.
        carried: [episode, step, neuron]: outputs to carry from that step to the next in place of
            the network's own, or NaN.

    Returns:
        An `ENDING` for each episode, and the steps, of which there are none without `record`.
    """
    rows = len(scenarios) * task.max_steps if record else 0
    neurons = parameters.shape[1]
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
    imposed = np.zeros((0, task.max_steps, neurons)) if imposed is None else imposed
    assert imposed.shape[1:] == (task.max_steps, neurons)
    if first_bias is None:
        first_bias = network.named_weights(parameters)["hidden_bias"]
    endings = np.zeros(len(scenarios), ENDING)
    _play(
        as_rows(aligned_copy(parameters)),
        as_rows(aligned_copy(first_bias[None])),
        task_record(task),
        elman.new_trace(task, neurons),
        scenarios,
        np.ascontiguousarray(imposed, np.float32),
        np.zeros(task.max_steps, bool) if resets is None else resets,
        np.ascontiguousarray(np.zeros((0, 0, 0)) if carried is None else carried, np.float32),
        np.full(task.max_steps, -1) if forced is None else forced,
        lingering,
        endings,
        steps,
    )
    return endings, Steps(*(column[: endings["length"].sum()] for column in steps))
