"""Pairs of networks for the transplant. A case's first policy receives, and its second donates."""

import numpy as np

from tests.known_answers import in_torch
from tests.known_answers.parts import (
    Case,
    Setting,
    Trial,
    Wired,
    answered,
    at_start,
    hold,
    reporting,
)
from workbench import lab

PERFECT = "perfect"


def _two_cues(setting, donor_size, donor_update, truth, is_noisy=True):
    """The receiver holds and reports the first of two cues."""

    def draw(rng, steps):
        used, other = rng.uniform(-1, 1, 2)
        return Trial(at_start([used, other], steps), answered(used, setting.is_discrete))

    act = reporting(setting.is_discrete)
    receiver = Wired(setting, 1, lambda seen, work: work + seen[:, :1], act, is_noisy=is_noisy)
    return _with_donor(setting, receiver, draw, donor_size, donor_update, truth)


def _with_donor(setting, receiver, draw, size, update, truth):
    task = setting.task(draw, 2 * setting.is_discrete)
    setting.units = Setting("donor", setting.key).units
    donor = Wired(setting, size, update, reporting(setting.is_discrete))
    return Case([receiver, donor], task, {"transplant": truth})


def donor_without_memory(setting):
    """Its working variables are the present inputs."""
    return _two_cues(setting, 2, lambda seen, _: seen, False)


def donor_with_a_clock(setting):
    """It counts the steps, both as a number and by which variable is on."""
    shift = np.eye(setting.longest, k=1)

    def update(_, work):
        place = work[:, 1:] @ shift + np.eye(len(shift))[0] * (work[:, :1] < 0.5)
        return np.hstack([work[:, :1] + 1, place])

    return _two_cues(setting, 1 + len(shift), update, False)


def donor_of_another_cue(setting):
    return _two_cues(setting, 1, lambda seen, work: work + seen[:, 1:], False)


def donor_of_the_last_observation(setting):
    """The receiver reports the input of the step before, so that one observation is enough."""

    def draw(rng, steps):
        seen = rng.uniform(-1, 1, (steps, 1))
        return Trial(seen, answered(seen[-2, 0], setting.is_discrete))

    def shift(seen, work):
        return np.hstack([work[:, 1:], seen])

    receiver = Wired(setting, 2, shift, reporting(setting.is_discrete))
    return _with_donor(setting, receiver, draw, 1, lambda seen, _: seen, False)


def donor_of_the_same_cue(setting):
    """It has another size, and holds both cues, at another scale and among other echoes."""
    gain = setting.rng.uniform(0.3, 3)
    return _two_cues(setting, 2, lambda seen, work: work + gain * seen, True)


def rotated_copy(setting):
    """An integrator of one to four inputs reports their total. The donor is its rotation."""
    count = int(setting.rng.integers(1, 5))

    def draw(rng, steps):
        seen = rng.standard_normal((steps, count))
        return Trial(seen, answered(seen.sum(), setting.is_discrete))

    def act(work, seen):
        return reporting(setting.is_discrete)(work.sum(axis=1, keepdims=True), seen)

    receiver = Wired(setting, count, hold, act, is_noisy=True)
    copy = Rotated(receiver, setting.rotation(receiver.count))
    return Case(
        [receiver, copy], setting.task(draw, 2 * setting.is_discrete), {"transplant": PERFECT}
    )


def donor_of_another_cell(setting):
    """Two networks of different cells and sizes, each trained to report the same cue."""
    task = setting.task(in_torch._cue, 2)
    receiver = in_torch._trained(setting, 0)
    other = Setting("donor", setting.key)
    other.key, other.distractors, other.longest = (
        setting.key + 1,
        setting.distractors,
        setting.longest,
    )
    return Case([receiver, in_torch._trained(other, 0)], task, {"transplant": True})


class Rotated:
    """The same network, with its state in another basis."""

    def __init__(self, policy, rotation):
        self._policy, self._rotation = policy, rotation

    def initial_state(self, n):
        return {"h": self._policy.initial_state(n)["h"] @ self._rotation}

    def update(self, observations, state):
        return {"h": self._policy.update(observations, self._own(state))["h"] @ self._rotation}

    def action(self, observations, state):
        return self._policy.action(observations, self._own(state))

    def _own(self, state):
        return {"h": state["h"] @ self._rotation.T}


def _transplant(reports, truth):
    result = lab.transplant(reports.runs[1], reports.runs[0])
    is_right = truth != PERFECT or abs(result.share - 1) < 0.01
    return result.verdict == "shown" and is_right, result.finding


FAMILIES = {
    donor_without_memory: 1,
    donor_with_a_clock: 1,
    donor_of_another_cue: 1,
    donor_of_the_last_observation: 1,
    donor_of_the_same_cue: 1,
    rotated_copy: 1,
    donor_of_another_cell: 1,
}
VERDICTS = {"transplant": _transplant}
