"""Networks wired by hand, so that the lab's answers are known, and a plain way to play them."""

import gymnasium
import numpy as np

from tests.support import config_of
from workbench.capture import network
from workbench.capture.constants import CATCH, WAIT
from workbench.capture.runner import CaptureRunner
from workbench.capture.scenarios import FIELDS

DETECTOR, RELAY, TRIGGER = 30, 13, 38
STEADY, CLOCK, ALARM = 5, 6, 7

_COUNT = 0.004  # what a counting neuron adds to its output at each step


def wired(with_relay=True, **task):
    """The detector counts down while it sees the object and up after, so it is back at x = 6."""
    settings = {"angle_max": 0, "agent_margin": 1.5, "catch_radius": 0.9} | task
    config = config_of("capture", **settings)
    parameters = network.zero_parameters(config)
    weights = network.named_weights(parameters)
    rng = np.random.default_rng(0)
    for name, spread in (("input", 0.5), ("recurrent", 0.5), ("output", 0.02)):
        weights[name][:] = rng.uniform(-spread, spread, weights[name].shape)
    _silence(weights, DETECTOR, RELAY, TRIGGER)
    x_inputs = slice(0, config.task.x_units)  # they sum to 2
    weights["recurrent"][DETECTOR, DETECTOR] = 4
    weights["input"][DETECTOR, x_inputs] = -4 * _COUNT
    weights["hidden_bias"][DETECTOR] = 4 * _COUNT
    first = RELAY if with_relay else TRIGGER
    weights["recurrent"][first, DETECTOR] = 10 / _COUNT
    weights["input"][first, x_inputs] = -50
    weights["hidden_bias"][first] = 15 if with_relay else 5
    if with_relay:
        weights["recurrent"][TRIGGER, RELAY] = 40
        weights["hidden_bias"][TRIGGER] = -10
    weights["output"][CATCH, TRIGGER] = 8
    weights["output_bias"][WAIT] = 1
    return CaptureRunner(config.task, parameters)


def with_a_steady_sender(receiver):
    """STEADY is always 0.5. Its link to the receiver has no signal, but its drive is needed."""
    runner = wired()
    weights = runner.weights
    _silence(weights, STEADY)
    weights["hidden_bias"][STEADY] = 18
    if receiver == "catch":
        weights["output"][CATCH, STEADY] = 20
        weights["output_bias"][CATCH] -= 10
    else:
        weights["recurrent"][receiver, STEADY] = 80
        weights["hidden_bias"][receiver] -= 40
    return runner


def with_a_late_alarm():
    """If the chain fails, ALARM catches at step 16. That is too late to do well, but in reach."""
    runner = wired(field_width=12, catch_radius=6)
    weights = runner.weights
    _silence(weights, CLOCK, ALARM)
    weights["recurrent"][CLOCK, CLOCK] = 4
    weights["hidden_bias"][CLOCK] = 4 * _COUNT
    weights["recurrent"][ALARM, CLOCK] = 20 / _COUNT
    weights["hidden_bias"][ALARM] = -20 * 15.3
    weights["output"][CATCH, ALARM] = 16
    weights["output_bias"][CATCH] = 8
    return runner


def _silence(weights, *neurons):
    weights["input"][list(neurons)] = 0
    weights["recurrent"][list(neurons)] = 0


def in_gymnasium(task, scenario, weights, impose=None, carried=None):
    """The hidden states and the reward of one episode, in plain numpy.

    Args:
        impose: `impose(step, hidden)` alters the neurons in place.
        carried: (sender, receiver, value). That link carries the value in place of whatever its
            sender has computed. Before step 0 nothing has been computed, and it carries 0.
    """
    env = gymnasium.make("workbench/ObjectCapture-v0", **dict(task))
    observation, _ = env.reset(seed=0, options={name: float(scenario[name]) for name in FIELDS})
    sender, receiver, value = carried or (None, None, None)
    hidden = np.zeros(len(weights["recurrent"]))
    states = []
    over = False
    while not over:
        feedback = weights["recurrent"] * hidden
        if isinstance(receiver, int) and states:
            feedback[receiver, sender] = weights["recurrent"][receiver, sender] * value
        drive = weights["input"] @ observation + feedback.sum(axis=1) + weights["hidden_bias"]
        hidden = np.tanh(drive / 2) / 2
        if impose:
            impose(len(states), hidden)
        states.append(hidden)
        readout = weights["output"] * hidden
        if receiver == "catch":
            readout[CATCH, sender] = weights["output"][CATCH, sender] * value
        action = int(np.argmax(readout.sum(axis=1) + weights["output_bias"]))
        observation, reward, terminated, truncated, _ = env.step(action)
        over = terminated or truncated
    return np.array(states), reward
