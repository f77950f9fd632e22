"""How an episode went, in either simulator."""

from typing import NamedTuple

from workbench.racing.constants import EPISODE_STEPS, STEP_COST


class DriveOutcome(NamedTuple):
    """The score and the length of one drive, and how much of it was on the grass."""

    score: float
    steps: int
    wheels_on_grass: int  # summed over the steps up to the last new tile

    @classmethod
    def of(
        cls, rewards: float, steps: int, terminated: bool, wheels_on_grass: int
    ) -> "DriveOutcome":
        """Make the outcome of the summed rewards. A car ended early pays for the steps it lacks."""
        score = rewards if terminated else rewards - STEP_COST * (EPISODE_STEPS - steps)
        return cls(float(score), int(steps), int(wheels_on_grass))
