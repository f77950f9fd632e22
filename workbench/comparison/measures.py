"""What runs can be compared on, besides their score: a study's further scores, and the lab's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workbench.analysis.measure import Measure
from workbench.analysis.methods import measures_of
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name
from workbench.core.statistics import UNBOUNDED, Bounds
from workbench.runs.study import IMPORTED, AnyRun

SCORE = "score"
SCORE_TITLE = "Final score"


class Score(NamedTuple):
    """One seed's value of what is compared.

    Attributes:
        measure: Words for it.
        bounds: The lowest and the highest that it can be.
        end: Where the curve that it is from ends: an axis and a value.
        margin: Half the width of its interval over episodes, if all seeds play the same ones.
    """

    value: float
    measure: str
    bounds: Bounds = UNBOUNDED
    end: tuple[str, float] | None = None
    margin: float = 0.0


def measure_titles(runs: Sequence[AnyRun]) -> dict[str, str]:
    """By name, with the score first. They are those of the first run that has a network."""
    titles = {SCORE: SCORE_TITLE}
    for run in runs:
        if run.study.name != IMPORTED and not run.is_left_out and run.checkpoints():
            titles |= run.scoring.further_scores
            return titles | {name: found.title for name, found in _lab_measures(run).items()}
    return titles


def measure_named(runs: Sequence[AnyRun], typed: str) -> str:
    """The name of a measure that these runs have; empty for the score."""
    name = match_name(typed, list(measure_titles(runs)), "measure") if typed else SCORE
    return "" if name == SCORE else name


def measure_job(run: AnyRun, name: str) -> Job[Any] | None:
    """The analysis that a measure takes for this run, if any."""
    measure = _lab_measures(run).get(name) if name else None
    return measure.job(run, None) if measure else None


def measure_runs(runs: Sequence[AnyRun], name: str) -> dict[AnyRun, Score]:
    """The score on this measure of each finished run that has it, and is not left out."""
    finished = [run for run in runs if not run.is_left_out and run.status == "finished"]
    values = {
        run: Score(
            *run.scoring.further_score(name), run.scoring.further_bounds.get(name, UNBOUNDED)
        )
        for run in finished
        if name in run.scoring.further_scores
    }
    having = [run for run in finished if name in _lab_measures(run)]
    if having:
        readings = _lab_measures(having[0])[name].of(having)
        values |= {
            run: Score(reading.estimate.value, reading.what, reading.bounds, margin=reading.margin)
            for run, reading in zip(having, readings, strict=True)
        }
    return values


def _lab_measures(run: AnyRun) -> dict[str, Measure]:
    with suppress(WorkbenchError):  # it has no hidden states, or keeps only its curves
        run.lab_setup.units()
        return {measure.name: measure for measure in measures_of(run)}
    return {}
