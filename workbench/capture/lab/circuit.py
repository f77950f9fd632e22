"""Looking for the capture paper's chain: a speed detector, a relay and a trigger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEAST_R = 0.6  # the size of a detector's correlation with the step of the catch
LEAST_SHARE = 0.15  # of the rise in catch-Q, that a trigger must supply
SENDERS = 3  # a link must come from one of this many strongest senders of its receiver
_SHUFFLES = 200


class Chain(NamedTuple):
    """Three neurons, each of which drives the next."""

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
        """The strength of each link, as [receiver, sender]."""
        return link_strengths(self.recurrent, self.deviation)


def link_strengths(recurrent: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Return |weight| × the sender's deviation as [receiver, sender], with 0 for self-weights."""
    return np.asarray(np.abs(recurrent) * deviation * (1 - np.eye(len(deviation))))


def strongest_senders(drive: np.ndarray, receiver: int) -> list[int]:
    """Return up to `SENDERS` neurons that drive `receiver` over a tenth as much as the top one."""
    row = drive[receiver]
    strongest = np.argsort(-row, kind="stable")[:SENDERS]
    return [int(sender) for sender in strongest if row[sender] > 0.1 * row.max()]


def chains(wiring: Wiring) -> list[Chain]:
    """Return every chain that meets `LEAST_R`, `LEAST_SHARE` and `SENDERS`, strongest first."""
    drive = wiring.drive

    def strength(chain: Chain) -> float:
        links = drive[chain.relay, chain.detector] * drive[chain.trigger, chain.relay]
        return float(abs(wiring.r[chain.detector]) * links * wiring.rise[chain.trigger])

    return sorted(_find_chains(wiring, drive), key=strength, reverse=True)


def chance_of_a_chain(wiring: Wiring) -> float:
    """Return how often there is a chain after each neuron's incoming links are shuffled."""
    rng = np.random.default_rng(0)
    drive = wiring.drive
    count = len(drive)
    others = ~np.eye(count, dtype=bool)
    with_chain = 0
    for _ in range(_SHUFFLES):
        drive[others] = rng.permuted(drive[others].reshape(count, count - 1), axis=1).ravel()
        with_chain += bool(_find_chains(wiring, drive))
    return with_chain / _SHUFFLES


def _find_chains(wiring: Wiring, drive: np.ndarray) -> list[Chain]:
    return [
        Chain(detector, relay, trigger)
        for trigger in np.flatnonzero(wiring.rise >= LEAST_SHARE).tolist()
        for relay in strongest_senders(drive, trigger)
        for detector in strongest_senders(drive, relay)
        if detector != trigger and abs(wiring.r[detector]) >= LEAST_R
    ]
