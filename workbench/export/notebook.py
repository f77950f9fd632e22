"""Figures for Python: any view or recipe as a matplotlib Figure."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.comparison.leaving_out import SeedNames, seed_names
from workbench.core.interventions import Intervention
from workbench.export.assembly import assemble
from workbench.export.caption import caption_draft
from workbench.export.paper_table import PaperTables
from workbench.export.request import FigureRequest, OneRun
from workbench.export.strips import moments_in
from workbench.plots.plot import Table
from workbench.studies import Run

if TYPE_CHECKING:
    from workbench.export.page import PaintedPage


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
) -> "PaintedPage":
    r"""Draw what `workbench figure` would export, as a matplotlib Figure.

    It shows in a notebook, can be edited through its `axes`, and is saved with `savefig`.

    Args:
        name: A view, several with commas between them, "filmstrip", or a `.recipe.json` file.
        runs: Runs, their folders, bundled names, or lists of those. After a recipe, they are
            the folders to which its runs have moved.
        checkpoint: Which saved network to show. The default is the latest.
        episode: The episode's number in the table of episodes.
        seed: In place of `episode`: a seed, a track or a launch, which is played now.
        step: The one to show. Several steps, or names of events, make a filmstrip.
        span: The first and the last step, to which curves are cut.
        beside: A run that plays the same start beside it.
        beside_checkpoint: The checkpoint of `beside`, or of the same run without `beside`.
        neuron: The selected neuron.
        intervention: A `Clamp`, a `Patch` and so on.
        settings: The panels' own controls, as `--set` takes them, such as `{"smooth": 21}`.
        leave_out: Seeds to leave out, by number or as runs such as "no-gap/seed-3".
        widths: The panels' relative widths.
        trust: Whether the code that a run names may be run.
        edits: Any of a recipe's fields, such as `style="nature-single"`, `notes=False` or
            `y_label={"maths": r"$\bar{R}_t$"}`. One of a panel's applies to every panel.
            A table takes `table={"rows": […], "columns": […], "arms_as_columns": True}`, and
            its `savefig` also writes `.tex`, `.md` and `.csv`.

    Returns:
        The figure. Its `caption` is a draft of the caption. Anything that is not as asked, or a
        number that has changed since a recipe was saved, gives a warning.

    Example:
        >>> page = workbench.figure("q-values", "capture", episode=3)
        >>> page.savefig("q.pdf")
    """
    from workbench.export.page import paint_page
    from workbench.export.table_page import paint_table

    request = FigureRequest(
        os.fspath(name),
        tuple(
            one
            for item in runs
            for one in ([item] if isinstance(item, Run | str | os.PathLike) else item)
        ),
        checkpoint=checkpoint,
        episode=episode,
        seed=seed,
        neuron=neuron,
        steps=_moments(step),
        span=span,
        beside=beside,
        beside_checkpoint=beside_checkpoint,
        intervention=intervention,
        changes={key: str(value) for key, value in (settings or {}).items()},
        leave_out=seed_names(leave_out),
        widths=widths,
        edits=edits,
    )
    recipe, drawn, notices, _ = assemble(request, trust)
    content = drawn[0].content
    page = (
        paint_table(PaperTables(content, drawn[0].exact or content), recipe.page)
        if isinstance(content, Table)
        else paint_page(recipe, drawn)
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
