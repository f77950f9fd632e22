"""Swapping part of the state between conditions, on networks whose answer is known."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from workbench import GymRunner, WorkbenchError, lab, open_run
from workbench.analysis.swap import swap_job
from workbench.analysis.swap_design import SwapRequest, neurons_as_text, neurons_in
from workbench.analysis.swap_pairs import OTHER_GROUP, draw_fours, score_swap
from workbench.core.edits import NO_EDITS
from workbench.core.runner import Runner
from workbench.export.translation import missing_phrases
from workbench.plots.selection import Selection

LSTM = "delayed-cue/lstm/seed-0"


class TwoCues(gymnasium.Env):
    """Shows two signs at step 0, and pays for the first of them at step 4."""

    observation_space = gymnasium.spaces.Box(-9, 9, (3,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.idle = self.np_random.choice([-1, 1], 2)
        self.now = 0
        return np.float32([self.cue, self.idle, 0]), {"cue": self.cue, "idle": self.idle}

    def step(self, action):
        self.now += 1
        reward = float(self.now == 5 and action == (self.cue > 0))
        info = {"cue": self.cue, "idle": self.idle}
        return np.float32([0, 0, self.now]), reward, self.now == 5, False, info


class Relay:
    """Unit 0 takes the cue, and hands it to unit 1 in step 2. Unit 2 holds the idle cue."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 3), np.float32)}

    def update(self, seen, state):
        first, second, idle = state["h"].T
        handed = first * (seen[:, 2] == 2)
        return {"h": np.c_[first - handed + seen[:, 0], second + handed, idle + seen[:, 1]]}

    def action(self, seen, state):
        return (state["h"][:, 1] > 0).astype(int)


@pytest.fixture(scope="module")
def relay():
    return GymRunner(TwoCues, Relay(), episodes=64)


@pytest.mark.slow
def test_the_map_follows_a_cue_from_one_unit_to_the_next(relay):
    result = lab.swap(relay, "cue")
    assert list(result.steps) == [1, 2, 3, 4]
    assert result.followed.tolist() == [[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]]
    assert (result.shown == (result.followed == 1)).all()
    assert "in neuron 0 at steps 1 to 2; in neuron 1 at steps 3 to 4" in result.finding


def test_a_stored_but_unused_cue_is_not_shown_although_choices_follow_the_whole_state(relay):
    result = lab.swap(relay, "idle", neurons="h", step=3)
    assert (result.followed, result.verdict) == (1, "not shown")
    assert "donor's group is not shown to matter" in result.finding


def test_naming_only_the_neurons_or_the_step_gives_a_row_or_a_column(relay):
    assert lab.swap(relay, "cue", neurons=1).followed.tolist() == [0, 0, 1, 1]
    assert lab.swap(relay, "cue", step=1).followed.tolist() == [1, 1, 0, 0]


def test_a_choice_that_no_pair_differs_in_cannot_be_told(relay):
    result = lab.swap(relay, "cue", neurons=0, step=1, choice_step=1)
    assert result.verdict == "cannot tell"
    assert np.isnan(result.followed)


def test_a_condition_that_behaviour_makes_has_a_caveat(relay):
    (limit,) = lab.swap(relay, "choice", neurons=1, step=4).limits
    assert "own behaviour" in limit


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"condition": "colour"}, "no condition 'colour'"),
        ({"neurons": 3}, "no neuron 3"),
        ({"neurons": "c"}, "no group of the state 'c'"),
        ({"neurons": []}, "at least one"),
        ({"step": 0}, "into step 0"),
        ({"step": 1.5}, "whole number"),
        ({"event": "go"}, "no event 'go'"),
    ],
)
def test_bad_arguments_are_named(relay, arguments, words):
    with pytest.raises(WorkbenchError, match=words):
        lab.swap(relay, **arguments)


@pytest.mark.parametrize("steps", [None, np.array([0, 2, 4, 9, -1, 3])])
def test_the_plain_runners_actions_are_those_of_its_recordings(relay, steps):
    starts = relay.lab_starts[:6]
    recorded = Runner.actions_at(relay, starts, NO_EDITS, steps)
    np.testing.assert_array_equal(relay.actions_at(starts, NO_EDITS, steps), recorded)


@pytest.mark.slow
def test_the_drivers_actions_are_those_of_its_recordings():
    runner = open_run("racing").runner()
    starts, steps = runner.lab_starts[[0, 0]], np.array([30, 41])
    recorded = runner.moments(starts[:1], "start", 30)
    actions = runner.actions_at(starts, NO_EDITS, steps)
    np.testing.assert_allclose(actions[:1], recorded.action(recorded.activity), atol=1e-4)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-1, 3), max_size=60))
def test_a_four_is_two_couples_of_different_groups_and_shares_no_episode(groups):
    groups = np.array(groups, int)
    fours = draw_fours(groups)
    own = groups[fours]
    assert len(np.unique(fours)) == fours.size
    assert (own >= 0).all()
    assert (own[:, [0, 2]] == own[:, [1, 3]]).all()
    assert (own != own[:, OTHER_GROUP]).all()


@pytest.mark.parametrize("is_discrete", [True, False])
@pytest.mark.parametrize("bias", [0, 0.5, 1])
def test_choices_that_ignore_the_donor_are_not_shown_to_follow_it(is_discrete, bias):
    own = np.tile([[0.0], [0], [1], [1]], (200, 1, 1))
    swapped = (np.random.default_rng(0).random(own.shape) < bias).astype(float)
    score = score_swap(own, swapped, own, is_discrete, 1)
    assert score.followed.value == pytest.approx(0.5, abs=0.05)
    assert score.verdict == "not shown"


def test_a_choice_that_any_donor_reverses_is_not_shown_to_follow_it():
    own = np.tile([[0.0], [0], [1], [1]], (50, 1, 1))
    score = score_swap(own, 1 - own, 1 - own, True, 1)
    assert (score.followed.value, score.verdict) == (1, "not shown")


@given(st.sets(st.integers(0, 12), min_size=1))
@settings(derandomize=True, max_examples=30)
def test_neurons_are_read_as_they_were_written(neurons):
    assert neurons_in(neurons_as_text(tuple(sorted(neurons)))) == tuple(sorted(neurons))


@pytest.mark.slow
def test_a_condition_that_only_the_saved_episodes_have_is_swapped_on_them(tmp_path):
    signals = {"side": lambda env: float(env.unwrapped.cue > 0)}
    run = workbench.record(Relay(), TwoCues, tmp_path / "run", episodes=48, signals=signals)
    result = lab.swap(run, "side", neurons=1, step=3, episodes=40)
    assert (result.followed, result.verdict, result.to_dict()["episodes"]) == (1, "shown", 48)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture", LSTM])
def test_a_click_plays_the_swap_that_was_scored(name):
    run = open_run(name).with_lab_episodes(80)
    runner, part = run.runner(), "c" if name == LSTM else "hidden"
    found = swap_job(run, None, SwapRequest(neurons=part, step=5 if name == LSTM else 1)).result()
    (episode, donor), design = found.cells[0, 0].example, found.design
    key, swap = found.example(0, 0)
    start = runner.start_of(run.study.episode(run, Selection().with_episode(key)))
    assert start == design.starts[episode]
    own, donors = design.choices(runner, np.array([episode, donor]))
    assert own != donors
    assert design.choices(runner, np.array([episode]), runner.edits_for(start, swap)) == donors


@pytest.mark.slow
def test_probe_takes_the_condition_and_sums_the_swap_up_over_seeds():
    values = workbench.probe("capture", only="swap", condition="angle", episodes=100)
    assert values["runs"][0]["swap"]["condition"] == "angle"
    assert "for angle" in values["summary"]["swap"]["what"]


def test_probe_refuses_a_condition_that_no_chosen_method_takes():
    with pytest.raises(WorkbenchError, match="is for swap"):
        open_run("capture").probe(only="memory", condition="speed")


def test_numbered_neurons_are_refused_over_seeds():
    with pytest.raises(WorkbenchError, match="another network"):
        lab.swap("delayed-cue", "cue", neurons=[3])


@pytest.mark.slow
def test_the_map_has_its_japanese():
    run = open_run("capture").with_lab_episodes(100)
    plot = run.study.view("swap").draw([run], Selection())
    assert missing_phrases(plot.note) == []
