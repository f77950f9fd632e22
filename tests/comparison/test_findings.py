"""The answers over seeds, and the small plots of the cards."""

import numpy as np
import pytest

from workbench import open_runs
from workbench.analysis.measure import Reading
from workbench.analysis.methods import questions_of
from workbench.analysis.methods.dimension import dimensions_needed
from workbench.analysis.paired import typical_loss
from workbench.analysis.question import Bar
from workbench.comparison import cards, findings
from workbench.comparison.arms import arms_of
from workbench.comparison.lab_report import mean_over_seeds, report_over_seeds, verdict_over_seeds
from workbench.core.statistics import Estimate
from workbench.plots.cards import in_a_phrase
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
