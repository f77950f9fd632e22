"""Where the program's own data and the user's runs are."""

import os
import re
from collections.abc import Container
from itertools import count
from pathlib import Path

import platformdirs


def packaged(folder: str) -> Path:
    """`models`, `resources` or `sessions`: in the installed package, or beside a checkout's."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_runs() -> Path:
    default = platformdirs.user_documents_path() / "workbench-runs"
    return Path(os.environ.get("WORKBENCH_RUNS") or default).expanduser().absolute()


def unused_run_folder(name: str, claimed: Container[Path] = ()) -> Path:
    if is_reserved_on_windows(name):
        name = f"run-{name}"
    places = (user_runs() / (name if copy == 1 else f"{name}-{copy}") for copy in count(1))
    return next(each for each in places if not os.path.exists(each) and each not in claimed)


def same_place(one: Path, other: Path) -> bool:
    """Whether two paths name one entry of one folder. A link and its target are two places."""
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()


def is_reserved_on_windows(name: str) -> bool:
    """Such a name is a device there, even with a suffix, and cannot be a file's or a folder's."""
    return bool(re.fullmatch(r"(?i)(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\..*)?", name))


def last_session_file() -> Path:
    return platformdirs.user_config_path("workbench") / "last.session.json"


def preferences_file() -> Path:
    return platformdirs.user_config_path("workbench") / "window.ini"
