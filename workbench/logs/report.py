"""The lines that tell the user what an import chose, kept and left out."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from workbench.core.files import readable
from workbench.core.progress import format_count
from workbench.importers.choosing import format_list
from workbench.importers.seeds import PlacedCurve
from workbench.store.series import REWARD

MOST_LINES = 12  # of each kind


def import_report(runs: Sequence[PlacedCurve], verb: str) -> list[str]:
    """Describe the runs of one import. `verb` is "Imported" or "Updated"."""
    arms: dict[tuple[PurePosixPath, bool], list[PlacedCurve]] = {}
    for run in runs:
        is_seed = run.folder.name == f"seed-{run.number}"
        arms.setdefault((run.folder.parent if is_seed else run.folder, is_seed), []).append(run)
    curves = [run.curve for run in runs]
    points = format_count(sum(len(curve.rewards) for curve in curves), "points")
    chosen = dict.fromkeys(f"{curve.reward} against {curve.x}" for curve in curves)
    lines = [
        f"{verb} {points} in {format_count(len(runs), 'runs')}. "
        f"Reward: {format_list(list(chosen), 4)}."
    ]

    listed_arms = list(arms.items())[:MOST_LINES] if len(runs) > 1 else []
    for (folder, are_seeds), members in listed_arms:
        name = "One arm" if folder == PurePosixPath(".") else folder
        numbers = format_list([str(number) for number in sorted(run.number for run in members)], 20)
        lines.append(f"{name}: seeds {numbers}." if are_seeds else f"{name}: a run of its own.")
    if len(arms) > MOST_LINES:
        lines.append(f"There are {format_count(len(arms), 'arms')} in all.")
    others = {name: None for curve in curves for table in curve.tables for name in table.series}
    del others[REWARD]
    if others:
        lines.append(f"Also kept: {format_list(list(others), MOST_LINES)}.")
    remarks = list(dict.fromkeys(remark for curve in curves for remark in curve.remarks))
    if len(remarks) > MOST_LINES:
        remarks[MOST_LINES:] = ["`workbench info` gives each run's other remarks."]
    return [*lines, *map(readable, remarks)]
