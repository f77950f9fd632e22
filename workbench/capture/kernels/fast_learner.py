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
    table: np.ndarray,
    optimiser: soap.OptimiserState,
    trained: int,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """The weights after these scenarios, and the sum of their rewards. Updates `optimiser`.

    Two threads each play half of a batch. They are always two, and BLAS is held to one, so that
    the weights do not depend on the number of cores.
    """
    learner, table, reward_sum = config.learner, aligned(table), 0.0
    assert isinstance(learner, FastLearnerConfig)
    rows, task, settings = as_rows(table), task_record(config.task), as_record(learner)
    downhills, rngs = [aligned(table), aligned(table)], rng.spawn(2)
    downhill_rows = [as_rows(downhill) for downhill in downhills]
    traces = [elman.new_trace(config.task, config.network.neurons) for _ in range(2)]

    def play(half: int, batch: np.ndarray, now: Schedule) -> float:
        downhills[half][:] = 0
        middle = len(batch) // 2
        share = batch[:middle] if half else batch[middle:]
        return add_downhill(
            rows, downhill_rows[half], task, settings, now, traces[half], share, rngs[half]
        )

    with _BLAS.limit(limits=1), ThreadPoolExecutor(1) as helper:
        for start in range(0, len(scenarios), learner.batch):
            batch, now = (
                scenarios[start : start + learner.batch],
                schedule_at(config, trained + start),
            )
            other_half = helper.submit(play, 1, batch, now)
            reward_sum += play(0, batch, now) + other_half.result()
            downhill = (downhills[0] + downhills[1]) / len(batch)
            soap.update(
                table, downhill, optimiser, learner, now, (trained + start) // learner.batch
            )
    return table, reward_sum


@kernel
def add_downhill(
    table: Rows,
    downhill: Rows,
    task: world.Task,
    learner: Any,
    now: Schedule,
    trace: elman.Trace,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Play the scenarios, add minus their gradient to `downhill`, and return their total reward."""
    net, into = elman.layers_of(table), elman.layers_of(downhill)
    elman.prepare_feedback(net, trace)
    reward_sum = 0.0
    for episode in range(len(scenarios)):
        scenario = scenarios[episode]
        state, steps, over = world.launch(task, scenario), 0, False
        while not over:
            trace.active[steps] = world.observe(
                task, scenario, state, trace.units[steps], trace.values[steps]
            )
            elman.forward(net, trace, steps)
            action = elman.explore(trace, steps, now.epsilon, now.noise, rng)
            trace.action[steps] = action
            state, reward, over = world.act(task, state, action, steps)
            steps += 1
        reward_sum += reward

        # G(t-1) = γ [max Q(t) + λ (G(t) - Q(t, a))]. Only the last step has a reward.
        expected = reward
        for t in range(steps - 1, -1, -1):
            q, best = trace.q[t, trace.action[t]], trace.q[t, elman.best_action(trace, t)]
            target = min(max(expected - learner.gap * (best - q), 0.0), 1.0)
            trace.output_error[t] = target - q  # cross-entropy through a sigmoid
            expected = learner.discount * (best + learner.trace_decay * (expected - q))
        elman.backpropagate(net, trace, steps)
        elman.descend(into, trace, steps, 1.0, 1.0, 1.0)
    return reward_sum
