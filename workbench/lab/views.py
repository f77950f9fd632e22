"""The lab's views, and which of them a study gets."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention, require_neuron
from workbench.core.messages import Message, Verbatim, joined, sentences
from workbench.core.runner import Runner
from workbench.core.statistics import principal_components
from workbench.lab import episode_views, report
from workbench.lab.ablations import effects_job
from workbench.lab.controls import changing, intervention_controls, receiver_of
from workbench.lab.memory import memory_job, memory_table
from workbench.lab.plotting import (
    chosen_signal,
    heat_map_over_steps,
    nearest,
    r2_axis,
    r2_lines,
    step_axis,
    whole_ticks,
)
from workbench.lab.probes import FEWEST_EPISODES, readout_job
from workbench.plots.colours import Scale, series_style
from workbench.plots.controls import Choice
from workbench.plots.plot import (
    Axis,
    Cursor,
    Frames,
    HeatMap,
    Line,
    Mark,
    Plot,
    Points,
    Table,
    outline,
    padded,
    visible,
    xy,
)
from workbench.plots.selection import Knob, Selection
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.lab_types import Trajectories
from workbench.runs.study import AnyRun, Study

_SAVED_TRAJECTORIES = 4
_LONG_EPISODE = 200  # steps; beyond it, wide or dashed lines are a blur, and slow to draw


def views_for(study: Study[Any]) -> list[View]:
    """What a study's runs offer follows from what they have."""
    if not study.has("episodes"):
        return []
    of_episode = partial(View, knobs=study.episode_knobs, intervenes=study.replays_episode)
    views = [
        View("episodes", "Episodes", episode_views.episode_table, kind="table"),
        of_episode("activity", "Hidden activity", activity),
        of_episode(
            "trajectories", "Trajectories", trajectories, needs=lambda run, _: study.prepare(run)
        ),
        View(
            "neurons",
            "Neurons",
            neuron_table,
            "table",
            needs=at_checkpoint(report.neuron_table_job),
        ),
    ]
    if study.probe_targets:
        knobs = (target_knob(study),)
        views.append(
            View("probes", "Probes", probes, knobs=knobs, needs=at_checkpoint(readout_job))
        )
    elif study.has("targets"):
        needs = at_checkpoint(readout_job)
        views.append(View("probes", "Probes", probes, reads_signal=True, needs=needs))
    if study.has("runner"):
        views += [
            View("memory", "Memory test", memory, "table", needs=at_checkpoint(memory_job)),
            View("intervention", "Intervention", intervention, intervenes=True, needs=_replays_job),
            View(
                "effects",
                "Effect on the score",
                effects,
                "table",
                intervenes=True,
                needs=_effects_job,
            ),
        ]
    views += [
        View(f"{name}-weights", f"{name.capitalize()} weights", partial(weight_map, name))
        for name in study.weight_maps
    ]
    if not study.pages:  # a study that lays out its own pages has its own views of an episode
        views.append(of_episode("signals", "Signals", episode_views.signals, reads_signal=True))
    return views


def pages_for(study: Study[Any]) -> list[Page]:
    """For a study that has laid out none of its own."""
    names = {view.name for view in study.views}
    weights = {f"{name}-weights": 1 for name in study.weight_maps}
    pages = (
        Page(
            "Episode", {"episodes": 400}, {"signals": 1, "activity": 1}, {"learning-curve": 1}, True
        ),
        Page(
            "Neurons",
            {"neurons": 400},
            {"activity": 1, "probes": 1},
            {"trajectories": 1, **weights},
        ),
        Page("Intervene", {"neurons": 400}, {"intervention": 1}, {"memory": 1, "effects": 2}),
    )
    kept = [page.with_only(names) for page in pages]
    return [page for page in kept if page.centre] or [Page("Curve", {}, {"learning-curve": 1}, {})]


def target_knob(study: Study[Any]) -> Knob:
    return Knob.choice("target", *study.probe_targets)


def neuron_table(run: AnyRun, selection: Selection) -> Table:
    return report.neuron_table_job(run, selection.checkpoint).result()


def memory(run: AnyRun, selection: Selection) -> Table:
    return memory_table(run, selection.checkpoint)


def activity(run: AnyRun, selection: Selection) -> Plot:
    """All neurons over the episode on show."""
    episode = run.study.episode(run, selection)
    hidden, names = _hidden_of(episode), neuron_names(episode.units)
    steps, count = hidden.shape
    neuron = require_neuron(selection.neuron, count)
    limit = max(group.limit for group in episode.units)
    beyond = "Some activity lies beyond the scale." if np.abs(hidden).max() > limit else ""
    label = Message("neuron {name}", name=names[neuron])
    heat_map, binning = heat_map_over_steps(hidden, Scale(run.study.activity_label, -limit, limit))
    return Plot(
        x=step_axis(steps),
        y=Axis(
            "Neuron", (-0.5, count - 0.5), whole_ticks(count, lambda index: Verbatim(names[index]))
        ),
        marks=[
            heat_map,
            outline(-0.5, steps - 0.5, neuron - 0.5, neuron + 0.5, label),
        ],
        cursor=Cursor("step", np.arange(steps)),
        clicked=lambda x, y: selection.with_neuron(nearest(y, count)),
        note=sentences(run.study.episode_note(run, selection), beyond, binning),
    )


def probes(run: AnyRun, selection: Selection) -> Plot:
    """How well a target can be read at each step, from the network and from each control."""
    readout = readout_job(run, selection.checkpoint).result()
    fitted = readout.over_time
    if not len(fitted.steps):
        raise WorkbenchError(f"Too few episodes to probe; it takes {FEWEST_EPISODES}.")
    if run.study.probe_targets:
        knob = target_knob(run.study)
        target, choice = selection.chosen(knob), Choice.of("Read out", knob, selection)
    else:
        columns = run.study.episodes(run, run.resolve(selection.checkpoint)).steps
        names = sorted(fitted.r2, key=lambda name: np.isnan(fitted.r2[name]["network"]).all())
        target, choice = chosen_signal("Read out", names, selection, columns)
    constant = ""
    if np.isnan(fitted.r2[target]["network"]).all():
        constant = "At each step it is the same in all episodes, so there is nothing to read out."
    counts = Message(
        "Cross-validated by episode; {first:,} episodes at first, {last:,} at last.",
        first=fitted.episodes.max(),
        last=fitted.episodes.min(),
    )
    return Plot(
        x=Axis("Step", (-0.5, fitted.steps[-1] + fitted.steps[0] + 0.5)),
        y=r2_axis(target, fitted.r2[target]),
        marks=r2_lines(fitted.steps, fitted.r2[target]),
        controls=[[choice]],
        note=sentences(constant, counts, readout.note),
    )


def trajectories(run: AnyRun, selection: Selection) -> Plot:
    """The hidden state of some episodes and of the one on show, on two principal components."""
    shown = run.study.episode(run, selection)
    others = run.study.trajectories(run, selection) or _saved_trajectories(run, selection)
    lengths = np.r_[others.episodes.lengths, shown.lengths]
    points, shares = principal_components(
        np.vstack([_hidden_of(others.episodes), _hidden_of(shown)])
    )
    *paths, own = np.split(points, np.cumsum(lengths)[:-1])
    marks: list[Mark] = [
        _legible(Line(*xy(path), *series_style(index), label=label))
        for index, (label, path) in enumerate(zip(others.labels, paths, strict=True))
    ]
    marks.append(_legible(Line(*xy(own), "grey", width=1)))
    for event, own_event in zip(others.episodes.events, shown.events, strict=False):
        steps = np.r_[event.steps, own_event.steps]
        rows = (np.cumsum(lengths) - lengths + steps)[steps >= 0]
        marks.append(Points(*xy(points[rows]), "ink", size=9, filled=False, label=event.name))
    marks.append(Points(*xy(points[:1]), "ink", "square", label="start"))

    def axis(index: int) -> Axis:
        label = Message(
            "PC {number} ({share:.0%} of variance)", number=index + 1, share=shares[index]
        )
        return Axis(label, padded(points[:, index]))

    def cursor(step: int) -> list[Mark]:
        return [Points(*xy(own[step : step + 1]), "orange", size=10, label="this episode")]

    note = sentences(others.note, run.study.episode_note(run, selection))
    return Plot(axis(0), axis(1), marks, Frames(len(own), cursor), height_ratio=0.8, note=note)


def _saved_trajectories(run: AnyRun, selection: Selection) -> Trajectories:
    saved = run.study.episodes(run, run.resolve(selection.checkpoint))
    numbers = range(min(len(saved), _SAVED_TRAJECTORIES))
    return Trajectories(
        Episodes.concatenate([saved.episode(number) for number in numbers]),
        [Message("episode {number}", number=number) for number in numbers],
        "The hidden state in the first saved episodes.",
    )


def intervention(run: AnyRun, selection: Selection) -> Plot:
    """The selected neuron when the episode on show is played again, unaltered and altered."""
    replays = _replays_job(run, selection).result()
    names = neuron_names(replays[0].units)
    neuron = require_neuron(selection.neuron, len(names))
    styles = (
        ("baseline: return {value:.4g}", "ink", "dashed"),
        ("altered: return {value:.4g}", "red", "solid"),
    )
    lines = []
    for replay, (template, colour, dash) in zip(replays, styles, strict=False):
        label = Message(template, value=replay.episodes["reward"][0])
        trace = replay.steps["hidden"][:, neuron]
        lines.append(Line(np.arange(len(trace)), trace, colour, dash, 1, label=label))  # type: ignore[arg-type]
    longest = max(len(line.x) for line in lines)
    last_step = (
        max(longest, run.study.episodes(run, run.resolve(selection.checkpoint)).lengths.max()) - 1
    )
    change = run.study.alteration(run, selection)
    if selection.intervention and not run.study.replays_episode:
        change = Message("With {change}.", change=run.described(selection.intervention))
    caution = "One episode cannot show an effect." if selection.intervention else ""
    return Plot(
        x=step_axis(longest),
        y=Axis(
            Message("Neuron {name}", name=names[neuron]),
            padded(np.concatenate([line.y for line in lines])),
        ),
        marks=[_legible(line) for line in lines],
        cursor=Cursor("step", np.arange(longest)),
        controls=intervention_controls(run, selection, int(last_step)),
        note=sentences(
            run.study.replay_note,
            change,
            caution,
            run.study.runner_note(run, run.resolve(selection.checkpoint)),
        ),
    )


def _replays_job(run: AnyRun, selection: Selection) -> Job[list[Episodes]]:
    run.study.require_runner(run, run.resolve(selection.checkpoint))
    arguments = (selection.episode, selection.intervention)
    return job("Playing the episode again", _replays, run, selection.checkpoint, *arguments)


def _replays(
    run: AnyRun, checkpoint: int, index: int, change: Intervention | None
) -> list[Episodes]:
    runner = run.runner(checkpoint)
    start = runner.start_of(run.study.episode(run, Selection(checkpoint, index)))
    return [runner.rollout(start, lesion, record=True) for lesion in dict.fromkeys([None, change])]


def effects(run: AnyRun, selection: Selection) -> Table:
    found = _effects_job(run, selection).result()
    return report.effects_table(
        run, run.resolve(selection.checkpoint), selection.intervention, found
    )


def _effects_job(run: AnyRun, selection: Selection) -> Job[Any]:
    return effects_job(run, selection.checkpoint, selection.intervention)


def weight_map(name: str, run: AnyRun, selection: Selection) -> Plot:
    return connection_map(name, run.runner(selection.checkpoint), selection)


def connection_map(name: str, runner: Runner, selection: Selection) -> Plot:
    """One weight matrix. A click selects a sender, and the receiver that Cut will cut."""
    weights, names = runner.weights[name], runner.neuron_names
    receivers = next(list(found.receivers) for found in runner.connections if found.weight == name)
    labels = [str(name) if str(name).isalpha() else Verbatim(name) for name in receivers]
    rows, count = weights.shape
    neuron = require_neuron(selection.neuron, count)
    neuron_ticks = whole_ticks(count, lambda index: Verbatim(names[index]))
    is_recurrent = receivers == list(range(count))
    between = weights[~np.eye(count, dtype=bool)] if is_recurrent else weights
    scale = Scale.signed("Weight", between if between.any() else weights)

    def pick(across: float, up: float) -> Selection:
        picked = selection.with_neuron(nearest(across, count))
        if selection.intervention and selection.intervention.kind == "cut":
            return picked  # a cut that has been made stays
        return changing(picked, receiver=receivers[nearest(up, rows)])

    marks: list[Mark] = [
        HeatMap.of_cells(weights, scale),
        outline(neuron - 0.5, neuron + 0.5, -0.5, rows - 0.5),
    ]
    if (receiver := receiver_of(selection, runner.connections)) in receivers:
        row = receivers.index(receiver)
        link = joined(" → ", Verbatim(names[neuron]), labels[row])
        label = Message("{link}: {weight:z.2f}", link=link, weight=weights[row, neuron])
        marks.append(Points([neuron], [row], "ink", size=9, filled=False, label=label))
    plot = Plot(
        Axis("From neuron", (-0.5, count - 0.5), neuron_ticks),
        Axis("", (-0.5, rows - 0.5), list(enumerate(labels))),
        marks,
        clicked=pick,
        height_ratio=0.3,
    )
    if not is_recurrent:
        return plot
    largest = np.abs(weights).max()
    note = Message("Self-weights, up to {largest:.1f}, lie beyond the scale.", largest=largest)
    y = Axis("To neuron", plot.y.limits, neuron_ticks)
    return replace(plot, y=y, height_ratio=0.85, note=note if largest > scale.high else "")


def _legible(line: Line) -> Mark:
    if len(line.x) > _LONG_EPISODE:
        return replace(line, dash="solid", width=1, opacity=0.6)
    return visible(line)


def _hidden_of(episodes: Episodes) -> np.ndarray:
    if "hidden" not in episodes.steps or not episodes.units:
        raise WorkbenchError("These episodes have no hidden states.")
    return episodes.steps["hidden"]
