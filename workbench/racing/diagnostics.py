"""Signs that a run trained to its end and yet learnt nothing."""

from workbench.racing.config import config_of
from workbench.racing.stages.encoding import spread_of_z
from workbench.racing.world_model import ACTIVE_DEVIATION
from workbench.store import RunFolder


def active_dimensions(run: RunFolder) -> int | None:
    """Count the dimensions of z that vary with the frame, or return None before stage III."""
    spread = spread_of_z(run, config_of(run).vae.latent)
    if spread is None:
        return None
    _, deviation = spread
    return int((deviation > ACTIVE_DEVIATION).sum())


def warnings(run: RunFolder) -> list[str]:
    """Return what a user must know before trusting this run's scores.

    Args:
        run: A racing run, at any stage of its training. Only its logs are read.

    Returns:
        One message of whole sentences for each problem. The list is empty when all is well.
    """
    if active_dimensions(run) != 0:
        return []
    return [
        f"The VAE has collapsed: 0 of {config_of(run).vae.latent} dimensions of z are active, "
        "so the agent can hardly tell one frame from another. "
        "Train again with a lower kl_weight, or with more frames or epochs."
    ]
