"""The true signals from which a capture network's state can be rebuilt."""

from collections.abc import Mapping

import numpy as np

from workbench.core.followers import Follower, Witnessed

TRUE_SIGNALS = (
    "arrival step", "arrival offset", "arrival y", "agent y", "speed", "angle", "object x",
    "object y",
)  # fmt: skip


def true_signals(info: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `TRUE_SIGNALS` [row], from columns that are named as in the environment's `info`."""
    signals = {name.replace("_", " "): values for name, values in info.items()}
    signals["arrival offset"] = signals["arrival y"] - signals["agent y"]
    return {name: signals[name] for name in TRUE_SIGNALS}


def given_true_signals(follower: Follower) -> Follower:
    """Return a follower of the plain environment that is also told the `TRUE_SIGNALS`."""

    def follow(now: Witnessed) -> np.ndarray | None:
        def signals() -> dict[str, np.ndarray]:
            info = now.signals()
            return {**info, **true_signals(info)}

        return follower(now._replace(signals=signals))

    return follow
