"""The fast learner: Q(λ) over a batch of whole episodes, with one BPTT pass for each."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from workbench.capture import soap
from workbench.capture.config import CaptureConfig, FastLearnerConfig
from workbench.capture.kernels import elman, world
from workbench.capture.kernels.records import as_record, task_record
from workbench.capture.schedule import Schedule, schedule_at
from workbench.compute.jit import kernel
from workbench.compute.vectors import Rows, aligned, as_rows

_BLAS = ThreadpoolController()


def train(
    config: CaptureConfig,
    parameters: np.ndarray,
    optimiser: soap.OptimiserState,
    trained: int,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """The weights after these scenarios, and the sum of their rewards. Updates `optimiser`.

    Two threads each play half of a batch. They are always two, and BLAS is imposed to one, so that
    the weights do not depend on the number of cores.
    """
    learner = config.learner
    assert isinstance(learner, FastLearnerConfig)
    parameters = aligned(parameters)
    rows = as_rows(parameters)
    task = task_record(config.task)
    settings = as_record(learner)

    # One of each for each thread.
    rngs = rng.spawn(2)
    traces = [elman.new_trace(config.task, config.network.neurons) for _ in range(2)]
    sums = [aligned(parameters), aligned(parameters)]  # of the episodes' negative gradients
    sum_rows = [as_rows(array) for array in sums]

    def play(half: int, batch: np.ndarray, schedule: Schedule) -> float:
        sums[half][:] = 0
        middle = len(batch) // 2
        share = batch[:middle] if half else batch[middle:]
        return play_batch(
            rows, sum_rows[half], task, settings, schedule, traces[half], share, rngs[half]
        )

    reward_sum = 0.0
    with _BLAS.limit(limits=1), ThreadPoolExecutor(1) as second_thread:
        for start in range(0, len(scenarios), learner.batch):
            batch = scenarios[start : start + learner.batch]
            schedule = schedule_at(config, trained + start)
            other_half = second_thread.submit(play, 1, batch, schedule)
            reward_sum += play(0, batch, schedule) + other_half.result()
            negative_gradient = (sums[0] + sums[1]) / len(batch)
            updates = (trained + start) // learner.batch
            soap.update(parameters, negative_gradient, optimiser, learner, schedule, updates)
    return parameters, reward_sum


@kernel
def play_batch(
    parameters: Rows,
    negative_gradient: Rows,
    task: world.Task,
    learner: Any,
    schedule: Schedule,
    trace: elman.Trace,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Play the scenarios, add to `negative_gradient`, and return the sum of their rewards."""
    net = elman.layers_of(parameters)
    into = elman.layers_of(negative_gradient)
    elman.prepare_feedback(net, trace)
    reward_sum = 0.0
    for episode in range(len(scenarios)):
        scenario = scenarios[episode]
        state = world.launch(task, scenario)
        steps = 0
        over = False
        while not over:
            trace.active[steps] = world.observe(
                task, scenario, state, trace.units[steps], trace.values[steps]
            )
            elman.forward(net, trace, steps)
            action = elman.explore(trace, steps, schedule.epsilon, schedule.noise, rng)
            trace.action[steps] = action
            state, reward, over = world.act(task, state, action, steps)
            steps += 1
        reward_sum += reward

        # G(t-1) = γ [max Q(t) + λ (G(t) - Q(t, a))]. Only the last step has a reward.
        lambda_return = reward
        for t in range(steps - 1, -1, -1):
            q = trace.q[t, trace.action[t]]
            best = trace.q[t, elman.best_action(trace, t)]
            target = min(max(lambda_return - learner.gap * (best - q), 0.0), 1.0)
            trace.output_error[t] = target - q  # cross-entropy through a sigmoid
            lambda_return = learner.discount * (best + learner.trace_decay * (lambda_return - q))
        elman.backpropagate(net, trace, steps)
        elman.descend(into, trace, steps, 1.0, 1.0, 1.0)
    return reward_sum
