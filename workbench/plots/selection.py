"""What the user is looking at, as one frozen value."""

from dataclasses import dataclass, replace

from workbench.core.interventions import Intervention

Turned = tuple[tuple[str, float], ...]  # knobs' names and values


@dataclass(frozen=True)
class Knob:
    """A number that a view reads from the selection. With `options`, it is an index into them."""

    name: str
    low: float
    high: float
    default: float = float("nan")  # NaN: the view decides
    step: float = 0.01
    options: tuple[str, ...] = ()
    of_scenario: bool = False

    @classmethod
    def choice(cls, name: str, *options: str) -> "Knob":
        return cls(name, 0, len(options) - 1, 0, 1, options)


@dataclass(frozen=True)
class Draft:
    """What the lab's controls are set to. The next clamp, patch or cut takes its fields from here."""

    first_step: int = 0
    last_step: int | None = None
    value: float | None = None
    donor: float | None = None
    receiver: int | str | None = None
    zero: bool = False


@dataclass(frozen=True)
class Selection:
    checkpoint: int | None = None  # None follows the latest
    episode: int = 0
    neuron: int = 0
    scenario: Turned = ()  # what differs from the saved episode's
    intervention: Intervention | None = None
    knobs: Turned = ()
    series: str = "reward"  # of a learning curve or a comparison
    draft: Draft = Draft()
    opens_at: int | None = None  # a step that a click asks the window to go to, once

    def read(self, knob: Knob) -> float:
        turned = dict(self.scenario if knob.of_scenario else self.knobs)
        return (
            min(max(turned[knob.name], knob.low), knob.high)
            if knob.name in turned
            else knob.default
        )

    def chosen(self, knob: Knob) -> str:
        return knob.options[int(self.read(knob))]

    def turned(self, knob: Knob, value: float) -> "Selection":
        change = {knob.name: float(min(max(value, knob.low), knob.high))}
        if knob.of_scenario:
            return replace(self, scenario=tuple(sorted((dict(self.scenario) | change).items())))
        return replace(self, knobs=tuple(sorted((dict(self.knobs) | change).items())))

    def reset(self, *knobs: Knob) -> "Selection":
        names = {knob.name for knob in knobs}
        return replace(self, knobs=tuple(each for each in self.knobs if each[0] not in names))

    def with_episode(self, episode: int) -> "Selection":
        return replace(self, episode=episode, scenario=())

    def with_neuron(self, neuron: int) -> "Selection":
        return replace(self, neuron=int(neuron))
