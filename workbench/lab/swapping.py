"""`lab.swap`: where and when does the state hold a condition?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.methods.swap import as_json, measure_for
from workbench.analysis.progress import with_progress
from workbench.analysis.swap import swap_job
from workbench.analysis.swap_design import Neurons, SwapRequest
from workbench.analysis.swap_findings import swap_table
from workbench.analysis.views.swap import settings_of
from workbench.core.arguments import as_items, as_whole_number
from workbench.core.conditions import MOST_GROUPS
from workbench.core.errors import WorkbenchError
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Result
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in


@dataclass(frozen=True, eq=False, repr=False)
class SwapResult(Result):
    """How often the choice follows a donor of another group, for parts of the state and steps.

    Each array is [row, step]. It has no axis of rows if `neurons` was given, and none of steps if
    `step` was, so that with both it is one number.

    Attributes:
        condition: The name of the condition that sorted the episodes.
        followed: Among pairs whose unaltered choices differ, the share of choices that become the
            donor's. For a continuous choice, the share of the gap that is moved.
        interval: The low and the high end of its 95% interval, corrected for the number of cells.
        changed: Among all pairs, the share of choices that a donor of another group changes. For a
            continuous choice, the mean change over the mean gap.
        control: The same for a donor of the same group. It is NaN for a unit or a block of the map
            whose `followed` is not shown to be above 0.5.
        shown: Whether the part is shown to hold the condition at that step.
        rows: The name of each row.
        neurons: Each row's columns of the carried state.
        steps: Each column's step, counted from the event.
    """

    condition: str
    followed: Any
    interval: tuple[Any, Any] = field(repr=False)
    changed: Any = field(repr=False)
    control: Any = field(repr=False)
    shown: Any = field(repr=False)
    rows: Sequence[str] = field(repr=False)
    neurons: Sequence[Sequence[int]] = field(repr=False)
    steps: Sequence[int] = field(repr=False)


def swap(
    source: Source,
    condition: str | None = None,
    neurons: int | str | Iterable[int] | None = None,
    step: int | None = None,
    *,
    event: str = "",
    within: str | Iterable[int] | None = None,
    choice_step: int | None = None,
    choice_event: str = "",
    bins: int | None = None,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> SwapResult | OverSeeds[SwapResult]:
    """Take part of the state from an episode of another group, and see if the choice follows.

    A swap is shown if more than half of the choices follow the donor, which no mere disruption
    achieves, and a donor of another group changes choices more than one of the same group does.
    It is an interchange intervention, after Geiger and others, *Causal Abstractions of Neural
    Networks*.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        condition: What sorts the episodes into groups, as for `lab.average`. The default is the
            task's first condition that the agent's behaviour does not make.
        neurons: Numbers of carried variables, or a group's name such as "c", to swap together. The
            default is a row each for the whole state, its groups, and units or blocks of them.
        step: The step into which the swapped state is carried, counted from `event`. The default
            is a column each for up to ten steps.
        event: The default is the vanishing for capture, and otherwise the start.
        within: Numbers or a group's name. The map's rows are then only these, to look closer.
        choice_step: The step whose action is the choice, counted from `choice_event` or the start.
            The default is the last action. It is the step of the catch for capture, step 200 for
            racing, and step 50 where episodes run to a time limit of over 100 steps.
        choice_event: The event whose action is the choice. Its step is the unaltered episode's.
        bins: Into how many groups a number is sorted.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The map, or a row, a column or a cell of it. Over seeds, the main number is `followed` for
        the whole state or the named group: at `step`, at the event, or at the middle step.

    Example:
        >>> lstm = "delayed-cue/lstm/seed-0"
        >>> result = lab.swap(lstm, "cue", neurons="c", step=8, episodes=100)
        >>> result.verdict, result.followed > 0.8
        ('shown', True)
    """
    if neurons is not None and within is not None:
        raise WorkbenchError("Give neurons to swap them together or within to split them, not both")
    if bins is not None and not 2 <= as_whole_number(bins, "bins") <= MOST_GROUPS:
        raise WorkbenchError(f"bins must be from 2 to {MOST_GROUPS}, not {bins}")
    request = SwapRequest(
        str(condition or ""),
        _as_neurons(neurons),
        None if step is None else as_whole_number(step, "step"),
        str(event or ""),
        _as_neurons(within),
        None if choice_step is None else as_whole_number(choice_step, "choice_step"),
        str(choice_event or ""),
        None if bins is None else int(bins),
    )
    measures = [measure_for(request)] if networks_in(source, episodes)[1] else []
    return analyse_source(source, checkpoint, episodes, partial(_swap, request), lambda _: measures)


def _as_neurons(given: object) -> Neurons:
    if given is None or isinstance(given, str):
        return given or ""
    if not (numbers := {as_whole_number(item, "A neuron") for item in as_items(given)}):
        raise WorkbenchError("Name at least one neuron to swap")
    return tuple(sorted(numbers))


def _swap(request: SwapRequest, run: Run, checkpoint: int) -> SwapResult:
    found = with_progress(swap_job(run, checkpoint, request), run)
    options = {"checkpoint": checkpoint, "settings": settings_of(request)}
    values = as_json(run, checkpoint, found)
    shape = found.followed.shape
    is_named = bool(request.neurons), request.step is not None

    def as_asked(cells: object, blank: object = np.nan) -> Any:
        kept = [size for size, named in zip(shape, is_named, strict=True) if not named]
        array = np.reshape(np.asarray(cells), kept) if found.design else np.full(kept, blank)
        return array if kept else array.item()

    scores = [found.score(*place) for place in np.ndindex(shape)]
    return SwapResult(
        Display(run, "swap", options, partial(swap_table, found), values),
        found.design.condition if found.design else request.condition,
        as_asked(found.followed),
        (as_asked([s.followed.low for s in scores]), as_asked([s.followed.high for s in scores])),
        as_asked([score.changed for score in scores]),
        as_asked([score.control for score in scores]),
        as_asked(found.is_shown, False),
        [str(part.label) for part in found.parts],
        [part.variables for part in found.parts],
        found.steps,
    )
