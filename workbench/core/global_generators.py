"""The global random generators of Python, numpy and PyTorch, which belong to the user."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def keeping_global_generators() -> Iterator[None]:
    """Leave the generators as they were, whatever the block draws or seeds."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state() if torch else None
    cuda_states = torch.cuda.get_rng_state_all() if torch and torch.cuda.is_initialized() else []
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)
            torch.cuda.set_rng_state_all(cuda_states)
        elif "torch" in sys.modules:  # the block imported it, so the user has never seeded it
            sys.modules["torch"].seed()


def generator_states() -> bytes:
    """Return a value that differs once anything has been drawn from one of the generators."""
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state().numpy() if torch else None
    return pickle.dumps((random.getstate(), np.random.get_state(), torch_state))
