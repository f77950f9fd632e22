"""An imported curve's settings and columns."""

import numpy as np

from workbench.analysis.arms import Measures
from workbench.errors import damaged
from workbench.progress import Progress
from workbench.settings import Settings, saved_config, setting
from workbench.store import RunFolder
from workbench.store.events import EVENTS
from workbench.store.foreign.curves import AXES, Kind

_LAST_EPISODES = 100


class SourceConfig(Settings):
    kind: Kind = setting("csv", "The format that it was read from.", "ours")
    environment: str = setting("", "As the file names it.", "ours", form="text")


class LogConfig(Settings):
    source: SourceConfig


def config_of(run: RunFolder) -> LogConfig:
    return saved_config(LogConfig, run.manifest.config, run.path)


def read_curve(run: RunFolder) -> dict[str, np.ndarray]:
    events = run.events()
    if not events or "reward" not in events[0] or not events[0].keys() & AXES:
        raise damaged(run.path / EVENTS, "it has no curve")
    return {name: np.array([event[name] for event in events], float) for name in events[0]}


def progress(run: RunFolder) -> Progress:
    last, count = run.events()[-1:] or [{}], len(run.events())
    return Progress(count, count, "points", last[0].get("seconds") or 0.0, 0.0, 100)


def final_score(run: RunFolder) -> tuple[float, str]:
    rewards, source = read_curve(run)["reward"], config_of(run).source
    if source.kind == "monitor":
        return float(
            rewards[-_LAST_EPISODES:].mean()
        ), f"reward in an imported log's last {_LAST_EPISODES} episodes"
    return float(rewards[-1]), "reward at an imported log's last point"


def _origin(run: RunFolder) -> str:
    environment = config_of(run).source.environment
    return f"“{run.name}”: “{environment}”." if environment else ""


MEASURES = Measures(config_of, read_curve, final_score, decimals=1, origin=_origin)
