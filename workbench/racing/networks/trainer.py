"""Adam on a network whose state comes and goes as arrays."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from workbench.core.errors import WorkbenchError
from workbench.racing.config import RacingTrainingConfig
from workbench.racing.networks.device import use_device
from workbench.racing.stages.learning import State

_WARM_UP = 100  # updates
_MOMENTS = {"exp_avg": "first_moment", "exp_avg_sq": "second_moment"}


def prepare(settings: RacingTrainingConfig, seed: int) -> torch.device:
    """Set torch's threads and seed for one job, and return the device to train on."""
    torch.set_num_threads(settings.threads)
    torch.manual_seed(seed)
    return use_device(settings.device)


class AdamTrainer:
    """Adam with a warm-up, which raises a clear error if the network diverges.

    Args:
        network: The network to train. Any weights in `state` replace its own.
        state: What `state()` gave at the end of the last job.
        stage: The stage's name, for the error.
        rate_name: The setting that the error advises lowering.
    """

    def __init__(self, network: nn.Module, state: State, stage: str, rate_name: str) -> None:
        self._given, self._stage, self._rate_name = state, stage, rate_name
        self._weights = {
            name.replace(".", "/"): weight for name, weight in network.named_parameters()
        }
        self._adam = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
        self._updates = int(state["optimiser/updates"][0]) if "optimiser/updates" in state else 0
        if not self._updates:
            return
        for name, weight in self._weights.items():
            weight.detach().copy_(torch.tensor(state[f"weights/{name}"]))
            self._adam.state[weight] = {
                key: torch.tensor(state[f"optimiser/{saved}/{name}"], device=weight.device)
                for key, saved in _MOMENTS.items()
            } | {"step": torch.tensor(float(self._updates), device=weight.device)}

    def check_losses(self, losses: dict[str, Tensor]) -> list[float]:
        """Return the losses as numbers, or raise `WorkbenchError` if any is not finite."""
        values = {name: loss.item() for name, loss in losses.items()}
        if bad := [name for name, value in values.items() if not math.isfinite(value)]:
            raise self._divergence_error(f"its {' and '.join(bad)} loss")
        return list(values.values())

    def step(self, rate: float) -> None:
        """Take one Adam step at `rate`, less any warm-up, and clear the gradients."""
        self._updates += 1
        self._adam.param_groups[0]["lr"] = rate * min(self._updates / _WARM_UP, 1)
        self._adam.step()
        self._adam.zero_grad()

    def state(self) -> State:
        """Return the weights and Adam's moments as arrays, for the next job."""
        state = dict(self._given) | {"optimiser/updates": np.array([self._updates])}
        for name, weight in self._weights.items():
            if not weight.isfinite().all():
                raise self._divergence_error("a weight")
            state[f"weights/{name}"] = weight.detach().cpu().numpy()
            for key, saved in _MOMENTS.items() if self._updates else ():
                state[f"optimiser/{saved}/{name}"] = self._adam.state[weight][key].cpu().numpy()
        return state

    def _divergence_error(self, what: str) -> WorkbenchError:
        return WorkbenchError(
            f"Stage {self._stage} stopped at update {self._updates:,}: {what} became NaN or "
            f"infinite. Its last good state is kept; train again with a lower {self._rate_name}"
        )
