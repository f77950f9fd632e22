"""A session: everything that the window shows and holds, as one JSON file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Base64Bytes, Field

from workbench.core.documents import Document, Part
from workbench.core.paths import packaged
from workbench.core.places import Place
from workbench.export.recipe import Beside, Panel, Recipe, Span, donors_of
from workbench.plots.colours import Colour
from workbench.plots.selection import Selection
from workbench.studies.references import Reference

SUFFIX = ".session.json"

QtLayout = Annotated[Base64Bytes, Field(max_length=2**15)]


class Moment(Part):
    """The run, the selection and the step that the window shows, as they are saved."""

    run: Reference
    page: str = ""
    selection: Selection = Selection()
    step: int = 0
    beside: Beside | None = None
    span: Span | None = None


class Note(Moment):
    text: str


class TrayFigure(Part):
    """A figure in the tray."""

    name: str = Field(max_length=200)
    recipe: Recipe


class Session(Document):
    KIND = "session"
    FORMAT = 4

    title: str = ""
    shown: Moment | None = None
    opened: tuple[Place, ...] = Field(default=(), max_length=5000)  # folders in the list of runs
    ticked: tuple[Place, ...] = ()
    left_out: tuple[Place, ...] = ()  # seeds that comparisons only name
    notes: tuple[Note, ...] = Field(default=(), max_length=5000)
    tray: tuple[TrayFigure, ...] = Field(default=(), max_length=5000)
    layouts: dict[str, QtLayout] = Field(default_factory=dict)  # by study and page
    added: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # views, by study and page
    colours: dict[str, Colour] = Field(default_factory=dict)  # chosen for runs, by identity
    unsaved: bool = False  # its notes or figures are in no file but the automatic one

    def references(self) -> list[Reference]:
        """Every run that is on show, has a note, is in a figure of the tray, or is a donor."""
        panels = [panel for kept in self.tray for panel in kept.recipe.panels]
        sources = [source for panel in panels for source in panel.sources]
        moments = [moment for moment in (self.shown, *self.notes) if moment]
        besides = [moment.beside.run for moment in moments if moment.beside]
        parts: list[Moment | Panel] = [*moments, *panels]
        places = [place for part in parts for place in donors_of(part.selection, part.beside)]
        donors = [Reference(**dict(place)) for place in places]
        return [*(moment.run for moment in moments), *besides, *sources, *donors]

    def with_run_moved(self, old: Reference, new: Path) -> "Session":
        """Return the session with a run named by its new place.

        Another run that has its old folder stays as it is.
        """

        def mend(value: object) -> object:
            if isinstance(value, tuple):
                return tuple(map(mend, value))
            if not isinstance(value, dict):
                return value
            if (value.get("path"), value.get("identity")) == (old.path, old.identity):
                return value | {"path": new}
            return {key: mend(item) for key, item in value.items()}

        fields: Any = mend(self.model_dump(exclude={"layouts"}))
        for name in ("opened", "ticked", "left_out"):
            fields[name] = tuple(new if path == old.path else path for path in fields[name])
        return Session.model_validate(fields).model_copy(update={"layouts": self.layouts})


def examples() -> list[Path]:
    """The session files that come with the program."""
    return sorted(packaged("sessions").glob(f"*{SUFFIX}"))
