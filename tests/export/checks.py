"""What every page must satisfy."""

import pickle
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest
from matplotlib.text import Text

from workbench.export.figures import export_request
from workbench.export.fonts import SHIPPED_SANS, characters_of, japanese_font
from workbench.export.page import paint_page
from workbench.export.preview import facts_of
from workbench.export.request import FigureRequest

MM = 1 / 25.4
# The journals' own figures: the width and the greatest height in inches, and then the smallest
# type, the largest type and the thinnest line in points.
STYLES = {
    "nature-single": (89 * MM, 170 * MM, 5, 7, 0.25),
    "nature-double": (183 * MM, 170 * MM, 5, 7, 0.25),
    "ieee-single": (3.5, 8.5, 9, 10, 0.5),
    "ieee-double": (7.16, 8.5, 9, 10, 0.5),
    "icml-single": (3.25, 9, 8, 10, 0.5),
    "icml-double": (6.75, 9, 8, 10, 0.5),
    "neurips": (5.5, 9, 8, 10, 0.5),
    "slide": (40 / 3, 7.5, 18, 28, 0.5),
    "screen": (40 / 3, 7.5, 12, 14, 0.5),
}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def svg_texts(path):
    return ["".join(node.itertext()) for node in ElementTree.parse(path).findall(".//{*}text")]


def fonts_in(path):
    lines = output_of("pdffonts", path).splitlines()[2:]
    return {line.split()[0].partition("+")[2] for line in lines}


def texts_on(page):
    """Those that are really painted."""
    with pytest.MonkeyPatch.context() as patch:
        seen, real = [], Text.draw
        patch.setattr(Text, "draw", lambda text, to: (seen.append(text), real(text, to)))
        page.draw_without_rendering()
    return [text for text in dict.fromkeys(seen) if text.get_visible() and text.get_text()]


def check_page(recipe, drawn):
    width, highest, smallest, largest, thinnest = STYLES[recipe.style]
    pickle.dumps(facts_of(drawn[0], "en", (0, 0, 1, 1)))  # as the dialog's worker does
    page = paint_page(recipe, drawn)
    assert page.notices == []
    assert page.get_figwidth() == pytest.approx(width, abs=1e-5)
    assert page.get_figheight() <= highest + 1e-5
    if recipe.style in ("slide", "screen"):
        assert page.get_figheight() == pytest.approx(width * 9 / 16)
    with page.styled():
        texts = [(text, text.get_window_extent()) for text in texts_on(page)]
        legends = [legend.get_window_extent() for legend in page.legends]
    assert texts
    is_nature = recipe.style.startswith("nature")
    for text, box in texts:
        is_natures_letter = is_nature and text.get_weight() == "bold"
        assert smallest <= text.get_fontsize() <= largest + is_natures_letter, text
        assert (box.min >= 0).all(), (recipe.style, text)
        assert (box.max <= page.bbox.max).all(), (recipe.style, text)
        if is_nature:
            assert set(text.get_text()) <= characters_of(SHIPPED_SANS) | characters_of(
                japanese_font()
            )
    slack = -1.2 * page.dpi / 72
    inner_boxes = [(text, box.padded(slack)) for text, box in texts]
    for (one, box), (other, other_box) in combinations(inner_boxes, 2):
        assert not box.overlaps(other_box), (recipe.style, one, other)
    for axes in page.axes:
        assert not any(legend.overlaps(axes.bbox) for legend in legends)
        widths = [line.get_linewidth() for line in axes.lines]
        assert min(widths, default=thinnest) >= thinnest
    return page


def rebuild(recipe, path):
    """Export a saved recipe, as `workbench figure RECIPE --out PATH` does."""
    return export_request(FigureRequest(str(recipe)), path)
