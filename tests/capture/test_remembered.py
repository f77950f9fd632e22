"""The criteria for a remembered prediction pass a network that has one, and fail its control."""

import pytest

from workbench import open_run
from workbench.capture import remembered

pytestmark = pytest.mark.slow


def test_the_bundled_network_remembers_the_prediction():
    assert remembered.remembers_prediction(open_run("capture"))


def test_an_untrained_network_does_not():
    assert not remembered.remembers_prediction(open_run("capture").with_lab_episodes(200), 0)


def test_decoding_does_not_rescue_a_state_that_knows_only_a_clock():
    run = open_run("capture")
    returns = remembered.returns_as_decoded(run, run.resolve(None), blind=True)
    assert remembered.gain_over("the clock", run, None, returns).estimate.high < 0.01
