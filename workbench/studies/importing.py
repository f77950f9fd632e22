"""Making runs from other tools' files. Nothing appears until all of it has been read."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workbench import store
from workbench.errors import WorkbenchError, explaining
from workbench.store.atomic import write_whole
from workbench.store.events import EVENTS, as_line
from workbench.store.foreign import SUPPORTED, is_archive
from workbench.store.foreign.curves import read_curve
from workbench.store.foreign.rollouts import outline
from workbench.store.writer import require_unused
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
) -> None:
    """A curve, or a folder of them as seeds; or rollouts, as a stopped run that has its stage I."""
    files, changes = _files_in(path), list(changes)
    if is_archive(files[0]):
        _import_rollouts(files, out, (preset or load_preset("racing")), changes, seed)
        return
    if preset or changes:
        raise WorkbenchError(f"{path} is a learning curve, which takes no preset and no settings")
    curves = [read_curve(file) for file in files if not is_archive(file)]
    for file, curve in zip(files, curves, strict=True):
        if curve.kind != curves[0].kind:
            raise WorkbenchError(
                f"{files[0].name} and {file.name} are different kinds of log, "
                "so not seeds of one run; import them one by one"
            )
    with _appearing(out) as folder:
        for number, curve in enumerate(curves, start=seed):
            config = {"source": {"kind": curve.kind, "environment": curve.environment}}
            with store.creating(
                folder / f"seed-{number}" if len(curves) > 1 else folder,
                IMPORTED,
                "",
                number,
                config,
            ) as run:
                rows = zip(*(each.tolist() for each in curve.columns.values()), strict=True)
                events = (
                    {
                        name: None if value != value else value
                        for name, value in zip(curve.columns, row, strict=True)
                    }
                    for row in rows
                )
                write_whole(run.path / EVENTS, b"".join(map(as_line, events)))
                run.set_status("finished")


def _import_rollouts(
    files: list[Path], out: Path, preset: Preset, changes: list[tuple[str, Any]], seed: int
) -> None:
    if preset.study.importer is None:
        raise WorkbenchError(
            f"These are CarRacing rollouts, which the preset {preset.name} cannot use"
        )
    settings_for, write_stage = preset.study.importer
    outlines = list(map(outline, files))
    needed = settings_for(outlines)
    chosen = preset.changed(
        [
            *(
                each
                for each in needed
                if each[0] != "points" or "points" not in str([key for key, _ in changes]).lower()
            ),
            *changes,
        ]
    )
    with _appearing(out) as folder, new_run(chosen, folder, seed) as run:
        write_stage(run, outlines)
        run.set_status("stopped")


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


@contextmanager
def _appearing(out: Path) -> Iterator[Path]:
    out = Path(os.path.abspath(out))
    partial = out.with_name(f".{out.name}.importing")
    with explaining(f"create {out}"):
        require_unused(out)
        shutil.rmtree(partial, ignore_errors=True)
        try:
            yield partial
            if not out.exists():
                partial.rename(out)
            for each in sorted(partial.glob("*"), key=lambda each: each.name == "run.json"):
                each.rename(out / each.name)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
