"""Runs with ten times the saved episodes and curve points of the bundled ones."""

import json
import shutil

import numpy as np

from tests.support import trained
from workbench import open_run
from workbench.core.episodes import Episodes
from workbench.racing.episodes import as_file
from workbench.store import hdf5
from workbench.store.events import as_line


def tenfold_racing(folder):
    """The bundled run, with each generation and each saved drive ten times over."""
    usual = open_run("racing")
    shutil.copytree(usual.path, folder, ignore=shutil.ignore_patterns("checkpoints", "episodes"))
    for kind in ("checkpoints", "episodes"):
        (folder / kind).mkdir()
    for number in usual.checkpoints():
        checkpoint = usual.checkpoint(number)
        name = f"{10 * number:010}.h5"
        scores = {"stock/scores": np.tile(checkpoint["stock/scores"], 10)}
        hdf5.write(folder / "checkpoints" / name, checkpoint | scores)
        drives = Episodes.concatenate([Episodes.from_arrays(usual.episodes(number))] * 10)
        hdf5.write(folder / "episodes" / name, as_file(drives))
    events = [event for event in usual.events() for _ in range(10)]
    lines = (as_line(event | {"generation": at}) for at, event in enumerate(events, start=1))
    (folder / "events.jsonl").write_bytes(b"".join(lines))
    manifest = json.loads((folder / "run.json").read_text())
    manifest["last_checkpoint"] *= 10
    manifest["config"]["controller"]["generations"] *= 10
    manifest["config"]["training"]["saved_episodes"] *= 10
    (folder / "run.json").write_text(json.dumps(manifest))
    return folder


def tenfold_capture(folder):
    usual = open_run("capture").config.training
    changes = {"curve_points": 10 * usual.curve_points, "saved_episodes": 10 * usual.saved_episodes}
    return trained("capture", folder, episodes=960_000, validation_episodes=20, **changes).path
