"""A session: everything that the window shows and holds, as one JSON file."""

from pathlib import Path
from typing import Annotated

from pydantic import Base64Bytes, Field

from workbench.documents import Document, Part
from workbench.export.recipe import Recipe
from workbench.paths import packaged
from workbench.selection import Selection
from workbench.studies.references import Place, Reference

SUFFIX = ".session.json"


class Moment(Part):
    """What is on show."""

    run: Reference
    page: str = ""
    selection: Selection = Selection()
    step: int = 0


class Note(Moment):
    text: str


class Kept(Part):
    """A figure in the tray."""

    name: str = Field(max_length=200)
    recipe: Recipe


class Session(Document):
    KIND = "session"

    title: str = ""
    shown: Moment | None = None
    opened: tuple[Place, ...] = Field(default=(), max_length=5000)  # folders in the list of runs
    ticked: tuple[Place, ...] = ()
    notes: tuple[Note, ...] = Field(default=(), max_length=5000)
    tray: tuple[Kept, ...] = Field(default=(), max_length=5000)
    layouts: dict[str, Annotated[Base64Bytes, Field(max_length=2**15)]] = Field(
        default_factory=dict
    )  # by study and page, as Qt saves them
    unsaved: bool = False  # its notes or figures are in no file but the automatic one

    def references(self) -> list[Reference]:
        sources = [
            source for kept in self.tray for panel in kept.recipe.panels for source in panel.runs
        ]
        return [*(each.run for each in (self.shown, *self.notes) if each), *sources]

    def moved(self, old: Path, new: Path) -> "Session":
        """With this folder named by its new place."""

        def mend(value: object) -> object:
            if isinstance(value, dict):
                return {key: mend(each) for key, each in value.items()}
            return (
                tuple(map(mend, value))
                if isinstance(value, tuple)
                else new
                if value == old
                else value
            )

        places = mend(self.model_dump(exclude={"layouts"}))
        return Session.model_validate(places).model_copy(update={"layouts": self.layouts})


def examples() -> list[Path]:
    return sorted(packaged("sessions").glob(f"*{SUFFIX}"))
