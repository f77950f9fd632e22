"""torch trains the networks, numpy runs them for the agent, and a kernel for the search."""

import numpy as np
import pytest
import torch
from torch import distributions

from tests.support import config_of
from workbench import WorkbenchError, open_run
from workbench.racing import fast_driving
from workbench.racing.agent import RacingAgent
from workbench.racing.architecture import rnn_shapes, vae_shapes
from workbench.racing.config import RacingTrainingConfig
from workbench.racing.kernels import layers
from workbench.racing.networks.device import chosen_precision
from workbench.racing.networks.mdn_rnn import MdnRnn
from workbench.racing.networks.vae import Vae
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import WorldModel, reward_signal, saved_world_model


def random_networks(**settings):
    config = config_of("racing", latent=5, hidden=7, gaussians=3, rnn_inputs="paper", **settings)
    torch.manual_seed(0)
    vae = Vae(config.vae.architecture, 5)
    rnn = MdnRnn(5, 7, 3)
    weights = {"z/centre": torch.randn(5) / 10, "z/scale": 0.1 + torch.rand(5)}
    for name, weight in (*vae.named_parameters(), *rnn.named_parameters()):
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
        weights[name.replace(".", "/")] = weight.detach()
    return vae, rnn, WorldModel(config, {name: array.numpy() for name, array in weights.items()})


@pytest.mark.parametrize("architecture", ["patches", "paper"])
def test_the_vae_in_numpy_is_the_one_in_torch(architecture):
    vae, _, model = random_networks(architecture=architecture)
    shapes = vae_shapes(architecture, 5) | rnn_shapes(5, 7, 3)
    assert {name: array.shape for name, array in model.weights.items()} == shapes
    frames = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)
    with torch.no_grad():
        expected = vae.encode(torch.tensor(vae.reorder_pixels(frames)) / 255)
        z = 3 * torch.randn(3, 5)
        pictures = 255 * vae.logits(z).sigmoid().numpy().reshape(frames.shape)
    np.testing.assert_allclose(model.encode(frames), np.array(expected), atol=1e-5)
    assert pictures.std() > 2
    assert np.abs(vae.reorder_pixels(model.decode(z.numpy())) - pictures).max() < 0.51


def test_the_vae_loss_is_the_squared_error_and_the_kl_divergence():
    vae, *_ = random_networks()
    pictures, weights = torch.rand(4, 64, 64, 3), torch.rand(64, 64, 3)
    torch.manual_seed(1)
    error, divergence = vae.losses(pictures, weights)
    mean, log_variance = vae.encode(pictures)
    posterior = distributions.Normal(mean, (log_variance / 2).exp())
    torch.manual_seed(1)
    decoded = vae.logits(mean + posterior.scale * torch.randn_like(mean)).sigmoid()
    plain = (weights * (decoded.view_as(pictures) - pictures) ** 2).sum() / 4
    assert torch.isclose(error, plain)
    gradients = (torch.autograd.grad(loss, [*vae.parameters()]) for loss in (error, plain))
    for ours, expected in zip(*gradients, strict=True):
        torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-3)
    assert torch.isclose(
        divergence, distributions.kl_divergence(posterior, distributions.Normal(0, 1)).sum() / 4
    )


def test_the_mdn_rnn_learns_the_next_z_and_reward_and_numpy_dreams_from_the_same_mixture():
    _, rnn, model = random_networks()
    z = torch.randn(1, 4, 5)
    actions = torch.rand(1, 4, 3)
    rewards = torch.rand(1, 4)
    lstm = model.initial_lstm_state()
    for step, last_reward in enumerate([0, rewards[0, 0], rewards[0, 1]]):
        lstm = model.lstm_step(
            lstm, z[0, step].numpy(), actions[0, step].numpy(), float(last_reward)
        )
    logits, means, log_deviations = rnn.mixture(torch.tensor(lstm.h)).detach().view(3, 3, 5)
    mixture = distributions.MixtureSameFamily(
        distributions.Categorical(logits=logits.T),
        distributions.Normal(means.T, log_deviations.T.exp()),
    )
    z_loss, reward_loss = rnn.losses(z, actions, rewards, torch.tensor([[False, False, True]]))
    assert torch.isclose(z_loss, -mixture.log_prob(z[0, 3]).mean())
    chance = model.expected_reward(lstm.h)
    target = float(rewards[0, 2])
    assert reward_loss.item() == pytest.approx(
        -target * np.log(chance) - (1 - target) * np.log(1 - chance)
    )

    rng = np.random.default_rng(0)
    dreams = np.array([model.imagine(lstm, np.zeros(3), 1, rng) for _ in range(5000)])
    np.testing.assert_allclose(dreams.mean(axis=0), mixture.mean, atol=0.06)
    np.testing.assert_allclose(dreams.std(axis=0), mixture.stddev, rtol=0.05)
    assert np.allclose(
        model.imagine(lstm, np.zeros(3), 0, rng), means[logits.argmax(dim=0), range(5)]
    )


@pytest.mark.parametrize("precision", ["float32", "mixed"])
@pytest.mark.parametrize("has_instructions", [False, True])
def test_bfloat16_is_used_only_if_allowed_and_fast(precision, has_instructions, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_instructions})
    with chosen_precision(RacingTrainingConfig(precision=precision)):
        product = torch.ones(2, 2) @ torch.ones(2, 2)
    assert (product.dtype == torch.bfloat16) == (precision == "mixed" and has_instructions)


@pytest.mark.skipif(
    not chosen_precision(RacingTrainingConfig())._enabled, reason="The processor lacks bfloat16."
)
def test_mixed_precision_gives_nearly_the_same_losses_and_gradients():
    vae, rnn, _ = random_networks(architecture="paper")
    pictures = torch.rand(8, 64, 64, 3)
    episodes = (torch.randn(4, 9, 5), torch.rand(4, 9, 3), torch.rand(4, 9), torch.ones(4, 8) > 0)
    for network, inputs in ((vae, (pictures, torch.ones(64, 64, 3))), (rnn, episodes)):
        losses, gradients = [], []
        for precision in ("float32", "mixed"):
            torch.manual_seed(1)
            with chosen_precision(RacingTrainingConfig(precision=precision)):
                parts = network.losses(*inputs)
            assert {part.dtype for part in parts} == {torch.float32}
            losses.append(sum(parts))
            by_weight = torch.autograd.grad(losses[-1], [*network.parameters()])
            gradients.append(torch.cat([gradient.flatten() for gradient in by_weight]))
        assert losses[1].item() == pytest.approx(losses[0].item(), rel=0.01)
        assert 0 < (gradients[1] - gradients[0]).norm() < 0.1 * gradients[0].norm()


@pytest.mark.slow
def test_the_size_of_a_block_of_channels_does_not_change_a_drive(monkeypatch):
    *_, model = random_networks(architecture="paper")
    controller = np.random.default_rng(0).normal(0, 0.15, (1, 3, 13))
    widest = fast_driving.drive(model, controller, [4], patience=30)
    monkeypatch.setattr(layers, "has_avx512", lambda: False)
    assert (fast_driving.drive(model, controller, [4], patience=30).poses == widest.poses).all()


def test_the_reward_signal_is_0_or_1_when_no_action_is_repeated():
    rewards = np.array([-0.1, 3.2, 6.5, -0.1, 3.2])
    assert reward_signal(rewards, 1).tolist() == [0, 1, 1, 0, 1]
    assert reward_signal(rewards, 4).tolist() == [0.5, 0.25]


def test_the_kernels_tanh_is_close():
    x = np.linspace(-30, 30, 2001, dtype=np.float32)
    assert np.abs([layers.tanh.py_func(value) for value in x] - np.tanh(x)).max() < 2e-5


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{}, {"architecture": "paper", "z_input": "sample", "h_after": "last-frame", "held_steps": 3}],
)
def test_the_kernel_drives_as_the_agent_does(settings):
    *_, model = random_networks(**settings)
    controller = np.random.default_rng(0).normal(0, 0.15, (3, 13)).astype(np.float32)
    controller[2, -1] = -0.2
    ended = fast_driving.drive(model, controller[None], [4], patience=30)
    car = FastSimulator(make_tracks([4]), [0])
    agent = RacingAgent(model, controller, seed=4)
    for _ in range(ended.steps[0]):
        car.step([agent.act(car.frames()[0])])
    assert ended.steps[0] > 60
    assert np.abs(car.poses[0, :2] - make_tracks([4]).start[0, :2]).max() > 10
    np.testing.assert_allclose(ended.poses, car.poses, atol=0.02)
    assert ended.scores == pytest.approx(car.scores)


def test_a_cars_score_does_not_depend_on_the_others_in_its_batch():
    run = open_run("racing")
    noise = np.random.default_rng(0).normal(0, 0.05, (9, *run.config.controller_shape))
    model = saved_world_model(run)
    controllers = run.weights()["controller"] + noise
    tracks = [0, 1, 2] * 3
    together = fast_driving.drive(model, controllers, tracks, 50)
    alone = [
        fast_driving.drive(model, controllers[[k]], [tracks[k]], 50).poses[0] for k in range(9)
    ]
    assert (together.poses == alone).all()
    assert len(set(together.steps)) > 5


@pytest.mark.parametrize("observation", [np.zeros((96, 96, 3)), np.zeros((84, 96, 3), np.uint8)])
def test_the_agent_refuses_what_is_not_an_observation(observation):
    with pytest.raises(WorkbenchError, match="must be uint8 of shape"):
        open_run("racing").agent().act(observation)
