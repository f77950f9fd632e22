"""Checking what a policy gives, so that a mistake in it is named and never saved."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from workbench.core.distributions import ActionDistribution
from workbench.core.episodes import UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.nests import as_array
from workbench.core.observations import as_name
from workbench.core.policy import State
from workbench.core.signals import require_free_names


def require_methods(policy: object, methods: Sequence[str]) -> None:
    """Raise `WorkbenchError` unless the policy has `initial_state` and these methods."""
    for method in ("initial_state", *methods):
        if not callable(getattr(policy, method, None)):
            raise WorkbenchError(
                f"A {type(policy).__name__} is not a policy: it has no method {method}. "
                "workbench.TorchPolicy.from_forward makes one of a PyTorch model"
            )


def is_flat(state: object) -> bool:
    """Whether one episode's state is already a dict of real groups of neurons, each [1, unit]."""

    def is_group(part: Any) -> bool:
        shape: Sequence[int] = getattr(part, "shape", ())
        is_row = len(shape) == 2 and shape[0] == 1 and shape[1] > 0
        return is_row and as_array(part).dtype.kind != "c"

    return isinstance(state, Mapping) and all(
        isinstance(name, str) and (name.startswith("_") or is_group(part))
        for name, part in state.items()
    )


def checked_state(state: object, units: Sequence[UnitGroup], episodes: int, method: str) -> State:
    """Return a state as arrays, after checking that each group is real and [episode, unit]."""
    arrays = _as_arrays(state, method)
    for group in units:
        shape = arrays[group.name].shape if group.name in arrays else "no array"
        if shape != (episodes, group.size):
            raise WorkbenchError(
                f"The policy's {method} gave {group.name!r} the shape {shape}, "
                f"but {episodes} episodes need {(episodes, group.size)}"
            )
        if arrays[group.name].dtype.kind == "c":
            raise WorkbenchError(
                f"The policy's {method} made {group.name!r} complex. Make the first state complex "
                "too, so that the imaginary part is kept"
            )
    return arrays


def checked_actions(actions: object, space: Any, episodes: int) -> np.ndarray:
    """Return the actions [episode, ...]. Axes of length 1, such as one for time, do not matter.

    `space` is the environment's action space, or None if it declares none.
    """
    array = as_array(actions)
    if array.dtype.kind not in "biuf":
        raise WorkbenchError(
            f"The policy chose a {type(actions).__name__}. It must give its actions as numbers, "
            "or give a torch.distributions object"
        )
    wanted = (episodes, *(array.shape[1:] if space is None else space.shape))
    if array.shape != wanted:
        if array.squeeze().shape != tuple(size for size in wanted if size != 1):
            raise WorkbenchError(
                f"The policy's actions are {array.dtype} of shape {array.shape}, but a batch "
                f"of {episodes} with the action space {space} needs numbers of shape {wanted}"
            )
        array = array.reshape(wanted)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        fits = (array >= space.start) & (array < space.start + counts)
        if array.dtype.kind == "f":
            fits &= array % 1 == 0
        if not fits.all():
            raise WorkbenchError(f"The policy chose {array[~fits][0]}, which is not in {space}")
        return array.astype(space.dtype)
    return array


def sampled_actions(
    distribution: ActionDistribution | None, uniforms: np.ndarray, space: Any
) -> np.ndarray:
    """Draw the actions for `uniforms` [episode, number], if the policy gave a distribution."""
    if distribution is None:
        raise WorkbenchError(
            "The policy gives actions, so there is nothing to sample from. Return the "
            "torch.distributions object in their place, and we draw from it"
        )
    checked_actions(distribution.mode, space, len(uniforms))
    return distribution.sample(uniforms)


def forced_actions(forced: Any, own: np.ndarray, space: Any) -> np.ndarray:
    """Return the action `forced` for every episode, in the shape and type of `own`."""
    if forced.size != own[0].size:
        raise WorkbenchError(f"An action has {own[0].size} numbers here, and not {forced.size}")
    actions = np.broadcast_to(forced.reshape(own.shape[1:]), own.shape).astype(own.dtype)
    is_whole = own.dtype.kind == "f" or (actions[0].ravel() == forced).all()
    if not is_whole or (space is not None and not space.contains(actions[0].astype(space.dtype))):
        raise WorkbenchError(f"The action {forced.tolist()} is not one of {space or 'this task'}")
    return actions


def checked_outputs(outputs: object, episodes: int) -> dict[str, np.ndarray]:
    """Return a policy's outputs as arrays, after checking their names and shapes."""
    arrays = _as_arrays(outputs, "outputs")
    require_free_names(arrays, "A policy's output")
    for name, array in arrays.items():
        if array.shape[:1] != (episodes,) or array.dtype.kind not in "biuf" or not array.size:
            raise WorkbenchError(
                f"The policy's output {name!r} is {array.dtype} of shape {array.shape}; it must "
                f"be numbers, with a row for each of {episodes} episodes"
            )
    return {as_name(name): array for name, array in arrays.items()}


def require_finite(
    arrays: Mapping[str, np.ndarray], playing: np.ndarray, starts: np.ndarray, step: int
) -> None:
    """Raise `WorkbenchError` if an episode that is `playing` has NaN or infinity in an array.

    The keys say what each array [episode, ...] is.
    """
    for what, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            finite = np.isfinite(array[playing].reshape(len(playing), -1)).all(axis=1)
            if not finite.all():
                raise WorkbenchError(
                    f"{what} is NaN or infinite at step {step} of the episode from seed "
                    f"{starts[playing[~finite][0]]}"
                )


def _as_arrays(named: object, method: str) -> dict[str, np.ndarray]:
    if not isinstance(named, Mapping) or not all(isinstance(name, str) for name in named):
        raise WorkbenchError(
            f"The policy's {method} gave a {type(named).__name__}; "
            'it must give a dict of arrays, such as {"h": h}'
        )
    return {name: as_array(array) for name, array in named.items()}
