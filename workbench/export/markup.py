r"""Text as matplotlib reads it: mathematics between dollar signs, and `\$` for a dollar sign."""

import re
from typing import Self

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.core.messages import Verbatim
from workbench.export.edits import Label, Maths

FORMULA = r"(?<!\\)\$(?:\\.|[^$\\])+\$"
# Arial lacks the characters that these commands stand for, and has others that look the same.
_LOOKALIKES = {r"\\cdot(?![a-zA-Z])": r"\\,·\\,", r"\\mid(?![a-zA-Z])": r"\\,|\\,"}


class Typeset(Verbatim):
    """A user's text, as typed, that holds mathematics. `markup` is what matplotlib is given."""

    markup: str

    def __new__(cls, text: str, markup: str) -> Self:
        typeset = super().__new__(cls, text)
        typeset.markup = markup
        return typeset

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return str(self), self.markup


def markup_of(text: str) -> str:
    """Return a text as matplotlib needs it. Only a `Typeset` holds mathematics."""
    return text.markup if isinstance(text, Typeset) else text.replace("$", r"\$")


def has_maths(markup: str) -> bool:
    return re.search(FORMULA, markup) is not None


def text_of(label: Label) -> str:
    """Return the text that a recipe's label prints. Its mathematics is checked when measured."""
    if not isinstance(label, Maths):
        return Verbatim(readable(label))
    text = readable(label.maths)
    outside = re.sub(FORMULA, "", text).replace(r"\$", "")
    if "$" in outside or ("\\" in outside and not has_maths(text)):
        raise WorkbenchError(
            f"“{text}” is set to mathematics, which must stand between two dollar signs, "
            r"as in $\bar{R}_t$. Write \$ for a dollar sign itself"
        )

    def tidied(formula: re.Match[str]) -> str:
        markup = formula[0].replace("\n", " ")
        for command, lookalike in _LOOKALIKES.items():
            markup = re.sub(command, lookalike, markup)
        return markup

    return Typeset(text, re.sub(FORMULA, tidied, text))
