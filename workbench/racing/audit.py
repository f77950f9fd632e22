"""What the filter cuts, scored against wheel contact; and what the networks then received."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.plot import Cell, Column, Table
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.data import count, wheels_off
from workbench.racing.terms import WHERE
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
    """For each kind and each rollout: the step at which it shows, or -1."""
    lengths, kept, on_road = (
        record["episodes/length"],
        record["episodes/kept"],
        record["steps/on_road"],
    )
    rollout = np.repeat(np.arange(len(lengths)), lengths)
    step = np.arange(len(rollout)) - (np.cumsum(lengths) - lengths)[rollout]

    def first(rows: np.ndarray) -> np.ndarray:
        found = np.full(len(lengths), -1)
        which, at = np.unique(rollout[rows], return_index=True)
        found[which] = step[rows][at]
        return found

    return {
        "wrong_cuts": first(on_road & (step == kept[rollout])),
        "came_back": first(on_road & ~np.roll(on_road, 1) & (step > kept[rollout])),
        "missed_rollouts": first(~on_road & (kept == lengths)[rollout]),
    }


def tally(record: Mapping[str, np.ndarray]) -> dict[str, int | None]:
    """The counts for some rollouts; None for those that need wheel contact, where it is not known.

    In the exempt opening, the verdict is always on the road.
    """
    said, truth = record["steps/off_road"], wheels_off(record)
    kept, lengths = record["episodes/kept"], record["episodes/length"]
    each = (lengths > 0, lengths, kept, said, truth, said * truth, kept < lengths)
    found = (
        [steps >= 0 for steps in mistakes(record).values()]
        if "steps/on_road" in record
        else [truth] * 3
    )
    return {
        name: count(values.sum()) for name, values in zip(_COUNTS, (*each, *found), strict=True)
    }


def audit(run: RunFolder) -> tuple[dict[str, Any], Table]:
    """Over all the rollouts so far, as JSON values and as a table."""
    config, totals = config_of(run), run.stage("rollouts").log(*_COUNTS)
    n = {
        name: each.sum() if np.isnan(each).any() else int(each.sum())
        for name, each in totals.items()
    }
    if not n["rollouts"]:
        raise WorkbenchError(f"{run.name} has no rollouts yet")
    report: dict[str, Any] = {
        "run": str(run.path),
        "simulator": config.training.simulator if config.rollouts.source == "random" else None,
        **n,
    }
    rows = []
    for key, (title, part, whole) in SHARES.items():
        report[key] = n[part] / n[whole] if n[whole] else None
        rows.append((title, percent(n[part], n[whole]), n[part], n[whole]))
    columns = (MEASURE, Column("%"), Column("Count", ","), Column("Of", ","))
    note = (
        f"{truth_note(config)} "
        f"vae_data = {config.filter.vae_data}, rnn_data = {config.filter.rnn_data}."
    )
    return report | config.filter.model_dump() | {"received": received(run)}, Table(
        columns, rows, note=note
    )


def truth_note(config: RacingConfig) -> str:
    if config.rollouts.source == "imported":
        return "Imported rollouts have no wheel contact to score it against."
    return f"Against wheel contact in {WHERE[config.training.simulator]}."


def received(run: RunFolder) -> dict[str, dict[str, float]]:
    """As counted by the jobs that trained each network. The VAE's frames are those of one epoch."""
    config, vae, encoding = config_of(run), run.stage("vae"), run.stage("encoding")
    if not len(done := vae.log("done")["done"]):
        return {}
    epochs = max(done[-1] / config.vae_rollouts, 1)
    counts = {"vae": {name: vae.total(name) / epochs for name in ("frames", "off_road", "blank")}}
    counts["rnn"] = {name: encoding.total(name) for name in ("frames", "off_road")} | {"blank": 0}
    return {
        name: each | {"updates": run.stage(name).total("updates")} for name, each in counts.items()
    }


def received_table(run: RunFolder) -> Table:
    if not (counts := received(run)):
        raise WorkbenchError("The VAE learns in stage II.")
    rows: list[tuple[Cell, ...]] = [
        (title, n["frames"], percent(n["off_road"], n["frames"]), n["blank"], n["updates"])
        for title, n in zip(("VAE", "MDN-RNN"), counts.values(), strict=True)
    ]
    columns = (
        Column("", numeric=False),
        Column("Frames", ",.0f"),
        Column("Off road, %", help="No wheel on the road."),
        Column("Blank", ",.0f"),
        Column("Updates", ",.0f"),
    )
    note = (
        f"They see one frame in {config_of(run).training.held_steps}. "
        "The VAE's are those of one epoch."
    )
    uncounted = " This run did not count what shows a dash." * bool(
        np.isnan(counts["vae"]["off_road"])
    )
    return Table(columns, rows, note=note + uncounted)


def percent(part: float | None, whole: float | None) -> str:
    if not whole or part is None or np.isnan(part + whole):
        return "–"
    share = 100 * part / whole
    # One in very many must round to neither none nor all.
    return f"{share if part in (0, whole) else min(max(share, 0.01), 99.99):.2f}"
