"""How the results about a memory are worded, drawn and exported."""

import csv
import io
from itertools import pairwise

import numpy as np
import pytest

import workbench
from workbench import WorkbenchError, lab, open_run, open_runs
from workbench.analysis.dimension import dimension_job
from workbench.analysis.paired import with_interval
from workbench.analysis.rebuild import rebuild_job
from workbench.analysis.rebuild_results import CONTROLS, Rebuilding, Score
from workbench.analysis.recovery import MemoryWorth
from workbench.analysis.swap import swap_job
from workbench.analysis.swap_design import SwapRequest
from workbench.analysis.views.dimension import dimension
from workbench.cli import main
from workbench.comparison.side_by_side import Pair, Side
from workbench.core.episodes import Episodes
from workbench.core.interventions import Forget
from workbench.core.memory_moment import EVERY_STEP, When
from workbench.core.rebuilt_state import Rebuild
from workbench.core.statistics import Estimate
from workbench.export.styles import style_named
from workbench.export.ticks import choose_ticks
from workbench.export.translation import missing_phrases
from workbench.plots.plot import Axis, Line, Points
from workbench.plots.selection import Selection
from workbench.racing.world_model import LSTMState, saved_world_model
from workbench.studies import study_of

GRU = "delayed-cue/gru/seed-0"


def over_seeds(name, sweep, **choices):
    runs = open_runs(sweep)
    view = next(view for view in study_of(runs).views if view.name == name)
    return view.draw(runs, Selection().with_choices(**choices))


def exported_rows(*arguments, folder):
    main(["figure", *arguments, "--out", str(folder / "figure.svg")])
    return list(csv.DictReader(io.StringIO((folder / "figure.csv").read_text("utf-8-sig"))))


@pytest.mark.parametrize(("share", "says_so"), [(0.95, False), (1.0, False), (1.1, True)])
def test_a_rebuild_that_beats_the_agents_own_state_says_so(share, says_so):
    noise = np.random.default_rng(0).normal(0, 0.01, (3, 200))
    worth = MemoryWorth(When(EVERY_STEP), 1 + noise[0], noise[1], ".2f")
    scores = {own: Score(Rebuild(own), noise[1], 0.5) for own in CONTROLS}
    scores["speed",] = Score(Rebuild(("speed",)), share + noise[2], 0.9)
    result = Rebuilding(worth, [("speed",)], scores, {"speed": 0.9}, {"speed": 0})
    assert result.verdict == "shown"
    assert ("more than it knew" in result.finding) == says_so
    assert not missing_phrases(result.finding)


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((3.8, 3.24, 4.36), "3.80 (95% interval 3.24 to 4.36)"),
        ((1e-17, -0.5, 0.5), "0.000 (95% interval -0.500 to 0.500)"),
        ((9.9, 9.71, 10.12), "9.90 (95% interval 9.71 to 10.12)"),
        ((3, 2, 4), "3 (95% interval 2 to 4)"),
    ],
)
def test_an_estimate_and_its_interval_have_the_same_decimals(numbers, text):
    assert with_interval(Estimate(*numbers), ".3g") == text


@pytest.mark.slow
@pytest.mark.parametrize(
    "job_of",
    [
        lambda run: dimension_job(run, None, When("start", 6)),
        lambda run: rebuild_job(run, None, (), False, When("start", 7)),
        lambda run: swap_job(run, None, SwapRequest("cue", step=6)),
    ],
)
def test_progress_never_goes_back(job_of):
    shares = [advance.done / advance.total for advance in job_of(open_run(GRU)).steps()]
    assert len(set(shares)) > 2
    assert shares == sorted(shares)


@pytest.mark.slow
def test_two_orders_with_the_same_returns_are_one_curve():
    labels = [mark.label for mark in dimension(open_run(GRU), Selection()).marks]
    assert [label for label in labels if label.startswith("by ")] == ["by variance or effect"]


@pytest.mark.slow
def test_dimension_over_seeds_has_an_unbroken_mean_and_the_labs_interval():
    plot = over_seeds("dimension-seeds", "delayed-cue/gru")
    lines = [mark for mark in plot.marks if isinstance(mark, Line)]
    assert len({len(line.x) for line in lines}) > 1  # the seeds tried different numbers
    assert all(np.isfinite(line.y).all() for line in lines)
    high = lab.memory_dimension(open_runs("delayed-cue/gru")).interval[1]
    assert f"to {high:.2f})" in plot.finding


@pytest.mark.slow
def test_words_over_seeds_are_not_joined():
    plot = over_seeds("psychometric-seeds", "delayed-cue/gru", condition="cue")
    own = [lab.psychometric(run, "cue").mean for run in open_runs("delayed-cue/gru")]
    assert {type(mark) for mark in plot.marks} == {Points}
    assert np.allclose([mark.y for mark in plot.marks], [*own, np.mean(own, axis=0)])
    assert not missing_phrases(plot.note)


@pytest.mark.slow
def test_a_seed_whose_condition_is_constant_is_left_out_with_the_reason():
    plot = over_seeds("psychometric-seeds", "delayed-cue/lstm", condition="outcome")
    assert "seed 1. All 160 episodes have the same outcome" in plot.note


@pytest.mark.slow
def test_a_matrixs_numbers_name_its_networks(tmp_path):
    rows = exported_rows("similarity", "capture", "capture-paper", folder=tmp_path)
    values = {(row["x"], row["y"]): float(row["value"]) for row in rows if row["value"]}
    between = lab.similarity(["capture", "capture-paper"]).matrix[0, 1]
    assert values["capture", "capture"] == 1
    assert values["capture", "capture-paper"] == pytest.approx(between)


@pytest.mark.slow
def test_a_swaps_numbers_name_its_steps_and_rows(tmp_path):
    settings = ["--set", "condition=cue", "--set", "swap_step=6"]
    rows = exported_rows("swap", GRU, *settings, folder=tmp_path)
    marked = {row["kind"] for row in rows if (row["x"], row["y"]) == ("6", "the whole state")}
    assert marked == {"heatmap", "points"}


@pytest.mark.slow
def test_a_control_that_has_no_value_is_not_quoted():
    assert "nan" not in lab.similarity(["capture", "capture-paper"]).finding


@pytest.mark.parametrize(("jump", "warns"), [(0, False), (1, True)])
def test_dsa_warns_of_an_input_that_dominates_it(jump, warns):
    hidden = np.random.default_rng(0).normal(size=(2, 60, 8, 2))
    hidden[:, :, :, 1] = 0.01 + 0.0001 * hidden[:, :, :, 1]
    hidden[:, :, :-2, 1] *= 1 - jump
    hidden[:, :, -1, 1] += jump
    result = lab.similarity([Episodes.from_trials(hidden=own) for own in hidden], "dsa", delays=1)
    assert ("A fitted eigenvalue" in result.finding) == warns


def test_a_slides_rows_keep_their_names_apart():
    style, names = (
        style_named("slide"),
        ["the whole state", "h", "c", *(f"h{n}" for n in range(16))],
    )
    length = 0.75 * style.small * len(names)
    axis = Axis("", (-0.5, len(names) - 0.5), list(enumerate(names)))
    ticks = choose_ticks(axis, length, False, 1000, style)
    assert len(ticks.texts) == len(names)
    assert max(a.height + b.height for a, b in pairwise(ticks.sizes)) / 2 <= length / len(names)


def test_a_racing_pair_gives_even_scores_and_names_its_simulator(monkeypatch):
    def episode(side):
        score = -0.3322 if side.selection.intervention else 930.02
        return Episodes.single({"reward": np.array([score])}, reward=score)

    monkeypatch.setattr(Side, "episode", property(episode))
    run = open_run("racing")
    shown = Side(run, run.browser.opening_seed(Selection(), 22))
    summary = Pair.of(shown, run, None, Forget()).summary
    assert "it scores 930.0. B" in summary
    assert "it scores -0.3." in summary
    assert "stock CarRacing-v3" in summary
    assert not missing_phrases(summary)


def test_the_lstm_steps_with_two_leading_axes():
    model, random = saved_world_model(open_run("racing")), np.random.default_rng(0)
    sizes = model.config.rnn.hidden, model.config.rnn.hidden, model.config.vae.latent, 3
    h, cell, z, action = (random.normal(size=(2, 3, size)) for size in sizes)
    together = model.lstm_step(LSTMState(h, cell), z, action, np.zeros((2, 3)))
    alone = model.lstm_step(LSTMState(h[1, 2], cell[1, 2]), z[1, 2], action[1, 2], 0.0)
    assert np.allclose(together.h[1, 2], alone.h, atol=1e-5)


@pytest.mark.slow
def test_an_unknown_argument_of_the_task_is_named_without_a_traceback():
    with pytest.raises(WorkbenchError, match=r"no argument wait\. It takes delay, jit") as caught:
        workbench.figure("activity", GRU, settings={"task.wait": 3})
    assert not getattr(caught.value, "details", "")


@pytest.mark.slow
def test_a_number_in_place_of_an_event_is_refused():
    with pytest.raises(WorkbenchError, match="There is no event 3"):
        lab.memory_dimension(GRU, when=3)
