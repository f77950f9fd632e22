"""`lab.through_training`: when in training does a result appear?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis import through_training as courses
from workbench.analysis.progress import with_progress
from workbench.core.errors import WorkbenchError
from workbench.core.verdicts import CANNOT_TELL, Verdict
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Result
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class ThroughTrainingResult(Result):
    """One measure at each checkpoint.

    Its `verdict` is the last checkpoint's, and is "cannot tell" for a measure without verdicts.

    Attributes:
        measure: The measure's name.
        checkpoints: [checkpoint]: their numbers, in ascending order.
        values: [checkpoint], with NaN at the `gaps`.
        intervals: [checkpoint, low or high]: 95% over episodes, for each checkpoint on its own.
        controls: [checkpoint]: the same number for the measure's control.
        verdicts: Each checkpoint's, or None where there is none.
        gaps: By a checkpoint's number, why it has no value.
    """

    measure: str
    checkpoints: np.ndarray
    values: np.ndarray
    intervals: np.ndarray = field(repr=False)
    controls: np.ndarray = field(repr=False)
    verdicts: Sequence[Verdict | None] = field(repr=False)
    gaps: Mapping[int, str] = field(repr=False)


def through_training(
    source: Source, measure: str = "", *, episodes: int | None = None
) -> ThroughTrainingResult | OverSeeds[ThroughTrainingResult]:
    """Take any of the lab's measures at each checkpoint of a run.

    Args:
        source: A run or its name; or a list of them, or a sweep.
        measure: A name that `workbench compare --measure` takes, such as "memory_cost",
            "r2.SIGNAL" or "steering.SIGNAL". The default is the memory cost, or the first
            signal's R² if the task cannot be played again.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The values by checkpoint. Over seeds, the main number is the value at the last one.

    Example:
        >>> result = lab.through_training("delayed-cue/gru/seed-0", "content_cost", episodes=50)
        >>> result.checkpoints.tolist()
        [0, 16384, 32768, 49152]
        >>> result.verdicts[0], result.verdicts[-1]
        ('not shown', 'shown')
    """
    if not isinstance(measure, str):
        raise WorkbenchError(f"A measure is given by its name, and not as {measure!r}")
    return analyse_source(
        source,
        None,
        episodes,
        lambda run, _: _measure_each(run, measure),
        lambda run: [courses.measure_named(run, measure)],
    )


def _measure_each(run: Run, typed: str) -> ThroughTrainingResult:
    measure = courses.measure_named(run, typed)
    course = with_progress(courses.course_job(run, measure), run)
    estimates = np.array([row.estimate for row in course.rows], float)
    numbers = {
        "checkpoints": np.array(course.checkpoints),
        "values": estimates[:, 0],
        "intervals": estimates[:, 1:],
        "controls": np.array([row.control for row in course.rows], float),
    }
    verdicts = [row.verdict for row in course.rows]
    gaps = {checkpoint: str(why) for checkpoint, why in sorted(course.gaps.items())}
    values = {
        "finding": courses.course_finding(run, measure, course),
        "verdict": verdicts[-1] or CANNOT_TELL,
        "limits": courses.limits_of(run, course),
        "measure": measure.name,
        "what": course.what,
        **numbers,
        "verdicts": verdicts,
        "gaps": [{"checkpoint": checkpoint, "why": why} for checkpoint, why in gaps.items()],
    }
    table = partial(courses.course_table, run, measure, course)
    display = Display(
        run, "through-training", {"settings": {"measure": measure.name}}, table, values
    )
    return ThroughTrainingResult(display, measure.name, **numbers, verdicts=verdicts, gaps=gaps)
