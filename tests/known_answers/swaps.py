"""Families in which it is known where and when a condition is held, and the check of a swap."""

from dataclasses import replace

import numpy as np

from tests.known_answers import in_torch, wired
from tests.known_answers.parts import Case, Trial, Wired, answered, at_start, hold, reporting
from workbench import lab

WHOLE, NEVER, ALWAYS = "the whole state", range(0), range(1, 99)


class Held(dict):
    """By the neurons to swap, the steps into which they carry the condition. False if none do."""

    def __bool__(self):
        return any(self.values())


def check(reports, held):
    """A planted effect is found only if each row is shown at exactly its steps."""
    rows = {neurons: lab.swap(reports.runs[0], reports.signal, neurons) for neurons in held}
    said = " ".join(row.finding for row in rows.values())
    if not held:
        return any(row.verdict == "shown" for row in rows.values()), said
    return all(
        row.shown.tolist() == [step in held[neurons] for step in row.steps]
        for neurons, row in rows.items()
    ), said


def _case(setting, policy, draw, held, is_discrete=True):
    return Case([policy], setting.task(draw, 2 * is_discrete), {"swap": Held(held)}, "cue")


def swap_of_an_unused_cue(setting):
    """Both the whole map and its first row alone are tested."""
    held = Held({None: NEVER, WHOLE: NEVER})
    return replace(wired.stored_but_unused(setting), truths={"swap": held})


def swap_of_an_unseen_number(setting):
    return replace(wired.unseen_number(setting), truths={"swap": Held({WHOLE: NEVER})})


def swap_of_a_cue_in_view(setting):
    """It reads the cue from its observation, keeps an idle copy, and remembers only a rule."""

    def draw(rng, steps):
        rule, cue = rng.choice([-1, 1], 2)
        seen = np.c_[at_start(rule, steps), np.full(steps, cue)]
        return Trial(seen, answered(rule * cue, setting.is_discrete), {"cue": cue})

    def act(work, seen):
        return reporting(setting.is_discrete)(work[:, :1] * seen[:, 1:2], seen)

    policy = Wired(setting, 2, hold, act, is_noisy=True)
    return _case(setting, policy, draw, {WHOLE: NEVER}, setting.is_discrete)


def swap_that_only_disrupts(setting):
    """A unit checks a twin, and if they differ the choice is random, fixed or reversed.

    Twins that copy the cue are disrupted only by a donor of the other group.
    """
    copies_cue = setting.rng.random() < 0.5
    fault = setting.rng.choice(["random", "fixed"] + ["reversed"] * (not copies_cue))

    def draw(rng, steps):
        cue = rng.choice([-1, 1])
        checked = cue if copies_cue else rng.standard_normal()
        seen = at_start([cue, checked, checked], steps)
        return Trial(seen, answered(cue, setting.is_discrete), {"cue": cue})

    def act(work, seen):
        wrong = {"random": np.sign(seen[:, -1]), "fixed": 1, "reversed": -work[:, 0]}[fault]
        value = np.where(work[:, 1] == work[:, 2], work[:, 0], wrong)
        return reporting(setting.is_discrete)(value[:, None], seen)

    policy = Wired(setting, 3, hold, act, is_rotated=False)
    return _case(setting, policy, draw, {int(policy.neurons[1]): NEVER}, setting.is_discrete)


def _cue_at(step, is_discrete):
    def draw(rng, steps):
        cue = rng.choice([-1, 1])
        seen = np.c_[cue * (np.arange(steps) == step), np.arange(steps)]
        return Trial(seen, answered(cue, is_discrete), {"cue": cue})

    return draw


def swap_of_a_late_cue(setting):
    """One to three known units hold a cue from a known step."""
    step, count = setting.rng.integers(setting.shortest - 1), int(setting.rng.integers(1, 4))

    def act(work, seen):
        return reporting(setting.is_discrete)(work.mean(axis=1, keepdims=True), seen)

    policy = Wired(setting, count, lambda seen, work: work + seen[:, :1], act, False, True)
    held = {tuple(policy.neurons[:count].tolist()): range(step + 1, 99)}
    return _case(setting, policy, _cue_at(step, setting.is_discrete), held, setting.is_discrete)


def swap_of_a_cue_handed_on(setting):
    """One unit takes the cue, and at a known step hands it to the unit that the action reads."""
    step = setting.rng.integers(1, setting.shortest - 1)

    def update(seen, work):
        handed = work[:, 1] * (seen[:, 1] == step)
        return np.c_[work[:, 0] + handed, work[:, 1] - handed + seen[:, 0]]

    policy = Wired(setting, 2, update, reporting(setting.is_discrete), False, True)
    second, first = policy.neurons[:2].tolist()
    held = {first: range(1, step + 1), second: range(step + 1, 99)}
    return _case(setting, policy, _cue_at(0, setting.is_discrete), held, setting.is_discrete)


def swap_of_an_lstm_cell(setting):
    return replace(in_torch.lstm_cell(setting), truths={"swap": Held(c=ALWAYS, h=NEVER)})


FAMILIES = dict.fromkeys(
    [
        swap_of_an_unused_cue,
        swap_of_an_unseen_number,
        swap_of_a_cue_in_view,
        swap_that_only_disrupts,
        swap_of_a_late_cue,
        swap_of_a_cue_handed_on,
        swap_of_an_lstm_cell,
    ],
    1,
)
