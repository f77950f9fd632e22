"""Playing a gym run's task again. The user's code runs only when an episode is played."""

import math
import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from operator import methodcaller
from typing import Any

import numpy as np
from cachetools import LRUCache

from workbench.compute.sharing import Preparation, prepare_helpers, shared_results
from workbench.compute.workers import Result
from workbench.core.directions import FEWEST_EPISODES
from workbench.core.dynamics import Dynamics
from workbench.core.edits import Edits, with_weights
from workbench.core.episodes import MOST_STEPS, Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.gym_runner import BATCH, FIRST_HELD_OUT_SEED, LAB_EPISODES, GymRunner
from workbench.core.interventions import Intervention
from workbench.core.lazy_columns import LazyColumns, row_shape
from workbench.core.memoryless import has_only_neurons
from workbench.core.messages import Message, caution, sentences
from workbench.core.moments import START, Moments, moments_in
from workbench.core.observation_features import MOST_NUMBERS, Columns, reduced_rows
from workbench.core.observations import is_observation
from workbench.core.packing import Part, play_in_parts
from workbench.core.policy import Weights
from workbench.core.reach import FULL_REACH, Reach
from workbench.core.runner import Changed, Runner, Starts
from workbench.core.watching import Shown, TaskDescription, Watcher
from workbench.gym.changed_task import changed_player
from workbench.gym.config import GymRun
from workbench.gym.known_steps import KnownSteps
from workbench.gym.loading import load_player, trained_policy
from workbench.gym.names import action_names
from workbench.gym.noted_files import note_files, with_noted_files
from workbench.gym.player import Player
from workbench.gym.replay_check import difference, require_sound_policy
from workbench.gym.saving import FilmedEpisode, play_and_film, saved_connections
from workbench.gym.sources import Source, read_source
from workbench.runs.study import checked_episodes
from workbench.runs.trust import NoSource, require_trust
from workbench.store.parts import EpisodesInParts

EPISODES_VARIABLE = "WORKBENCH_GYM_EPISODES"

_QUICK_CHECK_STEPS = 10
_MOST_EPISODES = 500  # to which directions are fitted
_MOST_NUMBERS = 20_000_000  # of their activity and observations
_LONG_EPISODE, _EPISODES_IF_LONG = 100, 100
_WIDE = 512  # neurons, from which a replay's cost is the network's and not the task's
_NUMBERS_IF_WIDE = 2_000_000  # of activity in one batch, so that helpers can take some batches


def saved_episodes(run: GymRun, checkpoint: int | None) -> EpisodesInParts:
    """Return the episodes that were saved with a checkpoint, without their frames."""
    return EpisodesInParts.of(run.episodes_without_frames(checkpoint))


def source_of(run: GymRun, checkpoint: int) -> Source:
    """Return where a checkpoint's policy and task come from, with any files noted since."""
    source = read_source(run, checkpoint if run.config.origin else 0)  # a trained run has one task
    if not run.config.origin:
        source = source.model_copy(update={"policy": "", "env": source.env or run.config.task.env})
    return with_noted_files(run, source)


def runner_note(run: GymRun, checkpoint: int) -> str:
    """Return a caution about what the check against saved episodes cannot rule out."""
    notes = []
    if checkpoint not in run.live and source_of(run, checkpoint).edited:
        notes.append(
            "The code has been edited since these episodes were saved. It repeats those that were "
            "checked, but may be another task or policy elsewhere."
        )
    saved = saved_episodes(run, checkpoint)
    if len(saved) > 1 and np.ptp(saved.episodes["reward"]) == np.ptp(saved.lengths) == 0:
        first, *others = (saved.episode(index).steps for index in range(min(len(saved), 20)))
        seen = list(filter(is_observation, first))
        if all(np.array_equal(first[name], other[name]) for other in others for name in seen):
            notes.append("The saved episodes are all alike, so the seed may not change the task.")
    return caution(sentences(*notes))


def require_source(run: GymRun, checkpoint: int) -> None:
    """Raise `NoSource` or `Untrusted` unless the checkpoint's policy and task may be loaded."""
    if checkpoint in run.live:
        return
    source = source_of(run, checkpoint)
    needed = ("policy", "env") if run.config.origin else ("env",)
    if lacking := [name for name in needed if not getattr(source, name)]:
        options = " ".join(f"--{name} FILE.py:FUNCTION" for name in lacking)
        raise NoSource(
            f"{run.full_name} does not say where its {' and '.join(lacking)} came from, so its "
            f"task cannot be played again. Say it with: workbench source RUN {options}",
            run.path,
        )
    for item in source.named_code:
        if item.file and not item.file.is_file():
            raise NoSource(
                f"{item.file} has gone, so the task of {run.full_name} cannot be played again. "
                "Say where it is with: workbench source",
                run.path,
            )
    require_trust(run.path, source.code, run.trusted)


def _usual_episodes(saved: Episodes) -> int:
    """Return how many episodes the lab plays, where no command says."""
    if not (given := os.environ.get(EPISODES_VARIABLE, "").strip()):
        return _EPISODES_IF_LONG if saved.lengths.mean() > _LONG_EPISODE else LAB_EPISODES
    return checked_episodes(int(given) if given.isdecimal() else given, EPISODES_VARIABLE)


def access(run: GymRun, checkpoint: int) -> Hashable:
    """Return a key for cached results, which changes with the user's code and the episode count."""
    return _code_of(run, checkpoint), os.environ.get(EPISODES_VARIABLE)


def _code_of(run: GymRun, checkpoint: int) -> Hashable:
    if checkpoint in run.live:
        return str(run.live[checkpoint].token)
    try:
        require_source(run, checkpoint)
    except WorkbenchError:
        return None
    source = source_of(run, checkpoint)
    return source.model_dump_json(), tuple(item.digest() for item in source.code)


class SavedRunner(Runner):
    """A gym run's runner. Only playing needs the user's code, so the window can hold one."""

    forces_actions = maps_state = calls_functions = has_followers = True
    usual_event = START

    def __init__(self, run: GymRun, checkpoint: int) -> None:
        self._run = run
        self._changes: Changes = ()
        self._checkpoint = checkpoint
        self._loaded_access: Hashable = None  # `access` of the code that has been loaded
        self._noted = 0  # how many of the user's files
        self._plain_runners: dict[bool, GymRunner] = {}  # by whether they compute outputs
        self._recent_memoryless: LRUCache[bytes, np.ndarray] = LRUCache(4)  # by their rows
        self._saved = saved_episodes(run, checkpoint)
        self.units = self._saved.units
        self.has_saved_signals = bool(run.config.origin)
        self.held_out = {"": FIRST_HELD_OUT_SEED + np.arange(_usual_episodes(self._saved))}
        size = np.abs(self._saved.episodes.get("reward", np.ones(1))).mean()
        decimals = int(np.clip(1 - np.floor(np.log10(size)), 2, 12)) if size > 0 else 2
        self.metrics = [replace(self.metrics[0], format=f".{decimals}f")]
        self.action_names = action_names(run, checkpoint)
        self.connections, self.weights = saved_connections(run.checkpoint(checkpoint))

    def play(
        self, starts: Starts, override: Edits | None, weights: Weights | None, record: bool
    ) -> Episodes:
        if not record:
            (played,) = self._play_each([Part(starts, with_weights(override, weights))])
            return played
        with self._playing(with_outputs=True) as runner:
            return runner.play(starts, override, weights, record)

    def rollouts_from(self, rollouts: Iterable[tuple[Starts, Changed]]) -> Iterator[Episodes]:
        return self._play_each(
            Part(starts, self.edits_for(starts, one)) for starts, one in rollouts
        )

    def play_part(self, part: Part) -> Episodes:
        """Play one part of a rollout in this process."""
        return self._sparing_steps(part, lambda runner: runner.play_part(part))

    def _play_each(self, rollouts: Iterable[Part]) -> Iterator[Episodes]:
        with self._playing() as runner:
            size = runner.part_size
        return play_in_parts(rollouts, len(self.neuron_names), size, self._play_parts)

    def _play_parts(self, parts: list[Part]) -> Iterator[Episodes]:
        if any(part.is_local for part in parts):
            return map(self.play_part, parts)
        return self._shared([methodcaller("play_part", part) for part in parts])

    def _shared(self, works: Sequence[Callable[["SavedRunner"], Result]]) -> Iterator[Result]:
        """Yield each `work(self)`. Helpers load the run themselves, and check it as we did."""
        run = self._run
        if len(works) == 1 or not run.is_portable:
            return (work(self) for work in works)
        network = run, self._checkpoint, tuple(self._changes), self._loaded_access
        loading = Preparation((run.path, *network[1:]), partial(_play_for_caller, *network, None))
        calls = [partial(_play_for_caller, *network, work) for work in works]
        return shared_results(lambda index: works[index](self), calls, loading)

    def outcomes(self, starts: Starts, edits: Edits) -> dict[str, np.ndarray]:
        return self._sparing_steps(Part(starts, edits), lambda plain: plain.outcomes(starts, edits))

    def _sparing_steps(self, part: Part, play: Callable[[GymRunner], Result]) -> Result:
        """Play with the plain runner, which looks up the task's known steps wherever that is sound.

        Only a saved run does this, since its task has been seen to repeat the saved episodes.
        """
        with self._playing() as runner:
            player = self._changed_player
            if player.loan or part.is_local or part.starts.dtype.names:
                return play(runner)
            return _known_steps(player, self._saved.lengths.mean()).sparing(runner, play)

    def replay(self, starts: Starts, intervention: Changed = None) -> Episodes:
        starts = np.atleast_1d(starts)
        edits = self.edits_for(starts, intervention)
        with self._playing() as runner:
            return runner.replay(starts, edits)

    @cached_property
    def reach(self) -> Reach:
        if not self._run.config.origin:  # our own networks are hooked throughout
            return FULL_REACH
        with self._playing() as runner:
            return runner.reach

    def with_changes(self, changes: Changes) -> "SavedRunner":
        """Return a runner for a changed task. Saved episodes are checked on the unchanged one."""
        other = SavedRunner(self._run, self._checkpoint)
        other._checked_player = self.player()
        other._changes, other._loaded_access = changes, self._loaded_access
        other.held_out = self.held_out
        return other

    def play_with_memory_of(
        self, starts: Starts, donors: Starts, averaged: bool = False
    ) -> Episodes:
        with self._playing() as runner:
            return runner.play_with_memory_of(starts, donors, averaged)

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        with self._playing() as runner:
            return runner.show(starts, most_steps)

    def watcher(self) -> Watcher:
        player = replace(self._watching_player, loan=None)  # it needs no environment
        with player.running():
            return Watcher(player.runner(with_outputs=False).actor, player.running)

    def describe_task(self) -> TaskDescription:
        player = changed_player(self._watching_player, self._run.config, self._changes)
        scoring = self._run.scoring
        settings = {"task": scoring.environment(), **scoring.task(), **dict(self._changes)}
        with player.running(), player.make_env() as env:
            spaces = env.observation_space, env.action_space
        return TaskDescription(*spaces, settings)

    @property
    def _watching_player(self) -> Player:
        """Only a user's own policy needs the check, since ours is read from the checkpoint."""
        return self.player() if self._run.config.origin else self._loaded_player

    def actions_at(self, starts: Starts, edits: Edits, steps: np.ndarray | None) -> np.ndarray:
        part = Part(starts, edits)
        return self._sparing_steps(part, lambda runner: runner.actions_at(starts, edits, steps))

    def other_starts(self, count: int) -> Starts:
        """Return the first held-out seeds that neither the lab nor the saved episodes use."""
        used = np.r_[self.lab_starts, self._saved.episodes.get("seed", [])]
        seeds = FIRST_HELD_OUT_SEED + np.arange(len(used) + count)
        return np.asarray(seeds[~np.isin(seeds, used)][:count])

    @cached_property
    def steering_episodes(self) -> Episodes:
        """The first saved episodes, which alone have the user's signals.

        Their observations are reduced, and are read only if a whole column is asked for.
        """
        saved, activity = self._saved, self._saved_activity
        # The reward is for its event.
        names = [name for name in (*saved.signals, "reward") if name in saved.steps]
        episodes = Episodes.concatenate(
            [
                replace(episode, steps={name: episode.steps[name] for name in names})
                for episode in map(saved.episode, range(len(activity)))
            ]
        )
        known = {**activity.steps, **episodes.steps}

        def read(name: str) -> np.ndarray:
            if name in known:
                return known[name]
            return _reduced_at(saved, name, np.arange(activity.total_steps))

        def shape_of(name: str) -> tuple[int, ...]:
            return known[name].shape[1:] if name in known else (_reduced_size(saved, name),)

        columns = [*known, *filter(is_observation, saved.steps)]
        steps = LazyColumns(columns, read, lambda name: iter([read(name)]), shape_of)
        return replace(episodes, steps=steps)

    def observed_at(self, rows: np.ndarray) -> Columns:
        names = filter(is_observation, self._saved.steps)
        return {name: _reduced_at(self._saved, name, rows) for name in names}

    def memoryless_at(self, rows: np.ndarray) -> np.ndarray | None:
        """Return these rows of `memoryless_activity`. A wide network is run on no others."""
        if not (self._is_wide and self._has_only_neurons()):
            return super().memoryless_at(rows)
        # A row is not taken from another set of rows, in whose batches it may round otherwise.
        if (key := rows.tobytes()) not in self._recent_memoryless:
            saved = self._saved_activity
            wanted = np.zeros((saved.lengths.max(), len(saved)), bool)
            wanted[saved.step_of_row[rows], saved.episode_of_row[rows]] = True
            each = enumerate(self.activity_without_memory(len(saved), wanted))
            try:
                parts = [activity[wanted[: len(activity), index]] for index, activity in each]
            except Unanswerable:
                return None
            self._recent_memoryless[key] = np.concatenate(parts)
        return self._recent_memoryless[key]

    def _has_only_neurons(self) -> bool:
        with self._playing() as runner:
            return has_only_neurons(runner.actor)

    @property
    def _is_wide(self) -> bool:
        return len(self.neuron_names) >= _WIDE

    @cached_property
    def memoryless_activity(self) -> np.ndarray | None:
        try:
            return np.concatenate(list(self.activity_without_memory(len(self._saved_activity))))
        except Unanswerable:
            return None

    def activity_without_memory(
        self, count: int, wanted: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield [step, neuron] for the first saved episodes, as `memoryless_activity` has it.

        With `wanted` [step, episode], only those rows need to be right.
        """
        means = self._saved_activity.mean_by_step(self._saved_activity.steps["hidden"])
        return self.activity_in(self._saved, count, means, wanted)

    @cached_property
    def _saved_activity(self) -> Episodes:
        """The `steering_episodes` with only their activity, for which no observation is read."""
        observed = filter(is_observation, self._saved.steps)
        width = len(self.neuron_names) + len(self._saved.signals)
        width += sum(_reduced_size(self._saved, name) for name in observed)
        fitting = int((np.cumsum(self._saved.lengths) * width <= _MOST_NUMBERS).sum())
        count = min(max(fitting + 1, FEWEST_EPISODES), _MOST_EPISODES, len(self._saved))
        episodes = map(self._saved.episode, range(count))
        return Episodes.concatenate(
            [replace(episode, steps={"hidden": episode.steps["hidden"]}) for episode in episodes]
        )

    def activity_in(
        self,
        saved: Episodes,
        count: int,
        means: np.ndarray | None = None,
        wanted: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield [step, neuron] as this network watches the first episodes of any checkpoint."""
        count = min(count, len(saved))
        numbers = int(saved.lengths[:count].max()) * len(self.neuron_names)
        most = _NUMBERS_IF_WIDE if self._is_wide and wanted is not None else _MOST_NUMBERS
        at_once, works = int(np.clip(most // numbers, 1, BATCH)), []
        for first in range(0, count, at_once):
            batch = range(first, min(first + at_once, count))
            actions = [saved.episode(index).steps["action"] for index in batch]
            own = None if wanted is None else wanted[:, batch]
            seeds = saved.episodes["seed"][batch]
            works.append(methodcaller("_activity_along", seeds, actions, means, own))
        self.player()  # whose code the helpers' is compared with
        for activities in self._shared(works) if self._is_wide else (work(self) for work in works):
            yield from activities

    def _activity_along(self, *arguments: Any) -> list[np.ndarray]:
        with self._playing() as runner:
            return list(runner.activity_along(*arguments))

    def dynamics(self, start: Starts | None, step: int) -> Dynamics:
        with self._playing() as runner:
            dynamics = runner.dynamics_from(self._saved_activity, start, step)
        player = self._changed_player
        context = player.files.running if player.files else dynamics.context
        return replace(dynamics, update=player.running()(dynamics.update), context=context)

    def _moments(self, starts: Starts, event: str, step: int, edits: Edits) -> Moments:
        if event != START:
            return moments_in(self._replay_with_event(starts, event, edits), event, step)
        with self._playing() as runner:
            moments = runner.moments(starts, event, step, edits)
        return replace(
            moments, action=moments.action and self._changed_player.running()(moments.action)
        )

    def replay_as_saved(self, starts: Starts, edits: Edits) -> Episodes:
        """Replay with a saved episode's columns, except the signals of the user's own functions."""
        with self._playing(with_outputs=True) as runner:
            return self._changed_player.as_saved(runner.cached_replay(starts, edits))

    def _replay_with_event(self, starts: Starts, event: str, edits: Edits) -> Episodes:
        """Replay with the saved episodes' signals, or say why an event cannot be found again."""
        played = self.replay_as_saved(starts, edits)
        signal = event.rpartition(" ")[0]
        is_derived = all(event != named.name for named in self._saved.events)
        is_lost = signal in self._saved.signals and signal not in played.steps
        if is_derived and is_lost and len(played) > 1:  # one episode's info may just lack it
            words = "Only the saved episodes have {name}, which your own code computed."
            raise Unanswerable(Message(words, name=signal))
        return played

    @contextmanager
    def _playing(self, with_outputs: bool = False) -> Iterator[GymRunner]:
        """Yield the plain runner of the checked player, within which the user's code may run."""
        player = self.player_of_task()
        with player.running():
            if with_outputs not in self._plain_runners:
                self._plain_runners[with_outputs] = player.runner(with_outputs=with_outputs)
            yield self._plain_runners[with_outputs]
        self.note_files(player)

    def note_files(self, player: Player) -> None:
        """Note any new files that the user's code has read. Call this after playing."""
        if player.files and len(player.files.digests) != self._noted:
            note_files(self._run, source_of(self._run, self._checkpoint), player.files)
            self._noted = len(player.files.digests)

    @cached_property
    def _changed_player(self) -> Player:
        return changed_player(self._checked_player, self._run.config, self._changes)

    def player_of_task(self) -> Player:
        """Return the checked player, with any changes to its task."""
        self.player()
        return self._changed_player

    def player(self) -> Player:
        """Return the policy and the task, after checking that they repeat saved episodes."""
        if self._checkpoint in self._run.live:  # its training may have gone on since
            self._require_same(self._checked_player, _QUICK_CHECK_STEPS)
        return self._checked_player

    @cached_property
    def neuron_means(self) -> np.ndarray:
        """Each neuron's mean [neuron] over all steps of the saved episodes."""
        return self._saved.index["units/mean"]

    @cached_property
    def _loaded_player(self) -> Player:
        run, checkpoint = self._run, self._checkpoint
        require_source(run, checkpoint)
        if checkpoint in run.live:
            live: Player = run.live[checkpoint]
            return live
        if (self._is_wide or not run.config.origin) and "torch" not in sys.modules:
            prepare_helpers(Preparation("torch", _import_torch))
        policy = None if run.config.origin else trained_policy(run, checkpoint)
        return load_player(source_of(run, checkpoint), run.config.task, policy)

    @cached_property
    def _checked_player(self) -> Player:
        run, checkpoint = self._run, self._checkpoint
        require_source(run, checkpoint)
        if "seed" not in self._saved.episodes or "action" not in self._saved.steps:
            raise WorkbenchError(
                f"The episodes of {run.full_name} lack their seeds or their actions, "
                "so no source can be checked against them"
            )
        player = self._loaded_player
        try:
            if run.config.origin and checkpoint not in run.live:
                require_sound_policy(player, int(self._saved.episodes["seed"][0]))
            self._require_same(player, MOST_STEPS)
        except WorkbenchError:
            del self._loaded_player  # the user may mend the code, and try again
            raise
        finally:
            self.note_files(player)
        self._loaded_access = access(run, checkpoint)
        return player

    def _require_same(self, player: Player, steps: int) -> None:
        how = difference(player, self._saved.episode(0), steps, of_policy=True)
        if not how and steps == MOST_STEPS:
            # The last was played beside others, so the policy has rounded otherwise.
            last = self._saved.episode(len(self._saved) - 1)
            how = difference(player, last, steps, of_policy=False)
        if how:
            raise WorkbenchError(
                f"The policy and the task do not repeat a saved episode of "
                f"{self._run.full_name}: {how}. They have changed since, or they draw random "
                "numbers that the seed does not fix. Their results would not be this run's"
            )


def _reduced_at(saved: EpisodesInParts, name: str, rows: np.ndarray) -> np.ndarray:
    """Read and reduce a part of the observation in some rising rows."""
    return np.concatenate(list(map(reduced_rows, saved.blocks_at(name, rows))))


def _reduced_size(saved: Episodes, name: str) -> int:
    """Return how many numbers a part of the observation has, once it is reduced."""
    return min(math.prod(row_shape(saved.steps, name)), MOST_NUMBERS)


@lru_cache(maxsize=2)  # they take memory, so a sweep keeps only the latest
def _known_steps(player: Player, usual_length: float) -> KnownSteps:
    return KnownSteps(player.make_env, usual_length)


def _play_for_caller(
    run: GymRun,
    checkpoint: int,
    changes: Changes,
    loaded: Hashable,
    work: Callable[[SavedRunner], Any] | None,
) -> Any:
    """Do `work` in a helper, or with None only load the network, if its code is the caller's."""
    runner = runner_of(run, checkpoint, changes)
    runner.player_of_task()
    if runner._loaded_access != loaded:
        raise WorkbenchError(f"The code of {run.full_name} has changed")
    return work and work(runner)


def play_episode(
    run: GymRun, checkpoint: int, seed: int, intervention: Intervention | None, changes: Changes
) -> FilmedEpisode:
    """Play one episode from a seed, and render it if any saved episode was rendered."""
    runner = runner_of(run, checkpoint, changes)
    edits = runner.edits_for(np.array([seed]), intervention)
    renders = saved_episodes(run, checkpoint).frame_count > 0
    played = play_and_film(player := runner.player_of_task(), seed, edits, renders)
    runner.note_files(player)
    return replace(played, reach_note=runner.reach_of(intervention).note)


def runner_of(run: GymRun, checkpoint: int, changes: Changes = ()) -> SavedRunner:
    """Return `run.runner_on(checkpoint, changes)`, typed as a `SavedRunner`."""
    runner = run.runner_on(checkpoint, changes)
    assert isinstance(runner, SavedRunner)
    return runner


def _import_torch() -> None:
    import torch  # noqa: F401
