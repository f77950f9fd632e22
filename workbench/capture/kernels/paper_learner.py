"""The paper's learner: online Q-learning, with BPTT and an SGD step after every action."""

from typing import Any

import numpy as np

from workbench.capture.config import CaptureConfig
from workbench.capture.kernels import elman, world
from workbench.capture.kernels.records import as_record, task_record
from workbench.capture.schedule import Schedule, schedule_at
from workbench.compute.jit import kernel
from workbench.compute.vectors import Rows, aligned_copy, as_rows

_SCHEDULE_EVERY = 100  # episodes between changes of the rates and the exploration


def train(
    config: CaptureConfig,
    parameters: np.ndarray,
    trained: int,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Train on these scenarios, and return the new weights and the sum of the rewards."""
    parameters = aligned_copy(parameters)
    task = task_record(config.task)
    learner = as_record(config.learner)
    trace = elman.new_trace(config.task, config.network.neurons)
    reward_sum = 0.0
    for start in range(0, len(scenarios), _SCHEDULE_EVERY):
        schedule = schedule_at(config, trained + start)
        chunk = scenarios[start : start + _SCHEDULE_EVERY]
        reward_sum += learn(as_rows(parameters), task, learner, schedule, trace, chunk, rng)
    return parameters, reward_sum


@kernel
def learn(
    parameters: Rows,
    task: world.Task,
    learner: Any,
    schedule: Schedule,
    trace: elman.Trace,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Play the scenarios, changing `parameters` as they go. Returns the sum of their rewards."""
    net = elman.layers_of(parameters)
    reward_sum = 0.0
    for episode in range(len(scenarios)):
        scenario = scenarios[episode]
        state = world.launch(task, scenario)
        t = 0
        over = False
        trace.active[0] = world.observe(task, scenario, state, trace.units[0], trace.values[0])
        while not over:
            elman.forward(net, trace, t)
            action = elman.explore(trace, t, schedule.epsilon, schedule.noise, rng)
            state, reward, over = world.act(task, state, action, t)

            # Equation 1: T = r + γ max Q(next)
            target = reward
            if not over:
                trace.active[t + 1] = world.observe(
                    task, scenario, state, trace.units[t + 1], trace.values[t + 1]
                )
                elman.forward(net, trace, t + 1)
                target += learner.discount * trace.q[t + 1, elman.best_action(trace, t + 1)]
            target = max(target, learner.target_floor)

            # The loss is (T - Q)² / 2 at the chosen action, at this step alone.
            q = trace.q[t, action]
            trace.action[t] = action
            trace.output_error[t] = (target - q) * q * (1 - q)
            elman.prepare_feedback(net, trace)
            elman.backpropagate(net, trace, t + 1)
            elman.descend(
                net, trace, t + 1, schedule.input_rate, schedule.feedback_rate, schedule.output_rate
            )
            trace.output_error[t] = 0
            t += 1
        reward_sum += reward
    return reward_sum
