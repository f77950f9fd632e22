"""What the VAE makes of a frame, and what the MDN-RNN expects to follow."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, joined, sentences
from workbench.plots.controls import Button, Slider
from workbench.plots.plot import Axis, Frames, Image, Mark, Plot, Points, Text, boxes
from workbench.plots.selection import Knob, Selection
from workbench.racing.browsing import selected_episode
from workbench.racing.changed_task import changed_model
from workbench.racing.config import MOST_LATENT, RacingRun
from workbench.racing.dreaming import Past, dream_ahead
from workbench.racing.episodes import SavedEpisodes
from workbench.racing.frames import SIZE
from workbench.racing.stages.encoding import spread_of_z
from workbench.racing.world_model import (
    ACTIVE_DEVIATION,
    UNKNOWN_REWARD,
    WorldModel,
    reward_signal,
    saved_vae,
)

Z_KNOBS = tuple(Knob(f"z{k}", -5, 5) for k in range(MOST_LATENT))
TEMPERATURE = Knob("temperature", 0, 2, default=0, step=0.05)

_PITCH = SIZE + 3
_DREAM_COLUMNS, _DREAM_STRIDE = 5, 8  # steps between the frames shown, at least
_WARM_UP = 64  # decisions of the real past that set the LSTM's state
_AFTER_THE_END = np.full((1, 1, 3), 150, np.uint8)


def reconstruction(run: RacingRun, selection: Selection) -> Plot:
    """Show each frame beside the VAE's reconstruction, and that of any changed z."""
    vae = saved_vae(run)
    episode = selected_episode(run, selection)
    fixed = _fixed_z(selection, vae.config.vae.latent)
    titles = ["frame", "decoded", "changed z"] if np.isfinite(fixed).any() else ["frame", "decoded"]

    def at(step: int) -> list[Mark]:
        (z,), _ = vae.encode(episode.frames[step : step + 1])
        pictures = (
            episode.frames[step],
            *vae.decode(np.array([z, np.where(np.isnan(fixed), z, fixed)])),
        )
        return [_tile(pixels, column, 0) for column, pixels in enumerate(pictures[: len(titles)])]

    return Plot(
        x=Axis("", (-2, len(titles) * _PITCH - 1)),
        y=Axis("", (-2, SIZE + 12)),
        marks=[_title(title, column, 0) for column, title in enumerate(titles)],
        frames=Frames(episode.total_steps, at, poster=episode.total_steps // 3),
        equal_scales=True,
        has_axes=False,
        height_ratio=1.2 / len(titles),
        note=joined(
            ", ",
            *(
                Message("z{k} = {value:z.2f}", k=k, value=value)
                for k, value in enumerate(fixed)
                if np.isfinite(value)
            ),
        ),
    )


def latent(run: RacingRun, selection: Selection) -> Plot:
    """Plot each dimension of z, with handles that change it."""
    vae = saved_vae(run)
    episode = selected_episode(run, selection)
    count = vae.config.vae.latent
    fixed = _fixed_z(selection, count)
    spread = spread_of_z(run, count)
    k = np.arange(count)
    active = k >= 0 if spread is None else spread[1] > ACTIVE_DEVIATION

    undone = selection.reset(*Z_KNOBS) if np.isfinite(fixed).any() else None

    def moved(dimension: int, x: float, y: float) -> Selection:
        return selection.with_knob(Z_KNOBS[dimension], round(y, 2))

    def at(step: int) -> list[Mark]:
        (z,), _ = vae.encode(episode.frames[step : step + 1])
        return [
            boxes(k[active] - 0.35, k[active] + 0.35, 0, z[active], "blue", label="μ, active"),
            boxes(k[~active] - 0.35, k[~active] + 0.35, 0, z[~active], "grey", label="inactive"),
            Points(k, np.where(np.isnan(fixed), z, fixed), "ink", filled=False, dragged=moved),
            Points(
                k[np.isfinite(fixed)],
                fixed[np.isfinite(fixed)],
                "red",
                label="changed" if undone else "",
            ),
        ]

    return Plot(
        x=Axis(
            "Dimension of z",
            (-0.8, count - 0.2),
            [(dimension, str(dimension)) for dimension in k[:: math.ceil(count / 16)].tolist()],
        ),
        y=Axis("z", (Z_KNOBS[0].low - 0.3, Z_KNOBS[0].high + 0.3)),
        marks=[],
        frames=Frames(episode.total_steps, at, poster=episode.total_steps // 3),
        controls=[[Button("Undo the changes to z", undone)]],
        note="Which are active is known after stage III."
        if spread is None
        else Message(
            "{active} of {count} are active: μ has a deviation above {limit}.",
            active=active.sum(),
            count=count,
            limit=ACTIVE_DEVIATION,
        ),
    )


def dream(run: RacingRun, selection: Selection) -> Plot:
    """Show the frames that the MDN-RNN imagines ahead, beside the real ones."""
    model = changed_model(run, selection.task_changes)
    episode = selected_episode(run, selection)
    action_repeat = model.config.training.held_steps
    temperature = selection.read(TEMPERATURE)
    stride = action_repeat * math.ceil(_DREAM_STRIDE / action_repeat)
    z_at = cache(lambda step: model.scale_z(model.encode(episode.frames[step : step + 1])[0][0]))

    def at(step: int) -> list[Mark]:
        ahead = range(step, min(step + stride * _DREAM_COLUMNS, episode.total_steps), stride)
        z = _imagine_ahead(model, episode, z_at, step, ahead[-1], temperature)[
            :: stride // action_repeat
        ]
        rows = (model.decode(model.unscale_z(z)), episode.frames[ahead])
        return [
            _tile(pictures[column], column, row)
            if column < len(ahead)
            else _tile(_AFTER_THE_END, column, row)
            for row, pictures in enumerate(rows)
            for column in range(_DREAM_COLUMNS)
        ]

    titles = [
        "now",
        *(Message("+{steps}", steps=stride * column) for column in range(1, _DREAM_COLUMNS)),
    ]
    return Plot(
        x=Axis("", (-46, _DREAM_COLUMNS * _PITCH - 1)),
        y=Axis("", (-2, _PITCH + SIZE + 14)),
        marks=[
            *(_title(title, column, 1) for column, title in enumerate(titles)),
            *(
                Text(-2, row * _PITCH + SIZE / 2, name, align="right")
                for row, name in enumerate(("dream", "real"))
            ),
        ],
        frames=Frames(episode.total_steps, at, poster=episode.total_steps // 3),
        controls=[[Slider.of("Temperature", TEMPERATURE, selection)]],
        equal_scales=True,
        has_axes=False,
        height_ratio=0.45,
        note=sentences(
            "Column titles count steps.",
            "The dream is given the real actions, and no frame after now.",
            Message("Temperature {temperature:g}.", temperature=temperature),
        ),
    )


def _imagine_ahead(
    model: WorldModel,
    episode: SavedEpisodes,
    z_at: Callable[[int], np.ndarray],
    now: int,
    until: int,
    temperature: float,
) -> np.ndarray:
    """Return the real z of step `now`, then one imagined for each decision up to `until`.

    The real past warms the LSTM up first. The same step always draws the same noise.
    """
    action_repeat = model.config.training.held_steps
    actions = episode.steps["action"]
    past = range(now % action_repeat, now, action_repeat)[-_WARM_UP:]
    rewards = reward_signal(episode.steps["reward"][past.start : now], action_repeat)
    known = Past.of_nothing(model)
    for step, reward in zip(past, np.nan_to_num(rewards, nan=UNKNOWN_REWARD), strict=True):
        known = known.after(model, z_at(step), actions[step], reward)
    rng = np.random.default_rng(now)
    return dream_ahead(model, known, z_at(now), actions[now:until:action_repeat], temperature, rng)


def _fixed_z(selection: Selection, count: int) -> np.ndarray:
    """Return the z that the user has fixed, with NaN for a dimension that follows the frame."""
    values = np.array([selection.read(knob) for knob in Z_KNOBS])
    if np.isfinite(values[count:]).any():
        raise WorkbenchError(f"This run's z has the dimensions z0 to z{count - 1}")
    return values[:count]


def _tile(pixels: np.ndarray, column: int, row: int) -> Image:
    left, bottom = column * _PITCH, row * _PITCH
    return Image(pixels, (left, left + SIZE), (bottom, bottom + SIZE))


def _title(text: str, column: int, row: int) -> Text:
    return Text(column * _PITCH + SIZE / 2, row * _PITCH + SIZE + 1, text, stands="above")
