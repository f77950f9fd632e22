"""Five agents in the styles that people publish, each with its own loop and its glue.

A loop plays one episode, and returns its actions. One that samples takes its random numbers from
`default_rng([seed, 1])`, as docs/agents.md describes.
"""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from scipy.stats import norm
from torch import nn
from torch.distributions import (
    AffineTransform,
    Categorical,
    Normal,
    TanhTransform,
    TransformedDistribution,
)
from torch.nn.functional import one_hot

from workbench import TorchPolicy


def built(kind, gain=3.0):
    """Return a model with fixed weights, large enough for its actions to vary."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind()
    for name, parameter in model.named_parameters():
        parameter.data *= 0 if "bias" in name else gain
    return model


class Blinks(gymnasium.Env):
    """A dot shows in one of three columns of an image, and then goes dark. Naming it pays 1."""

    observation_space = spaces.Box(0, 255, (1, 9, 9), np.uint8)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.column, self.steps_left = self.np_random.integers(3), self.np_random.integers(6, 12)
        image = self.noise()
        image[0, :, 3 * self.column : 3 * self.column + 3] = 255
        return image, {"column": self.column}

    def step(self, action):
        self.steps_left -= 1
        reward = float(action == self.column)
        return self.noise(), reward, not self.steps_left, False, {"column": self.column}

    def noise(self):
        return self.np_random.integers(60, size=(1, 9, 9), dtype=np.uint8)


class Bandit(gymnasium.Env):
    """One of two arms pays nine times in ten, and the other once. It shows only the time."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.best, self.steps = self.np_random.integers(2), 0
        return np.float32([0]), {}

    def step(self, action):
        self.steps += 1
        paid = self.np_random.random() < (0.9 if action == self.best else 0.1)
        return np.float32([self.steps / 15]), float(paid), self.steps == 15, False, {}


def pendulum():
    return gymnasium.make("Pendulum-v1", max_episode_steps=25)


def cartpole():
    return gymnasium.make("CartPole-v1", max_episode_steps=40)


# 1. In the style of CleanRL: a convolution, an LSTM that is reset by `done`, and a sampled action.


class ConvLstmAgent(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(
            nn.Conv2d(1, 4, 3, stride=3), nn.ReLU(), nn.Flatten(), nn.Linear(36, 16), nn.ReLU()
        )
        self.lstm = nn.LSTM(16, 6)
        self.actor = nn.Linear(6, 3)
        self.critic = nn.Linear(6, 1)

    def get_states(self, images, lstm_state, done):
        """The rows are steps of each environment in turn, as in a rollout buffer."""
        envs = lstm_state[0].shape[1]
        features = self.network(images / 255.0).unflatten(0, (-1, envs))
        outputs = []
        for inputs, ended in zip(features, done.view(-1, envs, 1), strict=True):
            output, lstm_state = self.lstm(inputs[None], [(1 - ended) * x for x in lstm_state])
            outputs.append(output[0])
        return torch.cat(outputs), lstm_state


def conv_lstm():
    agent = built(ConvLstmAgent)

    def act(images, state):
        hidden, state = agent.get_states(images, state, torch.zeros(len(images)))
        return Categorical(logits=agent.actor(hidden)), state, {"value": agent.critic(hidden)[:, 0]}

    return TorchPolicy.from_forward(act, (torch.zeros(1, 1, 6),) * 2, model=agent)


@torch.no_grad()
def conv_lstm_loop(env, seed):
    agent, rng = built(ConvLstmAgent), np.random.default_rng([seed, 1])
    image, _ = env.reset(seed=seed)
    state, done, actions = (torch.zeros(1, 1, 6), torch.zeros(1, 1, 6)), False, []
    while not done:
        hidden, state = agent.get_states(torch.Tensor(image[None]), state, torch.zeros(1))
        probabilities = agent.actor(hidden)[0].double().softmax(0).numpy()
        actions.append(rng.choice(3, p=probabilities))
        image, _, done, _, _ = env.step(actions[-1])
    return actions


# 2. In the style of meta-reinforcement learning: a GRU that is fed its last action and reward.


class MetaLearner(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(4, 8)
        self.policy = nn.Linear(8, 2)

    def forward(self, observation, last_action, last_reward, h):
        h = self.cell(torch.cat([observation, last_action, last_reward], dim=1), h)
        return self.policy(h), h


def meta_learner():
    model = built(MetaLearner, gain=-6)

    def act(observations, h, previous):
        last_action = one_hot(previous.action, 2) * previous.exists[:, None]
        logits, h = model(observations, last_action, previous.reward[:, None], h)
        return logits.argmax(-1), h

    return TorchPolicy.from_forward(act, torch.zeros(1, 8), model=model)


@torch.no_grad()
def meta_learner_loop(env, seed):
    model = built(MetaLearner, gain=-6)
    observation, _ = env.reset(seed=seed)
    h, last_action, reward, done, actions = torch.zeros(1, 8), torch.zeros(1, 2), 0.0, False, []
    while not done:
        logits, h = model(torch.tensor(observation[None]), last_action, torch.tensor([[reward]]), h)
        actions.append(int(logits.argmax()))
        observation, reward, done, _, _ = env.step(actions[-1])
        last_action = torch.eye(2)[actions[-1:]]
    return actions


# 3. In the style of neuroscience: a continuous-time RNN that takes whole sequences.


class ContinuousTimeRnn(nn.Module):
    def __init__(self, dt=20, tau=50):
        super().__init__()
        self.alpha = dt / tau
        self.inputs, self.recurrent, self.readout = (
            nn.Linear(4, 8),
            nn.Linear(8, 8),
            nn.Linear(8, 2),
        )

    def forward(self, sequence, rates):
        outputs = []
        for inputs in sequence:
            rates = rates + self.alpha * (
                (self.inputs(inputs) + self.recurrent(rates)).tanh() - rates
            )
            outputs.append(self.readout(rates))
        return torch.stack(outputs), rates


def continuous_time():
    model = built(ContinuousTimeRnn)

    def act(observations, rates):
        outputs, rates = model(observations[None], rates)
        return outputs.argmax(-1), rates

    return TorchPolicy.from_forward(act, torch.zeros(1, 8), model=model)


@torch.no_grad()
def continuous_time_loop(env, seed):
    """It runs the whole history again at each step, as such code often does."""
    model = built(ContinuousTimeRnn)
    history, done, actions = [env.reset(seed=seed)[0]], False, []
    while not done:
        outputs, _ = model(torch.tensor(np.array(history))[:, None], torch.zeros(1, 8))
        actions.append(int(outputs[-1].argmax()))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        history.append(observation)
        done = terminated or truncated
    return actions


# 4. In the style of recurrent SAC: two GRU layers, batch first, and a tanh-Normal action.


class SquashedActor(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(3, 5, num_layers=2, batch_first=True, dropout=0.2)
        self.mean, self.log_std = nn.Linear(5, 1), nn.Linear(5, 1)

    def forward(self, observations, h):
        features, h = self.gru(observations, h)
        return self.mean(features), self.log_std(features).clamp(-5, 2).exp(), h


def squashed():
    actor = built(SquashedActor, gain=1)

    def act(observations, h):
        mean, std, h = actor(observations[:, None], h)
        squashing = [TanhTransform(), AffineTransform(0, 2)]
        return TransformedDistribution(Normal(mean, std), squashing), h

    return TorchPolicy.from_forward(act, torch.zeros(2, 1, 5), model=actor)


@torch.no_grad()
def squashed_loop(env, seed):
    actor, rng = built(SquashedActor, gain=1).eval(), np.random.default_rng([seed, 1])
    observation, _ = env.reset(seed=seed)
    h, done, actions = None, False, []
    while not done:
        mean, std, h = actor(torch.tensor(observation).view(1, 1, 3), h)
        noise = norm.ppf(rng.random(1))
        actions.append(2 * np.tanh(mean.item() + std.item() * noise))
        observation, _, _, done, _ = env.step(actions[-1])
    return actions


# 5. In the style of JAX, in plain numpy: a pure function of parameters, a carry and an input.

PARAMETERS = {
    name: np.random.default_rng(number).normal(size=shape)
    for number, (name, shape) in enumerate({"gates": (10, 24), "head": (6, 2)}.items())
}


def lstm_apply(parameters, carry, inputs):
    c, h = carry
    i, f, g, o = np.split(np.concatenate([inputs, h], -1) @ parameters["gates"], 4, -1)
    c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
    return c, np.tanh(c) / (1 + np.exp(-o))


class NumpyLstm:
    def initial_state(self, n):
        return {"c": np.zeros((n, 6)), "h": np.zeros((n, 6))}

    def update(self, observations, state):
        c, h = lstm_apply(PARAMETERS, (state["c"], state["h"]), observations)
        return {"c": c, "h": h}

    def action(self, observations, state):
        return (state["h"] @ PARAMETERS["head"]).argmax(-1)


def numpy_lstm_loop(env, seed):
    observation, _ = env.reset(seed=seed)
    carry, done, actions = (np.zeros(6), np.zeros(6)), False, []
    while not done:
        carry = lstm_apply(PARAMETERS, carry, observation)
        actions.append(int((carry[1] @ PARAMETERS["head"]).argmax()))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        done = terminated or truncated
    return actions


# By the name of its glue: the name of the task, the agent's own loop, and whether it samples.
AGENTS = {
    "conv_lstm": ("Blinks", conv_lstm_loop, True),
    "meta_learner": ("Bandit", meta_learner_loop, False),
    "continuous_time": ("cartpole", continuous_time_loop, False),
    "squashed": ("pendulum", squashed_loop, True),
    "NumpyLstm": ("cartpole", numpy_lstm_loop, False),
}
IN_PYTORCH = list(AGENTS)[:4]


def named(name):
    return f"{__file__}:{name}"
