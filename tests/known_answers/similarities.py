"""Groups of networks whose likeness is known, on inputs that follow the actions of the player."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import gymnasium
import numpy as np
from gymnasium import spaces
from scipy.linalg import block_diag

from workbench import GymRunner
from workbench.analysis.similarity_measures import METHODS, SimilarityMeasure
from workbench.comparison.similarity import similarity_of
from workbench.studies.unsaved import UnsavedRun

CHANNELS = 3


class Mirror(gymnasium.Env):
    """It shows the last action with noise, so the player's own loop shapes what all are given."""

    observation_space = action_space = spaces.Box(-np.inf, np.inf, (CHANNELS,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(9, 15)
        return self.step(0)[0], {}

    def step(self, action):
        self.left -= 1
        seen = np.float32(action + self.np_random.normal(0, 0.5, CHANNELS))
        return seen, 0.0, self.left == 0, False, {}


@dataclass(frozen=True, eq=False)
class Network:
    """A recurrent network, whose neurons are its variables in the orthogonal `basis`."""

    recurrent: np.ndarray
    into: np.ndarray
    out: np.ndarray
    basis: np.ndarray

    def initial_state(self, n):
        return {"h": np.zeros((n, len(self.basis)), np.float32)}

    def update(self, observations, state):
        drive = state["h"] @ self.basis.T @ self.recurrent + observations @ self.into
        return {"h": np.float32(np.tanh(drive) @ self.basis)}

    def action(self, observations, state):
        return np.float32(np.tanh(state["h"] @ self.basis.T @ self.out))


def network(setting, mechanism="random", units=None):
    """Draw a network that mixes its past at random, or sums it, or turns it about."""
    rng = setting.rng
    units = units or 2 * int(rng.integers(4, 6 + setting.units // 8))
    recurrent = rng.normal(0, rng.uniform(0.3, 1.2) / units**0.5, (units, units))
    if mechanism == "sums":
        recurrent = 0.1 * recurrent + np.diag(rng.uniform(0.7, 1, units))
    elif mechanism == "turns":
        angles = rng.uniform(0.6, 1.2, units // 2)
        turns = [[[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in angles]
        recurrent = 0.1 * recurrent + 0.9 * block_diag(*turns)
    into, out = (
        rng.normal(0, 0.2, (CHANNELS, units)),
        rng.normal(0, 2 / units**0.5, (units, CHANNELS)),
    )
    return Network(recurrent, into, out, setting.rotation(units))


def rotated(setting, original):
    basis = setting.rotation(len(original.basis))
    return Network(original.recurrent, original.into, original.out, basis)


class Seed(UnsavedRun):
    """A network in an arm, which may know its first weights."""

    def __init__(self, policy, arm, seed, untrained):
        super().__init__(GymRunner(Mirror, policy, episodes=40), seed, None)
        self.path = self.path.parents[1] / f"arm-{arm}" / self.path.name
        self.untrained = untrained and GymRunner(Mirror, untrained)

    @property
    def lab_setup(self):
        setup = super().lab_setup
        setup.untrained_runner = lambda: self.untrained
        return setup


@dataclass
class Group:
    """Arms of networks, and what is true of them. It stands in for a case and for its reports."""

    arms: list
    truths: dict
    untrained: dict = field(default_factory=dict)

    @cached_property
    def runs(self):
        return [
            Seed(policy, arm, seed, self.untrained.get(policy))
            for arm, policies in enumerate(self.arms)
            for seed, policy in enumerate(policies)
        ]

    def by(self, method):
        return similarity_of(self.runs, SimilarityMeasure(method))


def _each(check, truth):
    return {f"{check}, {method}": truth for method in METHODS}


def _seeds(setting):
    return range(setting.rng.integers(4, 8))


def arms_of_one_family(setting):
    mechanism = setting.rng.choice(["random", "sums", "turns"])
    count = setting.rng.integers(2, 4)
    arms = [[network(setting, mechanism) for _ in _seeds(setting)] for _ in range(count)]
    return Group(arms, _each("similarity between arms", False))


def arms_of_rotated_copies(setting):
    original = network(setting)
    arms = [[rotated(setting, original) for _ in range(4)] for _ in range(2)]
    return Group(arms, _each("similarity between arms", False) | {"rotated copies": True})


def arms_of_two_mechanisms(setting):
    kinds = setting.rng.permutation(["sums", "turns"])
    arms = [[network(setting, kind) for _ in _seeds(setting)] for kind in kinds]
    return Group(arms, _each("similarity between arms", True))


def training_to_no_end(setting):
    """Training keeps some of the first weights, and draws the rest again from their family."""
    kept = setting.rng.choice([0, 0.7, 1])
    firsts = {}
    for _ in _seeds(setting):
        first = network(setting)
        other = network(setting, units=len(first.basis))
        into = kept * first.into + (1 - kept**2) ** 0.5 * other.into
        firsts[Network((first if kept else other).recurrent, into, other.out, first.basis)] = first
    return Group([list(firsts)], _each("similarity by training", False), firsts)


def training_to_one_mechanism(setting):
    kind = setting.rng.choice(["sums", "turns"])
    firsts = {network(setting, kind): network(setting) for _ in _seeds(setting)}
    return Group([list(firsts)], _each("similarity by training", True), firsts)


def _verdict(method, group, truth):
    found = group.by(method)
    return found.verdict == "shown", found.finding


def _are_alike(group, truth):
    results = map(group.by, METHODS)
    errors = [np.abs(found.matrix - found.measure.of_equals).max() for found in results]
    return max(errors) < 1e-3, f"They differ by {errors}"


FAMILIES = {
    arms_of_one_family: 4,
    arms_of_rotated_copies: 1,
    arms_of_two_mechanisms: 1,
    training_to_no_end: 4,
    training_to_one_mechanism: 1,
}
VERDICTS = {"rotated copies": _are_alike} | {
    f"similarity {check}, {method}": partial(_verdict, method)
    for check in ("between arms", "by training")
    for method in METHODS
}
