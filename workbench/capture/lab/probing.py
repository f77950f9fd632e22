"""What the probes read from a capture network, in the held-out `max` episodes."""

from dataclasses import dataclass

import numpy as np

from workbench.lab import probes
from workbench.lab.probes import Probes, Recording
from workbench.capture import network
from workbench.capture.config import TaskConfig, config_of
from workbench.capture.runner import Played, Subject, subject_of
from workbench.compute.jobs import Job, job
from workbench.store import RunFolder

TARGETS = ("speed", "arrival step", "arrival y")
UNSEEN_STEPS = 3  # emergence is measured this long after the object has vanished


@dataclass(frozen=True, eq=False)
class Emergence:
    checkpoints: list[int]
    r2: dict[str, dict[str, np.ndarray]]  # by target and reader


def probes_job(run: RunFolder, checkpoint: int | None) -> Job[Probes]:
    return job("Fitting the probes", _over_time, run, checkpoint)


def emergence_job(run: RunFolder) -> Job[Emergence]:
    return job("Probing each checkpoint", _emergence, run, None)


def recording(subject: Subject, untrained: network.Weights) -> tuple[Recording, np.ndarray]:
    """With each row's steps since the object vanished.

    Every episode runs until the object has left. Otherwise the late steps would hold only the slow
    launches, and a network that catches at once would have no steps at all.
    """
    task = subject.task
    played = subject.without_catch().play(subject.held_out(), record=True)
    episode, step = played.episode_of_row, played.step_of_row
    seen_steps = np.add.reduceat(played.steps.object_x < task.invisible_from, played.first_rows)
    unseen_for = np.maximum(step + 1 - seen_steps[episode], 0)
    arrival = arrivals(task, played.scenarios)
    rows = Recording(
        episode=episode,
        step=step,
        activity=played.steps.hidden,
        untrained=_given_the_same_inputs(untrained, played),
        clock=_one_hot(unseen_for, seen_steps[episode] * (unseen_for > 0)),
        targets={
            name: each[episode]
            for name, each in zip(TARGETS, (played.scenarios["speed"], *arrival), strict=True)
        },
    )
    return rows, unseen_for


def arrivals(task: TaskConfig, scenarios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When, in steps, and at what y each object crosses the agent's line; or its last step's."""
    angle = np.radians(scenarios["angle"])
    velocity = scenarios["speed"] * np.array([np.cos(angle), np.sin(angle)])
    x, y, time = (
        np.zeros(len(angle)),
        np.full(len(angle), task.field_height / 2),
        np.zeros(len(angle)),
    )
    for _ in range(task.max_steps):
        share = np.clip((task.agent_x - x) / velocity[0], 0, 1)
        x, y, time = x + share * velocity[0], y + share * velocity[1], time + share
        bounced = (y < 0) | (y > task.field_height)
        y = task.field_height - np.abs(task.field_height - np.abs(y))
        velocity = np.where(bounced, task.bounce * velocity * [[1], [-1]], velocity)
    return time, y


def _one_hot(*counts: np.ndarray) -> np.ndarray:
    return np.hstack([np.eye(each.max() + 1, dtype=np.float32)[each] for each in counts])


def _given_the_same_inputs(weights: network.Weights, played: Played) -> np.ndarray:
    hidden = played.steps.observation @ weights["input"].T + weights["hidden_bias"]
    for step in range(played.step_of_row.max() + 1):
        rows = np.flatnonzero(played.step_of_row == step)
        feedback = hidden[rows - 1] @ weights["recurrent"].T if step else 0
        hidden[rows] = np.tanh((hidden[rows] + feedback) / 2) / 2
    return np.asarray(hidden)


def _recording_at(run: RunFolder, checkpoint: int) -> tuple[Recording, np.ndarray]:
    untrained = network.named(network.first_table(config_of(run), run.manifest.seed))
    return recording(subject_of(run, checkpoint), untrained)


def _over_time(run: RunFolder, checkpoint: int) -> Probes:
    return probes.over_time(_recording_at(run, checkpoint)[0])


def _emergence(run: RunFolder, latest: int) -> Emergence:
    checkpoints, fits = [each for each in run.checkpoints() if each <= latest], []
    for checkpoint in checkpoints:
        rows, unseen_for = _recording_at(run, checkpoint)
        fits.append(probes.probe(rows, unseen_for == UNSEEN_STEPS))
    return Emergence(checkpoints, probes.collated(fits, TARGETS))
