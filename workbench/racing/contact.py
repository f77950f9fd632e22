"""Wheel contact in the files and logs of stage I to III, whichever format they were saved in.

Format 1 saved contact one step late; see `format_1.py`. Its rollouts are corrected as they
are read. The counts in its logs cannot be, so they are made again from the rollouts.
"""

from workbench.racing import format_1
from workbench.racing.tracks import make_tracks
from workbench.store import Arrays, RunFolder, Stage, StageWriter, hdf5
from workbench.store.events import Event


def read_rollouts(run: RunFolder, done: int) -> Arrays:
    """Read one file of stage I, with `steps/on_road` describing the frame in the same row.

    Args:
        run: A racing run.
        done: The file's number: how many rollouts there are up to its end.
    """
    record = run.stage("rollouts").load(done)
    format_1.upgrade_arrays(record)  # a `RunWriter` knows no study, and has not done this
    if format_1.LATE_ON_ROAD in record:
        tracks = make_tracks(record["episodes/track"])
        lines = [pose[:tiles, :2] for pose, tiles in zip(tracks.pose, tracks.tiles, strict=True)]
        format_1.align_wheel_contact(record, lines)
    return record


def counted_late(stage: Stage) -> bool:
    """Whether this stage's log began in format 1, so that its counts of contact are not usable."""
    lines = stage.lines()
    return bool(lines) and "format" not in lines[0]


def log_counts(stage: StageWriter, line: Event) -> None:
    """Add a line with its format, unless the log began without: its lines share their names."""
    stage.add_line(line if counted_late(stage) else line | {"format": hdf5.FORMAT})
