"""What the names of columns and tags mean. Letter case, `_` and `-` make no difference."""

import re
import unicodedata
from collections.abc import Iterable

# For each axis, the names of its column. An earlier name wins where a table has two.
AXES = {
    "generations": ("generation", "generations", "gen", "世代", "世代数"),
    "episodes": (
        "time/episodes",
        "episodes total",
        "episode",
        "episodes",
        "trial",
        "trials",
        "試行回数",
    ),
    "steps": (
        "time/total timesteps",
        "num env steps sampled lifetime",
        "timesteps total",
        "totalenvinteracts",
        "global step",
        "total timesteps",
        "total steps",
        "env steps",
        "env step",
        "train/env step",
        "train/global step",
        "timesteps",
        "timestep",
        "time steps",
        "step",
        "steps",
        "ステップ数",
    ),
    "frames": ("total frames", "num frames", "frames"),  # an agent may see only every fourth
    "epochs": ("epoch", "epochs", "エポック"),
    "iterations": ("training iteration", "iteration", "iterations", "iter"),
    "seconds": (
        "time/time elapsed",
        "time total s",
        "runtime",
        "seconds",
        "elapsed seconds",
        "time elapsed",
        "elapsed",
        "time (s)",
        "time",
        "wall time",
        "timestamp",
        "秒",
    ),
}
WANDB_STEP = "_step"  # counts the calls of wandb.log, unless they give a step

# The columns of a long table that say which run a row belongs to.
TASKS = ("task", "env", "env id", "env name", "environment", "game")
METHODS = ("method", "algorithm", "algo", "agent", "arm", "variant", "condition", "experiment")
# These say so only where each of their values has several rows.
RUN_NAMES = ("model", "name", "run name", "trial id", "trial name", "policy", "label", "group")
SEEDS = ("seed", "seeds", "random seed", "シード", "run", "run id")

# Stable-Baselines3, RLlib and Spinning Up log the mean of recent episodes under these names.
_MEAN_REWARDS = (
    "rollout/ep rew mean",
    "env runners/episode return mean",
    "env runners/episode reward mean",
    "episode reward mean",
    "averageepret",
)
_EPISODE_REWARDS = ("charts/episodic return", "episode/score")  # CleanRL and Dreamer
_TOOLS_REWARDS = (
    *_MEAN_REWARDS,
    *_EPISODE_REWARDS,
    "eval/mean reward",
    "test/reward",  # Tianshou
    "test return mean",  # PyMARL
    "environment/cumulative reward",  # ML-Agents
    "reward/reward",  # Sample Factory
)

_REWARD = re.compile(r"(?<![a-z])(rewards?|returns?|scores?|fitness|rew|ret)(?![a-z])|報酬")
_NOT_A_REWARD = re.compile(r"(?<![a-z])(std|sd|stdev|stderr|shaded|var|loss|error|scale)(?![a-z])")
_EXTREME = re.compile(r"(?<![a-z])(min|max|best|worst)(?![a-z])")
_MEAN = re.compile(r"mean|avg|average|running|moving|smooth|平均")
_EVALUATION = re.compile(r"(?<![a-z])(eval|test|valid|val(?![a-z]))")


def tidy(name: str) -> str:
    """A name in lower case, with single spaces between its words, for comparing it."""
    plain = unicodedata.normalize("NFKC", name).lower()
    return re.sub(r'[\s_"-]+', " ", plain).strip()


def first_named(names: Iterable[str], meanings: Iterable[str]) -> str | None:
    """Return the one of `names` that matches the earliest of `meanings`, if any."""
    by_meaning: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name.startswith("_")):  # W&B's own come last
        by_meaning.setdefault(tidy(name), name)
    return next((by_meaning[meaning] for meaning in meanings if meaning in by_meaning), None)


def is_known(name: str) -> bool:
    """Whether a name is one that a table's header would be expected to hold."""
    meaning = tidy(name)
    keys = (*TASKS, *METHODS, *SEEDS, *_TOOLS_REWARDS)
    return bool(axis_named(name) or meaning in keys or _REWARD.search(meaning))


def axis_named(name: str) -> str | None:
    """The key of `AXES` that a column of this name stands for, if any."""
    return next((axis for axis, meanings in AXES.items() if tidy(name) in meanings), None)


def tools_reward(names: Iterable[str]) -> str | None:
    """The series that a well-known tool calls its reward."""
    by_meaning = {tidy(name).removeprefix("ray/tune/"): name for name in reversed(list(names))}
    return next((by_meaning[known] for known in _TOOLS_REWARDS if known in by_meaning), None)


def possible_rewards(names: Iterable[str]) -> list[str]:
    """Return the names that sound like a reward, and not like its spread or its extremes."""
    names = list(names)
    words = {name: _words(name) for name in names}
    rewards = [
        name
        for name in names
        if _REWARD.search(words[name]) and not _NOT_A_REWARD.search(words[name])
    ]
    central = [name for name in rewards if not _EXTREME.search(words[name])]
    return central or rewards or [name for name in names if words[name] == "mean"]


def is_episode_reward(name: str) -> bool:
    """Whether a well-known tool logs single episodes' rewards under this name."""
    return tidy(name) in _EPISODE_REWARDS


def is_mean(name: str) -> bool:
    """Whether the name says that the series is already an average."""
    return bool(_MEAN.search(tidy(name)))


def is_evaluation(name: str) -> bool:
    """Whether the name says that the series is from evaluation, and not from training."""
    return bool(_EVALUATION.search(_words(name)))


def _words(name: str) -> str:
    """Split a name into lower-case words, so that AverageTestEpRet gives "average test ep ret"."""
    return tidy(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
