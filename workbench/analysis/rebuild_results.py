"""The verdicts and the words of a rebuild."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.analysis.paired import mean_difference, with_interval
from workbench.analysis.rebuild_search import LEAST_R2
from workbench.analysis.recovery import ENOUGH_SHARE, MemoryWorth, share_verdict
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.names import as_key
from workbench.core.rebuilt_state import Rebuild, Signals, set_name
from workbench.core.statistics import Estimate
from workbench.core.traces import CLOCK
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, is_above_rounding, shown_if

CONTROLS: tuple[Signals, ...] = ((CLOCK,), ())
MOST_SHARE = 2 - ENOUGH_SHARE  # above which the signals tell the agent too much to stand for it

_MORE_THAN_IT_KNEW = (
    "The agent does better than with its own state, so the true signals tell it more than it knew."
)
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Score:
    """How the agent plays with one rebuilt state.

    Attributes:
        returns: [episode], all NaN if there is `why_not`.
        agreement: The share of steps on which it acts as it did.
        why_not: Why it could not be played exactly.
        note: What was assumed.
    """

    change: Rebuild
    returns: np.ndarray
    agreement: float
    why_not: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Rebuilding:
    """Some hypotheses about one network's memory, each a set of signals, and two controls.

    Attributes:
        worth: If it has `why_not`, nothing was played.
        sets: The hypotheses. The verdict is about the first.
        scores: Of each set and each of `CONTROLS`.
        r2: How well each signal is decoded from the real state; NaN if it does not vary.
        missing: For each signal, the share of the fitted steps at which it has no value.
        was_searched: Whether the lab chose the sets.
        fitted_on: How many other episodes were used to fit, to decode and to choose.
        starts: [episode]: of those that were scored.
    """

    worth: MemoryWorth
    sets: Sequence[Signals]
    scores: Mapping[Signals, Score] = field(default_factory=dict)
    r2: Mapping[str, float] = field(default_factory=dict)
    missing: Mapping[str, float] = field(default_factory=dict)
    was_searched: bool = False
    fitted_on: int = 0
    starts: np.ndarray = field(default_factory=lambda: np.arange(0))

    @property
    def main(self) -> Signals:
        """The set that the verdict is about."""
        return self.sets[0] if self.sets else ()

    @property
    def why_not(self) -> str:
        """Why the main set has no share, or "" if it has one."""
        return self.worth.why_not or self.scores[self.main].why_not

    def share(self, signals: Signals) -> Estimate:
        """Return the share of the memory's worth that a set recovers."""
        if self.worth.why_not or self.scores[signals].why_not:
            return _UNKNOWN
        return self.worth.share_of(self.scores[signals].returns)

    def has_enough_share(self, signals: Signals) -> bool:
        """Return whether the whole interval of a set's share is above the limit."""
        return share_verdict(self.share(signals)) == SHOWN

    def lead(self, signals: Signals, rival: Signals) -> Estimate:
        """Return the mean return by which one set beats another, paired by start."""
        return mean_difference(self.scores[signals].returns - self.scores[rival].returns)

    def least_r2(self, signals: Signals) -> float:
        """Return the R² of the set's worst decoded signal, or NaN if none of them varies."""
        return float(np.fmin.reduce([np.nan, *(self.r2[name] for name in signals)]))

    def objections(self, signals: Signals) -> list[str]:
        """Return a sentence for each reason, apart from a low share, that a set is not shown."""
        found = [
            Message(
                "The real state is not shown to hold {name}: it is decoded with R² {r2:z.2f}, "
                "and {least:g} is needed.",
                name=translatable(name),
                r2=self.r2[name],
                least=LEAST_R2,
            )
            for name in signals
            if self.r2[name] < LEAST_R2
        ]
        scale = float(np.abs(self.worth.unaltered).mean())
        for control, words in zip(CONTROLS, ("the clock alone", "a constant"), strict=True):
            if not is_above_rounding(self.lead(signals, control).low, scale):
                template = "It is not shown to do better than {control}."
                found.append(Message(template, control=Message(words)))
                break
        if (share := self.share(signals)).value > MOST_SHARE and share.low > 1:
            found.append(Message("The agent does far better with it, so it is more than it knew."))
        return list(found)

    def verdict_on(self, signals: Signals) -> Verdict:
        """Return whether a set is shown to be enough to stand for the memory."""
        if self.worth.why_not:
            return self.worth.verdict
        if self.scores[signals].why_not:
            return CANNOT_TELL
        return shown_if(self.has_enough_share(signals) and not self.objections(signals))

    @property
    def verdict(self) -> Verdict:
        """The verdict on the main set."""
        return self.verdict_on(self.main)

    @property
    def limits(self) -> list[str]:
        """The caveats that go with the verdict."""
        if self.why_not:
            return [translatable(self.why_not)]
        score, limits = self.scores[self.main], self.objections(self.main)
        share = self.share(self.main)
        if not limits and share.low <= ENOUGH_SHARE < share.value:
            template = "The interval reaches below {limit:.0%}, and more episodes would narrow it."
            limits.append(Message(template, limit=ENOUGH_SHARE))
        if share.low > 1 and share.value <= MOST_SHARE:  # beyond that it is an objection
            limits.append(Message(_MORE_THAN_IT_KNEW))
        template = "{name} has no value at {share:.0%} of the steps, where its mean stands in."
        limits += [
            Message(template, name=translatable(name), share=self.missing[name])
            for name in self.main
            if self.missing[name]
        ]
        if score.change.saved:
            template = "Only the saved episodes have {name}, so {count} of those were scored."
            limits.append(
                Message(template, name=set_name(score.change.saved), count=len(self.starts))
            )
        return [*limits, *filter(None, [score.note])]

    @property
    def finding(self) -> str:
        """The verdict in words, with its evidence, its controls and its caveats."""
        if self.why_not:
            lead = "We cannot tell which signals can replace the memory."
            return sentences(lead if self.verdict == CANNOT_TELL else "", *self.limits)
        if self.verdict == SHOWN:
            answer = "The memory can be replaced by {signals} {when}."
        elif self.was_searched:
            answer = "No signals are shown to replace the memory {when}. The best were {signals}."
        else:
            answer = "The memory is not shown to be replaceable by {signals} {when}."
        score, style = self.scores[self.main], f"z{self.worth.style}"
        name = Message("“{name}”", name=label_of(score.change))
        evidence = Message(
            "A state rebuilt from that earns {earned} in place of {whole}. It recovers {share} of "
            "the return due to memory, against {clock:z.0%} for the clock alone and "
            "{constant:z.0%} for a constant.",
            earned=format(score.returns.mean(), style),
            whole=format(self.worth.unaltered.mean(), style),
            share=with_interval(self.share(self.main), ".0%"),
            clock=self.share((CLOCK,)).value,
            constant=self.share(()).value,
        )
        acts = Message(
            "It acts the same on {share:.0%} of steps, against {control:.0%} with a constant.",
            share=score.agreement,
            control=self.scores[()].agreement,
        )
        chosen = "The signals were chosen on other episodes." if self.was_searched else ""
        answer = Message(answer, signals=name, when=self.worth.when.words)
        return sentences(
            answer,
            evidence,
            acts if score.agreement >= 0 else "",
            chosen,
            *map(caution, self.limits),
        )


def label_of(change: Rebuild) -> str:
    """Return a hypothesis in words."""
    name = set_name(change.signals)
    has_products = change.products and change.signals
    return Message("{signals}, with products", signals=name) if has_products else name


def as_json(result: Rebuilding) -> dict[str, Any]:
    """Return the JSON values of a rebuild. Those of the main set stand at the top."""
    when = result.worth.when
    values = {
        "finding": result.finding,
        "verdict": result.verdict,
        "limits": result.limits,
        "when": when.event,
        "step": when.step,
        "signals": list(map(as_key, result.main)),
    }
    if not result.scores:
        return values
    return (
        _set_as_json(result, result.main)
        | values
        | {
            "products": result.scores[()].change.products,
            "searched": result.was_searched,
            "episodes": len(result.starts),
            "fitted_on": result.fitted_on,
            "unaltered_return": result.worth.unaltered.mean(),
            "swapped_return": result.worth.swapped.mean(),
            "decoding_r2": {as_key(name): r2 for name, r2 in result.r2.items()},
            "hypotheses": [_set_as_json(result, signals) for signals in result.sets],
            "controls": {
                name: _set_as_json(result, control)
                for name, control in zip(("clock", "constant"), CONTROLS, strict=True)
            },
        }
    )


def _set_as_json(result: Rebuilding, signals: Signals) -> dict[str, Any]:
    score, share, lead = (
        result.scores[signals],
        result.share(signals),
        result.lead(result.main, signals),
    )
    return {
        "signals": list(map(as_key, signals)),
        "verdict": result.verdict_on(signals),
        "limits": [score.why_not] if score.why_not else result.objections(signals),
        "mean_return": score.returns.mean(),
        "share": share.value,
        "share_interval": share.interval,
        "agreement": score.agreement,
        "behind_first": lead.value,
        "behind_first_interval": lead.interval,
    }
