"""When a lap ends. The fast simulator copies stock's rule, so a change in Gymnasium must be seen.

Stock ends a lap when a wheel first touches tile 0 with `lap_complete_percent` of the tiles visited.
The car starts on tile 0, so today that never happens, and a lap needs every tile.
"""

import gymnasium
import pytest
from gymnasium.envs.box2d.car_racing import FrictionDetector

from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks

TRACK = 0
CHANGED = (
    f"In Gymnasium {gymnasium.__version__}, CarRacing-v3's lap_complete_percent takes effect: a "
    "lap ended with some tiles missed. The fast simulator still needs every tile, so its endings "
    "and scores now differ from stock's. Change the rule in racing/kernels/car.py and measure the "
    "scores again, or exclude this version of Gymnasium in pyproject.toml."
)


def tour(skipped):
    """The x, y and heading of each tile round the lap and over the line again, but for these."""
    tracks = make_tracks([TRACK])
    tiles = [tile for tile in range(tracks.tiles[0]) if tile not in skipped]
    return tracks.pose[0, [*tiles, 0, 1, 2, 3]]


def ends_in_stock(skipped):
    """Carry the car along the tour."""
    with gymnasium.make("CarRacing-v3") as env:
        stock = env.unwrapped
        stock._render = lambda mode: None  # nearly all of a step's time
        stock.reset(seed=TRACK)
        for x, y, heading in tour(skipped):
            stock.car.destroy()
            stock.car = type(stock.car)(stock.world, heading, x, y)
            _, _, terminated, _, _ = stock.step(0 * env.action_space.low)
            if terminated:
                return True
        assert 0.95 < stock.tile_visited_count / len(stock.track) < 1
    return False


def ends_in_the_fast_simulator(skipped):
    simulator = FastSimulator(make_tracks([TRACK]), [0])
    for pose in tour(skipped):

        def carry(cars, tracks, visited, pose=pose):
            cars["x"], cars["y"], cars["heading"] = pose

        simulator.drive(carry)
        simulator.step([(0, 0, 0)])
    return simulator.terminated[0]


def test_in_stock_a_lap_that_misses_a_few_tiles_does_not_end():
    assert not ends_in_stock(skipped=range(100, 106)), CHANGED


def test_in_the_fast_simulator_a_lap_that_misses_a_few_tiles_does_not_end():
    assert not ends_in_the_fast_simulator(skipped=range(100, 106))


@pytest.mark.parametrize("ends", [ends_in_stock, ends_in_the_fast_simulator])
def test_a_lap_over_every_tile_ends(ends):
    assert ends(skipped=())


def test_the_tour_would_notice_if_lap_complete_percent_took_effect(monkeypatch):
    def begin_contact(self, contact):
        self._contact(contact, True)
        bodies = (contact.fixtureA.body.userData, contact.fixtureB.body.userData)
        at_the_line = any(getattr(body, "idx", None) == 0 for body in bodies)
        visited = self.env.tile_visited_count / len(self.env.track)
        if at_the_line and visited > self.lap_complete_percent:
            self.env.new_lap = True

    monkeypatch.setattr(FrictionDetector, "BeginContact", begin_contact)
    assert ends_in_stock(skipped=range(100, 106))
