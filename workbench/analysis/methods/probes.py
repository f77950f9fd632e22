"""Linear probes and correlations, as a method of the lab."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import probe_verdicts
from workbench.analysis.measure import Measure, Reading, without_interval
from workbench.analysis.method import (
    MOST_SUMMARISED,
    NEURON_LIST,
    Method,
    has_signals,
    limits_about,
)
from workbench.analysis.probes import (
    Fit,
    ProbesOverTime,
    Readout,
    over_time_job,
    probe_remark,
    readout_job,
)
from workbench.analysis.progress import with_progress
from workbench.analysis.question import Bar, Question
from workbench.analysis.views import probes
from workbench.core.messages import Message, sentences, translatable
from workbench.core.moments import START
from workbench.core.names import as_key
from workbench.core.statistics import R2_BOUNDS
from workbench.core.verdicts import CANNOT_TELL
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.plots.tabs import MEMORY
from workbench.plots.view import Page, View
from workbench.runs.lab_types import ALL_STEPS, LabReport
from workbench.runs.study import AnyRun, Study


def _read_r2(target: str, readout: Readout, _: Readout) -> Reading:
    what = Message(
        "R² for {target} {when}", target=translatable(target), when=translatable(readout.focus_name)
    )
    if (decoding := readout.decodings.get(target)) is None:
        return Reading(without_interval(np.nan), np.nan, what)
    held = decoding.held
    how = Message("Each R² is measured {when}.", when=translatable(readout.focus_name))
    return Reading(
        without_interval(held.network), held.control_r2, what, bounds=R2_BOUNDS, explanation=how
    )


def _read_gain(target: str, readout: Readout, first: Readout) -> Reading:
    what = Message("{r2}, less its best control's", r2=_read_r2(target, readout, first).what)
    if (decoding := readout.decodings.get(target)) is None:
        return Reading(without_interval(np.nan), np.nan, what, verdict=CANNOT_TELL)
    caveat = [limits_about(target, decoding.limits)]
    reading = Reading(decoding.held.difference, np.nan, what, caveat, decoding.verdict)
    obstacle = decoding.obstacle(target)
    return reading._replace(explanation=obstacle, obstacle=obstacle)


def measures_for(target: str, is_summarised: bool = True) -> list[Measure]:
    """Return the two measures of one signal: a probe's R², and its gain over the best control."""
    return [
        Measure(
            f"{kind}.{as_key(target)}",
            Message(title, target=translatable(target)),
            control,
            readout_job,
            partial(read, target),
            is_summarised,
            probe_verdicts.LEAST_GAIN,
            plays=False,
            remark=partial(probe_remark, target),
        )
        for kind, title, control, read in (
            ("r2", "R² for {target}", "clock or observation", _read_r2),
            ("r2_gain", "R² minus its control's, for {target}", "", _read_gain),
        )
    ]


def _measures(run: AnyRun, checkpoint: int) -> list[Measure]:
    return [
        measure
        for number, target in enumerate(run.lab_setup.targets(checkpoint))
        for measure in measures_for(target, number < MOST_SUMMARISED)
    ]


def r2_table(fit: Fit, when: str) -> Table:
    """Make the table of each signal's R² from each source. `when` says which steps were probed."""
    sources = list(next(iter(fit.values())))
    return Table(
        [
            Column("Signal", numeric=False),
            *(Column(name.capitalize(), "z.3f") for name in sources),
        ],
        [(translatable(target), *r2.values()) for target, r2 in fit.items()],
        note=Message("R² of a linear readout {when}, cross-validated by episode.", when=when),
    )


def _as_json(target: str, run: AnyRun, checkpoint: int) -> dict[str, Any]:
    readout = over_time_job(run, checkpoint, START).result().readout
    return probe_verdicts.as_json(readout.decodings[target], target, readout.focus_name)


def _bars(target: str, result: ProbesOverTime) -> list[Bar]:
    decoding = result.readout.decodings[target]
    held, trained = decoding.held, decoding.trained
    bars = [
        Bar("this network", without_interval(held.network)),
        Bar.control(probe_verdicts.CONTROL_WORDS.get(held.control, held.control), held.control_r2),
    ]
    if trained and trained.control != held.control:
        bars.append(Bar.control("untrained units", trained.control_r2))
    return bars


def _with_target(run: AnyRun, target: str, selection: Selection) -> Selection:
    if targets := list(run.study.probe_targets):
        return selection.with_knob(probes.target_knob(run.study), targets.index(target))
    return replace(selection, signal=target)


def _example(target: str, run: AnyRun, selection: Selection, result: ProbesOverTime) -> Selection:
    """Select the step at which the probe leads its control most, and the neuron that follows best.

    The episode is the saved one whose signal is then furthest from the mean.
    """
    aligned = result.aligned
    if not len(aligned.steps):
        return selection
    r2 = aligned.r2[target]
    present = [r2[name] for name in probe_verdicts.CONTROL_WORDS if name in r2]
    lead = r2["network"] - np.fmax.reduce([np.zeros(len(aligned.steps)), *present])
    window = int(np.nan_to_num(lead, nan=-np.inf).argmax())
    step = int(aligned.steps[window])
    neuron = np.abs(np.nan_to_num(aligned.correlations[target].given_clock[window])).argmax()
    selection = replace(selection.with_neuron(int(neuron)), opens_at=step)
    saved = run.study.episodes(run, run.resolve(selection.checkpoint))
    (lasting,) = np.nonzero(saved.lengths > step)
    if not len(lasting):
        return selection
    values = np.zeros(len(lasting))
    if target in saved.steps:
        first_rows = np.cumsum(saved.lengths) - saved.lengths
        values = np.nan_to_num(saved.steps[target][first_rows[lasting] + step].astype(float))
    return selection.with_episode(int(lasting[np.abs(values - values.mean()).argmax()]))


def _questions(run: AnyRun, checkpoint: int) -> list[Question]:
    return [
        Question(
            Message("Does its state hold {target}?", target=translatable(target)),
            20,
            "probes",
            measures_for(target)[1],
            partial(_as_json, target),
            "How well it is read (R², at most 1)",
            partial(_bars, target),
            partial(_example, target),
            partial(_with_target, run, target),
            partial(over_time_job, event=START),
        )
        for target in run.lab_setup.targets(checkpoint)[:MOST_SUMMARISED]
    ]


def _add_to_report(report: LabReport, run: AnyRun, checkpoint: int) -> None:
    if not run.lab_setup.targets(checkpoint):
        return
    result = with_progress(over_time_job(run, checkpoint, START), run)
    readout, aligned = result.readout, result.aligned
    by_target = readout.correlations.items()
    for index, neuron in enumerate(report.values["neurons"]):
        neuron["r"] = {target: result.r[index] for target, result in by_target}
        neuron["r_given_clock"] = {
            target: result.given_clock[index] for target, result in by_target
        }
    gains = {target: _as_json(target, run, checkpoint) for target in readout.decodings}
    report.values["probes"] = {
        "steps": aligned.steps,
        "episodes": aligned.episodes,
        "r2": aligned.r2,
        "whole": readout.whole,
        "gain": gains,
        "r_control": {target: result.control for target, result in by_target},
    }
    table = r2_table(readout.whole, Message(ALL_STEPS))
    report.tables["probes"] = replace(table, note=sentences(table.note, readout.note))
    report.add_findings(*(gain["finding"] for gain in gains.values()))


def _views(study: Study[Any]) -> list[View]:
    if not has_signals(study):
        return []
    of_target = partial(
        View,
        knobs=(probes.target_knob(study),) if study.probe_targets else (),
        reads_signal=not study.probe_targets,
        choices=("event",),
        needs=probes.needs,
    )
    return [
        of_target("probes", "Probes", probes.probes, over_seeds="probes-seeds"),
        of_target("correlations", "A neuron's correlation, by step", probes.correlations),
    ]


METHOD = Method(
    "probes",
    _views,
    _measures,
    _add_to_report,
    Page(
        "Probes",
        NEURON_LIST,
        {"probes": 1},
        {"correlations": 1, "neuron-signal": 1},
        lead="probes",
        tab=MEMORY,
    ),
    _questions,
    seeds_panel="probes-seeds",
    plays=False,
)
