"""How the lab's cost grows with a network's units and with the size of an observation."""

import shutil
from pathlib import Path

from benchmarks.scratch import command_seconds
from tests.support import ROOT


def recorded(out, policy, env, episodes=100, code=ROOT):
    """Record a policy of scale_agents.py into `out`, with a copy of that file beside it."""
    agents = out.parent / "scale_agents.py"
    if not agents.exists():
        shutil.copy(Path(__file__).with_name(agents.name), agents)
    options = "--env", f"{agents}:{env}", "--out", out, "--episodes", episodes, "--rendered", 0
    command_seconds("record", f"{agents}:{policy}", *options, code=code)
    return out


def wide_run(folder, units, code=ROOT):
    """100 episodes of 100 steps, of a GRU with 256, 1,024 or 2,048 units."""
    return recorded(folder / f"wide-{units}", f"wide_{units}", "Evidence", code=code)


def image_run(folder):
    """100 episodes of 500 observations of 210×160×3, of a GRU with 32 units."""
    return recorded(folder / "images", "watcher", "Screen")
