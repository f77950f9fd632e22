"""A change to a network's recurrence, as a value. Saved runs are never touched."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from workbench.core.errors import WorkbenchError

LAST_STEP = 999

Kind = Literal["clamp", "patch", "cut", "zero"]


@dataclass(frozen=True)
class Intervention:
    """With no neurons it is empty, and changes nothing.

    A clamp holds neurons at a value, and a patch gives them another episode's activity. A cut
    replaces what their connections to `receiver` carry by its mean, which removes the signal and
    keeps the steady drive. "zero" sets those weights to 0, which removes both.
    """

    kind: Kind = "clamp"
    neurons: tuple[int, ...] = ()  # those held, or the senders of the cut connections
    first_step: int = 0  # a cut lasts the whole episode
    last_step: int = LAST_STEP
    value: float | None = None  # of a clamp; None is each neuron's mean
    receiver: int | str = "catch"  # of a cut: a neuron, or an output by its name
    donor_speed: float | None = None  # of a patch; None is the slowest launch

    def __bool__(self) -> bool:
        return bool(self.neurons)

    @property
    def on_connections(self) -> bool:
        """Whether it alters the neurons' connections to `receiver`, and not their activity."""
        return self.kind in ("cut", "zero")

    def check(self, count: int) -> None:
        to_neuron = self.on_connections and isinstance(self.receiver, int)
        receivers = [int(self.receiver)] if to_neuron else []
        for neuron in (*self.neurons, *receivers):
            require_neuron(neuron, count)
        if self.value is not None and not abs(self.value) <= 1000:
            raise WorkbenchError(f"A clamp's value must be from -1000 to 1000, not {self.value}")
        if not 0 <= self.first_step <= self.last_step:
            raise WorkbenchError(f"Steps {self.first_step} to {self.last_step} are not a range")

    def described(self, name: Callable[[int], str] = str) -> str:
        few = len(self.neurons) <= 6
        who = ", ".join(map(name, self.neurons)) if few else f"{len(self.neurons)} neurons"
        if self.kind == "cut":
            return f"{who} → {self.receiver} cut to its mean"
        if self.kind == "zero":
            return f"{who} → {self.receiver} zeroed"
        when = f", steps {self.first_step}–{self.last_step}"
        if self.last_step >= LAST_STEP:
            when = f", from step {self.first_step}" if self.first_step else ""
        if self.kind == "patch":
            donor = (
                "the slowest launch" if self.donor_speed is None else f"speed {self.donor_speed:g}"
            )
            return f"{who} patched from {donor}{when}"
        return f"{who} clamped at {'the mean' if self.value is None else f'{self.value:g}'}{when}"


def require_neuron(neuron: int, count: int) -> int:
    if not 0 <= neuron < count:
        raise WorkbenchError(f"There is no neuron {neuron}; this network has 0 to {count - 1}")
    return neuron
