"""How far a run has come."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    unit: str
    seconds: float
    seconds_left: float | None
    percent: int
    stage: str = ""  # in a study that has stages, the one that `done` and `total` count

    @classmethod
    def steady(cls, done: int, total: int, unit: str, seconds: float) -> "Progress":
        """Of work that keeps one pace."""
        left = seconds * (total - done) / done if done else None
        return cls(done, total, unit, seconds, left, 100 * done // total)

    @classmethod
    def of_runs(cls, begun: Sequence["Progress"], total: int) -> "Progress":
        """Of `total` runs, from that of those which have begun. Its seconds are their sum."""
        percent = sum(run.percent for run in begun) / max(total, 1)
        seconds = sum(run.seconds for run in begun)
        finished = sum(run.percent == 100 for run in begun)
        at_once = max(sum(0 < run.percent < 100 for run in begun), 1)
        left = seconds * (100 - percent) / percent / at_once if percent else None
        return cls(finished, total, "runs", seconds, left, int(percent))

    @property
    def count(self) -> str:
        count = f"{self.done:,} of {self.total:,} {self.unit}"
        return f"{self.stage}: {count}" if self.stage else count

    @property
    def time_left(self) -> str:
        return "preparing" if self.seconds_left is None else f"{duration(self.seconds_left)} left"


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min"
        if hours
        else f"{minutes} min {seconds} s"
        if minutes
        else f"{seconds} s"
    )


def expectation(seconds: float, cores: int) -> str:
    return f"Expected time: {_roughly(seconds)} on {cores} fast core{'s' * (cores > 1)}."


def _roughly(seconds: float) -> str:
    """An estimate, with no more digits than it deserves."""
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"about {round(seconds / size):,} {unit}"
    return "about a minute"
