"""The command line's list of commands. With no command, it opens the window."""

import gc
from collections.abc import Callable
from difflib import get_close_matches
from os.path import exists
from pathlib import Path

from cyclopts import App, Parameter

from workbench import studies
from workbench.cli import comparing, figure, importing, inspecting, recording, training
from workbench.core.errors import WorkbenchError
from workbench.core.garbage import USUAL_THRESHOLD
from workbench.core.version import __version__
from workbench.export.session import Session
from workbench.runs.trust import is_trusting, trust_within
from workbench.store import runs_and_sweeps
from workbench.store.experiment import PLAN
from workbench.store.finding import holds_run
from workbench.store.manifest import MANIFEST

app = App(
    name="workbench",
    version=__version__,
    help="Train small recurrent agents, look inside them and export figures. "
    "With no command, opens the window.",
    help_epilogue="With --trust, any command may run the code that a run names.",
    default_parameter=Parameter(negative=()),
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    training.train,
    training.sweep,
    training.resume,
    recording.record,
    recording.source,
    inspecting.info,
    inspecting.evaluate,
    inspecting.probe,
    inspecting.filter,
    comparing.compare,
    comparing.similarity,
    figure.figure,
    figure.report,
    figure.reproduce,
    importing.import_,
    inspecting.settings,
)
_BY_NAME = {command.__name__.rstrip("_"): command for command in _COMMANDS}
for order, (name, command) in enumerate(_BY_NAME.items()):
    app.command(command, name=name, sort_key=order)


@app.default
def window(*runs: str) -> None:
    """Open the window.

    Parameters
    ----------
    runs
        Run folders, folders of runs, names of bundled runs, or a session file.
    """
    if runs and not exists(runs[0]) and (meant := get_close_matches(runs[0], _BY_NAME, 1, 0.75)):
        raise WorkbenchError(f"Unknown command {runs[0]!r}; did you mean {meant[0]}?")
    for name in runs:
        if (path := Path(name).expanduser()).is_file():
            if path.name not in (MANIFEST, PLAN):
                Session.read(path)
        elif holds_run(folder := studies.folder_named(name)) or not runs_and_sweeps(folder):
            studies.open_run(name)  # among several, the window marks a damaged one

    gc.disable()  # a faster start; from here on the window collects on its own timer
    gc.set_threshold(USUAL_THRESHOLD)

    from workbench.gui.display import require_display

    require_display()

    from workbench.gui.launch import launch

    # The window goes on to open other runs, to which --trust must not extend.
    with trust_within([studies.folder_named(name) for name in runs] if is_trusting() else []):
        launch(runs)
