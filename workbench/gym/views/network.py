"""Views of a gym run's neurons and weights, beyond the lab's own."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.core.episodes import neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import correlations
from workbench.gym.config import GymRun
from workbench.gym.runner import SavedRunner, saved_episodes
from workbench.gym.views.traces import over_steps
from workbench.lab.plotting import chosen_signal
from workbench.lab.views import connection_map
from workbench.plots.controls import Choice
from workbench.plots.plot import Plot
from workbench.plots.selection import Knob, Selection

MATRIX = Knob("matrix", 0, 99, 0, step=1)


def neuron_and_signal(run: GymRun, selection: Selection) -> Plot:
    """The selected neuron beside the selected signal, over the episode on show."""
    names = neuron_names(run.study.units(run))
    saved = saved_episodes(run, selection.checkpoint)
    if not saved.signals:
        raise WorkbenchError("These episodes have no signal to plot.")
    signal, choice = chosen_signal("Signal", saved.signals, selection, saved.steps)
    steps = saved.episode(selection.episode).steps
    neuron = require_neuron(selection.neuron, len(names))
    both = np.column_stack([steps[signal], steps["hidden"][:, neuron]]).astype(float)
    known = both[np.isfinite(both[:, 0])]
    if not len(known):
        raise WorkbenchError(f"This episode has no value of {signal}.")
    standardised = (both - known.mean(axis=0)) / np.where(
        np.ptp(known, axis=0), known.std(axis=0), 1
    )
    labels = [translatable(signal), Message("neuron {name}", name=names[neuron])]
    (r,) = correlations(known[:, 1:], known[:, 0])
    note = sentences(
        "Each is standardised within this episode.",
        Message("Here r = {r:z.2f}, which shows no cause.", r=r) if np.isfinite(r) else "",
    )
    plot = over_steps(standardised, "Standard deviations", labels)
    return replace(plot, controls=[[choice]], note=note)


def weights(run: GymRun, selection: Selection) -> Plot:
    """One of the matrices that can be cut. It is drawn from the checkpoint, and runs no code."""
    runner = SavedRunner(run, run.resolve(selection.checkpoint))
    names = [connection.weight for connection in runner.connections]
    index = int(selection.read(MATRIX))
    if index >= len(names):
        raise WorkbenchError(f"This policy names {len(names)} weight matrices, counted from 0.")
    choice = Choice("Matrix", names, index, partial(selection.turned, MATRIX))
    plot = connection_map(names[index], runner, selection)
    return replace(plot, controls=[[choice]] if len(names) > 1 else [])
