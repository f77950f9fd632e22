"""Any episode by its number. A rollout beyond the saved sample is drawn again."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.plots.selection import Selection
from workbench.racing import episodes
from workbench.racing.agent import units_of
from workbench.racing.config import config_of
from workbench.racing.contact import read_rollouts
from workbench.racing.episodes import EpisodeWithFrames
from workbench.racing.lab.recording import replay_activity
from workbench.racing.stages import rollouts
from workbench.racing.stages.common import shards
from workbench.racing.world_model import saved_world_model
from workbench.store import Arrays, RunFolder


def read_episode(run: RunFolder, checkpoint: int | None, index: int) -> EpisodeWithFrames:
    """One drive or rollout.

    Args:
        run: A racing run.
        checkpoint: Whose drives to read; None is the latest.
        index: The drives are numbered first, and then all the rollouts.
    """
    saved = episodes.saved_episodes(run, checkpoint)
    config = config_of(run)
    if 0 <= index < len(saved):
        if (episode := saved[index]) is None:
            raise WorkbenchError("The agent first drives in stage V. Until then, choose a rollout.")
        return episode
    rollout = index - config.training.saved_episodes
    kept = max(run.stage("rollouts").parts(), default=0)
    if not 0 <= rollout < kept:
        last = max(len(saved), config.training.saved_episodes + kept) - 1
        raise WorkbenchError(f"There is no episode {index}; this run has 0 to {last}")
    return Job("Drawing the rollout", _rollout, run, rollout, large=True).result()


def first_episode(run: RunFolder) -> int:
    """Imported rollouts are there to be looked at before there is any drive."""
    config = config_of(run)
    waiting = config.rollouts.source == "imported" and not run.checkpoints()
    return config.training.saved_episodes if waiting else 0


def count_steps(run: RunFolder, selection: Selection) -> int:
    return len(read_episode(run, selection.checkpoint, selection.episode))


def for_the_lab(run: RunFolder, episode: EpisodeWithFrames) -> Episodes:
    """With z and h as `hidden`. In a rollout, they are those of an agent who watches it."""
    config = config_of(run)
    hidden = episode.activity
    if hidden is None:
        action_repeat = config.training.held_steps
        seen = replay_activity(
            saved_world_model(run), episode.frames[::action_repeat], episode.action[::action_repeat]
        )
        hidden = np.repeat(seen, action_repeat, axis=0)[: len(episode)]
    facts = {"reward": episode.score} | ({"seed": episode.known.track} if episode.known else {})
    return Episodes(
        np.array([len(episode)]),
        {"hidden": hidden, "action": episode.action, "reward": episode.reward},
        {name: np.array([fact]) for name, fact in facts.items()},
        units_of(config),
    )


def _rollout(run: RunFolder, rollout: int) -> EpisodeWithFrames:
    config = config_of(run)
    shard = next(shard for shard in shards(config) if rollout in shard)
    whole = read_rollouts(run, shard.stop)
    index = rollout - shard.start
    first = whole["episodes/first_row"][index]
    rows = {
        "episodes": slice(index, index + 1),
        "steps": slice(first, first + whole["episodes/length"][index]),
    }
    record = {name: values[rows[name.partition("/")[0]]] for name, values in whole.items()} | {
        "episodes/first_row": np.zeros(1, int)
    }
    record["steps/frames"] = rollouts.seen_frames(record, 1)[0]
    saved = Arrays(whole.path)
    saved.update(episodes.with_centre_line(record) if "episodes/track" in record else record)
    return episodes.episodes_in(saved, {})[0]
