"""Stage I: rollouts, and the filter's verdict on every frame.

Fast rollouts are saved without frames, which are drawn again from their starts and actions.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from workbench.compute.workers import in_order
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.racing import episodes, stock
from workbench.racing.audit import tally
from workbench.racing.config import RacingConfig
from workbench.racing.constants import CONTROLS, SOLVED, ZOOM_STEPS, rollout_track
from workbench.racing.contact import log_counts
from workbench.racing.episodes import SAMPLE, Record
from workbench.racing.frames import SIZE
from workbench.racing.pilot import NOISE, Pilot, saved_pilot
from workbench.racing.random_policy import mixed_actions, random_actions
from workbench.racing.stages.common import (
    RacingStream,
    Training,
    generator,
    shards,
    stage_stopwatch,
)
from workbench.racing.tracks import make_tracks

if TYPE_CHECKING:
    from workbench.racing.simulator import FastSimulator

_START = ("start_tile", "first_step", "start_speed", "start_score")


def run_stage(training: Training) -> None:
    """Collect each file of rollouts that the run does not yet have."""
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
    pilot = saved_pilot(training.run) if waiting else None
    jobs = (partial(collect, config, training.seed, shard, pilot) for shard in waiting)
    for shard, (record, examples) in zip(
        waiting, in_order(training.executor, jobs, training.stop), strict=True
    ):
        if examples and not sample.parts():
            sample.add_part(0, examples)
        log_counts(stage, {"done": shard.stop, **tally(record), "seconds": seconds()})
        stage.add_part(shard.stop, record)


def collect(
    config: RacingConfig, seed: int, shard: range, pilot: Pilot | None = None
) -> tuple[Record, Record]:
    """Drive a shard's rollouts. Return them, and from the first shard a sample with its frames."""
    plan, actions = _plan(config, seed, shard, pilot)
    fast = config.training.simulator == "fast"
    drives = _in_fast_simulator(plan, actions) if fast else _in_stock(plan, actions)
    nine_points = config.filter.build()
    rollouts, examples = [], []
    for index, drive in enumerate(drives):
        off = nine_points.off_road(drive.steps["frames"], plan["first_step"][index])
        facts = {name: values[[index]] for name, values in plan.items()}
        facts |= {**drive.episodes, "kept": nine_points.kept(off, drive.lengths)}
        rollout = Episodes(drive.lengths, {**drive.steps, "off_road": off}, facts)
        if shard.start == 0 and index < config.training.saved_rollouts:
            examples.append(rollout)
        steps = {name: rows for name, rows in rollout.steps.items() if name != "frames" or not fast}
        rollouts.append(replace(rollout, steps=steps))
    sample = episodes.as_file(Episodes.concatenate(examples)) if examples else {}
    return Episodes.concatenate(rollouts).as_arrays(), sample


def seen_frames(record: Mapping[str, np.ndarray], held_steps: int) -> list[np.ndarray]:
    """Return one frame in `held_steps` for each rollout of a file, as [frame, 64, 64, 3]."""
    if "steps/frames" in record:
        return [frames[::held_steps] for frames in episodes.split(record, "frames")]
    plan = {name: record[f"episodes/{name}"] for name in ("track", *_START)}
    lengths = record["episodes/length"]
    actions = np.zeros((len(lengths), lengths.max(), 3), np.float32)
    actions[np.arange(lengths.max()) < lengths[:, None]] = record["steps/action"]
    cars = _at_their_starts(plan)
    frames = np.empty(
        (len(lengths), math.ceil(lengths.max() / held_steps), SIZE, SIZE, 3), np.uint8
    )
    for step, action in enumerate(actions.swapaxes(0, 1)):
        if step % held_steps == 0:
            frames[:, step // held_steps] = cars.frames()
        cars.step(action)
    return [
        drawn[: math.ceil(length / held_steps)]
        for drawn, length in zip(frames, lengths, strict=True)
    ]


def _plan(
    config: RacingConfig, seed: int, shard: range, pilot: Pilot | None
) -> tuple[Record, np.ndarray]:
    """Draw each rollout's track and start, and its actions."""
    settings = config.rollouts
    count = len(shard)
    rng = generator(seed, RacingStream.ROLLOUTS, shard.start)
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
    actions = np.array(
        [
            mixed_actions(settings.rollout_steps, rng)
            if settings.policy == "mixed"
            else random_actions(settings.rollout_steps, rng, opening=not is_flying)
            for is_flying in flying
        ]
    )
    if pilot is not None:
        piloted = plan["piloted"] = rng.random(count) < settings.pilot_share
        if piloted.any():
            starts = {name: values[piloted] for name, values in plan.items()}
            actions[piloted] = _pilots_actions(config, pilot, starts, rng)
    return plan, actions


def _pilots_actions(
    config: RacingConfig, pilot: Pilot, starts: Record, rng: np.random.Generator
) -> np.ndarray:
    """Return the pilot's actions [rollout, step, control] from these starts."""
    from workbench.racing.fast_driving import noisy_actions

    noise = rng.normal(0, NOISE, (len(starts["track"]), config.decisions, len(CONTROLS)))
    decided = noisy_actions(pilot.model, pilot.controller, _at_their_starts(starts), noise)
    return np.repeat(decided, config.training.held_steps, axis=1)[
        :, : config.rollouts.rollout_steps
    ]


def _in_stock(plan: Record, actions: np.ndarray) -> list[Episodes]:
    def drive(track: int, start: stock.Start, planned: np.ndarray) -> Episodes:
        remaining = iter(planned)
        return stock.drive(track, lambda _: next(remaining), len(planned), start=start)

    starts = map(stock.Start, *(plan[name].tolist() for name in _START))
    return list(map(drive, plan["track"].tolist(), starts, actions))


def _in_fast_simulator(plan: Record, actions: np.ndarray) -> list[Episodes]:
    from workbench.racing.simulator import replay

    return replay(_at_their_starts(plan), actions)


def _at_their_starts(plan: Record) -> "FastSimulator":
    from workbench.racing.simulator import FastSimulator

    cars = FastSimulator.on(plan["track"], plan["start_tile"])
    flying = plan["first_step"] > 0
    cars.set_flying(flying, plan["start_speed"][flying], plan["start_score"][flying])
    return cars
