"""Saving logs as runs, or updating earlier imports. Either every run is saved, or none is."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from workbench import store
from workbench.core.errors import WorkbenchError, explain_os_errors, retry_while_busy
from workbench.core.files import readable
from workbench.importers.choosing import Curve, format_list
from workbench.importers.seeds import PlacedCurve, place
from workbench.logs.curve import SourceConfig, options_of, source_of, tables_of
from workbench.logs.reading import Options, read_curves
from workbench.logs.report import MOST_LINES, import_report
from workbench.runs.study import IMPORTED
from workbench.store import RunFolder, runs_inside
from workbench.store.events import EVENTS
from workbench.store.lock import sole_trainer
from workbench.store.manifest import MANIFEST, checked_seed, read_manifest, write_manifest
from workbench.store.series import REWARD, SERIES, write_series
from workbench.store.staging import scratch_beside, staged_folder
from workbench.store.writer import require_unused


class SourceChanged(WorkbenchError):
    """Raised when a log has changed and not only grown, so an update would lose its curve."""


def import_logs(source: Path, out: Path, options: Options) -> list[str]:
    """Import logs as runs, or update the runs that the same source gave before.

    Args:
        source: A file or a folder of logs.
        out: A new or empty folder, or the one that holds the earlier import.
        options: The user's choices. In an update, those left unset are as before.

    Returns:
        Lines that say what was chosen and what was left out.
    """
    source = Path(os.path.abspath(source))
    out = Path(os.path.abspath(out))
    earlier = earlier_imports(source, out)
    if earlier:
        options = _with_earlier_choices(options, earlier[0])
    else:
        require_unused(out)  # before the slow part
    curves, skipped = read_curves(source, options)
    runs = place(curves, source, options.grouping or "names", checked_seed(options.seed or 0))
    notes = [f"Skipped: {format_list(skipped, MOST_LINES)}."] if skipped else []

    def build(folder: Path) -> None:
        for run in runs:
            _write(run, folder / run.folder, _source_config(run, source, options, notes))

    if earlier:
        with explain_os_errors(f"update {out}"), sole_trainer(out), scratch_beside(out) as scratch:
            updated = _pair(earlier, runs, source)
            build(scratch / "new")
            _swap_in(scratch / "new", out, runs, updated)
        if gone := [run.name for run in earlier if run not in updated.values()]:
            notes.append(f"Kept as they were, since their files have gone: {format_list(gone, 6)}.")
    else:
        with staged_folder(out) as folder:
            build(folder)
    return [*import_report(runs, "Updated" if earlier else "Imported"), *notes]


def shareable_path(path: Path | str) -> str:
    """Return a path as a run records it: without the home folder's name, since runs are shared."""
    path = Path(path)
    if path.is_relative_to(Path.home()):
        path = "~" / path.relative_to(Path.home())
    return readable(path.as_posix())


def earlier_imports(source: Path, folder: Path) -> list[RunFolder]:
    """The runs in this folder that were made from this source."""
    found = []
    for path in runs_inside(folder):
        with suppress(WorkbenchError):
            run = RunFolder(path)
            if run.manifest.study == IMPORTED and _is_source(source_of(run).path, source):
                found.append(run)
    return found


def _is_source(recorded_path: str, source: Path) -> bool:
    if recorded_path == shareable_path(source):
        return True
    return (
        bool(recorded_path)
        and Path(os.path.expanduser(recorded_path)).resolve() == source.resolve()
    )


def _with_earlier_choices(options: Options, earlier: RunFolder) -> Options:
    before = options_of(earlier)
    unset = [name for name, value in asdict(options).items() if value is None]
    return replace(options, **{name: before.get(name) for name in unset})


def _source_config(
    run: PlacedCurve, source: Path, options: Options, notes: list[str]
) -> SourceConfig:
    curve = run.curve
    return SourceConfig(
        kind=curve.log.kind,
        environment=readable(curve.log.environment)[:200],
        path=shareable_path(source),
        file=_file_of(curve, source),
        part=readable("/".join(curve.log.part))[:500],
        reward=curve.reward,
        x=curve.x,
        seed="" if run.seed is None else str(run.seed),
        pattern=shareable_path(run.pattern) if run.pattern else "",
        options=json.dumps({name: value for name, value in asdict(options).items() if value}),
        remarks=readable("\n".join([*dict.fromkeys(curve.remarks), *notes]))[:20_000],
        points=len(curve.rewards),
        seconds=float(np.nanmax(curve.tables[0].axes.get("seconds", 0.0), initial=0)),
    )


def _file_of(curve: Curve, source: Path) -> str:
    return readable(curve.log.path.relative_to(source).as_posix())


def _write(run: PlacedCurve, folder: Path, source: SourceConfig) -> None:
    with store.create_run(
        folder, IMPORTED, "", run.number, {"source": source.model_dump()}
    ) as writer:
        write_series(writer.path / SERIES, run.curve.tables)
        writer.set_status("finished")


def _pair(
    earlier: Sequence[RunFolder], runs: Sequence[PlacedCurve], source: Path
) -> dict[PurePosixPath, RunFolder]:
    """Match each new run, by its folder, with the earlier run that it continues, if any."""
    by_file: dict[str, list[PlacedCurve]] = {}
    for run in runs:
        by_file.setdefault(_file_of(run.curve, source), []).append(run)
    updated: dict[PurePosixPath, RunFolder] = {}
    for old in earlier:
        config = source_of(old)
        candidates = [run for run in by_file.get(config.file, []) if run.folder not in updated]
        candidates.sort(key=lambda run: "/".join(run.curve.log.part) != config.part)
        if match := next((run for run in candidates if _has_grown(old, run.curve)), None):
            if lost := _lost_series(old, match.curve):
                raise SourceChanged(
                    f"{source / config.file} has lost earlier values of {format_list(lost, 4)}, "
                    f"which only {old.path} still holds; import it into a new folder"
                )
            updated[match.folder] = old
        elif config.file in by_file:
            raise SourceChanged(
                f"{source / config.file} no longer begins as it did when it became {old.path}, "
                "which an update would lose; import it into a new folder"
            )
    return updated


def _has_grown(old: RunFolder, curve: Curve) -> bool:
    name = source_of(old).reward
    name = REWARD if name == curve.reward else name
    before = tables_of(old)[0].series[REWARD]
    return any(
        _continues(before, values)
        for table in curve.tables
        for series, values in table.series.items()
        if series in (name, f"{name} (column)")
    )


def _lost_series(old: RunFolder, curve: Curve) -> list[str]:
    """Name the series of an earlier import that the new curve no longer continues.

    A tool may begin some of its files anew. With other choices, a series has another name.
    """
    columns = [
        item for table in curve.tables for item in (*table.series.items(), *table.axes.items())
    ]
    renamed = (source_of(old).reward, source_of(old).x) != (curve.reward, curve.x)
    return [
        name
        for table in tables_of(old)
        for name, before in table.series.items()
        if not any(_continues(before, now) for other, now in columns if renamed or other == name)
    ]


def _continues(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether `now` begins with the values of `before`.

    The last tenth may differ, since it may have been half written, or merged in another order.
    """
    before, now = before[~np.isnan(before)], now[~np.isnan(now)]
    count = max(9 * len(before) // 10, 1)
    return len(now) >= len(before) and np.array_equal(now[:count], before[:count])


def _swap_in(
    built: Path, out: Path, runs: Sequence[PlacedCurve], updated: dict[PurePosixPath, RunFolder]
) -> None:
    """Move the runs that were built into `out`. An earlier run keeps its identity."""
    targets = {}
    for run in runs:
        old = updated.get(run.folder)
        stays = old is not None and out / run.folder in (out, old.path)
        targets[run.folder] = target = old.path if old and stays else out / run.folder
        if not stays:
            _require_room(target, out, moving=[run.path for run in updated.values()])

    # The run that is `out` itself moves first, or it would hide the others.
    for folder in sorted(targets, key=lambda folder: folder not in updated):
        new = built / folder
        target = targets[folder]
        if folder not in updated:
            target.parent.mkdir(parents=True, exist_ok=True)
            retry_while_busy(partial(new.rename, target))
            continue
        old = updated[folder]
        kept = old.manifest.model_dump(include={"id", "created"})
        write_manifest(new, read_manifest(new).model_copy(update=kept))
        _move(old.path, target, out)
        for name in (SERIES, MANIFEST):
            retry_while_busy(partial((new / name).replace, target / name))


def _require_room(target: Path, out: Path, moving: Sequence[Path]) -> None:
    above = [parent for parent in target.parents if parent.is_relative_to(out)]
    in_a_run = any(
        (parent / MANIFEST).exists() and not (parent == out and out in moving) for parent in above
    )
    if in_a_run or os.path.lexists(target):
        raise SourceChanged(f"{target} is in the way of a run; import into a new folder")


def _move(run: Path, target: Path, out: Path) -> None:
    """Move an earlier run to its new place in `out`.

    A run's place changes when it gains other seeds, or is grouped in another way.
    """
    if run == target:
        return
    if run == out:
        target.mkdir(parents=True)
        for name in (EVENTS, SERIES, MANIFEST):
            retry_while_busy(partial((run / name).rename, target / name))
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    retry_while_busy(partial(run.rename, target))
    with suppress(OSError):
        run.parent.rmdir()  # if that has left it empty
