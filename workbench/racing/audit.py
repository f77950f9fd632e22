"""What the filter cuts, scored against wheel contact; and what the networks then received."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences
from workbench.plots.plot import Cell, Column, Table
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.constants import WHERE
from workbench.racing.contact import counted_late, read_rollouts
from workbench.racing.data import count, rnn_off_road, vae_off_road, wheels_off
from workbench.racing.stages.common import shards, vae_passes
from workbench.store import RunFolder

_COUNTS = (
    "rollouts",
    "frames",
    "kept_frames",
    "said_off",
    "wheels_off",
    "both_off",
    "cut_rollouts",
    "wrong_cuts",
    "came_back",
    "missed_rollouts",
)
_CONTACT_COUNTS = ("wheels_off", "both_off", "wrong_cuts", "came_back", "missed_rollouts")
_LOGGED_LATE = "This run logged wheel contact one step late."
_NOT_KEPT = "It lacks rollouts that are needed to count again."
SHARES = {
    "kept_share": ("Frames kept", "kept_frames", "frames"),
    "precision": ("Precision", "both_off", "said_off"),
    "recall": ("Recall", "both_off", "wheels_off"),
    "cut_share": ("Rollouts cut", "cut_rollouts", "rollouts"),
    "wrong_cut_share": ("Cuts with a wheel on the road", "wrong_cuts", "cut_rollouts"),
    "came_back_share": ("Cuts that came back", "came_back", "cut_rollouts"),
    "missed_share": ("Left the road, not cut", "missed_rollouts", "rollouts"),
}
MEASURE = Column(
    "Measure",
    numeric=False,
    help=(
        "Precision and recall are per frame, for no wheel on the road. "
        "Cuts are shares of the rollouts that were cut."
    ),
)


def mistakes(record: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Find where the filter errs, as judged by wheel contact.

    Returns:
        For each kind of mistake, [rollout]: the step at which it first shows, or -1.
    """
    lengths = record["episodes/length"]
    kept = record["episodes/kept"]
    on_road = record["steps/on_road"]
    rollout = np.repeat(np.arange(len(lengths)), lengths)
    step = np.arange(len(rollout)) - (np.cumsum(lengths) - lengths)[rollout]

    def first(rows: np.ndarray) -> np.ndarray:
        first_steps = np.full(len(lengths), -1)
        which, at = np.unique(rollout[rows], return_index=True)
        first_steps[which] = step[rows][at]
        return first_steps

    return {
        "wrong_cuts": first(on_road & (step == kept[rollout])),
        "came_back": first(on_road & ~np.roll(on_road, 1) & (step > kept[rollout])),
        "missed_rollouts": first(~on_road & (kept == lengths)[rollout]),
    }


def tally(record: Mapping[str, np.ndarray]) -> dict[str, int | None]:
    """Return the audit's counts for some rollouts, with None where wheel contact is unknown.

    In the exempt opening, the verdict is always on the road.
    """
    said = record["steps/off_road"]
    truth = wheels_off(record)
    kept, lengths = record["episodes/kept"], record["episodes/length"]
    steps_of_mistakes = mistakes(record) if "steps/on_road" in record else {}
    to_sum = {
        "rollouts": lengths > 0,
        "frames": lengths,
        "kept_frames": kept,
        "said_off": said,
        "wheels_off": truth,
        "both_off": said * truth,
        "cut_rollouts": kept < lengths,
    } | {name: steps >= 0 for name, steps in steps_of_mistakes.items()}
    return dict.fromkeys(_COUNTS) | {name: count(values.sum()) for name, values in to_sum.items()}


@dataclass(frozen=True)
class _FileCounts:
    """What one file of rollouts adds to the logs of stages I, II (in one epoch) and III."""

    tally: dict[str, int | None]
    vae_off_road: float
    rnn_off_road: float


def recount_job(run: RunFolder) -> Job[dict[int, _FileCounts]] | None:
    """Make the job that recounts wheel contact, or return None if no recount is due or possible."""
    late = any(_needs_recount(run, stage) for stage in ("rollouts", "vae", "encoding"))
    files = tuple(run.stage("rollouts").parts()) if late else ()
    if not files:
        return None
    return Job("Counting wheel contact", _recount, run, 0, files)


def _recounted_files(run: RunFolder) -> dict[int, _FileCounts]:
    job = recount_job(run)
    return job.result() if job else {}


def _needs_recount(run: RunFolder, stage: str) -> bool:
    return config_of(run).rollouts.source == "random" and counted_late(run.stage(stage))


def _recount(run: RunFolder, _: int, *kept: int) -> dict[int, _FileCounts]:
    config = config_of(run)
    files = {}
    for shard in shards(config):
        if shard.stop in kept:
            record = read_rollouts(run, shard.stop)
            for_vae = max(config.vae_rollouts - shard.start, 0)
            files[shard.stop] = _FileCounts(
                tally(record),
                vae_off_road(config, record, for_vae),
                float(rnn_off_road(config, record).sum()),
            )
    return files


def audit(run: RunFolder) -> tuple[dict[str, Any], Table]:
    """Measure what the filter cuts from the rollouts so far.

    Returns:
        The values that `workbench filter --json` prints, and a table of them. The counts at the
        top are over all rollouts, and NaN where that is not known. Those under "scored" are over
        the rollouts whose wheel contact is known, and give the shares that depend on it.
    """
    config = config_of(run)
    log = run.stage("rollouts").log(*_COUNTS)
    totals = {name: _whole_number(column.sum()) for name, column in log.items()}
    if not totals["rollouts"]:
        raise WorkbenchError(f"{run.full_name} has no rollouts yet")
    note = truth_note(config)
    scored = totals
    if _needs_recount(run, "rollouts"):
        tallies = [counts.tally for counts in _recounted_files(run).values()]
        scored = {name: sum(counts[name] or 0 for counts in tallies) for name in _COUNTS}
        if scored["rollouts"] >= totals["rollouts"]:
            totals = scored
        else:
            totals |= dict.fromkeys(_CONTACT_COUNTS, np.nan)
            note = sentences(note, _LOGGED_LATE, _scored_on(scored["rollouts"]))

    report: dict[str, Any] = {
        "run": str(run.path),
        "simulator": config.training.simulator if config.rollouts.source == "random" else None,
        **totals,
        "scored": scored if config.rollouts.source == "random" else dict.fromkeys(_COUNTS, 0),
    }
    rows = []
    for key, (title, part, whole) in SHARES.items():
        counts = scored if part in _CONTACT_COUNTS and scored["rollouts"] else totals
        report[key] = counts[part] / counts[whole] if counts[whole] else None
        rows.append((title, percent(counts[part], counts[whole]), counts[part], counts[whole]))
    columns = (MEASURE, Column("%"), Column("Count", ","), Column("Out of", ","))
    note = sentences(
        note,
        Message(
            "vae_data = {vae}, rnn_data = {rnn}.",
            vae=config.filter.vae_data,
            rnn=config.filter.rnn_data,
        ),
    )
    report |= config.filter.model_dump() | {"received": received(run)}
    return report, Table(columns, rows, note=note)


def _whole_number(total: float) -> float:
    return total if np.isnan(total) else int(total)


def _scored_on(rollouts: float) -> str:
    if not rollouts:
        return _NOT_KEPT
    return Message(
        "It is counted again on the {count:,} rollouts that the run keeps.", count=rollouts
    )


def truth_note(config: RacingConfig) -> str:
    """Return a sentence on what the filter is scored against."""
    if config.rollouts.source == "imported":
        return "Imported rollouts have no wheel contact to score it against."
    return Message(
        "Against wheel contact in {simulator}.", simulator=WHERE[config.training.simulator]
    )


def received(run: RunFolder) -> dict[str, dict[str, float]]:
    """Return what each network was trained on, from its logs. The VAE's frames are one epoch's."""
    config = config_of(run)
    vae = run.stage("vae")
    encoding = run.stage("encoding")
    if not len(done := vae.log("done")["done"]):
        return {}
    epochs = max(done[-1] / config.vae_rollouts, 1)
    counts = {"vae": {name: vae.total(name) / epochs for name in ("frames", "off_road", "blank")}}
    counts["rnn"] = {name: encoding.total(name) for name in ("frames", "off_road")} | {"blank": 0}

    recounted = _recounted_files(run)
    if _needs_recount(run, "vae"):
        passes = islice(vae_passes(config, run.manifest.seed), len(done))
        off_road = sum(
            recounted[file].vae_off_road if file in recounted else np.nan for file, _ in passes
        )
        counts["vae"]["off_road"] = off_road / epochs
    if _needs_recount(run, "encoding"):
        counts["rnn"]["off_road"] = sum(
            recounted[file].rnn_off_road if file in recounted else np.nan
            for file in encoding.log("done")["done"].astype(int).tolist()
        )
    return {
        name: totals | {"updates": run.stage(name).total("updates")}
        for name, totals in counts.items()
    }


def received_table(run: RunFolder) -> Table:
    """Tabulate the frames and the updates that each network received."""
    if not (counts := received(run)):
        raise WorkbenchError("The VAE learns in stage II.")
    rows: list[tuple[Cell, ...]] = [
        (
            title,
            network["frames"],
            percent(network["off_road"], network["frames"]),
            network["blank"],
            network["updates"],
        )
        for title, network in zip(("VAE", "MDN-RNN"), counts.values(), strict=True)
    ]
    columns = (
        Column("", numeric=False),
        Column("Frames", ",.0f"),
        Column("Off road, %", help="No wheel on the road."),
        Column("Blank", ",.0f"),
        Column("Updates", ",.0f"),
    )
    config = config_of(run)
    note = sentences(
        Message("The networks see one frame in {count}.", count=config.training.held_steps),
        "The VAE's counts are those of one epoch.",
    )
    if config.rollouts.source == "imported":
        note = sentences(note, "Imported rollouts do not say which frames are off the road.")
    elif any(np.isnan(network["off_road"]) for network in counts.values()):
        note = sentences(note, _LOGGED_LATE, _NOT_KEPT)
    return Table(columns, rows, note=note)


def percent(part: float | None, whole: float | None) -> str:
    """Write a share in per cent, or "–" if it is unknown."""
    if not whole or part is None or np.isnan(part + whole):
        return "–"
    share = 100 * part / whole
    # One in very many must round to neither none nor all.
    return f"{share if part in (0, whole) else min(max(share, 0.01), 99.99):.2f}"
