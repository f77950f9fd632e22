"""What the boxes in the list of runs mean."""

from dataclasses import dataclass, field
from pathlib import Path

from workbench.gui.runs.catalogue import Entry

_ADDS = "Tick it to set it beside the run on show, in the learning curve and under Compare."
_LEAVES_OUT = "Untick it to leave it out of Seeds and Compare. Their figures then name it."
_IS_LEFT_OUT = "It is left out of Seeds and Compare. Tick it to bring it back."


@dataclass
class RunTicks:
    """The ticks in the list of runs.

    A row is ticked if the page draws it, or sets it beside the run on show.

    So the seeds of a sweep are ticked while the sweep is ticked or compared, and unticking one of
    them leaves it out.

    Attributes:
        overlaid: The rows that the user has ticked.
        left_out: The seeds that the user has left out.
        compared: The sweep or folder whose seeds the page on show compares, if any.
    """

    overlaid: set[Path] = field(default_factory=set)
    left_out: set[Path] = field(default_factory=set)
    compared: Path | None = None

    def is_ticked(self, entry: Entry) -> bool:
        if entry.path in self.left_out:
            return False
        return entry.path in self.overlaid or self._comes_with_its_sweep(entry)

    def toggle(self, entry: Entry) -> None:
        """Follow a click on the row's box."""
        path = entry.path
        if self.is_ticked(entry):
            self.overlaid.discard(path)
            if self._comes_with_its_sweep(entry):
                self.left_out.add(path)
        else:
            self.left_out.discard(path)
            if not self._comes_with_its_sweep(entry):
                self.overlaid.add(path)

    def help_for(self, entry: Entry) -> str:
        """Say what a click on the row's box does."""
        if entry.path in self.left_out:
            return _IS_LEFT_OUT
        return _LEAVES_OUT if self._comes_with_its_sweep(entry) else _ADDS

    def _comes_with_its_sweep(self, entry: Entry) -> bool:
        if entry.collection is None or entry.is_collection:
            return False
        return entry.collection == self.compared or entry.collection in self.overlaid
