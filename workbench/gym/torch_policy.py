"""A PyTorch recurrent model as a `Policy`."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from workbench.core.distributions import distribution_in
from workbench.core.errors import WorkbenchError
from workbench.core.nests import Nest, StateLayout, as_array, leaves, map_arrays
from workbench.core.observations import Observations
from workbench.core.policy import State
from workbench.core.previous import Previous, takes_previous
from workbench.gym.torch_modules import EvalMode

FirstState = Nest | Callable[[int], Nest]


class _TorchFunctions:
    """Calls a user's functions with tensors, in eval mode and without gradients.

    Attributes:
        takes_previous: Whether any of the functions has an argument named `previous`.
    """

    def __init__(self, first_state: FirstState, functions: list[Any], model: object = None) -> None:
        self._first = first_state if callable(first_state) else partial(_repeat_state, first_state)
        with torch.no_grad():
            one = self._first(1)
            self._layout = StateLayout(one, self._first(2))
        owners = [getattr(function, "__self__", function) for function in functions]
        modules = [owner for owner in (model, *owners) if isinstance(owner, nn.Module)]
        self._eval_mode = EvalMode(modules)
        self._taking_previous = list(filter(takes_previous, functions))
        self.takes_previous = bool(self._taking_previous)
        weights = model.parameters() if isinstance(model, nn.Module) else ()
        candidates = map(torch.as_tensor, (*weights, *leaves(one).values(), 0.0))
        like = next(part for part in candidates if part.is_floating_point() or part.is_complex())
        self._dtype, self._device = like.real.dtype, like.device
        self._types = [
            (part.device, part.dtype) for part in map(torch.as_tensor, leaves(one).values())
        ]

    @torch.no_grad()
    def initial_state(self, n: int) -> State:
        return map_arrays(np.copy, self._layout.to_groups(self._first(n), n))  # type: ignore[no-any-return]

    def _call(
        self, function: Any, observations: Observations, state: State, previous: Previous | None
    ) -> Any:
        seen = map_arrays(self._to_tensor, observations)
        types = iter(self._types)
        nested_state = self._layout.to_nest(
            state, lambda array: torch.from_numpy(array).to(*next(types))
        )
        more = {}
        if function in self._taking_previous:
            more["previous"] = map_arrays(self._to_tensor, previous)
        with torch.no_grad(), self._eval_mode:
            return function(seen, nested_state, **more)

    def _to_groups(self, state: Nest, observations: Observations) -> State:
        return self._layout.to_groups(state, len(next(iter(leaves(observations).values()))))

    def _to_tensor(self, array: np.ndarray) -> Any:
        """Convert an array to a tensor. Floats take the model's type, and text stays an array."""
        if array.dtype.kind not in "biuf":
            return array
        dtype = self._dtype if array.dtype.kind == "f" else None
        return torch.from_numpy(array.copy()).to(self._device, dtype)


class TorchPolicy(_TorchFunctions):
    """Makes a `Policy` of a PyTorch model. `from_forward` is the simplest way to make one.

    This constructor is for a model whose update and choice of action are apart:

        policy = TorchPolicy(model.gru, action=lambda obs, h: model.head(h[-1]).argmax(-1))

    All three functions take the observations and the state, and may take `previous`, as the
    function of `from_forward` does. A module's state is as torch lays it out: [episode, unit] for
    a cell, [layer, episode, unit] for the others, and for an LSTM a tuple (h, c).

    Args:
        step: `nn.RNN`, `nn.GRU`, `nn.LSTM` or one of their cells, which is given the observations
            as they are. Or a function `step(observations, state)` that returns the new state alone.
        first_state: As for `from_forward`. For a module, it is zeros unless given.
        action: `action(observations, state)` returns the actions [episode, ...] from the new state,
            or their distribution. It must not run the update again.
        outputs: `outputs(observations, state)` returns named tensors [episode, ...] to record,
            such as "value".
    """

    def __init__(
        self,
        step: nn.Module | Callable[..., Nest],
        first_state: FirstState | None = None,
        *,
        action: Callable[..., Any],
        outputs: Callable[..., Mapping[str, Tensor]] | None = None,
    ) -> None:
        is_recurrent = isinstance(step, nn.RNNBase | nn.RNNCellBase)
        self._step = partial(_run_module, step) if is_recurrent else step
        self._action = action
        self._outputs = outputs
        first = _zero_state(step) if first_state is None else first_state
        super().__init__(first, [self._step, action, outputs], step if is_recurrent else None)

    @staticmethod
    def from_forward(
        act: Callable[..., Any], first_state: FirstState, *, model: nn.Module | None = None
    ) -> "ForwardPolicy":
        """Make a policy of the one function that gives both the action and the new state.

        The lab hooks `nn.RNN`, `nn.GRU`, `nn.LSTM` and their cells, and changes their neurons
        before anything reads them. Of any other state it can change only what is carried to the
        next step, and each of its results then says so.

        Args:
            act: `act(observations, state)` plays one step of a batch of episodes. Observations are
                a tensor [episode, ...], or a dict or a tuple of tensors. It returns the actions
                [episode, ...] or their `torch.distributions` object, then the new state, and
                optionally a dict of tensors [episode, ...] to record, such as "value". If it has
                an argument named `previous`, that gets the last `action`, `reward` and `info`.
            first_state: The state of one episode that has not begun, as a tensor or any nest of
                tensors, such as [1, unit] or [layer, 1, unit]. Or a function that gives the first
                state of n episodes.
            model: The module to keep in eval mode. Observations take its type and device.

        Example:
            >>> import torch
            >>> gru, head = torch.nn.GRU(4, 32), torch.nn.Linear(32, 2)
            >>> def act(observations, state):
            ...     features, state = gru(observations[None], state)
            ...     return head(features[0]).argmax(-1), state
            >>> policy = workbench.TorchPolicy.from_forward(act, torch.zeros(1, 1, 32))
            >>> len(workbench.GymRunner("CartPole-v1", policy).rollout([0, 1]))
            2
        """
        return ForwardPolicy(act, first_state, model)

    def update(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> State:
        """Return the state after one step on these observations."""
        return self._to_groups(self._call(self._step, observations, state, previous), observations)

    def action_or_distribution(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> Any:
        """Return what the user's `action` function gives for the new state."""
        return self._call(self._action, observations, state, previous)

    def action(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> np.ndarray:
        """Return the actions [episode, ...], which are the mode if there is a distribution."""
        choice = self.action_or_distribution(observations, state, previous)
        distribution = distribution_in(choice, None)
        return distribution.mode if distribution else as_array(choice)

    def outputs(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> dict[str, np.ndarray]:
        """Return the named arrays [episode, ...] to record."""
        named = self._call(self._outputs, observations, state, previous) if self._outputs else {}
        return {name: as_array(values) for name, values in named.items()}


class ForwardPolicy(_TorchFunctions):
    """The policy that `TorchPolicy.from_forward` makes, for `record` and `GymRunner`."""

    def __init__(self, act: Callable[..., Any], first_state: FirstState, model: object) -> None:
        if first_state is None:
            raise WorkbenchError(
                "from_forward needs the first state itself, and not None: give zeros, such as "
                "torch.zeros(layers, 1, units) for a GRU, and a pair of them for an LSTM"
            )
        self._act = act
        super().__init__(first_state, [act], model)

    def update_and_act(
        self, observations: Observations, state: State, previous: Previous | None = None
    ) -> tuple[State, Any, Mapping[str, Any]]:
        """Return the new state, the actions or their distribution, and the outputs to record."""
        result = self._call(self._act, observations, state, previous)
        parts: list[Any] = [*result, {}][:3] if isinstance(result, tuple | list) else []
        if len(parts) != 3 or len(result) > 3 or not isinstance(parts[2], Mapping):
            raise WorkbenchError(
                "The function of from_forward must return the action and then the new state, and "
                'may add a dict to record, as in: return action, state, {"value": value}'
            )
        choice, after, outputs = parts
        return self._to_groups(after, observations), choice, outputs


def _run_module(module: Any, seen: Any, state: Nest) -> Nest:
    episodes, *shape = seen.shape if isinstance(seen, Tensor) else (0, 0)
    if math.prod(shape) != module.input_size:
        found = f"has {math.prod(shape)}" if episodes else "has several parts"
        raise WorkbenchError(
            f"The {type(module).__name__} takes {module.input_size} inputs, but an observation "
            f"{found}. Give TorchPolicy a step function that encodes it"
        )
    if not seen.is_floating_point():
        seen = seen.to(next(module.parameters()).dtype)
    if isinstance(module, nn.RNNCellBase):
        return module(seen.view(episodes, -1), state)
    sequence = seen.view(episodes, 1, -1) if module.batch_first else seen.view(1, episodes, -1)
    return module(sequence, state)[1]


def _zero_state(step: object) -> Nest:
    if not isinstance(step, nn.RNNBase | nn.RNNCellBase):
        raise WorkbenchError("TorchPolicy needs first_state, unless step is a recurrent module")
    if getattr(step, "bidirectional", False):
        raise WorkbenchError("A bidirectional module reads the future, so it cannot be a policy")
    zeros = next(step.parameters()).new_zeros
    layers = (step.num_layers,) if isinstance(step, nn.RNNBase) else ()
    h = zeros((*layers, 1, getattr(step, "proj_size", 0) or step.hidden_size))
    is_lstm = isinstance(step, nn.LSTM | nn.LSTMCell)
    return (h, zeros((*layers, 1, step.hidden_size))) if is_lstm else h


def _repeat_state(first_state: Nest, episodes: int) -> Nest:
    """Repeat one episode's state. Its axis is the middle one of three, or the first of length 1."""

    def repeated(part: object) -> Tensor:
        if not isinstance(part, Tensor):
            raise WorkbenchError(f"first_state must hold tensors, and not a {type(part).__name__}")
        shape = list(part.shape)
        if part.ndim < 2:
            return part.expand(episodes, *shape)
        if 1 not in shape:
            raise WorkbenchError(
                f"first_state must be one episode's, such as [1, unit] or [layer, 1, unit], "
                f"not {shape}"
            )
        shape[1 if part.ndim == 3 and shape[1] == 1 else shape.index(1)] = episodes
        return part.expand(shape)

    return map_arrays(repeated, first_state)
