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
from workbench.core.messages import Message
from workbench.core.statistics import Estimate
from workbench.core.verdicts import SHOWN

PREDICTION = ("arrival step", "arrival offset")
RIVALS = {
    "the clock": ("clock", "arrival offset"),
    "the last sight": ("clock", "object y", "agent y"),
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
    theirs = rebuild_job(run, checkpoint, list(RIVALS.values()), products=True).result()
    if ours.why_not or theirs.why_not:
        return _UNTESTED
    earned = theirs.scores[theirs.sets[list(RIVALS).index(rival)]].returns
    gain = mean_difference(ours.scores[ours.main].returns - earned)
    return NetworkOutcome(gain, float(earned.mean()), gain.low > LEAST_GAIN)


def is_small(run: CaptureRun, checkpoint: int | None = None) -> bool:
    """Whether the network has a memory, and that needs at most `MOST_DIMENSIONS` dimensions."""
    return bool(0 < dimension_job(run, checkpoint).result().needed <= MOST_DIMENSIONS)


def remembers_prediction(run: CaptureRun, checkpoint: int | None = None) -> bool:
    """Whether `PREDICTION` is enough, and beats the same set with a clock in place of the time."""
    return is_enough(run, checkpoint).passes and beats("the clock", run, checkpoint).passes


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
)
