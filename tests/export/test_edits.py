"""Mathematics, scales, ticks and annotations."""

import json

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib import font_manager

from tests.export.checks import STYLES, check_page, fonts_in, output_of, texts_on
from tests.export.subjects import recipe_of
from workbench import WorkbenchError, figure
from workbench.cli import main
from workbench.core.paths import packaged
from workbench.export import fonts
from workbench.export.drawing import draw
from workbench.export.edits import Annotation, Maths
from workbench.export.figures import export
from workbench.export.lettering import size_of, wrap_text
from workbench.export.markup import markup_of
from workbench.export.styles import style_named
from workbench.export.ticks import Numbers
from workbench.plots.selection import Selection

ANNOTATIONS = (
    Annotation(kind="text", x=0, y=0.3, text="launch"),
    Annotation(kind="arrow", x=12, y=0.3, to_x=17.5, to_y=0.4, text=Maths(maths=r"$\Delta Q$")),
    Annotation(kind="line", y=1.2, text="above all"),
    Annotation(kind="span", x=2, to_x=7, text="early", colour="green"),
)


def edited(view="q-values", study="capture", style="nature-single", **edits):
    recipe = recipe_of(study, view, selection=Selection(), style=style)
    return recipe.model_copy(update={"panels": (recipe.panels[0].model_copy(update=edits),)})


def test_dollar_signs_are_mathematics_only_when_asked(tmp_path):
    export(
        edited(x_label=r"$\alpha$ costs", y_label=Maths(maths=r"$\beta$ costs \$5")),
        tmp_path / "x.pdf",
    )
    text = output_of("pdftotext", tmp_path / "x.pdf", "-")
    assert r"$\alpha$ costs" in text
    assert "β" in text
    assert "$5" in text
    assert "beta" not in text


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (r"$\bar{R$", "cannot be read"),
        (r"$\nosuch$", r"Unknown symbol: \\nosuch"),
        ("$x^2^3$", "Double superscript"),
        ("$5 and $6 and $7", "between two dollar signs"),
        (r"\bar{R}", "between two dollar signs"),
        ("$" + "{" * 240 + "x" + "}" * 240 + "$", "cannot be read"),
    ],
)
def test_bad_mathematics_is_explained_and_writes_nothing(label, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        export(edited(y_label=Maths(maths=label)), tmp_path / "x.pdf")
    assert not list(tmp_path.glob("x*"))


@pytest.mark.slow
@pytest.mark.parametrize("style", ["nature-single", "nature-double"])
def test_nature_has_only_arials_equal_even_in_mathematics(style, tmp_path):
    labels = {
        "y_label": Maths(maths=r"$\bar{R}_t \cdot \hat{\gamma}^2 \leq \sum_i \mathbf{h}_i$"),
        "x_label": Maths(maths=r"$\mathbb{E}[x \in \sqrt{\mathcal{S}}]$"),
        "title": "done ✓",
    }
    notices = export(edited(style=style, **labels), tmp_path / "x.pdf").notices
    assert fonts_in(tmp_path / "x.pdf") == {
        "LiberationSans",
        "LiberationSans-Italic",
        "LiberationSans-Bold",
    }
    assert len(notices) == 2
    assert all("drawn as shapes" in notice for notice in notices)


@pytest.mark.slow
def test_japanese_words_can_stand_beside_mathematics(tmp_path):
    assert not export(edited(x_label=Maths(maths="平均報酬 $R_t$")), tmp_path / "x.pdf").notices
    assert "平均報酬" in output_of("pdftotext", tmp_path / "x.pdf", "-").replace(" ", "")


def test_an_installed_arial_is_preferred(tmp_path, monkeypatch):
    style = style_named("nature-single")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [
        font for font in font_manager.fontManager.ttflist if font.name not in ("Arial", "Helvetica")
    ])  # fmt: skip
    for face in ("Regular", "Bold"):
        assert fonts.text_font.__wrapped__(style) == fonts.SHIPPED_SANS
        font = TTFont(packaged("resources") / f"fonts/LiberationSans-{face}.ttf")
        for record in font["name"].names:
            record.string = "Arial" if record.nameID in (1, 16) else record.string
        font.save(tmp_path / f"{face}.ttf")
        font_manager.fontManager.addfont(tmp_path / f"{face}.ttf")
    assert fonts.text_font.__wrapped__(style) == "Arial"


def test_a_logarithmic_axis_says_what_it_leaves_out():
    with pytest.warns(UserWarning, match="leaves out the points at 0 or below"):
        page = figure("learning-curve", "capture", y_log=True, x_log=True)
    (axes,) = page.axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert 0 < axes.get_ylim()[0] < 0.1
    assert "leaves out" in page.caption


@pytest.mark.parametrize(
    ("view", "edits", "message"),
    [
        ("activity", {"x_log": True}, "picture or a map"),
        ("q-values", {"y_log": True, "y_range": (0, 1)}, "must begin above 0"),
    ],
)
def test_an_impossible_logarithmic_axis_is_refused(view, edits, message):
    with pytest.raises(WorkbenchError, match=message):
        draw(edited(view, **edits))


@pytest.mark.slow
@pytest.mark.parametrize("style", STYLES)
def test_annotations_ticks_and_scales_fit_every_style(style):
    ticks = (1, (9, "vanishes"), (18, Maths(maths="$T$")))
    recipe = edited(style=style, annotations=ANNOTATIONS, x_ticks=ticks)
    page = check_page(recipe, draw(recipe))
    shown = {text.get_text() for text in texts_on(page)}
    assert {"launch", r"$\Delta Q$", "above all", "early", "1", "vanishes", "$T$"} <= shown
    assert page.axes[0].get_ylim()[1] > 1.2


def test_annotations_are_where_their_coordinates_say():
    page = figure("q-values", "capture", annotations=ANNOTATIONS)
    (axes,) = page.axes
    assert list(axes.lines[-1].get_ydata()) == [1.2, 1.2]
    arrow, span = axes.patches[-2:]
    assert (span.get_x(), span.get_width()) == (2, 5)
    page.draw_without_rendering()
    corners = axes.transData.inverted().transform(arrow.get_window_extent())
    assert corners[1, 0] == pytest.approx(17.5, abs=0.2)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"annotations": [{"kind": "line", "x": 1, "y": 2}]}, "takes x, or else y"),
        (
            {"annotations": [{"kind": "text", "x": 1, "y": 2, "colour": "mauve"}]},
            "a colour is like",
        ),
        ({"y_label": {"latex": "$x$"}}, "y_label"),
        ({"width": 0}, "width"),
    ],
)
def test_a_bad_edit_in_a_recipe_names_its_field(edit, message, tmp_path, capsys):
    recipe = json.loads(edited().as_bytes(tmp_path / "x.recipe.json"))
    recipe["panels"][0] |= edit
    (tmp_path / "x.recipe.json").write_text(json.dumps(recipe))
    assert main(["figure", "x.recipe.json", "--out", "x.pdf"]) == 2
    assert message in capsys.readouterr().err


def test_a_recipe_written_by_hand_may_use_other_spellings(tmp_path):
    recipe = json.loads(edited().as_bytes(tmp_path / "x.recipe.json"))
    recipe["series"] = {"catch": {"Color": "#AA00BB", "Line": "Dotted", "Name": {"math": "$a$"}}}
    (tmp_path / "x.recipe.json").write_text(json.dumps(recipe))
    (line,) = [line for line in figure("x.recipe.json").axes[0].lines if line.get_label() == "$a$"]
    assert (line.get_color(), line.is_dashed()) == ("#aa00bb", True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab $\\^_{実", min_size=1, max_size=60), st.floats(20, 200))
@example(" " + "\\" * 11, 20.0)
def test_wrapping_keeps_every_character_and_fits(text, width):
    style = style_named("nature-single")
    with fonts.use_style(style):
        lines = wrap_text(markup_of(text), style, 7, width)
        assert size_of(lines, style, 7).width <= width
    assert "".join(lines.split()) == "".join(markup_of(text).split())


@settings(derandomize=True, deadline=None)
@given(st.integers(-12, 12), st.integers(-50, 50), st.sampled_from([1, 2, 2.5, 5]))
def test_a_ticks_text_is_its_value(power, first, step):
    values = (first + np.arange(5)) * step * 10.0**power
    texts = Numbers().format_ticks(list(values))
    assert [float(text.replace("−", "-")) for text in texts] == pytest.approx(
        values, rel=1e-9, abs=0
    )


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"x_label": "Episodes"}, "is in millions, and its new label does not say so"),
        ({"annotations": [{"kind": "line", "x": 144_000}]}, "lies far from the data"),
        ({"annotations": [{"kind": "line", "x": 3}], "x_range": (0, 1)}, "is not drawn"),
    ],
)
def test_an_edit_that_would_mislead_is_pointed_out(edits, message):
    with pytest.warns(UserWarning, match=message):
        figure("learning-curve", "capture", **edits)


def test_close_ticks_keep_their_words_whole_and_stand_on_two_levels():
    page = figure("q-values", "capture", x_ticks=[0, (8, "bounces"), (9, "vanishes"), 18])
    assert [label.get_text() for label in page.axes[0].get_xticklabels()][1:3] == [
        "\nbounces",
        "vanishes",
    ]
