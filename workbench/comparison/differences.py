"""Each arm against the baseline, with a verdict that allows for the number of comparisons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from workbench.analysis.paired import with_interval
from workbench.comparison import seeds
from workbench.comparison.arms import ENOUGH_SEEDS, Arm
from workbench.comparison.measures import SCORE_TITLE
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, sentences, translatable
from workbench.core.statistics import Estimate

Verdict = Literal[
    "higher",
    "lower",
    "not told apart",
    "too few seeds",
    "measured differently",
    "different environments",
    "no finished run",
    "every seed left out",
]
_IN_WORDS = {
    "higher": "{measure} is higher for {arms} than for “{baseline}”.",
    "lower": "{measure} is lower for {arms} than for “{baseline}”.",
    "not told apart": "{measure} is not shown to differ between “{baseline}” and {arms}.",
    "too few seeds": "{measure}: we cannot tell whether “{baseline}” differs from {arms}, with "
    "fewer than {seeds} seeds each.",
}
_UNTESTED = "“{baseline}” cannot be set against {arms}: {why}."
_MOST_QUOTED = 3  # differences in a sentence; more are left to the plot
_NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Difference:
    """An arm's mean score less the baseline's.

    Attributes:
        estimate: The difference and its own 95% interval, which is not corrected.
        p_value: Corrected by Holm's method for all the arms that were tested with it.
        by_seed: The difference on each seed that both arms have; empty if they are unpaired.
        obstacle: Why there is no test, if there is none.
    """

    arm: Arm
    baseline: Arm
    estimate: Estimate
    p_value: float
    by_seed: dict[int, float]
    obstacle: Verdict | None = None

    @property
    def paired(self) -> bool:
        return bool(self.by_seed)

    @property
    def changed_task(self) -> list[str]:
        """The settings of the task that differ between the two arms."""
        ours, theirs = self.arm.task, self.baseline.task
        return [name for name in ours if name in theirs and ours[name] != theirs[name]]

    @property
    def verdict(self) -> Verdict:
        if self.obstacle:
            return self.obstacle
        if self.p_value >= seeds.LEVEL:
            return "not told apart"
        return "higher" if self.estimate.value > 0 else "lower"

    @property
    def verdict_text(self) -> str:
        """The verdict as a label, which also says if the two arms had different tasks."""
        if self.changed_task:
            return Message("{verdict}, on another task", verdict=translatable(self.verdict))
        return self.verdict


def differences(arms: Sequence[Arm]) -> list[Difference]:
    """Compare each later arm with the first, or with the first of its own environment."""
    uncorrected = []
    for index, arm in enumerate(arms[1:], start=1):
        same = (other for other in arms[:index] if other.environment == arm.environment != "")
        uncorrected.append(_difference(arm, next(same, arms[0])))
    p_values = seeds.holm([difference.p_value for difference in uncorrected])
    return [
        replace(difference, p_value=p_value)
        for difference, p_value in zip(uncorrected, p_values, strict=True)
    ]


def differences_to_show(arms: list[Arm]) -> list[Difference]:
    """Return the arms' `differences`, or raise `WorkbenchError` if there is only one arm."""
    if len(arms) < 2:
        raise WorkbenchError("Only one arm has runs so far. Tick others in the list to compare.")
    return differences(arms)


def share_one_baseline(differences: Sequence[Difference]) -> bool:
    return all(difference.baseline is differences[0].baseline for difference in differences)


def differences_in_words(found: Sequence[Difference]) -> str:
    """Say which arms differ, and then which do not. If they are few, give the differences too."""
    groups: dict[tuple[Verdict, str], list[Difference]] = {}
    for own in sorted(found, key=lambda own: own.verdict not in ("higher", "lower")):
        groups.setdefault((own.verdict, own.baseline.name), []).append(own)
    answers = [
        Message(
            _IN_WORDS.get(verdict, _UNTESTED),
            measure=translatable(group[0].arm.title or SCORE_TITLE),
            arms=joined(", ", *(Message("“{name}”", name=own.arm.name) for own in group)),
            baseline=baseline,
            seeds=ENOUGH_SEEDS,
            why=translatable(verdict),
        )
        for (verdict, baseline), group in groups.items()
    ]
    known = [own for own in found if not math.isnan(own.estimate.value)]
    numbers = [
        Message(
            "“{arm}” minus “{baseline}” is {difference}.",
            arm=own.arm.name,
            baseline=own.baseline.name,
            difference=with_interval(own.estimate, ".3g"),
        )
        for own in (known if len(known) <= _MOST_QUOTED else ())
    ]
    return sentences(
        *answers, *numbers, "Other pairs of arms were not tested." if found[1:] else ""
    )


def _difference(arm: Arm, baseline: Arm) -> Difference:
    if not arm.scores or not baseline.scores:
        why: Verdict = "no finished run" if arm.kept and baseline.kept else "every seed left out"
        return Difference(arm, baseline, _NO_ESTIMATE, math.nan, {}, why)
    if arm.environment and baseline.environment and arm.environment != baseline.environment:
        return Difference(arm, baseline, _NO_ESTIMATE, math.nan, {}, "different environments")
    if arm.measure != baseline.measure:
        return Difference(arm, baseline, _NO_ESTIMATE, math.nan, {}, "measured differently")

    count = min(len(arm.scores), len(baseline.scores))
    can_pair = arm.has_real_seeds and baseline.has_real_seeds
    shared = [seed for seed in arm.scores if can_pair and seed in baseline.scores]
    # Pairing uses only the shared seeds, so it must not throw most of the evidence away.
    if len(shared) >= min(ENOUGH_SEEDS, count / 2):
        count = len(shared)
        by_seed = {seed: arm.scores[seed] - baseline.scores[seed] for seed in shared}
        test = seeds.paired_test(list(by_seed.values()))
    else:
        by_seed = {}
        test = seeds.unpaired_test(list(arm.scores.values()), list(baseline.scores.values()))

    (low, high), (their_low, their_high) = arm.bounds, baseline.bounds
    estimate = test.estimate.within((low - their_high, high - their_low))
    if count < ENOUGH_SEEDS:
        return Difference(arm, baseline, estimate, math.nan, by_seed, "too few seeds")
    return Difference(arm, baseline, estimate, test.p_value, by_seed)
