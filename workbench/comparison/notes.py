"""The notes under a comparison: how it was measured, and what is unlike or left out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.comparison.arms import (
    BROKEN_LINK,
    BY_CHOICE,
    Arm,
    differing_settings,
    environments_differ,
    measures_of,
)
from workbench.comparison.differences import Difference, share_one_baseline
from workbench.comparison.seeds import FEWEST_TO_TRIM
from workbench.core.messages import (
    Message,
    aside,
    caution,
    joined,
    sentences,
    split_note,
    translatable,
)
from workbench.runs.study import AnyRun

LabelledTasks = Sequence[tuple[str, Mapping[str, object]]]

_MANY_SEEDS = 14  # fewer miss an outcome of one run in five over 5% of the time
_SIMILAR_LENGTH = 0.8  # of the longest run
_WORDS = {"training": "still training"}  # for a status that would be unclear in a sentence


class TaskChange(NamedTuple):
    label: str  # of an arm or a run
    setting: str
    value: object


SHARED_EPISODES = "It is widened by the error of the episodes, which all seeds share."


def scores_note(arms: Sequence[Arm]) -> str:
    """The note under a plot or a table of the arms' scores."""
    counts = [len(arm.scores) for arm in arms]
    return sentences(
        _measure_note(arms),
        "" if arms[0].title else curve_note([arm.runs[0] for arm in arms]),
        arms_task_note(arms),
        length_note(arms),
        _intervals_note(counts),
        SHARED_EPISODES if any(any(arm.margins) for arm in arms) else "",
        _few_seeds_note(counts),
        left_out_note(arms),
    )


def seeds_note(arms: Sequence[Arm]) -> str:
    """Return the note under the lab's results over seeds: what is unlike, too few or left out."""
    counts = [len(arm.scores) for arm in arms]
    return sentences(arms_task_note(arms), _few_seeds_note(counts), left_out_note(arms))


def mean_over_arms(what: str, means: Sequence[float], style: str = ".3g") -> str:
    """Return the sentence that opens a result over seeds: the arms' one mean, or their range."""
    if not (known := [mean for mean in means if not np.isnan(mean)]):
        return ""
    low, high = (format(mean, f"z{style}") for mean in (min(known), max(known)))
    template = "Over seeds, the {what} averages {low}."
    if low != high:
        template = "Over seeds, the {what} averages from {low} to {high}, depending on the arm."
    return Message(template, what=translatable(what), low=low, high=high)


def differences_note(differences: Sequence[Difference]) -> str:
    """The note under a plot or a table of differences from the baseline."""
    arms = [differences[0].baseline, *(difference.arm for difference in differences)]
    subtracted = [found for found in differences if not np.isnan(found.estimate.value)]
    parts = [arms_task_note(arms), length_note(arms)]
    if not share_one_baseline(differences):
        parts.append("Each arm's baseline is the first arm on its own environment.")
    if arms[0].title or any(found.verdict == "measured differently" for found in differences):
        parts.append(_measure_note(arms))
    if any(difference.paired for difference in subtracted):
        parts.append("95% intervals by Student's t, paired by seed.")
    parts += [
        Message("“{arm}” is unpaired, with Welch's 95% interval.", arm=difference.arm.name)
        for difference in subtracted
        if not difference.paired and not np.isnan(difference.estimate.low)
    ]
    if (tested := sum(difference.obstacle is None for difference in differences)) > 1:
        holm = "Verdicts allow for {count} comparisons (Holm); the intervals do not."
        parts.append(Message(holm, count=tested))
    counts = [
        len(difference.by_seed) or min(len(difference.arm.scores), len(difference.baseline.scores))
        for difference in subtracted
    ]
    return sentences(*parts, _few_seeds_note(counts), left_out_note(arms))


def arms_task_note(arms: Sequence[Arm]) -> str:
    """Say where the arms' environments or tasks differ, and what follows from their settings."""
    note = sentences(task_note([(arm.name, arm.task) for arm in arms]), consequences_note(arms))
    if environments_differ(arms):
        differ = caution("The environments differ, and results compare only within one.")
        return sentences(differ, note)
    return note


def differing_consequences(arms: Sequence[Arm]) -> dict[tuple[str, str], list[str | None]]:
    """Return each arm's value of what differs because a setting does, by setting and name."""
    by_arm = [arm.runs[0].scoring.consequences() for arm in arms]
    differing = differing_settings(arms) if any(by_arm) else {}
    values = {
        (key.partition(".")[2], name): [other.get(key, {}).get(name) for other in by_arm]
        for own in by_arm
        for key in differing
        for name in own.get(key, ())
    }
    return {named: each for named, each in values.items() if len(set(each) - {None}) > 1}


def consequences_note(arms: Sequence[Arm]) -> str:
    """Warn that a difference between the arms may be due to what follows from their setting."""
    by_setting: dict[str, list[str]] = {}
    for (setting, name), values in differing_consequences(arms).items():
        each = (
            Message("{value} for {arms}", value=value, arms=quoted_names(having))
            for value in dict.fromkeys(filter(None, values))
            if (having := [arm for arm, own in zip(arms, values, strict=True) if own == value])
        )
        said = Message(
            "the {name} is {values}", name=translatable(name), values=joined(", ", *each)
        )
        by_setting.setdefault(setting, []).append(said)
    template = "A difference may not be due to “{setting}” alone: {facts}."
    parts = (
        Message(template, setting=setting, facts=joined("; ", *facts))
        for setting, facts in by_setting.items()
    )
    return caution(aside(sentences(*parts)))


def quoted_names(arms: Sequence[Arm]) -> str:
    """List the arms' names, each in quotation marks."""
    return joined(", ", *(Message("“{name}”", name=arm.name) for arm in arms))


def curve_note(runs: Sequence[AnyRun]) -> str:
    """Say how the learning curve and the score differ, if the same is true of all these runs."""
    said = {run.scoring.curve_note() for run in runs}
    return aside(said.pop()) if len(said) == 1 else ""


def task_note(tasks: LabelledTasks) -> str:
    """A sentence for each setting in which an arm's or a run's task differs."""
    template = "The tasks differ: “{label}” has {setting} = {value}."
    changes = (Message(template, **change._asdict()) for change in task_changes(tasks))
    return caution(sentences(*changes))


def task_changes(tasks: LabelledTasks) -> list[TaskChange]:
    """Find each value that differs from that of the first task with the same setting."""
    first_values: dict[str, object] = {}
    return [
        TaskChange(label, setting, value)
        for label, task in tasks
        for setting, value in task.items()
        if first_values.setdefault(setting, value) != value
    ]


def origin_note(runs: Sequence[AnyRun]) -> str:
    """Say where these runs' curves were measured, with no sentence twice."""
    parts = []
    if len({run.curve_source for run in runs}) > 1:
        tools = "The curves are from different tools, and may not measure the same thing."
        parts.append(caution(tools))
    for run in runs:
        parts += split_note(run.scoring.curve_origin())
    return sentences(*dict.fromkeys(parts))


def length_note(arms: Sequence[Arm]) -> str:
    """Return a sentence if the arms' logs differ in length.

    A log that ends early is scored early, and nothing in it says that it was cut short.
    """
    axes = {axis for arm in arms for axis, _ in arm.ends}
    lengths = [length for arm in arms for _, length in arm.ends]
    if len(axes) != 1 or min(lengths) >= _SIMILAR_LENGTH * max(lengths):
        return ""
    differ = "The runs differ in length: from {shortest:,.10g} to {longest:,.10g}."
    return caution(Message(differ, shortest=min(lengths), longest=max(lengths)))


def left_out_note(arms: Sequence[Arm]) -> str:
    """Name each seed that is left out, and say why."""
    seeds = [
        _left_out_sentence(arm, seed)
        for arm in arms
        for seed, reason in arm.left_out.items()
        if reason != BROKEN_LINK
    ]
    return caution(sentences(*seeds, broken_links_note(arms)))


def left_out_by_choice(arms: Sequence[Arm]) -> str:
    """The sentences of `left_out_note` for the seeds that the user left out."""
    return sentences(
        *(
            _left_out_sentence(arm, seed)
            for arm in arms
            for seed, reason in arm.left_out.items()
            if reason == BY_CHOICE
        )
    )


def _left_out_sentence(arm: Arm, seed: int) -> str:
    reason = translatable(_WORDS.get(arm.left_out[seed], arm.left_out[seed]))
    return Message(
        "Left out: “{arm}” seed {seed}, {reason}.", arm=arm.name, seed=seed, reason=reason
    )


def broken_links_note(arms: Sequence[Arm]) -> str:
    names = [f"{link.parent.name}/{link.name}" for link in broken_links_of(arms)]
    return sentences(*(Message("Left out: “{link}”, a broken link.", link=name) for name in names))


def broken_links_of(arms: Sequence[Arm]) -> list[Path]:
    return list(dict.fromkeys(link for arm in arms for link in arm.broken_links))


def _measure_note(arms: Sequence[Arm]) -> str:
    measures = measures_of(arms)
    if not measures:
        return "No run has finished."
    if len(measures) == 1:
        template = "Each seed's {measure}." if arms[0].title else "Each seed's mean {measure}."
        return Message(template, measure=translatable(measures[0]))
    by_arm = [
        Message("“{arm}”: {measure}.", arm=arm.name, measure=translatable(arm.measure))
        for arm in arms
        if arm.scores
    ]
    return caution(sentences("These values do not compare.", *by_arm))


def _intervals_note(seed_counts: Sequence[int]) -> str:
    if max(seed_counts) < 2:
        return ""
    if max(seed_counts) < FEWEST_TO_TRIM:
        return "95% intervals over seeds, by Student's t."
    method = (
        "95% intervals over seeds, by Student's t for the mean, and by Yuen's standard error "
        "with a simulated critical value for the interquartile mean."
    )
    if any(1 < count < FEWEST_TO_TRIM for count in seed_counts):
        untrimmed = "With fewer than {count} seeds, both are the mean's."
        return sentences(method, Message(untrimmed, count=FEWEST_TO_TRIM))
    return method


def _few_seeds_note(seed_counts: Sequence[int]) -> str:
    """Return a caution if an arm has few seeds.

    An interval knows only of the outcomes that its seeds happened to meet.
    """
    fewest = min((count for count in seed_counts if count > 1), default=_MANY_SEEDS)
    if fewest >= _MANY_SEEDS:
        return ""
    unseen = Message(
        "An interval cannot show rare failures: if one training run in five failed, there is a "
        "{chance:.0%} chance that none of {count} seeds would.",
        count=fewest,
        chance=0.8**fewest,
    )
    return aside(unseen)
