"""A network as a dynamical system, with its input held constant."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Dynamics:
    """A network's update as a dynamical system, with its input held constant.

    The variables are all that the network carries from step to step, as one vector.

    Attributes:
        update: From states [state, variable] to those one step later.
        visited: [state, variable]: states that the network passes through when it plays.
        activity: From states to their neurons [state, neuron], where those are not the variables.
        context: Gives a block within which many calls of `update` are quicker.
        steps_per_update: For how many of the task's steps each update stands.
    """

    update: Callable[[np.ndarray], np.ndarray]
    visited: np.ndarray
    activity: Callable[[np.ndarray], np.ndarray] = lambda states: states
    context: Callable[[], AbstractContextManager[object]] = nullcontext
    steps_per_update: int = 1
