"""Conditions, their groups, and the grouped views against plain loops over unequal episodes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from workbench import Episodes, WorkbenchError, lab, open_run
from workbench.analysis.grouping import THIS_EPISODE, grouping_of
from workbench.core.conditions import Condition, condition_of, group_named, groups_of
from workbench.core.messages import cautions_in
from workbench.export import translation
from workbench.export.palette import Shown, colours_of_others
from workbench.plots.plot import Line, Plot, Polygon
from workbench.plots.selection import Selection
from workbench.studies.sources import networks_in

COUNT, STEPS = 60, 14
RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(5, STEPS + 1, COUNT)
CUE = RNG.choice(["left", "right", "up"], COUNT)
SPEED = RNG.uniform(1, 3, COUNT)
GO = np.where(np.arange(COUNT) % 10 == 0, -1, RNG.integers(1, 5, COUNT))
HIDDEN = RNG.normal(size=(COUNT, STEPS, 5)) * [3, 2, 1, 0.5, 0.2] + (CUE == "left")[:, None, None]
POSITION = SPEED[:, None] * np.arange(STEPS)


def trials(**signals):
    return Episodes.from_trials(
        hidden=HIDDEN,
        signals={"cue": CUE, "speed": SPEED, "position": POSITION, **signals},
        rewards=POSITION,
        lengths=LENGTHS,
        events={"go": GO},
    )


@pytest.fixture(scope="module")
def run():
    return networks_in(trials()).runs[0]


def draw(run, view, selection=None, **choices):
    return run.study.view(view).draw([run], (selection or Selection()).with_choices(**choices))


def by_offset(values, members, event):
    """Each offset's values, where at least three episodes and a quarter of them have one."""
    found = {}
    for episode in members:
        for step in range(LENGTHS[episode]):
            found.setdefault(step - event[episode], []).append(values[episode, step])
    return {at: found[at] for at in sorted(found) if len(found[at]) >= max(3, len(members) / 4)}


def labelled(plot, start):
    (line,) = [m for m in plot.marks if isinstance(m, Line) and m.label.startswith(start)]
    return line


@pytest.mark.parametrize("align", ["start", "go", "end"])
@pytest.mark.parametrize("cue", ["left", "up"])
def test_a_groups_mean_and_band_are_those_of_a_plain_loop(run, align, cue):
    event = {"start": np.zeros(COUNT, int), "go": GO, "end": LENGTHS - 1}[align]
    members = np.flatnonzero((cue == CUE) & (event >= 0))
    expected = by_offset(HIDDEN[:, :, 2], members, event)
    plot = draw(run, "group-means", Selection(neuron=2), condition="cue", align=align)
    line = labelled(plot, f"cue: {cue} (n = {len(members)})")
    (shade,) = [m for m in plot.marks if isinstance(m, Polygon) and m.part_of == line.label]
    low = [stats.ttest_1samp(values, 0).confidence_interval().low for values in expected.values()]
    assert list(line.x) == list(expected)
    np.testing.assert_allclose(line.y, [np.mean(v) for v in expected.values()], atol=1e-5)
    np.testing.assert_allclose(shade.y[: len(low)], low, atol=1e-5)


def test_a_signal_is_averaged_like_a_neuron():
    result = lab.average(trials(), "speed", signal="position", bins=2)
    fast = np.flatnonzero(np.median(SPEED) < SPEED)
    expected = by_offset(POSITION, fast, np.zeros(COUNT, int))
    assert result.episodes == [30, 30]
    assert result.counts[1, : len(expected)].tolist() == list(map(len, expected.values()))
    np.testing.assert_allclose(
        result.mean[1, : len(expected)], [np.mean(v) for v in expected.values()], rtol=1e-5
    )


def plain_components():
    rows = np.concatenate([HIDDEN[episode, :length] for episode, length in enumerate(LENGTHS)])
    _, sizes, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    axes = np.array([axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes])
    return (HIDDEN - rows.mean(axis=0)) @ axes.T, sizes**2 / (sizes**2).sum()


def test_mean_trajectories_are_those_of_a_plain_loop(run):
    members = np.flatnonzero((CUE == "right") & (GO >= 0))
    expected = [np.mean(v, axis=0) for v in by_offset(plain_components()[0], members, GO).values()]
    line = labelled(draw(run, "trajectories", condition="cue", align="go"), "cue: right")
    path = lab.trajectories(trials(), "cue", align="go").mean[1]
    np.testing.assert_allclose(np.c_[line.x, line.y], np.array(expected)[:, :2], atol=1e-4)
    np.testing.assert_allclose(path[np.isfinite(path[:, 0])], np.array(expected)[:, :3], atol=1e-4)


def test_thin_trajectories_are_the_groups_own_episodes(run):
    plot = draw(run, "trajectories", condition="cue")
    (thin,) = [m for m in plot.marks if getattr(m, "part_of", "").startswith("cue: up")]
    first = np.flatnonzero(CUE == "up")[0]
    expected = plain_components()[0][first, : LENGTHS[first], 0]
    np.testing.assert_allclose(thin.x[: len(expected) + 1], [*expected, np.nan], atol=1e-4)


def test_the_components_do_not_move_with_the_selected_episode(run):
    shown = Selection().with_knob(THIS_EPISODE, 1)
    one, other = (draw(run, "trajectories", shown.with_episode(n), condition="cue") for n in (0, 7))
    np.testing.assert_array_equal(labelled(one, "cue: up").x, labelled(other, "cue: up").x)


def test_the_scree_plot_has_the_shares_of_the_svd(run):
    line = labelled(draw(run, "scree"), "cumulative")
    np.testing.assert_allclose(line.y, 100 * np.cumsum(plain_components()[1]), rtol=1e-5)


def test_the_table_lists_the_chosen_group_with_its_returns(run):
    table = draw(run, "episodes", condition="cue", group="left")
    members = np.flatnonzero(CUE == "left")
    assert list(table.keys) == members.tolist()
    np.testing.assert_allclose(
        table.scores, [POSITION[n, : LENGTHS[n]].sum() for n in members], 1e-5
    )
    assert f"cue: left (n = {len(members)})" in table.note


@pytest.mark.parametrize("view", ["group-means", "trajectories"])
def test_a_group_keeps_its_colour_when_it_is_shown_alone(run, view):
    among = labelled(draw(run, "group-means", condition="cue"), "cue: up")
    alone = labelled(draw(run, view, condition="cue", group="UP"), "cue: up")
    assert (alone.colour, alone.dash) == (among.colour, among.dash)


def test_a_click_on_a_mean_opens_an_episode_of_that_group_at_that_step(run):
    plot = draw(run, "group-means", condition="cue", align="go")
    line = labelled(plot, "cue: right")
    opened = plot.clicked(2.0, line.y[list(line.x).index(2)])
    assert CUE[opened.episode] == "right"
    assert opened.opens_at == GO[opened.episode] + 2


def test_a_click_on_a_trajectory_opens_that_episode_at_that_step(run):
    opened = draw(run, "trajectories", condition="cue").clicked(*plain_components()[0][3, 4, :2])
    assert (opened.episode, opened.opens_at) == (3, 4)


def test_a_signal_is_read_at_the_named_event():
    values = condition_of(trials(), "Position_at_GO").values
    np.testing.assert_allclose(values, np.where(GO >= 0, SPEED * GO, np.nan), rtol=1e-5)


def test_a_changing_signal_is_read_at_the_first_event_where_episodes_differ():
    assert condition_of(trials(), "position").name == "position at go"


def test_episodes_without_the_event_are_counted_in_a_caution(run):
    note = draw(run, "group-means", condition="cue", align="go").note
    assert "6 episodes have no “go”" in cautions_in(note)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(COUNT), "All 60 episodes have the same odd, 1, so it cannot group them"),
        (np.array(["a"] * COUNT), "the same odd, a,"),
        (np.arange(COUNT).astype(str), "has 60 different words"),
    ],
)
def test_a_condition_that_cannot_group_gets_a_plain_message(values, message):
    with pytest.raises(WorkbenchError, match=message):
        lab.average(trials(odd=values), "odd", neuron=0)


def test_an_unknown_condition_lists_the_known_ones():
    with pytest.raises(WorkbenchError, match="no condition 'colour'; choose from cue, return"):
        lab.average(trials(), "colour", neuron=0)


@pytest.mark.parametrize("view", ["group-means", "trajectories"])
def test_a_group_that_is_too_small_is_named_and_has_no_mean(view):
    run = networks_in(trials(odd=np.array(["rare"] * 2 + ["usual"] * 58))).runs[0]
    plot = draw(run, view, condition="odd")
    assert "Too few episodes to average, as that takes 3: odd: rare (n = 2)" in cautions_in(
        plot.note
    )
    assert [m.label for m in plot.marks if getattr(m, "width", 0) >= 2] == ["odd: usual (n = 58)"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-20, 20) | st.floats(-1e6, 1e6, width=32), min_size=2, max_size=80),
    st.none() | st.integers(2, 10),
)
def test_groups_of_numbers_are_ordered_and_share_out_every_episode(numbers, bins):
    values = np.array([*numbers, 2e6, np.nan])
    groups = groups_of(Condition("x", values), bins)
    assert groups.counts.min() > 0
    assert groups.counts.sum() == len(values) - 1
    assert (np.diff(groups.index[:-1][np.argsort(values[:-1])]) >= 0).all()
    assert [group_named(groups, label) for label in groups.labels] == list(range(len(groups)))


@pytest.mark.slow
def test_captures_trials_open_the_very_launches_that_were_grouped():
    run = open_run("capture")
    grouping = grouping_of(run, Selection().with_choices(condition="condition"))
    for group in grouping.shown:
        member = group.members[-1]
        opened = run.study.episode(run, grouping.trials.opening(Selection(), member))
        grouped = grouping.trials.episodes.episode(member)
        np.testing.assert_allclose(opened.steps["hidden"], grouped.steps["hidden"], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("view", ["episodes", "group-means", "trajectories", "fixed-points"])
@pytest.mark.parametrize("condition", ["occlusion", "arrival_step"])
def test_grouped_views_are_wholly_in_japanese(view, condition):
    missing = []

    def note_missing(text):
        missing.extend(translation.missing_phrases(text))
        return text

    drawn = draw(open_run("capture"), view, condition=condition, align="vanishing")
    if isinstance(drawn, Plot):
        translation.reword_plot(drawn, note_missing, note_missing)
    else:
        translation.reword_table(drawn, note_missing)
    assert missing == []


def test_a_group_has_one_colour_in_a_figure_although_its_counts_differ(run):
    plots = [draw(run, "group-means", condition="cue", align=event) for event in ("start", "go")]
    moves, _ = colours_of_others([Shown(None, plot, plot.marks) for plot in plots], set())
    assert moves[0] == moves[1]
