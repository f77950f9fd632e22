"""A plain PyTorch recurrent model as a `Policy`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from workbench.core.errors import WorkbenchError
from workbench.core.observations import Observations
from workbench.core.policy import State

TorchState = Any  # a tensor, or for an LSTM the tuple (h, c)


class TorchPolicy:
    """Makes a `Policy` of `nn.RNN`, `nn.GRU` or `nn.LSTM`, of their cells, or of your own step.

        policy = TorchPolicy(model.gru, action=lambda obs, h: model.head(h[-1]).argmax(-1))

    All three functions take the observations as a tensor [episode, ...], or a dict or a tuple of
    tensors, and the state as torch lays it out: [episode, unit] for a cell, [layer, episode, unit]
    for the others, and for an LSTM a tuple (h, c). They run without gradients.

    Args:
        step: A recurrent module, which is given the observations as they are. Or a function
            `step(observations, state)` that returns the new state alone.
        first_state: The state of one episode that has not begun. For a module, it is zeros
            unless given.
        action: `action(observations, state)` returns the actions [episode, ...] from the new state.
            If it returns a `torch.distributions` object, its mode is taken, and a categorical
            one's probabilities are recorded.
        outputs: `outputs(observations, state)` returns named tensors [episode, ...] to record,
            such as "value".
    """

    def __init__(
        self,
        step: nn.Module | Callable[[Any, TorchState], TorchState],
        first_state: TorchState | None = None,
        *,
        action: Callable[[Any, TorchState], Any],
        outputs: Callable[[Any, TorchState], Mapping[str, Tensor]] | None = None,
    ) -> None:
        self._step = step
        self._action = action
        self._outputs = outputs
        first = _zero_state(step) if first_state is None else first_state
        self._is_tuple = isinstance(first, tuple | list)
        self._first = [_of_one_episode(part) for part in (first if self._is_tuple else [first])]
        letters = (
            ["h", "c"] if len(self._first) <= 2 else [f"s{n}" for n in range(len(self._first))]
        )
        self._names = [
            group_names(letter, len(part) if part.ndim == 3 else 1)
            for letter, part in zip(letters, self._first, strict=False)
        ]

    def initial_state(self, n: int) -> State:
        return self._to_numpy([part.repeat_interleave(n, dim=-2) for part in self._first])

    @torch.no_grad()
    def update(self, observations: Observations, state: State) -> State:
        seen, before = self._to_tensors(observations), self._to_torch(state)
        after = _advance(self._step, seen, before)
        parts = list(after) if isinstance(after, tuple | list) else [after]
        if _shapes(after) != _shapes(before):
            raise WorkbenchError(
                f"The step function was given a state of shape {_shapes(before)}, and returned "
                f"{_shapes(after)}. It must return the new state alone"
            )
        return self._to_numpy(parts)

    @torch.no_grad()
    def action(self, observations: Observations, state: State) -> np.ndarray:
        chosen = self._action(self._to_tensors(observations), self._to_torch(state))
        is_distribution = isinstance(chosen, torch.distributions.Distribution)
        return _to_array(chosen.mode if is_distribution else chosen)

    @torch.no_grad()
    def outputs(self, observations: Observations, state: State) -> dict[str, np.ndarray]:
        arguments = self._to_tensors(observations), self._to_torch(state)
        named = dict(self._outputs(*arguments)) if self._outputs else {}
        if isinstance(chosen := self._action(*arguments), torch.distributions.Categorical):
            named.setdefault("probabilities", chosen.probs)
        return {name: _to_array(values) for name, values in named.items()}

    def _to_tensors(self, observations: Observations) -> Any:
        """Floats take the state's type. Integers stay integers, and text stays an array."""
        if isinstance(observations, dict):
            return {key: self._to_tensors(part) for key, part in observations.items()}
        if isinstance(observations, tuple):
            return tuple(map(self._to_tensors, observations))
        if observations.dtype.kind not in "biuf":
            return observations
        like = self._first[0]
        dtype = like.dtype if observations.dtype.kind == "f" else None
        return torch.tensor(observations, dtype=dtype, device=like.device)

    def _to_torch(self, state: State) -> TorchState:
        parts = []
        for names, first in zip(self._names, self._first, strict=True):
            layers = first.new_tensor(np.array([state[name] for name in names]))
            parts.append(layers if first.ndim == 3 else layers[0])
        return tuple(parts) if self._is_tuple else parts[0]

    def _to_numpy(self, parts: list[Tensor]) -> State:
        state: dict[str, np.ndarray] = {}
        for names, part in zip(self._names, parts, strict=True):
            state.update(zip(names, _to_array(part).reshape(-1, *part.shape[-2:]), strict=True))
        return state


def group_names(letter: str, layers: int) -> list[str]:
    """Such as ["h"] for one layer, and ["h1", "h2"] for two."""
    return [letter] if layers == 1 else [f"{letter}{layer + 1}" for layer in range(layers)]


def _advance(step: Any, seen: Any, state: TorchState) -> TorchState:
    if not isinstance(step, nn.RNNBase | nn.RNNCellBase):
        return step(seen, state)
    if not isinstance(seen, Tensor) or seen[0].numel() != step.input_size:
        found = f"has {seen[0].numel()}" if isinstance(seen, Tensor) else "has several parts"
        raise WorkbenchError(
            f"The {type(step).__name__} takes {step.input_size} inputs, but an observation "
            f"{found}. Give TorchPolicy a step function that encodes it"
        )
    inputs = seen.reshape(len(seen), -1).to(next(step.parameters()).dtype)
    if isinstance(step, nn.RNNCellBase):
        return step(inputs, state)
    was_training = step.training
    step.training = False  # no dropout
    try:
        return step(inputs.unsqueeze(int(step.batch_first)), state)[1]
    finally:
        step.training = was_training


def _zero_state(step: object) -> TorchState:
    if not isinstance(step, nn.RNNBase | nn.RNNCellBase):
        raise WorkbenchError("TorchPolicy needs first_state, unless step is a recurrent module")
    if getattr(step, "bidirectional", False):
        raise WorkbenchError("A bidirectional module reads the future, so it cannot be a policy")
    zeros = next(step.parameters()).new_zeros
    layers = (step.num_layers,) if isinstance(step, nn.RNNBase) else ()
    h = zeros((*layers, 1, getattr(step, "proj_size", 0) or step.hidden_size))
    is_lstm = isinstance(step, nn.LSTM | nn.LSTMCell)
    return (h, zeros((*layers, 1, step.hidden_size))) if is_lstm else h


def _of_one_episode(part: object) -> Tensor:
    """[1, unit] or [layer, 1, unit]"""
    if isinstance(part, Tensor) and part.ndim == 1:
        part = part[None]
    if not isinstance(part, Tensor) or part.ndim not in (2, 3) or part.shape[-2] != 1:
        raise WorkbenchError(
            f"first_state must be one episode's, [1, unit] or [layer, 1, unit], not {_shapes(part)}"
        )
    return part.detach()


def _shapes(state: object) -> object:
    if isinstance(state, tuple | list):
        return tuple(map(_shapes, state))
    return list(state.shape) if isinstance(state, Tensor) else type(state).__name__


def _to_array(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)
