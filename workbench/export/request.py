"""From the options of `workbench figure`, or of `workbench.figure`, to the panels of a recipe."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.comparison.leaving_out import leave_out_seeds
from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.interventions import Intervention
from workbench.export.recipe import MOST_FRAMES, MOST_PANELS, Beside, Panel, RunSource
from workbench.export.strips import EVENLY
from workbench.plots.selection import Knob, Selection
from workbench.plots.view import View
from workbench.studies import Run, study_of

OneRun = Run | str | os.PathLike[str]

FILMSTRIP = "filmstrip"
_OPTION_ALIASES = {"what all have": "automatic"}
_MOST_KEYS_NAMED = 8
_TASK = re.compile(r"\s*task\.", re.IGNORECASE)  # begins a key that changes the episode's task


@dataclass(frozen=True)
class FigureRequest:
    """The figure that a user asks for. `workbench.figure` explains the fields.

    Attributes:
        steps: One number is the step on show. Anything more makes a filmstrip.
        changes: The settings of the panels' own controls, and of `task.NAME`, as text.
        leave_out: Names of seeds, as `leave_out_seeds` takes them.
        edits: Fields of the recipe or of all its panels, such as `style`.
    """

    name: str
    runs: tuple[OneRun, ...] = ()
    checkpoint: int | None = None
    episode: int = 0
    seed: int | None = None
    neuron: int = 0
    steps: Sequence[int | str] = ()
    span: tuple[int, int] | None = None
    beside: OneRun | None = None
    beside_checkpoint: int | None = None
    intervention: Intervention | None = None
    changes: Mapping[str, str] = field(default_factory=dict)
    leave_out: tuple[str, ...] = ()
    widths: Sequence[float] | None = None
    edits: Mapping[str, Any] = field(default_factory=dict)

    def panels(self, runs: Sequence[Run], second: Run | None) -> list[tuple[Panel, list[Run]]]:
        """Return a panel for each view that `name` lists, with the runs of its `sources`.

        Args:
            runs: The request's `runs`, opened.
            second: The request's `beside`, opened.
        """
        study = study_of(runs)
        wanted = [name.strip().lower() for name in self.name.split(",")]
        views = [
            study.view(study.browser.picture if name == FILMSTRIP else name) for name in wanted
        ]
        if len(views) > MOST_PANELS:
            raise WorkbenchError(f"A figure has at most {MOST_PANELS} panels, not {len(views)}")
        if len(self.steps) > MOST_FRAMES:
            raise WorkbenchError(
                f"A filmstrip has at most {MOST_FRAMES} steps, not {len(self.steps)}"
            )
        if len(runs) == 2 and second is None and all(view.beside for view in views):
            runs, second = runs[:1], runs[1]
        elif len(runs) > 1:
            views = [study.view(view.over_seeds) if view.over_seeds else view for view in views]
        if self.leave_out and all(view.takes == "run" for view in views):
            raise WorkbenchError(f"{self.name} shows one run, so it has no seed to leave out")
        runs = leave_out_seeds(runs, self.leave_out)
        first = next((run for run in runs if not run.is_left_out), runs[0])
        beside = None
        if second or self.beside_checkpoint is not None:
            second = second or first
            beside = Beside(
                run=RunSource.to(second), checkpoint=second.resolve(self.beside_checkpoint)
            )

        selection = self._selection(first)
        is_played = beside is not None or selection.seed is not None
        if selection.intervention and not any(
            view.intervenes or (is_played and view.beside) for view in views
        ):
            raise WorkbenchError(f"{self.name} shows no intervention; effects shows what one does")
        of_task = {key: text for key, text in self.changes.items() if _TASK.match(key)}
        others = {key: text for key, text in self.changes.items() if key not in of_task}
        selection = _on_task(first, apply_settings(selection, views, others), views, of_task)
        step, strip = None, tuple(self.steps)
        if FILMSTRIP in wanted:
            strip = strip or (EVENLY,)
        elif len(strip) == 1 and isinstance(strip[0], int):
            step, strip = strip[0], ()

        # Beside a panel that takes them all, the others show the first run.
        mixed = any(view.takes != "run" for view in views)
        shows_two = any(view.beside for view in views)  # if none does, the export says which can
        panels = []
        for view in views:
            own = [first] if mixed and view.takes == "run" else runs
            further = {
                "beside": beside if view.beside or not shows_two else None,
                "strip": strip,
                "span": self.span,
            } | ({"selection_marks": True} if self.episode or self.steps else {})
            panel = Panel.of(view.name, own, selection, step).model_copy(update=further)
            panels.append((panel, [*own, second] if second and panel.beside else list(own)))
        return panels

    def _selection(self, run: Run) -> Selection:
        selection = Selection(
            self.checkpoint, self.episode, self.neuron, intervention=self.intervention
        )
        if self.seed is None:
            return selection
        if self.episode:
            raise WorkbenchError("Give only one of --episode and --seed")
        selection = run.browser.opening_seed(selection, self.seed)
        # With an intervention it is played, even if that seed's episode was saved.
        return run.browser.to_be_played(selection) if selection.intervention else selection


def _on_task(
    run: Run, selection: Selection, views: list[View], changes: Mapping[str, str]
) -> Selection:
    """Return the selection with its episode played under the settings `task.NAME`."""
    if changes and all(view.takes != "run" or view.varies_task for view in views):
        raise WorkbenchError(
            f"{next(iter(changes))} changes the task of one episode, and this figure shows none"
        )
    named = [
        (_TASK.sub("", key, 1).strip(), readable(text.strip())) for key, text in changes.items()
    ]
    return run.browser.on_changed_task(selection, named)


def apply_settings(
    selection: Selection, views: list[View], changes: Mapping[str, str]
) -> Selection:
    """Return the selection with the views' own controls set, as `--set` gives them."""
    knobs = {knob.name: knob for view in views for knob in view.knobs}
    texts = {
        "series": any(view.reads_series for view in views),
        "signal": any(view.reads_signal for view in views),
    }
    choices = list(dict.fromkeys(name for view in views for name in view.choices))
    settable = [*(name for name, is_read in texts.items() if is_read), *choices, *knobs]
    for key, text in changes.items():
        name = key.strip().lower()
        if name not in settable:
            names = ", ".join(settable[:_MOST_KEYS_NAMED]) or "nothing"
            if len(settable) > _MOST_KEYS_NAMED:
                names += ", …"
            raise WorkbenchError(f"This figure has no {key!r} to set; it takes {names}")
        if name == "series":
            selection = replace(selection, series=readable(text.strip()))
        elif name == "signal":
            selection = replace(selection, signal=readable(text.strip()))
        elif name in choices:
            selection = selection.with_choices(**{name: readable(text.strip())})
        else:
            selection = selection.with_knob(knobs[name], _value(knobs[name], text))
    return selection


def _value(knob: Knob, text: str) -> float:
    if knob.options:
        options = [option.lower() for option in knob.options]
        typed = text.strip().lower().replace("_", " ")
        typed = _OPTION_ALIASES.get(typed, typed)
        if typed not in options:
            raise WorkbenchError(f"{knob.name} must be {' or '.join(knob.options)}, not {text!r}")
        return options.index(typed)
    must_be_whole = knob.step >= 1
    with suppress(ValueError):
        value = float(text)
        if knob.low <= value <= knob.high and (value.is_integer() or not must_be_whole):
            return value
    kind = "whole number" if must_be_whole else "number"
    raise WorkbenchError(
        f"{knob.name} must be a {kind} from {knob.low:g} to {knob.high:.10g}, not {text!r}"
    )
