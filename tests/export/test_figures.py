import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib.image
import pytest

from workbench import WorkbenchError, open_run
from workbench.capture.views import VIEWS
from workbench.export import painter
from workbench.export.figures import export_plot
from workbench.selection import Selection
from workbench.studies import STUDIES

PLOTS = {view.name: view for view in VIEWS if view.kind == "plot"}


def svg_texts(path):
    return ["".join(node.itertext()) for node in ElementTree.parse(path).findall(".//{*}text")]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("study", "name"),
    [
        (study.name, view.name)
        for study in STUDIES.values()
        for view in study.views
        if view.kind == "plot"
    ],
)
def test_every_plot_exports_in_every_format(study, name, tmp_path):
    plot = next(view for view in STUDIES[study].views if view.name == name).draw(
        [open_run(study)], Selection()
    )
    for suffix in ("pdf", "svg", "PNG"):
        export_plot(plot, tmp_path / f"figure.{suffix}")
    expected = {
        plot.x.label,
        plot.y.label,
        *(getattr(mark, "label", "") for mark in plot.marks_at(-1)),
    } - {""}
    assert expected <= set(svg_texts(tmp_path / "figure.svg"))
    assert plot.x.label in output_of("pdftotext", tmp_path / "figure.pdf", "-")
    fonts = output_of("pdffonts", tmp_path / "figure.pdf")
    assert "TrueType" in fonts and "Type 3" not in fonts
    pixels = matplotlib.image.imread(tmp_path / "figure.PNG")[..., :3]
    assert pixels.shape[1] == 1650 and pixels.min() < 0.2
    for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]):
        assert edge.min() == 1, "something runs off the page"


def test_the_page_shows_the_plots_numbers_at_the_step_asked_for():
    plot = PLOTS["q-values"].draw([open_run("capture")], Selection())
    catch, *_, marker = painter.paint(plot, step=3).axes[0].lines
    assert (catch.get_ydata() == plot.marks[1].y).all()
    assert list(marker.get_xdata()) == [3]


def test_run_names_print_as_typed(finished_run, tmp_path):
    names = ["_a $x^$ 50% <b>&", "=1+1"]
    runs = [open_run(shutil.copytree(finished_run.path, tmp_path / name)) for name in names]
    export_plot(PLOTS["learning-curve"].draw(runs, Selection()), tmp_path / "x.svg")
    assert set(names) <= set(svg_texts(tmp_path / "x.svg"))


def test_a_failed_export_leaves_nothing(tmp_path):
    plot = PLOTS["field"].draw([open_run("capture")], Selection())
    (tmp_path / "taken.pdf").mkdir()
    for target, message in (
        ("taken.pdf", "Is a directory"),
        ("no/x.pdf", "No such file"),
        ("x.jpg", "must end in"),
    ):
        with pytest.raises(WorkbenchError, match=message):
            export_plot(plot, tmp_path / target)
    assert [path.name for path in tmp_path.iterdir()] == ["taken.pdf"]
