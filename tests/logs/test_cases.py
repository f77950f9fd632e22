"""Small made-up logs, each of a kind that people really have."""

import csv
from pathlib import Path

import numpy as np
import pytest

from tests.logs.support import arms, case, import_, metrics, refusal, run_command, scores
from workbench import open_run
from workbench.racing.episodes import saved_episodes

RISE = [1.5, 2.5, 4]
THOUSANDS = [1000, 2000, 3000]
MERGED = {"reward": [10, 11, 20, 21, 30, 31], "steps": [100, 200, 300, 400, 500, 600]}

CURVES = {
    1: MERGED,
    2: MERGED | {"eval/mean_reward": [2, 15, 40]},
    3: {"steps": [200, 400, 600], "reward": [2, 15, 40]},
    6: {"episodes": [1, 2, 3, 4], "steps": [20, 34, 89, 130]},
    7: {"episodes": [1, 2, 3, 4], "steps": None, "steps (column)": [20, 35, 200, 200]},
    8: {"steps": [*THOUSANDS, 4000], "reward": [1.5, 2.5, 3.5, 4.5], "seconds": [4, 9, 9, 14]},
    9: {"reward": [1, 2, 3, 4], "steps": [10, 20, 30, 40], "seconds": [1.5, 3, 3.5, 5]},
    **{number: {"steps": THOUSANDS, "reward": RISE} for number in (10, 11, 12, 15, 16)},
    13: {"steps": [1000, 3000], "reward": [1.5, 4]},
    14: {"steps": [2000, 3000], "reward": [2.5, 4]},
    **{number: {"episodes": [1, 2, 3], "reward": RISE} for number in (17, 31, 36)},
    18: {"epochs": [1, 2, 3], "reward": RISE},
    19: {"steps": [800, 800, 1600], "reward": RISE},
    20: {"episodes": [1, 2], "reward": [1.5, 2.5]},
    22: {"steps": [1000, 2000], "reward": [1.5, 2.5], "eval/mean_reward": [8, 9]},
    24: {"seconds": [0, 60, 120], "reward": RISE},
    25: {"episodes": [1, 2, 3], "reward": RISE, "seconds": None, "time": [0.8, 0.6, 0.9]},
    27: {"generations": [1, 2], "reward": [1.5, 4], "best": [3, 6]},
    33: {"reward": [1.5, 4]},
    34: {"reward": [1, 2, 3], "eval/r": [50]},
    43: {"episodes": [1, 2, 3], "reward": [10, 20, 900]},
}


@pytest.mark.parametrize("number", CURVES)
def test_it_gives_one_run_with_these_series(number):
    import_(case(number))
    found = metrics()
    assert {name: found.get(name) for name in CURVES[number]} == CURVES[number]


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (1, "Reward: r against steps"),
        (1, "2 monitor files were merged"),
        (7, "may be lengths or totals, so the axis is episodes"),
        (20, "is unfinished, and was left out"),
        (22, "Also kept: eval/mean_reward"),
        (27, "pycma minimises"),
        (33, "Skipped: config.json"),
        (43, "Left out 1 row"),
    ],
)
def test_it_says_what_was_chosen_and_left_out(number, words):
    assert words in import_(case(number))


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (21, "line 4: 5 cells under 3 columns\n"),
        (23, "--reward: reward, avg_reward"),
        (26, "--reward: total_reward, mean_reward"),
        (32, "the steps are negative"),
        (35, "which is not a curve"),
    ],
)
def test_it_is_refused_or_asks(number, words):
    assert words in refusal(case(number))


@pytest.mark.parametrize(
    ("number", "reward", "expected"),
    [
        (23, "avg_reward", {"reward": [1, 2, 3], "reward (column)": [1, 3, 5]}),
        (26, "Total Reward", {"reward": [-300, -200, -100], "mean_reward": [-3, -2, -1]}),
    ],
)
def test_once_the_reward_is_named_both_columns_are_kept(number, reward, expected):
    import_(case(number), "--reward", reward)
    assert metrics() == {"episodes": [1, 2, 3]} | expected


def test_steps_that_may_be_lengths_can_be_taken_as_totals():
    import_(case(7), "--x", "steps")
    assert metrics()["steps"] == [20, 35, 200, 200]


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (4, {"alpha-maze": {0: 2}, "beta-swing": {0: -800}}),
        (5, {"out": {7: 5, 42: 6, 123: 7}}),
        (30, {"out": {0: 190}}),
        (34, {"out": {0: 2}}),
        (39, {"alpha": {0: 10}, "beta": {0: 90}}),
    ],
)
def test_runs_keep_their_names_seeds_and_scores(number, expected):
    import_(case(number))
    assert scores() == expected


def test_a_small_rollout_in_tallecs_layout():
    import_(case(28))
    (rollout,) = filter(None, saved_episodes(open_run("out"), None))
    assert rollout.steps["reward"].tolist() == [1, 2, 3, 4]


def test_the_rise_of_a_noisy_curve_can_be_seen():
    import_(case(29))
    run_command("figure", "learning-curve", "out", "--out", "curve.svg")
    rows = csv.DictReader(Path("curve.csv").read_text("utf-8-sig").splitlines())
    line = np.array([float(row["y"]) for row in rows if row["series"] == "out"])
    assert line[:300].mean() == pytest.approx(0.2, abs=0.07)
    assert line[-300:].mean() == pytest.approx(0.7, abs=0.07)
    assert np.abs(np.diff(line)).max() < 0.03
    assert "moving average" in Path("curve.svg").read_text("utf-8")


def test_different_environments_are_not_subtracted():
    for name in ("maze", "swing"):
        import_(case(38) / name, out=f"out/{name}")
    maze, swing = arms().values()
    assert (len(maze["seeds"]), len(swing["seeds"])) == (5, 5)
    assert swing["difference"]["verdict"] == "different environments"
    assert swing["difference"]["mean"] is None


def test_arms_are_paired_on_the_seeds_that_they_share():
    import_(case(40))
    difference = arms()["B"]["difference"]
    assert (difference["mean"], difference["seeds"]) == (-5, [1, 3, 4, 5, 6])


@pytest.mark.parametrize("second_seed", [0, 1])
def test_two_files_imported_side_by_side_are_two_arms(second_seed):
    import_(case(41) / "dqn.csv", out="out/dqn")
    import_(case(41) / "ppo.csv", "--seed", second_seed, out="out/ppo")
    assert scores() == {"dqn": {0: 50.5}, "ppo": {second_seed: 454.5}}


def test_each_subfolder_is_an_arm():
    import_(case(42))
    assert {name: len(seeds) for name, seeds in scores().items()} == {"dqn": 6, "ppo": 6}


def test_episodes_in_minaris_layout_have_their_returns():
    import_(case(37))
    assert open_run("out").episodes()["episodes/reward"].tolist() == [2, 3]
