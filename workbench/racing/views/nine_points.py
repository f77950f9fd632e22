"""What the nine-point filter reads, and what it decides."""

from collections.abc import Sequence

import numpy as np

from workbench.colours import Colour
from workbench.plot import (
    Axis,
    Caption,
    Cursor,
    Frames,
    Image,
    Line,
    Mark,
    Plot,
    Points,
    Polygon,
    Symbol,
    Table,
    boxes,
    outline,
)
from workbench.racing.audit import audit
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.episodes import Episode
from workbench.racing.frames import SIZE
from workbench.racing.views.selected import selected_episode, step_axis
from workbench.selection import Selection
from workbench.store import RunFolder

_INSET_LEFT, _INSET_MARGIN = SIZE + 3, 3
_READINGS: tuple[tuple[str, Colour, Symbol], ...] = (
    ("reads road", "sky", "circle"),
    ("reads grass", "red", "square"),
    ("reads neither", "orange", "up"),
)


def frame(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = config_of(runs[0]), selected_episode(runs, selection)
    nine_points = config.filter.build()
    colours, points = nine_points.colours(episode.frames), nine_points.positions
    green = colours[..., 1] > colours[..., ::2].max(axis=-1)
    readings = np.where(nine_points.on_road(episode.frames), 0, np.where(green, 1, 2))
    off = nine_points.off_road(episode.frames, episode.first_step)

    side = min(int(np.ptp(points, axis=0).max()) + 1 + 2 * _INSET_MARGIN, SIZE)
    top, left = np.clip((points.min(axis=0) + points.max(axis=0) + 1 - side) // 2, 0, SIZE - side)
    row, column = points.T + 0.5
    places = (
        (column, SIZE - row),
        (_INSET_LEFT + (column - left) * SIZE / side, SIZE - (row - top) * SIZE / side),
    )

    def at(step: int) -> list[Mark]:
        pixels, (steer, gas, brake) = episode.frames[step], episode.action[step]
        marks: list[Mark] = [
            Image(pixels, (0, SIZE), (0, SIZE)),
            Image(
                pixels[top : top + side, left : left + side],
                (_INSET_LEFT, _INSET_LEFT + SIZE),
                (0, SIZE),
            ),
            outline(left, left + side, SIZE - top - side, SIZE - top),
        ]
        for (x, y), size in zip(places, (4, 11), strict=True):
            for reading, (label, colour, symbol) in enumerate(_READINGS):
                these = readings[step] == reading
                marks.append(
                    Points(
                        x[these], y[these], colour, symbol, size, label=label if size > 4 else ""
                    )
                )
        action = f"a = [{steer:z.2f}, {gas:.2f}, {brake:.2f}], r = {episode.reward[step]:.2f}"
        return [*marks, Caption(f"{_verdict(config, episode, off, step)}  {action}")]

    return Plot(
        x=Axis("", (-1, _INSET_LEFT + SIZE + 1)),
        y=Axis("", (-1, SIZE + 1)),
        marks=[],
        frames=Frames(
            len(episode), at, poster=int(off.argmax()) if off.any() else len(episode) // 3
        ),
        equal_scales=True,
        has_axes=False,
        height_ratio=0.56,
    )


def timeline(runs: Sequence[RunFolder], selection: Selection) -> Plot:
    config, episode = config_of(runs[0]), selected_episode(runs, selection)
    nine_points, steps = config.filter.build(), np.arange(len(episode))
    off = nine_points.off_road(episode.frames, episode.first_step)
    exempt = steps + episode.first_step < nine_points.exempt_steps
    dropped = np.cumsum(off) > 0
    marks: list[Mark] = [
        _spans([episode.on_road, ~off & ~exempt, ~dropped], "sky", "on the road, or kept"),
        _spans([~episode.on_road, off, dropped], "red", "off it, or dropped"),
        _spans([steps < 0, exempt], "grey", "exempt"),
    ]
    if off.any():
        cut = off.argmax() - 0.5
        marks.append(Line([cut, cut], [-0.5, 2.5], "ink", "dashed", label="cut"))
    return Plot(
        x=step_axis(episode),
        y=Axis("", (-0.5, 2.5), [(0, "wheels"), (1, "points"), (2, "data")]),
        marks=marks,
        cursor=Cursor("step", steps),
        height_ratio=0.3,
        note=""
        if _is_applied(config, episode)
        else "What the filter would do; it drops nothing of this episode.",
    )


def audit_table(runs: Sequence[RunFolder], selection: Selection) -> Table:
    return audit(runs[0])[1]


def _is_applied(config: RacingConfig, episode: Episode) -> bool:
    return episode.is_rollout and "cut" in (config.filter.vae_data, config.filter.rnn_data)


def _verdict(config: RacingConfig, episode: Episode, off: np.ndarray, step: int) -> str:
    if step + episode.first_step < config.filter.exempt_steps:
        return "Opening: exempt."
    place = "Off the road" if off[step] else "On the road"
    if not _is_applied(config, episode):
        return f"{place}."
    return f"{place}: {'dropped' if off[:step].any() else 'cut here' if off[step] else 'kept'}."


def _spans(lanes: list[np.ndarray], colour: Colour, label: str) -> Polygon:
    changes = np.diff(np.array(lanes, int), prepend=0, append=0)
    (lane, first), (_, end) = np.nonzero(changes > 0), np.nonzero(changes < 0)
    return boxes(first - 0.5, end - 0.5, lane - 0.38, lane + 0.38, colour, 0.85, label)
