"""Files that hold several runs."""

import json
import zipfile

import openpyxl
import pytest

from tests.logs.support import arms, import_, metrics, refusal, scores, write
from workbench import open_run


def long_table():
    lines = ["Task,Method,Seed,Step,Return"]
    for step in (10, 20):
        for task, base in (("maze", 0), ("swing", -500)):
            for method, gain in (("dqn", 0), ("ppo", 30)):
                lines += [f"{task},{method},{seed},{step},{base + gain + seed}" for seed in (4, 7)]
    return write("all.csv", "\n".join(lines))


def test_a_long_table_gives_a_run_for_each_task_method_and_seed():
    import_(long_table())
    assert scores() == {
        "maze/dqn": {4: 4, 7: 7},
        "maze/ppo": {4: 34, 7: 37},
        "swing/dqn": {4: -496, 7: -493},
        "swing/ppo": {4: -466, 7: -463},
    }


def test_each_method_is_set_against_the_first_on_its_own_task():
    import_(long_table())
    found = arms()
    assert found["swing/dqn"]["difference"]["verdict"] == "different environments"
    assert found["swing/ppo"]["difference"]["baseline"] == "swing/dqn"
    assert found["swing/ppo"]["difference"]["mean"] == 30


@pytest.mark.parametrize(
    "rows", ["1,0.1,1 1,0.2,5 2,0.1,2 2,0.2,6", "1,0.1,1 2,0.1,2 1,0.2,5 2,0.2,6"]
)
def test_runs_that_differ_in_a_setting_are_not_mixed(rows):
    report = import_(write("all.csv", "\n".join(["step,lr,reward", *rows.split()])))
    assert "split into runs by lr" in report
    assert scores() == {"lr=0.1": {0: 2}, "lr=0.2": {0: 6}}


def test_a_wandb_chart_of_two_runs_gives_two():
    header = '"Step","calm-owl - reward","calm-owl - reward__MIN","red-fox - reward"'
    import_(write("chart.csv", f'{header}\n"1","1","1",""\n"2","2","2","8"\n"3","","","9"\n'))
    assert scores() == {"calm-owl": {0: 2}, "red-fox": {0: 9}}


def test_a_wandb_history_is_plotted_against_the_environments_steps():
    header = ",_step,_runtime,_timestamp,global_step,charts/episodic_return,losses/value_loss"
    import_(write("history.csv", f"{header}\n0,0,2,1.7e9,500,9,\n1,1,3,1.7e9,512,,0.5\n"))
    assert (metrics()["steps"], metrics()["reward"]) == ([500], [9])
    assert open_run("out").series("losses/value_loss")["steps"].tolist() == [512]


def test_a_column_for_each_seed():
    import_(write("wide.csv", "step,seed 3,seed 5\n1,0,0\n2,30,50\n"))
    assert scores() == {"out": {3: 30, 5: 50}}


def test_a_row_for_each_value_of_each_tag():
    import_(write("tags.csv", "step,tag,value\n1,loss,9\n1,reward,1\n2,reward,2\n2,loss,8\n"))
    assert metrics() == {"steps": [1, 2], "reward": [1, 2], "loss": [9, 8]}


def test_records_that_hold_whole_curves():
    records = [
        {"task": "maze", "method": "a", "seed": s, "xs": [1, 2], "ys": [0, s]} for s in (1, 2)
    ]
    import_(write("scores.json", json.dumps(records)))
    assert scores() == {"out": {1: 1, 2: 2}}


def test_json_lines_with_nested_and_changing_keys():
    lines = [
        {"timesteps_total": 10, "env_runners": {"episode_return_mean": 1.5, "hist": [1, 2]}},
        {"timesteps_total": 20, "loss": 3, "date": "2027-01-01"},
        {"timesteps_total": 30, "env_runners": {"episode_return_mean": 4}},
    ]
    report = import_(write("result.json", "\n".join(map(json.dumps, lines)) + '\n{"timest'))
    assert metrics() == {"steps": [10, 30], "reward": [1.5, 4], "loss": [3]}
    assert "is unfinished, and was left out" in report


def test_each_sheet_of_a_workbook_is_a_run():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the experiment"])
    for title, reward in (("dqn", 1.234), ("ppo", 2.345)):
        sheet = workbook.create_sheet(title)
        for row in (["Results"], [], ["Epoch", "Reward", "Note"], [1, 0], [2, reward, "a, b"]):
            sheet.append(row)
        sheet.append(["Average", 99])
    workbook.save("book.xlsx")
    import_("book.xlsx")
    assert scores() == {"dqn": {0: 1.234}, "ppo": {0: 2.345}}


def test_a_workbook_that_is_too_large_once_unpacked_is_refused(monkeypatch):
    monkeypatch.setattr("workbench.importers.archives.MOST_TEXT_MEBIBYTES", 1)
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(3 * 2**20))
    assert "3 MiB once unpacked" in refusal("book.xlsx")


def test_a_total_under_a_long_table_is_no_run():
    report = import_(
        write("all.csv", "method,step,reward\na,1,1\na,2,2\nb,1,5\nb,2,6\nTotal,6,14\n")
    )
    assert scores() == {"a": {0: 2}, "b": {0: 6}}
    assert "The row 'Total'" in report


@pytest.mark.parametrize(
    "lines",
    [
        "tuning,timesteps_total,episode_reward_mean a,1,10 b,1,90 a,2,10 b,2,90",
        "name,global_step,charts/episodic_return a,20,10 a,120,10 b,31,90 b,131,90",
        "model,step,reward a,20,10 b,31,90 a,120,10 b,131,90",
        "network,reward a,10 a,10 b,90 b,90",
    ],
)
def test_two_runs_in_one_table_are_never_averaged(lines):
    import_(write("all.csv", "\n".join(lines.split())))
    assert list(scores().values()) == [{0: 10}, {0: 90}]


def test_a_resumed_trainer_is_not_split_by_its_process():
    rows = ["7,10,1", "7,20,2", "7,30,3", "7,40,0", "8,30,5", "8,40,6"]
    import_(write("progress.csv", "\n".join(["pid,timesteps_total,episode_reward_mean", *rows])))
    assert metrics()["reward"] == [1, 2, 5, 6]


def test_trials_of_several_rows_are_not_taken_as_episodes():
    path = write("all.csv", "trial,step,reward\n1,100,1\n1,200,2\n2,100,5\n2,200,6\n")
    assert "several rows for each trial" in refusal(path)


def test_wandb_runs_of_one_name_are_both_kept():
    import_(write("chart.csv", "Step,ppo - reward,ppo - reward\n1,10,90\n2,10,90\n"))
    assert list(scores().values()) == [{0: 10}, {0: 90}]


def test_wandb_runs_may_have_spaces_in_their_names():
    header = '"Step","PPO seed 1 - reward","PPO seed 2 - reward"'
    import_(write("chart.csv", f'{header}\n"1","1.5","2.5"\n"2","3.5","4.5"\n'))
    assert scores() == {"out": {1: 3.5, 2: 4.5}}


def test_the_users_step_comes_before_wandbs_own():
    import_(write("history.csv", "_step,step,reward\n0,2048,1\n1,4096,2\n"))
    assert metrics()["steps"] == [2048, 4096]


def test_columns_of_seeds_need_no_axis():
    import_(write("wide.csv", "seed_1,seed_2\n1,5\n3,7\n"))
    assert scores() == {"out": {1: 2, 2: 6}}


def test_the_empty_cells_of_sparse_records_do_not_count_towards_the_limit(monkeypatch):
    for module in ("json_logs", "logs"):
        monkeypatch.setattr(f"workbench.importers.{module}.MOST_NUMBERS", 1000)
    records = [{"step": step, "episode/score": step / 2} for step in range(100)]
    records.insert(50, {"step": 49} | {f"train/loss{number}": number for number in range(50)})
    import_(write("metrics.jsonl", "\n".join(map(json.dumps, records))))
    assert metrics()["reward"] == [step / 2 for step in range(100)]
    assert open_run("out").series("train/loss7")["steps"].tolist() == [49]
