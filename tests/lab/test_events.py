"""Derived events, and views of one episode that count their steps from an event."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gym.tasks import Cue, Wired, Worded
from tests.gym.test_task_words import IS_RIGHT, drawn
from workbench import Episodes, GymRunner, Steer, WorkbenchError, open_run, record
from workbench.analysis.alignment import event_names
from workbench.analysis.probe_data import probe_data
from workbench.cli import main
from workbench.comparison.side_by_side import Pair, Side
from workbench.core.events import event_steps, events_of
from workbench.core.messages import cautions_in
from workbench.plots.plot import HeatMap
from workbench.plots.selection import Selection

NAN = np.nan
RIGHT, LEFT = int(IS_RIGHT.argmax()), int(IS_RIGHT.argmin())  # seeds, and so saved episodes


def episodes_with(name, *traces):
    lengths = np.array(list(map(len, traces)))
    return Episodes(lengths, {name: np.concatenate(traces).astype(float)}, {})


def derived(name, *traces):
    events = events_of(episodes_with(name, *traces))
    return {name: steps.tolist() for name, steps in events.items() if name not in ("start", "end")}


def aligned(event, **fields):
    return Selection(**fields).with_choices(align=event)


@pytest.fixture
def run():
    return record(Wired(), Worded, "run", episodes=8)


@pytest.mark.parametrize(
    ("traces", "events"),
    [
        ([[0, 0, 1, 1, 0], [0, 0, 0], [0, -1, -1]], {"x on": [2, -1, 1], "x off": [4, -1, -1]}),
        ([[NAN, NAN, 0.3, 0.2, NAN], [0.1, NAN]], {"x on": [2, 0], "x off": [4, 1]}),
        ([[1, 1, 1, 0]], {"x off": [3]}),
        ([[0, 0, 0], [1, 1, 1]], {}),  # a constant cue
        ([[0, 1, 2, 3]], {}),  # a clock
        ([[2, 1, 0, -1]], {}),
        ([[NAN, 1, 1, 1]], {}),  # the first info lacks it
    ],
)
def test_a_signal_that_switches_is_an_event(traces, events):
    assert derived("x", *traces) == events


@pytest.mark.parametrize(
    ("traces", "steps"),
    [
        ([[0, 0, 0, 1], [0, 0], [0, -1], [1], [1, 0, 0]], [3, -1, 1, 0, 0]),
        ([[-0.1, -0.1, 5, -0.1], [-1, -1, -1, 0], [5, -0.1, -0.1]], [2, 3, 0]),
        ([[0, 0, 0, 1], [0, 0, 1, 1, 1, 1], [1, 1, 0, 0, 0]], [3, 2, 0]),
        ([[1, 1, 1, 1]], None),
        ([[0.1, 0.4, 0.2, 0.3, 0.5]], None),
    ],
)
def test_a_rare_reward_is_an_event(traces, steps):
    assert derived("reward", *traces).get("reward") == steps


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from(["x", "reward"]),
    st.lists(st.lists(st.sampled_from([0, 1, -1, 0.5]), min_size=1, max_size=6), min_size=1),
)
def test_an_episode_has_the_same_events_alone_as_among_others(name, traces):
    together = events_of(episodes_with(name, *traces))
    alone = [episodes_with(name, trace) for trace in traces]
    assert together.keys() == {event for episode in alone for event in events_of(episode)}
    for event, steps in together.items():
        assert steps.tolist() == [event_steps(episode, event)[0] for episode in alone]


def test_views_probes_and_steering_offer_the_same_events(run):
    names = event_names(run, Selection())
    assert set(names) == {"start", "cue", "go", "bonus", "paid", "reward", "end"}
    assert list(probe_data(run, 1).events) == list(run.runner().events) == names


def test_steering_stays_in_mid_episode_unless_an_event_is_named(run):
    for runner in (run.runner(), GymRunner(Worded, Wired(), episodes=8)):
        assert runner.moment_of(None, None) == ("start", 5)


@pytest.mark.parametrize(("seed", "pushed"), [(RIGHT, [2 + RIGHT % 3]), (LEFT, [])])
def test_a_push_comes_at_the_event_if_the_episode_has_it(run, seed, pushed):
    push = Steer((9, 0, 0, 0), 1, event="Bonus")
    before, after = (run.runner().replay(seed, change).steps["hidden"] for change in (None, push))
    assert np.flatnonzero(before[:, 0] != after[:, 0]).tolist() == pushed


def test_steering_says_that_it_cannot_find_an_event_of_the_users_own_signal():
    late = {"late": lambda env: env.steps > 4}
    runner = record(Wired(), Cue, "run", episodes=3, signals=late).runner()
    with pytest.raises(WorkbenchError, match="Only the saved episodes have late"):
        runner.moments(np.arange(3), "late on", 0)


@pytest.mark.parametrize("view", ["signals", "observations", "actions", "reward", "activity"])
def test_an_aligned_view_counts_its_steps_from_the_event(run, view):
    plain, moved = (
        drawn(run, view, Selection(episode=1)),
        drawn(run, view, aligned("go", episode=1)),
    )
    assert moved.cursor.positions.tolist() == list(range(-3, 8))
    assert moved.x.limits == (-3.5, 7.5)
    assert [text for _, text in moved.x.ticks] == ["−2", "0", "2", "4", "6"]
    for before, after in zip(plain.marks, moved.marks, strict=True):
        np.testing.assert_array_equal(after.x, np.subtract(before.x, 3))


def test_an_episode_without_the_event_says_so(run):
    plot = drawn(run, "reward", aligned("bonus", episode=LEFT))
    assert plot.x.label == "Step"
    assert "no event “bonus”" in cautions_in(plot.note)


def test_an_unknown_event_is_refused(run):
    with pytest.raises(WorkbenchError, match="no event 'og'; choose from start, cue"):
        drawn(run, "reward", aligned("og"))


def test_two_episodes_are_each_aligned_to_their_own_event(run):
    pair = Pair(Side(run, aligned("go", episode=0)), Side(run, aligned("go", episode=2)))
    plot = pair.draw(run.study.view("activity"))
    spans = {mark.x for mark in plot.marks if isinstance(mark, HeatMap)}
    assert spans == {(-2.5, 8.5), (-4.5, 6.5)}
    assert plot.cursor.positions[2] == 0


def test_two_episodes_are_not_aligned_if_one_lacks_the_event(run):
    sides = (Side(run, aligned("bonus", episode=index)) for index in (RIGHT, LEFT))
    plot = Pair(*sides).draw(run.study.view("reward"))
    assert plot.x.limits == (-0.5, 10.5)
    assert "B has no event “bonus”" in cautions_in(plot.note)


@pytest.mark.slow
def test_the_exported_numbers_count_from_the_event(run):
    main(["figure", "reward", "run", "--episode", "1", "--set", "align=go", "--out", "r.png"])
    with open("r.csv", encoding="utf-8-sig") as file:
        assert [float(row["x"]) for row in csv.DictReader(file)] == list(range(-3, 8))


def test_capture_aligns_its_steps_to_the_vanishing_and_leaves_other_axes_alone():
    run = open_run("capture")
    selection = aligned("vanishing")
    first_unseen = int(
        np.argmin(run.study.episode(run, selection).steps["observation"].any(axis=1))
    )
    plot = drawn(run, "q-values", selection)
    assert event_names(run, selection) == ["start", "vanishing", "end"]
    assert plot.cursor.positions[first_unseen] == plot.frame(first_unseen)[0].x[0] == 0
    assert drawn(run, "agent-path", selection).x == drawn(run, "agent-path").x


def test_racing_aligns_its_traces_to_the_end():
    run = open_run("racing")
    assert drawn(run, "speed", aligned("end")).marks[0].x[-1] == 0
