"""A colour for each run and each arm, in the list and in every panel."""

from collections.abc import Iterable, Sequence

from workbench.comparison.arms import ARM_KEY
from workbench.plots.colours import SERIES_COLOURS, Colour, series_style
from workbench.plots.plot import Plot

_COLOUR_NAMES = {"ink": "Black", "purple": "Pink", "sky": "Light blue"}


def colour_name(colour: str) -> str:
    return _COLOUR_NAMES.get(colour, colour.capitalize())


class RunColours:
    """The colours of runs and arms, kept by their names' keys so that they survive a move.

    A seed has the colour of its arm, until it is given its own or is set apart.

    Attributes:
        chosen: The colours that the user chose. The others are dealt out in turn.
        arms: By a seed's identity, the key of its arm.
    """

    def __init__(self) -> None:
        self.chosen: dict[str, Colour] = {}
        self.arms: dict[str, str] = {}
        self._dealt: dict[str, Colour] = {}
        self._arms_in_sweep: dict[str, tuple[str, ...]] = {}  # by the key of a seed or an arm
        self._turn = 0

    def of(self, key: str) -> Colour:
        giver = self._giver(key)
        if colour := self.chosen.get(giver) or self._dealt.get(giver):
            return colour
        self._dealt[key] = series_style(self._turn)[0]
        self._turn += 1
        return self._dealt[key]

    def add_sweep(self, arms: Iterable[Sequence[str]]) -> None:
        """Note the arms of one sweep, each as the identities of its seeds."""
        seeds = {ARM_KEY + identities[0]: identities for identities in arms}
        for index, (key, identities) in enumerate(seeds.items()):
            self._dealt.setdefault(key, series_style(index)[0])
            self.arms |= dict.fromkeys(identities, key)
            self._arms_in_sweep |= dict.fromkeys([key, *identities], tuple(seeds))

    def show_together(self, keys: Sequence[str]) -> None:
        """Set these runs and arms apart. Any other seed goes back to the colour of its arm."""
        for seed in self.arms.keys() - set(keys):
            self._dealt.pop(seed, None)
        self._set_apart(keys)

    def _set_apart(self, keys: Sequence[str]) -> None:
        """Deal another colour to any of these that would share one, while there is one to spare.

        A colour that the user chose displaces no other. A seed never gets that of another arm.
        """
        of_arms = {self.of(arm) for key in keys for arm in self._arms_in_sweep.get(key, ())}
        givers: set[str] = set()
        taken: set[Colour] = set()
        for key in sorted(dict.fromkeys(keys), key=lambda key: not key.startswith(ARM_KEY)):
            giver = self._giver(key)
            is_shared = giver in givers or (giver not in self.chosen and self.of(key) in taken)
            if key not in self.chosen and is_shared:
                in_use = set(map(self.of, keys))
                free = [colour for colour in SERIES_COLOURS if colour not in in_use]
                spare = [colour for colour in free if colour not in of_arms]
                if spare := spare if key in self.arms else spare or free:
                    self._dealt[key] = spare[0]
            givers.add(self._giver(key))
            if self._giver(key) not in self.chosen:
                taken.add(self.of(key))

    def _giver(self, key: str) -> str:
        """The key under which the colour of `key` is kept: its own, or else its arm's."""
        return key if key in self.chosen or key in self._dealt else self.arms.get(key, key)

    def apply_to(self, plot: Plot) -> Plot:
        """Return the plot with its runs and arms in their colours."""
        keys = {}
        for name, colour in plot.owners:
            keys[name.key] = name.key
            if name.key.startswith(ARM_KEY):  # only some of its seeds may be on show
                keys[name.key] = self.arms.get(name.key.removeprefix(ARM_KEY), name.key)
                self._dealt.setdefault(keys[name.key], colour)
        self._set_apart([key for key in keys.values() if key not in self.arms])
        return plot.in_colours({shown: self.of(key) for shown, key in keys.items()})
