"""Every neuron's correlation with the time of the catch, and what holding it does."""

from dataclasses import dataclass

import numpy as np

from workbench.capture.lab.circuit import Wiring
from workbench.core.statistics import correlations
from workbench.capture.lab.losses import Lesions, Loss
from workbench.capture.runner import Subject, subject_of
from workbench.capture.constants import CATCH, CAUGHT
from workbench.core.interventions import Intervention
from workbench.compute.jobs import Job, job
from workbench.store import RunFolder

RISE_STEPS = 3  # catch-Q's rise is measured over this many steps before the catch


@dataclass(frozen=True, eq=False)
class Survey:
    """Of the held-out `max` episodes."""

    reward: float
    capture_rate: float
    caught: np.ndarray  # those scenarios
    catch_step: np.ndarray  # for each of them
    early: np.ndarray  # [caught, neuron]: the output on the last step before the object vanishes
    wiring: Wiring
    r_given_vanishing: np.ndarray  # `wiring.r`, among objects that vanish at the same step
    clamps: list[Loss]  # of holding each neuron at its mean
    clamped_capture_rate: np.ndarray


def survey_job(run: RunFolder, checkpoint: int | None) -> Job[Survey]:
    return job("Clamping each neuron", _survey, run, checkpoint)


def survey(subject: Subject) -> Survey:
    played = subject.play(subject.held_out(), record=True)
    last_seen = (
        np.add.reduceat(played.steps.object_x < subject.task.invisible_from, played.first_rows) - 1
    )
    caught = (played.endings["outcome"] == CAUGHT) & (last_seen >= 0)
    first, catch_step = played.first_rows[caught], played.endings["length"][caught] - 1
    hidden, weights = played.steps.hidden, subject.weights
    early = hidden[first + last_seen[caught]]
    change = hidden[first + catch_step] - hidden[first + np.maximum(catch_step - RISE_STEPS, 0)]
    rise = weights["output"][CATCH] * change.sum(axis=0, dtype=float)
    wiring = Wiring(
        recurrent=weights["recurrent"].copy(),
        deviation=subject.mean_and_deviation[1],
        r=correlations(early, catch_step),
        rise=rise / rise.sum() if rise.sum() > 0 else np.full(subject.neurons, np.nan),
    )
    lesions = Lesions(subject)
    clamps = [Intervention("clamp", (neuron,)) for neuron in range(subject.neurons)]
    return Survey(
        reward=float(played.endings["reward"].mean()),
        capture_rate=lesions.capture_rate(),
        caught=played.scenarios[caught],
        catch_step=catch_step,
        early=early,
        wiring=wiring,
        r_given_vanishing=correlations(
            _centred_within(early, last_seen[caught]),
            _centred_within(catch_step, last_seen[caught]),
        ),
        clamps=[lesions.loss(clamp) for clamp in clamps],
        clamped_capture_rate=np.array([lesions.capture_rate(clamp) for clamp in clamps]),
    )


def _centred_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row of `values`, less the mean of the rows in its group."""
    centred = values.astype(float)
    for group in np.unique(groups):
        centred[groups == group] -= centred[groups == group].mean(axis=0)
    return centred


def _survey(run: RunFolder, checkpoint: int) -> Survey:
    return survey(subject_of(run, checkpoint))
