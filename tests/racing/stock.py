"""Episodes in stock CarRacing-v3, and the same actions in the fast simulator."""

from typing import NamedTuple

import Box2D
import gymnasium
import numpy as np

from workbench.racing.frames import shrink
from workbench.racing.random_policy import random_actions
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks


class ReferenceDrive(NamedTuple):
    """Row t: the frame, pose and wheel contact before the action, and the reward after it."""

    frames: np.ndarray
    poses: np.ndarray
    on_road: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    after: np.ndarray | None = None  # stock's own observation, after the action


def touches_road(stock):
    """By Box2D's test of the shapes where they are now; its list of contacts is a step behind."""
    car = stock.car
    nearby = [
        tile
        for tile, (_, _, x, y) in zip(stock.road, stock.track, strict=True)
        if (car.hull.position - (x, y)).length < 15
    ]
    return any(
        Box2D.b2TestOverlap(
            wheel.fixtures[0].shape, 0, tile.fixtures[0].shape, 0, wheel.transform, tile.transform
        )
        for wheel in car.wheels
        for tile in nearby
    )


def drive_stock(seed, choose, steps):
    """`choose(step, pose, speed)` gives each action."""
    rows = []
    with gymnasium.make("CarRacing-v3") as env:
        observation, _ = env.reset(seed=seed)
        car = env.unwrapped.car
        for step in range(steps):
            pose = (*car.hull.position, car.hull.angle)
            seen = (shrink(observation), pose, touches_road(env.unwrapped))
            action = np.array(choose(step, pose, car.hull.linearVelocity.length), np.float32)
            observation, reward, terminated, truncated, _ = env.step(action)
            rows.append((*seen, action, reward, observation))
            if terminated or truncated:
                break
    return ReferenceDrive(*map(np.array, zip(*rows, strict=True)))


def drive_fast(seed, choose, steps):
    simulator = FastSimulator(make_tracks([seed]), [0])
    rows = []
    speed = 0.0
    for step in range(steps):
        pose = simulator.poses[0]
        seen = (simulator.frames()[0], pose, simulator.on_road[0])
        action = np.array(choose(step, pose, speed), np.float32)
        rows.append((*seen, action, simulator.step([action])[0]))
        speed = 50 * np.hypot(*(simulator.poses[0] - pose)[:2])
        if simulator.terminated[0] or simulator.truncated[0]:
            break
    return ReferenceDrive(*map(np.array, zip(*rows, strict=True)))


def at_random(seed):
    actions = random_actions(1000, np.random.default_rng(seed))
    return lambda step, pose, speed: actions[step]


def following_the_road(seed):
    """A driver who sees the centre line, and slows for corners."""
    tracks = make_tracks([seed])
    line = tracks.pose[0, : tracks.tiles[0]]

    def choose(step, pose, speed):
        nearest = np.hypot(*(line[:, :2] - pose[:2]).T).argmin()
        ahead = np.roll(line, -nearest, axis=0)
        towards = ahead[4, :2] - pose[:2]
        error = np.angle(np.exp(1j * (np.arctan2(-towards[0], towards[1]) - pose[2])))
        bend = np.abs(np.sin((ahead[:12, 2] - ahead[0, 2]) / 2)).max()
        wanted = 85 - 45 * min(2.5 * bend, 1)
        return np.clip(-0.6 * error, -1, 1), 0.4 * (speed < wanted), 0.5 * (speed > wanted + 4)

    return choose


def pixel_error(one, other):
    return np.abs(one.astype(int) - other).mean()
