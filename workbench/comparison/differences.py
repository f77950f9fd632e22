"""Each arm against the baseline, with a verdict that allows for the number of comparisons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from workbench.analysis.paired import with_interval
from workbench.comparison import seeds
from workbench.comparison.arms import ENOUGH_SEEDS, Arm
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences, translatable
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
_DIFFERENCES = {
    "higher": "“{arm}” is higher than “{baseline}”, by {difference}.",
    "lower": "“{arm}” is lower than “{baseline}”: the difference is {difference}.",
    "not told apart": "“{arm}” is not shown to differ from “{baseline}”: the difference is "
    "{difference}.",
    "too few seeds": "So far, “{arm}” minus “{baseline}” is {difference}.",
}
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
    """Say whether the arms differ, and then give each difference, with those shown first."""
    verdicts = [own.verdict for own in found]
    shown_first = sorted(found, key=lambda own: own.verdict not in ("higher", "lower"))
    parts = list(map(_in_words, shown_first))
    if "too few seeds" in verdicts:
        template = "We cannot tell whether arms differ with fewer than {seeds} seeds each."
        first = [own.verdict for own in shown_first].index("too few seeds")
        parts.insert(first, Message(template, seeds=ENOUGH_SEEDS))
    elif found[1:] and set(verdicts) == {"not told apart"} and share_one_baseline(found):
        template = "No arm is shown to differ from “{baseline}”."
        parts.insert(0, Message(template, baseline=found[0].baseline.name))
    return sentences(*parts, "Other pairs of arms were not tested." if found[1:] else "")


def _in_words(difference: Difference) -> str:
    return Message(
        _DIFFERENCES.get(difference.verdict, "“{arm}” cannot be set against “{baseline}”: {why}."),
        arm=difference.arm.name,
        baseline=difference.baseline.name,
        difference=with_interval(difference.estimate, ".3g"),
        why=translatable(difference.verdict),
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
