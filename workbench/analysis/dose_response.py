"""The pushes that steering plays, and the slope that each measure of behaviour shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.analysis.paired import mean_difference, mean_estimates
from workbench.core.directions import CONTROLS, FEWEST_EPISODES, REFITS, Direction
from workbench.core.messages import Message, translatable
from workbench.core.statistics import Estimate

DOSES = (-3, -2, -1, 1, 2, 3)  # in units of about one standard deviation of the quantity
TEST_DOSE = 2  # at which, both ways, the slope is taken and the controls are played
LEAST_EFFECT = 0.05  # standard deviations of the response, for one of the quantity

_TESTED = [DOSES.index(-TEST_DOSE), DOSES.index(TEST_DOSE)]
_WHOLE_DOSE = 0.98  # the share of a dose that an episode must get, to count in its mean
_MOST_COLUMNS = 8  # of an action

Outcomes = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Response:
    """How one measure of behaviour changes. Each episode is paired with itself unaltered.

    Attributes:
        effect: [mean or low or high, dose], over the episodes that could take the whole dose.
        slope: The change for each unit that was given, between the two test doses. Its interval
            includes the error of the fitted direction.
        episodes: How many have the measure at both of those.
        random: [control, test dose]: the mean change in the control directions.
        random_slopes: [control]
        is_tiny: Whether the slope is below `LEAST_EFFECT`.
        rivals: How many controls move any of the measures as much as this one is moved. That
            allows for there being several measures.
    """

    effect: np.ndarray
    slope: Estimate
    episodes: int
    random: np.ndarray
    random_slopes: np.ndarray
    is_tiny: bool
    rivals: int = 0

    @property
    def steepest_random(self) -> float:
        """The largest absolute slope among the control directions, or NaN if there is none."""
        return float(np.fmax.reduce(np.abs(self.random_slopes), initial=np.nan))

    @property
    def beats_controls(self) -> bool:
        """Whether the slope matters, its interval excludes 0, and no control does as much."""
        excludes_zero = self.slope.low > 0 or self.slope.high < 0
        return len(self.random) == CONTROLS and excludes_zero and not (self.rivals or self.is_tiny)


def pushes_for(direction: Direction, given: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each push to play, as the amounts [episode] and the vector [neuron].

    They are none at all, each dose, and then both test doses of each refit and each control.

    Args:
        direction: The fitted direction.
        given: [dose, episode]: as much of each dose as stays in range.
    """
    others = [*(direction.vector + direction.errors), *direction.controls]
    return [
        *((amounts, direction.vector) for amounts in (0 * given[0], *given)),
        *((amounts, vector) for vector in others for amounts in given[_TESTED]),
    ]


def control_pushes(values: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the test doses' indices, and the controls' [control, test dose] of `values` [push]."""
    others = values[1 + len(DOSES) + 2 * REFITS :]
    return _TESTED, others[: len(others) // 2 * 2].reshape(-1, 2)


def measures_of(played: Sequence[Outcomes], names: Sequence[str], at_end: bool) -> Outcomes:
    """Return each measure as [push, episode]. An action gives its numbers, or shares of choices.

    Args:
        played: What each push led to.
        names: The names of the actions, if they are known.
        at_end: Whether the actions are the episodes' last.
    """
    outcomes = {name: np.array([push[name] for push in played]) for name in played[0]}
    measures: dict[str, np.ndarray] = {}
    if (actions := outcomes.pop("action", None)) is not None:
        components = np.moveaxis(actions.reshape(*actions.shape[:2], -1), 2, 0)
        for index, values in enumerate(components[:_MOST_COLUMNS]):
            if values.dtype.kind != "f":
                prefix = f"{index} = " if len(components) > 1 else ""
                measures |= _shares(values.astype(int), () if prefix else names, prefix)
            elif len(names) == len(components):
                measures[names[index]] = values
            else:
                measures[Message("action {number}", number=index)] = values
    if at_end:
        measures = {
            Message("{name} at the end", name=translatable(name)): values
            for name, values in measures.items()
        }
    return {name: values.astype(float) for name, values in (measures | outcomes).items()}


def responses_of(
    measures: Outcomes, asked: np.ndarray, given: np.ndarray, deviation: float
) -> dict[str, Response]:
    """Return the response of each measure [push, episode] to as many pushes as it has.

    Args:
        measures: In the order of `pushes_for`.
        asked: [dose]
        given: [dose, episode]
        deviation: The quantity's standard deviation.
    """
    responses = {
        name: _response(values, asked, given, deviation) for name, values in measures.items()
    }
    scales = {
        name: max(_spread(values[: 1 + len(DOSES)]), _spread(values)) or np.inf
        for name, values in measures.items()
    }
    sizes = [np.abs(responses[name].random_slopes) / scales[name] for name in measures]
    largest = np.nan_to_num(sizes).max(axis=0)  # [control]
    return {
        name: replace(
            response, rivals=int((~(largest < abs(response.slope.value) / scales[name])).sum())
        )
        for name, response in responses.items()
    }


def _shares(chosen: np.ndarray, names: Sequence[str], prefix: str) -> dict[str, np.ndarray]:
    """Return an indicator [push, episode] for each named or common action.

    With just two actions, only the second is given, since the first is its complement.
    """
    choices, counts = np.unique(chosen, return_counts=True)
    if 0 <= choices[0] <= choices[-1] < len(names):
        labels = dict(enumerate(map(translatable, names)))
    else:
        commonest = sorted(choices[np.argsort(-counts, kind="stable")[:_MOST_COLUMNS]].tolist())
        labels = {n: Message("action {number}", number=f"{prefix}{n}") for n in commonest}
    return {
        Message("the share of {action}", action=label): chosen == choice
        for choice, label in list(labels.items())[1 if len(labels) == 2 else 0 :]
    }


def _response(
    values: np.ndarray, asked: np.ndarray, given: np.ndarray, deviation: float
) -> Response:
    from scipy.special import stdtrit

    doses, others = np.split(values[1:] - values[0], [len(DOSES)])
    pairs = others[: len(others) // 2 * 2].reshape(-1, 2, values.shape[1])
    span = np.diff(given[_TESTED], axis=0)[0]
    slope, episodes = _slope(doses[_TESTED], span)
    slopes = np.array([_slope(pair, span)[0].value for pair in pairs])
    fit_margin = 0.0
    if len(slopes) >= REFITS:
        fit_error = np.sqrt(np.mean((slopes[:REFITS] - slope.value) ** 2))
        fit_margin = float(stdtrit(REFITS, 0.975) * fit_error)
    margin = float(np.hypot(slope.high - slope.value, fit_margin))

    whole = np.where(given / asked[:, None] >= _WHOLE_DOSE, doses, np.nan)
    whole[np.isfinite(whole).sum(axis=1) < FEWEST_EPISODES] = np.nan
    mean, _, high = mean_estimates(whole)
    margins = np.hypot(high - mean, fit_margin * asked)
    return Response(
        effect=np.array([mean, mean - margins, mean + margins]),
        slope=Estimate(slope.value, slope.value - margin, slope.value + margin),
        episodes=episodes,
        random=mean_estimates(pairs[REFITS:])[0],
        random_slopes=slopes[REFITS:],
        is_tiny=bool(abs(slope.value) * deviation < LEAST_EFFECT * _spread(values[0])),
    )


def _slope(pair: np.ndarray, span: np.ndarray) -> tuple[Estimate, int]:
    """Return the ratio of all the change to all the push, and how many episodes have both.

    Args:
        pair: [test dose, episode]: the changes.
        span: [episode]: the distance between the two amounts that were given.
    """
    rise = pair[1] - pair[0]
    rise, span = rise[~np.isnan(rise)], span[~np.isnan(rise)]
    if not span.any():
        return Estimate(np.nan, np.nan, np.nan), 0
    ratio = rise.sum() / span.sum()
    return mean_difference(ratio + (rise - ratio * span) / span.mean()), len(rise)


def _spread(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
