"""Traces: the true signals, the action and the carried state at each step of played episodes."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from workbench.core.edits import Edits
from workbench.core.episodes import Episodes
from workbench.core.errors import Unanswerable
from workbench.core.followers import Witnessed
from workbench.core.info_words import WORD_SIGN
from workbench.core.observations import named_arrays
from workbench.core.runner import Runner, Starts

CLOCK = "clock"  # the step, as a signal. A task's own signal of that name gains the prefix
OWN_PREFIX = "env_"


def signal_columns(
    names: Sequence[str], signals: Mapping[str, np.ndarray], steps: np.ndarray
) -> np.ndarray:
    """Return the named signals [row, signal], with NaN for no value. `steps` is the clock."""
    columns = np.full((len(steps), len(names)), np.nan)
    known = {OWN_PREFIX + name: values for name, values in signals.items()} | dict(signals)
    for column, name in enumerate(names):
        text, _, word = name.partition(WORD_SIGN)
        if word and text in known and known[text].dtype.kind == "U":
            columns[:, column] = np.where(known[text] == "", np.nan, known[text] == word)
        elif name == CLOCK or (name in known and known[name].dtype.kind != "U"):
            columns[:, column] = steps if name == CLOCK else known[name]
    return np.where(np.isfinite(columns), columns, np.nan)


def signals_now(names: Sequence[str], now: Witnessed) -> np.ndarray:
    """Return the named signals of a witnessed step, as [episode, signal]."""
    signals = now.signals() if set(names) - {CLOCK} else {}
    return signal_columns(names, signals, np.full(len(now.carried), now.step))


class Place:
    """Keeps count of where a follower is among all the episodes, which are played in batches.

    Attributes:
        episodes: The indices of the present batch's episodes.
        row: How many steps of this batch were witnessed before the present one.
    """

    def __init__(self) -> None:
        self.episodes, self.row = np.arange(0), 0

    def move_to(self, now: Witnessed) -> None:
        """Go on to the next witnessed step."""
        self.row += 1
        if now.step == 0:
            first = self.episodes.max(initial=-1) + 1
            self.episodes, self.row = first + np.arange(len(now.carried)), 0


def trace(
    runner: Runner,
    starts: Starts,
    edits: Edits,
    names: Sequence[str] = (),
    *,
    states: bool = False,
    checksums: bool = False,
) -> Episodes:
    """Play episodes, and return them with a row for each step at which the agent chose.

    Args:
        names: The signals to keep, as the column `signals` [row, signal].
        states: Whether to keep `carried` [row, variable], the state that each step hands on.
        checksums: Whether to keep `seen` [row], a checksum of each observation.

    Returns:
        Those columns with `step` and `action`, and the fact `return`, which is the first metric.
    """
    played = runner.replay_with_signals(starts, edits)
    if played is None and not runner.has_followers:
        played = runner.replay(starts, edits)
        if "action" not in played.steps or runner.carried_units != runner.units:
            raise Unanswerable(
                "This study's runner cannot replace its state as an episode unfolds."
            )
    if played is not None:
        steps = {
            "step": played.step_of_row,
            "action": played.steps["action"],
            "signals": signal_columns(names, played.steps, played.step_of_row),
        } | ({"carried": played.steps["hidden"]} if states else {})
        return Episodes(played.lengths, steps, {"return": runner.metrics[0].values(played)})

    place, kept = Place(), defaultdict[str, list[np.ndarray]](list)

    def keep(now: Witnessed) -> None:
        place.move_to(now)
        columns = {
            "episode": place.episodes,
            "step": np.full(len(now.carried), now.step),
            "action": now.actions,
            "signals": signals_now(names, now),
        }
        columns |= {"carried": now.carried} if states else {}
        columns |= {"seen": _checksums(now)} if checksums else {}
        for name, values in columns.items():
            kept[name].append(values[now.playing])

    played = runner.rollout(starts, replace(edits, followers=(*edits.followers, keep)))
    episode = np.concatenate(kept.pop("episode"))
    order = np.argsort(episode, kind="stable")
    steps = {name: np.concatenate(parts)[order] for name, parts in kept.items()}
    lengths = np.bincount(episode, minlength=len(starts))
    return Episodes(lengths, steps, {"return": runner.metrics[0].values(played)})


def _checksums(now: Witnessed) -> np.ndarray:
    parts = zip(*named_arrays(now.inputs.observations).values(), strict=True)
    return np.array([zlib.crc32(b"".join(part.tobytes() for part in own)) for own in parts])


def common_rows(first: Episodes, second: Episodes) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of each of two plays from the same starts, at the steps that both reach."""
    lengths = np.minimum(first.lengths, second.lengths)
    ours, theirs = (
        np.flatnonzero(played.step_of_row < lengths[played.episode_of_row])
        for played in (first, second)
    )
    return ours, theirs
