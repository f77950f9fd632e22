"""The study in docs/extending.md, installed as its own package and used in the real program."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from tests.gui.user import LEFT
from tests.support import examples_in
from workbench import Clamp, Patch, WorkbenchError, studies
from workbench.studies import registry

pytestmark = pytest.mark.slow

STEPS = 5000


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder into which pip has installed it."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    project, preset, _ = examples_in("extending.md", "toml")
    (source / "tracking/presets").mkdir(parents=True)
    (source / "pyproject.toml").write_text(project)
    (source / "tracking/presets/tracking.toml").write_text(preset)
    (source / "tracking/__init__.py").write_text(examples_in("extending.md", "python")[0])
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    return site


def command(site, *arguments):
    path = os.pathsep.join([str(site), *sys.path])
    done = subprocess.run(
        [sys.executable, "-m", "workbench", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def run(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "track"
    command(site, "train", "tracking", "--out", folder)
    return folder


@pytest.fixture
def on_path(monkeypatch):
    """Puts a folder of installed packages on this process's path."""

    def add(folder):
        monkeypatch.syspath_prepend(folder)
        registry._load_installed.cache_clear()

    yield add
    registry._load_installed.cache_clear()


def test_the_command_line_probes_and_clamps_it(site, run):
    report = json.loads(
        command(
            site,
            "probe",
            run,
            "--clamp",
            1,
            "--steps",
            "2500-4999",
            "--only",
            "neurons,probes",
            "--json",
        )
    )
    r2 = report["probes"]["whole"]["target"]
    assert r2["network"] > 0.8 > 0.6 > r2["observation"]
    assert r2["shuffled"] < 0.01
    lost = [neuron["return_lost"] for neuron in report["neurons"]]
    assert max(lost) == lost[1]
    assert report["intervention"]["change"]["reward"] == pytest.approx(-lost[1] / 2, rel=0.15)


def test_its_figures_show_every_step(site, run):
    command(
        site, "figure", "activity,trajectories,intervention", run, "--patch", 1, "--out", "f.pdf"
    )
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")
    with Path("f.csv").open(encoding="utf-8-sig") as numbers:
        assert sum(any("altered" in cell for cell in row) for row in csv.reader(numbers)) == STEPS


def test_the_window_scrubs_probes_clamps_and_patches_it(site, run, on_path, launch):
    on_path(site)
    user = launch(run)
    user.press(Qt.Key.Key_End)
    assert user.workspace.step == STEPS - 1
    assert len(user.canvas("signals").plot.marks[0].y) == STEPS

    user.turn_to("Neurons")
    user.wait_for_analyses()
    user.drag("activity", (4000, 1))
    assert user.workspace.selection.neuron == 1
    assert user.workspace.step == pytest.approx(4000, abs=50)
    assert user.curve("probes").min() > 0.5

    user.turn_to("Intervene")
    for button, expected in (("Clamp 1", Clamp((1,))), ("Patch 1", Patch((1,)))):
        user.wait_for_analyses()
        user.qtbot.mouseClick(user.control("intervention", button), LEFT)
        user.wait_for_analyses()
        assert user.workspace.selection.intervention == expected
        measure, _, change, *_ = user.cells("effects")[0]
        assert measure == "Return"
        assert float(change.replace("−", "-")) < -500


def test_a_study_that_cannot_be_loaded_is_explained_and_stops_nothing_else(on_path, tmp_path):
    info = tmp_path / "site/broken-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[workbench.studies]\nbroken = absent_module:Study\n")
    on_path(info.parent)
    assert studies.load_preset("capture").study.name == "capture"
    with pytest.raises(WorkbenchError, match="No module named 'absent_module'"):
        studies.load_preset("broken")


def test_without_its_package_a_run_says_what_is_missing(run):
    with pytest.raises(WorkbenchError, match="Unknown study 'tracking'; install its package"):
        studies.open_run(run)
