"""TensorBoard's event files, written by TensorBoard's own writer."""

from pathlib import Path

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from tests.logs.support import import_, metrics, refusal, scores
from workbench import open_run


def write_events(path, points, started=1.7e9, as_tensors=False):
    """`points` are (step, tag, value)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for second, (step, tag, value) in enumerate(points):
            event = Event(wall_time=started + second, step=step)
            if as_tensors:
                event.summary.value.add(tag=tag, tensor=make_tensor_proto(value))
            else:
                event.summary.value.add(tag=tag, simple_value=value)
            RecordWriter(file).write(event.SerializeToString())
    return path


def rewards_at(*steps):
    return [(step, "reward", step / 10) for step in steps]


def test_without_tensorboard_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setattr("workbench.importers.events.find_spec", lambda name: None)
    assert "CSV download" in refusal(write_events("events.out.tfevents.1", rewards_at(10)))


def test_each_tag_keeps_its_own_steps():
    write_events(
        "log/events.out.tfevents.1", [*rewards_at(10, 20), (15, "step", 7), (5, "loss", 3)]
    )
    import_("log")
    run = open_run("out")
    assert run.series("loss")["steps"].tolist() == [5]
    assert run.series("step")["values"].tolist() == [7]
    assert run.series()["steps"].tolist() == [10, 20]


def test_tensorflow_2s_scalars_are_read_and_other_tensors_are_named():
    points = [(1, "return", np.float32(2)), (2, "return", np.float64(3)), (2, "image", np.ones(4))]
    report = import_(write_events("events.out.tfevents.1", points, as_tensors=True))
    assert metrics()["reward"] == [2, 3]
    assert "not scalars were left out, such as image" in report


def test_a_resumed_run_drops_the_points_that_it_repeated():
    write_events(
        "log/events.out.tfevents.9", [(10, "reward", 1), (20, "reward", 2), (30, "reward", 9)]
    )
    write_events(
        "log/events.out.tfevents.10", [(20, "reward", 3), (30, "reward", 4)], started=1.8e9
    )
    assert "resumes from a checkpoint" in import_("log")
    assert metrics()["reward"] == [1, 3, 4]


def test_where_the_steps_start_again_the_axis_is_time():
    report = import_(write_events("events.out.tfevents.1", rewards_at(10, 20, 10, 20)))
    assert "steps fall from 20 to 10, so the axis is seconds" in report
    assert metrics()["reward"] == [1, 2, 1, 2]


def test_points_that_workers_logged_out_of_order_are_all_kept():
    import_(write_events("events.out.tfevents.1", rewards_at(10, 30, 20, 40)))
    assert metrics()["reward"] == [1, 2, 3, 4]


def test_folders_of_events_are_seeds_by_their_names():
    for method, reward in (("dqn", 1), ("ppo", 5)):
        for seed in (3, 4):
            write_events(f"tb/{method}_{seed}/events.out.tfevents.1", [(1, "score", reward + seed)])
    import_("tb")
    assert scores() == {"dqn": {3: 4, 4: 5}, "ppo": {3: 8, 4: 9}}


@pytest.mark.parametrize("lost", [1, 5, 30, 40])
def test_a_half_written_last_record_is_left_out_and_mentioned(lost):
    path = write_events("events.out.tfevents.1", rewards_at(10, 20, 30))
    path.write_bytes(path.read_bytes()[:-lost])
    assert "is unfinished, and was left out" in import_(path)
    assert metrics()["reward"] == [1, 2]


def test_a_flipped_bit_never_changes_a_number_silently():
    path = write_events("events.out.tfevents.1", rewards_at(10, 20, 30))
    whole = path.read_bytes()
    for index in range(12, len(whole), 5):
        path.write_bytes(whole[:index] + bytes([whole[index] ^ 4]) + whole[index + 1 :])
        assert "is corrupt" in refusal(path)


def test_with_no_obvious_reward_the_tags_are_listed():
    path = write_events("events.out.tfevents.1", [(1, "loss", 1), (1, "accuracy", 2)])
    assert "--reward: loss, accuracy" in refusal(path)
    import_(path, "--reward", "accuracy")
    assert metrics()["reward"] == [2]


def test_a_new_start_whose_first_episode_is_longer_is_no_resume():
    first = [(step, "reward", 10) for step in range(20, 3000, 100)]
    second = [(step, "reward", 90) for step in range(31, 3000, 100)]
    import_(write_events("events.out.tfevents.1", first + second))
    assert metrics()["reward"] == [10] * 30 + [90] * 30


def test_a_resume_within_one_file_drops_the_points_that_it_repeated():
    points = [(step, "reward", 1) for step in range(1, 11)]
    points += [(step, "reward", 9) for step in range(6, 11)]
    import_(write_events("events.out.tfevents.1", points))
    assert metrics()["reward"] == [1] * 5 + [9] * 5


def test_scalars_without_steps_are_counted_as_episodes():
    import_(write_events("events.out.tfevents.1", [(0, "reward", n) for n in range(1000)]))
    assert scores() == {"out": {0: 949.5}}


def test_the_subfolders_of_add_scalars_and_add_hparams_are_no_runs():
    write_events("log/events.out.tfevents.1", [(1, "loss", 1)])
    write_events("log/1700000000.123/events.out.tfevents.1", [(0, "hparam/score", 1)])
    for agent in (0, 1):
        write_events(f"log/reward_agent_{agent}/events.out.tfevents.1", [(1, "reward", agent + 5)])
    import_("log", "--reward", "reward_agent_1")
    assert scores() == {"out": {0: 6}}
    assert metrics()["reward_agent_0"] == [5]
