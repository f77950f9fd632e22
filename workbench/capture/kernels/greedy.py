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
from workbench.compute.state_maps import apply_maps
from workbench.compute.vectors import Rows, aligned_copy, as_rows
from workbench.core.edits import NO_EDITS, Edits, EditTables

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
    edits: EditTables,
    scratch: np.ndarray,
    lingering: bool,
    endings: np.ndarray,
    steps: Steps,
) -> None:
    net = elman.layers_of(parameters)
    first_net = elman.Layers(net.input, net.recurrent, first_bias, net.output, net.output_bias)
    imposed, forced = edits.imposed, edits.forced
    row = 0
    for episode in range(len(scenarios)):
        scenario = scenarios[episode]
        state = world.launch(task, scenario)
        t = 0
        over = False
        while not over:
            trace.active[t] = world.observe(task, scenario, state, trace.units[t], trace.values[t])
            if t > 0 and len(edits.mapped):
                apply_maps(edits, episode, t, trace.hidden[t - 1].unit, scratch)
            elman.forward(first_net if t == 0 else net, trace, t)
            if len(imposed):
                hidden = trace.hidden[t].unit
                for neuron, value in enumerate(imposed[episode % len(imposed), t]):
                    hidden[neuron] = hidden[neuron] if math.isnan(value) else value
                elman.read_out(net, trace, t)
            action = elman.best_action(trace, t)
            if len(forced) and not math.isnan(forced[t, 0]):
                action = int(forced[t, 0])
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
    edits: Edits = NO_EDITS,
    lingering: bool = False,
) -> tuple[np.ndarray, Steps]:
    """Play one episode in each scenario, always taking the action with the highest Q value.

    Args:
        parameters: All the weights, as `network.py` lays them out.
        task: The rules.
        scenarios: [episode]
        record: Whether to keep every step.
        edits: What to change. Step 0 keeps the original hidden bias, since there is no earlier
            activity for a cut to remove.
        lingering: Whether the object waits unseen at the field's end, instead of escaping.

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
    first_bias = network.named_weights(parameters)["hidden_bias"]
    if edits.weights:
        parameters = parameters.copy()
        for name, array in edits.weights.items():
            network.named_weights(parameters)[name][:] = array
    endings = np.zeros(len(scenarios), ENDING)
    _play(
        as_rows(aligned_copy(parameters)),
        as_rows(aligned_copy(first_bias[None])),
        task_record(task),
        elman.new_trace(task, neurons),
        scenarios,
        edits.as_tables(task.max_steps, neurons, variables=neurons, numbers=1),
        np.zeros(neurons, np.float32),
        lingering,
        endings,
        steps,
    )
    return endings, Steps(*(column[: endings["length"].sum()] for column in steps))
