"""The steps of a filmstrip."""

import re
from collections.abc import Sequence

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined
from workbench.export.recipe import MOST_FRAMES
from workbench.runs.lab_types import Landmark

EVENLY, EVENTS = "evenly", "events"
_EVEN_FRAMES = 6  # in a filmstrip whose steps are evenly spaced


def moments_in(text: str) -> tuple[int | str, ...]:
    """Read steps and names of events, such as "0, 5, vanishes"."""
    parts = filter(None, (part.strip() for part in re.split("[,;、]", text)))
    moments: list[int | str] = []
    for part in parts:
        numbers = part.split()
        is_numbers = all(
            number.removeprefix("-").isdecimal() and len(number) < 19 for number in numbers
        )
        moments += map(int, numbers) if is_numbers else [part]
    return tuple(moments)


def steps_of(
    moments: Sequence[int | str], landmarks: Sequence[Landmark], span: tuple[int, int], count: int
) -> dict[int, str]:
    """Find a filmstrip's steps, in order, each with its caption.

    Args:
        moments: Steps, events by name, or "start", "end", "failure", "events" or "evenly".
        landmarks: What happens in the episode.
        span: The first and the last step for "evenly".
        count: How many steps the episode has.
    """
    landmarks = [mark for mark in landmarks if mark.step < count]
    named: dict[str, list[int]] = {}
    for mark in landmarks:
        named.setdefault(mark.name.lower(), []).append(mark.step)
    named |= {
        "start": [0],
        "end": [count - 1],
        "failure": [mark.step for mark in landmarks if mark.is_failure] or [count - 1],
        EVENTS: [mark.step for mark in landmarks] or [count - 1],
        EVENLY: np.linspace(*span, _EVEN_FRAMES).round().astype(int).tolist(),
    }
    steps = set()
    for moment in moments:
        if isinstance(moment, int):
            steps.add(existing_step(moment, count))
        elif (name := moment.strip().lower()) in named:
            steps.update(named[name])
        else:
            choices = ", ".join(named)
            raise WorkbenchError(
                f"This episode has no event {moment!r}; give a step, or one of: {choices}"
            )
    if len(steps) > MOST_FRAMES:
        raise WorkbenchError(f"A filmstrip has at most {MOST_FRAMES} steps, not {len(steps)}")
    return {
        step: joined(
            ": ",
            Message("step {step}", step=step),
            joined(", ", *dict.fromkeys(mark.name for mark in landmarks if mark.step == step)),
        )
        for step in sorted(steps)
    }


def existing_step(step: int, count: int) -> int:
    if not 0 <= step < count:
        raise WorkbenchError(f"There is no step {step}; this episode has 0 to {count - 1}")
    return step
