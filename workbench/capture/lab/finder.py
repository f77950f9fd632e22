"""Candidates for the paper's speed detector, relay and trigger, each put to the test."""

from dataclasses import dataclass

import numpy as np

from workbench.analysis import circuit
from workbench.analysis.circuit import Chain
from workbench.capture.lab.subject import Played, Subject, subject_of
from workbench.capture.lab.survey import Survey, capture_rate, survey_job
from workbench.capture.local_code import centres
from workbench.capture.terms import CATCH, CAUGHT
from workbench.intervention import Intervention
from workbench.jobs import Job, job
from workbench.store import RunFolder

ROLES = ("detector", "relay", "trigger")
LEAST_CAPTURE_RATE = 0.5  # below it there is no prediction to explain
LEAST_COST = 0.1  # of the capture rate, for a lesion to matter
LEAST_DELAY = 0.5  # carried by the detector
_MOST_CHAINS, _CANDIDATES = 10, 3


@dataclass(frozen=True)
class Member:
    role: str
    neuron: int
    r_steps: float
    weight_in: float  # a detector's strongest from object x before the region; else the link's
    weight_out: float
    sends_to: int | str
    clamp_cost: float  # the fall in the capture rate
    cut_cost: float  # of its link onward
    delay_carried: float


@dataclass(frozen=True)
class TestedChain:
    members: tuple[Member, ...]

    @property
    def neurons(self) -> tuple[int, ...]:
        return tuple(member.neuron for member in self.members)

    @property
    def needed(self) -> bool:
        """Every clamp and every cut matters."""
        return all(min(each.clamp_cost, each.cut_cost) >= LEAST_COST for each in self.members)

    @property
    def causal(self) -> bool:
        """And the detector alone makes the agent catch late for a slower object."""
        return self.needed and self.members[0].delay_carried >= LEAST_DELAY

    @property
    def verdict(self) -> str:
        return (
            "causal"
            if self.causal
            else "needed, but not the timer"
            if self.needed
            else "not causal, as part of it can be spared"
        )


@dataclass(frozen=True)
class Findings:
    capture_rate: float
    chains: list[TestedChain]  # the causal ones first
    chance: float  # that shuffled wiring has a chain
    candidates: list[Member]  # the best for each role on its own
    delay_carried: np.ndarray  # by each neuron

    @property
    def summary(self) -> str:
        if self.capture_rate < LEAST_CAPTURE_RATE:
            return (
                f"No chain: this network catches {self.capture_rate:.0%} of unseen objects, "
                "so it has no prediction to explain."
            )
        if not self.chains:
            return "No chain: no speed detector reaches a trigger through one strong relay."
        best = self.chains[0]
        name = " → ".join(map(str, best.neurons))
        return (
            f"The best chain is {name}: {best.verdict}. "
            f"Shuffled wiring has a chain {self.chance:.0%} of the time."
        )


def finder_job(run: RunFolder, checkpoint: int | None) -> Job[Findings]:
    return job("Looking for the circuit", _find, run, checkpoint)


def find(subject: Subject, survey: Survey) -> Findings:
    wiring, baseline = survey.wiring, subject.play(subject.held_out())
    if survey.capture_rate < LEAST_CAPTURE_RATE:
        return Findings(survey.capture_rate, [], np.nan, [], np.full(subject.neurons, np.nan))
    delays, drive = _delays_carried(subject, baseline), wiring.drive
    x_weights = subject.weights["input"][:, : subject.task.x_units]
    before = centres(subject.task.field_width, subject.task.x_units) < subject.task.invisible_from

    def member(role: str, neuron: int, sender: int | None, receiver: int | str) -> Member:
        cut = subject.play(baseline.scenarios, Intervention("cut", (neuron,), receiver=receiver))
        onward = (
            subject.weights["output"][CATCH]
            if isinstance(receiver, str)
            else wiring.recurrent[receiver]
        )
        return Member(
            role=role,
            neuron=neuron,
            r_steps=float(wiring.r[neuron]),
            weight_in=float(
                max(x_weights[neuron, before], key=abs)
                if sender is None
                else wiring.recurrent[neuron, sender]
            ),
            weight_out=float(onward[neuron]),
            sends_to=receiver,
            clamp_cost=survey.capture_rate - float(survey.clamped_capture_rate[neuron]),
            cut_cost=survey.capture_rate - capture_rate(cut),
            delay_carried=float(delays[neuron]),
        )

    def tested(chain: Chain) -> TestedChain:
        receivers: list[int | str] = [*chain[1:], "catch"]
        return TestedChain(tuple(map(member, ROLES, chain, (None, *chain[:2]), receivers)))

    chains = [tested(chain) for chain in circuit.chains(wiring)]
    chains.sort(key=lambda chain: (not chain.causal, not chain.needed))

    detector, trigger = np.nan_to_num(np.abs(wiring.r)), np.nan_to_num(wiring.rise).clip(0)
    inward, onward = drive * detector, drive.T * trigger  # [neuron, the other end]
    candidates = [
        *(member("detector", k, None, int(drive[:, k].argmax())) for k in _best(detector)),
        *(
            member("relay", k, int(inward[k].argmax()), int(onward[k].argmax()))
            for k in _best(inward.max(axis=1) * onward.max(axis=1))
        ),
        *(member("trigger", k, int(drive[k].argmax()), "catch") for k in _best(trigger)),
    ]
    return Findings(
        survey.capture_rate,
        chains[:_MOST_CHAINS],
        circuit.chance_of_a_chain(wiring),
        candidates,
        delays,
    )


def _best(scores: np.ndarray) -> list[int]:
    return [int(k) for k in np.argsort(-scores, kind="stable")[:_CANDIDATES] if scores[k] > 0]


def _delays_carried(subject: Subject, baseline: Played) -> np.ndarray:
    """How much of the slowest launch's later catch each neuron brings with it, when patched alone.

    These episodes go on after the object has left the field, or a late catch would be cut short.
    """
    donor = subject.donor(baseline.scenarios, None).endings
    later = donor["length"] - baseline.endings["length"]
    chosen = (later > 0) & (donor["outcome"] == CAUGHT) & (baseline.endings["outcome"] == CAUGHT)
    if not chosen.any():
        return np.full(subject.neurons, np.nan)
    scenarios = baseline.scenarios[chosen]
    patches = (Intervention("patch", (k,)) for k in range(subject.neurons))
    lengths = [
        subject.play(scenarios, patch, lingering=True).endings["length"] for patch in patches
    ]
    delays = np.array(lengths) - baseline.endings["length"][chosen]
    return np.asarray(np.median(delays / later[chosen], axis=1))


def _find(run: RunFolder, checkpoint: int) -> Findings:
    return find(subject_of(run, checkpoint), survey_job(run, checkpoint).result())
