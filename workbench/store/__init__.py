"""Run folders on disk. The only code that uses h5py."""

from workbench.store.finding import runs_and_sweeps, runs_inside
from workbench.store.folder import RunFolder, change_stamp
from workbench.store.hdf5 import Arrays
from workbench.store.stages import Stage, StageWriter
from workbench.store.writer import RunWriter, create_run, reopen_run

__all__ = [
    "Arrays",
    "RunFolder",
    "RunWriter",
    "Stage",
    "StageWriter",
    "change_stamp",
    "create_run",
    "reopen_run",
    "runs_and_sweeps",
    "runs_inside",
]
