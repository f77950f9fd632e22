"""Agents in the styles that people publish, against their own loops."""

import inspect

import numpy as np
import pytest

from tests.gym import published
from tests.gym.published import AGENTS, IN_PYTORCH, named
from workbench import open_run, record

SEEDS = range(3, 15)


def recorded(name):
    task, _, samples = AGENTS[name]
    return record(named(name), named(task), "run", len(SEEDS), SEEDS[0], rendered=0, sample=samples)


@pytest.mark.parametrize("name", AGENTS)
def test_it_records_the_actions_of_its_own_loop(name):
    task, loop, _ = AGENTS[name]
    env = getattr(published, task)()
    own = [np.array(loop(env, seed)) for seed in SEEDS]
    saved = recorded(name).episodes()
    assert len({actions.tobytes() for actions in own}) >= 4  # it is no constant policy
    np.testing.assert_allclose(saved["steps/action"], np.concatenate(own), atol=1e-4)


@pytest.mark.parametrize("name", AGENTS)
def test_its_agent_acts_as_it_was_recorded(name):
    saved = recorded(name).episodes()
    env, agent = getattr(published, AGENTS[name][0])(), open_run("run", trust=True).agent()
    agent.reset(SEEDS[0])
    (observation, info), reward = env.reset(seed=SEEDS[0]), None
    for expected in saved["steps/action"][: saved["episodes/length"][0]]:
        action = agent.act(observation, reward, info)
        assert action == pytest.approx(expected)
        observation, reward, _, _, info = env.step(action)


@pytest.mark.parametrize("name", IN_PYTORCH)
def test_its_glue_has_at_most_five_lines(name):
    _, _, *glue = inspect.getsource(getattr(published, name)).splitlines()  # after the model
    assert len([line for line in glue if line.strip()]) <= 5


@pytest.mark.slow
@pytest.mark.parametrize("name", IN_PYTORCH)
def test_only_the_network_with_no_recurrent_module_has_a_caveat(name):
    report = recorded(name).probe(only="neurons")
    assert ("carried to the next step" in report.get("caveat", "")) == (name == "continuous_time")
    assert ("caveat" in report) == (name == "continuous_time")
