"""Glue around a user's model: what is taken as it is, and what is refused."""

import dataclasses
import random
from collections import namedtuple

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import distributions, nn

import workbench
from tests.gym.published import built, cartpole, pendulum
from tests.gym.tasks import Cue, Wired
from workbench import Clamp, Force, Forget, TorchPolicy, WorkbenchError, record
from workbench.core.nests import StateLayout, leaves, map_arrays
from workbench.plots.selection import Selection, key_of_seed

from_forward = TorchPolicy.from_forward


def short_cue():
    return Cue(delay=3)


def first_action(seen, state):
    return torch.zeros(len(seen), dtype=torch.long)


def mean_return(run):
    return run.episodes()["episodes/reward"].mean()


def flipping(seen, h):
    """One pass gives the logits and the state, whose sign flips at each step."""
    h = seen[:, :1] - h
    return torch.cat([h, -h], dim=1), h


def act_flipping(seen, h):
    logits, h = flipping(seen, h)
    return logits.argmax(-1), h


def test_one_forward_pass_is_recorded_as_it_is():
    assert mean_return(record(from_forward(act_flipping, torch.zeros(1, 1)), short_cue, "run")) == 1


class NumpyTwice(Wired):
    def action(self, observations, state):
        return super().action(observations, self.update(observations, state))


GRU, CELL = built(lambda: nn.GRU(2, 4, 2)), built(lambda: nn.LSTMCell(2, 4))
UPDATING_TWICE = {
    "a function": TorchPolicy(
        lambda seen, h: flipping(seen, h)[1],
        torch.zeros(1, 1),
        action=lambda seen, h: flipping(seen, h)[0].argmax(-1),
    ),
    "a stack": TorchPolicy(GRU, action=lambda seen, h: GRU(seen[None], h)[0][0, :, :2].argmax(-1)),
    "a cell": TorchPolicy(CELL, action=lambda seen, s: CELL(seen, s)[0][:, :2].argmax(-1)),
    "outputs": TorchPolicy(
        CELL, action=first_action, outputs=lambda seen, s: {"value": CELL(seen, s)[0][:, 0]}
    ),
    "numpy": NumpyTwice(),
}


@pytest.mark.parametrize("name", UPDATING_TWICE)
def test_an_action_that_updates_the_state_again_is_refused(name, tmp_path):
    with pytest.raises(WorkbenchError, match=r"update the state twice.*from_forward\(act"):
        record(UPDATING_TWICE[name], short_cue, "run")
    assert not list(tmp_path.iterdir())


def test_an_action_may_share_the_encoder_of_the_update():
    encoder, cell = nn.Linear(2, 4), nn.GRUCell(4, 4)
    policy = TorchPolicy(
        lambda seen, h: cell(encoder(seen), h),
        torch.zeros(4),
        action=lambda seen, h: (h + encoder(seen))[:, :2].argmax(-1),
    )
    assert record(policy, short_cue, "run", 2).status == "finished"


# What the lab can reach


class CachedLogits:
    def initial_state(self, n):
        return {"h": np.zeros((n, 1)), "_logits": np.zeros((n, 2))}

    def update(self, observations, state):
        h = state["h"] + observations[:, :1]
        return {"h": h, "_logits": np.hstack([-h, h])}

    def action(self, observations, state):
        return state["_logits"].argmax(-1)


class OnlyACopy(CachedLogits):
    def update(self, observations, state):
        return super().update(observations, {"h": state["_logits"][:, 1:]})


class CachedInTorch(CachedLogits):
    cell = built(lambda: nn.RNNCell(2, 1, nonlinearity="tanh"), gain=0)
    cell.weight_ih.data[0, 0] = cell.weight_hh.data[0, 0] = 3

    @torch.no_grad()
    def update(self, observations, state):
        h = self.cell(torch.tensor(observations), torch.tensor(state["h"]).float()).numpy()
        return {"h": h, "_logits": np.hstack([-h, h])}


CARRIED = "carried to the next step"


@pytest.mark.slow
@pytest.mark.parametrize("policy", [CachedLogits(), from_forward(act_flipping, torch.zeros(1))])
def test_each_sentence_says_when_only_the_carried_state_is_changed(policy):
    run = record(policy, short_cue, "run", 20)
    report = run.probe(intervention=Clamp((0,), 3, 3, 0.0))
    assert report["intervention"]["change"]["reward"] == 0
    assert CARRIED in report["caveat"]
    assert CARRIED in report["pruning"]["finding"]
    assert CARRIED in report["steering"]["cue"]["finding"]
    clamped = Selection(intervention=Clamp((0,)))
    for view in ("neurons", "effects"):
        assert CARRIED in run.study.view(view).draw([run], clamped).finding
    for view in ("intervention", "summary"):
        assert CARRIED in run.study.view(view).draw([run], clamped).note
    assert (
        CARRIED in run.study.view("activity").draw([run], clamped.with_episode(key_of_seed(7))).note
    )


def test_a_change_to_the_carried_state_reaches_the_next_action():
    runner = record(from_forward(act_flipping, torch.zeros(1)), short_cue, "run", 2).runner()
    assert runner.rollout(runner.lab_starts, Clamp((0,), 2, 2, 0.0)).episodes["reward"].mean() < 0.7


def test_the_memory_test_needs_no_such_caveat():
    assert "caveat" not in record(CachedLogits(), short_cue, "run", 9).probe(only="memory")


def test_logits_that_are_cached_from_a_torch_cell_see_the_clamp():
    report = record(CachedInTorch(), short_cue, "run", 9).probe(
        intervention=Clamp((0,), 3, 3, 0.0), only="memory"
    )
    assert report["intervention"]["altered"]["reward"] < 0.7
    assert "caveat" not in report


def test_neurons_that_nothing_reads_are_pointed_out():
    caveat = record(OnlyACopy(), short_cue, "run", 9).probe(only="neurons")["caveat"]
    assert caveat.startswith("Neither the action nor the next state depends on the neurons")


def test_seeds_whose_changes_reach_differently_are_not_averaged():
    for seed, policy in enumerate([CachedInTorch(), CachedLogits()]):
        record(policy, short_cue, f"runs/seed-{seed}", 9)
        glue = f"{__file__}:{type(policy).__name__}", f"{__file__}:short_cue"
        workbench.give_source(workbench.open_run(f"runs/seed-{seed}"), *glue)
    summary = workbench.probe("runs", only="neurons", trust=True)["summary"]
    assert summary["largest_clamp"]["values"][1] is None


# States

Pair = namedtuple("Pair", "fast slow")


@dataclasses.dataclass
class Belief:
    mean: torch.Tensor
    unused: None = None


ROW = torch.zeros(1, 2)
STATES = {
    "matrix": (torch.zeros(1, 3, 2), {"h": 6}),
    "layers of matrices": (torch.zeros(2, 1, 2, 2), {"h1": 4, "h2": 4}),
    "dict": ({"deter": ROW, "stoch": ROW, "_cache": ROW}, {"deter": 2, "stoch": 2}),
    "list of pairs": ([(ROW, ROW)] * 2, {"h1": 2, "c1": 2, "h2": 2, "c2": 2}),
    "nested": ({"core": Pair(ROW, ROW)}, {"core_fast": 2, "core_slow": 2}),
    "dataclass": (Belief(ROW), {"mean": 2}),
    "a number": (torch.tensor(0.0), {"h": 1}),
    "batch first, from a function": (lambda n: torch.zeros(n, 1, 2), {"h": 2}),
}


@pytest.mark.parametrize("name", STATES)
def test_any_nest_of_tensors_is_flattened_to_named_groups(name):
    first, groups = STATES[name]
    counting = from_forward(
        lambda seen, s: (first_action(seen, s), map_arrays(lambda x: x + 1, s)), first
    )
    run = record(counting, short_cue, "run", 5)
    assert {group.name: group.size for group in run.runner().units} == groups
    assert run.episodes()["steps/hidden"].T.tolist() == [[1, 2, 3, 4] * 5] * sum(groups.values())


class Rotor:
    def initial_state(self, n):
        return {"h": np.zeros((n, 1), complex)}

    def update(self, observations, state):
        return {"h": 1j * state["h"] + observations[:, :1]}

    def action(self, observations, state):
        return (state["h"][:, 0].imag < 0).astype(int)


TORCH_ROTOR = TorchPolicy(
    lambda seen, h: 1j * h + seen[:, :1],
    torch.zeros(1, 1, dtype=torch.cfloat),
    action=lambda _, h: (h[:, 0].imag < 0).long(),
)


@pytest.mark.parametrize("policy", [Rotor(), TORCH_ROTOR])
def test_a_complex_number_is_two_neurons(policy):
    run = record(policy, short_cue, "run", 9)
    saved = run.episodes()
    expected = saved["steps/cue"][0] * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    assert saved["steps/hidden"][:4].tolist() == expected.tolist()
    assert mean_return(run) == 1
    assert run.runner().rollout(np.arange(50), Clamp((1,), 3, 3, 0)).episodes["reward"].mean() < 0.7


def test_a_real_state_that_turns_complex_is_refused():
    policy = TorchPolicy(lambda seen, h: 1j * h + seen, torch.zeros(2), action=first_action)
    with pytest.raises(WorkbenchError, match="Make the first state complex"):
        record(policy, short_cue, "run")


SHAPES = st.tuples(st.lists(st.integers(1, 3), max_size=1), st.lists(st.integers(1, 3), max_size=2))
NESTS = st.recursive(
    st.builds(
        lambda shape, kind: lambda n: (kind, (*shape[0], n, *shape[1])), SHAPES, st.booleans()
    ),
    lambda nests: (
        st.lists(nests, min_size=1, max_size=3)
        | st.dictionaries(st.sampled_from("xyz"), nests, min_size=1)
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(NESTS, st.integers(1, 5))
def test_flattening_loses_nothing_and_keeps_episodes_apart(outline, episodes):
    rng = np.random.default_rng(0)

    def state(n):
        def array(describe):
            is_complex, shape = describe(n)
            return rng.normal(size=shape) * (1 + 1j if is_complex else 1)

        return map_arrays(array, outline)

    layout, nest = StateLayout(state(1), state(2)), state(episodes)
    groups = layout.to_groups(nest, episodes)
    assert {len(group) for group in groups.values()} == {episodes}
    np.testing.assert_equal(leaves(layout.to_nest(groups)), leaves(nest))


@pytest.mark.parametrize(
    ("act", "first", "message"),
    [
        (act_flipping, None, "not None"),
        (act_flipping, np.zeros((1, 1)), "must hold tensors"),
        (lambda seen, h: h, ROW, "return the action and then the new state"),
        (lambda seen, h: (h, h, h), ROW, "may add a dict"),
        (lambda seen, h: (seen[:, 0] > 0, torch.cat([h, h], 1)), ROW, "keep the form"),
        (lambda seen, h: ("left", h), ROW, "chose a str"),
    ],
)
def test_a_mistake_in_from_forward_is_named(act, first, message):
    with pytest.raises(WorkbenchError, match=message):
        record(from_forward(act, first), short_cue, "run")


# Heads


def with_actions(space):
    class Echoing(Cue):
        action_space = space

        def step(self, action):
            assert space.contains(action)
            return super().step(0)

    return Echoing


BOX = spaces.Box(-2, 2, (2,))
PROBABILITIES = torch.tensor([0.6, 0.1, 0.3])
MEAN = torch.tensor([0.5, 9.0])
HEADS = {
    "tanh-Normal": (
        lambda n: distributions.TransformedDistribution(
            distributions.Independent(distributions.Normal(MEAN.expand(n, 2), 1), 1),
            distributions.TanhTransform(),
        ),
        BOX,
        MEAN.tanh().tolist(),
    ),
    "Normal beyond its bounds": (
        lambda n: distributions.Normal(MEAN.expand(n, 2), 1),
        BOX,
        [0.5, 2],
    ),
    "from -1": (
        lambda n: distributions.Categorical(PROBABILITIES.expand(n, 3)),
        spaces.Discrete(3, start=-1),
        -1,
    ),
    "one-hot": (
        lambda n: distributions.OneHotCategorical(PROBABILITIES.flip(0).expand(n, 3)),
        spaces.Discrete(3),
        2,
    ),
    "list of Categoricals": (
        lambda n: [distributions.Categorical(p.expand(n, -1)) for p in (MEAN, PROBABILITIES)],
        spaces.MultiDiscrete([2, 3], start=[0, 5]),
        [1, 5],
    ),
    "Bernoulli": (
        lambda n: distributions.Bernoulli(PROBABILITIES.expand(n, 3)),
        spaces.MultiBinary(3),
        [1, 0, 0],
    ),
}


@pytest.mark.parametrize("name", HEADS)
def test_a_head_gives_the_action_that_its_authors_take(name):
    head, space, expected = HEADS[name]
    policy = from_forward(lambda seen, h: (head(len(seen)), h), ROW)
    actions = record(policy, with_actions(space), "run", 3).episodes()["steps/action"]
    np.testing.assert_allclose(actions, [expected] * len(actions))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_a_model_of_another_precision_is_recorded_and_hooked(dtype):
    gru, head = built(lambda: nn.GRU(3, 32, 2), 1).to(dtype), nn.Linear(32, 1).to(dtype)
    run = record(TorchPolicy(gru, action=lambda _, h: head(h[-1])), pendulum, "run", 3, rendered=0)
    assert not run.runner().reach.note


# The step before


class Echo:
    """Its neurons are what it is told of the step before."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 4))}

    def update(self, observations, state, previous):
        told = [previous.action, previous.reward, previous.info["cue"], previous.exists]
        return {"h": np.column_stack(told)}

    def action(self, observations, state):
        return np.zeros(len(observations), int)


def echo(seen, h, previous):
    told = [previous["action"], previous["reward"], previous["info"]["cue"], previous["exists"]]
    return torch.column_stack(told)


class Paying(Cue):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.steps + action / 2, *rest


ECHOES = [
    Echo(),
    TorchPolicy(echo, torch.zeros(4), action=first_action),
    from_forward(lambda o, h, previous: (first_action(o, h), echo(o, h, previous)), torch.zeros(4)),
]


@pytest.mark.parametrize("policy", ECHOES)
def test_a_policy_is_told_the_action_that_was_forced_and_what_followed(policy):
    runner = record(policy, Paying, "run", 2).runner()
    played = runner.rollout([5], Force((1,), 0, 0), record=True).steps
    cue = played["cue"][0]
    assert played["hidden"][:3].tolist() == [[0, 0, cue, 0], [1, 1.5, cue, 1], [0, 2, cue, 1]]


def test_forgetting_leaves_the_step_before_since_it_is_an_input():
    runner = record(Echo(), Paying, "run", 2).runner()
    assert runner.rollout([5], Forget(), record=True).steps["hidden"][2, 1] == 2


def test_a_mask_that_is_only_in_info_reaches_the_policy():
    class Masked(Cue):
        def step(self, action):
            *outcome, _ = super().step(action)
            return *outcome, {"action_mask": np.int8([self.cue < 0, self.cue > 0]), "moves": []}

    def action(seen, h, previous):
        allowed = previous.info.get("action_mask", torch.ones(len(h), 2))
        return distributions.Categorical(probs=allowed.float())

    policy = TorchPolicy(lambda seen, h: h, ROW, action=action)
    assert mean_return(record(policy, Masked, "run", 20)) == 1


def test_an_agent_that_takes_the_reward_asks_for_it():
    agent = record(Echo(), Paying, "run", 2).agent()
    agent.act(np.zeros(2), info={"cue": 1})
    with pytest.raises(WorkbenchError, match=r"act\(observation, reward, info\)"):
        agent.act(np.zeros(2))


# The user's objects


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(0.5))
        self.cell = nn.GRUCell(4, 3)

    def forward(self, seen, h):
        h = self.cell(self.front(seen), h)
        return h[:, :2].argmax(-1), h


@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_model_in_train_mode_plays_in_eval_mode_and_is_left_as_it_was(scripted):
    model = torch.jit.script(built(Normalised)) if scripted else built(Normalised)
    policy = from_forward(model, torch.zeros(3), model=model)
    few, many = (record(policy, cartpole, f"run-{n}", n, rendered=0) for n in (2, 20))
    first_two = few.episodes()["steps/hidden"]
    np.testing.assert_allclose(
        many.episodes()["steps/hidden"][: len(first_two)], first_two, atol=1e-5
    )
    assert all(module.training for module in model.modules())
    assert model.state_dict()["front.0.num_batches_tracked"] == 0


def test_batch_norm_that_we_cannot_switch_is_refused_and_left_as_it_was():
    norm = nn.BatchNorm1d(1)
    policy = TorchPolicy(
        lambda o, h: h + norm(o[:, None])[:, 0], torch.zeros(4), action=first_action
    )
    with pytest.raises(WorkbenchError, match=r"BatchNorm1d changes.*model.eval\(\)"):
        record(policy, cartpole, "run")
    assert (norm.running_mean.item(), norm.num_batches_tracked.item()) == (0, 0)


def test_a_model_that_goes_back_to_train_mode_is_not_changed_by_the_lab():
    norm = nn.BatchNorm1d(1).eval()
    policy = TorchPolicy(
        lambda o, h: h + norm(o[:, None])[:, 0], torch.zeros(4), action=first_action
    )
    run = record(policy, cartpole, "run", 2, rendered=0)
    norm.train()
    with pytest.raises(WorkbenchError, match="BatchNorm1d changes"):
        run.evaluate(2)
    assert norm.running_mean.item() == 0


class KeepsItsOwnState(nn.Module):
    def __init__(self):
        super().__init__()
        self.h = torch.zeros(1, 2)

    def forward(self, seen, _):
        self.h = self.h + seen
        return self.h


DROPOUT = nn.Dropout(0.5)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda seen, h: DROPOUT(h + seen), r"not repeatable.*eval\(\)"),
        (lambda seen, h: h + 0.01 * torch.randn_like(h), "turn its noise off"),
        (KeepsItsOwnState(), "keep all that it remembers in the state"),
        (lambda seen, h: h + seen.softmax(0), "depends on the others in its batch"),
    ],
)
def test_a_policy_that_is_no_function_of_its_own_episode_is_refused(step, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        record(TorchPolicy(step, ROW, action=first_action), short_cue, "run")
    assert not list(tmp_path.iterdir())
    assert getattr(step, "h", ROW).tolist() == ROW.tolist()


def test_a_policy_that_updates_its_state_in_place_is_recorded():
    class InPlace(CachedLogits):
        def update(self, observations, state):
            state["h"] += observations[:, :1]
            return state | {"_logits": np.hstack([-state["h"], state["h"]])}

    assert mean_return(record(InPlace(), short_cue, "run", 9)) == 1


@pytest.mark.slow
def test_the_global_generators_are_left_as_they_were():
    class Seeding(Cue):
        def reset(self, *, seed=None, options=None):
            for seeded in (random.seed, np.random.seed, torch.manual_seed):
                seeded(seed)
            return super().reset(seed=seed)

    def draws(between):
        Seeding().reset(seed=77)
        between()
        return random.random(), np.random.rand(), torch.rand(1).item()

    def use():
        record(Wired(), Seeding, "run", 20).probe()
        workbench.open_run("cartpole").agent()

    assert draws(use) == draws(lambda: None)
