"""A report's folder, which is written all at once, and only over an earlier report."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.export.drawing import Drawn
from workbench.export.recipe import Recipe
from workbench.export.reports.page import signature, whole_page
from workbench.export.writing import Export, Replace

REPORT = "report.html"

_DPI = 200  # of the pictures in the page


class ReportFolder:
    """Collects a report's files. Nothing reaches the disk before `write`.

    Args:
        path: A new or empty folder, or one that the same command has written.
        command: Such as "report" or "reproduce capture".

    Attributes:
        pictures: Each figure as PNG, or else why it was not drawn, by its name.
    """

    def __init__(self, path: Path, command: str) -> None:
        self.path = path
        self.pictures: dict[str, bytes | str] = {}
        self.export = Export()
        self._command = command
        with explain_os_errors(f"use {path}"):
            if (
                os.path.exists(path)
                and not self._is_ours()
                and any(not file.name.startswith(".") for file in path.iterdir())
            ):
                raise WorkbenchError(f"{path} holds other files; choose a new or empty folder")

    def add_figure(
        self, name: str, recipe: Recipe, draw: Callable[[Recipe], Sequence[Drawn]]
    ) -> Sequence[Drawn]:
        """Add a figure as PDF, and return its panels. It has none if the runs cannot give it."""
        from workbench.export.page import paint_page

        path = self.path / f"{name}.pdf"
        try:
            drawn = draw(recipe)
            self.export.add_figure(recipe, drawn, path)
        except WorkbenchError as error:  # a weak network, say, has no catches to plot
            if os.path.exists(path):
                raise WorkbenchError(
                    f"{path} is from other runs, and these cannot replace it: {error} "
                    "Choose a new or empty folder"
                ) from error
            self.pictures[name] = str(error)
            return ()
        self.pictures[name] = paint_page(recipe, drawn).as_bytes("png", _DPI)
        return drawn

    def write(
        self, title: str, parts: Sequence[str], files: Mapping[str, bytes], may_replace: Replace
    ) -> dict[str, object]:
        """Write the figures, the page and further files, and return JSON values that name them.

        Args:
            title: The page's.
            parts: The page's HTML below its title.
            files: The contents of those that have no recipe, by their names.
            may_replace: Which existing files may be replaced.
        """
        contents = {**files, REPORT: whole_page(self._command, title, parts)}
        with explain_os_errors(f"create {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
        self.export.add_files(
            {self.path / name: content for name, content in contents.items()},
            record=self.path / f".{self._command.split()[0]}.json",
        )
        self.export.write(may_replace)
        not_drawn = {name: why for name, why in self.pictures.items() if isinstance(why, str)}
        return {
            "report": str(self.path / REPORT),
            "figures": [f"{name}.pdf" for name in self.pictures if name not in not_drawn],
            "not_drawn": not_drawn,
        }

    def _is_ours(self) -> bool:
        if not (self.path / REPORT).is_file():
            return False
        with (self.path / REPORT).open("rb") as file:
            return signature(self._command).encode() in file.read(200)
