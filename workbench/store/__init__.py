"""Run folders on disk. The only code that uses h5py."""

from workbench.store.folder import RunFolder, change_stamp, listed_in, runs_below, runs_inside
from workbench.store.hdf5 import Arrays
from workbench.store.stages import Stage, StageWriter
from workbench.store.writer import RunWriter, creating, reopening

__all__ = [
    "Arrays",
    "RunFolder",
    "RunWriter",
    "Stage",
    "StageWriter",
    "change_stamp",
    "creating",
    "listed_in",
    "reopening",
    "runs_below",
    "runs_inside",
]
