"""What the filter cuts, scored against wheel contact."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.plot import Column, Table
from workbench.racing.config import config_of
from workbench.racing.episodes import split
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


def tally(record: Mapping[str, np.ndarray]) -> dict[str, int]:
    """The counts for some rollouts. In the exempt opening, the verdict is always on the road."""
    said, wheels_off = record["steps/off_road"], ~record["steps/on_road"]
    kept, lengths = record["episodes/kept"], record["episodes/length"]
    each = list(zip(split(record, "on_road"), kept, strict=True))
    after_cuts = [on_road[cut:] for on_road, cut in each if cut < len(on_road)]
    counts = (
        len(lengths),
        lengths.sum(),
        kept.sum(),
        said.sum(),
        wheels_off.sum(),
        (said & wheels_off).sum(),
        len(after_cuts),
        sum(on_road[0] for on_road in after_cuts),
        sum((on_road[1:] & ~on_road[:-1]).any() for on_road in after_cuts),
        sum(cut == len(on_road) and not on_road.all() for on_road, cut in each),
    )
    return dict(zip(_COUNTS, map(int, counts), strict=True))


def audit(run: RunFolder) -> tuple[dict[str, Any], Table]:
    """Over all the rollouts so far, as JSON values and as a table."""
    config = config_of(run)
    n = {name: int(each.sum()) for name, each in run.stage("rollouts").log(*_COUNTS).items()}
    if not n["rollouts"]:
        raise WorkbenchError(f"{run.name} has no rollouts yet")
    shares = {
        "kept_share": ("Frames kept", "kept_frames", "frames"),
        "precision": ("Precision", "both_off", "said_off"),
        "recall": ("Recall", "both_off", "wheels_off"),
        "cut_share": ("Rollouts cut", "cut_rollouts", "rollouts"),
        "wrong_cut_share": ("Cut with a wheel on the road", "wrong_cuts", "cut_rollouts"),
        "came_back_share": ("Cut, but came back", "came_back", "cut_rollouts"),
        "missed_share": ("Left the road, not cut", "missed_rollouts", "rollouts"),
    }
    report: dict[str, Any] = {"run": str(run.path), "simulator": config.training.simulator, **n}
    rows = []
    for key, (title, part, whole) in shares.items():
        report[key] = n[part] / n[whole] if n[whole] else None
        rows.append((title, _percent(n[part], n[whole]), n[part], n[whole]))
    columns = (
        Column(
            "Measure",
            numeric=False,
            help="Precision and recall are for “no wheel on the road”, frame by frame.",
        ),
        Column("%"),
        Column("Count", ","),
        Column("Of", ","),
    )
    note = (
        f"Against wheel contact in {WHERE[config.training.simulator]}. "
        f"vae_data = {config.filter.vae_data}, rnn_data = {config.filter.rnn_data}."
    )
    return report | config.filter.model_dump(), Table(columns, rows, note=note)


def _percent(part: int, whole: int) -> str:
    if not whole:
        return "–"
    share = 100 * part / whole
    # One in very many must round to neither none nor all.
    return f"{share if part in (0, whole) else min(max(share, 0.01), 99.99):.2f}"
