"""`workbench.figure`, and how a run prints."""

import shutil

import matplotlib
import pytest
from matplotlib.figure import Figure

from tests.export.checks import fonts_in, output_of, texts_on
from workbench import Clamp, WorkbenchError, figure, open_run, open_runs
from workbench.cli import main


def test_it_saves_the_very_page_that_the_command_writes(tmp_path):
    options = "--style nature-single --episode 3 --clamp 14 --set speed=0.5 --out command.png"
    assert main(["figure", "q-values", "capture", *options.split()]) == 0
    page = figure(
        "q-values",
        "capture",
        style="nature-single",
        episode=3,
        intervention=Clamp((14,)),
        settings={"speed": 0.5},
    )
    assert isinstance(page, Figure)
    page.savefig("python.png")
    figure(tmp_path / "command.recipe.json").savefig("recipe.png")
    assert (
        len({(tmp_path / f"{name}.png").read_bytes() for name in ("command", "python", "recipe")})
        == 1
    )


def test_it_can_be_edited_and_keeps_its_fonts_whatever_the_users_settings(tmp_path):
    before = dict(matplotlib.rcParams)
    with matplotlib.rc_context({"pdf.fonttype": 3, "savefig.bbox": "tight", "font.size": 20}):
        page = figure("q-values", "capture", style="nature-single")
        page.axes[0].set_ylabel(r"$\hat{Q}$")
        page.axes[0].set_ylim(0, 40)
        page.savefig("x.pdf")
    assert "40" in [text.get_text() for text in texts_on(page)]
    assert fonts_in(tmp_path / "x.pdf") == {"LiberationSans", "LiberationSans-Italic"}
    assert "Type 3" not in output_of("pdffonts", "x.pdf")
    assert "252.28" in output_of("pdfinfo", "x.pdf")
    assert dict(matplotlib.rcParams) == before


def test_it_shows_in_a_notebook():
    assert figure("field", open_run("capture"))._repr_png_().startswith(b"\x89PNG")


def test_it_takes_a_list_of_runs():
    page = figure("compare-curves", open_runs("filter-study")[:15])
    assert [text.get_text() for text in page.legends[0].get_texts()] == [
        "all-data (n = 10)",
        "cut (n = 5)",
    ]


def test_a_table_is_set_as_a_page():
    page = figure("results", "capture")
    texts = texts_on(page)
    assert {"Ours", "0.760"} <= {text.get_text() for text in texts}
    assert all((text.get_window_extent().max <= page.bbox.max).all() for text in texts)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("q-values",), {}, "needs a name and a run"),
        (("q-values", "capture"), {"ylabel": "y"}, "no option 'ylabel'; its edits are"),
        (("q-values", "capture"), {"style": "science"}, "Unknown style"),
        (("q-values", "capture"), {"x_range": (2, 1)}, "x_range: its first number"),
        (("q-values", "capture"), {"span": (5, 2)}, "span: its first step"),
        (("x.recipe.json",), {"episode": 2}, "holds its own selection"),
    ],
)
def test_bad_arguments_are_explained(arguments, options, message):
    with pytest.raises(WorkbenchError, match=message):
        figure(*arguments, **options)


def test_a_run_prints_its_study_seed_and_score():
    run = open_run("racing")
    score = f"{run.study.final_score(run)[0]:.4g}"
    assert f"racing, seed 3, finished, 350 of 350 generations, score {score} (mean" in repr(run)


def test_a_runs_name_stays_text_in_a_notebook(finished_run, tmp_path):
    html = open_run(shutil.copytree(finished_run.path, tmp_path / "<b>&"))._repr_html_()
    assert "&lt;b&gt;&amp;" in html
    assert "q-values" in html


def test_a_damaged_run_still_prints(run_copy):
    run = open_run(run_copy)
    shutil.rmtree(run_copy)
    assert "capture" in repr(run)
    assert "capture" in run._repr_html_()
