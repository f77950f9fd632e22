"""The task as it looked at each step."""

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message
from workbench.core.observations import is_observation
from workbench.gym.config import GymRun
from workbench.gym.runner import saved_episodes
from workbench.plots.plot import Axis, Caption, Frames, Image, Mark, Plot
from workbench.plots.selection import Selection

_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 5


def frame(run: GymRun, selection: Selection) -> Plot:
    """The rendered frame, or else an observation that is an image."""
    saved = saved_episodes(run, selection.checkpoint)
    episode = saved.episode(selection.episode)
    first_row = int(saved.first_rows[selection.episode])
    steps = int(episode.lengths[0])
    rendered = min(steps, saved.frame_count - first_row)
    part = image_part(episode)
    if rendered > 0:
        note = (
            "" if rendered == steps else Message("Frames end at step {last:,}.", last=rendered - 1)
        )
        pixels_at = lambda step: saved.frame(first_row + min(step, rendered - 1))  # noqa: E731
    elif part:
        note = Message("The agent's “{name}”, since this episode was not rendered.", name=part)
        images = episode.steps[part]
        limits = float(images.min()), float(images.max())
        pixels_at = lambda step: _as_pixels(images[step], *limits)  # noqa: E731
    elif saved.frame_count:
        last = int(np.searchsorted(saved.first_rows, saved.frame_count)) - 1
        which = f"episodes 0 to {last} were" if last else "episode 0 was"
        raise WorkbenchError(f"Only {which} saved with frames.")
    else:
        raise WorkbenchError(" ".join(["These episodes have no frames.", *saved.remarks]))

    height, width, _ = pixels_at(0).shape

    def marks(step: int) -> list[Mark]:
        if step >= rendered > 0:
            pixels = np.full((height, width, 3), 200, np.uint8)
        else:
            pixels = pixels_at(step)
        return [Image(pixels, (0, width), (0, height)), Caption(Message("step {step}", step=step))]

    return Plot(
        Axis("", (0, width)),
        Axis("", (0, height)),
        [],
        Frames(steps, marks, poster=rendered - 1 if rendered > 0 else -1),
        equal_scales=True,
        has_axes=False,
        note=note,
    )


def image_part(episode: Episodes) -> str:
    """The name of the first part of the observation that is an image; empty if none is."""
    parts = (name for name in episode.steps if is_observation(name))
    return next((name for name in parts if _channels_last(episode.steps[name][0]) is not None), "")


def _channels_last(image: np.ndarray) -> np.ndarray | None:
    """[row, column, channel], or None if it does not have the shape of an image."""
    if image.ndim == 2:
        image = image[..., None]
    elif image.ndim == 3 and image.shape[2] not in _CHANNELS:
        image = np.moveaxis(image, 0, 2)
    is_image = image.ndim == 3 and image.shape[2] in _CHANNELS
    return image if is_image and min(image.shape[:2]) >= _SMALLEST_SIDE else None


def _as_pixels(image: np.ndarray, low: float, high: float) -> np.ndarray:
    """The episode's range is stretched from black to white, so that small codes show too."""
    channels = _channels_last(image)
    assert channels is not None
    if channels.shape[2] != 3:  # grey, or a stack of frames whose last is the newest
        channels = np.repeat(channels[..., -1:], 3, axis=2)
    return np.asarray(np.rint(255 * (channels - low) / (high - low or 1)), np.uint8)
