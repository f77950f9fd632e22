"""The part of a `Runner` that says from which starts its episodes are played."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable, WorkbenchError

Starts = np.ndarray  # [episode]: seeds, or records that fix all that is random about an episode


class HeldOutStarts:
    """Gives the lab its starts, and further ones for tests and for donors.

    Attributes:
        held_out: Starts that training never saw, by the name of their condition. The lab uses the
            last, and an intervention's effect is given for each.
    """

    held_out: Mapping[str, Starts]

    @property
    def lab_starts(self) -> Starts:
        """The starts from which the lab's numbers come."""
        return list(self.held_out.values())[-1]

    def use_episodes(self, count: int) -> None:
        """Make the lab play this many episodes. Call it before anything has been played."""
        self.held_out = {name: _seeds(starts, 0, count) for name, starts in self.held_out.items()}

    def other_starts(self, count: int) -> Starts:
        """Return held-out starts that are not among the lab's.

        Example:
            >>> from workbench import open_run
            >>> len(open_run("capture").runner().other_starts(5))
            5
        """
        return _seeds(self.lab_starts, int(np.ptp(_require_seeds(self.lab_starts))) + 1, count)

    @cached_property
    def test_starts(self) -> Starts:
        """Other held-out starts, on which to test what was fitted or chosen on the lab's."""
        return self.other_starts(len(self.lab_starts))

    def start_of(self, episode: Episodes) -> Starts:
        """Return the start, in an array of one, from which a saved episode is played again."""
        return episode.episodes["seed"]

    def donor_starts(self, starts: Starts, donor: float | None) -> Starts:
        """Return the starts that a patch copies from: the seed `donor`, or else each seed + 1."""
        if donor is None:
            return np.asarray(starts + 1)
        if donor < 0 or not float(donor).is_integer():
            raise WorkbenchError(
                f"A donor is a seed, which is a whole number from 0, not {donor:g}"
            )
        return np.array([int(donor)])


def _require_seeds(starts: Starts) -> Starts:
    if starts.dtype.kind not in "iu":
        raise Unanswerable("This runner's starts are not seeds, and it gives no others.")
    return starts


def _seeds(starts: Starts, offset: int, count: int) -> Starts:
    """Return `count` seeds in a row, which begin `offset` after the lowest of `starts`."""
    return np.asarray(_require_seeds(starts).min() + offset + np.arange(count))
