"""Where the program's own data and the user's runs are."""

import os
import re
from collections.abc import Container
from itertools import count
from pathlib import Path

import platformdirs


def packaged(folder: str) -> Path:
    """Return the folder `models`, `resources` or `sessions`, installed or in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_runs() -> Path:
    """Return the folder for the user's new runs. The variable WORKBENCH_RUNS overrides it."""
    default = platformdirs.user_documents_path() / "workbench-runs"
    return Path(os.environ.get("WORKBENCH_RUNS") or default).expanduser().absolute()


def unused_run_folder(name: str, claimed: Container[Path] = ()) -> Path:
    """Return the first free, unclaimed folder of `name`, `name-2`, … among the user's runs."""
    if is_reserved_on_windows(name):
        name = f"run-{name}"
    places = (user_runs() / (name if copy == 1 else f"{name}-{copy}") for copy in count(1))
    return next(place for place in places if not os.path.exists(place) and place not in claimed)


def same_place(one: Path, other: Path) -> bool:
    """Whether two paths name one entry of one folder. A link and its target are two places."""
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()


def is_reserved_on_windows(name: str) -> bool:
    """Whether Windows takes this name for a device, as it does even with a suffix."""
    return bool(re.fullmatch(r"(?i)(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\..*)?", name))


def last_session_file() -> Path:
    """Return the file in which the window saves its session for the next start."""
    return platformdirs.user_config_path("workbench") / "last.session.json"


def trusted_folder() -> Path:
    """Return the folder that records which code is trusted. WORKBENCH_TRUSTED overrides it."""
    default = platformdirs.user_config_path("workbench") / "trusted"
    return Path(os.environ.get("WORKBENCH_TRUSTED") or default)


def with_tilde(path: Path) -> str:
    """Return a full path with ~ for the home folder, which a shared run should not give away."""
    path = Path(os.path.abspath(path.expanduser()))
    if path.is_relative_to(Path.home()):
        return ("~" / path.relative_to(Path.home())).as_posix()
    return path.as_posix()


def analyses_folder() -> Path:
    """Return the folder of long analyses' cached results. WORKBENCH_ANALYSES overrides it."""
    default = platformdirs.user_cache_path("workbench") / "analyses"
    return Path(os.environ.get("WORKBENCH_ANALYSES") or default).expanduser()


def preferences_file() -> Path:
    """Return the file in which the window keeps its preferences."""
    return platformdirs.user_config_path("workbench") / "window.ini"
