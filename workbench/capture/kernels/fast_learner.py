"""The fast learner: Q(λ) over a batch of whole episodes, with one BPTT pass for each."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from workbench.capture import soap
from workbench.capture.config import CaptureConfig, FastLearnerConfig
from workbench.capture.kernels import elman, lockstep, world
from workbench.capture.kernels.records import as_record, task_record
from workbench.capture.schedule import Schedule, schedule_at
from workbench.compute.blas import one_thread
from workbench.compute.jit import inline, kernel
from workbench.compute.vectors import Rows, aligned_copy, as_rows


class LearnerBuffers(NamedTuple):
    """One thread's working memory, for a group of episodes."""

    trace: elman.Trace
    links: lockstep.Links
    states: np.ndarray  # [episode, field of `world.State`]
    last_row: np.ndarray  # [episode]: the trace's row for its newest step
    rewards: np.ndarray  # [episode]
    playing: np.ndarray  # those that have not ended, in order


def new_buffers(config: CaptureConfig) -> LearnerBuffers:
    """Allocate one thread's working memory."""
    return LearnerBuffers(
        *lockstep.new_trace(config.task, config.network.neurons),
        states=np.zeros((lockstep.EPISODES, len(world.State._fields))),
        last_row=np.zeros(lockstep.EPISODES, np.uint32),
        rewards=np.zeros(lockstep.EPISODES),
        playing=np.zeros(lockstep.EPISODES, np.uint32),
    )


def train(
    config: CaptureConfig,
    parameters: np.ndarray,
    optimiser: soap.OptimiserState,
    trained: int,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Train on these scenarios, updating `optimiser`. Return the weights and the summed reward.

    Two threads each play half of a batch. They are always two, and BLAS is held to one, so that
    the weights do not depend on the number of cores.
    """
    learner = config.learner
    assert isinstance(learner, FastLearnerConfig)
    parameters = aligned_copy(parameters)
    rows = as_rows(parameters)
    task = task_record(config.task)
    settings = as_record(learner)

    # One of each for each thread.
    rngs = rng.spawn(2)
    buffers = [new_buffers(config) for _ in range(2)]
    sums = [
        aligned_copy(parameters),
        aligned_copy(parameters),
    ]  # of the episodes' negative gradients
    sum_rows = [as_rows(array) for array in sums]

    def play(half: int, batch: np.ndarray, schedule: Schedule) -> float:
        sums[half][:] = 0
        middle = len(batch) // 2
        share = batch[:middle] if half else batch[middle:]
        return play_batch(
            rows, sum_rows[half], task, settings, schedule, buffers[half], share, rngs[half]
        )

    reward_sum = 0.0
    with one_thread(), ThreadPoolExecutor(1) as second_thread:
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
    buffers: LearnerBuffers,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Play the scenarios, add to `negative_gradient`, and return the sum of their rewards."""
    trace, links = buffers.trace, buffers.links
    net = elman.layers_of(parameters)
    into = elman.layers_of(negative_gradient)
    elman.prepare_feedback(net, trace)
    reward_sum = 0.0
    for first in range(0, len(scenarios), lockstep.EPISODES):
        group = scenarios[first : first + lockstep.EPISODES]
        steps = _play_group(net, task, schedule, buffers, group, rng)
        for episode in range(len(group)):
            reward_sum += buffers.rewards[episode]
            _set_output_errors(learner, buffers, episode)
        lockstep.backpropagate(net, trace, links, steps)
        lockstep.add_negative_gradient(into, trace, links, steps)
    return reward_sum


@inline
def _play_group(
    net: elman.Layers,
    task: world.Task,
    schedule: Schedule,
    buffers: LearnerBuffers,
    scenarios: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Play the episodes into the buffers, and return the steps of the longest."""
    trace, links, states, last_row, rewards, playing = buffers
    count = len(scenarios)
    for episode in range(count):
        _keep(world.launch(task, scenarios[episode]), states[episode])
        last_row[episode] = lockstep.NO_ROW
        playing[episode] = episode
    step = 0
    while count:
        for place in range(count):
            episode = playing[place]
            row = links.first_row[step] + place
            trace.active[row] = world.observe(
                task,
                scenarios[episode],
                _kept(states[episode]),
                trace.units[row],
                trace.values[row],
            )
            lockstep.link(links, row, last_row[episode])
            last_row[episode] = row
        lockstep.end_step(trace, links, step, count)
        lockstep.forward(net, trace, links, step)

        going_on = 0
        for episode in playing[:count]:
            row = last_row[episode]
            trace.action[row] = elman.explore(trace, row, schedule.epsilon, schedule.noise, rng)
            state, reward, over = world.act(task, _kept(states[episode]), trace.action[row], step)
            _keep(state, states[episode])
            rewards[episode] = reward
            playing[going_on] = episode
            going_on += 0 if over else 1
        count = going_on
        step += 1
    return step


@inline
def _set_output_errors(learner: Any, buffers: LearnerBuffers, episode: int) -> None:
    """Set one episode's output errors from its λ-returns.

    G(t-1) = γ [max Q(t) + λ (G(t) - Q(t, a))]. Only the last step has a reward.
    """
    trace = buffers.trace
    lambda_return = buffers.rewards[episode]
    row = buffers.last_row[episode]
    while row != lockstep.NO_ROW:
        q = trace.q[row, trace.action[row]]
        best = trace.q[row, elman.best_action(trace, row)]
        target = min(max(lambda_return - learner.gap * (best - q), 0.0), 1.0)
        trace.output_error[row] = target - q  # cross-entropy through a sigmoid
        lambda_return = learner.discount * (best + learner.trace_decay * (lambda_return - q))
        row = buffers.links.before[row]


@inline
def _keep(state: world.State, values: np.ndarray) -> None:
    values[0], values[1], values[2], values[3], values[4] = state


@inline
def _kept(values: np.ndarray) -> world.State:
    return world.State(values[0], values[1], values[2], values[3], values[4])
