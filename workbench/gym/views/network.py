"""Views of a gym run's neurons and weights, beyond the lab's own."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.plotting import chosen_signal
from workbench.analysis.views.weights import connection_map
from workbench.core.episodes import Episodes, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import require_neuron
from workbench.core.messages import Message, translatable
from workbench.gym.config import GymRun
from workbench.gym.runner import SavedRunner, saved_episodes
from workbench.gym.views.traces import not_recorded, over_steps
from workbench.plots.controls import Choice
from workbench.plots.plot import Plot
from workbench.plots.selection import Knob, Selection

MATRIX = Knob("matrix", 0, 99, 0, step=1)

_SCALING_EPISODES = 20
_SCALING_STEPS = 10_000


def neuron_and_signal(run: GymRun, selection: Selection) -> Plot:
    """Plot the selected neuron beside the selected signal, over the selected episode."""
    names = neuron_names(run.lab_setup.units())
    saved = saved_episodes(run, selection.checkpoint)
    if not saved.signals:
        raise WorkbenchError("These episodes have no signal to plot.")
    signal, choice = chosen_signal("Signal", saved.signals, selection, saved.steps)
    neuron = require_neuron(selection.neuron, len(names))

    selected = run.study.episode(run, selection)
    if signal not in selected.steps:
        return not_recorded(signal, choice)

    def both_in(episode: Episodes) -> np.ndarray:
        steps = episode.steps
        return np.column_stack([steps[signal], steps["hidden"][:, neuron]]).astype(float)

    # A cue is constant within its episode, so the scale comes from several.
    others = min(int(np.searchsorted(saved.first_rows, _SCALING_STEPS)), _SCALING_EPISODES)
    scaling = [saved.episode(index) for index in range(others) if index != selection.episode_key]
    known = np.vstack([both_in(episode) for episode in (*scaling, selected)])
    known = known[np.isfinite(known[:, 0])]
    if not len(known):
        raise WorkbenchError(f"This episode has no value of {signal}.")
    spread = np.where(np.ptp(known, axis=0), known.std(axis=0), 1)
    standardised = (both_in(selected) - known.mean(axis=0)) / spread
    labels = [translatable(signal), Message("neuron {name}", name=names[neuron])]
    note = "Each is standardised over the first saved episodes. Agreement shows no cause."
    plot = over_steps(standardised, "Standard deviations", labels)
    return replace(plot, controls=[[choice]], note=note)


def weights(run: GymRun, selection: Selection) -> Plot:
    """Plot one of the weight matrices that can be cut. This runs none of the user's code."""
    runner = SavedRunner(run, run.resolve(selection.checkpoint))
    names = [connection.weight for connection in runner.connections]
    index = int(selection.read(MATRIX))
    if not names:
        raise WorkbenchError("This policy names no connections, so it has no weights to draw.")
    if index >= len(names):
        raise WorkbenchError(f"This policy names {len(names)} weight matrices, counted from 0.")
    choice = Choice("Matrix", names, index, partial(selection.with_knob, MATRIX))
    plot = connection_map(names[index], runner, selection)
    return replace(plot, controls=[[choice]] if len(names) > 1 else [])
