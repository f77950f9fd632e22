"""Transplant: does one network's state, mapped linearly, work as another network's memory?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from workbench.analysis.paired import mean_difference, with_interval
from workbench.analysis.recovery import (
    ENOUGH_SHARE,
    WORTH_PERCENT,
    MemoryWorth,
    share_verdict,
    worth_stage,
)
from workbench.compute.jobs import Advance, Job, OtherNetwork, Steps, analysis
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import When
from workbench.core.messages import Message, caution, sentences
from workbench.core.runner import Changed, Runner
from workbench.core.statistics import Estimate
from workbench.core.transplanting import Receiver
from workbench.core.verdicts import CANNOT_TELL, SHOWN, Verdict, is_above_rounding, shown_if
from workbench.core.watching import ForgetfulWatcher, Watcher, compare_tasks
from workbench.plots.view import distinct_names
from workbench.runs.study import AnyRun

DONOR, UNTRAINED, LAST_STEP, OTHER_EPISODE = "donor", "untrained", "last_step", "other_episode"
LABELS = {
    DONOR: "the donor",
    UNTRAINED: "the donor before training",
    LAST_STEP: "the donor, with only its last step",
    OTHER_EPISODE: "the donor, in another episode",
}

_LEAST_GAIN = 0.01  # over a control, as a share of the memory's worth
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Transplanted:
    """A receiver's returns with a donor's state, and with each control's.

    Attributes:
        returns: [episode] from the lab's starts, by the keys of `LABELS`. There are none if
            `why_not` says so, and none for an untrained donor that cannot be had.
        task_note: A sentence that names the settings in which the two tasks differ, if any do.
    """

    worth: MemoryWorth
    returns: Mapping[str, np.ndarray] = field(default_factory=dict)
    why_not: str = ""
    task_note: str = ""

    def share(self, source: str = DONOR) -> Estimate:
        """Return the share of the memory's worth that this source's state recovers."""
        return self.worth.share_of(self.returns[source]) if source in self.returns else _UNKNOWN

    def mean_return(self, source: str = DONOR) -> float:
        """Return the mean return with this source's state, or NaN if it was not played."""
        return float(self.returns[source].mean()) if source in self.returns else np.nan

    def gain_over(self, control: str) -> Estimate:
        """Return how much more the donor's state earns than a control's, paired by start."""
        if control not in self.returns:
            return _UNKNOWN
        return mean_difference(self.returns[DONOR] - self.returns[control])

    @property
    def verdict(self) -> Verdict:
        """Shown if the share is enough, and the donor's last step alone earns less."""
        if self.why_not:
            return self.worth.verdict if self.worth.why_not else CANNOT_TELL
        if self.share().value > ENOUGH_SHARE and not self._beats(LAST_STEP):
            return CANNOT_TELL
        return share_verdict(self.share())

    @property
    def training_verdict(self) -> Verdict:
        """Whether the donor's state earns more than it did before the donor was trained."""
        return shown_if(self._beats(UNTRAINED)) if UNTRAINED in self.returns else CANNOT_TELL

    @property
    def limits(self) -> list[str]:
        """The sentences of the finding that limit the verdict."""
        return [limit for limit in (self.why_not, self.task_note) if limit]

    @property
    def finding(self) -> str:
        """The answer, then the share, the controls, and whether training was needed."""
        if self.why_not:
            return sentences(Message("No state was transplanted."), *self.limits)
        if self.verdict == SHOWN:
            answer = "The donor's state can stand in for the receiver's memory {when}."
        elif self.verdict == CANNOT_TELL:
            answer = (
                "We cannot tell whether the donor's memory stands in for the receiver's {when}. "
                "Its last step alone does about as well."
            )
        else:
            answer = "The donor's state is not shown to stand in for the receiver's memory {when}."
        style = f"z{self.worth.style}"
        evidence = Message(
            "Mapped linearly, it earns {altered} in place of {unaltered}, over {count:,} episodes. "
            "That is {share} of the return due to memory, where {limit:.0%} is needed. "
            "Its last step alone gives {last:z.0%}, and its state from another episode "
            "{other:z.0%}.",
            share=with_interval(self.share(), ".0%"),
            limit=ENOUGH_SHARE,
            altered=format(self.mean_return(), style),
            unaltered=format(self.worth.unaltered.mean(), style),
            count=len(self.worth.unaltered),
            last=self.share(LAST_STEP).value,
            other=self.share(OTHER_EPISODE).value,
        )
        answer = Message(answer, when=self.worth.when.words)
        return sentences(answer, evidence, self._training_finding, caution(self.task_note))

    @property
    def _training_finding(self) -> str:
        if UNTRAINED not in self.returns:
            return Message("No untrained donor could be tried, so training's part is unknown.")
        words = (
            "An untrained donor gives {share:z.0%}, and training adds {gain} to the return."
            if self.training_verdict == SHOWN
            else "The donor's training is not shown to matter. "
            "An untrained donor gives {share:z.0%}, and training adds {gain} to the return."
        )
        gain = with_interval(self.gain_over(UNTRAINED), self.worth.style)
        return Message(words, gain=gain, share=self.share(UNTRAINED).value)

    def _beats(self, control: str) -> bool:
        scale = float(np.abs(self.worth.unaltered - self.worth.swapped).mean())
        # Two fits of the same information differ a little, however many episodes are played.
        return is_above_rounding(self.gain_over(control).low - _LEAST_GAIN * scale, scale)


def transplant_job(
    donor: OtherNetwork, receiver: AnyRun, checkpoint: int | None, when: When
) -> Job[Transplanted]:
    """Make the background job that gives a receiver's checkpoint a donor's state, with controls."""
    for run, number in ((_run_of(donor), donor.checkpoint), (receiver, checkpoint)):
        run.lab_setup.require_runner(run.resolve(number))
        run.lab_setup.units()
    return analysis("Transplanting the state", _transplant, receiver, checkpoint, donor, when)


def _transplant(
    run: AnyRun, checkpoint: int, other: OtherNetwork, when: When
) -> Steps[Transplanted]:
    runner, donor = run.runner(checkpoint), _run_of(other).runner(other.checkpoint)
    note = require_same_spaces([other, OtherNetwork(run, checkpoint)])
    worth = yield from worth_stage(run, checkpoint, when)
    if worth.why_not:
        return Transplanted(worth, why_not=worth.why_not, task_note=note)
    try:
        receiver = Receiver(runner, worth.when, runner.lab_starts)
        own, from_others = receiver.edits_from(donor.watcher())
        returns = {DONOR: _returns(runner, own), OTHER_EPISODE: _returns(runner, from_others)}
        yield Advance(2, 4)
        forgetful, _ = receiver.edits_from(ForgetfulWatcher(donor.watcher()))
        returns[LAST_STEP] = _returns(runner, forgetful)
    except Unanswerable as error:
        return Transplanted(worth, why_not=error.args[0], task_note=note)
    yield Advance(3, 4)
    untrained = _returns_with(runner, receiver, partial(_untrained_watcher, _run_of(other)))
    return Transplanted(
        worth, returns | ({} if untrained is None else {UNTRAINED: untrained}), "", note
    )


def as_json(result: Transplanted) -> dict[str, Any]:
    """Return the JSON values of one transplant."""

    def values_of(source: str) -> dict[str, Any]:
        share = result.share(source)
        mean = result.mean_return(source)
        return {"mean_return": mean, "share": share.value, "interval": share.interval}

    gain = result.gain_over(UNTRAINED)
    return {
        "finding": result.finding,
        "verdict": result.verdict,
        "limits": result.limits,
        "when": result.worth.when.event,
        "step": result.worth.when.step,
        "episodes": len(result.worth.unaltered),
        "unaltered": result.worth.unaltered.mean(),
        **values_of(DONOR),
        "controls": {source: values_of(source) for source in LABELS if source != DONOR},
        "training": {
            "verdict": result.training_verdict,
            "gain": gain.value,
            "interval": gain.interval,
        },
    }


class Cell(NamedTuple):
    """One donor's transplant, without its controls.

    Attributes:
        episode: The index among the lab's starts of a typical episode.
    """

    share: Estimate
    episode: int = 0


@dataclass(frozen=True, eq=False)
class Received:
    """What several donors' states do for one receiver.

    Attributes:
        when: The resolved moment.
        cells: For each donor so far. Two controls follow them: the receiver's own untrained
            network, and its own state with only its last step.
        why_not: Why the receiver can take no transplant, if that is so.
    """

    when: When
    cells: Sequence[Cell]
    why_not: str = ""


def received_job(
    donors: Sequence[OtherNetwork], receiver: AnyRun, checkpoint: int, when: When
) -> Job[Received]:
    """Make the job that tries each donor in one receiver, whose fitting episodes play once."""
    return analysis("Transplanting the state", _receive, receiver, checkpoint, when, *donors)


def _receive(run: AnyRun, checkpoint: int, when: When, *donors: OtherNetwork) -> Steps[Received]:
    worth = yield from worth_stage(run, checkpoint, when)
    if worth.why_not:
        return Received(worth.when, [], worth.why_not)
    runner, cells = run.runner(checkpoint), list[Cell]()
    try:
        receiver = Receiver(runner, worth.when, runner.lab_starts)
    except Unanswerable as error:
        return Received(worth.when, [], error.args[0])
    watchers: list[Callable[[], Watcher | None]] = [
        *(partial(_watcher_of, donor) for donor in donors),
        partial(_untrained_watcher, run),
        lambda: ForgetfulWatcher(runner.watcher()),
    ]
    for watcher in watchers:
        yield Advance.within(
            WORTH_PERCENT, 100, len(cells), len(watchers), partial(Received, worth.when, [*cells])
        )
        if (altered := _returns_with(runner, receiver, watcher)) is None:
            cells.append(Cell(_UNKNOWN))
        else:
            cells.append(Cell(worth.share_of(altered), worth.typical_episode(altered)))
    return Received(worth.when, cells)


def require_same_spaces(networks: Sequence[OtherNetwork]) -> str:
    """Refuse networks whose spaces differ, and return a sentence on any other difference."""
    names = distinct_names([network.run.path for network in networks])
    runners = (_run_of(network).runner(network.checkpoint) for network in networks)
    return compare_tasks({n: own.describe_task() for n, own in zip(names, runners, strict=True)})


def _watcher_of(network: OtherNetwork) -> Watcher:
    return _run_of(network).runner(network.checkpoint).watcher()


def _untrained_watcher(run: AnyRun) -> Watcher | None:
    untrained = run.lab_setup.untrained_runner()
    return untrained.watcher() if untrained else None


def _returns_with(
    runner: Runner, receiver: Receiver, new_watcher: Callable[[], Watcher | None]
) -> np.ndarray | None:
    """Return the returns [episode] with a donor's state, or None if it has none to give."""
    try:
        donor = new_watcher()
        return None if donor is None else _returns(runner, receiver.edits_from(donor)[0])
    except Unanswerable:
        return None


def _returns(runner: Runner, change: Changed) -> np.ndarray:
    return runner.metrics[0].values(runner.rollout(runner.lab_starts, change))


def _run_of(network: OtherNetwork) -> AnyRun:
    return cast(AnyRun, network.run)
