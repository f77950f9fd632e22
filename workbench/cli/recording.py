"""The commands `workbench record` and `workbench source`."""

import time
from concurrent.futures import wait
from contextlib import closing
from pathlib import Path

from workbench import studies
from workbench.cli.inspecting import summary
from workbench.cli.printing import print_json, quote_path
from workbench.cli.workers import reporting_death
from workbench.compute.reporting import Reporter
from workbench.compute.workers import Workers
from workbench.core.progress import Progress, format_count
from workbench.core.progress_bar import progress_bar
from workbench.store.staging import remove_abandoned
from workbench.studies.recording import RecordingRequest, code_of, give_source, record_request


def record(
    source: str,
    /,
    *,
    env: str,
    out: Path,
    episodes: int = 100,
    seed: int = 0,
    signals: str | None = None,
    checkpoint: int | None = None,
    max_steps: int = 0,
    rendered: int = 3,
    normalisation: str = "",
    sample: bool = False,
    json: bool = False,
) -> None:
    """Play your own policy in a Gymnasium task, and save its episodes and hidden states as a run.

    Parameters
    ----------
    source
        FILE.py:FUNCTION that returns a policy, a Stable-Baselines3 model's .zip, or a gym run.
    env
        A Gymnasium id, PACKAGE:ID for one that a package registers, or FILE.py:FUNCTION.
    out
        A new or empty folder. If it holds an earlier recording, this adds a checkpoint.
    episodes
        How many to play.
    seed
        Episode i is reset with this plus i.
    signals
        FILE.py:NAME of a dict of functions of the environment, which probes can then read out.
    checkpoint
        How many steps the policy has trained for. A Stable-Baselines3 model knows this itself.
    max_steps
        The time limit, in place of the task's own. An episode may have 100,000 steps at most.
    rendered
        How many of the first episodes are saved with their frames.
    normalisation
        The file of a model's VecNormalize statistics, or none. Unless given, the one beside it.
    sample
        Draw each action from the policy's distribution, in place of taking the most likely one.
    json
        Print the summary as JSON.
    """
    folder = out.expanduser().absolute()
    options = (episodes, seed, signals, checkpoint, max_steps, rendered, normalisation, sample)
    request = RecordingRequest(source, env, folder, *options)
    try:
        number = _recorded_in_worker(request)
    finally:
        remove_abandoned(folder.resolve().parent)  # what a worker that died or was ended left

    run = studies.Run(folder)
    if json:
        print_json(summary(run))
        return
    saved = run.study.episodes(run, number)
    returns = saved.episodes["reward"]
    print(
        f"Recorded {format_count(len(saved), 'episodes')} of "
        f"{format_count(saved.total_steps, 'steps')} in all. "
        f"Their return is {returns.mean():.4g} ± {returns.std():.2g} (mean ± deviation)."
    )
    for warning in run.study.training_plan.warnings(run):
        print(warning)
    trust = " --trust" if code_of(run, number) else ""
    print(f"Look with: workbench {quote_path(out)}{trust}")


def _recorded_in_worker(request: RecordingRequest) -> int:
    with reporting_death(), closing(Reporter()) as reporter, Workers(1) as worker:
        recording = worker.submit(record_request, request, reporter)
        started = time.monotonic()
        with progress_bar() as show:
            while not wait([recording], timeout=0.1).done:
                if counts := reporter.latest():
                    show(Progress.steady(*counts, "episodes", time.monotonic() - started))
        return recording.result()


def source(
    run: str,
    /,
    *,
    policy: str = "",
    env: str = "",
    checkpoint: int | None = None,
    normalisation: str = "",
) -> None:
    """Say where a gym run's policy and task come from, so that the lab can play it again.

    Parameters
    ----------
    run
        A run that was recorded from live objects or imported, or whose files have moved.
    policy
        FILE.py:FUNCTION, or a Stable-Baselines3 model's .zip.
    env
        A Gymnasium id, or FILE.py:FUNCTION.
    checkpoint
        The one that this policy played; the latest unless given.
    normalisation
        As for record.
    """
    opened = studies.open_run(run)
    give_source(opened, policy, env, checkpoint, normalisation)
    opened.trusted = True  # only to see what it still lacks, which runs nothing
    then = (
        f"`workbench probe {quote_path(opened.path)} --trust` checks it against the saved episodes."
    )
    print("Saved.", opened.why_no_runner(checkpoint) or then)
