"""An episode as a film of the same page, step by step."""

import math
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.export.drawing import Drawn
from workbench.export.page import paint_page
from workbench.export.recipe import Recipe
from workbench.export.screen import Screen

_PIXELS_WIDE = {"mp4": 1280, "gif": 720}
_FASTEST_GIF = 25  # frames a second; viewers slow a faster one down
_SECONDS_ON_LAST_STEP = 1
_PIPE_BYTES = 2**20  # the most that Linux allows by default
_ENCODINGS = {
    "mp4": "-sws_flags neighbor -vcodec libx264 -preset ultrafast -threads 1 "
    "-pix_fmt yuv420p -qp 21",
    "gif": "-vcodec gif -pix_fmt pal8 "
    "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none",
}


def film(recipe: Recipe, drawn: Sequence[Drawn], file_format: str) -> tuple[bytes, list[str]]:
    """Make an "mp4" or a "gif" that plays the episode in real time.

    A panel whose episode is shorter stays on its last step. The first panel that moves may give a
    span of steps for them all.

    Returns:
        The file's contents, and the page's notices.
    """
    moving = [shown for shown in drawn if shown.plot.steps]
    if not moving:
        raise WorkbenchError("This figure does not follow an episode, so it makes no video")
    if any(shown.strip for shown in drawn):
        raise WorkbenchError("A filmstrip stands still, so it makes no video")
    rate = moving[0].runs[0].study.browser.steps_per_second
    stride = math.ceil(rate / _FASTEST_GIF) if file_format == "gif" else 1
    longest = max(shown.plot.steps for shown in moving)
    first_step, last_step = moving[0].panel.span or (0, longest - 1)
    steps = list(range(first_step, last_step, stride))
    steps += [last_step] * max(round(_SECONDS_ON_LAST_STEP * rate / stride), 1)

    page = paint_page(recipe, drawn)
    with (
        page.styled(),
        tempfile.TemporaryDirectory() as scratch,
        explain_os_errors("make the video"),
    ):
        screen = Screen(page, _PIXELS_WIDE[file_format], recipe.page)
        height, width, _ = screen.pixels.shape
        height -= height % 2  # as an MP4 needs; it is a row of the margin

        def frames() -> Iterator[np.ndarray]:
            for step, repeats in groupby(steps):
                screen.show_step(step)
                frame = screen.pixels[:height].copy()
                yield from (frame for _ in repeats)

        path = Path(scratch) / f"film.{file_format}"
        _encode(frames(), width, height, rate / stride, path)
        _require_whole(path, len(steps))
        return path.read_bytes(), page.notices


def _encode(frames: Iterable[np.ndarray], width: int, height: int, fps: float, path: Path) -> None:
    """Pipe RGBA frames to ffmpeg. imageio's own writer does not say whether ffmpeg succeeded."""
    source = f"-f rawvideo -s {width}x{height} -pix_fmt rgb0 -r {Fraction(fps).limit_denominator()}"
    options = f"-v error -xerror {source} -i - -an {_ENCODINGS[path.suffix[1:]]}"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), str(path)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=_PIPE_BYTES
    ) as ffmpeg:
        assert ffmpeg.stdin
        # If ffmpeg has stopped, it says why below. A frame is written while the next is painted.
        with suppress(OSError), ThreadPoolExecutor(1) as writer:
            written = writer.submit(ffmpeg.stdin.write, b"")
            for frame in frames:
                written.result()
                written = writer.submit(ffmpeg.stdin.write, frame.data)
            written.result()
        complaints = ffmpeg.communicate()[1].decode(errors="replace").strip().splitlines()
    if ffmpeg.returncode:
        why = complaints[0] if complaints else f"it ended with status {ffmpeg.returncode}"
        raise _failure(path, f"ffmpeg failed ({why})")


def _require_whole(path: Path, frame_count: int) -> None:
    """Read the file through, since some versions of ffmpeg exit with 0 after a failed write."""
    listing = ["-v", "error", "-i", str(path), "-c", "copy", "-f", "framecrc", "-"]
    read = subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *listing], capture_output=True)
    frames_read = sum(not line.startswith(b"#") for line in read.stdout.splitlines())
    is_closed = path.suffix != ".gif" or path.read_bytes().endswith(b"\0;")  # a GIF's trailer
    if read.returncode or frames_read != frame_count or not is_closed:
        raise _failure(path, "ffmpeg wrote only part of it")


def _failure(path: Path, why: str) -> WorkbenchError:
    return WorkbenchError(
        f"Cannot make the video: {why}. Check that the temporary folder {path.parents[1]} has room"
    )
