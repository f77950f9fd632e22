"""A user's project of several files, whose results follow from three numbers in them."""

import os
from pathlib import Path

import numpy as np

FILES = {
    "model.py": "GAIN = 1\n",
    "physics.py": "PRIZE = 1\nPENALTY = 0\n",
    "agent.py": """
import os
import numpy as np
from model import GAIN

WEIGHT = np.load(os.path.join(os.path.dirname(__file__), "weights.npy"))

class Policy:
    def initial_state(self, n):
        return {"h": np.zeros((n, 1))}

    def update(self, observations, state):
        return {"h": state["h"] + GAIN * WEIGHT * observations}

    def action(self, observations, state):
        return (state["h"][:, 0] > 0).astype(int)
""",
    "task.py": """
import gymnasium
import numpy as np

class Task(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = self.np_random.integers(2), 0
        return np.float32([2 * self.cue - 1]), {}

    def step(self, action):
        import physics

        self.steps += 1
        reward = physics.PRIZE if action == self.cue else -physics.PENALTY
        return np.float32([0]), reward * (self.steps == 3), self.steps == 3, False, {}

gymnasium.register("Mine-v0", "task:Task")

def registered():
    return gymnasium.make("Mine-v0")
""",
}


def project(name):
    folder = Path(name).absolute()
    folder.mkdir()
    for file, text in FILES.items():
        (folder / file).write_text(text)
    np.save(folder / "weights.npy", [1.0])
    return folder


def edit(file, old, new):
    """The edit falls in the same second as the one before, where a .pyc file would miss it."""
    before = file.stat().st_mtime_ns
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    os.utime(file, ns=(before + 1000, before + 1000))
