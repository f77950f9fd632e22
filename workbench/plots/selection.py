"""What the user is looking at, as one frozen value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from workbench.core.interventions import Intervention
from workbench.plots.colours import Colour

Turned = tuple[tuple[str, float], ...]  # knobs' names and values


def key_of_seed(seed: int) -> int:
    """Convert a seed to its episode's key, or such a key back to its seed.

    Saved episodes have the keys from 0 up, so seeds take the negative keys.
    """
    return -1 - seed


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
    """The values of the lab's controls, from which the next intervention takes its fields."""

    first_step: int = 0
    last_step: int | None = None
    value: float | None = None
    donor: float | None = None
    receiver: int | str | None = None
    zero: bool = False


@dataclass(frozen=True)
class Selection:
    """Everything that a view is told besides its runs, such as the checkpoint and the episode.

    Attributes:
        checkpoint: None follows the latest.
        episode: The episode's number among the checkpoint's saved episodes.
        neuron: A column of the hidden state.
        scenario: What differs from the saved episode's.
        intervention: The change to the network, if any.
        knobs: The views' own settings that are not at their defaults.
        series: Of a learning curve or a comparison.
        signal: The one of an episode that is plotted and probed; empty for the first.
        draft: The values of the lab's controls.
        seed: If given, the episode on show is played from this seed, under the intervention.
        colours: In a recipe, those that the window gave to runs and arms, by their names' keys.
        group: Neurons that are selected together, `neuron` among them; empty if it is alone.
        choices: The views' own settings that are names, such as the quantity to steer.
        task_changes: Settings of the task and their values, under which the episode is played.
        opens_at: A step that a click asks the window to go to, once.
        opens_run: The folder of a run that a click asks the window to show, once.
    """

    checkpoint: int | None = None
    episode: int = 0
    neuron: int = 0
    scenario: Turned = ()
    intervention: Intervention | None = None
    knobs: Turned = ()
    series: str = "reward"
    signal: str = ""
    draft: Draft = Draft()
    opens_at: int | None = None
    group: tuple[int, ...] = ()
    choices: tuple[tuple[str, str], ...] = ()
    seed: int | None = None
    colours: tuple[tuple[str, Colour], ...] = ()
    task_changes: tuple[tuple[str, str], ...] = ()
    opens_run: str = ""

    @property
    def episode_key(self) -> int:
        """The key of the selected episode's row in a table."""
        return self.episode if self.seed is None else key_of_seed(self.seed)

    @property
    def bare_episode(self) -> "Selection":
        """The selection reduced to what identifies its episode, without the intervention."""
        bare = Selection(self.checkpoint, self.episode, scenario=self.scenario, seed=self.seed)
        return replace(bare, task_changes=self.task_changes)

    @property
    def neurons(self) -> tuple[int, ...]:
        """All the selected neurons."""
        return self.group or (self.neuron,)

    def choice(self, name: str) -> str:
        """Return the choice of this name, or an empty string if it is left to the view."""
        return dict(self.choices).get(name, "")

    def with_choices(self, **choices: str) -> "Selection":
        """Return the selection with these choices. An empty one is left to the view again."""
        chosen = dict(self.choices) | choices
        return replace(self, choices=tuple(sorted(pair for pair in chosen.items() if pair[1])))

    def read(self, knob: Knob) -> float:
        """The knob's value within its limits, or its default if it has not been turned."""
        turned = dict(self.scenario if knob.of_scenario else self.knobs)
        if knob.name not in turned:
            return knob.default
        return min(max(turned[knob.name], knob.low), knob.high)

    def option_of(self, knob: Knob) -> str:
        """The name of the option that a knob is set to."""
        return knob.options[int(self.read(knob))]

    def with_knob(self, knob: Knob, value: float) -> "Selection":
        """Return the selection with a knob at this value, or at its nearest limit."""
        change = {knob.name: float(min(max(value, knob.low), knob.high))}
        if knob.of_scenario:
            return replace(self, scenario=tuple(sorted((dict(self.scenario) | change).items())))
        return replace(self, knobs=tuple(sorted((dict(self.knobs) | change).items())))

    def reset(self, *knobs: Knob) -> "Selection":
        """Return the selection with these knobs at their defaults."""
        names = {knob.name for knob in knobs}
        kept = ((name, value) for name, value in self.knobs if name not in names)
        return replace(self, knobs=tuple(kept))

    def with_episode(self, key: int) -> "Selection":
        """Select an episode of the unchanged task: a saved one by number, or a `key_of_seed`."""
        episode, seed = (0, key_of_seed(key)) if key < 0 else (key, None)
        return replace(self, episode=episode, scenario=(), seed=seed, task_changes=())

    def with_neuron(self, neuron: int) -> "Selection":
        return replace(self, neuron=int(neuron), group=())

    def with_neurons(self, neurons: Iterable[int]) -> "Selection":
        """Select one or more neurons. The current neuron stays if it is among them."""
        group = tuple(sorted(set(map(int, neurons))))
        neuron = self.neuron if self.neuron in group else group[0]
        return replace(self, neuron=neuron, group=group if len(group) > 1 else ())


class Branch(Selection):
    """A click's request to play the selection's intervention beside the unaltered episode."""

    @classmethod
    def of(cls, selection: Selection, intervention: Intervention) -> "Branch":
        """Ask for the selected episode with and without this intervention."""
        return replace(cls(**vars(selection)), intervention=intervention)

    @property
    def unaltered(self) -> Selection:
        """The plain selection of the same episode, without the intervention."""
        return replace(Selection(**vars(self)), intervention=None)


@dataclass(frozen=True)
class Networks(Selection):
    """A click's request to show one network's episode, or two networks side by side.

    With an intervention, it asks for the selected episode of one network, with and without that.

    Attributes:
        networks: Each one's run folder and checkpoint.
    """

    networks: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, selection: Selection, networks: Sequence[tuple[str, int]]) -> "Networks":
        """Ask for these networks, with the views' own settings as they are."""
        kept = cls(knobs=selection.knobs, choices=selection.choices)
        return replace(kept, opens_run=networks[0][0], networks=tuple(networks))
