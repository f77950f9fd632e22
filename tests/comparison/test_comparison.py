"""A comparison says what is unlike or missing, in every form that it takes."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.logs.support import arms, import_, run_command, write
from tests.support import TINY, plan_of, swept, trained
from workbench import studies
from workbench.export import translation
from workbench.plots.selection import Selection

ALL_DATA = studies.folder_named("filter-study") / "all-data"


def drawn(view, *names, series="reward"):
    runs = studies.open_runs(names)
    return studies.study_of(runs).view(view).draw(runs, Selection(series=series))


def compared(*arguments):
    return json.loads(run_command("compare", *arguments, "--json"))


def csv_column(title, *names):
    run_command("figure", "compare-table", *names, "--out", "table.csv")
    rows = csv.DictReader(Path("table.csv").read_text("utf-8-sig").splitlines())
    return [row[title] for row in rows]


@pytest.fixture
def logs():
    for seed in range(5):
        rows = "".join(f"{number},{number + seed},{2 * number + seed}\n" for number in range(20))
        write(f"source/seed-{seed}.csv", "generation,reward,best\n" + rows)
    import_("source", "--reward", "reward", out="logs")
    return "logs"


@pytest.fixture
def seeds(experiment):
    """A folder of two seeds, and a third whose files have gone."""
    shutil.copytree(experiment / "base", "all/arm")
    Path("all/arm/seed-4").symlink_to("gone")
    return "all/arm"


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """A sweep of seeds 0 and 1, to which seed 7 was added."""
    folder = tmp_path_factory.mktemp("grown") / "sweep"
    swept(folder, plan_of({"": {}}))
    trained("capture", folder / "seed-7", 7, **TINY)
    (folder / "latest").symlink_to("seed-1")
    return folder


def with_setting(section, name, value):
    for manifest in shutil.copytree(ALL_DATA, Path("changed")).glob("*/run.json"):
        saved = json.loads(manifest.read_text())
        saved["config"][section][name] = value
        manifest.write_text(json.dumps(saved))
    return "changed"


def test_our_series_is_not_subtracted_from_an_imported_logs(logs):
    difference = compared(ALL_DATA, logs, "--series", "best")["arms"][1]["difference"]
    assert difference["verdict"] == "measured differently"


@pytest.mark.parametrize(
    ("section", "name", "value"),
    [
        ("training", "simulator", "gymnasium"),
        ("controller", "hard_track_bias", 1.5),
        ("controller", "patience", 7),
    ],
)
def test_what_changes_fitness_changes_the_task_of_a_series_only(section, name, value):
    both = ALL_DATA, with_setting(section, name, value)
    assert compared(*both, "--series", "best")["arms"][1]["difference"]["changed_task"] == [name]
    assert compared(*both)["arms"][1]["difference"]["changed_task"] == []
    assert f"has {name} = {value}." in drawn("compare-curves", *both).note
    assert f"has {name} = {value}." in drawn("learning-curve", *both, series="best").note


def test_curves_over_seeds_say_that_fitness_favours_hard_tracks():
    assert "Fitness favours hard tracks." in drawn("compare-curves", ALL_DATA, "racing").note


def test_tasks_that_differ_are_named_when_a_log_is_the_baseline(logs):
    assert "has screened_tracks = 750" in drawn("compare-curves", logs, ALL_DATA, "racing").note


@pytest.mark.parametrize("view", ["compare-curves", "compare-table"])
def test_the_notes_on_unlike_series_have_japanese(view, logs):
    assert translation.japanese(drawn(view, ALL_DATA, "racing", logs, series="best").note)


@pytest.mark.slow
def test_compare_includes_a_run_that_the_sweep_did_not_plan(grown):
    assert arms(grown)["sweep"]["seeds"] == [0, 1, 7]


def test_info_lists_a_run_that_the_sweep_did_not_plan(grown):
    runs = json.loads(run_command("info", grown, "--json"))["runs"]
    assert [(run["seed"], run["planned"]) for run in runs] == [(0, True), (1, True), (7, False)]


@pytest.mark.parametrize("view", ["compare-curves", "compare-table", "compare-scores"])
def test_a_broken_link_to_a_seed_is_named(view, seeds):
    note = drawn(view, seeds).note
    assert "Left out: “arm/seed-4”, a broken link." in note
    assert translation.japanese(note)


def test_compare_names_each_broken_link_once(seeds):
    Path("all/other").symlink_to("gone")
    links = compared("all")["broken_links"]
    assert [Path(link).name for link in links] == ["seed-4", "other"]


def test_the_csv_gives_measures_that_differ(logs):
    ours, theirs = csv_column("Measure", "racing", logs)
    assert "held-out tracks" in ours
    assert "imported log" in theirs


@pytest.mark.slow
def test_the_csv_gives_tasks_that_differ(finished_run, tmp_path):
    easy = trained("capture", tmp_path / "easy", catch_radius=5, **TINY)
    assert csv_column("Task", finished_run.path, easy.path)[1] == "catch_radius = 5.0"


def test_the_csv_gives_the_seeds_left_out(seeds):
    assert csv_column("Seeds left out", seeds) == ["seed 4"]


@pytest.mark.parametrize("view", ["compare-table", "compare-scores"])
def test_the_note_names_the_method_of_each_interval(view):
    note = drawn(view, ALL_DATA).note
    assert "Student's t for the mean, and by Yuen's standard error" in note


def test_the_x_axis_is_automatic_unless_it_is_chosen():
    choice = next(
        control
        for row in drawn("compare-curves", ALL_DATA).controls
        for control in row
        if control.label == "X axis"
    )
    assert choice.options[choice.index] == "automatic"


@pytest.mark.parametrize(
    ("option", "label"),
    [("automatic", "Generation"), ("what all have", "Generation"), ("seconds", "Time (")],
)
def test_set_against_chooses_the_x_axis(option, label):
    run_command("figure", "compare-curves", ALL_DATA, f"--set=against={option}", "--out", "x.svg")
    assert f">{label}" in Path("x.svg").read_text("utf-8")


def test_the_note_says_in_full_where_a_seed_ends():
    for seed, last in enumerate((549_120, 900_000)):
        write(f"source/seed-{seed}.csv", f"episode,reward\n1,0\n{last},1\n")
    import_("source", out="logs")
    note = drawn("compare-curves", "logs").note
    assert "“logs” has fewer seeds after 549,120 episodes." in note
    assert translation.missing_phrases(note) == []


def test_a_sentence_that_two_runs_share_is_said_once():
    assert drawn("compare-curves", ALL_DATA, "racing").note.count("fitness is from") == 1
