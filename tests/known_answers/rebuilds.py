"""Families for rebuild. The one named is the case's `signal`, and the search has the others too."""

from dataclasses import replace

import numpy as np

import workbench
from tests.known_answers import in_torch
from tests.known_answers.parts import Case, Trial, Wired, answered, at_start, hold, reporting
from workbench import lab

NAMED, SEARCHED, SAVED = "rebuild", "rebuild by search", "rebuild from saved signals"
NOTHING = {NAMED: False, SEARCHED: False}


def _case(setting, draw, truths, signals, size=1, update=hold, is_discrete=None):
    is_discrete = setting.is_discrete if is_discrete is None else is_discrete
    policy = Wired(setting, size, update, reporting(is_discrete), is_noisy=True)
    named, *others = signals
    return Case([policy], setting.task(draw, 2 * is_discrete), truths, named, confounds=others)


def answer_that_it_half_knows(setting):
    """The signal is the right answer, but the cue that it holds explains only 20% to 60% of it."""
    known = setting.rng.uniform(0.2, 0.6)

    def draw(rng, steps):
        cue, unseen = rng.standard_normal(2) * np.sqrt([known, 1 - known])
        answer = cue + unseen
        return Trial(
            at_start(cue, steps), answered(answer, setting.is_discrete), {"answer": answer}
        )

    return _case(setting, draw, NOTHING | {SAVED: False}, ["answer", "lottery"])


def answer_that_it_slowly_loses(setting):
    """It is shown the answer, but noise of up to twice that variance builds up in its memory."""
    spread = np.sqrt(setting.rng.uniform(1, 2))

    def draw(rng, steps):
        cue = rng.choice([-1, 1])
        drift = rng.standard_normal((steps, 1)) * spread / np.sqrt(steps - 2)
        drift[[0, -1]] = 0
        return Trial(at_start(cue, steps) + drift, int(cue > 0), {"answer": cue})

    return _case(setting, draw, NOTHING, ["answer"], is_discrete=True)


def signals_beside_the_memory(setting):
    """It holds two cues. The used one is not recorded, and any other signal is named."""
    shared = setting.rng.uniform(0.1, 0.5)

    def draw(rng, steps):
        used, unused, unseen = rng.standard_normal(3)
        present = rng.standard_normal(steps)
        inputs = np.column_stack([at_start([used, unused], steps), present])
        signals = {"unused": unused, "present": present, "time": np.arange(steps) ** 2}
        signals["correlate"] = np.sqrt(shared) * used + np.sqrt(1 - shared) * unseen
        return Trial(inputs, answered(used, setting.is_discrete), signals)

    names = setting.rng.permutation(["unused", "present", "time", "correlate", "lottery"]).tolist()
    return _case(setting, draw, NOTHING, names, 3, lambda seen, work: seen + work * [1, 1, 0])


def recorded_cue(setting):
    """It holds a binary or a continuous cue, which is shown at one of the first two steps."""
    is_binary, late = setting.rng.random() < 0.5, int(setting.rng.integers(2))

    def draw(rng, steps):
        cue = rng.choice([-1, 1]) if is_binary else rng.uniform(-1, 1)
        inputs = np.roll(at_start(cue, steps), late, axis=0)
        return Trial(inputs, answered(cue, setting.is_discrete), {"cue": cue})

    truths = {NAMED: {"cue"}, SEARCHED: {"cue"}, SAVED: {"cue"}}
    return _case(setting, draw, truths, ["cue", "lottery"])


def running_sum(setting):
    """It adds up its inputs, so its signal changes at every step."""

    def draw(rng, steps):
        seen = rng.standard_normal((steps, 1))
        signals = {"sum": seen.cumsum(), "present": seen[:, 0]}
        return Trial(seen, answered(seen.sum(), setting.is_discrete), signals)

    truths = {NAMED: {"sum"}, SEARCHED: {"sum"}, SAVED: {"sum"}}
    return _case(setting, draw, truths, ["sum", "present"])


def several_needed_bits(setting):
    """Two or three bits make up the answer, and it also holds a larger, unused number."""
    bits = [f"bit{index}" for index in range(setting.rng.integers(2, 4))]
    places = 2 ** np.arange(len(bits))

    def draw(rng, steps):
        signs, unused = rng.choice([-1, 1], len(bits)), 3 * rng.standard_normal()
        signals = dict(zip(bits, signs, strict=True)) | {"unused": unused}
        return Trial(at_start([*signs, unused], steps), (signs > 0) @ places, signals)

    policy = Wired(setting, len(bits) + 1, hold, lambda work, _: (work[:, :-1] > 0) @ places)
    task = setting.task(draw, 2 ** len(bits))
    return Case([policy], task, {SEARCHED: set(bits)}, "unused", confounds=(*bits, "lottery"))


def trained_on_a_recorded_cue(setting):
    return replace(in_torch.trained_network(setting), truths={NAMED: {"cue"}})


def _judge(result, truth):
    return result.verdict == "shown" and (not truth or set(result.signals) == truth), result.finding


def _from_saved(reports, truth):
    """Play as a run that is opened again does, whose source lacks the signals' functions."""
    case, folder = reports.case, reports.runs[0].path.parent / "saved"
    signals = {case.signal: lambda env: env.unwrapped.signal(case.signal)}
    run = workbench.record(
        case.policies[0], case.make_env, folder, episodes=300, signals=signals, rendered=0
    )
    run.live[1] = replace(run.live[1], signals={})
    return _judge(lab.rebuild(run, [case.signal]), truth)


FAMILIES = {
    answer_that_it_half_knows: 1,
    answer_that_it_slowly_loses: 1,
    signals_beside_the_memory: 2,
    recorded_cue: 1,
    running_sum: 1,
    several_needed_bits: 1,
    trained_on_a_recorded_cue: 1,
}
VERDICTS = {
    NAMED: lambda reports, truth: _judge(lab.rebuild(reports.runs[0], [reports.signal]), truth),
    SEARCHED: lambda reports, truth: _judge(lab.rebuild(reports.runs[0]), truth),
    SAVED: _from_saved,
}
