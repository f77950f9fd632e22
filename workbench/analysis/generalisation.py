"""Generalisation: the return of a trained network as one setting of its task is changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.paired import mean_difference, with_interval
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.episodes import MOST_STEPS
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.messages import Message, Verbatim, caution, sentences, translatable
from workbench.core.names import match_name
from workbench.core.runner import Runner
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict, is_above_rounding
from workbench.runs.lab_types import TaskSetting
from workbench.runs.study import AnyRun
from workbench.runs.task_values import Value, parse_values, value_text, values_text

TIME_LIMIT = "max_steps"  # the setting's name

_ANSWERS = {
    SHOWN: "The agent does worse at values of {name} that it did not train on.",
    NOT_SHOWN: "Overall, the agent is not shown to do worse at new values of {name}.",
    CANNOT_TELL: "We cannot tell whether the agent itself does worse at new values of {name}.",
}


@dataclass(frozen=True, eq=False)
class Generalisation:
    """The returns from the same starts at each value of one task setting.

    Attributes:
        setting: With the values that were asked for.
        names: The names of all the settings that can be changed.
        time_limit: The user's own, which all these episodes have, or 0 for the task's.
        seeds: [episode], or None if the starts are not seeds.
        as_trained: [episode]: the returns on the unchanged task.
        truncated_as_trained: [episode]: whether a time limit ended it on the unchanged task.
        returns: [value, episode], with NaN where the task was not played.
        truncated: [value, episode]
        ideal: [value]: the mean return of an ideal agent, or NaN if it is not known.
        refused: Why the task could not be played, for each such value.
    """

    setting: TaskSetting
    names: Sequence[str]
    time_limit: int
    seeds: np.ndarray | None
    as_trained: np.ndarray
    truncated_as_trained: np.ndarray
    returns: np.ndarray
    truncated: np.ndarray
    ideal: np.ndarray
    refused: dict[Value, str] = field(default_factory=dict)

    @property
    def played(self) -> np.ndarray:
        """Whether the task was played at each value, as [value]."""
        return np.asarray(~np.isnan(self.returns[:, 0]))

    @property
    def outside(self) -> np.ndarray:
        """The indices of the values that were played, and that training did not have."""
        is_trained = np.array(list(map(self.setting.is_trained_at, self.setting.values)))
        return np.flatnonzero(self.played & ~is_trained)

    @property
    def cut_short(self) -> np.ndarray:
        """[value, episode]: whether a time limit ended it, and did not on the unchanged task."""
        is_accident = self.setting.name != TIME_LIMIT
        return np.asarray(self.truncated & ~self.truncated_as_trained & is_accident)

    def changes_at(self, index: int) -> Changes:
        """Return the changes to the task under which the value of this index is played."""
        value = value_text(self.setting.values[index])
        return [(self.setting.name, value), *_limited_to(self.time_limit)]

    def lower_quartile(self, index: int) -> int:
        """Return the episode that scores better than a quarter of those at one value."""
        return int(np.argsort(self.returns[index], kind="stable")[len(self.as_trained) // 4])

    @property
    def loss(self) -> Estimate:
        """The return lost, on average over the values outside training. It is paired by start."""
        if not len(self.outside):
            return Estimate(np.nan, np.nan, np.nan)
        return mean_difference(self.as_trained - self.returns[self.outside].mean(axis=0))

    @property
    def verdict(self) -> Verdict:
        """Whether the return falls outside training, other than through a time limit."""
        if not len(self.outside):
            return CANNOT_TELL
        size = np.abs(self.as_trained).mean()
        if not is_above_rounding(self.loss.low, size):
            return NOT_SHOWN
        losses = np.where(self.cut_short, 0, self.as_trained - self.returns)[self.outside]
        in_time = mean_difference(losses.mean(axis=0))
        return SHOWN if is_above_rounding(in_time.low, size) else CANNOT_TELL

    @property
    def limits(self) -> list[str]:
        """The sentences that must go with the result: on time limits, and on refused values."""
        return limits_of([self])

    def finding(self, style: str) -> str:
        """Describe the worst value outside training, and the limits. `style` formats a return."""
        values, outside = self.setting.values, self.outside
        if self.played.sum() + len(self.refused) < len(values):
            return ""
        if not len(outside):
            return sentences("No value outside training was played. Give others.", *self.limits)
        # Where even an ideal agent fails, the network is not to blame.
        shortfall = np.nan_to_num(self.ideal) - self.returns.mean(axis=1)
        worst = outside[shortfall[outside].argmax()]
        name = translatable(self.setting.name)
        evidence = Message(
            "On average it loses {loss} there. It does worst at {name} = {value}, with a return of "
            "{worst}, against {trained} as trained.",
            loss=with_interval(self.loss, style),
            name=name,
            value=Verbatim(value_text(values[worst])),
            worst=with_interval(
                mean_difference(self.returns[worst], len(outside)), style, len(outside)
            ),
            trained=format(self.as_trained.mean(), f"z{style}"),
        )
        return sentences(Message(_ANSWERS[self.verdict], name=name), evidence, *self.limits)


def limits_of(results: Sequence[Generalisation]) -> list[str]:
    """Return the sentences on time limits and refused values, for one setting of some networks."""
    first, limits = results[0], list[str]()
    name = translatable(first.setting.name)
    cuts = [
        (value, share)
        for found in results
        for value, share in zip(found.setting.values, found.cut_short.mean(axis=1), strict=True)
        if share
    ]
    if cuts:
        words = (
            "At {name} = {values}, a time limit cut up to {share:.3g}% of the episodes short, so a "
            "low return there may not be the agent's fault. Set max_steps to give it more time."
        )
        at, share = Verbatim(values_text(dict(cuts))), 100 * max(share for _, share in cuts)
        limits.append(Message(words, name=name, values=at, share=share))
    if first.time_limit:
        limits.append(Message("The time limit is {count:,} steps.", count=first.time_limit))
    if refused := {value: why for found in results for value, why in found.refused.items()}:
        words = "At {name} = {values}, the task cannot be played: {why}."
        why = Verbatim(next(iter(refused.values())).rstrip("."))
        limits.append(Message(words, name=name, values=Verbatim(values_text(refused)), why=why))
    return list(map(caution, limits))


def generalisation_job(
    run: AnyRun, checkpoint: int | None, name: str = "", values: str = "", time_limit: str = ""
) -> Job[Generalisation]:
    """Make the background job that varies one setting of the task.

    Args:
        run: A run whose study can change its task.
        checkpoint: None is the latest.
        name: The setting. The default is the study's first.
        values: As the user typed them. The default is the setting's own.
        time_limit: As the user typed it, in place of the task's own.
    """
    run.lab_setup.require_runner(run.resolve(checkpoint))
    arguments = name, tuple(parse_values(values)), parse_time_limit(time_limit)
    return analysis("Playing the changed tasks", _generalisation, run, checkpoint, *arguments)


def parse_time_limit(text: str) -> int:
    """Read a time limit in steps. An empty text gives 0, which leaves it to the task."""
    digits = text.strip().replace(",", "") or "0"
    if not digits.isdecimal() or len(digits) > 20 or int(digits) > MOST_STEPS:
        raise WorkbenchError(
            f"{TIME_LIMIT} must be a whole number up to {MOST_STEPS:,}, not {text[:30]!r}"
        )
    return int(digits)


def _generalisation(
    run: AnyRun, checkpoint: int, name: str, values: Sequence[Value], time_limit: int
) -> Steps[Generalisation]:
    settings = {setting.name: setting for setting in run.study.task_settings(run, checkpoint)}
    if not settings:
        raise WorkbenchError("This task has no setting to change.")
    names = list(settings)
    setting = settings[match_name(name or names[0], names, "setting")]
    setting = setting.with_values(values) if values else setting
    time_limit = 0 if setting.name == TIME_LIMIT else time_limit

    usual = run.runner_on(checkpoint, _limited_to(time_limit))
    seeds = usual.lab_starts if usual.lab_starts.dtype.kind in "iu" else None
    as_trained = _play(usual)
    shape = len(setting.values), len(usual.lab_starts)
    arrays = np.full(shape, np.nan), np.zeros(shape, bool), np.full(shape[0], np.nan)
    so_far = partial(Generalisation, setting, names, time_limit, seeds, *as_trained, *arrays, {})
    found = so_far()
    for index, value in enumerate(setting.values):
        yield Advance(index, len(setting.values), so_far)
        try:
            runner = run.study.changed_runner(run, checkpoint, found.changes_at(index))
            if run.lab_episodes:
                runner.use_episodes(run.lab_episodes)
            found.returns[index], found.truncated[index] = _play(runner)
        except WorkbenchError as error:
            found.refused[value] = str(error)
            continue
        if (best := runner.ideal_returns(runner.lab_starts)) is not None:
            found.ideal[index] = best.mean()
    if values and not found.played.any():
        raise WorkbenchError(found.limits[-1])
    return found


def _limited_to(time_limit: int) -> Changes:
    return [(TIME_LIMIT, str(time_limit))] if time_limit else []


def _play(runner: Runner) -> tuple[np.ndarray, np.ndarray]:
    """Return each of the lab's episodes' return, and whether a time limit ended it."""
    episodes = runner.rollout(runner.lab_starts)
    return runner.metrics[0].values(episodes), runner.timed_out(episodes)
