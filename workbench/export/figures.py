"""Writing a plot to a file."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.plot import Plot
from workbench.store.atomic import write_whole

FORMATS = ("pdf", "svg", "png")


def format_of(path: Path) -> str | None:
    suffix = path.suffix.lower().removeprefix(".")
    return suffix if suffix in FORMATS else None


def export_plot(plot: Plot, path: Path, step: int | None = None) -> None:
    """Write the plot as it is at `step`, or else at its poster. The suffix gives the format."""
    file_format = format_of(path)
    if file_format is None:
        raise WorkbenchError(f"{path.name} must end in {', '.join(f'.{each}' for each in FORMATS)}")
    if step is not None and plot.frames and not 0 <= step < len(plot.frames):
        raise WorkbenchError(
            f"There is no step {step}; this episode has 0 to {len(plot.frames) - 1}"
        )

    from workbench.export.painter import render

    write_whole(
        path,
        render(
            plot, plot.frames.poster if step is None and plot.frames else step or 0, file_format
        ),
    )
