"""Keeping a benchmark's window away from the user's runs and preferences."""

import os
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path


@contextmanager
def private_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(XDG_CONFIG_HOME=f"{folder}/.config", WORKBENCH_RUNS=f"{folder}/runs")
        yield Path(folder)
