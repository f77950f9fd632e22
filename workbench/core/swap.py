"""`Swap`: part of the carried state is taken, once, from another episode."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from workbench.core.edits import Edits, StateMap
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, translatable
from workbench.core.runner import BaseIntervention, Runner, Starts


@dataclass(frozen=True)
class Swap(BaseIntervention):
    """Gives some variables, once, the values that a donor episode carries into one of its steps.

    A click on the map of `lab.swap` makes one.

    Attributes:
        variables: Columns of the runner's `carried_units`.
        label: Words for those variables.
        step: The step into which the changed state is carried.
        donor_start: The donor's seed, or the fields of its start.
        donor_step: The step into which the donor carries the values.
    """

    variables: tuple[int, ...]
    label: str
    step: int
    donor_start: tuple[float, ...]
    donor_step: int
    kind: Literal["swap"] = field(default="swap", repr=False)
    neurons: ClassVar[tuple[int, ...]] = ()  # carried variables need not be neurons

    def require_valid(self, count: int) -> None:
        if min(self.step, self.donor_step) < 1:
            raise WorkbenchError("Nothing is carried into step 0. Choose a later step.")

    def edits(self, runner: Runner, starts: Starts, others: Edits) -> Edits:
        fields = starts.dtype.names
        if len(self.donor_start) != len(fields or ["seed"]):
            raise WorkbenchError("This swap's donor is an episode of another task")
        donor = np.array([self.donor_start] if fields else self.donor_start, starts.dtype)
        (states,) = runner.carried_states(donor)
        if self.donor_step >= len(states) or np.isnan(states[self.donor_step]).any():
            raise WorkbenchError(f"This swap's donor ends before step {self.donor_step}")
        is_swapped = np.isin(range(states.shape[1]), self.variables)
        if is_swapped.sum() != len(set(self.variables)):
            raise WorkbenchError(f"This network carries only {states.shape[1]} variables")
        kept, donated = np.diag(~is_swapped).astype(float), states[self.donor_step] * is_swapped
        return Edits(maps=(StateMap(kept, donated, first_step=self.step, last_step=self.step),))

    def words(self, names: object) -> str:
        """Describe the swap in words."""
        template = "{who} swapped from a donor at step {step}"
        return Message(template, who=translatable(self.label), step=self.step)
