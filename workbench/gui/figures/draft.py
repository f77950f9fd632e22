"""The recipe that the export dialog is editing, which all its forms share."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from workbench.core.errors import WorkbenchError
from workbench.export.preview import PanelFacts, Preview
from workbench.export.recipe import Panel, Recipe


class RecipeDraft(QObject):
    """A recipe, the panel whose fields are on show, and what the last preview said of them.

    Attributes:
        index: Of that panel.
        problems: By the name of a field, why what it holds cannot be used.
        edited: Emitted when the recipe or the problems have changed.
        turned: Emitted when another panel is chosen.
        previewed: Emitted when there is a new `preview`.
    """

    edited = Signal()
    turned = Signal()
    previewed = Signal()

    def __init__(self, recipe: Recipe, parent: QObject) -> None:
        super().__init__(parent)
        self.recipe = recipe
        self.index = 0
        self.problems: dict[str, str] = {}
        self.preview = Preview()

    @property
    def panel(self) -> Panel:
        return self.recipe.panels[self.index]

    @property
    def facts(self) -> PanelFacts | None:
        """The facts about the chosen panel, once it has been painted."""
        return self.preview.panels[self.index] if self.preview.panels else None

    def change(self, **changes: object) -> None:
        self.recipe = self.recipe.model_copy(update=changes)
        self.edited.emit()

    def change_panel(self, **changes: object) -> None:
        panels = list(self.recipe.panels)
        panels[self.index] = self.panel.model_copy(update=changes)
        self.change(panels=tuple(panels))

    def attempt(self, field: str, change: Callable[[], object]) -> None:
        """Make a change that reads a field. A problem with it stays until it is mended."""
        self.problems.pop(field, None)
        try:
            change()
        except WorkbenchError as error:
            self.problems[field] = str(error)
            self.edited.emit()

    def turn_to(self, index: int) -> None:
        """Choose a panel, unless a field holds something that would then be lost."""
        if not self.problems:
            self.index = index
        self.turned.emit()

    def show(self, preview: Preview) -> None:
        self.preview = preview
        self.previewed.emit()
