"""Making runs from other tools' files. Nothing appears until all of it has been read."""

import os
from collections.abc import Iterable
from math import isnan
from pathlib import Path
from typing import Any

from workbench import store
from workbench.errors import WorkbenchError, explaining
from workbench.progress import counted
from workbench.store.atomic import write_whole
from workbench.store.events import EVENTS, as_line
from workbench.store.foreign import SUPPORTED, is_archive, unsupported
from workbench.store.foreign.curves import Curve, read_curves
from workbench.store.foreign.rollouts import outline
from workbench.store.manifest import checked_seed
from workbench.store.staging import appearing
from workbench.studies.mixing import IMPORTED
from workbench.studies.presets import Preset, load_preset
from workbench.studies.training import new_run

MOST_FILES = 100_000

_CURVES = (".csv", ".tsv", ".json")


def import_files(
    path: Path,
    out: Path,
    preset: Preset | None = None,
    changes: Iterable[tuple[str, Any]] = (),
    seed: int = 0,
) -> str:
    """Curves, as a run or as seeds; or rollouts, as a stopped run. Returns a line about it."""
    files, changes = _files_in(path), list(changes)
    if is_archive(files[0]):
        return _import_rollouts(files, out, preset or load_preset("racing"), changes, seed)
    if preset or changes:
        raise WorkbenchError(f"{path} is a learning curve, which takes no preset and no settings")
    return _import_curves(files, out, seed)


def _import_curves(files: list[Path], out: Path, first_seed: int) -> str:
    curves: dict[int, Curve] = {}
    for number, file in enumerate(files, start=first_seed):
        if is_archive(file):
            raise unsupported(file, "a zip archive among learning curves")
        for curve in read_curves(file):
            seed = checked_seed(number if curve.seed is None else curve.seed)
            if seed in curves or next(iter(curves.values()), curve).kind != curve.kind:
                raise WorkbenchError(
                    f"{file.name} repeats a seed of the files before it, "
                    "or is another kind of log; "
                    "import them one by one"
                )
            curves[seed] = curve
    with appearing(out) as folder:
        for seed, curve in curves.items():
            _write_curve(curve, folder / f"seed-{seed}" if len(curves) > 1 else folder, seed)
    points = sum(len(curve.columns["reward"]) for curve in curves.values())
    unrewarded = sum(curve.unrewarded for curve in curves.values())
    report = f"Imported {counted(points, 'points')} in {counted(len(curves), 'curves')}"
    return (
        report
        + f", and left out {counted(unrewarded, 'rows')} with no reward" * bool(unrewarded)
        + "."
    )


def _write_curve(curve: Curve, folder: Path, seed: int) -> None:
    config = {"source": {"kind": curve.kind, "environment": curve.environment}}
    columns = [
        [None if isnan(value) else value for value in each.tolist()]
        for each in curve.columns.values()
    ]
    events = (dict(zip(curve.columns, row, strict=True)) for row in zip(*columns, strict=True))
    with store.creating(folder, IMPORTED, "", seed, config) as run:
        write_whole(run.path / EVENTS, b"".join(map(as_line, events)))
        run.set_status("finished")


def _import_rollouts(
    files: list[Path], out: Path, preset: Preset, changes: list[tuple[str, Any]], seed: int
) -> str:
    if preset.study.importer is None:
        raise WorkbenchError(
            f"These are CarRacing rollouts, which the preset {preset.name} cannot use"
        )
    settings_for, write_stage = preset.study.importer
    outlines = list(map(outline, files))
    given = {key.strip().lower().rpartition(".")[2]: value for key, value in changes}
    chosen = preset.changed([*settings_for(outlines, given), *changes])
    with appearing(out) as folder, new_run(chosen, folder, seed) as run:
        write_stage(run, outlines)
        run.set_status("stopped")
    has_actions = all(any(key.startswith("action") for key in each.keys) for each in outlines)
    use = (
        "Resuming trains on them." if has_actions else "Without actions, only a VAE can be trained."
    )
    return f"Imported {counted(len(outlines), 'rollouts')} in {outlines[0].author}'s layout. {use}"


def _files_in(path: Path) -> list[Path]:
    """A folder's rollouts, also those one level down; or else its curves."""
    if not os.path.isdir(path):
        return [path]
    with explaining(f"read {path}"):
        found = [
            each
            for pattern in ("*", "*/*")
            for each in path.glob(pattern)
            if not each.name.startswith(".") and each.is_file()
        ]
    files = [each for each in found if each.suffix.lower() == ".npz"] or [
        each for each in found if each.suffix.lower() in _CURVES
    ]
    if not 1 <= len(files) <= MOST_FILES:
        raise WorkbenchError(
            f"{path} holds {len(files):,} .npz, .csv or .json files; "
            f"the limit is {MOST_FILES:,}. {SUPPORTED}"
        )
    return sorted(files, key=lambda each: (each.parent, len(each.name), each.name))  # 2 before 10
