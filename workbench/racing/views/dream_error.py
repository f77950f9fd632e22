"""How far ahead the dream is better than two guesses that need no MDN-RNN."""

import numpy as np

from workbench.analysis.paired import mean_difference
from workbench.core.messages import Message, sentences, translatable
from workbench.plots.colours import series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import Axis, Line, Plot, Polygon, band, padded_limits
from workbench.plots.selection import Knob, Selection
from workbench.racing.config import RacingRun
from workbench.racing.dreaming import DREAM, MEAN_Z, SAME_Z, scores_job

MEASURE = Knob.choice("measure", "error in z", "overlap of the road")


def dream_error(run: RacingRun, selection: Selection) -> Plot:
    """Plot how well the dream and its two baselines predict each step ahead."""
    scores = scores_job(run, selection.checkpoint).result()
    is_error = selection.option_of(MEASURE) == MEASURE.options[0]
    by_predictor = scores.error if is_error else scores.overlap
    marks: list[Line | Polygon] = []
    for index, (name, values) in enumerate(by_predictor.items()):
        mean, low, high = np.transpose([mean_difference(column) for column in values.T])
        colour, dash = series_style(index)
        marks += [
            band(scores.steps, low, high, colour),
            Line(scores.steps, mean, colour, dash, label=name),
        ]

    sign = 1 if is_error else -1
    ahead = steps_ahead(
        {name: sign * values for name, values in by_predictor.items()}, scores.steps
    )
    finding = Message(
        "The dream predicts better than two simple guesses, up to {steps} steps ahead. "
        "It is judged by the {measure}."
        if ahead
        else "The dream is not shown to predict better than both simple guesses. "
        "It is judged by the {measure}.",
        measure=translatable(selection.option_of(MEASURE)),
        steps=ahead,
    )
    method = Message(
        "The most likely dream, given the real actions, from {starts} starts on {tracks} held-out "
        "tracks in the fast simulator. Bands: 95% intervals over tracks.",
        starts=scores.starts,
        tracks=len(by_predictor[DREAM]),
    )
    label = "RMS error in z" if is_error else "Overlap of the road (intersection over union)"
    return Plot(
        x=Axis("Steps ahead", padded_limits(np.r_[0, scores.steps], 0.02)),
        y=Axis(label, padded_limits(np.concatenate([[0], *(mark.y for mark in marks)]))),
        marks=marks,
        controls=[[Choice.of("Measure", MEASURE, selection)]],
        note=sentences(finding, method),
        finding=finding,
    )


def steps_ahead(errors: dict[str, np.ndarray], steps: np.ndarray) -> int:
    """Return the last step up to which every paired 95% interval favours the dream, or 0.

    It stops at the first that does not, and needs both baselines beaten, so no correction is due.

    Args:
        errors: By predictor, [track, horizon]. Lower is better.
        steps: [horizon]
    """
    ahead = 0
    for horizon, step in enumerate(steps.tolist()):
        gains = ((errors[name] - errors[DREAM])[:, horizon] for name in (SAME_Z, MEAN_Z))
        if not all(mean_difference(gain).low > 0 for gain in gains):
            break
        ahead = step
    return ahead
