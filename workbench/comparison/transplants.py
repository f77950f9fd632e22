"""Each network's state in each other one: the matrix of shares, its test and its finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from workbench.analysis.progress import with_progress
from workbench.analysis.recovery import ENOUGH_SHARE
from workbench.analysis.transplant import Received, received_job, require_same_spaces
from workbench.comparison import notes
from workbench.comparison.permutations import GroupTest, group_test
from workbench.comparison.similarity import Compared
from workbench.compute.jobs import Advance, Job, OtherNetwork, Steps, analysis
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import When
from workbench.core.messages import Message, Verbatim, caution, joined, sentences
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.plots.plot import Column, Table
from workbench.runs.study import AnyRun

MOST_NETWORKS = 40  # since each pair plays the task
CONTROLS = ("itself, untrained", "itself, last step only")  # as `Received.cells` ends with them

_MOST_CHECKPOINTS = 10
_MOST_NAMED = 4
_ANSWERS = {
    SHOWN: "States transplant better within arms than between them.",
    NOT_SHOWN: "States are not shown to transplant better within arms than between them.",
    CANNOT_TELL: "We cannot tell whether states transplant better within arms.",
}


@dataclass(frozen=True, eq=False)
class Columns:
    """Each receiver's result so far, and a sentence if the networks' tasks differ."""

    received: Sequence[Received]
    task_note: str


def networks_of(runs: Sequence[AnyRun], checkpoints: bool = False) -> Compared:
    """Return each finished run's latest network, or a few of a single run's checkpoints."""
    compared = Compared.of(runs, checkpoints)
    if not compared.arms:
        count = len(compared.networks)
        kept = np.linspace(0, count - 1, min(count, _MOST_CHECKPOINTS)).round().astype(int)
        networks, names = [compared.networks[k] for k in kept], [compared.names[k] for k in kept]
        return Compared(networks, names, [], compared.labels[kept])
    if len(compared.networks) > MOST_NETWORKS:
        words = "States are transplanted among at most {most} networks, and not {count}."
        raise Unanswerable(Message(words, most=MOST_NETWORKS, count=len(compared.networks)))
    return compared


def columns_job(compared: Compared, when: When) -> Job[Columns]:
    """Make the job that gives each network the state of each, one receiver after another."""
    for run, checkpoint in compared.networks:
        run.lab_setup.require_runner(checkpoint)
        run.lab_setup.units()
    networks = [OtherNetwork(*network) for network in compared.networks]
    return analysis("Transplanting the states", _columns, *compared.networks[0], when, *networks)


def _columns(_: AnyRun, __: int, when: When, *networks: OtherNetwork) -> Steps[Columns]:
    note, received = require_same_spaces(networks), list[Received]()
    for network in networks:
        job = received_job(networks, cast(AnyRun, network.run), network.checkpoint, when)
        for advance in job.steps():
            done = 100 * len(received) + 100 * advance.done // advance.total
            so_far = [*received, advance.so_far()] if advance.so_far else [*received]
            yield Advance(
                done, 100 * len(networks), partial(Columns, so_far, note) if so_far else None
            )
        received.append(job.result())
    return Columns(received, note)


@dataclass(frozen=True, eq=False)
class Transplants:
    """The shares that some networks' states recover in each other, as far as they are known."""

    compared: Compared
    columns: Columns

    @property
    def count(self) -> int:
        return len(self.compared.networks)

    @cached_property
    def estimates(self) -> np.ndarray:
        """[share or low or high, donor and then `CONTROLS`, receiver], with NaN for unknown."""
        estimates = np.full((3, self.count + len(CONTROLS), self.count), np.nan)
        for receiver, received in enumerate(self.columns.received):
            for donor, cell in enumerate(received.cells):
                estimates[:, donor, receiver] = cell.share
        return estimates

    @property
    def matrix(self) -> np.ndarray:
        """[donor, receiver]"""
        return self.estimates[0, : self.count]

    @property
    def is_complete(self) -> bool:
        received = self.columns.received
        return len(received) == self.count and bool(
            received[-1].why_not or len(received[-1].cells) == self.count + len(CONTROLS)
        )

    @property
    def when(self) -> When:
        """The resolved moment."""
        return self.columns.received[0].when

    @cached_property
    def _pairs(self) -> np.ndarray:
        """[donor, receiver]: which shares are known, and are between two networks."""
        return np.asarray(np.isfinite(self.matrix) & ~np.eye(self.count, dtype=bool))

    @cached_property
    def test(self) -> GroupTest | None:
        """The test between arms, on the pairs whose share is known in both directions."""
        both = self._pairs & self._pairs.T
        kept = np.flatnonzero(both.any(axis=0))
        labels, square = self.compared.labels[kept], np.ix_(kept, kept)
        is_within = labels[:, None] == labels
        if not (both[square][is_within].any() and both[square][~is_within].any()):
            return None
        means = np.nan_to_num(self.matrix + self.matrix.T) / 2
        return group_test(means[square], labels, is_distance=False, counted=both[square])

    @property
    def verdict(self) -> Verdict:
        """Whether states transplant better within arms than between them."""
        return self.test.verdict if self.test else CANNOT_TELL

    @cached_property
    def within_arms(self) -> dict[str, float]:
        """The mean share over the pairs of each arm that has any, by its name."""
        means = {}
        for index, arm in enumerate(self.compared.arms):
            is_member = self.compared.labels == index
            if (own := self._pairs & is_member & is_member[:, None]).any():
                means[arm.name] = float(self.matrix[own].mean())
        return cast(dict[str, float], means)

    @property
    def limits(self) -> list[str]:
        """The sentences that limit the finding."""
        named = zip(self.compared.names, self.columns.received, strict=False)
        refused: dict[str, list[str]] = {}
        for name, received in named:
            if received.why_not:
                refused.setdefault(received.why_not, []).append(name)
        limits: list[str] = [
            Message("No state was transplanted into {names}: {why}", names=_listed(names), why=why)
            for why, names in list(refused.items())[:_MOST_NAMED]
        ]
        if not self.compared.arms:
            limits.append("One run's checkpoints are not independent, so nothing is tested.")
        elif self.test is None:
            limits.append("No test between arms was made, which needs pairs within and between.")
        elif self.verdict == CANNOT_TELL:
            words = "There are too few seeds for any p below 0.05: the lowest possible is {p:.2g}."
            limits.append(Message(words, p=self.test.smallest_p))
        of_runners = (run.wording.runner_note(number) for run, number in self.compared.networks)
        limits += [self.columns.task_note, *dict.fromkeys(of_runners)]
        return list(filter(None, [*limits, notes.left_out_note(self.compared.arms)]))

    @property
    def finding(self) -> str:
        """The count of good transplants, the controls, the test and the limits."""
        if not self.is_complete:
            return ""
        limits = map(caution, self.limits)
        if not self._pairs.any():
            return sentences("No state was transplanted.", *limits)
        shares, lows, _ = self.estimates[:, : self.count][:, self._pairs]
        answer = Message(
            "One network's state recovers most of another's memory in {good} of {pairs} pairs. "
            "That means over {limit:.0%} of its worth {when}, by the 95% interval. The mean is "
            "{mean:z.0%}, from {least:z.0%} to {most:z.0%}.",
            good=(lows > ENOUGH_SHARE).sum(),
            pairs=len(shares),
            limit=ENOUGH_SHARE,
            when=self.when.words,
            mean=shares.mean(),
            least=shares.min(),
            most=shares.max(),
        )
        controls = [
            Message(words, mean=np.nanmean(row))
            for words, row in zip(
                (
                    "With a receiver's own untrained network as the donor, it is {mean:z.0%}.",
                    "With only the last step of a receiver's own state, it is {mean:z.0%}.",
                ),
                self.estimates[0, self.count :],
                strict=True,
            )
            if np.isfinite(row).any()
        ]
        return sentences(answer, *controls, self._test_finding, *limits)

    @property
    def _test_finding(self) -> str:
        if self.test is None:
            return ""
        evidence = Message(
            "The mean is {within:z.0%} within arms and {between:z.0%} between them "
            "(p = {p:.2g}, from {permutations:,} labellings of whole networks).",
            **self.test._asdict(),
        )
        return sentences(_ANSWERS[self.verdict], evidence)

    def table(self) -> Table:
        """Make the matrix a table, with a row for each donor and for each control."""
        numbers = [Verbatim(str(number + 1)) for number in range(self.count)]
        columns = [Column("", numeric=False), Column("Donor", numeric=False)]
        columns += [Column(number, "z.2f") for number in numbers]
        names = [*zip(numbers, self.compared.names, strict=True), *(("", c) for c in CONTROLS)]
        rows = [(*name, *row) for name, row in zip(names, self.estimates[0].tolist(), strict=True)]
        note = sentences(self.finding, "Each column is a receiver.")
        return Table(columns, rows, note=note, finding=self.finding)

    def as_json(self) -> dict[str, Any]:
        """Return what `workbench similarity --method transplant --json` prints."""
        compared, (untrained, last_step) = self.compared, self.estimates[0, self.count :]
        arms = [compared.arms[label].name if compared.arms else None for label in compared.labels]
        networks = zip(compared.names, arms, compared.networks, strict=True)
        return {
            "method": "transplant",
            "verdict": self.verdict,
            "finding": self.finding,
            "limits": self.limits,
            "when": self.when.event,
            "step": self.when.step,
            "networks": [
                {"name": name, "arm": arm, "checkpoint": checkpoint}
                for name, arm, (_, checkpoint) in networks
            ],
            "matrix": self.matrix,
            "intervals": np.moveaxis(self.estimates[1:, : self.count], 0, -1),
            "untrained": untrained,
            "last_step": last_step,
            "within_arms": self.within_arms,
            "test": self.test and {"of": "arms", **self.test._asdict()},
        }


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return Message("{count} networks", count=len(names))
    return joined(", ", *names)


def transplants_of(runs: Sequence[AnyRun], when: When, checkpoints: bool = False) -> Transplants:
    """Transplant among several runs, or one run's checkpoints, and show the progress meanwhile."""
    compared = networks_of(runs, checkpoints)
    return Transplants(compared, with_progress(columns_job(compared, when), runs[0]))
