"""`workbench.lab`, and training, comparing and importing from Python."""

import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch

import workbench
from tests.gym.tasks import Cue, Wired
from tests.logs.support import run_command
from tests.support import TINY
from workbench import Clamp, Episodes, Forget, GymRunner, WorkbenchError, lab, open_run, open_runs
from workbench.compute.jobs import OtherNetwork, analysis

FEW = {"episodes": 40}
CALLS = {
    "memory_test": (),
    "ablate": (),
    "intervene": (Forget(),),
    "decode": ("cue",),
    "steer": ("cue",),
    "prune": (),
    "fixed_points": (),
}
FEW_SEEDS = open_runs("prediction-study")[:2]


def trials(seed, strength=3.0):
    rng = np.random.default_rng(seed)
    cue = rng.integers(2, size=40)
    hidden = rng.normal(size=(40, 6, 5)) + strength * cue[:, None, None]
    return Episodes.from_trials(hidden=hidden, signals={"cue": cue})


@pytest.fixture(scope="module")
def probed():
    return open_run("capture").probe(only="memory,steering,pruning,fixed_points", **FEW)


@pytest.mark.slow
def test_a_results_values_are_those_of_probe(probed):
    assert (
        lab.steer("capture", "arrival_step", **FEW).to_dict() == probed["steering"]["arrival_step"]
    )
    assert lab.prune("capture", **FEW).to_dict() == probed["pruning"]
    assert lab.fixed_points("capture", **FEW).to_dict()["points"] == probed["fixed_points"]
    assert lab.memory_test("capture", **FEW).cost == probed["memory_cost"]


@pytest.mark.slow
def test_a_runs_runner_gives_the_runs_numbers(probed):
    steered = lab.steer(open_run("capture").runner(), "arrival_step", **FEW)
    assert steered.slope == probed["steering"]["arrival_step"]["slope"]


@pytest.mark.slow
@pytest.mark.parametrize("method", CALLS)
@pytest.mark.parametrize("seeds", [1, 2])
def test_each_result_of_a_runner_can_be_shown_in_every_way(method, seeds, tmp_path):
    runners = [GymRunner(Cue, Wired(), **FEW) for _ in range(seeds)]
    result = getattr(lab, method)(runners if seeds > 1 else runners[0], *CALLS[method])
    assert result.verdict in ("shown", "not shown", "cannot tell")
    assert result.verdict in repr(result)
    assert len(repr(result)) < 160
    assert "<table>" in result._repr_html_()
    assert result.table().columns[0].title in repr(result.table())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["finding"] == result.finding
    if seeds == 1 or method not in ("intervene", "fixed_points"):  # its points have no count
        assert result.plot().axes
    assert list(tmp_path.iterdir()) == []


def test_a_policy_that_has_changed_since_the_last_call_is_played_afresh():
    class Forgetful(Wired):
        forgets = False

        def update(self, observations, state):
            return super().update(
                observations, self.initial_state(len(state["h"])) if self.forgets else state
            )

    runner = GymRunner(Cue, policy := Forgetful(), **FEW)
    _ = runner.baseline
    assert lab.decode(runner, "cue").verdict == "shown"
    policy.forgets = True
    assert lab.decode(runner, "cue").verdict == "not shown"


@pytest.mark.parametrize(("strength", "verdict"), [(3, "shown"), (0, "not shown")])
def test_plain_arrays_are_decoded_only_if_they_hold_the_signal(strength, verdict):
    assert lab.decode(trials(0, strength)).verdict == verdict


def test_a_list_of_episodes_gives_the_mean_of_their_gains():
    seeds = lab.decode([trials(seed) for seed in range(3)], "cue")
    assert seeds.mean == pytest.approx(np.mean([lab.decode(trials(n)).gain for n in range(3)]))
    assert seeds.interval[0] < seeds.mean < seeds.interval[1]
    assert seeds.verdict == "shown"


@pytest.mark.slow
def test_the_interval_over_seeds_is_that_of_probe():
    seeds = lab.memory_test(FEW_SEEDS, **FEW)
    summary = workbench.probe(FEW_SEEDS, only="memory", **FEW)["summary"]["content_cost"]
    assert [seeds.mean, list(seeds.interval)] == [summary["mean"], summary["interval"]]


@pytest.mark.slow
def test_compare_gives_a_measure_of_the_lab_the_labs_own_interval():
    runs = [run.with_lab_episodes(40) for run in FEW_SEEDS]
    (arm,) = workbench.compare(runs, measure="content_cost")["arms"]
    assert arm["interval"] == list(lab.memory_test(runs).interval)


def test_a_runners_caption_does_not_call_it_untrained():
    assert lab.decode(trials(0)).plot().caption.startswith("Probes (episodes).")


@pytest.mark.slow
def test_two_arms_have_no_common_mean():
    runs = open_runs("prediction-study")
    seeds = lab.memory_test([*runs[:2], *runs[-2:]], **FEW)
    assert list(seeds.arms) == ["capture", "capture-paper"]
    with pytest.raises(WorkbenchError, match=r"result.arms\['capture'\]"):
        _ = seeds.mean


@pytest.mark.slow
def test_a_saved_run_is_scored_on_a_changed_task_also_over_seeds():
    seeds = lab.generalise(FEW_SEEDS, "speed", **FEW)
    first = seeds[0]
    outside = (first.values < first.trained[0]) | (first.values > first.trained[1])
    assert first.loss == pytest.approx(first.control - first.returns[outside].mean())
    assert seeds.plot().axes[0].get_xlabel() == first.plot().axes[0].get_xlabel() == "speed"


@pytest.mark.slow
def test_probe_takes_a_runner():
    assert workbench.probe(GymRunner(Cue, Wired(), **FEW), only="memory")["memory_cost"] > 0


def vector_task():
    return gymnasium.make_vec("CartPole-v1", 2)


def cue_policy(choose):
    """Make a policy of a GRU, from whose first two units `choose` takes the action."""
    torch.manual_seed(0)
    cell = torch.nn.GRUCell(2, 4)

    def act(observations, state):
        state = cell(observations, state)
        return choose(state[:, :2]), state

    return workbench.TorchPolicy.from_forward(act, torch.zeros(1, 4))


@pytest.mark.parametrize(
    "choose",
    [
        lambda logits: torch.distributions.Categorical(logits=logits).sample(),
        lambda logits: torch.nn.Dropout()(logits).argmax(-1),
    ],
    ids=["sampling", "dropout"],
)
def test_a_policy_that_draws_its_own_random_numbers_is_refused(choose):
    with pytest.raises(WorkbenchError, match="not repeatable"):
        lab.memory_test(GymRunner(Cue, cue_policy(choose)), **FEW)


def test_a_policy_that_returns_its_distribution_gives_the_same_result_twice():
    policy = cue_policy(lambda logits: torch.distributions.Categorical(logits=logits))
    runner = GymRunner(Cue, policy, sample=True)
    assert lab.memory_test(runner, **FEW).finding == lab.memory_test(runner, **FEW).finding


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lab.steer(trials(0), "cue"), "plays the task again"),
        (lambda: lab.ablate(trials(0)), "plays the task again"),
        (lambda: lab.decode(trials(0), "speed"), "no signal 'speed'; choose from cue"),
        (lambda: lab.decode(Episodes.from_trials(hidden=np.ones((3, 2, 2)))), "have no signal"),
        (lambda: lab.decode("capture"), "Name one signal"),
        (lambda: lab.decode(np.ones((3, 4, 5)), "cue"), "from_trials"),
        (lambda: lab.memory_test(Wired()), "GymRunner"),
        (lambda: lab.memory_test([]), "empty"),
        (lambda: lab.decode([trials(0)] * 2), "twice"),
        (lambda: lab.decode([trials(0), "capture"]), "not both"),
        (lambda: lab.memory_test("capture", episodes="many"), "whole number"),
        (lambda: lab.memory_test("capture", checkpoint=7), "no checkpoint 7"),
        (lambda: lab.steer("capture", "arrival_y", step=1.5), "whole number"),
        (lambda: lab.intervene("capture", 3), "such as Clamp"),
        (lambda: lab.intervene("capture", Clamp(99)), "no neuron 99"),
        (lambda: lab.intervene(FEW_SEEDS, Clamp(3)), "another network"),
        (lambda: lab.generalise(GymRunner(Cue, Wired())), "saved run"),
        (lambda: lab.apply("nothing", "capture"), "no added method"),
        (lambda: GymRunner(Cue(), Wired()), "not the environment itself"),
        (lambda: GymRunner(3, Wired()), "function that makes"),
        (lambda: lab.ablate(GymRunner(vector_task, Wired())), "a single gymnasium.Env"),
        (lambda: workbench.open_run(3), "named by its folder"),
        (lambda: workbench.compare(), "no runs"),
        (lambda: workbench.train("capture", "run", seed="one"), "whole number"),
        (lambda: workbench.train("capture", "run", settings=["gap=0"]), "a dict"),
        (lambda: workbench.sweep("capture", "run", arms=["a"]), "each arm's settings"),
        (lambda: workbench.import_runs("x.npz", "run", layout="time"), "layout must be"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(WorkbenchError, match=message):
        call()


def test_trials_of_unequal_length_lose_their_padding():
    hidden = torch.arange(12.0, requires_grad=True).reshape(2, 3, 2)
    found = Episodes.from_trials(
        hidden=hidden, signals={"cue": [7, 8]}, rewards=np.ones((2, 3)), lengths=[3, 1]
    )
    assert found.steps["hidden"][:, 0].tolist() == [0, 2, 4, 6]
    assert found.steps["cue"].tolist() == [7, 7, 7, 8]
    assert found.episodes["reward"].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"hidden": np.ones((4, 3))}, r"\[episode, step, neuron\]"),
        ({"signals": {"cue": np.ones(3)}}, "for 4 episodes of 3 steps"),
        ({"signals": {"cue": [None] * 4}}, "must hold numbers"),
        ({"signals": {"reward": np.ones(4)}}, "cannot be named"),
        ({"signals": np.ones((4, 3))}, "a dict of arrays"),
        ({"hidden": {"h": np.ones((4, 3, 2))}}, "Concatenate"),
        ({"hidden": np.ones((3, 4, 2)), "rewards": np.ones((4, 3))}, "Check that hidden is"),
        ({"lengths": [1, 2, 3, 4]}, "from 1 to 3"),
        ({"hidden": [np.ones((2, 2)), np.ones((3, 2))]}, "Pad episodes"),
        ({"hidden": np.full((4, 3, 2), np.inf)}, "infinite"),
    ],
)
def test_arrays_that_are_no_trials_are_refused(arrays, message):
    with pytest.raises(WorkbenchError, match=message):
        Episodes.from_trials(**{"hidden": np.ones((4, 3, 2))} | arrays)


def identity_of(run, checkpoint, other):
    return other.run.manifest.identity


def test_a_job_of_two_runs_is_kept_for_that_pair_alone():
    first, second = FEW_SEEDS

    def job(other):
        return analysis("", identity_of, first, None, OtherNetwork(other, other.resolve(None)))

    assert job(second).result() == second.manifest.identity
    assert job(open_run(second.path)).ready
    assert job(first).result() == first.manifest.identity


@pytest.mark.slow
def test_a_script_with_no_guard_trains_the_weights_that_any_executor_gives(finished_run, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import workbench\nprint(workbench.train('capture', 'run', settings={TINY}).status)"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout == "finished\n", done.stderr
    np.testing.assert_equal(open_run("run").weights(), finished_run.weights())


@pytest.mark.slow
def test_this_process_trains_on_a_task_that_it_has_registered(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec(
        "Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=9
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    settings = {"env": spec.id, "hide": [1, 3], "steps": 2048, "checkpoints": 1, "sample": False}
    run = workbench.train("gym", "run", settings=settings, workers=0)
    assert (run.status, run.config.task.hide) == ("finished", "1, 3")


@pytest.mark.slow
def test_a_sweep_and_its_comparison_are_those_of_the_commands(experiment):
    arms = {"base": {}, "no gap": {"gap": 0}}
    runs = workbench.sweep("capture", "sweep", arms=arms, seeds=2, settings=TINY, workers=0)
    compared = workbench.compare(runs)
    assert compared.to_dict() == json.loads(run_command("compare", experiment, "--json"))
    assert "no gap" in repr(compared)
    assert compared.plot().axes
