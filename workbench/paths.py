"""Where the program's own data and the user's runs are."""

import os
from pathlib import Path

import platformdirs


def packaged(folder: str) -> Path:
    """`models`, `resources` or `sessions`: in the installed package, or beside a checkout's."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_runs() -> Path:
    default = platformdirs.user_documents_path() / "workbench-runs"
    return Path(os.environ.get("WORKBENCH_RUNS") or default).expanduser().absolute()


def last_session_file() -> Path:
    return platformdirs.user_config_path("workbench") / "last.session.json"


def preferences_file() -> Path:
    return platformdirs.user_config_path("workbench") / "window.ini"
