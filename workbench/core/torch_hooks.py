"""Changing neurons inside a PyTorch step, before anything else has read them.

`nn.RNN`, `nn.GRU`, `nn.LSTM` and their cells each end in one torch operation. A
`TorchFunctionMode` hooks that operation, runs it layer by layer, and edits each layer's state in
between, and an LSTM's c before its h. The user's modules are not touched.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from workbench.core.nests import as_array

_CELLS = {torch.gru_cell, torch.lstm_cell, torch.rnn_relu_cell, torch.rnn_tanh_cell}
_RECURRENT = _CELLS | {torch.gru, torch.lstm, torch.rnn_relu, torch.rnn_tanh}
_MARKED_UPDATES = 3  # so that even bfloat16 has enough values to tell all units apart


class Site(NamedTuple):
    """Where one layer's h or c is computed. `call` counts a step's recurrent operations."""

    call: int
    layer: int
    part: str


Sites = Mapping[Site, np.ndarray]  # [unit]: the neuron that each unit is, or -1 if it is none
Edit = Callable[[Site, Tensor], Tensor]  # of activity [..., episode, unit]


def find_sites(update: Callable[[], np.ndarray]) -> Sites:
    """Find out which neurons of a policy's state each recurrent layer computes.

    Every layer's result is replaced by random marks, which are then looked for in the state. So
    the state may hold the layers in any order and any nest.

    Args:
        update: Runs one step, and returns the new activity [episode, neuron].
    """
    rng = np.random.default_rng(0)
    marks: dict[Site, list[np.ndarray]] = {}

    def mark(site: Site, activity: Tensor) -> Tensor:
        marked = activity.new_tensor(rng.uniform(-1, 1, tuple(activity.shape)))
        marks.setdefault(site, []).append(as_array(marked.flatten(0, -2)).astype(float))
        return marked

    states = []
    for _ in range(_MARKED_UPDATES):
        with _Hooks(mark):
            states.append(update().astype(float))
    columns = np.concatenate(states).T
    # Of two neurons that hold one unit, the first is that unit, and the other a copy.
    neuron_of = {column.tobytes(): n for n, column in reversed(list(enumerate(columns)))}
    sites = {
        site: np.array([neuron_of.get(unit.tobytes(), -1) for unit in np.concatenate(rows).T])
        for site, rows in marks.items()
    }
    return {site: neurons for site, neurons in sites.items() if (neurons >= 0).any()}


def make_hooks(sites: Sites, imposed: np.ndarray) -> TorchFunctionMode | None:
    """Return a context for one step, in which neurons take the values `imposed`.

    Args:
        sites: What `find_sites` gave.
        imposed: [episode or 1, neuron], with NaN where a neuron is free.

    Returns:
        The context, which can be entered again for each step. None if no site is changed.
    """
    wanted = {}
    for site, neurons in sites.items():
        values = torch.from_numpy(np.where(neurons < 0, np.nan, imposed[:, neurons]))
        if not (is_free := values.isnan()).all():
            wanted[site] = is_free, values

    def edit(site: Site, activity: Tensor) -> Tensor:
        if site not in wanted:
            return activity
        is_free, values = wanted[site]
        if values.dtype != activity.dtype or values.device != activity.device:
            is_free, values = wanted[site] = is_free.to(activity.device), values.to(activity)
        return torch.where(is_free, activity, values)

    return _Hooks(edit, wanted) if wanted else None


class _Hooks(TorchFunctionMode):
    """Applies an edit inside the recurrent operations that have these sites, or inside all."""

    def __init__(self, edit: Edit, sites: Collection[Site] = ()) -> None:
        self._edit = edit
        self._sites = sites
        self._calls = {site.call for site in sites}

    def __enter__(self) -> Any:
        self._call = -1
        return super().__enter__()

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in _RECURRENT:
            self._call += 1
            if not kwargs and (not self._calls or self._call in self._calls):
                return self._cell(func, *args) if func in _CELLS else self._stack(func, *args)
        return func(*args, **kwargs or {})

    def _cell(self, operation: Any, inputs: Tensor, before: Any, *weights: Any) -> Any:
        if operation is not torch.lstm_cell:
            return self._edit(Site(self._call, 0, "h"), operation(inputs, before, *weights))
        if self._edits_cell(0):
            h, c = self._lstm_step(0, inputs, before, weights)
        else:
            h, c = operation(inputs, before, *weights)
        return self._edit(Site(self._call, 0, "h"), h), c

    def _stack(self, operation: Any, *arguments: Any) -> Any:
        """Run a recurrent module layer by layer, and edit each layer's state.

        Only one step forward in time can be a policy's update, so other calls run unchanged.
        """
        inputs, before, weights, has_bias, layers, dropout, trains, two_way, batch_first = arguments
        is_packed = not isinstance(has_bias, bool)
        if is_packed or two_way or (trains and dropout) or inputs.shape[int(batch_first)] != 1:
            return operation(*arguments)
        inputs = inputs.transpose(0, 1) if batch_first else inputs
        size = len(weights) // layers
        options = (has_bias, 1, 0.0, trains, False, False)
        hs, cs = [], []
        for layer in range(layers):  # each tensor is [1, episode, unit]
            layer_weights, one = weights[layer * size : (layer + 1) * size], slice(layer, layer + 1)
            if operation is torch.lstm:
                last = before[0][one], before[1][one]
                if self._edits_cell(layer):
                    layer_weights = (
                        layer_weights
                        if has_bias
                        else [*layer_weights[:2], None, None, *layer_weights[2:]]
                    )
                    h, c = self._lstm_step(layer, inputs, last, layer_weights)
                else:
                    _, h, c = operation(inputs, last, layer_weights, *options)
                cs.append(c)
            else:
                _, h = operation(inputs, before[one], layer_weights, *options)
            inputs = self._edit(Site(self._call, layer, "h"), h)
            hs.append(inputs)
        outputs = inputs.transpose(0, 1) if batch_first else inputs
        return outputs, *(torch.cat(part) for part in (hs, cs) if part)

    def _edits_cell(self, layer: int) -> bool:
        return not self._sites or Site(self._call, layer, "c") in self._sites

    def _lstm_step(
        self, layer: int, inputs: Tensor, before: Sequence[Tensor], weights: Any
    ) -> tuple[Tensor, Tensor]:
        """Return one LSTM layer's h and c, with c edited before h reads it."""
        padded: list[Any] = [*weights, None, None, None]
        w_input, w_hidden, b_input, b_hidden, projection = padded[:5]
        gates = linear(inputs, w_input, b_input) + linear(before[0], w_hidden, b_hidden)
        write, keep, _, read = gates.sigmoid().chunk(4, -1)
        c = keep * before[1] + write * gates.chunk(4, -1)[2].tanh()
        c = self._edit(Site(self._call, layer, "c"), c)
        h = read * c.tanh()
        return h if projection is None else linear(h, projection), c
