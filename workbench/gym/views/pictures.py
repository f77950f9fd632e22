"""The task as it looked at each step."""

from collections.abc import Callable
from dataclasses import replace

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
    if rendered > 0:
        blank = np.full_like(saved.frame(first_row), 200)
        plot = _film(
            steps,
            lambda step: saved.frame(first_row + step) if step < rendered else blank,
            rendered - 1,
        )
        if rendered == steps:
            return plot
        return replace(plot, note=Message("Frames end at step {last:,}.", last=rendered - 1))
    if part := image_part(episode):
        note = Message("The agent's “{name}”, since this episode was not rendered.", name=part)
        return replace(of_images(episode.steps[part]), note=note)
    if saved.frame_count:
        count = int(np.searchsorted(saved.first_rows, saved.frame_count))
        which = f"episodes 0 to {count - 1} were" if count > 1 else "episode 0 was"
        raise WorkbenchError(f"Only {which} saved with frames.")
    raise WorkbenchError(" ".join(["These episodes have no frames.", *saved.remarks]))


def of_images(images: np.ndarray) -> Plot:
    """An observation [step, ...] that is an image, at the step on show."""
    limits = float(images.min()), float(images.max())
    return _film(len(images), lambda step: _as_pixels(images[step], *limits), -1)


def is_image(observation: np.ndarray) -> bool:
    return _channels_last(observation) is not None


def image_part(episode: Episodes) -> str:
    """The name of the first part of the observation that is an image; empty if none is."""
    parts = filter(is_observation, episode.steps)
    return next((name for name in parts if is_image(episode.steps[name][0])), "")


def _film(steps: int, pixels_at: Callable[[int], np.ndarray], poster: int) -> Plot:
    height, width, _ = pixels_at(0).shape

    def marks(step: int) -> list[Mark]:
        image = Image(pixels_at(step), (0, width), (0, height))
        return [image, Caption(Message("step {step}", step=step))]

    x, y = Axis("", (0, width)), Axis("", (0, height))
    return Plot(x, y, [], Frames(steps, marks, poster), equal_scales=True, has_axes=False)


def _channels_last(image: np.ndarray) -> np.ndarray | None:
    """[row, column, channel], or None if it does not have the shape of an image."""
    if image.ndim == 2:
        image = image[..., None]
    elif image.ndim == 3 and image.shape[2] not in _CHANNELS:
        image = np.moveaxis(image, 0, 2)
    has_channels = image.ndim == 3 and image.shape[2] in _CHANNELS
    return image if has_channels and min(image.shape[:2]) >= _SMALLEST_SIDE else None


def _as_pixels(image: np.ndarray, low: float, high: float) -> np.ndarray:
    """The episode's range is stretched from black to white, so that small codes show too."""
    channels = _channels_last(image)
    assert channels is not None
    if channels.shape[2] != 3:  # grey, or a stack of frames whose last is the newest
        channels = np.repeat(channels[..., -1:], 3, axis=2)
    return np.asarray(np.rint(255 * (channels - low) / (high - low or 1)), np.uint8)
