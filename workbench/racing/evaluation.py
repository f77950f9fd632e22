"""Scoring an agent on held-out tracks."""

from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.evaluation import EvaluationOptions
from workbench.core.messages import Message, sentences
from workbench.plots.plot import Cell, Column, Table
from workbench.racing.agent import saved_weights
from workbench.racing.changed_task import changed_model
from workbench.racing.config import RacingRun
from workbench.racing.constants import MOST_HELD_OUT, SOLVED, WHERE, Simulator, held_out_tracks
from workbench.racing.curve import read_curve
from workbench.racing.scoring import scores
from workbench.runs.scoring import Scoring
from workbench.store.series import SeriesTable

_LOSSES = {"vae": ("error", "kl"), "rnn": ("z_loss", "baseline", "reward_loss")}
PUBLISHED = {
    "Yamachi et al., all data": "about 800",
    "Yamachi et al., filtered": "at most about 230",
    "World Models": "906 ± 21",
    "AttentionAgent": "914 ± 15",
}
_MEANS_IN_TRAINING = ("Yamachi et al., all data", "Yamachi et al., filtered")
_EPISODES = {"gymnasium": 100, "fast": 500}


def why_not_comparable(simulator: Simulator, held_out_against_training: bool = False) -> str:
    """Say why a result of ours gets no verdict against a published one.

    None does: all the published results are from CarRacing-v0, which Gymnasium no longer has.

    Args:
        simulator: Where ours was measured.
        held_out_against_training: Ours is a held-out score, and theirs a generation's mean.
    """
    reason = Message(
        "Published on CarRacing-v0; ours is from {simulator}.", simulator=WHERE[simulator]
    )
    if held_out_against_training:
        return sentences(
            reason, "Theirs is a generation's mean in training; ours is a held-out score."
        )
    return reason


def evaluate(run: RacingRun, options: EvaluationOptions) -> tuple[dict[str, Any], Table]:
    """Drive held-out tracks with a checkpoint's agent.

    Returns:
        The values that `workbench evaluate --json` prints, and a table of them.
    """
    simulator = options.simulator or "gymnasium"
    count = _EPISODES[simulator] if options.episodes is None else options.episodes
    if not 1 <= count <= MOST_HELD_OUT:
        raise WorkbenchError(
            f"episodes must be at least 1 and at most {MOST_HELD_OUT:,}, not {count}"
        )
    checkpoint = run.resolve(options.checkpoint)
    tracks = held_out_tracks(count, options.seed)
    controllers = saved_weights(run, checkpoint)["controller"][None]
    results = []
    for outcome in scores(
        changed_model(run, options.changes),
        controllers,
        tracks,
        simulator,
        options.executor,
        options.stop,
    ):
        results.append(outcome.score)
        options.report(len(results), count)
    driven = np.array(results)
    reasons = {
        agent: why_not_comparable(simulator, agent in _MEANS_IN_TRAINING) for agent in PUBLISHED
    }
    report = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "episodes": count,
        "seed": options.seed,
        "simulator": simulator,
        "measured_in": WHERE[simulator],
        "mean": driven.mean(),
        "std": driven.std(),
        "median": np.median(driven),
        "scores": results,
        "tracks": list(tracks),
        "not_comparable": reasons,
    }
    columns = (
        Column("Agent", numeric=False),
        Column("Score"),
        Column("Measured in", numeric=False),
        Column("Against ours", numeric=False),
    )
    rows: list[tuple[Cell, ...]] = [("Ours", mean_and_spread(driven), WHERE[simulator], "")]
    for agent, published in PUBLISHED.items():
        differs = "task and measure" if agent in _MEANS_IN_TRAINING else "task"
        rows.append((agent, published, "CarRacing-v0", f"not comparable: another {differs}"))
    note = (
        f"Mean ± SD over {count:,} held-out tracks, at generation {checkpoint:,}. "
        f"Median {np.median(driven):.1f}, lowest {driven.min():.1f}; "
        f"{(driven < SOLVED).sum()} under {SOLVED}. "
        "The scores of Yamachi et al. are a generation's mean in training."
    )
    return report, Table(columns, rows, note=note)


def held_out_scores(run: RacingRun) -> np.ndarray:
    """Return the scores [track] that a finished run logged on its held-out tracks."""
    stage = run.stage("held_out")
    count = run.config.training.held_out_tracks
    logged = stage.log("score")["score"]
    if len(logged) != count:
        raise damage_error(stage.path, f"it has {len(logged)} of {count} scores")
    return logged


def final_score(run: RacingRun) -> tuple[float, str]:
    """Return a finished run's mean held-out score, and words for what it is."""
    held_out = held_out_scores(run)
    measure = Message(
        "score on {count:,} held-out tracks in {simulator}",
        count=len(held_out),
        simulator=WHERE[run.config.training.held_out_simulator],
    )
    return float(held_out.mean()), measure


class RacingScoring(Scoring):
    """A racing run is scored on held-out tracks, and its curve is the search's fitness."""

    run: RacingRun
    scores_its_curve = False

    def series_tables(self) -> list[SeriesTable]:
        """Return the search's series, then the losses of the VAE and of the MDN-RNN.

        The search's time includes the first four stages. Its episodes and steps are its own.
        """
        curve = read_curve(self.run)
        search = self.run.config.controller
        before = sum(
            self.run.stage(name).log("seconds")["seconds"].max(initial=0)
            for name in ("rollouts", "vae", "encoding", "rnn")
        )
        generations = curve.pop("generation")
        axes = {
            "generations": generations,
            "episodes": generations * search.population * search.tracks_per_solution,
            "seconds": before + curve.pop("seconds"),
        }
        if "steps" in curve:
            axes["steps"] = np.cumsum(curve.pop("steps"))
        tables = [SeriesTable(axes, curve)]
        for stage, losses in _LOSSES.items():
            log = self.run.stage(stage).log("updates", "seconds", *losses)
            axes = {"iterations": np.cumsum(log["updates"]), "seconds": log["seconds"]}
            tables.append(SeriesTable(axes, {f"{stage}/{name}": log[name] for name in losses}))
        return tables

    def curve_origin(self) -> str:
        """Say where fitness was measured, for use beside another tool's curve."""
        config = self.run.config
        return sentences(
            Message(
                "Our CarRacing-v3 fitness is from {simulator}.",
                simulator=WHERE[config.training.simulator],
            ),
            "Fitness favours hard tracks." if config.controller.favours_hard_tracks else "",
        )

    def curve_task(self) -> dict[str, object]:
        """Return the settings that change what fitness measures, but not the held-out score."""
        config = self.run.config
        return {
            "simulator": config.training.simulator,
            "hard_track_bias": config.controller.hard_track_bias,
            "track_choice": config.controller.track_choice,
            "screened_tracks": config.controller.screened_tracks,
            "patience": config.controller.patience,
        }


def mean_and_spread(scores: np.ndarray) -> str:
    """Write scores as "mean ± SD", or a single score as it is."""
    return f"{scores.mean():.1f} ± {scores.std():.1f}" if len(scores) > 1 else f"{scores[0]:.1f}"
