"""What the nine-point filter reads, and what it decides."""

import numpy as np

from workbench.core.messages import Message, caution, sentences
from workbench.plots.colours import Colour
from workbench.plots.plot import (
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
    Text,
    boxes,
    outline,
)
from workbench.plots.selection import Selection
from workbench.racing.audit import audit
from workbench.racing.browsing import selected_episode
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.editing import edited_filter
from workbench.racing.episodes import SavedEpisodes
from workbench.racing.frames import SIZE
from workbench.racing.views.selected import action_and_reward, step_axis

_INSET_LEFT, _INSET_MARGIN = SIZE + 3, 3
_READINGS: tuple[tuple[str, Colour, Symbol], ...] = (
    ("reads road", "sky", "circle"),
    ("reads grass", "white", "square"),
    ("reads neither", "yellow", "up"),
)


class FilterReading:
    """The selection's filter on one episode."""

    def __init__(self, config: RacingConfig, episode: SavedEpisodes, selection: Selection) -> None:
        self.filter = edited_filter(config, selection)
        colours = self.filter.colours(episode.frames)
        green = colours[..., 1] > colours[..., ::2].max(axis=-1)
        self._kinds = np.where(
            self.filter.is_road(*np.moveaxis(colours, -1, 0)), 0, np.where(green, 1, 2)
        )
        self.exempt = episode.step_of_row + episode.fact("first_step") < self.filter.exempt_steps
        self.off = (self._kinds > 0).all(axis=1) & ~self.exempt
        self.kept = int(self.filter.kept(self.off, episode.lengths)[0])
        self.poster = self.kept if self.kept < episode.total_steps else episode.total_steps // 3
        cuts = "cut" in (config.filter.vae_data, config.filter.rnn_data)
        self.applied = episode.is_rollout and cuts and self.filter == config.filter.build()
        self._is_rollout = episode.is_rollout

    def points(
        self, step: int, x: np.ndarray, y: np.ndarray, size: float, labelled: bool
    ) -> list[Mark]:
        """Return the points' marks at `x` and `y`, coloured by what each reads at this step."""
        return [
            Points(
                x[self._kinds[step] == kind],
                y[self._kinds[step] == kind],
                colour,
                symbol,
                size,
                label=label if labelled else "",
                has_rim=True,
            )
            for kind, (label, colour, symbol) in enumerate(_READINGS)
        ]

    def verdict(self, step: int) -> str:
        """Put the filter's verdict on one step into words."""
        if self.exempt[step]:
            return "Opening: exempt."
        place = Message("Off the road" if self.off[step] else "On the road")
        fate = Message(
            "kept" if step < self.kept else "cut here" if step == self.kept else "dropped"
        )
        return Message(
            "{place}: {fate}." if self._is_rollout else "{place}, by the nine points.",
            place=place,
            fate=fate,
        )


def edited_note(config: RacingConfig, selection: Selection) -> str:
    """Return a caution if the selection has edited the filter, or else ""."""
    is_edited = edited_filter(config, selection) != config.filter.build()
    return caution("With the edited filter.") if is_edited else ""


def frame(run: RacingRun, selection: Selection) -> Plot:
    """Show each frame with the nine points, and an enlargement of what they read."""
    config = run.config
    episode = selected_episode(run, selection)
    reading = FilterReading(config, episode, selection)
    points = reading.filter.positions
    side = min(int(np.ptp(points, axis=0).max()) + 1 + 2 * _INSET_MARGIN, SIZE)
    top, left = np.clip((points.min(axis=0) + points.max(axis=0) + 1 - side) // 2, 0, SIZE - side)
    row, column = points.T + 0.5
    inset_x, inset_y = _INSET_LEFT + (column - left) * SIZE / side, SIZE - (row - top) * SIZE / side

    def at(step: int) -> list[Mark]:
        pixels = episode.frames[step]
        return [
            Image(pixels, (0, SIZE), (0, SIZE)),
            Image(
                pixels[top : top + side, left : left + side],
                (_INSET_LEFT, _INSET_LEFT + SIZE),
                (0, SIZE),
            ),
            outline(left, left + side, SIZE - top - side, SIZE - top),
            *reading.points(step, column, SIZE - row, 4, labelled=False),
            *reading.points(step, inset_x, inset_y, 11, labelled=True),
            Caption(sentences(reading.verdict(step), action_and_reward(episode, step))),
        ]

    return Plot(
        x=Axis("", (-1, _INSET_LEFT + SIZE + 1)),
        y=Axis("", (-1, SIZE + 1)),
        marks=[],
        frames=Frames(episode.total_steps, at, reading.poster),
        equal_scales=True,
        has_axes=False,
        note=edited_note(config, selection),
    )


def timeline(run: RacingRun, selection: Selection) -> Plot:
    """Plot wheel contact, the filter's reading and the kept frames over the episode."""
    config = run.config
    episode = selected_episode(run, selection)
    reading = FilterReading(config, episode, selection)
    steps = episode.step_of_row
    dropped = steps >= reading.kept
    on_road = episode.steps.get("on_road")
    wheels = (steps < 0, steps < 0) if on_road is None else (on_road, ~on_road)
    marks: list[Mark] = [
        _spans(
            [wheels[0], ~reading.off & ~reading.exempt, ~dropped],
            "sky",
            "on the road, or kept",
        ),
        _spans([wheels[1], reading.off, dropped], "red", "off it, or dropped"),
        _spans([steps < 0, reading.exempt], "grey", "exempt"),
    ]
    if on_road is None:
        marks.append(Text(len(steps) / 2, 0, "absent", "grey"))
    if dropped.any():
        marks.append(Line([reading.kept - 0.5] * 2, [-0.5, 2.5], "ink", "dashed", label="cut"))
    flying = (
        Message("It began in mid-race, at step {step}.", step=episode.fact("first_step"))
        if episode.fact("first_step") > 1
        else ""
    )
    unapplied = (
        "" if reading.applied else "What the cut would do; it was not applied to this episode."
    )
    return Plot(
        x=step_axis(episode),
        y=Axis("", (-0.5, 2.5), [(0, "wheel contact"), (1, "nine points"), (2, "training data")]),
        marks=marks,
        cursor=Cursor("step", steps),
        height_ratio=0.2,
        note=sentences(flying, unapplied, edited_note(config, selection)),
    )


def audit_table(run: RacingRun, selection: Selection) -> Table:
    """Tabulate what the run's filter cuts, scored against wheel contact."""
    return audit(run)[1]


def _spans(lanes: list[np.ndarray], colour: Colour, label: str) -> Polygon:
    changes = np.diff(np.array(lanes, int), prepend=0, append=0)
    (lane, first), (_, end) = np.nonzero(changes > 0), np.nonzero(changes < 0)
    return boxes(first - 0.5, end - 0.5, lane - 0.38, lane + 0.38, colour, 0.85, label)
