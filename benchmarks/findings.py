"""How soon the Findings page fills, for a new recording of 100 short episodes.

The window has just been opened on the recording, and no analysis is kept from before.
"""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder
from benchmarks.viewer import Bench
from benchmarks.window import pause
from workbench.runs.trust import trust_within

AGENT = '''
import gymnasium, numpy as np, torch, workbench

gru, head = torch.nn.GRU(4, 64), torch.nn.Linear(64, 3)

class Corridor(gymnasium.Env):
    """Shows one of three cues, and asks for it 8 to 15 steps later."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float32)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers((0, 8), (3, 16)).tolist()
        return self.observe(np.eye(4)[self.cue])

    def step(self, action):
        is_over, self.left = self.left == 0, self.left - 1
        seen, info = self.observe(np.eye(4)[3] * (self.left == 0))
        return seen, float(is_over and action == self.cue), is_over, False, info

    def observe(self, seen):
        seen = seen + self.np_random.normal(0, 0.1, 4)
        return seen.astype(np.float32), {"cue": self.cue, "steps_left": self.left}

def act(observations, state):
    features, state = gru(observations[None], state)
    return head(features[0]).argmax(-1), state

def make_policy():
    for module, weights in zip((gru, head), torch.load(__file__ + ".pt")):
        module.load_state_dict(weights)
    return workbench.TorchPolicy.from_forward(act, torch.zeros(1, 1, 64))

def train():
    torch.manual_seed(0)
    optimiser = torch.optim.Adam([*gru.parameters(), *head.parameters()], 0.01)
    for _ in range(100):
        cues, seen = torch.randint(3, (64,)), 0.1 * torch.randn(16, 64, 4)
        seen[0] += torch.eye(4)[cues]
        seen[torch.randint(8, 16, (64,)), range(64), 3] += 1
        logits = head(gru(seen)[0]).flatten(0, 1)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, cues.repeat(16)).backward()
        optimiser.step()
    torch.save((gru.state_dict(), head.state_dict()), __file__ + ".pt")
'''


def new_recording(folder):
    Path("agent.py").write_text(AGENT)
    subprocess.run([sys.executable, "-c", "import agent; agent.train()"], check=True)
    policy, env = f"{folder}/agent.py:make_policy", f"{folder}/agent.py:Corridor"
    command_seconds("record", policy, "--env", env, "--out", folder / "mine", "--rendered", 0)
    return folder / "mine"


def measure(bench, name, targets=(0, 0)):
    bench.window.open_path(name)
    bench.workspace.turns.finish()
    started, first = time.perf_counter(), None
    bench.window.pages.turn_to(lambda page: page.title == "Findings")
    answered = []
    while not (answered and all(answered)):
        pause(20)
        answered = [card.is_answered for card in bench.window.panels["findings"].cards]
        first = first or (any(answered) and time.perf_counter() - started)
    times = {"the first card": first, f"all {len(answered)} cards": time.perf_counter() - started}
    for (what, seconds), target in zip(times.items(), targets, strict=True):
        is_met = not target or seconds <= target
        report(
            f"{Path(name).name}: {what}", f"{seconds:.1f} s", is_met, f"{target} s" * bool(target)
        )
    bench.window.pages.turn_to(lambda page: True)
    bench.workspace.analyst.cancel()  # so that the next run has a new worker too


if __name__ == "__main__":
    with private_folder() as scratch, trust_within():
        recording = new_recording(scratch)
        bench = Bench()
        measure(bench, recording, (3, 30))
        for name in sys.argv[1:]:
            measure(bench, name)
        bench.window.close()
    finish()
