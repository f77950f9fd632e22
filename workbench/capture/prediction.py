"""The paper's question, "does prediction emerge?", and the criteria by which we answer it.

The criteria are ours. docs/circuit.md says when each was fixed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from workbench.analysis.memory import memory_job
from workbench.analysis.probe_verdicts import LEAST_GAIN
from workbench.analysis.probes import readout_job
from workbench.analysis.steering import Steering, steering, steering_job
from workbench.capture.config import CaptureRun
from workbench.capture.lab.probing import TARGETS
from workbench.capture.runner import STEERED, CaptureRunner, runner_of
from workbench.comparison import seeds
from workbench.comparison.arms import ENOUGH_SEEDS
from workbench.compute.jobs import Job, analysis
from workbench.core.messages import Message
from workbench.core.statistics import Estimate
from workbench.core.verdicts import SHOWN

LEAST_SLOPE = 0.5  # of what was asked, that the whole interval of the response must reach
LEAST_SHARE = 0.8  # of the seeds, that must pass a test
CRITERIA = Message(
    "A network passes a steering test if its slope's 95% interval is above {slope:g}, and no "
    "control does as much. It passes another test if the interval is above 0, or for what the "
    "state holds above {gain:g}. "
    "Yes: at least {share:.0%} of the seeds pass, and so does the interval over seeds.",
    slope=LEAST_SLOPE,
    gain=LEAST_GAIN,
    share=LEAST_SHARE,
)


@dataclass(frozen=True)
class NetworkOutcome:
    """One test of one network."""

    estimate: Estimate
    control: float
    passes: bool


@dataclass(frozen=True)
class PredictionTest:
    """A question, and how one network answers it.

    Attributes:
        measure: Words for the outcome's estimate.
        least: What the whole interval of that estimate must exceed, in a network and over seeds.
    """

    question: str
    measure: str
    least: float
    outcome_of: Callable[[CaptureRun], NetworkOutcome]


@dataclass(frozen=True)
class Answer:
    """One test over the seeds of one arm."""

    test: PredictionTest
    outcomes: Sequence[NetworkOutcome]

    @property
    def passed(self) -> int:
        """How many seeds pass the test."""
        return sum(outcome.passes for outcome in self.outcomes)

    @property
    def mean(self) -> Estimate:
        """The mean over seeds. An untestable network counts as 0, so failed seeds stay in."""
        values = [outcome.estimate.value for outcome in self.outcomes]
        margins = [(result.estimate.high - result.estimate.low) / 2 for result in self.outcomes]
        known = [value if value == value else 0.0 for value in values]
        return seeds.mean_on_shared_episodes(known, margins)

    @property
    def has_enough_seeds(self) -> bool:
        """Whether there are enough seeds for an answer."""
        return len(self.outcomes) >= ENOUGH_SEEDS

    @property
    def holds(self) -> bool:
        """Whether most seeds pass, and the interval over seeds does too."""
        most_pass = self.passed >= LEAST_SHARE * len(self.outcomes)
        return self.has_enough_seeds and most_pass and self.mean.low > self.test.least

    @property
    def in_words(self) -> str:
        """The answer as "yes", "not shown" or "too few seeds"."""
        if not self.has_enough_seeds:
            return "too few seeds"
        return "yes" if self.holds else "not shown"


def answers(runs: Sequence[CaptureRun], tests: Sequence[PredictionTest]) -> list[Answer]:
    """Put each test to the latest checkpoints of one arm's seeds."""
    return [Answer(test, [test.outcome_of(run) for run in runs]) for test in tests]


def _memory(run: CaptureRun) -> NetworkOutcome:
    result = memory_job(run, None).result()
    return NetworkOutcome(result.content_cost, 0.0, result.verdict == SHOWN)


def _steering_outcome(result: Steering) -> NetworkOutcome:
    response = result.responses.get(STEERED[result.quantity])
    if response is None:
        nothing = float("nan")
        return NetworkOutcome(Estimate(nothing, nothing, nothing), nothing, passes=False)
    passes = result.verdict(STEERED[result.quantity]) == SHOWN and response.slope.low > LEAST_SLOPE
    return NetworkOutcome(response.slope, response.steepest_random, passes)


def _when(run: CaptureRun) -> NetworkOutcome:
    return _steering_outcome(steering_job(run, None, "arrival step").result())


def _where(run: CaptureRun) -> NetworkOutcome:
    return _steering_outcome(steering_job(run, None, "arrival y").result())


def _when_beyond_a_clock(run: CaptureRun) -> NetworkOutcome:
    return _steering_outcome(clock_fixed_job(run).result())


def clock_fixed_job(run: CaptureRun) -> Job[Steering]:
    """Make the job that steers the arrival step, with the step of vanishing held fixed."""
    return analysis("Steering", _with_the_clock_fixed, run, None)


def _with_the_clock_fixed(run: CaptureRun, checkpoint: int) -> Steering:
    runner = CaptureRunner(run.config.task, runner_of(run, checkpoint).parameters)
    runner.signals = (*runner.signals, "step")
    return steering(runner, "arrival step")


def _probe_outcome(target: str, run: CaptureRun) -> NetworkOutcome:
    result = readout_job(run, None).result().decodings[target]
    return NetworkOutcome(result.held.difference, result.held.control_r2, result.verdict == SHOWN)


def _beyond_untrained(target: str, run: CaptureRun) -> NetworkOutcome:
    gain = readout_job(run, None).result().decodings[target].trained
    assert gain
    return NetworkOutcome(gain.difference, gain.control_r2, gain.difference.low > 0)


WHEN = PredictionTest(
    "Does the catch follow a steered time of arrival?", "steps for each step", LEAST_SLOPE, _when
)
WHERE = PredictionTest(
    "Does the agent follow a steered place of arrival?", "slope", LEAST_SLOPE, _where
)
TESTS = (
    PredictionTest("Does it use its memory?", "reward lost with another episode's", 0, _memory),
    WHEN,
    PredictionTest(
        "Does it still, with the step of vanishing held fixed?",
        "steps for each step",
        LEAST_SLOPE,
        _when_beyond_a_clock,
    ),
    WHERE,
    *(
        PredictionTest(
            f"Does the state hold {target}?",
            "gain in R²",
            LEAST_GAIN,
            partial(_probe_outcome, target),
        )
        for target in TARGETS
    ),
    *(
        PredictionTest(
            f"Is {target} read better than from untrained units?",
            "gain in R²",
            0,
            partial(_beyond_untrained, target),
        )
        for target in TARGETS
    ),
)
