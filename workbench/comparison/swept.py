"""A measure against a numeric setting that the arms sweep."""

from collections.abc import Sequence

import numpy as np

from workbench.comparison import notes, spread
from workbench.comparison.arms import Arm, differing_settings
from workbench.core.messages import Verbatim
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Line, Plot, Points, error_bars, padded_limits

_TIE_STEP = 0.018  # of the x axis, between two tied seeds
_WIDEST_TIE = 0.1


def swept_settings(arms: Sequence[Arm]) -> dict[str, str]:
    """The keys of the numbers that every arm has and that differ, by their shortest clear names."""
    keys = [
        key
        for key, values in differing_settings(arms).items()
        if all(isinstance(value, int | float) for value in values)
    ]
    names = [key.partition(".")[2] for key in keys]
    return {
        name if names.count(name) == 1 else key: key for name, key in zip(names, keys, strict=True)
    }


def against_setting(arms: Sequence[Arm], key: str, title: str) -> Plot:
    """Each seed and each arm's mean. A line joins only arms that differ in nothing else."""
    differing = differing_settings(arms)
    x_of = differing.pop(key)
    series: dict[tuple[str, str, str], list[int]] = {}
    for index, arm in enumerate(arms):
        others = ", ".join(
            f"{other.partition('.')[2]} = {values[index]}"
            for other, values in differing.items()
            if values[index] is not None
        )
        if arm.scores:
            series.setdefault((others, arm.measure, arm.environment), []).append(index)

    seed_x = [x_of[index] for index, arm in enumerate(arms) for _ in arm.scores]
    seed_y = [score for arm in arms for score in arm.scores.values()]
    marks: list[Line | Points] = []
    for number, ((others, _, _), members) in enumerate(series.items()):
        members.sort(key=x_of.__getitem__)
        x = [x_of[index] for index in members]
        mean, low, high = np.transpose([arms[index].estimate() for index in members])
        colour, dash = series_style(number)
        marks += [
            error_bars(x, low, high, colour, "95% interval"),
            Line(x, mean, colour, dash),
            Points(x, mean, colour, label=Verbatim(others) if others else "mean"),
        ]
    y_limits = padded_limits(np.concatenate([seed_y, *(mark.y for mark in marks)]))
    places, counts = spread.ties(seed_y, seed_x, np.ptp(y_limits))
    step = np.ptp(padded_limits(seed_x)) * np.minimum(_TIE_STEP, _WIDEST_TIE / counts)
    apart = seed_x + step * (places - (counts - 1) / 2)
    dots = Points(apart, seed_y, "grey", size=4, filled=False, label="a seed", exact_x=seed_x)
    return Plot(
        x=Axis(Verbatim(key.partition(".")[2]), padded_limits(apart)),
        y=Axis(title, y_limits),
        marks=[dots, *marks],
        note=notes.scores_note(arms),
        left_out=notes.left_out_by_choice(arms),
    )
