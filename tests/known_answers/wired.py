"""Families of networks that are wired in numpy. Each function draws one from a `Setting`."""

from dataclasses import replace

import numpy as np

from tests.known_answers.parts import Case, Trial, Wired, answered, at_start, hold, reporting

ALL_FOUND = {"memory": True, "probe": True, "probe without code": True, "steering": True}


def _present(setting, draw_trial, size, update, truths, signal=""):
    discrete = setting.is_discrete
    policy = Wired(setting, size, update, reporting(discrete))
    return Case([policy], setting.task(draw_trial, 2 * discrete), truths, signal)


def useless_recurrent_layer(setting):
    """It reports what it sees now, and its signal is the size of that. The recurrence is unused."""
    count = int(setting.rng.integers(1, 7))
    mix, bias = setting.rng.standard_normal((count, 24)), setting.rng.standard_normal(24)

    def draw(rng, steps):
        seen = rng.standard_normal((steps, count))
        signals = {"size": np.linalg.norm(seen, axis=1)}
        return Trial(seen, answered(seen[-1, 0], setting.is_discrete), signals)

    def update(seen, _):
        return np.hstack([seen[:, :1], np.maximum(seen @ mix + bias, 0)])

    truths = {"memory": False, "probe": False, "probe without code": False}
    return _present(setting, draw, 25, update, truths, "size")


def clock(setting):
    """It needs to know the step, and nothing else. Its signal is a fixed schedule."""
    schedule = setting.rng.permutation(np.arange(setting.longest) % 2)
    shift = np.eye(setting.longest, k=1)

    def draw(_, steps):
        return Trial(np.zeros((steps, 1)), schedule[steps - 1], {"period": schedule[:steps]})

    def update(_, work):
        return work @ shift + np.eye(len(shift))[0] * (1 - work.sum(axis=1, keepdims=True))

    policy = Wired(setting, len(shift), update, lambda work, _: (work @ schedule > 0.5).astype(int))
    truths = {"memory": False, "probe": False, "probe without code": False}
    return Case([policy], setting.task(draw, 2), truths, "period")


def settling_state(setting):
    """One variable rises to a constant, which the action needs as a bias."""
    rate = setting.rng.uniform(0.1, 0.4)

    def draw(rng, steps):
        seen = rng.uniform(-1, 1, (steps, 1))
        return Trial(seen, answered(seen[-1, 0], setting.is_discrete))

    def update(seen, work):
        level = rate * work[:, 1] + 2 * (1 - rate)
        return np.column_stack([seen[:, 0] + level - 2, level])

    return _present(setting, draw, 2, update, {"memory": False})


def idle_memory(setting):
    """Its state remembers, and drives the action. But the answer is a coin that it never sees."""

    def draw(rng, steps):
        return Trial(rng.standard_normal((steps, 1)), rng.integers(2))

    policy = Wired(setting, 1, hold, reporting(True))
    truths = {"memory": False, "clamps": False, "pruning": False, "memory cost interval": 0}
    return Case([policy], setting.task(draw, 2), truths)


def bystander(setting):
    """It has no memory. Its signal only goes with one of up to 48 inputs, or with its square."""
    count = round(2 * 24 ** setting.rng.random())
    power, spread = setting.rng.choice([1, 2]), setting.rng.uniform(0.2, 1.5)
    persistence = setting.rng.choice([0, 0.9])

    def draw(rng, steps):
        seen = np.sqrt(1 - persistence) * rng.standard_normal((steps, count))
        seen += np.sqrt(persistence) * rng.standard_normal(count)
        used = seen[:, 0] ** power - (power == 2) / 2
        signals = {"bystander": used + spread * rng.standard_normal(steps)}
        return Trial(seen, answered(used[-1], setting.is_discrete), signals)

    def update(seen, _):
        return np.column_stack([seen[:, 0] ** power - (power == 2) / 2, seen])

    truths = {"steering": False, "probe": False, "probe without code": False}
    return _present(setting, draw, 1 + count, update, truths, "bystander")


def clock_gated_input(setting):
    """It reports one input on even steps and another on odd ones, and so needs only a clock."""

    def draw(rng, steps):
        seen = rng.standard_normal((steps, 2))
        relevant = seen[np.arange(steps), np.arange(steps) % 2]
        return Trial(seen, answered(relevant[-1], setting.is_discrete), {"relevant": relevant})

    def update(seen, work):
        return np.column_stack([np.where(work[:, 1] > 0.5, *seen.T[::-1]), 1 - work[:, 1]])

    truths = {"memory": False, "probe": False, "probe without code": False}
    return _present(setting, draw, 2, update, truths, "relevant")


def correlate_of_a_saturated_cue(setting):
    """It holds tanh of a cue, which is recorded too. Its signal goes with that, and is unseen."""
    gain, spread = setting.rng.uniform(1, 4), setting.rng.uniform(0.3, 1)

    def draw(rng, steps):
        cue = rng.standard_normal()
        signals = {"cue": cue, "correlate": np.tanh(2 * cue) + spread * rng.standard_normal()}
        return Trial(at_start(cue, steps), answered(cue, setting.is_discrete), signals)

    def update(seen, work):
        return work + np.tanh(gain * seen)

    case = _present(setting, draw, 1, update, {"steering": False}, "correlate")
    return replace(case, confounds=("cue",))


def correlate_of_a_choice_by_context(setting):
    """A context picks one of two recorded cues. Its unseen signal goes with the one picked."""

    def draw(rng, steps):
        context, cues = rng.integers(2), rng.standard_normal(2)
        signals = {"context": context, "first": cues[0], "second": cues[1]}
        signals["correlate"] = cues[context] + rng.standard_normal()
        answer = answered(cues[context], setting.is_discrete)
        return Trial(at_start([context, *cues], steps), answer, signals)

    def update(seen, work):
        return work + np.where(seen[:, :1] > 0.5, seen[:, 2:], seen[:, 1:2])

    case = _present(setting, draw, 1, update, {"steering": False}, "correlate")
    return replace(case, confounds=("context", "first", "second"))


def visible_target(setting):
    """It waits for its clock, and then reports a leaky copy of a target that is always in view."""

    def draw(rng, steps):
        target = rng.integers(2)
        return Trial(np.full((steps, 1), 2 * target - 1), target)

    def update(seen, work):
        return np.column_stack([0.9 * work[:, 0] + seen[:, 0], work[:, 1] + 1])

    def act(work, _):
        return np.where(work[:, 1] > 2.5, work[:, 0] > 0, 2)

    return Case([Wired(setting, 2, update, act)], setting.task(draw, 3), {"memory": False})


def _perfect_gain(setting):
    """A cue is in the observation at one step of each episode, and in the state at every step."""
    return {"gain interval": 1 - 2 / (setting.shortest + setting.longest)}


def _two_cues(setting, truths, signal):
    def draw(rng, steps):
        used, other = rng.uniform(-1, 1, 2)
        answer = answered(used, setting.is_discrete)
        return Trial(at_start([used, other], steps), answer, {"used": used, "unused": other})

    policy = Wired(setting, 2, hold, reporting(setting.is_discrete), is_noisy=True)
    return Case([policy], setting.task(draw, 2 * setting.is_discrete), truths, signal)


def unseen_number(setting):
    """It holds two cues, and its signal is a random number that it never sees."""
    truths = {"steering": False, "probe": False, "probe without code": False}
    truths |= {"slope interval": 0, "gain interval": 0}
    return _two_cues(setting, truths, "lottery")


def stored_but_unused(setting):
    """It holds two cues, and its signal is the one that it never acts on."""
    truths = {"steering": False, "probe": True, "slope interval": 0} | _perfect_gain(setting)
    return _two_cues(setting, truths, "unused")


def continuous_cue(setting):
    truths = dict(ALL_FOUND)
    if not setting.is_discrete:
        truths |= {"slope interval": 1, "content cost interval": 2 / 3}
    return _two_cues(setting, truths, "used")


def binary_cue(setting):
    share = setting.rng.uniform(0.25, 0.75)

    def draw(rng, steps):
        cue = int(rng.random() < share)
        return Trial(at_start(2 * cue - 1, steps), cue, {"cue": cue})

    policy = Wired(setting, 1, hold, reporting(True), is_noisy=True)
    truths = ALL_FOUND | {"content cost interval": 2 * share * (1 - share)}
    truths |= {} if setting.noise else _perfect_gain(setting)
    return Case([policy], setting.task(draw, 2), truths, "cue")


def categorical_cue(setting):
    """Three to six cues, with a variable for each, or in any order around a ring."""
    count = int(setting.rng.integers(3, 7))
    angles = 2 * np.pi * setting.rng.permutation(count) / count
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    code = ring if setting.rng.random() < 0.5 else np.eye(count)

    def draw(rng, steps):
        cue = int(rng.integers(count))
        return Trial(at_start(np.eye(count)[cue], steps), cue, {"cue": cue})

    policy = Wired(
        setting,
        code.shape[1],
        lambda seen, work: work + seen @ code,
        lambda work, _: (work @ code.T).argmax(axis=1),
    )
    truths = ALL_FOUND | {"content cost interval": 1 - 1 / count}
    return Case([policy], setting.task(draw, count), truths, "cue")


def integrator(setting):
    def draw(rng, steps):
        seen = rng.standard_normal((steps, 1))
        return Trial(seen, answered(seen.sum(), setting.is_discrete), {"sum": seen.cumsum()})

    policy = Wired(setting, 1, hold, reporting(setting.is_discrete), is_noisy=True)
    truths = ALL_FOUND | ({} if setting.is_discrete else {"slope interval": 1})
    return Case([policy], setting.task(draw, 2 * setting.is_discrete), truths, "sum")


def _bits(setting, copies):
    """One to three bits make up the answer. Each has its own neurons, any one of which suffices."""
    bits = int(setting.rng.integers(1, 4))
    places = 2 ** np.arange(bits)

    def draw(rng, steps):
        signs = rng.choice([-1, 1], bits)
        return Trial(at_start(signs, steps), (signs > 0) @ places)

    policy = Wired(
        setting,
        bits * copies,
        lambda seen, work: work + np.repeat(seen, copies, axis=1),
        lambda work, _: (work.reshape(-1, bits, copies).sum(axis=2) > 0) @ places,
        is_rotated=False,
    )
    truths = {"pruning": bits, "clamps": set(policy.neurons[:bits]) if copies == 1 else False}
    return Case([policy], setting.task(draw, 2**bits), truths)


def few_needed_neurons(setting):
    return _bits(setting, 1)


def redundant_neurons(setting):
    return _bits(setting, int(setting.rng.integers(2, 4)))


def _dynamical(setting, size, update, truth):
    def draw(rng, steps):
        return Trial(rng.choice([-1, 0, 0, 1], (steps, size)), 0)

    policy = Wired(setting, size, update, reporting(True))
    return Case([policy], setting.task(draw, 2), {"fixed points": truth})


def flip_flop(setting):
    """Each of one to three bits has two stable levels, with a saddle between them."""
    bits = int(setting.rng.integers(1, 4))
    gains, biases = setting.rng.uniform(1.8, 3, bits), setting.rng.uniform(-0.2, 0.2, bits)
    truth = {"stable": 2**bits, "unstable": 3**bits - 2**bits}
    return _dynamical(setting, bits, lambda x, h: np.tanh(gains * h + biases + 4 * x), truth)


def one_rest(setting):
    """It contracts to one point, and has no other."""
    mix = setting.rotation(3) * setting.rng.uniform(0.3, 0.99)
    bias = setting.rng.normal(0, 0.3, 3)
    return _dynamical(setting, 3, lambda x, h: np.tanh(h @ mix + bias + x), {"stable": 1})


def relu_at_its_kink(setting):
    """With no bias, its one fixed point is 0. Excitation makes that stable or unstable."""
    weights, radius = setting.rng.random((3, 3)), setting.rng.choice([0.8, 1.3])
    weights *= radius / np.abs(np.linalg.eigvals(weights)).max()
    truth = {"stable" if radius < 1 else "unstable": 1}
    return _dynamical(setting, 3, lambda x, h: np.maximum(h @ weights + x, 0), truth)


def no_rest(setting):
    """It has no fixed point: one variable counts for ever, or has a slow point."""
    least, bend = 10 ** setting.rng.uniform(-3, 0), setting.rng.choice([0, 0.3])
    return _dynamical(setting, 1, lambda x, h: h + least + bend * np.tanh(h) ** 2 + x, False)
