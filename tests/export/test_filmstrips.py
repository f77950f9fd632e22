"""Filmstrips, and the screen style of videos."""

import json

import numpy as np
import pytest

from tests.export.checks import texts_on
from workbench import WorkbenchError, figure, open_run
from workbench.cli import main
from workbench.export.screen import Screen
from workbench.export.styles import style_named


def test_a_filmstrip_shows_the_frames_of_its_steps_and_marks_them_in_a_curve():
    page = figure("filmstrip,speed", "racing", step=[420, 400, 410])
    frames = open_run("racing").episodes()["steps/frames"]
    *pictures, curve = page.axes
    for axes, step in zip(pictures, (400, 410, 420), strict=True):
        assert np.array_equal(axes.images[0].get_array(), frames[step])
    assert [line.get_xdata()[0] for line in curve.lines[1:]] == [400, 410, 420]
    assert [text.get_text() for text in curve.texts] == ["400–420"]


@pytest.mark.parametrize("run", ["capture", "racing", "cartpole"])
def test_without_steps_it_takes_six_even_ones(run):
    assert len(figure("filmstrip", run).axes) == 6


def test_events_name_their_steps():
    shown = [text.get_text() for text in texts_on(figure("field", "capture", step="Vanishes, end"))]
    assert [text for text in shown if text.startswith("step")] == [
        "step 9: vanishes",
        "step 18: caught",
    ]


def test_its_numbers_hold_each_step(tmp_path):
    assert main(["figure", "filmstrip", "capture", "--step", "3,7", "--out", "x.png"]) == 0
    rows = (tmp_path / "x.csv").read_text("utf-8-sig")
    x = open_run("capture").episodes()["steps/object_x"]
    for step in (3, 7):
        assert f'"a, step {step}",6,points,object,{x[step].item()},' in rows
    assert main(["figure", "x.recipe.json", "--out", "y.png"]) == 0
    assert (tmp_path / "x.png").read_bytes() == (tmp_path / "y.png").read_bytes()


@pytest.mark.parametrize(
    ("name", "step", "message"),
    [
        ("filmstrip", "3,99", "There is no step 99"),
        ("filmstrip", "lands", "no event 'lands'; give a step, or one of: vanishes, bounces"),
        ("filmstrip", range(41), "at most 40 steps"),
        ("learning-curve", "1,2", "makes no filmstrip"),
    ],
)
def test_a_bad_filmstrip_is_explained(name, step, message):
    with pytest.raises(WorkbenchError, match=message):
        figure(name, "capture", step=step)


def test_two_runs_play_the_same_start(tmp_path):
    assert main(["figure", "field", "capture", "capture-paper", "--out", "x.pdf"]) == 0
    (panel,) = json.loads((tmp_path / "x.recipe.json").read_text())["panels"]
    assert panel["beside"]["run"]["path"] == "bundled:capture-paper"


def test_on_a_screen_the_frame_is_large_and_there_are_no_letters():
    page = figure("track,observation,speed", "racing", style="screen")
    assert page.axes[1].bbox.height > 0.85 * page.bbox.height
    assert not {"(a)", "a"} & {text.get_text() for text in texts_on(page)}


def test_a_videos_picture_is_the_page_that_matplotlib_would_paint():
    style = style_named("screen")
    still = np.array(
        figure("frame,track", "racing", style="screen", step=300).render_pixels(96).buffer_rgba(),
        int,
    )
    page = figure("frame,track", "racing", style="screen", step=10)
    errors = []
    with page.styled():
        screen = Screen(page, 1280, style)
        for step in (300, 10):
            screen.show_step(step)
            errors.append(np.abs(screen.pixels - still).mean())
    assert errors[0] < 1 < errors[1]
