"""Rebuild: which true signals are enough to stand for the memory?

The carried state is overwritten by a linear function of some signals, and the task is played. This
module plays the hypotheses, and `rebuild_results.py` judges them.
"""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from workbench.analysis.agreement import agreement, compared_starts
from workbench.analysis.rebuild_results import Rebuilding, Score
from workbench.analysis.rebuild_search import best_sets, candidates, decoding_scores
from workbench.analysis.recovery import WORTH_PERCENT, MemoryWorth, worth_stage
from workbench.compute.jobs import Advance, Job, Steps, analysis, as_stage
from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable, WorkbenchError
from workbench.core.info_words import WORD_SIGN
from workbench.core.memory_moment import When, returns_with_other_memory
from workbench.core.messages import Message
from workbench.core.names import match_name
from workbench.core.rebuilt_state import (
    Rebuild,
    Signals,
    fitting_sample,
    saved_only,
    set_name,
    split_starts,
    unaltered,
)
from workbench.core.runner import Runner, Starts
from workbench.core.traces import CLOCK, OWN_PREFIX, common_rows, trace
from workbench.core.verdicts import CANNOT_TELL
from workbench.runs.study import AnyRun

MOST_HYPOTHESES = 16

_USUAL_MOMENT = When()


def signal_names(run: AnyRun, checkpoint: int | None) -> list[str]:
    """Return the names of the run's true signals, and last the clock."""
    names = run.lab_setup.true_signals(run.resolve(checkpoint))
    return [*(OWN_PREFIX + name if name == CLOCK else name for name in names), CLOCK]


def parse_sets(text: str) -> list[list[str]]:
    """Split text such as "a+b,c" into sets of names. As in a model's formula, "1" is a constant.

    A name's own signs are escaped as in a URL, so that + is %2B.
    """
    parts = (map(str.strip, part.split("+")) for part in text.split(",") if part.strip())
    return [[unquote(name) for name in part if name != "1"] for part in parts]


def sets_text(sets: Sequence[Signals]) -> str:
    """Return the text that `parse_sets` reads."""
    escapes = {ord(sign): f"%{ord(sign):X}" for sign in "%+,"}
    escaped = (["%31" if name == "1" else name.translate(escapes) for name in own] for own in sets)
    return ",".join("+".join(names) or "1" for names in escaped)


def matched_sets(
    run: AnyRun, checkpoint: int | None, typed: Sequence[Sequence[str]]
) -> tuple[Signals, ...]:
    """Return each different set once, with the run's own names in the run's own order."""
    names = signal_names(run, checkpoint) if typed else []
    matched = [
        {own for name in signals for own in _signals_named(name, names)} for signals in typed
    ]
    sets = tuple(dict.fromkeys(tuple(name for name in names if name in own) for own in matched))
    if len(sets) > MOST_HYPOTHESES:
        raise WorkbenchError(f"At most {MOST_HYPOTHESES} sets can be compared, not {len(sets)}")
    for signals in sets:
        Rebuild(signals).require_valid(0)
    return sets


def _signals_named(typed: str, names: Sequence[str]) -> list[str]:
    """Return the signal that was typed. A text such as "cue" stands for those of all its words."""
    words = [name for name in names if name.lower().startswith(typed.lower() + WORD_SIGN)]
    return words if words and typed not in names else [match_name(typed, names, "signal")]


def rebuild_job(
    run: AnyRun,
    checkpoint: int | None,
    sets: Sequence[Sequence[str]] = (),
    products: bool = False,
    when: When = _USUAL_MOMENT,
) -> Job[Rebuilding]:
    """Make the background job that rebuilds the state from each of some sets of signals.

    Args:
        sets: The names, as typed, of each hypothesis. The verdict is about the first. With none,
            each signal and the best small sets are tried.
        products: Whether the signals' squares and products are used too.
    """
    run.lab_setup.require_runner(run.resolve(checkpoint))
    matched = matched_sets(run, checkpoint, sets)
    return analysis("Rebuilding the memory", _rebuild, run, checkpoint, matched, products, when)


def _rebuild(
    run: AnyRun, checkpoint: int, sets: Sequence[Signals], products: bool, when: When
) -> Steps[Rebuilding]:
    worth = yield from worth_stage(run, checkpoint, when)
    if worth.why_not:
        return Rebuilding(worth, sets)
    try:
        return (yield from _play_sets(run, checkpoint, worth, sets, products))
    except Unanswerable as error:
        return Rebuilding(replace(worth, why_not=error.args[0], verdict=CANNOT_TELL), sets)


def _play_sets(
    run: AnyRun, checkpoint: int, worth: MemoryWorth, sets: Sequence[Signals], products: bool
) -> Steps[Rebuilding]:
    runner, when, is_search = run.runner(checkpoint), worth.when, not sets
    names = signal_names(run, checkpoint)
    names = [n for n in names if is_search or n == CLOCK or any(n in own for own in sets)]
    if is_search and names == [CLOCK]:
        raise Unanswerable(
            "There is no signal to rebuild the state from. Record the agent with signals, or put "
            "numbers into the environment's info."
        )
    saved = saved_only(runner, names)
    constant = Rebuild((), products, when.event, when.step, saved)
    fitted, scored = split_starts(runner, saved)
    if saved:
        worth = _worth_on(runner, scored, worth)
    sample = fitting_sample(runner, names, when, saved)
    r2 = dict(zip(names, decoding_scores(sample, when).tolist(), strict=True))
    missing = dict(zip(names, np.isnan(sample.signals).mean(axis=0).tolist(), strict=True))
    if is_search:
        best = yield from as_stage(best_sets(runner, constant, when, r2), WORTH_PERCENT, 60)
        if not best:
            raise Unanswerable(Message("No signal varies {when}.", when=when.words))
        singles = [(name,) for name in names if name in candidates(r2) and name != CLOCK]
        sets = list(dict.fromkeys([*best, *singles]))
    # Each set's own play would otherwise have to read its signals again.
    unaltered(runner, compared_starts(runner, scored), names, saved)
    if saved or not when.is_every_step:
        unaltered(runner, scored, names, saved)

    scores: dict[Signals, Score] = {}
    for signals in (every := dict.fromkeys([*sets, (CLOCK,), ()])):
        yield Advance.within(60 if is_search else WORTH_PERCENT, 100, len(scores), len(every))
        change = replace(constant, signals=signals)
        scores[signals] = analysis("Rebuilding", _score, run, checkpoint, change).result()
    return Rebuilding(worth, sets, scores, r2, missing, is_search, len(fitted), scored)


def _worth_on(runner: Runner, starts: Starts, worth: MemoryWorth) -> MemoryWorth:
    """Return the returns that count as a share of 1 and of 0, from other starts than the lab's."""
    swapped = returns_with_other_memory(runner, starts, worth.when)
    return replace(
        worth, unaltered=runner.metrics[0].values(runner.rollout(starts)), swapped=swapped
    )


def _score(run: AnyRun, checkpoint: int, change: Rebuild) -> Score:
    runner, when = run.runner(checkpoint), When(change.event, change.step)
    _, starts = split_starts(runner, change.saved)
    try:
        edits = runner.edits_for(starts, change)
    except Unanswerable as error:
        return Score(change, np.full(len(starts), np.nan), np.nan, error.args[0])
    replayed = [name for name in change.signals if name in change.saved and when.is_every_step]
    original = unaltered(runner, starts, replayed, change.saved) if replayed else None
    if original is None or not (varying := _varying_within_episodes(original, replayed)):
        returns, note = runner.metrics[0].values(runner.rollout(starts, edits)), ""
    else:
        rebuilt = trace(runner, starts, edits, checksums=True)
        returns, (ours, theirs) = rebuilt.episodes["return"], common_rows(original, rebuilt)
        is_as_saved = np.array_equal(original.steps["seen"][ours], rebuilt.steps["seen"][theirs])
        if not is_as_saved or (rebuilt.lengths > original.lengths).any():
            why_not = Message(
                "Only the saved episodes have {name}, and the altered ones depart from them. Put "
                "it into the environment's info, or rebuild at one moment.",
                name=set_name(varying),
            )
            return Score(change, np.full(len(starts), np.nan), np.nan, why_not)
        note = Message(
            "The values of {name} are the saved ones, which is exact unless the agent's actions "
            "change them in a way that no observation shows.",
            name=set_name(varying),
        )
    return Score(change, returns, agreement(runner, starts, change), note=note)


def _varying_within_episodes(played: Episodes, names: Sequence[str]) -> list[str]:
    signals = played.steps["signals"]
    firsts = signals[played.first_rows[played.episode_of_row]]
    is_constant = np.isclose(signals, firsts, 0, 0, equal_nan=True).all(axis=0)
    return [name for name, constant in zip(names, is_constant, strict=True) if not constant]
