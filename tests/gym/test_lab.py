"""The lab on recorded policies whose wiring is known."""

import json
import shutil
from functools import partial

import numpy as np
import pytest

import workbench
from tests.gym import tasks
from tests.gym.tasks import MEMORY_UNIT, Cue, Wired, named
from workbench import Clamp, Forget, WorkbenchError, open_run, record
from workbench.analysis.probes import probe
from workbench.cli import main
from workbench.plots.selection import Selection
from workbench.runs.lab_types import ProbeData

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def long_delay(tmp_path_factory):
    out = tmp_path_factory.mktemp("cue") / "run"
    return record(Wired(), partial(Cue, delay=3000), out, 24, rendered=0).probe(
        only="memory,neurons,probes"
    )


def test_probe_names_the_memory_unit_and_no_other(long_delay):
    neurons = long_delay["neurons"]
    assert [neuron["neuron"] for neuron in neurons if neuron["matters"]] == [MEMORY_UNIT]
    assert [neuron["neuron"] for neuron in neurons if neuron["return_lost"]] == [MEMORY_UNIT]


def test_its_copy_correlates_as_well_though_it_causes_nothing(long_delay):
    assert [round(neuron["r"]["cue"]) for neuron in long_delay["neurons"]] == [0, 0, 1, 1]


def test_the_cue_is_read_from_the_state_and_not_from_the_observation(long_delay):
    r2 = long_delay["probes"]["r2"]["cue"]
    assert r2["network"][-1] > 0.99
    assert r2["observation"][-1] < 0.05


def test_forgetting_costs_the_share_of_episodes_that_guessing_loses(long_delay):
    count = long_delay["episodes"]
    cues = [Cue().reset(seed=1_000_000 + index)[1]["cue"] for index in range(count)]
    assert long_delay["memory_cost"] == pytest.approx(cues.count(1) / count)


def test_forgetting_costs_a_feed_forward_policy_nothing():
    assert record(tasks.FeedForward(), Cue, "run", 2).probe(only="memory")["memory_cost"] == 0


def test_forgetting_comes_before_the_update_so_the_cue_of_that_step_is_seen():
    runner = record(Wired(), Cue, "run", 2).runner()
    at_cue, after = (runner.rollout(runner.lab_starts, Forget(step, step)) for step in (0, 1))
    assert at_cue.episodes["reward"].mean() == 1
    assert after.episodes["reward"].mean() < 0.7


def test_a_run_from_live_objects_has_probes_but_says_that_it_has_no_source():
    record(Wired(), Cue, "run", 20)
    report = open_run("run", trust=True).probe()
    assert report["probes"]["whole"]["cue"]["network"] > 0.99
    assert "workbench source" in report["not_played_again"]
    assert "return_lost" not in report["neurons"][0]
    with pytest.raises(WorkbenchError, match="does not say where"):
        open_run("run").probe(intervention=Clamp((0,)))


def test_it_can_be_given_its_source_later(capsys):
    live = record(Wired(), Cue, "run", 20).probe()
    assert main(["source", "run", "--policy", named("Wired"), "--env", named("Cue")]) == 0
    capsys.readouterr()
    assert main(["probe", "run", "--json", "--trust"]) == 0
    again = json.loads(capsys.readouterr().out)
    # This policy has a line of fixed points, and rounding decides where on it a search ends.
    for report in (again, live):
        assert {point["stability"] for point in report.pop("fixed_points")} == {"marginal"}
        del report["fixed_points_finding"]
    assert again == live


@pytest.mark.parametrize(
    ("policy", "env", "message"),
    [
        ("FeedForward", "Cue", "hidden state differs at step 1"),
        ("Wired", "Unseeded", "observation differs at step 1"),
        ("Stateless", "Cue", "only one of them has a hidden state"),
    ],
)
def test_a_source_that_plays_otherwise_gives_no_numbers(policy, env, message):
    record(Wired(), Cue, "run", 2)
    run = open_run("run", trust=True)
    workbench.give_source(run, named(policy), named(env))
    for measure in (run.probe, run.evaluate):
        with pytest.raises(WorkbenchError, match=message):
            measure()


def test_a_live_policy_that_has_trained_on_is_not_taken_for_the_recorded_one():
    policy = Wired()
    run = record(policy, Cue, "run", 2)
    run.evaluate(2)
    policy.update = tasks.FeedForward().update
    with pytest.raises(WorkbenchError, match="changed since"):
        run.evaluate(2)


def test_a_file_that_was_edited_is_checked_again(tmp_path):
    file, _ = tasks.with_canary(tmp_path)
    record(f"{file}:Wired", f"{file}:Cue", "run", 2)
    assert open_run("run", trust=True).evaluate(4)["mean"] == 1
    file.write_text(file.read_text().replace("delay=10", "delay=120"))
    with pytest.raises(WorkbenchError, match="does not end after 11 steps"):
        open_run("run", trust=True).evaluate(4)


def test_an_edit_that_the_saved_episodes_never_meet_is_said_with_every_result(tmp_path):
    file, _ = tasks.with_canary(tmp_path)
    record(f"{file}:Wired", f"{file}:Cue", "run", 20)
    run = open_run("run", trust=True)
    playing = "memory,neurons,steering,pruning"  # the fixed points of this policy take long to find
    assert "caveat" not in run.probe(only=playing)
    penalty = "float(over and action == (self.cue > 0)) or -10.0 * over"
    file.write_text(file.read_text().replace("float(over and action == (self.cue > 0))", penalty))
    assert "has been edited" in run.probe(only=playing)["caveat"] == run.evaluate(2)["caveat"]
    for name in ("memory", "effects", "neurons", "intervention"):
        assert "has been edited" in run.study.view(name).draw([run], Selection()).note
    workbench.give_source(run, env=f"{file}:Cue")
    assert "caveat" not in run.probe(only=playing)


def test_a_task_that_shares_numpys_global_generator_gives_no_numbers():
    class Global(Cue):
        def reset(self, *, seed=None, options=None):
            np.random.seed(seed)
            return super().reset(seed=seed)

        def step(self, action):
            seen, _, *rest = super().step(action)
            return seen, np.random.rand(), *rest

    with pytest.raises(WorkbenchError, match="reward differs"):
        record(Wired(), Global, "run", 9).evaluate(2)


def test_a_task_that_ignores_its_seed_is_pointed_out():
    class Fixed(Cue):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=0)

    assert "all alike" in record(Wired(), Fixed, "run", 3).probe(only="memory")["caveat"]


def test_probes_open_on_a_signal_that_differs_between_episodes():
    run = record(Wired(), Cue, "run", 20, signals={"clock": lambda env: env.steps})
    probes = run.study.view("probes")
    assert probes.draw([run], Selection()).y.label == "R² for cue, with a probe for each step"
    assert "nothing to read out" in probes.draw([run], Selection(signal="clock")).note


def test_a_run_that_moves_with_its_files_finds_them(tmp_path):
    file, _ = tasks.with_canary(tmp_path / "old")
    record(f"{file}:Wired", f"{file}:Cue", "old/runs/mine", 2)
    file.write_text(file.read_text().rpartition("open(")[0])
    shutil.move("old", "new")
    assert open_run("new/runs/mine", trust=True).evaluate(4)["mean"] == 1


def test_evaluate_gives_the_scores_and_their_summary():
    report = record(tasks.FeedForward(), Cue, "run", 2).evaluate(70)
    scores = report["scores"]
    assert len(scores) == 70
    assert [report[key] for key in ("mean", "std", "median")] == [
        np.mean(scores),
        np.std(scores),
        np.median(scores),
    ]


@pytest.mark.parametrize("name", ["capture", "racing"])
def test_forgetting_can_be_drawn_for_the_studies_too(name):
    assert main(["figure", "intervention", name, "--forget", "--out", "forget.png"]) == 0


def test_a_neuron_that_wakes_in_one_episode_does_not_ruin_a_probe():
    rng = np.random.default_rng(0)
    episode = np.repeat(np.arange(25), 20)
    target = rng.normal(size=(500, 1))
    asleep = np.where(episode == 3, 2.0, 1e-3 * rng.normal(size=500))
    features = np.column_stack([target[:, 0] + 0.3 * rng.normal(size=500), asleep])
    data = ProbeData(episode, 0 * episode, features, {}, {"x": target[:, 0]}, clips=True)
    assert probe(data, episode >= 0)["x"]["network"] > 0.4
