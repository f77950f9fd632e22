"""Words for the entries of an observation and for actions, where we know the task."""

import re
from functools import cache

from workbench.core.files import read_toml
from workbench.core.paths import packaged


@cache
def known_names(env: str, kind: str) -> list[str]:
    """Return a task's names of one `kind`: "observation", "actions" or "attributes".

    The list is empty for an unknown task.
    """
    tasks = read_toml(packaged("resources") / "gym-names.toml")
    name = re.sub(r"-v\d+( with max_episode_steps=\w+)?$", "", env)
    return list(tasks.get(name, {}).get(kind, []))


def entry_names(env: str, count: int) -> list[str]:
    """Return a name for each of the `count` numbers of the whole observation."""
    known = known_names(env, "observation")
    return known if len(known) == count else [f"observation_{entry}" for entry in range(count)]


def action_names(env: str, count: int) -> list[str]:
    """Return the names of `count` discrete actions, or an empty list if they are unknown."""
    known = known_names(env, "actions")
    return known if len(known) == count else []
