"""Every view, in every style."""

import shutil

import matplotlib.image
import numpy as np
import pytest

from tests.export.checks import MM, STYLES, check_page, output_of, svg_texts
from tests.export.subjects import PAIRED, PLOTS, TABLES, recipe_of, runs_for
from workbench import WorkbenchError, open_run, studies
from workbench.export import translation
from workbench.export.drawing import draw
from workbench.export.figures import export
from workbench.export.page import paint_page
from workbench.export.recipe import Beside
from workbench.plots.plot import Table
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow

SLOW_TABLES = {("racing", "neurons"), ("racing", "findings")}  # whose words other views have too


@pytest.mark.parametrize(("study", "name"), PLOTS)
def test_the_page_has_the_styles_width_and_type_and_holds_all_its_text(study, name, experiment):
    recipe = recipe_of(study, name, runs=runs_for(study, name, experiment))
    drawn = draw(recipe)
    for style in STYLES:
        check_page(recipe.model_copy(update={"style": style}), drawn)
    narrowest = recipe.model_copy(update={"style": "icml-single", "language": "ja"})
    check_page(narrowest, draw(narrowest))


@pytest.mark.parametrize(
    ("study", "name"), [view for view in PLOTS + TABLES if view not in SLOW_TABLES]
)
def test_all_its_words_have_japanese(study, name, experiment):
    missing = set()
    runs = runs_for(study, name, experiment)

    def say(text):
        missing.update(translation.missing_phrases(text))
        return text

    another = Selection(episode=2 if study == "gym" else 3)  # the last that has frames
    for selection in (None, Selection(), another) if name != "corner" else (None,):
        (drawn,) = draw(recipe_of(study, name, selection=selection, runs=runs))
        if isinstance(drawn.original, Table):
            translation.reword_table(drawn.original, say)
        else:
            plot = translation.reword_plot(drawn.original, say, say)
            plot.marks_at(0), plot.marks_at(-1)
    assert not missing, "\n".join(sorted(missing))


@pytest.mark.parametrize("style", STYLES)
def test_panels_get_letters_and_the_pdf_has_only_embedded_truetype(style, tmp_path):
    capture = recipe_of("capture", "learning-curve", "q-values")
    racing = recipe_of("racing", "learning-curve")
    panels = capture.panels + racing.panels
    recipe = capture.model_copy(update={"panels": panels, "style": style, "language": "ja"})
    check_page(recipe, draw(recipe))
    export(recipe, tmp_path / "figure.pdf")
    text = output_of("pdftotext", tmp_path / "figure.pdf", "-")
    for words in ("試行回数", "平均報酬", "世代数", "捕獲"):
        assert words in text
    letters = {"a", "b", "c", "(a)", "(b)", "(c)"} & set(text.split())
    wanted = {"nature": {"a", "b", "c"}, "screen": set()}
    assert letters == wanted.get(style.partition("-")[0], {"(a)", "(b)", "(c)"})
    fonts = output_of("pdffonts", tmp_path / "figure.pdf").splitlines()[2:]
    assert len(fonts) >= 2
    for font in fonts:
        *_, embedded, _subset, _unicode, _number, _generation = font.split()
        assert "TrueType" in font
        assert embedded == "yes"
    points = output_of("pdfinfo", tmp_path / "figure.pdf").split("Page size:")[1].split()[0]
    assert float(points) == pytest.approx(72 * STYLES[style][0], abs=0.01)


@pytest.mark.parametrize(
    ("study", "name"),
    [
        ("capture", "field"),
        ("capture", "q-values"),
        ("capture", "inputs"),
        ("racing", "observation"),
        ("racing", "track"),
        ("gym", "frame"),
    ],
)
def test_a_filmstrip_fits_the_page_in_every_style(study, name):
    recipe = recipe_of(study, name, selection=Selection())
    strip = recipe.panels[0].model_copy(update={"strip": (1, 5, "end")})
    recipe = recipe.model_copy(update={"panels": (strip,)})
    drawn = draw(recipe)
    for style in STYLES:
        check_page(recipe.model_copy(update={"style": style}), drawn)


@pytest.mark.parametrize(("study", "name"), PAIRED)
def test_two_episodes_side_by_side_fit_the_page(study, name):
    recipe = recipe_of(study, name, selection=Selection())
    (panel,) = recipe.panels
    beside = Beside(run=panel.runs[0], checkpoint=panel.runs[0].find().checkpoints()[1])
    recipe = recipe.model_copy(update={"panels": (panel.model_copy(update={"beside": beside}),)})
    check_page(recipe, draw(recipe))


def test_a_png_is_300_dpi_and_keeps_a_frames_pixels_sharp(tmp_path):
    export(recipe_of("racing", "observation", step=200), tmp_path / "frame.PNG")
    pixels = np.rint(255 * matplotlib.image.imread(tmp_path / "frame.PNG")[..., :3]).astype(int)
    frame = open_run("racing").episodes()["steps/frames"][200]
    colours = {tuple(pixel) for pixel in pixels[len(pixels) // 3 :].reshape(-1, 3)}
    assert pixels.shape[1] == 1650
    assert colours - {(255, 255, 255)} <= {tuple(pixel) for pixel in frame.reshape(-1, 3)}


@pytest.mark.parametrize("language", ["en", "ja"])
def test_users_text_prints_as_typed(language, finished_run, tmp_path):
    names = ["_a $x^$ 50% <b>&", "=1+1", "mean", "実験"]
    runs = [open_run(shutil.copytree(finished_run.path, tmp_path / name)) for name in names]
    recipe = recipe_of("capture", "learning-curve", runs=runs, language=language)
    panel = recipe.panels[0].model_copy(update={"title": "$5 & <Step>", "x_label": "Step"})
    export(recipe.model_copy(update={"panels": (panel,)}), tmp_path / "x.svg")
    assert {*names, "$5 & <Step>", "Step"} <= set(svg_texts(tmp_path / "x.svg"))


def test_edits_reach_the_page_and_long_text_is_wrapped():
    recipe = recipe_of("capture", "q-values", style="icml-single", height_mm=90)
    edits = {"title": "long " * 30, "y_label": "word " * 12, "x_range": (5, 9), "note": False}
    panel = recipe.panels[0].model_copy(
        update=edits | {"renamed": {"catch": "grab" * 30, "wait": ""}}
    )
    recipe = recipe.model_copy(update={"panels": (panel,)})
    check_page(recipe, draw(recipe))
    page = paint_page(recipe, draw(recipe))
    entries = [text.get_text().replace("\n", "") for text in page.legends[0].get_texts()]
    assert "grab" * 30 in entries
    assert "wait" not in entries
    assert "up" in entries
    assert page.axes[0].get_xlim() == (5, 9)
    assert page.get_figheight() == pytest.approx(90 * MM)
    with pytest.raises(WorkbenchError, match="too small"):
        paint_page(recipe.model_copy(update={"height_mm": 40}), draw(recipe))


@pytest.mark.parametrize("language", ["en", "ja"])
def test_arms_names_are_not_taken_for_numbers_on_an_axis(language, finished_run, tmp_path):
    runs = [open_run(shutil.copytree(finished_run.path, tmp_path / f"-{n}/seed-0")) for n in (1, 2)]
    export(recipe_of("capture", "compare-scores", runs=runs, language=language), tmp_path / "x.svg")
    assert {"-1", "-2"} <= set(svg_texts(tmp_path / "x.svg"))


def test_every_view_has_a_japanese_title_for_its_caption():
    titles = {view.title for study in studies.all_studies() for view in study.views}
    assert [title for title in titles if translation.missing_phrases(title)] == []
