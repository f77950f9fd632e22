"""Finding the environments in a user's file, and recording their attributes as signals."""

import pytest

from tests.support import trained
from workbench.core.errors import WorkbenchError
from workbench.gym.config import GymTaskConfig
from workbench.gym.environments import make_env
from workbench.studies.task_files import tasks_in

MAZE = """
import gymnasium as gym
import numpy as np

class Maze(gym.Env):
    def __init__(self):
        self.observation_space = gym.spaces.Box(-1, 1, (1,), np.float32)
        self.action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.place = int(self.np_random.choice([-1, 1])), np.zeros(2)
        return np.array([self.cue], np.float32), {}

    def step(self, action):
        self.place += 1
        self.side = "right" if action else "left"
        return np.zeros(1, np.float32), 0.0, bool(self.place[0] == 3), False, {}
"""
OTHERS = """
class Longer(Maze): pass
class Noisy(gym.ObservationWrapper): pass
def make(): return Noisy(Longer())
def helper(env): return Maze()
raise SystemExit("this file must not run")
"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "maze.py").write_text(MAZE)
    return path


def test_a_files_environments_are_found_without_running_it(file):
    file.write_text(MAZE + OTHERS)
    assert tasks_in(file) == dict.fromkeys(["Maze", "Longer", "make"], ["cue", "place", "side"])  # noqa: RUF024


@pytest.mark.parametrize(("text", "why"), [("def (", "not valid Python"), ("x = 1", "No class")])
def test_a_file_without_an_environment_is_refused(file, text, why):
    file.write_text(text)
    with pytest.raises(WorkbenchError, match=why):
        tasks_in(file)


def test_an_attribute_that_changes_in_place_keeps_each_steps_value(file):
    env = make_env(GymTaskConfig(env=f"{file}:Maze", record="place, side"))
    first, second = env.reset(seed=0)[1], env.step(1)[-1]
    assert {name: value.tolist() for name, value in first.items()} == {"place": [0, 0]}
    assert (second["place"].tolist(), second["side"]) == ([1, 1], "right")


@pytest.mark.parametrize(
    ("name", "why"), [("que", "record names que"), ("action_space", "must give a number")]
)
def test_an_attribute_that_cannot_be_recorded_is_named(file, name, why):
    env = make_env(GymTaskConfig(env=f"{file}:Maze", record=name))
    with pytest.raises(WorkbenchError, match=why):
        env.reset(seed=0), [env.step(0) for _ in range(3)]


@pytest.mark.slow
def test_a_recorded_cue_is_the_one_that_the_episode_showed(file, tmp_path):
    small = {"hidden": 8, "steps": 1, "checkpoints": 1, "rollout_steps": 4, "rendered_episodes": 0}
    run = trained("gym", tmp_path / "run", env=f"{file}:Maze", record="cue", **small)
    saved = run.study.episodes(run, run.resolve(None))
    shown = saved.steps["observation"][::3, 0]
    assert "cue" in saved.signals
    assert saved.steps["cue"].tolist() == shown.repeat(3).tolist()


def test_an_attribute_that_is_in_info_already_is_not_offered(tmp_path):
    (file := tmp_path / "task.py").write_text(
        "class Task(gym.Env):\n"
        "    def reset(self):\n"
        "        self.cue, self.place = 1, 0\n"
        "        return 0, {'cue': self.cue}\n"
    )
    assert tasks_in(file) == {"Task": ["place"]}
