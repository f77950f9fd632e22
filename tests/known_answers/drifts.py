"""Families with known slow points and time constants, and the checks of them.

A false verdict is a slow point, or a slow drift, in a network that only contracts quickly.
"""

import numpy as np

from tests.known_answers.parts import Case, Trial, Wired, reporting

_DRIFTING = ("drifts", "fades slowly")


def _driven(setting, size, update, truths):
    def draw(rng, steps):
        return Trial(rng.uniform(-1, 1, (steps, size)), 0)

    policy = Wired(setting, size, update, reporting(True), echo=0.02)
    return Case([policy], setting.task(draw, 2), truths)


def fast_contraction(setting):
    mix = setting.rotation(3) * setting.rng.uniform(0.1, 0.85)
    bias = setting.rng.normal(0, 0.3, 3)
    truths = {"slow points": False, "slow drift": False}
    return _driven(setting, 3, lambda x, h: np.tanh(h @ mix + bias + x), truths)


def leaky_unit(setting):
    """Its time constant is from 15 to 300 steps."""
    steps = 15 * 20 ** setting.rng.random()
    truths = {"time constant": steps, "slow drift": True}
    return _driven(setting, 1, lambda x, h: np.exp(-1 / steps) * h + x, truths)


def drifting_line(setting):
    """A line attractor along which the state creeps at a known speed."""
    speed = 10 ** setting.rng.uniform(-3, -1.5)
    truths = {"slow points": speed, "slow drift": True}
    return _driven(setting, 1, lambda x, h: h + speed + x, truths)


def ghost_of_a_saddle_node(setting):
    """The speed has a minimum at 0, where two fixed points have just merged and vanished."""
    speed = 10 ** setting.rng.uniform(-3, -1.5)
    truths = {"slow points": speed}
    return _driven(setting, 1, lambda x, h: h + speed + 0.3 * np.tanh(h) ** 2 + x, truths)


def _check(is_right):
    def check(reports, truth):
        report = reports.of("fixed_points")
        return bool(is_right(report["dynamics"], truth)), report["fixed_points_finding"]

    return check


def _is_near(value, truth):
    return value is not None and abs(value / truth - 1) < 0.1


def _slow_points(found, speed):
    points = found["slow_points"]
    return points and (not speed or _is_near(points[0]["speed"], speed))


FAMILIES = {fast_contraction: 4, leaky_unit: 1, drifting_line: 1, ghost_of_a_saddle_node: 1}
VERDICTS = {
    "slow points": _check(_slow_points),
    "slow drift": _check(lambda found, _: found["fate"] in _DRIFTING),
    "time constant": _check(lambda found, steps: _is_near(found["slowest_time_constant"], steps)),
}
