"""Gradient steps by Adam, and for the hidden layers' matrices by Muon.

Muon is from Jordan and others, *Muon: An optimizer for hidden layers in neural networks*. torch has
classes for both, but they import its compiler, which takes longer than a short run's training.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam

_MOMENTUM = 0.9
_ADAM_STEP_SIZE = 0.2  # its usual root mean square, which Muon matches so that one rate suits both
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Optimiser:
    """Muon for some matrices and Adam for the rest, with its state in a few named tensors.

    Args:
        parameters: What it changes, by name.
        by_muon: The names of the matrices that Muon steps. Adam steps all the others.

    Attributes:
        state: All that it remembers, by name.
    """

    def __init__(self, parameters: Mapping[str, Tensor], by_muon: list[str]) -> None:
        self._by_muon = {name: parameters[name] for name in by_muon}
        self._by_adam = {name: parameters[name] for name in parameters if name not in by_muon}
        self.state = {"steps": torch.zeros(len(self._by_adam))}
        for name, weights in parameters.items():
            self.state[f"first/{name}"] = torch.zeros_like(weights)
            if name in self._by_adam:
                self.state[f"second/{name}"] = torch.zeros_like(weights)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update every parameter from its gradient, at the learning rate `rate`."""
        for name, weights in self._by_muon.items():
            assert weights.grad is not None
            momentum = self.state[f"first/{name}"].lerp_(weights.grad, 1 - _MOMENTUM)
            direction = orthogonalise(weights.grad.lerp(momentum, _MOMENTUM))  # as Nesterov does
            weights.sub_(direction, alpha=rate * _ADAM_STEP_SIZE * max(weights.shape) ** 0.5)
        adam(
            list(self._by_adam.values()),
            [weights.grad for weights in self._by_adam.values()],  # type: ignore[misc]
            [self.state[f"first/{name}"] for name in self._by_adam],
            [self.state[f"second/{name}"] for name in self._by_adam],
            [],
            list(self.state["steps"]),
            fused=True,
            amsgrad=False,
            beta1=_MOMENTUM,
            beta2=0.999,
            lr=rate,
            weight_decay=0,
            eps=1e-5,
            maximize=False,
        )


def orthogonalise(matrix: Tensor) -> Tensor:
    """Return the matrix with all its singular values near 1, by five Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x
