"""`lab.transplant`: does one network's state work as another's memory?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from workbench.analysis.method import NUMBER_FORMAT, with_runner_note
from workbench.analysis.progress import with_progress
from workbench.analysis.transplant import DONOR, LABELS, as_json, transplant_job
from workbench.analysis.views.shares import WHEN, WHEN_STEP
from workbench.comparison.leaving_out import SeedNames, leave_out_seeds
from workbench.comparison.transplant_view import DONOR_CHECKPOINT, RECEIVER_CHECKPOINT
from workbench.comparison.transplants import transplants_of
from workbench.compute.jobs import OtherNetwork
from workbench.core.arguments import as_whole_number
from workbench.core.errors import WorkbenchError
from workbench.core.memory_moment import When
from workbench.core.verdicts import Verdict
from workbench.export.notebook import figure
from workbench.lab.results import Display, Interval, Result
from workbench.lab.similarities import Arms, runs_in_arms
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in, runs_of_any_study

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage


class TransplantControl(NamedTuple):
    """A control's mean return, and its share with the 95% interval. NaN if it cannot be had."""

    mean_return: float
    share: float
    interval: Interval


@dataclass(frozen=True, eq=False, repr=False)
class _OfSeveralRuns(Result):
    _runs: Sequence[Run] = field(repr=False)

    def plot(self, **edits: Any) -> "PaintedPage":
        """Draw the shares. `edits` are those of `workbench.figure`.

        Example:
            >>> lab.transplant("capture-paper", "capture").plot(notes=False).savefig("pair.pdf")
        """
        return figure("transplant", self._runs, **{**self.display.options, **edits})


@dataclass(frozen=True, eq=False, repr=False)
class TransplantResult(_OfSeveralRuns):
    """The receiver's return when its carried state is a map of the donor's.

    Attributes:
        mean_return: With the donor's state.
        unaltered: The mean return with its own.
        share: Of the memory's worth: 0 with its own state from another episode, and 1 unaltered.
        interval: The 95% interval of `share`.
        controls: The donor "untrained", with only its "last_step", and in an "other_episode".
        training: The verdict on whether the donor's state earns more than before its training.
    """

    mean_return: float
    unaltered: float
    share: float
    interval: Interval
    controls: Mapping[str, TransplantControl] = field(repr=False)
    training: Verdict


@dataclass(frozen=True, eq=False, repr=False)
class TransplantMatrix(_OfSeveralRuns):
    """The share that each network's state recovers in each other one.

    Its `verdict` says whether states transplant better within arms than between them.

    Attributes:
        matrix: [donor, receiver], with NaN for a receiver that has no memory to recover.
        intervals: [donor, receiver, low or high]
        names: [network]
        untrained: [receiver]: the share with its own untrained network as the donor.
        last_step: [receiver]: the share with only the last step of its own state.
        within: The mean share over pairs of one arm, if there are several arms.
        between: The mean over pairs from two arms.
        p: One-sided, from permuting whole networks.
    """

    matrix: np.ndarray = field(repr=False)
    intervals: np.ndarray = field(repr=False)
    names: Sequence[str] = field(repr=False)
    untrained: np.ndarray = field(repr=False)
    last_step: np.ndarray = field(repr=False)
    within: float
    between: float
    p: float


def transplant(
    donor: Source | Arms,
    receiver: Source | None = None,
    *,
    when: str | None = None,
    step: int = 0,
    checkpoint: int | None = None,
    donor_checkpoint: int | None = None,
    episodes: int | None = None,
    leave_out: SeedNames = (),
) -> TransplantResult | TransplantMatrix:
    """Replace one network's carried state by an affine map of another's, which watches it play.

    The map is fitted on some episodes, and scored on others. The verdict is shown if the share's
    interval lies above 0.8, and the donor earns more than it does with only its last step.

    Args:
        donor: A run, its name or a runner. Without a `receiver`, give a sweep, a list of networks,
            a dict of arms or one run for its checkpoints, and each donates to each.
        receiver: A run, its name or a runner. It may differ from the donor in size and cell.
        when: "every step", or the event at which the state is replaced once. The default is one
            step after the vanishing for capture, and every step elsewhere.
        step: How many steps after that event, or after the start.
        checkpoint: The receiver's. The default is the latest.
        donor_checkpoint: The donor's. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.
        leave_out: Seeds to leave out of a matrix, by number or as runs such as "no-gap/seed-3".

    Raises:
        WorkbenchError: If the networks' observation spaces or action spaces differ.

    Example:
        >>> result = lab.transplant("capture-paper", "capture")
        >>> result.verdict, result.mean_return > result.controls["untrained"].mean_return
        ('shown', True)
    """
    moment = When(when or "", as_whole_number(step, "step"))
    if receiver is None:
        if (checkpoint, donor_checkpoint) != (None, None):
            raise WorkbenchError("A checkpoint is chosen for one pair, so give a receiver too")
        if isinstance(donor, Mapping):
            runs = runs_in_arms(donor, episodes)
        else:
            runs = runs_of_any_study(donor, episodes)
        return _matrix(leave_out_seeds(runs, leave_out), moment)
    if leave_out:
        raise WorkbenchError("One donor and one receiver have no seed to leave out")
    giver, taker = _one_run(donor, "donor", episodes), _one_run(receiver, "receiver", episodes)
    return _pair(giver, giver.resolve(donor_checkpoint), taker, taker.resolve(checkpoint), moment)


def _one_run(source: Any, role: str, episodes: int | None) -> Run:
    run, *others = networks_in(source, episodes).runs
    if others:
        raise WorkbenchError(
            f"The {role} must be one network, and not {1 + len(others)}. "
            "For the matrix between several, give them all as the only argument"
        )
    if run.own_results is not None:  # a runner, which has no name of its own
        run.path = run.path.with_name(role)
    return run


def _pair(donor: Run, donated: int, receiver: Run, checkpoint: int, when: When) -> TransplantResult:
    job = transplant_job(OtherNetwork(donor, donated), receiver, checkpoint, when)
    found = with_progress(job, receiver)
    values = with_runner_note(as_json(found), receiver, checkpoint)
    if donor.wording.runner_note(donated) not in values["limits"]:
        values = with_runner_note(values, donor, donated)
    sources = {
        name: TransplantControl(found.mean_return(name), share.value, (share.low, share.high))
        for name in LABELS
        for share in [found.share(name)]
    }
    titles = ("Mean return", "Share recovered", "95% low", "95% high")
    table = Table(
        [Column("State from", numeric=False), *(Column(title, NUMBER_FORMAT) for title in titles)],
        [
            (LABELS[name], own.mean_return, own.share, *own.interval)
            for name, own in sources.items()
        ],
        note=values["finding"],
    )
    settings = _settings(found.worth.when)
    settings |= {DONOR_CHECKPOINT.name: donated, RECEIVER_CHECKPOINT.name: checkpoint}
    own = sources.pop(DONOR)
    return TransplantResult(
        Display(receiver, "transplant", {"settings": settings}, lambda: table, values),
        [donor, receiver],
        own.mean_return,
        float(found.worth.unaltered.mean()),
        own.share,
        own.interval,
        sources,
        found.training_verdict,
    )


def _matrix(runs: Sequence[Run], when: When) -> TransplantMatrix:
    found = transplants_of(runs, when)
    values, options = found.as_json(), {"settings": _settings(found.when)}
    within, between, p = found.test[:3] if found.test else (np.nan,) * 3
    return TransplantMatrix(
        Display(runs[0], "transplant", options, found.table, values),
        runs,
        found.matrix.copy(),
        values["intervals"].copy(),
        list(map(str, found.compared.names)),
        values["untrained"].copy(),
        values["last_step"].copy(),
        within,
        between,
        p,
    )


def _settings(when: When) -> dict[str, object]:
    return {WHEN: when.event, WHEN_STEP.name: when.step}
