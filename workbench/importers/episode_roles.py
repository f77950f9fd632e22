"""Telling from its name what an array is, such as the action or the hidden state."""

import re
from collections.abc import Mapping
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION
from workbench.importers.episode_questions import MustAnswer, Question

Shapes = Mapping[str, tuple[int, ...]]

# The usual names of each role, in lower case and without a plural s, underscores or spaces.
ROLES = {
    OBSERVATION: "observation ob",
    "action": "action act ac",
    "reward": "reward rew",
    "hidden": "hidden hiddenstate rnnstate recurrentstate lstmstate activation activity h hx",
    "cell": "cell cellstate c cx",
    "done": "done islast",
    "terminated": "termination terminated terminal isterminal",
    "truncated": "truncation truncated timeout",
    "first": "episodestart isfirst",
    "id": "episode episodeid episodeindex",
    "length": "length episodelength eplength eplen seqlen",
    "mask": "mask valid",
    "seed": "seed episodeseed",
    "value": "value",
    "probabilities": "probabilitie prob actionprob actionprobabilitie",
}
ENDINGS = ("terminated", "truncated", "done")
OF_STEPS = ("reward", "action", "hidden", OBSERVATION)  # the first that is there counts the steps
NEXT_OBSERVATION = re.compile(r"(?i)next[ _]?(obs|state)|(obs\w*|states?)[ _]next")

_ROLE_OF = {word: role for role, words in ROLES.items() for word in words.split()}


def role_of(name: str) -> str:
    """Return the role that a name gives, or else the name.

    "Actions" gives "action", and "obs/image" gives "observation/image".
    """
    if name.startswith("episodes/"):  # as in our own files
        return {"episodes/length": "length", "episodes/seed": "seed"}.get(name, name)
    first, slash, rest = name.removeprefix("steps/").partition("/")
    role = _ROLE_OF.get(_word(first))
    if role in (OBSERVATION, "action") and slash:
        return f"{role}/{rest.replace('_index_', '')}"
    return role if role and not slash else name.removeprefix("steps/")


def _word(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower()).removesuffix("s")


def has_role(name: str, role: str) -> bool:
    """Whether `name` is the role or a part of it, as "observation/image" is of "observation"."""
    return name.partition("/")[0] == role


def roles_of(shapes: Shapes, given: Mapping[str, str]) -> dict[str, str]:
    """Return the role of each of a file's arrays. An array with no role keeps its name.

    Args:
        shapes: The arrays' shapes, by their names.
        given: The array that the user named for each role. It takes the place of any other.
    """
    roles = {name: role_of(name) for name in shapes}
    for role, chosen in given.items():
        for name in shapes:
            if name == chosen or name.startswith(f"{chosen}/"):
                roles[name] = role + name.removeprefix(chosen)
            elif has_role(roles[name], role):
                roles[name] = f"info/{name}"

    def fill(role: str, *words: str) -> None:
        """Give a role that no array has to an array whose name has other meanings too."""
        for name, shape in shapes.items():
            is_free = not any(has_role(taken, role) for taken in roles.values())
            has_units = role != "hidden" or len(shape) > 1
            if is_free and has_units and roles[name] == name and _word(name) in words:
                roles[name] = role

    fill("hidden", "rate", "firingrate")
    if any(has_role(role, known) for role in roles.values() for known in ("action", "hidden")):
        fill(OBSERVATION, "state")
        fill(OBSERVATION, "input")
    return roles


def has_episodes(shapes: Shapes, given: Mapping[str, str] | None = None) -> bool:
    """Whether arrays of these names and shapes are episodes, and not a log or a model's weights."""
    named = roles_of(shapes, given or {})
    roles = {named[name].partition("/")[0]: shape for name, shape in shapes.items() if shape}
    return (
        len(roles.get("hidden", ())) > 1
        or {"action", "reward"} <= roles.keys()
        or (OBSERVATION in roles and bool({"action", "reward"} & roles.keys()))
    )


def require_episodes(path: Path, shapes: Shapes, given: Mapping[str, str]) -> None:
    """Refuse a role or an array that does not exist, and ask if no array has a known role."""
    for role, name in given.items():
        if role not in ROLES:
            raise WorkbenchError(f"{role!r} is no role of an array; they are {', '.join(ROLES)}")
        if not any(found == name or found.startswith(f"{name}/") for found in shapes):
            raise WorkbenchError(f"{path} has no array {name!r}; it has {', '.join(shapes)[:300]}")
    if not has_episodes(shapes, given):
        choices = {
            f"hidden={name}": f"{name} {shape}, with the units on its last axis"
            for name, shape in shapes.items()
            if len(shape) > 1
        }
        if not choices:
            raise WorkbenchError(
                f"{path} has no episodes. They need hidden states, or two of observations, "
                "actions and rewards"
            )
        text = f"The names in {path} do not say which array is the hidden state."
        raise MustAnswer(Question(text, "array", choices))
