"""Turning a policy's distribution over actions into its most likely action, or into a sample.

Each episode has its own random stream, `numpy.random.default_rng([seed, 1])`. At every step it
gives one uniform number for each number in an action, and the sample is the distribution's
inverse CDF at those numbers. So an altered episode meets the same numbers as the unaltered one.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from workbench.core.errors import WorkbenchError
from workbench.core.nests import as_array


@dataclass(frozen=True, eq=False)
class ActionDistribution:
    """A distribution over the actions of each of a batch of episodes.

    Attributes:
        mode: [episode, ...]: the action to take when not sampling.
        inverse_cdf: From uniform numbers in the shape of `mode` to actions in that shape.
        probabilities: [episode, action], for a single discrete choice.
    """

    mode: np.ndarray
    inverse_cdf: Callable[[np.ndarray], np.ndarray]
    probabilities: np.ndarray | None = None

    def then(self, change: Callable[[np.ndarray], np.ndarray]) -> "ActionDistribution":
        """Return the distribution of `change(actions)`."""
        return ActionDistribution(
            change(self.mode), lambda u: change(self.inverse_cdf(u)), self.probabilities
        )

    def sample(self, uniforms: np.ndarray) -> np.ndarray:
        """Return the actions [episode, ...] for the episodes' `uniforms` [episode, number]."""
        return self.inverse_cdf(uniforms.reshape(self.mode.shape))


class RandomStreams:
    """One random stream for each episode of a batch, separate from the task's own."""

    def __init__(self, seeds: Sequence[int], action_space: Any) -> None:
        self._generators = [np.random.default_rng([seed, 1]) for seed in seeds]
        self._size = math.prod(action_space.shape)

    def next_uniforms(self) -> np.ndarray:
        """Draw one step's uniform numbers, as [episode, number]."""
        return np.array([generator.random(self._size) for generator in self._generators])


def distribution_in(choice: object, action_space: Any) -> ActionDistribution | None:
    """Return the distribution that a policy gave, or None if it gave the actions themselves.

    A PyTorch distribution's discrete choices are counted from the space's `start`, and its
    continuous actions are clipped to the space's bounds.
    """
    if isinstance(choice, ActionDistribution):
        return choice
    parts = choice if isinstance(choice, list | tuple) and choice else [choice]
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(parts[0], torch.distributions.Distribution):
        return None
    if isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete):
        return from_torch(choice).then(lambda actions: actions + action_space.start)
    if isinstance(action_space, spaces.Box):
        low, high = action_space.low, action_space.high
        return from_torch(choice, keeps_one_hot=True).then(lambda a: _clip_actions(a, low, high))
    return from_torch(choice, keeps_one_hot=True)


def from_torch(given: Any, keeps_one_hot: bool = False) -> ActionDistribution:
    """Convert a `torch.distributions` object, or a list of one for each part of an action."""
    from torch import distributions

    if isinstance(given, list | tuple):
        return side_by_side([from_torch(part, keeps_one_hot) for part in given])
    if isinstance(given, distributions.Independent):
        return from_torch(given.base_dist, keeps_one_hot)
    if isinstance(given, distributions.Categorical):
        return categorical(as_array(given.probs))
    if isinstance(given, distributions.OneHotCategorical):
        index = categorical(as_array(given.probs))
        if not keeps_one_hot:
            return index
        codes = np.eye(given.probs.shape[-1], dtype=np.float32)
        return ActionDistribution(codes[index.mode], lambda u: codes[index.inverse_cdf(u[..., 0])])
    if isinstance(given, distributions.Bernoulli):
        p = as_array(given.probs)
        return replace(categorical(np.stack([1 - p, p], axis=-1)), probabilities=None)
    return ActionDistribution(as_array(_mode(given)), lambda u: as_array(_inverse_cdf(given, u)))


def categorical(probabilities: np.ndarray, logits: np.ndarray | None = None) -> ActionDistribution:
    """Make the distribution of choices from 0, with `probabilities` [episode, ..., choice].

    The mode comes from any `logits`, since rounding can make a tie of two probabilities.
    """

    def inverse_cdf(uniforms: np.ndarray) -> np.ndarray:
        cdf = np.cumsum(probabilities, axis=-1, dtype=float)
        return np.asarray((cdf / cdf[..., -1:] <= uniforms[..., None]).sum(axis=-1))

    mode = (probabilities if logits is None else logits).argmax(axis=-1)
    return ActionDistribution(mode, inverse_cdf, probabilities)


def side_by_side(parts: Sequence[ActionDistribution]) -> ActionDistribution:
    """Join independent distributions into one over actions [episode, number]."""
    if len(parts) == 1:
        return parts[0]
    modes = [part.mode.reshape(len(part.mode), -1) for part in parts]
    ends = np.cumsum([mode.shape[1] for mode in modes])[:-1]

    def inverse_cdf(uniforms: np.ndarray) -> np.ndarray:
        shares = zip(parts, np.hsplit(uniforms, ends), strict=True)
        return np.hstack([part.sample(share).reshape(share.shape) for part, share in shares])

    return ActionDistribution(np.hstack(modes), inverse_cdf)


def _clip_actions(actions: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Clip actions to the bounds. Those of the wrong size are left for a later check to name."""
    if actions.size % low.size:
        return actions
    return np.asarray(actions.reshape(-1, *low.shape).clip(low, high).reshape(actions.shape))


def _mode(given: Any) -> Any:
    """Return the mode. Where torch knows none, as for a tanh-Normal, transform the base's mode."""
    try:
        return given.mode() if callable(given.mode) else given.mode
    except NotImplementedError:
        if not hasattr(given, "transforms"):
            raise WorkbenchError(
                f"The policy gave a {type(given).__name__}, which has no mode. Return its actions"
            ) from None
        return _apply_transforms(given, _mode(given.base_dist))


def _inverse_cdf(given: Any, uniforms: np.ndarray) -> Any:
    import torch
    from torch import distributions

    overridden = {
        name
        for kind in type(given).__mro__
        if not kind.__module__.startswith("torch.")
        for name in vars(kind)
    }
    cannot = WorkbenchError(
        f"We cannot sample from a {type(given).__name__}, since we draw by the inverse CDF. "
        "Give its class an icdf method, or return a TransformedDistribution of a Normal"
    )
    if "icdf" not in overridden:
        if overridden & {"sample", "rsample"}:  # the icdf that it inherits is of another law
            raise cannot
        if isinstance(given, distributions.Independent):
            return _inverse_cdf(given.base_dist, uniforms)
        if isinstance(given, distributions.TransformedDistribution):
            return _apply_transforms(given, _inverse_cdf(given.base_dist, uniforms))
    like = _mode(given)
    if isinstance(given, distributions.Beta):
        from scipy.special import betaincinv

        shapes = as_array(given.concentration1), as_array(given.concentration0)
        return like.new_tensor(betaincinv(*shapes, uniforms))
    precise = torch.from_numpy(uniforms).to(like.device)  # float32 would round some up to 1
    if isinstance(given, distributions.MultivariateNormal):
        noise = torch.special.ndtri(precise).to(like.dtype)
        return given.loc + (given.scale_tril @ noise[..., None])[..., 0]
    try:
        return given.icdf(precise).to(like.dtype)
    except NotImplementedError:
        raise cannot from None


def _apply_transforms(given: Any, values: Any) -> Any:
    for transform in given.transforms:
        values = transform(values)
    return values
