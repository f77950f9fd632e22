"""A gym run's curves and scores."""

from functools import partial

import numpy as np

from workbench.compute.workers import in_order
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes, EvaluationOptions
from workbench.core.gym_runner import BATCH, FIRST_HELD_OUT_SEED
from workbench.core.messages import Message, sentences
from workbench.core.progress import Progress
from workbench.core.statistics import mean_interval
from workbench.gym.config import GymRun, TrainedConfig
from workbench.plots.plot import Column, Table
from workbench.runs.study import Report
from workbench.store.cache import read_if_changed
from workbench.store.folder import CHECKPOINTS
from workbench.store.hdf5 import read_named
from workbench.store.numbering import numbered_file

MOST_EPISODES = 100_000
LAST_SEED = 20_000  # of `evaluate`, whose episodes then stay below those of training

_EPISODES = 100  # the default number to evaluate


def saved_returns(run: GymRun) -> dict[int, np.ndarray]:
    """Return the returns [episode] of each checkpoint's saved episodes."""
    paths = {number: numbered_file(run.path / CHECKPOINTS, number) for number in run.checkpoints()}
    return {n: read_if_changed(read_named, path, "returns")["returns"] for n, path in paths.items()}


def curve(run: GymRun) -> dict[str, np.ndarray]:
    """Return the training curve. A recorded or imported run has each checkpoint's mean return."""
    if not (origin := run.config.origin):
        empty = {"steps": np.zeros(0), "reward": np.zeros(0)}
        return empty | {name: column.copy() for name, column in run.event_columns().items()}
    returns = saved_returns(run)
    axis = "steps" if origin.counts == "steps" else "iterations"
    means = [values.mean() for values in returns.values()]
    return {axis: np.array(list(returns), float), "reward": np.array(means)}


def progress(run: GymRun) -> Progress:
    """Return how far a run has trained. A recorded or imported run counts its episodes."""
    if run.config.origin:
        count = len(run.episodes_without_frames()["episodes/length"])
        return Progress.steady(count, count, "episodes", 0.0)
    config = TrainedConfig.of(run.config)
    columns = run.event_columns()
    done, seconds = (columns[name][-1] if columns else 0 for name in ("steps", "seconds"))
    total = config.updates * config.ppo.steps_per_update
    return Progress.steady(int(done), total, "steps", float(seconds))


def final_score(run: GymRun) -> tuple[float, str]:
    """Return the mean return of the last checkpoint's saved episodes, and words for it."""
    mean = float(saved_returns(run)[run.resolve(None)].mean())
    if run.config.origin is None:
        return mean, Message("return on held-out episodes")
    if run.config.origin.kind == "recorded":
        return mean, Message("return on the recorded episodes")
    return mean, Message("return on the imported episodes")


def evaluate(run: GymRun, options: EvaluationOptions) -> Report:
    """Score a checkpoint on held-out seeds, and return the JSON values and a table."""
    count = _EPISODES if options.episodes is None else options.episodes
    if not 1 <= count <= MOST_EPISODES:
        raise WorkbenchError(f"episodes must be from 1 to {MOST_EPISODES:,}, not {count}")
    if options.seed > LAST_SEED:
        raise WorkbenchError(f"seed must be at most {LAST_SEED:,} for a gym run")
    if options.simulator == "fast":
        raise WorkbenchError("A gym run has no fast simulator")
    checkpoint = run.resolve(options.checkpoint)
    run.lab_setup.require_runner(checkpoint)

    seeds = FIRST_HELD_OUT_SEED + MOST_EPISODES * options.seed + np.arange(count)
    batches = np.split(seeds, range(BATCH, count, BATCH))
    jobs = (partial(_returns, run, checkpoint, options.changes, batch) for batch in batches)
    scores: list[float] = []
    for returns in in_order(options.executor, jobs, options.stop):
        scores += returns
        options.report(len(scores), count)

    mean, std, median = (float(measure(scores)) for measure in (np.mean, np.std, np.median))
    interval = mean_interval(mean, std, count)[1:]
    values = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "env": run.config.task.env,
        "episodes": count,
        "seed": options.seed,
        "mean": mean,
        "std": std,
        "median": median,
        "interval": interval,
        "scores": scores,
    }
    titles = ("Mean", "95% low", "95% high", "Deviation", "Median", "Worst", "Best")
    note = Message(
        "The return on {count:,} episodes of {env}, from seed {first:,} on. The 95% interval is "
        "that of the mean.",
        count=count,
        env=run.config.task.title,
        first=seeds[0],
    )
    row = [mean, *interval, std, median, min(scores), max(scores)]
    if caveat := run.wording.runner_note(checkpoint):
        values["caveat"] = caveat
    columns = [Column(title, ".5g") for title in titles]
    return values, Table(columns, [row], note=sentences(note, caveat))


def _returns(run: GymRun, checkpoint: int, changes: Changes, seeds: np.ndarray) -> list[float]:
    runner = run.study.changed_runner(run, checkpoint, changes)
    return list(runner.rollout(seeds).episodes["reward"].tolist())
