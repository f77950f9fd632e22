"""An episode as a film of the same page, step by step."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from workbench.errors import WorkbenchError, explaining
from workbench.export.recipe import Drawn, Recipe
from workbench.export.sheet import laid_out
from workbench.plot import Plot

_PIXELS_WIDE = {"mp4": 1280, "gif": 720}
_FASTEST_GIF = 25  # frames a second; viewers slow a faster one down
_HELD_SECONDS = 1  # on the last step
_CODECS: dict[str, dict[str, Any]] = {
    "mp4": {"quality": 8, "output_params": ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white"]},
    "gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "output_params": ["-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"],
    },
}


def steps_in(plot: Plot) -> int:
    """0 for a plot that the step does not change."""
    by_cursor = len(plot.cursor.positions) if plot.cursor and plot.cursor.sets == "step" else 0
    return len(plot.frames) if plot.frames else by_cursor


def film(recipe: Recipe, drawn: Sequence[Drawn], file_format: str) -> bytes:
    """In real time. A panel whose episode is shorter stays on its last step."""
    counts = [steps_in(each.content) for each in drawn if isinstance(each.content, Plot)]
    if not any(counts):
        raise WorkbenchError("This figure does not follow an episode, so it makes no video")
    rate = (
        next(each for each, count in zip(drawn, counts, strict=True) if count)
        .runs[0]
        .study.steps_per_second
    )
    stride = int(-(-rate // _FASTEST_GIF)) if file_format == "gif" else 1
    steps = [
        *range(0, max(counts) - 1, stride),
        *[max(counts) - 1] * round(_HELD_SECONDS * rate / stride),
    ]

    with (
        laid_out(recipe, drawn) as (figure, cells),
        tempfile.TemporaryDirectory() as scratch,
        explaining("make the video"),
    ):
        figure.set_dpi(_PIXELS_WIDE[file_format] / figure.get_figwidth())
        live = [(cell, count) for cell, count in zip(cells, counts, strict=True) if count]
        for artist in (each for cell, _ in live for each in (*cell.moving, cell.caption)):
            artist.set_visible(False)
        canvas: Any = figure.canvas
        canvas.draw()
        still, path = canvas.copy_from_bbox(figure.bbox), Path(scratch) / f"film.{file_format}"
        size = np.shape(canvas.buffer_rgba())[1::-1]
        encoder = imageio_ffmpeg.write_frames(
            path,
            size,
            "rgba",
            fps=rate / stride,
            macro_block_size=1,
            ffmpeg_log_level="error",
            **_CODECS[file_format],
        )
        encoder.send(None)
        try:
            for step in steps:
                canvas.restore_region(still)
                for cell, count in live:
                    cell.show_step(min(step, count - 1))
                    cell.caption.set_visible(True)
                    for artist in (*cell.moving, cell.caption):
                        figure.draw_artist(artist)
                encoder.send(bytes(canvas.buffer_rgba()))
        finally:
            encoder.close()
        return path.read_bytes()
