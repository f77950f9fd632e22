"""The held-out launches over which grouped views average."""

from dataclasses import replace

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CONDITIONS
from workbench.capture.runner import runner_of, with_vanishing
from workbench.capture.scenarios import CaptureStream, arrivals, draw_conditions
from workbench.capture.scored import EXAMPLES
from workbench.core.messages import Message
from workbench.runs.lab_types import TrialSource

LAUNCHES = 900
CONDITION_NAMES = (
    "speed", "angle", "occlusion", "outcome", "arrival step", "arrival y", "return", "length",
)  # fmt: skip


def held_out_trials(run: CaptureRun, checkpoint: int) -> TrialSource:
    """Play the first scored launches. They take the three occlusions in turn, so none repeats."""
    by_occlusion = draw_conditions(run.config.task, LAUNCHES, CaptureStream.HELD_OUT, 0)
    launch = np.arange(LAUNCHES)
    occlusion = launch % len(CONDITIONS)
    starts = np.stack(list(by_occlusion.values()), axis=1)[launch, occlusion]
    note = Message("From {count} held-out launches, a third with each occlusion.", count=LAUNCHES)
    return _play(run, checkpoint, starts, launch, occlusion, note)


def steered_trials(run: CaptureRun, checkpoint: int) -> TrialSource:
    """Play the launches on which steering is tested. They follow the lab's own."""
    runner = runner_of(run, checkpoint)
    launch = len(runner.lab_starts) + np.arange(len(runner.test_starts))
    occlusion = np.full(len(launch), CONDITIONS.index("max"))
    return _play(run, checkpoint, runner.test_starts, launch, occlusion, "")


def _play(
    run: CaptureRun,
    checkpoint: int,
    starts: np.ndarray,
    launch: np.ndarray,
    occlusion: np.ndarray,
    note: str,
) -> TrialSource:
    """Play `starts` [episode], given the number of each one's launch and of its occlusion."""
    played = with_vanishing(runner_of(run, checkpoint).rollout(starts, record=True))
    when, where = arrivals(run.config.task, starts)
    episode = played.episode_of_row
    steps = {
        "arrival step": when[episode] - played.step_of_row,
        "arrival y": where[episode],
        "arrival offset": where[episode] - played.steps["agent_y"],
        "object x": played.steps["object_x"],
        "object y": played.steps["object_y"],
        "agent y": played.steps["agent_y"],
        "value": played.steps["q"].max(axis=1),
    } | {name: played.steps[name] for name in ("action", "hidden")}
    facts = {name: played.episodes[name] for name in ("speed", "angle", "outcome", "reward")}
    # The saved episodes call the occlusion `condition`, so that name finds it too.
    facts |= dict.fromkeys(("occlusion", "condition"), np.array(CONDITIONS)[occlusion])
    return TrialSource(
        replace(played, steps=steps, episodes=facts),
        EXAMPLES + len(CONDITIONS) * launch + occlusion,
        note,
    )
