"""The number of dimensions that a memory needs, on networks whose answer is known."""

import gymnasium
import numpy as np
import pytest
from pydantic import TypeAdapter

from tests.lab.wired import Counting, Deaf, Integrator
from workbench import GymRunner, WorkbenchError, lab, open_run
from workbench.analysis.dimension import dimension_job
from workbench.core.interventions import Intervention, describe_intervention
from workbench.core.state_components import KeepComponents
from workbench.export.translation import missing_phrases


class Sums(gymnasium.Env):
    """Shows numbers for four steps. The last action should be the sums of the first `used`."""

    def __init__(self, used, spreads):
        self.used, self.spreads = used, np.array(spreads)

    def reset(self, *, seed=None, options=None):
        self.seen = self.spreads * np.random.default_rng(seed).normal(size=(5, len(self.spreads)))
        self.steps = 0
        return self.seen[0], {}

    def step(self, action):
        self.steps += 1
        error = (action - self.seen[:4].sum(axis=0))[: self.used]
        over = self.steps == 4
        return self.seen[self.steps], -float(error @ error) * over, over, False, {}


class Adder:
    """Adds up each input, and the steps, along directions of their own."""

    def __init__(self, inputs, units):
        rng = np.random.default_rng(0)
        self.axes = np.linalg.qr(rng.normal(size=(units, inputs + 1)))[0].T

    def initial_state(self, n):
        return {"h": np.zeros((n, self.axes.shape[1]))}

    def update(self, observations, state):
        return {"h": state["h"] + observations @ self.axes[1:] + 10 * self.axes[0]}

    def action(self, observations, state):
        return state["h"] @ self.axes[1:].T


def dimension_of(used, spreads, units=8, **options):
    runner = GymRunner(lambda: Sums(used, spreads), Adder(len(spreads), units), episodes=100)
    return lab.memory_dimension(runner, **options)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_an_integrator_needs_a_dimension_for_each_number_and_none_for_its_clock(count):
    result = dimension_of(count, [1] * count)
    assert (result.needed, result.verdict) == (count, "shown")
    assert {count - 1, count, count + 1} <= set(result.dimensions)
    assert result.random[count] < result.returns[count] - 1


def test_unused_quantities_of_larger_variance_are_left_out():
    result = dimension_of(2, [1, 1, 10, 1000])
    assert (result.needed, result.order) == (2, "effect")
    assert result.to_dict()["components"] in ([2, 3], [3, 2])


@pytest.mark.slow
def test_a_used_quantity_is_found_behind_many_larger_ones():
    assert dimension_of(1, [1, *np.linspace(10, 30, 20)], units=24).needed == 1


def test_the_scale_of_a_group_does_not_matter():
    class WithCell(Integrator):
        def __init__(self, scale):
            self.scale = scale

        def initial_state(self, n):
            return {"h": np.zeros((n, 1)), "c": np.zeros((n, 2))}

        def update(self, observations, state):
            cell = state["c"] + self.scale * observations[:, [1, 1]]
            return {"h": state["h"] + observations[:, :1], "c": cell}

        def action(self, observations, state):
            return state["h"][:, 0]

    small, large = (
        lab.memory_dimension(GymRunner(Counting, WithCell(scale), episodes=64)).to_dict()
        for scale in (1, 1000)
    )
    assert large["by_variance"] == pytest.approx(small["by_variance"], abs=1e-6)


def test_an_agent_that_does_not_use_its_memory_needs_none():
    result = lab.memory_dimension(GymRunner(Counting, Deaf(), episodes=40))
    assert (result.needed, result.verdict) == (0, "not shown")
    assert "not shown to use" in result.finding


def test_we_cannot_tell_if_part_of_the_memory_has_no_neurons():
    class Hidden(Integrator):
        def initial_state(self, n):
            return {"h": np.zeros((n, 1)), "_sum": np.zeros((n, 1))}

        def update(self, observations, state):
            return dict.fromkeys(state, state["_sum"] + observations[:, :1])

        def action(self, observations, state):
            return state["h"][:, 0]

    result = lab.memory_dimension(GymRunner(Counting, Hidden(), episodes=40))
    assert result.verdict == "cannot tell"
    assert np.isnan(result.needed)


def test_a_number_on_the_limit_is_not_separated_from_its_neighbour():
    result = dimension_of(2, [3, 1])
    assert result.needed_range == (1, 2)
    assert "any number from 1 to 2" in result.finding


def test_the_state_can_be_edited_at_one_step():
    result = dimension_of(2, [1, 1], step=2)
    assert result.finding.startswith("The memory fits in 2 of the state's 8 dimensions at step 2.")


@pytest.mark.slow
def test_the_intervention_plays_one_episode_as_it_was_scored():
    run = open_run("capture").with_lab_episodes(100)
    result, runner = dimension_job(run, None).result(), run.runner()
    change = result.keeping("effect", 2)
    alone = [runner.rollout(start, change).episodes["reward"][0] for start in runner.lab_starts[:9]]
    assert alone == pytest.approx(result.returns["effect"][2, :9])
    assert alone != pytest.approx(result.worth.unaltered[:9])
    assert missing_phrases(result.finding) == []


def test_the_intervention_is_saved_and_has_words():
    change, adapter = KeepComponents((4, 0, 2, 1), "go", -1), TypeAdapter(Intervention)
    assert adapter.validate_json(adapter.dump_json(change)) == change
    assert describe_intervention(change, ["h"], "") == "only PC 1–3, 5 kept, at go -1"


@pytest.mark.parametrize("component", [-1, 24])
def test_a_component_that_does_not_exist_is_refused(component):
    with pytest.raises(WorkbenchError, match=f"There is no component {component}"):
        GymRunner(Counting, Integrator(), episodes=20).rollout([0], KeepComponents((component,)))
