"""The part of a study that finds and plays the episodes that a user looks through."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.compute.jobs import analysis
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.interventions import Intervention
from workbench.core.messages import Message, caution
from workbench.plots.selection import Knob, Selection, key_of_seed
from workbench.plots.view import Page
from workbench.runs.landmarks import first_difference
from workbench.runs.parts import StudyPart

LARGEST_SEED = 2**63 - 1
_SAME_SCORE = 1e-4  # as a share of the score, or of 1 if that is more


class Browser(StudyPart):
    """Finds a run's episodes by their seeds, and plays those that were not saved.

    Attributes:
        steps_per_second: The speed of playback.
        picture: The name of the view that `workbench figure filmstrip` shows.
        episode_knobs: The controls with which the user edits the selected episode.
        replays_episode: Whether `Study.episode` always plays the selection's intervention, and
            not only for an episode that is selected by its seed.
    """

    steps_per_second = 30.0
    picture = "frame"
    episode_knobs: tuple[Knob, ...] = ()
    replays_episode = False

    def pages_of(self) -> Sequence[Page]:
        """Return the study's pages, without the panels for which this run has nothing."""
        return tuple(self.run.study.pages)

    def first_episode(self) -> int:
        """Return the number of the episode to show when the run is opened."""
        return 0

    def first_step(self, selection: Selection) -> int:
        """Return the step of the selected episode to show when the run is opened."""
        return 0

    def steps(self, selection: Selection) -> int:
        """Return the length of the selected episode."""
        return self._episode(selection).total_steps

    def steps_per_decision(self) -> int:
        """Return for how many steps the agent repeats each action."""
        return 1

    def discrete_actions(self) -> Sequence[str]:
        """Return the names of the actions, if they are discrete and have names."""
        return ()

    def first_differing_step(self, one: Episodes, other: Episodes) -> int | None:
        """Return the first step at which two episodes from one start differ, if they ever do."""
        return first_difference(one, other, "action", 1e-4)

    def play_episode(
        self, checkpoint: int, seed: int, intervention: Intervention | None, changes: Changes
    ) -> Episodes:
        """Play an episode that was not saved, with all that its views need. A worker calls this."""
        runner = self.run.runner_on(checkpoint, changes)
        episode: Episodes = runner.rollout(np.array([seed]), intervention, record=True)
        return episode

    def opening_seed(self, selection: Selection, seed: int) -> Selection:
        """Select the episode from a seed that the user typed. A saved one is used if it exists."""
        self.require_seed(seed)
        index = self._saved_from(self.run.resolve(selection.checkpoint), seed)
        return selection.with_episode(key_of_seed(seed) if index is None else index)

    def same_start(self, selection: Selection, other: Any, shown: Selection) -> Selection:
        """Move `selection` to the start of the episode that `shown` selects in the run `other`."""
        if (seed := other.browser.seed_of(shown)) is not None:
            return self.opening_seed(selection, seed)
        is_same_checkpoint = self.run.resolve(selection.checkpoint) == other.resolve(
            shown.checkpoint
        )
        if self.run.path == other.path and is_same_checkpoint:
            return selection.with_episode(shown.episode)
        raise WorkbenchError(
            "This episode has no seed, so the same start cannot be found in another"
        )

    def logged_score(self, checkpoint: int, seed: int) -> float | None:
        """Return what the episode from a seed scored when the run was made, if it was played."""
        index = self._saved_from(checkpoint, seed)
        scores = self.run.study.episodes(self.run, checkpoint).episodes.get("reward")
        return None if index is None or scores is None else float(scores[index])

    # A study has no need to override those below.

    def require_seed(self, seed: int) -> None:
        """Raise `WorkbenchError` unless an episode can have this seed."""
        if not 0 <= seed <= LARGEST_SEED:
            raise WorkbenchError(f"A {self.run.wording.seed_name} is from 0 to {LARGEST_SEED:,}")

    def seed_of(self, selection: Selection) -> int | None:
        """Return the seed of the selected episode, if it has one."""
        if selection.seed is not None:
            return selection.seed
        facts = self._episode(selection.bare_episode).episodes
        return int(facts["seed"][0]) if "seed" in facts else None

    def episode_from_seed(self, selection: Selection) -> Episodes:
        """Return the episode from the selection's seed, under its intervention and its task.

        If the episode has not been played yet, the window gets `NotReady`. It then plays the
        episode in a worker, and draws the view again.
        """
        run, seed = self.run, selection.seed
        checkpoint = run.resolve(selection.checkpoint)
        run.lab_setup.require_runner(checkpoint)
        assert seed is not None
        self.require_seed(seed)
        title = f"Playing {run.wording.seed_name} {seed}"
        arguments = seed, selection.intervention, selection.task_changes
        job = analysis(title, _play_episode, run, checkpoint, *arguments)
        episode: Episodes = job.awaited()
        return episode

    def to_be_played(self, selection: Selection) -> Selection:
        """Select the same episode by its seed, so that it is played now and not read."""
        if self.replays_episode or selection.seed is not None:
            return selection
        if (seed := self.seed_of(selection)) is None:
            raise WorkbenchError("This episode has no seed, so it cannot be played again")
        return selection.with_episode(key_of_seed(seed))

    def on_changed_task(self, selection: Selection, changes: Changes) -> Selection:
        """Select the same start, to be played on the task with these settings changed."""
        if not changes:
            return selection
        texts = tuple((name, str(value)) for name, value in changes)
        return replace(self.to_be_played(selection), task_changes=texts)

    def other_ending(self, selection: Selection) -> str:
        """Return a sentence if an episode that was played again does not score what was logged."""
        if selection.seed is None or selection.intervention or selection.task_changes:
            return ""
        logged = self.logged_score(self.run.resolve(selection.checkpoint), selection.seed)
        score = self._episode(selection).episodes.get("reward")
        if logged is None or score is None:
            return ""
        if abs(score[0] - logged) <= _SAME_SCORE * max(abs(logged), 1):
            return ""
        words = (
            "Played again, it ends differently: it scores {score:.5g}, and {logged:.5g} was logged."
        )
        return caution(Message(words, score=score[0], logged=logged))

    def _episode(self, selection: Selection) -> Episodes:
        episode: Episodes = self.run.study.episode(self.run, selection)
        return episode

    def _saved_from(self, checkpoint: int, seed: int) -> int | None:
        saved = self.run.study.episodes(self.run, checkpoint)
        (indices,) = np.nonzero(saved.episodes.get("seed", np.zeros(0, int)) == seed)
        return int(indices[0]) if len(indices) else None


def _play_episode(
    run: Any, checkpoint: int, seed: int, change: Intervention | None, task: Changes
) -> Episodes:
    episode: Episodes = run.browser.play_episode(checkpoint, seed, change, task)
    return episode
