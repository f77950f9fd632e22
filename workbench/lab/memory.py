"""`lab.memory_test`: does the agent use what its state remembers?"""

from dataclasses import dataclass
from functools import partial

from workbench.analysis.memory import memory_job, memory_table
from workbench.analysis.methods.memory import CONTENT_COST, MEMORY_COST, as_json
from workbench.analysis.progress import with_progress
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class MemoryResult(Result):
    """The mean return that an agent loses without its memory, paired by start.

    Attributes:
        mean_return: With the state unaltered.
        cost: The return lost when the state is reset before every step.
        interval: The 95% interval of `cost`.
        content_cost: The return lost with another episode's state, which keeps any clock.
        content_interval: The 95% interval of `content_cost`.
    """

    mean_return: float
    cost: float
    interval: Interval
    content_cost: float
    content_interval: Interval


def memory_test(
    source: Source, *, checkpoint: int | None = None, episodes: int | None = None
) -> MemoryResult | OverSeeds[MemoryResult]:
    """Test whether the agent uses what its recurrent state remembers.

    The same episodes are played with the state reset before every step, with another episode's
    state, and with the mean state. The verdict is shown only if all three lose return.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The costs. Over seeds, the main number is the content cost.

    Example:
        >>> result = lab.memory_test("capture", episodes=200)
        >>> result.verdict, round(result.mean_return, 1)
        ('shown', 0.8)
    """
    return analyse_source(
        source, checkpoint, episodes, _test, lambda _: (MEMORY_COST, CONTENT_COST)
    )


def _test(run: Run, checkpoint: int) -> MemoryResult:
    found = with_progress(memory_job(run, checkpoint), run)
    cost, content = found.cost, found.content_cost
    values = as_json(run, checkpoint) | {
        "memory_cost": cost.value,
        "memory_cost_interval": cost.interval,
    }
    table = partial(memory_table, run, checkpoint)
    return MemoryResult(
        Display(run, "memory-costs", {"checkpoint": checkpoint}, table, values),
        float(found.unaltered.mean()),
        cost.value,
        cost.interval,
        content.value,
        content.interval,
    )
