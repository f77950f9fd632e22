"""The one rule for what an export may replace without the user's consent.

A file may be replaced if it is still as we wrote it, and its runs are unchanged. An export records
the hashes of its files in the recipe's `written`, and the recipe records its runs' fingerprints.

The recipe itself is the user's work too, if they have given it titles or other edits. And a figure
of the same name in another format must keep its numbers and its recipe.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.export.formats import PAGES, VIDEOS, Files, design_hash, format_of, short_hash
from workbench.export.recipe import SUFFIX, Recipe


def differs(path: Path, content: bytes) -> bool:
    """Whether a file exists, and holds something other than `content`."""
    return os.path.isfile(path) and _read(path) != content


def is_as_written(path: Path, recorded: str | None) -> bool:
    """Whether a file exists, and still has the hash that an export recorded."""
    return os.path.isfile(path) and short_hash(_read(path)) == recorded


def lost_files(contents: Mapping[Path, bytes], hashes: Mapping[Path, str]) -> Iterator[str]:
    """Yield a sentence for each file that `contents` would replace, and is not as we wrote it."""
    for path, content in contents.items():
        if differs(path, content) and not is_as_written(path, hashes.get(path)):
            if hashes.get(path):
                yield f"{path} has been edited since it was exported"
            else:
                yield f"{path} would be replaced, and nothing shows that it is an unedited export"


class EarlierExport:
    """The earlier export, if any, that lies where a new one is to go.

    Args:
        files: The names of the new export's files.
        new: The new export's recipe, with its `numbers`.
        source: The recipe file that the new export is rebuilt from, if any.

    Attributes:
        hashes: What the earlier recipe recorded for the figure, the numbers and the caption.
    """

    def __init__(self, files: Files, new: Recipe, source: Path | None = None) -> None:
        self.files = files
        self._new = new
        self._source = source
        self._is_rebuilt = source is not None and _same_file(source, files.recipe)
        self._old: Recipe | None = None
        with suppress(WorkbenchError):  # then there is none, or it is somebody else's file
            self._old = Recipe.read(files.recipe)
        written = self._old.written if self._old else {}
        keys = {
            files.figure: format_of(files.figure),
            files.numbers: "numbers",
            files.caption: "caption",
        }
        self.hashes = {path: written.get(key, "") for path, key in keys.items()}

    def carried_record(self) -> dict[str, str]:
        """Return the new recipe's `written`, but for the files that are written now.

        It keeps the other formats of the same figure. A recipe that the user edited and exported
        onto its own name stays marked as theirs.
        """
        written = {"recipe": design_hash(self._new)}
        if (old := self._old) and self._is_rebuilt and not _is_unedited(old):
            written["recipe"] = "edited"
        if old and self._is_same_figure(old):
            written |= {name: old.written.get(name, "") for name in self._other_formats(old)}
        return written

    def losses(self, contents: Mapping[Path, bytes], is_recipe_ours: bool) -> Iterator[str]:
        """Yield a sentence for each thing that writing `contents` would destroy.

        Args:
            contents: The new files, by their paths.
            is_recipe_ours: Whether `reproduce` wrote the earlier recipe, with all of its titles.
        """
        old, recipe = self._old, self.files.recipe
        own = {path: contents[path] for path in self.hashes if path in contents}
        if old is None:
            yield from lost_files(own | {recipe: contents[recipe]}, {})
            return
        yield from lost_files(own, self.hashes)
        if not self._is_same_figure(old):
            for other in self._other_formats(old).values():
                yield f"{other} is another figure, and would lose its numbers and recipe"
        if not is_recipe_ours and self._loses_edits(old):
            yield f"{recipe} may hold edits of yours that the new figure lacks"
        replaced = [path for path, content in own.items() if differs(path, content)]
        in_use = [run.path for panel in self._new.panels for run in panel.sources]
        if replaced and (reason := _what_changed(old, in_use)):
            yield f"{replaced[0]} could not be made again, because {reason}"

    def _is_same_figure(self, old: Recipe) -> bool:
        same_numbers = self._is_rebuilt or old.numbers == self._new.numbers
        return same_numbers and design_hash(old) == design_hash(self._new)

    def _other_formats(self, old: Recipe) -> dict[str, Path]:
        """Return the other figures that rely on the old recipe, by their formats."""
        figure, _, recipe = self.files
        formats = old.written or (*PAGES, *VIDEOS, "md", "tex")  # format 1 recorded none
        with explain_os_errors(f"read {recipe.parent}"):
            return {
                format_of(path): path
                for path in sorted(recipe.parent.iterdir())
                if format_of(path) in formats
                and os.path.isfile(path)
                and _same_file(path.with_suffix(SUFFIX), recipe)
                and not _same_file(path, figure)
            }

    def _loses_edits(self, old: Recipe) -> bool:
        if self._is_rebuilt or design_hash(old) == design_hash(self._new):
            return False
        if not _is_unedited(old):
            return True
        if self._source and _views(old) == _views(self._new):
            # The user is revising a recipe, and exporting it to the same place each time.
            return not old.edits.keys() <= self._new.edits.keys()
        return not old.edits.items() <= self._new.edits.items()


def leftovers(hashes: Mapping[Path, str], contents: Mapping[Path, bytes]) -> list[Path]:
    """Return the files that `hashes` lists and `contents` lacks, and that may be removed.

    A figure's files stay together if one of them was edited, or if its runs have changed.
    """
    old = [path for path in hashes if path not in contents and os.path.isfile(path)]
    removable = {
        path for path in old if not path.is_symlink() and is_as_written(path, hashes[path])
    }
    for recipe in (path for path in old if path.name.endswith(SUFFIX)):
        files = {path for path in old if path.with_suffix(SUFFIX) == recipe} | {recipe}
        with suppress(WorkbenchError):
            if files <= removable and not _what_changed(Recipe.read(recipe)):
                continue
        removable -= files
    return sorted(removable)


def _what_changed(recipe: Recipe, also_in: Sequence[Path] = ()) -> str | None:
    """Say which of a recipe's runs has gone or changed. They may have moved to `also_in`."""
    for source in dict.fromkeys(source for panel in recipe.panels for source in panel.sources):
        try:
            run = source.find(also_in)
        except WorkbenchError:
            return f"its run {source.path} has gone"
        with suppress(WorkbenchError):  # a damaged run has changed too
            if run.fingerprint() == source.contents:
                continue
        return f"its run {run.path} has changed"
    return None


def _is_unedited(recipe: Recipe) -> bool:
    return recipe.written.get("recipe") == design_hash(recipe)


def _views(recipe: Recipe) -> list[str]:
    return [panel.view for panel in recipe.panels]


def _same_file(one: Path, other: Path) -> bool:
    """Ask the file system, which knows about links and whether letter case matters."""
    try:
        return one.samefile(other)
    except OSError:
        return False


def _read(path: Path) -> bytes:
    with explain_os_errors(f"read {path}"):
        return path.read_bytes()
