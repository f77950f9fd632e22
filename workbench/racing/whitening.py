"""A basis in which the controller's inputs are uncorrelated, for the search.

The units of h are highly correlated with each other and with z. A random change of the weights
therefore changes the actions along a few directions only, and CMA-ES needs thousands of generations
to learn that for itself.
"""

import numpy as np

from workbench.compute.blas import one_thread
from workbench.racing.world_model import WorldModel
from workbench.store import RunFolder

_FILES = 8  # of stage III
_LEAST_VARIANCE = 0.15  # added to each direction's, so that one that hardly varies stays small
_BIAS = 0.5
# A small change of the steering crashes the car, while the gas needs a large one to matter.
_STEP_SIZES = (1.0, 8.0, 2.0)  # steer, gas, brake


def search_basis(run: RunFolder, model: WorldModel) -> np.ndarray | None:
    """Return the `basis` of `Evolution` from the first rollouts, or None if it is not whitened."""
    if model.config.controller.search_space == "weights":
        return None
    stage = run.stage("encoding")
    inputs = []
    with one_thread():
        for done in stage.parts()[:_FILES]:
            encoded = stage.load(done)
            activity = model.activity(model.scale_z(encoded["mean"]), encoded["action"])
            inputs.append(activity[np.arange(activity.shape[1]) < encoded["usable"][:, None]])
        basis = whitening_basis(np.concatenate(inputs))
    return np.array([size * basis for size in _STEP_SIZES])


def whitening_basis(inputs: np.ndarray) -> np.ndarray:
    """Return the basis [unit + 1, unit + 1] that whitens z and h [decision, unit], bias last.

    A solution with weights of deviation s changes each control's sum by about s on these inputs.
    """
    variances, directions = np.linalg.eigh(np.cov(inputs, rowvar=False, bias=True))
    variances = np.maximum(variances, 0)
    scales = (variances + _LEAST_VARIANCE) ** -0.5
    scales /= np.sqrt(max((scales**2 * variances).sum(), 1))
    weights = directions * scales @ directions.T
    centring = -weights @ inputs.mean(axis=0)
    return np.block([[weights, centring[:, None]], [np.zeros(len(weights)), _BIAS]])
