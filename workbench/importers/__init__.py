"""Reading other tools' logs and episodes. Nothing is unpickled.

A log is a table of named numeric series, all of which are kept. Importing one has four steps:

1. `formats` finds the tables in a file (`sheets`, `json_logs`, `events`, `monitors`, `archives`,
   `trackers`).
2. `long_tables` and `folders` decide which tables belong to which run.
3. `choosing` picks the reward, and `axes` what it is plotted against.
4. `seeds` decides which runs are seeds of one arm.

Episodes take another way. `datasets` opens their files, `episode_roles` tells what each array is,
`episode_layouts` which axis is time, and `episode_ends` where each episode lies. `episode_arrays`
makes the episodes, and `episode_questions` asks what the file leaves open. `rollouts` reads
CarRacing's.
"""

from pathlib import Path

from workbench.core.errors import WorkbenchError

SUPPORTED = (
    "workbench imports TensorBoard events, the folders of Stable-Baselines3, Sacred and MLflow, "
    "tables of numbers (CSV, JSON, JSON Lines, xlsx), pycma's fit.dat, Minari datasets, .npz, "
    ".npy, .mat and HDF5 files of episodes, and .npz rollouts of CarRacing"
)


class NotALog(WorkbenchError):
    """Raised when a file holds no learning curve. In a folder, it is skipped and named."""

    def __init__(self, path: Path, found: str) -> None:
        super().__init__(path, found)
        self.path = path
        self.found = found

    def __str__(self) -> str:
        return f"{self.path} is {self.found}. {SUPPORTED}"


class Unclear(WorkbenchError):
    """Raised when a file can be read in several ways. The message lists the user's choices."""
