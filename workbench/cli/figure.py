"""`figure`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from workbench import studies
from workbench.cli.intervening import Options, intervention_from
from workbench.cli.printing import print_json
from workbench.cli.training import key_and_value
from workbench.errors import WorkbenchError
from workbench.export.figures import export_plot
from workbench.plot import Plot
from workbench.selection import Knob, Selection
from workbench.view import View


def figure(
    name: str | None = None,
    /,
    *runs: str,
    out: Path | None = None,
    checkpoint: int | None = None,
    episode: int = 0,
    step: int | None = None,
    neuron: int = 0,
    knobs: Annotated[list[str] | None, Parameter(name="--set")] = None,
    intervention: Options = None,
    list_names: Annotated[bool, Parameter(name="--list")] = False,
    json: bool = False,
) -> None:
    """Export one of the window's plots.

    Parameters
    ----------
    name
        Which figure; --list names them.
    runs
        A run folder or the name of a bundled run. learning-curve overlays several.
    out
        The file to write or replace, ending in .pdf, .svg or .png.
    checkpoint
        One of those that `info` lists; the latest unless given.
    episode
        Its number in the window's episode table.
    step
        The step to show; unless given, the last, or a telling one where that shows little.
    neuron
        The selected neuron.
    knobs
        KEY=VALUE for what the panel lets you change, such as speed=0.5 or temperature=0.
    list_names
        Name the figures.
    json
        Print JSON.
    """
    if list_names:
        titles = {
            view.name: view.title
            for study in studies.STUDIES.values()
            for view in _plots(study).values()
        }
        if json:
            print_json(titles)
        else:
            print("\n".join(f"{each:<19}{title}" for each, title in titles.items()))
        return
    if name is None or not runs or out is None:
        raise WorkbenchError(
            "figure needs a name, a run and --out, as in: figure q-values capture --out q.pdf"
        )

    opened = [studies.Run(path) for run in runs for path in studies.find_runs(run)]
    views = _plots(opened[0].study)
    if name not in views:
        raise WorkbenchError(f"Unknown figure {name!r}; choose from {', '.join(views)}")
    if len(opened) > 1 and not views[name].overlays_runs:
        raise WorkbenchError(f"{name} shows one run, and {len(opened)} were given")
    if len({run.study.name for run in opened}) > 1:
        raise WorkbenchError("These runs are of different studies, whose scores do not compare")
    if checkpoint is not None:
        for run in opened:
            run.resolve(checkpoint)
    plot = views[name].draw(
        opened,
        _turned(
            Selection(checkpoint, episode, neuron, intervention=intervention_from(intervention)),
            views[name],
            knobs or [],
        ),
    )
    assert isinstance(plot, Plot)
    export_plot(plot, out.expanduser(), step)
    if json:
        print_json({"figure": name, "out": str(out)})
    else:
        print(f"Wrote {out}")


def _plots(study: studies.Study) -> dict[str, View]:
    return {view.name: view for view in study.views if view.kind == "plot"}


def _turned(selection: Selection, view: View, changes: list[str]) -> Selection:
    knobs = {knob.name: knob for knob in view.knobs}
    for key, text in map(key_and_value, changes):
        if (knob := knobs.get(key.strip().lower())) is None:
            names = ", ".join([*list(knobs)[:8], *["…"] * (len(knobs) > 8)]) or "nothing"
            raise WorkbenchError(f"{view.name} has no {key!r} to set; it takes {names}")
        selection = selection.turned(knob, _value(knob, text))
    return selection


def _value(knob: Knob, text: str) -> float:
    if knob.options:
        options, typed = (
            [each.lower() for each in knob.options],
            text.strip().lower().replace("_", " "),
        )
        if typed not in options:
            raise WorkbenchError(f"{knob.name} must be {' or '.join(knob.options)}, not {text!r}")
        return options.index(typed)
    with suppress(ValueError):
        if knob.low <= (value := float(text)) <= knob.high:
            return value
    raise WorkbenchError(
        f"{knob.name} must be a number from {knob.low:g} to {knob.high:g}, not {text!r}"
    )
