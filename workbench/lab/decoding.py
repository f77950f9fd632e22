"""`lab.decode`: can a signal be read from the hidden state?"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.methods.probes import measures_for, r2_table
from workbench.analysis.probe_verdicts import as_json
from workbench.analysis.probes import readout_job
from workbench.analysis.progress import with_progress
from workbench.core.verdicts import Verdict
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.lab.signals import signal_named
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class DecodingResult(Result):
    """How well a cross-validated linear probe reads a signal from the hidden state.

    Attributes:
        signal: The name of the signal that was read.
        r2: The probe's R².
        control: The R² of the best control, which knows only the clock and the observation.
        gain: `r2` less `control`.
        interval: The 95% interval of `gain`.
        training_verdict: Whether the gain is shown to need training, against untrained units.
        correlations: [neuron]: Pearson's r with the signal, with the clock held fixed.
    """

    signal: str
    r2: float
    control: float
    gain: float
    interval: Interval
    training_verdict: Verdict = field(repr=False)
    correlations: np.ndarray = field(repr=False)


def decode(
    source: Source,
    signal: str | None = None,
    *,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> DecodingResult | OverSeeds[DecodingResult]:
    """Fit a linear probe that reads a signal from the hidden state, beside its controls.

    The probe is a ridge regression, cross-validated by episode. The verdict is shown if it beats
    the clock and the present observation. That does not show that the agent uses the signal.

    Args:
        source: A run, its name, a runner or `Episodes`; or a list of them, or a sweep.
        signal: The name of a recorded signal. It can be left out if there is only one.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The probe's R² and its gain over the best control. Over seeds, the main number is the gain.

    Example:
        >>> cue = np.arange(60) % 2
        >>> hidden = np.random.default_rng(0).normal(size=(60, 10, 8)) + 3 * cue[:, None, None]
        >>> trials = workbench.Episodes.from_trials(hidden=hidden, signals={"cue": cue})
        >>> lab.decode(trials, "cue").verdict
        'shown'
    """

    def target_of(run: Run, number: int | None) -> str:
        return signal_named(signal, run.lab_setup.targets(run.resolve(number)))

    return analyse_source(
        source,
        checkpoint,
        episodes,
        lambda run, number: _decode(run, number, target_of(run, number)),
        lambda run: measures_for(target_of(run, checkpoint)),
    )


def _decode(run: Run, checkpoint: int, target: str) -> DecodingResult:
    readout = with_progress(readout_job(run, checkpoint), run)
    found = readout.decodings[target]
    held = found.held
    setting = "signal" if run.study.view("probes").reads_signal else "target"
    return DecodingResult(
        Display(
            run,
            "probes",
            {"checkpoint": checkpoint, "settings": {setting: target}},
            partial(r2_table, {target: found.r2}, readout.focus_name),
            as_json(found, target, readout.focus_name),
        ),
        target,
        held.network,
        held.control_r2,
        held.difference.value,
        held.difference.interval,
        found.training_verdict,
        readout.correlations[target].given_clock,
    )
