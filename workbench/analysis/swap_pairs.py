"""Who gives its state to whom in a swap, and what the choices that follow amount to.

Episodes are taken in fours: two of one group, and two of another. Each receives from one episode
of the other group, and as a control from the one of its own. No episode is in two fours, so the
fours are independent. Every swap is made in both directions, so a disruption that ignores the
donor scores at most `CHANCE`, whichever choice it favours.
"""

from typing import NamedTuple

import numpy as np

from workbench.analysis.episode_means import wilson_interval
from workbench.analysis.paired import mean_difference
from workbench.core.statistics import Estimate
from workbench.core.verdicts import CANNOT_TELL, Verdict, is_above_rounding, shown_if

CHANCE = 0.5
FEWEST_PAIRS = 6  # whose choices differ, below which there is no share
OTHER_GROUP, SAME_GROUP = [2, 3, 0, 1], [1, 0, 3, 2]  # each member's donor, within a four

_ERROR_RATE = 0.05


class SwapScore(NamedTuple):
    """What one swap does to the choices. A number that was not measured is NaN.

    Attributes:
        followed: Among pairs whose unaltered choices differ, the share of choices that become the
            donor's. For a number, it is the share of the gap moved, by least squares.
        pairs: How many such pairs there are.
        changed: Among all pairs, the share of choices that a donor of another group changes. For a
            number, it is the mean change over the mean gap.
        control: The same with a donor of the same group.
        excess: `changed` less `control`.
    """

    followed: Estimate = Estimate(np.nan, np.nan, np.nan)
    pairs: int = 0
    changed: float = np.nan
    control: float = np.nan
    excess: Estimate = Estimate(np.nan, np.nan, np.nan)

    @property
    def beats_chance(self) -> bool:
        """Whether more choices follow the donor than a disruption could make."""
        return is_above_rounding(self.followed.low - CHANCE, 1)

    @property
    def verdict(self) -> Verdict:
        """Shown if the swap beats chance, and the donor's group matters.

        Pairs whose choices differ follow a whole state whatever the condition is. So the group is
        tested on all pairs, against the control.
        """
        if np.isnan(self.followed.value):
            return CANNOT_TELL
        return shown_if(self.beats_chance and is_above_rounding(self.excess.low, 1))


def draw_fours(groups: np.ndarray) -> np.ndarray:
    """Return episodes as [four, 4], from each one's group [episode]. Negative ones are left out."""
    rng = np.random.default_rng(0)
    couples = []
    for group in np.unique(groups[groups >= 0]):
        members = rng.permutation(np.flatnonzero(groups == group))
        couples.append(members[: len(members) // 2 * 2].reshape(-1, 2).tolist())
    fours = []
    for draw in rng.random(len(groups) // 4):
        couples.sort(key=len)
        others = np.cumsum([len(own) for own in couples[:-1]])
        if not others.any():
            break
        other = int(np.searchsorted(others, draw * others[-1], "right"))
        fours.append(couples[-1].pop() + couples[other].pop())
    return np.array(fours, int).reshape(-1, 4)


def distances(one: np.ndarray, other: np.ndarray, is_discrete: bool) -> np.ndarray:
    """Return how far apart choices [..., number] are, as [...]. Discrete ones are 0 or 1 apart."""
    if is_discrete:
        return np.asarray((one != other).any(axis=-1), float)
    return np.asarray(np.nan_to_num(np.linalg.norm(one - other, axis=-1)))


def followed_parts(
    own: np.ndarray, swapped: np.ndarray, is_discrete: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each episode's part [four, 4] of the numerator and the denominator of `followed`.

    An episode that makes no choice after the swap has not followed.
    """
    donors = own[:, OTHER_GROUP]
    gaps = distances(own, donors, is_discrete)
    if is_discrete:
        return gaps * (swapped == donors).all(axis=-1), gaps
    return np.nan_to_num(((swapped - own) * (donors - own)).sum(axis=-1)), gaps**2


def score_swap(
    own: np.ndarray, swapped: np.ndarray, control: np.ndarray | None, is_discrete: bool, tests: int
) -> SwapScore:
    """Score one swap.

    Args:
        own: [four, 4, number]: the unaltered choices.
        swapped: The choices with a donor of the other group, with NaN for none.
        control: Those with a donor of the same group, if they were played.
        is_discrete: Whether choices are categories.
        tests: How many intervals must all hold at 95% (Bonferroni's correction).
    """
    parts = followed_parts(own, swapped, is_discrete)
    moved, gaps = ((part[:, :2] + part[:, 2:]).ravel() for part in parts)  # by pair
    moved, gaps = moved[gaps > 0], gaps[gaps > 0]
    if len(gaps) < FEWEST_PAIRS:
        return SwapScore(pairs=len(gaps))
    followed = (_share if is_discrete else _ratio)(moved, gaps, 1 - _ERROR_RATE / tests / 2)
    scale = 1.0 if is_discrete else distances(own, own[:, OTHER_GROUP], False).mean()
    changed = distances(own, swapped, is_discrete).mean(axis=1) / scale
    if control is None:
        return SwapScore(followed, len(gaps), float(changed.mean()))
    disturbed = distances(own, control, is_discrete).mean(axis=1) / scale
    excess = mean_difference(changed - disturbed, tests)
    return SwapScore(followed, len(gaps), float(changed.mean()), float(disturbed.mean()), excess)


def _share(followed: np.ndarray, choices: np.ndarray, quantile: float) -> Estimate:
    """Wilson's interval, in which a pair's two choices count as one."""
    share = float(followed.sum() / choices.sum())
    return Estimate(share, *wilson_interval(share, len(choices), quantile).tolist())


def _ratio(above: np.ndarray, below: np.ndarray, quantile: float) -> Estimate:
    """The ratio of two sums, with a t interval from the jackknife over pairs."""
    from scipy.special import stdtrit

    ratio, freedom = float(above.sum() / below.sum()), len(below) - 1
    without_one = (above.sum() - above) / (below.sum() - below)
    margin = float(stdtrit(freedom, quantile) * np.sqrt(freedom * without_one.var()))
    return Estimate(ratio, ratio - margin, ratio + margin)
