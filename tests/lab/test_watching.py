"""A network that watches its own episodes has its own states, and any other can watch them too."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from tests.gym.projects import edit, project
from workbench import GymRunner, WorkbenchError, open_run, record
from workbench.core.edits import Edits
from workbench.core.watching import TaskDescription, compare_tasks

CUE = "delayed-cue/gru/seed-0"


class Echo:
    """Its neurons are the last action and the last reward."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 2))}

    def update(self, observations, state, previous):
        return {"h": np.column_stack([previous.action, previous.reward]).astype(float)}

    def action(self, observations, state):
        return np.zeros(len(observations), int)


class Leaning:
    def initial_state(self, n):
        return {"h": np.zeros((n, 4))}

    def update(self, observations, state):
        return {"h": state["h"] / 2 + observations}

    def action(self, observations, state):
        return (state["h"][:, 2] > 0).astype(int)


def followed(player, watching, starts):
    watcher, seen = watching.watcher(), []
    player.rollout(starts, Edits(followers=(lambda now: seen.append(watcher.see(now)),)))
    return np.stack([watched.carried for watched in seen], axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture", CUE, "delayed-cue/lstm/seed-0"])
def test_a_network_that_watches_itself_has_its_own_activity(name):
    runner = open_run(name).runner()
    starts = runner.other_starts(70)  # more than one batch
    watched, played = runner.watch(runner.show(starts)), runner.replay(starts)
    assert watched.lengths.tolist() == played.lengths.tolist()
    np.testing.assert_allclose(watched.steps["hidden"], played.steps["hidden"], atol=1e-3)


@pytest.mark.slow
def test_a_driver_that_watches_itself_carries_its_own_state():
    runner = open_run("racing").runner()
    track, held = runner.lab_starts[:1], runner.model.config.training.held_steps
    watched = runner.watch(runner.show(track, most_steps=12))
    own = runner.carried_states(track)[0, held * np.arange(1, 13)]
    np.testing.assert_allclose(watched.steps["carried"], own, atol=0.02)


def test_a_watcher_is_told_the_players_actions_which_the_player_does_not_take():
    player = GymRunner("CartPole-v1", Leaning())
    watched = GymRunner("CartPole-v1", Echo()).watch(player.show(np.array([3]), most_steps=20))
    actions = player.replay(np.array([3])).steps["action"]
    expected = [[0, 0], *([action, 1] for action in actions[:19])]
    assert watched.steps["hidden"].tolist() == expected


def test_watching_step_by_step_gives_the_same_states():
    player, other = (GymRunner("CartPole-v1", policy) for policy in (Leaning(), Echo()))
    watched = other.watch(player.show(np.array([3])))
    assert followed(player, other, [3])[0].tolist() == watched.steps["carried"].tolist()


def test_a_watcher_keeps_its_own_modules_within_the_players_episode():
    for name, gain in (("a", 1), ("b", 2)):
        folder = project(name)
        edit(folder / "model.py", "GAIN = 1", f"GAIN = {gain}")
        edit(folder / "agent.py", "GAIN * WEIGHT", "__import__('model').GAIN * WEIGHT")
        record(f"{name}/agent.py:Policy", f"{name}/task.py:Task", f"run-{name}", 2)
    player, other = (open_run(f"run-{name}", trust=True).runner() for name in "ab")
    assert np.abs(followed(player, other, [0])).ravel().tolist() == [2, 2, 2]


def test_a_recording_has_no_untrained_network():
    run = record(Leaning(), "CartPole-v1", "run", 1, rendered=0)
    assert run.lab_setup.untrained_runner() is None


@pytest.mark.parametrize("part", ["observation", "action"])
def test_tasks_with_different_spaces_are_refused(part):
    task = TaskDescription(spaces.Discrete(2), spaces.Discrete(2))
    other = replace(task, **{f"{part}_space": spaces.Discrete(3)})
    with pytest.raises(WorkbenchError, match=rf"a and b .* {part}s differ: Discrete\(2\) and"):
        compare_tasks({"a": task, "b": other})


def test_a_setting_that_differs_is_named():
    task = open_run("capture").runner().describe_task()
    other = replace(task, settings={**task.settings, "blank": "object"})
    assert compare_tasks({"a": task, "b": other}) == "Their tasks differ in blank (all / object)."


def test_equal_tasks_need_no_words():
    tasks = {seed: open_run(CUE[:-1] + seed).runner().describe_task() for seed in "01"}
    assert compare_tasks(tasks) == ""
