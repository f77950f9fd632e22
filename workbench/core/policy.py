"""A recurrent policy whose state is explicit, so that the lab can read it and change it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from workbench.core.observations import Observations

State = Mapping[str, np.ndarray]  # named groups of units, each [episode, unit]
Weights = dict[str, np.ndarray]


class Policy(Protocol):
    """Plays a batch of episodes. It keeps nothing of them itself, and changes no array it is given.

    Observations come as one array [episode, ...], or for a Dict or a Tuple space as a dict or a
    tuple of such arrays. A group of the state whose name begins with an underscore is carried
    along, but is not recorded and has no neurons. A policy with no state gives an empty dict.

    The state may also be any other nest of arrays, complex ones included, which is flattened to
    named groups. A method with an argument named `previous` is also given the last action, the
    reward and `info`, as a `Previous`.

    A policy may also have:

    - `outputs(observations, state)`, which gives named arrays [episode, ...] to record, such as
      Q values.
    - `stages`, a list of functions like `update` that together do what it does. It is for a
      network in which one group of units feeds another within a step: a clamp or a patch is
      applied after each stage. PyTorch's recurrent modules need none, since the lab hooks them.
    - `forget(state)`, which gives the state for `Forget` where that is not `initial_state`, as
      when the state also carries an input, such as the last action.
    - `carried_units`, the groups on which a `StateMap` acts, where those are not its neurons.
    - `after_other_action(actions, state)`, for a state that holds the action which its update
      expected. It gives the state to carry when an intervention has changed that action.
    - `weights`, `connections` and `with_weights(weights)`, which allow weight maps and cuts. They
      are its arrays by name, a list of `Connection`, and a copy of the policy with other weights.
    """

    def initial_state(self, n: int) -> State:
        """Return the state of `n` episodes that have not begun."""
        ...

    def update(self, observations: Observations, state: State) -> State:
        """Return the state after seeing `observations` [episode, ...]."""
        ...

    def action(self, observations: Observations, state: State) -> Any:
        """Return the actions [episode, ...], from the state that `update` gave.

        It may give a `torch.distributions` object in their place, and must not sample itself.
        """
        ...


@dataclass(frozen=True)
class Connection:
    """A weight matrix whose senders are all the neurons.

    Attributes:
        weight: The name of an array [receiver, neuron] among the weights.
        bias: The name of an array [receiver] that is added to its product.
        receivers: For each row, a neuron's number or an output's name.
    """

    weight: str
    bias: str
    receivers: Sequence[int | str]
