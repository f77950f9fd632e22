"""A task's own words: names in its `metadata`, and events and texts in its `info`."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tests.gym.tasks import Cue, Wired, Worded, hide_velocities, named
from tests.gym.test_training import SMALL
from tests.support import trained
from workbench import Episodes, GymRunner, WorkbenchError, open_run, record
from workbench.core.task_names import observation_names_of
from workbench.plots.selection import Selection
from workbench.runs.landmarks import landmarks_of
from workbench.store import parts

SEEDS = np.arange(8)
IS_RIGHT = np.array([Cue().reset(seed=seed)[1]["cue"] > 0 for seed in SEEDS.tolist()])


def drawn(run, name, selection=None):
    (view,) = (view for view in run.study.views if view.name == name)
    return view.draw([run], selection or Selection())


def steps_by_event(episodes):
    return {event.name: event.steps.tolist() for event in episodes.events}


def telling(info_at):
    """Make a task whose `info` at each step after the first comes from a function of the step."""

    class Telling(Cue):
        def step(self, action):
            return *super().step(action)[:4], info_at(self.steps)

    return Telling


@pytest.fixture(params=["played", "saved", "saved in many files"])
def episodes(request, monkeypatch):
    if request.param == "played":
        return GymRunner(Worded, Wired()).rollout(SEEDS, record=True)
    if request.param == "saved in many files":
        monkeypatch.setattr(parts, "_PART_BYTES", 1)
    run = open_run(record(Wired(), Worded, "run", episodes=len(SEEDS)).path)
    return run.study.episodes(run, None)


def test_an_event_is_at_the_first_step_whose_info_names_it(episodes):
    go = 2 + SEEDS % 3
    assert steps_by_event(episodes) == {
        "cue": [0] * len(SEEDS),
        "go": go.tolist(),
        "bonus": np.where(IS_RIGHT, go, -1).tolist(),
        "paid": np.where(IS_RIGHT, 10, -1).tolist(),
    }
    assert steps_by_event(episodes.episode(4))["go"] == [3]


def test_text_in_info_is_a_fact_of_the_episode(episodes):
    assert episodes.episodes["side"].tolist() == np.where(IS_RIGHT, "right", "left").tolist()
    assert episodes.episodes["outcome"].tolist() == np.where(IS_RIGHT, "won", "").tolist()


def test_the_table_and_the_timeline_show_the_words():
    run = record(Wired(), Worded, "run", episodes=2)
    assert "side" in [column.title for column in drawn(run, "episodes").columns]
    for selection in (Selection(episode=1), Selection(seed=31)):
        marks = landmarks_of(run.study.episode(run, selection))
        assert [mark.step for mark in marks if mark.name == "go"] == [3]


def test_a_recording_has_the_names_without_its_code():
    run = open_run(record(Wired(), Worded, "run", episodes=2).path)
    assert run.browser.discrete_actions() == ["left", "{right}"]
    assert [mark.label for mark in drawn(run, "observations").marks] == ["sign", "noise"]
    assert [text for _, text in drawn(run, "actions").y.ticks] == ["left", "{right}"]


def test_a_plain_runner_has_the_names_of_its_actions():
    assert GymRunner(Worded, Wired()).action_names == ["left", "{right}"]


@pytest.mark.slow
def test_a_hidden_entry_is_a_signal_of_its_own_name(tmp_path):
    trained("gym", tmp_path / "run", **SMALL, env=named("Worded"), hide=0)
    run = open_run(tmp_path / "run", trust=True)
    saved = run.study.episodes(run, None)
    assert saved.steps["sign"][0] == saved.steps["cue"][0] != 0
    assert "sign" in run.study.episode(run, Selection(seed=3)).steps
    assert "go" in steps_by_event(saved)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"action_names": ["a", "b", "c"]}, "has 3 names, but the task has 2 actions"),
        ({"observation_names": ["a"]}, "has 1 names, but the task has 2 numbers"),
        ({"action_names": ["a", 2]}, "must hold words .* not 2"),
        ({"action_names": ["a", "a"]}, "'a' twice"),
        ({"action_names": "ab"}, "must be a list of words"),
    ],
)
def test_bad_names_are_refused(metadata, cause):
    with pytest.raises(WorkbenchError, match=cause):
        record(Wired(), type("Task", (Cue,), {"metadata": metadata}), "run", episodes=1)


def test_names_are_dropped_where_a_wrapper_changes_the_space():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.metadata = {"observation_names": list("abcd")}
    assert observation_names_of(hide_velocities(env)) == {}


def test_names_are_counted_through_the_parts_of_an_observation():
    env = Cue()
    env.observation_space = spaces.Dict(a=spaces.Discrete(5), b=spaces.Box(0, 1, (2,)))
    env.metadata = {"observation_names": list("xyz")}
    assert observation_names_of(env) == {"observation/a": ["x"], "observation/b": ["y", "z"]}


def test_huge_and_ever_changing_words_are_bounded():
    task = telling(lambda step: {"event": f"e{step}", f"k{step}": "x", "log": "\0a" * 10**5})
    run = record(Wired(), lambda: task(delay=60), "run", episodes=2)
    saved = run.study.episodes(run, None)
    assert len(saved.events) == 32
    assert sum(fact.dtype.kind == "U" for fact in saved.episodes.values()) == 16
    assert len(saved.episodes["log"][0]) == 80
    assert len(saved.remarks) == 2


def test_words_do_not_replace_what_every_episode_has():
    task = telling(lambda step: {"event": "start", "reward": "big", "length": "long"})
    run = record(Wired(), task, "run", episodes=1)
    saved = run.study.episodes(run, None)
    assert steps_by_event(saved) == {"env_start": [1]}
    assert [saved.fact(name) for name in ("reward", "env_reward", "env_length")] == [
        1,
        "big",
        "long",
    ]


def test_trials_take_words_and_events():
    trials = Episodes.from_trials(
        hidden=np.ones((3, 5, 2)), signals={"side": list("lrl")}, events={"go": [4, -1, np.nan]}
    )
    assert trials.episodes["side"].tolist() == ["l", "r", "l"]
    assert steps_by_event(Episodes.from_arrays(trials.as_arrays())) == {"go": [4, -1, -1]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"events": {"go": [5, 0, 0]}}, "must give a step within each"),
        ({"events": {"go": [0.5, 0, 0]}}, "must give a step within each"),
        ({"events": {"go": [1]}}, "must give a step within each"),
        ({"events": {"end": [0, 0, 0]}}, "cannot be named"),
        ({"signals": {"side": ["l", "r"]}}, "one for each of the 3 episodes"),
    ],
)
def test_bad_words_and_events_of_trials_are_refused(given, cause):
    with pytest.raises(WorkbenchError, match=cause):
        Episodes.from_trials(hidden=np.ones((3, 5, 2)), **given)
