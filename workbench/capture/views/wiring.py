"""The weights between neurons, and the paths that they make."""

from typing import Any, NamedTuple

import numpy as np

from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH, INPUT_GROUPS
from workbench.capture.lab import replay, report
from workbench.capture.lab.circuit import link_strengths, strongest_senders
from workbench.capture.lab.finder import finder_job
from workbench.capture.runner import CaptureRunner, ready_runner
from workbench.core.episodes import Episodes
from workbench.core.messages import Message, sentences
from workbench.plots.colours import Colour
from workbench.plots.plot import Axis, Frames, Line, Mark, NeuronPlaces, Plot, Points, Table, Text
from workbench.plots.selection import Selection

_Place = tuple[float, float]
_Link = tuple[int, int]  # a sender and its receiver

# The diagram runs from the inputs at x = 0, through three columns of neurons, to catch-Q at x = 4.
_INPUT_PLACES = {name: (0, 1 - index) for index, name in enumerate(INPUT_GROUPS)}
_CATCH_PLACE = (4, 0)
_COLUMN_SIZE = 4  # neurons
_NODE_SIZE = 24  # pixels
_LINE_GAP = 0.17  # so that a line stops short of the numbers at its ends


class _Edge(NamedTuple):
    start: _Place
    end: _Place
    signal: np.ndarray  # [step]: weight × activity


def candidates(run: CaptureRun, selection: Selection) -> Table:
    """Tabulate the best detector, relay and trigger chains, and the best neurons for each role."""
    return report.findings_table(finder_job(run, selection.checkpoint).result())


def lesions(run: CaptureRun, selection: Selection) -> Table:
    """Tabulate the reward lost by each clamp and cut of the candidate neurons."""
    return report.lesions_table(finder_job(run, selection.checkpoint).result())


def circuit(run: CaptureRun, selection: Selection) -> Plot:
    """Draw the strongest paths from the inputs to catch-Q, and what each link carries.

    The best chain is the top row. A click on a neuron selects it.
    """
    runner = ready_runner(run, selection.checkpoint)
    episode = replay.episode_of(run, selection)
    findings = finder_job(run, selection.checkpoint).result()
    chain = findings.chains[0].neurons if findings.chains else ()
    columns, links = _strongest_paths(runner, chain)
    places: dict[int, _Place] = {
        neuron: (3 - depth, (len(column) - 1) / 2 - rank)
        for depth, column in enumerate(columns)
        for rank, neuron in enumerate(column)
    }
    edges = _edges(runner, episode, columns, links, places)
    largest_signal = max(np.abs(edge.signal).max() for edge in edges) or 1

    def frame(step: int) -> list[Mark]:
        hidden = episode.steps["hidden"][step]
        catch_q = episode.steps["q"][step, CATCH]
        return [
            *(_edge_line(edge, step, largest_signal) for edge in edges),
            *(
                _node(place, _sign_colour(hidden[neuron]), opacity=1.3 * abs(hidden[neuron]))
                for neuron, place in places.items()
            ),
            _node(_CATCH_PLACE, "red", symbol="square", opacity=0.65 * catch_q),
            *(Text(*place, str(neuron)) for neuron, place in places.items()),
            Text(4.3, 0, Message("catch-Q\n{q:.2f}", q=catch_q), align="left"),
        ]

    boxes = {neuron: (x - 0.25, x + 0.25, y - 0.4, y + 0.4) for neuron, (x, y) in places.items()}

    def neuron_at(x: float, y: float) -> int | None:
        for neuron, (left, right, bottom, top) in boxes.items():
            if left <= x <= right and bottom <= y <= top:
                return neuron
        return None

    neurons = list(places)
    x, y = np.transpose(list(places.values()))
    is_selected = np.equal(neurons, selection.neuron)
    return Plot(
        x=Axis("", (-0.75, 5.05)),
        y=Axis("", (-_COLUMN_SIZE / 2, _COLUMN_SIZE / 2)),
        marks=[
            *(Text(0.05, row, name, align="right") for name, (_, row) in _INPUT_PLACES.items()),
            Points(
                x,
                y,
                "grey",
                size=_NODE_SIZE,
                filled=False,
                clicked=lambda index: selection.with_neuron(neurons[index]),
            ),
            Points(x[is_selected], y[is_selected], "ink", size=_NODE_SIZE + 6, filled=False),
            _node(_CATCH_PLACE, "grey", symbol="square", filled=False),
            Line([], [], "red", width=3, label="positive now"),
            Line([], [], "blue", width=3, label="negative now"),
        ],
        frames=Frames(episode.total_steps, frame),
        has_axes=False,
        height_ratio=0.5,
        lines=11,
        narrowest=34,
        neurons=NeuronPlaces(neuron_at, boxes.get),
        note=sentences(
            "The strongest paths, with the best chain on top." if chain else "The strongest paths.",
            "A line's width is weight × activity.",
            replay.alteration(run, selection),
        ),
    )


def _strongest_paths(
    runner: CaptureRunner, chain: tuple[int, ...]
) -> tuple[list[list[int]], list[_Link]]:
    """Return three columns of neurons, going back from catch-Q, and the links between them."""
    deviation = runner.neuron_deviations
    drive = link_strengths(runner.weights["recurrent"], deviation)
    drive_to_catch = np.abs(runner.weights["output"][CATCH]) * deviation
    to_catch = np.argsort(-drive_to_catch)[: _COLUMN_SIZE - 1].tolist()
    # Each column begins with its member of the chain, if there is one.
    trigger, relay, detector = chain[2:], chain[1:2], chain[:1]
    columns = [[*trigger, *(neuron for neuron in to_catch if neuron not in chain)]]
    links: list[_Link] = []
    for member in (relay, detector):
        placed = set(chain).union(*columns)
        incoming = [
            (sender, receiver)
            for receiver in columns[-1]
            for sender in strongest_senders(drive, receiver)
        ]
        incoming.sort(key=lambda link: -drive[link[1], link[0]])
        senders = [sender for sender, _ in incoming if sender not in placed]
        column = list(dict.fromkeys([*member, *senders]))[:_COLUMN_SIZE]
        links += [(sender, receiver) for sender, receiver in incoming if sender in column]
        columns.append(column)
    return columns, links


def _edges(
    runner: CaptureRunner,
    episode: Episodes,
    columns: list[list[int]],
    links: list[_Link],
    places: dict[int, _Place],
) -> list[_Edge]:
    """Return the edges to catch-Q, between neurons, and from the inputs to the leftmost column."""
    weights = runner.weights
    hidden = episode.steps["hidden"]
    previous = np.vstack([np.zeros(runner.neurons), hidden[:-1]])
    edges = [
        _Edge(places[neuron], _CATCH_PLACE, weights["output"][CATCH, neuron] * hidden[:, neuron])
        for neuron in columns[0]
    ]
    for sender, receiver in links:
        signal = weights["recurrent"][receiver, sender] * previous[:, sender]
        edges.append(_Edge(places[sender], places[receiver], signal))
    groups = runner.task.input_groups
    for neuron in next(column for column in reversed(columns) if column):
        spreads = {name: weights["input"][neuron, units].std() for name, units in groups.items()}
        name = max(spreads, key=spreads.__getitem__)
        signal = (
            episode.steps["observation"][:, groups[name]] @ weights["input"][neuron, groups[name]]
        )
        edges.append(_Edge(_INPUT_PLACES[name], places[neuron], signal))
    return edges


def _edge_line(edge: _Edge, step: int, largest_signal: float) -> Line:
    (left, start_y), (right, end_y) = edge.start, edge.end
    return Line(
        [left + _LINE_GAP, right - _LINE_GAP],
        [start_y, end_y],
        _sign_colour(edge.signal[step]),
        width=0.7 + 5 * abs(edge.signal[step]) / largest_signal,
        opacity=0.8,
    )


def _node(place: _Place, colour: Colour, **style: Any) -> Points:
    x, y = place
    return Points([x], [y], colour, size=_NODE_SIZE, **style)


def _sign_colour(value: float) -> Colour:
    return "red" if value > 0 else "blue"
