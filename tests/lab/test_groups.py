"""Groups of neurons, pruning and the memory test, in wired networks."""

import numpy as np
import pytest

from tests.lab.wired import Deaf, FeedForward, Twins, runner_of
from workbench import Clamp, Forget
from workbench.analysis.ablations import Ablations, scan
from workbench.analysis.pruning import pruning


@pytest.fixture(scope="module")
def twins():
    return runner_of(Twins(), episodes=40)


@pytest.fixture(scope="module")
def pruned(twins):
    return pruning(twins)


def test_neither_twin_matters_alone(twins):
    assert max(loss.return_lost for loss in scan(twins).losses) < 0.02


def test_the_twins_matter_together_and_other_pairs_do_not(twins):
    loss = Ablations(twins).loss(Clamp((1, 4)))
    assert loss.interval[0] > 1.5
    assert loss.control == 0


def test_pruning_keeps_one_twin_to_the_last(pruned):
    assert pruned.order[-1] in (1, 4)
    assert pruned.neurons_needed == 1


def test_random_orders_need_more(pruned):
    assert pruned.randomly_needed > 1


def test_the_curve_is_that_of_clamping_on_other_episodes(twins, pruned):
    gone = Clamp(tuple(pruned.order.tolist()))
    returns = twins.rollout(twins.test_starts, gone).episodes["reward"]
    np.testing.assert_allclose(pruned.returns[-1], returns)


def test_a_network_that_uses_no_neuron_is_said_to_need_none():
    found = pruning(runner_of(Deaf(), episodes=10))
    assert np.isnan(found.neurons_needed)
    assert found.finding(".2f").startswith("No neuron is shown to be needed")


def test_forgetting_costs_an_integrator(twins):
    assert Ablations(twins).loss(Forget()).interval[0] > 1


def test_forgetting_costs_a_feed_forward_policy_nothing_though_its_neurons_matter():
    ablations = Ablations(runner_of(FeedForward(), episodes=40))
    assert not ablations.return_lost(Forget()).any()
    assert ablations.return_lost(Clamp((1, 4))).any()
