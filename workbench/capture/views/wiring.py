"""The weights between neurons, and the paths that they make."""

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.lab import replay, report
from workbench.capture.lab.circuit import strongest_senders
from workbench.capture.lab.finder import finder_job
from workbench.capture.runner import CaptureRunner, runner_of
from workbench.plots.plot import Axis, Frames, Line, Mark, Plot, Points, Table, Text
from workbench.plots.selection import Selection

_Place = tuple[float, float]

_INPUTS = ("object x", "object y", "agent y")
_WIDEST = 4  # neurons in a column of the diagram
_NODE = 24  # pixels


def candidates(run: CaptureRun, selection: Selection) -> Table:
    return report.findings_table(finder_job(run, selection.checkpoint).result())


def lesions(run: CaptureRun, selection: Selection) -> Table:
    return report.lesions_table(finder_job(run, selection.checkpoint).result())


def circuit(run: CaptureRun, selection: Selection) -> Plot:
    runner = runner_of(run, selection.checkpoint)
    episode = replay.episode_of(run, selection)
    findings, weights = finder_job(run, selection.checkpoint).result(), runner.weights
    chain = findings.chains[0].neurons if findings.chains else ()
    columns, links = _strongest_paths(runner, chain)
    places = {
        neuron: (3 - depth, (len(column) - 1) / 2 - rank)
        for depth, column in enumerate(columns)
        for rank, neuron in enumerate(column)
    }
    neurons, (x, y) = list(places), np.transpose(list(places.values()))
    groups = np.split(
        np.arange(runner.task.inputs), np.cumsum([runner.task.x_units, runner.task.y_units])
    )

    # Each edge: its two ends, and what it carries at each step.
    earlier = np.vstack([np.zeros(runner.neurons), episode.steps["hidden"][:-1]])
    edges: list[tuple[_Place, _Place, np.ndarray]] = [
        (places[k], (4, 0), weights["output"][CATCH, k] * episode.steps["hidden"][:, k])
        for k in columns[0]
    ]
    edges += [(places[j], places[k], weights["recurrent"][k, j] * earlier[:, j]) for j, k in links]
    for k in next(column for column in reversed(columns) if column):
        group = int(np.argmax([weights["input"][k, each].std() for each in groups]))
        edges.append(
            (
                (0, 1 - group),
                places[k],
                episode.steps["observation"][:, groups[group]] @ weights["input"][k, groups[group]],
            )
        )
    most = max(np.abs(carried).max() for *_, carried in edges) or 1

    def at(step: int) -> list[Mark]:
        marks: list[Mark] = [
            Line(
                *_shortened(one, other),
                "red" if carried[step] > 0 else "blue",
                width=0.7 + 5 * abs(carried[step]) / most,
                opacity=0.8,
            )
            for one, other, carried in edges
        ]
        for k, output in zip(neurons, episode.steps["hidden"][step, neurons], strict=True):
            marks.append(
                Points(
                    [places[k][0]],
                    [places[k][1]],
                    "red" if output > 0 else "blue",
                    size=_NODE,
                    opacity=1.3 * abs(output),
                )
            )
        return [
            *marks,
            Points(
                [4], [0], "red", "square", _NODE, opacity=0.65 * episode.steps["q"][step, CATCH]
            ),
            *(Text(*places[k], str(k)) for k in neurons),
            Text(4.3, 0, f"catch-Q\n{episode.steps['q'][step, CATCH]:.2f}", align="left"),
        ]

    chosen = [index for index, k in enumerate(neurons) if k == selection.neuron]
    return Plot(
        x=Axis("", (-0.75, 5.05)),
        y=Axis("", (-_WIDEST / 2, _WIDEST / 2)),
        marks=[
            *(Text(0.05, 1 - group, name, align="right") for group, name in enumerate(_INPUTS)),
            Points(
                x,
                y,
                "grey",
                size=_NODE,
                filled=False,
                clicked=lambda index: selection.with_neuron(neurons[index]),
            ),
            Points(x[chosen], y[chosen], "ink", size=_NODE + 6, filled=False),
            Points([4], [0], "grey", "square", _NODE, filled=False),
            Line([], [], "red", width=3, label="positive now"),
            Line([], [], "blue", width=3, label="negative now"),
        ],
        frames=Frames(episode.total_steps, at),
        has_axes=False,
        height_ratio=0.5,
        lines=11,
        narrowest=34,
        note=f"The strongest paths{', with the best chain on top' * bool(chain)}. "
        f"A line's width is weight × activity. {replay.alteration(run, selection)}",
    )


def _strongest_paths(
    runner: CaptureRunner, chain: tuple[int, ...]
) -> tuple[list[list[int]], list[tuple[int, int]]]:
    """Three columns of neurons, back from catch-Q, and their links as (sender, receiver)."""
    weights, deviation = runner.weights, runner.neuron_deviations
    drive = np.abs(weights["recurrent"]) * deviation * (1 - np.eye(runner.neurons))
    to_catch = np.argsort(-np.abs(weights["output"][CATCH]) * deviation)[: _WIDEST - 1].tolist()
    first = [[k] for k in reversed(chain)] or [[], [], []]
    columns, links = [[*first[0], *(k for k in to_catch if k not in chain)][:_WIDEST]], []
    for column in first[1:]:
        taken = {*chain, *(k for each in columns for k in each)}
        offers = sorted(
            ((j, k) for k in columns[-1] for j in strongest_senders(drive, k)),
            key=lambda link: -drive[link[::-1]],
        )
        column = list(dict.fromkeys([*column, *(j for j, _ in offers if j not in taken)]))[:_WIDEST]
        links += [(j, k) for j, k in offers if j in column]
        columns.append(column)
    return columns, links


def _shortened(one: _Place, other: _Place) -> tuple[list[float], list[float]]:
    """So that a line stops short of the numbers at its ends."""
    return [one[0] + 0.17, other[0] - 0.17], [one[1], other[1]]
