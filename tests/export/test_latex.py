"""Tables in LaTeX fit the page. The tests that compile them are skipped where there is no TeX."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.export.checks import output_of
from tests.export.subjects import recipe_of, runs_for
from workbench.export.drawing import draw
from workbench.export.formats import TABLES
from workbench.plots.plot import Column, Table

NINE_COLUMNS = Table(
    [
        Column("Arm", numeric=False),
        Column("Measure", numeric=False),
        *(Column(title, ".4g") for title in ("n", "Mean", "Low", "High", "Control")),
        Column("The control is", numeric=False),
        Column("Verdict", numeric=False),
    ],
    [
        (
            *("cut-equal-updates", "R² over its control, for arrival step"),
            *(10, 0.8187, -0.7686, 0.8689, -0.001718, "steepest shuffled fit", "not shown"),
        )
    ],
    note="Low and High are the 95% interval, ± 2 at γ ≥ 0.9.",
)
MADE_UP = {
    "nine columns": NINE_COLUMNS,
    "thirty columns": Table(
        [Column(f"r with signal {n}, clock fixed", ".2f") for n in range(30)], [range(-30, 0)]
    ),
    "many rows": Table([Column("#")], [(n,) for n in range(200)]),
    "no rows": Table(NINE_COLUMNS.columns, []),
    "a long word": Table([Column("Run", numeric=False), Column("n")], [("a_b/" * 60, 1)]),
    "a list of numbers": Table([Column("n"), Column("Each seed")], [(40, "-0.815 " * 40)]),
}


def has_tex():
    return bool(
        shutil.which("pdflatex")
        and subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).stdout
    )


needs_tex = pytest.mark.skipif(not has_tex(), reason="needs pdflatex and booktabs")


def faults_when_compiled(table):
    """TeX's errors, and the boxes that it could not fit into the page of an article."""
    Path("table.tex").write_bytes(TABLES["tex"](table))
    Path("page.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "page.tex"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return re.findall(r"^(?:!|Overfull).*", log, re.MULTILINE)


def test_one_long_column_of_nine_does_not_get_a_fixed_share_of_the_line():
    assert not re.search(r"p\{[\d.]+\\linewidth\}", TABLES["tex"](NINE_COLUMNS).decode())


@needs_tex
@pytest.mark.parametrize("name", MADE_UP)
def test_a_table_of_any_shape_fits_the_page(name):
    assert faults_when_compiled(MADE_UP[name]) == []


@needs_tex
@pytest.mark.parametrize(
    ("study", "view"),
    [("capture", "results"), ("racing", "compare-verdicts"), ("racing", "compare-table")],
)
def test_a_views_table_fits_the_page(study, view):
    (drawn,) = draw(recipe_of(study, view, runs=runs_for(study, view, None)))
    assert faults_when_compiled(drawn.content) == []


@needs_tex
def test_a_table_that_is_split_loses_no_column():
    faults_when_compiled(MADE_UP["thirty columns"])
    numbers = re.findall(r"(\d+)\.00", output_of("pdftotext", "page.pdf", "-"))
    assert set(map(int, numbers)) == set(range(1, 31))
