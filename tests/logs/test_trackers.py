"""The logs of W&B, Sacred, MLflow and other trainers, laid out as those tools write them."""

import json

import openpyxl
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from tests.logs.support import arms, import_, metrics, refusal, scores, write
from tests.logs.test_events import rewards_at, write_events


@pytest.mark.parametrize(
    ("column", "axis"), [("env_step", "steps"), ("frames", "frames"), ("samples", "samples")]
)
def test_a_wandb_chart_keeps_its_own_axis(column, axis):
    rows = "".join(f"{2048 * (row + 1)},{row},{row + 0.5}\n" for row in range(3))
    report = import_(write("chart.csv", f"{column},sky-1 - _step,sky-1 - train/reward\n{rows}"))
    assert f"against {axis}." in report
    assert metrics()[axis] == [2048, 4096, 6144]


@pytest.mark.parametrize("purge_step", [0, 250])
def test_points_after_a_purge_step_are_left_out_as_tensorboard_leaves_them(purge_step):
    write_events("tb/events.out.tfevents.1", rewards_at(100, 200, 300, 400))
    resumed = write_events("tb/events.out.tfevents.2", rewards_at(450, 550), started=1.8e9)
    points = resumed.read_bytes()
    start = Event(wall_time=1.8e9, step=purge_step, session_log=SessionLog(status=SessionLog.START))
    with resumed.open("wb") as file:
        for event in (Event(wall_time=1.8e9, file_version="brain.Event:2"), start):
            RecordWriter(file).write(event.SerializeToString())
        file.write(points)
    import_("tb")
    theirs = EventAccumulator("tb").Reload().Scalars("reward")
    assert metrics()["steps"] == [point.step for point in theirs]
    assert 300 not in metrics()["steps"]


@pytest.mark.parametrize(
    "tag", ["test/reward", "test_return_mean", "Environment/Cumulative Reward", "reward/reward"]
)
def test_each_trainers_usual_reward_needs_no_option(tag):
    rivals = ("train/reward", "return_mean", "Policy/Extrinsic Reward")
    points = [(step, name, step * (name == tag)) for step in (1, 2) for name in (*rivals, tag)]
    import_(write_events("events.out.tfevents.1", points))
    assert metrics()["reward"] == [1, 2]


def test_sample_factorys_hidden_folder_is_read():
    write_events("train_dir/exp/.summary/0/events.out.tfevents.1", rewards_at(10, 20))
    write_events("train_dir/exp/.backup/events.out.tfevents.1", rewards_at(30))
    import_("train_dir")
    assert metrics()["reward"] == [1, 2]


def test_a_table_beside_events_with_the_same_rewards_is_one_run():
    write("model/log.csv", "update,frames,return_mean\n1,100,0.1\n2,200,0.2\n")
    write_events(
        "model/events.out.tfevents.1", [(100, "return_mean", 0.1), (200, "return_mean", 0.2)]
    )
    assert "in 1 run" in import_("model")
    assert metrics()["frames"] == [100, 200]


def test_seeds_in_columns_are_runs_and_their_mean_is_none():
    header = "env_step,rew,rew:shaded,rew:seed_0/test_rew.csv,rew:seed_1/test_rew.csv\n"
    import_(write("test_rew_2seeds.csv", header + "0,2,1,1,3\n10,5,1,4,6\n"))
    assert list(scores().values()) == [{0: 4, 1: 6}]


def test_copies_of_a_sheet_are_no_seeds():
    workbook = openpyxl.Workbook()
    for title in ("Data (2)", "Data (3)"):
        sheet = workbook.create_sheet(title)
        for row in (["episode", "reward"], [1, 5], [2, 6]):
            sheet.append(row)
    workbook.save("book.xlsx")
    import_("book.xlsx")
    assert [len(arm["seeds"]) for arm in arms().values()] == [1, 1]


def test_sacreds_runs_are_seeds_by_their_config():
    for number, seed in enumerate((11, 12), start=1):
        write(f"sacred/{number}/config.json", json.dumps({"seed": seed, "lr": 0.1}))
        write(f"sacred/{number}/run.json", json.dumps({"command": "main"}))
        logged = {"return": {"steps": [10, 20], "values": [0, number]}}
        write(f"sacred/{number}/metrics.json", json.dumps(logged))
    import_("sacred")
    assert list(scores().values()) == [{11: 1, 12: 2}]


def test_pymarls_info_has_each_series_steps_beside_it():
    values = [{"py/object": "numpy.float64", "value": 1.5}, 2.5]
    import_(write("info.json", json.dumps({"return_mean": values, "return_mean_T": [10, 30]})))
    assert (metrics()["steps"], metrics()["reward"]) == ([10, 30], [1.5, 2.5])


def write_mlflow_run(letter, seed, lines, stage="active"):
    folder = f"mlruns/0/{letter * 32}"
    write(f"{folder}/meta.yaml", f"lifecycle_stage: {stage}\nrun_name: ppo\n")
    write(f"{folder}/params/seed", str(seed))
    write(f"{folder}/metrics/train/episode_reward", lines)


def test_mlflows_runs_are_seeds_and_a_deleted_one_is_skipped():
    for letter, seed, stage in (("a", 3, "active"), ("b", 4, "active"), ("c", 5, "deleted")):
        write_mlflow_run(letter, seed, f"1700000000000 0 0\n1700000002000 {seed} 100\n", stage)
    assert "deleted in MLflow" in import_("mlruns")
    assert list(scores().values()) == [{3: 3, 4: 4}]


def test_a_damaged_mlflow_metric_is_named():
    write_mlflow_run("a", 0, "1700000000000 high\n")
    assert "episode_reward" in refusal("mlruns")
