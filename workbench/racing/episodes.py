"""Saved episodes: the agent's stock drives, numbered first, then a sample of the rollouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.compute.blas import one_thread
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.errors import WorkbenchError, damage_error
from workbench.racing import stock
from workbench.racing.agent import RacingAgent, units_of
from workbench.racing.config import RacingRun
from workbench.racing.constants import Simulator
from workbench.racing.frames import SIZE
from workbench.racing.road import Roads
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import WorldModel
from workbench.store import Arrays, hdf5
from workbench.store.cache import read_if_changed
from workbench.store.hdf5 import FRAMES

Record = dict[str, np.ndarray]  # the names say what a row is: episodes/…, steps/… or tiles/…

SAMPLE = "sample"

_ROW_SHAPES = {"action": (3,), "reward": ()}

# What only a simulator knows, and so an imported rollout lacks.
_TRUTH_SHAPES = {"position": (2,), "heading": (), "speed": (), "on_road": ()}
_TRUTH_FACTS = ("track", "terminated", "truncated", "tiles")


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedEpisodes(Episodes):
    """The drives or the rollouts of one file. The properties need a single episode.

    Attributes:
        steps: `action` [row, control] and `reward`, with NaN where they are absent. A drive has
            `z` and `h` [row, unit]. All but imported rollouts have `position` [row, 2], `heading`,
            `speed`, and `on_road`: whether a wheel touches the road in that row's frame.
        episodes: `first_step`, which is above 0 for a flying start. All but imported rollouts have
            `track`, `terminated` and `truncated`.
        file: Where the frames and the tracks' centre lines are.
    """

    file: Arrays

    @cached_property
    def frames(self) -> np.ndarray:
        """The episode's frames [step, 64, 64, 3], which are read only when they are needed."""
        start = self.fact("row_in_file")
        rows = (start, start + self.total_steps)
        frames = (
            self.file[FRAMES][slice(*rows)]
            if FRAMES in self.file
            else read_if_changed(hdf5.read, self.file.path, rows)[FRAMES]
        )
        if frames.shape != (self.total_steps, SIZE, SIZE, 3) or frames.dtype != np.uint8:
            raise damage_error(
                self.file.path, f"its frames are {frames.dtype} of shape {frames.shape}"
            )
        return frames

    @property
    def centre_line(self) -> np.ndarray:
        """The centre line of the episode's track, as [tile, x or y]."""
        start = self.fact("tile_in_file")
        return self.file["tiles/centre"][start : start + self.fact("tiles")]

    @property
    def is_rollout(self) -> bool:
        """Whether the episode is a rollout of stage I, and not the agent's drive."""
        return not self.units

    @property
    def is_imported(self) -> bool:
        """Whether the episode is an imported rollout, which has no track."""
        return "track" not in self.episodes

    @property
    def score(self) -> float:
        """The sum of the episode's rewards, or NaN if it has none."""
        rewards = self.steps["reward"]
        return np.nan if np.isnan(rewards).all() else float(np.nansum(rewards))

    @property
    def ending(self) -> str:
        """How the episode ended, in a word or two."""
        if self.is_imported:
            return "–"
        if self.fact("terminated"):
            return "left the map" if self.steps["reward"][-1] == -100 else "lap"
        return "time up" if self.fact("truncated") else "end"


def as_file(episodes: Episodes) -> Record:
    """Return the arrays to save. Episodes with tracks gain the centre lines that a map needs."""
    if "track" not in episodes.episodes:
        return episodes.as_arrays()
    lines = [make_tracks([track]).pose[0, :, :2] for track in episodes.episodes["track"]]
    return episodes.as_arrays() | {
        "tiles/centre": np.concatenate(lines).astype(np.float32),
        "episodes/tiles": np.array(list(map(len, lines))),
    }


def split(record: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
    """Return each episode's rows of steps/`name`."""
    return np.split(record[f"steps/{name}"], record["episodes/first_row"][1:])


def record_drive(
    model: WorldModel,
    controller: np.ndarray,
    track: int,
    simulator: Simulator = "gymnasium",
    edits: Edits = NO_EDITS,
) -> Episodes:
    """Drive one track from the line, and keep every frame, z and h."""
    states, truths = [], list[tuple[np.ndarray, np.ndarray]]()
    roads = Roads([track])
    agent = RacingAgent(model, controller, track, edits, lambda: roads.signals(*truths[-1]))

    def locate(poses: np.ndarray, speeds: np.ndarray) -> None:
        truths.append((poses, speeds))

    def act(frame: np.ndarray) -> np.ndarray:
        action = agent.act(frame)
        states.append((agent.z, agent.h))
        return action

    with one_thread():
        if simulator == "gymnasium":
            drive = stock.drive(track, act, locate=locate)
        else:
            from workbench.racing import simulator as fast

            drive = fast.drive(track, act, locate)
    z, h = map(np.array, zip(*states, strict=True))
    return Episodes.single(
        {**drive.steps, "frames": model.config.as_seen(drive.steps["frames"]), "z": z, "h": h},
        track=track,
        first_step=0,
        score=drive.steps["reward"].sum(),
        terminated=drive.fact("terminated"),
        truncated=drive.fact("truncated"),
    )


def saved_episodes(run: RacingRun, checkpoint: int | None) -> list[SavedEpisodes | None]:
    """Return a checkpoint's drives, then the sample of rollouts. A drive yet to come is None."""
    if run.manifest.pruned:
        raise WorkbenchError(f"{run.full_name} keeps only its curves and scores")
    sample = run.stage(SAMPLE)
    if run.checkpoints():
        drives = episodes_in(run.episodes_without_frames(checkpoint), units_of(run.config))
        return [*drives, *episodes_in(sample.part(0))]
    to_come = [None] * run.config.training.saved_episodes
    return [*to_come, *(episodes_in(sample.part(0)) if sample.parts() else [])]


def episodes_in(file: Arrays, units: Sequence[UnitGroup] = ()) -> list[SavedEpisodes]:
    """Return each episode of a file, with its shapes checked. Only drives have `units`."""
    lengths = file["episodes/length"]
    if lengths.ndim != 1 or lengths.dtype.kind != "i" or lengths.min(initial=1) < 1:
        raise damage_error(file.path, "an episode has no steps")
    shapes = _ROW_SHAPES | {group.name: (group.size,) for group in units}
    facts = {
        "first_step": file.require_shape("episodes/first_step", lengths.shape),
        "row_in_file": np.cumsum(lengths) - lengths,
    }
    if units or "episodes/track" in file:
        shapes |= _TRUTH_SHAPES
        facts |= {
            name: file.require_shape(f"episodes/{name}", lengths.shape) for name in _TRUTH_FACTS
        }
        facts["tile_in_file"] = np.cumsum(facts["tiles"]) - facts["tiles"]
        file.require_shape("tiles/centre", (facts["tiles"].sum(), 2))
    steps = {
        name: file.require_shape(f"steps/{name}", (lengths.sum(), *shape))
        for name, shape in shapes.items()
    }
    whole = SavedEpisodes(lengths, steps, facts, units, file=file)
    return [whole.episode(index) for index in range(len(whole))]
