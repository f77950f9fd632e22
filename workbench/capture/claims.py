"""The claims of Goto, Matsumoto and Shibata beside our results, and which get a verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.capture import prediction, remembered
from workbench.capture.config import CaptureNetworkConfig, CaptureRun
from workbench.capture.constants import CONDITIONS
from workbench.capture.evaluation import ConditionScore, saved_scores
from workbench.capture.lab.finder import Findings
from workbench.capture.lab.replay import episode_of
from workbench.capture.lab.timing import timing_job
from workbench.capture.runner import caught, unseen
from workbench.capture.table_one import MEASURE_TITLES, PAPERS_TASK, as_printed, why_not_comparable
from workbench.comparison.arms import ENOUGH_SEEDS, Arm
from workbench.comparison.seeds import LEVEL
from workbench.comparison.tables import format_estimate
from workbench.core.files import full_name
from workbench.core.progress import format_count
from workbench.core.statistics import Estimate
from workbench.plots.selection import Selection
from workbench.runs.paper import Claim, Verdict, verdict_against


def claims(runs: Sequence[CaptureRun], findings: Findings, detector: int) -> list[Claim]:
    """Hold every run to Table 1, and the first to the paper's other claims.

    Args:
        runs: The runs of the report.
        findings: What the circuit finder found in the first.
        detector: The neuron that the figures show as its speed detector.
    """
    confidence = 1 - LEVEL / max(_comparisons(runs), 1)
    return [
        *(claim for run in runs for claim in _table_claims(run, confidence)),
        _ideal_claim(runs[0], confidence),
        _example_claim(runs[0]),
        *_circuit_claims(runs[0], findings, detector),
    ]


def prediction_claims(arm: Arm, answers: Sequence[prediction.Answer]) -> Iterator[Claim]:
    """Judge the paper's conclusion by rebuilding and steering, over one arm's seeds."""
    whats = {
        remembered.ENOUGH: ("Its memory is the predicted arrival", "share recovered"),
        prediction.WHEN: ("It learns to predict when the object arrives", "steering slope"),
        prediction.WHERE: ("It learns to predict where the object arrives", "steering slope"),
    }
    for answer in answers:
        if answer.test not in whats:
            continue
        (what, measure), count = whats[answer.test], len(answer.outcomes)
        verdict: Verdict = "reproduced" if answer.holds else "not reproduced"
        reason = (
            f"{format_count(count, 'seeds')}, {training_of(arm.runs[0])}. The paper made no "
            "test, so the criteria are ours, and the table of our tests gives them."
        )
        if not answer.has_enough_seeds:
            verdict = "not comparable"
            reason = f"A verdict needs {ENOUGH_SEEDS} seeds, and this has {count}."
        yield _claim_about(
            arm.runs[0],
            f"{what}: {arm.name}",
            "yes; read off plots",
            f"{measure} {format_estimate(answer.mean, 2)}; {answer.passed} of {count} seeds pass",
            verdict,
            reason,
        )


def method(runs: Sequence[CaptureRun]) -> str:
    """Say how `claims` reaches its verdicts."""
    if (comparisons := _comparisons(runs)) > 1:
        level = (
            "The intervals are widened by Bonferroni's method for this report's "
            f"{format_count(comparisons, 'comparisons')}, to hold together at 95%."
        )
    else:
        level = "The intervals are 95%, each on its own."
    return (
        "A verdict needs the paper's task and the paper's measure. Exceeded: our whole interval "
        "is better than the published number, allowing for its rounding. Reproduced: the interval "
        "reaches that number, or the stated behaviour appears. "
        f"{level} They are over the held-out episodes of one trained network, and say "
        "nothing of other seeds. Only a steering slope's is over seeds, at 95% on its own. "
        "The paper gives neither counts nor spread."
    )


def _comparisons(runs: Sequence[CaptureRun]) -> int:
    """Count the report's comparisons: Table 1 for each comparable run, and the ideal reward."""
    comparable = [run for run in runs if not why_not_comparable(run.config.task)]
    cells = len(comparable) * len(CONDITIONS) * len(MEASURE_TITLES)
    return cells if _why_ideal_differs(runs[0]) else cells + 1


def _why_ideal_differs(run: CaptureRun) -> str:
    """Say why the ideal reward is not comparable. `blank` does not matter to the planner."""
    return why_not_comparable(run.config.task.model_copy(update={"blank": PAPERS_TASK.blank}))


def _claim_about(
    run: CaptureRun, what: str, published: str, ours: str, verdict: Verdict, reason: str = ""
) -> Claim:
    """Make a claim about a network, which has no verdict if its task is not the paper's."""
    if changed_task := why_not_comparable(run.config.task):
        return Claim(what, published, ours, "not comparable", changed_task)
    return Claim(what, published, ours, verdict, reason or _network_judged(run))


def training_of(run: CaptureRun) -> str:
    """Describe a run's training, as in "the paper's learner, 2,000,000 episodes"."""
    learner = "the paper's learner" if run.config.learner.method == "paper" else "our own learner"
    return f"{learner}, {run.resolve(None):,} episodes"


def _network_judged(run: CaptureRun) -> str:
    text = f"One seed, {training_of(run)}"
    for name in ("neurons", "self_weight"):
        if (value := getattr(run.config.network, name)) != getattr(CaptureNetworkConfig(), name):
            text += f", {name} = {value}"
    return f"{text}."


def _table_claims(run: CaptureRun, confidence: float) -> Iterator[Claim]:
    scores = saved_scores(run.checkpoint())
    for condition in CONDITIONS:
        for measure in MEASURE_TITLES:
            yield _cell_claim(run, condition, measure, scores[condition], confidence)


def _cell_claim(
    run: CaptureRun, condition: str, measure: str, score: ConditionScore, confidence: float
) -> Claim:
    what = f"Table 1, {condition}: {MEASURE_TITLES[measure].lower()} ({full_name(run.path)})"
    published = as_printed(condition, measure)
    catches = round(score.capture_rate * score.episodes)
    percent = _percentage(catches, score.episodes, confidence)
    rate_verdict = verdict_against(percent.low, percent.high, as_printed(condition, "capture_rate"))

    if measure == "capture_rate":
        return _claim_about(
            run, what, published, _format_with_count(percent, 2, score.episodes), rate_verdict
        )
    if measure == "reward":
        reward = _mean(score.reward, score.reward_std, score.episodes, confidence)
        verdict = verdict_against(reward.low, reward.high, published)
        return _claim_about(
            run, what, published, _format_with_count(reward, 3, score.episodes), verdict
        )

    distance = _mean(score.distance, score.distance_std, catches, confidence)
    ours = _format_with_count(distance, 3, catches) if catches else "none caught"
    if rate_verdict == "not reproduced":
        reason = "The mean is over caught episodes, and this network catches fewer."
        return _claim_about(run, what, published, ours, "not comparable", reason)
    verdict = verdict_against(distance.low, distance.high, published, higher_is_better=False)
    return _claim_about(run, what, published, ours, verdict)


def _ideal_claim(run: CaptureRun, confidence: float) -> Claim:
    ideal = saved_scores(run.checkpoint())["ideal"]
    reward = _mean(ideal.reward, ideal.reward_std, ideal.episodes, confidence)
    what = "The ideal agent's reward"
    published = as_printed("ideal", "reward")
    ours = _format_with_count(reward, 4, ideal.episodes)
    if changed_task := _why_ideal_differs(run):
        return Claim(what, published, ours, "not comparable", changed_task)
    # Nothing beats an ideal agent, so a higher score is a disagreement too.
    agrees = verdict_against(reward.low, reward.high, published) == "reproduced"
    verdict: Verdict = "reproduced" if agrees else "not reproduced"
    return Claim(what, published, ours, verdict, "An exact planner on our reading of the task.")


def _example_claim(run: CaptureRun) -> Claim:
    example = episode_of(run, Selection())
    caught_unseen = caught(example)[0] and unseen(example)[-1]
    return _claim_about(
        run,
        "The example is caught unseen",
        "at step 18",
        f"{example.fact('outcome')} at step {example.total_steps - 1}, n = 1",
        "reproduced" if caught_unseen else "not reproduced",
        f"{_network_judged(run)} The step is not judged, as the agent's start is our assumption.",
    )


def _circuit_claims(run: CaptureRun, findings: Findings, detector: int) -> Iterator[Claim]:
    timing = timing_job(run, None).result()
    r = timing.wiring.r[detector]
    if np.isnan(r):
        ours = "too few catches"
    else:
        ours = (
            f"neuron {detector}: r = {r:z.3f}, n = {len(timing.caught):,}; "
            f"{timing.r_given_vanishing[detector]:z.3f} with the step of vanishing held fixed"
        )
    yield _claim_about(
        run,
        "A neuron's early output correlates with the steps to the catch",
        "yes; no r given",
        ours,
        "not comparable",
        f"The paper gives no r to compare with. We chose this neuron from {len(timing.wiring.r)}.",
    )
    yield _claim_about(
        run,
        "A detector, a relay and a trigger time the catch",
        "30 → 13 → 38, read off plots",
        findings.summary,
        "not comparable",
        "The paper made no test. Ours are lesions of one network, with criteria of our own.",
    )


def _mean(mean: float, deviation: float, count: int, confidence: float) -> Estimate:
    """Return a mean with Student's t interval. `deviation` is that of the values themselves."""
    from scipy import stats

    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    margin = stats.t.ppf((1 + confidence) / 2, count - 1) * deviation / np.sqrt(count - 1)
    return Estimate(mean, mean - margin, mean + margin)


def _percentage(hits: int, count: int, confidence: float) -> Estimate:
    """Return a percentage with Clopper and Pearson's exact interval, which holds near 100%."""
    from scipy import stats

    low, high = stats.binomtest(hits, count).proportion_ci(confidence)
    return Estimate(100 * hits / count, 100 * low, 100 * high)


def _format_with_count(estimate: Estimate, decimals: int, count: int) -> str:
    return f"{format_estimate(estimate, decimals)}, n = {count:,}"
