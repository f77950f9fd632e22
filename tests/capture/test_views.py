import numpy as np
import pytest

from tests.support import TINY, StopAfter, trained
from workbench import open_run
from workbench.plots.plot import Caption, Plot, Points, Polygon
from workbench.plots.selection import Selection
from workbench.studies import STUDIES

VIEWS = [view for view in STUDIES["capture"].views if view.takes != "experiment"]
DRAW = {view.name: view.draw for view in VIEWS}


def labelled(plot, step=0):
    return {mark.label: mark for mark in plot.marks_at(step) if getattr(mark, "label", "")}


def rows_of(run, episode, name):
    saved = run.episodes()
    first, length = saved["episodes/first_row"][episode], saved["episodes/length"][episode]
    return saved[f"steps/{name}"][first : first + length]


def test_every_view_draws_every_checkpoint_with_frames_of_one_shape(finished_run):
    for checkpoint in finished_run.checkpoints():
        for episode in range(0, 64, 7):
            steps = finished_run.study.steps(finished_run, Selection(checkpoint, episode))
            for view in VIEWS:
                drawn = view.draw([finished_run], Selection(checkpoint, episode))
                assert isinstance(drawn, Plot) == (view.kind == "plot")
                if isinstance(drawn, Plot) and drawn.frames:
                    assert len(drawn.frames) == steps
                    assert len({tuple(map(type, frame)) for frame in drawn.frames}) == 1


def test_the_plots_hold_the_saved_numbers():
    run, selection = open_run("capture"), Selection(episode=7)
    q = labelled(DRAW["q-values"]([run], selection))
    for column, action in enumerate(("catch", "up", "down", "wait")):
        assert (q[action].y == rows_of(run, 7, "q")[:, column]).all()
    path = labelled(DRAW["agent-path"]([run], selection))["agent"]
    assert (path.x == rows_of(run, 7, "object_x")).all()
    assert (path.y == rows_of(run, 7, "agent_y")).all()
    assert (
        labelled(DRAW["learning-curve"]([run], selection))["training"].y == run.metrics["reward"]
    ).all()

    shown = np.zeros(84)
    for bars in DRAW["inputs"]([run], selection).frame(2):
        if isinstance(bars, Polygon):
            units = bars.x.reshape(-1, 4).mean(axis=1).round().astype(int)
            shown[units] = bars.y.reshape(-1, 4).max(axis=1)
    assert (shown == rows_of(run, 7, "observation")[2]).all()


def test_the_object_is_a_ghost_exactly_while_the_network_cannot_see_it():
    run = open_run("capture")
    for episode in range(16):
        plot = DRAW["field"]([run], Selection(episode=episode))
        ghosted = [len(labelled(plot, step)["unseen"].x) == 1 for step in range(len(plot.frames))]
        assert ghosted == (~rows_of(run, episode, "observation")[:, :60].any(axis=1)).tolist()


def test_the_outcome_appears_on_the_last_step():
    run = open_run("capture")
    plot, reward = DRAW["field"]([run], Selection()), rows_of(run, 0, "reward")[-1]
    texts = [
        " ".join(mark.text for mark in frame if isinstance(mark, Caption)) for frame in plot.frames
    ]
    assert "caught" in texts[-1] and f"reward {reward:.3f}" in texts[-1]
    assert not any("reward" in text for text in texts[:-1])


@pytest.mark.parametrize(("name", "plain"), [("capture", False), ("capture-paper", True)])
def test_widened_outputs_are_not_called_q_values(name, plain):
    assert (DRAW["q-values"]([open_run(name)], Selection()).y.label == "Q value") == plain


def test_overlaid_runs_of_one_name_can_be_told_apart(tmp_path):
    runs = [trained("capture", tmp_path / arm / "seed-0", **TINY) for arm in "ab"]
    assert list(labelled(DRAW["learning-curve"](runs, Selection()))) == ["a/seed-0", "b/seed-0"]


def test_overlaid_runs_of_different_tasks_say_so():
    plot = DRAW["learning-curve"]([open_run("capture"), open_run("capture-paper")], Selection())
    assert list(labelled(plot)) == ["capture (blank = all)", "capture-paper (blank = object)"]


def test_a_curve_that_grows_while_it_is_drawn_keeps_x_and_y_together(tmp_path, monkeypatch):
    run = trained("capture", tmp_path / "run", stop=StopAfter(tmp_path / "run", 2), **TINY)
    events = list(run.events())

    def one_more_each_time():
        events.append(events[-1])
        return list(events)

    monkeypatch.setattr(run, "events", one_more_each_time)
    for runs in ([run], [run, run]):
        assert all(
            len(line.x) == len(line.y) for line in DRAW["learning-curve"](runs, Selection()).marks
        )


def test_an_episode_of_one_step_shows_all_four_q_values(tmp_path):
    changes = TINY | {"output_spread": 0, "episodes": 1}  # equal Q values choose catch
    plot = DRAW["q-values"](
        [trained("capture", tmp_path / "run", **changes)], Selection(checkpoint=0)
    )
    assert [(type(mark), list(mark.y)) for mark in labelled(plot).values()] == [(Points, [0.5])] * 4
