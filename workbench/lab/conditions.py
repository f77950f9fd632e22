"""`lab.average` and `lab.trajectories`: the state in each group of episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from workbench.analysis.grouping import BINS, aligned_event, grouping_of
from workbench.analysis.plotting import hidden_of
from workbench.analysis.views.group_means import NEURON, means_of
from workbench.core.arguments import as_whole_number
from workbench.core.errors import WorkbenchError
from workbench.core.group_means import AlignedMean, AlignedRows
from workbench.core.messages import sentences
from workbench.lab.results import Description, Display
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.studies import Run
from workbench.studies.sources import Source, networks_in

Described = TypeVar("Described", bound=Description)


@dataclass(frozen=True, eq=False, repr=False)
class AverageResult(Description):
    """A neuron or a signal, averaged over each group's episodes.

    Attributes:
        groups: The groups' names, such as "cue: left".
        episodes: How many episodes each group has.
        steps: [step], counted from the event.
        mean: [group, step], with NaN where too few of a group's episodes reach the step.
        margin: [group, step]: half the width of the mean's 95% interval.
        counts: [group, step]: how many episodes reach the step.
    """

    groups: list[str]
    episodes: list[int]
    steps: np.ndarray = field(repr=False)
    mean: np.ndarray = field(repr=False)
    margin: np.ndarray = field(repr=False)
    counts: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class TrajectoriesResult(Description):
    """Each group's mean path, on the principal components of all the episodes' states.

    Attributes:
        groups: The groups' names.
        episodes: How many episodes each group has.
        steps: [step], counted from the event.
        mean: [group, step, 3], on the first three components.
        components: [neuron, 3]: those components.
        variance: [component]: every component's share of the variance, as in a scree plot.
    """

    groups: list[str]
    episodes: list[int]
    steps: np.ndarray = field(repr=False)
    mean: np.ndarray = field(repr=False)
    components: np.ndarray = field(repr=False)
    variance: np.ndarray = field(repr=False)


def average(
    source: Source,
    condition: str = "",
    *,
    neuron: int | None = None,
    signal: str = "",
    align: str = "",
    bins: int | None = None,
    checkpoint: int | None = None,
) -> AverageResult | list[AverageResult]:
    """Average a neuron or a signal over the episodes of each group, step by step.

    Args:
        source: A run, its name, a runner or `Episodes`. A list or a sweep gives a list.
        condition: What sorts the episodes, such as "cue", "return" or "position at end".
        neuron: The neuron to average. Give this or `signal`.
        signal: The name of a signal, such as "value".
        align: The event from which steps are counted. The default is the start.
        bins: Into how many groups to sort a number.
        checkpoint: Which saved network to use. The default is the latest.

    Example:
        >>> result = lab.average("capture", "occlusion", neuron=3, align="end")
        >>> result.groups[0], result.episodes[0]
        ('occlusion: max', 300)
    """
    if (neuron is None) == (not signal):
        raise WorkbenchError("Give either neuron=NUMBER or signal=NAME to average")
    settings = {"condition": condition, "align": align, "mean_of": signal or NEURON}
    return describe(source, checkpoint, settings, bins, neuron or 0, _average)


def trajectories(
    source: Source,
    condition: str,
    *,
    align: str = "",
    bins: int | None = None,
    checkpoint: int | None = None,
) -> TrajectoriesResult | list[TrajectoriesResult]:
    """Project the hidden state on its principal components, and average each group's paths.

    The arguments are those of `average`.

    Example:
        >>> result = lab.trajectories("capture", "speed", bins=3)
        >>> len(result.groups), result.components.shape
        (3, (40, 3))
    """
    if not condition:
        raise WorkbenchError("Name the condition by which to colour the trajectories")
    settings = {"condition": condition, "align": align}
    return describe(source, checkpoint, settings, bins, 0, _trajectories)


def describe(
    source: Source,
    checkpoint: int | None,
    choices: dict[str, str],
    bins: int | None,
    neuron: int,
    of_run: Callable[[Run, Selection, dict[str, Any]], Described],
) -> Described | list[Described]:
    """Call `of_run` for each network, with its selection and the options of its figure."""
    settings: dict[str, object] = {name: text for name, text in choices.items() if text}
    selection = Selection(checkpoint).with_neuron(as_whole_number(neuron, "neuron"))
    selection = selection.with_choices(**{name: str(text) for name, text in settings.items()})
    if bins is not None:
        if not BINS.low <= as_whole_number(bins, "bins") <= BINS.high:
            raise WorkbenchError(f"bins must be from {BINS.low} to {BINS.high}, not {bins}")
        selection, settings["bins"] = selection.with_knob(BINS, bins), bins
    options = {"checkpoint": checkpoint, "neuron": selection.neuron, "settings": settings}
    networks = networks_in(source)
    results = [of_run(run, selection, options) for run in networks.runs]
    return results if networks.are_several else results[0]


def _average(run: Run, selection: Selection, options: dict[str, Any]) -> AverageResult:
    found = means_of(run, selection)
    if not found.means:
        raise WorkbenchError(f"There is nothing to average. {found.note}")
    groups, _, means = zip(*found.means, strict=True)
    offsets = _all_offsets(means)
    values: dict[str, Any] = {
        "groups": [str(group.name) for group in groups],
        "episodes": [len(group.members) for group in groups],
        "steps": found.grouping.trials.steps_per_row * offsets,
        "mean": np.array([_at(offsets, own, own.mean) for own in means]),
        "margin": np.array([_at(offsets, own, own.margin) for own in means]),
        "counts": np.array([_at(offsets, own, own.counts, 0) for own in means], int),
    }
    columns = {
        Column("Episodes", ","): values["counts"],
        Column("Mean", ".4g"): values["mean"],
        Column("± 95%", ".2g"): values["margin"],
    }
    table = partial(_long_table, values, columns, found.note)
    return AverageResult(Display(run, "group-means", options, table, values), **values)


def _trajectories(run: Run, selection: Selection, options: dict[str, Any]) -> TrajectoriesResult:
    grouping = grouping_of(run, selection)
    trials = grouping.trials
    neurons = hidden_of(trials.episodes).shape[1]
    assert trials.components is not None
    event = aligned_event(trials, selection)
    grouping = grouping.having(event)
    groups = grouping.shown
    rows = [AlignedRows(trials.episodes, group.members, trials.events[event]) for group in groups]
    means = [[own.mean(column) for column in trials.projections.T] for own in rows]
    offsets = _all_offsets([first for first, *_ in means])
    mean = np.array([[_at(offsets, own, own.mean) for own in path] for path in means])
    values: dict[str, Any] = {
        "groups": [str(group.name) for group in groups],
        "episodes": [len(group.members) for group in groups],
        "steps": trials.steps_per_row * offsets,
        "mean": mean.transpose(0, 2, 1),
        "components": trials.components.axes,
        "variance": trials.components.shares[:neurons],
    }
    columns = {Column(f"PC {n + 1}", ".4g"): mean[:, n] for n in range(mean.shape[1])}
    table = partial(_long_table, values, columns, sentences(grouping.note, grouping.too_small()))
    return TrajectoriesResult(Display(run, "trajectories", options, table, values), **values)


def _all_offsets(means: Sequence[AlignedMean]) -> np.ndarray:
    return np.unique(np.concatenate([own.offsets for own in means]))


def _at(
    offsets: np.ndarray, own: AlignedMean, values: np.ndarray, lacking: float = np.nan
) -> np.ndarray:
    """Spread one group's `values` over the offsets of all the groups."""
    spread = np.full(len(offsets), lacking, float)
    spread[np.searchsorted(offsets, own.offsets)] = values
    return spread


def _long_table(values: dict[str, Any], columns: dict[Column, np.ndarray], note: str) -> Table:
    """Make a table with a row for each group and step. Each of `columns` is [group, step]."""
    rows = [
        [group, step, *(column[number, place].item() for column in columns.values())]
        for number, group in enumerate(values["groups"])
        for place, step in enumerate(values["steps"].tolist())
    ]
    return Table([Column("Group", numeric=False), Column("Step"), *columns], rows, note=note)
