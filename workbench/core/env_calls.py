"""Calling a user's environment, and saying so when it is written for the old `gym` package."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from workbench.core.errors import DetailedError, WorkbenchError
from workbench.core.user_errors import user_code

USE_SHIMMY = (
    "Port it to Gymnasium, or wrap it with shimmy: GymV26CompatibilityV0(env=env), or "
    "GymV21CompatibilityV0(env=env) if its step gives four values"
)
_OLD_INTERFACE = f"It seems to have the interface of the old gym package. {USE_SHIMMY}"
# What Python says when we, or one of Gymnasium's wrappers, call that interface.
_SYMPTOMS = r"expected 5, got 4|reset\(\) got an unexpected keyword argument '(seed|options)'"


@contextmanager
def running_environment() -> Iterator[None]:
    """Turn an exception in the user's environment into an error that names its cause."""
    try:
        with user_code("The environment"):
            yield
    except DetailedError as error:
        if re.search(_SYMPTOMS, str(error)):
            raise DetailedError(f"{error}. {_OLD_INTERFACE}", error.details) from error
        raise


def reset(env: Any, start: Any) -> tuple[Any, Mapping[str, Any] | None]:
    """Begin an episode, from a seed or from a numpy record whose fields are the `options`."""
    if names := getattr(getattr(start, "dtype", None), "names", None):
        outcome = env.reset(seed=0, options=dict(zip(names, start, strict=True)))
    else:
        outcome = env.reset(seed=int(start))
    is_pair = isinstance(outcome, tuple | list) and len(outcome) == 2
    if not is_pair or not isinstance(outcome[1], Mapping | None):
        raise WorkbenchError(
            f"The environment's reset must give the observation and info. {_OLD_INTERFACE}"
        )
    return outcome[0], outcome[1]
