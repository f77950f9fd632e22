"""What docs/racing.md says of the bundled driver's state, on the first of its scored tracks."""

import numpy as np
import pytest

from workbench import open_run
from workbench.core.edits import NO_EDITS, Edits, StateMap
from workbench.racing import fast_driving
from workbench.racing.agent import named_weights
from workbench.racing.constants import held_out_tracks
from workbench.racing.world_model import LSTMState


@pytest.mark.slow
def test_the_driver_crashes_with_the_mean_state_until_its_controller_is_refitted():
    runner = open_run("racing").runner()
    model, controller = runner.model, runner.controller
    log = fast_driving.decisions(model, controller, range(24, 124), NO_EDITS, 250)
    z, h, actions = np.split(log, [model.config.vae.latent, -3], axis=2)
    last_actions = np.pad(actions[:, :-1], ((0, 0), (1, 0), (0, 0)))
    states = model.lstm_states(z, actions)
    z, h, last_actions, states = (part[log.any(axis=2)] for part in (z, h, last_actions, states))
    mean = states.mean(axis=0)
    fresh = model.lstm_step(LSTMState(*np.split(mean, 2)), z, last_actions, np.zeros(len(z)))
    real, without_memory = (np.column_stack([z, each, np.ones(len(z))]) for each in (h, fresh.h))
    refitted = np.linalg.lstsq(without_memory, real @ controller.T, rcond=None)[0].T

    def scores(weights):
        edits = Edits(maps=(StateMap(offset=mean),), weights=named_weights(weights))
        return runner.rollout(np.array(held_out_tracks(60, seed=4)), edits).episodes["reward"]

    assert np.mean(scores(controller) < 800) == pytest.approx(0.73, abs=0.2)
    assert np.sum(scores(refitted) < 800) <= 2  # a crash can turn on rounding
