"""The window, the commands and recipes find the same arms, with or without symbolic links."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from workbench.cli import main

pytestmark = pytest.mark.slow


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def seeds_are_links(experiment, folder, store):
    for seed in range(2):
        target = shutil.copytree(experiment / f"base/seed-{seed}", store / f"job-{seed}/run")
        link(folder / f"arm/seed-{seed}", target)
    return [["arm", "2"]]


def the_links_of_two_arms_lead_to_one_folder(experiment, folder, store):
    for arm in ("first", "second"):
        for seed in range(2):
            target = shutil.copytree(experiment / f"base/seed-{seed}", store / f"{arm}-{seed}")
            link(folder / f"{arm}/seed-{seed}", target)
    return [["first", "2"], ["second", "2"]]


def arms_are_links(experiment, folder, store):
    for arm, name in (("base", "ours"), ("no gap", "theirs")):
        link(folder / name, shutil.copytree(experiment / arm, store / arm / "results"))
    link(folder / "loop", folder)
    return [["ours", "2"], ["theirs", "2"]]


@pytest.mark.parametrize(
    "arrange", [seeds_are_links, the_links_of_two_arms_lead_to_one_folder, arms_are_links]
)
def test_links_give_the_same_arms_everywhere(arrange, experiment, launch, tmp_path, capsys):
    folder = tmp_path / "my-runs/study"
    expected = arrange(experiment, folder, tmp_path / "store")
    arms = [str(folder / name) for name, _ in expected]

    assert main(["compare", *arms, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [[arm["name"], str(len(arm["scores"]))] for arm in report["arms"]] == expected

    assert main(["figure", "compare-table", *arms, "--out", "table.csv"]) == 0
    assert main(["figure", "table.recipe.json", "--out", "again.csv"]) == 0
    for name in ("table.csv", "again.csv"):
        rows = list(csv.reader(Path(name).read_text("utf-8-sig").splitlines()))
        assert [row[:2] for row in rows[1 : 1 + len(expected)]] == expected

    user = launch()
    user.choose_run("study")
    assert [row[:2] for row in user.cells("compare-table")] == expected


def test_compare_finds_the_sweeps_inside_a_folder(experiment, finished_run, tmp_path, capsys):
    shutil.copytree(finished_run.path, tmp_path / "all/alone")
    shutil.copytree(experiment, tmp_path / "all/sweep")
    assert main(["compare", "all", "--json"]) == 0
    arms = json.loads(capsys.readouterr().out)["arms"]
    assert [arm["name"] for arm in arms] == ["alone", "base", "no gap"]
