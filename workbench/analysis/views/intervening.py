"""The selected episode played again, and the tables of what an intervention does."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis.ablations import effects_job
from workbench.analysis.controls import intervention_controls
from workbench.analysis.effects_table import effects_table
from workbench.analysis.memory import memory_table
from workbench.analysis.plotting import (
    is_discrete,
    legible,
    step_axis,
    value_axis,
)
from workbench.compute.jobs import Job, job
from workbench.core.episodes import Episodes, neuron_names
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import Changes
from workbench.core.interventions import Intervention, Steer, require_neuron
from workbench.core.messages import Message, caution, sentences, translatable
from workbench.core.reach import FULL_REACH, Reach
from workbench.plots.colours import Colour, Dash
from workbench.plots.controls import Choice
from workbench.plots.plot import (
    Axis,
    Cursor,
    Line,
    Mark,
    Plot,
    Table,
    boxes,
    padded_limits,
    visible,
)
from workbench.plots.selection import Knob, Selection
from workbench.runs.study import AnyRun

NEVER_STEERED = "This episode never reaches that moment, so it is not steered."
COMPONENT = Knob("component", 0, 999, 0, step=1)  # of an action

_STEPS_BEFORE, _STEPS_AFTER = 15, 45  # a steered moment, that are shown at first


class Replays(list[Episodes]):
    """The unaltered episode, and then any altered one, with how far its intervention reaches."""

    reach: Reach = FULL_REACH
    steered_at = -1  # the step of a push, if the episode gets there


def memory(run: AnyRun, selection: Selection) -> Table:
    """Tabulate the memory test of the selected checkpoint."""
    return memory_table(run, selection.checkpoint)


def intervention(run: AnyRun, selection: Selection) -> Plot:
    """Plot the selected neuron as the selected episode is replayed, unaltered and altered."""
    replays = replays_job(run, selection).result()
    names = neuron_names(replays[0].units)
    neuron = require_neuron(selection.neuron, len(names))
    lines = _baseline_and_altered(
        replays, [replay.steps["hidden"][:, neuron] for replay in replays]
    )
    longest = max(len(line.x) for line in lines)
    last_step = (
        max(longest, run.study.episodes(run, run.resolve(selection.checkpoint)).lengths.max()) - 1
    )
    return Plot(
        x=step_axis(longest),
        y=Axis(
            Message("Neuron {name}", name=names[neuron]),
            padded_limits(np.concatenate([line.y for line in lines])),
        ),
        marks=[legible(line) for line in lines],
        cursor=Cursor("step", np.arange(longest)),
        controls=intervention_controls(run, selection, int(last_step)),
        note=_replay_note(run, selection, replays),
    )


def replays_job(run: AnyRun, selection: Selection) -> Job[Replays]:
    """Make the job that replays the selected episode, unaltered and with any intervention."""
    run.lab_setup.require_runner(run.resolve(selection.checkpoint))
    arguments = (selection.episode_key, selection.intervention, selection.task_changes)
    return job("Playing the episode again", _replays, run, selection.checkpoint, *arguments)


def _replays(
    run: AnyRun, checkpoint: int, key: int, change: Intervention | None, task: Changes
) -> Replays:
    runner = run.runner_on(checkpoint, task)
    selection = run.browser.on_changed_task(Selection(checkpoint).with_episode(key), task)
    start = runner.start_of(run.study.episode(run, selection))
    if change is None:
        return Replays([runner.replay(start)])
    unaltered = replays_job(run, selection).result()
    replays = Replays([*unaltered, runner.replay(start, change)])
    replays.reach = runner.reach_of(change)
    if isinstance(change, Steer):
        moment = runner.moment_of(change.event, change.step)
        replays.steered_at = int(runner.moments(np.atleast_1d(start), *moment).steps[0])
    return replays


def effects(run: AnyRun, selection: Selection) -> Table:
    """Tabulate the effects of the selected intervention."""
    result = needs_effects(run, selection).result()
    return effects_table(run, run.resolve(selection.checkpoint), selection.intervention, result)


def needs_effects(run: AnyRun, selection: Selection) -> Job[Any]:
    """Return the job that measures the effects of the selected intervention."""
    return effects_job(run, selection.checkpoint, selection.intervention)


def steered_episode(run: AnyRun, selection: Selection) -> Plot:
    """Plot the actions as the selected episode is replayed, unaltered and altered."""
    replays = replays_job(run, selection).result()
    if "action" not in replays[0].steps:
        raise WorkbenchError("These episodes have no actions.")
    actions = [replay.steps["action"].reshape(replay.total_steps, -1) for replay in replays]
    count = actions[0].shape[1]
    names = run.runner(selection.checkpoint).action_names
    is_continuous = actions[0].dtype.kind == "f"
    labels: list[str] = [Message("action {number}", number=number) for number in range(count)]
    if is_continuous and len(names) == count:
        labels = list(map(translatable, names))
    component = min(int(selection.read(COMPONENT)), count - 1)
    traces = [values[:, component] for values in actions]
    taken = np.concatenate(traces)
    lines = [
        replace(line, is_stepped=is_discrete(taken))
        for line in _baseline_and_altered(replays, traces)
    ]
    longest = max(len(line.x) for line in lines)

    x = step_axis(longest)
    marks: list[Mark] = list(map(visible if selection.intervention else legible, lines))
    y = value_axis(labels[component] if count > 1 else "Action", taken)
    if not is_continuous and count == 1 and names:
        y = replace(y, ticks=[(number, translatable(name)) for number, name in enumerate(names)])
    steer, missed = selection.intervention, ""
    if isinstance(steer, Steer) and steer.event and steer.step is not None:
        if (moment := replays.steered_at) < 0:
            missed = NEVER_STEERED
        else:
            first, end = max(moment - _STEPS_BEFORE, 0), min(moment + _STEPS_AFTER, longest)
            x = Axis("Step", (first - 0.5, end - 0.5))
            marks.insert(0, boxes(moment - 0.5, moment + 0.5, *y.limits, "purple", 0.3, "steered"))
    choice = Choice("Show", labels, component, partial(selection.with_knob, COMPONENT))
    return Plot(
        x,
        y,
        marks,
        cursor=Cursor("step", np.arange(longest)),
        controls=[[choice]] if count > 1 else [],
        note=sentences(caution(missed), _replay_note(run, selection, replays)),
    )


def _baseline_and_altered(replays: list[Episodes], traces: list[np.ndarray]) -> list[Line]:
    styles: tuple[tuple[str, Colour, Dash], ...] = (
        ("baseline: return {value:.4g}", "ink", "dashed"),
        ("altered: return {value:.4g}", "red", "solid"),
    )
    return [
        Line(
            np.arange(len(trace)),
            trace,
            colour,
            dash,
            1,
            label=Message(template, value=replay.episodes["reward"][0]),
        )
        for replay, trace, (template, colour, dash) in zip(replays, traces, styles, strict=False)
    ]


def _replay_note(run: AnyRun, selection: Selection, replays: Replays) -> str:
    change = run.wording.alteration(selection)
    if selection.intervention and not run.browser.replays_episode:
        change = Message(
            "With {change}.", change=run.wording.intervention_name(selection.intervention)
        )
    return sentences(
        run.wording.replay_note,
        change,
        caution(replays.reach.note),
        "One episode cannot show an effect." if selection.intervention else "",
        run.wording.runner_note(run.resolve(selection.checkpoint)),
    )
