"""Choices, returns and steering by group, against plain loops."""

import numpy as np
import pytest
from scipy import stats

from tests.gym.tasks import Cue, Wired
from workbench import Episodes, GymRunner, WorkbenchError, lab, open_run, record
from workbench.analysis.steered_trials import steered_trials_job
from workbench.analysis.views.steering import needs
from workbench.core.delayed_cue import DelayedCueEnv
from workbench.export.request import apply_settings
from workbench.export.translation import missing_phrases
from workbench.plots.plot import Line, Points
from workbench.plots.selection import Selection
from workbench.studies.sources import networks_in

COUNT, STEPS = 240, 9
RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(2, STEPS + 1, COUNT)
STRENGTH = RNG.uniform(-1, 1, COUNT)
LEVEL = np.round(STRENGTH * 6) / 6  # 13 values
ACTIONS = (STRENGTH[:, None] + 0.5 * RNG.normal(size=(COUNT, STEPS)) > 0).astype(int)
REWARDS = RNG.normal(size=(COUNT, STEPS))
LAST = ACTIONS[np.arange(COUNT), LENGTHS - 1]
CUE = np.where(STRENGTH > 0, "right", "left")


def trials_of(actions=ACTIONS, rewards=REWARDS, cue=CUE):
    return Episodes.from_trials(
        hidden=np.zeros((COUNT, STEPS, 2)),
        signals={"strength": STRENGTH, "level": LEVEL, "cue": cue},
        actions=actions,
        rewards=rewards,
        lengths=LENGTHS,
    )


def draw(name, source, **settings):
    runs = networks_in(source).runs
    view = runs[0].study.view(name)
    return view.draw(runs, apply_settings(Selection(), [view], settings))


def clickable(plot):
    return [mark for mark in plot.marks if isinstance(mark, Points) and mark.clicked]


def bars_of(plot):
    lines = [mark for mark in plot.marks if isinstance(mark, Line)]
    bars = [line.y for line in lines if line.name.endswith("95% interval")]
    return np.concatenate(bars).reshape(-1, 3)[:, :2]


def wilson(successes):
    return stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(method="wilson")


def test_each_of_13_values_has_its_share_count_and_wilson_interval():
    curve = lab.psychometric(trials_of(), "level")
    chosen = [LAST[level == LEVEL] for level in np.unique(LEVEL)]
    np.testing.assert_allclose(
        np.column_stack([curve.values, curve.counts, curve.mean, curve.interval]),
        [
            [x, len(own), own.mean(), *wilson(own)]
            for x, own in zip(np.unique(LEVEL), chosen, strict=True)
        ],
        atol=1e-12,
    )


def test_a_continuous_condition_has_three_points_in_each_groups_colour():
    points = clickable(draw("psychometric", trials_of(), condition="strength"))
    assert [(len(own.x), own.colour) for own in points] == [
        (3, colour) for colour in ("blue", "green", "orange", "red")
    ]
    parts = np.split(np.argsort(STRENGTH), 12)
    np.testing.assert_allclose(
        np.concatenate([[own.x, own.y] for own in points], axis=1).T,
        [[STRENGTH[part].mean(), LAST[part].mean()] for part in parts],
    )


def test_a_given_number_of_bins_is_the_number_of_points():
    assert lab.psychometric(trials_of(), "strength", bins=5).counts.tolist() == [48] * 5


def test_words_stand_on_a_named_axis():
    plot = draw("psychometric", trials_of(), condition="cue")
    assert plot.x.ticks == [(0, "left"), (1, "right")]
    shares = [LAST[cue == CUE].mean() for cue in ("left", "right")]
    assert [own.y[0] for own in clickable(plot)] == pytest.approx(shares)


def test_three_choices_are_all_shown_and_add_up():
    actions = ACTIONS + (REWARDS > 0.5)
    shares = [own.y[0] for own in clickable(draw("psychometric", trials_of(actions)))]
    assert shares == pytest.approx(np.bincount(actions[np.arange(COUNT), LENGTHS - 1]) / COUNT)


def test_a_click_opens_an_episode_of_that_point_at_its_choice():
    points = clickable(draw("psychometric", trials_of(), condition="level"))[1]
    opened = points.clicked(1)
    assert (LEVEL[opened.episode], LAST[opened.episode]) == (points.x[1], 1)
    assert opened.opens_at == LENGTHS[opened.episode] - 1


def test_where_all_end_alike_the_step_of_the_last_action_is_plotted():
    curve = lab.psychometric(trials_of(0 * ACTIONS), "cue")
    assert curve.plotted == "last step"
    assert curve.mean == pytest.approx([LENGTHS[cue == CUE].mean() - 1 for cue in curve.values])


def test_one_continuous_action_is_averaged():
    curve, last = lab.psychometric(trials_of(REWARDS), "cue"), REWARDS[range(COUNT), LENGTHS - 1]
    assert curve.mean == pytest.approx([last[cue == CUE].mean() for cue in curve.values])


@pytest.mark.parametrize("actions", [None, np.zeros((COUNT, STEPS, 3))])
def test_episodes_that_make_no_choice_say_so(actions):
    with pytest.raises(WorkbenchError, match="no discrete action"):
        lab.psychometric(trials_of(actions), "cue")


def test_each_groups_return_has_its_t_interval_and_count():
    plot = draw("group-returns", trials_of(), condition="cue")
    returns = np.array([own[:length].sum() for own, length in zip(REWARDS, LENGTHS, strict=True)])
    for cue, points, bar in zip(("left", "right"), clickable(plot), bars_of(plot), strict=True):
        own = returns[cue == CUE]
        assert points.label == f"cue: {cue} (n = {len(own)})"
        interval = stats.t.interval(0.95, len(own) - 1, own.mean(), stats.sem(own))
        assert [*points.y, *bar] == pytest.approx([own.mean(), *interval])


def test_a_group_that_always_wins_still_has_an_interval():
    rewards = np.zeros((COUNT, STEPS))
    rewards[:, 0] = np.sign(STRENGTH)
    _, bar = bars_of(draw("group-returns", trials_of(rewards=rewards), condition="cue"))
    assert bar == pytest.approx(2 * np.array(wilson(np.ones((STRENGTH > 0).sum()))) - 1)


def test_over_seeds_the_curve_is_the_mean_of_the_seeds_shares():
    plot = draw("psychometric-seeds", [trials_of(), trials_of(0 * ACTIONS)], condition="cue")
    (mean,) = [mark for mark in plot.marks if isinstance(mark, Points) and mark.label]
    assert mean.y == pytest.approx([LAST[cue == CUE].mean() / 2 for cue in ("left", "right")])


def test_a_seed_with_other_words_is_not_averaged_with_the_first():
    other = trials_of(cue=np.where(STRENGTH > 0, "up", "down"))
    assert "Left out" in draw("group-returns-seeds", [trials_of(), other], condition="cue").note


class Summing:
    """Unit 0 sums the cue, and the sign of the sum is the choice."""

    def initial_state(self, n):
        return {"h": np.zeros((n, 2))}

    def update(self, observations, state):
        return {"h": state["h"] + observations}

    def action(self, observations, state):
        return (state["h"][:, 0] > 0).astype(int)


@pytest.fixture(scope="module")
def summing():
    return networks_in(GymRunner(DelayedCueEnv, Summing(), episodes=40)).runs[0]


STEERED = {
    "quantity": "signed_strength",
    "condition": "cue",
    "response": "the share of right at the end",
}


@pytest.mark.slow
def test_steered_groups_are_those_of_the_steered_episodes_played_again(summing):
    plot, runner = draw("steering", summing, **STEERED), summing.runner()
    result = needs(summing, Selection().with_choices(**STEERED)).result()
    cues = np.array([DelayedCueEnv().reset(seed=int(n))[1]["cue"] for n in runner.test_starts])
    chosen = []
    for amount in np.insert(result.asked, 3, 0):
        played = runner.replay(runner.test_starts, result.by(amount))
        chosen.append(played.steps["action"][np.cumsum(played.lengths) - 1])
    for cue, points in zip(("left", "right"), clickable(plot), strict=True):
        assert points.y == pytest.approx([own[cues == cue].mean() for own in chosen])
        assert np.ptp(points.y) > 0.5


@pytest.mark.slow
def test_a_click_on_a_steered_point_steers_an_episode_of_its_group(summing):
    opened = clickable(draw("steering", summing, **STEERED))[1].clicked(0)
    assert DelayedCueEnv().reset(seed=opened.seed)[1]["cue"] == "right"
    assert opened.intervention.amount < 0


@pytest.mark.slow
def test_the_grouped_plot_keeps_the_finding_and_has_japanese(summing):
    plot = draw("steering", summing, **STEERED)
    assert plot.finding == draw("steering", summing, **STEERED | {"condition": ""}).finding
    assert set(missing_phrases(plot.note)) <= {"signed_strength", "right"}


@pytest.mark.slow
def test_over_seeds_steering_is_not_grouped_and_says_so():
    seeds = [GymRunner(Cue, Wired(), episodes=20) for _ in range(2)]
    plot = draw("steering-seeds", seeds, condition="cue")
    assert plot.y.label.startswith("Change in")
    assert "All groups are taken together" in plot.note


@pytest.mark.slow
def test_a_condition_that_only_saved_episodes_have_leaves_steering_ungrouped(tmp_path):
    signals = {"first noise": lambda env: env.noise[0]}
    run = record(Wired(), Cue, tmp_path / "run", 30, signals=signals, rendered=0)
    plot = draw("steering", run.with_lab_episodes(20), quantity="cue", condition="first noise")
    assert plot.note.startswith("Not grouped, since only the saved episodes have first")


def test_a_runners_choices_have_its_tasks_names(summing):
    assert lab.psychometric(summing, "cue").plotted == "right"


@pytest.mark.slow
def test_captures_steered_launches_open_as_themselves():
    run = open_run("capture").with_lab_episodes(40)
    steered = steered_trials_job(run, None).result()
    opened = run.study.episode(run, Selection().with_episode(int(steered.keys[7])))
    assert run.runner().start_of(opened) == run.runner().test_starts[7]
    assert opened.fact("speed") == steered.episodes.episodes["speed"][7]


@pytest.mark.slow
def test_steered_episodes_have_the_entries_that_are_hidden_from_the_agent():
    run = open_run("cartpole").with_lab_episodes(20)
    steered = steered_trials_job(run, None).result()
    opened = run.study.episode(run, Selection().with_episode(int(steered.keys[3])))
    first = steered.episodes.episode(3).steps["cart velocity"][0]
    assert first == opened.steps["cart velocity"][0]
