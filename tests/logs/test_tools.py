"""Logs that Stable-Baselines3 and pycma really wrote (scripts/tool-logs), against their readers."""

import re
import shutil

import cma
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.logs.support import import_, metrics
from tests.support import ROOT
from workbench import open_run

TOOLS = ROOT / "tests/fixtures/tools"


def load_results(name):
    return np.loadtxt(TOOLS / f"{name}.load_results.csv", delimiter=",", skiprows=1).T


def test_the_monitors_are_merged_as_load_results_merges_them():
    import_(TOOLS / "sb3")
    rewards, lengths, seconds = load_results("sb3")
    found = metrics()
    assert found["reward"] == rewards.tolist()
    assert found["steps"] == np.cumsum(lengths).tolist()
    assert found["seconds"] == pytest.approx(seconds, abs=1e-6)


def test_a_reloaded_runs_later_episodes_come_after_its_earlier_ones():
    """load_results has the same episodes, but shuffles the two sittings, whose clocks overlap."""
    import_(TOOLS / "sb3-reloaded")
    found = metrics()
    assert sorted(found["reward"]) == sorted(load_results("sb3-reloaded")[0])
    first_sitting = []
    for file in (TOOLS / "sb3-reloaded").glob("*.monitor.csv"):
        rewards, lengths, _ = np.loadtxt(file, delimiter=",", skiprows=2).T
        first_sitting += rewards[np.cumsum(lengths) <= 4096 // 4].tolist()[:-1]
    assert not np.setdiff1d(first_sitting, found["reward"][: len(first_sitting) + 8]).size


@pytest.mark.parametrize(("name", "events"), [("sb3", "."), ("sb3-reloaded", "tb/PPO_1")])
def test_every_scalar_is_as_tensorboard_reads_it(name, events):
    import_(TOOLS / name)
    run = open_run("out")
    theirs = EventAccumulator(str(TOOLS / name / events), {"scalars": 0}).Reload()
    assert len(theirs.Tags()["scalars"]) > 10
    for tag in theirs.Tags()["scalars"]:
        series = run.series(tag)
        assert series["steps"].tolist() == [point.step for point in theirs.Scalars(tag)]
        assert series["values"] == pytest.approx([point.value for point in theirs.Scalars(tag)])


def test_a_folder_of_events_alone_takes_the_usual_reward():
    assert "rollout/ep_rew_mean against steps" in import_(TOOLS / "sb3-reloaded/tb")
    assert metrics()["steps"] == list(range(512, 7169, 512))


def test_the_evaluations_are_the_means_of_their_episodes():
    import_(TOOLS / "sb3")
    saved = np.load(TOOLS / "sb3/evaluations.npz")
    series = open_run("out").series("eval/mean_reward")
    assert series["steps"].tolist() == saved["timesteps"].tolist()
    assert series["values"].tolist() == saved["results"].mean(axis=1).tolist()


@pytest.mark.parametrize("name", ["pycma", "pycma-restarts"])
def test_pycma_is_as_its_logger_reads_it(name):
    import_(TOOLS / name)
    theirs = cma.CMADataLogger(f"{shutil.copytree(TOOLS / name, 'copy')}/").load().f
    found = metrics()
    assert found["evaluations"] == theirs[:, 1].tolist()
    assert found["best"] == (-theirs[:, 5]).tolist()
    assert found["reward"] == (-theirs[:, 6]).tolist()
    assert open_run("out").manifest.seed == 7


@pytest.mark.parametrize("file", ["sb3/0.monitor.csv", "sb3/progress.csv", "pycma/fit.dat"])
@pytest.mark.parametrize(
    ("separator", "mark", "line_end", "case"),
    [(";", ",", "\r\n", str.upper), ("\t", ".", "\r", str.title), (",", ".", "\r\n", str.upper)],
)
def test_saved_again_in_another_way_it_gives_the_same_rewards(
    file, separator, mark, line_end, case, tmp_path
):
    lines = []
    for line in (TOOLS / file).read_text().splitlines():
        is_remark = line.startswith(("#", "%"))
        cells = re.split(" +" if file.endswith(".dat") else ",", line.strip())
        lines.append(line if is_remark else separator.join(cells).replace(".", mark))
    (tmp_path / "again.txt").write_text(case(line_end.join(lines)), "utf-8-sig", newline="")
    import_(TOOLS / file, out="clean")
    import_("again.txt")
    assert metrics()["reward"] == metrics("clean")["reward"]
