"""The parts of a recipe that hold the user's own words, colours and annotations."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from workbench.core.documents import Part
from workbench.plots.colours import ON_LIGHT, SERIES_COLOURS, Dash

LONGEST_WORDS = 500  # characters in a text that the user types
MOST_DECIMALS = 8
_OTHER_NAMES = {"black": "ink", "gray": "grey", "pink": "purple", "light blue": "sky"}
_OTHER_NAMES |= {code: name for name, code in ON_LIGHT.items()}


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _known_colour(colour: str) -> str:
    colour = _OTHER_NAMES.get(colour, colour)
    if colour not in ON_LIGHT and not re.fullmatch("#[0-9a-f]{6}", colour):
        raise ValueError(
            f"a colour is like #0072b2, or one of {', '.join(SERIES_COLOURS)}, ink, grey"
        )
    return colour


Words = Annotated[
    str, Field(max_length=LONGEST_WORDS), AfterValidator(lambda text: text.expandtabs(1))
]
AnyColour = Annotated[str, BeforeValidator(_lower), AfterValidator(_known_colour)]
_COLOUR = AliasChoices("colour", "color")


class Maths(Part):
    r"""Words in which whatever stands between dollar signs is mathematics, as in `$\bar{R}_t$`."""

    maths: Words = Field(validation_alias=AliasChoices("maths", "math"))


Label = Annotated[
    Annotated[Words, Tag("text")] | Annotated[Maths, Tag("as")],
    Discriminator(lambda value: "as" if isinstance(value, dict | Maths) else "text"),
]
Tick = Annotated[
    Annotated[float, Tag("number")] | Annotated[tuple[float, Label], Tag("pair")],
    Discriminator(lambda value: "pair" if isinstance(value, list | tuple) else "number"),
]


def as_typed(label: Label) -> str:
    return label.maths if isinstance(label, Maths) else label


class Series(Part):
    """How a run, an arm or any other series looks in every panel. None leaves a thing as it is.

    Attributes:
        weight: Multiplies the widths of its lines and the sizes of its points.
        legend: Whether it has its entry in a legend.
        shown: Whether it is drawn at all.
    """

    name: Label | None = None
    colour: AnyColour | None = Field(default=None, validation_alias=_COLOUR)
    line: Annotated[Dash, BeforeValidator(_lower)] | None = None
    weight: float = Field(default=1, ge=0.2, le=5)
    legend: bool = True
    shown: bool = True


def _one_or_more(names: object) -> object:
    return [str(name) for name in names] if isinstance(names, list | tuple) else [str(names)]


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_more), Field(min_length=1)]


class TableLayout(Part):
    """What a table for a paper shows. Names are in English, in the order in which they print.

    Attributes:
        rows: None is all of them, as it is for `arms`.
        columns: None is the usual ones. Those that name the rows, and any caveats, always stay.
        decimals: The fewest that a number gets. None is as many as its interval supports.
    """

    rows: Names | None = None
    arms: Names | None = None
    columns: Names | None = None
    arms_as_columns: bool = False
    decimals: int | None = Field(default=None, ge=0, le=MOST_DECIMALS)


Kind = Literal["text", "arrow", "line", "span"]
_COORDINATES: dict[Kind, tuple[tuple[str, ...], ...]] = {
    "text": (("x", "y"),),
    "arrow": (("x", "y", "to_x", "to_y"),),
    "line": (("x",), ("y",)),
    "span": (("x", "to_x"), ("y", "to_y")),
}


class Annotation(Part):
    """A text, an arrow, a line or a span that the user adds, in the units of the axes.

    A text is centred on (x, y). An arrow goes from there, where its text stands, to (to_x, to_y).
    A line crosses the panel at x or at y. A span shades from x to to_x, or from y to to_y.
    """

    kind: Annotated[Kind, BeforeValidator(_lower)]
    text: Label = ""
    x: float | None = None
    y: float | None = None
    to_x: float | None = None
    to_y: float | None = None
    colour: AnyColour = Field(default="ink", validation_alias=_COLOUR)

    @property
    def coordinates(self) -> dict[str, float]:
        """The coordinates that this annotation has, by name."""
        values = {name: getattr(self, name) for name in ("x", "y", "to_x", "to_y")}
        return {name: value for name, value in values.items() if value is not None}

    def along(self, axis: str) -> list[float]:
        """Return the annotation's coordinates on the axis "x" or "y"."""
        return [value for name, value in self.coordinates.items() if name.endswith(axis)]

    @model_validator(mode="after")
    def _has_its_coordinates(self) -> Self:
        if tuple(self.coordinates) not in _COORDINATES[self.kind]:
            ways = ", or else ".join(" and ".join(names) for names in _COORDINATES[self.kind])
            raise ValueError(f"the kind {self.kind!r} takes {ways}")
        return self
