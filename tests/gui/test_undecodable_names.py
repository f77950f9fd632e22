"""A run whose folder's name is not UTF-8, as a zip file from Japanese Windows leaves it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.gui.user import LEFT
from workbench.cli import main

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="others allow no such name"),
]

SHIFT_JIS = "実験".encode("shift_jis")
SPELT_OUT = r"\x8e\xc0\x8c\xb1"


@pytest.fixture
def odd_run(finished_run, tmp_path):
    return shutil.copytree(finished_run.path, tmp_path / os.fsdecode(SHIFT_JIS))


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize(
    ("view", "out"),
    [("learning-curve", "a.svg"), ("compare-curves", "a.svg"), ("compare-table", "a.csv")],
)
def test_its_name_is_spelt_out_in_figures_and_tables(view, out, language, odd_run):
    command = ["figure", view, str(odd_run), "capture", "--language", language]
    assert main([*command, "--out", out]) == 0
    assert SPELT_OUT in Path(out).read_text("utf-8")


def test_its_recipe_rebuilds_the_figure(odd_run):
    assert main(["figure", "q-values", str(odd_run), "--out", str(odd_run / "a.pdf")]) == 0
    assert main(["figure", str(odd_run / "a.recipe.json"), "--out", "b.pdf"]) == 0
    assert main(["figure", "b.recipe.json", "--out", "c.pdf"]) == 0
    assert Path("c.pdf").read_bytes() == (odd_run / "a.pdf").read_bytes()


def test_its_legend_entry_can_be_renamed(odd_run, launch, tmp_path):
    user = launch(odd_run)
    user.turn_to("Compare")
    dialog = user.export_dialog("compare-curves")
    (field,) = [row.name.line for key, row in dialog.series_form.rows.items() if SPELT_OUT in key]
    user.type_into(field, "My run")
    user.qtbot.mouseClick(user.export_dialog().save, LEFT)
    user.answer_file_dialog(tmp_path / "a.svg")
    user.wait_for_file_jobs()
    assert "My run" in (tmp_path / "a.svg").read_text("utf-8")


def test_its_notes_and_figures_come_back_and_export(odd_run, launch, tmp_path):
    user = launch(odd_run)
    user.write_note("mine")
    user.qtbot.mouseClick(user.export_dialog("learning-curve").keep, LEFT)
    user.window.close()

    user = launch()
    assert user.workspace.run.path == odd_run
    assert [note.text for note in user.window.notes.notes] == ["mine"]
    user.menu("Figures", "Figure tray")
    user.qtbot.mouseClick(user.window.tray.export, LEFT)
    user.answer_file_dialog(tmp_path)
    user.wait_for_file_jobs()
    assert (tmp_path / "-x8e-xc0-x8c-xb1-learning-curve.pdf").exists()
