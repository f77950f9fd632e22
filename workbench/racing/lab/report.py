"""The lab's tables, and all its results as JSON values."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from workbench.lab.plotting import r2_table
from workbench.core.statistics import standard_error
from workbench.core.interventions import Intervention
from workbench.plots.plot import Cell, Column, Table
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.editing import FILTER_KNOBS
from workbench.racing.lab import analyses
from workbench.racing.lab.analyses import Clamps, Readout
from workbench.racing.lab.recording import TARGETS, TRACKS, neuron_name
from workbench.plots.selection import Selection
from workbench.store import RunFolder

WHERE = f"{len(TRACKS)} held-out tracks in the fast simulator"


def described(config: RacingConfig, intervention: Intervention) -> str:
    return intervention.described(partial(neuron_name, config))


def alteration(run: RunFolder, selection: Selection) -> str:
    config, now = config_of(run), selection.intervention
    edited = selection.reset(*FILTER_KNOBS) != selection
    return " ".join(
        ["The filter is edited."] * edited
        + [f"In the Clamp panels: {described(config, now)}."] * bool(now)
    )


def neuron_table(config: RacingConfig, readout: Readout, clamps: Clamps) -> Table:
    columns = (
        Column("#"),
        Column("", numeric=False),
        *(
            Column(title, "z.2f", help=f"r with {target}.")
            for title, target in zip(("Speed", "Curve", "Side"), TARGETS, strict=True)
        ),
        Column("Clamp", "z.0f", help="Points of score lost when it is held at its mean."),
        Column("SE", ".0f", help="That loss's standard error over the tracks."),
    )
    rows: list[tuple[Any, ...]] = [
        (
            k,
            neuron_name(config, k),
            *(float(readout.r[target][k]) for target in TARGETS),
            lost.mean(),
            standard_error(lost),
        )
        for k, lost in enumerate(clamps.baseline - clamps.clamped)
    ]
    return Table(
        columns, rows, "neuron", note=f"r with each quantity, and what a clamp costs, on {WHERE}."
    )


def effects_table(config: RacingConfig, intervention: Intervention, clamps: Clamps) -> Table:
    changes = clamps.clamped - clamps.baseline
    rows: list[tuple[Cell, ...]] = [("No clamp", clamps.baseline.mean(), np.nan, np.nan)]
    note = "No clamp is set."
    if intervention:
        rows.append(
            ("Clamped", clamps.clamped[0].mean(), changes[0].mean(), standard_error(changes[0]))
        )
        note = f"With {described(config, intervention)}."
    if len(others := changes[1:].mean(axis=1)):
        rows.append(
            (
                "Random, median",
                clamps.baseline.mean() + np.median(others),
                np.median(others),
                np.nan,
            )
        )
        as_bad = (others <= changes[0].mean()).sum()
        note += f" {as_bad} of {len(others)} random choices did as much harm."
    columns = (
        Column("", numeric=False),
        Column("Mean score", ".1f"),
        Column("Change", "+z.1f"),
        Column("SE", ".1f"),
    )
    return Table(columns, rows, note=f"Means over {WHERE}, and not one episode's scores. {note}")


def probe(
    run: RunFolder, checkpoint: int | None, intervention: Intervention
) -> tuple[dict[str, Any], list[Table]]:
    config, checkpoint = config_of(run), run.resolve(checkpoint)
    analyses.check(config, intervention)
    readout, clamps = analyses.survey_job(run, checkpoint).result()
    report: dict[str, Any] = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "simulator": "fast",
        "tracks": list(TRACKS),
        "score": clamps.baseline.mean(),
        "neurons": [
            {
                "neuron": k,
                "name": neuron_name(config, k),
                "r": {target: readout.r[target][k] for target in TARGETS},
                "clamped_score": scores.mean(),
                "standard_error": standard_error(scores - clamps.baseline),
            }
            for k, scores in enumerate(clamps.clamped)
        ],
        "probes": asdict(readout.over_time) | {"whole": readout.whole},
    }
    tables = [neuron_table(config, readout, clamps), r2_table(readout.whole, "over whole drives")]
    if intervention:
        effects = analyses.effects_job(run, checkpoint, intervention).result()
        scores = {
            "baseline": effects.baseline,
            "altered": effects.clamped[0],
            "random": effects.clamped[1:],
        }
        report["intervention"] = asdict(intervention) | scores
        tables.append(effects_table(config, intervention, effects))
    return report, tables
