"""Finding where each episode begins and ends. Where `dones` is ambiguous, the user is asked."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.observations import OBSERVATION, is_observation
from workbench.core.progress import format_count
from workbench.importers.episode_layouts import TIME
from workbench.importers.episode_questions import Answers, Dones, must_answer
from workbench.importers.episode_streams import Streams

_ENOUGH_TO_BE_FIXED = 5  # episodes of one length, which then is no coincidence


class Span(NamedTuple):
    """One episode's steps within a stream, from `first` up to `end`."""

    stream: int
    first: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.first


class EpisodeCuts(NamedTuple):
    """How a file was cut into episodes.

    Attributes:
        episodes: The whole episodes, stream by stream.
        unfinished: The steps at either end of a stream that make no whole episode.
        dones: What the marks were taken to mean, if they parted any episodes.
    """

    episodes: list[Span]
    unfinished: list[Span]
    dones: Dones | None = None


def cut_into_episodes(
    path: Path, streams: Streams, answers: Answers, is_group: bool
) -> EpisodeCuts:
    """Find the episodes. `is_group` says that the arrays are an HDF5 group, such as `episode_0`."""
    if streams.layout == "flat" and "length" in streams.arrays:
        lengths = np.ravel(streams.arrays["length"])
        if lengths.sum() == streams.steps and lengths.min() >= 1 and not (lengths % 1).any():
            edges = [0, *np.cumsum(lengths).astype(int).tolist()]
            return EpisodeCuts([Span(0, *pair) for pair in pairwise(edges)], [])
        if len(lengths) != streams.steps:  # otherwise it is a signal, such as a pole's
            raise WorkbenchError(
                f"The episodes' lengths in {path} add up to {lengths.sum():,.0f}, "
                f"but it has {streams.steps:,} steps"
            )
    sizes = _sizes(path, streams, answers)
    whole = EpisodeCuts([Span(stream, 0, size) for stream, size in enumerate(sizes.tolist())], [])
    is_real = np.arange(streams.steps) < sizes[:, None]
    if (starts := _named_starts(path, streams) & is_real)[:, 1:].any():
        cut = _cut_at(starts, sizes, "starts")._replace(dones=None)
        cut = _with_last_episodes(path, streams, cut, answers)
        return _with_first_episodes(path, streams, cut, answers)

    ends = streams.ends & is_real
    inner = ends & (np.arange(streams.steps) < sizes[:, None] - 1)
    only_first = ends[:, 0].all() and not ends[:, 1:].any() and answers.dones in (None, "starts")
    stay_to_the_end = bool((np.diff(ends.astype(int)) >= 0).all())
    if answers.dones is None and is_group and stay_to_the_end:
        return whole
    if answers.dones == "ignore" or only_first or not (inner.any() or answers.dones == "starts"):
        return whole
    dones = answers.dones or _meaning_of(path, streams, ends, sizes, is_group or stay_to_the_end)
    cut = _cut_at(ends, sizes, dones)
    if dones == "starts":
        cut = _with_last_episodes(path, streams, cut, answers)
    return _with_first_episodes(path, streams, cut, answers)


def _sizes(path: Path, streams: Streams, answers: Answers) -> np.ndarray:
    """Return the number of steps that each stream has before its padding, as [stream]."""
    if streams.layout == "flat":
        if streams.has_steps("mask") and not streams.marks("mask").all():
            raise WorkbenchError(
                f"The mask in {path} could mark padding or the ends of episodes. Remove the padded "
                "rows, or save dones in its place"
            )
        return np.array([streams.steps])
    if "length" in streams.arrays and not streams.has_steps("length"):
        lengths = np.ravel(streams.arrays["length"])
        if len(lengths) != streams.count or lengths.max() > streams.steps:
            raise WorkbenchError(
                f"The lengths in {path} do not fit {format_count(streams.count, 'episodes')} "
                f"of up to {format_count(streams.steps, 'steps')}"
            )
    padding = streams.is_padding
    if padding[:, 0].any() or (padding[:, 1:] < padding[:, :-1]).any():
        raise WorkbenchError(
            f"Read as {streams.layout}, {path} has an episode that is empty, or that has padding "
            "or NaN before its last step"
        )
    sizes = np.asarray((~padding).sum(axis=1))
    if streams.is_padded_after_ends and answers.dones != "ignore":
        has_end = streams.ends.any(axis=1)
        if answers.dones is None and not has_end.all() and not padding.any():
            # The marks may come a step late, so that the longest episodes have none.
            raise must_answer(
                f"Only some episodes in {path} have a mark in dones.",
                "dones",
                [("ends", "that step is kept"), ("starts", "that step is padding")],
            )
        by_marks = streams.ends.argmax(axis=1) + (answers.dones != "starts")
        sizes = np.where(has_end & (by_marks > 0), np.minimum(sizes, by_marks), sizes)
    return sizes


def _named_starts(path: Path, streams: Streams) -> np.ndarray:
    """Return a mask [stream, step] of where `episode` changes, or `episode_starts` is true."""
    if not streams.has_steps("id"):
        return streams.marks("first")
    ids = streams.digest("id")
    starts = np.diff(ids, prepend=np.nan) != 0
    if streams.layout == "flat" and len(np.unique(ids)) < starts.sum():
        raise WorkbenchError(
            f"The rows of an episode in {path} are not together, as when several environments "
            "take turns. Sort them by episode"
        )
    return np.asarray(starts)


def _cut_at(marks: np.ndarray, sizes: np.ndarray, dones: Dones) -> EpisodeCuts:
    """Cut each stream at its `marks` [stream, step], which mean `dones`."""
    cut = EpisodeCuts([], [], dones)
    for stream, size in enumerate(sizes.tolist()):
        first = 0
        for mark in np.flatnonzero(marks[stream]).tolist():
            if (end := mark + (dones != "starts")) > first:
                cut.episodes.append(Span(stream, first, end))
                first = end + (dones == "autoreset")
        if first < size:
            cut.unfinished.append(Span(stream, first, size))
    return cut


def _with_last_episodes(
    path: Path, streams: Streams, cut: EpisodeCuts, answers: Answers
) -> EpisodeCuts:
    """Keep each stream's last episode if it ended, which marks on the starts do not show."""
    lengths = {span.length for span in cut.episodes}
    rewarded = streams.marks("reward")
    last_steps = _mask_at(streams, [(span.stream, span.end - 1) for span in cut.episodes])
    final_steps = _mask_at(streams, [(span.stream, span.end - 1) for span in cut.unfinished])
    if answers.last is not None:
        ended = np.full(final_steps.shape, answers.last == "whole")
    elif not cut.episodes or streams.is_padding.any():
        ended = final_steps
    elif cut.dones is None and streams.ends[last_steps].all():
        ended = streams.ends
    elif streams.layout == "flat" and streams.has_steps("id"):
        ended = final_steps
    elif rewarded[last_steps].all() and not rewarded[~last_steps & ~final_steps].any():
        ended = rewarded  # every episode is rewarded on its last step, and on no other
    elif len(lengths) == 1 and len(cut.episodes) >= _ENOUGH_TO_BE_FIXED:
        long_enough = [span for span in cut.unfinished if span.length >= max(lengths)]
        ended = _mask_at(streams, [(span.stream, span.end - 1) for span in long_enough])
    else:
        without = len(cut.episodes)
        raise must_answer(
            f"{path} marks where episodes start, so nothing shows whether the last one ended.",
            "last",
            [
                ("whole", format_count(without + len(cut.unfinished), "episodes")),
                ("unfinished", format_count(without, "episodes")),
            ],
        )
    kept = [span for span in cut.unfinished if ended[span.stream, span.end - 1]]
    unfinished = [span for span in cut.unfinished if not ended[span.stream, span.end - 1]]
    return EpisodeCuts(sorted(cut.episodes + kept), unfinished, cut.dones)


def _with_first_episodes(
    path: Path, streams: Streams, cut: EpisodeCuts, answers: Answers
) -> EpisodeCuts:
    """Keep each stream's first episode, unless the recording began in the middle of it."""
    later = [span for span in cut.episodes if span.first]
    if answers.first is None and _begins_unlike_the_rest(streams, later):
        raise must_answer(
            f"The first observation in {path} is unlike those that follow a reset.",
            "first",
            [
                ("whole", format_count(len(cut.episodes), "episodes")),
                ("partial", format_count(len(later), "episodes")),
            ],
        )
    if answers.first != "partial":
        return cut
    return EpisodeCuts(later, cut.unfinished + [s for s in cut.episodes if not s.first], cut.dones)


def _begins_unlike_the_rest(streams: Streams, later: list[Span]) -> bool:
    """Whether a stream's first observation lies far outside those with which `later` begin."""
    if len(later) < _ENOUGH_TO_BE_FIXED:
        return False
    at_starts = _mask_at(streams, [span[:2] for span in later])
    return any(
        np.abs(digest[:, 0] - digest[at_starts].mean()).max()
        > 1e-9 + 1.5 * np.ptp(digest[at_starts])
        for digest in streams.digests(OBSERVATION)
    )


def _mask_at(streams: Streams, places: list[tuple[int, int]]) -> np.ndarray:
    """Return a mask [stream, step] that is true at these pairs of a stream and a step."""
    marks = np.zeros((streams.count, streams.steps), bool)
    marks[tuple(np.array(places, int).reshape(-1, 2).T)] = True
    return marks


def _meaning_of(
    path: Path, streams: Streams, ends: np.ndarray, sizes: np.ndarray, may_be_one_episode: bool
) -> Dones:
    """Return the one meaning of `dones` that all the evidence allows, or else ask."""
    after_ends = _shift_marks(ends, 1)
    meanings: list[Dones] = ["ends", "starts"]
    if after_ends.any() and not (after_ends & (ends | streams.marks("reward"))).any():
        meanings.append("autoreset")  # a reset's row has no reward and no mark
    cuts = {dones: _cut_at(ends, sizes, dones) for dones in meanings}
    allowed = set(meanings)
    for shown in _evidence(streams, ends, cuts):
        allowed &= (shown & cuts.keys()) or allowed
    may_be_one_episode = may_be_one_episode and streams.layout == "flat"
    if len(allowed) == 1 and not may_be_one_episode:
        return allowed.pop()

    def outcome(cut: EpisodeCuts) -> str:
        lengths = [str(span.length) for span in cut.episodes]
        return f"lengths {', '.join(lengths[:4])}{', …' * (len(lengths) > 4)}"

    outcomes: list[tuple[str, str]] = [(dones, outcome(cut)) for dones, cut in cuts.items()]
    raise must_answer(
        f"Nothing in {path} shows which step of an episode its dones mark.",
        "dones",
        outcomes + [("ignore", "1 episode")] * may_be_one_episode,
    )


def _shift_marks(marks: np.ndarray, steps: int) -> np.ndarray:
    """Move marks [stream, step] one step later, or with -1 one step earlier."""
    moved = np.roll(marks, steps, axis=1)
    moved[:, 0 if steps > 0 else -1] = False
    return moved


def _evidence(
    streams: Streams, ends: np.ndarray, cuts: dict[Dones, EpisodeCuts]
) -> Iterator[set[Dones]]:
    """For each piece of evidence about `dones`, yield the meanings that it allows."""
    on_last_steps: set[Dones] = {"ends", "autoreset"}
    before, after = _shift_marks(ends, -1), _shift_marks(ends, 1)
    if "done" not in streams.arrays:  # terminations and truncations are what `step` returned
        yield on_last_steps
    if streams.count == 1 and ends[0, -1] > ends[0, 0] and not _resets_on_marks(streams, ends):
        yield on_last_steps
    if ends[:, 0].all() and not ends[:, -1].all() and not (ends & after).any():
        yield {"starts"}

    if (rewarded := streams.marks("reward")).any():
        if not rewarded[~ends].any():
            yield on_last_steps
        elif not rewarded[:, :-1][~before[:, :-1]].any():
            yield {"starts"}
        elif after.sum() > 1 and (rewarded == ~after).all():
            yield {"autoreset"}

    if (jumps := streams.jumps) is not None and jumps.any():
        if not jumps[~ends[:, :-1]].any():
            yield {"ends"}
        elif not jumps[~before[:, :-1]].any():
            yield {"starts"}
    observed = [streams.size_of(name)[1] for name in streams.arrays if is_observation(name)]
    if ends.sum() > 1 and streams.steps + ends.sum() in observed:  # with each last observation
        yield {"ends"}

    for digest in streams.digests(OBSERVATION, "hidden", *filter(TIME.match, streams.arrays)):
        as_at_first = digest == digest[:, :1]
        as_at_first[:, 0] = False
        if as_at_first.sum() > 1:  # the first row comes again, and only where episodes begin
            yield {
                dones
                for dones, cut in cuts.items()
                if _mask_at(streams, [s[:2] for s in cut.episodes + cut.unfinished])[
                    as_at_first
                ].all()
            }
    yield {
        dones
        for dones, cut in cuts.items()
        if len(cut.episodes) >= _ENOUGH_TO_BE_FIXED + streams.count - 1
        and len({span.length for span in cut.episodes}) == 1
    }


def _resets_on_marks(streams: Streams, ends: np.ndarray) -> bool:
    """Whether the observation changes far more on reaching a marked row than on leaving it."""
    changes = [np.abs(np.diff(digest)) for digest in streams.digests(OBSERVATION)]
    return any(c[ends[:, 1:]].mean() > 3 * c[ends[:, :-1]].mean() for c in changes)
