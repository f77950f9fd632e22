"""Any Gymnasium task as a study."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from workbench.analysis.probe_data import MOST_EPISODES, probe_data_of
from workbench.core.episodes import UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.messages import Message, caution, sentences
from workbench.core.policy import Weights
from workbench.core.settings import Settings
from workbench.gym import changed_task, evaluation, runner, training
from workbench.gym.agent import Agent
from workbench.gym.config import GYM, RESTARTS, UNKNOWN_TASK, GymConfig, GymRun, split_source
from workbench.gym.loading import trained_policy
from workbench.gym.names import known_names
from workbench.gym.runner import SavedRunner, saved_episodes
from workbench.gym.sources import Source
from workbench.gym.views import PAGES, VIEWS, views_lacking
from workbench.plots.selection import Selection
from workbench.plots.view import Page
from workbench.runs.lab_types import ProbeData, TaskSetting
from workbench.runs.study import Study
from workbench.runs.trust import Code
from workbench.store.experiment import seed_in_name


class GymStudy(Study[GymConfig]):
    """Its runs are trained here by recurrent PPO, recorded from a user's policy, or imported."""

    name = GYM
    config_type = GymConfig
    views = VIEWS
    pages = PAGES
    decimals = 2
    scores_its_curve = False

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    curve = staticmethod(evaluation.curve)
    progress = staticmethod(evaluation.progress)
    final_score = staticmethod(evaluation.final_score)
    evaluate = staticmethod(evaluation.evaluate)
    episodes = staticmethod(saved_episodes)
    play_episode = staticmethod(runner.play_episode)
    require_runner = staticmethod(runner.require_source)
    runner_note = staticmethod(runner.runner_note)
    access = staticmethod(runner.access)

    def pages_of(self, run: GymRun) -> Sequence[Page]:
        kept = {view.name for view in self.views} - views_lacking(run)
        return [shown for page in self.pages if (shown := page.with_only(kept)).centre]

    def checkpoint_name(self, run: GymRun, checkpoint: int) -> str:
        origin = run.config.origin
        if origin and origin.counts == "recordings":
            recording = Message("recording {number}", number=checkpoint)
            return "imported" if origin.kind == "imported" else recording
        return super().checkpoint_name(run, checkpoint)

    def training_code(self, config: GymConfig) -> Sequence[Code]:
        return Source(env=config.task.env).code

    def warnings(self, run: GymRun) -> list[str]:
        if not run.checkpoints():
            return []
        warnings = saved_episodes(run, None).remarks
        if RESTARTS in (checkpoint := run.checkpoint()) and checkpoint[RESTARTS][0]:
            warnings.append(
                "The task has randomness that its seed does not fix, so the same seed will not "
                "repeat this run."
            )
        return warnings

    def task(self, run: GymRun) -> Mapping[str, object]:
        origin = run.config.origin
        functions = {"wrappers' functions": origin.functions} if origin else {}
        return run.config.task.model_dump(exclude={"env"}) | functions

    def environment(self, run: GymRun) -> str:
        task = run.config.task
        if task.env == UNKNOWN_TASK:
            return ""
        return task.env if run.config.origin or split_source(task.env) else task.title

    def reward_name(self, run: GymRun) -> str:
        return "mean reward"

    def curve_task(self, run: GymRun) -> Mapping[str, object]:
        return {"curve": "saved episodes" if run.config.origin else "training episodes"}

    def arm_settings(self, run: GymRun) -> tuple[Settings, str]:
        """We know nothing of how a user's agents were trained, so only names make them seeds."""
        is_seed = run.config.origin is None or seed_in_name(run.path) is not None
        return run.config, "" if is_seed else str(run.path)

    def has_real_seed(self, run: GymRun) -> bool:
        return run.config.origin is None

    def weights(self, run: GymRun, checkpoint: int | None) -> Weights:
        weights = {
            name.removeprefix("weights/"): array.copy()
            for name, array in run.checkpoint(checkpoint).items()
            if name.startswith("weights/")
        }
        if not weights:
            raise WorkbenchError(f"{run.name} has no weights, since its policy named none")
        return weights

    def agent(self, run: GymRun, checkpoint: int | None) -> Agent:
        number, samples = run.resolve(checkpoint), run.config.task.samples
        if run.config.origin is None:  # it needs nothing of its environment's code
            policy: Any = trained_policy(run, number)
            return Agent(policy, policy.action_space, samples)
        runner.require_source(run, number)
        player = SavedRunner(run, number).player()
        with player.running(), player.make_env() as env:
            space = env.action_space
        return Agent(
            player.policy, space, samples, player.files.running if player.files else nullcontext
        )

    def runner(self, run: GymRun, checkpoint: int) -> SavedRunner:
        return SavedRunner(run, checkpoint)

    def discrete_actions(self, run: GymRun) -> Sequence[str]:
        taken = saved_episodes(run, None).episode(0).steps.get("action")
        is_discrete = taken is not None and taken.ndim == 1 and taken.dtype.kind in "iu"
        return known_names(run.config.task.env, "actions") if is_discrete else ()

    def units(self, run: GymRun) -> Sequence[UnitGroup]:
        if not (units := saved_episodes(run, None).units):
            raise WorkbenchError(f"The episodes of {run.name} have no hidden states")
        return units

    def targets(self, run: GymRun, checkpoint: int) -> Sequence[str]:
        return saved_episodes(run, checkpoint).signals

    def probe_data(self, run: GymRun, checkpoint: int) -> ProbeData:
        """From the saved episodes, which alone have the user's signals. Code is optional."""
        self.units(run)
        if not (targets := self.targets(run, checkpoint)):
            raise WorkbenchError(
                "These episodes have no signal to read out. Record them with signals, give the "
                "environment's info some numbers, or train with hide."
            )
        saved = saved_episodes(run, checkpoint)
        for with_first in (True, False) if checkpoint and 0 in run.checkpoints() else (False,):
            with suppress(WorkbenchError):  # its code is unknown, is not trusted, or has changed
                own = runner.runner_of(run, checkpoint).activity_without_memory(MOST_EPISODES)
                first = None
                if with_first:
                    first = runner.runner_of(run, 0).activity_in(saved, MOST_EPISODES)
                return probe_data_of(saved, targets, own, first)
        return probe_data_of(saved, targets)

    def changed_runner(self, run: GymRun, checkpoint: int, changes: Changes) -> SavedRunner:
        return runner.runner_of(run, checkpoint).with_changes(changes)

    def task_settings(self, run: GymRun, checkpoint: int) -> Sequence[TaskSetting]:
        longest = int(saved_episodes(run, checkpoint).lengths.max())
        return changed_task.task_settings(runner.runner_of(run, checkpoint).player(), longest)

    def episode_note(self, run: GymRun, selection: Selection) -> str:
        note = super().episode_note(run, selection)
        if selection.seed is None or selection.intervention is None:
            return note
        return sentences(note, caution(getattr(self.episode(run, selection), "reach_note", "")))
