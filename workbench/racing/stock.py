"""Stock CarRacing-v3: the source of tracks, and the judge of scores."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.racing.constants import EPISODE_STEPS, STEP_SECONDS
from workbench.racing.frames import shrink
from workbench.racing.outcome import DriveOutcome

if TYPE_CHECKING:
    import gymnasium

# pygame loads parts of itself on first use, and neither that nor its fonts are safe in two threads.
PYGAME_LOCK = threading.RLock()

_FURTHEST_PIXEL = 790  # from the car, in Gymnasium's 1000×800 window
_LONGEST_SHAPE = 30.0  # of a tile or a square of grass, corner to corner, with room to spare


class Start(NamedTuple):
    """Where and how a car begins. The defaults are the start line."""

    tile: int = 0
    step: int = 0
    speed: float = 0.0
    score: float = 0.0


LINE = Start()

# Is told the car's pose [1, x, y or heading] and its speed [1], before each choice of an action.
Locate = Callable[[np.ndarray, np.ndarray], None]


def environment() -> "gymnasium.Env[Any, Any]":
    """Make stock CarRacing-v3, or raise `WorkbenchError` if Box2D is missing."""
    import gymnasium

    try:
        return gymnasium.make("CarRacing-v3")
    except gymnasium.error.DependencyNotInstalled as error:
        raise WorkbenchError(
            "CarRacing needs Box2D, which has wheels for Python 3.11 to 3.13, "
            "except on ARM under Linux or Windows"
        ) from error


@contextmanager
def open_environment() -> "Iterator[gymnasium.Env[Any, Any]]":
    """Yield stock CarRacing-v3, and afterwards free it.

    Closing alone leaks: Box2D holds each tile from C++, and the world holds the environment.
    """
    with PYGAME_LOCK, environment() as env:
        try:
            yield env
        finally:
            stock: Any = env.unwrapped
            stock.world.contactListener = stock.world.contactListener_bug_workaround = None
            stock._destroy()
            stock.contactListener_keepref = None
            for replaced in ("_render", "_draw_colored_polygon"):  # ours refer back to it
                vars(stock).pop(replaced, None)


def drive(
    track: int,
    choose: Callable[[np.ndarray], np.ndarray],
    most_steps: int = EPISODE_STEPS,
    start: Start = LINE,
    locate: Locate | None = None,
) -> Episodes:
    """Record one episode, in which `choose` is given each frame. From the line, it is stock's."""
    return _drive(track, choose, most_steps, start, locate=locate)[0]


def score(
    track: int, choose: Callable[[np.ndarray], np.ndarray], held_steps: int, patience: int
) -> DriveOutcome:
    """Score one episode from the line, for an agent that looks at one frame in `held_steps`.

    Gymnasium is not asked to draw the others. That is nearly all of its time, and changes no score.
    """
    return _drive(track, choose, EPISODE_STEPS, LINE, held_steps, patience)[1]


def _drive(
    track: int,
    choose: Callable[[np.ndarray], np.ndarray],
    most_steps: int,
    start: Start,
    held_steps: int = 1,
    patience: float = math.inf,
    locate: Locate | None = None,
) -> tuple[Episodes, DriveOutcome]:
    """Drive until the episode ends, or the car goes `patience` steps with no new tile."""
    rows, on_grass, last_tile_step = [], [], 0
    with open_environment() as env:
        stock: Any = env.unwrapped
        _skip_unseen_shapes(stock)
        draw = stock._render
        observation, _ = env.reset(seed=track)
        if start != LINE:
            observation = _move_car(stock, start)
        for step in range(1, most_steps + 1):
            if (step - 1) % held_steps == 0:
                frame = shrink(observation)
            hull = stock.car.hull
            if locate:
                speed = math.hypot(*hull.linearVelocity)
                locate(np.array([[*hull.position, hull.angle]]), np.array([speed]))
            action = np.asarray(choose(frame), np.float32)
            row = {
                "frames": frame,
                "position": np.array(tuple(hull.position), np.float32),
                "heading": np.float32(hull.angle),
                "speed": np.float32(hull.linearVelocity.length),
                "action": action,
            }
            stock._render = draw if step % held_steps == 0 else lambda mode: stock.state.copy()
            observation, reward, terminated, truncated, _ = env.step(action)
            # Box2D finds contacts before it moves the car, so these belong to the row's frame.
            touching = [bool(wheel.tiles) for wheel in stock.car.wheels]
            on_grass.append(touching.count(False))
            rows.append(row | {"on_road": any(touching), "reward": float(reward)})
            last_tile_step = step if float(reward) > 0 else last_tile_step
            if terminated or truncated or step - last_tile_step >= patience:
                break
    steps = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return (
        Episodes.single(steps, terminated=terminated, truncated=truncated),
        DriveOutcome.of(
            steps["reward"].sum(), len(rows), terminated, sum(on_grass[:last_tile_step])
        ),
    )


def _skip_unseen_shapes(stock: Any) -> None:
    """Keep Gymnasium from drawing shapes out of sight, which halves its time for equal pixels."""
    draw = stock._draw_colored_polygon
    car = (0.0, 0.0)

    def draw_if_near(
        surface: Any, corners: Any, colour: Any, zoom: float, *camera: Any, clip: bool = True
    ) -> None:
        nonlocal car
        if not clip:  # the playfield, which is the first shape of each frame
            car = tuple(stock.car.hull.position)
        elif math.dist(corners[0], car) > _FURTHEST_PIXEL / zoom + _LONGEST_SHAPE:
            return
        draw(surface, corners, colour, zoom, *camera, clip=clip)

    stock._draw_colored_polygon = draw_if_near


def _move_car(stock: Any, start: Start) -> Any:
    """Replace the car, and return what it sees."""
    _, heading, x, y = stock.track[start.tile]
    stock.car.destroy()
    stock.car = car = type(stock.car)(stock.world, heading, x, y)
    for body in (car.hull, *car.wheels):
        body.linearVelocity = (-start.speed * math.sin(heading), start.speed * math.cos(heading))
    for wheel in car.wheels:
        wheel.omega = start.speed / wheel.wheel_rad
    stock.t = start.step * STEP_SECONDS
    stock.reward = stock.prev_reward = start.score
    return stock.step(None)[0]
