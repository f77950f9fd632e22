"""What the probes read from a capture network, in the held-out `max` episodes."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.analysis import probes
from workbench.analysis.probe_data import CLOCK, PRESENT, STRONG_CONTROL, UNTRAINED, LeakyUnits
from workbench.capture import network
from workbench.capture.config import CaptureRun
from workbench.capture.constants import VANISHING
from workbench.capture.episodes import steps_before_region
from workbench.capture.runner import CaptureRunner, runner_of
from workbench.capture.scenarios import arrivals
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.episodes import Episodes
from workbench.core.messages import Message
from workbench.core.policy import Weights
from workbench.runs.lab_types import ProbeData

TARGETS = ("speed", "arrival step", "arrival y")
UNSEEN_STEPS = 3  # emergence is measured this long after the object has vanished

_SCALING_EPISODES = 500


@dataclass(frozen=True, eq=False)
class Emergence:
    """The probes through training. `r2` is [checkpoint], by target and by what it is read from."""

    checkpoints: list[int]
    r2: dict[str, dict[str, np.ndarray]]


def emergence_job(run: CaptureRun) -> Job[Emergence]:
    """Make the background job that probes every checkpoint."""
    return analysis("Probing each checkpoint", _emergence, run, None)


def recording(
    runner: CaptureRunner, untrained: Weights, only_early: bool = False
) -> tuple[ProbeData, np.ndarray]:
    """Return the rows to probe, and for each of them the steps since the object vanished.

    Every episode runs until the object has left. Otherwise the late steps would hold only the slow
    launches, and a network that catches at once would have no steps at all. With `only_early`, the
    rows end where emergence is measured.
    """
    task = runner.task
    scenarios = runner.lab_starts
    episodes = runner.without_catch().rollout(scenarios, record=True)
    seen_steps = steps_before_region(episodes, task)
    vanishing = np.where(seen_steps < episodes.lengths, seen_steps, -1)
    if only_early:
        episodes = _first_steps(episodes, seen_steps + UNSEEN_STEPS)
    episode = episodes.episode_of_row
    step = episodes.step_of_row
    unseen_for = np.maximum(step + 1 - seen_steps[episode], 0)
    seen = episodes.steps["observation"]
    sample = seen[(unseen_for <= UNSEEN_STEPS) & (episode < _SCALING_EPISODES)]
    leaky = LeakyUnits(sample, runner.neurons, task.max_steps).activity(seen, step)
    clock = _one_hot(unseen_for, seen_steps[episode] * (unseen_for > 0))
    controls = {
        UNTRAINED: _given_the_same_inputs(untrained, episodes),
        CLOCK: clock,
        PRESENT: np.hstack([seen, clock]),
        STRONG_CONTROL: np.hstack([leaky, clock]),
    }
    by_episode = zip(TARGETS, (scenarios["speed"], *arrivals(task, scenarios)), strict=True)
    data = ProbeData(
        episode,
        step,
        episodes.steps["hidden"],
        controls,
        targets={name: values[episode] for name, values in by_episode},
        note="The occlusion is the longest, and the catch is withheld. "
        "The clock knows when the object vanished.",
        events={VANISHING: vanishing},
        clock=step * (task.max_steps + 1) + unseen_for,
        untrained_units=leaky,
        memoryless_activity=runner.activity_without_memory(episodes),
        focus=unseen_for == UNSEEN_STEPS,
        focus_name=Message("on unseen step {count}", count=UNSEEN_STEPS),
    )
    return data, unseen_for


def _first_steps(episodes: Episodes, counts: np.ndarray) -> Episodes:
    rows = episodes.step_of_row < counts[episodes.episode_of_row]
    steps = {name: episodes.steps[name][rows] for name in ("observation", "hidden")}
    return replace(episodes, lengths=np.minimum(episodes.lengths, counts), steps=steps)


def _one_hot(*counts: np.ndarray) -> np.ndarray:
    return np.hstack([np.eye(count.max() + 1, dtype=np.float32)[count] for count in counts])


def _given_the_same_inputs(weights: Weights, episodes: Episodes) -> np.ndarray:
    """Return the hidden state [row, neuron] of another network on these episodes' inputs."""
    hidden = episodes.steps["observation"] @ weights["input"].T + weights["hidden_bias"]
    for step in range(episodes.step_of_row.max() + 1):
        rows = np.flatnonzero(episodes.step_of_row == step)
        feedback = hidden[rows - 1] @ weights["recurrent"].T if step else 0
        hidden[rows] = np.tanh((hidden[rows] + feedback) / 2) / 2
    return np.asarray(hidden)


def recording_at(
    run: CaptureRun, checkpoint: int, only_early: bool = False
) -> tuple[ProbeData, np.ndarray]:
    """Return a checkpoint's `recording`, with the run's first weights as the untrained control."""
    untrained = network.named_weights(network.initial_parameters(run.config, run.manifest.seed))
    return recording(runner_of(run, checkpoint), untrained, only_early)


def _emergence(run: CaptureRun, latest: int) -> Steps[Emergence]:
    checkpoints = [saved for saved in run.checkpoints() if saved <= latest]
    fits: list[probes.Fit] = []
    for checkpoint in checkpoints:
        yield Advance(len(fits), len(checkpoints))
        rows, unseen_for = recording_at(run, checkpoint, only_early=True)
        fits.append(probes.probe(rows, unseen_for == UNSEEN_STEPS))
    return Emergence(checkpoints, probes.stack_fits(fits))
