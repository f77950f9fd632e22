"""Candidates for the paper's speed detector, relay and trigger, each put to the test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.analysis.ablations import Ablations, Loss, ablations_of
from workbench.analysis.paired import median_difference, with_interval
from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.lab import circuit
from workbench.capture.lab.circuit import Chain, Wiring
from workbench.capture.lab.timing import timing_of
from workbench.capture.local_code import centres
from workbench.capture.runner import CAPTURE_RATE, CaptureRunner, caught, runner_of
from workbench.compute.jobs import Job, analysis
from workbench.core.interventions import Clamp, Cut, Patch
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import Estimate

ROLES = ("detector", "relay", "trigger")
LEAST_CAPTURE_RATE = 0.5  # below it there is no prediction to explain
LEAST_LOSS = 0.1  # for a lesion to matter, as a share of a catch's mean reward
LEAST_DELAY = 0.5  # carried by the detector
_TESTS_PER_CHAIN = 7  # three clamps, three cuts and the detector's delay
_MOST_CHAINS = 10  # that are reported
_CANDIDATES = 3  # for each role


@dataclass(frozen=True)
class Member:
    """One neuron in one role, and the tests of it.

    Attributes:
        r_steps: The correlation of its output before the object vanishes with the catch's step.
        weight_in: A detector's strongest weight from the object's x before the invisible region.
            For another role, the weight of its link in.
        weight_out: The weight of its link onward.
        sends_to: The receiver of the onward link: a neuron, or "catch".
        clamp: The reward lost when it is held at its mean.
        cut: The reward lost when its link onward is cut.
        clamp_cost: The fall in the capture rate under the clamp, which no verdict uses.
        cut_cost: The fall in the capture rate under the cut.
        delay_carried: How much later the agent catches when this neuron's activity is copied from
            the slowest launch, as the median share of the gap between the two launches.
    """

    role: str
    neuron: int
    r_steps: float
    weight_in: float
    weight_out: float
    sends_to: int | str
    clamp: Loss
    cut: Loss
    clamp_cost: float
    cut_cost: float
    delay_carried: float
    delay_interval: tuple[float, float]


@dataclass(frozen=True)
class TestedChain:
    """A detector, a relay and a trigger, and the verdict on them."""

    members: tuple[Member, ...]
    least_loss: float  # of reward, for a lesion to matter

    @property
    def neurons(self) -> tuple[int, ...]:
        """The detector, the relay and the trigger."""
        return tuple(member.neuron for member in self.members)

    @property
    def lesions_that_matter(self) -> int:
        """How many of the chain's three clamps and three cuts matter.

        A lesion matters if its whole interval lies above both `least_loss` and its control.
        """
        losses = [loss for member in self.members for loss in (member.clamp, member.cut)]
        return sum(
            loss.interval[0] > self.least_loss and loss.interval[0] > loss.control
            for loss in losses
        )

    @property
    def needed(self) -> bool:
        """Whether every clamp and every cut matters."""
        return self.lesions_that_matter == 2 * len(self.members)

    @property
    def causal(self) -> bool:
        """Whether the chain is needed, and its detector alone delays a slower object's catch."""
        return self.needed and self.members[0].delay_interval[0] >= LEAST_DELAY

    @property
    def verdict(self) -> str:
        """The verdict on the chain, in words."""
        if self.causal:
            return "causal"
        if self.needed:
            return "needed, but its detector is not shown to time the catch"
        return Message(
            "not shown to be needed, as only {count} of its 6 lesions matter",
            count=self.lesions_that_matter,
        )


@dataclass(frozen=True)
class Findings:
    """What the finder found in one network.

    Attributes:
        episodes: How many the lab played.
        capture_rate: The share of those that it catches.
        tried: The causal chains first, then the others by how many of their lesions matter.
        chance: How often shuffled wiring has a chain.
        candidates: The best neurons for each role on its own.
        delay_carried: [neuron], as in `Member`.
    """

    episodes: int
    capture_rate: float
    tried: list[TestedChain]
    chance: float
    candidates: list[Member]
    delay_carried: np.ndarray

    @property
    def chains(self) -> list[TestedChain]:
        """The best of the chains that were tried."""
        return self.tried[:_MOST_CHAINS]

    @property
    def finding(self) -> str:
        """The best chain's verdict, with the lesion on which it hangs."""
        if not self.chains:
            return self.summary
        best = self.chains[0]
        losses = [loss for member in best.members for loss in (member.clamp, member.cut)]
        weakest = min(losses, key=lambda loss: loss.return_lost)
        if best.causal:
            answer = "The chain of neurons {chain} is needed, and its detector times the catch."
        elif best.needed:
            answer = (
                "The chain of neurons {chain} is needed, but its detector is not shown to time "
                "the catch."
            )
        else:
            answer = (
                "The best chain of neurons, {chain}, is not shown to be needed. "
                "Only {count} of its 6 lesions matter."
            )
        chain = " → ".join(map(str, best.neurons))
        evidence = Message(
            "Its weakest lesion costs {loss}, against {control:z.3f} for random neurons.",
            loss=with_interval(Estimate(weakest.return_lost, *weakest.interval), ".3f"),
            control=weakest.control,
        )
        return sentences(Message(answer, chain=chain, count=best.lesions_that_matter), evidence)

    @property
    def summary(self) -> str:
        """The findings in a few sentences."""
        if self.capture_rate < LEAST_CAPTURE_RATE:
            return Message(
                "No chain: this network catches {rate:.0%} of unseen objects, "
                "so it has no prediction to explain.",
                rate=self.capture_rate,
            )
        if not self.chains:
            return "No chain: no speed detector reaches a trigger through one strong relay."
        best = self.chains[0]
        return Message(
            "The best chain is {chain}: {verdict}. "
            "Chains tried: {tried}; needed: {needed}; causal: {causal}. "
            "Shuffled wiring has a chain {chance:.0%} of the time.",
            chain=" → ".join(map(str, best.neurons)),
            verdict=translatable(best.verdict),
            tried=len(self.tried),
            needed=sum(chain.needed for chain in self.tried),
            causal=sum(chain.causal for chain in self.tried),
            chance=self.chance,
        )


def finder_job(run: CaptureRun, checkpoint: int | None) -> Job[Findings]:
    """Make the background job that finds and tests a checkpoint's chains."""
    return analysis("Looking for the circuit", _find, run, checkpoint)


def find(runner: CaptureRunner, lesions: Ablations | None = None) -> Findings:
    """Test every chain. All their intervals together hold at 95%, however many chains there are.

    `lesions` may have played some of the clamps and cuts already.
    """
    was_caught = caught(runner.baseline)
    capture_rate = float(was_caught.mean())
    if capture_rate < LEAST_CAPTURE_RATE:
        return Findings(
            len(was_caught), capture_rate, [], np.nan, [], np.full(runner.neurons, np.nan)
        )
    wiring = timing_of(runner).wiring
    lesions = lesions or Ablations(runner)
    wired_chains = circuit.chains(wiring)
    comparisons = max(_TESTS_PER_CHAIN * len(wired_chains), 1)
    delays = [median_difference(row, comparisons) for row in _delays_carried(runner)]
    catch_reward = float(runner.baseline.episodes["reward"][was_caught].mean())
    x_weights = runner.weights["input"][:, : runner.task.x_units]
    before_region = (
        centres(runner.task.field_width, runner.task.x_units) < runner.task.invisible_from
    )

    def member(role: str, neuron: int, sender: int | None, receiver: int | str) -> Member:
        clamp = Clamp((neuron,))
        cut = Cut((neuron,), receiver)
        onward = (
            runner.weights["output"][CATCH]
            if isinstance(receiver, str)
            else wiring.recurrent[receiver]
        )
        return Member(
            role=role,
            neuron=neuron,
            r_steps=float(wiring.r[neuron]),
            weight_in=float(
                max(x_weights[neuron, before_region], key=abs)
                if sender is None
                else wiring.recurrent[neuron, sender]
            ),
            weight_out=float(onward[neuron]),
            sends_to=receiver,
            clamp=lesions.loss(clamp, comparisons),
            cut=lesions.loss(cut, comparisons),
            clamp_cost=capture_rate - float(lesions.metrics(clamp)[CAPTURE_RATE].mean()),
            cut_cost=capture_rate - float(lesions.metrics(cut)[CAPTURE_RATE].mean()),
            delay_carried=delays[neuron].value,
            delay_interval=(delays[neuron].low, delays[neuron].high),
        )

    def test_chain(chain: Chain) -> TestedChain:
        receivers: list[int | str] = [*chain[1:], "catch"]
        members = tuple(map(member, ROLES, chain, (None, *chain[:2]), receivers))
        return TestedChain(members, LEAST_LOSS * catch_reward)

    chains = [test_chain(chain) for chain in wired_chains]
    chains.sort(key=lambda chain: (not chain.causal, -chain.lesions_that_matter))

    return Findings(
        len(was_caught),
        capture_rate,
        chains,
        circuit.chance_of_a_chain(wiring),
        [member(*candidate) for candidate in _candidates(wiring)],
        np.array([delay.value for delay in delays]),
    )


def _candidates(wiring: Wiring) -> Iterator[tuple[str, int, int | None, int | str]]:
    """Yield the best neurons for each role on its own, as (role, neuron, sender, receiver)."""
    drive = wiring.drive
    as_detector = np.nan_to_num(np.abs(wiring.r))
    as_trigger = np.nan_to_num(wiring.rise).clip(0)
    from_detectors = drive * as_detector  # [neuron, sender]
    to_triggers = drive.T * as_trigger  # [neuron, receiver]
    for neuron in _best(as_detector):
        yield "detector", neuron, None, int(drive[:, neuron].argmax())
    for neuron in _best(from_detectors.max(axis=1) * to_triggers.max(axis=1)):
        sender = int(from_detectors[neuron].argmax())
        yield "relay", neuron, sender, int(to_triggers[neuron].argmax())
    for neuron in _best(as_trigger):
        yield "trigger", neuron, int(drive[neuron].argmax()), "catch"


def _best(scores: np.ndarray) -> list[int]:
    highest = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    return [int(neuron) for neuron in highest if scores[neuron] > 0]


def _delays_carried(runner: CaptureRunner) -> np.ndarray:
    """Return the share of the slowest launch's delay that patching each neuron carries over.

    The result is [neuron, episode], where both launches are caught and the slow one later. These
    episodes go on after the object has left the field, or a late catch would be cut short.
    """
    baseline = runner.baseline
    donor = runner.rollout(runner.donor_starts(runner.lab_starts, None))
    later = donor.lengths - baseline.lengths
    chosen = (later > 0) & caught(donor) & caught(baseline)
    if not chosen.any():
        return np.empty((runner.neurons, 0))
    starts = runner.lab_starts[chosen]
    lengths = [
        runner.lingering_endings(starts, runner.edits_for(starts, Patch((neuron,))))["length"]
        for neuron in range(runner.neurons)
    ]
    return np.asarray((lengths - baseline.lengths[chosen]) / later[chosen])


def _find(run: CaptureRun, checkpoint: int) -> Findings:
    return find(runner_of(run, checkpoint), ablations_of(run, checkpoint))
