"""A changed task at the user's own values, for a run and a sweep, and its episodes."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

import workbench
from tests.gym.tasks import Cue, Wired
from workbench import Forget, WorkbenchError, lab, open_run
from workbench.analysis.generalisation import generalisation_job
from workbench.comparison.side_by_side import Pair, Side
from workbench.export import translation
from workbench.plots.logarithmic import with_linear_x
from workbench.plots.selection import Selection
from workbench.runs.task_values import parse_values, values_text

FEW = 20


class Varied(Cue):
    """Wired wins every episode, unless an argument takes the reward away."""

    def __init__(self, delay=4, pays: Literal["all", "half"] = "all", muted=False, fee=0, cap=None):
        if delay < 0:
            raise ValueError("a delay cannot be negative")
        super().__init__(delay)
        self.prize = min((1 if pays == "all" else 0.5) * (not muted) - fee, cap or 1)

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward * self.prize, *rest


def limited(delay=4):
    return TimeLimit(Cue(delay), 10)


def recorded(make_env, folder):
    run = workbench.record(Wired(), make_env, out=folder / "run", episodes=3, rendered=0)
    return run.with_lab_episodes(FEW)


@pytest.fixture
def run(tmp_path):
    return recorded(Varied, tmp_path)


def drawn(runs, name="generalisation", **choices):
    return runs[0].study.view(name).draw(runs, Selection().with_choices(**choices))


def clickable(plot):
    return [mark for mark in plot.marks if getattr(mark, "clicked", None)]


@pytest.mark.parametrize("text", ["10,40,200", " 10 40; 2e2 ", "[10, 40.0, 200,]", "10、40、200"])
def test_any_separator_will_do(text):
    assert parse_values(text) == [10, 40, 200]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-999, 999) | st.sampled_from([0.25, "left", "true"]), unique=True))
def test_values_are_read_as_they_are_written(values):
    assert parse_values(values_text(values[:40])) == values[:40]


@pytest.mark.parametrize(
    ("setting", "values", "message"),
    [
        ("delay", "10, 10.0", "10 is given twice"),
        ("delay", range(41), "at most 40 values"),
        ("delay", "1,000", "write 1000"),
        ("delay", "nan", "must be finite"),
        ("delay", ",,", "holds no value"),
        ("delay", "a/b", "neither a number nor a word"),
        ("delay", [-1], "a delay cannot be negative"),
        ("muted", "maybe", "true or false"),
        ("muted", "yes, true", "given twice"),
    ],
)
def test_bad_values_get_a_plain_message(run, setting, values, message):
    with pytest.raises(WorkbenchError, match=message):
        lab.generalise(run, setting, values)


@pytest.mark.parametrize(
    ("setting", "values", "returns"),
    [
        ("pays", (), {"all": 1, "half": 0.5}),
        ("muted", (), {"false": 1, "true": 0}),
        ("muted", [True], {"true": 0}),
        ("fee", [0.25, 0], {0: 1, 0.25: 0.75}),
        ("cap", [None, 0.5], {"None": 1, "0.5": 0.5}),
        ("cap", "none 0.5", {"None": 1, "0.5": 0.5}),
    ],
)
def test_any_kind_of_argument_can_be_changed(run, setting, values, returns):
    result = lab.generalise(run, setting, values)
    assert dict(zip(result.values.tolist(), result.returns, strict=True)) == returns
    assert result.verdict == "shown"


def test_a_refused_value_is_named_beside_the_others(run):
    result = lab.generalise(run, "delay", np.array([8, -1]))
    assert "At delay = -1, the task cannot be played" in result.finding
    np.testing.assert_array_equal(result.returns, [np.nan, 1])


def test_a_time_limit_is_not_taken_for_forgetting(tmp_path):
    run = recorded(limited, tmp_path)
    cut = lab.generalise(run, "delay", [8, 40])
    assert (cut.verdict, cut.returns.tolist()) == ("cannot tell", [1, 0])
    assert "At delay = 40, a time limit cut up to 100%" in cut.finding
    lifted = lab.generalise(run, "delay", [8, 40], max_steps=50)
    assert (lifted.verdict, lifted.returns.tolist()) == ("not shown", [1, 1])


@pytest.mark.parametrize(
    ("values", "is_logarithmic"),
    [("10 40 200", True), ("2 8 30", True), ("4 8 30", False), ("0 10 200", False), ("", False)],
)
def test_values_over_decades_get_a_logarithmic_axis(run, values, is_logarithmic):
    assert drawn([run], values=values).x.is_logarithmic == is_logarithmic


def test_the_screen_puts_points_and_ticks_at_their_logarithms(run):
    plot = with_linear_x(drawn([run], values="10 100"))
    assert list(clickable(plot)[0].x) == [1, 2]
    assert plot.x.ticks[-1] == (2, "100")


def test_a_click_opens_an_episode_of_that_value_until_another_is_selected(run):
    selection = clickable(drawn([run], values="2 30"))[0].clicked(1)
    saved = TypeAdapter(Selection).validate_json(TypeAdapter(Selection).dump_json(selection))
    assert run.study.episode(run, saved).total_steps == 31
    assert run.study.episode(run, selection.with_episode(0)).total_steps == 5


@pytest.mark.parametrize("name", ["activity", "actions", "trajectories", "intervention"])
def test_a_view_of_the_episode_plays_the_changed_task_and_says_so(run, name):
    selection = run.browser.on_changed_task(Selection(), [("delay", 30)])
    plot = Side(run, selection).draw(run.study.view(name))
    assert plot.steps == 31
    assert plot.note.startswith("This episode is on a changed task: delay = 30.")


def test_another_view_says_that_its_task_is_unchanged(run):
    selection = run.browser.on_changed_task(Selection(), [("delay", 30)])
    assert "unchanged task" in Side(run, selection).draw(run.study.view("episodes")).note


def test_a_saved_episode_never_passes_for_one_on_a_changed_task(run):
    with pytest.raises(WorkbenchError, match="needs a seed"):
        Side(run, Selection(task_changes=(("delay", "30"),))).draw(run.study.view("activity"))


def test_both_of_a_pair_play_the_changed_task(run):
    selection = run.browser.on_changed_task(Selection(), [("delay", 30)])
    pair = Pair.of(Side(run, selection), run, None, Forget(3, 3))
    assert pair.a.episode.total_steps == pair.b.episode.total_steps == 31


def test_a_command_names_the_episodes_task(run):
    page = workbench.figure("actions", run, episode=1, settings={"task.delay": 30})
    assert page.axes[0].get_xlim()[1] == 30.5
    with pytest.raises(WorkbenchError, match="this figure shows none"):
        workbench.figure("generalisation", run, settings={"task.delay": 30})


@pytest.mark.parametrize(("setting", "value"), [("speed", "0.8"), ("bounce", "0.5")])
def test_captures_episode_is_the_one_that_the_plot_counted(setting, value):
    run = open_run("capture").with_lab_episodes(FEW)
    returns = generalisation_job(run, None, setting, value).result().returns[0]
    selection = clickable(drawn([run], setting=setting, values=value))[0].clicked(0)
    assert run.study.episode(run, selection).fact("reward") == np.sort(returns)[FEW // 4]


@pytest.mark.slow
def test_racings_drive_holds_its_actions_as_the_changed_task_says():
    run = open_run("racing")
    selection = run.browser.on_changed_task(Selection(), [("held_steps", 19)])
    actions = run.study.episode(run, selection).steps["action"]
    assert set((np.flatnonzero(np.diff(actions, axis=0).any(axis=1)) + 1) % 19) == {0}


@pytest.mark.slow
@pytest.mark.parametrize("choices", [{"values": "0.1 0.9 2"}, {"values": "0.9 fast"}])
def test_a_sweep_has_each_arms_mean_and_each_seeds_dots(experiment, choices):
    runs = [run.with_lab_episodes(FEW) for run in workbench.open_runs(experiment)]
    plot = drawn(runs, "generalisation-seeds", **choices)
    own = [lab.generalise(run, "speed", choices["values"]).returns for run in runs]
    own = [returns[np.isfinite(returns)] for returns in own]
    np.testing.assert_allclose([dots.y for dots in clickable(plot)], own)
    mean = next(mark for mark in plot.marks if mark.label == "base (n = 2)")
    assert set(mean.y[np.isfinite(mean.x)]) == set(np.mean(own[:2], axis=0))
    assert clickable(plot)[1].clicked(0).opens_run == str(runs[1].path)
    assert translation.missing_phrases(plot.note) == []


def test_the_plot_says_if_the_episode_on_show_ends_otherwise(run):
    selection = clickable(drawn([run], values="30"))[0].clicked(0)
    view = run.study.view("generalisation")
    assert "Played again" not in view.draw([run], selection).note
    job = view.needs(run, selection)
    job.keep(replace(job.result(), returns=job.result().returns - 1))
    assert "scores 1. This plot counts 0." in view.draw([run], selection).note
