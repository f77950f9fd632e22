import numpy as np
import pytest

from tests.support import SHARED_DATA, needs_shared_data
from workbench import NinePointFilter, WorkbenchError

GRASS, ROAD, CAR = (100, 202, 100), (100, 100, 100), (202, 0, 0)


def on_grass(steps, size=64):
    return np.full((steps, size, size, 3), GRASS, np.uint8)


def test_it_agrees_with_wheel_contact_in_stock_rollouts(stock_rollouts):
    said = np.concatenate(
        [NinePointFilter().off_road(drive.frames)[50:] for drive in stock_rollouts.values()]
    )
    truth = np.concatenate([~drive.on_road[50:] for drive in stock_rollouts.values()])
    assert 100 < truth.sum() < len(truth) - 100
    assert truth[said].mean() >= 0.99
    assert said[truth].mean() >= 0.95


@pytest.mark.parametrize(
    ("colour", "kept"),
    [(ROAD, True), ((253, 253, 253), True), ((253, 0, 0), True), (CAR, False), ((0, 0, 0), False)],
)
def test_one_point_on_road_or_kerb_keeps_a_frame(colour, kept):
    for row, column in NinePointFilter().positions:
        frames = on_grass(1)
        frames[0, row, column] = colour
        assert NinePointFilter(exempt_steps=0).cut(frames) == (None if kept else 0)


def test_the_cut_is_the_first_frame_off_the_road_after_the_opening():
    frames = on_grass(100)
    assert NinePointFilter().cut(frames) == 50
    assert NinePointFilter().cut(frames[:50]) is None
    frames[40:70] = frames[80:] = ROAD
    assert NinePointFilter().cut(frames) == NinePointFilter().cut(frames / 255) == 70


def test_gymnasiums_observations_read_like_frames():
    observations = on_grass(60, size=96)
    observations[:55, 60:80] = ROAD
    assert NinePointFilter().cut(list(observations)) == 55


def test_the_layout_and_the_points_move_where_it_looks():
    frames = on_grass(60)
    frames[:, 58:] = ROAD
    assert NinePointFilter().cut(frames) == 50
    assert NinePointFilter(layout="cropped").cut(frames) is None
    assert NinePointFilter(points=((60, 3),)).cut(frames) is None


def test_mistakes_are_named():
    for mistake, message in (
        (lambda: NinePointFilter(layout="wide"), "full or cropped"),
        (lambda: NinePointFilter(points=((64, 0),)), "from 0 to 63"),
        (lambda: NinePointFilter().cut(on_grass(1)[0]), r"not \(64, 64, 3\)"),
        (lambda: NinePointFilter().cut(on_grass(1).astype(float)), "floats from 0 to 1"),
    ):
        with pytest.raises(WorkbenchError, match=message):
            mistake()


@needs_shared_data
def test_it_does_not_cut_the_world_models_demo_lap():
    assert (
        NinePointFilter(layout="cropped").cut(np.load(SHARED_DATA / "lap-frames.npz")["obs"])
        is None
    )
