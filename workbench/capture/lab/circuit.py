"""Looking for the capture paper's chain: a speed detector, a relay and a trigger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEAST_R = 0.6  # of a detector
LEAST_SHARE = 0.15  # of the rise in the output, from a trigger
SENDERS = 3  # a link is one of its receiver's strongest so many
_SHUFFLES = 200


class Chain(NamedTuple):
    detector: int
    relay: int
    trigger: int


@dataclass(frozen=True, eq=False)
class Wiring:
    recurrent: np.ndarray  # row = receiver
    deviation: np.ndarray  # of each neuron's activity
    r: np.ndarray  # of each neuron, early on, with when the output will fire
    rise: np.ndarray  # each neuron's share of the output's rise just before it fires

    @property
    def drive(self) -> np.ndarray:
        """How much each neuron moves each other one: the weight's size × the sender's deviation."""
        return np.asarray(np.abs(self.recurrent) * self.deviation * (1 - np.eye(len(self.r))))


def strongest_senders(drive: np.ndarray, receiver: int, count: int = SENDERS) -> list[int]:
    """Less those that hardly count beside the strongest."""
    row = drive[receiver]
    return [
        int(each) for each in np.argsort(-row, kind="stable")[:count] if row[each] > 0.1 * row.max()
    ]


def chains(wiring: Wiring) -> list[Chain]:
    """Every chain that meets the three limits above, the strongest first."""
    drive = wiring.drive

    def strength(chain: Chain) -> float:
        links = drive[chain.relay, chain.detector] * drive[chain.trigger, chain.relay]
        return float(abs(wiring.r[chain.detector]) * links * wiring.rise[chain.trigger])

    return sorted(_linked(wiring, drive), key=strength, reverse=True)


def chance_of_a_chain(wiring: Wiring) -> float:
    """How often there is one after shuffling who sends what to each neuron."""
    rng, drive, count = np.random.default_rng(0), wiring.drive, len(wiring.r)
    others, found = ~np.eye(count, dtype=bool), 0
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
