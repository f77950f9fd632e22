"""`lab.steer`: does the agent act on a quantity that its state carries?"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.method import NUMBER_FORMAT, with_runner_note
from workbench.analysis.methods.steering import measure_for
from workbench.analysis.progress import with_progress
from workbench.analysis.steering import Steering, as_json, steering_job
from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.lab.signals import signal_named
from workbench.plots.plot import Column, Table
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class SteeringResult(Result):
    """How behaviour changes when the state is pushed along a signal's direction.

    Attributes:
        signal: The name of the signal along which the state was pushed.
        slope: The change in `response` for each unit of the signal that was pushed.
        interval: The 95% interval of `slope`, which includes the error of the fitted direction.
        control: The steepest slope of 20 directions that were fitted to shuffled values.
        response: The name of the measure of behaviour.
        direction: [neuron]: the push for one unit of the signal. It is empty if none was fitted.
        asked: [dose]: the size of each push (a dose), in the signal's units.
        effect: [dose]: the mean change in `response`.
    """

    signal: str
    slope: float
    interval: Interval
    control: float
    response: str = field(repr=False)
    direction: np.ndarray = field(repr=False)
    asked: np.ndarray = field(repr=False)
    effect: np.ndarray = field(repr=False)


def steer(
    source: Source,
    signal: str | None = None,
    *,
    step: int | None = None,
    event: str = "",
    watch: str = "",
    response: str = "",
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> SteeringResult | OverSeeds[SteeringResult]:
    """Push the hidden state along a signal's direction, and measure how behaviour follows.

    The direction is a regression of the state on the signal, with the observation and the other
    signals held fixed. It is tested on other episodes, beside directions that were fitted to
    shuffled values. The verdict is shown if the slope's interval excludes 0, and none of those
    controls moves behaviour as much.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        signal: The name of a recorded signal. It can be left out if there is only one.
        step: When to push, counted from `event`. The default is the event's own step. If the
            event is the start, the default is the middle of a typical episode.
        event: "start", or one of the study's own, such as capture's "vanishing", which is then
            the default.
        watch: "the next action" or "the whole episode". The lab chooses unless it is given.
        response: The measure of behaviour, such as "return". The lab chooses unless it is given.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The change in behaviour for each size of push. Over seeds, the main number is the slope.

    Example:
        >>> result = lab.steer("capture", "arrival_step", episodes=200)
        >>> result.response, bool(result.interval[0] > result.control)
        ('the step of the catch', True)
    """
    if step is not None and not hasattr(step, "__index__"):
        raise WorkbenchError(f"step must be a whole number, not {step!r}")
    moment: dict[str, Any] = {
        "event": str(event or ""),
        "step": step if step is None else int(step),
        "watch": str(watch or ""),
    }

    def quantity_of(run: Run, number: int | None) -> str:
        run.lab_setup.require_runner(run.resolve(number))
        return signal_named(signal, run.lab_setup.steerable_signals(run.resolve(number)))

    return analyse_source(
        source,
        checkpoint,
        episodes,
        lambda run, number: _steer(run, number, quantity_of(run, number), response, moment),
        lambda run: [measure_for(quantity_of(run, checkpoint), response=response, **moment)],
    )


def _steer(
    run: Run, checkpoint: int, quantity: str, response: str, moment: Mapping[str, Any]
) -> SteeringResult:
    found = with_progress(steering_job(run, checkpoint, quantity, **moment), run)
    if response and found.responses:
        found = replace(found, usual=match_name(str(response), list(found.responses), "response"))
    values = with_runner_note(as_json(found), run, checkpoint)
    settings = {
        "quantity": quantity,
        "moment": moment["event"],
        "moment_step": moment["step"],
        "watch": moment["watch"],
        "response": response,
    }
    given = {name: value for name, value in settings.items() if value not in ("", None)}
    options = {"checkpoint": checkpoint, "settings": given}
    display = Display(run, "steering", options, partial(_table, found, values["finding"]), values)
    if found.direction is None:
        empty = np.zeros(0)
        return SteeringResult(
            display, quantity, np.nan, (np.nan, np.nan), np.nan, "", empty, empty, empty
        )
    moved = found.responses[found.usual]
    return SteeringResult(
        display,
        quantity,
        moved.slope.value,
        moved.slope.interval,
        moved.steepest_random,
        str(found.usual),
        found.direction.vector,
        found.asked,
        moved.effect[0],
    )


def _table(found: Steering, finding: str) -> Table:
    titles = (
        f"Change asked in {found.quantity}",
        f"Change in {found.usual}",
        "95% low",
        "95% high",
    )
    effect = found.responses[found.usual].effect if found.direction else np.zeros((3, 0))
    rows = np.column_stack([found.asked, *effect]).tolist()
    note = finding
    return Table([Column(title, NUMBER_FORMAT) for title in titles], rows, note=note)
