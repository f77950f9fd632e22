"""The task as it looked at each step."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, sentences
from workbench.core.observations import is_observation
from workbench.gym.config import GymRun
from workbench.gym.runner import saved_episodes
from workbench.gym.saving import FilmedEpisode
from workbench.plots.plot import Axis, Caption, Frames, Image, Mark, Plot
from workbench.plots.selection import Selection

_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 5  # pixels, for an observation to count as an image


def frame(run: GymRun, selection: Selection) -> Plot:
    """Show the rendered frame, or else an observation that is an image."""
    saved = saved_episodes(run, selection.checkpoint)
    episode = run.study.episode(run, selection)
    steps = episode.total_steps
    if isinstance(episode, FilmedEpisode):
        if episode.film.frame_count:
            return _film_of_frames(steps, episode.film.frame, episode.film.frame_count)
    else:
        first_row = int(saved.first_rows[selection.episode])
        if saved.frame_count > first_row:
            count = saved.frame_count - first_row
            return _film_of_frames(steps, lambda step: saved.frame(first_row + step), count)
        if (
            saved.frame_count
            and "seed" in episode.episodes
            and not run.why_no_runner(selection.checkpoint)
        ):
            return _film_of_replay(run, selection, episode)
    if part := image_part(episode):
        note = Message("The agent's “{name}”, since this episode was not rendered.", name=part)
        return replace(of_images(episode.steps[part]), note=note)
    if isinstance(episode, FilmedEpisode):
        raise WorkbenchError(f"This episode has no frames. {episode.remark}".strip())
    if saved.frame_count:
        count = int(np.searchsorted(saved.first_rows, saved.frame_count))
        which = f"episodes 0 to {count - 1} were" if count > 1 else "episode 0 was"
        raise WorkbenchError(f"Only {which} saved with frames.")
    raise WorkbenchError(" ".join(["These episodes have no frames.", *saved.remarks]))


def _film_of_frames(steps: int, frame_at: Callable[[int], np.ndarray], count: int) -> Plot:
    """Make the film of an episode of which only the first `count` steps have frames."""
    count = min(count, steps)
    blank = np.full_like(frame_at(0), 200)
    plot = _film(steps, lambda step: frame_at(step) if step < count else blank, count - 1)
    if count == steps:
        return plot
    return replace(plot, note=caution(Message("Frames end at step {last:,}.", last=count - 1)))


def _film_of_replay(run: GymRun, selection: Selection, saved: Episodes) -> Plot:
    """Replay a saved episode to render it. The film ends where the replay departs from it."""
    again = run.study.episode(run, run.browser.to_be_played(selection.bare_episode))
    assert isinstance(again, FilmedEpisode)
    if not again.film.frame_count:
        raise WorkbenchError(f"This episode has no frames. {again.remark}".strip())
    parts = run.browser.first_differing_step(saved, again)
    count = again.film.frame_count if parts is None else min(parts + 1, again.film.frame_count)
    plot = _film_of_frames(saved.total_steps, again.film.frame, count)
    differs = "" if parts is None else caution("Played again, it goes otherwise from there.")
    return replace(plot, note=sentences(plot.note, differs))


def of_images(images: np.ndarray) -> Plot:
    """Make the film of an observation [step, ...] that is an image."""
    limits = float(images.min()), float(images.max())
    return _film(len(images), lambda step: _as_pixels(images[step], *limits), -1)


def is_image(observation: np.ndarray) -> bool:
    """Whether one step's observation has the shape of an image."""
    return _channels_last(observation) is not None


def image_part(episode: Episodes) -> str:
    """Return the name of the observation's first part that is an image, or "" if none is."""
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
    """Return an image as [row, column, channel], or None if the array is not shaped like one."""
    if image.ndim == 2:
        image = image[..., None]
    elif image.ndim == 3 and image.shape[2] not in _CHANNELS:
        image = np.moveaxis(image, 0, 2)
    has_channels = image.ndim == 3 and image.shape[2] in _CHANNELS
    return image if has_channels and min(image.shape[:2]) >= _SMALLEST_SIDE else None


def _as_pixels(image: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return an image as RGB bytes, with `low` as black and `high` as white."""
    channels = _channels_last(image)
    assert channels is not None
    if channels.shape[2] != 3:  # grey, or a stack of frames whose last is the newest
        channels = np.repeat(channels[..., -1:], 3, axis=2)
    return np.asarray(np.rint(255 * (channels - low) / (high - low or 1)), np.uint8)
