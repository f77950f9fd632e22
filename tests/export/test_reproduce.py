import json
import re
import shutil

import pytest

from tests.support import ROOT
from workbench import open_run, studies
from workbench.cli import main
from workbench.paper import against


@pytest.mark.parametrize(("study", "count"), [("capture", 11), ("racing", 9)])
def test_it_writes_every_figure_and_a_report_that_stands_alone(study, count, tmp_path, capsys):
    assert main(["reproduce", study, "--out", "paper", "--json"]) == 0
    claims = {each["what"]: each for each in json.loads(capsys.readouterr().out)["claims"]}
    for number in range(1, count + 1):
        assert all(
            (tmp_path / f"paper/figure-{number:02}.{each}").exists()
            for each in ("pdf", "csv", "recipe.json")
        )
    assert all((tmp_path / f"paper/claims.{each}").exists() for each in ("csv", "md", "tex"))
    page = (tmp_path / "paper/report.html").read_text("utf-8")
    assert len(re.findall(r"<b>Figure \d+\. ", page)) == count and "Assumptions" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert str(open_run(study).path.parent) not in page

    if study == "capture":
        reward = open_run("capture").evaluate()[0]["max"]["reward"]
        claim = claims["Table 1, max: reward (capture)"]
        assert claim["published"] == "0.760" and claim["verdict"] == "exceeded"
        assert claim["ours"].startswith(f"{reward:.3f} [") and claim["ours"].endswith("n = 10,000")
    else:
        scores = open_run("racing").stage("held_out").log("score")["score"]
        assert claims["The agent's score (racing)"]["ours"].startswith(f"{scores.mean():.1f} ± ")
    assert main(["figure", "paper/figure-06.recipe.json", "--out", "six.pdf"]) == 0
    assert (tmp_path / "six.pdf").read_bytes() == (tmp_path / "paper/figure-06.pdf").read_bytes()


def test_a_users_poor_run_is_not_passed_off_as_a_reproduction(finished_run, tmp_path, capsys):
    run = shutil.copytree(finished_run.path, tmp_path / "<b>mine")
    assert main(["reproduce", "capture", str(run), "--out", "paper", "--json"]) == 0
    claims = json.loads(capsys.readouterr().out)["claims"]
    assert {each["verdict"] for each in claims if "reward (" in each["what"]} == {"not reproduced"}
    page = (tmp_path / "paper/report.html").read_text("utf-8")
    assert "&lt;b&gt;mine" in page and "<b>mine" not in page and "capture-paper" not in page


def test_a_score_on_a_few_tracks_gets_no_verdict():
    run = open_run(ROOT / "tests/fixtures/format-1/racing")
    claims = run.study.paper([run], studies.open_runs(run.study.examples)).claims
    assert [each.verdict for each in claims[:3]] == ["not tested"] * 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reproduce pong --out new", "this version has capture, racing"),
        ("reproduce racing capture --out new", "is a capture run"),
        ("reproduce capture --out new --style x", "choose from nature-single"),
        ("reproduce capture --out .", "holds other files"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, message, tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 1


def test_a_verdict_follows_from_the_whole_interval():
    assert [against(1, 2, each) for each in (0.5, 1.5, 2.5)] == [
        "exceeded",
        "reproduced",
        "not reproduced",
    ]
    assert against(1, 2, 2.5, higher_is_better=False) == "exceeded"
    assert against(float("nan"), float("nan"), 1) == "not tested"
