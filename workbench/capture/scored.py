"""Every held-out episode on which a checkpoint was scored, whether or not it was saved.

After the paper's four examples, they are numbered launch by launch, each in the three conditions.
The saved episodes are the first of these.
"""

from dataclasses import replace

import numpy as np

from workbench.capture.config import CaptureRun, CaptureTaskConfig
from workbench.capture.constants import CONDITIONS
from workbench.capture.evaluation import HELD_OUT_EPISODES
from workbench.capture.runner import runner_of
from workbench.capture.scenarios import CaptureStream, draw, draw_conditions, examples, generator
from workbench.compute.jobs import Job, analysis
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError

EXAMPLES = 4
LAUNCHES = 1_000_000  # as many as `evaluate` can play


def number_of(launch: int) -> int:
    """Return the number of a launch's episode with the longest occlusion."""
    if not 0 <= launch < LAUNCHES:
        raise WorkbenchError(f"A launch is from 0 to {LAUNCHES - 1:,}, not {launch}")
    return EXAMPLES + len(CONDITIONS) * launch + CONDITIONS.index("max")


def scenario_numbered(task: CaptureTaskConfig, number: int) -> np.ndarray:
    """Return the scenario, in an array of one, of any episode after the examples."""
    launch, condition = divmod(number - EXAMPLES, len(CONDITIONS))
    if not 0 <= launch < LAUNCHES:
        last = number_of(LAUNCHES - 1)
        raise WorkbenchError(f"There is no episode {number}; they are 0 to {last}")
    rng = generator(CaptureStream.HELD_OUT, 0)
    assert isinstance(rng.bit_generator, np.random.PCG64)
    rng.bit_generator.advance(5 * launch)  # each earlier launch drew five numbers
    return draw(task, CONDITIONS[condition], 1, rng)


def scored_job(run: CaptureRun, checkpoint: int | None) -> Job[Episodes]:
    """Make the background job that plays all the episodes on which a checkpoint is scored."""
    return analysis("Scoring", _play_scored_episodes, run, checkpoint)


def _play_scored_episodes(run: CaptureRun, checkpoint: int) -> Episodes:
    task = run.config.task
    by_condition = draw_conditions(task, HELD_OUT_EPISODES, CaptureStream.HELD_OUT, 0)
    starts = np.concatenate([examples(task), np.stack(list(by_condition.values()), axis=1).ravel()])
    played = runner_of(run, checkpoint).rollout(starts)
    conditions = np.array(["max"] * EXAMPLES + list(CONDITIONS) * HELD_OUT_EPISODES)
    facts = {name: played.episodes[name] for name in ("speed", "angle", "reward", "outcome")}
    return replace(played, episodes=facts | {"condition": conditions})
