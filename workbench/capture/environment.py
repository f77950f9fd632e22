"""The task as a Gymnasium environment: the plain statement of its rules."""

import math
from typing import Any

import gymnasium
import numpy as np

from workbench.capture import scenarios
from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import (
    ACTION_COUNT,
    ACTIONS,
    CATCH,
    CAUGHT,
    CONDITIONS,
    DOWN,
    ESCAPED,
    MISSED,
    OUTCOMES,
    TIMED_OUT,
    UP,
    VANISHING,
    Condition,
)
from workbench.capture.forecast import Forecast, forecast_arrival
from workbench.capture.local_code import encode

_FRAME_WIDTH = 400  # pixels
_DOT_RADIUS = 0.1


class ObjectCaptureEnv(gymnasium.Env[np.ndarray, Any]):
    """An object flies across a field, and the agent moves up and down to catch it.

    An observation is [input]: the local codes of the object's x and y and of the agent's y. The
    actions are 0 (catch), 1 (up), 2 (down) and 3 (wait). `reset(options=...)` fixes any of speed,
    angle, agent_y, invisible_from and invisible_to.

    A variant is a subclass that changes `move_object` or `move_agent`. They work on `object_x`,
    `object_y`, `velocity_x`, `velocity_y` and `agent_y`.

    `info` has the positions, the launch's `speed` and `angle`, the event "vanishing", and at last
    the `outcome`. `arrival step`, which counts from the present step, and `arrival y` say when and
    where the object will cross the agent's line, as `move_object` takes it there. A subclass with
    its own `reset` may still change the launch, so it has these four from step 1 on.

    Args:
        condition: Where the object is invisible: "random", "none" or "max".
        render_mode: "rgb_array" allows `render`.
        settings: Fields of `CaptureTaskConfig`, such as `blank="object"`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 6}  # noqa: RUF012
    _forecast: Forecast | None = None

    def __init__(
        self, condition: Condition = "random", render_mode: str | None = None, **settings: Any
    ) -> None:
        if condition not in CONDITIONS:
            raise ValueError(f"condition must be one of {', '.join(CONDITIONS)}, not {condition!r}")
        self.condition = condition
        self.render_mode = render_mode
        self.task = CaptureTaskConfig(**settings)
        self.observation_space = gymnasium.spaces.Box(0.0, 1.0, (self.task.inputs,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(ACTION_COUNT)
        if "action_names" not in self.metadata:  # a subclass may have metadata of its own
            self.metadata = {**self.metadata, "action_names": list(ACTIONS)}
        self._over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._scenario = scenarios.draw(self.task, self.condition, 1, self.np_random)[0]
        for name, value in (options or {}).items():
            self._scenario[name] = value
        speed = float(self._scenario["speed"])
        angle = math.radians(self._scenario["angle"])
        self.object_x, self.object_y = 0.0, self.task.field_height / 2
        self.velocity_x, self.velocity_y = speed * math.cos(angle), speed * math.sin(angle)
        self.agent_y = float(self._scenario["agent_y"])
        self._steps = 0
        self._over = False
        self._launch = self._present_launch()
        self._forecast = None
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise gymnasium.error.ResetNeeded("The episode is over; call reset()")
        if not self.action_space.contains(action):
            raise ValueError(f"The action must be 0, 1, 2 or 3, not {action!r}")
        if not self._steps:
            self._launch = self._present_launch()
        self._steps += 1
        if action == CATCH:
            outcome = CAUGHT if self._distance() < self.task.catch_radius else MISSED
            reward = self._catch_reward()
            terminated, truncated = True, False
        else:
            self.move_agent(action)
            self.move_object()
            terminated = self.object_x > self.task.field_width
            truncated = not terminated and self._steps == self.task.max_steps
            reward = self.task.escape_reward if terminated or truncated else 0.0
            outcome = ESCAPED if terminated else TIMED_OUT
        self._over = terminated or truncated
        ending = {"outcome": OUTCOMES[outcome]} if self._over else {}
        return self._observation(), reward, terminated, truncated, self._info() | ending

    def render(self) -> Any:
        """Draw the field as [row, column, RGB]. The invisible region is grey, the agent blue."""
        task = self.task
        x = np.arange(0, task.field_width, task.field_width / _FRAME_WIDTH)[None]
        y = np.arange(task.field_height, 0, -task.field_width / _FRAME_WIDTH)[:, None]
        pixels = np.full((y.size, x.size, 3), 250, np.uint8)
        invisible = (self._scenario["invisible_from"] <= x) & (x <= self._scenario["invisible_to"])
        pixels[:, invisible[0]] = 220
        pixels[np.hypot(x - task.agent_x, y - self.agent_y) < task.catch_radius] = (150, 200, 235)
        pixels[np.hypot(x - task.agent_x, y - self.agent_y) < _DOT_RADIUS] = (0, 114, 178)
        pixels[np.hypot(x - self.object_x, y - self.object_y) < _DOT_RADIUS] = (213, 94, 0)
        return pixels

    def _distance(self) -> float:
        return math.hypot(self.object_x - self.task.agent_x, self.object_y - self.agent_y)

    def _visible(self) -> bool:
        return (
            not self._scenario["invisible_from"] <= self.object_x <= self._scenario["invisible_to"]
        )

    def _catch_reward(self) -> float:
        distance = self._distance()
        if distance < self.task.catch_radius:
            return float(self.task.catch_reward(distance))
        return self.task.miss_reward

    def move_agent(self, action: int) -> None:
        """Move the agent up or down as the action says, within the walls."""
        move = {UP: self.task.agent_step, DOWN: -self.task.agent_step}.get(int(action), 0.0)
        self.agent_y = min(max(self.agent_y + move, 0.0), self.task.field_height)

    def move_object(self) -> None:
        """Move the object by one step. It loses speed when it bounces off a wall."""
        self.object_x += self.velocity_x
        self.object_y += self.velocity_y
        if not 0 <= self.object_y <= self.task.field_height:
            wall = 0.0 if self.object_y < 0 else self.task.field_height
            self.object_y = 2 * wall - self.object_y
            self.velocity_x *= self.task.bounce
            self.velocity_y *= -self.task.bounce

    def _observation(self) -> np.ndarray:
        task = self.task
        sees_object = self._visible()
        sees_itself = sees_object or task.blank == "object"
        parts = (
            sees_object * encode(self.object_x, task.field_width, task.x_units),
            sees_object * encode(self.object_y, task.field_height, task.y_units),
            sees_itself * encode(self.agent_y, task.field_height, task.y_units),
        )
        return np.concatenate(parts).astype(np.float32)

    def _info(self) -> dict[str, Any]:
        info: dict[str, Any] = {
            "object_x": self.object_x,
            "object_y": self.object_y,
            "agent_y": self.agent_y,
            "visible": self._visible(),
            "distance": self._distance(),
        }
        if not (self._over or info["visible"]):
            info["event"] = VANISHING
        if self._steps or type(self).reset is ObjectCaptureEnv.reset:
            info |= self._launch | self._arrival()
        return info

    def _present_launch(self) -> dict[str, float]:
        angle = math.degrees(math.atan2(self.velocity_y, self.velocity_x))
        return {"speed": math.hypot(self.velocity_x, self.velocity_y), "angle": angle}

    def _arrival(self) -> dict[str, float]:
        if self._over:
            return {}
        if not (self._forecast and self._forecast.still_holds(self)):
            is_variant = type(self).move_object is not ObjectCaptureEnv.move_object
            try:
                self._forecast = forecast_arrival(self, is_variant)
            except Exception:  # a subclass that cannot be copied still plays, without an arrival
                return {}
        return {"arrival step": self._forecast.step - self._steps, "arrival y": self._forecast.y}
