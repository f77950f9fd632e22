"""A report's files, for each kind of run."""

import json
import shutil
from pathlib import Path

import pytest

from tests.gym.strangers import strangers_run
from tests.logs.support import case, import_, run_command
from workbench import WorkbenchError, open_runs, report
from workbench.export import translation
from workbench.export.reports.sections import sections_of, split_sentences
from workbench.export.reports.subject import Subject
from workbench.export.reports.table import table_of

pytestmark = pytest.mark.slow

QUICK = {"only": "memory", "episodes": 20}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return folder, report("capture", folder, only="memory,swap", episodes=40, checkpoint=0)


def page_of(folder):
    return Path(folder, "report.html").read_text("utf-8")


def test_a_recipe_remakes_its_figure_with_the_same_episodes_and_checkpoint(written):
    folder, _ = written
    said = run_command("figure", folder / "overview.recipe.json", "--out", "again.pdf")
    assert "differ" not in said
    assert Path("again.csv").read_bytes() == (folder / "overview.csv").read_bytes()


def test_the_page_needs_no_other_file(written):
    page = page_of(written[0])
    assert page.count("src=") == page.count('src="data:') == len(written[1]["figures"])
    assert page.count("href=") == page.count('href="#')


def test_the_methods_cover_only_what_was_run_with_its_own_counts(written):
    methods = written[1]["methods_text"]
    assert list(methods)[-3:] == ["Analyses", "Memory test", "Swaps"]
    assert "We played 40 held-out episodes" in methods["Memory test"]
    assert "“untrained”" in methods["Analyses"]


def test_an_edited_draft_of_the_methods_is_not_replaced_unasked():
    import_(case(1))
    draft = Path(report("out", "report")["methods"])
    draft.write_text("My own words.")
    with pytest.raises(WorkbenchError, match=r"methods\.md has been edited"):
        report("out", "report")
    assert draft.read_text() == "My own words."
    report("out", "report", replace=True)
    assert "imported from another tool's logs" in draft.read_text("utf-8")


def test_an_untrusted_run_is_only_probed_and_says_why(tmp_path, monkeypatch):
    run, canary = strangers_run("policy", tmp_path, monkeypatch)
    written = report(run, "report")
    assert not canary.exists()
    assert "give --trust" in written["not_done"][0]
    assert "The task was not played again" in page_of("report")
    assert "Memory test" not in written["methods_text"]
    assert "(TO DO: describe the network, how it was trained" in written["methods_text"]["Agent"]


def test_trust_adds_what_plays_the_task(tmp_path, monkeypatch):
    run, _ = strangers_run("policy", tmp_path, monkeypatch)
    assert report(run, "report", trust=True, **QUICK)["figures"] == ["memory-costs.pdf"]


def test_runs_that_keep_only_curves_are_compared_and_name_a_seed_left_out():
    written = report(["filter-study/all-data", "filter-study/cut"], "report", leave_out=[3])
    names = [question["name"] for question in written["questions"]]
    assert names == ["learning-curve", "scores", "differences"]
    assert "“cut” seed 3, by choice" in written["not_done"][0]
    assert "keeps only its curves" in written["not_done"][1]
    assert "paired on 9 seeds" in written["methods_text"]["Scores"]
    assert "seed 3" in Path("report/table.csv").read_text("utf-8-sig")


def test_an_unfinished_seed_is_named_and_an_arms_name_stays_text(experiment, tmp_path):
    for arm, name in (("base", "<b>$1 & 2%_"), ("no gap", "other")):
        shutil.copytree(experiment / arm, tmp_path / "runs" / name)
    manifest = tmp_path / "runs/other/seed-1/run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"status": "stopped"}))
    written = report("runs", "report", **QUICK)
    assert "“other” seed 1, stopped" in written["not_done"][0]
    assert "<b>$1" not in page_of("report")
    assert "&lt;b&gt;$1 &amp; 2%_" in page_of("report")
    assert r"\<b\>\$1 \& 2%\_" in Path(written["methods"]).read_text("utf-8")


def test_the_table_and_the_overviews_titles_have_their_japanese(monkeypatch):
    missing = []
    monkeypatch.setattr(
        "workbench.export.reports.table.translator",
        lambda language: lambda text: missing.extend(translation.missing_phrases(text)) or text,
    )
    runs = open_runs(
        ["delayed-cue/gru/seed-0", "delayed-cue/gru/seed-1", "delayed-cue/lstm/seed-0"]
    )
    subject = Subject(runs, are_several=True, only="memory,probes")
    table_of(subject, "ja")
    questions = [section.question for section in sections_of(subject)]
    for text in (*questions, *(question.text for question in Subject(runs[:1], False).questions)):
        missing += translation.missing_phrases(text)
    assert not set(missing) - {"signed_strength"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out new", "report needs a run"),
        ("capture --out .", "holds other files"),
        ("capture --out new --only memroy", "memroy"),
        ("capture --out new --style gothic", "Unknown style"),
        ("capture --out new --checkpoint 7", "7"),
        ("capture --out new --only memory --condition speed", "is for swap"),
        ("delayed-cue --out new --checkpoint 0", "name one run"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, cause):
    Path("thesis.tex").touch()
    assert cause in run_command("report", *arguments.split(), status=2)
    assert not Path("new").exists()


def test_a_quoted_name_does_not_end_a_sentence():
    text = "“lr 0.1. Best” earns 0.5. It is shown."
    assert split_sentences(text) == ["“lr 0.1. Best” earns 0.5.", "It is shown."]
