"""An import appears whole or not at all, whatever else happens meanwhile."""

import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.support import start, wait_until
from workbench import open_run
from workbench.cli import main
from workbench.racing import importing

pytestmark = pytest.mark.slow


def save_rollouts(folder, count, brightness=0):
    folder.mkdir()
    frames = np.full((30, 64, 64, 3), brightness, "u1")
    actions = np.zeros((30, 3))
    np.savez_compressed(folder / "0.npz", obs=frames, action=actions)
    for number in range(1, count):
        (folder / f"{number}.npz").hardlink_to(folder / "0.npz")


def hidden_in(folder):
    return [path.name for path in folder.glob(".*")]


def while_reading_a_rollout(monkeypatch, action):
    """Do it once, in the middle of the next import."""
    read_rollout = importing.read_rollout
    waiting = [action]

    def read(outline):
        if outline.path.name == "2.npz" and waiting:
            waiting.pop()()
        return read_rollout(outline)

    monkeypatch.setattr(importing, "read_rollout", read)


@pytest.mark.parametrize("out_exists", [False, True])
def test_of_two_imports_to_one_folder_one_is_whole_and_one_is_refused(
    out_exists, tmp_path, monkeypatch, capsys
):
    save_rollouts(tmp_path / "dark", 4, brightness=10)
    save_rollouts(tmp_path / "light", 4, brightness=200)
    if out_exists:
        Path("out").mkdir()
    while_reading_a_rollout(monkeypatch, lambda: main(["import", "light", "--out", "out"]))
    assert main(["import", "dark", "--out", "out"]) == 2
    assert "already holds a run" in capsys.readouterr().err
    rollouts = open_run("out").stage("rollouts")
    assert all((rollouts.load(part)["steps/frames"] == 200).all() for part in rollouts.parts())
    assert not hidden_in(tmp_path)


def test_ctrl_c_that_lands_in_a_finaliser_still_ends_an_import(tmp_path, monkeypatch):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def interrupt():
        Interrupted()
        for _ in range(100):
            time.sleep(0.01)

    save_rollouts(tmp_path / "theirs", 4)
    while_reading_a_rollout(monkeypatch, interrupt)
    with pytest.raises(SystemExit, match="130"):
        sys.exit(main(["import", "theirs", "--out", "out"]))
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def import_under_way(tmp_path):
    save_rollouts(tmp_path / "theirs", 3000)
    process = start("import", "theirs", "--out", "out")
    wait_until(lambda: list(tmp_path.glob(".*/**/rollouts/*.h5")))
    return process


def test_sigterm_ends_an_import_and_leaves_nothing(tmp_path):
    process = import_under_way(tmp_path)
    process.terminate()
    assert process.wait(60) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_the_next_import_removes_what_a_killed_one_left(tmp_path):
    process = import_under_way(tmp_path)
    process.kill()
    process.wait()
    Path("curve.csv").write_text("episode,reward\n1,2\n")
    assert main(["import", "curve.csv", "--out", "other"]) == 0
    assert not hidden_in(tmp_path)
