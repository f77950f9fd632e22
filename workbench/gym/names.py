"""Words for a task's actions and for the entries of its observation.

They come from the task's own `metadata` and are saved with its episodes, so that reading them runs
no code. `resources/gym-names.toml` has them for some of Gymnasium's tasks.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from workbench.core.files import read_toml
from workbench.core.messages import Verbatim
from workbench.core.observations import OBSERVATION, as_name
from workbench.core.paths import packaged
from workbench.core.signals import OWN_COLUMNS
from workbench.core.task_names import action_names_of, observation_names_of
from workbench.gym.coding import Coding
from workbench.gym.config import GymRun

_TAKEN = (*OWN_COLUMNS, "value", "probabilities")  # as the names of columns
_MOST_NAMED = 16  # entries of an observation, of which those in view are signals too


@cache
def known_names(env: str, kind: str) -> list[str]:
    """Return a task's names of one `kind`: "observation", "actions" or "attributes".

    The list is empty for an unknown task.
    """
    tasks = read_toml(packaged("resources") / "gym-names.toml")
    name = re.sub(r"-v\d+( with max_episode_steps=\w+)?$", "", env)
    return list(tasks.get(name, {}).get(kind, []))


def names_as_arrays(env: Any) -> dict[str, np.ndarray]:
    """Return the names in an environment's `metadata`, for the index of its episodes."""
    names = {"actions": action_names_of(env), **observation_names_of(env)}
    return {f"names/{kind}": np.array(words) for kind, words in names.items() if words}


def action_names(run: GymRun, checkpoint: int | None) -> list[str]:
    """Return a name for each discrete action, or each number of another action, or else none."""
    own = _saved_names(run.episodes_without_frames(checkpoint), "actions")
    return own or known_names(run.config.task.env, "actions")


def entry_names(index: Mapping[str, np.ndarray], env: str, parts: Sequence[str]) -> list[str]:
    """Return a name for each entry of some arrays of the observation, or else none.

    Args:
        index: Holds what `names_as_arrays` gave.
        env: The task's id.
        parts: The arrays' names, such as "observation" or "observation/position".
    """
    own = [name for part in parts for name in _saved_names(index, part)]
    return own or (known_names(env, "observation") if list(parts) == [OBSERVATION] else [])


def _saved_names(index: Mapping[str, np.ndarray], kind: str) -> list[str]:
    return list(map(Verbatim, index.get(f"names/{kind}", ())))


def signal_entries(checkpoint: Mapping[str, np.ndarray], env: str) -> dict[str, int]:
    """Return the index of each hidden entry by its name, and of those in view if they are few."""
    coding = Coding.from_arrays(checkpoint)
    names = entry_names(checkpoint, env, coding.parts.tolist())
    if len(names) != len(coding.is_seen):
        names = [f"{OBSERVATION}_{entry}" for entry in range(len(coding.is_seen))]
    names = [f"{OBSERVATION}_{name}" if name in _TAKEN else name for name in map(as_name, names)]
    takes_all = not coding.is_seen.all() and len(names) <= _MOST_NAMED
    return {name: at for at, name in enumerate(names) if takes_all or not coding.is_seen[at]}
