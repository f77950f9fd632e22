"""What a linear probe reads, and what one neuron correlates with, at each step."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.plotting import (
    chosen_signal,
    message_plot,
    named_choice,
    r2_axis,
    r2_lines,
)
from workbench.analysis.probes import Probes, ProbesOverTime, over_time_job, probe_remark
from workbench.analysis.ridge import FEWEST_EPISODES
from workbench.compute.jobs import Job
from workbench.core.episodes import neuron_names
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, sentences, translatable
from workbench.core.moments import steps_from
from workbench.core.statistics import R2_BOUNDS
from workbench.plots.controls import Choice, Control
from workbench.plots.plot import (
    Axis,
    Comparable,
    Line,
    Mark,
    Plot,
    Text,
    band,
    padded_limits,
    visible,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun, Study


def target_knob(study: Study[Any]) -> Knob:
    """Make the knob that chooses among the study's probe targets."""
    return Knob.choice("target", *study.probe_targets)


def needs(run: AnyRun, selection: Selection) -> Job[ProbesOverTime]:
    """Return the job that fits probes aligned to the selected event."""
    return over_time_job(run, selection.checkpoint, selection.choice("event"))


def probes(run: AnyRun, selection: Selection) -> Plot:
    """Plot how well a target is decoded at each step, from the network and from each control."""
    result = needs(run, selection).result()
    aligned = result.aligned
    target, controls = _target_and_controls(run, selection, result)
    if not len(aligned.steps):
        return _too_few(controls)
    counts = Message(
        "Cross-validated by episode; {first:,} episodes at most, and {last:,} at least."
        if np.ptp(aligned.episodes)
        else "Cross-validated over {first:,} episodes.",
        first=aligned.episodes.max(),
        last=aligned.episodes.min(),
    )
    lines = r2_lines(aligned.steps, aligned.r2[target])
    decoding = result.readout.decodings[target]
    gain, finding = decoding.held, decoding.finding(target, result.readout.focus_name)
    what = Message(
        "R² for {target} {when}",
        target=translatable(target),
        when=translatable(result.readout.focus_name),
    )
    comparable = Comparable(
        lines[:2],
        what,
        gain.network,
        gain.control_r2,
        bounds=R2_BOUNDS,
        obstacle=decoding.obstacle(target),
        remark=partial(probe_remark, target),
        result=result.readout,
    )
    label = Message("R² for {target}, with a probe for each step", target=translatable(target))
    method: str = Message("The lines have a separate probe for each step.")
    if (width := np.diff(aligned.steps).min(initial=np.inf)) not in (1, np.inf):
        method = Message("The lines have a separate probe for every {count:g} steps.", count=width)
    plot = Plot(
        x=_steps_axis(aligned),
        y=replace(r2_axis(target, aligned.r2[target]), label=label),
        marks=[visible(line) for line in lines],
        controls=controls,
        note=sentences(finding, method, counts, result.readout.note),
        finding=finding,
        comparable=comparable,
    )
    return _without_lines(plot) if np.isnan(aligned.r2[target]["network"]).all() else plot


def _without_lines(plot: Plot) -> Plot:
    """Put the reason in the place of the axes, for a target that no step's probe can read."""
    (left, right), (low, high) = plot.x.limits, plot.y.limits
    x, y = (left + right) / 2, (low + high) / 2
    marks = [
        Text(x, y, "Nothing to plot: at each step, the signal", stands="above"),
        Text(x, y, "is the same in all episodes.", stands="below"),
    ]
    why = "At each step it is the same in all episodes, so there is nothing to read out."
    return replace(plot, marks=marks, has_axes=False, note=sentences(plot.finding, why))


def correlations(run: AnyRun, selection: Selection) -> Plot:
    """Plot the selected neuron's correlation with a target by step, beside untrained units'."""
    result = needs(run, selection).result()
    aligned = result.aligned
    target, controls = _target_and_controls(run, selection, result)
    if not len(aligned.steps):
        return _too_few(controls)
    names = neuron_names(run.lab_setup.units())
    neuron = require_neuron(selection.neuron, len(names))
    correlation = aligned.correlations[target]
    marks: list[Mark] = []
    if (known := np.isfinite(correlation.control)).any():
        reach = correlation.control[known]
        marks.append(band(aligned.steps[known], -reach, reach, "grey", "best untrained unit"))
    marks += [
        visible(Line(aligned.steps, correlation.r[:, neuron], "sky", "dashed", label="plain")),
        visible(
            Line(
                aligned.steps, correlation.given_clock[:, neuron], "blue", label="clock held fixed"
            )
        ),
    ]
    label = Message("r of {name} with {target}", name=names[neuron], target=translatable(target))
    return Plot(
        x=_steps_axis(aligned),
        y=Axis(label, (-1.04, 1.04)),
        marks=marks,
        controls=controls,
        note="With the clock held fixed, a neuron that only counts steps has no correlation.",
    )


def _target_and_controls(
    run: AnyRun, selection: Selection, result: ProbesOverTime
) -> tuple[str, list[list[Control]]]:
    if run.study.probe_targets:
        knob = target_knob(run.study)
        target, choice = selection.option_of(knob), Choice.of("Read out", knob, selection)
    else:
        columns = run.study.episodes(run, run.resolve(selection.checkpoint)).steps
        r2 = result.aligned.r2
        names = sorted(r2, key=lambda name: np.isnan(r2[name]["network"]).all())
        target, choice = chosen_signal(
            "Read out", names or list(result.readout.whole), selection, columns
        )
    _, alignment = named_choice("Align to", "event", result.events, selection)
    return target, [[choice, alignment]]


def _too_few(controls: list[list[Control]]) -> Plot:
    text = Message("Too few episodes to probe; it takes {count}.", count=FEWEST_EPISODES)
    return message_plot(text, controls)


def _steps_axis(aligned: Probes) -> Axis:
    return Axis(steps_from(aligned.event), padded_limits(aligned.steps, 0.03))
