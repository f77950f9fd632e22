"""A seed that the user leaves out is in no number, and is named wherever the others are shown."""

import json
import shutil
from pathlib import Path

import pytest

import workbench
from tests.export.checks import texts_on
from tests.logs.support import arms, run_command
from workbench.cli import main
from workbench.export import translation
from workbench.plots.selection import Selection

NAMED = "Left out: “base” seed 1, by choice."
LEAVE_OUT = "--leave-out", "base/seed-1"
PLOTS = "compare-curves", "compare-scores", "compare-differences", "learning-curve"


def text_of(name):
    return Path(name).read_text("utf-8-sig")


def compared(*arguments):
    return json.loads(run_command("compare", *arguments, "--json"))["arms"]


def test_the_mean_is_of_the_other_seeds(experiment):
    base, _ = compared(experiment, *LEAVE_OUT)
    assert base["mean"] == arms(experiment)["base"]["scores"][0]
    assert base["left_out"] == [{"seed": 1, "status": "by choice"}]


def test_a_number_leaves_that_seed_out_of_every_arm(experiment):
    assert [arm["seeds"] for arm in compared(experiment, "--leave-out", "0")] == [[1], [1]]


def test_a_whole_arm_can_be_left_out(experiment):
    both = "--leave-out", "base/seed-0", *LEAVE_OUT
    assert compared(experiment, *both)[1]["difference"]["verdict"] == "every seed left out"


def test_one_of_two_copies_of_a_seed_can_be_left_out(experiment):
    folder = shutil.copytree(experiment / "base", Path("arm"))
    shutil.copytree(folder / "seed-1", folder / "copy")
    assert compared(folder, "--leave-out", "arm/copy")[0]["seeds"] == [0, 1]


@pytest.mark.parametrize(
    ("name", "why"), [("7", "no seed '7'"), ("base", "base/seed-0"), ("0,1", "Every seed")]
)
def test_a_name_that_fits_no_seed_or_all_is_refused(name, why, experiment, capsys):
    assert main(["compare", str(experiment), "--leave-out", name]) == 2
    assert why in capsys.readouterr().err


def test_a_figure_of_one_run_has_no_seed_to_leave_out(capsys):
    assert main(["figure", "field", "capture", "--leave-out", "0", "--out", "x.pdf"]) == 2
    assert "no seed to leave out" in capsys.readouterr().err


@pytest.mark.slow
def test_the_lab_does_not_probe_the_seed(experiment):
    found = workbench.probe(experiment / "base", only="memory", leave_out=1)
    assert [run["seed"] for run in found["runs"]] == [0]


@pytest.mark.slow
@pytest.mark.parametrize("view", [*PLOTS, "pruning"])
def test_a_figure_names_the_seed_even_without_notes(view, experiment):
    page = workbench.figure(view, experiment, leave_out="base/seed-1", notes=False)
    assert NAMED in " ".join(text.get_text() for text in texts_on(page)).replace("\n", " ")
    assert NAMED in page.caption


def test_the_curves_are_of_the_other_seeds(experiment):
    run_command("figure", "compare-curves,learning-curve", experiment, *LEAVE_OUT, "--out", "x.svg")
    assert "base (n = 1)" in text_of("x.csv")
    assert "base/seed-1" not in text_of("x.csv")
    assert f'a,,left out,"{NAMED}"' in text_of("x.csv")


@pytest.mark.parametrize(
    "view", ["compare-table", "compare-verdicts", "compare-settings", "memory"]
)
def test_a_table_and_its_csv_name_the_seed(view, experiment):
    run_command("figure", view, experiment, *LEAVE_OUT, "--out", "x.md")
    header, first, *_ = text_of("x.csv").splitlines()
    assert NAMED in text_of("x.md")
    assert header.endswith("Seeds left out")
    assert first.endswith("seed 1")


@pytest.mark.slow
def test_a_recipe_keeps_the_choice(experiment):
    run_command("figure", "compare-scores", experiment, *LEAVE_OUT, "--out", "x.svg")
    run_command("figure", "x.recipe.json", "--out", "again.svg")
    assert text_of("again.csv") == text_of("x.csv")
    assert NAMED in workbench.figure("again.recipe.json").caption


@pytest.mark.parametrize("name", ["compare-table", "compare-verdicts"])
def test_the_words_have_japanese(name, experiment):
    first, *others = workbench.open_runs(experiment)
    table = first.study.view(name).draw([first.as_left_out(), *others], Selection())
    assert translation.japanese(table.note)
    assert translation.japanese(table.rows[0][-1])
