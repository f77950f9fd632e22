"""New figures leave out the screen's clutter, and saved recipes keep what they had."""

import json
from pathlib import Path

import pytest

from workbench.cli import main
from workbench.core.messages import aside, caution, cautions_in, sentences, without_asides
from workbench.export.assembly import assemble
from workbench.export.caption import caption_draft
from workbench.export.request import FigureRequest
from workbench.export.writing import Export
from workbench.plots.plot import Labelled

AS_BEFORE = {"tidy": False, "selection_marks": True}
WARNING = "rare failures"


def drawn(name, run, **request):
    return assemble(FigureRequest(name, (run,), **request))


def legend(figure):
    marks = figure.drawn[0].plot.marks_at(0)
    return [mark.label for mark in marks if isinstance(mark, Labelled) and mark.label]


@pytest.mark.parametrize(
    ("name", "run", "entry"),
    [
        ("compare-scores", "delayed-cue", "interquartile mean"),
        ("trajectories", "capture", "this episode"),
        pytest.param("fixed-points", "capture", "selected", marks=pytest.mark.slow),
    ],
)
def test_only_an_earlier_recipe_has_the_extra_mark(name, run, entry):
    assert entry in legend(drawn(name, run, edits=AS_BEFORE))
    assert entry not in legend(drawn(name, run))


def test_enough_seeds_keep_their_interquartile_mean():
    assert "interquartile mean" in legend(drawn("compare-scores", "filter-study"))


@pytest.mark.parametrize("asked", [{"episode": 3}, {"steps": (4,)}, {"steps": (2, 4)}])
def test_an_episode_that_is_asked_for_is_marked(asked):
    assert "this episode" in legend(drawn("trajectories", "capture", **asked))


@pytest.mark.slow
def test_a_video_follows_the_episode():
    recipe, panels, *_ = drawn("trajectories", "capture")
    export = Export()
    export.add_figure(recipe, panels, Path("x.gif"))
    export.write()
    assert "this episode" in Path("x.csv").read_text("utf-8-sig")


def test_the_warning_about_few_seeds_is_once_in_the_caption():
    figure = drawn("compare-scores,compare-differences", "delayed-cue", edits={"notes": True})
    assert [WARNING in shown.plot.note for shown in figure.drawn] == [False, False]
    assert caption_draft(figure.recipe, figure.drawn).count(WARNING) == 1
    assert WARNING in drawn("compare-scores", "delayed-cue", edits=AS_BEFORE).drawn[0].plot.note


@pytest.mark.slow
def test_a_shortened_note_brings_a_caption_file():
    assert main(["figure", "compare-scores", "delayed-cue", "--out", "x.svg"]) == 0
    assert WARNING in Path("x.caption.txt").read_text()


def test_a_combined_figure_has_its_notes_in_the_caption():
    figure = drawn("compare-curves,compare-scores", "delayed-cue")
    assert [shown.plot.note for shown in figure.drawn] == ["", ""]
    assert "95% intervals" in caption_draft(figure.recipe, figure.drawn)


def test_an_aside_leaves_the_rest_of_a_note_as_it_was():
    note = without_asides(sentences("One.", sentences(aside("Two."), caution("Three.")), "Four."))
    assert (note, cautions_in(note)) == ("One. Three. Four.", "Three.")


def test_a_table_s_choices_are_in_its_recipe_and_an_earlier_recipe_has_it_whole():
    options = ["--arms-as-columns", "--table-column", "Mean", "--table-row", "lstm"]
    assert main(["figure", "compare-table", "delayed-cue", *options, "--out", "t.md"]) == 0
    assert main(["figure", "t.recipe.json", "--decimals", "3", "--out", "again.md"]) == 0
    assert "|  | lstm |\n|---|---:|\n| Mean | 0.967 [" in Path("again.md").read_text()

    recipe = json.loads(Path("t.recipe.json").read_text()) | {"format": 3}
    for field in ("tidy", "table", "selection_marks"):
        del recipe["panels"][0][field]
    Path("old.recipe.json").write_text(json.dumps(recipe))
    (table,) = assemble(FigureRequest("old.recipe.json")).drawn
    assert table.content.texts() == table.original.texts()


def test_a_plot_takes_no_choice_of_rows(capsys):
    assert main(["figure", "q-values", "capture", "--table-row", "1", "--out", "x.pdf"]) == 2
    assert "is a plot, so it has no rows" in capsys.readouterr().err
