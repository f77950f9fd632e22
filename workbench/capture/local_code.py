"""The local code: a number as a bump of activity over a row of units."""

import numpy as np


def centres(top: float, units: int) -> np.ndarray:
    """Return the value at which each unit is most active. The outer two lie beyond [0, top]."""
    return (np.arange(units) - 1) * top / (units - 3)


def encode(value: float, top: float, units: int) -> np.ndarray:
    """Code a value from 0 to `top` as a raised cosine [unit], with at most four units active."""
    spacing = top / (units - 3)
    offset = np.abs(np.clip(value, 0, top) - centres(top, units))
    return np.where(offset < 2 * spacing, 0.5 + 0.5 * np.cos(np.pi * offset / (2 * spacing)), 0.0)
