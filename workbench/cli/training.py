"""`train` and `resume`."""

import shlex
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Annotated

from cyclopts import Parameter

from workbench import store, studies
from workbench.cli.inspecting import summary
from workbench.cli.printing import print_json, progress_bar
from workbench.errors import WorkbenchError
from workbench.progress import duration
from workbench.workers import Workers

_STOPPED_STATUS = 130


def train(
    preset: str,
    /,
    *,
    out: Path,
    seed: int = 0,
    changes: Annotated[list[str] | None, Parameter(name="--set")] = None,
    workers: int | None = None,
    json: bool = False,
) -> None:
    """Train a new run. Ctrl-C saves and stops.

    Parameters
    ----------
    preset
        capture, capture-paper, racing, racing-paper, racing-smoke, or a TOML file.
    out
        A new or empty folder for the run.
    seed
        Decides the first weights and every training episode.
    changes
        KEY=VALUE, once for each setting to change. `workbench settings PRESET` lists them.
    workers
        Worker processes; one for each core unless given. The results do not depend on it.
    json
        Print the summary as JSON.
    """
    chosen = studies.load_preset(preset).changed(map(key_and_value, changes or ()))
    with (
        _stop_on_signals() as stop,
        Workers(workers) as executor,
        studies.new_run(chosen, out, seed) as writer,
    ):
        if expected := chosen.expected_time(workers):
            print(expected, file=sys.stderr)
        _train_showing_progress(writer, stop, executor)
    _report(studies.Run(writer.path), json)


def resume(run: str, /, *, workers: int | None = None, json: bool = False) -> None:
    """Carry on after a stop or a crash. Does nothing to a finished run.

    Parameters
    ----------
    run
        The run's folder.
    workers
        Worker processes; one for each core unless given.
    json
        Print the summary as JSON.
    """
    opened = studies.open_run(run)
    if opened.status == "finished":
        opened.weights()  # or say that it is damaged
    else:
        with (
            _stop_on_signals() as stop,
            Workers(workers) as executor,
            store.reopening(opened) as writer,
        ):
            _train_showing_progress(writer, stop, executor)
    _report(opened, json)


def key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise WorkbenchError(f"--set takes KEY=VALUE, not {change!r}")
    return key, value


@contextmanager
def _stop_on_signals() -> Iterator[Event]:
    stop = Event()
    before = {
        each: signal.signal(each, lambda *_: stop.set()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _train_showing_progress(writer: store.RunWriter, stop: Event, executor: Executor) -> None:
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(studies.train, writer, stop, executor)
        try:
            _show_progress(studies.Run(writer.path), training)
        finally:
            stop.set()  # if showing failed, training must not go on unseen
        training.result()


def _show_progress(run: studies.Run, training: Future[None]) -> None:
    with progress_bar() as show:
        while not wait([training], timeout=0.25).done:
            show(run.progress)


def _report(run: studies.Run, as_json: bool) -> None:
    progress, folder, finished = run.progress, shlex.quote(str(run.path)), run.status == "finished"
    if as_json:
        print_json(summary(run))
    elif finished:
        print(f"Finished {progress.done:,} {progress.unit} in {duration(progress.seconds)}.")
        print(f"Score it with: workbench evaluate {folder}")
    else:
        print(f"Stopped and saved at {progress.count}.")
        print(f"Carry on with: workbench resume {folder}")
    if not finished:
        sys.exit(_STOPPED_STATUS)
