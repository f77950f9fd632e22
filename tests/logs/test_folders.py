"""Which files are one run, which runs are seeds, and importing a source again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.logs.support import (
    arms,
    case,
    import_,
    metrics,
    refusal,
    run_command,
    scores,
    write,
    write_curve,
)
from tests.support import ROOT, contents
from workbench import open_run, studies


def import_named(names, *options):
    for reward, name in enumerate(names):
        write_curve(f"logs/{name}", 0, reward)
    import_("logs", *options)
    return {name: list(seeds) for name, seeds in scores().items()}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2.csv", "10.csv"], {"out": [2, 10]}),
        (["ppo_s1.csv", "ppo_s2.csv", "dqn_s1.csv"], {"dqn": [1], "ppo": [1, 2]}),
        (
            ["PPO_1/progress.csv", "PPO_2/progress.csv", "A2C_1/progress.csv"],
            {"A2C_1": [0], "PPO": [1, 2]},
        ),
        (["seed=1,lr=2.csv", "seed=2,lr=2.csv"], {"out": [1, 2]}),
        (["seed1/a_seed1.csv", "seed2/a_seed2.csv"], {"out": [1, 2]}),
        (["seed1/a.csv", "seed2/a.csv", "seed1/b.csv"], {"a": [1, 2], "b": [1]}),
        (["hidden64.csv", "hidden128.csv"], {"hidden64": [0], "hidden128": [0]}),
        (["hidden_64.csv", "hidden_128.csv"], {"hidden_64": [0], "hidden_128": [0]}),
        (["layers2.csv", "layers3.csv"], {"layers2": [0], "layers3": [0]}),
        (["lr_0.01.csv", "lr_0.03.csv"], {"lr_0.01": [0], "lr_0.03": [0]}),
        (["lr_1e-3.csv", "lr_1e-4.csv"], {"lr_1e-3": [0], "lr_1e-4": [0]}),
        (["n=1.csv", "n=2.csv"], {"n=1": [0], "n=2": [0]}),
        (["depth_1_seed0.csv", "depth_2_seed0.csv"], {"depth_1": [0], "depth_2": [0]}),
        (["a.csv", "a.tsv", "con.csv"], {"a": [0], "a (2)": [0], "run-con": [0]}),
        (
            ["a_seed1.csv", "a_seed2.csv", "a_run3.csv", "a_run4.csv"],
            {"a": [1, 2], "a (2)": [3, 4]},
        ),
        (["1700000000.csv", "1700003600.csv"], {"1700000000": [0], "1700003600": [0]}),
        (
            ["2026-05-01_10-00.csv", "2026-05-01_10-07.csv"],
            {"2026-05-01_10-00": [0], "2026-05-01_10-07": [0]},
        ),
        (["rank_0/progress.csv", "rank_1/progress.csv"], {"rank_0": [0], "rank_1": [0]}),
        (["progress.csv", "old/progress.csv"], {"logs": [0], "old": [0]}),
    ],
)
def test_only_names_that_differ_in_a_seed_are_pooled(names, expected):
    assert import_named(names) == expected


def test_the_user_can_pool_all_runs_or_none():
    assert import_named(["calm-owl.csv", "red-fox.csv"], "--group", "all") == {"out": [0, 1]}
    assert import_named([], "--group", "none") == {"calm-owl": [0], "red-fox": [0]}


def test_seeds_that_we_counted_out_are_never_paired():
    for method in ("a", "b"):
        for reward, name in enumerate("vwxyz"):
            write_curve(f"{method}/{name}.csv", reward + (method == "b"))
        import_(method, "--group", "all", out=f"out/{method}")
    difference = arms()["b"]["difference"]
    assert (difference["paired"], difference["verdict"]) == (False, "not told apart")


def test_files_imported_one_by_one_are_seeds_only_if_their_paths_say_so():
    for method, seed in (("ppo", 1), ("ppo", 2), ("dqn", 3)):
        import_(write_curve(f"{method}/seed{seed}.csv", seed), out=f"out/{method}{seed}")
    assert sorted(map(list, scores().values())) == [[1, 2], [3]]


def zoo_run(number, seed, trained_agent="''"):
    shutil.copytree(case(2), f"zoo/Maze-v1_{number}")
    arguments = {"algo": "ppo", "seed": seed, "trained_agent": trained_agent}
    pairs = "".join(f"  - - {name}\n    - {value}\n" for name, value in arguments.items())
    write(f"zoo/Maze-v1_{number}/Maze-v1/args.yml", "!!python/object/apply:x\n" + pairs)


def test_the_zoos_runs_have_their_real_seeds_and_a_continuation_is_none():
    zoo_run(1, seed=71)
    zoo_run(2, seed=35)
    zoo_run(3, seed=99, trained_agent="zoo/Maze-v1_2/Maze-v1.zip")
    import_("zoo")
    assert {name: list(seeds) for name, seeds in scores().items()} == {
        "Maze-v1": [35, 71],
        "Maze-v1_3": [99],
    }


def test_the_zoos_runs_with_other_hyperparameters_are_other_arms():
    for number, rate in enumerate([0.1, 0.1, 0.3], start=1):
        zoo_run(number, seed=number)
        with Path(f"zoo/Maze-v1_{number}/Maze-v1/args.yml").open("a") as file:
            file.write(f"  - - hyperparams\n    - learning_rate: {rate}\n")
    import_("zoo")
    assert [list(seeds) for seeds in scores().values()] == [[1, 2], [3]]


def test_a_log_that_begins_where_another_ended_is_not_a_second_seed():
    write("logs/PPO_1.csv", "step,reward\n100,1\n200,2\n")
    write("logs/PPO_2.csv", "step,reward\n300,3\n400,4\n")
    import_("logs")
    assert list(scores()) == ["PPO_1", "PPO_2"]


def test_what_is_no_log_is_skipped_and_named():
    write_curve("logs/curve.csv", 1, 2)
    write("logs/notes.txt", "Tried a smaller batch.\n")
    write("logs/losses.csv", "step,loss\n1,2\n")
    Path("logs/model.zip").write_bytes(b"PK\x03\x04")
    skipped = import_("logs").partition("Skipped: ")[2]
    assert all(name in skipped for name in ("notes.txt", "losses.csv (no reward)", "model.zip"))


def test_one_damaged_log_refuses_the_whole_folder():
    write_curve("logs/seed1.csv", 1, 2)
    write_curve("logs/seed2.csv", 1, "oops", 3)
    assert "seed2.csv, line 3" in refusal("logs")


def test_evaluations_are_not_subtracted_from_training_rewards():
    import_(case(8), out="out/training")
    import_(case(3), out="out/evaluations")
    assert arms()["training"]["difference"]["verdict"] == "measured differently"


def test_runs_of_very_different_length_are_pointed_out():
    write_curve("logs/seed1.csv", 1, 2)
    write_curve("logs/seed2.csv", *range(10))
    import_("logs")
    assert "differ in length: from 200 to 1,000" in " ".join(run_command("compare", "out").split())


def test_a_run_records_its_source_without_the_users_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    import_(write_curve(tmp_path / "work/seed4.csv", 1))
    assert open_run("out").config.source.path == "~/work/seed4.csv"
    assert str(tmp_path) not in Path("out/run.json").read_text()


def test_a_source_that_has_grown_updates_its_run():
    write("log.csv", "step,a,b\n1,1,5\n2,2,6\n3,")
    import_("log.csv", "--reward", "b")
    identity = open_run("out").manifest.identity
    write("out/my notes.txt", "mine")
    write("log.csv", "step,a,b\n1,1,5\n2,2,6\n3,3,7\n")
    assert import_("log.csv").startswith("Updated 3 points")
    assert metrics()["reward"] == [5, 6, 7]
    assert open_run("out").manifest.identity == identity
    assert Path("out/my notes.txt").read_text() == "mine"


def test_a_folder_that_gains_seeds_and_methods_keeps_its_earlier_runs():
    write_curve("logs/ppo/seed1.csv", 1)
    import_("logs")
    identity = open_run("out").manifest.identity
    write_curve("logs/ppo/seed2.csv", 2)
    import_("logs")
    assert scores() == {"out": {1: 1, 2: 2}}
    write_curve("logs/dqn/seed1.csv", 3)
    import_("logs")
    assert scores() == {"dqn": {1: 3}, "ppo": {1: 1, 2: 2}}
    assert open_run("out/ppo/seed-1").manifest.identity == identity


def test_a_run_whose_file_has_gone_is_kept():
    import_named(["seed1.csv", "seed2.csv", "seed3.csv"])
    Path("logs/seed2.csv").unlink()
    assert "files have gone: seed-2" in import_("logs")
    assert list(scores()["out"]) == [1, 2, 3]


@pytest.mark.parametrize("rewards", [(9, 9, 9, 9), (1, 2)], ids=["another run", "shorter"])
def test_a_source_that_has_changed_does_not_replace_its_run(rewards):
    import_(write_curve("log.csv", 1, 2, 3))
    before = contents(Path("out"))
    write_curve("log.csv", *rewards)
    assert "no longer begins" in run_command("import", "log.csv", "--out", "out", status=2)
    assert contents(Path("out")) == before


def test_another_source_does_not_replace_a_run():
    import_(write_curve("a.csv", 1, 2))
    write_curve("b.csv", 1, 2, 3)
    assert "already holds a run" in run_command("import", "b.csv", "--out", "out", status=2)


def test_an_import_of_format_1_has_its_series_and_the_new_score():
    shutil.copytree(ROOT / "tests/fixtures/format-1/log", "out")
    lines = (
        json.dumps({"episodes": n, "reward": 200.0 * (n < 20), "seconds": None})
        for n in range(1, 21)
    )
    write("out/events.jsonl", "\n".join(lines) + "\n")
    assert metrics()["reward"] == [200] * 19 + [0]
    assert open_run("out").progress.total == 20
    assert scores() == {"out": {0: 190}}


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    st.sets(st.text("as1_2. -", min_size=1, max_size=5).map("x{}".format), min_size=2, max_size=5)
)
def test_whatever_their_names_every_file_gives_a_run(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for reward, name in enumerate(names):
        write_curve(folder / f"logs/{name}.csv", reward)
    import_(folder / "logs", out=folder / "out")
    rewards = [run.metrics["reward"][0] for run in studies.open_runs([folder / "out"])]
    assert sorted(rewards) == list(range(len(names)))


def write_monitor(path, reward, started=1.7e9):
    header = json.dumps({"t_start": started, "env_id": "Maze-v1"})
    return write(path, f"#{header}\nr,l,t\n{reward},10,1\n{reward},10,2\n")


@pytest.mark.parametrize("name", ["env_{}", "0.{}", "rank{}", "ppo_worker-{}"])
def test_the_monitors_of_parallel_workers_are_one_run(name):
    for worker in range(3):
        write_monitor(f"logs/{name.format(worker)}.monitor.csv", worker)
    import_("logs")
    assert metrics()["reward"] == [0, 1, 2, 0, 1, 2]


@pytest.mark.parametrize(
    ("name", "seconds_apart", "arm_count"), [("ppo_{}", 1, 3), ("ppo_{}", 900, 1), ("s{}", 1, 1)]
)
def test_numbered_monitors_that_began_together_are_seeds_only_if_named_so(
    name, seconds_apart, arm_count
):
    for number in range(3):
        write_monitor(f"logs/{name.format(number)}.monitor.csv", 1, 1.7e9 + number * seconds_apart)
    import_("logs")
    assert len(scores()) == arm_count


def test_names_that_differ_only_far_in_are_two_arms():
    names = [f"{'a' * 60}{arm}{'b' * 60}_seed{seed}.csv" for arm in "xy" for seed in (1, 2)]
    assert list(import_named(names).values()) == [[1, 2], [1, 2]]


def test_cleanrls_folders_give_the_environment_the_method_and_the_seed():
    runs = [
        ("Maze-v1", "dqn", 1),
        ("Maze-v1", "dqn", 2),
        ("Maze-v1", "ppo", 1),
        ("Swing-v0", "ppo", 1),
    ]
    names = [
        f"{task}__{method}__{seed}__{1700000000 + index}/progress.csv"
        for index, (task, method, seed) in enumerate(runs)
    ]
    assert import_named(names) == {"Maze-v1/dqn": [1, 2], "Maze-v1/ppo": [1], "Swing-v0/ppo": [1]}
    assert arms()["Swing-v0/ppo"]["difference"]["verdict"] == "different environments"


def test_runs_with_other_hyperparameters_are_other_arms():
    for number, rate in enumerate([0.1, 0.1, 0.3, 0.3]):
        write_curve(f"logs/ppo_{number}/progress.csv", rate)
        settings = {"seed": number, "lr": rate, "output_dir": f"ppo_{number}"}
        write(f"logs/ppo_{number}/params.json", json.dumps(settings))
    import_("logs")
    assert scores() == {"ppo_lr=0.1": {0: 0.1, 1: 0.1}, "ppo_lr=0.3": {2: 0.3, 3: 0.3}}


def test_the_environment_in_a_file_of_settings_is_respected():
    for task in ("maze", "swing"):
        write_curve(f"logs/{task}/progress.csv", 1)
        write(f"logs/{task}/params.json", json.dumps({"env": task}))
    import_("logs")
    assert arms()["swing"]["difference"]["verdict"] == "different environments"


def test_an_update_does_not_lose_evaluations_that_the_tool_has_overwritten():
    write_monitor("logs/0.monitor.csv", 1)
    np.savez("logs/evaluations.npz", timesteps=[10, 20], results=[[1.0], [2.0]])
    import_("logs")
    before = contents(Path("out"))
    np.savez("logs/evaluations.npz", timesteps=[30, 40], results=[[3.0], [4.0]])
    assert "eval/mean_reward" in run_command("import", "logs", "--out", "out", status=2)
    assert contents(Path("out")) == before
