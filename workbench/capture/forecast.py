"""When and where the object of a capture environment, or of a subclass, will arrive."""

from contextlib import nullcontext
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

from workbench.core.global_generators import keeping_global_generators

Motion = tuple[float, float, float, float]  # the object's x and y, and its velocity along each


@dataclass(frozen=True)
class Forecast:
    """The object's flight up to the agent's line, as the environment's `move_object` makes it.

    Attributes:
        motions: By step, up to the first beyond the line.
        step: The step, with its fraction, at which the object crosses the line. If it never does,
            this and `y` are those of its last step.
    """

    motions: dict[int, Motion]
    step: float
    y: float

    def still_holds(self, env: Any) -> bool:
        """Whether the object is where it was expected, or has crossed the line as expected."""
        return env._steps not in self.motions or self.motions[env._steps] == motion_of(env)


def motion_of(env: Any) -> Motion:
    """Return the object's position and velocity."""
    return env.object_x, env.object_y, env.velocity_x, env.velocity_y


def forecast_arrival(env: Any, is_variant: bool) -> Forecast:
    """Fly the object on in a copy of the environment, which is itself left as it was.

    Args:
        is_variant: Whether `move_object` is a subclass's, which may change or draw anything.
    """
    shared = (env.task, env.observation_space, env.action_space, env.spec)
    ahead = deepcopy(env, {id(part): part for part in shared}) if is_variant else copy(env)
    line, height = env.task.agent_x, env.task.field_height
    motions = {ahead._steps: motion_of(ahead)}
    with keeping_global_generators() if is_variant else nullcontext():
        while ahead.object_x < line and ahead._steps < env.task.max_steps:
            x, y, _, velocity_y = motion_of(ahead)
            ahead._steps += 1
            ahead.move_object()
            motions[ahead._steps] = motion_of(ahead)
            if ahead.object_x >= line:
                share = (line - x) / (ahead.object_x - x)
                bounces = not 0 <= y + velocity_y <= height and ahead.velocity_y * velocity_y < 0
                y += share * (velocity_y if bounces else ahead.object_y - y)
                y = height - abs(height - abs(y)) if bounces else y
                return Forecast(motions, ahead._steps - 1 + share, y)
    return Forecast(motions, ahead._steps, ahead.object_y)
