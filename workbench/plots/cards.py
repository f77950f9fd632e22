"""What a card of the Findings page is: a question, and a way to its answer and its example."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.core.verdicts import NOT_SHOWN, SHOWN, Verdict
from workbench.plots.plot import Plot
from workbench.plots.selection import Selection

_END_OF_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z“])")


class CardAnswer(NamedTuple):
    """What a card shows once its analyses are ready.

    Attributes:
        finding: The answer in its first sentence, and then the evidence and the limits.
        verdicts: One for a network, and one for each arm of a sweep.
        plot: The effect beside its control, if there are any numbers.
        highlight: Further sentences of the finding that belong with its first.
    """

    finding: str
    verdicts: Sequence[Verdict]
    plot: Plot | None = None
    highlight: str = ""

    @property
    def answer_and_evidence(self) -> tuple[str, str]:
        """The finding's first sentence with any highlight, and the other sentences."""
        first, *rest = _END_OF_SENTENCE.split(self.finding, maxsplit=1)
        before, highlight, after = "".join(rest).partition(self.highlight or "\0")
        return f"{first} {highlight}".strip(), f"{before}{after.lstrip()}".strip()


@dataclass(frozen=True)
class Card:
    """One question about the runs on show.

    Attributes:
        question: Its words, which differ from every other card's.
        view: The name of the view that has the evidence. Its page gets the verdict.
        jobs: The analyses that must be ready before `answer` or `example` is called.
        example: Gives the selection with which a click opens that view.
        link: Words for where the click leads.
        opens: The name of another view for the click to open.
    """

    question: str
    view: str
    jobs: Sequence[Any]
    answer: Callable[[], CardAnswer]
    example: Callable[[], Selection]
    link: str
    opens: str = ""


def in_a_phrase(verdicts: Sequence[Verdict]) -> str:
    """Sum up several verdicts. They are "partly shown" if only some are shown."""
    if len(set(verdicts)) == 1:
        return verdicts[0]
    return "" if not verdicts else "partly shown" if SHOWN in verdicts else NOT_SHOWN
