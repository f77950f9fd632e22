"""Collecting an export's files in memory, and writing all of them or none."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.files import read_json
from workbench.export import replacing, tables
from workbench.export.caption import caption_draft, needs_caption
from workbench.export.drawing import Drawn, apply_edits
from workbench.export.formats import (
    VIDEOS,
    files_of,
    format_of,
    numbers_hash,
    paint_file,
    short_hash,
)
from workbench.export.recipe import Recipe, RunSource
from workbench.export.tidying import has_selection_marks
from workbench.plots.plot import Plot
from workbench.store.atomic import write_together
from workbench.store.destinations import destination

_MOST_NAMED = 5


class Replace(Enum):
    """Which existing files an export may replace."""

    NOTHING = auto()  # for the window, which then asks
    REPRODUCIBLE = auto()  # those that the rule in `replacing` allows
    ANYTHING = auto()  # the user has agreed


class Refused(WorkbenchError):
    """Raised when an export needs the user's consent. Nothing has been written.

    `losses` may be empty if the export was to replace nothing.
    """

    def __init__(self, losses: list[str], replaced: list[Path]) -> None:
        super().__init__(losses, replaced)
        self.losses = losses
        self.replaced = replaced

    def __str__(self) -> str:
        return f"{self.reasons}. Choose another name, or pass --replace to write it anyway"

    @property
    def reasons(self) -> str:
        sentences = self.losses[:_MOST_NAMED]
        if len(self.losses) > _MOST_NAMED:
            sentences.append(f"There are {len(self.losses) - _MOST_NAMED} more such files")
        return ". ".join(sentences)


class Export:
    """The files of one or more figures. Nothing reaches the disk before `write`.

    Attributes:
        notices: Sentences on anything that is not as the recipes ask.
    """

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._contents: dict[Path, bytes] = {}
        self._figures: list[replacing.EarlierExport] = []
        self._without_recipes: Mapping[Path, bytes] = {}
        self._recorded: dict[Path, str] = {}  # the hashes that `add_files` found
        self._leftovers: list[Path] = []

    @property
    def paths(self) -> list[Path]:
        return list(self._contents)

    def add_figure(
        self, recipe: Recipe, drawn: Sequence[Drawn], path: Path, source: Path | None = None
    ) -> None:
        """Add a figure, its numbers, its recipe and, if a note is switched off, its caption.

        Args:
            recipe: What to paint.
            drawn: What `draw(recipe)` gave.
            path: The figure's file, whose suffix gives the format.
            source: The file that the recipe was read from, if any.
        """
        files = files_of(path)
        if format_of(path) in VIDEOS:
            recipe, drawn = _following_the_episode(recipe, drawn)
        figure, notices = paint_file(recipe, drawn, path)
        self.notices += notices
        numbers = tables.plotted_numbers(drawn)
        recipe = with_current_runs(recipe, drawn)
        earlier = replacing.EarlierExport(files, recipe, source)
        written = earlier.carried_record() | {
            format_of(path): short_hash(figure),
            "numbers": short_hash(numbers),
        }
        captions = {}
        earlier_draft = earlier.hashes[files.caption]
        is_draft = replacing.is_as_written(files.caption, earlier_draft)
        if needs_caption(recipe, drawn):
            caption = caption_draft(recipe, drawn).encode()
            written["caption"] = short_hash(caption)
            # The user's own words stay, for as long as the draft that they began with is the same.
            if is_draft or earlier_draft != written["caption"] or not files.caption.is_file():
                captions[files.caption] = caption
        elif is_draft and not files.caption.is_symlink():
            self._leftovers.append(files.caption)
        recipe = recipe.model_copy(update={"written": dict(sorted(written.items()))})
        self._add(
            {path: figure, files.numbers: numbers, files.recipe: recipe.as_bytes(files.recipe)}
        )
        self._add(captions)
        self._figures.append(earlier)

    def add_files(self, contents: Mapping[Path, bytes], record: Path) -> None:
        """Finish a folder with its files that have no recipe, after all of its figures.

        The hashes of the whole export go to the file `record`, in the same folder. What the
        record listed before and this export lacks is removed, unless it has been edited.
        """
        self._add(contents)
        hashes = {path.name: short_hash(content) for path, content in self._contents.items()}
        self._add({record: json.dumps(hashes, indent=2).encode()})
        self._without_recipes = contents
        self._recorded = _read_record(record)
        self._leftovers += replacing.leftovers(self._recorded, self._contents)

    def write(self, may_replace: Replace = Replace.REPRODUCIBLE) -> None:
        """Write every file, or raise `Refused` if that takes more than `may_replace` allows."""
        targets = {destination(path): content for path, content in self._contents.items()}
        if len(targets) < len(self._contents):
            raise WorkbenchError("Two files of this export are links to one; choose another name")
        if may_replace is not Replace.ANYTHING:
            losses = list(self._losses())
            replaced = [
                path for path, content in self._contents.items() if replacing.differs(path, content)
            ]
            replaced += self._leftovers
            if losses or (replaced and may_replace is Replace.NOTHING):
                raise Refused(losses, replaced)
        write_together(targets)
        for path in self._leftovers:
            with explain_os_errors(f"remove {path}"):
                path.unlink(missing_ok=True)

    def _add(self, contents: Mapping[Path, bytes]) -> None:
        taken = {str(path).casefold(): path for path in self._contents}
        for path in contents:
            if other := taken.get(str(path).casefold()):
                raise WorkbenchError(f"{other} and {path} would be one file; rename one figure")
        self._contents |= contents

    def _losses(self) -> Iterator[str]:
        for earlier in self._figures:
            recipe = earlier.files.recipe
            is_recipe_ours = replacing.is_as_written(recipe, self._recorded.get(recipe))
            yield from earlier.losses(self._contents, is_recipe_ours)
        yield from replacing.lost_files(self._without_recipes, self._recorded)


def _following_the_episode(
    recipe: Recipe, drawn: Sequence[Drawn]
) -> tuple[Recipe, Sequence[Drawn]]:
    """Bring back the marks of the selected episode, which are what moves in a video."""
    panels = tuple(
        shown.panel.model_copy(update={"selection_marks": True})
        if isinstance(shown.original, Plot) and has_selection_marks(shown.original)
        else shown.panel
        for shown in drawn
    )
    if panels == tuple(shown.panel for shown in drawn):
        return recipe, drawn
    recipe = recipe.model_copy(update={"panels": panels})
    return recipe, apply_edits(recipe, [shown.unedited for shown in drawn])


def _read_record(record: Path) -> dict[Path, str]:
    """Return the hashes that `add_files` recorded, or none if their file is missing or damaged."""
    with (
        suppress(WorkbenchError, TypeError, ValueError),
        explain_os_errors(f"read {record.parent}"),
    ):
        hashes = dict(read_json(record))
        # Only the folder's own files, whatever names the record holds.
        return {path: hashes[path.name] for path in record.parent.iterdir() if path.name in hashes}
    return {}


def with_current_runs(recipe: Recipe, drawn: Sequence[Drawn]) -> Recipe:
    """Return the recipe with today's places and fingerprints of its runs, and numbers' hash."""
    panels = []
    for shown in drawn:
        sources = [
            RunSource.to(run).model_copy(update={"contents": run.fingerprint()})
            for run in shown.runs
        ]
        beside = shown.panel.beside and shown.panel.beside.model_copy(update={"run": sources.pop()})
        panels.append(shown.panel.model_copy(update={"runs": tuple(sources), "beside": beside}))
    return recipe.model_copy(update={"panels": tuple(panels), "numbers": numbers_hash(drawn)})
