"""How well the controller has learnt."""

from collections.abc import Sequence

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences
from workbench.plots.plot import (
    Axis,
    Cell,
    Column,
    Cursor,
    Line,
    Mark,
    Plot,
    Points,
    Table,
    band,
    visible,
)
from workbench.plots.selection import Selection
from workbench.plots.view import run_curve, run_labels, run_names
from workbench.racing.config import RacingRun
from workbench.racing.constants import WHERE
from workbench.racing.curve import read_curve
from workbench.racing.evaluation import mean_and_spread
from workbench.racing.views.selected import chosen_generation

_SHORT = {"fast": "fast", "gymnasium": "stock"}


def learning_curve(runs: Sequence[RacingRun], selection: Selection) -> Plot:
    """Plot the search's fitness and validation by generation. A single run has more detail."""
    configs, curves = [run.config for run in runs], [read_curve(run) for run in runs]
    if not any(len(curve["generation"]) for curve in curves):
        raise WorkbenchError("The curve begins in stage V.")
    marks: list[Mark] = []
    if len(runs) == 1:
        marks = _in_detail(runs[0], curves[0])
        note: str = Message(
            "Fitness and validation are from {simulator}.",
            simulator=WHERE[configs[0].training.simulator],
        )
    else:
        names = run_names(runs)
        labels = run_labels(names, [run.scoring.curve_task() for run in runs])
        for index, (curve, name, label) in enumerate(zip(curves, names, labels, strict=True)):
            line = run_curve(name, index, curve["generation"], curve["reward"], label)
            marks += [visible(line), Points(*_validations(curve), line.colour, size=5, owner=name)]
        simulators = sorted({WHERE[config.training.simulator] for config in configs})
        where = simulators[0] if len(simulators) == 1 else Message("both simulators")
        note = Message(
            "Lines: mean fitness. Points: validation. From {simulator}.", simulator=where
        )
    if any(config.controller.favours_hard_tracks for config in configs):
        note = sentences(note, "Fitness favours hard tracks.")

    checkpoints = runs[0].checkpoints()
    longest = max(config.controller.generations for config in configs)
    shows_drive = selection.episode < configs[0].training.saved_episodes
    lowest = min(
        -100.0, *(np.min(mark.y, initial=0) for mark in marks if isinstance(mark, Line | Points))
    )
    return Plot(
        x=Axis("Generation", (-0.01 * longest, 1.02 * longest)),
        y=Axis(
            "Score", (min(lowest, *(curve["worst"].min(initial=0) for curve in curves)) - 10, 1000)
        ),
        marks=marks,
        cursor=Cursor("checkpoint", checkpoints, None if shows_drive else 0)
        if checkpoints
        else None,
        note=note,
    )


def scores(run: RacingRun, selection: Selection) -> Table:
    """Tabulate a checkpoint's held-out, validation and fitness scores."""
    config = run.config
    if not run.checkpoints() and not run.manifest.pruned:
        raise WorkbenchError("The first scores come in stage V.")
    generation = run.resolve(selection.checkpoint)
    curve = read_curve(run)
    saved = run.checkpoint(generation)
    where = _SHORT[config.training.simulator]
    validation = saved.require_shape("validation/scores", (config.controller.validation_tracks,))
    held_out = saved.require_shape("stock/scores", (config.training.saved_episodes,))
    final = run.stage("held_out").log("score")["score"]
    held_out_in = "stock"
    if generation == config.controller.generations and len(final) >= min(
        len(held_out) + 1, config.training.held_out_tracks
    ):
        held_out = final
        held_out_in = _SHORT[config.training.held_out_simulator]
    rows: list[tuple[Cell, ...]] = [
        ("Held out", mean_and_spread(held_out), len(held_out), held_out_in),
        ("Validation", mean_and_spread(validation), len(validation), where),
        (
            "Fitness",
            f"{curve['reward'][generation - 1]:.1f}",
            config.controller.tracks_per_solution,
            where,
        ),
    ]
    columns = (
        Column(
            "",
            numeric=False,
            help="The three never share a track. Fitness is the population's mean.",
        ),
        Column("Mean ± SD"),
        Column("Tracks", ","),
        Column("Simulator", numeric=False, help="Stock CarRacing-v3, or the fast simulator."),
    )
    chosen = chosen_generation(run, generation)
    note: str = Message(
        "After generation {generation:,}; validation chose generation {chosen:,}.",
        generation=generation,
        chosen=chosen,
    )
    if len(held_out) < 100 or held_out_in != "stock":
        note = sentences(note, "To publish, score 100 stock tracks with workbench evaluate.")
    return Table(columns, rows, note=note)


def _in_detail(run: RacingRun, curve: dict[str, np.ndarray]) -> list[Mark]:
    x = curve["generation"]
    checkpoints = run.checkpoints()
    stock = np.array([run.checkpoint(checkpoint)["stock/scores"] for checkpoint in checkpoints])
    return [
        band(x, curve["worst"], curve["best"], "blue", "population's range"),
        visible(Line(x, curve["reward"], "blue", width=1, label="mean")),
        visible(Line(x, curve["best"], "green", width=1, label="best")),
        Points(*_validations(curve), "red", size=6, label="validation"),
        Points(
            np.repeat(checkpoints, stock.shape[-1]),
            stock.ravel(),
            "ink",
            "square",
            7,
            filled=False,
            label="saved stock drives",
        ),
    ]


def _validations(curve: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    validated = np.isfinite(curve["validation"])
    return curve["generation"][validated], curve["validation"][validated]
