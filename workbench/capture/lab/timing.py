"""How each neuron's early activity relates to the time of the catch."""

from dataclasses import dataclass

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.episodes import steps_before_region
from workbench.capture.lab.circuit import Wiring
from workbench.capture.runner import CaptureRunner, caught, runner_of
from workbench.compute.jobs import Job, analysis
from workbench.core.statistics import centred_within, correlations

RISE_STEPS = 3  # catch-Q's rise is measured over this many steps before the catch


@dataclass(frozen=True, eq=False)
class Timing:
    """The timing of the held-out `max` episodes in which the object was seen and later caught.

    Attributes:
        caught: [caught]: their scenarios.
        catch_step: [caught]
        last_seen: [caught]: the last step before the object vanishes.
        early: [caught, neuron]: the output on the last step before the object vanishes.
        r_given_vanishing: [neuron]: `wiring.r`, among objects that vanish at the same step.
    """

    caught: np.ndarray
    catch_step: np.ndarray
    last_seen: np.ndarray
    early: np.ndarray
    wiring: Wiring
    r_given_vanishing: np.ndarray


def timing_job(run: CaptureRun, checkpoint: int | None) -> Job[Timing]:
    """Make the background job that correlates each neuron with the step of the catch."""
    return analysis("Correlating each neuron", _timing, run, checkpoint)


def timing_of(runner: CaptureRunner) -> Timing:
    """Correlate each neuron with the step of the catch, in the runner's baseline."""
    baseline = runner.baseline
    last_seen = steps_before_region(baseline, runner.task) - 1
    chosen = caught(baseline) & (last_seen >= 0)
    last_seen = last_seen[chosen]
    first_row = baseline.first_rows[chosen]
    catch_step = baseline.lengths[chosen] - 1

    hidden = baseline.steps["hidden"]
    early = hidden[first_row + last_seen]
    before_rise = np.maximum(catch_step - RISE_STEPS, 0)
    change = hidden[first_row + catch_step] - hidden[first_row + before_rise]
    rise = runner.weights["output"][CATCH] * change.sum(axis=0, dtype=float)
    wiring = Wiring(
        recurrent=runner.weights["recurrent"].copy(),
        deviation=runner.neuron_deviations,
        r=correlations(early, catch_step),
        rise=rise / rise.sum() if rise.sum() > 0 else np.full(runner.neurons, np.nan),
    )
    partial_r = correlations(
        centred_within(early, last_seen), centred_within(catch_step, last_seen)
    )
    return Timing(runner.lab_starts[chosen], catch_step, last_seen, early, wiring, partial_r)


def lagged_correlation(runner: CaptureRunner, sender: int, receiver: int) -> tuple[float, float]:
    """Measure how closely one neuron follows another, in the runner's baseline.

    Returns:
        The correlation of the receiver's output with the sender's one step earlier, with the step
        held fixed. As its control, the median size of that for all the other neurons as senders.
    """
    hidden, step = runner.baseline.steps["hidden"], runner.baseline.step_of_row
    (rows,) = np.nonzero(step > 0)
    earlier = centred_within(hidden[rows - 1], step[rows])
    r = correlations(earlier, centred_within(hidden[rows, receiver], step[rows]))
    return float(r[sender]), float(np.nanmedian(np.abs(np.delete(r, [sender, receiver]))))


def _timing(run: CaptureRun, checkpoint: int) -> Timing:
    return timing_of(runner_of(run, checkpoint))
