"""How far a run has come."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.core.messages import Message


@dataclass(frozen=True)
class Progress:
    """What a progress bar shows. `Study.progress` returns one.

    Attributes:
        done: How many units have been trained.
        total: How many there will be.
        unit: What they count, in the plural, such as "episodes".
        seconds: The training time so far.
        seconds_left: An estimate, or None if there is none yet.
        percent: How much of the whole run is done, from 0 to 100.
        stage: In a study that has stages, the one that `done` and `total` count.
    """

    done: int
    total: int
    unit: str
    seconds: float
    seconds_left: float | None
    percent: int
    stage: str = ""

    @classmethod
    def steady(cls, done: int, total: int, unit: str, seconds: float) -> "Progress":
        """Make the progress of work at a steady pace, whose time left follows from `seconds`.

        Args:
            done: How many units have been trained.
            total: How many there will be. It must be above 0.
            unit: What they count, in the plural.
            seconds: The training time so far.
        """
        left = seconds * (total - done) / done if done else None
        return cls(done, total, unit, seconds, left, 100 * done // total)

    @classmethod
    def of_runs(cls, begun: Sequence["Progress"], total: int) -> "Progress":
        """Make the progress of a sweep, counted in finished runs, with their seconds summed.

        Args:
            begun: The progress of each run that has begun.
            total: How many runs are planned.
        """
        percent = sum(run.percent for run in begun) / max(total, 1)
        seconds = sum(run.seconds for run in begun)
        finished = sum(run.percent == 100 for run in begun)
        at_once = max(sum(0 < run.percent < 100 for run in begun), 1)
        left = seconds * (100 - percent) / percent / at_once if percent else None
        return cls(finished, total, "runs", seconds, left, int(percent))

    @property
    def count(self) -> str:
        """The count in words, such as "1,000 of 5,000 episodes", after the stage if any."""
        count = f"{self.done:,} of {self.total:,} {self.unit}"
        return f"{self.stage}: {count}" if self.stage else count

    @property
    def time_left(self) -> str:
        """The time left in words, such as "2 min 5 s left"."""
        return "preparing" if self.seconds_left is None else f"{duration(self.seconds_left)} left"


def format_count(count: int, plural: str) -> str:
    """Write a count and its noun, as in "1 run" or "1,200 runs". The plural must add an s."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def duration(seconds: float) -> str:
    """Write a time in its two largest units, such as "1 h 5 min"."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return Message("{hours} h {minutes} min", hours=hours, minutes=minutes)
    if minutes:
        return Message("{minutes} min {seconds} s", minutes=minutes, seconds=seconds)
    return Message("{seconds} s", seconds=seconds)


def expected_time_message(seconds: float, cores: int) -> str:
    """Return a sentence that gives the expected training time on this many cores."""
    return f"Expected time: {_roughly(seconds)} on {format_count(cores, 'fast cores')}."


def _roughly(seconds: float) -> str:
    """Write an estimated time, with no more digits than it deserves."""
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"about {round(seconds / size):,} {unit}"
    return "about a minute"
