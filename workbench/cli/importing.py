"""The command `workbench import`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from workbench import studies
from workbench.cli.changes import Changes, key_and_value
from workbench.cli.inspecting import summary
from workbench.cli.printing import print_json, quote_path
from workbench.core.errors import WorkbenchError
from workbench.store import runs_inside


def import_(
    path: Path,
    /,
    *,
    out: Path,
    reward: str | None = None,
    x: str | None = None,
    group: Literal["names", "all", "none"] | None = None,
    layout: Literal["flat", "episode-step", "step-environment"] | None = None,
    dones: Literal["ends", "starts", "autoreset", "ignore"] | None = None,
    first: Literal["whole", "partial"] | None = None,
    last: Literal["whole", "unfinished"] | None = None,
    array: Annotated[list[str] | None, Parameter(negative="")] = None,
    preset: str | None = None,
    seed: int | None = None,
    changes: Changes = None,
    json: bool = False,
) -> None:
    """Make runs from another tool's logs or episodes. Run it again when the logs have grown.

    Parameters
    ----------
    path
        A file, a Minari dataset, or a folder of logs, of episodes or of CarRacing rollouts.
    out
        A new or empty folder, or the one into which this path was imported before.
    reward
        The column or tag to take as the reward. All others are kept too.
    x
        The column to plot it against, or row to count the rows as episodes.
    group
        Which runs are seeds of one arm. Unless given, those whose names differ only in a seed.
    layout
        For episodes: the arrays' first axes, where the file does not show them.
    dones
        For episodes: whether dones mark ends, starts, or ends that a reset's row follows.
    first
        For episodes: whether the first one begins at a reset.
    last
        For episodes whose starts are marked: whether the last one ended.
    array
        For episodes: ROLE=NAME, such as hidden=x, once for each array with an unusual name.
    preset
        For rollouts: the settings to train on them with; racing unless given.
    seed
        The seed of a run whose files give none; with --group all, the first one's.
    changes
        For rollouts: KEY=VALUE, once for each setting to change.
    json
        Print the runs as JSON.
    """
    from workbench.studies.importing import Answers, Options, import_files

    chosen = None if preset is None else studies.load_preset(preset)
    wanted = map(key_and_value, changes or ())
    options = Options(reward, x, group, seed)
    answers = Answers(layout, dones, first, last, dict(map(_role_and_name, array or ())))
    report = import_files(path.expanduser(), out.expanduser(), options, chosen, wanted, answers)
    if json:
        runs = map(studies.Run, runs_inside(out.expanduser()))
        print_json({"runs": list(map(summary, runs)), "report": report})
    else:
        print(*report, f"Look with: workbench {quote_path(out)}", sep="\n")


def _role_and_name(text: str) -> tuple[str, str]:
    from workbench.importers.episode_roles import role_of

    role, equals, name = text.partition("=")
    if not equals:
        raise WorkbenchError(f"--array takes ROLE=NAME, such as hidden=x, and not {text!r}")
    return role_of(role.strip()), name.strip()
