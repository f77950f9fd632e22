"""Opening a saved recipe, and checking that it still gives the numbers that it gave."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_bytes
from workbench.export import tables
from workbench.export.drawing import Drawn, draw
from workbench.export.formats import numbers_hash, short_hash
from workbench.export.recipe import SUFFIX, Recipe, RunSource
from workbench.export.writing import with_current_runs
from workbench.plots.plot import Plot
from workbench.store import RunFolder, runs_inside

_MOST_NAMED = 4
_LARGEST_MIB = 256


def reopen_recipe(
    file: Path, also_in: Iterable[Path] = (), trust: bool = False
) -> tuple[Recipe, list[Drawn], list[str]]:
    """Read a recipe and draw it.

    Args:
        file: The recipe's.
        also_in: Folders to which its runs have moved.
        trust: Whether the code that its runs name may be run.

    Returns:
        The recipe with its runs where they are now, its panels, and a sentence if its numbers
        have changed.
    """
    recipe = _with_sweeps_listed(Recipe.read(file))
    folders = list(also_in)
    drawn = draw(recipe, folders, trust)
    used = {run.manifest.identity for shown in drawn for run in shown.runs}
    used |= {donor.identity for donor in recipe.donors}
    for folder in folders:
        if not used & {RunFolder(run).manifest.identity for run in runs_inside(folder)}:
            raise WorkbenchError(f"{folder} holds none of the runs that {file.name} was made from")
    notices = _changes_since(recipe, file, drawn)
    return with_current_runs(recipe, drawn), drawn, notices


def _with_sweeps_listed(recipe: Recipe) -> Recipe:
    """Replace each sweep or folder that a hand-written recipe names by the runs in it."""

    def listed(source: RunSource) -> list[RunSource]:
        inside = [] if source.identity else runs_inside(source.path)
        each = [RunSource(path=path, left_out=source.left_out) for path in inside]
        return each if len(inside) > 1 else [source]

    panels = []
    for panel in recipe.panels:
        if panel.beside and len(listed(panel.beside.run)) > 1:
            raise WorkbenchError(
                f"{panel.beside.run.path} holds several runs, and beside takes one"
            )
        runs = tuple(run for source in panel.runs for run in listed(source))
        panels.append(panel.model_copy(update={"runs": runs}))
    return recipe.model_copy(update={"panels": tuple(panels)})


def _changes_since(recipe: Recipe, file: Path, drawn: Sequence[Drawn]) -> list[str]:
    """Return a sentence if any of the figure's numbers have changed, though its runs have not.

    A difference in the last digits is no change, and nor are marks that a later version has added
    or arranged otherwise. Only the earlier numbers file can tell those from a real change.

    Raises:
        WorkbenchError: If the figure would change because a run has.
    """
    if recipe.numbers in ("", numbers_hash(drawn)):
        return []
    numbers_file = file.with_name(file.name[: -len(SUFFIX)] + ".csv")
    earlier = _read_earlier_numbers(recipe, numbers_file)
    now = tables.plotted_numbers(drawn)
    if earlier and _agree_but_for_rounding(earlier, now):
        return []
    is_plot = isinstance(drawn[0].content, Plot)
    changed = _changed_series(earlier, now) if earlier and is_plot else None
    for shown in drawn:
        is_of_one_episode = isinstance(shown.content, Plot) and shown.content.steps
        for source, run in zip(shown.panel.sources, shown.runs, strict=True):
            if source.contents != run.fingerprint() and not (changed == [] and is_of_one_episode):
                raise WorkbenchError(
                    f"The run {run.path} has changed since {file.name} was written, "
                    "and the figure would too"
                )
    if changed == []:
        return []
    if not earlier:
        return [
            f"The runs are unchanged, but the numbers could not be checked against those of "
            f"{file.name}, because {numbers_file.name} is missing or has been edited. They may "
            "differ only in their last digits. The figure has today's."
        ]
    where = ""
    if changed:
        where = f" in {', '.join(changed[:_MOST_NAMED])}" + (
            " and more" if len(changed) > _MOST_NAMED else ""
        )
    return [
        f"The runs are unchanged, but the numbers differ{where}: they have changed since "
        f"{file.name} was written, and the figure has today's. Either a later version has "
        "corrected them (see its changelog), or the recipe was edited, or this processor rounds "
        "otherwise."
    ]


def _read_earlier_numbers(recipe: Recipe, path: Path) -> bytes:
    """Return the numbers that were exported with a recipe, or nothing if missing or edited."""
    with suppress(WorkbenchError):
        numbers = read_bytes(path, _LARGEST_MIB)
        if short_hash(numbers) in (recipe.numbers, recipe.written.get("numbers")):
            return numbers
    return b""


def _agree_but_for_rounding(earlier: bytes, now: bytes) -> bool:
    """Whether two numbers files have the same cells under their titles, numbers to nine digits."""

    def agree(one: str, other: str) -> bool:
        try:
            return one == other or math.isclose(float(one), float(other), abs_tol=1e-12)
        except ValueError:
            return False

    rows = zip_longest(_rows_in(earlier), _rows_in(now), fillvalue=())
    return all(
        len(before) == len(after) and all(map(agree, before, after))
        for before, after in islice(rows, 1, None)
    )


def _changed_series(earlier: bytes, now: bytes) -> list[str]:
    """Name the series that had a point which is no longer plotted."""
    plotted = {point for point, _ in _points_in(now)}
    return list(dict.fromkeys(name for point, name in _points_in(earlier) if point not in plotted))


def _rows_in(numbers: bytes) -> Iterator[Sequence[str]]:
    return csv.reader(io.StringIO(numbers.decode("utf-8-sig")))


def _points_in(numbers: bytes) -> list[tuple[tuple[str, ...], str]]:
    """Each point that is plotted, with words for its series."""
    points = []
    rows = _rows_in(numbers)
    next(rows)
    for panel, _, kind, series, x, y, value in rows:
        if x and y:
            cells = (cell if cell[:1] in "#" else f"{float(cell):z.9g}" for cell in (x, y, value))
            words = f"“{series}”" if series else f"the {kind}" + "s" * (not kind.endswith("s"))
            points.append(((panel, *cells), f"{words} of panel {panel}"))
    return points
