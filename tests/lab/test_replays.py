"""Episodes that are played on demand, forced actions, pairs, and filters, without the window."""

import shutil
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from workbench import Clamp, Force, open_run
from workbench.cli import main
from workbench.comparison.side_by_side import Pair, Side
from workbench.core.errors import WorkbenchError
from workbench.core.messages import cautions_in
from workbench.export.translation import missing_phrases
from workbench.plots.filtering import kept_rows
from workbench.plots.plot import Axis, Column, Line, Plot, Table
from workbench.plots.reading import Reader
from workbench.plots.selection import Selection, key_of_seed
from workbench.racing.replaying import drive_job


def test_each_row_of_captures_table_is_the_episode_that_opens():
    run = open_run("capture-paper")
    table = run.study.view("episodes").draw([run], Selection())
    for number in (0, 4, 63, 64, *np.random.default_rng(0).integers(30_004, size=20).tolist()):
        episode = run.study.episode(run, Selection(episode=number))
        assert episode.fact("reward") == pytest.approx(table.rows[number][4], abs=1e-5)


def test_captures_table_has_the_episodes_that_evaluate_scores():
    run = open_run("capture-paper")
    table = run.study.view("episodes").draw([run], Selection())
    scored = run.evaluate()
    for index, condition in enumerate(("random", "none", "max")):
        assert table.scores[4 + index :: 3].mean() == pytest.approx(scored[condition]["reward"])


def test_a_drive_in_the_fast_simulator_scores_as_its_kernel_does():
    run = open_run("racing")
    drive = drive_job(run, None, 5, "fast", None).result()
    assert drive.score == pytest.approx(run.runner().rollout(np.array([5])).fact("reward"), abs=5)
    assert len(drive.frames) == drive.total_steps


def test_a_replay_that_ends_otherwise_says_so(monkeypatch):
    run = open_run("cartpole")
    side = Side(run, Selection(0).with_episode(key_of_seed(1_000_000)))
    view = run.study.view("reward")
    assert not cautions_in(side.draw(view).note)
    monkeypatch.setattr(run.study.browser, "logged_score", lambda *_: 77.0)
    assert "it scores 11, and 77 was logged" in cautions_in(side.draw(view).note)


@pytest.mark.parametrize(
    ("name", "action"), [("capture", (3,)), ("cartpole", (1,)), ("racing", (0.5, 0, 0.25))]
)
def test_an_action_is_forced_within_its_steps_and_nowhere_before(name, action):
    runner = open_run(name).runner()
    start = runner.lab_starts[:1]
    free, forced = (
        runner.rollout(start, change, record=True).steps["action"]
        for change in (None, Force(action, 4, 7))
    )
    assert (forced[:4] == free[:4]).all()
    assert (forced[4:8].reshape(4, -1) == action).all()
    assert not (forced[8:].reshape(-1, len(action)) == action).all()


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("capture", (4,)),
        ("capture", (0.5,)),
        ("cartpole", (2,)),
        ("cartpole", (0, 1)),
        ("racing", (0, -1, 0)),
    ],
)
def test_an_action_that_the_task_lacks_is_refused(name, action):
    runner = open_run(name).runner()
    with pytest.raises(WorkbenchError, match="action"):
        runner.rollout(runner.lab_starts[:1], Force(action))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture", "cartpole"])
def test_a_change_after_the_end_never_parts_and_one_before_parts_no_earlier(name):
    run = open_run(name)
    shown = Side(run, Selection(run.resolve(None), 2))
    everything = tuple(range(len(run.runner().neuron_names)))
    assert Pair.of(shown, run, None, Clamp(everything, 900)).parting is None
    assert Pair.of(shown, run, None, Clamp(everything, 5, value=0.0)).parting >= 5


@pytest.mark.parametrize("name", ["capture", "racing", "cartpole"])
def test_every_view_of_an_episode_draws_a_pair_with_frames_of_one_shape(name):
    run = open_run(name)
    pair = Pair.of(Side(run, Selection(run.resolve(None))), run, run.checkpoints()[0], None)
    for view in filter(lambda view: view.beside, run.study.views):
        plot = pair.draw(view)
        shapes = {tuple(map(type, plot.frame(step))) for step in (0, 5, plot.steps - 1)}
        assert len(shapes) == 1
        assert "part at step" in plot.note
        assert not missing_phrases(plot.note)


def test_episodes_without_actions_get_no_verdict_on_parting(monkeypatch):
    run = open_run("cartpole")
    pair = Pair.of(Side(run, Selection(run.resolve(None))), run, run.checkpoints()[1], None)
    assert "Their actions" in pair.summary
    episode = pair.a.episode
    bare = replace(episode, steps={"hidden": episode.steps["hidden"]})
    monkeypatch.setattr(run.study, "episode", lambda run, selection: bare)
    assert "Their actions" not in pair.summary


def test_a_branch_does_not_bring_its_own_baseline_along():
    run = open_run("capture")
    shown = Side(run, Selection(run.resolve(None)))
    view = run.study.view("field")
    branch, other = (
        Pair.of(shown, run, checkpoint, change).draw(view)
        for checkpoint, change in ((None, Force((3,), 2, 6)), (0, None))
    )
    assert len(branch.marks_at(5)) == len(other.marks_at(5))


@pytest.mark.slow
def test_a_pair_is_exported_and_its_recipe_finds_both_runs_again(finished_run, tmp_path):
    other = shutil.copytree(finished_run.path, tmp_path / "other")
    options = ["--beside", str(other), "--seed", "5000", "--language", "ja"]
    assert main(["figure", "field,q-values", "capture", "--out", "a.png", *options]) == 0
    assert str(tmp_path) not in Path("a.recipe.json").read_text()
    (tmp_path / "moved").mkdir()
    other.rename(tmp_path / "moved/other")
    assert main(["figure", "a.recipe.json", "moved", "--out", "b.png"]) == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


@pytest.mark.slow
def test_a_span_cuts_a_video():
    assert main(["figure", "field", "capture", "--span", "4-9", "--out", "a.mp4"]) == 0
    held = round(open_run("capture").study.browser.steps_per_second)  # a second on the last step
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[0] == 5 + held


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("field --span 4-900", "no step 900"),
        ("field --beside racing", "different studies"),
        ("results --beside-checkpoint 0", "cannot show two episodes"),
        ("field --force left", "not an action"),
        ("field --seed 3 --episode 2", "only one of"),
    ],
)
def test_what_cannot_be_shown_is_explained(options, message, capsys):
    view, *rest = options.split()
    assert main(["figure", view, "capture", "--out", "a.pdf", *rest]) == 2
    assert message in capsys.readouterr().err


TABLE = Table(
    [Column("#"), Column("Score", ".1f"), Column("Ending", numeric=False)],
    [(0, 1.04, "Lap"), (1, -2.0, "time up"), (2, np.nan, "time up")],
    scores=np.array([1.04, -2, np.nan]),
    score_column=1,
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", [0, 1, 2]),
        ("TIME", [1, 2]),
        ("< 0", [1]),
        ("score >= −2, ending != lap,", [1]),
        ("= 1", [0]),
        ("#=2", [2]),
        ("nothing", []),
    ],
)
def test_a_filter_keeps_the_rows_that_meet_all_of_it(text, rows):
    assert np.flatnonzero(kept_rows(TABLE, text)).tolist() == rows


def test_a_long_curve_is_read_at_its_own_points_and_a_spike_can_be_pointed_at():
    rng = np.random.default_rng(0)
    y = rng.normal(size=100_000)
    y[70_003] = 50
    plot = Plot(
        Axis("Step", (0, 1e5)), Axis("Value", (-5, 50)), [Line(np.arange(len(y)), y, "blue")]
    )
    reader = Reader(plot)
    for x in rng.uniform(0, 1e5, 50):
        step, value = reader.read(plot.marks, x, 0, (200, 0.1)).point
        assert value == y[int(step)]
        assert abs(step - x) <= 201
    assert reader.read(plot.marks, 70_050, 49, (200, 0.1)).text == "Step 70,003\nValue 50"
