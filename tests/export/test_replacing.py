"""An export replaces only what it can make again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.logs.support import import_, write_curve
from tests.support import TINY, StopAfter, contents, resumed, trained
from workbench import WorkbenchError
from workbench.cli import main
from workbench.export.figures import export, export_all
from workbench.export.recipe import Recipe


def figure(command):
    """Run `workbench figure`, and return its exit status."""
    return main(["figure", *command.split()])


def exported(*commands):
    for command in commands:
        assert figure(command) == 0


def read_recipe(name):
    return json.loads(Path(f"{name}.recipe.json").read_text("utf-8"))


def edit_recipe(name, panel=(), **page):
    recipe = read_recipe(name) | page
    recipe["panels"][0].update(panel)
    Path(f"{name}.recipe.json").write_text(json.dumps(recipe))


def as_format_1(name):
    """Make an export look as workbench wrote it before recipes recorded their files."""
    recipe = read_recipe(name) | {"format": 1}
    recipe.pop("written", None)
    Path(f"{name}.recipe.json").write_text(json.dumps(recipe))


def append_to(name):
    with Path(name).open("ab") as file:
        file.write(b"\nmine")


@pytest.fixture
def refusal(tmp_path, capsys):
    """Run a command that must be refused and change no file, and return its message."""

    def refused(command):
        before = contents(tmp_path)
        capsys.readouterr()
        assert figure(command) == 2
        assert contents(tmp_path) == before
        return capsys.readouterr().err

    return refused


@pytest.mark.parametrize(
    ("mine", "command"),
    [
        ("a.csv", "results capture --out a.csv"),
        ("a.md", "results capture --out a.md"),
        ("a.pdf", "field capture --out a.pdf"),
        ("a.csv", "field capture --out a.pdf"),
        ("a.recipe.json", "field capture --out a.pdf"),
    ],
)
def test_a_users_own_file_is_kept(mine, command, refusal):
    Path(mine).write_text("mine")
    assert f"{mine} would be replaced" in refusal(command)


def test_a_users_own_file_is_kept_beside_an_export_of_the_same_name(refusal):
    exported("field capture --out a.pdf")
    Path("a.svg").write_text("mine")
    assert "a.svg would be replaced" in refusal("a.recipe.json --out a.svg")


def test_a_refusal_names_the_way_out_and_that_works(refusal):
    Path("a.csv").write_text("mine")
    assert "--replace" in refusal("results capture --out a.csv")
    exported("results capture --out a.csv --replace")
    assert "Paper" in Path("a.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("name", ["a.svg", "a.csv"])
@pytest.mark.parametrize("command", ["field capture --out a.svg", "a.recipe.json --out a.svg"])
def test_a_file_that_was_edited_after_its_export_is_kept(command, name, is_old, refusal):
    exported("field capture --out a.svg")
    if is_old:
        as_format_1("a")
    append_to(name)
    assert name in refusal(command)


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "loser"),
    [
        (["q-values capture --out a.pdf"], "results capture --out a.csv", "a.pdf"),
        (
            ["field capture --out a.pdf", "field capture --out a.png"],
            "q-values capture --out a.png",
            "a.pdf",
        ),
        (["field capture --out a.pdf"], "field capture --language ja --out a.png", "a.pdf"),
        (["field capture --out a.PDF"], "q-values capture --out a.png", "a.PDF"),
        (["results capture --out a.csv"], "field capture --out a.pdf", "a.recipe.json|a.csv"),
    ],
)
def test_a_figure_in_another_format_keeps_its_recipe(first, second, loser, is_old, refusal):
    exported(*first)
    if is_old:
        as_format_1("a")
    message = refusal(second)
    assert any(name in message for name in loser.split("|"))


def test_a_format_1_figure_stays_protected_once_a_second_format_is_beside_it(refusal):
    exported("field capture --out a.pdf")
    as_format_1("a")
    exported("field capture --out a.png")
    assert "a.pdf is another figure" in refusal("q-values capture --out a.png")


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("suffix", ["pdf", "png"])
@pytest.mark.parametrize(
    "edit", [{"panel": {"title": "Mine", "x_range": [2, 9]}}, {"style": "slide"}]
)
def test_edits_to_a_recipe_are_kept(edit, suffix, is_old, refusal):
    exported("q-values capture --out c.pdf")
    if is_old:
        as_format_1("c")
    edit_recipe("c", **edit)
    assert "c.recipe.json may hold edits" in refusal(f"q-values capture --out c.{suffix}")


@pytest.mark.parametrize("edit", [{"panel": {"title": "Mine"}}, {"style": "slide"}])
def test_edits_are_kept_after_the_recipe_was_exported_onto_its_own_name(edit, refusal):
    exported("q-values capture --out c.pdf")
    edit_recipe("c", **edit)
    exported("c.recipe.json --out c.pdf")
    assert "c.recipe.json may hold edits" in refusal("q-values capture --out c.pdf")


def test_edits_made_in_the_dialog_are_kept(refusal):
    exported("q-values capture --out plain.pdf")
    export(
        Recipe.read(Path("plain.recipe.json")).model_copy(update={"width_mm": 90}), Path("c.pdf")
    )
    assert "c.recipe.json may hold edits" in refusal("q-values capture --out c.pdf")


def test_a_figure_whose_run_has_gone_is_kept(run_copy, refusal):
    exported("q-values copy --out a.pdf")
    shutil.rmtree(run_copy)
    assert "a.pdf could not be made again" in refusal("q-values capture --out a.pdf")


@pytest.fixture
def outdated_figure():
    import_(write_curve("u.csv", 1, 2, 3), out="u")
    exported("learning-curve u --out a.pdf")
    import_(write_curve("u.csv", 1, 2, 3, 4), out="u")


@pytest.mark.parametrize("other", ["field capture", "learning-curve u"])
def test_a_figure_whose_run_has_changed_is_kept(other, outdated_figure, refusal):
    assert "a.pdf could not be made again" in refusal(f"{other} --out a.pdf")


def test_names_that_differ_only_in_case_are_not_exported_together():
    exported("field capture --out first.pdf")
    recipe = Recipe.read(Path("first.recipe.json"))
    with pytest.raises(WorkbenchError, match="would be one file"):
        export_all({Path("a.pdf"): recipe, Path("A.png"): recipe})


@pytest.mark.slow
@pytest.mark.parametrize(
    "second",
    [
        "field capture --out a.pdf",
        "field capture --out a.png",
        "field capture --style slide --language ja --out a.pdf",
        "q-values capture --out a.pdf",
        "a.recipe.json --style slide --out a.pdf",
    ],
)
def test_an_unedited_export_makes_way(second):
    exported("field capture --out a.pdf")
    assert figure(second) == 0


def test_a_figure_of_format_1_is_kept_since_it_has_no_hash(refusal):
    exported("field capture --out a.pdf")
    as_format_1("a")
    assert "a.pdf would be replaced" in refusal("a.recipe.json --style slide --out a.pdf")


def test_a_table_exports_in_all_its_formats_twice_over():
    for suffix in ("tex", "csv", "md") * 2:
        assert figure(f"results capture --out t.{suffix}") == 0


def test_an_edited_recipe_exports_onto_its_own_name_in_each_format():
    exported("field capture --out c.svg", "field capture --out c.pdf")
    edit_recipe("c", {"title": "My title"})
    exported("c.recipe.json --out c.pdf", "c.recipe.json --out c.svg")
    assert "My title" in Path("c.svg").read_text("utf-8")


def test_a_recipe_can_be_revised_and_exported_to_one_place_repeatedly():
    exported("field capture --out c.pdf")
    for title in ("First title", "Second title"):
        edit_recipe("c", {"title": title})
        exported("c.recipe.json --out talk.svg")
    assert "Second title" in Path("talk.svg").read_text("utf-8")


def test_an_export_is_kept_after_further_training(tmp_path, refusal):
    run = trained("capture", tmp_path / "run", stop=StopAfter(tmp_path / "run", 3), **TINY)
    exported("learning-curve run --out a.pdf")
    resumed(run.path)
    assert "has changed" in refusal("learning-curve run --out a.pdf")


def test_a_link_to_an_export_stays_a_link_and_its_target_is_renewed():
    Path("paper").mkdir()
    exported("field capture --out paper/fig.pdf", "q-values capture --out expected.pdf")
    Path("link.pdf").symlink_to("paper/fig.pdf")
    exported("q-values capture --out link.pdf")
    assert Path("link.pdf").is_symlink()
    assert Path("paper/fig.pdf").read_bytes() == Path("expected.pdf").read_bytes()
    assert read_recipe("paper/fig")["panels"][0]["view"] == "q-values"


def test_a_link_to_a_file_that_does_not_exist_yet_is_written_through():
    Path("link.pdf").symlink_to("target.pdf")
    exported("field capture --out link.pdf", "q-values capture --out link.pdf")
    assert Path("target.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_a_link_to_a_users_own_file_is_refused(refusal):
    Path("mine.pdf").write_text("mine")
    Path("link.pdf").symlink_to("mine.pdf")
    assert "link.pdf would be replaced" in refusal("field capture --out link.pdf")


def test_a_link_inside_a_run_is_never_followed(run_copy, refusal):
    Path("mine.txt").write_text("mine")
    (run_copy / "a.csv").symlink_to("../mine.txt")
    assert "link inside a run" in refusal("field copy --replace --out copy/a.pdf")


@pytest.mark.parametrize("out", ["link.csv", "copy/checkpoints/a.csv"])
def test_a_runs_own_files_are_never_the_target(out, run_copy, refusal):
    Path("link.csv").symlink_to(run_copy / "events.jsonl")
    assert "would change the run" in refusal(f"results capture --replace --out {out}")


def test_a_replaced_file_keeps_its_permissions():
    exported("field capture --out a.pdf")
    Path("a.pdf").chmod(0o600)
    exported("q-values capture --out a.pdf")
    assert Path("a.pdf").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_reproducing_again_keeps_edited_files_and_renews_the_others(finished_run, capsys):
    command = ["reproduce", "capture", str(finished_run.path), "--out", "paper"]
    assert main(command) == 0
    unedited = contents(Path("paper"))
    edited = ["claims.tex", "report.html", "figure-06.pdf"]
    for name in edited:
        append_to(f"paper/{name}")
    before = contents(Path("paper"))
    assert main(command) == 2
    assert contents(Path("paper")) == before
    message = capsys.readouterr().err
    assert [name for name in edited if f"{name} has been edited" in message] == edited

    for path, content in unedited.items():
        path.write_bytes(content)
    assert main([*command, "--language", "ja"]) == 0
