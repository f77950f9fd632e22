"""Saved episodes: the agent's stock drives, numbered first, then a sample of the rollouts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from workbench.compute.blas import one_thread
from workbench.core.errors import WorkbenchError, damaged
from workbench.racing import stock
from workbench.racing.agent import Agent
from workbench.racing.config import config_of
from workbench.racing.frames import SIZE
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import WorldModel
from workbench.store import Arrays, RunFolder, hdf5
from workbench.store.cache import read_if_changed
from workbench.store.hdf5 import FRAMES

Record = dict[str, np.ndarray]  # the names say what a row is: episodes/…, steps/… or tiles/…

SAMPLE = "sample"

_ROW_SHAPES = {
    "action": (3,),
    "reward": (),
}
_TRUTH_SHAPES = {
    "position": (2,),
    "heading": (),
    "speed": (),
    "on_road": (),
}


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """What only the simulator knows."""

    track: int
    terminated: bool
    truncated: bool
    centre_line: np.ndarray
    position: np.ndarray
    heading: np.ndarray
    speed: np.ndarray
    on_road: np.ndarray  # whether a wheel touches it, in the frame of the same row


@dataclass(frozen=True, eq=False)
class EpisodeWithFrames:
    """A saved drive of the agent, or a random rollout.

    Row t holds what was seen, the action, and the reward that followed. NaN stands for absent.
    `frames` is [step, 64, 64, 3], `action` is [step, control], and `z` and `h` are [step, unit].
    """

    first_step: int  # above 0 for a flying start
    read_frames: Callable[[], np.ndarray]  # only those of the episode on show are worth unpacking
    action: np.ndarray
    reward: np.ndarray
    known: GroundTruth | None  # an imported rollout has none
    z: np.ndarray | None = None  # a rollout has neither
    h: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.action)

    @cached_property
    def frames(self) -> np.ndarray:
        return self.read_frames()

    @property
    def is_rollout(self) -> bool:
        return self.z is None

    @property
    def truth(self) -> GroundTruth:
        if self.known is None:
            raise WorkbenchError("An imported rollout has no track and no positions.")
        return self.known

    @property
    def activity(self) -> np.ndarray | None:
        return None if self.z is None or self.h is None else np.hstack([self.z, self.h])

    @property
    def score(self) -> float:
        return np.nan if np.isnan(self.reward).all() else float(np.nansum(self.reward))

    @property
    def ending(self) -> str:
        if self.known is None:
            return "–"
        if self.known.terminated:
            return "left the map" if self.reward[-1] == -100 else "lap"
        return "time up" if self.known.truncated else "end"


def as_record(steps: Mapping[str, np.ndarray], **facts: object) -> Record:
    """One episode."""
    facts = facts | {"length": len(steps["action"])}
    return {f"steps/{name}": rows for name, rows in steps.items()} | {
        f"episodes/{name}": np.array([fact]) for name, fact in facts.items()
    }


def joined(records: Sequence[Record]) -> Record:
    """Several records as one, with their rows end to end."""
    whole = {name: np.concatenate([record[name] for record in records]) for name in records[0]}
    lengths = whole["episodes/length"]
    return whole | {"episodes/first_row": np.cumsum(lengths) - lengths}


def split(record: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
    """Each episode's rows of steps/`name`."""
    return np.split(record[f"steps/{name}"], record["episodes/first_row"][1:])


def with_centre_line(record: Record) -> Record:
    """One episode, with what a map of its track needs."""
    line = make_tracks(record["episodes/track"]).pose[0, :, :2].astype(np.float32)
    return record | {"tiles/centre": line, "episodes/tiles": np.array([len(line)])}


def record_drive(model: WorldModel, controller: np.ndarray, track: int) -> Record:
    """Drive one track in stock CarRacing-v3, and keep every frame, z and h."""
    agent = Agent(model, controller, track)
    states = []

    def act(frame: np.ndarray) -> np.ndarray:
        action = agent.act(frame)
        states.append((agent.z, agent.h))
        return action

    with one_thread():
        drive = stock.drive(track, act)
    z, h = map(np.array, zip(*states, strict=True))
    record = as_record(
        drive.steps | {"frames": model.config.as_seen(drive.steps["frames"]), "z": z, "h": h},
        track=track,
        first_step=0,
        score=drive.steps["reward"].sum(),
        terminated=drive.terminated,
        truncated=drive.truncated,
    )
    return with_centre_line(record)


def saved_episodes(run: RunFolder, checkpoint: int | None) -> list[EpisodeWithFrames | None]:
    """A checkpoint's drives, then the sample of rollouts. A drive that is yet to come is None."""
    if run.manifest.pruned:
        raise WorkbenchError(f"{run.name} keeps only its curves and scores")
    config = config_of(run)
    drives: list[EpisodeWithFrames | None] = [None] * config.training.saved_episodes
    if run.checkpoints():
        states = {"z": (config.vae.latent,), "h": (config.rnn.hidden,)}
        drives = [*episodes_in(run.episodes_without_frames(checkpoint), states)]
    return [*drives, *_rollouts(run)]


def _rollouts(run: RunFolder) -> list[EpisodeWithFrames]:
    sample = run.stage(SAMPLE)
    if not run.checkpoints() and not sample.parts():
        return []
    return episodes_in(sample.part(0), {})


def episodes_in(saved: Arrays, states: Mapping[str, tuple[int, ...]]) -> list[EpisodeWithFrames]:
    lengths = saved["episodes/length"]
    if lengths.ndim != 1 or lengths.dtype.kind != "i" or lengths.min(initial=1) < 1:
        raise damaged(saved.path, "an episode has no steps")

    def by_episode(
        facts: Sequence[str], rows: Mapping[str, tuple[int, ...]]
    ) -> list[dict[str, Any]]:
        columns: dict[str, Any] = {
            name: saved.shaped(f"episodes/{name}", lengths.shape).tolist() for name in facts
        }
        for name, row in rows.items():
            columns[name] = np.split(
                saved.shaped(f"steps/{name}", (lengths.sum(), *row)), np.cumsum(lengths)
            )
        return [
            {name: column[index] for name, column in columns.items()}
            for index in range(len(lengths))
        ]

    truths: list[GroundTruth | None] = [None] * len(lengths)
    if states or "episodes/track" in saved:
        tiles = saved.shaped("episodes/tiles", lengths.shape)
        lines = np.split(saved.shaped("tiles/centre", (tiles.sum(), 2)), np.cumsum(tiles)[:-1])
        known = by_episode(("track", "terminated", "truncated"), _TRUTH_SHAPES)
        truths = [
            GroundTruth(centre_line=line, **fields)
            for line, fields in zip(lines, known, strict=True)
        ]
    seen = by_episode(("first_step",), {**_ROW_SHAPES, **states})
    spans = pairwise([0, *np.cumsum(lengths).tolist()])
    return [
        EpisodeWithFrames(read_frames=partial(_frames, saved, rows), known=truth, **fields)
        for rows, truth, fields in zip(spans, truths, seen, strict=True)
    ]


def _frames(saved: Arrays, rows: tuple[int, int]) -> np.ndarray:
    frames = (
        saved[FRAMES][slice(*rows)]
        if FRAMES in saved
        else read_if_changed(hdf5.read, saved.path, rows)[FRAMES]
    )
    if frames.shape != (rows[1] - rows[0], SIZE, SIZE, 3) or frames.dtype != np.uint8:
        raise damaged(saved.path, f"its frames are {frames.dtype} of shape {frames.shape}")
    return frames
