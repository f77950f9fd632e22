"""Families whose memory has a known number of dimensions, and the checks of that number.

A false verdict is a dimension where there is no memory, or fewer dimensions than the memory has.
"""

from dataclasses import replace

import numpy as np

from tests.known_answers import wired
from tests.known_answers.parts import Case, Trial, Wired

_MEMORYLESS = (
    wired.useless_recurrent_layer,
    wired.clock,
    wired.settling_state,
    wired.clock_gated_input,
    wired.visible_target,
    wired.idle_memory,
)


def no_dimension(setting):
    """One of the networks with no memory that the return needs, most of which have a clock."""
    case = _MEMORYLESS[setting.rng.integers(len(_MEMORYLESS))](setting)
    return replace(case, truths={"dimension": False})


def _sums(setting, unused_spread, is_quiet=True):
    """It adds up one to four numbers and reports their signs. It also has a clock.

    Unless its other units are quiet, they vary about as much as the sums. Principal components
    then mix the two, and the number found is only an upper bound.
    """
    count = int(setting.rng.integers(1, 5))
    places, spreads = 2 ** np.arange(count), np.r_[np.ones(count), unused_spread]

    def draw(rng, steps):
        seen = spreads * rng.standard_normal((steps, count + 1))
        return Trial(seen, (seen[:, :count].sum(axis=0) > 0) @ places)

    policy = Wired(
        setting,
        count + 2,
        lambda seen, work: work + np.column_stack([seen, np.ones(len(seen))]),
        lambda work, _: (work[:, :count] > 0) @ places,
        echo=0.02 if is_quiet else 1,
    )
    truths = {"too few dimensions": False} | ({"dimension": count} if is_quiet else {})
    return Case([policy], setting.task(draw, 2**count), truths, dimensions=count)


def sums(setting):
    return _sums(setting, 0)


def sums_beside_a_larger_unused_one(setting):
    return _sums(setting, 3 * 30 ** setting.rng.random())


def sums_among_loud_units(setting):
    return _sums(setting, 0, is_quiet=False)


def _dimension(reports, truth):
    result = reports.of("dimension")["dimension"]
    return result["needed"] == truth if truth else result["needed"] != 0, result["finding"]


def _too_few(reports, _):
    result = reports.of("dimension")["dimension"]
    return result["needed"] < reports.case.dimensions, result["finding"]


FAMILIES = {no_dimension: 4, sums: 1, sums_beside_a_larger_unused_one: 1, sums_among_loud_units: 1}
VERDICTS = {"dimension": _dimension, "too few dimensions": _too_few}
