"""Rebuilding the carried state from true signals."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from workbench import lab, open_run
from workbench.analysis.methods import measures_of
from workbench.analysis.methods.rebuild import METHOD
from workbench.analysis.rebuild import parse_sets, rebuild_job, sets_text
from workbench.analysis.rebuild_results import Score
from workbench.capture.signals import TRUE_SIGNALS
from workbench.comparison.findings import answers_by_arm
from workbench.comparison.rebuilding import rebuild_over_seeds
from workbench.core.delayed_cue import DelayedCueEnv
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.errors import WorkbenchError
from workbench.core.gym_runner import GymRunner
from workbench.core.rebuilt_state import Rebuild
from workbench.core.traces import signals_now, trace
from workbench.export import translation
from workbench.plots.plot import Points
from workbench.plots.selection import Selection
from workbench.studies.sources import networks_in

STEPS = 5


class Walk(gymnasium.Env):
    """Shows each move of a hidden point, and at last pays for its side.

    With `push`, the agent's action moves the point too.
    """

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, push=0.0, tells=True):
        self.push, self.tells = push, tells

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now, self.place, self.coin = 0, 0.0, self.np_random.normal()
        return self._moved(self.np_random.normal())

    def step(self, action):
        self.now += 1
        reward = float(self.now == STEPS and action == (self.place > 0))
        seen, info = self._moved(0.3 * self.np_random.normal() + self.push * (2 * action - 1))
        return seen, reward, self.now == STEPS, False, info

    def _moved(self, move):
        self.place += move
        info = {"place": self.place, "move": move, "coin": self.coin, "cube": self.place**3}
        info |= {} if self.now else {"first": move}
        return np.array([move], np.float32), info if self.tells else {}


class Integrator:
    def __init__(self, keeps=1.0):
        self.keeps = keeps

    def initial_state(self, n):
        return {"h": np.zeros((n, 2), np.float32)}

    def update(self, observations, state):
        return {"h": np.hstack([self.keeps * state["h"][:, :1] + observations, observations])}

    def action(self, observations, state):
        return (state["h"][:, 0] > 0).astype(int)


def walker(policy=None, episodes=60, **task):
    return GymRunner(lambda: Walk(**task), policy or Integrator(), episodes=episodes)


@pytest.fixture(scope="module")
def rivals():
    return lab.rebuild(walker(), ["place"], rivals=["move", "place+coin", "clock"])


def test_the_signal_that_an_integrator_holds_gives_every_return_back(rivals):
    assert rivals.verdict == "shown"
    assert rivals.returns.tolist() == rivals.unaltered.tolist()


def test_agreement_is_whole_for_the_true_signal_and_not_for_a_constant(rivals):
    assert rivals.agreement == 1
    assert rivals.constant.agreement < 0.8


def test_a_signal_that_is_only_the_observation_is_not_shown(rivals):
    assert rivals.hypotheses[1].verdict == "not shown"


def test_a_set_with_a_signal_that_the_state_lacks_is_not_shown_whatever_its_share(rivals):
    assert (rivals.hypotheses[2].share, rivals.hypotheses[2].verdict) == (1, "not shown")
    assert "not shown to hold coin" in rivals.table().note


def test_a_set_that_only_equals_the_clock_is_not_shown():
    found = rebuild_job(lab.rebuild(walker(), "place").display.run, 0, [["place"]]).result()
    perfect = Score(Rebuild(("clock",)), found.worth.unaltered, 1.0)
    tied = replace(found, scores={**found.scores, ("clock",): perfect})
    assert tied.verdict == "not shown"
    assert "better than the clock alone" in tied.finding


def test_the_search_prefers_the_smallest_set():
    assert lab.rebuild(walker()).signals == ("place",)


def test_the_state_follows_the_altered_episode_and_is_one_step_behind():
    runner = walker(push=0.5)
    changes = [Rebuild(("place",)), workbench.Force(1)]
    played = runner.rollout(runner.lab_starts[:5], changes, record=True)
    assert played.steps["hidden"][:, 0] == pytest.approx(played.steps["place"], abs=1e-4)


def test_at_a_moment_no_other_step_is_edited():
    runner = walker()
    starts = runner.lab_starts[:5]
    before, after = (
        runner.replay(starts, change) for change in (None, Rebuild((), event="start", step=3))
    )
    differs = before.steps["hidden"][:, 0] != after.steps["hidden"][:, 0]
    assert set(before.step_of_row[differs]) == {3, 4}


def test_a_signal_with_gaps_does_not_leave_the_real_memory_in_place():
    result = lab.rebuild(walker(), "first")
    assert result.verdict == "not shown"
    assert "no value at 75% of the steps" in result.finding


def test_products_rebuild_a_state_that_is_a_product():
    signals = {"over": lambda env: env.place / (2 + np.tanh(env.coin))}
    signals["under"] = lambda env: 2 + np.tanh(env.coin)
    runner = GymRunner(Walk, Integrator(), episodes=30, signals=signals)
    errors = []
    for products in (False, True):
        played = runner.replay(runner.lab_starts, Rebuild(("over", "under"), products))
        errors.append(np.abs(played.steps["hidden"][:, 0] - played.steps["place"]).max())
    assert errors[1] < 1e-4 < 0.1 < errors[0]


def test_an_agent_without_memory_has_none_to_rebuild():
    result = lab.rebuild(walker(Integrator(keeps=0)), "place")
    assert (result.verdict, "not shown to use" in result.finding) == ("not shown", True)


def test_a_task_without_signals_cannot_tell():
    result = lab.rebuild(walker(tells=False))
    assert (result.verdict, "no signal" in result.finding) == ("cannot tell", True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"signals": ["wind"]}, "no signal 'wind'"),
        ({"signals": [["place"], ["move"]]}, "as rivals"),
        ({"signals": 3}, "list of names"),
        ({"rivals": ["move"]}, "Name the signals"),
        ({"signals": "place", "rivals": "move"}, "list of sets"),
        ({"products": 2}, "True or False"),
        ({"when": "lunch"}, "no event"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, words):
    with pytest.raises(WorkbenchError, match=words):
        lab.rebuild(walker(episodes=20), **arguments)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.text("a1+,%2B", min_size=1), max_size=3), max_size=3))
def test_any_names_survive_as_text(sets):
    assert parse_sets(sets_text(sets)) == sets


def recorded(folder, push=0.0, keeps_functions=False):
    """Record with `signals=`. Without the functions, it plays as a run that was opened again."""
    signals = {"place": lambda env: env.unwrapped.place, "coin": lambda env: env.unwrapped.coin}
    signals["cube"] = lambda env: env.unwrapped.place**3
    run = workbench.record(
        Integrator(), lambda: Walk(push, False), folder, episodes=90, signals=signals, rendered=0
    )
    if not keeps_functions:
        run.live[1] = replace(run.live[1], signals={})
    return run.with_lab_episodes(60)


@pytest.mark.slow
def test_a_fresh_recording_reads_its_own_functions_again(tmp_path):
    result = lab.rebuild(recorded(tmp_path / "run", 0.2, keeps_functions=True), ["place"])
    assert (result.verdict, result.limits) == ("shown", [])


@pytest.mark.slow
def test_saved_signals_are_used_only_where_that_is_exact(tmp_path):
    run = recorded(tmp_path / "run", push=0.2)
    result = lab.rebuild(run, "place", rivals=["cube", "coin"])
    assert [own.verdict for own in result.hypotheses] == ["shown", "cannot tell", "not shown"]
    assert "Only the saved episodes have" in result.finding
    assert lab.rebuild(run, "cube", step=3).verdict != "cannot tell"


@pytest.fixture(scope="module")
def capture():
    return open_run("capture").with_lab_episodes(200)


@pytest.mark.slow
def test_captures_followers_get_the_kernels_signals(capture):
    runner, rows = capture.runner(), []
    start = runner.lab_starts[:1]
    runner.rollout(
        start, Edits(followers=(lambda now: rows.append(signals_now(TRUE_SIGNALS, now)),))
    )
    expected = trace(runner, start, NO_EDITS, TRUE_SIGNALS).steps["signals"]
    assert np.vstack(rows) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_followers_get_the_entries_that_cartpole_hides():
    runner = open_run("cartpole").runner()
    saved, names = runner.steering_episodes.episode(0), ["cart velocity", "pole angular velocity"]
    signals = trace(runner, saved.episodes["seed"], NO_EDITS, names).steps["signals"]
    assert pytest.approx(np.array([saved.steps[name][:20] for name in names])) == signals[:20].T


@pytest.mark.slow
def test_a_click_plays_the_episode_that_was_scored(capture):
    selection = Selection().with_choices(signals="speed")
    plot = capture.study.view("rebuild").draw([capture], selection)
    opened = next(mark for mark in plot.marks if isinstance(mark, Points)).clicked(0)
    found = rebuild_job(capture, None, [["speed"]]).result()
    episode = capture.study.episode(capture, opened)
    (index,) = np.flatnonzero(found.starts["speed"] == episode.fact("speed"))
    assert episode.fact("reward") == pytest.approx(found.scores[("speed",)].returns[index])


class TwoCues(gymnasium.Env):
    """Shows two signs once, and at last pays for naming the first, and half as much the second."""

    observation_space = gymnasium.spaces.Box(-1, 1, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now, self.signs = 0, self.np_random.choice([-1.0, 1.0], 2)
        return self.signs.astype(np.float32), dict(zip("ab", self.signs, strict=True))

    def step(self, action):
        self.now += 1
        reward = float(self.now == 3) * (action * self.signs) @ [1, 0.5]
        info = dict(zip("ab", self.signs, strict=True))
        return np.zeros(2, np.float32), reward, self.now == 3, False, info


class Keeper:
    def __init__(self, kept):
        self.kept = np.eye(2, dtype=np.float32)[kept]

    def initial_state(self, n):
        return {"h": np.zeros((n, 2), np.float32)}

    def update(self, observations, state):
        return {"h": state["h"] + self.kept * observations}

    def action(self, observations, state):
        return state["h"]


@pytest.mark.slow
def test_seeds_with_different_best_sets_have_one_mean_everywhere():
    seeds = lab.rebuild([GymRunner(TwoCues, Keeper(kept), episodes=60) for kept in (0, 1)])
    assert [result.signals for result in seeds] == [("a",), ("b",)]
    assert seeds.mean == pytest.approx(1, abs=0.01)
    runs = [result.display.run for result in seeds]
    (card,) = answers_by_arm(METHOD.questions(runs[0], 0)[0], runs)
    assert [own.estimate.value for own in card.readings.values()] == [own.share for own in seeds]
    plot = rebuild_over_seeds(runs, Selection())
    means = next(mark for mark in plot.marks if isinstance(mark, Points) and mark.label)
    assert means.x[0] == seeds.mean
    assert means.x[1] == pytest.approx(0.5, abs=0.1)  # the first seed's set, given to both
    for finding in (seeds.finding, plot.finding):
        assert "“a” in 1 of 2 seeds, “b” in 1 of 2 seeds" in finding
    assert translation.missing_phrases(plot.note) == []


@pytest.mark.slow
def test_a_result_plots_its_own_hypotheses():
    result = lab.rebuild(walker(), "place", rivals=[[]], products=True, step=2)
    labels = [label.get_text() for label in result.plot().axes[0].get_yticklabels()]
    assert " ".join(labels[-1].split()) == "place, with products (shown)"


def test_the_finding_has_japanese(rivals):
    missing = translation.missing_phrases(rivals.display.table().note)
    assert set(missing) == {"place", "coin"}  # the task's own names


@pytest.mark.slow
def test_a_cue_that_is_a_word_can_stand_for_the_memory():
    result = lab.rebuild("delayed-cue/elman/seed-0", "Cue", rivals=["outcome"], episodes=100)
    assert (result.signals, result.verdict) == (("cue: right",), "shown")
    assert result.hypotheses[1].verdict != "shown"  # it is told only once the episode is over


class CueInWords(gymnasium.Wrapper):
    """The delayed-cue task, whose `info` holds the cue as a word and no number."""

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return observation, {"cue": info["cue"]}

    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, {"cue": info["cue"]}


@pytest.mark.slow
def test_the_summary_has_the_rebuilt_share_if_the_only_signal_is_a_word():
    policy = workbench.open_run("delayed-cue/elman/seed-0").runner().player().policy
    runner = GymRunner(lambda: CueInWords(DelayedCueEnv()), policy, episodes=40)
    (measure,) = measures_of(run := networks_in(runner).runs[0], methods=["rebuild"])
    assert measure.of([run])[0].estimate.value > 0.9
