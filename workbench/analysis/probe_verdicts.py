"""What a probe shows: whether the state holds a signal, and whether that took training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.paired import with_interval
from workbench.analysis.probe_data import (
    CLOCK,
    OBSERVED,
    PRESENT,
    STRONG_CONTROL,
    UNTRAINED,
    UNTRAINED_CONTROLS,
)
from workbench.analysis.ridge import FEWEST_EPISODES
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict, shown_if
from workbench.runs.lab_types import ProbeData

LEAST_GAIN = 0.02  # in R², that the whole interval must exceed

CLEARLY_BETTER = 0.1  # in R², by which a probe for each step must beat one for all, to be mentioned
RESAMPLES = 1000  # of the bootstrap over episodes
_MANY_INPUTS = 12
_ON_PREVIOUS = {
    "action": "The last action is an input, so the controls count it as observed.",
    "reward": "The last reward is an input, so the controls count it as observed.",
}
_ANSWERS = {
    SHOWN: "The state holds {target} (R² {network:z.2f}, against {r2:z.2f} from {control}).",
    NOT_SHOWN: "The state is not shown to reveal {target} better than {control} "
    "(R² {network:z.2f} against {r2:z.2f}).",
    CANNOT_TELL: "We cannot tell whether the state holds {target} "
    "(R² {network:z.2f}, against {r2:z.2f} from {control}).",
}
CONTROL_WORDS = {
    CLOCK: "the clock alone",
    OBSERVED: "the observation alone",
    PRESENT: "the observation and clock",
    "shuffled": "shuffled data",
}
_ON_TRAINING = {
    SHOWN: "Training seems to be needed for that: untrained units reach only {r2:z.2f}.",
    NOT_SHOWN: "Training is not shown to be needed for that: untrained units reach {r2:z.2f}.",
    CANNOT_TELL: "Untrained leaky units reach only {r2:z.2f}, but without the network's own first "
    "weights we cannot tell whether training was needed.",
}


class Errors(NamedTuple):
    """The squared errors of each source's probe for one target.

    Attributes:
        by_source: Each [test or training, episode].
        spread: [episode]: the target's own, about its mean.
    """

    by_source: Mapping[str, np.ndarray]
    spread: np.ndarray

    @property
    def r2(self) -> dict[str, float]:
        """The cross-validated R² of each source."""
        total = self.spread.sum() or np.nan
        return {name: float(1 - errors[0].sum() / total) for name, errors in self.by_source.items()}


@dataclass(frozen=True)
class Gain:
    """How much better the network is read than the best of some controls.

    Attributes:
        network: The network's R².
        control: The name of the best control.
        control_r2: The best control's R².
        difference: With a 95% interval, from resampling the episodes. It allows for the error of
            both fits.
    """

    network: float
    control: str
    control_r2: float
    difference: Estimate

    @property
    def matters(self) -> bool:
        """Whether the gain's whole interval exceeds `LEAST_GAIN`."""
        return self.difference.low > LEAST_GAIN


@dataclass(frozen=True)
class Decoding:
    """The verdicts on one signal.

    Attributes:
        held: The gain over the clock and the present observation.
        trained: The gain over those and untrained units too, or None if there are no such units.
        limits: Sentences that go with the verdict.
        has_first_weights: Whether the untrained units include the network before its training.
        r2: The R² of the network and of each control, by name.
        r2_by_step: The network's R² with a probe for each step, averaged over the steps. It has no
            part in a verdict, and is NaN if the verdict is about one step.
    """

    held: Gain
    trained: Gain | None
    verdict: Verdict
    limits: Sequence[str] = ()
    has_first_weights: bool = False
    r2: dict[str, float] = field(default_factory=dict)
    r2_by_step: float = np.nan

    @property
    def training_verdict(self) -> Verdict:
        """Whether training was needed. Only the network's own first weights can show that."""
        if self.verdict != SHOWN:
            return self.verdict
        if self.trained and (self.has_first_weights or not self.trained.matters):
            return shown_if(self.trained.matters)
        return CANNOT_TELL

    def obstacle(self, target: str) -> str:
        """Say so if a control reads `target` so well that no network could gain enough on it."""
        template = (
            "The signal {target} follows from the step or the present observation, so a probe "
            "cannot show that it is remembered."
        )
        has_no_room = self.held.control_r2 >= 1 - LEAST_GAIN
        return Message(template, target=translatable(target)) if has_no_room else ""

    def finding(self, target: str, when: str) -> str:
        """Put the verdicts on `target` into words. `when` says which steps were probed."""
        name = translatable(target)
        if np.isnan(self.held.difference.value):
            cannot = Message("We cannot tell whether the state holds {target}.", target=name)
            return sentences(cannot, *self.limits)
        answer = Message(
            _ANSWERS[self.verdict],
            target=name,
            network=self.held.network,
            control=translatable(CONTROL_WORDS.get(self.held.control, self.held.control)),
            r2=self.held.control_r2,
        )
        evidence = Message(
            "Read linearly {when}, it gains {gain} over that control.",
            gain=with_interval(self.held.difference, ".3f"),
            when=translatable(when),
        )
        training = ""
        if self.trained and self.verdict == SHOWN:
            training = Message(_ON_TRAINING[self.training_verdict], r2=self.trained.control_r2)
        by_step = by_step_note(target, [self])
        return sentences(self.obstacle(target), answer, evidence, by_step, training, *self.limits)


def by_step_note(target: str, decodings: Sequence[Decoding]) -> str:
    """Say so if, on average over these networks, a probe for each step beats one for all steps."""
    known = [(own.r2_by_step, own.held.network) for own in decodings if np.isfinite(own.r2_by_step)]
    by_step, pooled = np.mean(known, axis=0) if known else (np.nan, np.nan)
    if not by_step > pooled + CLEARLY_BETTER:
        return ""
    return Message(
        "A probe for each step reads {target} better (R² {by_step:z.2f}, averaged over the steps) "
        "than one probe for all steps ({pooled:z.2f}). Its code may change from step to step, so "
        "the state may hold more than this test finds.",
        target=translatable(target),
        by_step=by_step,
        pooled=pooled,
    )


def untrained_note(target: str, decodings: Sequence[Decoding]) -> str:
    """Give the mean R² of untrained units, for the networks in which `target` is shown."""
    shown = [own for own in decodings if own.verdict == SHOWN and own.trained]
    if not shown:
        return ""
    return Message(
        "Untrained units reach R² {r2:z.2f} for {target}, and training is shown to be needed in "
        "{needed} of the {count} networks that hold it."
        if decodings[1:]
        else "Untrained units reach R² {r2:z.2f} for {target}.",
        r2=np.mean([own.trained.control_r2 for own in shown if own.trained]),
        target=translatable(target),
        needed=sum(own.training_verdict == SHOWN for own in shown),
        count=len(shown),
    )


def judge(data: ProbeData, errors: Errors) -> Decoding:
    """Give the verdicts for one target, from the test errors of the network and each control."""
    present = [name for name in data.controls if name not in UNTRAINED_CONTROLS]
    held = _gain(errors, present or ["shuffled"])
    trained = _gain(errors, list(data.controls)) if len(present) < len(data.controls) else None
    decoding = partial(
        Decoding, held, trained, has_first_weights=UNTRAINED in data.controls, r2=errors.r2
    )
    if np.isnan(held.difference.value):
        why = Message("It does not vary.")
        if len(errors.spread) < FEWEST_EPISODES:
            why = Message("Too few episodes to probe; it takes {count}.", count=FEWEST_EPISODES)
        return decoding(CANNOT_TELL, [why])
    if PRESENT not in data.controls:
        limit = "The episodes have no observations, so the clock is the only control."
        return decoding(shown_if(held.matters), [limit])
    given = [_ON_PREVIOUS[name] for name in data.previous_inputs]
    if not held.matters or data.memoryless_activity is not None:
        return decoding(shown_if(held.matters), given)
    if held.difference.low < _room_for_better_reading(data, errors.r2):
        limit = (
            "The network may only read the present observation better than our control does. To "
            "rule that out, the lab must be able to play it again."
        )
        return decoding(CANNOT_TELL, [*given, limit])
    limit = "The network was not played again, so the control is our own reading of its inputs."
    return decoding(SHOWN, [*given, limit])


def _room_for_better_reading(data: ProbeData, r2: Mapping[str, float]) -> float:
    """Return the gain that a network might get from the present observation, beyond our control.

    It is large if our nonlinear features help, or if the observation has many numbers and helps.
    It has no bound if past observations do not help, since the signal may then need no memory.
    """
    past_helps = r2[STRONG_CONTROL] > max(r2[PRESENT], r2[OBSERVED], r2[CLOCK]) + LEAST_GAIN
    if data.needs_code or not past_helps:
        return np.inf
    room = 4 * (r2[PRESENT] - max(r2[OBSERVED], r2[CLOCK]))
    if data.controls[OBSERVED].shape[1] > _MANY_INPUTS:
        room = max(room, 1.5 * (max(r2[PRESENT], r2[OBSERVED]) - r2[CLOCK]))
    return room


def _gain(errors: Errors, controls: list[str]) -> Gain:
    r2, spread = errors.r2, errors.spread
    best = max(controls, key=r2.__getitem__)
    difference = r2["network"] - r2[best]
    if np.isnan(difference):
        return Gain(r2["network"], best, r2[best], Estimate(np.nan, np.nan, np.nan))
    drawn = np.random.default_rng(0).integers(len(spread), size=(RESAMPLES, len(spread)))
    totals = np.maximum(spread[drawn].sum(axis=1), 1e-300)
    control, network = errors.by_source[best], errors.by_source["network"]
    # Each end of the interval gives one side the error that it would have with endless data.
    least, most = _with_endless_data(control) - network[0], control[0] - _with_endless_data(network)
    low = float(np.quantile(least[drawn].sum(axis=1) / totals, 0.025))
    high = float(np.quantile(most[drawn].sum(axis=1) / totals, 0.975))
    return Gain(r2["network"], best, r2[best], Estimate(difference, low, high))


def _with_endless_data(errors: np.ndarray) -> np.ndarray:
    """Estimate the errors [episode] that a probe would have with unlimited data.

    They lie between the test and the training errors, and nearer the latter, since ridge regression
    shrinks its weights.
    """
    test, training = errors
    return np.asarray(min(test, (test + 2 * training) / 3, key=np.sum))


def as_json(decoding: Decoding, target: str, when: str) -> dict[str, Any]:
    """Return the JSON values of the verdicts on `target`. `when` says which steps were probed."""

    def of_gain(gain: Gain) -> dict[str, Any]:
        return {
            "control": gain.control,
            "control_r2": gain.control_r2,
            "gain": gain.difference.value,
            "interval": gain.difference.interval,
        }

    training = of_gain(decoding.trained) if decoding.trained else {}
    remarks = decoding.obstacle(target), by_step_note(target, [decoding])
    return {
        "finding": decoding.finding(target, when),
        "verdict": decoding.verdict,
        "limits": [*decoding.limits, *filter(None, remarks)],
        "r2": decoding.held.network,
        **of_gain(decoding.held),
        "training": {"verdict": decoding.training_verdict, **training},
    }
