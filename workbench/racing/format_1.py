"""Correcting the wheel contact in a racing file of format 1 as it is read. The file never changes.

In format 1, a racing row's `steps/on_road` was the wheel contact of the frame before it. So each
row takes the next row's value. An episode's last row has no next one, and is worked out from the
car's pose and the road.
"""

from collections.abc import Sequence

import numpy as np

from workbench.core.errors import damage_error
from workbench.store import Arrays

ON_ROAD = "steps/on_road"
LATE_ON_ROAD = "steps/was_on_road"

# The measurements of CarRacing-v3, as they were when format 1 was written.
_ROAD_HALF_WIDTH = 40 / 6
_WHEELS = ((-1.1, 1.6), (1.1, 1.6), (-1.1, -1.64), (1.1, -1.64))  # right and ahead; front first
_WHEEL_CORNERS = np.array([(-0.28, -0.54), (0.28, -0.54), (0.28, 0.54), (-0.28, 0.54)])
_STEERING_PER_STEP, _STEERING_LIMIT = 0.06, 0.42
_CONTACT_MARGIN = 0.02
_REACH = 14.0  # no wheel touches a tile whose centre-line point is further from the car


def upgrade_arrays(arrays: Arrays) -> None:
    """Bring the arrays of a file in format 1 up to date, in place. Other formats need nothing.

    A file of rollouts does not hold its roads. Its late labels move to `LATE_ON_ROAD`, where
    nothing can mistake them, until a caller who can make the tracks calls `align_wheel_contact`.
    """
    if arrays.format != 1 or ON_ROAD not in arrays:
        return
    arrays[LATE_ON_ROAD] = arrays.pop(ON_ROAD)
    if "tiles/centre" in arrays:
        align_wheel_contact(arrays, _saved_centre_lines(arrays))


def align_wheel_contact(arrays: Arrays, centre_lines: Sequence[np.ndarray]) -> None:
    """Replace `LATE_ON_ROAD` by `ON_ROAD`, which describes the frame in the same row.

    Args:
        arrays: The episodes or rollouts of a format-1 file.
        centre_lines: Each episode's road, as x and y of shape (tiles, 2).
    """
    lengths = _counts(arrays, "episodes/length", len(centre_lines))
    rows = int(lengths.sum())
    position = arrays.require_shape("steps/position", (rows, 2))
    heading = arrays.require_shape("steps/heading", (rows,))
    steer = arrays.require_shape("steps/action", (rows, 3))[:, 0]

    on_road = np.roll(arrays.require_shape(LATE_ON_ROAD, (rows,)), -1)
    for centre, length, last in zip(centre_lines, lengths, np.cumsum(lengths) - 1, strict=True):
        steering = _steering_after(steer[last + 1 - length : last])
        on_road[last] = _touches_road(centre, position[last], heading[last], steering)
    on_road.flags.writeable = False
    arrays[ON_ROAD] = on_road
    del arrays[LATE_ON_ROAD]


def _saved_centre_lines(arrays: Arrays) -> list[np.ndarray]:
    tiles = _counts(arrays, "episodes/tiles", arrays["episodes/length"].size)
    points = arrays.require_shape("tiles/centre", (int(tiles.sum()), 2))
    return np.split(points, np.cumsum(tiles)[:-1])


def _counts(arrays: Arrays, name: str, episodes: int) -> np.ndarray:
    counts = arrays.require_shape(name, (episodes,))
    if counts.dtype.kind != "i" or counts.min(initial=1) < 1:
        raise damage_error(arrays.path, f"{name} must hold whole numbers above 0")
    return counts


def _steering_after(steer: np.ndarray) -> float:
    """Return the front wheels' angle to the hull after an episode's `steer` actions."""
    angle = 0.0
    for action in steer.tolist():
        angle += min(max(-action - angle, -_STEERING_PER_STEP), _STEERING_PER_STEP)
        angle = min(max(angle, -_STEERING_LIMIT), _STEERING_LIMIT)
    return angle


def _touches_road(
    centre: np.ndarray, position: np.ndarray, heading: float, steering: float
) -> bool:
    """Whether a wheel of the car at this pose overlaps a tile of the road along `centre`."""
    along = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    across = _ROAD_HALF_WIDTH * _unit_normals(along)
    left, right = centre - across, centre + across
    tiles = np.stack([left, right, np.roll(right, 1, axis=0), np.roll(left, 1, axis=0)], axis=1)
    nearby = tiles[np.linalg.norm(centre - position, axis=1) < _REACH]

    for offset, angle in zip(_WHEELS, (steering, steering, 0.0, 0.0), strict=True):
        hub = position + _rotate(np.array(offset), heading)
        if _overlaps(hub + _rotate(_WHEEL_CORNERS, heading + angle), nearby).any():
            return True
    return False


def _overlaps(wheel: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Test a wheel's corners (4, 2) for overlap with each tile (n, 4, 2), by separating axes."""
    wheels = np.broadcast_to(wheel, tiles.shape)
    edges = [shape - np.roll(shape, 1, axis=1) for shape in (wheels, tiles)]
    axes = _unit_normals(np.concatenate(edges, axis=1))
    of_wheel = axes @ wheels.swapaxes(1, 2)  # [tile, axis, corner]
    of_tile = axes @ tiles.swapaxes(1, 2)
    gaps = np.maximum(
        of_wheel.min(axis=2) - of_tile.max(axis=2), of_tile.min(axis=2) - of_wheel.max(axis=2)
    )
    return np.asarray((gaps <= _CONTACT_MARGIN).all(axis=1))


def _unit_normals(vectors: np.ndarray) -> np.ndarray:
    normals = vectors[..., ::-1] * (1, -1)
    return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True))


def _rotate(points: np.ndarray, angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.asarray(points @ np.array([[cosine, sine], [-sine, cosine]]))
