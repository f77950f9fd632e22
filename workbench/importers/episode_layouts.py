"""Telling which of the arrays' axes is time. Where the file does not show it, the user is asked."""

import re
from pathlib import Path
from typing import get_args

import numpy as np

from workbench.core.observations import OBSERVATION
from workbench.core.progress import format_count
from workbench.importers.episode_questions import Layout, must_answer
from workbench.importers.episode_roles import ENDINGS, has_role
from workbench.importers.episode_streams import Streams, Table

TIME = re.compile(r"(?i)(t|times?|(time[ _]?)?steps?)([ _](m?s|sec|index))?$")
_OF_AN_EPISODE = re.compile(
    r"(?i)(seed|id|cond|condition|cue|label|class|classe|category|choice|coherence|context|correct"
    r"|outcome|success)s?$|(trial|episode)[ _]"
)
_ONE_NUMBER = ("reward", *ENDINGS, "first", "mask")  # for each step
_MOST_LAYERS = 4  # a second axis of the hidden state that is no longer may be that of the layers


def streams_of(path: Path, arrays: Table, layout: Layout | None) -> Streams:
    """Read arrays, named by their roles, in `layout` or else in the one layout that they show.

    Only what cannot be read another way counts as evidence. That states change slowly along an
    axis does not, since trials that are sorted by their condition do so too.
    """
    if layout is not None:
        return Streams(arrays, layout)
    readings = [Streams(arrays, layout) for layout in get_args(Layout)]
    possible = [streams for streams in readings if _is_possible(streams)]
    if len(possible) < 2:  # if there is none, reading it names the array that does not fit
        return (possible or [readings[_has_two_axes(readings[1], _ONE_NUMBER)]])[0]
    if len(shown := [streams for streams in possible if _is_shown(streams)]) == 1:
        return shown[0]
    shape = arrays[possible[-1].main[0]].shape[:2]
    raise must_answer(
        f"The arrays in {path} begin with the axes {shape}, and nothing shows which is time.",
        "layout",
        [(streams.layout, _describe_layout(streams)) for streams in possible],
    )


def _describe_layout(streams: Streams) -> str:
    size = f"{format_count(streams.count, 'sequences')} of {format_count(streams.steps, 'steps')}"
    if "hidden" not in streams.arrays:
        return size
    return f"{size}, with {format_count(streams.width_of('hidden'), 'units')}"


def _has_two_axes(streams: Streams, roles: tuple[str, ...]) -> bool:
    shapes = [array.shape for name, array in streams.arrays.items() if name in roles]
    return any(len(shape) > 1 and shape[1] > 1 for shape in shapes)


def _is_possible(streams: Streams) -> bool:
    """Whether the arrays' shapes, lengths and padding allow this layout."""
    arrays = streams.arrays
    if streams.layout == "flat":
        return streams.steps > 1 and not _has_two_axes(streams, _ONE_NUMBER)
    if streams.steps < 2 or not all(map(streams.has_steps, streams.main)):
        return False
    if streams.layout == "step-environment" and streams.count == 1:  # the same as flat
        return False
    if any(
        streams.size_of(name)[1] > streams.steps and not has_role(name, OBSERVATION)
        for name in streams.main
    ):
        return False
    has_vectors = any(len(arrays[name].shape) > 2 for name in streams.main)
    if not has_vectors and not _has_two_axes(streams, _ONE_NUMBER):
        return False
    if "length" in arrays and not streams.has_steps("length"):
        lengths = np.ravel(arrays["length"])
        if len(lengths) != streams.count or lengths.max() > streams.steps:
            return False
    padding = streams.is_padding
    return not padding[:, 0].any() and not (padding[:, 1:] < padding[:, :-1]).any()


def _is_shown(streams: Streams) -> bool:
    """Whether the file has evidence for this layout."""
    arrays = streams.arrays
    if streams.layout == "flat":
        if "length" in arrays and np.sum(arrays["length"]) == streams.steps:
            return True
        if streams.has_steps("id") and not _has_two_axes(streams, ("id",)):
            return len(np.unique(streams.digest("id"))) < streams.steps
        marks = streams.marks(*ENDINGS, "first")
        return bool(marks.any() and not marks.all() and not _has_two_axes(streams, ("action",)))

    marks = streams.marks(*ENDINGS, "first")
    in_step = streams.count > 1 and (marks == marks[0]).all() and 0 < marks.mean() < 1
    ids = streams.digests("id")
    return bool(
        in_step
        or ("length" in arrays and not streams.has_steps("length"))
        or _has_clear_padding(streams)
        or (streams.is_padded_after_ends and streams.ends.any(axis=1).all())
        or (ids and (ids[0] == ids[0][:, :1]).all())
        or (streams.jumps is not None and streams.jumps.mean() < 0.5)
        or any(_names_its_axis(streams, name) for name in arrays)
    )


def _has_clear_padding(streams: Streams) -> bool:
    """Whether there is padding, and no such rows lie inside an episode."""
    padding = streams.is_padding
    has_mask = streams.has_steps("mask")
    return bool(padding.any() and (has_mask or streams.marks(*streams.main)[~padding].all()))


def _names_its_axis(streams: Streams, name: str) -> bool:
    """Whether an array is the time along the steps, or a condition with a value for each stream."""
    shape = streams.arrays[name].shape
    if TIME.match(name) and streams.has_steps(name):
        return bool((np.diff(streams.digest(name), axis=1) > 0).all())
    if streams.count == streams.steps:
        return False
    may_be_flat = streams.layout == "episode-step" and (
        (streams.main == ["hidden"] and streams.steps <= _MOST_LAYERS)
        or ("reward" in streams.arrays and "reward" not in streams.main)
    )
    if TIME.match(name):
        return shape == (streams.steps,) and streams.count > _MOST_LAYERS * (len(streams.main) < 2)
    return bool(_OF_AN_EPISODE.match(name)) and shape == (streams.count,) and not may_be_flat
