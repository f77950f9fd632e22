import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import (
    COMMAND,
    TINY,
    assert_same_result,
    contents,
    has_points,
    set_options,
    start,
    wait_until,
)
from workbench import open_run
from workbench.cli import main
from workbench.core.interventions import Patch
from workbench.export.recipe import Recipe
from workbench.studies import load_preset


@pytest.fixture
def succeed(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, errors = capsys.readouterr()
        assert status == 0, errors
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def refused(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, errors = capsys.readouterr()
        assert (status, out, errors.count("\n")) == (2, "", 1), errors
        return errors

    return run


@pytest.mark.slow
def test_train_info_evaluate_figure_resume(succeed, finished_run, tmp_path):
    folder = tmp_path / "捕獲 [run] 1"
    summary = succeed("train", "capture", "--out", folder, *set_options(TINY), "--json")
    assert (summary["status"], summary["progress"]["done"]) == ("finished", 7680)
    assert_same_result(open_run(folder), finished_run)
    assert succeed("info", folder, "--json") == summary
    assert "task.max_steps" in summary["assumptions"]
    assert str(folder) in succeed("info", folder)

    report = succeed(
        "evaluate", folder, "--episodes", 300, "--seed", 4, "--checkpoint", 0, "--json"
    )
    assert (report["checkpoint"], report["max"]["episodes"]) == (0, 300)
    for name in ("random", "none", "max", "ideal"):
        assert {"reward", "capture_rate", "distance"} <= report[name].keys()

    succeed("figure", "learning-curve", folder, "capture", "--out", tmp_path / "curve.pdf")
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF")

    before = contents(folder)
    assert "Finished" in succeed("resume", folder)
    assert contents(folder) == before


def test_evaluate_prints_ours_the_papers_and_the_ideal(succeed):
    report, printed = succeed("evaluate", "capture", "--json"), succeed("evaluate", "capture")
    row = next(line for line in printed.splitlines() if line.startswith("Reward")).split()
    ours, ideal = report["random"], report["ideal"]
    assert row[2:] == [
        f"{ours['reward']:.3f}",
        "±",
        f"{ours['reward_std']:.3f}",
        "0.760",
        f"{ideal['reward']:.3f}",
    ]


@pytest.mark.parametrize("option", ["--donor", "--donor-speed"])
def test_the_donor_of_a_patch_has_two_spellings(option, succeed, tmp_path):
    succeed("figure", "q-values", "capture", "--patch", 3, option, 0.4, "--out", "x.svg")
    (panel,) = Recipe.read(tmp_path / "x.recipe.json").panels
    assert panel.selection.intervention == Patch((3,), donor=0.4)


def test_figure_lists_its_names(succeed):
    assert {"learning-curve", "field", "q-values"} <= succeed("figure", "--list", "--json").keys()


@pytest.mark.parametrize("preset", ["capture", "capture-paper"])
def test_settings_prints_a_file_that_trains_the_same(preset, succeed, tmp_path):
    (tmp_path / "mine.toml").write_text(succeed("settings", preset), encoding="utf-8")
    assert load_preset("mine.toml").config == load_preset(preset).config


@pytest.mark.slow
def test_a_reader_that_leaves_early_causes_no_traceback():
    with start("settings", "capture") as command:
        command.stdout.close()
        assert command.stderr.read() == ""


@pytest.mark.slow
def test_output_is_utf8_whatever_the_locale():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.run(
        [*COMMAND, "settings", "capture"], env=environment, capture_output=True
    )
    assert "γ" in printed.stdout.decode("utf-8")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train capture --out new --set colour=red", "Unknown setting 'colour'"),
        ("train capture --out new --set discount=2", "at most 1"),
        ("train capture --out new --set discount", "KEY=VALUE"),
        ("train capture --out new --seed -1", "seed must be"),
        ("train capture --out new --seed one", "one"),
        ("train captur --out new", "capture, capture-long, capture-paper"),
        ("train capture", "--out"),
        ("trian capture", "did you mean train"),
        ("info nowhere", "nowhere is neither a folder nor a bundled run"),
        ("resume nowhere", "nowhere is neither"),
        ("nowhere", "nowhere is neither"),
        ("evaluate .", "it has no run.json"),
        ("evaluate capture --episodes 0", "episodes must be"),
        ("evaluate capture --episodes 99999999999", "at most 1,000,000"),
        ("evaluate capture --checkpoint 7", "no checkpoint 7; it has 0, "),
        ("figure curve capture --out x.pdf", "choose from episodes, field"),
        ("figure learning-curve capture --checkpoint 7 --out x.pdf", "no checkpoint 7"),
        ("figure field capture", "needs a name, a run and --out"),
        ("figure network capture capture-paper --out x.pdf", "shows one run"),
        ("figure field capture --episode -1 --out x.pdf", "no episode -1"),
        ("probe capture --donor 0.4", "--donor goes with --patch"),
        ("figure field capture --step 99 --out x.pdf", "no step 99"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(command, cause, refused, tmp_path):
    assert cause in refused(*command.split())
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(refused, run_copy, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/events.jsonl").write_text("mine")
    before = contents(tmp_path)
    assert "already holds a run" in refused("train", "capture", "--out", run_copy)
    assert "is not empty" in refused("train", "capture", "--out", "notes")
    assert "Not a directory" in refused("train", "capture", "--out", "notes/events.jsonl")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["run.json", "events.jsonl", "checkpoints/0000007680.h5", "episodes/0000007680.h5"]
)
@pytest.mark.parametrize("content", [b"\xff\x00 rubbish\n", b"[1]\n"])
def test_a_damaged_file_is_named(name, content, refused, run_copy):
    (run_copy / name).write_bytes(content)
    assert f"{name} is damaged" in refused("info", run_copy, "--json")


def test_info_shows_the_rest_of_a_damaged_run(run_copy, capsys):
    (run_copy / "episodes/0000007680.h5").write_bytes(b"rubbish")
    assert main(["info", str(run_copy)]) == 2
    out, errors = capsys.readouterr()
    assert "learner.discount" in out
    assert "0000007680.h5 is damaged" in errors


def test_lost_lines_and_lost_checkpoints_are_named(refused, run_copy):
    (run_copy / "checkpoints/0000003840.h5").unlink()
    assert "0000003840.h5 is missing" in refused("info", run_copy, "--json")
    lines = (run_copy / "events.jsonl").read_text().splitlines(keepends=True)
    (run_copy / "events.jsonl").write_text("".join(lines[:5]))
    assert "events.jsonl is damaged" in refused(
        "figure", "learning-curve", run_copy, "--out", "x.pdf"
    )


def test_a_users_run_named_like_a_bundled_one_is_never_swapped_for_it(succeed, refused, run_copy):
    mine = run_copy.rename(run_copy.with_name("capture"))
    assert succeed("info", "capture", "--json")["path"] == str(mine)
    (mine / "run.json").unlink()
    assert "it has no run.json" in refused("evaluate", "capture")


def test_a_folder_of_several_runs_asks_for_one(refused, run_copy, tmp_path):
    shutil.copytree(run_copy, tmp_path / "second")
    assert "holds 2 runs" in refused("evaluate", tmp_path)


@pytest.mark.slow
def test_a_second_trainer_is_refused_and_readers_are_not(refused, succeed, tmp_path):
    folder = tmp_path / "run"
    trainer = start("train", "capture", "--out", folder)
    try:
        wait_until(lambda: has_points(folder))
        assert "already being trained" in refused("resume", folder)
        assert "already being trained" in refused("train", "capture", "--out", folder)
        assert succeed("info", folder, "--json")["status"] == "training"
    finally:
        trainer.kill()
        trainer.communicate()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("display", [{}, {"DISPLAY": "nonsense"}])
def test_no_display_gets_one_line(display):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {key: value for key, value in os.environ.items() if key not in unset} | display
    result = subprocess.run(COMMAND, env=environment, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "needs a display" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import workbench", "numpy"),
        (
            "import workbench.cli.app; workbench.open_run('capture').agent()",
            "PySide6 numba matplotlib",
        ),
        ("import workbench.cli.app, workbench.gui.launch", "numba matplotlib torch"),
        (
            "import workbench; run = workbench.open_run('cartpole'); "
            "run.lab_setup.true_signals(run.resolve(None))",  # as the window's panels do
            "torch",
        ),
    ],
)
def test_slow_libraries_load_only_when_needed(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())
