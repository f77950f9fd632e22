import json
import shutil
from threading import Event

import numpy as np
import pytest
from scipy import stats

from tests.racing.small import SMALL, assert_same_agent, short_stock_episodes
from tests.support import (
    ROOT,
    TINY,
    StopAfter,
    assert_same_result,
    contents,
    plan_of,
    set_options,
    swept,
    trained,
)
from workbench import WorkbenchError, open_run, studies
from workbench.cli import main
from workbench.plots.plot import Line
from workbench.plots.selection import Selection
from workbench.racing.stages import rollouts, vae
from workbench.studies import sweeps

FILE = "\n".join(
    [
        'preset = "capture"\nseeds = 2',
        *(f"{key} = {value}" for key, value in TINY.items()),
        "[arms.base]\n[arms.'no gap']\ngap = 0\n",
    ]
)


def report_of(capsys, *runs):
    assert main(["compare", *map(str, runs), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.slow
def test_the_command_gives_the_same_runs_with_two_workers(
    experiment, finished_run, tmp_path, capsys
):
    (tmp_path / "mine.toml").write_text(
        FILE.upper().replace("BASE", "base").replace("NO GAP", "no gap"),
        "utf-8-sig",
        newline="\r\n",
    )
    assert main(["sweep", "mine.toml", "--out", "out", "--workers", "2"]) == 0
    assert "Finished 4 of 4 runs" in capsys.readouterr().out
    for name in ("base/seed-0", "base/seed-1", "no gap/seed-1"):
        assert_same_result(open_run(tmp_path / "out" / name), open_run(experiment / name))
    assert_same_result(open_run(tmp_path / "out/base/seed-0"), finished_run)


@pytest.mark.slow
def test_it_resumes_and_grows_without_touching_what_is_finished(experiment, tmp_path):
    folder = tmp_path / "out"
    arms = {"base": {}, "no gap": {"gap": 0}}
    stop = Event()
    stop.is_set = lambda: (
        (folder / "base/seed-1/run.json").exists() and StopAfter(folder / "base/seed-1", 3).is_set()
    )
    assert not swept(folder, plan_of({"base": {}}), stop)
    assert [status for status, _ in sweeps.Experiment(folder).statuses().values()] == [
        "finished",
        "stopped",
    ]
    first = contents(folder / "base/seed-0")
    assert not swept(folder, plan_of(arms))
    assert contents(folder / "base/seed-0") == first
    assert sweeps.Experiment(folder).progress.percent == 100
    assert_same_result(open_run(folder / "base/seed-1"), open_run(experiment / "base/seed-1"))
    with pytest.raises(WorkbenchError, match=r"with learner.gap = 0.85 in the arm base"):
        swept(folder, plan_of(arms | {"base": {"gap": 0.5}}))


@pytest.mark.slow
def test_it_carries_on_past_a_failed_seed_and_reports_it(experiment, tmp_path, capsys):
    folder = shutil.copytree(experiment, tmp_path / "out")
    shutil.rmtree(folder / "no gap/seed-1")
    shutil.rmtree(folder / "base/seed-0")
    (folder / "base/seed-0").write_text("in the way")
    assert main(["resume", str(folder), "--workers", "1"]) == 2
    assert "1 of 4 runs failed. base/seed-0: " in capsys.readouterr().err
    assert open_run(folder / "no gap/seed-1").status == "finished"
    base, other = report_of(capsys, folder)["arms"]
    assert base["seeds"] == [1]
    assert base["left_out"] == [{"seed": 0, "status": "not begun"}]
    assert other["difference"]["seeds"] == [1]


def test_compare_takes_seeds_as_the_unit(experiment, capsys):
    report = report_of(capsys, experiment)
    base, other = report["arms"]
    assert (base["name"], other["name"], report["settings"]) == (
        "base",
        "no gap",
        {"learner.gap": [0.85, 0]},
    )
    table = open_run(experiment / "base/seed-1").evaluate()
    assert base["scores"][1] == pytest.approx(
        np.mean([table[condition]["reward"] for condition in ("random", "none", "max")])
    )
    expected = stats.t.interval(0.95, 1, base["mean"], stats.sem(base["scores"]))
    assert base["interval"] == pytest.approx(expected)
    assert other["difference"]["mean"] == pytest.approx(other["mean"] - base["mean"])
    assert other["difference"]["verdict"] == "too few seeds"
    swapped = report_of(capsys, experiment / "no gap", experiment / "base")
    assert swapped["baseline"] == "no gap"
    assert swapped["arms"][1]["scores"] == base["scores"]


def test_a_copy_is_no_second_seed(experiment, tmp_path, capsys):
    for name in ("a", "b"):
        shutil.copytree(experiment / "base/seed-0", tmp_path / "twins" / name)
    assert main(["compare", "twins"]) == 2
    assert "same seed and settings" in capsys.readouterr().err


@pytest.mark.slow
def test_an_arm_that_changes_the_task_is_subtracted_and_says_so(tmp_path, capsys):
    swept(tmp_path / "out", plan_of({"base": {}, "early": {"invisible_from": 1.5}}))
    base, early = report_of(capsys, "out")["arms"]
    assert early["difference"]["mean"] == pytest.approx(early["mean"] - base["mean"])
    assert early["difference"]["changed_task"] == ["invisible_from"]
    runs = studies.open_runs(["out"])
    for name in ("curves", "scores", "differences", "table", "verdicts"):
        drawn = runs[0].study.view(f"compare-{name}").draw(runs, Selection())
        assert "The tasks differ: “early” has invisible_from = 1.5." in drawn.note
    assert drawn.rows[0][-1] == "too few seeds, on another task"


@pytest.mark.parametrize("name", ["scores", "differences", "table", "verdicts"])
def test_with_few_seeds_the_note_says_what_an_interval_cannot_show(name):
    runs = studies.open_runs(["filter-study"])
    note = runs[0].study.view(f"compare-{name}").draw(runs, Selection()).note
    assert "33% chance that none of 5 seeds would" in note


def test_five_differences_of_one_sign_do_not_earn_a_verdict(capsys):
    arms = {arm["name"]: arm for arm in report_of(capsys, "filter-study")["arms"]}
    difference = arms["bug-black-frames"]["difference"]
    assert difference["interval"] == pytest.approx([-640, 87], abs=1)
    assert difference["verdict"] == "not told apart"


def test_a_shorter_curve_is_neither_padded_nor_cut_in_silence(experiment, tmp_path):
    folder = tmp_path / "group"
    whole = open_run(shutil.copytree(experiment / "base/seed-0", folder / "seed-0"))
    short = trained("capture", folder / "seed-1", 1, StopAfter(folder / "seed-1", 3), **TINY)
    plot = whole.study.view("compare-curves").draw([whole, short], Selection())
    (line,) = (mark for mark in plot.marks if isinstance(mark, Line) and mark.label)
    rewards = whole.metrics["reward"]
    assert line.y.tolist() == [*(rewards[:3] + short.metrics["reward"]) / 2, *rewards[3:]]
    assert plot.x.limits[1] < 1.1 * line.x[-1]
    assert "“group” has fewer seeds after 2,880 episodes" in plot.note
    summary = whole.study.view("compare-table").draw([whole, short], Selection())
    assert "seed 1, stopped" in summary.note


@pytest.mark.slow
def test_arms_share_the_stages_that_they_have_in_common(tmp_path, monkeypatch):
    calls = []
    for module, name in ((rollouts, "collect"), (vae, "_advance")):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *args, real=real, name=name: (calls.append(name), real(*args))[1]
        )
    common = SMALL | {"rollouts": 14, "generations": 2, "held_out_simulator": "fast"}
    arms = {
        "base": {},
        "wider": {"sigma": 0.1},
        "all": {"vae_data": "all"},
        "grace": {"grace_steps": 9},
    }
    with short_stock_episodes():
        assert not swept(tmp_path / "out", plan_of(arms, 1, "racing", common))
        assert (calls.count("collect"), calls.count("_advance")) == (2, 3 * 2)
        alone = trained("racing", tmp_path / "alone", **common | arms["wider"])
    assert_same_agent(open_run(tmp_path / "out/wider/seed-0"), alone)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('preset = "capture"', "needs a table for each arm"),
        ('preset = "capture"\nseeds = [1, 2]\n[arms.a]', "as a count"),
        ('preset = "capture"\nseeds = 5000\n[arms.a]', "at most 1,000"),
        ('preset = "capture"\n[arms."../up"]', "cannot name an arm"),
        ('preset = "capture"\n[arms.con]', "Windows reserves"),
        ('preset = "capture"\n[arms."Nul.x"]', "Windows reserves"),
        ('preset = "capture"\n[arms.a]\n[arms.A]', "differ only in letter case"),
        ('preset = "capture"\n[arms.a]\n[arms.b]\ngapp = 0', "arm b: Unknown setting 'gapp'"),
    ],
)
def test_a_bad_file_is_refused_before_anything_trains(text, message, tmp_path, capsys):
    (tmp_path / "bad.toml").write_text(text)
    assert main(["sweep", "bad.toml", "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_bundled_study_is_what_its_file_asks_for(capsys):
    folder = studies.folder_named("filter-study")
    base, changes, _ = sweeps.read_sweep_file(ROOT / "resources/filter-study.toml")
    assert (folder / "sweep.toml").read_text() == (ROOT / "resources/filter-study.toml").read_text()
    for run in studies.open_runs([folder]):
        assert (
            run.config
            == base.changed(sweeps.split_off_seeds(changes[run.path.parent.name])[0]).config
        )
    arms = report_of(capsys, "filter-study")["arms"]
    assert len(arms) == 8
    assert [len(arm["scores"]) for arm in arms] == [10, 10, 5, 10, 5, 5, 5, 5]
    assert main(["evaluate", str(folder / "cut/seed-0")]) == 2
    assert "keeps only its curves and scores" in capsys.readouterr().err


@pytest.mark.slow
def test_an_arm_may_have_its_own_number_of_seeds(tmp_path, capsys):
    file = tmp_path / "sweep.toml"
    file.write_text("preset = 'capture'\nseeds = 1\n[arms.few]\n[arms.many]\nSeeds = 2\ngap = 0\n")
    command = ["sweep", str(file), *set_options(TINY), "--workers", "1", "--out"]
    assert main([*command, "out"]) == 0
    trained = [(run.path.parent.name, run.manifest.seed) for run in studies.open_runs("out")]
    assert trained == [("few", 0), ("many", 0), ("many", 1)]

    file.write_text("preset = 'capture'\nseeds = 1\n[arms.few]\nseeds = 2\n[arms.many]\ngap = 0\n")
    assert main([*command, "out"]) == 2
    assert "seed 1 in the arm many" in capsys.readouterr().err
    assert main([*command, "all", "--seeds", "1"]) == 0
    assert len(studies.open_runs("all")) == 2


@pytest.mark.parametrize("seeds", [0, 1001, 2.5, True, "many", "²"])
def test_an_arms_bad_number_of_seeds_is_refused(seeds):
    with pytest.raises(WorkbenchError, match="arm a: seeds must be at least 1"):
        plan_of({"a": {"seeds": seeds}})
