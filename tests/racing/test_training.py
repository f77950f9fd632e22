import errno
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from tests.racing.small import SHORT_EPISODE, SMALL, StopIn, assert_same_agent, log_of
from tests.support import config_of, resumed, trained
from workbench import NinePointFilter, WorkbenchError, open_run, studies
from workbench.core.episodes import Episodes
from workbench.core.settings import changed, describe
from workbench.racing import constants, episodes, pieces
from workbench.racing.agent import RacingAgent
from workbench.racing.evolution import Evolution
from workbench.racing.networks import fitting
from workbench.racing.scoring import scores
from workbench.racing.stages import rollouts
from workbench.racing.stages.encoding import spread_of_z
from workbench.racing.world_model import saved_world_model
from workbench.store import hdf5, reopen_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_stock")]


def carry_on(folder, stop, threads=1):
    with reopen_run(studies.Run(folder)) as writer, ThreadPoolExecutor(threads) as executor:
        studies.train(writer, stop, executor)
    return studies.Run(folder)


def all_rollouts(run):
    stage = run.stage("rollouts")
    parts = [Episodes.from_arrays(stage.load(done)) for done in stage.parts()]
    return Episodes.concatenate(parts).as_arrays()


def test_stopped_in_every_stage_it_ends_bit_for_bit_the_same(small_run, tmp_path):
    folder = tmp_path / "run"
    run = trained("racing", folder, stop=StopIn(folder, "rollouts"), **SMALL)
    seen = [(run.progress.stage, run.progress.percent)]
    for stage, lines in (("vae", 1), ("encoding", 1), ("rnn", 1), ("search", 3), ("held_out", 1)):
        assert run.status == "stopped"
        run = carry_on(folder, StopIn(folder, stage, lines))
        seen.append((run.progress.stage, run.progress.percent))
        with log_of(folder, stage).open("a") as log:
            log.write('{"done": 9')  # as a crash would leave it
        run.verify()
    assert [stage.split(".")[0] for stage, _ in seen] == [
        "I",
        "II",
        "III",
        "IV",
        "V",
        "Held-out score",
    ]
    assert [percent for _, percent in seen] == sorted(percent for _, percent in seen)
    assert_same_agent(resumed(folder), small_run)
    assert (run.status, run.progress.percent, run.progress.seconds_left) == ("finished", 100, 0)


def test_a_search_that_began_without_counting_steps_resumes(small_run, tmp_path):
    folder = tmp_path / "run"
    trained("racing", folder, stop=StopIn(folder, "search", 3), **SMALL)
    log = log_of(folder, "search")
    log.write_text(re.sub(r'"steps": \d+, ', "", log.read_text()))
    run = resumed(folder)
    run.verify()
    assert run.metrics.keys() == small_run.metrics.keys() - {"steps"}
    assert run.metrics["reward"].tolist() == small_run.metrics["reward"].tolist()


def test_a_stopped_search_saves_its_best_controller(tmp_path):
    folder = tmp_path / "run"
    run = trained("racing", folder, stop=StopIn(folder, "search", 3), **SMALL | {"checkpoints": 1})
    assert run.checkpoints() == [3]
    assert run.checkpoint()["validation/generation"] == 2


def test_the_saved_controller_is_the_best_validated_and_scores_what_was_recorded(small_run):
    curve = small_run.metrics
    saved = small_run.checkpoint()
    assert curve["generation"][np.isfinite(curve["validation"])].tolist() == [1, 2, 4, 6]
    assert saved["validation/generation"] == 1 + np.nanargmax(curve["validation"])
    assert (curve["worst"] <= curve["reward"]).all()
    assert (curve["reward"] <= curve["best"]).all()
    with ThreadPoolExecutor(2) as executor:
        controllers = small_run.weights()["controller"][None]
        tracks = constants.validation_tracks(3)
        again = [
            outcome.score
            for outcome in scores(
                saved_world_model(small_run), controllers, tracks, "fast", executor, Event()
            )
        ]
    assert again == saved["validation/scores"].tolist()
    assert np.mean(again) == np.nanmax(curve["validation"])


def test_a_saved_episodes_rows_belong_together(small_run):
    saved = small_run.episodes()
    agent = small_run.agent()
    assert saved["steps/frames"].shape == (SHORT_EPISODE, 64, 64, 3)
    for frame, z, h, action in zip(
        *(saved[f"steps/{name}"] for name in ("frames", "z", "h", "action")), strict=True
    ):
        np.testing.assert_allclose(
            np.r_[agent.act(frame), agent.z, agent.h], np.r_[action, z, h], atol=1e-5
        )
    assert (saved["episodes/terminated"], saved["episodes/truncated"]) == (False, True)
    assert (
        saved["episodes/score"]
        == saved["steps/reward"].sum()
        == small_run.checkpoint()["stock/scores"]
    )


def test_no_track_serves_two_purposes():
    last_seed, last = 2**32 - 1, 10**6 - 1
    spans = [
        (
            constants.held_out_tracks(1)[0],
            constants.held_out_tracks(constants.MOST_HELD_OUT, last_seed)[-1],
        ),
        (constants.validation_tracks(1)[0], constants.validation_tracks(10_000)[-1]),
        (constants.rollout_track(0, 0), constants.rollout_track(last_seed, last)),
        (constants.search_track(0, 0), constants.search_track(last_seed, last)),
    ]
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges))
    assert edges[-1] < 2**63
    assert (
        constants.held_out_tracks(constants.MOST_HELD_OUT, 0)[-1]
        < constants.held_out_tracks(1, 1)[0]
    )


def test_each_network_receives_the_data_that_its_setting_names(small_run):
    record = all_rollouts(small_run)
    action_repeat = SMALL["held_steps"]
    kept, lengths = record["episodes/kept"], record["episodes/length"]
    assert len(kept) == 36
    assert kept.sum() < lengths.sum() / 2
    assert (
        small_run.stage("vae").log("frames")["frames"].sum()
        == 2 * np.ceil(kept[:20] / action_repeat).sum()
    )
    encoded = [small_run.stage("encoding").load(done) for done in (14, 28, 36)]
    assert (
        np.concatenate([part["usable"] for part in encoded]) == np.ceil(lengths / action_repeat)
    ).all()
    z = np.concatenate(
        [mean[:n] for part in encoded for mean, n in zip(part["mean"], part["usable"], strict=True)]
    )
    np.testing.assert_allclose(
        spread_of_z(small_run, 5), [z.mean(axis=0), z.std(axis=0)], atol=1e-4
    )


def test_frames_drawn_again_are_those_that_the_filter_judged(small_run):
    sample = small_run.stage("sample").part(0)
    first = small_run.stage("rollouts").load(14)
    drawn = rollouts.seen_frames(first, 20)
    for index, frames in enumerate(episodes.split(sample, "frames")):
        assert (drawn[index] == frames[::20]).all()
        exempt = 50 - first["episodes/first_step"][index]
        assert NinePointFilter(exempt_steps=exempt).cut(frames) == first["episodes/kept"][index]


def test_the_audit_counts_the_saved_rollouts(small_run):
    record = all_rollouts(small_run)
    (report, _) = small_run.study.paper.audit(small_run)
    said = record["steps/off_road"]
    truth = ~record["steps/on_road"]
    assert report["precision"] == truth[said].mean()
    assert report["recall"] == said[truth].mean()
    assert report["kept_share"] == record["episodes/kept"].sum() / len(said)


def test_a_flying_start_is_the_same_in_both_simulators():
    settings = {"rollouts": 3, "rollout_steps": 16, "flying_share": 1, "rollouts_per_track": 3}
    fast, stock = (
        rollouts.collect(config_of("racing", simulator=simulator, **settings), 0, range(3))[1]
        for simulator in ("fast", "gymnasium")
    )
    assert fast["steps/speed"].max() > 40
    assert np.abs(fast["steps/speed"] - stock["steps/speed"]).max() < 5
    assert (
        np.abs(fast["steps/position"] - stock["steps/position"]).max() < 2.5
    )  # stock has moved one step
    assert np.abs(fast["steps/frames"].astype(int) - stock["steps/frames"]).mean() < 3


def test_every_stage_runs_on_stock(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.racing.simulator.FastSimulator.__init__", None)
    counts = {
        "rollouts": 3,
        "rollout_steps": 12,
        "held_steps": 4,
        "generations": 1,
        "population": 4,
    }
    counts |= {"tracks_per_solution": 1, "validation_tracks": 1, "held_out_tracks": 1}
    run = trained("racing", tmp_path / "run", simulator="gymnasium", **SMALL | counts)
    assert run.status == "finished"
    assert all_rollouts(run)["steps/frames"].shape == (36, 64, 64, 3)


def test_the_papers_preset_has_its_sizes_and_runs_at_reduced_counts(tmp_path):
    preset = studies.load_preset("racing-paper")
    assert {
        setting.name: setting.value
        for setting in describe(preset.config)
        if setting.source == "paper"
    } == {
        "vae_data": "all",
        "latent": 32,
        "vae_rollouts": 1000,
        "epochs": 20,
        "iterations": 1000,
        "rnn_batch": 3000,
        "h_after": "last-frame",
        "population": 16,
        "tracks_per_solution": 4,
        "candidate": "best",
        "validate_every": 10,
    }
    assert "hours" in preset.expected_time(1) or "days" in preset.expected_time(1)
    counts = {"rollouts": 2, "rollout_steps": 30, "epochs": 1, "iterations": 2, "generations": 1}
    counts |= {
        "tracks_per_solution": 1,
        "patience": 5,
        "validation_tracks": 1,
        "held_out_tracks": 1,
    }
    weights = trained("racing-paper", tmp_path / "run", **counts).weights()
    assert weights["controller"].size == 867
    assert [weights[f"encoder/{k}/bias"].size for k in range(5)] == [32, 64, 64, 128, 64]


def test_a_batch_summed_in_pieces_is_the_same_batch(small_run, monkeypatch):
    data, state = dict(small_run.stage("encoding").load(14)), dict(small_run.stage("rnn").load(9))
    data |= {"log_variance": np.full_like(data["mean"], -60), "usable": np.arange(2, 44, 3)}

    def losses():
        rate = fitting.Rate(0.5, 0, 0, 1)
        return fitting.fit_rnn(small_run.config, state, data, 3, rate, np.random.default_rng(0))[1]

    whole = losses()
    monkeypatch.setattr(pieces, "_STEPS_ON_A_CPU", 100)
    for name in ("z_loss", "reward_loss"):
        assert losses()[name] == pytest.approx(whole[name], rel=1e-4)


@pytest.mark.parametrize("precision", ["float32", "mixed"])
def test_pieces_in_several_threads_give_the_weights_that_one_thread_gives(
    small_run, monkeypatch, precision
):
    data, state = dict(small_run.stage("encoding").load(14)), dict(small_run.stage("rnn").load(9))
    monkeypatch.setattr(pieces, "_STEPS_ON_A_CPU", 1)

    def weights(threads):
        config = changed(small_run.config, [("threads", threads), ("precision", precision)])
        assert pieces.pieces_at_once(config) == threads
        rate = fitting.Rate(0.5, 0, 0, 1)
        fitted, _ = fitting.fit_rnn(config, state, data, 3, rate, np.random.default_rng(0))
        return fitted["weights/lstm/weight_hh_l0"]

    assert (weights(3) == weights(1)).all()


def test_hard_tracks_come_round_more_often():
    evolution = Evolution(config_of("racing", **SMALL, hard_track_bias=1.5), 0, range(20))
    hard = 7
    drawn = []
    for _ in range(60):
        controllers, tracks = evolution.ask()
        drawn += tracks
        evolution.tell(
            np.array([[300 if track == hard else 920] for track in tracks]) + controllers[:, 0, 0]
        )
    assert len(set(drawn)) == 20
    assert drawn.count(hard) > 40
    assert evolution.mean[0, 0] > 0.1, "it climbs"


def test_where_the_past_does_not_replay_the_search_goes_on_from_its_saved_mean(small_run, tmp_path):
    folder = shutil.copytree(small_run.path, tmp_path / "run")
    manifest = folder / "run.json"
    text = (
        manifest.read_text()
        .replace('"generations": 6', '"generations": 7')
        .replace("finished", "stopped")
    )
    manifest.write_text(text)
    last = dict(small_run.stage("search").load(6))
    hdf5.write(folder / "stages/search/0000000006.h5", last | {"mean": last["mean"] + 5})
    mean = resumed(folder).stage("search").load(7)["mean"]
    assert np.abs(mean - last["mean"] - 5).max() < 2.5, "one step from there, and not from before"


@pytest.mark.parametrize(
    ("network", "stage", "message"),
    [
        (
            fitting.Vae,
            "vae",
            r"Stage II \(VAE\) stopped at update \d+: its KL loss became NaN.*lower vae_rate",
        ),
        (
            fitting.MdnRnn,
            "rnn",
            r"Stage IV \(MDN-RNN\) stopped at update 3: its reward loss became NaN",
        ),
    ],
)
def test_a_nan_loss_is_named_and_the_last_good_state_is_kept(
    network, stage, message, small_run, tmp_path
):
    folder = tmp_path / "run"
    real = network.losses

    def spoilt(*arguments):
        first, second = real(*arguments)
        return first, second * np.nan if StopIn(folder, stage).is_set() else second

    with pytest.MonkeyPatch.context() as patch, pytest.raises(WorkbenchError, match=message):
        patch.setattr(network, "losses", spoilt)
        trained("racing", folder, **SMALL)
    run = open_run(folder)
    assert run.status == "failed"
    assert len(run.stage(stage).parts()) == 1
    assert_same_agent(resumed(folder), small_run)


def test_a_full_disk_in_any_stage_is_named_and_loses_nothing(small_run, tmp_path):
    folder = tmp_path / "run"
    real = os.fsync
    trained("racing", folder, stop=StopIn(folder, "rollouts", 0), **SMALL)
    for stage, lines in (("rollouts", 2), ("vae", 2), ("encoding", 2), ("rnn", 2), ("search", 3)):

        def full(file, reached=StopIn(folder, stage, lines)):  # noqa: B008
            if reached.is_set():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(file)

        with (
            pytest.MonkeyPatch.context() as patch,
            pytest.raises(WorkbenchError, match="No space left"),
        ):
            patch.setattr(os, "fsync", full)
            resumed(folder)
        open_run(folder).verify()
    assert_same_agent(resumed(folder), small_run)


def test_a_filter_that_leaves_nothing_is_explained(tmp_path):
    with pytest.raises(WorkbenchError, match="the filter cut every rollout at its first frame"):
        trained(
            "racing", tmp_path / "run", points="60,60", exempt_steps=0, **SMALL | {"rollouts": 2}
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"population": 3}, "controller.population must be at least 4"),
        ({"search_tracks": 1}, r"tracks_per_solution \(2\) must not exceed search_tracks \(1\)"),
        (
            {"search_tracks": 10**6, "track_choice": 2},
            "search_tracks × track_choice must not exceed 1,000,000",
        ),
        ({"rollout_steps": 4}, r"rollout_steps \(4\) must exceed held_steps \(4\)"),
        (
            {"rollouts": 6000, "rnn_batch": 6000, "rollout_steps": 900},
            "exceed the limit of 1,000,000 frames",
        ),
        *(
            ({"points": text}, "filter.points must be 1 to 64 row,column pairs")
            for text in ("", "1,2 3", "64,0", "1.5,2", "-1,2")
        ),
    ],
)
def test_a_bad_setting_is_refused_before_training(changes, message):
    with pytest.raises(WorkbenchError, match=message):
        config_of("racing", **changes)


@pytest.mark.parametrize(
    "typed", ["48,30 44,34", "(48, 30), (44, 34)", [[48, 30], [44, 34]], "48,30;44,34"]
)
def test_points_can_be_typed_in_many_ways(typed):
    assert config_of("racing", points=typed).filter.build().points == ((48, 30), (44, 34))


def test_an_agent_that_samples_z_draws_anew_in_each_episode(small_run):
    model = saved_world_model(small_run)
    model = type(model)(config_of("racing", z_input="sample", **SMALL), model.weights)
    agent = RacingAgent(model, small_run.weights()["controller"])
    frame = small_run.episodes()["steps/frames"][0]
    first = agent.act(frame)
    agent.reset()
    assert (agent.act(frame) != first).any()
