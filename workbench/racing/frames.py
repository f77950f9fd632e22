"""Resizing CarRacing's 96×96 observations to the 64×64 frames that the networks take."""

import numpy as np

SIZE = 64  # the side of our frames, in pixels
STOCK_SIZE = 96  # the side of Gymnasium's observations
BAR_ROW, SCORE_COLUMNS = 56, 8  # the status bar starts here, with the score in its left corner


def to_two_thirds(pixels: np.ndarray) -> np.ndarray:
    """Resize [..., row, column, channel] bilinearly to two thirds, with no rounding."""
    resized = pixels.astype(np.float32)
    for axis in (-3, -2):
        lines = np.moveaxis(resized, axis, 0)
        first, middle, last = lines[0::3], lines[1::3], lines[2::3]
        pairs = np.stack([0.75 * first + 0.25 * middle, 0.25 * middle + 0.75 * last], axis=1)
        resized = np.moveaxis(pairs.reshape(-1, *lines.shape[1:]), 0, axis)
    return resized


def without_status_bar(frames: np.ndarray) -> np.ndarray:
    """Return the rows above the status bar, stretched to full height, as in World Models."""
    at = np.clip((np.arange(SIZE) + 0.5) * BAR_ROW / SIZE - 0.5, 0, BAR_ROW - 1)
    upper = at.astype(int)
    share = (at % 1).astype(np.float32)[:, None, None]
    lower = np.minimum(upper + 1, BAR_ROW - 1)
    rows = (1 - share) * frames[..., upper, :, :] + share * frames[..., lower, :, :]
    return np.asarray(np.rint(rows), np.uint8)


def shrink(observations: np.ndarray) -> np.ndarray:
    """Shrink Gymnasium's 96×96 observations to 64×64 frames, status bar included."""
    return np.asarray(np.rint(to_two_thirds(observations)), np.uint8)
