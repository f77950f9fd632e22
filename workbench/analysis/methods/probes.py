"""Linear probes and correlations, as a method of the lab."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import probe_verdicts
from workbench.analysis.method import (
    MOST_SUMMARISED,
    Measure,
    Method,
    Reading,
    has_signals,
    limits_about,
    without_interval,
)
from workbench.analysis.probes import Fit, Readout, over_time_job, readout_job
from workbench.analysis.progress import with_progress
from workbench.analysis.views import probes
from workbench.core.messages import Message, sentences, translatable
from workbench.core.moments import START
from workbench.core.names import as_key
from workbench.core.statistics import R2_BOUNDS
from workbench.core.verdicts import CANNOT_TELL
from workbench.plots.plot import Column, Table
from workbench.plots.view import View
from workbench.runs.lab_types import LabReport
from workbench.runs.study import AnyRun, Study


def _read_r2(target: str, readout: Readout, _: Readout) -> Reading:
    what = Message(
        "R² for {target} {when}", target=translatable(target), when=translatable(readout.focus_name)
    )
    if (decoding := readout.decodings.get(target)) is None:
        return Reading(without_interval(np.nan), np.nan, what)
    held = decoding.held
    return Reading(without_interval(held.network), held.control_r2, what, bounds=R2_BOUNDS)


def _read_gain(target: str, readout: Readout, first: Readout) -> Reading:
    what = Message("{r2}, less its best control's", r2=_read_r2(target, readout, first).what)
    if (decoding := readout.decodings.get(target)) is None:
        return Reading(without_interval(np.nan), np.nan, what, verdict=CANNOT_TELL)
    caveat = [limits_about(target, decoding.limits)]
    return Reading(decoding.held.difference, np.nan, what, caveat, decoding.verdict)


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
        )
        for kind, title, control, read in (
            ("r2", "R² for {target}", "best control", _read_r2),
            ("r2_gain", "R² over its control, for {target}", "", _read_gain),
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
        note=Message("R² of linear probes {when}, cross-validated by episode.", when=when),
    )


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
    gains = {
        target: probe_verdicts.as_json(decoding, target, readout.focus_name)
        for target, decoding in readout.decodings.items()
    }
    report.values["probes"] = {
        "steps": aligned.steps,
        "episodes": aligned.episodes,
        "r2": aligned.r2,
        "whole": readout.whole,
        "gain": gains,
        "r_control": {target: result.control for target, result in by_target},
    }
    table = r2_table(readout.whole, Message("over whole episodes"))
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
    "probes", _views, _measures, _add_to_report, seeds_panel="probes-seeds", plays=False
)
