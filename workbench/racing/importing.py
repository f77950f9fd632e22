"""Other tools' rollouts as stage I of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.importers.rollouts import Outline, read_rollout
from workbench.racing.audit import tally
from workbench.racing.config import config_of
from workbench.racing.contact import log_counts
from workbench.racing.episodes import SAMPLE
from workbench.racing.frames import shrink
from workbench.racing.nine_point import NinePointFilter
from workbench.racing.stages.common import shards
from workbench.store import RunWriter

_FEW_STEPS = 8  # with its actions repeated, so short a rollout would have only one frame


def settings_for(files: Sequence[Outline], given: Mapping[str, Any]) -> list[tuple[str, object]]:
    """Return the settings that follow from the files.

    Ha cut the status bar away, so the filter's points and the agent's view must follow.

    Args:
        files: The outline of each rollout.
        given: The user's own changes, by name.
    """
    for other in files:
        if other.author != files[0].author:
            raise WorkbenchError(
                f"{files[0].path} is in {files[0].author}'s layout, "
                f"but {other.path.name} in {other.author}'s; import them apart"
            )
    for name in given.keys() & {"source", "rollouts", "rollout_steps"}:
        raise WorkbenchError(f"{name} follows from the files, and cannot be set")
    layout: Any = str(given.get("layout", "cropped" if files[0].author == "Ha" else "full"))
    nine_points = NinePointFilter(layout.strip().lower())
    longest = max(file.steps for file in files)
    too_short_to_repeat = longest <= _FEW_STEPS and "held_steps" not in given
    return [
        *([("held_steps", 1)] if too_short_to_repeat else []),
        ("source", "imported"),
        ("layout", nine_points.layout),
        ("points", given.get("points", str(nine_points.positions.tolist()))),
        ("rollouts.rollouts", len(files)),
        ("rollout_steps", longest),
    ]


def write_stage(run: RunWriter, files: Sequence[Outline]) -> None:
    """Save the files as a new run's stage I, with the filter's verdict on every frame."""
    config = config_of(run)
    stage = run.stage("rollouts")
    sample = run.stage(SAMPLE)
    nine_points = config.filter.build()
    stage.rewind()
    sample.rewind()
    for shard in shards(config):
        rollouts = [_read_and_filter(files[index], nine_points) for index in shard]
        if shard.start == 0:
            examples = rollouts[: config.training.saved_rollouts]
            sample.add_part(0, Episodes.concatenate(examples).as_arrays())
        record = Episodes.concatenate(rollouts).as_arrays()
        log_counts(stage, {"done": shard.stop, **tally(record), "seconds": 0})
        stage.add_part(shard.stop, record)


def _read_and_filter(file: Outline, nine_points: NinePointFilter) -> Episodes:
    """Read one rollout, and add the filter's verdict on its frames."""
    rollout = read_rollout(file)
    frames = shrink(rollout.pixels) if rollout.pixels.shape[1] == 96 else rollout.pixels
    off = nine_points.off_road(frames, rollout.first_step)
    steps = {"frames": frames, "action": rollout.action, "reward": rollout.reward, "off_road": off}
    kept = nine_points.kept(off, np.array([len(off)]))[0]
    return Episodes.single(steps, first_step=rollout.first_step, kept=kept)
