"""Recurrent PPO: its parts against plain references, and what a run of it offers."""

import copy
import json

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gym import tasks
from tests.gym.tasks import named
from tests.support import (
    StopAfter,
    assert_same_result,
    config_of,
    examples_in,
    plan_of,
    resumed,
    set_options,
    swept,
    trained,
)
from workbench import Cut, WorkbenchError, open_run, open_runs
from workbench.cli import main
from workbench.comparison.arms import arms_of
from workbench.gym import learning
from workbench.gym.cells import CELLS
from workbench.gym.coding import Coding
from workbench.gym.config import GymNetworkConfig
from workbench.gym.network import ActorCritic
from workbench.gym.optimiser import Optimiser
from workbench.gym.ppo import generalised_advantages, recompute_hidden

SMALL = {
    "hidden": 8,
    "environments": 4,
    "rollout_steps": 16,
    "steps": 640,
    "checkpoints": 2,
    "saved_episodes": 3,
    "rendered_episodes": 0,
}
ENDS = st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=9)


@pytest.mark.slow
@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(list(CELLS)), ENDS)
def test_padded_pieces_give_the_states_of_a_loop_of_steps(cell, ends):
    torch.manual_seed(0)
    network = ActorCritic(GymNetworkConfig(cell=cell, hidden=5), Coding.of(tasks.Cue(), []))
    network.initialise(0)
    ends = torch.tensor(ends)
    inputs = torch.randn(*ends.shape, 2)
    first = state = torch.randn_like(network.first_state(3))
    expected = []
    for seen, ended in zip(inputs, ends, strict=True):
        state = network.step(seen, state)
        expected.append(state[:, :5])
        state = state * ~ended[:, None]
    torch.testing.assert_close(recompute_hidden(network, inputs, first, ends), torch.cat(expected))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(ENDS)
def test_advantages_are_the_discounted_sums_of_the_errors_within_an_episode(ends):
    torch.manual_seed(0)
    ends = torch.tensor(ends)
    rewards, values = torch.randn(ends.shape), torch.randn(len(ends) + 1, 3)
    expected = torch.zeros(ends.shape)
    for t, episode in np.ndindex(*ends.shape):
        for later in range(t, len(ends)):
            after = 0 if ends[later, episode] else values[later + 1, episode]
            error = rewards[later, episode] + 0.9 * after - values[later, episode]
            expected[t, episode] += (0.9 * 0.8) ** (later - t) * error
            if ends[later, episode]:
                break
    torch.testing.assert_close(generalised_advantages(rewards, values, ends, 0.9, 0.8), expected)


@pytest.mark.parametrize("kind", ["muon", "adam"])
def test_the_optimiser_steps_as_torchs_own(kind):
    torch.manual_seed(0)
    ours = torch.nn.Linear(6, 9, bias=False)
    theirs = copy.deepcopy(ours)
    first = ours.weight.detach().clone()
    unused = torch.nn.Linear(1, 1)
    parameters = dict(torch.nn.Sequential(ours, unused).named_parameters())
    optimiser = Optimiser(parameters, ["0.weight"] if kind == "muon" else [])
    reference = torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    if kind == "muon":
        options = {"weight_decay": 0, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
        reference = torch.optim.Muon(theirs.parameters(), 0.01, **options)
    unused(torch.ones(1)).backward()
    for _ in range(4):
        ours.weight.grad = torch.randn(9, 6)
        theirs.weight.grad = ours.weight.grad.clone()
        optimiser.step(0.01)
        reference.step()
    # torch orthogonalises in bfloat16.
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - first).norm()


@pytest.mark.slow
@pytest.mark.parametrize("cell", CELLS)
def test_each_cell_learns_to_hold_a_cue(cell, tmp_path):
    options = {"env": named("Cue"), "options": "delay=3", "hidden": 16, "rollout_steps": 16}
    trained("gym", tmp_path / "run", cell=cell, steps=15_000, checkpoints=1, **options)
    run = open_run("run", trust=True)
    assert run.evaluate(checkpoint=0)["mean"] < 0.75
    assert run.evaluate()["mean"] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("cell", "env"), [("lstm", "CartPole-v1"), ("gru", "Pendulum-v1")])
def test_a_stopped_run_resumes_exactly_in_a_fresh_worker(cell, env, tmp_path, monkeypatch):
    options = SMALL | {"cell": cell, "env": env, "previous": "both"}
    whole = trained("gym", tmp_path / "whole", **options)
    monkeypatch.setattr(learning, "_JOB_SECONDS", 0)
    stopped = trained("gym", tmp_path / "parts", 0, StopAfter(tmp_path / "parts", 3), **options)
    assert (stopped.status, stopped.checkpoints()) == ("stopped", [0, 192])
    learning._under_way.clear()
    assert_same_result(resumed(stopped.path), whole)


@pytest.mark.slow
def test_a_task_that_is_edited_meanwhile_never_enters_the_run(tmp_path, monkeypatch):
    file, _ = tasks.with_canary(tmp_path)
    original = file.read_text()
    monkeypatch.setattr(learning, "_JOB_SECONDS", 0)

    class EditThenStop(StopAfter):
        def is_set(self):
            if self.events.read_text():
                file.write_text(original.replace("delay=10", "delay=2"))
            return super().is_set()

    run = trained(
        "gym", tmp_path / "run", 0, EditThenStop(tmp_path / "run", 3), **SMALL, env=f"{file}:Cue"
    )
    assert run.episodes()["episodes/length"].tolist() == [11] * 3
    assert main(["resume", "run", "--trust"]) == 2
    assert "would mix two tasks" in run.manifest.error
    file.write_text(original + "# the same task\n")
    assert main(["source", "run", "--env", f"{file}:Cue"]) == 0
    assert main(["resume", "run", "--trust", "--workers", "1"]) == 0


@pytest.mark.slow
def test_another_seed_trains_otherwise(tmp_path):
    one, other = (trained("gym", tmp_path / str(seed), seed, **SMALL) for seed in (0, 1))
    assert not np.array_equal(one.weights()["actor.weight"], other.weights()["actor.weight"])


@pytest.mark.slow
def test_a_task_that_ignores_its_seed_trains_on_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_under_way", type(learning._under_way)(1))
    monkeypatch.setattr(learning._under_way, "pop", lambda *_: None)
    run = trained("gym", tmp_path / "run", **SMALL, env=named("Unseeded"))
    assert run.status == "finished"
    assert "will not repeat" in run.study.training_plan.warnings(run)[0]


@pytest.mark.slow
def test_hidden_entries_are_unseen_and_become_signals(tmp_path):
    run = trained("gym", tmp_path / "run", **SMALL, hide=[1, 3])
    saved, agent = run.episodes(), run.agent()
    whole, _ = gymnasium.make("CartPole-v1").reset(seed=int(saved["episodes/seed"][0]))
    assert saved["steps/observation"][0].tolist() == whole[[0, 2]].tolist()
    assert saved["steps/pole angular velocity"][0] == whole[3]
    assert agent.act(whole + np.array([0, 9, 0, -9])) == saved["steps/action"][0]
    np.testing.assert_allclose(agent.hidden, saved["steps/hidden"][0], atol=1e-6)


@pytest.mark.slow
def test_the_agent_earns_the_saved_return_in_a_plain_loop(tmp_path):
    run = trained("gym", tmp_path / "run", **SMALL, env="Pendulum-v1", hide=2)
    env, agent = gymnasium.make("Pendulum-v1"), run.agent()
    seen, _ = env.reset(seed=1_000_000)
    total = 0
    for _ in range(200):
        seen, reward, *_ = env.step(agent.act(seen))
        total += reward
    assert total == pytest.approx(run.episodes()["episodes/reward"][0], rel=1e-5)


class Spaces(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3]], start=[[5, 0]]),
        spaces.MultiBinary(3),
        spaces.Box(np.float32([0, -4]), np.float32([1, 8])),
        spaces.Box(-np.inf, np.inf, (2, 2)),
    ],
    ids=repr,
)
def test_every_supported_space_is_coded_and_acted_in(space):
    space.seed(0)
    coding = Coding.of(Spaces(spaces.Dict(part=space, text=spaces.Text(3)), space), [])
    network = ActorCritic(GymNetworkConfig(hidden=4), coding)
    seen = np.array([space.sample() for _ in range(9)])
    expected = [spaces.flatten(space, observation) for observation in seen]
    np.testing.assert_array_equal(coding.inputs({"part": seen}), expected)
    chosen = network.choose(torch.randn(9, 4), 3 * torch.randn(9, coding.outputs))
    assert all(map(space.contains, coding.actions(chosen.detach().numpy())))


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        "minigrid:MiniGrid-Empty-5x5-v0",
        "popgym:popgym-RepeatPreviousEasy-v0",
        "Blackjack-v1",
        "workbench/ObjectCapture-v0",
    ],
)
def test_other_tasks_train_and_can_be_scored(env, tmp_path):
    trained("gym", tmp_path / "run", **SMALL | {"rendered_episodes": 1}, env=env)
    run = open_run("run", trust=True)
    assert run.evaluate(3)["scores"] == run.episodes()["episodes/reward"].tolist()


@pytest.mark.slow
def test_the_docs_variant_of_the_capture_task_trains_and_falls(tmp_path):
    (example,) = [code for code in examples_in("agents.md", "python") if "gravity" in code]
    (tmp_path / "falling.py").write_text(example)
    options = {"env": "falling.py:Falling", "options": "gravity=0.05, blank='object'"}
    saved = trained("gym", tmp_path / "run", **SMALL, **options).episodes(0)
    env = open_run("run", trust=True).runner().player().make_env()
    env.reset(seed=0, options={"angle": 0})
    heights = [env.step(3)[4]["object_y"] for _ in range(3)]
    assert np.diff(heights, n=2) == pytest.approx(-0.05)
    assert "steps/object_y" in saved


@pytest.mark.slow
def test_a_cut_to_an_action_keeps_the_first_state_and_changes_the_probabilities(tmp_path):
    runner = trained("gym", tmp_path / "run", **SMALL, cell="elman").runner()
    whole, cut = (
        runner.rollout([0], change, record=True).steps
        for change in (None, Cut(tuple(range(8)), "action0", zero=True))
    )
    assert whole["hidden"][0].tolist() == cut["hidden"][0].tolist()
    assert whole["probabilities"][0, 0] != cut["probabilities"][0, 0]


@pytest.mark.slow
def test_a_sweep_over_cells_gives_an_arm_for_each(tmp_path):
    swept(tmp_path / "cells", plan_of({cell: {"cell": cell} for cell in CELLS}, 2, "gym", SMALL))
    arms = arms_of(open_runs("cells"))
    assert [(arm.name, len(arm.scores)) for arm in arms] == [(cell, 2) for cell in CELLS]


@pytest.mark.slow
def test_the_command_trains_in_workers_as_python_does_here(tmp_path, capsys):
    assert main(["train", "gym", "--out", "there", *set_options(SMALL), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["checkpoints"] == [0, 320, 640]
    assert_same_result(open_run("there"), trained("gym", tmp_path / "here", **SMALL))


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [[], ["--seeds", "2"]])
def test_a_run_that_cannot_start_leaves_nothing(seeds, capsys, tmp_path):
    assert main(["train", "gym", "--set", "env=absent:Task-v0", "--out", "run", *seeds]) == 2
    assert "needs the package absent" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hide": 4}, "hide names entry 4, but the observation has 0 to 3"),
        ({"hide": "0,1,2,3"}, "0 inputs"),
        ({"hide": "speed"}, "numbers such as 1, 3"),
        ({"hide": "-1"}, "numbers such as 1, 3"),
        ({"options": "file='/etc/x.xml'"}, "task.options must be"),
        ({"options": "absent=1"}, "has no argument absent"),
        ({"env": "Cartpole-v1"}, "Did you mean"),
    ],
)
def test_a_setting_that_does_not_fit_is_explained(changes, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        trained("gym", tmp_path / "run", **SMALL | changes)
    assert not (tmp_path / "run").exists()


def test_an_id_keeps_its_letter_case():
    assert config_of("gym", ENV="popgym:popgym-RepeatPreviousEasy-v0").task.env.endswith("Easy-v0")
