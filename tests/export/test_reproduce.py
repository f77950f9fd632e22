import csv
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support import ROOT, TINY, trained
from workbench import open_run, studies
from workbench.cli import main
from workbench.core.evaluation import EvaluationOptions
from workbench.export import translation
from workbench.runs.paper import verdict_against

pytestmark = pytest.mark.slow

FIGURES = {"capture": 11, "racing": 9}


class Report:
    def __init__(self, folder, study, *runs):
        with redirect_stdout(StringIO()) as printed:
            code = main(["reproduce", study, *map(str, runs), "--out", str(folder), "--json"])
        assert code == 0
        self.study = study
        self.folder = folder
        self.values = json.loads(printed.getvalue())
        self.claims = {claim["what"]: claim for claim in self.values["claims"]}
        self.page = self.text("report.html")

    def text(self, name):
        return (self.folder / name).read_text("utf-8-sig")

    def verdicts(self, part):
        return {claim["verdict"] for what, claim in self.claims.items() if part in what}

    def words_in(self, figure):
        command = ["pdftotext", self.folder / f"{figure}.pdf", "-"]
        return " ".join(subprocess.check_output(command, text=True).split())


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return Report(tmp_path_factory.mktemp("capture"), "capture")


@pytest.fixture(scope="module")
def racing(tmp_path_factory):
    return Report(tmp_path_factory.mktemp("racing"), "racing")


@pytest.fixture(params=FIGURES)
def default(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def easier_task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("easier")
    run = trained("capture", folder / "easy", catch_radius=5, agent_step=1, **TINY)
    return Report(folder / "paper", "capture", run.path)


@pytest.fixture(scope="module")
def weak_run(tmp_path_factory):
    """Its output weights stay at 0, so it tries to catch at the first step and always misses."""
    folder = tmp_path_factory.mktemp("weak") / "<b>weak"
    return trained("capture", folder, output_spread=0, output_rate=0, **TINY)


@pytest.fixture(scope="module")
def weak(weak_run):
    return Report(weak_run.path.parent / "paper", "capture", weak_run.path)


def test_every_figure_comes_with_its_numbers_and_recipe(default):
    expected = {
        f"figure-{number:02}.{suffix}"
        for number in range(1, FIGURES[default.study] + 1)
        for suffix in ("pdf", "csv", "recipe.json")
    }
    assert {path.name for path in default.folder.glob("figure-*")} == expected


def test_the_report_shows_every_figure(default):
    assert len(re.findall(r'<img alt="Figure \d+\. ', default.page)) == FIGURES[default.study]


def test_the_report_needs_no_other_file(default):
    sources = re.findall(r'(?:src|href)="([^":]*)', default.page)
    assert set(sources) == {"data"}


def test_the_report_does_not_say_where_the_runs_are(default):
    assert str(open_run(default.study).path.parent) not in default.page


def test_a_recipe_gives_its_figure_again_with_the_caveat(racing, tmp_path):
    main(["figure", str(racing.folder / "figure-08.recipe.json"), "--out", "again.pdf"])
    assert (tmp_path / "again.pdf").read_bytes() == (racing.folder / "figure-08.pdf").read_bytes()


def test_the_default_judges_a_network_that_trained_on_the_papers_task(capture):
    assert capture.verdicts("(capture)") == {"exceeded"}


def test_the_default_draws_that_network(capture):
    recipe = json.loads(capture.text("figure-03.recipe.json"))
    assert recipe["panels"][0]["runs"][0]["identity"] == open_run("capture").manifest.identity


def test_an_agent_that_sees_its_own_position_gets_no_verdict(capture):
    assert capture.verdicts("(capture-paper)") == {"not comparable"}


def test_a_claim_with_no_published_measure_gets_no_verdict(capture):
    assert capture.verdicts("correlates") | capture.verdicts("relay") == {"not comparable"}


def test_intervals_are_widened_for_the_number_of_comparisons(capture):
    score = open_run("capture").evaluate()["ideal"]
    error = score["reward_std"] / np.sqrt(9_999)
    low, high = stats.t.interval(1 - 0.05 / 10, 9_999, score["reward"], error)
    expected = f"{score['reward']:.4f} [{low:.4f}, {high:.4f}], n = 10,000"
    assert capture.claims["The ideal agent's reward"]["ours"] == expected


def test_an_easier_task_gets_no_verdict(easier_task):
    assert easier_task.verdicts("") == {"not comparable"}


@pytest.mark.parametrize("suffix", ["csv", "md", "tex"])
@pytest.mark.parametrize("table", ["claims", "table-1"])
@pytest.mark.parametrize("words", ["not comparable", "catch_radius"])
def test_each_table_file_says_that_it_is_not_comparable_and_why(easier_task, table, suffix, words):
    assert words in easier_task.text(f"{table}.{suffix}").replace("\\_", "_")


def test_each_figure_says_that_it_is_not_comparable_and_why(easier_task):
    caveat = "Not comparable with the paper. The task differs .* catch_radius = 5"
    silent = [
        name
        for name in easier_task.values["figures"]
        if not re.search(caveat, easier_task.words_in(name.removesuffix(".pdf")))
    ]
    assert silent == []


def test_prediction_gets_a_verdict_only_over_seeds_on_the_papers_task(capture, weak):
    verdicts = {what: claim["verdict"] for what, claim in capture.claims.items() if "when" in what}
    assert list(verdicts.values()) == ["reproduced", "not comparable"]
    assert weak.verdicts("It learns to predict") == {"not comparable"}


def test_the_docs_give_the_reports_answers(capture):
    page = (ROOT / "docs/circuit.md").read_text("utf-8").replace("−", "-")
    for row in csv.DictReader(StringIO(capture.text("prediction.csv"))):
        passed = row["Seeds that pass"].replace("/", " of ")
        documented = re.findall(rf"{row['Answer']}: (\S+) \[[^]]*\], {passed}", page)
        assert pytest.approx(float(row["Mean"].split()[0]), abs=0.003) in map(float, documented)


def test_a_figure_on_the_papers_task_and_measure_has_no_caveat(capture):
    assert "comparable" not in capture.words_in("figure-03")


def test_a_figure_of_widened_q_values_is_not_comparable(capture):
    assert "Not comparable" in capture.words_in("figure-06")


def test_the_assumptions_list_a_changed_setting_of_the_papers(easier_task):
    rows = {row[0]: row for row in csv.reader(easier_task.text("assumptions.csv").splitlines())}
    assert rows["task.catch_radius"][2].startswith("The paper has 1.0.")


@pytest.mark.parametrize("name", ["capture", "capture-paper", "racing"])
def test_every_caveat_has_japanese(name):
    run = open_run(name)
    paper = run.study.paper.reproduce([run], studies.open_runs(run.study.paper.examples))
    warnings = [figure.warning for figure in paper.figures if figure.caveat]
    assert warnings
    assert [phrase for text in warnings for phrase in translation.missing_phrases(text)] == []


def test_a_weak_network_is_not_passed_off_as_a_reproduction(weak):
    assert weak.verdicts("reward (") == {"not reproduced"}


def test_a_distance_over_fewer_catches_gets_no_verdict(weak):
    assert weak.verdicts("distance (") == {"not comparable"}


def test_a_weak_network_gets_the_figures_that_it_can_give(weak):
    assert len(list(weak.folder.glob("*.pdf"))) == FIGURES["capture"]  # one less, and steering


def test_the_report_says_why_a_figure_is_missing(weak):
    assert f"Not drawn. {weak.values['not_drawn']['figure-09']}" in weak.page


def test_another_runs_figure_is_never_left_among_the_new_ones(capture, weak_run, tmp_path, capsys):
    shutil.copytree(capture.folder, tmp_path / "paper")
    main(["reproduce", "capture", str(weak_run.path), "--out", "paper"])
    assert "figure-09.pdf is from other runs" in capsys.readouterr().err


def test_a_runs_name_stays_text_in_the_report(weak):
    assert "<b>weak" not in weak.page


def test_no_result_from_carracing_v0_gets_a_verdict(racing):
    assert racing.verdicts("") == {"not comparable"}


def test_every_racing_claim_names_the_version_in_its_row(racing):
    rows = list(csv.DictReader(racing.text("claims.csv").splitlines()))
    assert {"CarRacing-v0" in row["Reason"] for row in rows} == {True}


def test_an_arm_is_given_in_the_papers_measure_by_students_t(racing):
    runs = studies.open_runs([str(open_run("racing").path.parent / "filter-study/all-data")])
    means = [run.metrics["reward"][-21:].mean() for run in runs]
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    expected = f"{np.mean(means):.1f} [{low:.1f}, {high:.1f}] in training"
    assert racing.claims["With all data (all-data)"]["ours"].startswith(expected)


def test_the_cut_is_tested_in_training_and_held_out(racing):
    assert racing.claims["Filtering hurts"]["ours"] == (
        "-82.7 [-106.9, -58.5] in training: lower, p = 0.0002; "
        "-63.4 [-97.0, -29.8] held out: lower, p = 0.01"
    )


def test_the_cut_has_its_control_beside_it(racing):
    control = racing.claims["The control: a random subset (random-subset)"]
    assert "-73.9 [-109.3, -38.6] in training: lower, p = 0.006;" in control["ours"]


def test_the_one_arm_that_had_not_converged_is_named(racing):
    rows = csv.DictReader(racing.text("learning-late.csv").splitlines())
    assert [row["Arm"] for row in rows if row["Converged"] == "no"] == ["bug-no-exemption"]


@pytest.mark.parametrize(
    ("arm", "what", "published"),
    [("all-data", "With all data", "about 800"), ("cut", "With the filter", "230")],
)
def test_the_papers_networks_stand_beside_its_scores(racing, arm, what, published):
    run = open_run(ROOT / "models/paper-networks" / arm)
    claim = racing.claims[f"{what} (paper-networks)"]
    assert published in claim["published"]
    assert claim["ours"].startswith(f"{run.metrics['reward'][-30:].mean():.1f}")


@pytest.mark.parametrize("figure", ["figure-08", "figure-09"])
def test_the_curves_of_the_papers_networks_state_their_cuts(racing, figure):
    words = racing.words_in(f"paper-networks-{figure}")
    assert "The VAE had 3 epochs, not 20, and each update of the MDN-RNN 100 rollouts" in words


def test_a_report_without_comparisons_claims_no_widening(easier_task):
    assert "widened" not in easier_task.values["method"]


def test_an_earlier_reports_files_are_removed_unless_edited(capture, easier_task, tmp_path):
    folder = shutil.copytree(capture.folder, tmp_path / "paper")
    (folder / "table-1-2.md").write_text("mine")
    Report(folder, "capture", easier_task.folder.parent / "easy")
    assert [path.name for path in folder.glob("table-1-2.*")] == ["table-1-2.md"]


def test_a_held_out_score_is_told_from_a_mean_in_training(racing):
    assert "mean in training" in racing.claims["The agent's score (racing)"]["reason"]


@pytest.mark.parametrize("figure", ["figure-08", "figure-09"])
def test_the_racing_curves_say_that_they_are_not_comparable(racing, figure):
    assert "Not comparable with the paper. Published on CarRacing-v0" in racing.words_in(figure)


def test_evaluate_marks_each_published_racing_score():
    run = open_run("racing")
    with ThreadPoolExecutor(1) as executor:
        _, table = run.study.evaluate(run, EvaluationOptions(None, 1, 0, "fast", executor))
    assert {row[-1].partition(":")[0] for row in table.rows[1:]} == {"not comparable"}


def test_a_run_of_format_1_gets_its_claims():
    run = open_run(ROOT / "tests/fixtures/format-1/racing")
    claims = run.study.paper.reproduce([run], studies.open_runs(run.study.paper.examples)).claims
    assert not [claim.ours for claim in claims if "nan" in claim.ours]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reproduce pong --out new", "This program has capture, racing"),
        ("reproduce racing capture --out new", "is a capture run"),
        ("reproduce capture --out new --style x", "choose from nature-single"),
        ("reproduce capture --out .", "holds other files"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, message, tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("published", "verdict"),
    [
        ("0.29", "exceeded"),
        ("0.30", "reproduced"),
        ("0.300", "exceeded"),
        ("0.31", "not reproduced"),
    ],
)
def test_a_verdict_allows_for_the_papers_rounding(published, verdict):
    assert verdict_against(0.301, 0.304, published) == verdict


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 100))
def test_a_smaller_is_better_measure_mirrors_the_verdict(low, width, hundredths):
    published = f"{hundredths / 100:.2f}"
    mirrored = verdict_against(-low - width, -low, f"-{published}", higher_is_better=False)
    assert mirrored == verdict_against(low, low + width, published)


def test_no_setting_of_ours_is_said_to_be_the_papers(racing):
    rows = {row[0]: row for row in csv.reader(racing.text("assumptions.csv").splitlines())}
    assert rows["training.precision"][2].startswith("The paper has no such setting")


def test_the_papers_longer_training_of_its_filtered_arm_is_marked(racing):
    rows = list(csv.DictReader(racing.text("claims.csv").splitlines()))
    marked = [row["Claim"] for row in rows if "three times as many" in row["Reason"]]
    assert marked == [
        "With the filter (cut)",
        "Filtering hurts",
        "With the filter (paper-networks)",
    ]
