"""`lab.similarity` and its command, over runs, runners, episodes and checkpoints."""

import json

import numpy as np
import pytest

from tests.gym.projects import project
from tests.known_answers.parts import Setting
from tests.known_answers.similarities import Mirror, network, rotated
from workbench import Episodes, GymRunner, WorkbenchError, lab, open_run, open_runs, record
from workbench.analysis.similarity_measures import METHODS, dynamics_eigenvalues
from workbench.cli import main
from workbench.export import translation
from workbench.plots.selection import Selection
from workbench.runs.trust import Untrusted

RNG = np.random.default_rng(0)
SEEN = RNG.normal(size=(20, 8, 3))


def trials(observations=SEEN, units=5):
    hidden = np.tanh(observations.cumsum(axis=1) @ RNG.normal(size=(3, units)))
    return Episodes.from_trials(hidden=hidden, observations=observations)


def runners(mechanism, count, seed=0):
    setting = Setting(mechanism, seed)
    return [GymRunner(Mirror, network(setting, mechanism, 8), episodes=20) for _ in range(count)]


@pytest.fixture(scope="module")
def study():
    return lab.similarity("prediction-study", "dsa")


@pytest.mark.slow
class TestTheBundledStudy:
    def test_its_arms_differ(self, study):
        assert (study.verdict, study.p) == ("shown", 1 / 2002)

    def test_the_finding_names_the_setting_in_which_its_tasks_differ(self, study):
        assert "Their tasks differ in blank (all / object)." in study.limits

    def test_each_networks_floor_is_below_its_distance_from_untrained_networks(self, study):
        assert (study.floor < study.untrained).all()

    def test_the_command_prints_the_same_values(self, study, capsys):
        assert main(["similarity", "prediction-study", "--method", "dsa", "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == study.to_dict()

    @pytest.mark.parametrize("name", ["similarity", "similarity-map"])
    def test_its_views_have_japanese(self, study, name):
        runs = open_runs("prediction-study")
        plot = runs[0].study.view(name).draw(runs, Selection().with_choices(method="dsa"))
        texts = plot.note, plot.x.label, plot.y.label
        assert [phrase for text in texts for phrase in translation.missing_phrases(text)] == []

    def test_one_arm_is_tested_against_untrained_networks(self):
        result = lab.similarity("prediction-study/capture-paper", leave_out=14)
        assert (result.matrix.shape, result.verdict) == ((4, 4), "shown")
        assert result.finding.startswith("The trained networks are more like each other")

    def test_too_few_seeds_are_said_to_be(self):
        result = lab.similarity("prediction-study/capture-paper", leave_out=[13, 14])
        assert result.verdict == "cannot tell"
        assert "too few seeds for any p below 0.05: the lowest possible is 0.1." in result.finding


@pytest.mark.slow
def test_checkpoints_are_in_order_and_the_last_plays():
    result = lab.similarity("delayed-cue/gru/seed-0", episodes=20)
    values = result.to_dict()
    assert [own["checkpoint"] for own in values["networks"]] == [0, 16384, 32768, 49152]
    assert (values["player"], result.verdict) == (3, "cannot tell")
    assert result.matrix[3, 0] < result.matrix[3, 2] < 1


@pytest.mark.slow
def test_the_matrix_is_in_the_order_given_whatever_the_cell():
    names = ["gru/seed-0", "lstm/seed-0", "gru/seed-1"]
    assert lab.similarity([f"delayed-cue/{name}" for name in names], episodes=20).names == names


def test_only_the_first_network_plays_and_only_once_for_all_methods(monkeypatch):
    setting = Setting("counted", 0)
    runs = [record(network(setting), Mirror, f"run-{n}", 2, 0, rendered=0) for n in range(3)]
    seeds, reset = [], Mirror.reset
    monkeypatch.setattr(
        Mirror, "reset", lambda env, **k: seeds.append(k["seed"]) or reset(env, **k)
    )
    for method in METHODS:
        lab.similarity(runs, method, episodes=30)
    held_out = runs[0].runner().lab_starts
    # A user's policy is tried on the first start, and checked against its saved episodes.
    assert sorted(seed for seed in seeds if seed > held_out[0]) == held_out[1:30].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_a_runner_and_its_rotated_copy_are_alike(method):
    setting = Setting("copy", 0)
    original = network(setting, units=8)
    pair = [GymRunner(Mirror, own, episodes=20) for own in (original, rotated(setting, original))]
    assert lab.similarity(pair, method).matrix[0, 1] == pytest.approx(
        float(method == "cka"), abs=1e-4
    )


def test_a_dict_groups_runners_into_arms():
    result = lab.similarity({kind: runners(kind, 4) for kind in ("sums", "turns")})
    assert (result.verdict, list(result.to_dict()["within_arms"])) == ("shown", ["sums", "turns"])


def test_runners_in_a_list_have_nothing_to_be_tested_against():
    assert lab.similarity(runners("sums", 5)).verdict == "cannot tell"


def test_episodes_on_the_same_inputs_may_differ_in_size():
    matrix = lab.similarity([trials(), trials(units=9)], "procrustes").matrix
    assert 0 == matrix[0, 0] < matrix[0, 1] == matrix[1, 0]


def test_episodes_without_observations_carry_a_caution():
    bare = [Episodes.from_trials(hidden=RNG.normal(size=(5, 6, 2))) for _ in range(2)]
    assert "only their lengths were checked" in lab.similarity(bare).finding


@pytest.mark.parametrize(
    ("make", "options", "reason"),
    [
        (lambda: [trials(), trials(-SEEN)], {}, "their observations differ"),
        (lambda: [trials(), trials(SEEN[:, :5])], {}, "their lengths differ"),
        (lambda: [trials(), *runners("sums", 1)], {}, "runners or Episodes, but not both"),
        (lambda: [trials(0 * SEEN), trials(0 * SEEN)], {}, "never change"),
        (lambda: [trials(), trials()], {"method": "dsa", "delays": 8}, "too short"),
        (lambda: [trials(), trials()], {"method": "rsa"}, "method"),
        (lambda: [trials(), trials()], {"method": "dsa", "rank": 0}, "rank must be from 1"),
        (trials, {}, "needs two runs"),
        (lambda: {"a": ["capture"]}, {}, "runners or Episodes"),
        (lambda: "racing", {}, "differ only in their controller"),
        (lambda: ["capture", "racing"], {}, r"observations differ: Box.*\(84,\)"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_reason(make, options, reason):
    with pytest.raises(WorkbenchError, match=reason):
        lab.similarity(make(), **options)


def test_a_users_code_runs_only_if_it_is_trusted():
    for name in "ab":
        record(f"{project(name)}/agent.py:Policy", f"{name}/task.py:Task", f"run-{name}", 2)
    with pytest.raises(Untrusted):
        lab.similarity([open_run("run-a"), open_run("run-b")])
    assert lab.similarity(["run-a", "run-b"], trust=True).matrix[0, 1] == pytest.approx(1)


def test_silent_units_that_outnumber_the_steps_leave_the_dynamics_as_they_are():
    states, lengths = np.random.default_rng(0).normal(size=(60, 5)).cumsum(axis=0), np.full(4, 15)
    narrow, wide = (
        np.sort_complex(dynamics_eigenvalues(np.pad(states, ((0, 0), (0, silent))), lengths, 3, 6))
        for silent in (0, 30)
    )
    np.testing.assert_allclose(wide, narrow, atol=1e-8)
