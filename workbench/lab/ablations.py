"""Turning an intervention into held activity, and into the same one on random neurons."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np

from workbench.core.interventions import Intervention

CONTROLS = 20


def clamped(intervention: Intervention, means: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[step, neuron]: where each is held at these steps, and NaN where it is free."""
    values = means if intervention.value is None else np.full_like(means, intervention.value)
    return restricted(np.broadcast_to(values, (len(steps), len(means))), intervention, steps)


def restricted(activity: np.ndarray, intervention: Intervention, steps: np.ndarray) -> np.ndarray:
    """Activity of [..., step, neuron], with NaN outside the intervention's neurons and steps."""
    when = (intervention.first_step <= steps) & (steps <= intervention.last_step)
    who = np.isin(np.arange(activity.shape[-1]), intervention.neurons)
    return np.where(when[:, None] & who, activity, np.nan).astype(np.float32)


def on_random_neurons(
    intervention: Intervention, among: range, most: int = CONTROLS
) -> list[Intervention]:
    """The same on as many other neurons, in up to `most` different ways."""
    spared = {
        *intervention.neurons,
        *([intervention.receiver] if intervention.on_connections else []),
    }
    others, size = [neuron for neuron in among if neuron not in spared], len(intervention.neurons)
    groups: set[tuple[int, ...]] = (
        set(combinations(others, size)) if comb(len(others), size) <= most else set()
    )
    rng = np.random.default_rng(0)
    while len(groups) < min(comb(len(others), size), most):
        groups.add(tuple(sorted(rng.choice(others, size, replace=False).tolist())))
    return [replace(intervention, neurons=group) for group in sorted(groups)]
