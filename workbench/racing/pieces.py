"""A large batch of the MDN-RNN is cut into pieces, whose gradients are added up."""

import math

from workbench.racing.config import RacingConfig

_STEPS_ON_A_CPU = 2_400  # in a piece; larger ones are slower there
_STEPS_ON_A_GPU = 9_600
_MOST_AT_ONCE = 16  # bounds the memory


def rollouts_in_a_piece(config: RacingConfig) -> int:
    """Return how many rollouts one piece holds on the run's device."""
    steps = _STEPS_ON_A_CPU if config.training.device == "cpu" else _STEPS_ON_A_GPU
    return max(steps // config.decisions, 1)


def pieces_at_once(config: RacingConfig) -> int:
    """Return how many pieces run at once. Each has a thread, as an LSTM's steps are small."""
    if config.training.device != "cpu":
        return 1
    pieces = math.ceil(config.rnn_batch / rollouts_in_a_piece(config))
    return min(config.training.threads, pieces, _MOST_AT_ONCE)
