import numpy as np
import pytest

from tests.racing.small import SMALL, StopIn
from tests.support import CRASHING_DRIVER, trained
from workbench import NinePointFilter, WorkbenchError, open_run
from workbench.plots.plot import Caption, Image, Plot
from workbench.plots.selection import Selection
from workbench.racing.browsing import read_episode
from workbench.racing.episodes import saved_episodes
from workbench.racing.views.imagination import TEMPERATURE, Z_KNOBS
from workbench.racing.world_model import saved_vae
from workbench.studies import study_named

pytestmark = pytest.mark.slow

VIEWS = [view for view in study_named("racing").views if view.takes != "experiment"]
DRAW = {view.name: view.draw for view in VIEWS}


def labelled(plot, step=0):
    return {mark.label: mark for mark in plot.marks_at(step) if getattr(mark, "label", "")}


def pictures(plot, step):
    return [mark.pixels for mark in plot.frame(step) if isinstance(mark, Image)]


def a_cut_rollout(run):
    return next(
        (index, episode)
        for index, episode in enumerate(saved_episodes(run, None))
        if episode.is_rollout
        and episode.fact("first_step")
        and not episode.steps["on_road"][-9:].any()
    )


def test_every_view_draws_drives_and_rollouts_with_frames_of_one_shape(small_run):
    for run in (small_run, open_run("racing")):
        for checkpoint, episode in ((run.checkpoints()[0], 0), (None, 0), (None, 2)):
            steps = run.browser.steps(Selection(checkpoint, episode))
            for view in (
                view for view in VIEWS if not view.needs or (run is small_run and checkpoint)
            ):
                if view.name == "corner" and episode:
                    continue
                drawn = view.draw([run], Selection(checkpoint, episode))
                assert isinstance(drawn, Plot) == (view.kind == "plot")
                if isinstance(drawn, Plot) and drawn.frames:
                    assert len(drawn.frames) == steps
                    shapes = {
                        tuple(map(type, drawn.frame(step))) for step in (0, 1, steps // 2, -1)
                    }
                    assert len(shapes) == 1


@pytest.mark.parametrize(
    ("stage", "lines", "ready", "not_yet"),
    [
        ("rollouts", 0, "stages", "frame"),
        ("vae", 1, "frame", "latent"),
        ("rnn", 1, "latent", "dream"),
    ],
)
def test_in_mid_training_a_view_draws_or_says_what_it_waits_for(
    stage, lines, ready, not_yet, tmp_path
):
    run = trained("racing", tmp_path / "run", stop=StopIn(tmp_path / "run", stage, lines), **SMALL)
    waiting = {}
    for view in VIEWS:
        try:
            view.draw([run], Selection(episode=1))
        except WorkbenchError as error:
            waiting[view.name] = str(error)
    assert ready not in waiting
    assert not_yet in waiting
    assert not any("damaged" in message or "Cannot" in message for message in waiting.values()), (
        waiting
    )


def test_the_points_turn_and_the_timeline_cuts_where_the_filter_does():
    run = open_run("racing")
    index, episode = a_cut_rollout(run)
    cut = NinePointFilter(exempt_steps=0).cut(episode.frames)
    frame, timeline = (
        DRAW[name]([run], Selection(episode=index)) for name in ("frame", "timeline")
    )
    on_road = [len(labelled(frame, step)["reads road"].x) for step in (0, cut - 1, cut)]
    assert on_road[0] >= 6
    assert on_road[1] > 0 == on_road[2]
    assert len(labelled(frame, -1)["reads grass"].x) >= 6
    verdicts = [
        mark.text.split(".")[0]
        for step in (cut - 1, cut, -1)
        for mark in frame.frame(step)
        if isinstance(mark, Caption)
    ]
    assert verdicts == ["On the road: kept", "Off the road: cut here", "Off the road: dropped"]
    assert labelled(timeline)["cut"].x[0] == cut - 0.5
    assert DRAW["episodes"]([run], Selection()).rows[index][4] == cut

    whole, inset = (mark for mark in frame.frame(cut) if isinstance(mark, Image))
    points = labelled(frame, cut)["reads grass"]
    scale = len(inset.pixels) / 64
    under = inset.pixels[
        ((64 - points.y) * scale).astype(int), ((points.x - inset.x[0]) * scale).astype(int)
    ]
    read = NinePointFilter().colours(whole.pixels[None])[0]
    assert {tuple(colour) for colour in under} <= {tuple(colour) for colour in read}
    assert (under[:, 1] > under[:, 0]).all()


def test_a_drives_cut_cell_is_the_cut_that_its_timeline_draws():
    run = open_run(CRASHING_DRIVER)
    crash = Selection(checkpoint=256)
    table = DRAW["episodes"]([run], crash)
    column = [column.title for column in table.columns].index("Filter cuts at")
    assert table.rows[0][column] == labelled(DRAW["timeline"]([run], crash))["cut"].x[0] + 0.5


def test_dragging_a_dimension_decodes_that_z():
    run = open_run("racing")
    vae = saved_vae(run)
    frame = read_episode(run, None, 0).frames[200]
    (z,), _ = vae.encode(frame[None])
    (handles,) = (
        mark
        for mark in DRAW["latent"]([run], Selection()).frame(200)
        if getattr(mark, "dragged", None)
    )
    assert (handles.y == z).all()
    dimension = int(np.abs(z).argmax())
    changed = handles.dragged(dimension, 0.0, -99.0)
    assert changed.read(Z_KNOBS[dimension]) == -5
    real, decoded, altered = pictures(DRAW["reconstruction"]([run], changed), 200)
    z[dimension] = -5
    assert (real == frame).all()
    assert np.abs(decoded.astype(int) - frame).mean() < 8
    assert (
        np.abs(altered.astype(int) - vae.decode(z[None])[0]).max()
        <= 1
        < np.abs(altered.astype(int) - decoded).mean()
    )


def test_the_dream_foresees_more_than_standing_still_and_heat_varies_it():
    run = open_run("racing")
    cold, hot = (DRAW["dream"]([run], Selection().with_knob(TEMPERATURE, heat)) for heat in (0, 2))
    frames = read_episode(run, None, 0).frames
    errors = []
    for step in range(100, 600, 10):
        now, dreamt, *_, real, _, _, _ = (picture.astype(int) for picture in pictures(cold, step))
        assert (real == frames[step + 8]).all()
        errors.append([np.abs(picture - real).mean() for picture in (dreamt, now)])
    assert np.mean(errors, axis=0)[0] < 0.9 * np.mean(errors, axis=0)[1]
    assert (pictures(cold, 300)[2] != pictures(hot, 300)[2]).any()
    assert (pictures(hot, 300)[2] == pictures(hot, 300)[2]).all()


def test_the_curve_and_the_scores_hold_the_saved_numbers():
    run = open_run("racing")
    marks = labelled(DRAW["learning-curve"]([run], Selection()))
    metrics = run.metrics
    assert (marks["mean"].y == metrics["reward"]).all()
    assert (marks["best"].y == metrics["best"]).all()
    assert marks["validation"].y.max() == np.nanmax(metrics["validation"])
    held_out = run.stage("held_out").log("score")["score"]
    rows = DRAW["scores"]([run], Selection()).rows
    assert rows[0] == ("Held out", f"{held_out.mean():.1f} ± {held_out.std():.1f}", 100, "stock")
    assert run.episodes()["episodes/score"].tolist() == held_out[:2].tolist()
    early = DRAW["scores"]([run], Selection(run.checkpoints()[0])).rows
    assert early[0][2] == 2, "the final score must not pass for an earlier controller's"


def test_the_corner_names_the_generation_whose_controller_drove(small_run):
    for run in (open_run("racing"), small_run):
        (chosen,) = run.checkpoint()["validation/generation"]
        assert [
            label for label in labelled(DRAW["corner"]([run], Selection())) if "generation" in label
        ][-1] == f"generation {chosen}"
