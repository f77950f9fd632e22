"""Any Gymnasium task as a study."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from workbench.core.agent import Agent
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.policy import Weights
from workbench.gym import changed_task, evaluation, runner, training
from workbench.gym.config import GYM, RESTARTS, GymConfig, GymRun
from workbench.gym.loading import trained_policy
from workbench.gym.parts import GymBrowser, GymLabSetup, GymScoring, GymWording
from workbench.gym.runner import SavedRunner, saved_episodes
from workbench.gym.sources import Source
from workbench.gym.views import PAGES, VIEWS
from workbench.runs.lab_types import TaskSetting
from workbench.runs.study import Study
from workbench.runs.training_plan import TrainingPlan


def _warnings(run: GymRun) -> list[str]:
    if not run.checkpoints():
        return []
    warnings = saved_episodes(run, None).remarks
    if RESTARTS in (checkpoint := run.checkpoint()) and checkpoint[RESTARTS][0]:
        warnings.append(
            "The task has randomness that its seed does not fix, so the same seed will not "
            "repeat this run."
        )
    return warnings


class GymStudy(Study[GymConfig]):
    """The study of any Gymnasium task. Its runs are trained by PPO, recorded or imported."""

    name = GYM
    config_type = GymConfig
    views = VIEWS
    pages = PAGES

    scoring = GymScoring
    browser = GymBrowser
    wording = GymWording
    lab_setup = GymLabSetup
    training_plan = TrainingPlan(lambda config: Source(env=config.task.env).code, _warnings)

    # Each of these has a module of its own.
    train = staticmethod(training.train)
    curve = staticmethod(evaluation.curve)
    progress = staticmethod(evaluation.progress)
    final_score = staticmethod(evaluation.final_score)
    evaluate = staticmethod(evaluation.evaluate)
    episodes = staticmethod(saved_episodes)

    def weights(self, run: GymRun, checkpoint: int | None) -> Weights:
        weights = {
            name.removeprefix("weights/"): array.copy()
            for name, array in run.checkpoint(checkpoint).items()
            if name.startswith("weights/")
        }
        if not weights:
            raise WorkbenchError(f"{run.full_name} has no weights, since its policy named none")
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

    def changed_runner(self, run: GymRun, checkpoint: int, changes: Changes) -> SavedRunner:
        return runner.runner_of(run, checkpoint).with_changes(changes)

    def task_settings(self, run: GymRun, checkpoint: int) -> Sequence[TaskSetting]:
        longest = int(saved_episodes(run, checkpoint).lengths.max())
        return changed_task.task_settings(runner.runner_of(run, checkpoint).player(), longest)
