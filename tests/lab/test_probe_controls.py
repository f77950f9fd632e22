import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gym.tasks import Cue, Wired
from tests.lab.wired import STEPS, Integrator, runner_of
from workbench import Episodes, GymRunner, lab, open_run, record
from workbench.analysis import probe_data, probes, ridge
from workbench.analysis.methods import questions_of
from workbench.analysis.probe_data import STRONG_CONTROL, LeakyUnits, probe_data_of
from workbench.comparison import findings
from workbench.compute.blas import one_thread
from workbench.core.previous_inputs import previous_inputs_of
from workbench.core.statistics import centred_within
from workbench.export.translation import missing_phrases
from workbench.plots.plot import Text
from workbench.plots.selection import Selection
from workbench.runs.lab_types import ProbeData


def test_the_strong_control_holds_a_sum_that_the_weak_ones_cannot():
    data = probe_data_of(runner_of(Integrator()).baseline, ["total"])
    r2 = probes.probe(data, data.step == STEPS - 1)["total"]
    assert r2[STRONG_CONTROL] > 0.85
    assert max(r2["observation"], r2["elapsed time"]) < 0.3


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_leaky_units_are_the_plain_recurrence_within_each_episode(lengths):
    inputs = np.random.default_rng(0).normal(size=(sum(lengths) + 2, 3))
    step = np.concatenate([np.arange(length) for length in (*lengths, 2)])
    units = LeakyUnits(inputs, 4, 40)
    expected = units.activity(inputs, np.zeros_like(step))
    for row in np.flatnonzero(step):
        expected[row] += (1 - 1 / np.geomspace(1, 160, 32)) * expected[row - 1]
    np.testing.assert_allclose(units.activity(inputs, step), expected, atol=1e-4)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_each_group_is_centred_on_its_own_mean(groups):
    groups = np.array(groups)
    values = np.random.default_rng(0).normal(size=(len(groups), 2))
    expected = [
        row - values[groups == own].mean(axis=0) for row, own in zip(values, groups, strict=True)
    ]
    np.testing.assert_allclose(centred_within(values, groups), expected, atol=1e-12)


def rows(episodes, steps):
    return np.repeat(np.arange(episodes), steps), np.tile(np.arange(steps), episodes)


def test_a_neuron_that_counts_steps_loses_its_correlation_with_the_clock_fixed():
    episode, step = rows(50, 20)
    noise, own = np.random.default_rng(0).normal(size=(2, len(step)))
    activity = np.column_stack([step + noise, own])
    data = ProbeData(episode, step, activity, {}, {"x": step + own})
    found = probes.correlate(data, step >= 0)["x"]
    assert found.r[0] > 0.95
    assert found.given_clock == pytest.approx([0, 1], abs=0.1)


def test_a_signal_that_comes_with_an_event_shows_only_when_aligned_to_it():
    rng = np.random.default_rng(0)
    episode, step = rows(200, 20)
    cue_step, cue = rng.integers(5, 15, 200), rng.normal(size=200)
    activity = np.where(step == cue_step[episode] + 2, cue[episode], rng.normal(size=len(step)))
    data = ProbeData(
        episode, step, activity[:, None], {}, {"cue": cue[episode]}, events={"cue": cue_step}
    )
    aligned = probes.over_time(data, "cue")
    assert aligned.steps[aligned.r2["cue"]["network"] > 0.9].tolist() == [2]
    assert probes.over_time(data).r2["cue"]["network"].max() < 0.2


def test_probes_stop_where_few_of_the_episodes_remain():
    episode, step = rows(500, 3)
    kept = (step < 2) | (episode < 22)
    values = np.random.default_rng(0).normal(size=kept.sum())
    data = ProbeData(episode[kept], step[kept], values[:, None], {}, {"x": values})
    assert probes.over_time(data).steps.tolist() == [0, 1]


@pytest.mark.slow
def test_the_gains_interval_covers_no_gain_between_equally_good_sources():
    rng = np.random.default_rng(0)
    episode, step = rows(60, 5)
    covered = 0
    for _ in range(60):
        target, own, other = rng.normal(size=(3, 60, 1))[:, episode]
        data = ProbeData(episode, step, target + own, {"c": target + other}, {"x": target[:, 0]})
        _, low, high = probes.read_out(data).decodings["x"].held.difference
        covered += low < 0 < high
    assert covered >= 52


@one_thread()
def plain_ridge(features, target, fitted, tested, penalty):
    x, y = features[fitted] - features[fitted].mean(axis=0), target[fitted]
    weights = np.linalg.solve(x.T @ x / len(x) + penalty * np.eye(len(x.T)), x.T @ y / len(x))
    return (features[tested] - features[fitted].mean(axis=0)) @ weights + y.mean()


@pytest.mark.parametrize("units", [6, 130])
def test_the_readout_is_a_plain_ridge_regression_in_nested_folds(units):
    rng = np.random.default_rng(0)
    episode, _ = rows(30, 4)
    features = rng.normal(size=(120, units)) * np.geomspace(1e-3, 10, units) + 1
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    targets = standard[:, :1] + rng.normal(size=(120, 3)) * [0.01, 1, 30]
    predicted, fold = ridge.predictions(features, targets, episode)[0][0], ridge.fold_of(episode)
    for target, ours in zip(targets.T, predicted.T, strict=True):
        for tested in range(5):

            def inner_error(penalty, target=target, tested=tested):
                errors = [
                    plain_ridge(standard, target, ~np.isin(fold, [tested, n]), fold == n, penalty)
                    - target[fold == n]
                    for n in ((tested + 1) % 5, (tested - 1) % 5)
                ]
                return np.sum(np.concatenate(errors) ** 2)

            penalty = min(ridge._PENALTIES, key=inner_error)
            plain = plain_ridge(standard, target, fold != tested, fold == tested, penalty)
            np.testing.assert_allclose(ours[fold == tested], plain, atol=1e-6)


class Echo(Cue):
    """Pays the noise that it showed a step ago, and tells that reward as a signal."""

    def step(self, action):
        seen, _, over, cut, _ = super().step(action)
        paid = self.noise[self.steps - 1]
        return seen, paid, over, cut, {"paid": paid, "cue": self.cue}


class Told(Wired):
    """Units 0 and 1 are what it is told of the step before, and 2 holds the cue."""

    def __init__(self, *read):
        self.read = read

    def update(self, observations, state, previous):
        after = super().update(observations, state)["h"]
        after[:, :2] = 0
        for unit, name in enumerate(self.read):
            after[:, unit] = previous[name]
        return {"h": after}

    def action(self, observations, state):
        return (observations[:, 1] > 0).astype(int)


@pytest.mark.parametrize("read", [(), ("action",), ("reward",), ("action", "reward")])
def test_only_what_a_policy_reads_of_the_step_before_counts_as_its_input(read):
    runner = GymRunner(Echo, Told(*read))
    assert previous_inputs_of(runner, runner.lab_starts[:1]) == list(read)


@pytest.mark.parametrize("has_code", [True, False])
def test_a_last_reward_that_is_an_input_is_not_shown_to_be_held(has_code):
    run = record(Told("reward"), Echo, "run", 60, rendered=0)
    run = run if has_code else open_run(run.path)
    assert lab.decode(run, "paid").verdict == "not shown"
    assert "The last reward is an input" in lab.decode(run, "paid").finding
    assert lab.decode(run, "cue").verdict == "shown"


def test_a_signal_that_is_known_at_one_step_is_in_every_episode_of_a_sample(monkeypatch):
    monkeypatch.setattr(probe_data, "_MOST_ROWS", 100)
    cue = np.where(np.arange(20) == 19, np.arange(30)[:, None], np.nan)
    trials = Episodes.from_trials(hidden=np.ones((30, 20, 1)), signals={"cue": cue})
    data = probe_data_of(trials, ["cue"])
    assert len(data.step) < 130
    assert data.episode[np.isfinite(data.targets["cue"])].tolist() == list(range(30))


def test_two_quiet_units_among_more_units_than_rows_are_read():
    rng = np.random.default_rng(0)
    episode, step = rows(100, 2)
    cue = rng.normal(size=100)[episode]
    activity = rng.normal(size=(200, 10)) @ rng.normal(size=(10, 300))
    activity[:, :2] = 1e-4 * cue[:, None]
    data = ProbeData(episode, step, activity.astype(np.float32), {}, {"cue": cue})
    assert probes.probe(data, step >= 0)["cue"]["network"] > 0.99


class Leaky(Told):
    """Every earlier step leaves a trace, and so does the step before."""

    def update(self, observations, state, previous):
        told = np.column_stack([observations, previous.action, previous.reward])
        return {
            "h": np.tanh(
                0.9 * state["h"] + told + previous.info.get("paid", 0 * told[:, 0])[:, None]
            )
        }


class Uneven(Echo):
    def reset(self, *, seed=None, options=None):
        self.delay = 8 + seed % 7
        return super().reset(seed=seed)


@pytest.mark.parametrize("most_rows", [80, 1000])
def test_a_sample_of_the_steps_gets_the_activity_without_memory_of_a_whole_replay(
    most_rows, monkeypatch
):
    run = record(Leaky(), Uneven, "run", 20, rendered=0)
    monkeypatch.setattr(probe_data, "_MOST_ROWS", most_rows)
    some, runner = run.lab_setup.probe_data(1), run.runner(1)
    assert len(some.step) <= most_rows + 5
    expected = runner.memoryless_activity[
        runner.steering_episodes.first_rows[some.episode] + some.step
    ]
    np.testing.assert_allclose(some.memoryless_activity, expected, atol=1e-6)


def test_a_wide_network_replays_only_the_rows_without_memory_that_are_asked_for(monkeypatch):
    monkeypatch.setattr("workbench.gym.runner._WIDE", 1)
    monkeypatch.setattr("workbench.gym.runner._NUMBERS_IF_WIDE", 300)
    runner = record(Leaky(), Uneven, "run", 20, rendered=0).runner()
    rows = np.arange(3, runner.steering_episodes.total_steps, 5)
    some = runner.memoryless_at(rows)
    assert "memoryless_activity" not in vars(runner)
    np.testing.assert_allclose(some, runner.memoryless_activity[rows], atol=1e-6)


def cue_seeds(flip):
    """Two networks that hold a cue, whose sign is multiplied by `flip` at each step."""
    rng = np.random.default_rng(0)
    cue = rng.normal(size=60)
    code = cue[:, None, None] * flip ** np.arange(6)[:, None]
    signals = {"cue": cue, "t": np.tile(np.arange(6.0), (60, 1))}
    hidden = code + 0.1 * rng.normal(size=(2, 60, 6, 3))
    return [Episodes.from_trials(hidden=own, signals=signals) for own in hidden]


def card_and_plots(seeds, signal):
    """Return the card's finding over seeds, and the plots of one network and over seeds."""
    runs = [result.display.run for result in seeds]
    question = next(q for q in questions_of(runs[0]) if q.measure.name == f"r2_gain.{signal}")
    card = findings.finding_over_seeds(question, findings.answers_by_arm(question, runs))
    view, chosen = runs[0].study.view, Selection(signal=signal)
    return card, view("probes").draw(runs[:1], chosen), view("probes-seeds").draw(runs, chosen)


@pytest.mark.parametrize(("flip", "verdict"), [(-1, "not shown"), (1, "shown")])
def test_every_finding_says_if_a_probe_for_each_step_reads_better(flip, verdict):
    seeds = lab.decode(cue_seeds(flip), "cue")
    card, one, several = card_and_plots(seeds, "cue")
    assert seeds.verdict == verdict
    for finding in (seeds[0].to_dict()["finding"], card, one.finding, several.finding):
        assert "with one probe for all steps" in finding
        assert finding.count("reads cue better (R² 0.9") == (flip < 0)
        assert "cannot show that it is remembered" not in finding
    assert "a probe for each step" in several.y.label
    assert set(missing_phrases(several.note) + missing_phrases(one.note)) <= {"cue"}


def test_a_signal_that_is_the_clock_is_said_to_be_beyond_a_probe():
    seeds = lab.decode(cue_seeds(1), "t")
    card, one, several = card_and_plots(seeds, "t")
    for finding in (seeds[0].finding, card, one.finding, several.finding):
        assert finding.startswith("The signal t follows from the step")
    for plot in (one, several):
        assert not plot.has_axes
        assert "same in all episodes" in " ".join(m.text for m in plot.marks if isinstance(m, Text))
