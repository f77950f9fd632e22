"""`lab.rebuild`: which true signals are enough to stand for the memory?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.analysis.method import with_runner_note
from workbench.analysis.methods.rebuild import measure_for
from workbench.analysis.progress import with_progress
from workbench.analysis.rebuild import parse_sets, rebuild_job, sets_text
from workbench.analysis.rebuild_results import CONTROLS, Rebuilding, as_json
from workbench.analysis.views.rebuild import SIGNALS, TERMS, rebuild_table
from workbench.analysis.views.shares import WHEN, WHEN_STEP
from workbench.core.arguments import as_whole_number
from workbench.core.errors import WorkbenchError
from workbench.core.memory_moment import When
from workbench.core.rebuilt_state import Signals
from workbench.core.verdicts import Verdict
from workbench.lab.over_seeds import OverSeeds, analyse_source
from workbench.lab.results import Display, Interval, Result
from workbench.studies import Run
from workbench.studies.sources import Source


@dataclass(frozen=True, eq=False)
class RebuiltState:
    """How the agent plays when its state is rebuilt from one set of signals.

    Attributes:
        signals: Their names.
        verdict: For this set alone, with no correction for the others.
        mean_return: Over the scored episodes.
        share: Of the memory's worth: 0 with another episode's state, and 1 with its own.
        interval: The 95% interval of `share`.
        agreement: The share of the unaltered episodes' steps, from the first edit on, at which it
            would take the same action. A continuous action is the same within a quarter of its
            standard deviation.
        returns: [episode]. All sets are played from the same starts, so these can be paired.
    """

    signals: tuple[str, ...]
    verdict: Verdict
    mean_return: float
    share: float
    interval: Interval
    agreement: float
    returns: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class RebuildResult(Result):
    """How the agent plays with a rebuilt state. The first six fields are as in `RebuiltState`.

    Attributes:
        hypotheses: The main set, and then its rivals.
        clock: The control that is rebuilt from the step alone.
        constant: The control that is rebuilt from no signal.
        decoding: By signal, the cross-validated R² of a readout from the real state.
        unaltered: [episode]: the returns that count as a share of 1.
        swapped: [episode]: the returns that count as a share of 0.
    """

    signals: tuple[str, ...]
    mean_return: float
    share: float
    interval: Interval
    agreement: float
    returns: np.ndarray = field(repr=False)
    hypotheses: Sequence[RebuiltState] = field(repr=False)
    clock: RebuiltState = field(repr=False)
    constant: RebuiltState = field(repr=False)
    decoding: Mapping[str, float] = field(repr=False)
    unaltered: np.ndarray = field(repr=False)
    swapped: np.ndarray = field(repr=False)


def rebuild(
    source: Source,
    signals: str | Sequence[str] | None = None,
    *,
    rivals: Sequence[str | Sequence[str]] = (),
    products: bool = False,
    when: str = "",
    step: int = 0,
    checkpoint: int | None = None,
    episodes: int | None = None,
) -> RebuildResult | OverSeeds[RebuildResult]:
    """Overwrite the carried state with a linear function of true signals, and play the task.

    The function is fitted on other episodes, and takes the signals of the step before. The verdict
    is shown if the share's interval lies above 0.8, the set beats the clock alone and a constant,
    the real state holds each signal, and the agent does not do far better than with its own memory.

    Args:
        source: A run, its name or a runner; or a list of them, or a sweep.
        signals: Names, in a list or joined by +. "clock" is the step, and an empty list leaves a
            constant. With None, each signal and the best small sets are tried. Over seeds, each
            then has its own best set.
        rivals: Further sets, to be played from the same starts.
        products: Whether every set also has its signals' squares and products.
        when: "every step", or the event at which the state is edited once. The default is one
            step after the vanishing for capture, and every step elsewhere.
        step: How many steps after that event, or after the start.
        checkpoint: Which saved network to use. The default is the latest.
        episodes: How many to play for each measurement. The default depends on the study.

    Returns:
        The scores of the main set, of its rivals and of the controls. Over seeds, the main number
        is the share.

    Example:
        >>> result = lab.rebuild("capture", ["arrival_step", "arrival_offset"], episodes=200)
        >>> bool(result.mean_return > result.clock.mean_return)
        True
    """
    if not isinstance(products, bool | np.bool_):
        raise WorkbenchError(f"products must be True or False, not {products!r}")
    if isinstance(rivals, str) or not isinstance(rivals, Iterable):
        raise WorkbenchError('rivals must be a list of sets, such as [["clock", "cue"], "speed"]')
    sets = [names for own in rivals for names in _as_sets(own)]
    if signals is not None:
        sets = _as_sets(signals) + sets
    elif sets:
        raise WorkbenchError("Name the signals that these rivals are to be compared with")
    moment = When(str(when or ""), as_whole_number(step, "step"))
    arguments = {"products": bool(products), "when": moment}

    def analyse(run: Run, number: int) -> RebuildResult:
        found = with_progress(rebuild_job(run, number, sets, bool(products), moment), run)
        settings = {
            SIGNALS: sets_text(found.sets) if sets else "",
            TERMS.name: TERMS.options[1] if products else "",
            WHEN: moment.event,
            WHEN_STEP.name: moment.step,
        }
        return _result(run, number, found, {name: own for name, own in settings.items() if own})

    return analyse_source(
        source, checkpoint, episodes, analyse, lambda _: [measure_for(sets=sets, **arguments)]
    )


def _as_sets(given: object) -> list[Sequence[str]]:
    if isinstance(given, str):
        return [*(parse_sets(given) or [[]])]
    names = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in names):
        raise WorkbenchError(
            f"A set of signals is a list of names, not {given!r}. Give further sets as rivals"
        )
    return [list(map(str, names))]


def _result(
    run: Run, checkpoint: int, found: Rebuilding, settings: Mapping[str, object]
) -> RebuildResult:
    values = with_runner_note(as_json(found), run, checkpoint)
    options = {"checkpoint": checkpoint, "settings": settings}
    main, clock, constant = (_state(found, signals) for signals in (found.main, *CONTROLS))
    return RebuildResult(
        Display(run, "rebuild", options, partial(rebuild_table, run, checkpoint, found), values),
        main.signals,
        main.mean_return,
        main.share,
        main.interval,
        main.agreement,
        main.returns,
        [_state(found, signals) for signals in found.sets],
        clock,
        constant,
        found.r2,
        found.worth.unaltered,
        found.worth.swapped,
    )


def _state(found: Rebuilding, signals: Signals) -> RebuiltState:
    score, share = found.scores.get(signals), found.share(signals)
    returns = score.returns if score else np.full(len(found.worth.unaltered), np.nan)
    return RebuiltState(
        tuple(map(str, signals)),
        found.verdict_on(signals),
        float(returns.mean()),
        share.value,
        share.interval,
        score.agreement if score else np.nan,
        returns,
    )
