"""What the user is looking at, as one frozen value."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Knob:
    """A number that a view reads from the selection."""

    name: str
    low: float
    high: float
    default: float = float("nan")  # NaN: the view decides
    step: float = 0.01


@dataclass(frozen=True)
class Selection:
    checkpoint: int | None = None  # None follows the latest
    episode: int = 0
    knobs: tuple[tuple[str, float], ...] = ()  # those that were turned

    def read(self, knob: Knob) -> float:
        return dict(self.knobs).get(knob.name, knob.default)

    def turned(self, knob: Knob, value: float) -> "Selection":
        knobs = dict(self.knobs) | {knob.name: float(min(max(value, knob.low), knob.high))}
        return replace(self, knobs=tuple(sorted(knobs.items())))

    def reset(self, *knobs: Knob) -> "Selection":
        names = {knob.name for knob in knobs}
        return replace(self, knobs=tuple(each for each in self.knobs if each[0] not in names))
