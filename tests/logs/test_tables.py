import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.logs.support import arms, import_, metrics, refusal, write
from tests.support import SHARED_DATA, contents, needs_shared_data
from workbench import WorkbenchError, open_run
from workbench.cli import main
from workbench.importers.choosing import choose
from workbench.importers.formats import read_logs

CLEAN = "generation,reward\n1,-12.5\n2,803.25\n3,1200.5\n"
MONITOR = '#{"t_start": 1.5, "env_id": "CarRacing-v0"}\nr,l,t\r\n10.5,1000,6.25\r\n20.25,800,9.5\n'
HISTORY = [[1, 60, -5.5, -9, 2, 3.25, 0.1, 900, 1000], [2, 125, 40.5, 1, 88, 20, 0.09, 950, 1000]]
BEST = [[25, 500, "improvement", 9.5, "curr", 800.5, "prev", 791, "best", 800.5]]


def imported(content, name="log.txt", out="run"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert main(["import", name, "--out", out]) == 0
    return {key: column.tolist() for key, column in open_run(out).metrics.items()}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            json.dumps(HISTORY),
            {
                "generations": [1, 2],
                "seconds": [60, 125],
                "reward": [-5.5, 40.5],
                "worst": [-9, 1],
                "best": [2, 88],
            },
        ),
        (json.dumps(BEST), {"generations": [25], "seconds": [500], "reward": [800.5]}),
        (
            MONITOR,
            {
                "episodes": [1, 2],
                "steps": [1000, 1800],
                "seconds": [6.25, 9.5],
                "reward": [10.5, 20.25],
            },
        ),
        ("sep=,\nnan\n2.5\n4\n", {"reward": [2.5, 4]}),
        ("# step reward\n10 1.5\n20 4\n", {"steps": [10, 20], "reward": [1.5, 4]}),
        ("r,l,t\n-,-,-\n\uff15.5,9,1\n# the end\n", {"episodes": [1], "reward": [5.5]}),
        (
            "train/loss,time/total_timesteps,rollout/ep_rew_mean\n0.5,100,\n0.4,200,7.5\n,300,9\n",
            {"steps": [200, 300], "reward": [7.5, 9]},
        ),
    ],
)
def test_each_format_is_recognised_from_its_contents(content, expected):
    metrics = imported(content)
    assert {name: metrics[name] for name in expected} == expected


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffGeneration;REWARD\r\n1;-12,5\r\n\r\n2;803,25\r\n;\r\n3;1.200,5\r\n",
        'My run, Tuesday\n\n" Generation ","Mean_Reward",notes\n1,\u221212.5,"a, '
        'b"\n2,803.25,\n3,"1,200.5",\n',
        "reward\tgeneration\r1200.5\t3\r803.25\t2\r-1.25E+01\t1",
        "sep=;\ngeneration;reward;\n1;-12.5;\ngeneration;reward;\n2;803.25;\n3;1200.5;\n4;;\n",
        '世代,報酬\n1,"-12,5"\n2,"803,25"\n3,"1 200,5"\n',
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(content):
    assert imported(content) == {"generations": [1, 2, 3], "reward": [-12.5, 803.25, 1200.5]}


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=5),
    st.integers(0, 4),
    st.sampled_from(";\t,"),
    st.sampled_from([".,", ",.", ", ", "."]),
)
def test_numbers_are_read_as_written_or_called_ambiguous(
    tmp_path_factory, whole, decimals, separator, marks
):
    values = np.array(whole) / 10**decimals
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    assume(decimals or (separator, marks) != (",", ",."))  # there, 1.000 is one
    local = str.maketrans({".": marks[0], ",": marks[1:]})
    with path.open("w", newline="") as file:
        rows = [
            (step, f"{value:,.{decimals}f}".translate(local)) for step, value in enumerate(values)
        ]
        csv.writer(file, delimiter=separator).writerows([("step", "reward"), *rows])
    try:
        read = choose(read_logs(path)[0]).rewards
    except WorkbenchError as error:
        assert "could be" in str(error)
        assert decimals in (0, 3)
    else:
        assert read.tolist() == values.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"step;reward\n1;1.234\n", "1.234 could be 1.234 or 1234"),
        (b"step;reward\n1;1,5\n2;2.5\n", "line 2: reward is '1,5'"),
        (b"step,reward\n1,12,5\n", "decimal commas need quotes"),
        (b"step,reward,score\n1,2,3\n", "--reward: reward, score"),
        (b"step,reward\n1,2\n2,3\n1,4\n", "steps fall from 2 to 1"),
        (b"run,step,reward\na,1,2\nb,1,9\n", "one row for each run, which is not a curve"),
        (b"seed,step,reward\n0,1,2\n0,2,3\n,2,9\n", "a whole number for each row"),
        (b"step,reward\n1,2\n2\n3,4\n", "line 3: 1 cell under 2"),
        (b"step,rollout/ep_rew_mean,eval/mean_reward\n1,#DIV/0!,5\n2,3,\n", "line 2: rollout"),
        (b"step,reward\n1,inf\n", "not a number"),
        (b"r,l,t\n#DIV/0!,5,1\n2,5,2\n", "line 2: r is '#div/0!'"),
        (b'[[1, 60, "x", -9, 2, 3, 0.1, 900, 1000]]', "row 1 has 'x'"),
        (b"1,5\n2,5\n3,5\n", "--reward: column 1, column 2"),
        (b"Dear all,\nthe runs have finished.\n", "no table of numbers"),
        (b"loss,reward\n1,2\n", "choose its x axis with --x: loss, row"),
        (b"step,reward\n", "has 0 rewards"),
        (b"step,loss\n1,2\n", "--reward: loss"),
        ("step,reward\n1,2\n".encode("utf-16"), "UTF-8"),
        (b"[[1, 2, 3", "not valid JSON"),
        (b'{"a": 1}', "JSON, but not"),
        (b"[" * 100_000, "not valid JSON"),
        (b"\x89HDF\r\n\x1a\n", "such as Keras weights. workbench imports"),
        (b"\x80\x04K\x01.", "a Python pickle"),
        (b"", "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_named_and_leaves_nothing(content, message, capsys, tmp_path):
    Path("log.csv").write_bytes(content)
    assert main(["import", "log.csv", "--out", "run"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_a_folder_in_use_is_refused(run_copy):
    before = contents(run_copy)
    Path("log.csv").write_text(CLEAN)
    assert main(["import", "log.csv", "--out", str(run_copy)]) == 2
    assert contents(run_copy) == before


def test_a_huge_file_is_refused(capsys):
    with Path("log.csv").open("w") as file:
        file.write(CLEAN + "4,5\n" * 200)
        file.truncate(2**33)
    assert main(["import", "log.csv", "--out", "run"]) == 2
    assert "the limit is 512 MiB" in capsys.readouterr().err


def plotted(*arguments):
    assert main(["figure", "learning-curve", *arguments, "--out", "both.pdf"]) == 0
    return Path("both.csv").read_text("utf-8-sig")


@pytest.mark.slow
def test_an_imported_curve_overlays_ours_on_each_axis_that_both_have():
    imported(json.dumps(HISTORY), out="theirs")
    last = repr(float(open_run("racing").metrics["reward"][-1]))
    numbers = plotted("racing", "theirs")
    assert f"350.0,{last}" in numbers
    assert "2.0,40.5" in numbers
    assert f"{125 / 60!r},40.5" in plotted("theirs", "racing", "--set", "against=seconds")
    assert "theirs" not in plotted("racing", "theirs", "--set", "against=episodes")


@pytest.mark.slow
def test_a_folder_of_curves_compares_as_seeds_but_is_never_subtracted_from_ours(experiment, capsys):
    Path("logs").mkdir()
    for number, last in ((2, 30), (10, 50), (3, 40)):
        Path(f"logs/{number}.csv").write_text(f"step,return\n1,0\n{number},{last}\n")
    assert main(["import", "logs", "--out", "theirs"]) == 0
    capsys.readouterr()
    assert main(["compare", str(experiment), "theirs", "--json"]) == 0
    theirs = json.loads(capsys.readouterr().out)["arms"][-1]
    assert (theirs["name"], theirs["scores"], theirs["difference"]["verdict"]) == (
        "theirs",
        [30, 40, 50],
        "measured differently",
    )


def test_a_column_of_seeds_gives_a_curve_for_each(capsys):
    Path("long.csv").write_text("seed,episode,reward\n7,1,1\n3,1,10\n7,2,2\n3,2,20\n3,3,n/a\n")
    assert main(["import", "long.csv", "--out", "run"]) == 0
    assert "Left out 1 row with no reward" in capsys.readouterr().out
    assert [open_run(f"run/seed-{seed}").metrics["reward"].tolist() for seed in (3, 7)] == [
        [10, 20],
        [1, 2],
    ]


@needs_shared_data
def test_other_projects_real_logs_read_as_published():
    history, best, monitor = (
        imported((SHARED_DATA / name).read_bytes(), out=name)
        for name in (
            "carracing.cma.16.64.hist.json",
            "carracing.cma.16.64.hist_best.json",
            "ppo_lstm.monitor.csv",
        )
    )
    assert len(history["reward"]) == 1800
    assert (history["reward"][-1], history["seconds"][-1]) == (890.38, 4_027_120)
    assert best["generations"][:2] == [25, 50]
    assert best["reward"][:2] == pytest.approx([822.88, 867.47], abs=0.005)
    assert len(monitor["reward"]) == 156
    assert np.mean(monitor["reward"]) == pytest.approx(862.549, abs=0.0005)


@pytest.mark.parametrize(
    "text",
    [
        'step,net_arch,reward\n1,"64,64",1.500\n2,"64,64",2.500\n3,"64,64",4.000\n',
        "Training step,Mean episode reward,Time per episode\n100,1.5,3\n200,2.5,3\n300,4,3\n",
        "0\n1.5\n2.5\n4.0\n",
        ",0\n0,1.5\n1,2.5\n2,4\n",
        ",Episode,Reward\n,1,1.5\n,2,2.5\n,3,4\n,Average,2.67\n",
        "Episode,Reward\n1,1.5\n2,2.5\n3,4\nMean,2.7\nStd,1\nMin,1.5\nMax,4\nMedian,2.5\n",
    ],
    ids=["sizes", "spaces", "pandas", "pandas' index", "column B", "five summaries"],
)
def test_what_stands_round_the_rewards_does_not_change_them(text):
    import_(write("log.csv", text))
    assert metrics()["reward"] == [1.5, 2.5, 4]


@pytest.mark.parametrize("name", ["reward_loss", "reward_std"])
def test_a_loss_or_a_spread_is_not_taken_as_the_reward(name):
    assert "--reward" in refusal(write("log.csv", f"step,{name},success\n1,5,1\n2,6,1\n"))


@pytest.mark.parametrize("name", ["AverageTestEpRet", "val_reward"])
def test_a_test_reward_is_measured_as_an_evaluation(name):
    import_(write("log.csv", f"step,{name}\n1,5\n2,6\n"))
    assert arms()["out"]["measure"].startswith("evaluation reward")
