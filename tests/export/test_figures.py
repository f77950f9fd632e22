"""Recipes, the numbers beside a figure, tables and videos."""

import csv
import errno
import json
import os
import shutil

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from tests.export.checks import rebuild
from tests.export.subjects import recipe_of
from tests.support import TINY, StopAfter, resumed, trained
from workbench import WorkbenchError, open_run
from workbench.cli import main
from workbench.export import tables
from workbench.export.figures import export
from workbench.export.formats import TABLES
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "q-values,activity,field capture --episode 5 --checkpoint 528000 --step 4 --neuron 9 "
        "--patch 3-6 --steps 2-8 --set speed=0.5 --style nature-double --language ja",
        "dream racing --set temperature=1.5 --style slide",
        "compare-scores filter-study --no-note",
    ],
)
def test_a_recipe_rebuilds_its_figure_pixel_for_pixel(command, tmp_path, capsys):
    assert main(["figure", *command.split(), "--out", "first.png"]) == 0
    assert main(["figure", "first.recipe.json", "--out", "again.png"]) == 0
    assert not capsys.readouterr().err
    for suffix in ("png", "csv", "recipe.json"):
        assert (tmp_path / f"first.{suffix}").read_bytes() == (
            tmp_path / f"again.{suffix}"
        ).read_bytes()
    assert (
        main(["figure", "first.recipe.json", "--out", "other.png", "--style", "ieee-double"]) == 0
    )
    assert Image.open(tmp_path / "other.png").width == 2148


def test_the_csv_holds_the_plotted_numbers(tmp_path):
    run = open_run("capture")
    export(
        recipe_of("capture", "q-values", "activity", selection=Selection(), step=3),
        tmp_path / "x.svg",
    )
    rows, length = rows_of(tmp_path / "x.csv"), run.episodes()["episodes/length"][0]
    catch = [(float(row["x"]), float(row["y"])) for row in rows if row["series"] == "catch"]
    assert catch == list(enumerate(run.episodes()["steps/q"][:length, 0].tolist()))
    assert [row["x"] for row in rows if row["kind"] == "points"] == ["3"]
    cells = [row for row in rows if row["kind"] == "heatmap" and row["panel"] == "b"]
    assert len(cells) == 40 * length
    for row in cells:
        assert (
            float(row["value"])
            == run.episodes()["steps/hidden"][int(float(row["x"])), int(float(row["y"]))]
        )

    export(recipe_of("racing", "observation", step=99), tmp_path / "y.pdf")
    corner = next(
        row for row in rows_of(tmp_path / "y.csv") if (row["x"], row["y"]) == ("0.5", "63.5")
    )
    assert (
        corner["value"]
        == "#" + open_run("racing").episodes()["steps/frames"][99, 0, 0].tobytes().hex()
    )


@pytest.mark.slow
def test_a_recipe_moves_with_its_run_and_names_no_other_folder(finished_run, tmp_path):
    run = open_run(shutil.copytree(finished_run.path, tmp_path / "paper/runs/one"))
    export(
        recipe_of("capture", "field", runs=[run], selection=Selection()), tmp_path / "paper/x.png"
    )
    assert str(tmp_path) not in (tmp_path / "paper/x.recipe.json").read_text()
    moved = (tmp_path / "paper").rename(tmp_path / "moved")
    assert not rebuild(moved / "x.recipe.json", tmp_path / "y.png").notices

    elsewhere = (moved / "runs").rename(tmp_path / "elsewhere")
    with pytest.raises(WorkbenchError, match=r"runs.one has gone"):
        rebuild(moved / "x.recipe.json", tmp_path / "z.png")
    assert not list(tmp_path.glob("*z*"))
    assert main(["figure", str(moved / "x.recipe.json"), str(elsewhere), "--out", "z.png"]) == 0
    assert (tmp_path / "z.png").read_bytes() == (moved / "x.png").read_bytes()

    trained("capture", moved / "runs/one", seed=1, **TINY)
    with pytest.raises(WorkbenchError, match="has changed: another run has taken its place"):
        rebuild(moved / "x.recipe.json", tmp_path / "w.png")


def test_a_figure_keeps_its_recipe_and_a_recipe_its_runs(capsys):
    for suffix in ("pdf", "png"):
        assert main(["figure", "field", "capture", "--out", f"x.{suffix}"]) == 0
    assert main(["figure", "q-values", "capture", "--out", "x.svg"]) == 2
    assert "x.pdf is another figure" in capsys.readouterr().err
    assert main(["figure", "x.recipe.json", "capture-paper", "--out", "y.pdf"]) == 2
    assert "holds none of the runs" in capsys.readouterr().err


@pytest.mark.slow
def test_further_training_stops_only_the_figures_that_it_would_change(tmp_path):
    run = trained("capture", tmp_path / "run", stop=StopAfter(tmp_path / "run", 3), **TINY)
    for name in ("q-values", "learning-curve"):
        export(
            recipe_of("capture", name, runs=[run], selection=Selection()), tmp_path / f"{name}.png"
        )
    resumed(run.path)
    assert not rebuild(tmp_path / "q-values.recipe.json", tmp_path / "again.png").notices
    with pytest.raises(WorkbenchError, match="has changed since learning-curve"):
        rebuild(tmp_path / "learning-curve.recipe.json", tmp_path / "curve.png")


def test_a_failed_export_leaves_nothing_and_loses_nothing(tmp_path, monkeypatch):
    recipe = recipe_of("capture", "learning-curve")
    (tmp_path / "taken.pdf").mkdir()
    (tmp_path / "data.csv").write_text("mine")
    for target, message in (
        ("taken.pdf", "Is a directory"),
        ("no/x.pdf", "there is no folder"),
        ("x.jpg", "must end in .pdf, .svg, .png, .mp4, .gif"),
        ("x", "needs a suffix"),
        ("x.mp4", "makes no video"),
        ("data.pdf", "data.csv would be replaced"),
    ):
        with pytest.raises(WorkbenchError, match=message):
            export(recipe, tmp_path / target)
    synced = []

    def full_at_the_third(file):
        synced.append(file)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full_at_the_third)
    with pytest.raises(WorkbenchError, match="No space left"):
        export(recipe, tmp_path / "x.pdf")
    assert files_in(tmp_path) == ["data.csv", "taken.pdf"]
    assert (tmp_path / "data.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 5}, "recipe format 5; upgrade"),
        ({"workbench": "session"}, "not a workbench recipe, but a session"),
        ({"style": "science"}, "Unknown style 'science'; choose from nature-single"),
        ({"width_mm": 1e9}, "width_mm: Input should be less than or equal to 600"),
        ({"panels": []}, "panels"),
        ({"colour": 1}, "colour: Extra inputs"),
    ],
)
def test_a_bad_recipe_is_explained(change, message, tmp_path):
    path = tmp_path / "x.recipe.json"
    path.write_text(json.dumps(json.loads(recipe_of("capture", "field").as_bytes(path)) | change))
    with pytest.raises(WorkbenchError, match=message):
        rebuild(path, tmp_path / "x.pdf")


def test_users_text_stays_text_in_every_kind_of_table(tmp_path):
    table = Table(
        [Column("Run_1", numeric=False), Column("x", ".1f")],
        [("=A1|$x_2% & <b>", -1.25), ("-0.5", np.nan)],
        note="50%",
    )
    (tmp_path / "t.csv").write_bytes(tables.as_csv(table))
    assert rows_of(tmp_path / "t.csv") == [
        {"Run_1": "'=A1|$x_2% & <b>", "x": "-1.25"},
        {"Run_1": "-0.5", "x": ""},
    ]
    assert r"| =A1\|\$x\_2% \& \<b\> | -1.2 |" in tables.as_markdown(table).decode()
    latex = TABLES["tex"](table).decode()
    assert r"=A1\textbar{}\$x\_2\% \& \textless{}b\textgreater{} & $-$1.2 \\" in latex
    assert "\\begin{tabular}{lr}\n\\toprule\nRun\\_1 & x" in latex
    assert r"50\%" in latex


def test_a_table_exports_with_its_recipe(tmp_path):
    assert main(["figure", "results", "capture", "--out", "one.tex"]) == 0
    assert main(["figure", "one.recipe.json", "--out", "two.md", "--language", "ja"]) == 0
    assert "| 報酬 | ランダム | 0.825" in (tmp_path / "two.md").read_text("utf-8")
    assert rows_of(tmp_path / "one.csv")[0]["Paper"] == "0.760"


@pytest.mark.slow
def test_a_video_shows_each_step_with_its_overlays_in_real_time(tmp_path):
    recipe = recipe_of("racing", "frame", "timeline", selection=Selection(episode=2))
    export(recipe, tmp_path / "x.mp4")
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "x.mp4"))
    facts = next(reader)
    frames = [np.frombuffer(frame, np.uint8).reshape(facts["size"][1], -1, 3) for frame in reader]
    assert (facts["fps"], facts["size"][0], len(frames)) == (50, 1280, 95 + 50)

    def still(step):
        panels = tuple(panel.model_copy(update={"step": step}) for panel in recipe.panels)
        export(recipe.for_video.model_copy(update={"panels": panels}), tmp_path / "still.png")
        return np.array(
            Image.open(tmp_path / "still.png").convert("RGB").resize(facts["size"]), int
        )

    errors = [
        [np.abs(page - frames[step]).mean() for step in (5, 40)] for page in (still(5), still(40))
    ]
    assert np.diag(errors).max() < 6
    assert np.argmin(errors, axis=1).tolist() == [0, 1]

    export(recipe_of("capture", "field", selection=Selection()), tmp_path / "y.gif")
    assert Image.open(tmp_path / "y.gif").n_frames >= 19
