"""Making runs from other tools' files. Nothing appears until all of it has been read."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from workbench.core.errors import WorkbenchError
from workbench.core.progress import format_count
from workbench.gym.importing import import_episodes
from workbench.importers import folders
from workbench.importers.datasets import dataset_in
from workbench.importers.episode_questions import (
    Answers,
    Dones,
    First,
    Last,
    Layout,
    MustAnswer,
    Question,
)
from workbench.importers.episode_roles import role_of
from workbench.importers.rollouts import holds_rollout, outline
from workbench.importers.seeds import Grouping
from workbench.logs.curve import options_of, source_of
from workbench.logs.reading import Choices, MustChoose, Options, choices_in, find_logs
from workbench.logs.saving import SourceChanged, earlier_imports, import_logs
from workbench.runs.study import IMPORTED
from workbench.store import RunFolder
from workbench.store.staging import staged_folder
from workbench.studies.opening import Run, RunName, open_runs
from workbench.studies.presets import Preset, load_preset
from workbench.studies.training import new_run

__all__ = [
    "Answers",
    "Choices",
    "Imported",
    "Options",
    "Question",
    "choices_for",
    "chosen_for",
    "import_files",
    "import_or_ask",
    "import_runs",
    "source_path",
]


@dataclass(frozen=True)
class Imported:
    """Where an import went, and the lines that say what was chosen and left out."""

    folder: Path
    report: list[str]


def import_files(
    path: Path,
    out: Path,
    options: Options = Options(),  # noqa: B008 (it is frozen)
    preset: Preset | None = None,
    changes: Iterable[tuple[str, Any]] = (),
    answers: Answers = Answers(),  # noqa: B008 (it is frozen)
) -> list[str]:
    """Import logs or episodes as finished runs, or CarRacing rollouts as a stopped run.

    Args:
        path: A file or a folder.
        out: A new or empty folder, or one into which the same logs were imported before.
        options: The reward, the axis and the grouping of logs, and the seed.
        preset: For rollouts, the settings to train on them with.
        changes: To those settings, as keys and values.
        answers: For episodes, the layout, the meaning of `dones` and the arrays' roles.

    Returns:
        Lines that say what was chosen and what was left out.
    """
    changes = list(changes)
    if answers == Answers() and (rollouts := _rollouts_in(path)):
        if replace(options, seed=None) != Options():
            raise WorkbenchError(f"{path} holds rollouts, which take no --reward, --x or --group")
        preset = preset or load_preset("racing")
        return [_import_rollouts(rollouts, out, preset, changes, options.seed or 0)]
    if preset or changes:
        raise WorkbenchError(f"{path} holds no rollouts, so it takes no preset and no settings")
    if dataset := dataset_in(path, answers):
        if replace(options, seed=None) != Options():
            raise WorkbenchError(f"{path} holds episodes, which take no --reward, --x or --group")
        return import_episodes(dataset, out, options.seed or 0)
    if answers != Answers():
        raise WorkbenchError(
            f"{path} holds no episodes, so it takes no --layout, --dones or the like"
        )
    return import_logs(path, out, options)


def import_runs(
    path: RunName,
    out: RunName,
    *,
    reward: str | None = None,
    x: str | None = None,
    group: Grouping | None = None,
    layout: Layout | None = None,
    dones: Dones | None = None,
    first: First | None = None,
    last: Last | None = None,
    arrays: Mapping[str, str] | None = None,
    seed: int | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[Run]:
    """Make runs from another tool's logs or episodes, as `workbench import` does.

    What was chosen and left out is printed to standard error. If the file can be read in several
    ways, the error lists the choices.

    Args:
        path: A file, a Minari dataset, or a folder of logs, episodes or CarRacing rollouts.
        out: A new or empty folder, or the one into which the same logs were imported before.
        reward: For logs: the series to take as the reward.
        x: For logs: the column to plot it against, or "row".
        group: For logs: which runs are seeds of one arm; "names", "all" or "none".
        layout: For episodes: "flat", "episode-step" or "step-environment".
        dones: For episodes: "ends", "starts", "autoreset" or "ignore".
        first: For episodes: whether the first is "whole" or "partial".
        last: For episodes: whether the last is "whole" or "unfinished".
        arrays: For episodes: the array that has each role, such as `{"hidden": "x"}`.
        seed: The seed of a run whose files give none.
        preset: For rollouts: the settings to train on them with.
        settings: For rollouts: changes to that preset.

    Example:
        >>> np.savez("trials.npz", hidden=np.ones((5, 30, 8)))
        >>> (run,) = workbench.import_runs("trials.npz", "runs/trials", layout="step-environment")
        >>> len(run.episodes()["episodes/length"])
        30
    """
    for name, value, kind in (
        ("group", group, Grouping),
        ("layout", layout, Layout),
        ("dones", dones, Dones),
        ("first", first, First),
        ("last", last, Last),
    ):
        if value is not None and value not in get_args(kind):
            raise WorkbenchError(f"{name} must be {' or '.join(get_args(kind))}, not {value!r}")
    roles = {role_of(role): name for role, name in (arrays or {}).items()}
    report = import_files(
        Path(path).expanduser(),
        Path(out).expanduser(),
        Options(reward, x, group, seed),
        None if preset is None else load_preset(preset),
        (settings or {}).items(),
        Answers(layout, dones, first, last, roles),
    )
    print(*report, sep="\n", file=sys.stderr)
    return open_runs(out)


def import_or_ask(
    path: Path, known: list[Path], out: Path, options: Options, answers: Answers
) -> Imported | Choices | Question:
    """Import for the window, which asks the user where the command would refuse.

    Args:
        path: A file or a folder.
        known: Folders of earlier imports. If one came from `path`, it is updated.
        out: The folder to fill otherwise.
        options: What the user has chosen so far about logs.
        answers: What they have said so far about episodes.

    Returns:
        What was imported, or else the choices for a log's reward and axis, or the question
        about episodes.
    """
    try:
        for folder in known:
            if earlier_imports(path, folder):
                try:
                    return Imported(folder, import_logs(path, folder, options))
                except SourceChanged:
                    continue  # it is another run, under the same file's name
        return Imported(out, import_files(path, out, options, answers=answers))
    except MustChoose as error:
        return error.choices
    except MustAnswer as error:
        return error.question


def choices_for(path: Path) -> Choices:
    """Return the series and axes of the first run in a file or a folder."""
    return choices_in(find_logs(path).logs[0])


def chosen_for(run: RunFolder) -> Options:
    """Return the reward, the axis and the grouping with which a run was imported."""
    source = source_of(run)
    grouping = options_of(run).get("grouping")
    return Options(source.reward, source.x, grouping if grouping in ("all", "none") else "names")


def source_path(run: RunFolder) -> Path | None:
    """Return the path that a run was imported from, if it is a log that records this."""
    recorded = source_of(run).path if run.manifest.study == IMPORTED else ""
    return Path(recorded).expanduser() if recorded else None


def _import_rollouts(
    files: list[Path], out: Path, preset: Preset, changes: list[tuple[str, Any]], seed: int
) -> str:
    if preset.study.training_plan.importer is None:
        raise WorkbenchError(
            f"These are CarRacing rollouts, which the preset {preset.name} cannot use"
        )
    importer = preset.study.training_plan.importer
    outlines = list(map(outline, files))
    given = {key.strip().lower().rpartition(".")[2]: value for key, value in changes}
    chosen = preset.changed([*importer.settings_for(outlines, given), *changes])
    with staged_folder(out) as folder, new_run(chosen, folder, seed) as run:
        importer.write(run, outlines)
        run.set_status("stopped")
    has_actions = all(any(key.startswith("action") for key in file.keys) for file in outlines)
    use = (
        "Resuming trains on them." if has_actions else "Without actions, only a VAE can be trained."
    )
    rollouts_text = format_count(len(outlines), "rollouts")
    return f"Imported {rollouts_text} in {outlines[0].author}'s layout. {use}"


def _rollouts_in(path: Path) -> list[Path]:
    """Return the .npz files of a folder and its direct subfolders, if any of them has frames."""
    if not path.is_dir():
        return [path] if path.is_file() and holds_rollout(path) else []
    archives = [
        file
        for folder, files in folders.files_below(path).items()
        for file in files
        if path in (folder, folder.parent) and file.suffix.lower() == ".npz"
    ]
    in_order = sorted(archives, key=lambda file: (file.parent, len(file.name), file.name))
    return in_order if any(map(holds_rollout, in_order)) else []
