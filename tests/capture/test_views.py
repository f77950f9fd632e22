import numpy as np
import pytest

from tests.support import TINY, StopAfter, trained
from workbench import WorkbenchError, open_run
from workbench.capture.lab import replay
from workbench.capture.lab.timing import timing_job
from workbench.capture.local_code import centres
from workbench.capture.views import VIEWS as OWN_VIEWS
from workbench.capture.views.neurons import INPUTS
from workbench.core.interventions import Clamp, Cut, Patch
from workbench.export import translation
from workbench.plots.plot import Caption, Line, Plot, Points, Polygon
from workbench.plots.selection import Selection
from workbench.studies import study_named

VIEWS = [view for view in study_named("capture").views if view.takes != "experiment"]
DRAW = {view.name: view.draw for view in VIEWS}


def labelled(plot, step=0):
    return {mark.label: mark for mark in plot.marks_at(step) if getattr(mark, "label", "")}


def rows_of(run, episode, name):
    saved = run.episodes()
    first, length = saved["episodes/first_row"][episode], saved["episodes/length"][episode]
    return saved[f"steps/{name}"][first : first + length]


@pytest.mark.slow
def test_every_view_draws_every_checkpoint_with_frames_of_one_shape(finished_run):
    for checkpoint in finished_run.checkpoints():
        catches_unseen = len(timing_job(finished_run, checkpoint).result().caught) > 0
        for episode in range(0, 64, 7):
            steps = finished_run.browser.steps(Selection(checkpoint, episode))
            for view in VIEWS:
                if view.name == "neuron-steps" and not catches_unseen:
                    with pytest.raises(WorkbenchError, match="catches no unseen object"):
                        view.draw([finished_run], Selection(checkpoint, episode))
                    continue
                drawn = view.draw([finished_run], Selection(checkpoint, episode))
                assert isinstance(drawn, Plot) == (view.kind == "plot")
                if isinstance(drawn, Plot) and drawn.frames:
                    assert len(drawn.frames) == steps
                    assert len({tuple(map(type, frame)) for frame in drawn.frames}) == 1


def test_the_q_values_are_the_saved_ones():
    run = open_run("capture")
    lines = labelled(DRAW["q-values"]([run], Selection(episode=7)))
    for column, action in enumerate(("catch", "up", "down", "wait")):
        assert (lines[action].y == rows_of(run, 7, "q")[:, column]).all()


def test_the_agents_path_is_the_saved_one():
    run = open_run("capture")
    path = labelled(DRAW["agent-path"]([run], Selection(episode=7)))["agent"]
    assert (path.x == rows_of(run, 7, "object_x")).all()
    assert (path.y == rows_of(run, 7, "agent_y")).all()


def test_the_learning_curve_is_the_saved_one():
    run = open_run("capture")
    line = labelled(DRAW["learning-curve"]([run], Selection()))["training"]
    assert (line.y == run.metrics["reward"]).all()


def test_the_input_bars_are_the_saved_observation():
    run = open_run("capture")
    shown = np.zeros(84)
    for bars in DRAW["inputs"]([run], Selection(episode=7)).frame(2):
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
    plot = DRAW["field"]([run], Selection())
    reward = rows_of(run, 0, "reward")[-1]
    texts = [
        " ".join(mark.text for mark in frame if isinstance(mark, Caption)) for frame in plot.frames
    ]
    assert "caught" in texts[-1]
    assert f"reward {reward:.3f}" in texts[-1]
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


def test_the_weights_are_plotted_against_their_inputs_centres():
    run = open_run("capture")
    selection = Selection(neuron=5).with_knob(INPUTS, INPUTS.options.index("agent y"))
    marks = DRAW["input-weights"]([run], selection).marks
    (points,) = (mark for mark in marks if isinstance(mark, Points))
    assert (points.y == run.weights()["input"][5, 60:]).all()
    assert (points.x == centres(3, 24)).all()


def test_a_trace_at_four_speeds_marks_each_catch_at_the_end_of_its_line():
    plot = DRAW["neuron-trace"]([open_run("capture")], Selection(neuron=7))
    ends = [(mark.x[-1], mark.y[-1]) for mark in plot.marks if isinstance(mark, Line)]
    catches = labelled(plot)["caught"]
    assert list(zip(catches.x, catches.y, strict=True)) == ends


@pytest.mark.parametrize(
    "view", [view for view in VIEWS if view.takes == "run"], ids=lambda view: view.name
)
def test_every_figure_says_whether_it_shows_the_intervention(view):
    note = view.draw([open_run("capture")], Selection(intervention=Clamp((7,)))).note
    assert ("7 clamped at the mean" if view.intervenes else "Without the what-if") in note


@pytest.mark.parametrize(
    "intervention", [Clamp((7,), 2, 9), Patch((7,), donor=0.5), Cut((38,), "catch")], ids=repr
)
def test_the_words_of_an_altered_episode_have_japanese(intervention):
    selection = Selection(intervention=intervention).with_knob(replay.SPEED, 0.9)
    words = []

    def collect(text):
        words.append(text)
        return text

    for view in OWN_VIEWS:
        if view.intervenes:
            plot = view.draw([open_run("capture")], selection)
            translation.reword_plot(plot, collect, collect).marks_at(-1)
    assert not [text for text in words if translation.japanese(text) is None]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture", "capture-paper"])
def test_the_caveats_of_the_papers_figures_have_japanese(name):
    run = open_run(name)
    caveats = [
        figure.caveat for figure in run.study.paper.reproduce([run], []).figures if figure.caveat
    ]
    assert caveats
    assert None not in map(translation.japanese, caveats)
