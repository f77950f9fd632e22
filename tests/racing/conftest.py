import pytest

from tests.racing.small import SMALL, short_stock_episodes
from tests.racing.stock import at_random, drive_stock
from tests.support import trained


@pytest.fixture(scope="session")
def stock_rollouts():
    return {seed: drive_stock(seed, at_random(seed), 220) for seed in (0, 2, 3, 5)}


@pytest.fixture
def short_stock():
    with short_stock_episodes():
        yield


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    with short_stock_episodes():
        return trained("racing", tmp_path_factory.mktemp("runs") / "small", **SMALL)
