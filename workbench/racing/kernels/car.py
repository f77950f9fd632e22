"""CarRacing-v3's car and rewards. One rigid body stands in for Box2D's hull and wheels."""

import math
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jit import inline, kernel
from workbench.racing.constants import EPISODE_STEPS, STEP_SECONDS
from workbench.racing.tracks import Tracks

CAR = np.dtype(
    [
        ("track", "i8"),
        ("steps", "i8"),
        ("tiles_visited", "i8"),
        ("wheels_on_grass", "i8"),  # summed over the steps up to the last new tile
        ("wheels_on_grass_since", "i8"),
        ("x", "f8"),  # of the centre of mass
        ("y", "f8"),
        ("heading", "f8"),
        ("velocity_x", "f8"),
        ("velocity_y", "f8"),
        ("turn_rate", "f8"),
        ("steering", "f8"),
        ("gas", "f8"),
        ("spin", "f8", (4,)),
        ("score", "f8"),
        ("shown_score", "f8"),  # the status bar is drawn before a step's cost is charged
        ("touching", "u1", (4,)),  # as found before the last move, which is what the tyres grip by
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)
Car = Any  # one record of CAR

PLAYFIELD = 2000 / 6

# Front left, front right, rear left, rear right. The car's x is to its right and its y is ahead.
WHEELS = ((-1.1, 1.6), (1.1, 1.6), (-1.1, -1.64), (1.1, -1.64))
WHEEL_HALF_WIDTH, WHEEL_RADIUS = 0.28, 0.54

# Box2D's masses for the stock car's shapes.
_HULL_MASS, _HULL_CENTRE, _HULL_INERTIA, _WHEEL_MASS = 7.06, -0.0825309, 18.2603645, 0.06048
_MASS = _HULL_MASS + 4 * _WHEEL_MASS
CENTRE = (_HULL_MASS * _HULL_CENTRE + _WHEEL_MASS * sum(y for _, y in WHEELS)) / _MASS
_WHEEL_INERTIA = 0.0074592
_WHEELS_INERTIA = sum(_WHEEL_INERTIA + _WHEEL_MASS * (x * x + y * y) for x, y in WHEELS)
_INERTIA = _HULL_INERTIA + _WHEELS_INERTIA - _MASS * CENTRE**2

_ENGINE_POWER, _SPIN_INERTIA, _TYRE_STIFFNESS = 40_000.0, 1.6, 82.0
_ROAD_GRIP, _GRASS_GRIP = 400.0, 240.0
_STEERING_LIMIT, _JOINT_SLOP = 0.4, math.radians(2)
_TOP_SPEED = 100.0  # Box2D moves no body further than 2 in a step
_CONTACT_MARGIN = 0.02  # Box2D's skin on two polygons
_REACH = 12.0  # no wheel touches a tile whose point is further than this from the car
_CAR_RADIUS = 2.8  # from the centre of mass to a wheel's furthest corner, with room to spare
_TILE_LENGTH = 3.51  # a little more than the 3.5 from each point of a track to the next


@inline
def next_tile_within(
    tracks: Tracks, track: int, tile: int, x: float, y: float, reach: float
) -> int:
    """Return the first tile from `tile` on within reach of (x, y), or one past the end."""
    points = tracks.pose[track]
    while tile < tracks.tiles[track]:
        squared = (points[tile, 0] - x) ** 2 + (points[tile, 1] - y) ** 2
        if squared <= reach**2:
            break
        tile += 1 + int((math.sqrt(squared) - reach) * (1 / _TILE_LENGTH))  # none between is nearer
    return tile


@inline
def _separated(corners: np.ndarray, x: float, y: float, cosine: float, sine: float) -> bool:
    """Whether a gap lies between a tile and a wheel, along either's edges."""
    for axis_x, axis_y, half in ((cosine, sine, WHEEL_HALF_WIDTH), (-sine, cosine, WHEEL_RADIUS)):
        if _gap(corners, x, y, axis_x, axis_y) > half + _CONTACT_MARGIN:
            return True
    for k in range(4):
        axis_x, axis_y = corners[k - 1, 1] - corners[k, 1], corners[k, 0] - corners[k - 1, 0]
        half = WHEEL_HALF_WIDTH * abs(axis_x * cosine + axis_y * sine)
        half += WHEEL_RADIUS * abs(axis_y * cosine - axis_x * sine)
        if _gap(corners, x, y, axis_x, axis_y) > half + _CONTACT_MARGIN * math.sqrt(
            axis_x**2 + axis_y**2
        ):
            return True
    return False


@inline
def _is_ahead_or_behind(corners: np.ndarray, x: float, y: float) -> bool:
    """Whether a tile is too far along the road for any wheel of a car at (x, y) to touch it."""
    along_x: float = corners[0, 1] - corners[1, 1]
    along_y: float = corners[1, 0] - corners[0, 0]
    gap = max(_gap(corners, x, y, along_x, along_y), 0.0)
    return gap**2 > _CAR_RADIUS**2 * (along_x**2 + along_y**2)


@inline
def _gap(corners: np.ndarray, x: float, y: float, axis_x: float, axis_y: float) -> float:
    low, high = math.inf, -math.inf
    for k in range(4):
        along = (corners[k, 0] - x) * axis_x + (corners[k, 1] - y) * axis_y
        low, high = min(low, along), max(high, along)
    return max(low, -high)


class Angles(NamedTuple):
    """The cosine and sine of the car's heading, and of its front wheels'."""

    cosine: float
    sine: float
    front_cosine: float
    front_sine: float


@inline
def angles_of(car: Car) -> Angles:
    """Return a car's `Angles`."""
    front = car.heading + car.steering
    return Angles(math.cos(car.heading), math.sin(car.heading), math.cos(front), math.sin(front))


@inline
def wheel_pose(wheel: int, angles: Angles) -> tuple[float, float, float, float]:
    """Return a wheel's offset from the centre of mass, and its heading's cosine and sine."""
    cosine, sine = angles.cosine, angles.sine
    right, ahead = WHEELS[wheel][0], WHEELS[wheel][1] - CENTRE
    offset_x, offset_y = right * cosine - ahead * sine, right * sine + ahead * cosine
    if wheel < 2:
        return offset_x, offset_y, angles.front_cosine, angles.front_sine
    return offset_x, offset_y, cosine, sine


@inline
def _touch_tiles(car: Car, angles: Angles, tracks: Tracks, visited: np.ndarray) -> None:
    tiles = tracks.tiles[car.track]
    car.touching[:] = 0
    tile = next_tile_within(tracks, car.track, 0, car.x, car.y, _REACH)
    while tile < tiles:
        if not _is_ahead_or_behind(tracks.road[car.track, tile], car.x, car.y):
            _touch_tile(car, angles, tracks, visited, tile)
        tile = next_tile_within(tracks, car.track, tile + 1, car.x, car.y, _REACH)


@inline
def _touch_tile(car: Car, angles: Angles, tracks: Tracks, visited: np.ndarray, tile: int) -> None:
    tiles = tracks.tiles[car.track]
    corners = tracks.road[car.track, tile]
    for wheel in range(4):
        offset_x, offset_y, wheel_cosine, wheel_sine = wheel_pose(wheel, angles)
        if (car.touching[wheel] and visited[tile]) or _separated(
            corners, car.x + offset_x, car.y + offset_y, wheel_cosine, wheel_sine
        ):
            continue
        car.touching[wheel] = 1
        if not visited[tile]:
            visited[tile] = True
            car.tiles_visited += 1
            car.shown_score += 1000 / tiles
            if tile == 0 and car.tiles_visited > 0.95 * tiles:
                car.terminated = True


@inline
def _tyre_forces(car: Car, angles: Angles, brake: float) -> tuple[float, float, float]:
    """Return the tyres' force on the car and its torque, and spin the wheels up or down."""
    force_x = force_y = torque = 0.0
    for wheel in range(4):
        offset_x, offset_y, side_x, side_y = wheel_pose(wheel, angles)
        # Box2D gave the wheel its velocity before the car made its last turn.
        turned = STEP_SECONDS * car.turn_rate
        velocity_x = car.velocity_x - car.turn_rate * (offset_y - turned * offset_x)
        velocity_y = car.velocity_y + car.turn_rate * (offset_x + turned * offset_y)

        spin = car.spin[wheel]
        if wheel >= 2:
            spin += STEP_SECONDS * _ENGINE_POWER * car.gas / _SPIN_INERTIA / (abs(spin) + 5)
        if brake >= 0.9:
            spin = 0.0
        elif brake > 0:
            spin -= math.copysign(min(15 * brake, abs(spin)), spin)

        forward = _TYRE_STIFFNESS * (
            spin * WHEEL_RADIUS - (side_x * velocity_y - side_y * velocity_x)
        )
        sideways = -_TYRE_STIFFNESS * (side_x * velocity_x + side_y * velocity_y)
        grip = _ROAD_GRIP if car.touching[wheel] else _GRASS_GRIP
        traction = grip / max(math.sqrt(forward**2 + sideways**2), grip)
        forward, sideways = traction * forward, traction * sideways
        car.spin[wheel] = spin - STEP_SECONDS * forward * WHEEL_RADIUS / _SPIN_INERTIA

        push_x, push_y = sideways * side_x - forward * side_y, sideways * side_y + forward * side_x
        force_x, force_y = force_x + push_x, force_y + push_y
        torque += offset_x * push_y - offset_y * push_x
    return force_x, force_y, torque


@inline
def _steer(car: Car, target: float) -> None:
    rate = min(max(50 * (target - car.steering), -3.0), 3.0)
    if abs(car.steering) >= _STEERING_LIMIT and rate * car.steering > 0:
        # Box2D lets a joint overshoot its limit for a step, then pulls it back to within its slop.
        car.steering = math.copysign(
            min(abs(car.steering), _STEERING_LIMIT + _JOINT_SLOP), car.steering
        )
    else:
        car.steering += STEP_SECONDS * rate
        car.heading -= STEP_SECONDS * rate * 2 * _WHEEL_INERTIA / _INERTIA  # the hull's reaction


@inline
def hull_position(car: Car) -> tuple[float, float]:
    """Return the x and y of the hull, which is the position that Gymnasium reports."""
    return car.x + CENTRE * math.sin(car.heading), car.y - CENTRE * math.cos(car.heading)


@inline
def _has_left_the_playfield(car: Car) -> bool:
    if max(abs(car.x), abs(car.y)) < PLAYFIELD - 1:  # which saves the trigonometry
        return False
    x, y = hull_position(car)
    return abs(x) > PLAYFIELD or abs(y) > PLAYFIELD


@kernel
def place(cars: np.ndarray, tracks: Tracks, visited: np.ndarray, start_tiles: np.ndarray) -> None:
    """Put each car on its start tile."""
    for index in range(len(cars)):
        car, start = cars[index], tracks.pose[cars[index].track, start_tiles[index]]
        if start_tiles[index] == 0:
            start = tracks.start[car.track]
            car.steering = start[3]
        car.heading = start[2]
        car.x, car.y = (
            start[0] - CENTRE * math.sin(start[2]),
            start[1] + CENTRE * math.cos(start[2]),
        )
        _touch_tiles(car, angles_of(car), tracks, visited[index])


@kernel
def find_contacts(cars: np.ndarray, tracks: Tracks, visited: np.ndarray) -> None:
    """Set `touching` for where the cars are now. New tiles are scored, so pass copies to look."""
    for index in range(len(cars)):
        _touch_tiles(cars[index], angles_of(cars[index]), tracks, visited[index])


@kernel
def step(
    cars: np.ndarray, tracks: Tracks, visited: np.ndarray, actions: np.ndarray, rewards: np.ndarray
) -> None:
    """Move each car one step with `actions` [car, control], and fill in `rewards` [car]."""
    for index in range(len(cars)):
        car = cars[index]
        if car.terminated or car.truncated:
            rewards[index] = 0
            continue
        car.gas = min(max(actions[index, 1], 0.0), 1.0, car.gas + 0.1)

        # Stock's order: tyres grip as at the last step's contacts, then contacts, then motion.
        angles = angles_of(car)
        force_x, force_y, torque = _tyre_forces(car, angles, actions[index, 2])
        if car.steps:
            car.shown_score -= 0.1
        _touch_tiles(car, angles, tracks, visited[index])
        for wheel in range(4):
            car.wheels_on_grass_since += not car.touching[wheel]
        car.velocity_x += STEP_SECONDS * force_x / _MASS
        car.velocity_y += STEP_SECONDS * force_y / _MASS
        car.turn_rate += STEP_SECONDS * torque / _INERTIA
        allowed = _TOP_SPEED / max(math.sqrt(car.velocity_x**2 + car.velocity_y**2), _TOP_SPEED)
        car.velocity_x, car.velocity_y = allowed * car.velocity_x, allowed * car.velocity_y
        car.x += STEP_SECONDS * car.velocity_x
        car.y += STEP_SECONDS * car.velocity_y
        car.heading += STEP_SECONDS * car.turn_rate
        _steer(car, -actions[index, 0])
        car.steps += 1

        reward = car.shown_score - 0.1 - car.score
        if _has_left_the_playfield(car):
            reward, car.terminated = -100.0, True
        if car.tiles_visited == tracks.tiles[car.track]:
            car.terminated = True
        car.truncated = car.steps == EPISODE_STEPS
        if reward > 0:
            car.wheels_on_grass += car.wheels_on_grass_since
            car.wheels_on_grass_since = 0
        car.score += reward
        rewards[index] = reward
