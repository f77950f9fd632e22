"""Looking for the capture paper's chain: a speed detector, a relay and a trigger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEAST_R = 0.6  # the size of a detector's correlation with the step of the catch
LEAST_SHARE = 0.15  # of the rise in catch-Q, that a trigger must supply
SENDERS = 3  # a link must come from one of this many strongest senders of its receiver
_SHUFFLES = 200


class Chain(NamedTuple):
    detector: int
    relay: int
    trigger: int


@dataclass(frozen=True, eq=False)
class Wiring:
    """What the search needs to know of a network.

    Attributes:
        recurrent: [receiver, sender]: the weights.
        deviation: [neuron]: the standard deviation of its output.
        r: [neuron]: the correlation of its early output with the step of the catch.
        rise: [neuron]: its share of the rise in catch-Q just before the catch.
    """

    recurrent: np.ndarray
    deviation: np.ndarray
    r: np.ndarray
    rise: np.ndarray

    @property
    def drive(self) -> np.ndarray:
        return link_strengths(self.recurrent, self.deviation)


def link_strengths(recurrent: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """[receiver, sender]: the weight's size × the sender's deviation, and 0 for a self-weight."""
    return np.asarray(np.abs(recurrent) * deviation * (1 - np.eye(len(deviation))))


def strongest_senders(drive: np.ndarray, receiver: int) -> list[int]:
    """Up to `SENDERS` of them, without any that has only a tenth of the strongest one's drive."""
    row = drive[receiver]
    strongest = np.argsort(-row, kind="stable")[:SENDERS]
    return [int(sender) for sender in strongest if row[sender] > 0.1 * row.max()]


def chains(wiring: Wiring) -> list[Chain]:
    """Every chain that meets the three limits above, the strongest first."""
    drive = wiring.drive

    def strength(chain: Chain) -> float:
        links = drive[chain.relay, chain.detector] * drive[chain.trigger, chain.relay]
        return float(abs(wiring.r[chain.detector]) * links * wiring.rise[chain.trigger])

    return sorted(_linked(wiring, drive), key=strength, reverse=True)


def chance_of_a_chain(wiring: Wiring) -> float:
    """How often there is a chain after each neuron's incoming links have been shuffled."""
    rng = np.random.default_rng(0)
    drive = wiring.drive
    count = len(drive)
    others = ~np.eye(count, dtype=bool)
    found = 0
    for _ in range(_SHUFFLES):
        drive[others] = rng.permuted(drive[others].reshape(count, count - 1), axis=1).ravel()
        found += bool(_linked(wiring, drive))
    return found / _SHUFFLES


def _linked(wiring: Wiring, drive: np.ndarray) -> list[Chain]:
    return [
        Chain(detector, relay, trigger)
        for trigger in np.flatnonzero(wiring.rise >= LEAST_SHARE).tolist()
        for relay in strongest_senders(drive, trigger)
        for detector in strongest_senders(drive, relay)
        if detector != trigger and abs(wiring.r[detector]) >= LEAST_R
    ]
