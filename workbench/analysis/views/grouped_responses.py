"""The views of how neurons and behaviour depend on a signal or a condition."""

from functools import partial

from workbench.analysis.grouping import ALIGNED_CHOICES, BINS, GROUPING_CHOICES, needs_trials
from workbench.analysis.views import psychometric, tuning
from workbench.plots.view import View

_grouped = partial(View, needs=needs_trials, knobs=(BINS,), choices=GROUPING_CHOICES)
_KNOBS = (BINS, tuning.SIGNAL_BINS, tuning.ROWS)
_CHOICES = (*ALIGNED_CHOICES, tuning.AGAINST)
_tuned = partial(_grouped, reads_signal=True, knobs=_KNOBS, choices=_CHOICES)

RESPONSE_VIEWS = (
    _tuned("tuning", "Tuning curve", tuning.tuning),
    _tuned(
        "tuning-all",
        "Tuning of all neurons",
        tuning.tuning_all,
        knobs=(*_KNOBS, tuning.SHOW, tuning.SORT),
    ),
    _tuned(
        "tuning-map",
        "Tuning map",
        tuning.tuning_map,
        knobs=(*_KNOBS, tuning.SHOW),
        choices=(*_CHOICES, tuning.SECOND),
    ),
    _grouped(
        "group-returns",
        "Return by group",
        psychometric.group_returns,
        over_seeds="group-returns-seeds",
    ),
    _grouped(
        "psychometric",
        "Psychometric curve",
        psychometric.psychometric,
        choices=(*GROUPING_CHOICES, psychometric.PLOTTED),
        over_seeds="psychometric-seeds",
    ),
)
