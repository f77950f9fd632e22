"""Recording a user's own policy, and saying later where a recorded run's code is."""

import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench import store
from workbench.core.errors import WorkbenchError
from workbench.core.paths import with_tilde
from workbench.core.progress import Progress
from workbench.core.progress_bar import progress_bar
from workbench.core.signals import Signals
from workbench.gym import recording
from workbench.gym.config import GYM
from workbench.gym.recording import RecordingRequest
from workbench.gym.runner import source_of
from workbench.gym.sources import Source, read_sources, write_sources
from workbench.runs.trust import Code
from workbench.studies.opening import Run, RunName, bundled_folders

__all__ = ["RecordingRequest", "code_of", "give_source", "record", "record_request"]


def record(
    policy: Any,
    env: Any,
    out: RunName,
    episodes: int = 100,
    seed: int = 0,
    signals: Signals | str | None = None,
    *,
    checkpoint: int | None = None,
    max_steps: int = 0,
    rendered: int = 3,
    normalisation: RunName = "",
    sample: bool = False,
) -> Run:
    """Play a policy in a Gymnasium task, and save what it saw, computed and did as a run.

    Args:
        policy: A `Policy`, such as one from `TorchPolicy.from_forward`, a Stable-Baselines3 model,
            or a run of the preset gym. Or the name of one: "file.py:function" for a function that
            returns it, a saved model's .zip, or the run's folder.
        env: A Gymnasium id, a function that makes the environment, or "file.py:function". An
            environment itself will do, and keeps its running statistics, but then the episodes
            cannot be played side by side.
        out: A new or empty folder. If it holds an earlier recording, this adds a checkpoint.
        episodes: How many to play.
        seed: Episode i is reset with `seed + i`.
        signals: Functions of the environment, by name, that give the truth behind each
            observation, for probes. Or "file.py:name" for such a dict.
        checkpoint: How many steps the policy has trained for. An SB3 model knows this itself.
            Without it, the recordings are numbered from 1.
        max_steps: The time limit, in place of the task's own. With 0 the task keeps its own, and
            an episode of 100,000 steps is an error.
        rendered: How many of the first episodes are saved with their frames.
        normalisation: For an SB3 model: the file of its `VecNormalize` statistics, or "none".
            Unless given, they are the model's own, or those that lie beside its .zip.
        sample: Whether to draw each action from the policy's distribution, with the random stream
            `numpy.random.default_rng([seed + i, 1])` for episode i. Otherwise its mode is taken.

    Returns:
        The run. It holds the live policy, so `probe` and `evaluate` work on it at once.

    Example:
        >>> policy = workbench.open_run("cartpole")
        >>> run = workbench.record(policy, "CartPole-v1", "runs/mine", 2, max_steps=20, rendered=0)
        >>> run.episodes()["episodes/length"].tolist()
        [20, 20]
    """
    request = RecordingRequest(
        policy,
        env,
        Path(out).expanduser().absolute(),
        episodes,
        seed,
        signals,
        checkpoint,
        max_steps,
        rendered,
        os.fspath(normalisation),
        sample,
    )
    started = time.monotonic()
    with progress_bar() as show:

        def report(done: int, total: int) -> None:
            show(Progress.steady(done, total, "episodes", time.monotonic() - started))

        number, player, advice = recording.record(request, report)
    if advice:
        warnings.warn(advice, stacklevel=2)
    run = Run(request.out)
    run.live[number] = player
    return run


def record_request(request: RecordingRequest, report: Callable[[int, int], object]) -> int:
    """Make a recording in a worker process, and return the number of the new checkpoint."""
    return recording.record(request, report).checkpoint


def give_source(
    run: Run,
    policy: str = "",
    env: str = "",
    checkpoint: int | None = None,
    normalisation: str = "",
) -> None:
    """Say where a gym run's policy and task come from. This runs and trusts nothing.

    Args:
        run: A run that was recorded from live objects or imported, or whose files have moved.
        policy: "file.py:function" or a saved model, for one checkpoint. If empty, it stays.
        env: A Gymnasium id or "file.py:function", for all checkpoints. If empty, it stays.
        checkpoint: The checkpoint that `policy` played; the latest unless given.
        normalisation: As for `record`.

    Example:
        >>> np.savez("rollouts.npz", hidden=np.ones((9, 4)))
        >>> (run,) = workbench.import_runs("rollouts.npz", "runs/imported")
        >>> workbench.give_source(run, env="CartPole-v1")
    """
    if run.study.name != GYM or run.path in bundled_folders():
        raise WorkbenchError(f"{run.full_name} needs no source, since its code is workbench's own")
    if not (policy or env):
        raise WorkbenchError("Give a policy, an environment or both")
    if policy and run.config.origin is None:
        raise WorkbenchError(f"{run.full_name} was trained here, and holds its own policy")
    number = run.resolve(checkpoint)
    given = Source.given(policy.strip(), env.strip(), normalisation, run.path)
    with store.reopen_run(run):
        sources = {saved: Source() for saved in run.checkpoints()} | read_sources(run)
        for saved, source in sources.items():
            changes = {"env": given.env or source.env, "run_folder": with_tilde(run.path)}
            known = source_of(run, saved)
            if policy and saved == number:
                source = given
            elif not source.policy:
                changes["folder"] = given.folder
            source = source.model_copy(update=changes)
            is_same = (source.policy, source.env or known.env) == (known.policy, known.env)
            source = source.model_copy(update={"files": known.files if is_same else {}})
            sources[saved] = source.with_file_hashes() if env or saved == number else source
        write_sources(run, sources)


def code_of(run: Run, checkpoint: int | None) -> list[Code]:
    """Return the code that playing a gym run's task again would run."""
    return source_of(run, run.resolve(checkpoint)).code
