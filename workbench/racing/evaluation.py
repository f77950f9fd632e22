"""Scoring an agent on held-out tracks."""

from typing import Any

import numpy as np

from workbench.analysis.arms import Measures
from workbench.errors import WorkbenchError, damaged
from workbench.plot import Cell, Column, Table
from workbench.racing.agent import saved_weights
from workbench.racing.config import config_of
from workbench.racing.curve import read_curve
from workbench.racing.scoring import scores
from workbench.racing.terms import MOST_HELD_OUT, SOLVED, WHERE, held_out_tracks
from workbench.racing.world_model import saved_world_model
from workbench.store import RunFolder
from workbench.trial import Trial

PUBLISHED = {
    "Yamachi et al., all data": "about 800",
    "Yamachi et al., filtered": "at most about 230",
    "World Models": "906 ± 21",
    "AttentionAgent": "914 ± 15",
}
_EPISODES = {"gymnasium": 100, "fast": 500}


def evaluate(run: RunFolder, trial: Trial) -> tuple[dict[str, Any], Table]:
    """Drive held-out tracks now. Gives the results as JSON values and as a table."""
    simulator = trial.simulator or "gymnasium"
    count = _EPISODES[simulator] if trial.episodes is None else trial.episodes
    if not 1 <= count <= MOST_HELD_OUT:
        raise WorkbenchError(
            f"episodes must be at least 1 and at most {MOST_HELD_OUT:_}, not {count}"
        )
    checkpoint, tracks = run.resolve(trial.checkpoint), held_out_tracks(count, trial.seed)
    controllers, results = saved_weights(run, checkpoint)["controller"][None], []
    for score, _ in scores(
        saved_world_model(run), controllers, tracks, simulator, trial.executor, trial.stop
    ):
        results.append(score)
        trial.report(len(results), count)
    each = np.array(results)
    report = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "episodes": count,
        "seed": trial.seed,
        "simulator": simulator,
        "measured_in": WHERE[simulator],
        "mean": each.mean(),
        "std": each.std(),
        "median": np.median(each),
        "scores": results,
        "tracks": list(tracks),
    }
    columns = (
        Column("Agent", numeric=False),
        Column("Score"),
        Column("Measured in", numeric=False),
    )
    rows: list[tuple[Cell, ...]] = [("Ours", mean_and_spread(each), WHERE[simulator])]
    rows += [(agent, score, "CarRacing-v0") for agent, score in PUBLISHED.items()]
    note = (
        f"Mean ± SD over {count:,} held-out tracks, at generation {checkpoint:,}. "
        f"Median {np.median(each):.1f}, lowest {each.min():.1f}; "
        f"{(each < SOLVED).sum()} under {SOLVED}."
    )
    return report, Table(columns, rows, note=note)


def held_out_scores(run: RunFolder) -> np.ndarray:
    """Those of a finished run."""
    stage, count = run.stage("held_out"), config_of(run).training.held_out_tracks
    if len(each := stage.log("score")["score"]) != count:
        raise damaged(stage.path, f"it has {len(each)} of {count} scores")
    return each


def final_score(run: RunFolder) -> tuple[float, str]:
    each, simulator = held_out_scores(run), config_of(run).training.held_out_simulator
    return float(each.mean()), f"score on {len(each):,} held-out tracks in {WHERE[simulator]}"


def _timeline(run: RunFolder) -> dict[str, np.ndarray]:
    """Its time includes the first four stages; its episodes and steps are the search's."""
    curve, search = read_curve(run), config_of(run).controller
    before = sum(
        run.stage(name).log("seconds")["seconds"].max(initial=0)
        for name in ("rollouts", "vae", "encoding", "rnn")
    )
    return {
        "reward": curve["reward"],
        "generations": curve["generation"],
        "episodes": curve["generation"] * search.population * search.tracks_per_solution,
        "seconds": before + curve["seconds"],
    } | ({"steps": np.cumsum(curve["steps"])} if "steps" in curve else {})


def _origin(run: RunFolder) -> str:
    config = config_of(run)
    fitness = f"Our CarRacing-v3 fitness is from {WHERE[config.training.simulator]}."
    return fitness + " Fitness favours hard tracks." * bool(config.controller.hard_track_bias)


MEASURES = Measures(config_of, _timeline, final_score, decimals=1, origin=_origin)


def mean_and_spread(scores: np.ndarray) -> str:
    return f"{scores.mean():.1f} ± {scores.std():.1f}" if len(scores) > 1 else f"{scores[0]:.1f}"
