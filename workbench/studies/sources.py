"""Whatever a user gives to the lab in Python, as a list of runs."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from workbench.analysis.report import lab_report
from workbench.comparison.lab_report import report_over_seeds
from workbench.comparison.leaving_out import SeedNames, leave_out_seeds
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.files import as_json_values
from workbench.core.gym_runner import GymRunner
from workbench.core.interventions import Intervention
from workbench.core.policy_trials import require_sound
from workbench.core.runner import Runner
from workbench.runs.study import checked_episodes
from workbench.store.experiment import holds_experiment
from workbench.studies.opening import Run, RunName, folder_named, open_runs
from workbench.studies.unsaved import UnsavedRun

Network = Run | Runner | Episodes | RunName
Source = Network | Iterable[Network]


class Networks(NamedTuple):
    """The runs that a source stands for, and whether they are to be taken as several seeds."""

    runs: list[Run]
    are_several: bool


def networks_in(source: Source, episodes: int | None = None, trust: bool = False) -> Networks:
    """Open a source.

    Args:
        source: A run, its folder or its bundled name, a sweep's, a runner, or episodes. Or a list
            of runs, a list of runners or a list of episodes.
        episodes: How many the lab is to play, or None for the usual number.
        trust: Whether the code that a named run names may be run.
    """
    count = None if episodes is None else checked_episodes(episodes, "episodes")
    if isinstance(source, Runner | Episodes):
        return Networks([_unsaved_run(source, None, count)], are_several=False)
    if isinstance(source, Run):
        return Networks([source.with_lab_episodes(count)], are_several=False)
    is_name = isinstance(source, str | os.PathLike)
    is_list = isinstance(source, Iterable) and not is_name and not isinstance(source, Mapping)
    given: list[Any] = list(source) if is_list else [source]  # type: ignore[arg-type]
    if not given:
        raise WorkbenchError("The list of networks is empty")
    for one in given:
        if not isinstance(one, Run | Runner | Episodes | str | os.PathLike):
            raise WorkbenchError(
                f"The lab takes a run, a runner or Episodes, and not a {type(one).__name__}. For a "
                "policy use GymRunner(task, policy), and for arrays Episodes.from_trials(hidden=…)"
            )
    unsaved = [one for one in given if isinstance(one, Runner | Episodes)]
    if unsaved and len(unsaved) < len(given):
        raise WorkbenchError("Give saved runs, or else runners or episodes, but not both")
    if len(set(map(id, unsaved))) < len(unsaved):
        raise WorkbenchError("The list has one network twice, which would count as two seeds")
    if unsaved:
        return Networks(
            [_unsaved_run(one, seed, count) for seed, one in enumerate(unsaved)], are_several=True
        )
    runs = [run.with_lab_episodes(count) for run in open_runs(given, trust=trust)]
    return Networks(runs, is_list or len(runs) > 1 or holds_experiment(folder_named(given[0])))


def runs_of_any_study(
    source: Source, episodes: int | None = None, trust: bool = False
) -> list[Run]:
    """Return the runs of `networks_in`, which here may be of several studies."""
    given = list(source) if isinstance(source, list | tuple) else []
    are_saved = given and all(isinstance(one, Run | str | os.PathLike) for one in given)
    parts = given if are_saved else [source]
    return [run for one in parts for run in networks_in(one, episodes, trust).runs]


def _unsaved_run(source: Runner | Episodes, seed: int | None, episodes: int | None) -> UnsavedRun:
    """Present a runner or episodes as a run. A user's policy is first tried, as `record` does."""
    if isinstance(source, GymRunner):
        require_sound(source.actor, source.trials(source.lab_starts[:1]))
    return UnsavedRun(source, seed, episodes)


def probe(
    names: Source,
    checkpoint: int | None = None,
    intervention: Intervention | None = None,
    *,
    only: str | Iterable[str] | None = None,
    condition: str | None = None,
    episodes: int | None = None,
    leave_out: SeedNames = (),
    trust: bool = False,
) -> dict[str, Any]:
    """Run all the lab's methods on each seed of a sweep, and sum them up over seeds.

    `workbench.lab` has each method on its own, with a typed result and a plot.

    Args:
        names: Runs, their folders or bundled names. A runner or `Episodes` is taken too, and
            gives the values of one run.
        checkpoint: Which saved network of each run to use. The default is the latest.
        intervention: An intervention whose effect is to be measured too.
        only: The names of the methods to run, as for `Run.probe`.
        condition: What "swap" sorts the episodes by. The default is the task's first.
        episodes: How many to play for each measurement. The default depends on the study.
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        trust: Whether the code that a run names may be run.

    Returns:
        The values that `workbench probe --json` prints.

    Example:
        >>> workbench.probe("prediction-study", only="memory", episodes=50)["arms"][0]["name"]
        'capture'
    """
    runs = leave_out_seeds(networks_in(names, episodes, trust).runs, leave_out)
    chosen = only if only is None or isinstance(only, str) else list(only)
    if isinstance(names, Runner | Episodes):
        report = lab_report(runs[0], checkpoint, intervention, chosen, condition=condition)
    else:
        report = report_over_seeds(runs, checkpoint, intervention, chosen, condition=condition)
    return dict(as_json_values(report.values))
