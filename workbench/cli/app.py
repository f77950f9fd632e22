"""The commands, and the window as the default one."""

import gc
from collections.abc import Callable
from difflib import get_close_matches
from os.path import exists

from cyclopts import App, Parameter

from workbench import __version__, studies
from workbench.cli import figure, inspecting, training
from workbench.errors import WorkbenchError

app = App(
    name="workbench",
    version=__version__,
    help="Train small recurrent agents, look inside them and export figures. "
    "With no command, opens the window.",
    default_parameter=Parameter(negative=()),
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    training.train,
    training.resume,
    inspecting.info,
    inspecting.evaluate,
    inspecting.probe,
    inspecting.filter,
    figure.figure,
    inspecting.settings,
)
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)


@app.default
def window(*runs: str) -> None:
    """Open the window.

    Parameters
    ----------
    runs
        Run folders, folders of runs, or names of bundled runs.
    """
    if runs and not exists(runs[0]):
        for meant in get_close_matches(
            runs[0], [command.__name__ for command in _COMMANDS], 1, 0.75
        ):
            raise WorkbenchError(f"Unknown command {runs[0]!r}; did you mean {meant}?")
    for name in runs:
        first, *others = studies.find_runs(name)
        if not others:  # among several, the window marks a damaged one and opens the rest
            studies.Run(first)

    gc.disable()  # a faster start; from here on the window collects on its own timer

    from workbench.gui.display import require_display

    require_display()

    from workbench.gui.launch import launch

    launch(runs)
