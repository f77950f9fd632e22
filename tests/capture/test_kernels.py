"""The fast code against plain references: Gymnasium for the task, torch autograd for learning."""

from itertools import zip_longest

import numpy as np
import pytest
import torch

from tests.support import config_of
from workbench import open_run
from workbench.capture import learning, network, scenarios
from workbench.capture.constants import CATCH, OUTCOMES
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.kernels import elman, fast_learner, greedy, lockstep, paper_learner
from workbench.capture.kernels.records import as_record, task_record
from workbench.capture.schedule import Schedule
from workbench.compute.vectors import as_rows

pytestmark = pytest.mark.slow

ODD_TASK = {"blank": "object", "x_units": 9, "y_units": 7, "max_steps": 14, "escape_reward": -0.05}
CASES = [{}, ODD_TASK | {"neurons": 11}]


def random_parameters(config, seed=0):
    """Every weight is non-zero, and episodes last several steps and end in every way."""
    parameters = network.zero_parameters(config)
    rng = np.random.default_rng(seed)
    weights = network.named_weights(parameters)
    for part in weights.values():
        part[:] = rng.normal(0, 0.7, part.shape)
    weights["output_bias"][CATCH] = -1
    return parameters


def start_episode(config, scenario):
    env = ObjectCaptureEnv(**config.task.model_dump())
    return env, *env.reset(options=dict(zip(scenario.dtype.names, scenario, strict=True)))


def as_tensors(parameters):
    return {
        name: torch.tensor(part, dtype=torch.float64, requires_grad=True)
        for name, part in network.named_weights(parameters).items()
    }


def drive(w, observation, hidden):
    return (
        w["input"] @ torch.tensor(observation).double() + w["recurrent"] @ hidden + w["hidden_bias"]
    )


def q_of(w, hidden):
    return torch.sigmoid(w["output"] @ hidden + w["output_bias"])


def choose(q, schedule, rng):
    if rng.random() < schedule.epsilon:
        return int(rng.random() * 4)
    return int(np.argmax(q.detach().numpy() + schedule.noise * (2 * rng.random(4) - 1)))


def replay_in_environment(config, parameters, starts):
    endings, steps = greedy.play(parameters, config.task, starts, record=True)
    agent = network.CaptureAgent(network.named_weights(parameters))
    row = 0
    for scenario, ending in zip(starts, endings, strict=True):
        env, observation, info = start_episode(config, scenario)
        agent.reset()
        for t in range(ending["length"]):
            seen = info
            assert steps.observation[row] == pytest.approx(observation, abs=1e-6)
            assert agent.act(observation) == steps.action[row]
            assert steps.hidden[row] == pytest.approx(agent.hidden, abs=2e-4)
            assert steps.q[row] == pytest.approx(agent.q, abs=2e-4)
            for name in ("object_x", "object_y", "agent_y"):
                assert getattr(steps, name)[row] == pytest.approx(seen[name], abs=1e-12)
            observation, reward, terminated, truncated, info = env.step(int(steps.action[row]))
            assert steps.reward[row] == pytest.approx(reward, abs=1e-12)
            assert (terminated or truncated) == (t == ending["length"] - 1)
            row += 1
        assert (ending["reward"], ending["distance"]) == pytest.approx((reward, seen["distance"]))
        assert (OUTCOMES[ending["outcome"]] == "timed out") == truncated
        assert (OUTCOMES[ending["outcome"]] == "caught") == (reward > 0)
    return {OUTCOMES[outcome] for outcome in endings["outcome"]}


def test_greedy_episodes_are_the_environments_and_the_agents():
    outcomes = set()
    for changes in CASES:
        config = config_of("capture", **changes)
        for seed in range(4):
            starts = scenarios.draw(config.task, "random", 15, np.random.default_rng(seed))
            outcomes |= replay_in_environment(config, random_parameters(config, seed), starts)
    run = open_run("capture")
    starts = scenarios.draw(run.config.task, "max", 20, np.random.default_rng(0))
    outcomes |= replay_in_environment(
        run.config, network.saved_parameters(run.config, run.checkpoint()), starts
    )
    assert outcomes == set(OUTCOMES)


def run_kernel(kernel, arrays, config, schedule, starts, memory):
    settings = (task_record(config.task), as_record(config.learner), schedule)
    return kernel(*map(as_rows, arrays), *settings, memory, starts, np.random.default_rng(5))


@pytest.mark.parametrize("changes", CASES)
def test_the_paper_learner_takes_autograds_steps(changes):
    config = config_of("capture-paper", **changes)
    learner = config.learner
    schedule = Schedule(0.2, 0.4, 0.3, epsilon=0.2, noise=0.1)
    rates = {"input": 0.2, "hidden_bias": 0.2, "recurrent": 0.4, "output": 0.3, "output_bias": 0.3}
    starts = scenarios.draw(config.task, "random", 8, np.random.default_rng(0))
    first = random_parameters(config)
    w = as_tensors(first)
    rng = np.random.default_rng(5)
    reward_sum = 0.0
    updates = 0
    initial_hidden = torch.zeros(config.network.neurons, dtype=torch.float64)

    for scenario in starts:
        env, observation, _ = start_episode(config, scenario)
        history = []
        over = False
        while not over:
            hidden = initial_hidden
            # The stored activations, with the present weights for the gradient.
            for seen, stored in history:
                u = drive(w, seen, hidden)
                hidden = stored + (0.25 - stored**2) * (u - u.detach())
            hidden = torch.sigmoid(drive(w, observation, hidden)) - 0.5
            history.append((observation, hidden.detach()))
            q = q_of(w, hidden)
            action = choose(q, schedule, rng)
            observation, reward, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
            target = reward
            if not over:
                following = q_of(w, torch.sigmoid(drive(w, observation, hidden)) - 0.5)
                target += learner.discount * following.max().item()
            loss = (max(target, learner.target_floor) - q[action]) ** 2 / 2
            for name, gradient in zip(w, torch.autograd.grad(loss, list(w.values())), strict=True):
                w[name].data -= rates[name] * gradient
            updates += 1
        reward_sum += reward

    parameters = first.copy()
    trace = elman.new_trace(config.task, config.network.neurons)
    rewards = run_kernel(paper_learner.learn, [parameters], config, schedule, starts, trace)
    assert rewards == pytest.approx(reward_sum)
    assert updates > 30
    for name, part in network.named_weights(parameters).items():
        assert np.abs(part - network.named_weights(first)[name]).max() > 2e-3
        assert part == pytest.approx(w[name].detach().numpy(), abs=2e-5), name


def exploring_episode(config, w, scenario, schedule, rng, history):
    """Takes one step each time that it is asked, and yields the reward."""
    env, observation, _ = start_episode(config, scenario)
    hidden = torch.zeros(config.network.neurons, dtype=torch.float64)
    over = False
    while not over:
        hidden = torch.sigmoid(drive(w, observation, hidden)) - 0.5
        q = q_of(w, hidden)
        action = choose(q, schedule, rng)
        observation, reward, terminated, truncated, _ = env.step(action)
        history.append((q[action], q.max().item(), reward))
        over = terminated or truncated
        yield reward


@pytest.mark.parametrize("changes", [CASES[0], CASES[1] | {"trace_decay": 0.6, "gap": 0}])
def test_the_fast_learners_gradient_is_autograds(changes):
    config = config_of("capture", **changes)
    learner = config.learner
    schedule = Schedule(1.0, 1.0, 1.0, epsilon=0.2, noise=0.1)
    count = lockstep.EPISODES + 7  # the second group finds the first one's rows in the trace
    starts = scenarios.draw(config.task, "random", count, np.random.default_rng(0))
    parameters = random_parameters(config)
    w = as_tensors(parameters)
    rng = np.random.default_rng(5)
    histories = [[] for _ in starts]
    episodes = [
        exploring_episode(config, w, scenario, schedule, rng, history)
        for scenario, history in zip(starts, histories, strict=True)
    ]
    for group in (episodes[: lockstep.EPISODES], episodes[lockstep.EPISODES :]):
        list(zip_longest(*group))  # they take their steps in turn, and so draw as the kernel does

    reward_sum = 0.0
    for history in histories:
        *_, lambda_return = history[-1]
        reward_sum += lambda_return
        loss = 0
        for q, best, _ in reversed(history):
            target = np.clip(lambda_return - learner.gap * (best - q.item()), 0, 1)
            loss += torch.nn.functional.binary_cross_entropy(q, torch.tensor(target).double())
            lambda_return = learner.discount * (
                best + learner.trace_decay * (lambda_return - q.item())
            )
        loss.backward()

    negative_gradient = np.zeros_like(parameters)
    arrays = [parameters, negative_gradient]
    buffers = fast_learner.new_buffers(config)
    rewards = run_kernel(fast_learner.play_batch, arrays, config, schedule, starts, buffers)
    assert rewards == pytest.approx(reward_sum)
    for name, part in network.named_weights(negative_gradient).items():
        gradient = w[name].grad.numpy()
        assert -part == pytest.approx(gradient, abs=1e-4 * np.abs(gradient).max()), name


@pytest.mark.parametrize(("preset", "episodes"), [("capture", 400_000), ("capture-paper", 150_000)])
def test_each_preset_learns_to_catch(preset, episodes):
    config = config_of(preset, episodes=episodes)
    before = learning.untrained_state(config, seed=0)
    after, _ = learning.advance(config, 0, before, episodes)
    assert learning.validate(config, before)["validation_random"] < 0.1
    assert learning.validate(config, after)["validation_random"] > 0.6
