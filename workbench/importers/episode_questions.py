"""What a user can say about a file of episodes, and the error that asks them when it is unclear."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from workbench.importers import Unclear

Layout = Literal["flat", "episode-step", "step-environment"]
Dones = Literal["ends", "starts", "autoreset", "ignore"]
First = Literal["whole", "partial"]
Last = Literal["whole", "unfinished"]

# What each answer means, by the command's option and its value.
MEANINGS: dict[str, dict[str, str]] = {
    "layout": {
        "flat": "[step, …]: the episodes follow each other",
        "episode-step": "[episode, step, …], as with batch_first=True",
        "step-environment": "[step, episode or environment, …], as is PyTorch's default",
    },
    "dones": {
        "ends": "a mark is on an episode's last step",
        "starts": "a mark is on an episode's first step, as in CleanRL",
        "autoreset": "on the last step, and the next row is a Gymnasium vector environment's reset",
        "ignore": "the marks part no episodes, as when they mark successes",
    },
    "first": {
        "whole": "it begins at a reset, so keep it",
        "partial": "the recording began in mid-episode, so leave it out",
    },
    "last": {
        "whole": "it ended, so keep it",
        "unfinished": "the recording stopped before it ended, so leave it out",
    },
}


@dataclass(frozen=True)
class Answers:
    """The user's answers about a file of episodes. None leaves one to the file's evidence.

    Attributes:
        layout: The arrays' first axes.
        dones: What a true value in `dones` marks.
        first: Whether the first episode begins at a reset.
        last: Whether the last episode ended, where only the starts are marked.
        arrays: The name of the array that has each role, such as {"hidden": "x"}.
    """

    layout: Layout | None = None
    dones: Dones | None = None
    first: First | None = None
    last: Last | None = None
    arrays: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Question:
    """A question that a file of episodes leaves open.

    Attributes:
        text: Why the user is asked.
        option: The command's option that answers it, such as "layout".
        choices: What each value of that option would give.
        shapes: The shapes of the file's arrays, by their names.
    """

    text: str
    option: str
    choices: Mapping[str, str]
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)


class MustAnswer(Unclear):
    """Raised when a file of episodes can be read in several ways, and the user must choose."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.question = question

    def __str__(self) -> str:
        question = self.question
        choices = (
            f"  --{question.option} {shlex.quote(value)}: {what}"
            for value, what in question.choices.items()
        )
        return "\n".join([f"{question.text} Import it again with one of these:", *choices])


def must_answer(text: str, option: str, outcomes: Iterable[tuple[str, str]]) -> MustAnswer:
    """Make the error that offers some values of `option`, each with the episodes that it gives."""
    choices = {value: f"{MEANINGS[option][value]} ({gives})" for value, gives in outcomes}
    return MustAnswer(Question(text, option, choices))
