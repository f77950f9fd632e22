import numpy as np
import pytest
import torch

from tests.support import config_of
from workbench.capture import network, soap
from workbench.capture.schedule import Schedule

SCHEDULE = Schedule(0.01, 0.02, 0.03, 0.0, 0.0)


def descend(config, gradients):
    parameters = network.zero_parameters(config)
    state = soap.initial_state(parameters)
    for updates, gradient in enumerate(gradients):
        soap.update(parameters, -gradient, state, config.learner, SCHEDULE, updates)
    return parameters


def random_gradients(config, count):
    shape = (count, *network.zero_parameters(config).shape)
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


@pytest.mark.slow
def test_without_rotation_it_is_torchs_adam_with_clipping():
    config = config_of("capture", rotate_every=0, warm_up=0, input_decay=0, feedback_decay=0)
    gradients = random_gradients(config, 10)
    learner = config.learner
    reference = torch.zeros(gradients.shape[1:], requires_grad=True)
    adam = torch.optim.Adam([reference], lr=1, betas=(learner.momentum, learner.memory))
    for gradient in gradients:
        reference.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_([reference], learner.gradient_limit)
        adam.step()
    rates = {
        "input": 0.01,
        "hidden_bias": 0.01,
        "recurrent": 0.02,
        "output": 0.03,
        "output_bias": 0.03,
    }
    expected = network.named_weights(reference.detach().numpy())
    for name, part in network.named_weights(descend(config, gradients)).items():
        assert part == pytest.approx(rates[name] * expected[name], abs=1e-6), name


def test_a_first_step_gives_every_direction_of_the_gradient_the_same_length():
    config = config_of("capture", warm_up=0, neurons=6, x_units=4, y_units=4)
    gradient = random_gradients(config, 1)[0]
    step = network.named_weights(descend(config, [gradient]))["output"] / SCHEDULE.output_rate
    directions = np.linalg.svd(network.named_weights(gradient)["output"], full_matrices=False).Vh
    along = network.named_weights(gradient)["output"] @ directions.T
    assert step @ directions.T == pytest.approx(-np.sign(along), abs=1e-2)


def test_decay_shrinks_the_hidden_layers_weights_and_no_others():
    config = config_of("capture", warm_up=0, input_decay=0.5, feedback_decay=1)
    parameters = network.zero_parameters(config) + 1
    soap.update(
        parameters, 0 * parameters, soap.initial_state(parameters), config.learner, SCHEDULE, 0
    )
    for name, part in network.named_weights(parameters).items():
        assert part == pytest.approx({"input": 0.995, "recurrent": 0.98}.get(name, 1))
