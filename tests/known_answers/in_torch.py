"""Families of PyTorch networks: wired ones, untrained ones and trained ones."""

import numpy as np
import torch
from torch import nn

from tests.known_answers.parts import Case, Trial, Wired, at_start, hold, reporting
from tests.known_answers.wired import ALL_FOUND
from workbench import TorchPolicy

_SEEDS = 3


def _cue(rng, steps):
    cue = int(rng.integers(2))
    return Trial(at_start(2 * cue - 1, steps), cue, {"cue": cue})


def _policy(rnn, head):
    def act(observations, state):
        features, state = rnn(observations[None], state)
        return head(features[0]), state

    zeros = torch.zeros(rnn.num_layers, 1, rnn.hidden_size)
    first = (zeros, zeros) if isinstance(rnn, nn.LSTM) else zeros
    return TorchPolicy.from_forward(act, first, model=rnn)


@torch.no_grad()
def _cleared(rnn, layer, unit):
    """Cut one unit off from all that feeds it, and return its rows among the gates."""
    rows = unit + rnn.hidden_size * np.arange(3 if isinstance(rnn, nn.GRU) else 4)
    for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
        getattr(rnn, f"{name}_l{layer}")[rows] = 0
    return rows


@torch.no_grad()
def stacked_layers(setting):
    """One unit of a GRU's first layer latches the cue, and one of its second passes that on."""
    torch.manual_seed(setting.key)
    size = setting.units // 2
    gru = nn.GRU(setting.distractors + 2, size, num_layers=2)
    low, high = map(int, setting.rng.integers(size, size=2))
    reset, update, new = _cleared(gru, 0, low)
    gru.bias_ih_l0[reset], gru.bias_ih_l0[update] = 20, -20
    gru.weight_ih_l0[new, 0], gru.weight_hh_l0[new, low] = 5, 3
    _, update, new = _cleared(gru, 1, high)
    gru.bias_ih_l1[update], gru.weight_ih_l1[new, low] = -20, 2
    truths = ALL_FOUND | {"clamps": {low, size + high}, "pruning": 2, "content cost interval": 0.5}
    policy = _policy(gru, lambda h: (h[:, high] > 0).long())
    return Case([policy], setting.task(_cue, 2), truths, "cue")


@torch.no_grad()
def lstm_cell(setting):
    """One cell of an LSTM holds the cue, and the action reads that unit's h."""
    torch.manual_seed(setting.key)
    size = setting.units // 2
    lstm = nn.LSTM(setting.distractors + 2, size)
    unit = int(setting.rng.integers(size))
    write, keep, new, read = _cleared(lstm, 0, unit)
    lstm.bias_ih_l0[[write, keep, read]], lstm.weight_ih_l0[new, 0] = 20, 3
    truths = ALL_FOUND | {"clamps": {unit, size + unit}, "pruning": 2, "content cost interval": 0.5}
    policy = _policy(lstm, lambda h: (h[:, unit] > 0).long())
    return Case([policy], setting.task(_cue, 2), truths, "cue")


def sampling_policy(setting):
    """It holds the cue, and samples the right action with a probability of 73% to 95%."""
    gain = setting.rng.uniform(1, 3)

    def act(work, _):
        return torch.distributions.Categorical(logits=torch.tensor(work * [0, gain]))

    lead = 1 / (1 + np.exp(-gain)) - 0.5
    truths = ALL_FOUND | {"content cost interval": lead, "slope interval": 2 * lead}
    return Case([Wired(setting, 1, hold, act)], setting.task(_cue, 2), truths, "cue", sample=True)


def _any_cell(setting, inputs, units):
    return (nn.RNN, nn.GRU, nn.LSTM)[setting.key % 3](inputs + setting.distractors + 1, units)


def untrained_network(setting):
    """It holds a signal as well as chance allows. Half of the runs also have a checkpoint 0."""
    torch.manual_seed(setting.key)

    def draw(rng, steps):
        seen = np.hstack([rng.standard_normal((steps, 1)), at_start(rng.normal(), steps)])
        last = np.r_[0, seen[:-1, 0]]
        return Trial(seen, 0, {"last input": last, "cue": seen[0, 1], "product": last * seen[:, 0]})

    policy = _policy(_any_cell(setting, 2, setting.units), lambda h: (h[:, 0] > 0).long())
    signal = str(setting.rng.choice(["last input", "cue", "product"]))
    first = policy if setting.rng.random() < 0.5 else None
    return Case([policy], setting.task(draw, 2), {"training": False}, signal, untrained=first)


def selective_memory(setting):
    """It holds the product of the first two inputs, where its checkpoint 0 held their sum."""

    def draw(rng, steps):
        seen = rng.choice([-1, 1], steps)
        product = seen[0] * seen[1] * (np.arange(steps) > 0)
        flags = np.eye(steps)[:, :2]
        return Trial(np.column_stack([seen, flags]), int(product[-1] > 0), {"product": product})

    def update(seen, work):
        value, is_first, is_second = seen.T
        return work + np.column_stack([is_second * value * work[:, 1], is_first * value])

    policy = Wired(setting, 2, update, lambda work, _: (work[:, 0] > 0).astype(int))
    first = Wired(setting, 2, lambda seen, work: work + seen[:, :2], reporting(True))
    return Case([policy], setting.task(draw, 2), {"training": True}, "product", untrained=first)


def _trained(setting, seed, is_discrete=True):
    """Return a network that has learnt, by gradient descent, to report the cue at every step."""
    torch.manual_seed(setting.key + seed)
    rnn = _any_cell(setting, 1, int(np.clip(setting.units, 8, 48)))
    head = nn.Linear(rnn.hidden_size, 2)
    optimiser = torch.optim.Adam([*rnn.parameters(), *head.parameters()], 0.02)
    for _ in range(1000):
        cue = torch.randint(2, (64,))
        seen = torch.randn(setting.longest, 64, rnn.input_size)
        seen[:, :, 0], seen[0, :, 0] = 0, 2 * cue - 1
        logits = head(rnn(seen)[0])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), cue.repeat(setting.longest))
        if loss < 0.01:
            break
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(rnn.parameters(), 1)
        optimiser.step()
    return _policy(rnn, lambda h: head(h).argmax(-1) if is_discrete else head(h).diff() / 5)


def trained_network(setting):
    return Case([_trained(setting, 0)], setting.task(_cue, 2), ALL_FOUND, "cue")


def trained_with_unseen_number(setting):
    truths = {"steering": False, "probe": False}
    return Case([_trained(setting, 0)], setting.task(_cue, 2), truths, "lottery")


def seeds_with_unseen_number(setting):
    """Three seeds on the same episodes, which so share any chance correlation with the number."""

    def draw(rng, steps):
        cue = rng.choice([-1, 1])
        return Trial(at_start(cue, steps), cue)

    truths = {"steering over seeds": False, "slope interval over seeds": 0}
    policies = [_trained(setting, seed, is_discrete=False) for seed in range(_SEEDS)]
    return Case(policies, setting.task(draw, 0), truths, "lottery")
