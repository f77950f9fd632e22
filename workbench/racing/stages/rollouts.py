"""Stage I: random rollouts, and the filter's verdict on every frame.

Fast rollouts are saved without frames, which are drawn again from their starts and actions.
"""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from workbench.compute.workers import in_order
from workbench.core.errors import WorkbenchError
from workbench.racing import episodes, stock
from workbench.racing.audit import tally
from workbench.racing.config import RacingConfig
from workbench.racing.constants import SOLVED, ZOOM_STEPS, rollout_track
from workbench.racing.contact import log_counts
from workbench.racing.episodes import SAMPLE, Record
from workbench.racing.random_policy import mixed_actions, random_actions
from workbench.racing.stages.common import Stream, Training, generator, shards, stage_stopwatch
from workbench.racing.tracks import make_tracks

_START = ("start_tile", "first_step", "start_speed", "start_score")


def run_stage(training: Training) -> None:
    config = training.config
    stage = training.run.stage("rollouts")
    sample = training.run.stage(SAMPLE)
    done = stage.rewind()
    sample.rewind()
    seconds = stage_stopwatch(stage)
    waiting = [shard for shard in shards(config) if shard.stop > done]
    if waiting and config.rollouts.source == "imported":
        raise WorkbenchError(
            "source = imported, but this run has no rollouts; make it with workbench import"
        )
    jobs = (partial(collect, config, training.seed, shard) for shard in waiting)
    for shard, (record, shown) in zip(
        waiting, in_order(training.executor, jobs, training.stop), strict=True
    ):
        if shown and not sample.parts():
            sample.add_part(0, shown)
        log_counts(stage, {"done": shard.stop, **tally(record), "seconds": seconds()})
        stage.add_part(shard.stop, record)


def collect(config: RacingConfig, seed: int, shard: range) -> tuple[Record, Record]:
    """These rollouts; and from the first shard, a sample with its frames."""
    plan, actions = _plan(config, seed, shard)
    fast = config.training.simulator == "fast"
    records = _in_fast_simulator(plan, actions) if fast else _in_stock(plan, actions)
    nine_points = config.filter.build()
    for index, record in enumerate(records):
        record |= {f"episodes/{name}": values[index : index + 1] for name, values in plan.items()}
        off = nine_points.off_road(record["steps/frames"], plan["first_step"][index])
        record["steps/off_road"] = off
        record["episodes/kept"] = nine_points.kept(off, record["episodes/length"])
    shown = records[: config.training.saved_rollouts] if shard.start == 0 else []
    sample = episodes.joined(list(map(episodes.with_centre_line, shown))) if shown else {}
    if fast:
        for record in records:
            del record["steps/frames"]
    return episodes.joined(records), sample


def seen_frames(record: Mapping[str, np.ndarray], held_steps: int) -> list[np.ndarray]:
    """For each rollout of a file, one frame in `held_steps`, as [frame, 64, 64, 3]."""
    if "steps/frames" in record:
        return [frames[::held_steps] for frames in episodes.split(record, "frames")]
    plan = {name: record[f"episodes/{name}"] for name in ("track", *_START)}
    lengths = record["episodes/length"]
    actions = np.zeros((len(lengths), lengths.max(), 3), np.float32)
    actions[np.arange(lengths.max()) < lengths[:, None]] = record["steps/action"]
    frames = _replay(plan, actions, held_steps)[0]["frames"]
    return [
        drawn[: math.ceil(length / held_steps)]
        for drawn, length in zip(frames, lengths, strict=True)
    ]


def _plan(config: RacingConfig, seed: int, shard: range) -> tuple[Record, np.ndarray]:
    """Each rollout's track and start, and its actions."""
    settings = config.rollouts
    count = len(shard)
    rng = generator(seed, Stream.ROLLOUTS, shard.start)
    # Neighbours take different tracks, so that the saved sample shows several.
    tracks = shard.start + np.arange(count) % math.ceil(count / settings.rollouts_per_track)
    seeds = np.array([rollout_track(seed, int(track)) for track in tracks])
    flying = rng.random(count) < settings.flying_share
    anywhere = settings.rollouts_per_track > 1
    plan = {
        "track": seeds,
        "start_tile": anywhere * rng.integers(make_tracks(seeds).tiles),
        "first_step": flying * ZOOM_STEPS,
        "start_speed": flying * rng.uniform(0, settings.flying_speed, count),
        "start_score": flying * rng.uniform(0, SOLVED, count),
    }
    actions = [
        mixed_actions(settings.rollout_steps, rng)
        if settings.policy == "mixed"
        else random_actions(settings.rollout_steps, rng, opening=not is_flying)
        for is_flying in flying
    ]
    return plan, np.array(actions)


def _in_stock(plan: Record, actions: np.ndarray) -> list[Record]:
    def drive(track: int, start: stock.Start, planned: np.ndarray) -> Record:
        remaining = iter(planned)
        return stock.drive(track, lambda _: next(remaining), len(planned), start=start).as_arrays()

    starts = map(stock.Start, *(plan[name].tolist() for name in _START))
    return list(map(drive, plan["track"].tolist(), starts, actions))


def _in_fast_simulator(plan: Record, actions: np.ndarray) -> list[Record]:
    steps, lengths, terminated, truncated = _replay(plan, actions, 1)
    return [
        episodes.as_record(
            {name: rows[car, :length] for name, rows in steps.items()},
            terminated=terminated[car],
            truncated=truncated[car],
        )
        for car, length in enumerate(lengths)
    ]


def _replay(
    plan: Record, actions: np.ndarray, frame_every: int
) -> tuple[Record, np.ndarray, np.ndarray, np.ndarray]:
    """Rows as [rollout, step], and each rollout's length, `terminated` and `truncated`."""
    from workbench.racing.simulator import FastSimulator

    seeds, track_of_car = np.unique(plan["track"], return_inverse=True)
    cars = FastSimulator(make_tracks(seeds), track_of_car, plan["start_tile"])
    flying = plan["first_step"] > 0
    cars.set_flying(flying, plan["start_speed"][flying], plan["start_score"][flying])
    frames, rows = [], []
    for step, action in enumerate(actions.swapaxes(0, 1)):
        if step % frame_every == 0:
            frames.append(cars.frames())
        poses = cars.poses.astype(np.float32)
        rows.append(
            (
                poses[:, :2],
                poses[:, 2],
                cars.speeds.astype(np.float32),
                cars.on_road,
                cars.step(action),
            )
        )
    names = ("position", "heading", "speed", "on_road", "reward")
    steps = {name: np.stack(column, axis=1) for name, *column in zip(names, *rows, strict=True)}
    steps |= {"frames": np.stack(frames, axis=1), "action": actions}
    return steps, cars.steps - plan["first_step"], cars.terminated, cars.truncated
