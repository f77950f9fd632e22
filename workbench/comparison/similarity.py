"""Do these networks do it the same way? The matrix between them, its test and its finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench.analysis.progress import with_progress
from workbench.analysis.similarity_measures import CKA, DSA, SimilarityMeasure, classical_scaling
from workbench.comparison import notes
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.lab_report import finished_runs
from workbench.comparison.permutations import GroupTest
from workbench.comparison.shared_inputs import (
    MOST_STEPS,
    Measured,
    Network,
    holds_only_episodes,
    measure_job,
)
from workbench.compute.jobs import Job
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.messages import Message, Verbatim, caution, joined, sentences, translatable
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.plots.plot import Column, Table
from workbench.plots.view import run_names
from workbench.runs.study import AnyRun

MOST_NETWORKS = 200

_MOST_EIGENVALUE = 2  # beyond which linear dynamics cannot describe a bounded state
_MOST_ARMS_NAMED = 6
_NAMES = {CKA: "linear CKA", "procrustes": "Procrustes distance", DSA: "DSA distance"}
_OTHER_MEMORY = "A policy also remembers outside its neurons, and only neurons are compared."
_ANSWERS = {
    (True, SHOWN): "The networks are more alike within arms than between them.",
    (True, NOT_SHOWN): "The networks are not shown to be more alike within arms than between them.",
    (True, CANNOT_TELL): "We cannot tell whether the networks are more alike within arms.",
    (False, SHOWN): "The trained networks are more like each other than like untrained ones.",
    (False, NOT_SHOWN): (
        "The trained networks are not shown to be more like each other than like untrained ones."
    ),
    (False, CANNOT_TELL): "We cannot tell whether training has made these networks alike.",
}


@dataclass(frozen=True, eq=False)
class Compared:
    """The networks to compare, in the order of their matrix.

    Attributes:
        names: [network]
        arms: Those that the runs form. There are none if the networks are one run's checkpoints.
        labels: [network]: the index of each one's arm.
        player: The index of the network that plays.
    """

    networks: Sequence[Network]
    names: Sequence[str]
    arms: Sequence[Arm]
    labels: np.ndarray
    player: int = 0

    @classmethod
    def of(cls, runs: Sequence[AnyRun], checkpoints: bool = False) -> "Compared":
        """Take each finished run's latest checkpoint, or all the checkpoints of a single run."""
        if checkpoints and len(runs) > 1:
            raise WorkbenchError(f"Checkpoints are compared within one run, and not {len(runs)}")
        compared = cls._of_checkpoints(runs[0]) if len(runs) == 1 else cls._of_runs(runs)
        if len(compared.networks) > MOST_NETWORKS:
            raise WorkbenchError(
                f"At most {MOST_NETWORKS} networks are compared, not {len(compared.networks)}"
            )
        for run, checkpoint in compared.networks:
            if not holds_only_episodes(run):
                run.lab_setup.require_runner(checkpoint)
        return compared

    @classmethod
    def _of_runs(cls, runs: Sequence[AnyRun]) -> "Compared":
        arms = arms_of(runs)
        labels = {run.path: index for index, arm in enumerate(arms) for run in finished_runs(arm)}
        kept = list({run.path: run for run in runs if run.path in labels}.values())
        if len(kept) < 2:
            raise Unanswerable("Comparing networks needs at least two different finished runs.")
        networks = [(run, run.resolve(None)) for run in kept]
        return cls(networks, run_names(kept), arms, np.array([labels[run.path] for run in kept]))

    @classmethod
    def _of_checkpoints(cls, run: AnyRun) -> "Compared":
        numbers = run.checkpoints()
        if len(numbers) < 2:
            raise Unanswerable(
                "Comparing networks needs two runs, or one run with several checkpoints."
            )
        if run.lab_setup.checkpoints_share_neurons:
            raise Unanswerable(
                "This run's checkpoints differ only in their controller, so their neurons are the "
                "same on the same inputs. Compare several runs."
            )
        names = [translatable(run.wording.checkpoint_name(number)) for number in numbers]
        labels = np.zeros(len(numbers), int)
        return cls([(run, number) for number in numbers], names, [], labels, len(numbers) - 1)

    @property
    def playing_order(self) -> list[int]:
        """The networks' indices, with the player first."""
        return sorted(range(len(self.networks)), key=lambda index: index != self.player)

    def job(self, measure: SimilarityMeasure) -> Job[Measured | str]:
        """Make the job whose result `Similarity` describes."""
        networks = [self.networks[index] for index in self.playing_order]
        return measure_job(networks, measure, tuple(self.labels.tolist()) if self.arms else ())


@dataclass(frozen=True, eq=False)
class Similarity:
    """One measure between some networks, with its controls and its test."""

    compared: Compared
    measure: SimilarityMeasure
    measured: Measured

    @property
    def count(self) -> int:
        """The number of networks, without the untrained ones."""
        return len(self.compared.networks)

    @cached_property
    def whole(self) -> np.ndarray:
        """[network, network], in the order of `compared`, with the untrained ones after those."""
        order = np.arange(len(self.measured.matrix))
        order[: self.count] = np.argsort(self.compared.playing_order)
        return self.measured.matrix[np.ix_(order, order)]

    @property
    def matrix(self) -> np.ndarray:
        return self.whole[: self.count, : self.count]

    @property
    def floors(self) -> np.ndarray:
        """[network]: each against itself on two halves of the episodes. Only DSA has them."""
        return np.asarray(self.measured.floors[np.argsort(self.compared.playing_order)])

    def _mean(self, rows: Any, columns: Any) -> float:
        values = self.whole[rows][:, columns][self.measured.counted[rows][:, columns]]
        return float(values.mean()) if values.size else np.nan

    @cached_property
    def to_untrained(self) -> np.ndarray:
        """[network]: each one's mean with the untrained networks, except a seed's own."""
        return np.array([self._mean([row], np.s_[self.count :]) for row in range(self.count)])

    @property
    def among_untrained(self) -> float:
        return self._mean(np.s_[self.count :], np.s_[self.count :])

    @cached_property
    def within_arms(self) -> dict[int, float]:
        """The mean over the pairs of each arm that has any, by its index."""
        members = (np.flatnonzero(self.compared.labels == arm) for arm in range(len(self.arms)))
        return {arm: self._mean(own, own) for arm, own in enumerate(members) if len(own) > 1}

    @property
    def arms(self) -> Sequence[Arm]:
        return self.compared.arms

    @property
    def has_several_arms(self) -> bool:
        return bool(np.ptp(self.compared.labels))

    @property
    def test(self) -> GroupTest | None:
        return self.measured.test

    @property
    def verdict(self) -> Verdict:
        if self.test is None or self.measured.inputs.has_other_memory:
            return CANNOT_TELL
        return self.test.verdict

    @cached_property
    def map(self) -> tuple[np.ndarray, float]:
        """The places [network, 2] of all of `whole`, and their stress."""
        return classical_scaling(self.measure.as_distances(self.whole))

    @property
    def limits(self) -> list[str]:
        """The sentences that limit the verdict."""
        why = ""
        if not self.arms:
            why = "One run's checkpoints are not independent, so nothing is tested."
        elif self.test is None and self.has_several_arms:
            why = "No arm has two networks, so nothing is tested."
        elif self.test is None:
            why = "There is one arm, and no untrained networks to test it against."
        elif self.test.verdict == CANNOT_TELL:
            why = Message(
                "There are too few seeds for any p below 0.05: the lowest possible is {p:.2g}.",
                p=self.test.smallest_p,
            )
        inputs, largest, unsteady = self.measured.inputs, self.measured.largest_eigenvalue, ""
        if largest > _MOST_EIGENVALUE:
            unsteady = Message(
                "A fitted eigenvalue is {size:.1f} in size, so an input, such as one at the last "
                "step, may dominate these distances. See whether they hold at a lower rank.",
                size=largest,
            )
        parts = [why, unsteady, _OTHER_MEMORY * inputs.has_other_memory, *inputs.caveats]
        return list(filter(None, [*parts, notes.left_out_note(self.arms)]))

    @property
    def finding(self) -> str:
        """The answer, its evidence, the controls and the limits."""
        answer = _ANSWERS[self.has_several_arms, self.verdict] if self.arms else ""
        return sentences(answer, self._evidence(), *self._controls(), *map(caution, self.limits))

    def _evidence(self) -> str:
        name, test = translatable(_NAMES[self.measure.name]), self.test
        if not self.arms:
            return Message(
                "The {measure} with the last checkpoint is {first:.2f} for the first, and "
                "{late:.2f} for the one before the last.",
                measure=name,
                first=self.matrix[0, -1],
                late=self.matrix[-2, -1],
            )
        if test is None:
            trained = np.s_[: self.count]
            template = "The mean {measure} between the {count} networks is {mean:.2f}."
            return Message(
                template, measure=name, count=self.count, mean=self._mean(trained, trained)
            )
        decimals = 2 if abs(test.within - test.between) >= 0.02 else 3
        within, between = (f"{mean:.{decimals}f}" for mean in (test.within, test.between))
        template = "The mean {measure} is {within} "
        if self.has_several_arms:
            template += "within arms and {between} between them"
        else:
            template += "among them and {between} with untrained ones"
        template += " ({count} networks, p = {p:.2g})."
        by_arm = [
            Message("{value:.2f} in “{arm}”", value=value, arm=self.arms[arm].name)
            for arm, value in self.within_arms.items()
        ]
        return sentences(
            Message(
                template, measure=name, count=self.count, within=within, between=between, p=test.p
            ),
            Message("Within each arm it is {values}.", values=joined(", ", *by_arm))
            if self.has_several_arms and len(by_arm) <= _MOST_ARMS_NAMED
            else "",
        )

    def _controls(self) -> list[str]:
        controls: list[str] = []
        trained, untrained = np.s_[: self.count], np.s_[self.count :]
        if np.isnan(with_untrained := self._mean(trained, untrained)):
            controls.append("A shared input or clock alone can make networks look alike.")
        elif self.has_several_arms:
            template = "With untrained networks it is {value:.2f}."
            controls.append(Message(template, value=with_untrained))
        if np.isfinite(self.among_untrained):
            template = "Among untrained networks it is {value:.2f}."
            controls.append(Message(template, value=self.among_untrained))
        if np.isfinite(self.floors).any():
            template = "The floor, one network on two halves of the episodes, is {value:.2f}."
            controls.append(Message(template, value=np.nanmean(self.floors)))
        return controls

    @property
    def note(self) -> str:
        """The finding, and how it was measured."""
        lengths, test, measure = self.measured.inputs.lengths, self.test, self.measure
        source = Message(
            "“{player}” played {episodes} episodes ({steps:,} steps), and the others watched."
            if self.measured.inputs.was_played
            else "From {episodes} episodes ({steps:,} steps).",
            player=self.compared.names[self.compared.player],
            episodes=len(lengths),
            steps=lengths.sum(),
        )
        is_cut = self.measured.inputs.was_played and lengths.max() == MOST_STEPS
        return sentences(
            self.finding,
            source,
            Message("At most {steps} steps of each count.", steps=MOST_STEPS) if is_cut else "",
            Message("DSA uses {delays} delays, and a rank of at most {rank}.", **vars(measure))
            if measure.name == DSA
            else "This measure pairs the steps, so it has no floor from two sets of episodes.",
            Message(
                "The test tries all {count:,} labellings of whole networks."
                if test.is_exact
                else "The test tries {count:,} random labellings of whole networks.",
                count=test.permutations,
            )
            if test
            else "",
        )

    def table(self) -> Table:
        """Make the matrix a table, with a column for each control."""
        controls = {"Untrained": self.to_untrained, "Floor": self.floors}
        controls = {name: values for name, values in controls.items() if np.isfinite(values).any()}
        numbers = [Verbatim(str(number + 1)) for number in range(self.count)]
        columns = [Column("", numeric=False), Column("Network", numeric=False)]
        columns += [Column(title, ".2f") for title in (*numbers, *controls)]
        values = np.column_stack([self.matrix, *controls.values()]).tolist()
        named = zip(numbers, self.compared.names, values, strict=True)
        rows = [(number, name, *row) for number, name, row in named]
        return Table(columns, rows, note=self.note, finding=self.finding)

    def as_json(self) -> dict[str, Any]:
        """Return what `workbench similarity --json` prints."""
        compared, lengths, measure = self.compared, self.measured.inputs.lengths, self.measure
        arms = [self.arms[label].name if self.arms else None for label in compared.labels]
        networks = zip(compared.names, arms, compared.networks, strict=True)
        return {
            "method": measure.name,
            **({"delays": measure.delays, "rank": measure.rank} if measure.name == DSA else {}),
            "verdict": self.verdict,
            "finding": self.finding,
            "limits": self.limits,
            "networks": [
                {"name": name, "arm": arm, "checkpoint": checkpoint}
                for name, arm, (_, checkpoint) in networks
            ],
            "player": compared.player if self.measured.inputs.was_played else None,
            "episodes": len(lengths),
            "steps": int(lengths.sum()),
            "matrix": self.matrix,
            "untrained": self.to_untrained,
            "among_untrained": self.among_untrained,
            "floor": self.floors,
            "within_arms": {self.arms[arm].name: mean for arm, mean in self.within_arms.items()},
            "test": self.test
            and {"of": "arms" if self.has_several_arms else "training", **self.test._asdict()},
            "map": self.map[0][: self.count],
            "stress": self.map[1],
        }


def similarity_of(
    runs: Sequence[AnyRun], measure: SimilarityMeasure, checkpoints: bool = False
) -> Similarity:
    """Compare several runs, or one run's checkpoints, and show the progress meanwhile."""
    compared = Compared.of(runs, checkpoints)
    measured = with_progress(compared.job(measure), runs[0])
    if isinstance(measured, str):
        raise Unanswerable(measured)
    return Similarity(compared, measure, measured)
