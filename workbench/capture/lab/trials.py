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
    task = run.config.task
    by_occlusion = draw_conditions(task, LAUNCHES, CaptureStream.HELD_OUT, 0)
    launch = np.arange(LAUNCHES)
    occlusion = launch % len(CONDITIONS)
    starts = np.stack(list(by_occlusion.values()), axis=1)[launch, occlusion]
    played = with_vanishing(runner_of(run, checkpoint).rollout(starts, record=True))
    when, where = arrivals(task, starts)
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
        Message("From {count} held-out launches, a third with each occlusion.", count=LAUNCHES),
    )
