"""Several panels as one figure: names, colours, shared axes, heights and the caption."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.checks import MM, STYLES, check_page, svg_texts, texts_on
from tests.export.subjects import recipe_of
from workbench import WorkbenchError, figure, open_run, open_runs
from workbench.cli import main
from workbench.core.messages import Name
from workbench.export.drawing import draw
from workbench.export.edits import Maths, Series
from workbench.export.figures import export
from workbench.export.palette import Shown, colours_of_owners
from workbench.export.recipe import Panel, Recipe
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Labelled, Line, Plot
from workbench.plots.selection import Selection

OF_A_SWEEP = ("compare-curves", "compare-scores", "compare-differences")
NEUTRAL = {"ink", "grey"}


@pytest.fixture(scope="module")
def arms():
    runs = open_runs("filter-study")
    return {
        name: [run for run in runs if run.path.parent.name == name]
        for name in ("all-data", "cut", "random-subset")
    }


def panel(view, runs, **edits):
    return Panel.of(view, runs, Selection()).model_copy(update=edits)


def meanings_by_colour(drawn):
    found = {}
    for shown in drawn:
        for mark in shown.plot.marks_at(shown.step):
            if (
                isinstance(mark, Labelled)
                and mark.colour not in NEUTRAL
                and (mark.owner or mark.label)
            ):
                found.setdefault(mark.colour, set()).add(str(mark.owner or mark.label))
    return found


def test_an_arm_keeps_its_colour_whatever_else_a_panel_shows_and_shares_it_with_nothing(arms):
    panels = [
        panel("compare-curves", arms["all-data"] + arms["cut"]),
        panel("compare-curves", arms["random-subset"] + arms["cut"]),
        panel("compare-differences", arms["cut"] + arms["all-data"]),
        panel("q-values", [open_run("capture")]),
    ]
    meanings = meanings_by_colour(draw(Recipe(panels=panels)))
    assert sorted(map(sorted, meanings.values())) == [
        [name] for name in ("all-data", "catch", "cut", "down", "random-subset", "up", "wait")
    ]


def test_a_seed_beside_its_arm_has_the_arms_colour(arms):
    both = arms["all-data"] + arms["cut"]
    _, seeds = draw(
        Recipe(panels=[panel("compare-curves", both), panel("learning-curve", both[8:12])])
    )
    assert [colour for _, colour in seeds.plot.owners] == ["blue", "blue", "red", "red"]


@pytest.mark.slow
def test_a_new_name_and_colour_reach_every_panel_and_the_caption(arms, tmp_path):
    runs = arms["all-data"] + arms["cut"]
    series = {
        "all-data": Series(name="Every frame", colour="#123456"),
        "cut": Series(name=Maths(maths="$k$ cut")),
    }
    recipe = Recipe(
        panels=[panel(view, runs) for view in OF_A_SWEEP], series=series, style="nature-double"
    )
    page = check_page(recipe, draw(recipe))
    texts = " ".join(text.get_text().replace("\n", " ") for text in texts_on(page))
    assert "all-data" not in texts
    assert texts.count("Every frame") == 3
    assert texts.count("$k$ cut") == 3
    assert meanings_by_colour(draw(recipe))["#123456"] == {"all-data"}
    export(recipe, tmp_path / "x.pdf")
    assert "Every frame (n = 10)" in (tmp_path / "x.csv").read_text("utf-8-sig")


def test_two_folders_of_one_name_are_told_apart_across_panels(finished_run, tmp_path):
    runs = [
        open_run(shutil.copytree(finished_run.path, tmp_path / f"{side}/arm/seed-0"))
        for side in "ab"
    ]
    export(Recipe(panels=[panel("compare-curves", [run]) for run in runs]), tmp_path / "x.svg")
    assert {"a/arm (n = 1)", "b/arm (n = 1)"} <= set(svg_texts(tmp_path / "x.svg"))


def test_an_edit_that_names_no_series_is_reported():
    with pytest.warns(UserWarning, match="no series 'cath' to restyle; it has .*'catch'"):
        figure("q-values", "capture", series={"cath": {"colour": "green"}})


def test_marks_without_a_label_follow_their_series():
    page = figure("q-values", "capture", series={"catch": {"colour": "#123456"}})
    assert [
        len(line.get_xdata()) for line in page.axes[0].lines if line.get_color() == "#123456"
    ] == [19, 1]


@pytest.mark.parametrize("style", ["nature-double", "ieee-double", "neurips", "slide"])
def test_shared_axes_have_one_range_one_label_and_equal_widths(style, arms):
    panels = [
        panel("compare-curves", arms[name]) for name in ("all-data", "cut", "random-subset", "cut")
    ]
    shared = dict.fromkeys(("share_x", "share_y", "shared_legend"), True)
    recipe = Recipe(panels=panels, columns=2, notes=False, style=style, **shared)
    page = check_page(recipe, draw(recipe))
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in page.axes}) == 1
    assert [axes.get_ylabel() for axes in page.axes] == ["Mean reward", ""] * 2
    assert [axes.get_xlabel() for axes in page.axes] == ["", "", "Generation", "Generation"]
    widths = [axes.bbox.width for axes in page.axes]
    assert widths == pytest.approx([widths[0]] * 4, rel=0.02)
    (legend,) = page.legends
    assert [text.get_text().split()[0] for text in legend.get_texts()] == list(arms)


def test_axes_of_different_quantities_are_not_shared():
    with pytest.warns(UserWarning, match="No two panels show the same quantity along y"):
        page = figure("speed,reward", "racing", share_y=True)
    assert page.axes[0].get_ylim() != page.axes[1].get_ylim()


def test_panels_can_have_unequal_widths():
    assert main(["figure", "speed,reward", "racing", "--widths", "2,1", "--out", "x.pdf"]) == 0
    wide, narrow = figure("x.recipe.json").panels
    assert wide.width == pytest.approx(2 * narrow.width)


@pytest.mark.parametrize("style", [name for name in STYLES if name.endswith("single")])
def test_a_high_figure_is_laid_out_within_the_journals_limit(style):
    recipe = recipe_of(
        "capture", *["q-values"] * 5, selection=Selection(), style=style, notes=False
    )
    assert check_page(recipe, draw(recipe)).get_figheight() == pytest.approx(STYLES[style][1])


def test_nature_refuses_what_cannot_fit_in_170_mm(capsys):
    command = ["figure", ",".join(["q-values"] * 12), "capture", "--columns", "1", "--out", "x.pdf"]
    assert main([*command, "--style", "nature-single"]) == 2
    assert "nature-single allows 170 mm" in capsys.readouterr().err


@pytest.mark.slow
def test_a_recipe_from_before_the_limit_still_opens_and_says_that_it_is_too_high(tmp_path):
    recipe = recipe_of("capture", *["q-values"] * 12, style="nature-single", columns=1)
    text = recipe.as_bytes(tmp_path / "x").decode().replace('"format": 4', '"format": 2')
    (tmp_path / "x.recipe.json").write_text(text)
    with pytest.warns(UserWarning, match="allows 170 mm"):
        assert figure("x.recipe.json").get_figheight() > 170 * MM


NO_NOTES = ["figure", "q-values,field", "capture", "--no-note", "--out", "x.svg"]


def test_notes_that_are_switched_off_go_into_a_caption(tmp_path):
    assert main(NO_NOTES) == 0
    caption = (tmp_path / "x.caption.txt").read_text("utf-8")
    assert caption.startswith(
        "(a) Q values (capture, after 4,800,000 episodes, episode 0, step 18). Not plain Q"
    )
    assert not any("Not plain" in text for text in svg_texts(tmp_path / "x.svg"))


def test_an_edited_caption_stays_until_its_draft_changes_and_then_needs_consent(capsys):
    assert main(NO_NOTES) == 0
    Path("x.caption.txt").write_text("Mine.")
    assert main(NO_NOTES) == 0
    assert main([*NO_NOTES, "--episode", "1"]) == 2
    assert "x.caption.txt has been edited" in capsys.readouterr().err
    assert Path("x.caption.txt").read_text() == "Mine."


def test_an_unedited_caption_goes_when_the_notes_come_back():
    assert main(NO_NOTES) == 0
    assert main([word.replace("--no-note", "--notes") for word in NO_NOTES]) == 0
    assert not Path("x.caption.txt").exists()


def test_a_legends_key_keeps_to_the_colour_of_what_it_explains():
    series = {"path": {"colour": "#123456"}}
    page = figure(
        "track", "racing", beside_checkpoint=open_run("racing").checkpoints()[1], series=series
    )
    (key,) = [line for line in page.axes[0].lines if line.get_label().startswith("A: ")]
    assert key.get_color() == "#123456"


def test_a_series_can_be_left_out():
    page = figure("activity", "capture", series={"neuron 0": {"shown": False}})
    assert not page.legends
    assert not any(len(line.get_xdata()) for line in page.axes[0].lines)


def test_a_new_label_does_not_make_unlike_axes_share_a_scale():
    panels = [
        panel("learning-curve", [open_run(name)], x_label="Training (a)")
        for name in ("capture", "cartpole")
    ]
    one, other = draw(Recipe(panels=panels, share_x=True))
    assert one.plot.x.limits[1] < 5 < other.plot.x.limits[1]


def test_an_arm_cannot_be_half_hidden():
    with pytest.raises(WorkbenchError, match="make the figure without its runs"):
        figure("compare-scores", "filter-study", series={"cut": {"shown": False}})


def test_a_recipe_that_names_a_sweep_draws_all_its_runs():
    panels = '[{"view": "compare-curves", "runs": [{"path": "bundled:filter-study"}]}]'
    Path("x.recipe.json").write_text(f'{{"workbench": "recipe", "format": 3, "panels": {panels}}}')
    entries = figure("x.recipe.json").legends[0].get_texts()
    assert [entry.get_text().split()[-1] for entry in entries] == [
        "10)",
        "10)",
        "5)",
        "10)",
        *["5)"] * 4,
    ]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.integers(0, 8), min_size=1, max_size=6, unique=True), min_size=1, max_size=4
    )
)
def test_up_to_nine_arms_never_share_a_colour_however_the_panels_mix_them(arms_by_panel):
    panels = []
    for numbers in arms_by_panel:
        names = [Name(str(number), Path(f"/sweep/{number}"), str(number)) for number in numbers]
        marks = [
            Line([0], [0], *series_style(index), owner=name) for index, name in enumerate(names)
        ]
        plot = Plot(Axis("", (0, 1)), Axis("", (0, 1)), marks)
        panels.append(Shown(Panel.model_construct(selection=Selection()), plot, marks))
    colours = colours_of_owners(panels)
    assert len(set(colours.values())) == len(set().union(*arms_by_panel))
