"""Where the car went, what it did, and what it earned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.analysis.views.episodes import LISTED
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, caution, sentences
from workbench.plots.colours import series_style
from workbench.plots.plot import (
    Axis,
    Caption,
    Cell,
    Column,
    Cursor,
    Frames,
    Image,
    Line,
    Mark,
    Plot,
    Points,
    Polygon,
    Table,
    boxes,
    padded_limits,
    visible,
    xy,
)
from workbench.plots.selection import Selection, key_of_seed
from workbench.racing.browsing import selected_episode, selected_on_a_track
from workbench.racing.config import RacingRun
from workbench.racing.constants import CONTROLS, ROAD_HALF_WIDTH, WHERE
from workbench.racing.editing import edited_filter
from workbench.racing.episodes import SavedEpisodes, saved_episodes
from workbench.racing.frames import SIZE
from workbench.racing.replaying import logged_scores, simulator_for
from workbench.racing.views.selected import action_and_reward, chosen_generation, step_axis

_CLOSE_UP = 60.0  # the least half-width of the map around a short rollout
_MARGIN = 8  # round a corner, so that the whole width of the road shows


def episode_table(run: RacingRun, selection: Selection) -> Table:
    """Tabulate the saved drives and rollouts, and then the tracks that were only scored."""
    config = run.config
    nine_points = edited_filter(config, selection)
    saved = saved_episodes(run, selection.checkpoint)
    rows = list[tuple[Cell, ...]]()
    for index, episode in enumerate(saved):
        if episode is None:
            rows.append((index, "drive", np.nan, np.nan, np.nan, "to come"))
            continue
        kind = "rollout" if episode.is_rollout else "drive"
        cut = nine_points.cut(episode.frames, episode.fact("first_step"))
        cut_step = np.nan if cut is None else cut
        rows.append((index, kind, episode.total_steps, episode.score, cut_step, episode.ending))
    drives = config.training.saved_episodes
    logged = {}
    if run.checkpoints() and selection.option_of(LISTED) == "all":
        logged = logged_scores(run, run.resolve(selection.checkpoint))
    tracks = [track for track in logged if track >= drives]
    if selection.seed is not None and selection.seed not in (*range(drives), *tracks):
        tracks.append(selection.seed)
    rows += [_track_row(track, logged.get(track, np.nan)) for track in tracks]
    # A stock drive is no sample of the fast simulator's scores.
    counts_drives = not logged or config.training.held_out_simulator == "gymnasium"
    counted = [
        row[3] if counts_drives and index < drives else np.nan for index, row in enumerate(rows)
    ]
    counted[len(saved) :] = [logged.get(track, np.nan) for track in tracks]
    columns = (
        Column("#", ".0f"),
        Column(
            "Kind",
            numeric=False,
            help="The agent's saved drive, a rollout of stage I, or a track that "
            "is driven when you open it.",
        ),
        Column("Steps", ".0f"),
        Column("Score", "z.1f"),
        Column(
            "Filter cuts at", ".0f", help="The first step that the nine-point filter would drop."
        ),
        Column("Ending", numeric=False, help="Time is up after 1,000 steps."),
    )
    return Table(
        columns,
        rows,
        selects="episode",
        note=_table_note(run, selection, bool(logged)),
        keys=[*range(len(saved)), *map(key_of_seed, tracks)],
        scores=np.array(counted, float),
        score_column=3,
    )


def _track_row(track: int, logged: float) -> tuple[Cell, ...]:
    """Return the row of a track of which only the score was kept."""
    return np.nan, Message("track {seed}", seed=track), np.nan, logged, np.nan, "–"


def _table_note(run: RacingRun, selection: Selection, has_tracks: bool) -> str:
    training = run.config.training
    drives = tracks = ""
    if run.checkpoints():
        drives = Message(
            "Drives: generation {generation:,}'s controller, on held-out stock tracks.",
            generation=chosen_generation(run, selection.checkpoint),
        )
    if has_tracks:
        tracks = Message(
            "The other held-out tracks were scored in {simulator}, and are driven there again.",
            simulator=WHERE[training.held_out_simulator],
        )
    elif run.status == "finished" and selection.option_of(LISTED) == "all":
        tracks = caution("Only the last checkpoint was scored on all the held-out tracks.")
    rollouts: str = Message("Rollouts are from {simulator}.", simulator=WHERE[training.simulator])
    if run.config.rollouts.source == "imported":
        rollouts = "Rollouts are imported."
    return sentences(drives, tracks, rollouts)


def track(run: RacingRun, selection: Selection) -> Plot:
    """Draw the car's path on its track, in red where no wheel is on the road."""
    episode = selected_on_a_track(run, selection)
    x, y = episode.steps["position"].T
    off = ~episode.steps["on_road"]
    off[1:] |= ~episode.steps["on_road"][:-1]  # or one step would draw no line
    marks: list[Mark] = [
        Line(x, y, "blue", width=1, label="path"),
        Line(np.where(off, x, np.nan), y, "red", width=3, label="no wheel on the road"),
        Points(x[:1], y[:1], "green", "square", label="start"),
    ]
    plot = road_map(episode.centre_line, marks)
    if episode.is_rollout:
        across, up = (
            padded_limits([*axis, axis.mean() - _CLOSE_UP, axis.mean() + _CLOSE_UP])
            for axis in (x, y)
        )
        plot = replace(plot, x=Axis("", across), y=Axis("", up))
    car = Frames(
        episode.total_steps, lambda step: [Points([x[step]], [y[step]], "ink", size=8, label="car")]
    )
    return replace(plot, frames=car, path=episode.steps["position"])


def road_map(centre: np.ndarray, marks: Sequence[Mark]) -> Plot:
    """Draw the road along `centre` [tile, x or y], with `marks` on top."""
    along = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    across = ROAD_HALF_WIDTH * along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None]
    left, right = (np.vstack([edge, edge[:1]]) for edge in (centre - across, centre + across))
    x, y = np.vstack([left, right[::-1]]).T
    paths = [mark for mark in marks if isinstance(mark, Line)]
    return Plot(
        x=Axis("", padded_limits(np.concatenate([x, *(path.x for path in paths)]))),
        y=Axis("", padded_limits(np.concatenate([y, *(path.y for path in paths)]))),
        marks=[Polygon(x, y, "grey", 0.35, "road"), *marks],
        equal_scales=True,
        has_axes=False,
        height_ratio=0.8,
        scale_bar="# units of length",
    )


def controls(run: RacingRun, selection: Selection) -> Plot:
    """Plot steer, gas and brake in separate lanes, since they change too fast to overlay."""
    episode = selected_episode(run, selection)
    if np.isnan(episode.steps["action"]).all():
        raise WorkbenchError("This rollout has no actions.")
    edges = np.arange(episode.total_steps + 1) - 0.5
    lows, bottoms = np.array([-1, 0, 0]), np.array([2.4, 1.2, 0])
    tops = bottoms + 1 - lows
    marks: list[Mark] = [boxes(edges[0], edges[-1], bottoms, tops, "grey", 0.1)]
    x = np.repeat(edges, 2)[1:-1]
    for index, values in enumerate(np.repeat(episode.steps["action"], 2, axis=0).T):
        y = values - lows[index] + bottoms[index]
        colour = series_style(index)[0]
        marks.append(Line(x, y, colour, width=1, name=CONTROLS[index], values=values))
    names = ("steer, −1 to 1", "gas, 0 to 1", "brake, 0 to 1")
    return Plot(
        x=step_axis(episode),
        y=Axis("", (-0.1, 4.5), list(zip((bottoms + tops) / 2, names, strict=True))),
        marks=marks,
        cursor=Cursor("step", episode.step_of_row),
        height_ratio=0.45,
        lines=7,
    )


def reward(run: RacingRun, selection: Selection) -> Plot:
    """Plot the reward so far over the selected episode."""
    episode = selected_episode(run, selection)
    if np.isnan(episode.score):
        raise WorkbenchError("This rollout has no rewards.")
    total = np.cumsum(episode.steps["reward"])
    return Plot(
        x=step_axis(episode),
        y=Axis("Reward so far", padded_limits(np.r_[total, 0])),
        marks=[visible(Line(episode.step_of_row, total, "blue"))],
        cursor=Cursor("step", episode.step_of_row),
    )


def speed(run: RacingRun, selection: Selection) -> Plot:
    """Plot the car's speed over the selected episode."""
    episode = selected_on_a_track(run, selection)
    speeds = episode.steps["speed"]
    return Plot(
        x=step_axis(episode),
        y=Axis("Speed (units a second)", padded_limits(np.r_[speeds, 0])),
        marks=[visible(Line(episode.step_of_row, speeds, "blue"))],
        cursor=Cursor("step", episode.step_of_row),
        note="In the simulator's units of length a second. The road is 13 wide.",
    )


def observation(run: RacingRun, selection: Selection) -> Plot:
    """Show each frame of the selected episode, with its action and reward."""
    episode = selected_episode(run, selection)
    whole = (0, SIZE)

    def at(step: int) -> list[Mark]:
        return [
            Image(episode.frames[step], whole, whole),
            Caption(
                Message("step {step}: {values}", step=step, values=action_and_reward(episode, step))
            ),
        ]

    frames = Frames(episode.total_steps, at, poster=episode.total_steps // 3)
    return Plot(
        Axis("", whole),
        Axis("", whole),
        [],
        frames,
        equal_scales=True,
        has_axes=False,
        height_ratio=0.7,
    )


def corner(run: RacingRun, selection: Selection) -> Plot:
    """Draw where an earlier controller first left the road, and how the selected one gets by."""
    late = selected_episode(run, selection.bare_episode)
    last = run.resolve(selection.checkpoint)
    if late.is_rollout:
        raise WorkbenchError("This figure needs a drive, and not a rollout.")

    def drive_of(checkpoint: int) -> SavedEpisodes:
        return selected_episode(run, replace(selection.bare_episode, checkpoint=checkpoint))

    left_the_road = (
        earlier
        for earlier in run.checkpoints()
        if earlier < last and not drive_of(earlier).steps["on_road"].all()
    )
    first = next(left_the_road, run.checkpoints()[0])
    early = drive_of(first)
    sharpest = np.abs(np.gradient(late.steps["heading"])).argmax()
    middle = (
        late.steps["position"][sharpest]
        if early.steps["on_road"].all()
        else early.steps["position"][early.steps["on_road"].argmin()]
    )
    marks: list[Mark] = []
    for index, (checkpoint, drive) in enumerate(((first, early), (last, late))):
        generation = chosen_generation(run, checkpoint)
        near = np.abs(drive.steps["position"] - middle).max(axis=1) < _CLOSE_UP * 1.3
        passing = np.cumsum(np.diff(near.astype(int), prepend=0) > 0)
        path = drive.steps["position"][
            near & (passing == passing[np.hypot(*(drive.steps["position"] - middle).T).argmin()])
        ]
        colour, dash = series_style(1 - index)
        marks.append(
            Line(
                *xy(path),
                colour,
                dash,
                2,
                label=Message("generation {generation:,}", generation=generation),
            )
        )
    inside, inside_later = (
        np.abs(drive.steps["position"] - middle).max(axis=1) < 0.68 * _CLOSE_UP
        for drive in (early, late)
    )
    seen = np.vstack([early.steps["position"][inside], late.steps["position"][inside_later]])
    across, up = ((axis.min() - _MARGIN, axis.max() + _MARGIN) for axis in seen.T)
    marks.append(Points(*xy(early.steps["position"][inside][:1]), "ink", "square", label="entry"))
    note = "Stock CarRacing-v3, on a held-out track."
    if simulator_for(run, late.fact("track"), selection.task_changes) == "fast":
        note = "The fast simulator, on a held-out track."
    return replace(road_map(late.centre_line, marks), x=Axis("", across), y=Axis("", up), note=note)
