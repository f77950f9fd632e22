"""What must hold for us to say that a capture network remembers a prediction of the arrival.

The criteria are ours, and docs/circuit.md says when they were fixed. Every test edits the state
once, as the object vanishes.
"""

from functools import partial

import numpy as np

from workbench.analysis.dimension import dimension_job
from workbench.analysis.paired import mean_difference
from workbench.analysis.rebuild import rebuild_job
from workbench.analysis.rebuild_results import Rebuilding
from workbench.analysis.recovery import ENOUGH_SHARE
from workbench.capture.config import CaptureRun
from workbench.capture.prediction import NetworkOutcome, PredictionTest
from workbench.compute.jobs import analysis
from workbench.core.edits import StateMap
from workbench.core.memory_moment import When
from workbench.core.messages import Message
from workbench.core.rebuilt_state import LinearState, rows_before, steps_of, unaltered
from workbench.core.runner import Starts
from workbench.core.statistics import Estimate
from workbench.core.verdicts import SHOWN

PREDICTION = ("arrival step", "arrival offset")
RIVALS = {
    "the clock": ("clock", "arrival offset"),
    "the y positions": ("clock", "object y", "agent y"),
    "the launch": ("clock", "speed", "angle", "agent y"),
}
LEAST_GAIN = 0.01  # in reward, which the whole interval of the gain over a rival must exceed
MOST_DIMENSIONS = 4  # of a memory that is small
CRITERIA = Message(
    "A rebuild passes if the lab shows it, with a share whose interval is above {share:g}. It "
    "beats a rival if the interval of its gain is above {gain:g}.",
    share=ENOUGH_SHARE,
    gain=LEAST_GAIN,
)

_UNTESTED = NetworkOutcome(Estimate(np.nan, np.nan, np.nan), np.nan, passes=False)


def rebuilt(run: CaptureRun, checkpoint: int | None = None) -> Rebuilding:
    """Return how the network plays with a state that is a linear function of `PREDICTION`."""
    return rebuild_job(run, checkpoint, [PREDICTION]).result()


def is_enough(run: CaptureRun, checkpoint: int | None = None) -> NetworkOutcome:
    """Test whether `PREDICTION` is shown to stand for the memory. The control is the clock."""
    found = rebuilt(run, checkpoint)
    if found.why_not:
        return _UNTESTED
    control = found.share(("clock",)).value
    return NetworkOutcome(found.share(found.main), control, found.verdict == SHOWN)


def beats(rival: str, run: CaptureRun, checkpoint: int | None = None) -> NetworkOutcome:
    """Test whether `PREDICTION` earns more than a rival's signals with all their products."""
    ours = rebuilt(run, checkpoint)
    if ours.why_not:
        return _UNTESTED
    return gain_over(rival, run, checkpoint, ours.scores[ours.main].returns)


def beats_clock_as_decoded(run: CaptureRun, checkpoint: int | None = None) -> NetworkOutcome:
    """Test as `beats` does, with `PREDICTION` decoded from the state in place of its true values.

    True values can also rescue a network that knows no more than a clock. Decoded ones cannot.
    """
    if rebuilt(run, checkpoint).why_not:
        return _UNTESTED
    job = analysis("Rebuilding the memory", returns_as_decoded, run, checkpoint)
    return gain_over("the clock", run, checkpoint, job.result())


def gain_over(
    rival: str, run: CaptureRun, checkpoint: int | None, returns: np.ndarray
) -> NetworkOutcome:
    """Set `returns` [episode] from the lab's starts against those of a rival with its products."""
    theirs = rebuild_job(run, checkpoint, list(RIVALS.values()), products=True).result()
    earned = theirs.scores[theirs.sets[list(RIVALS).index(rival)]].returns
    gain = mean_difference(returns - earned)
    return NetworkOutcome(gain, float(earned.mean()), gain.low > LEAST_GAIN)


def returns_as_decoded(run: CaptureRun, checkpoint: int, blind: bool = False) -> np.ndarray:
    """Return the rewards [episode] with the state rebuilt from its own estimate of `PREDICTION`.

    Args:
        blind: A control. Each episode first takes the state of another that has the same clock and
            the nearest offset, so that it knows nothing further of the time of arrival.
    """
    runner = run.runner(checkpoint)
    when = When().resolved(runner)

    def at_moment(starts: Starts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        played = unaltered(runner, starts, PREDICTION, states=True)
        rows = rows_before(played, steps_of(runner, starts, when))
        states, signals = played.steps["carried"][rows], played.steps["signals"][rows]
        if blind:
            order = np.lexsort((signals[:, 1], played.step_of_row[rows]))
            states[order] = states[np.roll(order, 1)]
        return played.episode_of_row[rows], states, signals

    _, states, signals = at_moment(runner.test_starts)
    decode = LinearState(states, signals, products=False)
    encode = LinearState(decode(states), states, products=False)
    episodes, states, _ = at_moment(runner.lab_starts)
    offset = np.full((len(runner.lab_starts), states.shape[1]), np.nan)
    offset[episodes] = encode(decode(states))
    edit = StateMap(offset=offset, only_at=steps_of(runner, runner.lab_starts, when))
    return runner.metrics[0].values(runner.rollout(runner.lab_starts, edit))


def is_small(run: CaptureRun, checkpoint: int | None = None) -> bool:
    """Whether the network has a memory, and that needs at most `MOST_DIMENSIONS` dimensions."""
    return bool(0 < dimension_job(run, checkpoint).result().needed <= MOST_DIMENSIONS)


def remembers_prediction(run: CaptureRun, checkpoint: int | None = None) -> bool:
    """Whether `PREDICTION` is enough, and beats the same set with a clock in place of the time."""
    tests = is_enough, partial(beats, "the clock"), beats_clock_as_decoded
    return all(test(run, checkpoint).passes for test in tests)


def appears_at(run: CaptureRun) -> int | None:
    """Return the first checkpoint from which `remembers_prediction` holds to the end, if any."""
    since = None
    for checkpoint in reversed(run.checkpoints()):
        if not remembers_prediction(run, checkpoint):
            break
        since = checkpoint
    return since


ENOUGH = PredictionTest(
    "Are the time of arrival and the distance to move enough?",
    "share recovered",
    ENOUGH_SHARE,
    is_enough,
)
TESTS = (
    ENOUGH,
    *(
        PredictionTest(
            f"Do they beat {rival}?", "gain in reward", LEAST_GAIN, partial(beats, rival)
        )
        for rival in RIVALS
    ),
    PredictionTest(
        "Do they beat the clock, with only what the state knew?",
        "gain in reward",
        LEAST_GAIN,
        beats_clock_as_decoded,
    ),
)
