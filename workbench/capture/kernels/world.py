"""The task's rules, compiled. `environment.py` states them plainly; a test compares the two."""

import math
from typing import Any, NamedTuple

import numpy as np

from workbench.capture.constants import CATCH, DOWN, UP
from workbench.compute.jit import inline

Scenario = Any  # one record of scenarios.SCENARIO
Task = Any  # a TaskConfig as one record; see `as_record`


class State(NamedTuple):
    """The object's position and velocity, and the agent's y."""

    x: float
    y: float
    velocity_x: float
    velocity_y: float
    agent_y: float


@inline
def launch(task: Task, scenario: Scenario) -> State:
    """Return the state with which a scenario begins."""
    angle = math.radians(scenario.angle)
    velocity_x, velocity_y = scenario.speed * math.cos(angle), scenario.speed * math.sin(angle)
    return State(0.0, task.field_height / 2, velocity_x, velocity_y, scenario.agent_y)


@inline
def distance(task: Task, state: State) -> float:
    """Return the distance between the object and the agent."""
    return math.sqrt((state.x - task.agent_x) ** 2 + (state.y - state.agent_y) ** 2)


@inline
def act(task: Task, state: State, action: int, step: int) -> tuple[State, float, bool]:
    """Take an action. Return the next state, the reward, and whether the episode is over."""
    if action == CATCH:
        closeness = 1 - distance(task, state) / task.catch_radius
        if closeness > 0:
            return state, task.edge_reward + closeness * (task.best_reward - task.edge_reward), True
        return state, task.miss_reward, True

    x, y, velocity_x, velocity_y, agent_y = state
    if action == UP:
        agent_y = min(agent_y + task.agent_step, task.field_height)
    elif action == DOWN:
        agent_y = max(agent_y - task.agent_step, 0.0)
    x, y = x + velocity_x, y + velocity_y
    if y < 0 or y > task.field_height:
        y = -y if y < 0 else 2 * task.field_height - y
        velocity_x, velocity_y = task.bounce * velocity_x, -task.bounce * velocity_y
    over = x > task.field_width or step + 1 == task.max_steps
    return State(x, y, velocity_x, velocity_y, agent_y), task.escape_reward if over else 0.0, over


@inline
def _sine(x: float) -> float:
    """Return sin(x) on [0, π/2] by Taylor's series. A library call would spill every register."""
    series = 1.0
    for n in (10, 8, 6, 4, 2):
        series = 1 - series * (x * x * (1 / (n * (n + 1))))
    return x * series


@inline
def _encode(
    value: float,
    top: float,
    count: int,
    offset: int,
    units: np.ndarray,
    values: np.ndarray,
    slot: int,
) -> None:
    # The four active bumps are a quarter period apart, so one sine and one cosine give them all.
    position = value / top * (count - 3)
    first = min(int(position), count - 4)
    phase = math.pi / 2 * (position - first)
    sine, cosine = _sine(phase), _sine(math.pi / 2 - phase)
    for k, wave in enumerate((-sine, cosine, sine, -cosine)):
        units[slot + k] = offset + first + k
        values[slot + k] = 0.5 + 0.5 * wave


@inline
def observe(
    task: Task, scenario: Scenario, state: State, units: np.ndarray, values: np.ndarray
) -> int:
    """List the inputs that are active, with their values, and return how many there are."""
    invisible = scenario.invisible_from <= state.x <= scenario.invisible_to
    if invisible and task.blank_all:
        return 0
    agent_offset = task.x_units + task.y_units
    _encode(state.agent_y, task.field_height, task.y_units, agent_offset, units, values, 0)
    if invisible:
        return 4
    _encode(state.x, task.field_width, task.x_units, 0, units, values, 4)
    _encode(state.y, task.field_height, task.y_units, task.x_units, units, values, 8)
    return 12
