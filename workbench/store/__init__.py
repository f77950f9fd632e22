"""Run folders on disk. The only code that uses h5py."""

from workbench.store.finding import runs_and_sweeps, runs_inside
from workbench.store.folder import RunFolder, change_stamp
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
    "reopening",
    "runs_and_sweeps",
    "runs_inside",
]
