"""What the probes read from a capture network, in the held-out `max` episodes."""

from dataclasses import dataclass

import numpy as np

from workbench.capture import network
from workbench.capture.config import CaptureRun, TaskConfig
from workbench.capture.episodes import steps_before_region
from workbench.capture.runner import CaptureRunner, runner_of
from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes
from workbench.core.messages import sentences
from workbench.core.policy import Weights
from workbench.lab import probes
from workbench.runs.lab_types import ProbeData

TARGETS = ("speed", "arrival step", "arrival y")
UNSEEN_STEPS = 3  # emergence is measured this long after the object has vanished
ONE_AT_A_TIME = "Each control is fitted alone; together they can read more."


@dataclass(frozen=True, eq=False)
class Emergence:
    """The probes through training. `r2` is [checkpoint], by target and by what it is read from."""

    checkpoints: list[int]
    r2: dict[str, dict[str, np.ndarray]]


def emergence_job(run: CaptureRun) -> Job[Emergence]:
    return job("Probing each checkpoint", _emergence, run, None)


def recording(runner: CaptureRunner, untrained: Weights) -> tuple[ProbeData, np.ndarray]:
    """The rows to probe, and for each of them the steps since the object vanished.

    Every episode runs until the object has left. Otherwise the late steps would hold only the slow
    launches, and a network that catches at once would have no steps at all.
    """
    task = runner.task
    scenarios = runner.lab_starts
    episodes = runner.without_catch().rollout(scenarios, record=True)
    episode = episodes.episode_of_row
    step = episodes.step_of_row
    seen_steps = steps_before_region(episodes, task)
    unseen_for = np.maximum(step + 1 - seen_steps[episode], 0)
    controls = {
        "untrained": _given_the_same_inputs(untrained, episodes),
        "elapsed time": _one_hot(unseen_for, seen_steps[episode] * (unseen_for > 0)),
    }
    by_episode = zip(TARGETS, (scenarios["speed"], *arrivals(task, scenarios)), strict=True)
    targets = {name: values[episode] for name, values in by_episode}
    note = sentences(
        "The occlusion is the longest, and the catch is withheld. "
        "Elapsed time knows when the object vanished.",
        ONE_AT_A_TIME,
    )
    data = ProbeData(episode, step, episodes.steps["hidden"], controls, targets, note=note)
    return data, unseen_for


def arrivals(task: TaskConfig, scenarios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When, in steps, and at what y each object crosses the agent's line. Both are [scenario].

    An object that never gets there has the values of its last step.
    """
    angle = np.radians(scenarios["angle"])
    velocity = scenarios["speed"] * np.array([np.cos(angle), np.sin(angle)])
    x = np.zeros(len(scenarios))
    y = np.full(len(scenarios), task.field_height / 2)
    time = np.zeros(len(scenarios))
    for _ in range(task.max_steps):
        share = np.clip((task.agent_x - x) / velocity[0], 0, 1)
        x, y = x + share * velocity[0], y + share * velocity[1]
        time += share
        bounced = (y < 0) | (y > task.field_height)
        y = task.field_height - np.abs(task.field_height - np.abs(y))
        velocity = np.where(bounced, task.bounce * velocity * [[1], [-1]], velocity)
    return time, y


def _one_hot(*counts: np.ndarray) -> np.ndarray:
    return np.hstack([np.eye(count.max() + 1, dtype=np.float32)[count] for count in counts])


def _given_the_same_inputs(weights: Weights, episodes: Episodes) -> np.ndarray:
    """[row, neuron]: the hidden state of another network that sees these episodes' inputs."""
    hidden = episodes.steps["observation"] @ weights["input"].T + weights["hidden_bias"]
    for step in range(episodes.step_of_row.max() + 1):
        rows = np.flatnonzero(episodes.step_of_row == step)
        feedback = hidden[rows - 1] @ weights["recurrent"].T if step else 0
        hidden[rows] = np.tanh((hidden[rows] + feedback) / 2) / 2
    return np.asarray(hidden)


def recording_at(run: CaptureRun, checkpoint: int) -> tuple[ProbeData, np.ndarray]:
    """The `recording` of a checkpoint, with the run's first weights as the untrained control."""
    untrained = network.named_weights(network.initial_parameters(run.config, run.manifest.seed))
    return recording(runner_of(run, checkpoint), untrained)


def _emergence(run: CaptureRun, latest: int) -> Emergence:
    checkpoints = [saved for saved in run.checkpoints() if saved <= latest]
    fits = []
    for checkpoint in checkpoints:
        rows, unseen_for = recording_at(run, checkpoint)
        fits.append(probes.probe(rows, unseen_for == UNSEEN_STEPS))
    return Emergence(checkpoints, probes.stacked(fits))
