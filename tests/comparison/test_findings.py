"""The answers over seeds, and the small plots of the cards."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import config_of
from workbench import open_runs
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import caveats_of
from workbench.analysis.methods import questions_of
from workbench.analysis.methods.dimension import dimensions_needed
from workbench.analysis.paired import typical_loss
from workbench.analysis.question import Bar
from workbench.comparison import cards, findings, notes, tables
from workbench.comparison.arms import arms_of
from workbench.comparison.differences import differences
from workbench.comparison.lab_report import (
    mean_over_seeds,
    readings_of,
    report_over_seeds,
    verdict_over_seeds,
)
from workbench.compute.jobs import job
from workbench.core.statistics import Estimate
from workbench.gym.parts import GymScoring
from workbench.plots.cards import CardAnswer, in_a_phrase
from workbench.plots.plot import Text


@pytest.mark.slow
def test_an_arms_answer_has_the_mean_and_the_verdict_that_probe_gives():
    runs = open_runs("delayed-cue")
    question = findings.questions_over_seeds(runs)[0]
    probed = [
        arm["summary"][question.measure.name]
        for arm in report_over_seeds(runs, None, None, "memory").values["arms"]
    ]
    answers = findings.answers_by_arm(question, runs)
    assert [(own.mean.value, own.mean.interval, own.verdict) for own in answers] == [
        (arm["mean"], arm["interval"], arm["verdict"]) for arm in probed
    ]
    compared = differences(arms_of(runs, measure=question.measure.name))
    assert [(own.estimate, own.verdict) for own in findings.differences_of(answers)] == [
        (own.estimate, own.verdict) for own in compared
    ]
    assert "too few seeds to test “gru”, “lstm”" in findings.finding_over_seeds(question, answers)


@pytest.mark.parametrize(
    ("values", "what", "said"),
    [
        ([1, 1, 1, 1, 1], "count", "The arms differ: “gru” minus “elman” is -6.40 (95%"),
        ([6, 5, 8, 9, 9], "count", "No difference from “elman” is shown for “gru”."),
        ([1, 1, 1, 1, np.nan], "count", "There are too few seeds to test “gru”"),
        ([1, 1, 1, 1, 1], "another count", "“gru” cannot be tested against “elman”"),
    ],
)
def test_a_measure_is_tested_between_arms(values, what, said):
    def answer(arm, values, what):
        readings = (Reading(Estimate(value, np.nan, np.nan), np.nan, what) for value in values)
        return findings.ArmAnswer(arm, dict(enumerate(readings)), "shown")

    elman, gru, _ = arms_of(open_runs("delayed-cue"))
    answers = [answer(elman, [5, 6, 7, 8, 11], "count"), answer(gru, values, what)]
    assert findings.between_arms(answers).startswith(said)


def test_what_follows_from_the_cell_is_named_only_where_it_differs():
    bundled = arms_of(open_runs("delayed-cue"))
    arms = []
    for arm, cell in zip(bundled, ("elman", "gru", "lstm"), strict=True):
        run = SimpleNamespace(config=config_of("gym", cell=cell))
        run.scoring = GymScoring(run)
        arms.append(replace(arm, config=run.config, runs=[run]))
    assert "rate is 0.006 for “elman”, 0.02 for “gru”, “lstm”" in notes.arms_task_note(arms)
    rows = tables.settings_table(arms).rows
    assert ("gru", "initial gate memory (follows from cell)", "up to 400 steps") in rows
    assert notes.arms_task_note(arms[1:]) == ""


def test_arms_that_differ_are_named_first():
    finding, verdict = findings.arms_finding(arms_of(open_runs("filter-study")))
    assert verdict == "shown"
    assert finding.startswith("Final score is lower for “cut”")


def test_three_seeds_cannot_tell_arms_apart():
    assert findings.arms_finding(arms_of(open_runs("delayed-cue")))[1] == "cannot tell"


@pytest.mark.parametrize(
    ("verdicts", "phrase"),
    [
        (["shown", "shown"], "shown"),
        (["shown", "not shown", "cannot tell"], "partly shown"),
        (["cannot tell"], "cannot tell"),
    ],
)
def test_several_verdicts_are_summed_up_without_claiming_more(verdicts, phrase):
    assert in_a_phrase(verdicts) == phrase


@pytest.mark.parametrize("seed", range(20))
def test_a_cards_plot_holds_every_bar_and_its_interval(seed):
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-3, 5)
    values, margins = scale * random.normal(size=3), scale * random.random(3)
    bars = [Bar("bar", Estimate(v, v - m, v + m)) for v, m in zip(values, margins, strict=True)]
    plot = cards.bar_plot([*bars, Bar.control("unknown", np.nan)], "value")
    assert plot.x.limits[0] <= min(0, *(values - margins))
    assert plot.x.limits[1] > max(0, *(values + margins))
    texts = [mark.text for mark in plot.marks if isinstance(mark, Text)]
    written = [float(text.replace("−", "-").replace(",", "")) for text in texts]
    assert written == pytest.approx(values, abs=np.ptp(plot.x.limits) / 40)


def test_the_example_of_a_loss_is_neither_unharmed_nor_the_worst():
    assert typical_loss(np.array([0, 0, 0, 0, 0, 0, 0, 2, 3, 9.0])) == 8


def test_a_count_that_every_seed_shows_is_shown_however_wide_its_interval():
    counts = [Estimate(1, 1, 1), Estimate(1, 1, 2), Estimate(3, 1, 6)]
    readings = [Reading(count, 8, "dimensions", verdict="shown") for count in counts]
    assert mean_over_seeds(readings).low < 0
    assert verdict_over_seeds(dimensions_needed(), readings) == "shown"


def test_a_run_with_no_network_takes_no_question_from_the_others():
    networks = open_runs("delayed-cue/gru")
    asked = findings.questions_over_seeds([open_runs("filter-study")[0], *networks])
    assert [own.text for own in asked] == [own.text for own in questions_of(networks[0])]


def test_a_caveat_of_one_seed_names_that_seed_and_one_of_all_does_not():
    runs = open_runs("delayed-cue/gru")

    def read(seed, _):
        return Reading(Estimate(1, 0, 2), 0, "it", ["Of all.", "Of one." * (seed == 1)])

    def job_of(run, checkpoint):
        return job("Reading the seed", seed_of, run, checkpoint)

    measure = Measure("seed", "Seed", "", job_of, read)
    (readings,) = readings_of(runs, runs, None, lambda run: [measure]).values()
    assert caveats_of(readings.values()) == ["Of all.", "“gru” (seed 1): Of one."]


def seed_of(run, checkpoint):
    return run.manifest.seed


@pytest.mark.slow
def test_a_probe_over_seeds_gives_what_untrained_units_reach():
    runs = open_runs("delayed-cue/gru")
    question = findings.questions_over_seeds(runs)[1]
    finding = findings.finding_over_seeds(question, findings.answers_by_arm(question, runs))
    assert "Untrained units reach R² 0.9" in finding


def test_a_highlight_joins_the_answer_and_leaves_the_evidence():
    answer = CardAnswer(
        "Yes. The measure is it. The arms differ. More.", [], None, "The arms differ."
    )
    assert answer.answer_and_evidence == ("Yes. The arms differ.", "The measure is it. More.")
