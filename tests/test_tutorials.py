import re
from pathlib import Path

import pytest

from tests.export.checks import output_of
from tests.support import ROOT
from tests.tutorials import follow
from workbench import open_run

pytestmark = pytest.mark.slow


def test_the_first_tutorial_goes_from_training_to_a_report():
    follow("tutorial.md")
    assert open_run("runs/first").evaluate(1000)["max"]["reward"] > 0.8
    assert "missed" in Path("worst.csv").read_text("utf-8")
    assert "vanishes" in output_of("pdftotext", "paper.pdf", "-")
    assert Path("paper.caption.txt").exists()
    assert Path("talk.png").exists()
    assert "uses its memory" in Path("first-report/report.html").read_text("utf-8")


def test_the_second_tutorials_agent_balances_by_its_memory():
    printed = follow("tutorial-your-agent.md")
    assert open_run("runs/pole").episodes()["episodes/reward"].mean() > 300
    assert float(re.search(r"^[\d.]+$", printed, re.M)[0]) > 200
    assert "θ" in output_of("pdftotext", "pole.pdf", "-")
    assert "TO DO" in Path("pole-report/methods.md").read_text("utf-8")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_every_link_and_picture_in_the_docs_is_there(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ]
