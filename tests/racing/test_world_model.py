"""The MDN-RNN learns from what it is driven with, and its dream is judged beside baselines."""

import json

import numpy as np
import pytest
import torch

from tests.export.subjects import recipe_of
from tests.racing.small import SMALL, short_stock_episodes
from tests.support import config_of, trained
from workbench import figure, open_run
from workbench.plots.selection import Selection
from workbench.racing.dreaming import DREAM, MEAN_Z, SAME_Z, Past, dream_ahead, scores_job
from workbench.racing.lab import recording
from workbench.racing.networks.fitting import mdn_rnn_for
from workbench.racing.networks.vae import Vae
from workbench.racing.views.dream_error import steps_ahead
from workbench.racing.world_model import WorldModel


def random_model(**settings):
    config = config_of("racing", latent=5, hidden=7, gaussians=3, **settings)
    torch.manual_seed(0)
    rnn = mdn_rnn_for(config)
    networks = (*Vae(config.vae.architecture, 5).named_parameters(), *rnn.named_parameters())
    weights = {name.replace(".", "/"): weight.detach().numpy() for name, weight in networks}
    scaling = {"z/centre": np.zeros(5, np.float32), "z/scale": np.full(5, 0.05, np.float32)}
    return rnn, WorldModel(config, weights | scaling)


def gap_between_driving_and_training(**settings):
    rnn, model = random_model(**settings)
    controller = np.random.default_rng(0).normal(size=model.config.controller_shape)
    steps = next(recording.drives(model, controller, [0], last_step=120)).steps
    z, driven_h = np.hsplit(steps["hidden"], [5])
    given = (
        torch.tensor(values[None], dtype=torch.float32)
        for values in (z, steps["action"], steps["tiles"])
    )
    trained_h = rnn.hidden_states(*given)[0].detach().numpy()
    if model.config.controller.h_after == "last-frame":
        driven_h, trained_h = driven_h[1:], trained_h[:-1]
    return np.abs(driven_h - trained_h).max()


@pytest.mark.parametrize("memory", ["kept", "none"])
@pytest.mark.parametrize("h_after", ["this-frame", "last-frame"])
def test_the_agents_h_is_the_one_that_training_computes(h_after, memory):
    assert (
        gap_between_driving_and_training(rnn_inputs="as-driven", h_after=h_after, memory=memory)
        < 1e-4
    )


def test_with_the_papers_inputs_it_is_not():
    assert gap_between_driving_and_training(rnn_inputs="paper") > 0.01


def test_the_dream_comes_from_the_mixture_that_training_fits():
    rnn, model = random_model(rnn_inputs="as-driven")
    z, actions = torch.randn(1, 3, 5), torch.rand(1, 3, 3)
    h = rnn.hidden_states(z, actions, torch.rand(1, 3))[0, -1]
    outputs = rnn.mixture(rnn.transition(torch.cat([h, actions[0, -1]])).relu())
    logits, means, _ = outputs.detach().view(3, 3, 5)
    past = Past.of_nothing(model)
    for step in range(2):
        past = past.after(model, z[0, step].numpy(), actions[0, step].numpy())
    dream = dream_ahead(
        model, past, z[0, 2].numpy(), actions[0, 2:].numpy(), 0, np.random.default_rng(0)
    )
    assert dream[1] == pytest.approx(means[logits.argmax(dim=0), range(5)].numpy(), abs=1e-5)


@pytest.mark.slow
def test_training_leaves_the_reward_input_and_the_controls_memory_at_zero(tmp_path):
    changes = SMALL | {"rnn_inputs": "as-driven", "memory": "none", "generations": 1}
    with short_stock_episodes():
        weights = trained("racing", tmp_path / "run", **changes).weights()
    assert not weights["lstm/weight_ih_l0"][:, -1].any()
    assert not weights["lstm/weight_hh_l0"].any()
    assert weights["transition/weight"].shape == (14, 10)


def test_the_bundled_dream_beats_both_baselines_at_first_and_they_are_what_they_say():
    scores = scores_job(open_run("racing"), None).result()
    assert steps_ahead(scores.error, scores.steps) >= 12
    same, mean = (scores.error[name].mean(axis=0) for name in (SAME_Z, MEAN_Z))
    assert same[0] < mean[0] < same[-1]
    assert np.ptp(mean) < 0.1 * mean[0]


@pytest.mark.parametrize(
    ("gains", "steps"), [([1, 1, 0, 1], 8), ([0, 1, 1, 1], 0), ([1, 1, 1, 1], 16)]
)
def test_the_verdict_stops_at_the_first_step_without_a_gain(gains, steps):
    noise = np.random.default_rng(0).normal(size=(24, 4))
    errors = {
        DREAM: np.zeros((24, 4)),
        SAME_Z: np.ones((24, 4)) + 0.1 * noise,
        MEAN_Z: noise - noise.mean(axis=0) + gains,
    }
    assert steps_ahead(errors, np.array([4, 8, 12, 16])) == steps


@pytest.mark.parametrize(("version", "temperature"), [(2, 1), (3, 0)])
def test_a_dream_is_the_likeliest_but_an_older_recipe_keeps_its_temperature(
    version, temperature, tmp_path
):
    recipe = json.loads(
        recipe_of("racing", "dream", selection=Selection()).as_bytes(tmp_path / "x")
    )
    (tmp_path / "x.recipe.json").write_text(json.dumps(recipe | {"format": version}))
    assert f"Temperature {temperature}." in figure("x.recipe.json").caption


@pytest.mark.slow
def test_a_rate_of_zero_leaves_the_mdn_rnn_untrained(tmp_path):
    changes = SMALL | {"rnn_rate": 0, "generations": 1}
    with short_stock_episodes():
        weights = trained("racing", tmp_path / "run", **changes).weights()
    bound = SMALL["hidden"] ** -0.5  # of PyTorch's first weights
    assert 0.9 * bound < np.abs(weights["lstm/weight_hh_l0"]).max() <= bound
    assert (weights["lstm/bias_ih_l0"] != 0).all()


def test_the_bundled_dreams_error_beats_both_baselines_through_20_steps():
    scores = scores_job(open_run("racing"), None).result()
    assert steps_ahead(scores.error, scores.steps) >= 20
