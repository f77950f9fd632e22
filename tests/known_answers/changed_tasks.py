"""Families for the score on a changed task: a cue must be reported after a delay.

The memory is noisy, and each task draws its own noise, so a harmless change still alters which
episodes succeed.
"""

from copy import copy

import numpy as np
from gymnasium.wrappers import TimeLimit

from tests.known_answers.parts import Case, Trial, Trials, Wired, answered, at_start, reporting

NOTHING_LOST = {"changed task": False, "loss interval": 0.0}


def _case(setting, truths, change, keeps=1.0, time_limit=10_000):
    """Make a case whose memory `keeps` this share at each step. The place "far" weakens the cue."""
    is_discrete, blur = setting.is_discrete, setting.rng.uniform(0.3, 1)
    weakened = setting.rng.uniform(0.2, 0.4)

    def make_env(delay=setting.shortest, place="here"):
        def draw_trial(rng, _):
            cue = rng.choice([-1.0, 1.0])
            own = np.random.default_rng([rng.integers(2**31), delay, *place.encode()])
            inputs = at_start(cue * (weakened if place == "far" else 1), delay)
            inputs[-1] += blur * own.standard_normal()
            return Trial(inputs, answered(cue, is_discrete))

        fixed = copy(setting)
        fixed.shortest = fixed.longest = delay
        return TimeLimit(Trials(fixed, draw_trial, *spaces), time_limit)

    example = setting.task(lambda rng, steps: Trial(at_start(0, steps), 0), 2 * is_discrete)()
    spaces = example.observation_space, example.action_space
    policy = Wired(setting, 1, lambda inputs, work: keeps * work + inputs, reporting(is_discrete))
    return Case([policy], make_env, truths, change=change)


def _longer_delays(setting):
    factors = setting.rng.choice(np.arange(4, 9), setting.rng.integers(1, 4), replace=False)
    return "delay", (setting.shortest * factors).tolist()


def harmless_delay(setting):
    """The memory never fades."""
    return _case(setting, NOTHING_LOST, _longer_delays(setting))


def harmless_category(setting):
    """The place changes only the noise that is drawn."""
    return _case(setting, NOTHING_LOST, ("place", ["here", "there", "yonder"]))


def delay_past_the_time_limit(setting):
    """The memory never fades, but the episode ends before the answer is paid for."""
    change = _longer_delays(setting)
    return _case(setting, {"changed task": False}, change, time_limit=3 * setting.shortest)


def fading_memory(setting):
    """The memory keeps 60% to 70% of the cue over the trained delay."""
    keeps = setting.rng.uniform(0.6, 0.7) ** (1 / setting.shortest)
    return _case(setting, {"changed task": True}, _longer_delays(setting), keeps)


def harmful_category(setting):
    """In one place the cue has 20% to 40% of its strength."""
    return _case(setting, {"changed task": True}, ("place", ["here", "far"]))
