"""`import`."""

from pathlib import Path

from workbench import studies
from workbench.cli.inspecting import summary
from workbench.cli.printing import print_json, quoted
from workbench.cli.training import Changes, key_and_value
from workbench.studies.importing import import_files


def import_(
    path: Path,
    /,
    *,
    out: Path,
    preset: str | None = None,
    seed: int = 0,
    changes: Changes = None,
    json: bool = False,
) -> None:
    """Make a run from another tool's learning curve or rollouts.

    Parameters
    ----------
    path
        A file, or a folder of rollouts, or a folder with one curve for each seed.
    out
        A new or empty folder for the run.
    preset
        For rollouts: the settings to train on them with; racing unless given.
    seed
        The run's seed; for a folder of curves, the first one's.
    changes
        For rollouts: KEY=VALUE, once for each setting to change.
    json
        Print the runs as JSON.
    """
    chosen = None if preset is None else studies.load_preset(preset)
    wanted = map(key_and_value, changes or ())
    report = import_files(path.expanduser(), out.expanduser(), chosen, wanted, seed)
    if json:
        print_json({"runs": list(map(summary, studies.open_runs([out])))})
    else:
        print(f"{report}\nLook with: workbench {quoted(out)}")
