"""How far a change to a network's neurons reaches, and what that means for a finding."""

from dataclasses import dataclass

from workbench.core.messages import Message, sentences, translatable
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, Verdict


@dataclass(frozen=True)
class Reach:
    """How far a change to a network's neurons reaches. Usually, all that reads them sees it.

    Attributes:
        note: If that is not so, the sentences that must go with any result of changing neurons.
        is_carried_only: Whether the change misses the action of its own step, and acts only on
            the state that is carried to the next step.
        has_other_memory: Whether the policy also remembers in a part of its state that has no
            neurons.
    """

    note: str = ""
    is_carried_only: bool = False
    has_other_memory: bool = False

    def limit_verdict(self, verdict: Verdict) -> Verdict:
        """Return the verdict, or "cannot tell" if a change that missed memory had no effect."""
        return CANNOT_TELL if verdict == NOT_SHOWN and self.has_other_memory else verdict

    def added_to(self, finding: str) -> str:
        """Return a finding, followed by the note."""
        return sentences(finding, self.note) if self.note else finding

    def qualify_measure(self, measure: str) -> str:
        """Return the words for a measure, so that unlike changes are never averaged."""
        if not self.is_carried_only:
            return measure
        return Message(
            "{measure}, with only the carried state changed", measure=translatable(measure)
        )


FULL_REACH = Reach()
