"""Figures for Python: any view or recipe as a matplotlib Figure."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from workbench import studies
from workbench.comparison.leaving_out import SeedNames, listed
from workbench.core.documents import first_fault
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.export.caption import caption_draft
from workbench.export.drawing import edited, viewed
from workbench.export.rebuilding import reopened
from workbench.export.recipe import Panel, Recipe
from workbench.export.request import Request
from workbench.export.strips import moments_in
from workbench.export.styles import style_named
from workbench.plots.plot import Table
from workbench.studies import Run

if TYPE_CHECKING:
    from workbench.export.page import Page

OneRun = Run | str | os.PathLike[str]

_PAGE_EDITS = Recipe.model_fields.keys() - {"panels", "numbers", "written", "screen_video"}
_PANEL_EDITS = Panel.model_fields.keys() - {
    "view",
    "runs",
    "selection",
    "step",
    "beside",
    "span",
    "strip",
}


def figure(
    name: str | os.PathLike[str],
    *runs: OneRun | Iterable[OneRun],
    checkpoint: int | None = None,
    episode: int = 0,
    seed: int | None = None,
    step: int | str | Sequence[int | str] | None = None,
    span: tuple[int, int] | None = None,
    beside: OneRun | None = None,
    beside_checkpoint: int | None = None,
    neuron: int = 0,
    intervention: Intervention | None = None,
    settings: Mapping[str, object] | None = None,
    leave_out: SeedNames = (),
    widths: Sequence[float] | None = None,
    trust: bool = False,
    **edits: Any,
) -> "Page":
    r"""Draw what `workbench figure` would export, as a matplotlib Figure.

    It shows in a notebook, can be edited through its `axes`, and is saved with `savefig`.

    Args:
        name: A view, several with commas between them, "filmstrip", or a `.recipe.json` file.
        runs: Runs, their folders, bundled names, or lists of those. After a recipe, they are
            the folders to which its runs have moved.
        checkpoint: Which saved network to show. The default is the latest.
        episode: Its number in the table of episodes.
        seed: In place of `episode`: a seed, a track or a launch, which is played now.
        step: The one to show. Several steps, or names of events, make a filmstrip.
        span: The first and the last step, to which curves are cut.
        beside: A run that plays the same start beside it.
        beside_checkpoint: That run's checkpoint. Alone, it is of the same run.
        neuron: The selected neuron.
        intervention: A `Clamp`, a `Patch` and so on.
        settings: The panels' own controls, as `--set` takes them, such as `{"smooth": 21}`.
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        widths: The panels' relative widths.
        trust: Whether the code that a run names may be run.
        edits: Any of a recipe's fields, such as `style="nature-single"`, `notes=False` or
            `y_label={"maths": r"$\bar{R}_t$"}`. One of a panel's applies to every panel.

    Returns:
        The figure. Its `caption` is a draft of the caption. Anything that is not as asked, or a
        number that has changed since a recipe was saved, gives a warning.
    """
    from workbench.export.page import painted
    from workbench.export.table_page import painted_table

    request = Request(
        checkpoint,
        episode,
        seed,
        neuron,
        _moments(step),
        span,
        beside
        if beside is None or isinstance(beside, Run)
        else studies.open_run(beside, trust=trust),
        beside_checkpoint,
        intervention,
        {key: str(value) for key, value in (settings or {}).items()},
        listed(leave_out),
    )
    given = [
        one
        for item in runs
        for one in ([item] if isinstance(item, Run | str | os.PathLike) else item)
    ]
    notices: list[str] = []
    if os.fspath(name).lower().endswith(".json"):
        if request != Request():
            raise WorkbenchError(
                "A recipe holds its own selection; it takes only edits, such as style"
            )
        folders = [run.path if isinstance(run, Run) else studies.folder_named(run) for run in given]
        saved, drawn, notices = reopened(Path(name).expanduser(), folders, trust)
        recipe = _with_edits(dict(saved), edits, widths)
        views = [shown.unedited for shown in drawn]
    else:
        opened = [
            run
            for one in given
            for run in ([one] if isinstance(one, Run) else studies.open_runs(one, trust=trust))
        ]
        if not opened:
            raise WorkbenchError(
                'figure needs a name and a run, as in figure("q-values", "capture")'
            )
        recipe = _with_edits({"panels": request.panels(os.fspath(name), opened)}, edits, widths)
        # The very runs that were given, since one that was just recorded holds its policy.
        by_path = {run.path: run for run in (request.beside, *opened) if run}
        views = [
            viewed(panel, [by_path[source.path] for source in panel.sources])
            for panel in recipe.panels
        ]

    drawn = edited(recipe, views)
    content = drawn[0].content
    page = (
        painted_table(content, recipe.page)
        if isinstance(content, Table)
        else painted(recipe, drawn)
    )
    page.caption = caption_draft(recipe, drawn)
    page.notices[:0] = notices
    for notice in page.notices:
        warnings.warn(notice, stacklevel=2)
    return page


def _moments(step: int | str | Sequence[int | str] | None) -> tuple[int | str, ...]:
    several = isinstance(step, Iterable) and not isinstance(step, str)
    parts: Any = step if several else [] if step is None else [step]
    return moments_in(",".join(map(str, parts)))


def _with_edits(
    fields: dict[str, Any], edits: Mapping[str, Any], widths: Sequence[float] | None
) -> Recipe:
    if unknown := edits.keys() - _PAGE_EDITS - _PANEL_EDITS:
        known = ", ".join(sorted(_PAGE_EDITS | _PANEL_EDITS))
        raise WorkbenchError(f"figure has no option {min(unknown)!r}; its edits are {known}")
    of_panels = {key: value for key, value in edits.items() if key in _PANEL_EDITS}
    of_page = {
        key: value for key, value in edits.items() if key in _PAGE_EDITS and value is not None
    }
    panels = [dict(panel) | of_panels for panel in fields["panels"]]
    if widths is not None:
        if len(widths) != len(panels):
            raise WorkbenchError(f"widths needs a number for each of the {len(panels)} panels")
        panels = [panel | {"width": width} for panel, width in zip(panels, widths, strict=True)]
    try:
        recipe = Recipe.model_validate(fields | of_page | {"panels": panels})
    except ValidationError as error:
        raise WorkbenchError(first_fault(error).removeprefix("panels.0.")) from error
    style_named(recipe.style)
    return recipe
