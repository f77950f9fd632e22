"""Which imported runs are seeds of one arm, and the folder that each one gets."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from workbench.core.files import readable
from workbench.core.paths import is_reserved_on_windows
from workbench.importers.choosing import Curve
from workbench.importers.logs import Log
from workbench.importers.tool_settings import CLEANRL_FOLDER
from workbench.importers.trackers import MLFLOW_FOLDER
from workbench.store.manifest import LARGEST_SEED, checked_seed

Grouping = Literal["names", "all", "none"]

_NOT_A_FRACTION = r"(?![0-9a-z]|\.\d)"
_AFTER_SEED = re.compile(rf"(?i)(?:seed|シード)[ _=-]?(\d+){_NOT_A_FRACTION}")
_AFTER_RUN = re.compile(rf"(?i)(?<![a-z])(?:run|s)[ _=-]?(\d+){_NOT_A_FRACTION}")
_BARE = re.compile(rf"(?i)(?<![0-9a-z=])(?<!\d\.)(?<!\de-)(?<!=-)(\d+){_NOT_A_FRACTION}")
# The numbers in a date, a time of day, a worker's name or a copy's name are no seeds.
_NO_SEED = re.compile(
    r"(?i)(20\d\d([-_.]?)[01]\d\2[0-3]\d|(?<![a-z])[a-z]{3}[0-3]\d(?=_\d\d-\d\d-))"
    r"([_T -]\d\d([-:_.]?\d\d){1,2})?|(?<!\d)1[4-9]\d{8}(?!\d)"
    r"|(?<![a-z])(env|rank|worker|proc|process|copy)[ _-]\d+|[(\[\uff08]\d+[)\]\uff09]"
)
_LONGEST_NAME = 80  # characters
_GAP = "\0"  # where a name had its seed
_DEEPEST_ARM = 3  # levels of folders, so that `compare` finds every run


@dataclass(frozen=True)
class PlacedCurve:
    """An imported curve, with the name and the folder that it is to have.

    Attributes:
        folder: Relative to the import's own; "." if it is the only run.
        seed: The run's real seed, or None if the files do not give it.
        number: The seed that it is saved with: the real one, or else one that we count out.
        pattern: The path with a gap for the seed, which the seeds of one arm share; or "".
    """

    curve: Curve
    folder: PurePosixPath
    seed: int | None
    number: int
    pattern: str


def place(
    curves: Sequence[Curve], source: Path, grouping: Grouping, first_seed: int
) -> list[PlacedCurve]:
    """Name the runs of one import, and give each its folder.

    Args:
        curves: The runs that were read.
        source: The file or folder that they were read from.
        grouping: With "names", runs whose names differ only in a seed's number are one arm.
            "all" makes them all one arm, and "none" keeps each apart.
        first_seed: The number for a run whose files give no seed.
    """
    # The source's own name is the same for all its runs, so it tells only of a single one.
    base = source if len(curves) > 1 and source.is_dir() else source.parent
    titles = [_title(curve.log, base) for curve in curves]
    numbered = _find_seed_numbers(titles, curves) if grouping != "none" else {}
    seeds = [
        _real_seed(curve, title, numbered.get(title))
        for curve, title in zip(curves, titles, strict=True)
    ]
    if grouping == "all" and len(curves) > 1:
        return _as_one_arm(curves, seeds, first_seed)

    numbered = _split_by_settings(numbered, dict(zip(titles, curves, strict=True)))
    arm_folders = _arm_folders([pattern for pattern, _ in numbered.values()])
    folders = []
    for title, seed in zip(titles, seeds, strict=True):
        if title in numbered:
            folders.append([*arm_folders[numbered[title][0]], f"seed-{seed}"])
        else:
            *above, name = _folders_for(title) or ["run"]
            folders.append([*above, f"run-{name}" if re.fullmatch(r"seed-\d+", name) else name])
    return [
        PlacedCurve(
            curve,
            folder,
            seed,
            first_seed if seed is None else seed,
            f"{base}/{numbered[title][0]}".replace(_GAP, "*") if title in numbered else "",
        )
        for curve, title, seed, folder in zip(
            curves, titles, seeds, _distinct_folders(folders), strict=True
        )
    ]


def _title(log: Log, base: Path) -> str:
    """Return a log's path below `base`, without the file's suffix."""
    relative = log.path.name if log.path == base else log.path.relative_to(base).as_posix()
    if log.kind == "mlflow":  # its `part` has the names for these ids
        relative = MLFLOW_FOLDER.sub("", relative).rstrip("/")
    elif log.path.is_dir():
        relative = CLEANRL_FOLDER.sub(r"\g<environment>/\g<method>/seed\g<seed>", relative)
    else:
        relative = re.sub(r"(?i)(?<=[^/])(\.monitor)?\.[a-z][a-z0-9]{1,5}$", "", relative)
    return "/".join([relative, *(part.replace("/", "-") for part in log.part)])


def _find_seed_numbers(titles: list[str], curves: Sequence[Curve]) -> dict[str, tuple[str, int]]:
    """Return the pattern and the seed number of each title that is one of an arm's seeds."""
    by_title = dict(zip(titles, curves, strict=True))
    usable = [title for title, count in Counter(titles).items() if count == 1]
    found: dict[str, tuple[str, int]] = {}
    for expression in (_AFTER_SEED, _AFTER_RUN, _BARE):
        candidates = {title: _gaps(title, expression) for title in usable}
        for nth_last in range(max(map(len, candidates.values()), default=0)):
            arms: dict[str, dict[str, int]] = {}
            for title, gaps in candidates.items():
                if title not in found and nth_last < len(gaps):
                    pattern, number = gaps[nth_last]
                    arms.setdefault(pattern, {})[title] = number
            for pattern, numbers in arms.items():
                members = _independent({title: by_title[title] for title in numbers}, numbers)
                seeds = [numbers[title] for title in members]
                if expression is not _BARE or _are_bare_seeds(seeds):
                    found |= {title: (pattern, numbers[title]) for title in members}
        # Where a name says which number is its seed, no other number in it is one.
        usable = [title for title in usable if not candidates[title]]
    return found


def _split_by_settings(
    numbered: dict[str, tuple[str, int]], curves: dict[str, Curve]
) -> dict[str, tuple[str, int]]:
    """Split a pattern whose runs differ in a hyperparameter, by adding its value."""
    arms: dict[str, dict[str, dict[str, str]]] = {}
    for title, (pattern, _) in numbered.items():
        if settings := curves[title].log.settings:
            arms.setdefault(pattern, {})[title] = settings
    parted = dict(numbered)
    for pattern, runs in arms.items():
        every_name = sorted({name for settings in runs.values() for name in settings})
        differing = [
            name for name in every_name if len({run.get(name) for run in runs.values()}) > 1
        ]
        for title, settings in runs.items():
            values = "".join(f" {name}={settings.get(name, 'default')}" for name in differing)
            parted[title] = pattern + values.replace("/", "-"), numbered[title][1]
    return parted


def _arm_folders(patterns: list[str]) -> dict[str, list[str]]:
    """Give each pattern a folder of its own, even where two have the same safe name."""
    folders: dict[str, list[str]] = {}
    copies: Counter[str] = Counter()
    for pattern in dict.fromkeys(patterns):
        parts = _folders_for(pattern)
        copies[key := "/".join(parts).lower()] += 1
        if copies[key] > 1:
            parts = [*parts[:-1], f"{parts[-1] if parts else 'arm'} ({copies[key]})"]
        folders[pattern] = parts
    return folders


def _gaps(title: str, expression: re.Pattern[str]) -> list[tuple[str, int]]:
    """Each way to take a seed out of the title, from its end to its start."""
    gaps = []
    for match in reversed(list(expression.finditer(title))):
        number = int(match[1])
        if expression is _BARE:
            if any(
                found.start() <= match.start() < found.end() for found in _NO_SEED.finditer(title)
            ):
                continue
            pattern = title[: match.start()] + _GAP + title[match.end() :]
        else:  # it may stand twice, in the folder's name and in the file's
            gap = _GAP if expression is _AFTER_SEED else _GAP + _GAP  # run3 is not seed1's sibling
            pattern = title
            for other in reversed(list(expression.finditer(title))):
                if int(other[1]) == number:
                    pattern = pattern[: other.start()] + gap + pattern[other.end() :]
        if number <= LARGEST_SEED:
            gaps.append((pattern, number))
    return gaps if expression is _BARE else gaps[:1]


def _independent(curves: dict[str, Curve], numbers: dict[str, int]) -> list[str]:
    """Return the titles of the runs that neither continue nor repeat another run."""
    seeds = {
        title: (_real_seed(curve, title, ("", numbers[title])), *sorted(curve.log.settings.items()))
        for title, curve in curves.items()
    }
    counts = Counter(seeds.values())
    spans = {title: curve.tables[0].axes[curve.x] for title, curve in curves.items()}
    first_end = min((x[-1] for x in spans.values() if len(x) > 1), default=float("inf"))

    def continues(title: str) -> bool:
        curve = curves[title]
        x = spans[title]
        begins_later = (
            curve.log.kind != "monitor" and len(x) > 1 and x[0] > max(first_end, 2 * (x[1] - x[0]))
        )
        return curve.log.is_no_seed or bool(begins_later)

    return [title for title in curves if counts[seeds[title]] == 1 and not continues(title)]


def _are_bare_seeds(numbers: list[int]) -> bool:
    """Whether numbers with no word such as "seed" are seeds. hidden_64 and hidden_128 are sizes."""
    are_sizes = all(number >= 16 and number.bit_count() == 1 for number in numbers)
    return len(numbers) > 1 and not are_sizes


def _real_seed(curve: Curve, title: str, numbered: tuple[str, int] | None) -> int | None:
    if curve.log.seed is not None:
        return checked_seed(curve.log.seed)
    if numbered:
        return numbered[1]
    return next((number for _, number in _gaps(title, _AFTER_SEED)), None)


def _as_one_arm(
    curves: Sequence[Curve], seeds: list[int | None], first_seed: int
) -> list[PlacedCurve]:
    are_real = None not in seeds and len(set(seeds)) == len(seeds)
    placed = []
    for next_seed, (curve, seed) in enumerate(zip(curves, seeds, strict=True), start=first_seed):
        number = seed if are_real and seed is not None else checked_seed(next_seed)
        run = PlacedCurve(curve, PurePosixPath(f"seed-{number}"), seed, number, "")
        placed.append(run if are_real else replace(run, seed=None))
    return placed


def _folders_for(title: str) -> list[str]:
    """Turn a title into folder names that are safe on any system."""
    folders = []
    for part in title.split("/"):
        name = re.sub(rf"([ _.-]*){_GAP}[ _.-]*", r"\1", part)
        name = re.sub(r'[\x00-\x1f<>:"\\|?*]', "-", readable(name)).strip(" ._-")
        if len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME // 2]}~{name[-_LONGEST_NAME // 2 :]}"
        if is_reserved_on_windows(name) or name.lower() in ("run.json", "sweep.json"):
            name = f"run-{name}"
        if name:
            folders.append(name)
    return folders


def _distinct_folders(folders: list[list[str]]) -> list[PurePosixPath]:
    """Drop the start that all folders share, and keep each out of the others' places."""
    if len(folders) == 1:
        return [PurePosixPath(".")]
    while all(len(parts) > 1 and parts[0] == folders[0][0] for parts in folders):
        folders = [parts[1:] for parts in folders]
    paths = []
    for *above, name in folders:
        if len(above) > _DEEPEST_ARM:
            above = [*above[: _DEEPEST_ARM - 1], "-".join(above[_DEEPEST_ARM - 1 :])[:200]]
        paths.append(PurePosixPath(*above, name))

    taken = {str(parent).lower() for path in paths for parent in path.parents}
    for index, path in enumerate(paths):
        copy = 1
        while str(paths[index]).lower() in taken:
            copy += 1
            paths[index] = path.with_name(f"{path.name} ({copy})")
        taken.add(str(paths[index]).lower())
    return paths
