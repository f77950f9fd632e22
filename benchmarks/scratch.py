"""Keeping a benchmark's window away from the user's runs and preferences."""

import io
import os
import subprocess
import tarfile
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.support import COMMAND, ROOT


@contextmanager
def private_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(
            XDG_CONFIG_HOME=f"{folder}/.config",
            XDG_DATA_HOME=f"{folder}/.data",
            WORKBENCH_RUNS=f"{folder}/runs",
            WORKBENCH_ANALYSES=f"{folder}/analyses",
        )
        yield Path(folder)


def released_code(folder, commit="27889d9"):
    """A folder with a release, by default 0.2.0, to put on PYTHONPATH. It needs git's history."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "release")
    return folder / "release"


def command_seconds(*arguments, code=ROOT, **environment):
    """How long a command takes in a new process, with the workbench in the folder `code`."""
    variables = os.environ | {"PYTHONPATH": code, **environment}
    started = time.perf_counter()
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started
