"""The optional parts of the gym study: its scoring, browsing, wording and set-up of the lab."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from workbench.analysis.probe_data import MOST_EPISODES, probe_data_of
from workbench.core.edits import NO_EDITS
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.interventions import Intervention
from workbench.core.lazy_columns import row_shape
from workbench.core.messages import Message, caution, sentences
from workbench.core.observations import is_observation
from workbench.core.runner import Runner
from workbench.core.settings import Settings
from workbench.gym import runner
from workbench.gym.config import UNKNOWN_TASK, GymRun, TrainedConfig, split_source
from workbench.gym.methods_draft import first_rate, gate_memory, methods_draft, methods_in_brief
from workbench.gym.names import action_names, signal_entries
from workbench.gym.runner import saved_episodes
from workbench.gym.views import views_lacking
from workbench.plots.selection import Selection, key_of_seed
from workbench.plots.view import Page
from workbench.runs.browser import Browser
from workbench.runs.lab_setup import LabSetup
from workbench.runs.lab_types import ProbeData, TrialSource
from workbench.runs.scoring import Scoring
from workbench.runs.wording import Wording
from workbench.store.experiment import seed_in_name

_MANY_OBSERVED = 10**9  # numbers in a checkpoint's saved observations


class GymScoring(Scoring):
    """A gym run is scored by its last saved episodes, and compared only within its task."""

    run: GymRun
    decimals = 2
    scores_its_curve = False

    def task(self) -> Mapping[str, object]:
        origin = self.run.config.origin
        functions = {"wrappers' functions": origin.functions} if origin else {}
        return self.run.config.task.model_dump(exclude={"env", "record"}) | functions

    def consequences(self) -> Mapping[str, Mapping[str, str]]:
        if self.run.config.origin:
            return {}
        config = TrainedConfig.of(self.run.config)
        steps = gate_memory(config)
        memory = Message("up to {steps:,} steps", steps=steps) if steps else Message("none")
        rate = f"{first_rate(config):g}"
        return {"network.cell": {"starting learning rate": rate, "initial gate memory": memory}}

    def curve_note(self) -> str:
        if self.run.config.origin or self.run.config.task.samples:
            return ""
        return (
            "The learning curve is of training episodes, with sampled actions, while the score "
            "takes the most likely action on held-out episodes."
        )

    def environment(self) -> str:
        task = self.run.config.task
        if task.env == UNKNOWN_TASK:
            return ""
        return task.env if self.run.config.origin or split_source(task.env) else task.title

    def reward_name(self) -> str:
        return "mean reward"

    def curve_task(self) -> Mapping[str, object]:
        return {"curve": "saved episodes" if self.run.config.origin else "training episodes"}

    def arm_settings(self) -> tuple[Settings, str]:
        """Group runs that were not trained here as seeds only if their names say so."""
        is_seed = self.run.config.origin is None or seed_in_name(self.run.path) is not None
        return self.run.config, "" if is_seed else str(self.run.path)

    def has_real_seed(self) -> bool:
        return self.run.config.origin is None


class GymBrowser(Browser):
    """Shows the panels for which a gym run has data, and renders the episodes that it plays."""

    run: GymRun

    def pages_of(self) -> Sequence[Page]:
        kept = {view.name for view in self.run.study.views} - views_lacking(self.run)
        return [
            trimmed for page in self.run.study.pages if (trimmed := page.with_only(kept)).centre
        ]

    def discrete_actions(self) -> Sequence[str]:
        taken = saved_episodes(self.run, None).episode(0).steps.get("action")
        is_discrete = taken is not None and taken.ndim == 1 and taken.dtype.kind in "iu"
        return action_names(self.run, None) if is_discrete else ()

    def play_episode(
        self, checkpoint: int, seed: int, intervention: Intervention | None, changes: Changes
    ) -> Episodes:
        return runner.play_episode(self.run, checkpoint, seed, intervention, changes)


class GymWording(Wording):
    """Names recordings, and says what limits a number that comes from the user's code."""

    run: GymRun

    def methods_draft(self) -> Mapping[str, Sequence[str]]:
        return methods_draft(self.run)

    def methods_in_brief(self) -> str:
        return methods_in_brief(self.run)

    def checkpoint_name(self, checkpoint: int) -> str:
        origin = self.run.config.origin
        if origin and origin.counts == "recordings":
            recording = Message("recording {number}", number=checkpoint)
            return "imported" if origin.kind == "imported" else recording
        return super().checkpoint_name(checkpoint)

    def checkpoint_unit(self) -> str:
        origin = self.run.config.origin
        return origin.counts if origin else super().checkpoint_unit()

    def episode_note(self, selection: Selection) -> str:
        note = super().episode_note(selection)
        if selection.seed is None or selection.intervention is None:
            return note
        return sentences(
            note, caution(getattr(self.run.study.episode(self.run, selection), "reach_note", ""))
        )

    def runner_note(self, checkpoint: int) -> str:
        return runner.runner_note(self.run, checkpoint)


class GymLabSetup(LabSetup):
    """Takes the neurons and signals from the saved episodes. Playing needs the user's code."""

    run: GymRun
    has_own_signals = True

    def require_runner(self, checkpoint: int) -> None:
        runner.require_source(self.run, checkpoint)

    def untrained_runner(self) -> Runner | None:
        """A first recording may be of a trained network, unless it was made at step 0."""
        origin = self.run.config.origin
        return None if origin and origin.counts == "recordings" else super().untrained_runner()

    def needs_much_memory(self, checkpoint: int) -> bool:
        saved = saved_episodes(self.run, checkpoint)
        shapes = (row_shape(saved.steps, name) for name in filter(is_observation, saved.steps))
        return saved.total_steps * sum(map(math.prod, shapes)) > _MANY_OBSERVED

    def access(self, checkpoint: int) -> Hashable:
        return runner.access(self.run, checkpoint)

    def units(self) -> Sequence[UnitGroup]:
        if not (units := saved_episodes(self.run, None).units):
            raise WorkbenchError(f"The episodes of {self.run.full_name} have no hidden states")
        return units

    def targets(self, checkpoint: int) -> Sequence[str]:
        return saved_episodes(self.run, checkpoint).signals

    def true_signals(self, checkpoint: int) -> Sequence[str]:
        """Return the saved signals. An agent with hidden entries may also remember the others."""
        config, names = self.run.config, list(super().true_signals(checkpoint))
        if config.task.hidden_entries and not config.origin:
            names += signal_entries(self.run.checkpoint(checkpoint), config.task.env)
        return list(dict.fromkeys(names))

    def steered_trials(self, checkpoint: int) -> TrialSource:
        player = runner.runner_of(self.run, checkpoint)
        keys = np.array([key_of_seed(seed) for seed in player.test_starts.tolist()])
        return TrialSource(player.replay_as_saved(player.test_starts, NO_EDITS), keys, "")

    def probe_data(self, checkpoint: int) -> ProbeData:
        """Return the rows to probe, from the saved episodes, which alone have the user's signals.

        If the user's code can run, the memoryless and untrained networks are added as controls.
        """
        self.units()
        if not (targets := self.targets(checkpoint)):
            raise WorkbenchError(
                "These episodes have no signal to read out. Record them with signals, give the "
                "environment's info some numbers, or train with the setting record or hide."
            )
        saved = saved_episodes(self.run, checkpoint)
        data = partial(probe_data_of, saved, targets, previous=saved.previous_inputs)
        for with_first in (True, False) if checkpoint and 0 in self.run.checkpoints() else (False,):
            with suppress(WorkbenchError):  # its code is unknown, is not trusted, or has changed
                player = runner.runner_of(self.run, checkpoint)
                player.player()  # before anything is read, in case it fails
                first = None
                if with_first:
                    first = runner.runner_of(self.run, 0).activity_in(saved, MOST_EPISODES)
                return data(partial(player.activity_without_memory, MOST_EPISODES), first)
        return data()
