"""Any episode by its number. A rollout beyond the saved sample is drawn again."""

from collections.abc import Sequence

import numpy as np

from workbench.comparison.views import COMPARE_PAGE
from workbench.compute.jobs import Job
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.plots.selection import Selection, key_of_seed
from workbench.plots.view import Page
from workbench.racing import episodes
from workbench.racing.agent import units_of
from workbench.racing.config import RacingRun
from workbench.racing.constants import ROAD_HALF_WIDTH, ZOOM_STEPS
from workbench.racing.contact import read_rollouts
from workbench.racing.episodes import SavedEpisodes
from workbench.racing.lab.recording import replay_activity
from workbench.racing.replaying import drive_job, logged_scores, simulator_for
from workbench.racing.stages import rollouts
from workbench.racing.stages.common import shards
from workbench.racing.world_model import saved_world_model
from workbench.runs.browser import Browser
from workbench.runs.landmarks import first_difference
from workbench.store import Arrays

PARTED = 0.1 * ROAD_HALF_WIDTH  # two cars that are so far apart have parted
# What a run that keeps only its curves and scores can show on its Training page.
WITHOUT_NETWORKS = {"learning-curve", "stages", "vae-loss", "rnn-loss", "filter", "data"}
_FOR_THE_LAB = ("action", "reward", "position")


def read_episode(run: RacingRun, checkpoint: int | None, index: int) -> SavedEpisodes:
    """Return one drive or rollout, by its number.

    Args:
        run: A racing run.
        checkpoint: Whose drives to read; None is the latest.
        index: The drives are numbered first, and then all the rollouts.
    """
    saved = episodes.saved_episodes(run, checkpoint)
    if 0 <= index < len(saved):
        if (episode := saved[index]) is None:
            raise WorkbenchError("The agent first drives in stage V. Until then, choose a rollout.")
        return episode
    rollout = index - run.config.training.saved_episodes
    kept = max(run.stage("rollouts").parts(), default=0)
    if not 0 <= rollout < kept:
        last = max(len(saved), run.config.training.saved_episodes + kept) - 1
        raise WorkbenchError(f"There is no episode {index}; this run has 0 to {last}")
    return Job("Drawing the rollout", _rollout, run, rollout, large=True).result()


def selected_episode(run: RacingRun, selection: Selection) -> SavedEpisodes:
    """Return the selected episode. One that is selected by its track is driven now."""
    if (track := selection.seed) is None:
        return read_episode(run, selection.checkpoint, selection.episode)
    run.browser.require_seed(track)
    changes = selection.task_changes
    simulator = simulator_for(run, track, changes)
    return drive_job(
        run, selection.checkpoint, track, simulator, selection.intervention, changes
    ).awaited()


def selected_on_a_track(run: RacingRun, selection: Selection) -> SavedEpisodes:
    """Return `selected_episode`, but refuse an imported rollout, which has no track."""
    episode = selected_episode(run, selection)
    if episode.is_imported:
        raise WorkbenchError("An imported rollout has no track and no positions.")
    return episode


def for_the_lab(run: RacingRun, selection: Selection) -> Episodes:
    """Return the selected episode with z and h as `hidden`. In a rollout, the agent watches."""
    episode = selected_episode(run, selection)
    steps = episode.steps
    if episode.is_rollout:
        repeat = run.config.training.held_steps
        seen = replay_activity(
            saved_world_model(run), episode.frames[::repeat], steps["action"][::repeat]
        )
        hidden = seen[episode.step_of_row // repeat]
    else:
        hidden = np.hstack([steps["z"], steps["h"]])
    seed = {} if episode.is_imported else {"seed": episode.episodes["track"]}
    return Episodes(
        episode.lengths,
        {"hidden": hidden} | {name: steps[name] for name in _FOR_THE_LAB if name in steps},
        {"reward": np.array([episode.score]), **seed},
        units_of(run.config),
    )


class RacingBrowser(Browser):
    """Finds a racing run's episodes, whose seeds are tracks."""

    run: RacingRun
    steps_per_second = 50
    picture = "observation"

    def first_episode(self) -> int:
        """Open at the first drive, or at the first imported rollout while there is no drive."""
        config = self.run.config
        waiting = config.rollouts.source == "imported" and not self.run.checkpoints()
        return config.training.saved_episodes if waiting else 0

    def first_step(self, selection: Selection) -> int:
        """Open after the camera has zoomed in, since the car is too small to see before."""
        episode = selected_episode(self.run, selection)
        return 0 if episode.is_imported else max(ZOOM_STEPS - episode.fact("first_step"), 0)

    def same_start(self, selection: Selection, other: RacingRun, shown: Selection) -> Selection:
        if shown.seed is not None:
            return self.opening_seed(selection, shown.seed)
        episode = selected_episode(other, shown)
        if episode.is_rollout:
            raise WorkbenchError("No agent drove this rollout. Choose a drive")
        return self.opening_seed(selection, episode.fact("track"))

    def opening_seed(self, selection: Selection, seed: int) -> Selection:
        """Select a track's drive. The saved drives are on the first tracks, in order."""
        self.require_seed(seed)
        is_saved = seed < self.run.config.training.saved_episodes
        return selection.with_episode(seed if is_saved else key_of_seed(seed))

    def logged_score(self, checkpoint: int, seed: int) -> float | None:
        if seed < self.run.config.training.saved_episodes:
            return read_episode(self.run, checkpoint, seed).score
        return logged_scores(self.run, checkpoint).get(seed)

    def first_differing_step(self, one: Episodes, other: Episodes) -> int | None:
        """Return the step at which the cars' paths part. Their actions always differ a little."""
        return first_difference(one, other, "position", PARTED)

    def steps(self, selection: Selection) -> int:
        return selected_episode(self.run, selection).total_steps

    def steps_per_decision(self) -> int:
        return self.run.config.training.held_steps

    def pages_of(self) -> Sequence[Page]:
        """Return the pages. A run that keeps only its curves has just Training and Compare."""
        pages = self.run.study.pages
        if not self.run.manifest.pruned:
            return pages
        training = next(page for page in pages if page.follows_training)
        return [training.with_only(WITHOUT_NETWORKS), COMPARE_PAGE]


def _rollout(run: RacingRun, rollout: int) -> SavedEpisodes:
    shard = next(shard for shard in shards(run.config) if rollout in shard)
    whole = read_rollouts(run, shard.stop)
    saved = Arrays(whole.path)
    saved.update(episodes.as_file(Episodes.from_arrays(whole).episode(rollout - shard.start)))
    saved["steps/frames"] = rollouts.seen_frames(saved, 1)[0]
    return episodes.episodes_in(saved)[0]
