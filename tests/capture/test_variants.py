"""A subclass of the capture environment keeps its names, its marks and its quantities."""

import numpy as np
import pytest

from workbench import GymRunner, open_run, record
from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import ACTIONS, WAIT
from workbench.capture.environment import ObjectCaptureEnv
from workbench.capture.network import ElmanPolicy
from workbench.capture.runner import with_vanishing
from workbench.capture.scenarios import arrivals


class Gusty(ObjectCaptureEnv):
    """A random wind blows the object along x, and the launch is changed after `reset`."""

    metadata = {"render_modes": []}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        outcome = super().reset(seed=seed, options={"speed": 0.4, "angle": 0})
        self.velocity_x *= 2
        self.gusts = []
        return outcome

    def move_object(self):
        self.gusts.append(self.np_random.uniform(0, 0.3))
        self.object_x += self.gusts[-1]
        self.object_y += 0.01
        super().move_object()


def infos_while_waiting(env, seed):
    infos = [env.reset(seed=seed)[1]]
    while "outcome" not in infos[-1]:
        infos.append(env.step(WAIT)[-1])
    return infos


@pytest.mark.slow
def test_the_environment_tells_what_the_capture_study_knows():
    run = open_run("capture")
    starts = run.runner().held_out["random"][:60]
    fast = with_vanishing(run.runner().rollout(starts, record=True))
    plain = GymRunner(ObjectCaptureEnv, ElmanPolicy(run.weights())).rollout(starts, record=True)
    when, where = arrivals(CaptureTaskConfig(), starts)
    episode = plain.episode_of_row
    assert [event.name for event in plain.events] == ["vanishing"]
    assert plain.events[0].steps.tolist() == fast.events[0].steps.tolist()
    assert plain.episodes["outcome"].tolist() == fast.episodes["outcome"].tolist()
    np.testing.assert_allclose(plain.steps["speed"], starts["speed"][episode])
    np.testing.assert_allclose(plain.steps["arrival step"], when[episode] - plain.step_of_row)
    np.testing.assert_allclose(plain.steps["arrival y"], where[episode])


def test_a_variant_is_told_its_own_arrival():
    first, *infos = infos_while_waiting(env := Gusty(), seed=3)
    x, y = ([info[name] for info in infos] for name in ("object_x", "object_y"))
    crossing = np.interp(env.task.agent_x, x, 1 + np.arange(len(x)))
    assert "speed" not in first
    assert infos[0]["speed"] == pytest.approx(0.8)
    assert infos[0]["arrival step"] == pytest.approx(crossing - 1)
    assert infos[0]["arrival y"] == pytest.approx(np.interp(env.task.agent_x, x, y))


def test_the_forecast_leaves_a_variant_as_it_was():
    infos = infos_while_waiting(env := Gusty(), seed=3)
    random = np.random.default_rng(3)
    random.random(5)  # the scenario
    assert env.gusts == random.uniform(0, 0.3, len(infos) - 1).tolist()


def test_a_recorded_variant_has_the_names_of_the_actions():
    run = record(ElmanPolicy(open_run("capture").weights()), Gusty, "run", episodes=2)
    assert run.browser.discrete_actions() == list(ACTIONS)
