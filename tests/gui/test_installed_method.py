"""The method in docs/extending.md, installed as its own package and used in the real program."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.logs.support import run_command
from tests.support import examples_in
from workbench import WorkbenchError, lab, open_run, report
from workbench.analysis import methods
from workbench.studies import registry, unsaved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "pyproject.toml").write_text(examples_in("extending.md", "toml")[-1])
    (source / "stickiness.py").write_text(examples_in("extending.md", "python")[-1])
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    return site


@pytest.fixture
def install(monkeypatch):
    """Puts a folder of packages on the path, as if the program had been started with it."""

    def add(folder):
        monkeypatch.syspath_prepend(folder)
        for module, name in (
            (methods, "_load_installed"),
            (registry, "_built_in"),
            (unsaved, "_study"),
        ):
            monkeypatch.setattr(module, name, cache(getattr(module, name).__wrapped__))

    return add


def test_it_is_in_probe_and_its_json(site, install):
    install(site)
    report = json.loads(run_command("probe", "capture", "--only", "stickiness", "--json"))
    assert report["stickiness"]["verdict"] == "shown"
    assert report["stickiness"]["value"] == lab.apply("stickiness", "capture").value
    assert "shuffled steps" in " ".join(
        run_command("probe", "capture", "--only", "stickiness").split()
    )


def test_it_is_summed_up_over_seeds_and_compared(site, install):
    install(site)
    probed = json.loads(run_command("probe", "prediction-study", "--only", "stickiness", "--json"))
    compared = json.loads(
        run_command("compare", "prediction-study", "--measure", "stickiness", "--json")
    )
    assert compared["arms"][0]["scores"] == probed["arms"][0]["summary"]["stickiness"]["values"]


@pytest.mark.parametrize("runs", ["capture", "prediction-study"])
def test_it_is_a_figure(runs, site, install):
    install(site)
    run_command("figure", "stickiness", runs, "--out", "sticky.svg")
    assert "Autocorrelation" in Path("sticky.svg").read_text("utf-8")


def test_it_has_an_answer_a_figure_and_a_paragraph_in_a_report(site, install):
    install(site)
    written = report("capture", "out", only="stickiness")
    assert written["questions"][-1]["finding"] == lab.apply("stickiness", "capture").finding
    assert "stickiness.pdf" in written["figures"]
    assert "Its control is “shuffled steps”. (TO DO:" in written["methods_text"]["Stickiness"]


def test_it_has_a_page_in_the_window(site, install, launch):
    install(site)
    user = launch("capture")
    user.turn_to("Stickiness")
    user.wait_for_analyses()
    assert user.curve("stickiness")[0] == lab.apply("stickiness", "capture").value


def test_a_method_that_cannot_be_loaded_stops_no_other(tmp_path, install):
    (about := tmp_path / "site/broken-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[workbench.methods]\nbroken = absent:METHOD\n")
    install(about.parent)
    assert lab.memory_test("capture", episodes=20).verdict == "shown"
    with pytest.raises(WorkbenchError, match=r"broken .* cannot be loaded: ModuleNotFound"):
        open_run("capture").probe(only="broken")
