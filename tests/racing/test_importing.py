"""One stock rollout, saved as each of the other tools would have saved it."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.racing.small import SMALL
from tests.support import SHARED_DATA, needs_shared_data, resumed, set_options
from workbench import WorkbenchError, open_run
from workbench.cli import main
from workbench.plots.selection import Selection
from workbench.racing import fast_driving, simulator
from workbench.racing.agent import RacingAgent
from workbench.racing.episodes import saved_episodes
from workbench.racing.frames import without_status_bar
from workbench.racing.world_model import saved_world_model

pytestmark = pytest.mark.slow

AUTHORS = ("Foster", "Ha", "Tallec")


def save_as(author, path, drive):
    frames = drive.frames
    actions = drive.actions
    rewards = drive.rewards
    steps = len(drive.actions)
    if author == "Foster":
        arrays = {
            "obs": (frames / 255).astype("f4"),
            "action": actions,
            "reward": np.r_[-0.1, rewards[:-1]],
            "done": np.zeros(steps, bool),
        }
    elif author == "Ha":
        arrays = {"obs": without_status_bar(frames), "action": actions.astype("f2")}
    else:
        never_taken = np.ones((1000 - steps, 3))
        arrays = {
            "observations": drive.after,
            "actions": np.r_[actions, never_taken],
            "rewards": rewards,
            "terminals": np.zeros(steps, bool),
        }
    path.parent.mkdir(exist_ok=True)
    np.savez(path, **arrays)


def imported(author, drives, **changes):
    for number, drive in enumerate(drives):
        save_as(author, Path(f"theirs/{number}.npz"), drive)
    assert main(["import", "theirs", "--out", "run", *set_options(changes)]) == 0
    return open_run("run")


def rollouts_of(run):
    return [
        episode
        for episode in saved_episodes(run, None)
        if episode is not None and episode.is_rollout
    ]


@pytest.mark.parametrize("author", AUTHORS)
def test_rows_are_aligned_and_the_filter_looks_in_the_right_place(author, stock_rollouts):
    drives = list(stock_rollouts.values())
    run = imported(author, drives)
    kept = run.stage("rollouts").part(len(drives))["episodes/kept"]
    for drive, episode, steps in zip(drives, rollouts_of(run), kept, strict=True):
        rows = slice(episode.fact("first_step"), len(drive.actions))
        frames = drive.frames[rows]
        assert (episode.frames == (without_status_bar(frames) if author == "Ha" else frames)).all()
        assert episode.steps["action"] == pytest.approx(drive.actions[rows], abs=1e-3)
        known = {"Foster": episode.total_steps - 1, "Ha": 0, "Tallec": episode.total_steps}[author]
        assert episode.steps["reward"][:known].tolist() == drive.rewards[rows][:known].tolist()
        assert np.isnan(episode.steps["reward"][known:]).all()
        left = np.flatnonzero(~np.r_[drive.on_road, False][50:])[0] + 50
        assert abs(episode.fact("first_step") + steps - left) <= 5


def test_the_layout_can_be_corrected_and_the_points_follow(stock_rollouts):
    config = imported("Foster", [stock_rollouts[0]], **{"Rollouts.Layout": "Cropped"}).config
    assert config.rollouts.layout == "cropped"
    assert "55,32" in config.filter.points


def test_what_a_source_lacks_is_absent_and_never_zero(stock_rollouts, capsys):
    run = imported("Ha", stock_rollouts.values())
    capsys.readouterr()
    assert main(["filter", "run", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["precision"] is report["recall"] is None
    assert 0 < report["kept_share"] < 1
    selection = Selection(episode=run.config.training.saved_episodes)
    refused = {}
    for view in run.study.views:
        try:
            view.draw([run], selection)
        except WorkbenchError as error:
            refused[view.name] = str(error)
    assert "no rewards" in refused["reward"]
    assert "no track" in refused["track"]
    assert not refused.keys() & {"frame", "timeline", "controls", "filter-editor"}
    assert np.isnan(run.study.view("episodes").draw([run], selection).rows[-1][3])


@pytest.mark.parametrize("author", ["Foster", "Ha"])
def test_they_serve_as_stage_one_of_a_run(author, stock_rollouts, short_stock):
    settings = {
        name: value for name, value in SMALL.items() if name not in ("rollouts", "rollout_steps")
    }
    run = resumed(imported(author, stock_rollouts.values(), **settings).path)
    assert run.status == "finished"
    assert np.isfinite(run.metrics["reward"]).all()
    assert np.isnan(run.stage("rnn").log("reward_loss")["reward_loss"]).all() == (author == "Ha")
    model = saved_world_model(run)
    controller = (
        np.random.default_rng(0).normal(0, 0.3, run.weights()["controller"].shape).astype("f4")
    )
    in_kernel = fast_driving.drive(model.for_driving(), controller[None], [7], 1000)
    plain = simulator.drive(7, RacingAgent(model, controller, 7).act)
    assert in_kernel.scores[0] == pytest.approx(plain.steps["reward"].sum(), abs=1e-3)
    for view in run.study.views:
        if view.takes == "run" and (not view.needs or view.name in ("filter", "data")):
            view.draw([run], Selection())


FRAMES = np.zeros((5, 64, 64, 3), np.uint8)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"obs": np.array([None])}, "obs is a pickled array"),
        ({"kernel": np.zeros(3)}, "an archive of the arrays kernel. workbench imports"),
        ({"obs": FRAMES[:, :32]}, "not T×64×64×3"),
        ({"obs": FRAMES + 255.0}, "must be from 0 to 1"),
        ({"obs": np.zeros((1001, 64, 64, 3), np.uint8)}, "from 1 to 1,000"),
        ({"obs": FRAMES, "action": np.zeros((4, 3))}, "does not fit 5 frames"),
        ({"obs": FRAMES, "action": np.full((5, 3), np.nan)}, "NaN"),
        ({"obs": FRAMES, "action": np.zeros((5, 3)), "reward": np.zeros(5)}, "import them apart"),
        (None, "b.npz is damaged"),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_written(arrays, message, capsys, tmp_path):
    Path("theirs").mkdir()
    np.savez("theirs/a.npz", obs=FRAMES, action=np.zeros((5, 3)))
    np.savez_compressed("theirs/b.npz", **arrays or {"obs": FRAMES})
    if arrays is None:
        Path("theirs/b.npz").write_bytes(Path("theirs/b.npz").read_bytes()[:-30])
    assert main(["import", "theirs", "--out", "run"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


@needs_shared_data
def test_the_world_models_demo_lap_is_imported_whole():
    assert main(["import", str(SHARED_DATA / "lap-frames.npz"), "--out", "run"]) == 0
    run = open_run("run")
    assert run.stage("rollouts").part(1)["episodes/kept"].tolist() == [500]
    assert (rollouts_of(run)[0].frames == np.load(SHARED_DATA / "lap-frames.npz")["obs"]).all()
